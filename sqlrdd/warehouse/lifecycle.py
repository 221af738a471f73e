"""Creates, replaces, renames and drops tables, so that the metastore and the files agree after any crash.

A folder in a store cannot be renamed. There, a table keeps its folder for life, and a drop is a commit like any other.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import takewhile

from sqlrdd.catalog.definitions import definition_of
from sqlrdd.catalog.records import DEFAULT_DATABASE, Database, Kind, State, TableRecord
from sqlrdd.errors import PySparkException
from sqlrdd.errors import storage as errors
from sqlrdd.storage import filesystem
from sqlrdd.storage.names import HIDDEN_FOLDER
from sqlrdd.warehouse.changes import check_unchanged
from sqlrdd.warehouse.folders import StoredFile, any_folder, has_files, is_partition, joined, list_files
from sqlrdd.warehouse.history import from_shelf
from sqlrdd.warehouse.intent_log import DROP, RESTORE, IntentLog
from sqlrdd.warehouse.staged import new_id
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
    if table.managed and filesystem.is_remote(table.location):
        is_in_place = old and old.managed and os.path.dirname(old.location) == os.path.dirname(table.location)
        table = replace(table, location=old.location if old and is_in_place else _free_folder(warehouse, table))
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


def _is_kept(warehouse: Warehouse, table: TableRecord) -> bool:
    """Whether the folder is still that of a table which has been renamed."""
    if not (log := IntentLog(table.location)).is_remote or not (log.exists or has_files(log.root)):
        return False
    return any(other.managed and other.location == log.root for other in warehouse.metastore.tables(table.database))


def _free_folder(warehouse: Warehouse, table: TableRecord) -> str:
    return f"{table.location}-{new_id()[-8:]}" if _is_kept(warehouse, table) else table.location


def _check_unclaimed(warehouse: Warehouse, table: TableRecord) -> None:
    """Only while the table's folder is locked."""
    unsettled = warehouse.metastore.unsettled_tables()
    if any(other.location == table.location for other in unsettled) or _is_kept(warehouse, table):
        raise errors.location_in_use(table.qualified_name, table.location)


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
                _check_unclaimed(warehouse, table)
                entry = warehouse.entry("CREATE TABLE", table, added=tuple(files), added_partitions=_folders(files))
                metastore.add_table(table, State.CREATING)
                log.commit(entry, staging, metastore)
                with metastore.transaction():
                    if not metastore.with_id(table.id, State.CREATING):
                        raise errors.lost_turn(table.location)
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
        with warehouse.locked(old, log) as now:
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
    log, expires = IntentLog(table.location), 1 if purge else warehouse.expiry
    with warehouse.locked(table, log) if table.managed else nullcontext():
        warehouse.metastore.set_state(table, State.DROPPING if table.managed else State.DROPPED, expires)
        if table.managed:
            with finishing():
                _clear_away(warehouse, table, log, keep=not purge)
    warehouse.purge()


def bring_back(warehouse: Warehouse, database: str, name: str) -> bool:
    """Undo the last drop of a table of that name, if there is one."""
    _recover(warehouse)
    metastore = warehouse.metastore
    if not (dropped := metastore.last_dropped(database, name)):
        return False
    table = dropped[0]
    if table.managed and filesystem.is_remote(table.location):
        _copy_back(warehouse, table)
        return True
    with metastore.transaction():
        metastore.set_state(table, State.LIVE)
        if table.managed:
            _vacate(table, warehouse.trash_of(table))
            table = metastore.alter_table(table, lambda now: replace(now, pending=warehouse.trash_of(now)))
    with finishing():
        settled(metastore, table)
    return True


