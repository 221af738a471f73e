"""A result's Arrow columns as plain Python: the common first step of making Rows and of printing."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import pyarrow as pa

from sqlrdd import datatypes as types
from sqlrdd.columns.arrow import from_arrow
from sqlrdd.columns.python import to_python
from sqlrdd.datatypes import DataType


def held_values(column: Any, type: DataType) -> list[Any]:
    """Each value as a Literal holds it. An array is a list, a struct a tuple, and a map a list of pairs."""
    if isinstance(column, pa.ChunkedArray):
        return [value for chunk in column.chunks for value in held_values(chunk, type)]
    values: list[Any]
    match type:
        case types.Struct(fields):
            members = [held_values(column.field(at), field.type) for at, field in enumerate(fields)]
            values = list(zip(*members, strict=True)) if members else [()] * len(column)
        case types.Array(element):
            values = _sliced(column, element)
        case types.Map(key, value):
            values = _sliced(column, types.Struct((types.Field("key", key), types.Field("value", value))))
        case _:
            return to_python(from_arrow(column, type), type)
    if column.null_count:
        valid = to_python(from_arrow(column.is_valid(), types.BOOLEAN), types.BOOLEAN)
        return [value if present else None for value, present in zip(values, valid, strict=True)]
    return values


def _sliced(column: Any, element: DataType) -> list[list[Any]]:
    if not len(column):
        return []
    offsets = held_values(column.offsets, types.LONG)
    first = offsets[0]
    items = held_values(column.values[first : offsets[-1]], element)
    return [items[start - first : end - first] for start, end in pairwise(offsets)]
