"""A value of any type as text, as a cast reads and writes it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sqlrdd import datatypes as types
from sqlrdd.builtins.text import datetimes, intervals, numbers
from sqlrdd.datatypes import DataType


def read_value(text: str, type: DataType, zone: str, legacy: bool = False) -> Any:
    """The value may lie outside the type's range."""
    match type:
        case types.Integral():
            return numbers.read_integer(text, drop_fraction=legacy)
        case types.Floating():
            return numbers.read_floating(text, single=type == types.FLOAT)
        case types.Decimal(_, scale):
            return numbers.read_unscaled(text, scale)
        case types.BOOLEAN:
            return numbers.read_boolean(text)
        case types.DATE:
            return datetimes.read_date(text)
        case types.TIMESTAMP | types.TIMESTAMP_NTZ:
            return datetimes.read_timestamp(text, zone if type == types.TIMESTAMP else None)
        case types.Interval():
            return intervals.read_interval(text, type)
        case types.CALENDAR_INTERVAL:
            return intervals.read_period(text)
        case types.TIME:
            return datetimes.read_time(text)
    return text.encode() if type == types.BINARY else text


def write_value(
    value: Any,
    type: DataType,
    zone: str,
    legacy: bool = False,
    inner: Callable[[Any, DataType, str], str] | None = None,
) -> str:
    """`inner` spells the parts of a nested value, if they are not spelled as a cast does."""

    def part(item: Any, item_type: DataType) -> str:
        if inner:
            return inner(item, item_type, zone)
        return "null" if item is None else write_value(item, item_type, zone, legacy)

    match type:
        case types.Floating():
            return numbers.write_floating(value, single=type == types.FLOAT)
        case types.Decimal(_, scale):
            return numbers.write_decimal(value, scale, plain=not legacy)
        case types.BOOLEAN:
            return "true" if value else "false"
        case types.BINARY:
            return str(value.decode(errors="surrogateescape"))
        case types.DATE:
            return datetimes.write_date(value)
        case types.TIMESTAMP | types.TIMESTAMP_NTZ:
            return datetimes.write_timestamp(value, zone if type == types.TIMESTAMP else None)
        case types.Interval():
            return intervals.write_interval(value, type)
        case types.CALENDAR_INTERVAL:
            return intervals.write_period(value)
        case types.TIME:
            return datetimes.write_timestamp(value, None).partition(" ")[2]
        case types.Array(element):
            return f"[{', '.join(part(item, element) for item in value)}]"
        case types.Map(key_type, value_type):
            return f"{{{', '.join(f'{part(key, key_type)} -> {part(item, value_type)}' for key, item in value)}}}"
        case types.Struct():
            return f"{{{', '.join(map(part, value, types.parts_of(type)))}}}"
    return str(value)
