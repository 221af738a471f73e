"""Runs the operations that do not fuse, each on whole vectors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sqlrdd.builtins import functions
from sqlrdd.builtins.operations import Site, for_each_setting, tolerant
from sqlrdd.builtins.texts import by_distinct_text
from sqlrdd.columns.arrow import from_arrow, to_arrow
from sqlrdd.columns.batch import Batch
from sqlrdd.columns.python import from_python, map_values, to_python
from sqlrdd.datatypes import STRING
from sqlrdd.errors import PySparkException
from sqlrdd.evaluator.fusion import Shapes, Slot, shapes
from sqlrdd.kernels.values import Bool
from sqlrdd.kernels.vector import Nullable, Vector
from sqlrdd.kernels.writer import Writer, write_rows
from sqlrdd.plan.expressions import Attribute, Call, Expr, Literal, Mode
from sqlrdd.plan.operation import Form

if TYPE_CHECKING:
    from sqlrdd.evaluator.evaluator import Evaluator


def apply(call: Call, length: int, vectors: Sequence[Vector]) -> Vector:
    implementation, types = call.operation.implementation, [arg.type for arg in call.args]
    if call.operation is for_each_setting:
        return _for_each_setting(call, Batch(dict(enumerate(vectors)), length))
    match call.operation.form:
        case Form.ARROW:
            return from_arrow(implementation(call, *map(to_arrow, vectors, types)), call.type)
        case Form.WRITER:
            slots = tuple(Slot(index, type, False) for index, type in enumerate(types))
            return write_rows(_write_row, shapes((call.replace(args=slots),)), vectors, length, call.operation.strict)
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


def _write_row(shape: Shapes, out: Writer, *operands: Any) -> Bool:
    [call] = shape.exprs
    assert isinstance(call, Call)

    def bounded(operand: Any, arg: Expr) -> Any:
        if isinstance(operand, Nullable):
            return Nullable(bounded(operand.value, arg), operand.valid)
        return operand.assuming(*arg.type.bounds) if arg.type.bounds else operand

    site = Site(out.code, call, out.code.truth(True), out.code.truth(True))
    call.operation.implementation(site, out, *map(bounded, operands, call.args))
    return site.valid


def _for_each_setting(call: Call, arguments: Batch) -> Vector:
    def compute(value: str | None, rows: np.ndarray[Any, Any]) -> Vector:
        return _with_setting(call, value)(arguments.take(rows))[0]

    return by_distinct_text(arguments.columns[call.options[1]], compute, call.type)


@lru_cache(maxsize=1024)
def _with_setting(call: Call, value: str | None) -> Evaluator:
    """Evaluates `call` for one value of its setting, on a batch of its arguments by position."""
    from sqlrdd.evaluator.evaluator import Evaluator  # It imports this module.

    name, position, rules = call.options
    args = [arg if isinstance(arg, Literal) else Attribute(at, "", arg.type) for at, arg in enumerate(call.args)]
    args[position] = Literal(value, STRING)
    bound = functions.call(name, args, rules)
    return Evaluator([tolerant(bound, args) if call.mode is Mode.TRY else bound], fuse_from=1 << 62)
