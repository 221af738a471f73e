"""The casts to and from text.

The readers and writers in `text` define them. In a large batch, kernels take the rows that are spelled plainly.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sqlrdd.builtins.number_texts import read_numbers, respell_float, write_decimal
from sqlrdd.builtins.numbers import rounded_units, scale_of
from sqlrdd.builtins.operations import checked_result, on_vectors
from sqlrdd.builtins.text.nested import write_nested
from sqlrdd.builtins.text.values import read_value, write_value
from sqlrdd.builtins.texts import on_distinct, over_range, value_at
from sqlrdd.columns.arrow import arrow_type, from_arrow, nulls, to_arrow
from sqlrdd.columns.nested import overlaid
from sqlrdd.columns.python import map_values
from sqlrdd.datatypes import (
    BINARY,
    BOOLEAN,
    DATE,
    DATETIMES,
    DOUBLE,
    STRING,
    DataType,
    Decimal,
    Floating,
    Integral,
    Interval,
    Nested,
    Numeric,
)
from sqlrdd.errors import evaluation
from sqlrdd.kernels.gather import flat, take, validity
from sqlrdd.kernels.memory import FLOAT64, INT32, INT64, Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.kernels.writer import write_rows
from sqlrdd.plan.expressions import Call, Mode

_WORTH_A_KERNEL = 256  # Rows.
_PLAIN_SCALE = 6  # Past it, legacy casts write small decimals with an exponent.


@on_vectors("cast")
def relabel(call: Call, length: int, vector: Vector) -> Vector:
    return vector


@on_vectors("cast", nullable=True)
def to_null(call: Call, length: int, vector: Vector) -> Vector:
    return nulls(call.type, length)


@on_vectors("cast")
def to_text(call: Call, length: int, vector: Vector) -> Vector:
    return write_texts(vector, call.args[0].type, call.options[0], call.mode is Mode.LEGACY)


@on_vectors("cast", fallible=True, nullable=True)
def from_text(call: Call, length: int, texts: Vector) -> Vector:
    type, [zone] = call.type, call.options

    def error(row: int) -> Exception:
        text = value_at(texts, row)
        if isinstance(type, Interval):
            return evaluation.malformed_interval(text, type.sql)
        overflows = isinstance(type, Decimal) and read_value(text, type, zone) is not None
        return evaluation.decimal_overflow(type.sql) if overflows else evaluation.malformed(text, type)

    return checked_result(call, read_texts(texts, type, zone, call.mode is Mode.LEGACY), validity(texts), error)


@on_vectors("cast", fallible=True, nullable=True)
def float_to_decimal(call: Call, length: int, numbers: Vector) -> Vector:
    """Rounds the digits that the number prints with, so 1.005 becomes 1.01. NaN and the infinities become NULL."""
    numbers = flat(numbers)
    finite = np.isfinite(numbers.values) & (True if numbers.valid is None else numbers.valid)
    units, hard = rounded_units(numbers.values, scale_of(call.type))
    units[hard], hard = 0, hard[finite[hard]]
    assert isinstance(call.type, Decimal)
    fits = finite & (np.abs(units) < 10.0**call.type.precision)
    result = Vector((units * fits).astype(INT64), None if fits.all() else fits)
    if len(hard):
        doubles = Vector(numbers.values[hard].astype(FLOAT64))
        texts = _by_arrow(doubles, DOUBLE, STRING) if len(hard) >= _WORTH_A_KERNEL else write_texts(doubles, DOUBLE, "")
        result = overlaid(result, hard, read_texts(texts, call.type, ""))
    return checked_result(call, result, finite, lambda row: evaluation.decimal_overflow(call.type.sql))


def _by_arrow(vector: Vector, source: DataType, target: DataType) -> Vector:
    return from_arrow(to_arrow(vector, source).cast(arrow_type(target)), target)


def _finished(quick: Vector, left: Array, vector: Vector, one_by_one: Callable[[Vector], Vector]) -> Vector:
    """`quick`, with the rows that a kernel has `left` computed from `vector` in Python."""
    rows = np.flatnonzero(left).astype(INT32)
    return overlaid(quick, rows, one_by_one(take(vector, rows))) if len(rows) else quick


def write_texts(vector: Vector, type: DataType, zone: str, legacy: bool = False) -> Vector:
    """Values as a cast spells them."""

    def one_by_one(values: Vector) -> Vector:
        return map_values(partial(write_value, type=type, zone=zone, legacy=legacy), [values], [type], STRING)

    if type in (STRING, BINARY):
        return vector
    if (length := len(vector)) < _WORTH_A_KERNEL:
        return one_by_one(vector)
    if isinstance(type, Nested):
        return write_nested(vector, type, partial(write_texts, zone=zone, legacy=legacy))
    if type in DATETIMES:
        from sqlrdd.builtins.datetimes.patterns import PLAIN_DATE, PLAIN_TIMESTAMP, write_times

        return write_times(vector, type, PLAIN_DATE if type == DATE else PLAIN_TIMESTAMP, zone)
    if isinstance(type, Floating):
        size = np.abs((vector := flat(vector)).values)
        usual = np.isfinite(size) & ((size >= np.finfo(size.dtype).tiny) | (size == 0))
        shortest = _by_arrow(Vector(np.where(usual, vector.values, 0), vector.valid), type, STRING)
        return _finished(write_rows(respell_float, None, [shortest], length), ~usual, vector, one_by_one)
    if (scale := scale_of(type)) and not (legacy and scale > _PLAIN_SCALE):
        return write_rows(write_decimal, scale, [vector], length)
    if not scale and (isinstance(type, Integral | Decimal) or type == BOOLEAN):
        return over_range(lambda some: _by_arrow(some, type, STRING), vector)
    return one_by_one(vector)


def read_texts(texts: Vector, type: DataType, zone: str, legacy: bool = False) -> Vector:
    """Texts as a cast reads them; NULL where it cannot."""

    def read(text: str) -> Any:
        value = read_value(text, type, zone, legacy)
        return value if value is not None and (not type.bounds or type.bounds[0] <= value <= type.bounds[1]) else None

    def one_by_one(some: Vector) -> Vector:
        return map_values(read, [some], [STRING], type)

    if type in (STRING, BINARY):
        return texts
    if len(texts) < _WORTH_A_KERNEL:
        return one_by_one(texts)
    if type in DATETIMES:
        from sqlrdd.builtins.datetimes.patterns import PLAIN_SPELLINGS, read_times

        times, given = read_times(texts, PLAIN_SPELLINGS, type, zone), validity(texts)
        return (
            times
            if times.valid is None
            else _finished(times, ~times.valid & (True if given is None else given), texts, one_by_one)
        )
    if not isinstance(type, Numeric):
        return on_distinct(one_by_one, texts)
    plain, doubtful, values = read_numbers(texts, len(texts), type, legacy)
    valid = None if plain.all() else plain
    numbers = _by_arrow(Vector(flat(texts).values, valid), STRING, type) if values is None else Vector(values, valid)
    return _finished(numbers, doubtful, texts, one_by_one)
