"""The parser's entry points, and the grammar of the short commands."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from typing import TypeVar

from sqlrdd.datatypes import DataType, DayTimeInterval
from sqlrdd.errors import parsing
from sqlrdd.errors.general import unsupported
from sqlrdd.errors.span import Span
from sqlrdd.parser import tables
from sqlrdd.parser.literals import read_literal
from sqlrdd.parser.queries import read_named_expression, read_query
from sqlrdd.parser.tokens import STRINGS, Cursor
from sqlrdd.parser.types import read_column, read_type
from sqlrdd.settings.sql import TIME_ZONE, local_zone
from sqlrdd.syntax import commands
from sqlrdd.syntax.base import Command, Expression, QualifiedName, Statement
from sqlrdd.syntax.commands import ColumnDefinition
from sqlrdd.syntax.expressions import Constant

T = TypeVar("T")

_FRAMES = 20_000
"""Enough for sqlglot, and for every later pass over the tree, at the limits of nesting."""

_SET = re.compile(r"(?:\s|--[^\n]*|/\*.*?\*/)*+SET(?!\w)(?!\s+TIME\s+ZONE\b)(.*)", re.IGNORECASE | re.DOTALL)
_KEY_AND_VALUE = re.compile(r"(?:([\w.:-]+)|`([^`]+)`)\s*(?:=(.*))?", re.DOTALL)
_DATABASE = ("DATABASE", "SCHEMA", "NAMESPACE")
_LACKING = (
    "ADD ALTER ANALYZE BEGIN CACHE CALL CLEAR COMMENT COMMIT DECLARE DELETE EXECUTE EXPORT GRANT IMPORT LIST LOAD "
    "LOCK MAP MERGE REDUCE REFRESH REPLACE RESTORE REVOKE ROLLBACK START TRUNCATE UNCACHE UNLOCK UPDATE"
)


def parse_statement(text: str) -> Statement:
    if setting := _SET.match(text):  # A setting's value is raw text, which need not be made of tokens.
        return _set(setting[1].rstrip("; \t\r\n").strip(), Span(text, setting.start(1), len(text)))
    return _whole(text, _statement)


def parse_expression(text: str) -> Expression:
    """An expression, perhaps with an alias."""
    return _whole(text, read_named_expression)


def parse_type(text: str) -> DataType:
    return _whole(text, read_type)


def parse_schema(text: str) -> tuple[ColumnDefinition, ...]:
    """`id INT, name STRING`."""
    return _whole(text, lambda cursor: cursor.separated(lambda: read_column(cursor)))


def parse_name(text: str) -> QualifiedName:
    return _whole(text, Cursor.qualified_name)


def _whole(text: str, read: Callable[[Cursor], T]) -> T:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
    cursor = Cursor(text)
    if cursor.done:
        raise parsing.empty_statement()
    try:
        found = read(cursor)
    except RecursionError:
        raise parsing.chain_too_long(Span(text, 0, len(text))) from None
    cursor.finish()
    return found


def _statement(cursor: Cursor) -> Statement:
    start, word = cursor.position, cursor.word()
    if word == "WITH" and (insert := _position_of_insert(cursor)):
        cursor.position = insert + 1
        return tables.read_insert(cursor, slice(start, insert))
    if word in tables.QUERY_STARTS:
        return read_query(cursor)
    if word in _COMMANDS:
        cursor.take()
        return _COMMANDS[word](cursor)
    if word in _LACKING.split():
        raise cursor.unsupported(f"The command {word}")
    raise cursor.error("expected a query or a command")


def _position_of_insert(cursor: Cursor) -> int | None:
    depth = 0
    for position in range(cursor.position, len(cursor.words)):
        word = cursor.words[position]
        depth += (word == "(") - (word == ")")
        if word == "INSERT" and depth == 0 and cursor.words[position - 1] == ")":
            return position
    return None


def _spanned_name(cursor: Cursor) -> tuple[QualifiedName, Span]:
    start = cursor.position
    return cursor.qualified_name(), cursor.span(start)


def _lacking_variant(cursor: Cursor, command: str) -> Exception:
    return cursor.unsupported(f"{command} {cursor.word()}") if cursor.word() else cursor.error()


def _use(cursor: Cursor) -> Command:
    if cursor.at_name(1):
        cursor.refuse("CATALOG")
        cursor.expect(*_DATABASE)
    name, span = _spanned_name(cursor)
    return commands.Use(name, span=span)


def _drop(cursor: Cursor) -> Command:
    if not (kind := cursor.accept("TABLE", "VIEW", *_DATABASE)):
        raise _lacking_variant(cursor, "DROP")
    if_exists = bool(cursor.accept("IF EXISTS"))
    name, span = _spanned_name(cursor)
    if kind == "TABLE":
        return commands.DropTable(name, if_exists, bool(cursor.accept("PURGE")), span=span)
    if kind == "VIEW":
        return commands.DropView(name, if_exists, span=span)
    return commands.DropDatabase(name, if_exists, cursor.accept("CASCADE", "RESTRICT") == "CASCADE", span=span)


def _msck(cursor: Cursor) -> Command:
    cursor.expect("REPAIR")
    return _repair(cursor)


def _repair(cursor: Cursor) -> Command:
    cursor.expect("TABLE")
    name, span = _spanned_name(cursor)
    action = cursor.accept("ADD PARTITIONS", "DROP PARTITIONS", "SYNC PARTITIONS").partition(" ")[0]
    return commands.RepairTable(name, add=action != "DROP", drop=action in ("DROP", "SYNC"), span=span)


def _pattern(cursor: Cursor) -> str | None:
    return cursor.string() if cursor.accept("LIKE") or cursor.kind() in STRINGS else None


def _in_database(cursor: Cursor) -> tuple[QualifiedName | None, Span | None]:
    return _spanned_name(cursor) if cursor.accept("FROM", "IN") else (None, None)


def _show(cursor: Cursor) -> Command:
    if cursor.accept("DATABASES", "SCHEMAS", "NAMESPACES"):
        cursor.refuse("FROM", "IN")
        return commands.ShowDatabases(_pattern(cursor))
    if kind := cursor.accept("TABLES", "VIEWS"):
        database, span = _in_database(cursor)
        return (commands.ShowTables if kind == "TABLES" else commands.ShowViews)(database, _pattern(cursor), span=span)
    if cursor.accept("COLUMNS"):
        cursor.expect("FROM", "IN")
        table, span = _spanned_name(cursor)
        database = _in_database(cursor)[0] or table[:-1]
        if len(table) > 1 and table[-2].lower() != database[-1].lower():
            raise parsing.invalid_statement("SHOW COLUMNS names two different databases", span)
        return commands.ShowColumns((*database, table[-1]), span=span)
    if cursor.accept("PARTITIONS"):
        table, span = _spanned_name(cursor)
        return commands.ShowPartitions(table, tables.read_partition(cursor), span=span)
    if cursor.accept("FUNCTIONS", "ALL FUNCTIONS", "SYSTEM FUNCTIONS"):
        cursor.refuse("FROM", "IN")
        cursor.accept("LIKE")
        return commands.ShowFunctions(cursor.name() if cursor.at_name() else _pattern(cursor))
    raise _lacking_variant(cursor, "SHOW")


def _describe(cursor: Cursor) -> Command:
    if cursor.accept("QUERY") or (cursor.word() in tables.QUERY_STARTS and not cursor.at("TABLE")):
        return commands.DescribeQuery(read_query(cursor))
    kind = cursor.accept("TABLE", "FUNCTION", *_DATABASE)
    extended = bool(cursor.accept("EXTENDED", "FORMATTED"))
    if kind == "FUNCTION":
        span = cursor.span()
        return commands.DescribeFunction(cursor.take().text.lower(), extended, span=span)
    name, span = _spanned_name(cursor)
    if kind in _DATABASE:
        return commands.DescribeDatabase(name, extended, span=span)
    cursor.refuse("PARTITION", "AS JSON")
    if cursor.at_name():
        raise cursor.unsupported("DESCRIBE of one column")
    return commands.DescribeTable(name, extended, span=span)


def _explain(cursor: Cursor) -> Command:
    cursor.refuse("FORMATTED", "CODEGEN", "COST", "LOGICAL", "EXPLAIN")
    extended = bool(cursor.accept("EXTENDED"))
    return commands.Explain(_statement(cursor), extended)


def _set(text: str, span: Span) -> Command:
    if not text:
        return commands.Set()
    if lacking := re.match(r"-v$|(VAR|VARIABLE|CATALOG|ROLE|PATH)\s+[^\s=]", text, re.IGNORECASE):
        raise unsupported(f"SET {lacking[1] or lacking[0]}", span)
    if not (found := _KEY_AND_VALUE.fullmatch(text)):
        raise parsing.invalid_statement("Write SET, SET key or SET key=value", span)
    value = found[3] and found[3].strip()
    if value and (quoted := re.fullmatch(r"`([^`]*)`", value)):
        value = quoted[1]
    elif value and ";" in value:
        raise parsing.invalid_statement("Put a value that holds a semicolon in backquotes", span)
    return commands.Set(found[1] or found[2], value, span=span)


def _set_time_zone(cursor: Cursor) -> Command:
    cursor.expect("TIME ZONE")
    span = cursor.span()
    if cursor.accept("LOCAL"):
        return commands.Set(TIME_ZONE.key, local_zone(), span=span)
    match read_literal(cursor):
        case Constant(str(zone)):
            return commands.Set(TIME_ZONE.key, zone, span=span)
        case Constant(int(offset), DayTimeInterval()) if offset % 1_000_000 == 0:
            minutes, seconds = divmod(abs(offset) // 1_000_000, 60)
            zone = f"{'-' if offset < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
            return commands.Set(TIME_ZONE.key, zone.removesuffix(":00"), span=span)
    raise parsing.syntax_error(span, "expected a quoted zone, an interval of whole seconds or LOCAL")


def _reset(cursor: Cursor) -> Command:
    if cursor.done:
        return commands.Reset()
    start = cursor.position
    while not cursor.done:
        cursor.take()
    span = cursor.span(start)
    if not (found := _KEY_AND_VALUE.fullmatch(span.text[span.start : span.end])) or found[3] is not None:
        raise parsing.invalid_statement("Write RESET or RESET key", span)
    return commands.Reset(found[1] or found[2], span=span)


_COMMANDS: dict[str, Callable[[Cursor], Command]] = {
    "CREATE": tables.read_create,
    "INSERT": tables.read_insert,
    "USE": _use,
    "DROP": _drop,
    "MSCK": _msck,
    "REPAIR": _repair,
    "SHOW": _show,
    "DESC": _describe,
    "DESCRIBE": _describe,
    "EXPLAIN": _explain,
    "SET": _set_time_zone,
    "RESET": _reset,
}
