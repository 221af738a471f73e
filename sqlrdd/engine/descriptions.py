"""DESCRIBE, with Spark's rows."""

from __future__ import annotations

import getpass
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from sqlrdd import datatypes as types
from sqlrdd.builtins.registry import FUNCTIONS
from sqlrdd.builtins.text.values import write_value
from sqlrdd.catalog.lengths import unlimited
from sqlrdd.catalog.records import Column, Kind, Statistics, TableRecord, hadoop_path
from sqlrdd.catalog.schema_json import type_to_json
from sqlrdd.datatypes import DataType
from sqlrdd.engine.alterations import path_named
from sqlrdd.engine.lineage import columns_of
from sqlrdd.engine.names import CATALOG, GLOBAL_TEMP, Names, temporary_record
from sqlrdd.engine.results import redacted, result
from sqlrdd.engine.specs import whole_spec_of
from sqlrdd.errors import api, evaluation, storage
from sqlrdd.plan.nodes import Plan
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.sql import TIME_ZONE
from sqlrdd.syntax import commands as syntax
from sqlrdd.syntax.base import QualifiedName
from sqlrdd.syntax.commands import PartitionValue
from sqlrdd.syntax.queries import TableName
from sqlrdd.warehouse.folders import place_of
from sqlrdd.warehouse.formats import SERDES
from sqlrdd.warehouse.partitions import NULL_VALUE, session_zone, split_folder
from sqlrdd.warehouse.tables import CatalogTable

Rows = list[Sequence[str | None]]

_COLUMNS = "col_name data_type comment"
_STORAGE = ("Num Buckets", "Bucket Columns", "Sort Columns", "Location", "Serde Library", "InputFormat", "OutputFormat")
_JSON_NAMES = {"Table": "table_name", "Catalog": "catalog_name", "Database": "schema_name"}


def describe(names: Names, command: syntax.Describe) -> Plan:
    match command:
        case syntax.DescribeTable(as_json=True):
            return result("json_metadata", [[_as_json(names, command)]])
        case syntax.DescribeTable():
            return result(_COLUMNS, _of_table(names, command))
        case syntax.DescribeColumn():
            return result("info_name info_value", _of_column(names, command))
        case syntax.DescribeQuery(query):
            columns = columns_of(names.bind(query))
            return result(_COLUMNS, _listed(column._replace(type=unlimited(column.type)) for column in columns))
        case syntax.DescribeDatabase():
            return result("info_name info_value", _of_database(names, command))
    assert isinstance(command, syntax.DescribeFunction)
    return result("function_desc", zip(_of_function(names, command.name, command.extended)))


def record_of(names: Names, name: QualifiedName) -> TableRecord:
    """With the columns that it has now, if it is a path or a view that follows its query."""
    record = (
        temporary_record("", name[-1], ()) if path_named(name) and not names.temporary(name) else names.record(name)
    )
    if record.columns and not (record.view and "EVOLUTION" in record.view.schema_mode):
        return record
    return replace(record, columns=tuple(columns_of(names.bind(TableName(name)))))


def _listed(columns: Iterable[Column]) -> Rows:
    return [(column.name, str(column.type), column.comment) for column in columns]


def _section(title: str, facts: Mapping[str, Any]) -> Rows:
    return [("", "", ""), (f"# {title}", "", ""), *((name, _text(fact), "") for name, fact in facts.items())]


def _text(fact: Any) -> str:
    match fact:
        case Statistics(bytes, rows):
            return f"{bytes} bytes" + ("" if rows is None else f", {rows} rows")
        case tuple():
            return f"[{', '.join(f'`{name}`' for name in fact)}]"
        case dict():
            return f"[{', '.join(f'{key}={value}' for key, value in fact.items())}]"
        case datetime():
            return f"{fact:%a %b %d %H:%M:%S %Z %Y}"
    return str(fact)


def _of_table(names: Names, command: syntax.DescribeTable) -> Rows:
    table = record_of(names, command.table)
    rows = _listed(table.columns)
    if table.partition_count:
        rows += [("# Partition Information", "", ""), ("# col_name", "data_type", "comment")]
        rows += _listed(table.columns[-table.partition_count :])
    facts = _facts(table, names.conf)
    if command.partition:
        own = partition_facts(names, names.table(command.table), command.partition)
        if command.extended:
            rows += _section("Detailed Partition Information", {"Database": table.database, "Table": table.name, **own})
            kept = (*_STORAGE, "Storage Properties")
            rows += _section("Storage Information", {name: facts[name] for name in kept if name in facts})
    elif command.extended and table.database not in ("", GLOBAL_TEMP):
        rows += _section("Detailed Table Information", facts)
    defaults = [(column.name, str(column.type), column.default) for column in table.columns if column.default]
    return rows + _section("Column Default Values", {}) + [*defaults] if defaults else rows


