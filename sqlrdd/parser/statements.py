"""The parser's entry points, and the grammar of the short commands."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable

from sqlrdd.datatypes import DataType, DayTimeInterval
from sqlrdd.errors import parsing
from sqlrdd.errors.general import unsupported
from sqlrdd.errors.span import Span
from sqlrdd.parser import inserts, listings, tables
from sqlrdd.parser.clauses import DATABASE, QUERY_STARTS, read_partition, read_properties, spanned_name
from sqlrdd.parser.literals import read_literal
from sqlrdd.parser.queries import read_named_expression, read_query
from sqlrdd.parser.tokens import Cursor
from sqlrdd.parser.types import read_column, read_type
from sqlrdd.settings.sql import TIME_ZONE, local_zone
from sqlrdd.syntax import commands
from sqlrdd.syntax.base import Command, Expression, QualifiedName, Statement
from sqlrdd.syntax.commands import ColumnDefinition
from sqlrdd.syntax.expressions import Constant

_FRAMES = 20_000
"""Enough for sqlglot, and for every later pass over the tree, at the limits of nesting."""

_SET = re.compile(r"(?:\s|--[^\n]*|/\*.*?\*/)*+SET(?!\w)(?!\s+TIME\s+ZONE\b)(.*)", re.IGNORECASE | re.DOTALL)
_KEY_AND_VALUE = re.compile(r"(?:([\w.:-]+)|`([^`]+)`)\s*(?:=(.*))?", re.DOTALL)
_LACKING = (
    "ADD BEGIN CALL COMMIT DELETE EXPORT GRANT IMPORT LIST LOCK MAP MERGE REDUCE REVOKE ROLLBACK START UNLOCK UPDATE"
)


def parse_statement(text: str) -> Statement:
    if setting := _SET.match(text):  # A setting's value is raw text, which need not be made of tokens.
        return _set(setting[1].rstrip("; \t\r\n").strip(), Span(text, setting.start(1), len(text)))
    return whole(text, read_statement)


def parse_expression(text: str) -> Expression:
    """An expression, perhaps with an alias."""
    return whole(text, read_named_expression)


def parse_type(text: str) -> DataType:
    return whole(text, read_type)


def parse_schema(text: str) -> tuple[ColumnDefinition, ...]:
    """`id INT, name STRING`."""
    return whole(text, lambda cursor: cursor.separated(lambda: read_column(cursor)))


def parse_name(text: str) -> QualifiedName:
    return whole(text, Cursor.qualified_name)


def whole[T](text: str, read: Callable[[Cursor], T]) -> T:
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


def read_statement(cursor: Cursor) -> Statement:
    word = cursor.word()
    if word in ("INSERT", "WITH", "FROM") and inserts.has_insert(cursor):
        return inserts.read_inserts(cursor)
    if word in QUERY_STARTS:
        return read_query(cursor)
    if word in _COMMANDS:
        cursor.take()
        return _COMMANDS[word](cursor)
    if word in _LACKING.split():
        raise cursor.unsupported(f"The command {word}")
    raise cursor.error("expected a query or a command")


def _lacking_variant(cursor: Cursor, command: str) -> Exception:
    return cursor.unsupported(f"{command} {cursor.word()}") if cursor.word() else cursor.error()


def _use(cursor: Cursor) -> Command:
    if cursor.at_name(1):
        cursor.refuse("CATALOG")
        cursor.expect(*DATABASE)
    name, span = spanned_name(cursor)
    return commands.Use(name, span=span)


def _drop(cursor: Cursor) -> Command:
    if not (kind := cursor.accept("TABLE", "VIEW", *DATABASE)):
        raise _lacking_variant(cursor, "DROP")
    if_exists = bool(cursor.accept("IF EXISTS"))
    name, span = spanned_name(cursor)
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
    name, span = spanned_name(cursor)
    action = cursor.accept("ADD PARTITIONS", "DROP PARTITIONS", "SYNC PARTITIONS").partition(" ")[0]
    return commands.RepairTable(name, add=action != "DROP", drop=action in ("DROP", "SYNC"), span=span)


def _alter(cursor: Cursor) -> Command:
    from sqlrdd.parser import alterations

    return alterations.read_alter(cursor) if cursor.word(-1) == "ALTER" else alterations.read_comment(cursor)


def _analyze(cursor: Cursor) -> Command:
    if cursor.expect("TABLE", "TABLES") == "TABLES":
        database, span = spanned_name(cursor) if cursor.accept("FROM", "IN") else (None, None)
        cursor.expect("COMPUTE STATISTICS")
        return commands.AnalyzeTables(database, scan=not cursor.accept("NOSCAN"), span=span)
    name, span = spanned_name(cursor)
    partition = read_partition(cursor, dynamic=True)
    cursor.expect("COMPUTE STATISTICS")
    extent = cursor.accept("NOSCAN", "FOR ALL COLUMNS", "FOR COLUMNS")
    columns = cursor.separated(cursor.name) if extent == "FOR COLUMNS" else None if "ALL" in extent else ()
    return commands.AnalyzeTable(name, partition, extent != "NOSCAN", columns, span=span)


def _cache(cursor: Cursor) -> Command:
    lazy = bool(cursor.accept("LAZY"))
    cursor.expect("TABLE")
    name, span = spanned_name(cursor)
    for key, _ in read_properties(cursor) if cursor.accept("OPTIONS") else ():
        if key.lower() != "storagelevel":  # That one only tunes Spark's own cache.
            raise unsupported(f"The option `{key}` of CACHE TABLE", span)
    if cursor.done:
        return commands.Cache(name, lazy, span=span)
    cursor.accept("AS")
    view = commands.CreateView(name, commands.Lifetime.SESSION, *tables.read_view_query(cursor))
    return commands.Cache(name, lazy, view, span=span)


def _uncache(cursor: Cursor) -> Command:
    cursor.expect("TABLE")
    if_exists = bool(cursor.accept("IF EXISTS"))
    name, span = spanned_name(cursor)
    return commands.Uncache(name, if_exists, span=span)


def _clear(cursor: Cursor) -> Command:
    cursor.expect("CACHE")
    return commands.Uncache()


def _refresh(cursor: Cursor) -> Command:
    cursor.refuse("FUNCTION")
    if cursor.accept("TABLE"):
        name, span = spanned_name(cursor)
        return commands.Refresh(name, span=span)
    cursor.take()
    while not cursor.done:  # A path need not be quoted.
        cursor.take()
    return commands.Refresh()


def _explain(cursor: Cursor) -> Command:
    if not (cursor.at("ANALYZE TABLE") or cursor.at("ANALYZE TABLES")) and cursor.accept("ANALYZE"):
        cursor.refuse("EXPLAIN")
        return commands.Explain(read_statement(cursor), analyze=True)
    cursor.refuse("CODEGEN", "LOGICAL", "EXPLAIN")
    extended = cursor.accept("EXTENDED", "COST", "FORMATTED") in ("EXTENDED", "COST")
    return commands.Explain(read_statement(cursor), extended)


def _set(text: str, span: Span) -> Command:
    if text in ("", "-v"):
        return commands.Set(text or None)
    if re.fullmatch(r"CATALOG\s+['`\"]?spark_catalog['`\"]?", text, re.IGNORECASE):
        return commands.Use(("spark_catalog",), span=span)
    if lacking := re.match(r"(CATALOG|ROLE|PATH)\s+[^\s=]", text, re.IGNORECASE):
        raise unsupported(f"SET {lacking[1]}", span)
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
    "REPLACE": tables.read_replace,
    "ALTER": _alter,
    "COMMENT": _alter,
    "LOAD": inserts.read_load,
    "TRUNCATE": inserts.read_truncate,
    "RESTORE": inserts.read_restore,
    "ANALYZE": _analyze,
    "CACHE": _cache,
    "UNCACHE": _uncache,
    "CLEAR": _clear,
    "REFRESH": _refresh,
    "USE": _use,
    "DROP": _drop,
    "MSCK": _msck,
    "REPAIR": _repair,
    "SHOW": listings.read_show,
    "DESC": listings.read_describe,
    "DESCRIBE": listings.read_describe,
    "EXPLAIN": _explain,
    "SET": _set_time_zone,
    "RESET": _reset,
}
