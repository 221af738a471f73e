"""Goes back to an earlier version of a folder's files. That is a commit too, so it can be undone in its turn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlrdd.catalog.definitions import definition_of
from sqlrdd.catalog.records import TableRecord
from sqlrdd.errors import storage as errors
from sqlrdd.storage import filesystem
from sqlrdd.warehouse.folders import StoredFile
from sqlrdd.warehouse.intent_log import DROP, RESTORE, Entry, IntentLog
from sqlrdd.warehouse.staged import renamed_copies
from sqlrdd.warehouse.warehouse import Warehouse


def history(root: str) -> dict[int, Entry]:
    """The commits that have not expired, by version. In a store, earlier tables may have had the same folder."""
    log = IntentLog(root)
    expired = log.head().expired
    entries = dict(enumerate(log.entries_after(expired), expired + 1))
    table = entries[max(entries)].table if entries else ""
    ends = [version for version, entry in entries.items() if entry.operation == DROP and entry.table != table]
    return {version: entry for version, entry in entries.items() if version > max(ends, default=0)}


def restore(
    warehouse: Warehouse, root: str, table: TableRecord | None, version: int | None, moment: float | None
) -> None:
    """To a `version`, or to how things were at a `moment`. With neither, undo the last commit if it removed data."""
    log, name = IntentLog(root), table.qualified_name if table else root
    if not log.exists:
        raise errors.nothing_to_restore(name)
    with log.staging() as staging, warehouse.locked(table, log) if table else log.locked(warehouse.metastore) as now:
        entries = history(root)
        if not entries:
            raise errors.nothing_to_restore(name)
        first, last = min(entries) - 1, max(entries)
        if moment is not None:
            version = max((number for number, entry in entries.items() if entry.time <= moment), default=first)
        elif version is None:
            if not (entries[last].removed or entries[last].dropped_partitions or entries[last].definitions):
                raise errors.nothing_to_restore(name)
            version = last - 1
        first += entries[first + 1].operation == "CREATE TABLE"
        if not first <= version <= last:
            raise errors.no_such_version(name, version, first, last)
        undone = [entry for number, entry in entries.items() if number > version]
        entry = _undoing(warehouse.entry(RESTORE, table), undone, name)
        if now:
            entry = _for_table(entry, undone, now, warehouse)
        _check_shelved(log, entry, name)
        if log.is_remote:
            warehouse.commit(log, replace(entry, added=from_shelf(log, entry.added, staging)), staging)
        else:
            warehouse.commit(log, entry, None)


def _check_shelved(log: IntentLog, entry: Entry, name: str) -> None:
    def check(file: StoredFile) -> None:
        if not filesystem.exists(log.shelf_path(file)) or filesystem.exists(log.path_of(file, entry)):
            raise errors.cannot_restore(name, f"{log.path_of(file, entry)} was deleted or rewritten from outside")

    filesystem.each(check, entry.added, log.root)


def from_shelf(log: IntentLog, files: Sequence[StoredFile], staging: str) -> tuple[StoredFile, ...]:
    return tuple(renamed_copies(staging, [(log.shelf_path(file), file.path, file.size) for file in files]))


def _undoing(blank: Entry, undone: Sequence[Entry], name: str) -> Entry:
    back: set[StoredFile] = set()
    away: set[StoredFile] = set()
    places: dict[str, str | None] = {}
    for entry in reversed(undone):
        back, away = (
            back.difference(entry.added).union(set(entry.removed) - away),
            away.difference(entry.removed).union(set(entry.added) - back),
        )
        for folder in entry.folders:
            if places.setdefault(folder, entry.places.get(folder)) != entry.places.get(folder):
                raise errors.cannot_restore(name, f"the partition {folder} has had two locations")
    placed = {folder: place for folder, place in places.items() if place}
    return replace(blank, added=tuple(sorted(back)), removed=tuple(sorted(away)), places=placed)


def _for_table(entry: Entry, undone: Sequence[Entry], table: TableRecord, warehouse: Warehouse) -> Entry:
    registered = warehouse.metastore.partitions(table)
    wanted, definitions = set(registered), entry.definitions
    for own in (each for each in reversed(undone) if each.table == table.id):
        wanted = wanted.difference(own.added_partitions).union(own.dropped_partitions)
        definitions = (definition_of(table), own.definitions[0]) if own.definitions else definitions
    for folder in entry.folders & registered.keys():
        if registered[folder] != entry.places.get(folder):
            raise errors.cannot_restore(table.qualified_name, f"the partition {folder} has had two locations")
    added, dropped = sorted(wanted - registered.keys()), sorted(registered.keys() - wanted)
    return replace(entry, added_partitions=tuple(added), dropped_partitions=tuple(dropped), definitions=definitions)
