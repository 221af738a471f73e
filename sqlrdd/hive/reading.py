"""From Hive's description of a table to ours, as Spark reads it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import Any

from sqlrdd.catalog.records import Buckets, Column, ColumnStatistics, Kind, TableRecord
from sqlrdd.errors import PySparkException
from sqlrdd.errors.general import unsupported
from sqlrdd.hive import columns as notation
from sqlrdd.hive.parameters import HIVE_COUNTS, STATISTICS, Parameters, list_in, statistics_in, text_in
from sqlrdd.hive.views import VIEW, view_in
from sqlrdd.settings.setting import Conf
from sqlrdd.storage.filesystem import absolute
from sqlrdd.warehouse import formats
from sqlrdd.warehouse.partitions import can_partition_by

_SOURCES = "spark.sql.sources."
PROVIDER, SCHEMA, PARTITION_PROVIDER = f"{_SOURCES}provider", f"{_SOURCES}schema", "spark.sql.partitionProvider"
PARTITION_COLUMNS = f"{SCHEMA}.numPartCols", f"{SCHEMA}.partCol"
BUCKETS = f"{SCHEMA}.numBuckets"
BUCKET_COLUMNS = f"{SCHEMA}.numBucketCols", f"{SCHEMA}.bucketCol"
SORT_COLUMNS = f"{SCHEMA}.numSortCols", f"{SCHEMA}.sortCol"
# Under these prefixes, Spark keeps our own parameters through its changes, and neither shows nor copies them.
ID, PENDING, ADDED = (f"{_SOURCES}sqlrdd.{name}" for name in ("id", "pending", "addedColumns"))
COLUMN_STATISTICS = f"{STATISTICS}sqlrdd.columns"

KINDS = {"MANAGED_TABLE": Kind.MANAGED, "EXTERNAL_TABLE": Kind.EXTERNAL, "VIRTUAL_VIEW": Kind.VIEW}
DEFAULT_OPTION = "serialization.format", "1"
_NOT_PROPERTIES = "EXTERNAL", "comment", "transient_lastDdlTime", *HIVE_COUNTS


def id_of(table: Any) -> str:
    birth = f"{table.database}.{table.name} {table.created}".encode()
    return str(table.parameters.get(ID) or blake2b(birth, digest_size=16).hexdigest())


def record_of(table: Any, conf: Conf, evaluate: notation.Evaluate) -> TableRecord:
    """One that we cannot serve can still be listed. It says why in `refusal`."""
    parameters, kind = table.parameters, KINDS.get(table.kind, Kind.EXTERNAL)
    if kind is Kind.MANAGED and parameters.get("EXTERNAL", "").upper() == "TRUE":
        kind = Kind.EXTERNAL
    hidden = ("spark.sql.", VIEW) if kind is Kind.VIEW else ("spark.sql.",)
    properties = {k: v or "" for k, v in parameters.items() if k not in _NOT_PROPERTIES and not k.startswith(hidden)}
    blank = TableRecord(id_of(table), table.database, table.name, kind, (), table.created or 0)
    blank = replace(blank, comment=parameters.get("comment"), properties=properties)
    try:
        if what := _foreign_kind(table):
            raise unsupported(what)
        if kind is not Kind.VIEW:
            return _table(blank, table, conf, evaluate)
        columns = _columns(table, evaluate, trusting_spark=True)
        return replace(blank, columns=tuple(columns), view=view_in(table, columns, conf))
    except PySparkException as error:
        return replace(blank, refusal=error.message)
    except (KeyError, ValueError, TypeError) as cause:
        return replace(blank, refusal=f"Spark's parameters of it are damaged ({type(cause).__name__}: {cause}).")


def _foreign_kind(table: Any) -> str | None:
    """Their folders often hold plain Parquet or ORC files, but those are not their rows."""
    parameters, storage = {key.lower(): (value or "").lower() for key, value in table.parameters.items()}, table.storage
    if table.kind not in KINDS:
        return f"Hive's {table.kind}"
    if parameters.get("transactional") == "true":
        return "A transactional (ACID) table"
    marks = [parameters.get(key, "") for key in ("table_type", "storage_handler", PROVIDER)]
    marks.append((storage.input_format or "").lower() if storage else "")
    for name in "Delta", "Iceberg", "Hudi", "Paimon":
        if any(name.lower() in mark for mark in marks):
            return f"The table format {name}"
    if "storage_handler" in parameters:
        return f"The storage handler {table.parameters.get('storage_handler')}"
    if parameters.get("presto_view") == "true":
        return "A view of Presto or Trino"
    if parameters.get("collation", "utf8_binary") != "utf8_binary":
        return "A table with a collation"
    if storage and storage.skew_has_folders:
        return "A skewed table that is STORED AS DIRECTORIES"
    return None if storage else "A table with no storage"


def _table(blank: TableRecord, table: Any, conf: Conf, evaluate: notation.Evaluate) -> TableRecord:
    parameters, storage = table.parameters, table.storage
    options, location = options_of(storage), storage.location
    if is_source := parameters.get(PROVIDER, formats.HIVE).lower() != formats.HIVE:
        provider, serde = formats.source_named(parameters[PROVIDER]), ""
        location = next((options.pop(key) for key in list(options) if key.lower() == "path"), location)
    else:
        provider, serde = formats.HIVE, serde_of(storage)
    columns = _columns(table, evaluate, trusting_spark=is_source)
    keys = list_in(parameters, *PARTITION_COLUMNS) if is_source else [key.name for key in table.partition_columns or ()]
    data = {column.name.lower(): column for column in columns}
    partition = [data.pop(key.lower()) for key in keys]
    if not data:
        raise unsupported("A table whose columns are not in the metastore")
    if odd := [column for column in partition if not can_partition_by(column.field.type)]:
        raise unsupported(f"A partition column of type {odd[0].type.sql}")
    statistics = statistics_in(parameters)
    by_column = json.loads(text_in(parameters, COLUMN_STATISTICS) or "{}")
    record = replace(
        blank,
        columns=(*data.values(), *partition),
        location=absolute(location or ""),
        partition_count=len(partition),
        provider=provider,
        serde=serde,
        options=options,
        buckets=_source_buckets(parameters) if is_source else _hive_buckets(table, list(data.values())),
        statistics=statistics and statistics._replace(columns={k: ColumnStatistics(*v) for k, v in by_column.items()}),
        pending=json.loads(parameters.get(PENDING, "null")),
        unregistered=bool(is_source and partition and parameters.get(PARTITION_PROVIDER) != "catalog"),
    )
    formats.table_format(record, conf).check_options()
    return record


def serde_of(storage: Any) -> str:
    return formats.serde_named(storage.input_format or "nothing", storage.serde.library)


def options_of(storage: Any) -> dict[str, str]:
    return {key: value for key, value in (storage.serde.parameters or {}).items() if (key, value) != DEFAULT_OPTION}


def _columns(table: Any, evaluate: notation.Evaluate, trusting_spark: bool) -> list[Column]:
    """Hive changes a table of its own without touching Spark's schema, which then no longer counts."""
    schema = text_in(table.parameters, SCHEMA)
    columns = notation.from_spark(schema, evaluate) if schema else []
    if not trusting_spark or not (columns or PROVIDER in table.parameters):
        own = notation.from_hive([*(table.storage.columns or ()), *(table.partition_columns or ())])
        columns = columns if notation.alike(columns, own) else own
    added = json.loads(text_in(table.parameters, ADDED) or "[]")
    return [column._replace(added=column.name in added) for column in columns]


def _source_buckets(parameters: Parameters) -> Buckets | None:
    if BUCKETS not in parameters:
        return None
    return Buckets(int(parameters[BUCKETS]), list_in(parameters, *BUCKET_COLUMNS), list_in(parameters, *SORT_COLUMNS))


def _hive_buckets(table: Any, columns: Sequence[Column]) -> Buckets | None:
    """Rows written with another hash or order would make Hive's joins miss them."""
    storage, spelled = table.storage, {column.name.lower(): column.name for column in columns}
    if (storage.buckets or 0) <= 0 or not storage.bucket_columns:
        return None
    if table.parameters.get("bucketing_version", "1") != "1":
        raise unsupported("A table with the buckets of Hive 3 (bucketing_version=2)")
    if not all(order.ascending for order in storage.sort_columns or ()):
        raise unsupported("A table whose buckets are sorted in descending order")
    by = tuple(spelled[name.lower()] for name in storage.bucket_columns)
    return Buckets(storage.buckets, by, tuple(spelled[order.column.lower()] for order in storage.sort_columns or ()))
