"""Creates, replaces, renames and drops tables, so that the metastore and the files agree after any crash."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from sqlrdd.catalog.definitions import definition_of
from sqlrdd.catalog.records import DEFAULT_DATABASE, Database, Kind, State, TableRecord
from sqlrdd.errors import PySparkException
from sqlrdd.errors import storage as errors
from sqlrdd.warehouse import filesystem
from sqlrdd.warehouse.changes import check_unchanged
from sqlrdd.warehouse.folders import StoredFile, has_files, is_partition, joined, list_files
from sqlrdd.warehouse.intent_log import HIDDEN_FOLDER, IntentLog
from sqlrdd.warehouse.warehouse import Stage, Warehouse, finishing, settled


def create_database(warehouse: Warehouse, database: Database) -> None:
    if warehouse.metastore.find_database(database.name):
        raise errors.database_exists(database.name)
    filesystem.make_folder(database.location)
    warehouse.metastore.add_database(database)


def drop_database(warehouse: Warehouse, database: Database, cascade: bool) -> None:
    if database.name == DEFAULT_DATABASE:
        raise errors.dropping_default_database()
    _recover(warehouse)
    metastore = warehouse.metastore
    with metastore.transaction():
        for table in metastore.tables(database.name) if cascade else ():
            metastore.set_state(table, State.DROPPING, warehouse.expiry)
        metastore.remove_database(database.name)
    with finishing():
        _recover(warehouse)
        filesystem.remove_if_empty(database.location)


def create_table(
    warehouse: Warehouse, table: TableRecord, stage: Stage | None, old: TableRecord | None, found: Sequence[str] = ()
) -> None:
    """The table can be named only once it has all its rows. At that moment it takes the place of `old`.

    `found` are the partitions that its folder has already.
    """
    _recover(warehouse)
    if old and table.location and old.location == table.location:
        _replace_in_place(warehouse, table, stage, old, found)
    elif table.managed or stage:
        _create_with_files(warehouse, table, stage, old)
    else:
        with warehouse.metastore.transaction():
            _give_way(warehouse, old)
            warehouse.metastore.add_table(table, State.LIVE)
            warehouse.metastore.change_partitions(table.id, dict.fromkeys(found), ())
    with finishing():
        _recover(warehouse)
    warehouse.purge()


def _give_way(warehouse: Warehouse, old: TableRecord | None) -> None:
    if old and warehouse.metastore.with_id(old.id):
        warehouse.metastore.set_state(old, State.DROPPING, warehouse.expiry)


def _create_with_files(warehouse: Warehouse, table: TableRecord, stage: Stage | None, old: TableRecord | None) -> None:
    metastore, log = warehouse.metastore, IntentLog(table.location)

    def check_vacant() -> None:
        if not old and metastore.find_table(table.database, table.name):
            raise errors.table_exists(table.qualified_name)
        if has_files(table.location):
            raise errors.location_in_use(table.qualified_name, table.location)

    check_vacant()
    try:
        with log.staging(table.id) as staging:
            files = stage(staging) if stage else []
            with log.locked(metastore):
                check_vacant()
                if any(other.location == table.location for other in metastore.unsettled_tables()):
                    raise errors.location_in_use(table.qualified_name, table.location)
                entry = warehouse.entry("CREATE TABLE", table, added=tuple(files), added_partitions=_folders(files))
                metastore.add_table(table, State.CREATING)
                log.commit(entry, staging, metastore)
                with metastore.transaction():
                    _give_way(warehouse, old)
                    metastore.set_state(table, State.LIVE)
    except BaseException as error:
        log.remove_if_unused()
        if isinstance(error, PySparkException) and error.condition == errors.COMMIT_UNFINISHED and error.__cause__:
            raise error.__cause__ from None  # The files are committed, but the table is not.
        raise


def _folders(files: list[StoredFile]) -> tuple[str, ...]:
    return tuple(sorted({file.folder for file in files} - {""}))


def _replace_in_place(
    warehouse: Warehouse, table: TableRecord, stage: Stage | None, old: TableRecord, found: Sequence[str]
) -> None:
    """One commit changes the files and the definition, so the history goes on. Without rows, only ours are removed."""
    log = IntentLog(table.location)
    with log.staging() as staging:
        files = stage(staging) if stage else []
        with warehouse.locked(old) as now:
            registered = warehouse.metastore.partitions(now)
            emptied = stage or table.managed
            removed = tuple(list_files(table.location, "", is_partition)) if emptied else ()
            written = {*_folders(files), *found}
            if any(registered.get(folder) for folder in written):
                raise errors.partition_is_elsewhere(table.qualified_name)
            entry = warehouse.entry(
                "REPLACE TABLE",
                now,
                added=tuple(files),
                removed=removed,
                added_partitions=tuple(sorted(written - set(registered))),
                dropped_partitions=tuple(sorted(set(registered) - written)),
                places={folder: place for folder, place in registered.items() if place},
                definitions=(definition_of(now), definition_of(table)),
            )
            check_unchanged(log, now.qualified_name, entry.folders)
            warehouse.commit(log, entry, staging)


def drop_table(warehouse: Warehouse, table: TableRecord, purge: bool) -> None:
    """An external table's files stay. A managed table's folder goes to the trash, unless `purge`."""
    expires = 1 if purge else warehouse.expiry
    with warehouse.locked(table) if table.managed else nullcontext():
        warehouse.metastore.set_state(table, State.DROPPING if table.managed else State.DROPPED, expires)
        if table.managed:
            with finishing():
                _clear_away(warehouse, table)
    warehouse.purge()


def bring_back(warehouse: Warehouse, database: str, name: str) -> bool:
    """Undo the last drop of a table of that name, if there is one."""
    _recover(warehouse)
    metastore = warehouse.metastore
    if not (dropped := metastore.last_dropped(database, name)):
        return False
    table = dropped[0]
    with metastore.transaction():
        metastore.set_state(table, State.LIVE)
        if table.managed:
            _vacate(table, warehouse.trash_of(table))
            table = metastore.alter_table(table, lambda now: replace(now, pending=warehouse.trash_of(now)))
    with finishing():
        settled(metastore, table)
    return True


def rename_table(warehouse: Warehouse, table: TableRecord, name: str) -> None:
    """A managed table's folder is renamed with it."""
    _recover(warehouse)
    metastore = warehouse.metastore
    if not table.managed:
        metastore.alter_table(table, lambda now: replace(now, name=name))
        return
    location = joined(metastore.database(table.database).location, name)
    with warehouse.locked(table), metastore.transaction():
        renamed = metastore.alter_table(
            table, lambda now: replace(now, name=name, location=location, pending=now.location)
        )
        _vacate(renamed, table.location)
        metastore.note_trash(location, warehouse.expiry)
    with finishing():
        settled(metastore, renamed)


