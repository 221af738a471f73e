"""The grammar of ALTER and COMMENT ON."""

from __future__ import annotations

from functools import partial

from sqlrdd.errors import api, parsing
from sqlrdd.parser import clauses, tables
from sqlrdd.parser.clauses import DATABASE, read_partition, read_properties, spanned_name
from sqlrdd.parser.tokens import Cursor
from sqlrdd.parser.types import read_column, read_default, read_type
from sqlrdd.syntax import alterations as syntax
from sqlrdd.syntax.base import Command
from sqlrdd.syntax.commands import ColumnDefinition, PartitionValue, RepairTable

_OF_OTHER_FORMATS = ("RENAME COLUMN", "DROP COLUMN", "DROP COLUMNS", "REPLACE COLUMNS", "ADD CONSTRAINT", "CLUSTER BY")


def read_alter(cursor: Cursor) -> Command:
    kind = cursor.expect("TABLE", "VIEW", *DATABASE)
    name, span = spanned_name(cursor)
    if kind in DATABASE:
        return syntax.AlterDatabase(name, _of_database(cursor), span=span)
    if kind == "TABLE" and cursor.accept("RECOVER PARTITIONS"):
        return RepairTable(name, span=span)
    change = _of_either(cursor) or (_of_view(cursor) if kind == "VIEW" else _of_table(cursor))
    return syntax.AlterTable(name, change, is_view=kind == "VIEW", span=span)


def read_comment(cursor: Cursor) -> Command:
    cursor.expect("ON")
    kind = cursor.expect("TABLE", *DATABASE)
    name, span = spanned_name(cursor)
    cursor.expect("IS")
    change = syntax.SetComment(None if cursor.accept("NULL") else cursor.string())
    return (
        syntax.AlterTable(name, change, span=span) if kind == "TABLE" else syntax.AlterDatabase(name, change, span=span)
    )


def _keys(cursor: Cursor) -> syntax.Change:
    cursor.accept("IF EXISTS")  # As in Spark, a key that is not there is no error either way.
    return syntax.UnsetProperties(cursor.parenthesized(partial(clauses.read_key, cursor)))


def _of_database(cursor: Cursor) -> syntax.Change:
    if cursor.accept("SET LOCATION"):
        return syntax.SetLocation(cursor.string())
    if cursor.accept("UNSET DBPROPERTIES", "UNSET PROPERTIES"):
        return _keys(cursor)
    cursor.expect("SET DBPROPERTIES", "SET PROPERTIES")
    return syntax.SetProperties(read_properties(cursor))


def _of_either(cursor: Cursor) -> syntax.Change | None:
    if cursor.accept("RENAME TO"):
        return syntax.Rename(cursor.qualified_name())
    if cursor.accept("SET TBLPROPERTIES"):
        return syntax.SetProperties(read_properties(cursor))
    return _keys(cursor) if cursor.accept("UNSET TBLPROPERTIES") else None


def _of_view(cursor: Cursor) -> syntax.Change:
    if cursor.accept("WITH SCHEMA"):
        return syntax.SetSchemaMode(tables.read_schema_mode(cursor))
    cursor.accept("AS")
    return syntax.SetQuery(*tables.read_view_query(cursor))


def _partition(cursor: Cursor) -> tuple[PartitionValue, ...]:
    if not cursor.at("PARTITION"):
        raise cursor.error("expected PARTITION")
    return read_partition(cursor)


def _refuse(cursor: Cursor, *phrases: str) -> None:
    start = cursor.position
    if found := cursor.accept(*phrases):
        raise api.not_for_file_tables(f"ALTER TABLE with {found}").at(cursor.span(start))


def _of_table(cursor: Cursor) -> syntax.Change:
    partition = read_partition(cursor)
    if cursor.accept("SET LOCATION"):
        return syntax.SetLocation(cursor.string(), partition)
    if partition:
        cursor.refuse("SET SERDE", "SET SERDEPROPERTIES", "SET FILEFORMAT")
        cursor.expect("RENAME TO")
        return syntax.RenamePartition(partition, _partition(cursor))
    _refuse(cursor, *_OF_OTHER_FORMATS, "SET FILEFORMAT")
    if cursor.accept("SET SERDEPROPERTIES"):
        return syntax.SetSerde(None, read_properties(cursor))
    if cursor.accept("SET SERDE"):
        return syntax.SetSerde(*clauses.read_serde(cursor))
    if cursor.accept("ADD COLUMNS", "ADD COLUMN"):
        read = partial(_new_column, cursor)
        return syntax.AddColumns(cursor.parenthesized(read) if cursor.at("(") else cursor.separated(read))
    if cursor.accept("ALTER", "CHANGE"):
        cursor.accept("COLUMN")
        return _column_change(cursor)
    if cursor.expect("ADD", "DROP") == "ADD":
        if_not_exists = bool(cursor.accept("IF NOT EXISTS"))
        added: list[tuple[syntax.PartitionClause, str | None]] = []
        while not added or cursor.at("PARTITION"):
            added.append((_partition(cursor), cursor.string() if cursor.accept("LOCATION") else None))
        return syntax.AddPartitions(tuple(added), if_not_exists)
    if_exists = bool(cursor.accept("IF EXISTS"))
    dropped = cursor.separated(partial(_partition, cursor))
    return syntax.DropPartitions(dropped, if_exists, purge=bool(cursor.accept("PURGE")))


def _new_column(cursor: Cursor) -> ColumnDefinition:
    if cursor.word(1) == ".":
        raise api.not_for_file_tables("Adding a field to a struct").at(cursor.span())
    column = read_column(cursor)
    _refuse(cursor, "FIRST", "AFTER")
    if not column.nullable:
        raise api.not_for_file_tables("Adding a NOT NULL column").at(column.span)
    return column


def _column_change(cursor: Cursor) -> syntax.Change:
    (name, *inner), span = spanned_name(cursor)
    if inner:
        raise api.not_for_file_tables("Changing a field of a struct").at(span)
    _refuse(cursor, "FIRST", "AFTER", "SET NOT NULL", "DROP NOT NULL")
    change = syntax.AlterColumn(name, span=span)
    match cursor.accept("TYPE", "COMMENT", "SET DEFAULT", "DROP DEFAULT"):
        case "TYPE":
            change = change.replace(type=read_type(cursor, stored=True))
        case "COMMENT":
            change = change.replace(comment=cursor.string())
        case "SET DEFAULT":
            change = change.replace(default=read_default(cursor))
        case "DROP DEFAULT":
            change = change.replace(default="")
        case _:
            column = read_column(cursor)
            if column.name.lower() != name.lower():
                raise api.not_for_file_tables("Renaming a column").at(column.span)
            if not column.nullable or column.default:
                raise parsing.invalid_statement("CHANGE COLUMN takes neither NOT NULL nor DEFAULT", column.span)
            change = change.replace(type=column.declared, comment=column.comment)
    _refuse(cursor, "FIRST", "AFTER")
    if cursor.at(","):
        raise api.not_for_file_tables("Changing several columns at once").at(cursor.span())
    return change
