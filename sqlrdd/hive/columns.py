"""A table's columns, in Hive's notation and in the JSON that Spark keeps beside it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from sqlrdd import datatypes as types
from sqlrdd.catalog.lengths import Limited, unlimited
from sqlrdd.catalog.records import Column
from sqlrdd.catalog.schema_json import as_stored, type_from_json, type_to_json
from sqlrdd.datatypes import DataType
from sqlrdd.errors import PySparkException
from sqlrdd.errors.general import unsupported
from sqlrdd.hive.client import wire
from sqlrdd.parser.statements import whole
from sqlrdd.parser.substitution import literal_sql
from sqlrdd.parser.types import read_type

Evaluate = Callable[[Column], Any]
"""Gives the value of a column's default."""

_DECLARED_TYPE = "__CHAR_VARCHAR_TYPE_STRING"
_NOT_IN_HIVE = types.NULL, types.TIMESTAMP_NTZ, types.TIME, types.CALENDAR_INTERVAL
_LONGEST_TYPE, _LONGEST_COMMENT = 2000, 256


@lru_cache(maxsize=1024)
def _type_named(text: str) -> DataType:
    quoted = text if "`" in text else re.sub(r"(?<=[<,])([^<>,:]+):", r"`\1`:", text)
    try:
        return as_stored(whole(quoted, lambda cursor: read_type(cursor, stored=True)))
    except PySparkException:
        raise unsupported(f"The type {text}") from None


def from_hive(columns: Iterable[Any]) -> list[Column]:
    return [Column(column.name, _type_named(column.type), column.comment) for column in columns]


def to_hive(columns: Iterable[Column]) -> list[Any]:
    """Spark's JSON has whatever does not fit here."""
    return [
        wire.Column(
            column.name.lower(),
            str(column.type) if fits_hive(column) else "string",
            column.comment and column.comment[:_LONGEST_COMMENT],
        )
        for column in columns
    ]


def fits_hive(column: Column) -> bool:
    return _has_name(column.type) and len(str(column.type)) <= _LONGEST_TYPE and not re.search("[,:;]", column.name)


def _has_name(type: DataType) -> bool:
    if isinstance(type, types.Struct) and not all(re.fullmatch(r"[\w. ]+", field.name) for field in type.fields):
        return False
    if isinstance(type, Limited):
        return 0 < type.length <= (255 if type.padded else 65535)
    return (
        not isinstance(type, types.Interval) and type not in _NOT_IN_HIVE and all(map(_has_name, types.parts_of(type)))
    )


def alike(these: Sequence[Column], those: Sequence[Column]) -> bool:
    """But for letter case and lengths."""
    spelled = [[(column.name.lower(), str(column.field.type).lower()) for column in each] for each in (these, those)]
    return spelled[0] == spelled[1]


def from_spark(schema: str, evaluate: Evaluate) -> list[Column]:
    if '"__COLLATIONS"' in schema:
        raise unsupported("A column with a collation")
    return [_column(field, evaluate) for field in json.loads(schema)["fields"]]


def _column(field: dict[str, Any], evaluate: Evaluate) -> Column:
    notes = field.get("metadata", {})
    type = _type_named(notes[_DECLARED_TYPE]) if _DECLARED_TYPE in notes else as_stored(type_from_json(field["type"]))
    column = Column(field["name"], type, notes.get("comment"), notes.get("CURRENT_DEFAULT"))
    if "EXISTS_DEFAULT" in notes:
        return column._replace(backfill=evaluate(column._replace(default=notes["EXISTS_DEFAULT"])))
    return column


def to_spark(columns: Iterable[Column], earlier: str | None) -> str:
    """From the `earlier` schema, a column keeps what sqlrdd does not hold, such as the comments of nested fields."""
    known = {field["name"]: field for field in json.loads(earlier)["fields"]} if earlier else {}
    fields = [_field(column, known.get(column.name)) for column in columns]
    return json.dumps({"type": "struct", "fields": fields}, separators=(",", ":"))


def _field(column: Column, earlier: dict[str, Any] | None) -> dict[str, Any]:
    type = column.field.type
    if not earlier or unlimited(as_stored(type_from_json(earlier["type"]))) != type:
        earlier = {"name": column.name, "type": type_to_json(type), "nullable": True}
    has_default = column.default is not None or column.backfill is not None
    notes = earlier.get("metadata", {}) | {
        "comment": column.comment,
        _DECLARED_TYPE: None if column.type == type else str(column.type),
        "CURRENT_DEFAULT": column.default,
        "EXISTS_DEFAULT": literal_sql(column.backfill, type) if has_default else None,
    }
    return earlier | {"metadata": {key: note for key, note in notes.items() if note is not None}}
