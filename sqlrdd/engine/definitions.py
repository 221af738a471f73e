"""The commands that create and drop databases, tables and views."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sqlrdd.catalog.records import Database, TableRecord
from sqlrdd.catalog.schema_json import as_stored
from sqlrdd.datatypes import Field
from sqlrdd.engine import writes
from sqlrdd.engine.names import require_distinct, require_parquet, session_zone
from sqlrdd.errors import PySparkException, api, storage
from sqlrdd.errors.general import unsupported
from sqlrdd.settings.warehouse import COMPRESSION, MERGE_SCHEMA, PARTITION_OVERWRITE_MODE
from sqlrdd.syntax import commands
from sqlrdd.warehouse.folders import local_path
from sqlrdd.warehouse.partitions import can_partition_by
from sqlrdd.warehouse.path_tables import parquet_table
from sqlrdd.warehouse.tables import CatalogTable
from sqlrdd.warehouse.warehouse import checked_name, new_id

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session


@contextmanager
def _unless(allowed: bool, condition: str) -> Iterator[None]:
    """IF EXISTS and IF NOT EXISTS. Looking first would not do: another process may come in between."""
    try:
        yield
    except PySparkException as error:
        if not allowed or error.condition != condition:
            raise


def create_database(session: Session, command: commands.CreateDatabase) -> None:
    name = checked_name(session.names.database_name(command.name))
    location = local_path(f"{name}.db" if command.location is None else command.location, session.warehouse.folder)
    with _unless(command.if_not_exists, "SCHEMA_ALREADY_EXISTS"):
        session.warehouse.create_database(Database(name, location, command.comment, dict(command.properties)))


def drop_database(session: Session, command: commands.DropDatabase) -> None:
    with _unless(command.if_exists, "SCHEMA_NOT_FOUND"):
        session.warehouse.drop_database(session.names.database(command.name), command.cascade)


def create_table(session: Session, command: commands.CreateTable) -> None:
    names = session.names
    database, name = names.table_name(command.name)
    database_folder = names.metastore.database(database).location
    if names.find_table(command.name):
        if command.if_not_exists:
            return
        raise storage.table_exists(f"{database}.{name}")
    provider, options, location = _storage(command)
    folder = local_path(checked_name(name), database_folder)
    if location is not None:
        folder = local_path(location, database_folder)

    plan = names.bind(command.query) if command.query else None
    partitioned_by = command.partitioned_by
    columns = [Field(column.name, as_stored(column.type)) for column in (plan.output if plan else command.columns)]
    if not columns:
        if location is None or partitioned_by:
            raise api.no_columns(name)
        merge = MERGE_SCHEMA.read(writes.table_conf(session.conf, options, {}))
        found = parquet_table([folder], session_zone(session.conf), merge)
        columns = [*found.data_columns, *found.partition_columns]
        partitioned_by = tuple(column.name for column in found.partition_columns)
    record = TableRecord(
        new_id(),
        database,
        name,
        folder,
        location is None,
        provider,
        *_split(columns, partitioned_by),
        column_comments={column.name: column.comment for column in command.columns if column.comment is not None},
        comment=command.comment,
        options=options,
        properties=dict(command.properties),
        created=int(time.time()),
    )
    conf = writes.table_conf(session.conf, record.options, record.properties)
    COMPRESSION.read(conf)
    PARTITION_OVERWRITE_MODE.read(conf)
    table = CatalogTable(record, names.metastore, session_zone(session.conf))
    stage = writes.stager(session, table, plan, {c.name.lower(): c for c in plan.output}) if plan else None
    with _unless(command.if_not_exists, "TABLE_OR_VIEW_ALREADY_EXISTS"):
        session.warehouse.create_table(table, stage)


def _storage(command: commands.CreateTable) -> tuple[str, dict[str, str], str | None]:
    """The provider, its options with their names in lower case, and the location if one is given."""
    options = {key.lower(): value for key, value in command.options}
    location = options.pop("path", command.location)
    if command.location is not None and location != command.location:
        raise api.two_locations()
    if command.external and location is None:
        raise api.external_without_location()
    is_hive = command.using == "hive" or command.stored_as is not None
    format = command.stored_as or options.pop("fileformat", "textfile") if is_hive else command.using or "parquet"
    require_parquet(format)
    if lacking := options.keys() - writes.TABLE_OPTIONS:
        raise unsupported(f"The table option `{min(lacking)}`")
    return ("hive", options | {"fileformat": "parquet"}, location) if is_hive else ("parquet", options, location)


def _split(columns: Sequence[Field], partitioned_by: Sequence[str]) -> tuple[tuple[Field, ...], tuple[Field, ...]]:
    """The data columns and the partition columns."""
    require_distinct(column.name for column in columns)
    require_distinct(partitioned_by)
    data, partition = {column.name.lower(): column for column in columns}, []
    for name in partitioned_by:
        if not (column := data.pop(name.lower(), None)):
            raise api.unknown_partitioning_column(name, [column.name for column in columns])
        if not can_partition_by(column.type):
            raise api.invalid_partition_type(name, column.type.sql)
        partition.append(column)
    if not data:
        raise api.only_partition_columns()
    return tuple(data.values()), tuple(partition)


def drop_table(session: Session, command: commands.DropTable) -> None:
    if session.names.is_view(command.name):
        del session.names.views[command.name[0].lower()]
        return
    with _unless(command.if_exists, "TABLE_OR_VIEW_NOT_FOUND"):
        session.warehouse.drop_table(session.names.table(command.name, None).record, command.purge)


def drop_view(session: Session, command: commands.DropView) -> None:
    if session.names.is_view(command.name):
        del session.names.views[command.name[0].lower()]
        return
    with _unless(command.if_exists, "TABLE_OR_VIEW_NOT_FOUND"):
        raise api.table_is_not_a_view(session.names.table(command.name, None).name)


def repair_table(session: Session, command: commands.RepairTable) -> None:
    table = session.names.table(command.table, None)
    if not table.partition_columns:
        raise api.no_partitions_to_repair(table.name)
    session.warehouse.repair(table, command.add, command.drop)
