"""The commands that create and drop databases and tables."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from sqlrdd.catalog.records import Buckets, Column, Database, Kind, TableRecord
from sqlrdd.catalog.schema_json import as_stored
from sqlrdd.datatypes import STRING, Map, parts_of
from sqlrdd.engine.defaults import column_of
from sqlrdd.engine.lineage import columns_of
from sqlrdd.engine.names import GLOBAL_TEMP, require_distinct
from sqlrdd.engine.staging import overwrite_mode, table_stager
from sqlrdd.errors import PySparkException, api, storage
from sqlrdd.errors.general import unsupported
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.warehouse import DEFAULT_FORMAT
from sqlrdd.storage.filesystem import absolute
from sqlrdd.syntax import commands
from sqlrdd.syntax.commands import Properties
from sqlrdd.warehouse import formats, lifecycle
from sqlrdd.warehouse.formats import HIVE
from sqlrdd.warehouse.formats.base import PATH_OPTIONS
from sqlrdd.warehouse.partitions import can_partition_by, find_folders
from sqlrdd.warehouse.path_tables import PathTable
from sqlrdd.warehouse.staged import new_id
from sqlrdd.warehouse.tables import CatalogTable
from sqlrdd.warehouse.warehouse import Stage, checked_name

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session

MOST_BUCKETS = 100_000


class Storage(NamedTuple):
    provider: str
    serde: str
    options: dict[str, str]
    location: str | None


@contextmanager
def unless(allowed: bool, condition: str) -> Iterator[None]:
    """IF EXISTS and IF NOT EXISTS. Looking first would not do: another process may come in between."""
    try:
        yield
    except PySparkException as error:
        if not allowed or error.condition != condition:
            raise


def checked_properties(properties: Properties) -> dict[str, str]:
    for key, _ in properties:
        if key in ("provider", "location", "owner") or key.lower() == "external":
            raise api.reserved_property(key)
    return dict(properties)


def create_database(session: Session, command: commands.CreateDatabase) -> None:
    if (name := checked_name(session.names.database_name(command.name))) == GLOBAL_TEMP:
        raise api.reserved_database(name)
    folder = session.names.metastore.folder_for_databases(session.warehouse.folder)
    location = absolute(f"{name}.db" if command.location is None else command.location, folder)
    database = Database(name, location, command.comment, checked_properties(command.properties))
    with unless(command.if_not_exists, "SCHEMA_ALREADY_EXISTS"):
        lifecycle.create_database(session.warehouse, database)


def drop_database(session: Session, command: commands.DropDatabase) -> None:
    with unless(command.if_exists, "SCHEMA_NOT_FOUND"):
        lifecycle.drop_database(session.warehouse, session.names.database(command.name), command.cascade)


class NewTable(NamedTuple):
    record: TableRecord
    stage: Stage | None
    old: TableRecord | None
    found: Sequence[str]


def create_table(session: Session, command: commands.CreateTable) -> None:
    if new := new_table(session, command):
        with unless(command.if_not_exists, "TABLE_OR_VIEW_ALREADY_EXISTS"):
            lifecycle.create_table(session.warehouse, *new)


def new_table(session: Session, command: commands.CreateTable) -> NewTable | None:
    """Checks the command, and changes nothing. None if there is nothing to do."""
    names = session.names
    database, name = names.table_name(command.name)
    database_folder, old = names.metastore.database(database).location, names.find_stored(command.name)
    if old and command.if_not_exists:
        return None
    if old and not command.replacing:
        raise storage.table_exists(old.qualified_name)
    if old and old.served().kind is Kind.VIEW:
        raise api.view_is_not_a_table(old.name)
    if command.must_exist and not old:
        raise storage.table_not_found(database, name, names.metastore.table_names(database), None)

    model = names.record(command.like) if command.like else None
    kept = storage_of(command.storage, session.conf, model)
    if command.external and kept.location is None:
        raise api.external_without_location()
    properties = checked_properties(command.properties)
    record = TableRecord(
        new_id(),
        database,
        checked_name(name),
        Kind.MANAGED if kept.location is None else Kind.EXTERNAL,
        (),
        int(time.time()),
        absolute(name if kept.location is None else kept.location, database_folder),
        provider=kept.provider,
        serde=kept.serde,
        options=kept.options,
        comment=properties.pop("comment", command.comment),
        properties=properties,
    )
    plan = names.bind(command.query) if command.query else None
    columns = columns_of(plan) if plan else [column_of(names, column) for column in command.columns]
    partitioned_by, buckets, found = command.partitioned_by, command.buckets, []
    if model:
        columns = [column._replace(added=False) for column in model.columns]
        partitioned_by, buckets = tuple(column.name for column in model.partition_columns), model.buckets
    elif not columns:
        if record.managed or partitioned_by:
            raise api.no_columns(name)
        files = PathTable([record.location], formats.table_format(record, session.conf), session.conf)
        columns = [Column(field.name, field.type) for field in files.data_columns + files.partition_columns]
        partitioned_by = tuple(column.name for column in files.partition_columns)
        found = list(find_folders(record.location, files.partition_columns)) if partitioned_by else []
    record = laid_out(record, columns, partitioned_by, buckets)
    check_storable(record, session.conf)
    names.metastore.check_table(record)
    stage = None
    if plan:
        table = CatalogTable(record, names.metastore, session.conf)
        stage = table_stager(session, table, plan, {column.name.lower(): column for column in plan.output})
    return NewTable(record, stage, old, found)


def storage_of(given: commands.Storage, conf: Conf, model: TableRecord | None = None, hive: bool = False) -> Storage:
    """What is not given is as in the `model`; or else, unless it is for `hive`, the default format."""
    options = dict(given.options)
    paths = {options.pop(key) for key in list(options) if key.lower() == "path"}.union(
        [] if given.location is None else [given.location]
    )
    if len(paths) > 1:
        raise api.two_locations()
    location = next(iter(paths), None)
    if given.using == HIVE or given.stored_as or given.serde or (hive and not given.using):
        stored_as = next((options.pop(key) for key in list(options) if key.lower() == "fileformat"), given.stored_as)
        if delimiter := options.get("field.delim"):
            options.setdefault("serialization.format", delimiter)
        return Storage(HIVE, formats.serde_named(stored_as, given.serde), options, location)
    if model and model.provider and not given.using:
        return Storage(model.provider, model.serde, {**model.options, **options}, location)
    return Storage(formats.source_named(given.using or DEFAULT_FORMAT.read(conf)), "", options, location)


def laid_out(
    table: TableRecord, columns: Sequence[Column], partitioned_by: Sequence[str], buckets: Buckets | None
) -> TableRecord:
    """With these columns, of which the partition columns come last."""
    require_distinct(column.name for column in columns)
    require_distinct(partitioned_by)
    data = {column.name.lower(): column._replace(type=as_stored(column.type)) for column in columns}
    partition = []
    for name in partitioned_by:
        if not (column := data.pop(name.lower(), None)):
            raise api.unknown_layout_column("PARTITIONED BY", name, [column.name for column in columns])
        if not can_partition_by(column.field.type):
            raise api.invalid_partition_type(name, column.type.sql)
        partition.append(column)
    if not data:
        raise api.only_partition_columns()
    if table.serde == "csv":  # Hive's OpenCSVSerde reads nothing else.
        data = {key: column._replace(type=STRING) for key, column in data.items()}

    def spelled(clause: str, names: Sequence[str]) -> tuple[str, ...]:
        require_distinct(names)
        for name in names:
            if name.lower() not in data:
                raise api.unknown_layout_column(clause, name, [column.name for column in data.values()])
            if any(isinstance(part, Map) for part in (data[name.lower()].type, *parts_of(data[name.lower()].type))):
                raise unsupported(f"{clause} a map")
        return tuple(data[name.lower()].name for name in names)

    if buckets:
        if not 0 < buckets.number <= MOST_BUCKETS:
            raise api.invalid_bucket_count(buckets.number, MOST_BUCKETS)
        buckets = Buckets(
            buckets.number, spelled("CLUSTERED BY", buckets.columns), spelled("SORTED BY", buckets.sorted_by)
        )
    return replace(table, columns=(*data.values(), *partition), partition_count=len(partition), buckets=buckets)


def check_storable(table: TableRecord, conf: Conf) -> None:
    format = formats.table_format(table, conf)
    format.check_options()
    format.check_columns(table.data_columns)
    overwrite_mode(format, conf)
    if for_paths := format.options.keys() & PATH_OPTIONS:
        raise unsupported(f"The option `{min(for_paths)}` on a table (a temporary view can have it)")


def drop_table(session: Session, command: commands.DropTable | commands.DropView) -> None:
    names = session.names
    if view := names.temporary(command.name):
        names.drop_temporary(view)
        return
    with unless(command.if_exists, "TABLE_OR_VIEW_NOT_FOUND"):
        record = names.record(command.name)
        if isinstance(command, commands.DropView) and record.kind is not Kind.VIEW:
            raise api.table_is_not_a_view(record.qualified_name)
        lifecycle.drop_table(session.warehouse, record, isinstance(command, commands.DropTable) and command.purge)
        names.cached.discard(record.qualified_name)