def move_table(warehouse: Warehouse, table: TableRecord, location: str) -> None:
    """SET LOCATION. No file moves, so the partitions stay where they are, and the new folder's files are not ours."""
    metastore = warehouse.metastore
    with warehouse.locked(table) if IntentLog(table.location).exists else nullcontext(), metastore.transaction():
        staying = [folder for folder, place in metastore.partitions(table).items() if not place]
        if location != table.location:
            metastore.change_partitions(table.id, {folder: joined(table.location, folder) for folder in staying}, ())
            metastore.alter_table(table, lambda now: replace(now, location=location, kind=Kind.EXTERNAL))


def _vacate(table: TableRecord, source: str) -> None:
    """Make room for the table's folder, where a writer that lost a race may have left an empty one."""
    if (
        any(entry.name != HIDDEN_FOLDER for entry in filesystem.entries(table.location))
        or IntentLog(table.location).exists
    ):
        raise errors.location_in_use(table.qualified_name, table.location)
    filesystem.delete(table.location)
    filesystem.make_folder(parent := os.path.dirname(table.location))
    if filesystem.exists(source):
        filesystem.check_movable(source, parent)


def _recover(warehouse: Warehouse) -> None:
    """Finish with the tables that are half created, half moved or half dropped, and have no process to see to them."""
    metastore = warehouse.metastore
    for table in metastore.pending_tables():
        settled(metastore, table)
    for table in metastore.unsettled_tables():
        if not table.location or not filesystem.exists(f"{table.location}/{HIDDEN_FOLDER}"):
            _mark_dropped(warehouse, table)
            continue
        with IntentLog(table.location).locked(metastore):
            if table in metastore.unsettled_tables():  # Else its process was alive, and has finished.
                _clear_away(warehouse, table)


def _clear_away(warehouse: Warehouse, table: TableRecord) -> None:
    """Only while the table is locked."""
    if table.managed:
        trash = warehouse.trash_of(table)
        filesystem.make_folder(os.path.dirname(trash))
        if not filesystem.exists(trash):
            filesystem.move(table.location, trash)
            filesystem.sync(os.path.dirname(table.location))
    elif warehouse.metastore.with_id(table.id, State.CREATING):
        # The folder is the user's. Only the files that CREATE TABLE AS wrote, named after the table's id, are ours.
        log = IntentLog(table.location)
        files = tuple(file for file in list_files(table.location, "", is_partition) if table.id in file.name)
        folders = tuple(warehouse.metastore.partitions(table))
        with log.staging() as staging:
            warehouse.commit(
                log, warehouse.entry("ROLLBACK", table, removed=files, dropped_partitions=folders), staging
            )
    _mark_dropped(warehouse, table)


def _mark_dropped(warehouse: Warehouse, table: TableRecord) -> None:
    with warehouse.metastore.transaction():
        if warehouse.metastore.with_id(table.id, State.CREATING):
            warehouse.forget(table)  # It never was a table, so it is not one to restore.
        elif warehouse.metastore.with_id(table.id, State.DROPPING):
            warehouse.metastore.set_state(table, State.DROPPED)
