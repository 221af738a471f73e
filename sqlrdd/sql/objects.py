"""The SQL types of Python objects, and their values as the engine holds them. Both are found a column at a time."""

from __future__ import annotations

import array
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import chain, islice
from typing import Any

import numpy as np

from sqlrdd import datatypes as types
from sqlrdd.datatypes import DataType, Field, Struct
from sqlrdd.errors import core as errors
from sqlrdd.plan.expressions import Literal

_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_EXACT = Context(prec=4 * types.MAX_PRECISION, rounding=ROUND_HALF_UP)
_LISTS: Any = list, array.array, np.ndarray

_ATOMS: list[tuple[Any, DataType]] = [  # A subclass comes before its base.
    (bool | np.bool_, types.BOOLEAN),
    (int | np.integer, types.LONG),
    (float | np.floating, types.DOUBLE),
    (str, types.STRING),
    (bytes | bytearray, types.BINARY),
    (Decimal, types.Decimal(38, 18)),
    (datetime, types.TIMESTAMP),
    (date, types.DATE),
    (timedelta, types.DayTimeInterval("day", "second")),
]


# Types


def row_type(rows: Sequence[Any]) -> Struct:
    if not rows:
        raise errors.no_rows_to_infer_from()
    for kind, row in dict(zip(map(type, rows), rows, strict=True)).items():
        if not issubclass(kind, tuple | list | dict) and not hasattr(row, "__dict__"):
            raise errors.not_a_row(row)
    return _struct_type(rows, "")


def _struct_type(rows: Sequence[Any], path: str) -> Struct:
    shapes = dict.fromkeys(map(_names_of, rows))
    names = [name for shape in shapes for name in shape]
    fields = [Field(name, types.NULL) for name in (names if len(shapes) == 1 else dict.fromkeys(names))]
    columns = zip(fields, _members(rows, fields, len(shapes) > 1, path), strict=True)
    return Struct(tuple(Field(field.name, _type_of(values, f"{path}{field.name}")) for field, values in columns))


def _names_of(row: Any) -> tuple[str, ...]:
    if isinstance(row, tuple | list):
        return _given_names(row) or tuple(f"_{position + 1}" for position in range(len(row)))
    return tuple(sorted(row if isinstance(row, dict) else vars(row)))


def _given_names(row: Any) -> tuple[str, ...]:
    """Those of a Row or a named tuple."""
    return () if type(row) in (tuple, list) else tuple(getattr(row, "__fields__", None) or getattr(row, "_fields", ()))


def _type_of(values: Sequence[Any], path: str) -> DataType:
    present = [value for value in values if value is not None]
    kinds = {_family(kind) for kind in set(map(type, present))}
    if not kinds:
        raise errors.cannot_determine_type(path)
    if types.STRING in kinds and all(isinstance(kind, DataType) for kind in kinds):
        return types.STRING
    if len(kinds) > 1:
        raise errors.cannot_merge_types(path, sorted({type(value).__name__ for value in present}))
    if isinstance(kind := kinds.pop(), DataType):
        return kind
    if kind is list:
        return types.Array(_type_of(list(chain(*present)), f"{path}.element"))
    if kind is dict:
        keys, items = list(chain(*present)), [item for each in present for item in each.values()]
        return types.Map(_type_of(keys, f"{path}.key"), _type_of(items, f"{path}.value"))
    if not isinstance(present[0], tuple) and not hasattr(present[0], "__dict__"):
        raise errors.cannot_accept(path, present[0], "any SQL type")
    return _struct_type(present, f"{path}.")


def _family(kind: type) -> DataType | type:
    """An atomic type, or else list, dict or tuple."""
    families: list[tuple[Any, DataType | type]] = [*_ATOMS, (_LISTS, list), (dict, dict)]
    return next((family for base, family in families if issubclass(kind, base)), tuple)


# Values


def literal(value: Any, name: str) -> Literal:
    """Unlike a column's, its type is no wider than the value needs."""
    sql_type: DataType
    if value is None:
        sql_type = types.NULL
    elif type(value) is int and -(2**31) <= value < 2**31:
        sql_type = types.INT
    elif isinstance(value, Decimal) and isinstance(exponent := value.as_tuple().exponent, int):
        scale = min(max(-exponent, 0), types.MAX_PRECISION)
        sql_type = types.Decimal(min(max(value.adjusted() + 1 + scale, scale, 1), types.MAX_PRECISION), scale)
    else:
        sql_type = _type_of([value], name)
    return Literal(_held([value], sql_type, False, name)[0], sql_type)


