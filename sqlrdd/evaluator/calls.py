"""Runs the operations that do not fuse, each on whole vectors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from sqlrdd.builtins.operations import Site
from sqlrdd.columns.arrow import from_arrow, to_arrow
from sqlrdd.columns.python import from_python, map_values, to_python
from sqlrdd.errors import PySparkException, evaluation
from sqlrdd.evaluator.fusion import Shapes, Slot, read_slot, shapes
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, BYTES, INT64, Buffer
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Strings, Vector
from sqlrdd.kernels.writer import Writer
from sqlrdd.plan.expressions import Call, Mode
from sqlrdd.plan.operation import Form

_BYTES_PER_ROW = 32  # A guess, beyond the size of the arguments.
_MOST_BYTES = 1 << 32


def apply(call: Call, length: int, vectors: Sequence[Vector]) -> Vector:
    implementation, types = call.operation.implementation, [arg.type for arg in call.args]
    match call.operation.form:
        case Form.ARROW:
            return from_arrow(implementation(call, *map(to_arrow, vectors, types)), call.type)
        case Form.WRITER:
            return _written(call, length, vectors)
        case Form.PYTHON:
            compute = partial(implementation if call.mode is Mode.ANSI else _or_null, call)
            if call.operation.strict and call.operation.deterministic and vectors:
                return map_values(compute, vectors, types, call.type)
            rows = zip(*map(to_python, vectors, types), strict=True) if vectors else [()] * length
            return from_python([compute(*row) for row in rows], call.type)
    result: Vector = implementation(call, length, *vectors)
    return result


def _or_null(call: Call, *values: Any) -> Any:
    try:
        return call.operation.implementation(call, *values)
    except PySparkException:
        return None


def _written(call: Call, length: int, vectors: Sequence[Vector]) -> Vector:
    slots = tuple(Slot(index, arg.type, False) for index, arg in enumerate(call.args))
    shape, offsets = shapes((call.replace(args=slots),)), np.zeros(length + 1, INT64)
    texts = [vector.values for vector in vectors if type(vector.values) is Strings and len(vector.values)]
    room = length * (_BYTES_PER_ROW + sum(len(each.data) // len(each) for each in texts))
    while True:
        valid, size = _write(shape, list(vectors), length, offsets, data := np.empty(room, BYTES))
        if size <= room:
            return Vector(Strings(offsets, data[:size]), None if valid is None or valid.all() else valid)
        if (room := size) > _MOST_BYTES:
            raise evaluation.text_too_long(call.operation.name)


@kernel
def _write(
    code: Kernel, shape: Shapes, inputs: list[Column], length: Word, offsets: Buffer, data: Buffer
) -> tuple[Buffer | None, Word]:
    [call] = shape.exprs
    assert isinstance(call, Call)
    out, validity = Writer(data), None
    with code.loop(length) as row:
        operands = [read_slot(slot, inputs, row) for slot in call.args if isinstance(slot, Slot)]
        present = code.truth(True)
        for operand in operands if call.operation.strict else ():
            present &= operand.valid
        valid = code.variable(code.truth(False))
        with code.when(present):
            site = Site(code, call, code.truth(True), code.truth(True))
            call.operation.implementation(site, out, *[o.value if call.operation.strict else o for o in operands])
            valid.value = site.valid
        offsets[row + 1] = out.size.value
        if not (present.known and site.valid.known):
            validity = code.new_buffer(BOOL, length)
            validity[row] = valid.value
    return validity, out.size.value
