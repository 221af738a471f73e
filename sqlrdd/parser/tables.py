"""The grammar of CREATE, for databases, tables and views."""

from __future__ import annotations

from functools import partial

from sqlrdd.catalog.records import Buckets
from sqlrdd.errors import parsing
from sqlrdd.parser import clauses
from sqlrdd.parser.clauses import DATABASE, QUERY_STARTS, read_clauses, read_properties, spanned_name
from sqlrdd.parser.queries import read_query
from sqlrdd.parser.tokens import Cursor
from sqlrdd.parser.types import read_column, read_size
from sqlrdd.syntax import commands
from sqlrdd.syntax.base import Command, Query
from sqlrdd.syntax.commands import ColumnDefinition, Lifetime


def read_create(cursor: Cursor) -> Command:
    start = cursor.position - 1
    replacing = bool(cursor.accept("OR REPLACE"))
    if not replacing and cursor.accept(*DATABASE):
        return _database(cursor)
    if kind := cursor.accept("TABLE", "EXTERNAL TABLE"):
        return _table(cursor, external=kind != "TABLE", replacing=replacing)
    scope = cursor.accept("GLOBAL TEMPORARY", "GLOBAL TEMP", "TEMPORARY", "TEMP")
    lifetime = Lifetime.APPLICATION if "GLOBAL" in scope else Lifetime.SESSION if scope else Lifetime.LASTING
    if cursor.accept("VIEW") or (lifetime is Lifetime.SESSION and cursor.accept("TABLE")):
        return _view(cursor, lifetime, replacing)
    cursor.accept("MATERIALIZED", "STREAMING")
    cursor.expect("TABLE", "VIEW", "FUNCTION", "INDEX", "PROCEDURE")
    raise cursor.unsupported(" ".join(cursor.words[start : cursor.position]), start)


def read_replace(cursor: Cursor) -> Command:
    cursor.expect("TABLE")
    return _table(cursor, external=False, replacing=True).replace(must_exist=True)


def _database(cursor: Cursor) -> Command:
    if_not_exists = bool(cursor.accept("IF NOT EXISTS"))
    name, span = spanned_name(cursor)
    readers = dict.fromkeys(("WITH DBPROPERTIES", "WITH PROPERTIES"), partial(read_properties, cursor))
    collation = {"DEFAULT COLLATION": partial(clauses.skip_default_collation, cursor)}
    found = read_clauses(cursor, {"COMMENT": cursor.string, "LOCATION": cursor.string, **readers, **collation})
    given = found.get("WITH DBPROPERTIES", ()) + found.get("WITH PROPERTIES", ())
    return commands.CreateDatabase(name, if_not_exists, found.get("COMMENT"), found.get("LOCATION"), given, span=span)


def _partition_field(cursor: Cursor) -> ColumnDefinition | str:
    if cursor.word(1) == "(":
        raise cursor.unsupported("Partitioning by a function")
    return cursor.name() if cursor.word(1) in (",", ")") else read_column(cursor)


def _buckets(cursor: Cursor) -> Buckets:
    def sort_column() -> str:
        name = cursor.name()
        if cursor.at("DESC"):
            raise cursor.error("buckets are sorted in ascending order")
        cursor.accept("ASC")
        return name

    columns = cursor.parenthesized(cursor.name)
    sorted_by = cursor.parenthesized(sort_column) if cursor.accept("SORTED BY") else ()
    cursor.expect("INTO")
    number = read_size(cursor)
    cursor.expect("BUCKETS")
    return Buckets(number, columns, sorted_by)


