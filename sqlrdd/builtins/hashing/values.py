"""`hash` and `xxhash64`, bit for bit as in Spark: bucketed tables depend on it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sqlrdd import datatypes as types
from sqlrdd.builtins.datetimes.periods import parts_of_period
from sqlrdd.builtins.hashing.algorithms import Algorithm, Murmur3, XxHash64
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.columns import nested
from sqlrdd.datatypes import DataType
from sqlrdd.errors import evaluation
from sqlrdd.kernels.code import Variable
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BYTES, INT32, INT64, WORDS, Array, Buffer, Text
from sqlrdd.kernels.values import Float, Word
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr
from sqlrdd.settings.functions import HASH_MAPS

_SEED = 42
_DIGITS_IN_A_LONG = 18


@on_vectors("hash", strict=False, nullable=False)
def hashed(call: Call, length: int, *vectors: Vector) -> Vector:
    [algorithm] = call.options
    hashes = hash_values(algorithm, _SEED, length, vectors, [arg.type for arg in call.args])
    return Vector(hashes.astype(INT32) if algorithm is Murmur3 else hashes.view(INT64))


def hash_values(
    algorithm: Algorithm, seed: int, length: int, vectors: Sequence[Vector], given: Sequence[DataType]
) -> Array:
    hashes = np.full(length, seed, WORDS)
    for vector, type in zip(vectors, given, strict=True):
        _mix_column(algorithm, type, _layout(vector, type), hashes)
    return hashes


def _layout(vector: Vector, type: DataType) -> Any:
    """A nested vector as the flat ones that a kernel can read."""
    if isinstance(type, types.Struct):
        return [_layout(nested.member(vector, type, at), field.type) for at, field in enumerate(type.fields)]
    if isinstance(type, types.Array | types.Map):
        offsets, elements = nested.elements_of(vector, type)
        return [offsets, _layout(elements, nested.element_type(type))]
    return vector


@kernel
def _mix_column(code: Kernel, algorithm: Algorithm, type: DataType, layout: Any, hashes: Buffer) -> None:
    with code.loop(hashes.length) as row:
        state = code.variable(hashes.word(row))
        _mix(algorithm, state, type, layout, row)
        hashes[row] = state.value


def _mix(algorithm: Algorithm, state: Variable[Word], type: DataType, layout: Any, row: Word) -> None:
    """A NULL leaves the hash as it is."""
    code = row.code
    if isinstance(type, types.Struct):
        for field, member in zip(type.fields, layout, strict=True):
            _mix(algorithm, state, field.type, member, row)
    elif isinstance(type, types.Array | types.Map):
        offsets, elements = layout
        start = offsets.word(row)
        with code.loop(offsets.word(row + 1) - start) as place:
            _mix(algorithm, state, nested.element_type(type), elements, start + place)
    else:
        read = layout[row]
        with code.when(read.valid):
            state.value = _of_value(algorithm, state.value, type, read.value)


def _of_value(algorithm: Algorithm, seed: Word, type: DataType, value: Any) -> Word:
    if isinstance(value, Text):
        return algorithm.of_bytes(seed, value)
    if isinstance(value, Float):
        return (algorithm.of_int if type == types.FLOAT else algorithm.of_long)(seed, value.normalized().bits)
    if isinstance(type, types.Decimal) and type.precision > _DIGITS_IN_A_LONG:
        return algorithm.of_bytes(seed, _shortest_bytes(value))
    if type == types.CALENDAR_INTERVAL:
        months, days, micros = parts_of_period(value)
        return algorithm.of_int(algorithm.of_int(algorithm.of_long(seed, micros.word), days.word), months.word)
    long = isinstance(type, types.Decimal) or (type.bounds and type.bounds[1] >= 2**32)
    return (algorithm.of_long if long else algorithm.of_int)(seed, value.word)


def _shortest_bytes(number: Int) -> Text:
    """In two's complement, the most significant first."""
    code, room = number.code, Buffer.scratch(number.code, BYTES, 16)
    rest, start = code.variable(number), code.variable(room.length)
    with code.repeat() as stop_if:
        start.value -= 1
        room[start.value] = rest.value
        stop_if(~rest.value.outside(-128, 127))
        rest.value >>= 8
    return Text(room, start.value, room.length - start.value)


def _bind(name: str, algorithm: Algorithm, type: DataType, rules: Rules, cols: Sequence[Expr]) -> Expr:
    if any(types.holds(col.type, lambda part: isinstance(part, types.Map)) for col in cols) and not HASH_MAPS.read(
        rules.conf
    ):
        raise evaluation.hashed_map(name)
    return Call(hashed, tuple(cols), type, options=(algorithm,))


@function("hash")
def hash_(rules: Rules, col: Expr, *cols: Expr) -> Expr:
    """The 32-bit Murmur3 hash of the arguments. It depends on their types.

    > SELECT hash(1), hash('a'), hash(NULL)
    -559580957 | 1485273170 | 42
    """
    return _bind("hash", Murmur3, types.INT, rules, [col, *cols])


@function("xxhash64")
def xxhash64(rules: Rules, col: Expr, *cols: Expr) -> Expr:
    """The 64-bit xxHash of the arguments. It depends on their types.

    > SELECT xxhash64(1), xxhash64('a')
    -6698625589789238999 | -8582455328737087284
    """
    return _bind("xxhash64", XxHash64, types.LONG, rules, [col, *cols])
