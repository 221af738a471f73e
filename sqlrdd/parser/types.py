"""The grammar of types and column definitions."""

from __future__ import annotations

from sqlrdd import datatypes as types
from sqlrdd.builtins.text.intervals import interval_type
from sqlrdd.datatypes import MAX_PRECISION, DataType
from sqlrdd.errors import parsing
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
_LACKING = ("TIME", "VARIANT", "GEOMETRY", "GEOGRAPHY")
_INTERVAL_UNITS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")


def read_type(cursor: Cursor, stored: bool = False, depth: int = 0) -> DataType:
    """A cast reads CHAR(n) and VARCHAR(n) as STRING, but a `stored` column would have to keep to the length."""
    if depth > MAX_NESTING:
        raise parsing.nested_too_deeply(MAX_NESTING, cursor.span())
    start = cursor.position
    name = cursor.name().upper()
    if name in _LACKING or (name.startswith("TIMESTAMP") and cursor.at("(")):
        raise cursor.unsupported(f"The type {name}{'(n)' * cursor.at('(')}", start)
    if name == "TIMESTAMP" and (zone := cursor.accept("WITHOUT TIME ZONE", "WITH LOCAL TIME ZONE")):
        return types.TIMESTAMP_NTZ if zone.startswith("WITHOUT") else types.TIMESTAMP
    if name in _SIMPLE:
        cursor.refuse("COLLATE")
        return _SIMPLE[name]
    match name:
        case "DECIMAL" | "DEC" | "NUMERIC":
            return _decimal(cursor, start)
        case "CHAR" | "CHARACTER" | "VARCHAR":
            cursor.expect("(")
            _size(cursor)
            cursor.expect(")")
            if stored:
                raise cursor.unsupported(f"A column of type {name} (use STRING)", start)
            return types.STRING
        case "INTERVAL":
            return _interval(cursor, start)
        case "ARRAY" | "MAP" | "STRUCT":
            return _nested(name, cursor, stored, depth + 1)
    raise parsing.unknown_type(name, cursor.span(start))


def _size(cursor: Cursor) -> int:
    if not cursor.word().isdecimal() or len(cursor.word()) > 10:
        raise cursor.error("expected a whole number")
    return int(cursor.take().text)


def _decimal(cursor: Cursor, start: int) -> DataType:
    precision, scale = 10, 0
    if cursor.accept("("):
        precision, scale = _size(cursor), _size(cursor) if cursor.accept(",") else 0
        cursor.expect(")")
    if precision > MAX_PRECISION:
        raise parsing.precision_too_large(precision, MAX_PRECISION, cursor.span(start))
    if scale > precision or precision == 0:
        raise parsing.invalid_statement("A decimal needs a precision of at least 1 and its scale", cursor.span(start))
    return types.Decimal(precision, scale)


def _interval(cursor: Cursor, start: int) -> DataType:
    if not (first := cursor.accept(*_INTERVAL_UNITS)):
        raise cursor.unsupported("An INTERVAL type without units", start)
    last = cursor.expect(*_INTERVAL_UNITS) if cursor.accept("TO") else None
    if last == first or not (type := interval_type(first.lower(), (last or first).lower())):
        raise parsing.invalid_interval(cursor.span(start))
    return type


def _nested(name: str, cursor: Cursor, stored: bool, depth: int) -> DataType:
    def member() -> types.Field:
        column = read_column(cursor, stored, depth)
        return types.Field(column.name, column.type, column.nullable)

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
    nullable, comment = True, None
    while option := cursor.accept("NOT NULL", "COMMENT"):
        if option == "COMMENT" and comment is None:
            comment = cursor.string()
        elif option == "NOT NULL" and nullable:
            nullable = False
        else:
            raise parsing.repeated_clause(option, cursor.span(start))
    cursor.refuse("DEFAULT", "GENERATED", "CONSTRAINT", "PRIMARY KEY", "UNIQUE", "CHECK", "REFERENCES")
    return ColumnDefinition(name, type, nullable, comment, span=cursor.span(start))
