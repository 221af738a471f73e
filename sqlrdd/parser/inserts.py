"""The grammar of the commands that change a table's rows."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

from sqlrdd.errors import parsing
from sqlrdd.parser import clauses
from sqlrdd.parser.clauses import read_partition, spanned_name
from sqlrdd.parser.queries import read_expression, read_query, read_source, read_with
from sqlrdd.parser.tokens import STRINGS, Cursor
from sqlrdd.parser.types import read_size
from sqlrdd.syntax import commands
from sqlrdd.syntax.base import Command, Query


def has_insert(cursor: Cursor) -> bool:
    """Whether the statement has INSERT at its start, after WITH, or perhaps several times after FROM."""
    depth = 0
    for word, following in pairwise(cursor.words[cursor.position :] if "INSERT" in cursor.words else ()):
        depth += (word == "(") - (word == ")")
        if word == "INSERT" and depth == 0 and following in ("INTO", "OVERWRITE", "WITH"):
            return True
    return cursor.at("INSERT")


def read_inserts(cursor: Cursor) -> Command:
    under_with = read_with(cursor)
    source = read_source(cursor) if cursor.accept("FROM") else None

    def query() -> Query:
        return under_with(read_query(cursor, source))

    inserts = [_insert(cursor, query)]
    while source and cursor.at("INSERT"):
        inserts.append(_insert(cursor, query))
    return commands.Inserts(tuple(inserts), span=inserts[0].span)


def _insert(cursor: Cursor, query: Callable[[], Query]) -> commands.Insert | commands.InsertDirectory:
    cursor.expect("INSERT")
    cursor.refuse("WITH SCHEMA EVOLUTION")
    if cursor.accept("OVERWRITE DIRECTORY", "OVERWRITE LOCAL DIRECTORY"):
        span = cursor.span()
        path = cursor.string() if cursor.kind() in STRINGS else None
        found = clauses.read_clauses(cursor, clauses.storage_readers(cursor))
        if "LOCATION" in found:
            raise parsing.invalid_statement("Give the folder after DIRECTORY", span)
        return commands.InsertDirectory(clauses.storage_of(found, span).replace(location=path), query(), span=span)
    overwrite = cursor.expect("INTO", "OVERWRITE") == "OVERWRITE"
    cursor.accept("TABLE")
    table, span = spanned_name(cursor)
    cursor.refuse("WITH (")
    partition = read_partition(cursor, dynamic=True)
    if_not_exists = bool(overwrite and partition and cursor.accept("IF NOT EXISTS"))
    if if_not_exists and not all(item.value for item in partition):
        raise parsing.invalid_statement("IF NOT EXISTS needs a value for every partition column", span)
    cursor.refuse("REPLACE")
    has_columns = cursor.at("(") and cursor.at_name(1) and cursor.word(2) in (",", ")")
    columns = cursor.parenthesized(cursor.name) if has_columns else ()
    by_name = not columns and bool(cursor.accept("BY NAME"))
    return commands.Insert(table, query(), overwrite, partition, columns, by_name, if_not_exists, span=span)


def read_load(cursor: Cursor) -> Command:
    cursor.expect("DATA")
    local = bool(cursor.accept("LOCAL"))
    cursor.expect("INPATH")
    path, overwrite = cursor.string(), bool(cursor.accept("OVERWRITE"))
    cursor.expect("INTO TABLE")
    table, span = spanned_name(cursor)
    return commands.LoadData(table, path, local, overwrite, read_partition(cursor), span=span)


def read_truncate(cursor: Cursor) -> Command:
    cursor.expect("TABLE")
    table, span = spanned_name(cursor)
    return commands.Truncate(table, read_partition(cursor), span=span)


def read_restore(cursor: Cursor) -> Command:
    cursor.expect("TABLE")
    table, span = spanned_name(cursor)
    cursor.accept("TO")
    version = read_size(cursor) if cursor.accept("VERSION AS OF") else None
    moment = read_expression(cursor) if version is None and cursor.accept("TIMESTAMP AS OF") else None
    return commands.Restore(table, version, moment, span=span)
