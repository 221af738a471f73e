"""Changes to a table's rows and partitions. Each is one commit, worked out while the table is locked."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from sqlrdd.errors import storage as errors
from sqlrdd.storage import filesystem
from sqlrdd.warehouse.folders import Places, StoredFile, joined, list_files, list_partitions, place_of
from sqlrdd.warehouse.intent_log import Entry, IntentLog, register
from sqlrdd.warehouse.partitions import find_folders
from sqlrdd.warehouse.snapshots import version_read
from sqlrdd.warehouse.staged import renamed_copies
from sqlrdd.warehouse.tables import CatalogTable, Spec
from sqlrdd.warehouse.warehouse import Stage, Warehouse


class Overwrite(NamedTuple):
    """Besides the partitions that get rows, replace those that have the values `static`."""

    static: Spec
    mode: str
    """What to do with those that get no rows: a value of spark.sql.sources.partitionOverwriteMode."""


class Write(NamedTuple):
    table: CatalogTable
    stage: Stage
    folder: str | None = None
    """A partition that is to exist even if it gets no rows."""
    overwrite: Overwrite | None = None
    only_if_new: bool = False
    """Whether to do nothing if `folder` exists."""


class _Change:
    """A commit in the making."""

    def __init__(self, warehouse: Warehouse, table: CatalogTable) -> None:
        self._warehouse, self._table = warehouse, table
        self.registered: Places = warehouse.metastore.partitions(table.record)
        self.added: list[StoredFile] = []
        self.emptied: set[str] = set()
        self.kept: dict[str, str | None] = {}
        """Partitions that are to exist, with their places if they are new."""
        self.dropped: set[str] = set()
        self.purge = False

    def matching(self, spec: Spec) -> list[str]:
        return self._table.matching(spec, self.registered)

    def files_in(self, folder: str) -> Iterable[StoredFile]:
        return list_files(place_of(self._table.record.location, folder, self.registered), folder)

    def write(self, write: Write, files: list[StoredFile]) -> None:
        table = self._table
        written = {file.folder for file in files}.union(filter(None, [write.folder]))
        written_values = set(table.values_in(written))  # This also refuses a folder that could not be read back.
        if write.only_if_new and not written_values.isdisjoint(table.values_in(self.registered)):
            return
        self.added += files
        self.kept |= dict.fromkeys(written - {""})
        if write.overwrite and not table.partition_columns:
            self.emptied.add("")
        elif write.overwrite:
            named = zip(self.registered, table.values_in(self.registered), strict=True)
            replaced = written.union(folder for folder, values in named if values in written_values)
            others = set(self.matching(write.overwrite.static)) - replaced
            if others and write.overwrite.mode == "safe":
                raise errors.overwrite_would_drop_partitions(table.name, len(others), min(others))
            replaced |= others if write.overwrite.mode == "static" else set()
            self.emptied |= replaced
            self.dropped |= replaced - written

    def entry(self, operation: str) -> Entry:
        touched = {*self.emptied, *self.kept, *self.dropped}
        places = {folder: self.registered.get(folder) or self.kept.get(folder) for folder in touched}
        return self._warehouse.entry(
            operation,
            self._table.record,
            added=tuple(self.added),
            removed=tuple(list_partitions(self._table.record.location, sorted(self.emptied), self.registered)),
            added_partitions=tuple(sorted(self.kept.keys() - self.registered)),
            dropped_partitions=tuple(sorted(self.dropped - self.kept.keys())),
            places={folder: place for folder, place in places.items() if place},
        )


def check_unchanged(log: IntentLog, name: str, replaced: Collection[str]) -> None:
    """An overwrite with rows made from the table itself must not erase what was committed since it read them."""
    if (version := version_read(log.root)) is not None:
        for entry in log.entries_after(version):
            if any(file.folder in replaced for file in entry.added + entry.removed):
                raise errors.concurrent_write(name)


def insert(warehouse: Warehouse, writes: Sequence[Write], operation: str | None = None) -> None:
    """No table changes until all the rows are ready. Then each changes in one commit."""
    by_table: dict[str, list[Write]] = {}
    for write in writes:
        by_table.setdefault(write.table.record.id, []).append(write)
    with ExitStack() as stack:
        staged = []
        for group in by_table.values():
            log = IntentLog(group[0].table.record.location)
            staging = stack.enter_context(log.staging())
            staged.append((log, staging, [(write, write.stage(staging)) for write in group]))
        for log, staging, done in staged:
            table = done[0][0].table
            with warehouse.locked(table.record, log):
                change = _Change(warehouse, table)
                for write, files in done:
                    change.write(write, files)
                check_unchanged(log, table.name, change.emptied)
                name = operation or ("INSERT OVERWRITE" if change.emptied else "INSERT INTO")
                warehouse.commit(log, change.entry(name), staging)
    warehouse.purge()


def _change(
    warehouse: Warehouse, table: CatalogTable, operation: str, make: Callable[[_Change, str], Any], files: bool
) -> None:
    """Unless it moves `files`, a change to a folder that has no log leaves it untouched: it may be read-only."""
    log = IntentLog(table.record.location)
    if not files and not log.exists:
        with warehouse.metastore.transaction():
            make(change := _Change(warehouse, table), "")
            register(warehouse.metastore, change.entry(operation))
        return
    with log.staging() as staging, warehouse.locked(table.record, log):
        make(change := _Change(warehouse, table), staging)
        warehouse.commit(log, entry := change.entry(operation), staging)
        log.delete_shelved(entry.removed if change.purge else ())
    warehouse.purge()


def truncate(warehouse: Warehouse, table: CatalogTable, spec: Spec) -> None:
    def make(change: _Change, staging: str) -> None:
        change.emptied = set(change.matching(spec)) if table.partition_columns else {""}
        if not change.emptied and len(spec) == len(table.partition_columns):
            raise errors.partition_not_found(table.name, table.describe(spec))

    _change(warehouse, table, "TRUNCATE TABLE", make, files=True)


def repair(warehouse: Warehouse, table: CatalogTable, add: bool, drop: bool) -> None:
    """Register the partition folders that are there, or forget those that are not."""

    def make(change: _Change, staging: str) -> None:
        root, registered = table.record.location, change.registered
        if add:
            elsewhere = set(registered.values())
            found = [f for f in find_folders(root, table.partition_columns) if joined(root, f) not in elsewhere]
            table.values_in(found)
            change.kept = dict.fromkeys(found)
        if drop:
            there = filesystem.each(filesystem.exists, [place_of(root, each, registered) for each in registered], root)
            change.dropped = {folder for folder, exists in zip(registered, there, strict=True) if not exists}

    _change(warehouse, table, "REPAIR TABLE", make, files=False)


def add_partitions(
    warehouse: Warehouse, table: CatalogTable, places: Mapping[str, str | None], if_not_exists: bool
) -> None:
    def make(change: _Change, staging: str) -> None:
        taken = set(table.values_in(change.registered))
        for (folder, place), values in zip(places.items(), table.values_in(places), strict=True):
            if values not in taken:
                change.kept[folder] = None if place == joined(table.record.location, folder) else place
            elif not if_not_exists:
                raise errors.partition_exists(table.name, folder)

    _change(warehouse, table, "ADD PARTITION", make, files=False)


def drop_partitions(
    warehouse: Warehouse, table: CatalogTable, specs: Sequence[Spec], if_exists: bool, purge: bool
) -> None:
    """Only a managed table's files are removed, and only those in its own folder. With `purge`, for good."""

    def make(change: _Change, staging: str) -> None:
        for spec in specs:
            if not (folders := change.matching(spec)) and not if_exists:
                raise errors.partition_not_found(table.name, table.describe(spec))
            change.dropped.update(folders)
        change.purge = purge
        if table.record.managed:
            change.emptied = {
                each for each in change.dropped if _is_at_home(table.record.location, each, change.registered)
            }

    _change(warehouse, table, "DROP PARTITION", make, files=table.record.managed)


