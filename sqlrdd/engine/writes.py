"""INSERT and LOAD DATA: which of a query's columns, or which files, go where."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from sqlrdd.catalog.records import Column, Kind, TableRecord
from sqlrdd.engine.defaults import default_of, with_defaults
from sqlrdd.engine.definitions import laid_out, storage_of
from sqlrdd.engine.names import require_distinct
from sqlrdd.engine.specs import folder_for, spec_of, whole_spec_of
from sqlrdd.engine.staging import overwrite_mode, stager, table_stager
from sqlrdd.errors import api as errors
from sqlrdd.errors import storage
from sqlrdd.plan.expressions import Expr, Literal
from sqlrdd.plan.nodes import Plan
from sqlrdd.plan.table import DataFile
from sqlrdd.settings import warehouse as settings
from sqlrdd.settings.setting import Conf
from sqlrdd.storage import filesystem
from sqlrdd.storage.names import visible_entries
from sqlrdd.syntax import commands
from sqlrdd.syntax.commands import Insert, PartitionValue
from sqlrdd.warehouse import changes
from sqlrdd.warehouse.changes import Overwrite, Write
from sqlrdd.warehouse.folders import StoredFile, is_within, joined
from sqlrdd.warehouse.formats import HIVE, file_format, table_format
from sqlrdd.warehouse.formats.base import FileFormat
from sqlrdd.warehouse.formats.evolution import in_field_order
from sqlrdd.warehouse.path_tables import PathTable, matching_paths
from sqlrdd.warehouse.path_writes import write_path
from sqlrdd.warehouse.staged import staged_copies
from sqlrdd.warehouse.tables import CatalogTable, Spec

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session


def insert(session: Session, command: commands.Inserts, options: Mapping[str, str] | None = None) -> None:
    """All are checked before any runs. `options` are a DataFrameWriter's."""
    to_tables, to_paths = checked_inserts(session, command, options)
    for write in to_paths:
        write()
    changes.insert(session.warehouse, to_tables)


def checked_inserts(
    session: Session, command: commands.Inserts, options: Mapping[str, str] | None = None
) -> tuple[list[Write], list[Callable[[], None]]]:
    """The writes to tables and to paths, of which none has begun."""
    to_tables, to_paths = [], []
    for each in command.inserts:
        if isinstance(each, commands.InsertDirectory):
            to_paths.append(_to_directory(session, each))
        elif (view := session.names.temporary(each.table)) and isinstance(view.source, PathTable):
            to_paths.append(_to_file_view(session, each, view.record, view.source))
        else:
            to_tables.append(_to_table(session, each, options or {}))
    return to_tables, to_paths


def _to_table(session: Session, command: Insert, options: Mapping[str, str]) -> Write:
    names, conf = session.names, session.conf
    table = names.table(command.table)
    if options:
        table.format = table_format(replace(table.record, options={**table.record.options, **options}), conf)
        table.format.check_options()
    static = spec_of(names, table, command.partition)
    _check_partition_clause(table, command.partition, static, conf)
    fixed = {table.partition_columns[at]: value for at, value in static.items()}
    plan, sources = _sources(
        session, table.record, command, {c.name.lower(): Literal(v, c.type) for c, v in fixed.items()}
    )
    folder = folder_for(table, static, conf) if static and len(static) == len(table.partition_columns) else None
    mode = "dynamic" if table.record.provider == HIVE else overwrite_mode(table.format, conf)
    overwrite = Overwrite(static, mode) if command.overwrite else None
    return Write(table, table_stager(session, table, plan, sources), folder, overwrite, command.if_not_exists)


def _sources(
    session: Session, table: TableRecord, command: Insert, fixed: Mapping[str, Expr]
) -> tuple[Plan, dict[str, Expr]]:
    """The query's plan, and what fills each column, under its name in lower case."""
    columns = {column.name.lower(): column for column in table.columns}
    fillable = [name for name in columns if name not in fixed]
    listed = [name.lower() for name in command.columns] or fillable
    query = with_defaults(session.names, command.query, [columns[name] for name in listed if name in columns])
    plan = session.names.bind(query)
    given, name = [column.name for column in plan.output], table.qualified_name
    lowered = [each.lower() for each in given]
    targets = lowered if command.by_name else listed
    require_distinct(targets)
    for target in set(targets).difference(fillable):
        if command.columns and target not in columns:
            raise errors.unknown_insert_column(name, target, columns)
        raise errors.extra_insert_column(name, target)
    if len(targets) != len(given):
        raise errors.insert_arity(name, targets, given)
    if not command.columns and lowered != targets and set(lowered) == set(targets):
        raise errors.insert_order(name, targets, given)
    values: list[Expr] = list(plan.output)
    if command.by_name:
        values = [in_field_order(value, columns[target].field) for value, target in zip(values, targets, strict=True)]
    defaults = {each: default_of(session.names, columns[each]) for each in fillable if each not in targets}
    return plan, {**fixed, **defaults, **dict(zip(targets, values, strict=True))}


