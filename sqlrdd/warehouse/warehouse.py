"""Every change to databases and tables, made so that the metastore and the files agree after any crash."""

from __future__ import annotations

import os
import re
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from sqlrdd.catalog.metastore import Metastore
from sqlrdd.catalog.records import DEFAULT_DATABASE, Database, State, TableRecord
from sqlrdd.errors import PySparkException
from sqlrdd.errors import storage as errors
from sqlrdd.settings import warehouse as settings
from sqlrdd.settings.setting import Conf
from sqlrdd.warehouse.folders import StoredFile, list_files, local_path, remove_if_empty, sync, visible_entries
from sqlrdd.warehouse.intent_log import HIDDEN_FOLDER, Entry, IntentLog
from sqlrdd.warehouse.partitions import find_folders, values_of
from sqlrdd.warehouse.snapshots import version_read
from sqlrdd.warehouse.tables import CatalogTable

# The dots keep these apart from the folder of any table or database.
_METASTORE_INSIDE = "_sqlrdd.catalog/metastore.db"
_DROPPED = "_sqlrdd.dropped"

Stage = Callable[[str], list[StoredFile]]
"""Runs a query, and writes its rows into the staging folder that it is given."""


class Overwrite(NamedTuple):
    """Besides the partitions that get rows, replace those that have the values `static` at those positions."""

    static: dict[int, Any]
    mode: str
    """What to do with those that get no rows: a value of spark.sql.sources.partitionOverwriteMode."""


def new_id() -> str:
    return os.urandom(16).hex()


def checked_name(name: str) -> str:
    """Names become folders, so they can hold nothing that leads elsewhere."""
    if not re.fullmatch(r"\w{1,128}", name, re.ASCII):
        raise errors.invalid_name(name)
    return name


