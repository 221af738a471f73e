"""The casts to and from text.

The readers and writers in `text` define them. Arrow's casts are much faster, so they get the large batches whose
spelling is plain enough that both would agree.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import pyarrow as pa

from sqlrdd.builtins.operations import on_vectors
from sqlrdd.builtins.text.values import read_value, write_value
from sqlrdd.builtins.zones import instants
from sqlrdd.columns.arrow import arrow_type, from_arrow, nulls, to_arrow
from sqlrdd.columns.python import map_values
from sqlrdd.datatypes import (
    BOOLEAN,
    DATE,
    DATETIMES,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    DataType,
    Decimal,
    Integral,
    Numeric,
)
from sqlrdd.errors import evaluation
from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Mode

_WORTH_ARROW = 256  # Rows.
_FOUR_DIGIT_YEARS = -719162, 2932896
_PLAIN_SCALE = 6  # Past it, Arrow writes small decimals with an exponent.
_PLAIN_NUMBERS, _PLAIN_TIMES = b"0123456789-.", b"0123456789-.: T"


@on_vectors("cast")
def relabel(call: Call, length: int, vector: Vector) -> Vector:
    return vector


@on_vectors("cast", nullable=True)
def to_null(call: Call, length: int, vector: Vector) -> Vector:
    return nulls(call.type, length)


@on_vectors("cast")
def to_text(call: Call, length: int, vector: Vector) -> Vector:
    source = call.args[0].type
    if length >= _WORTH_ARROW and _arrow_writes(vector := flat(vector), source):
        return from_arrow(to_arrow(vector, source).cast(arrow_type(STRING)), STRING)
    write = partial(write_value, type=source, zone=call.options[0], legacy=call.mode is Mode.LEGACY)
    return map_values(write, [vector], [source], STRING)


def _arrow_writes(vector: Vector, type: DataType) -> bool:
    if type == DATE:
        return bool(
            _FOUR_DIGIT_YEARS[0] <= int(vector.values.min()) <= int(vector.values.max()) <= _FOUR_DIGIT_YEARS[1]
        )
    return isinstance(type, Integral) or type == BOOLEAN or (isinstance(type, Decimal) and type.scale <= _PLAIN_SCALE)


@on_vectors("cast", fallible=True, nullable=True)
def from_text(call: Call, length: int, vector: Vector) -> Vector:
    type, [zone] = call.type, call.options
    if length >= _WORTH_ARROW and (plain := _read_by_arrow(flat(vector), type, zone)):
        return plain

    def read(text: str) -> Any:
        value = read_value(text, type, zone, legacy=call.mode is Mode.LEGACY)
        fits = value is not None and (not type.bounds or type.bounds[0] <= value <= type.bounds[1])
        if not fits and call.mode is Mode.ANSI:
            overflows = value is not None and isinstance(type, Decimal)
            raise evaluation.decimal_overflow(type.sql) if overflows else evaluation.malformed(text, type)
        return value if fits else None

    return map_values(read, [vector], [STRING], type)


def _read_by_arrow(texts: Vector, type: DataType, zone: str) -> Vector | None:
    offsets, data = texts.values.parts()
    allowed = _PLAIN_TIMES if type in DATETIMES else _PLAIN_NUMBERS
    unusual = data[offsets[0] : offsets[-1]].tobytes().translate(None, allowed)
    if unusual or not (type in DATETIMES or isinstance(type, Numeric)):
        return None
    local = TIMESTAMP_NTZ if type == TIMESTAMP else type
    try:
        read = from_arrow(to_arrow(texts, STRING).cast(arrow_type(local)), local)
    except pa.ArrowInvalid:
        return None
    return Vector(instants(read.values, zone), read.valid) if type == TIMESTAMP else read