def _check_partition_clause(table: CatalogTable, clause: Sequence[PartitionValue], static: Spec, conf: Conf) -> None:
    order = ", ".join(column.name for column in table.partition_columns)
    if clause and len(clause) < len(table.partition_columns):
        raise errors.invalid_partition_spec(f"PARTITION must name every partition column: {order}")
    if sorted(static) != list(range(len(static))):
        raise errors.invalid_partition_spec(f"The partition columns with values must be the first of {order}")
    strict = table.record.provider == HIVE and settings.HIVE_PARTITION_MODE.read(conf) == "strict"
    if strict and table.partition_columns and not static:
        raise errors.invalid_partition_spec(f"{settings.HIVE_PARTITION_MODE.key} is strict: give PARTITION a value")


def save(session: Session, plan: Plan, path: str, format: FileFormat, partitioned_by: Sequence[str], mode: str) -> None:
    """`mode` is append, overwrite, error or ignore."""
    format.check_options()
    columns = [Column(column.name, column.type) for column in plan.output]
    layout = laid_out(TableRecord("", "", "", Kind.EXTERNAL, (), 0), columns, partitioned_by, None)
    format.check_columns(layout.data_columns)
    if mode == "overwrite" and partitioned_by and overwrite_mode(format, session.conf) == "dynamic":
        mode = "dynamic"
    stage = stager(session, layout, format, plan, {column.name.lower(): column for column in plan.output})
    write_path(session.warehouse, filesystem.absolute(path), stage, mode)


def check_appendable(session: Session, table: TableRecord, like: commands.CreateTable) -> None:
    """What `saveAsTable` was told of the table that it appends to must be true."""
    given = storage_of(like.storage, session.conf)
    keys = [column.name.lower() for column in table.partition_columns]
    differences = {
        "format": like.storage.using and given.provider not in (table.provider, table.serde),
        "path": given.location and filesystem.absolute(given.location) != table.location,
        "partition columns": like.partitioned_by and [name.lower() for name in like.partitioned_by] != keys,
        "buckets": like.buckets and str(like.buckets).lower() != str(table.buckets).lower(),
    }
    for what in filter(differences.get, differences):
        raise errors.writer_misuse(f"`{table.qualified_name}` exists, and not with the {what} given")


def _to_directory(session: Session, command: commands.InsertDirectory) -> Callable[[], None]:
    kept = storage_of(command.storage, session.conf, hive=True)
    if kept.location is None:
        raise errors.no_directory()
    format = file_format(kept.provider, kept.options, session.conf, kept.serde)
    return partial(save, session, session.names.bind(command.query), kept.location, format, (), "overwrite")


def _to_file_view(session: Session, command: Insert, view: TableRecord, files: PathTable) -> Callable[[], None]:
    if len(files.paths) != 1 or files.partition_columns or command.partition:
        raise errors.view_is_not_a_table(view.name)
    stage = stager(session, view, files.format, *_sources(session, view, command, {}))
    return partial(write_path, session.warehouse, files.paths[0], stage, "overwrite" if command.overwrite else "append")


def load(session: Session, command: commands.LoadData) -> None:
    """The files are copied. Unless they are LOCAL, the originals are deleted once the copies are committed."""
    table = session.names.table(command.table)
    if table.record.provider != HIVE:
        raise errors.needs_hive_table("LOAD DATA", table.name)
    spec = whole_spec_of(session.names, table, command.partition)
    folder, sources = folder_for(table, spec, session.conf), _files_at(filesystem.absolute(command.path))
    if not command.local and any(is_within(file.path, table.record.location) for file in sources):
        raise errors.loading_own_files(table.name)
    table.format.check_files(sources, table.data_columns)

    def stage(staging: str) -> list[StoredFile]:
        names = [f"load-{n:06}-{os.path.basename(staging)}-{os.path.basename(f.path)}" for n, f in enumerate(sources)]
        return staged_copies(
            staging, [(f.path, joined(folder, n), f.size) for f, n in zip(sources, names, strict=True)]
        )

    overwrite = Overwrite(spec, "static") if command.overwrite else None
    changes.insert(session.warehouse, [Write(table, stage, folder, overwrite)], "LOAD DATA")
    if not command.local:
        filesystem.delete_files(file.path for file in sources)


def _files_at(pattern: str) -> list[DataFile]:
    found = []
    for path, status in matching_paths(pattern):
        folder, entries = (path, visible_entries(path)) if status.is_folder else (os.path.dirname(path), [status])
        if inner := next((entry for entry in entries if entry.is_folder), None):
            raise storage.folder_among_files(joined(folder, inner.name))
        found += [DataFile(joined(folder, entry.name), *entry[2:]) for entry in sorted(entries)]
    if not found:
        raise storage.path_not_found(joined(pattern, "*"))
    return [file for file in found if file.size]