class Warehouse:
    """`conf` is read whenever it is needed, except for the places of the warehouse and the metastore."""

    def __init__(self, conf: Conf) -> None:
        self._conf = conf
        self.folder = local_path(settings.WAREHOUSE_DIR.read(conf))
        if named := settings.METASTORE.read(conf):
            self.metastore = Metastore(local_path(named), self.folder, home=None)
        elif settings.WAREHOUSE_DIR.key in conf:
            self.metastore = Metastore(f"{self.folder}/{_METASTORE_INSIDE}", self.folder, home=self.folder)
        else:
            self.metastore = Metastore(local_path("catalog/metastore.db"), self.folder, home=os.getcwd())

    def create_database(self, database: Database) -> None:
        if self.metastore.find_database(database.name):
            raise errors.database_exists(database.name)
        os.makedirs(database.location, exist_ok=True)
        self.metastore.add_database(database)

    def drop_database(self, database: Database, cascade: bool) -> None:
        if database.name == DEFAULT_DATABASE:
            raise errors.dropping_default_database()
        for name in self.metastore.table_names(database.name) if cascade else ():
            if table := self.metastore.find_table(database.name, name):
                self.drop_table(table, purge=False)
        self.metastore.remove_database(database.name)
        remove_if_empty(database.location)

    def create_table(self, table: CatalogTable, stage: Stage | None) -> None:
        """The table can be named only once it has all its rows."""
        record, log = table.record, IntentLog(table.record.location)
        self._settle()
        if not record.managed and not stage:
            self.metastore.add_table(record, State.LIVE)
            return
        self._check_vacant(record)
        try:
            with log.staging(record.id) as staging:
                files = stage(staging) if stage else []
                with log.locked(self._register):
                    self._check_vacant(record)
                    if any(other.location == record.location for other in self.metastore.unsettled_tables()):
                        raise errors.location_in_use(record.qualified_name, record.location)
                    entry = self._entry("CREATE TABLE", table, files, (), None)
                    self.metastore.add_table(record, State.CREATING)
                    log.commit(entry, staging, self._register)
                    self.metastore.set_state(record, State.LIVE)
        except BaseException as error:
            log.remove_if_unused()
            if isinstance(error, PySparkException) and error.condition == errors.COMMIT_UNFINISHED and error.__cause__:
                raise error.__cause__ from None  # The files are committed, but the table is not.
            raise
        self._purge_dropped()

    def drop_table(self, record: TableRecord, purge: bool) -> None:
        """An external table's files stay. A managed table's folder goes to the trash, unless `purge`."""
        if not record.managed:
            self.metastore.set_state(record, State.DROPPED)
        else:
            with self._locked(record):
                self.metastore.set_state(record, State.DROPPING)
                self._clear_away(record)
        if purge:
            self._forget(record)
        self._purge_dropped()

    def insert(self, table: CatalogTable, stage: Stage, folder: str | None, overwrite: Overwrite | None) -> None:
        """`folder` is a partition that is to exist even if it gets no rows."""
        record, log = table.record, IntentLog(table.record.location)
        with log.staging(new_id()) as staging:
            files = stage(staging)
            with self._locked(record):
                operation = "INSERT OVERWRITE" if overwrite else "INSERT INTO"
                entry = self._entry(operation, table, files, [folder] if folder else (), overwrite)
                self._commit(log, entry, staging)

    def repair(self, table: CatalogTable, add: bool, drop: bool) -> None:
        """Register the partition folders that are there, or forget those that are not."""
        record, log = table.record, IntentLog(table.record.location)
        with log.staging(new_id()) as staging, self._locked(record):
            found = set(find_folders(record.location, record.partition_columns))
            registered = set(self.metastore.partition_folders(record))
            added, dropped = found - registered if add else (), registered - found if drop else ()
            entry = self._entry("REPAIR TABLE", table, [], added, None)
            self._commit(log, entry._replace(dropped_partitions=tuple(sorted(dropped))), staging)

    def _commit(self, log: IntentLog, entry: Entry, staging: str) -> None:
        if entry.added or entry.removed or entry.added_partitions or entry.dropped_partitions:
            log.commit(entry, staging, self._register)
        with suppress(OSError):  # The write has succeeded, and the next one will try this again.
            log.purge(settings.TRASH_RETENTION.read(self._conf))
            self._purge_dropped()

    def _entry(
        self,
        operation: str,
        table: CatalogTable,
        files: list[StoredFile],
        folders: Collection[str],
        overwrite: Overwrite | None,
    ) -> Entry:
        """The commit that adds `files` and `folders`. Only while the table is locked."""
        record = table.record

        def values(folder: str) -> tuple[Any, ...]:
            return values_of(folder, record.partition_columns, table.zone, record.location)

        written = {file.folder for file in files}.union(folders) if record.partition_columns else {""}
        written_values = set(map(values, written))  # This also refuses a folder that could not be read back.
        registered = set(self.metastore.partition_folders(record))
        replaced: set[str] = set()
        if overwrite:
            replaced = written | {folder for folder in registered if values(folder) in written_values}
            static = overwrite.static.items()
            others = {folder for folder in registered - replaced if all(values(folder)[i] == v for i, v in static)}
            if others and overwrite.mode == "safe":
                raise errors.overwrite_would_drop_partitions(table.name, len(others), min(others))
            if overwrite.mode == "static":
                replaced |= others
            self._check_unchanged(record, replaced)
        return Entry(
            operation,
            int(time.time()),
            record.id,
            added=tuple(files),
            removed=tuple(file for folder in sorted(replaced) for file in list_files(record.location, folder)),
            added_partitions=tuple(sorted(written - registered - {""})),
            dropped_partitions=tuple(sorted(replaced - written)),
        )

    @staticmethod
    def _check_unchanged(record: TableRecord, replaced: set[str]) -> None:
        """An overwrite with rows made from the table itself must not erase what was committed since it read them."""
        if (version := version_read(record.location)) is not None:
            for entry in IntentLog(record.location).entries_after(version):
                if any(file.folder in replaced for file in entry.added + entry.removed):
                    raise errors.concurrent_write(record.qualified_name)

    def _check_vacant(self, record: TableRecord) -> None:
        if self.metastore.find_table(record.database, record.name):
            raise errors.table_exists(record.qualified_name)
        if visible_entries(record.location):
            raise errors.location_in_use(record.qualified_name, record.location)

    @contextmanager
    def _locked(self, record: TableRecord) -> Iterator[None]:
        with IntentLog(record.location).locked(self._register):
            if not self.metastore.is_live(record):
                raise errors.table_was_dropped(record.qualified_name)
            yield

    def _register(self, entry: Entry) -> None:
        if entry.added_partitions or entry.dropped_partitions:
            self.metastore.change_partitions(entry.table, entry.added_partitions, entry.dropped_partitions)

    def _settle(self) -> None:
        """Clear away the tables that dead processes left half created or half dropped."""
        for record in self.metastore.unsettled_tables():
            if not os.path.isdir(f"{record.location}/{HIDDEN_FOLDER}"):
                self.metastore.set_state(record, State.DROPPED)
                continue
            with IntentLog(record.location).locked(self._register):
                if record in self.metastore.unsettled_tables():  # Else its process was alive, and has finished.
                    self._clear_away(record)

    def _clear_away(self, record: TableRecord) -> None:
        """Only while the table is locked."""
        if record.managed:
            trash = self._trash_of(record)
            os.makedirs(os.path.dirname(trash), exist_ok=True)
            if not os.path.exists(trash):
                os.rename(record.location, trash)
                sync(os.path.dirname(record.location))
        else:
            # The folder is the user's. Only the files that CREATE TABLE AS wrote, named after the table's id, are ours.
            log = IntentLog(record.location)
            files = tuple(file for file in list_files(record.location, "", nested=True) if record.id in file.path)
            folders = tuple(self.metastore.partition_folders(record))
            with log.staging(new_id()) as staging:
                entry = Entry("ROLLBACK", int(time.time()), record.id, removed=files, dropped_partitions=folders)
                log.commit(entry, staging, self._register)
        self.metastore.set_state(record, State.DROPPED)

    def _trash_of(self, record: TableRecord) -> str:
        """On the table's own file system, so that one rename takes it there."""
        inside = record.location.startswith(f"{self.folder}/")
        return f"{self.folder if inside else os.path.dirname(record.location)}/{_DROPPED}/{record.id}"

    def _purge_dropped(self) -> None:
        for record in self.metastore.tables_dropped_before(time.time() - settings.TRASH_RETENTION.read(self._conf)):
            self._forget(record)

    def _forget(self, record: TableRecord) -> None:
        shutil.rmtree(self._trash_of(record), ignore_errors=True)
        self.metastore.forget_table(record)
