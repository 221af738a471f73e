"""From our description of a table to Hive's, as Spark writes it."""

from __future__ import annotations

import json
from copy import deepcopy
from typing import Any

from sqlrdd.catalog.records import Kind, TableRecord, hadoop_path
from sqlrdd.errors.general import unsupported
from sqlrdd.hive import columns as notation
from sqlrdd.hive import reading
from sqlrdd.hive.client import user_name, wire
from sqlrdd.hive.parameters import STATISTICS, list_as, statistics_as, text_as, text_in
from sqlrdd.hive.views import VIEW, view_as
from sqlrdd.warehouse.formats import HIVE, SERDES

_KIND_NAMES = {kind: name for name, kind in reading.KINDS.items()}
_GROUPS = reading.SCHEMA, reading.ADDED, STATISTICS, VIEW
"""The parameters under each of these prefixes make sense only together."""

# What Spark tells Hive of a table that Hive cannot read.
_OPAQUE_COLUMNS = [wire.Column("col", "array<string>", "from deserializer")]
_OPAQUE_FORMAT = (
    SERDES["text"].library,
    "org.apache.hadoop.mapred.SequenceFileInputFormat",
    "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
)


def table_of(record: TableRecord, earlier_schema: str | None = None, is_file: bool = False) -> Any:
    """Hive takes only folders for locations, so of a table that `is_file`, only Spark's parameters have it."""
    split, text = len(record.data_columns), record.view and record.view.text
    return wire.Table(
        record.name,
        record.database,
        user_name(),
        record.created,
        accessed=0,
        retention=0,
        storage=_storage(record, is_file),
        partition_columns=notation.to_hive(record.columns[split:]),
        parameters=_parameters(record, earlier_schema),
        original_text=text,
        expanded_text=text,
        kind=_KIND_NAMES[record.kind],
    )


def _storage(record: TableRecord, is_file: bool) -> Any:
    unfit = [column for column in record.columns if not notation.fits_hive(column)]
    is_hive = record.provider == HIVE
    if is_hive and unfit:
        raise unsupported(f"In a Hive Metastore, a Hive table with the column `{unfit[0].name}` {unfit[0].type.sql}")
    is_legible = not (unfit or is_file)
    serde = record.serde or (record.provider if record.provider in ("parquet", "orc") and is_legible else "")
    library, input_format, output_format = SERDES[serde][:3] if serde else _OPAQUE_FORMAT
    columns = notation.to_hive(record.columns[: len(record.data_columns)])
    location = None if record.view else hadoop_path(record.location)
    options = dict([reading.DEFAULT_OPTION], **record.options) | (
        {"path": location} if location and not is_hive else {}
    )
    buckets = record.buckets if is_hive else None  # Hive would take Spark's buckets for its own.
    return wire.Storage(
        columns if serde or record.view else _OPAQUE_COLUMNS,
        None if is_file and not is_hive else location,
        input_format,
        output_format,
        compressed=False,
        buckets=buckets.number if buckets else -1,
        serde=wire.Serde(None, library, options),
        bucket_columns=[name.lower() for name in buckets.columns] if buckets else [],
        sort_columns=[wire.Order(name.lower(), 1) for name in buckets.sorted_by] if buckets else [],
        parameters={},
        skew_has_folders=False,
    )


def _parameters(record: TableRecord, earlier_schema: str | None) -> dict[str, str]:
    for key in record.properties:
        if key.startswith("spark.sql.") or (record.view and key.startswith(VIEW)):
            raise unsupported(f"In a Hive Metastore, the property {key}, which is Spark's own,")
    found = {**record.properties, reading.ID: record.id}
    found |= text_as(reading.SCHEMA, notation.to_spark(record.columns, earlier_schema))
    found |= list_as(*reading.PARTITION_COLUMNS, [column.name for column in record.partition_columns])
    if record.provider not in ("", HIVE):
        found[reading.PROVIDER] = record.provider
        if record.partition_count:
            found[reading.PARTITION_PROVIDER] = "filesystem" if record.unregistered else "catalog"
    if record.kind is Kind.EXTERNAL:
        found["EXTERNAL"] = "TRUE"
    if record.comment is not None:
        found["comment"] = record.comment
    if record.pending is not None:
        found[reading.PENDING] = json.dumps(record.pending)
    if added := [column.name for column in record.columns if column.added]:
        found |= text_as(reading.ADDED, json.dumps(added))
    if buckets := record.buckets:
        found[reading.BUCKETS] = str(buckets.number)
        found |= list_as(*reading.BUCKET_COLUMNS, buckets.columns) | list_as(*reading.SORT_COLUMNS, buckets.sorted_by)
    if statistics := record.statistics:
        found |= statistics_as(statistics) | text_as(reading.COLUMN_STATISTICS, json.dumps(statistics.columns))
    return found | (view_as(record.view) if record.view else {})


def can_alter(old: TableRecord, new: TableRecord) -> bool:
    """Hive will not change a table's partition columns, or the types of its columns."""
    kept = new.data_columns[: len(old.data_columns)] == old.data_columns
    return bool(new.view) or (kept and (old.partition_columns, old.provider) == (new.partition_columns, new.provider))


def altered(table: Any, old: TableRecord, new: TableRecord) -> Any:
    """`table`, with only the differences between two of our records: it holds much that they do not."""
    schema, table = text_in(table.parameters, reading.SCHEMA), deepcopy(table)
    before, after = table_of(old, schema), table_of(new, schema)
    for name in "name", "kind", "original_text", "expanded_text":
        _carry_over(table, before, after, name)
    table.parameters = _merged(table.parameters, before.parameters, after.parameters) | {reading.ID: new.id}
    table.parameters.pop("transient_lastDdlTime", None)  # Hive then sets it anew.
    alter_storage(table.storage, before.storage, after.storage)
    return table


def alter_storage(storage: Any, before: Any, after: Any) -> None:
    for name in "columns", "location", "input_format", "output_format", "buckets", "bucket_columns", "sort_columns":
        _carry_over(storage, before, after, name)
    _carry_over(storage.serde, before.serde, after.serde, "library")
    storage.serde.parameters = _merged(storage.serde.parameters or {}, before.serde.parameters, after.serde.parameters)


def _carry_over(target: Any, before: Any, after: Any, name: str) -> None:
    if getattr(before, name) != getattr(after, name):
        setattr(target, name, getattr(after, name))


def _merged(stored: dict[str, str], before: dict[str, str], after: dict[str, str]) -> dict[str, str]:
    changed = {key for key in before | after if before.get(key) != after.get(key)}
    groups = tuple(group for group in _GROUPS if any(key.startswith(group) for key in changed))
    kept = {key: value for key, value in stored.items() if key not in changed and not key.startswith(groups)}
    return kept | {key: value for key, value in after.items() if key in changed or key.startswith(groups)}
