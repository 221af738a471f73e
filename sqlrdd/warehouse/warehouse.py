"""Where the warehouse and the metastore are, and what every change to them shares: locks, recovery and the trash."""

from __future__ import annotations

import os
import re
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from typing import Any

from sqlrdd.catalog.metastore import Metastore
from sqlrdd.catalog.opening import open_metastore
from sqlrdd.catalog.records import TableRecord
from sqlrdd.errors import PySparkException, stores
from sqlrdd.errors import storage as errors
from sqlrdd.settings import warehouse as settings
from sqlrdd.settings.metastores import URIS, unprefixed
from sqlrdd.settings.setting import Conf
from sqlrdd.storage import access, filesystem
from sqlrdd.storage.filesystem import absolute
from sqlrdd.warehouse.folders import StoredFile, is_within
from sqlrdd.warehouse.intent_log import Entry, IntentLog
from sqlrdd.warehouse.staged import new_id

# The dots keep these apart from the folder of any table or database.
_DROPPED, _SCRATCH = "_sqlrdd.dropped", "_sqlrdd.scratch"

Stage = Callable[[str], list[StoredFile]]
"""Puts new files, such as a query's rows, into the staging folder that it is given."""


def checked_name(name: str) -> str:
    """Names become folders, so they can hold nothing that leads elsewhere."""
    if not re.fullmatch(r"\w{1,128}", name, re.ASCII):
        raise errors.invalid_name(name)
    return name


def finishing() -> AbstractContextManager[None]:
    """For the steps after a commit. The change has been made, so if they fail, they are left for the next process."""
    return suppress(OSError, PySparkException)


def settled(metastore: Metastore, record: TableRecord | None) -> TableRecord | None:
    """The record once its files agree with it. This waits for a live process's change, and finishes a dead one's."""
    while record and record.pending is not None:
        if record.pending:
            record = metastore.alter_table(record, _moved)
        else:
            with IntentLog(record.location).locked(metastore):
                record = metastore.alter_table(record, lambda now: replace(now, pending=now.pending or None))
    return record


def _moved(record: TableRecord) -> TableRecord:
    if record.pending and filesystem.exists(record.pending) and not filesystem.exists(record.location):
        filesystem.rename(record.pending, record.location)
        filesystem.sync(os.path.dirname(record.location))
    return replace(record, pending=None) if record.pending else record


def check_current(now: TableRecord | None, bound: TableRecord) -> TableRecord:
    if not now:
        raise errors.table_was_dropped(bound.qualified_name)
    if now is not bound and not now.stored_like(bound):
        raise errors.table_was_redefined(bound.qualified_name)
    return now


class Warehouse:
    """`conf` is read whenever it is needed, except for the places of the warehouse and the metastore."""

    def __init__(self, conf: Conf) -> None:
        self._conf = conf
        self.folder = absolute(settings.WAREHOUSE_DIR.read(conf))
        access.follow(conf)
        if filesystem.is_remote(self.folder) and not (settings.METASTORE.read(conf) or URIS.read(unprefixed(conf))):
            raise stores.warehouse_needs_metastore(self.folder)
        self.metastore = open_metastore(conf, self.folder, absolute)

    @property
    def expiry(self) -> float:
        """Until when what is removed now is kept."""
        return time.time() + settings.TRASH_RETENTION.read(self._conf)

    def entry(self, operation: str, table: TableRecord | None, **changes: Any) -> Entry:
        return Entry(operation, table.id if table else "", time.time(), self.expiry, **changes)

    @contextmanager
    def locked(self, table: TableRecord, log: IntentLog) -> Iterator[TableRecord]:
        """Gives the table's record as it is now."""
        with log.locked(self.metastore):
            yield check_current(self.metastore.with_id(table.id), table)

    def commit(self, log: IntentLog, entry: Entry, staging: str | None) -> None:
        """Only while `log` is locked."""
        only_adds_partitions = not (entry.added or entry.removed or entry.dropped_partitions or entry.definitions)
        places = {each: entry.places[each] for each in entry.added_partitions if each in entry.places}
        self.metastore.check_partitions(entry.table, entry.added_partitions, places if only_adds_partitions else {})
        table = self.metastore.with_id(entry.table) if entry.definitions else None
        if table:
            self.metastore.alter_table(table, lambda now: replace(now, pending=""))
        if entry.folders or entry.definitions:
            log.commit(entry, staging, self.metastore)
        with finishing():
            if table:
                self.metastore.alter_table(table, lambda now: replace(now, pending=None))
            log.purge(self.metastore)

    def scratch_path(self, owner: object) -> str:
        """For a file or a folder that is deleted when `owner` is, or at exit."""

        def delete() -> None:
            with finishing():
                filesystem.delete(path)
                filesystem.remove_if_empty(folder)

        filesystem.make_folder(folder := f"{self.folder}/{_SCRATCH}")
        path = f"{folder}/{new_id()}"
        weakref.finalize(owner, delete)
        return path

    def trash_of(self, table: TableRecord) -> str:
        """Where a dropped table's folder is kept: on its own file system, so that one rename takes it there."""
        inside = is_within(table.location, self.folder)
        return f"{self.folder if inside else os.path.dirname(table.location)}/{_DROPPED}/{table.id}"

    def forget(self, table: TableRecord) -> None:
        if table.managed and (log := IntentLog(table.location)).is_remote:
            log.delete_shelved(file for entry in log.entries_of(table.id) for file in entry.removed)
        elif table.managed:
            filesystem.delete(self.trash_of(table))
        self.metastore.forget_table(table)

    def purge(self) -> None:
        """Delete all trash whose time is up. Not while any table is locked."""
        for table in self.metastore.expired_tables():
            with finishing():
                self.forget(table)
        for log in map(IntentLog, self.metastore.expired_trash()):
            with finishing():
                if not log.exists:
                    self.metastore.note_trash(log.root, None)
                    continue
                with log.locked(self.metastore):
                    log.purge(self.metastore)