def _table(cursor: Cursor, external: bool, replacing: bool) -> commands.CreateTable:
    if_not_exists = not replacing and bool(cursor.accept("IF NOT EXISTS"))
    name, span = spanned_name(cursor)
    like = cursor.qualified_name() if cursor.accept("LIKE") else None
    has_columns = not like and cursor.at("(") and cursor.word(1) not in ("SELECT", "WITH", "(")
    columns = cursor.parenthesized(partial(read_column, cursor)) if has_columns else ()
    readers = clauses.storage_readers(cursor)
    readers["TBLPROPERTIES"] = partial(read_properties, cursor)
    if not like:
        readers |= {
            "PARTITIONED BY": lambda: cursor.parenthesized(partial(_partition_field, cursor)),
            "CLUSTERED BY": partial(_buckets, cursor),
            "COMMENT": cursor.string,
            "DEFAULT COLLATION": partial(clauses.skip_default_collation, cursor),
        }
    found = read_clauses(cursor, readers)
    cursor.refuse("CLUSTER BY", "SKEWED BY", "STORED BY")
    query = read_query(cursor) if not like and (cursor.accept("AS") or cursor.word() in QUERY_STARTS) else None

    fields = found.get("PARTITIONED BY", ())
    added = tuple(field for field in fields if isinstance(field, ColumnDefinition))
    if 0 < len(added) < len(fields):
        raise parsing.invalid_statement("Give a type to every column of PARTITIONED BY, or to none", span)
    if query and (columns or added):
        raise parsing.invalid_statement("CREATE TABLE AS SELECT takes its columns' types from the query", span)
    return commands.CreateTable(
        name,
        clauses.storage_of(found, span),
        columns + added,
        partitioned_by=tuple(column.name for column in added) or fields,
        buckets=found.get("CLUSTERED BY"),
        comment=found.get("COMMENT"),
        properties=found.get("TBLPROPERTIES", ()),
        query=query,
        like=like,
        external=external,
        if_not_exists=if_not_exists,
        replacing=replacing,
        span=span,
    )


def read_schema_mode(cursor: Cursor) -> str:
    return cursor.expect("BINDING", "COMPENSATION", "TYPE EVOLUTION", "EVOLUTION")


def read_view_query(cursor: Cursor) -> tuple[Query, str]:
    """With its text."""
    start = cursor.position
    query, span = read_query(cursor), cursor.span(start)
    return query, span.text[span.start : span.end]


def _view(cursor: Cursor, lifetime: Lifetime, replacing: bool) -> Command:
    def column() -> tuple[str, str | None]:
        return cursor.name(), cursor.string() if cursor.accept("COMMENT") else None

    temporary = lifetime is not Lifetime.LASTING
    if cursor.at("IF NOT EXISTS") and (temporary or replacing):
        raise cursor.error("IF NOT EXISTS goes with neither TEMPORARY nor OR REPLACE")
    if_not_exists = bool(cursor.accept("IF NOT EXISTS"))
    name, span = spanned_name(cursor)
    if temporary and (cursor.at("USING") or (cursor.at("(") and cursor.word(2) not in (",", ")", "COMMENT"))):
        typed = cursor.parenthesized(partial(read_column, cursor)) if cursor.at("(") else ()
        cursor.expect("USING")
        using, options = clauses.read_provider(cursor), read_properties(cursor) if cursor.accept("OPTIONS") else ()
        return commands.CreateFileView(name, lifetime, typed, using, options, replacing, span=span)
    columns = cursor.parenthesized(column) if cursor.at("(") else ()
    readers: clauses.Readers = {"COMMENT": cursor.string}
    readers["DEFAULT COLLATION"] = partial(clauses.skip_default_collation, cursor)
    if not temporary:
        readers |= {"TBLPROPERTIES": partial(read_properties, cursor), "WITH SCHEMA": partial(read_schema_mode, cursor)}
    found = read_clauses(cursor, readers)
    cursor.expect("AS")
    return commands.CreateView(
        name,
        lifetime,
        *read_view_query(cursor),
        columns=columns,
        comment=found.get("COMMENT"),
        properties=found.get("TBLPROPERTIES", ()),
        schema_mode=found.get("WITH SCHEMA"),
        if_not_exists=if_not_exists,
        replacing=replacing,
        span=span,
    )