def _facts(table: TableRecord, conf: Conf) -> dict[str, Any]:
    view, buckets = table.view, table.buckets
    facts: dict[str, Any] = {
        "Catalog": CATALOG if table.database not in ("", GLOBAL_TEMP) else None,
        "Database": table.database or None,
        "Table": table.name,
        "Created Time": datetime.fromtimestamp(table.created, session_zone(conf)),
        "Last Access": "UNKNOWN",
        "Created By": "sqlrdd",
        "Type": table.kind.value,
        "Provider": table.provider or None,
    }
    if buckets:
        facts |= {"Num Buckets": buckets.number, "Bucket Columns": buckets.columns, "Sort Columns": buckets.sorted_by}
    facts["Comment"] = table.comment
    if view:
        facts |= {
            "View Text": view.text,
            "View Original Text": view.text if table.database not in ("", GLOBAL_TEMP) else None,
            "View Schema Mode": view.schema_mode,
            "View Catalog and Namespace": f"{CATALOG}.{view.database}",
            "View Query Output Columns": view.query_columns,
        }
    facts |= {"Table Properties": dict(redacted(table.properties)) or None, "Statistics": table.statistics}
    if table.kind is not Kind.VIEW and not table.refusal:
        facts |= _storage_facts(table, table.location)
        facts["Partition Provider"] = (
            "Catalog" if (table.partition_count or table.serde) and not table.unregistered else None
        )
    return {name: fact for name, fact in facts.items() if fact is not None}


def _storage_facts(table: TableRecord, location: str) -> dict[str, Any]:
    facts: dict[str, Any] = {"Location": hadoop_path(location)}
    if table.serde:
        facts |= zip(("Serde Library", "InputFormat", "OutputFormat"), SERDES[table.serde], strict=False)
    return facts | ({"Storage Properties": dict(redacted(table.options))} if table.options else {})


def partition_facts(names: Names, table: CatalogTable, clause: Sequence[PartitionValue]) -> dict[str, str]:
    return {name: _text(fact) for name, fact in _partition_facts(names, table, clause).items()}


def _partition_facts(names: Names, table: CatalogTable, clause: Sequence[PartitionValue]) -> dict[str, Any]:
    spec, record = whole_spec_of(names, table, clause), table.record
    if not (folders := table.matching(spec, table.places())):
        raise storage.partition_not_found(table.name, table.describe(spec))
    facts = {"Partition Values": {name: text or NULL_VALUE for name, text in split_folder(folders[0])}}
    places = {**table.places(), **names.metastore.partition_places(record, folders[:1])}
    facts |= _storage_facts(record, place_of(record.location, folders[0], places))
    statistics = names.metastore.partition_statistics(record, folders[0])
    return {**facts, "Last Access": "UNKNOWN", **({"Partition Statistics": statistics} if statistics else {})}


def information(table: TableRecord, conf: Conf) -> str:
    """What SHOW TABLE EXTENDED says."""
    facts = _facts(table, conf)
    if table.partition_count:
        facts["Partition Columns"] = tuple(column.name for column in table.partition_columns)
    tree = [line for field in table.fields for line in _tree(field.name, field.type, "nullable = true", " |")]
    return "".join(f"{name}: {_text(fact)}\n" for name, fact in facts.items()) + "\n".join(
        ["Schema: root", *tree, "\n"]
    )


def _tree(name: str, type: DataType, nulls: str, indent: str) -> Iterator[str]:
    spelled = type_to_json(type)
    yield f"{indent}-- {name}: {spelled if isinstance(spelled, str) else spelled['type']}{nulls and f' ({nulls})'}"
    inner = [("element", "containsNull = true")] if isinstance(type, types.Array) else []
    if isinstance(type, types.Map):
        inner = [("key", ""), ("value", "valueContainsNull = true")]
    elif isinstance(type, types.Struct):
        inner = [(field.name, "nullable = true") for field in type.fields]
    for (name, nulls), part in zip(inner, types.parts_of(type), strict=True):
        yield from _tree(name, part, nulls, f"{indent}    |")


