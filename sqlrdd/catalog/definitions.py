"""A table's definition as JSON, as the metastore and the intent log hold it. docs/warehouse.md describes it."""

from __future__ import annotations

from typing import Any

from sqlrdd.catalog.records import Buckets, Column, ColumnStatistics, Kind, Statistics, TableRecord, View
from sqlrdd.catalog.schema_json import type_from_json, type_to_json

_PLAIN = ("created", "partition_count", "provider", "serde", "options", "comment", "properties")
_OF_HIVE = ("unregistered", "refusal")


def definition_of(table: TableRecord) -> dict[str, Any]:
    """All but the table's id, name and place."""
    columns = [
        column._asdict() | {"type": type_to_json(column.type), "backfill": _value_to_json(column.backfill)}
        for column in table.columns
    ]
    facts = {"kind": table.kind.value, "columns": columns, **{name: getattr(table, name) for name in _PLAIN}}
    facts |= {name: getattr(table, name) for name in _OF_HIVE if getattr(table, name)}
    if table.buckets:
        facts["buckets"] = table.buckets._asdict()
    if table.view:
        facts["view"] = table.view._asdict()
    if table.statistics:
        by_column = {name: each._asdict() for name, each in table.statistics.columns.items()}
        facts["statistics"] = table.statistics._asdict() | {"columns": by_column}
    return facts


def defined_by(facts: dict[str, Any], **identity: Any) -> TableRecord:
    fields = {name: facts[name] for name in _PLAIN} | {name: facts[name] for name in _OF_HIVE if name in facts}
    if buckets := facts.get("buckets"):
        fields["buckets"] = Buckets(buckets["number"], tuple(buckets["columns"]), tuple(buckets["sorted_by"]))
    if view := facts.get("view"):
        fields["view"] = View(**view | {"query_columns": tuple(view["query_columns"])})
    if statistics := facts.get("statistics"):
        by_column = {name: ColumnStatistics(**each) for name, each in statistics["columns"].items()}
        fields["statistics"] = Statistics(**statistics | {"columns": by_column})
    columns = tuple(
        Column(**column | {"type": type_from_json(column["type"]), "backfill": _value_from_json(column["backfill"])})
        for column in facts["columns"]
    )
    return TableRecord(kind=Kind(facts["kind"]), columns=columns, **fields, **identity)


def _value_to_json(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_value_to_json, value))
    return {"hex": value.hex()} if isinstance(value, bytes) else value


def _value_from_json(json: Any) -> Any:
    if isinstance(json, list):
        return tuple(map(_value_from_json, json))
    return bytes.fromhex(json["hex"]) if isinstance(json, dict) else json
