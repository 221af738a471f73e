"""The SQL types of Python objects, found a column at a time."""

from __future__ import annotations

import array
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, repeat
from operator import attrgetter
from types import NoneType
from typing import Any

import numpy as np

from sqlrdd import datatypes as types
from sqlrdd.datatypes import DataType, Field, Struct
from sqlrdd.errors import core as errors
from sqlrdd.sql.row import Row

LISTS: Any = list, array.array, np.ndarray
MISSING = ("NAType", "NaTType")
"""The classes of pandas' own NULLs."""

_FAMILIES: list[tuple[Any, DataType | type]] = [  # A subclass comes before its base.
    (bool | np.bool_, types.BOOLEAN),
    (timedelta | np.timedelta64, types.DayTimeInterval("day", "second")),
    (int | np.integer, types.LONG),
    (float | np.floating, types.DOUBLE),
    (str, types.STRING),
    (bytes | bytearray, types.BINARY),
    (Decimal, types.Decimal(38, 18)),
    (datetime | np.datetime64, types.TIMESTAMP),
    (date, types.DATE),
    (time, types.TIME),
    (LISTS, list),
    (dict, dict),
    (object, tuple),
]


def row_type(rows: Sequence[Any]) -> Struct:
    if not rows:
        raise errors.no_rows_to_infer_from()
    for kind in set(map(type, rows)):
        if not issubclass(kind, tuple | list | dict) and not hasattr(row := first_of(kind, rows), "__dict__"):
            raise errors.not_a_row(row)
    return _struct_type(rows, "")


def first_of(kind: type, values: Iterable[Any]) -> Any:
    return next(value for value in values if type(value) is kind)


def type_of(values: Sequence[Any], path: str) -> DataType:
    kinds = set(map(type, values))
    if any(kind.__name__ in MISSING for kind in kinds):
        return type_of([value for value in values if type(value).__name__ not in MISSING], path)
    families = {next(f for base, f in _FAMILIES if issubclass(kind, base)) for kind in kinds - {NoneType}}
    if not families:
        raise errors.cannot_determine_type(path)
    if types.STRING in families and all(isinstance(family, DataType) for family in families):
        return types.STRING
    if len(families) > 1:
        raise errors.cannot_merge_types(path, sorted(kind.__name__ for kind in kinds - {NoneType}))
    if isinstance(family := families.pop(), DataType):
        return family
    present = [value for value in values if value is not None] if NoneType in kinds else values
    if family is list:
        return types.Array(type_of(list(chain.from_iterable(present)), f"{path}.element"))
    if family is dict:
        keys, items = (list(chain.from_iterable(parts)) for parts in (present, map(dict.values, present)))
        return types.Map(type_of(keys, f"{path}.key"), type_of(items, f"{path}.value"))
    for kind in kinds - {NoneType}:
        if not issubclass(kind, tuple) and not hasattr(value := first_of(kind, present), "__dict__"):
            raise errors.cannot_accept(path, value, "any SQL type")
    return _struct_type(present, f"{path}.")


def _struct_type(rows: Sequence[Any], path: str) -> Struct:
    shapes = _shapes(rows, set(map(type, rows)))
    names = list(shapes[0] if len(shapes) == 1 else dict.fromkeys(chain(*shapes)))
    columns = zip(names, members(rows, names, len(shapes) > 1, path), strict=True)
    return Struct(tuple(Field(name, type_of(values, f"{path}{name}")) for name, values in columns))


def _shapes(rows: Sequence[Any], kinds: set[type]) -> list[tuple[str, ...]]:
    """The different lists of names that the rows have."""
    samples: Iterable[Any] = rows
    if kinds <= {tuple, list} or (len(kinds) == 1 and hasattr(next(iter(kinds)), "_fields")):
        samples = rows[:1] if len(set(map(len, rows))) == 1 else dict(zip(map(len, rows), rows, strict=True)).values()
    elif kinds == {dict}:
        samples = dict(zip(map(tuple, rows), rows, strict=True)).values()
    elif kinds == {Row} and all(map(vars, rows)):
        samples = dict(zip(map(tuple, map(attrgetter("__fields__"), rows)), rows, strict=True)).values()
    return list(dict.fromkeys(map(_names_of, samples)))


def _names_of(row: Any) -> tuple[str, ...]:
    if isinstance(row, tuple | list):
        return _given_names(row) or tuple(f"_{position + 1}" for position in range(len(row)))
    named = row if isinstance(row, dict) else vars(row)
    if stray := [key for key in named if not isinstance(key, str)]:
        raise errors.cannot_accept("row", stray[0], "the name of a field")
    return tuple(sorted(named))


def _given_names(row: Any) -> tuple[str, ...]:
    """Those of a Row or a named tuple."""
    return () if type(row) in (tuple, list) else tuple(getattr(row, "__fields__", None) or getattr(row, "_fields", ()))


def members(rows: Sequence[Any], fields: Sequence[str], by_name: bool, path: str) -> list[list[Any]]:
    """The values of each field. Unless `by_name`, a tuple's go by position even if they have names."""
    names, kinds = tuple(fields), set(map(type, rows))

    def values_of(row: Any) -> Sequence[Any]:
        if row is None:
            return [None] * len(names)
        if isinstance(row, tuple | list):
            if by_name and (own := _given_names(row)) and own != names:
                row = dict(zip(own, row, strict=False))
            elif len(row) != len(names):
                raise errors.wrong_row_length(f"The row {row!r:.200}", len(row), len(names))
            else:
                return row
        if not isinstance(row, dict) and not hasattr(row, "__dict__"):
            raise errors.cannot_accept(path.rstrip(".") or "row", row, "a struct")
        named = row if isinstance(row, dict) else vars(row)
        if by_name and not named.keys() <= set(names):
            raise errors.field_not_inferred(path + min(named.keys() - names))
        return list(map(named.get, names))

    if kinds == {dict} and (not by_name or set(chain.from_iterable(rows)) <= set(names)):
        return [list(map(dict.get, rows, repeat(name))) for name in names]
    regular = all(issubclass(kind, tuple | list) for kind in kinds) and set(map(len, rows)) == {len(names)}
    if not regular or (by_name and not kinds <= {tuple, list} and _shapes(rows, kinds) != [names]):
        rows = list(map(values_of, rows))
    values = list(chain.from_iterable(rows))
    return [values[at :: len(names)] for at in range(len(names))]