def _as_json(names: Names, command: syntax.DescribeTable) -> str:
    table = record_of(names, command.table)
    facts = _facts(table, names.conf)
    if command.partition:
        facts |= _partition_facts(names, names.table(command.table), command.partition)
    found: dict[str, Any] = {"table_name": table.name, "catalog_name": CATALOG, "namespace": [table.database]}
    found |= {"schema_name": table.database, "columns": list(map(_column_json, table.columns))}
    for name, fact in facts.items():
        if isinstance(fact, datetime):
            fact = f"{fact.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        elif isinstance(fact, Statistics):
            fact = {"size_in_bytes": fact.bytes, **({} if fact.rows is None else {"num_rows": fact.rows})}
        found[_JSON_NAMES.get(name, name.lower().replace(" ", "_"))] = fact
    if table.partition_count:
        found["partition_columns"] = [column.name for column in table.partition_columns]
    return json.dumps(found, separators=(",", ":"), ensure_ascii=False)


def _column_json(column: Column) -> dict[str, Any]:
    found = {"name": column.name, "type": _type_json(column.field.type), "nullable": True}
    return found | {key: text for key, text in (("comment", column.comment), ("default", column.default)) if text}


def _type_json(type: DataType) -> dict[str, Any]:
    match type:
        case types.Array(element):
            return {"name": "array", "element_type": _type_json(element), "element_nullable": True}
        case types.Map(key, value):
            return {"name": "map", "key_type": _type_json(key), "value_type": _type_json(value), "value_nullable": True}
        case types.Struct(fields):
            return {"name": "struct", "fields": [_column_json(Column(field.name, field.type)) for field in fields]}
        case types.Decimal(precision, scale):
            return {"name": "decimal", "precision": precision, "scale": scale}
        case types.Interval(start, end):
            return {"name": "interval", "start_unit": start, "end_unit": end}
        case types.STRING:
            return {"name": "string", "collation": "UTF8_BINARY"}
    return {"name": "timestamp_ltz" if type == types.TIMESTAMP else str(type)}


def _of_column(names: Names, command: syntax.DescribeColumn) -> Rows:
    table = record_of(names, command.table)
    if not (column := table.column(command.column)):
        raise api.column_not_found(table.name, command.column)
    facts: dict[str, object] = {"col_name": column.name, "data_type": column.type, "comment": column.comment}
    if command.extended:
        counted = table.statistics.columns.get(column.name) if table.statistics else None
        low, high, *counts = counted or [None] * 6
        zone = TIME_ZONE.read(names.conf)
        bounds = [None if bound is None else write_value(bound, column.field.type, zone) for bound in (low, high)]
        labels = ("min", "max", "num_nulls", "distinct_count", "avg_col_len", "max_col_len", "histogram")
        facts |= zip(labels, [*bounds, *counts, None], strict=True)
        facts |= {"default": column.default} if column.default else {}
    return [(name, "NULL" if fact is None else str(fact)) for name, fact in facts.items()]


def _of_database(names: Names, command: syntax.DescribeDatabase) -> Rows:
    database = names.database(command.name)
    rows: Rows = [
        ("Catalog Name", CATALOG),
        ("Namespace Name", database.name),
        ("Comment", database.comment or ""),
        ("Location", hadoop_path(database.location)),
        ("Owner", getpass.getuser()),
    ]
    if command.extended:
        pairs = ", ".join(f"({key},{value})" for key, value in redacted(database.properties))
        rows.append(("Properties", pairs and f"({pairs})"))
    return rows


def _of_function(names: Names, qualified: QualifiedName, extended: bool) -> list[str]:
    database, name = names.table_name(qualified)
    if len(qualified) == 1 and (declared := names.declarations.functions.get(name)):
        return [f"Function: {name}", f"Definition: {declared.text}"]
    if (len(qualified) > 1 or name not in FUNCTIONS) and (stored := names.metastore.find_function(database, name)):
        return [f"Function: {CATALOG}.{database}.{name}", f"Definition: {stored[0]}"]
    if name not in FUNCTIONS:
        raise evaluation.unknown_function(name, FUNCTIONS)
    usage, prompt, examples = FUNCTIONS[name].doc.partition("> SELECT")
    lines = [f"Function: {name}", f"Usage: {' '.join(usage.split())}"]
    return [*lines, f"Extended Usage:\n{prompt}{examples}"] if extended else lines
