"""The grammar of the clauses that several commands share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from sqlrdd.errors import parsing
from sqlrdd.errors.span import Span
from sqlrdd.parser.literals import read_literal
from sqlrdd.parser.tokens import STRINGS, Cursor
from sqlrdd.syntax.base import QualifiedName
from sqlrdd.syntax.commands import PartitionValue, Properties, Storage

Readers = dict[str, Callable[[], Any]]

QUERY_STARTS = ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "(")
DATABASE = ("DATABASE", "SCHEMA", "NAMESPACE")

# Hive misspells `collection`, and Spark follows it.
_DELIMITERS = {
    "FIELDS TERMINATED BY": "field.delim",
    "ESCAPED BY": "escape.delim",
    "COLLECTION ITEMS TERMINATED BY": "colelction.delim",
    "MAP KEYS TERMINATED BY": "mapkey.delim",
    "LINES TERMINATED BY": "line.delim",
    "NULL DEFINED AS": "serialization.null.format",
}


def spanned_name(cursor: Cursor) -> tuple[QualifiedName, Span]:
    start = cursor.position
    return cursor.qualified_name(), cursor.span(start)


def read_clauses(cursor: Cursor, readers: Mapping[str, Callable[[], Any]]) -> dict[str, Any]:
    """Clauses that come in any order, each at most once."""
    found = {}
    while (start := cursor.position) and (clause := cursor.accept(*readers)):
        if clause in found:
            raise parsing.repeated_clause(clause, cursor.span(start))
        found[clause] = readers[clause]()
    return found


def read_key(cursor: Cursor) -> str:
    return cursor.string() if cursor.kind() in STRINGS else ".".join(cursor.qualified_name())


def read_properties(cursor: Cursor) -> Properties:
    found: dict[str, str] = {}

    def read_one() -> None:
        start = cursor.position
        if (key := read_key(cursor)) in found:
            raise parsing.repeated_key(key, cursor.span(start))
        cursor.accept("=")
        bare = cursor.word() in ("TRUE", "FALSE") or cursor.word()[:1].isdecimal()
        found[key] = cursor.take().text.lower() if bare else cursor.string()

    cursor.parenthesized(read_one)
    return tuple(found.items())


def read_partition(cursor: Cursor, dynamic: bool = False) -> tuple[PartitionValue, ...]:
    """Only if `dynamic` may a column have no value."""
    seen = set()

    def item() -> PartitionValue:
        span, column = cursor.span(), cursor.name()
        if column.lower() in seen:
            raise parsing.repeated_key(column, span)
        seen.add(column.lower())
        if not cursor.accept("="):
            if cursor.word() not in (",", ")"):
                raise cursor.error("expected =")
            if not dynamic:
                raise parsing.invalid_statement(f"Give the partition column `{column}` a value", span)
            return PartitionValue(column, span=span)
        if not (value := read_literal(cursor)):
            raise cursor.error("expected a literal")
        return PartitionValue(column, value, span=value.span)

    return cursor.parenthesized(item) if cursor.accept("PARTITION") else ()


def read_serde(cursor: Cursor) -> tuple[str, Properties]:
    return cursor.string(), read_properties(cursor) if cursor.accept("WITH SERDEPROPERTIES") else ()


def _row_format(cursor: Cursor) -> tuple[str, Properties]:
    if cursor.expect("SERDE", "DELIMITED") == "SERDE":
        return read_serde(cursor)
    found = read_clauses(cursor, dict.fromkeys(_DELIMITERS, cursor.string))
    return "delimited", tuple((_DELIMITERS[clause], text) for clause, text in found.items())


def _stored_as(cursor: Cursor) -> str:
    if not cursor.accept("INPUTFORMAT"):
        return cursor.name()
    reader = cursor.string()
    cursor.expect("OUTPUTFORMAT")
    cursor.string()  # Each input format that sqlrdd has goes with one output format.
    return reader


def read_provider(cursor: Cursor) -> str:
    return ".".join(cursor.qualified_name()).lower()


def storage_readers(cursor: Cursor) -> Readers:
    return {
        "USING": partial(read_provider, cursor),
        "ROW FORMAT": partial(_row_format, cursor),
        "STORED AS": partial(_stored_as, cursor),
        "OPTIONS": partial(read_properties, cursor),
        "LOCATION": cursor.string,
    }


def storage_of(found: Mapping[str, Any], span: Span) -> Storage:
    if "USING" in found and (hive := found.keys() & {"STORED AS", "ROW FORMAT"}):
        raise parsing.invalid_statement(f"Give USING or {min(hive)}, not both", span)
    serde, properties = found.get("ROW FORMAT", (None, ()))
    options = properties + found.get("OPTIONS", ())
    return Storage(found.get("USING"), found.get("STORED AS"), serde, options, found.get("LOCATION"))


def skip_default_collation(cursor: Cursor) -> None:
    if cursor.word() != "UTF8_BINARY":
        raise cursor.unsupported("A collation other than UTF8_BINARY")
    cursor.take()
