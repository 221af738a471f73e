"""The grammar of types and column definitions."""

from __future__ import annotations

from sqlrdd import datatypes as types
from sqlrdd.builtins.text.intervals import interval_type
from sqlrdd.catalog.lengths import Limited
from sqlrdd.datatypes import MAX_PRECISION, DataType
from sqlrdd.errors import api, parsing
from sqlrdd.parser.tokens import MAX_NESTING, Cursor
from sqlrdd.syntax.commands import ColumnDefinition

_SIMPLE: dict[str, DataType] = {
    "VOID": types.NULL,
    "BOOLEAN": types.BOOLEAN,
    "TINYINT": types.BYTE,
    "BYTE": types.BYTE,
    "SMALLINT": types.SHORT,
    "SHORT": types.SHORT,
    "INT": types.INT,
    "INTEGER": types.INT,
    "BIGINT": types.LONG,
    "LONG": types.LONG,
    "FLOAT": types.FLOAT,
    "REAL": types.FLOAT,
    "DOUBLE": types.DOUBLE,
    "STRING": types.STRING,
    "BINARY": types.BINARY,
    "DATE": types.DATE,
    "TIMESTAMP": types.TIMESTAMP,
    "TIMESTAMP_LTZ": types.TIMESTAMP,
    "TIMESTAMP_NTZ": types.TIMESTAMP_NTZ,
}
_LACKING = ("VARIANT", "GEOMETRY", "GEOGRAPHY")
_AFTER_DEFAULT = ("COMMENT", "DEFAULT", "FIRST", "AFTER", "GENERATED")
_INTERVAL_UNITS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")


def read_type(cursor: Cursor, stored: bool = False, depth: int = 0) -> DataType:
    """A cast reads CHAR(n) and VARCHAR(n) as STRING, but a `stored` column keeps to the length."""
    if depth > MAX_NESTING:
        raise parsing.nested_too_deeply(MAX_NESTING, cursor.span())
    start = cursor.position
    name = cursor.name().upper()
    if name in _LACKING or (name.startswith("TIMESTAMP") and cursor.at("(")):
        raise cursor.unsupported(f"The type {name}{'(n)' * cursor.at('(')}", start)
    if name == "TIMESTAMP" and (zone := cursor.accept("WITHOUT TIME ZONE", "WITH LOCAL TIME ZONE")):
        return types.TIMESTAMP_NTZ if zone.startswith("WITHOUT") else types.TIMESTAMP
    if name in _SIMPLE:
        if name == "STRING":
            _collation(cursor)
        return _SIMPLE[name]
    match name:
        case "DECIMAL" | "DEC" | "NUMERIC":
            return _decimal(cursor, start)
        case "CHAR" | "CHARACTER" | "VARCHAR":
            if not cursor.accept("("):
                raise api.length_missing(name).at(cursor.span(start))
            length = read_size(cursor)
            cursor.expect(")")
            _collation(cursor)
            return Limited(length, padded=name != "VARCHAR") if stored else types.STRING
        case "TIME":
            if not cursor.accept("( 6 )") and cursor.at("("):
                raise cursor.unsupported("A TIME with other than 6 digits of a second", start)
            cursor.accept("WITHOUT TIME ZONE")
            return types.TIME
        case "INTERVAL":
            return _interval(cursor, start)
        case "ARRAY" | "MAP" | "STRUCT":
            return _nested(name, cursor, stored, depth + 1)
    raise parsing.unknown_type(name, cursor.span(start))


def _collation(cursor: Cursor) -> None:
    if not cursor.accept("COLLATE UTF8_BINARY"):
        cursor.refuse("COLLATE")


def read_size(cursor: Cursor) -> int:
    if not cursor.word().isdecimal() or len(cursor.word()) > 10:
        raise cursor.error("expected a whole number")
    return int(cursor.take().text)


def _decimal(cursor: Cursor, start: int) -> DataType:
    precision, scale = 10, 0
    if cursor.accept("("):
        precision, scale = read_size(cursor), read_size(cursor) if cursor.accept(",") else 0
        cursor.expect(")")
    if precision > MAX_PRECISION:
        raise parsing.precision_too_large(precision, MAX_PRECISION, cursor.span(start))
    if scale > precision or precision == 0:
        raise parsing.invalid_statement("A decimal needs a precision of at least 1 and its scale", cursor.span(start))
    return types.Decimal(precision, scale)


def _interval(cursor: Cursor, start: int) -> DataType:
    if not (first := cursor.accept(*_INTERVAL_UNITS)):
        return types.CALENDAR_INTERVAL
    last = cursor.expect(*_INTERVAL_UNITS) if cursor.accept("TO") else None
    if last == first or not (type := interval_type(first.lower(), (last or first).lower())):
        raise parsing.invalid_interval(cursor.span(start))
    return type


def _nested(name: str, cursor: Cursor, stored: bool, depth: int) -> DataType:
    def member() -> types.Field:
        column = read_column(cursor, stored, depth)
        return types.Field(column.name, column.declared, column.nullable)

    if name == "STRUCT" and cursor.accept("<>", "< >"):
        return types.Struct(())
    cursor.expect("<")
    type: DataType
    if name == "STRUCT":
        type = types.Struct(cursor.separated(member))
    elif name == "ARRAY":
        type = types.Array(read_type(cursor, stored, depth))
    else:
        key = read_type(cursor, stored, depth)
        cursor.expect(",")
        type = types.Map(key, read_type(cursor, stored, depth))
    cursor.expect(">")
    return type


def read_column(cursor: Cursor, stored: bool = True, depth: int = 0) -> ColumnDefinition:
    start = cursor.position
    name = cursor.name()
    cursor.accept(":")
    type = read_type(cursor, stored, depth)
    found: dict[str, str] = {}
    while option := cursor.accept("NOT NULL", "COMMENT", *["DEFAULT"] * (depth == 0)):
        if option in found:
            raise parsing.repeated_clause(option, cursor.span(start))
        found[option] = cursor.string() if option == "COMMENT" else read_default(cursor) if option == "DEFAULT" else ""
    cursor.refuse("GENERATED", "CONSTRAINT", "PRIMARY KEY", "UNIQUE", "CHECK", "REFERENCES")
    nullable, span = "NOT NULL" not in found, cursor.span(start)
    return ColumnDefinition(name, type, nullable, found.get("COMMENT"), found.get("DEFAULT"), span=span)


def read_default(cursor: Cursor) -> str:
    """The text of the expression that comes next in a column's definition."""
    start, depth = cursor.position, 0
    while not cursor.done:
        ends = cursor.word() in (",", ")") or (cursor.position > start and cursor.word() in _AFTER_DEFAULT)
        if depth == 0 and (ends or (cursor.at("NOT NULL") and cursor.word(-1) != "IS")):
            break
        depth += (cursor.word() in ("(", "[")) - (cursor.word() in (")", "]"))
        cursor.take()
    if cursor.position == start:
        raise cursor.error("expected a value")
    span = cursor.span(start)
    return span.text[span.start : span.end]
