"""A result's values as text, in the two spellings that Spark prints them in."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sqlrdd import datatypes as types
from sqlrdd.builtins.text.intervals import DAY, HOUR, MINUTE, SECOND
from sqlrdd.builtins.text.values import write_value
from sqlrdd.columns.arrow import from_arrow
from sqlrdd.columns.python import to_python
from sqlrdd.datatypes import DataType
from sqlrdd.plan.expressions import Attribute
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.sql import TIME_ZONE

Spelling = Callable[[Any, DataType, str], str]
"""Of a value, its type and the session's time zone."""


def held_values(column: Any, type: DataType) -> list[Any]:
    """An Arrow column's values, each held as in a Literal."""
    chunks = getattr(column, "chunks", [column])
    return [value for chunk in chunks for value in to_python(from_arrow(chunk, type), type, errors="replace")]


def texts_of(table: Any, columns: Sequence[Attribute], spell: Spelling, conf: Conf) -> Iterator[Sequence[str]]:
    zone = TIME_ZONE.read(conf)
    for batch in table.to_batches():
        pairs = zip(batch.columns, [column.type for column in columns], strict=True)
        texts = [[spell(value, type, zone) for value in held_values(array, type)] for array, type in pairs]
        yield from zip(*texts, strict=True) if texts else [()] * batch.num_rows


def as_in_show(value: Any, type: DataType, zone: str) -> str:
    """As `DataFrame.show` does."""
    if value is None:
        return "NULL"
    if type == types.BINARY:
        return f"[{value.hex(' ').upper()}]"
    return write_value(value, type, zone, inner=as_in_show)


def as_in_hive(value: Any, type: DataType, zone: str, nested: bool = False) -> str:
    """As spark-sql does."""

    def part(item: Any, item_type: DataType) -> str:
        return as_in_hive(item, item_type, zone, nested=True)

    if value is None:
        return "null" if nested else "NULL"
    match type:
        case types.STRING:
            return f'"{value}"' if nested else str(value)
        case types.BINARY:
            return str(value.decode(errors="replace"))
        case types.YearMonthInterval():
            return f"{'-' * (value < 0)}{abs(value) // 12}-{abs(value) % 12}"
        case types.DayTimeInterval():
            days, rest = divmod(abs(value), DAY)
            clock = f"{rest // HOUR:02}:{rest % HOUR // MINUTE:02}:{rest % MINUTE // SECOND:02}"
            return f"{'-' * (value < 0)}{days} {clock}.{rest % SECOND:06}000"
        case types.Array(element):
            return f"[{','.join(part(item, element) for item in value)}]"
        case types.Map(key_type, value_type):
            return f"{{{','.join(sorted(f'{part(key, key_type)}:{part(item, value_type)}' for key, item in value))}}}"
        case types.Struct(fields):
            members = (f'"{field.name}":{part(item, field.type)}' for field, item in zip(fields, value, strict=True))
            return f"{{{','.join(members)}}}"
    return write_value(value, type, zone)
