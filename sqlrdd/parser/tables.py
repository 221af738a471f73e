"""The grammar of the commands that create and fill tables, views and databases."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from sqlrdd.errors import parsing
from sqlrdd.parser.literals import read_literal
from sqlrdd.parser.queries import read_query
from sqlrdd.parser.tokens import STRINGS, Cursor
from sqlrdd.parser.types import read_column
from sqlrdd.syntax import commands
from sqlrdd.syntax.base import Command
from sqlrdd.syntax.commands import ColumnDefinition, PartitionValue, Properties

QUERY_STARTS = ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "(")


def read_create(cursor: Cursor) -> Command:
    start = cursor.position - 1
    replace = bool(cursor.accept("OR REPLACE"))
    if cursor.accept("TEMPORARY VIEW", "TEMP VIEW"):
        return _temporary_view(cursor, replace)
    if not replace and cursor.accept("DATABASE", "SCHEMA", "NAMESPACE"):
        return _database(cursor)
    if not replace and (kind := cursor.accept("TABLE", "EXTERNAL TABLE")):
        return _table(cursor, external=kind != "TABLE")
    cursor.accept("GLOBAL")
    cursor.accept("TEMPORARY", "TEMP", "MATERIALIZED")
    cursor.expect("TABLE", "VIEW", "FUNCTION", "INDEX", "PROCEDURE")
    raise cursor.unsupported(" ".join(cursor.words[start : cursor.position]), start)


def _clauses(cursor: Cursor, readers: Mapping[str, Callable[[], Any]]) -> dict[str, Any]:
    """Clauses that come in any order, each at most once."""
    found = {}
    while (start := cursor.position) and (clause := cursor.accept(*readers)):
        if clause in found:
            raise parsing.repeated_clause(clause, cursor.span(start))
        found[clause] = readers[clause]()
    return found


def _properties(cursor: Cursor) -> Properties:
    found: dict[str, str] = {}

    def read_one() -> None:
        start = cursor.position
        key = cursor.string() if cursor.kind() in STRINGS else ".".join(cursor.qualified_name())
        if key in found:
            raise parsing.repeated_key(key, cursor.span(start))
        cursor.accept("=")
        bare = cursor.word() in ("TRUE", "FALSE") or cursor.word()[:1].isdecimal()
        found[key] = cursor.take().text.lower() if bare else cursor.string()

    cursor.parenthesized(read_one)
    return tuple(found.items())


def _database(cursor: Cursor) -> Command:
    if_not_exists = bool(cursor.accept("IF NOT EXISTS"))
    start = cursor.position
    name, span = cursor.qualified_name(), cursor.span(start)
    properties = dict.fromkeys(("WITH DBPROPERTIES", "WITH PROPERTIES"), partial(_properties, cursor))
    found = _clauses(cursor, {"COMMENT": cursor.string, "LOCATION": cursor.string, **properties})
    cursor.refuse("DEFAULT COLLATION")
    given = found.get("WITH DBPROPERTIES", ()) + found.get("WITH PROPERTIES", ())
    return commands.CreateDatabase(name, if_not_exists, found.get("COMMENT"), found.get("LOCATION"), given, span=span)


def _partition_field(cursor: Cursor) -> ColumnDefinition | str:
    if cursor.word(1) == "(":
        raise cursor.unsupported("Partitioning by a function")
    return cursor.name() if cursor.word(1) in (",", ")") else read_column(cursor)


def _stored_as(cursor: Cursor) -> str:
    cursor.refuse("INPUTFORMAT")
    return cursor.name().lower()


def _table(cursor: Cursor, external: bool) -> Command:
    if_not_exists = bool(cursor.accept("IF NOT EXISTS"))
    start = cursor.position
    name, span = cursor.qualified_name(), cursor.span(start)
    cursor.refuse("LIKE")
    has_columns = cursor.at("(") and cursor.word(1) not in ("SELECT", "WITH", "(")
    columns = cursor.parenthesized(partial(read_column, cursor)) if has_columns else ()
    using = ".".join(cursor.qualified_name()).lower() if cursor.accept("USING") else None
    found = _clauses(
        cursor,
        {
            "PARTITIONED BY": lambda: cursor.parenthesized(partial(_partition_field, cursor)),
            "STORED AS": partial(_stored_as, cursor),
            "OPTIONS": partial(_properties, cursor),
            "TBLPROPERTIES": partial(_properties, cursor),
            "LOCATION": cursor.string,
            "COMMENT": cursor.string,
        },
    )
    cursor.refuse("ROW FORMAT", "CLUSTERED BY", "CLUSTER BY", "SKEWED BY", "STORED BY", "DEFAULT COLLATION")
    query = read_query(cursor) if cursor.accept("AS") or cursor.word() in QUERY_STARTS else None

    fields = found.get("PARTITIONED BY", ())
    added = tuple(field for field in fields if isinstance(field, ColumnDefinition))
    if 0 < len(added) < len(fields):
        raise parsing.invalid_statement("Give a type to every column of PARTITIONED BY, or to none", span)
    if query and (columns or added):
        raise parsing.invalid_statement("CREATE TABLE AS SELECT takes its columns' types from the query", span)
    if using and "STORED AS" in found:
        raise parsing.invalid_statement("Give USING or STORED AS, not both", span)
    return commands.CreateTable(
        name,
        columns + added,
        tuple(column.name for column in added) or fields,
        if_not_exists,
        external,
        using,
        found.get("STORED AS"),
        found.get("OPTIONS", ()),
        found.get("LOCATION"),
        found.get("COMMENT"),
        found.get("TBLPROPERTIES", ()),
        query,
        span=span,
    )


def _temporary_view(cursor: Cursor, replace: bool) -> Command:
    def column() -> str:
        name = cursor.name()
        if cursor.at_name():
            raise cursor.unsupported("A type or a comment on a view's column")
        return name

    if cursor.at("IF NOT EXISTS"):
        raise cursor.error("a temporary view takes OR REPLACE, not IF NOT EXISTS")
    start = cursor.position
    name, span = cursor.qualified_name(), cursor.span(start)
    columns = cursor.parenthesized(column) if cursor.at("(") else ()
    cursor.refuse("USING", "COMMENT", "TBLPROPERTIES", "WITH SCHEMA", "DEFAULT COLLATION")
    cursor.expect("AS")
    return commands.CreateTemporaryView(name, read_query(cursor), columns, replace, span=span)


def read_partition(cursor: Cursor) -> tuple[PartitionValue, ...]:
    seen = set()

    def item() -> PartitionValue:
        span, column = cursor.span(), cursor.name()
        if column.lower() in seen:
            raise parsing.repeated_key(column, span)
        seen.add(column.lower())
        if not cursor.accept("="):
            return PartitionValue(column, span=span)
        if not (value := read_literal(cursor)):
            raise cursor.error("expected a literal")
        return PartitionValue(column, value, span=value.span)

    return cursor.parenthesized(item) if cursor.accept("PARTITION") else ()


def read_insert(cursor: Cursor, with_clause: slice | None = None) -> Command:
    """`with_clause` says which tokens stand before INSERT."""
    cursor.refuse("WITH SCHEMA EVOLUTION", "OVERWRITE DIRECTORY", "OVERWRITE LOCAL DIRECTORY")
    overwrite = cursor.expect("INTO", "OVERWRITE") == "OVERWRITE"
    cursor.accept("TABLE")
    start = cursor.position
    table, span = cursor.qualified_name(), cursor.span(start)
    partition = read_partition(cursor)
    cursor.refuse("IF NOT EXISTS", "REPLACE", "WITH (")
    has_columns = cursor.at("(") and cursor.at_name(1) and cursor.word(2) in (",", ")")
    columns = cursor.parenthesized(cursor.name) if has_columns else ()
    by_name = not columns and bool(cursor.accept("BY NAME"))
    if with_clause:
        cursor.insert_copy(with_clause)
    return commands.Insert(table, read_query(cursor), overwrite, partition, columns, by_name, span=span)
