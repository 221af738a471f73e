"""SHOW CREATE TABLE: the statement that makes a table or a view again."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from sqlrdd import datatypes as types
from sqlrdd.catalog.lengths import unlimited
from sqlrdd.catalog.records import Column, Kind, TableRecord, View, hadoop_path
from sqlrdd.datatypes import DataType
from sqlrdd.engine.names import CATALOG
from sqlrdd.engine.results import redacted
from sqlrdd.errors import api
from sqlrdd.warehouse.formats import SERDES

_ESCAPES = {ord("\\"): "\\\\", ord("'"): "\\'"}
_SOURCES_TOO = ("parquet", "orc")


def create_statement(table: TableRecord, as_serde: bool) -> str:
    """Only a Hive table of Parquet or ORC is the same with USING, so any other is always shown in Hive's way."""
    if table.view:
        lines = _of_view(table, table.view)
    elif table.serde and (as_serde or table.serde not in _SOURCES_TOO):
        lines = _of_hive_table(table)
    elif as_serde:
        raise api.needs_hive_table("SHOW CREATE TABLE AS SERDE", table.qualified_name)
    else:
        lines = _of_table(table)
    return "".join(f"{line}\n" for line in lines if line)


def _name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else f"`{name.replace('`', '``')}`"


def _string(text: str) -> str:
    return f"'{text.translate(_ESCAPES)}'"


def _type(type: DataType, collation: str) -> str:
    match type:
        case types.Struct(fields):
            return f"STRUCT<{', '.join(f'{_name(f.name)}: {_type(f.type, collation)}' for f in fields)}>"
        case types.Array() | types.Map():
            parts = ", ".join(_type(part, collation) for part in types.parts_of(type))
            return f"{'ARRAY' if isinstance(type, types.Array) else 'MAP'}<{parts}>"
    return type.sql + collation * (unlimited(type) == types.STRING)


def _comment(comment: str | None) -> str:
    return "" if comment is None else f"COMMENT {_string(comment)}"


def _column(column: Column, collation: str = "") -> str:
    default = column.default and f"DEFAULT {column.default}"
    return " ".join(
        filter(None, [_name(column.name), _type(column.type, collation), default, _comment(column.comment)])
    )


def _block(items: Iterable[str]) -> str:
    return "(\n  " + ",\n  ".join(items) + ")"


def _pairs(clause: str, pairs: list[tuple[str, str]]) -> str:
    return f"{clause} {_block(f'{_string(key)} = {_string(value)}' for key, value in pairs)}" if pairs else ""


def _names(names: Iterable[str]) -> str:
    return f"({', '.join(map(_name, names))})"


def _buckets(table: TableRecord, direction: str = "") -> Iterator[str]:
    if buckets := table.buckets:
        yield f"CLUSTERED BY {_names(buckets.columns)}"
        if buckets.sorted_by:
            yield f"SORTED BY ({', '.join(_name(name) + direction for name in buckets.sorted_by)})"
        yield f"INTO {buckets.number} BUCKETS"


def _location(table: TableRecord) -> str:
    return f"LOCATION {_string(hadoop_path(table.location))}" if table.kind is Kind.EXTERNAL else ""


def _of_table(table: TableRecord) -> Iterator[str]:
    columns = _block(_column(column, " COLLATE UTF8_BINARY") for column in table.columns)
    yield f"CREATE TABLE {'' if table.serde else f'{CATALOG}.'}{_name(table.database)}.{_name(table.name)} {columns}"
    yield f"USING {table.serde or table.provider}"
    yield _pairs("OPTIONS", redacted(table.options))
    if table.partition_count:
        yield f"PARTITIONED BY {_names(column.name for column in table.partition_columns)}"
    yield from _buckets(table)
    yield from (_comment(table.comment), _location(table))
    yield _pairs("TBLPROPERTIES", [pair for pair in redacted(table.properties) if pair[0] not in table.options])


def _of_hive_table(table: TableRecord) -> Iterator[str]:
    serde, split = SERDES[table.serde], len(table.data_columns)
    name, columns = f"{_name(table.database)}.{_name(table.name)}", _block(map(_column, table.columns[:split]))
    yield f"CREATE {'EXTERNAL ' * (not table.managed)}TABLE {name} {columns}"
    yield _comment(table.comment)
    if table.partition_count:
        yield f"PARTITIONED BY ({', '.join(map(_column, table.columns[split:]))})"
    yield from _buckets(table, " ASC")
    yield f"ROW FORMAT SERDE '{serde.library}'"
    yield _pairs("WITH SERDEPROPERTIES", redacted({"serialization.format": "1", **table.options}))
    yield f"STORED AS\n  INPUTFORMAT '{serde.input_format}'\n  OUTPUTFORMAT '{serde.output_format}'"
    yield from (_location(table), _pairs("TBLPROPERTIES", redacted(table.properties)))


def _of_view(table: TableRecord, view: View) -> Iterator[str]:
    columns = _block(f"{_name(column.name)} {_comment(column.comment)}".rstrip() for column in table.columns)
    yield f"CREATE VIEW {_name(table.database)}.{_name(table.name)} {columns}"
    yield from (_comment(table.comment), _pairs("TBLPROPERTIES", redacted(table.properties)))
    yield from (f"WITH SCHEMA {view.schema_mode}", f"AS {view.text}")
