"""The engine's vectors as the Python objects that PySpark gives, made with no Python call for each value."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import chain, repeat
from typing import Any

import numpy as np

from sqlrdd import datatypes as types
from sqlrdd.collector import without_collection
from sqlrdd.columns import nested
from sqlrdd.columns.arrow import from_arrow
from sqlrdd.columns.python import to_python
from sqlrdd.datatypes import DataType, Field
from sqlrdd.errors import api as errors
from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.memory import INT64, Array
from sqlrdd.kernels.vector import Strings, Vector
from sqlrdd.sql.objects import EXACT
from sqlrdd.sql.row import Row, named_rows

_FIRST, _LAST = np.datetime64(datetime.min), np.datetime64(datetime.max)
_EXACT_AS_FLOATS = 2**32 * 10**6
_WORTH_SPLITTING = 64


def to_rows(fields: Sequence[Field], batch: Any) -> list[Row]:
    """`batch` is an Arrow record batch or table."""
    with without_collection():
        if hasattr(batch, "to_batches"):
            return list(rows_of_batches(fields, batch.to_batches()))
        return named_rows([field.name for field in fields], to_tuples(fields, batch))


def to_tuples(fields: Sequence[Field], batch: Any) -> Iterator[tuple[Any, ...]]:
    vectors = [from_arrow(column, field.type) for column, field in zip(batch.columns, fields, strict=True)]
    return _tuples_of(fields, vectors, batch.num_rows)


def rows_of_batches(fields: Sequence[Field], batches: Iterator[Any]) -> Iterator[Row]:
    return chain.from_iterable(to_rows(fields, batch) for batch in batches)


def rows_of(fields: Sequence[Field], vectors: Sequence[Vector], length: int) -> list[Row]:
    return named_rows([field.name for field in fields], _tuples_of(fields, vectors, length))


def _tuples_of(fields: Sequence[Field], vectors: Sequence[Vector], length: int) -> Iterator[tuple[Any, ...]]:
    columns = list(map(objects_of, vectors, [field.type for field in fields]))
    return zip(*columns, strict=True) if columns else repeat((), length)


def objects_of(vector: Vector, type: DataType) -> list[Any]:
    if vector.rows is not None and vector.is_dictionary and type in (types.STRING, types.BINARY):
        entries = objects_of(vector.entries, type)
        return list(np.fromiter(entries, object, len(entries))[vector.rows].tolist())
    vector = flat(vector)
    try:
        values = _ignoring_nulls(vector, type)
    except OverflowError, ValueError, TypeError:  # A year past 9999, or a map's key that Python cannot hash.
        raise errors.no_python_value(type.sql) from None
    if vector.valid is not None:
        for row in np.flatnonzero(~vector.valid).tolist():
            values[row] = None
    return values


def _ignoring_nulls(vector: Vector, type: DataType) -> list[Any]:
    match type:
        case types.Struct(fields):
            return rows_of(fields, nested.members_of(vector, type), len(vector))
        case types.Array() | types.Map():
            return _collections(vector, type)
        case types.STRING if len(vector) > _WORTH_SPLITTING and (texts := _split(vector.values)):
            return texts
        case types.Decimal(_, scale):
            return list(map(EXACT.multiply, to_python(Vector(vector.values), type), repeat(Decimal(f"1E-{scale}"))))
        case types.DATE:
            return _moments(_numbers(vector), "D")
        case types.TIMESTAMP:
            return _local_times(_numbers(vector))
        case types.TIMESTAMP_NTZ:
            return _moments(_numbers(vector), "us")
        case types.TIME:
            return list(map(datetime.time, _moments(_numbers(vector), "us")))
        case types.DayTimeInterval():
            return list(map(timedelta, repeat(0), repeat(0), _numbers(vector).tolist()))
        case types.YearMonthInterval() | types.CALENDAR_INTERVAL if nested.present(vector).any():
            raise ValueError(type)
    return to_python(Vector(vector.values), type, errors="replace")


def _collections(vector: Vector, type: DataType) -> list[Any]:
    offsets, elements = nested.elements_of(vector, type)
    inner, cuts = nested.element_type(type), offsets.tolist()
    if isinstance(type, types.Map):
        items = list(zip(*map(objects_of, nested.members_of(elements, inner), types.parts_of(inner)), strict=True))
    else:
        items = objects_of(elements, inner)
    parts = map(items.__getitem__, map(slice, cuts, cuts[1:]))
    return list(map(dict, parts)) if isinstance(type, types.Map) else list(parts)


def _split(strings: Strings) -> list[str] | None:
    """Decodes them as one, with NUL between them. None if they have that character themselves."""
    first = strings.offsets[0]
    data = strings.data[first : strings.offsets[-1]]
    if not data.all():
        return None
    return np.insert(data, strings.offsets[1:-1] - first, 0).tobytes().decode(errors="replace").split("\0")


def _numbers(vector: Vector) -> Array:
    numbers: Array = vector.values.astype(INT64)
    return numbers if vector.valid is None else numbers * vector.valid


def _moments(numbers: Array, unit: str) -> list[Any]:
    moments = numbers.view(kind := f"datetime64[{unit}]")
    if not ((_FIRST.astype(kind) <= moments) & (moments <= _LAST.astype(kind))).all():
        raise OverflowError
    return list(moments.tolist())


def _local_times(micros: Array) -> list[datetime]:
    """In the zone of the Python process, not of the session, as in PySpark."""
    if time.tzname == ("UTC", "UTC") and not time.timezone:
        return _moments(micros, "us")
    if ((micros > -_EXACT_AS_FLOATS) & (micros < _EXACT_AS_FLOATS)).all():
        return list(map(datetime.fromtimestamp, (micros / 1e6).tolist()))
    return [datetime.fromtimestamp(each // 10**6).replace(microsecond=each % 10**6) for each in micros.tolist()]