def columns_of(rows: Sequence[Any], struct: Struct, by_name: bool, path: str = "") -> list[Sequence[Any]]:
    """Unless `by_name`, a tuple's values go by position even if they have names."""
    columns = []
    for field, values in zip(struct.fields, _members(rows, struct.fields, by_name, path), strict=True):
        if not field.nullable and any(value is None for value in values):
            raise errors.field_not_nullable(path + field.name)
        columns.append(_held(values, field.type, by_name, path + field.name))
    return columns


def _members(rows: Sequence[Any], fields: Sequence[Field], by_name: bool, path: str) -> list[Sequence[Any]]:
    names = tuple(field.name for field in fields)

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

    if not set(map(type, rows)) <= {tuple, list} or set(map(len, rows)) != {len(names)}:
        rows = list(map(values_of, rows))
    return list(zip(*rows, strict=True)) if rows else [()] * len(names)


def _held(values: Sequence[Any], sql_type: DataType, by_name: bool, path: str) -> Sequence[Any]:
    present = [value for value in values if value is not None]
    held = _all_held(present, sql_type, by_name, path) if present else []
    if len(present) == len(values):
        return held
    following = iter(held)
    return [None if value is None else next(following) for value in values]


def _all_held(values: list[Any], sql_type: DataType, by_name: bool, path: str) -> Sequence[Any]:
    if isinstance(sql_type, Struct):
        return list(zip(*columns_of(values, sql_type, by_name, f"{path}."), strict=True)) or [()] * len(values)
    if sql_type == types.STRING and set(map(type, values)) == {str}:
        return values
    accepted, convert = _conversion(sql_type)
    for kind, value in dict(zip(map(type, values), values, strict=True)).items():
        if not issubclass(kind, accepted) or (kind is bool and isinstance(sql_type, types.Integral)):
            raise errors.cannot_accept(path, value, sql_type.sql)
    if isinstance(sql_type, types.Array):
        items = iter(_held(list(chain(*values)), sql_type.element, by_name, f"{path}.element"))
        return [tuple(islice(items, len(value))) for value in values]
    if isinstance(sql_type, types.Map):
        entry = Struct((Field("key", sql_type.key, nullable=False), Field("value", sql_type.value)))
        return _all_held([list(value.items()) for value in values], types.Array(entry), by_name, path)
    held = list(map(convert, values))
    if sql_type.bounds and not sql_type.bounds[0] <= min(held) <= max(held) <= sql_type.bounds[1]:
        worst = max(range(len(held)), key=lambda row: abs(held[row] + 0.5))
        raise errors.value_out_of_range(path, values[worst], sql_type.sql)
    return held


def _conversion(sql_type: DataType) -> tuple[Any, Callable[[Any], Any]]:
    """The classes that the type accepts, and what makes one of their objects a held value."""
    match sql_type:
        case types.STRING:
            return object, lambda value: str(value).lower() if isinstance(value, bool) else str(value)
        case types.BOOLEAN:
            return bool | np.bool_, bool
        case types.Integral():
            return int | np.integer, int
        case types.Floating():
            return float | np.floating, float if sql_type == types.DOUBLE else lambda value: float(np.float32(value))
        case types.BINARY:
            return bytes | bytearray, bytes
        case types.Decimal(precision, scale):
            return Decimal, lambda value: _unscaled(value, precision, scale)
        case types.DATE:
            return date, lambda value: value.toordinal() - _EPOCH.toordinal()
        case types.TIMESTAMP:  # One with no zone is in that of the Python process, as in PySpark.
            return datetime, lambda value: (value.astimezone(UTC).replace(tzinfo=None) - _EPOCH) // _MICROSECOND
        case types.TIMESTAMP_NTZ:
            return datetime, lambda value: (value.replace(tzinfo=None) - _EPOCH) // _MICROSECOND
        case types.DayTimeInterval():
            return timedelta, lambda value: value // _MICROSECOND
        case types.Array():
            return (*_LISTS, tuple), tuple
        case types.Map():
            return dict, tuple
    return (), repr


def _unscaled(value: Decimal, precision: int, scale: int) -> int:
    if not value.is_finite() or (value and value.adjusted() > precision):
        return int(10**precision)  # Out of range.
    return int(value.scaleb(scale, _EXACT).to_integral_value(ROUND_HALF_UP))