def _is_at_home(root: str, folder: str, places: Places) -> bool:
    """Spark spells the columns in a Hive table's folders in lower case."""
    lowered = re.sub(r"[^/=]+=", lambda key: key[0].lower(), folder)
    return place_of(root, folder, places) in (joined(root, folder), joined(root, lowered))


def rename_partition(warehouse: Warehouse, table: CatalogTable, old: Spec, new: Spec, folder: str) -> None:
    def make(change: _Change, staging: str) -> None:
        if not (sources := change.matching(old)):
            raise errors.partition_not_found(table.name, table.describe(old))
        if change.matching(new) or any(change.files_in(folder)):
            raise errors.partition_exists(table.name, folder)
        if len(sources) > 1:
            raise errors.partition_has_two_folders(table.name, *sources[:2])
        change.dropped, change.kept = set(sources), {folder: change.registered[sources[0]]}
        if not change.kept[folder]:
            change.emptied = set(sources)
            root, files = table.record.location, change.files_in(sources[0])
            change.added = renamed_copies(
                staging, [(joined(root, f.path), joined(folder, f.name), f.size) for f in files]
            )

    _change(warehouse, table, "RENAME PARTITION", make, files=True)


def move_partition(warehouse: Warehouse, table: CatalogTable, spec: Spec, place: str) -> None:
    """SET LOCATION. No file moves."""

    def make(change: _Change, staging: str) -> None:
        if not (folders := change.matching(spec)):
            raise errors.partition_not_found(table.name, table.describe(spec))
        at_home = place == joined(table.record.location, folders[0])
        warehouse.metastore.change_partitions(table.record.id, {folders[0]: None if at_home else place}, folders[1:])

    _change(warehouse, table, "SET LOCATION", make, files=False)
