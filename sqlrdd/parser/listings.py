"""The grammar of SHOW and DESCRIBE."""

from __future__ import annotations

from sqlrdd.errors import api, parsing
from sqlrdd.errors.span import Span
from sqlrdd.parser.clauses import DATABASE, QUERY_STARTS, read_key, read_partition, spanned_name
from sqlrdd.parser.queries import read_query
from sqlrdd.parser.tokens import STRINGS, Cursor
from sqlrdd.syntax import commands as syntax
from sqlrdd.syntax.base import Command, QualifiedName


def _pattern(cursor: Cursor) -> str | None:
    return cursor.string() if cursor.accept("LIKE") or cursor.kind() in STRINGS else None


def _in_database(cursor: Cursor) -> tuple[QualifiedName | None, Span | None]:
    return spanned_name(cursor) if cursor.accept("FROM", "IN") else (None, None)


def read_show(cursor: Cursor) -> Command:
    if cursor.accept("DATABASES", "SCHEMAS", "NAMESPACES"):
        within, span = _in_database(cursor)
        return syntax.ShowDatabases(within, _pattern(cursor), span=span)
    if cursor.accept("CATALOGS"):
        return syntax.ShowCatalogs(_pattern(cursor))
    if cursor.accept("CURRENT"):
        cursor.expect(*DATABASE)
        return syntax.ShowCurrentDatabase()
    if kind := cursor.accept("TABLES", "VIEWS"):
        database, span = _in_database(cursor)
        return (syntax.ShowTables if kind == "TABLES" else syntax.ShowViews)(database, _pattern(cursor), span=span)
    if cursor.accept("TABLE EXTENDED"):
        database, span = _in_database(cursor)
        cursor.expect("LIKE")
        return syntax.ShowTableDetails(database, cursor.string(), read_partition(cursor), span=span)
    if cursor.accept("COLUMNS"):
        cursor.expect("FROM", "IN")
        table, span = spanned_name(cursor)
        database = _in_database(cursor)[0] or table[:-1]
        if len(table) > 1 and table[-2].lower() != database[-1].lower():
            raise api.two_databases(table[-2], database[-1]).at(span)
        return syntax.ShowColumns((*database, table[-1]), span=span)
    if kind := cursor.accept("FUNCTIONS", "ALL FUNCTIONS", "SYSTEM FUNCTIONS", "USER FUNCTIONS"):
        database, span = _in_database(cursor)
        cursor.accept("LIKE")
        pattern = cursor.qualified_name()[-1] if cursor.at_name() else _pattern(cursor)
        return syntax.ShowFunctions(database, pattern, "USER" not in kind, "SYSTEM" not in kind, span=span)
    if not (kind := cursor.accept("PARTITIONS", "TBLPROPERTIES", "CREATE TABLE", "HISTORY")):
        raise cursor.unsupported(f"SHOW {cursor.word()}") if cursor.word() else cursor.error()
    table, span = spanned_name(cursor)
    if kind == "PARTITIONS":
        return syntax.ShowPartitions(table, read_partition(cursor), span=span)
    if kind == "CREATE TABLE":
        return syntax.ShowCreateTable(table, bool(cursor.accept("AS SERDE")), span=span)
    if kind == "HISTORY":
        return syntax.ShowHistory(table, span=span)
    key = None
    if cursor.accept("("):
        key = read_key(cursor)
        cursor.expect(")")
    return syntax.ShowProperties(table, key, span=span)


def read_describe(cursor: Cursor) -> Command:
    if cursor.accept("QUERY") or (cursor.word() in QUERY_STARTS and not cursor.at("TABLE")):
        return syntax.DescribeQuery(read_query(cursor))
    if cursor.at("INSERT INTO") or cursor.at("INSERT OVERWRITE"):
        raise cursor.error("expected a query or a name")
    kind = cursor.accept("TABLE", "FUNCTION", *DATABASE)
    extended = bool(cursor.accept("EXTENDED", "FORMATTED"))
    if kind == "FUNCTION":
        span = cursor.span()
        function = cursor.qualified_name() if cursor.at_name() else (cursor.take().text,)
        return syntax.DescribeFunction(function, extended, span=span)
    name, span = spanned_name(cursor)
    if kind in DATABASE:
        return syntax.DescribeDatabase(name, extended, span=span)
    partition = read_partition(cursor)
    column = cursor.qualified_name() if cursor.at_name() and not cursor.at("AS JSON") else None
    as_json = bool(cursor.accept("AS JSON"))
    if as_json and not extended:
        raise api.json_needs_extended().at(span)
    if column and (partition or as_json or len(column) > 1):
        raise parsing.invalid_statement("DESCRIBE takes one whole column, with neither PARTITION nor AS JSON", span)
    if column:
        return syntax.DescribeColumn(name, column[0], extended, span=span)
    return syntax.DescribeTable(name, extended, partition, as_json, span=span)