def _copy_back(warehouse: Warehouse, dropped: TableRecord) -> None:
    metastore, old_log = warehouse.metastore, IntentLog(dropped.location)
    table = replace(dropped, location=_free_folder(warehouse, dropped))
    log = IntentLog(table.location)
    with log.staging() as staging, log.locked(metastore):
        if metastore.find_table(table.database, table.name):
            raise errors.table_exists(table.qualified_name)
        _check_unclaimed(warehouse, table)
        if has_files(table.location):
            raise errors.location_in_use(table.qualified_name, table.location)
        # After a crash, a drop is carried out again, so there may be several.
        own = old_log.entries_of(table.id)
        if not (drops := list(takewhile(lambda entry: entry.operation == DROP, reversed(own)))):
            raise errors.cannot_restore(table.qualified_name, "its files are no longer kept")
        files = from_shelf(old_log, [file for entry in drops for file in entry.removed], staging)
        if table.location == dropped.location:  # So that a crash leaves no files there that are no table's.
            metastore.set_state(table, State.DROPPING)
        try:
            log.commit(warehouse.entry(RESTORE, table, added=files), staging, metastore)
        except PySparkException as error:
            if error.condition != errors.COMMIT_UNFINISHED:
                raise
        with metastore.transaction():
            if not metastore.with_id(table.id, State.DROPPING if table.location == dropped.location else State.DROPPED):
                raise errors.lost_turn(table.location)
            metastore.set_state(table, State.LIVE)
            metastore.alter_table(table, lambda now: replace(now, location=table.location))
    if table.location != dropped.location:  # Its history starts anew.
        with finishing():
            old_log.delete_shelved(file for entry in own for file in entry.removed)


def rename_table(warehouse: Warehouse, table: TableRecord, name: str) -> None:
    """A managed table's folder is renamed with it, unless it is in a store."""
    _recover(warehouse)
    metastore = warehouse.metastore
    if not table.managed or filesystem.is_remote(table.location):
        metastore.alter_table(table, lambda now: replace(now, name=name))
        return
    location = joined(metastore.database(table.database).location, name)
    with warehouse.locked(table, IntentLog(table.location)), metastore.transaction():
        renamed = metastore.alter_table(
            table, lambda now: replace(now, name=name, location=location, pending=now.location)
        )
        _vacate(renamed, table.location)
        metastore.note_trash(location, warehouse.expiry)
    with finishing():
        settled(metastore, renamed)


def move_table(warehouse: Warehouse, table: TableRecord, location: str) -> None:
    """SET LOCATION. No file moves, so the partitions stay where they are, and the new folder's files are not ours."""
    metastore, log = warehouse.metastore, IntentLog(table.location)
    with warehouse.locked(table, log) if log.exists else nullcontext(), metastore.transaction():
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
        log = IntentLog(table.location)
        has_to_be_emptied = log.is_remote and table.managed
        if not has_to_be_emptied and not (table.location and filesystem.exists(f"{table.location}/{HIDDEN_FOLDER}")):
            _mark_dropped(warehouse, table)
            continue
        with log.locked(metastore):
            if table in metastore.unsettled_tables():  # Else its process was alive, and has finished.
                _clear_away(warehouse, table, log)


def _clear_away(warehouse: Warehouse, table: TableRecord, log: IntentLog, keep: bool = True) -> None:
    """Only while the table is locked."""
    if table.managed and log.is_remote:
        entry = warehouse.entry(DROP, table, removed=tuple(list_files(table.location, "", any_folder)))
        log.commit(entry if keep else replace(entry, expires=0), None, warehouse.metastore)
        with finishing():
            log.purge(warehouse.metastore)
    elif table.managed:
        trash = warehouse.trash_of(table)
        filesystem.make_folder(os.path.dirname(trash))
        if not filesystem.exists(trash):
            filesystem.rename(table.location, trash)
            filesystem.sync(os.path.dirname(table.location))
    elif warehouse.metastore.with_id(table.id, State.CREATING):
        # The folder is the user's. Only the files that CREATE TABLE AS wrote, named after the table's id, are ours.
        files = tuple(file for file in list_files(table.location, "", is_partition) if table.id in file.name)
        folders = tuple(warehouse.metastore.partitions(table))
        warehouse.commit(log, warehouse.entry("ROLLBACK", table, removed=files, dropped_partitions=folders), None)
    _mark_dropped(warehouse, table)


def _mark_dropped(warehouse: Warehouse, table: TableRecord) -> None:
    with warehouse.metastore.transaction():
        if warehouse.metastore.with_id(table.id, State.CREATING):
            warehouse.forget(table)  # It never was a table, so it is not one to restore.
        elif warehouse.metastore.with_id(table.id, State.DROPPING):
            warehouse.metastore.set_state(table, State.DROPPED)
