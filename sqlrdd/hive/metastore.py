"""The catalog interface over a Hive Metastore.

Hive has the databases, and the tables that are live. What it has no place for is in a store of our own, which the base
class keeps: tables that are being created or have been dropped, the trash, and SQL functions. A table passes through
that store on its way into Hive and out of it, so that no crash loses its definition.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from sqlrdd.catalog.metastore import Metastore
from sqlrdd.catalog.records import DEFAULT_DATABASE, Database, Kind, State, Statistics, TableRecord, hadoop_path
from sqlrdd.catalog.store import Store
from sqlrdd.errors import PySparkException, storage
from sqlrdd.errors import metastores as errors
from sqlrdd.errors.general import unsupported
from sqlrdd.hive import reading, writing
from sqlrdd.hive.client import Client, user_name, wire
from sqlrdd.hive.columns import Evaluate
from sqlrdd.hive.parameters import without_counts
from sqlrdd.hive.partitions import HivePartitions, check_lengths
from sqlrdd.settings.metastores import HIVE_WAREHOUSE, unprefixed
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.warehouse import WAREHOUSE_DIR
from sqlrdd.storage import filesystem

_USER = 1


@dataclass
class _Outbox:
    """A transaction's changes to Hive. Hive cannot take any back, so they wait for its end."""

    changes: list[Callable[[], None]] = field(default_factory=list)
    dropped: dict[str, TableRecord] = field(default_factory=dict)
    dropped_databases: list[str] = field(default_factory=list)
    created: set[str] = field(default_factory=set)


class HiveMetastore(Metastore):
    def __init__(self, store: Store, conf: Conf, evaluate: Evaluate) -> None:
        super().__init__(store, "", home=None)
        self._hive, self._conf, self._evaluate = Client(conf), conf, evaluate
        self._names: dict[str, tuple[str, str]] = {}
        """Hive cannot find a table by our id."""
        self._outbox: _Outbox | None = None

    def close(self) -> None:
        self._hive.close()
        super().close()

    @contextmanager
    def transaction(self) -> Iterator[Store]:
        """It keeps out the drivers that share our own store, and no others."""
        with super().transaction() as store:
            if self._outbox:
                yield store
                return
            outbox = self._outbox = _Outbox()
            try:
                yield store
                for change in outbox.changes:
                    change()
            finally:
                self._outbox = None
        for record in outbox.dropped.values():
            if self._in_hive(record):
                self._hive.drop_table(record)
        for name in outbox.dropped_databases:
            self._hive.drop_database(name)
        self._publish_all(outbox.created)

    @contextmanager
    def _changing(self) -> Iterator[_Outbox]:
        with self.transaction():
            assert self._outbox
            yield self._outbox

    def folder_for_databases(self, warehouse: str) -> str:
        """Unless the user names a warehouse, Hive's: the others could not reach a folder beside this driver."""
        if WAREHOUSE_DIR.key in self._conf:
            return warehouse
        return filesystem.absolute(
            HIVE_WAREHOUSE.read(unprefixed(self._conf)) or self.database(DEFAULT_DATABASE).location
        )

    def database_names(self) -> list[str]:
        return self._hive.database_names()

    def find_database(self, name: str) -> Database | None:
        if not (found := self._hive.database(name)):
            return None
        location = found.location
        with suppress(PySparkException):  # Its tables may be on a file system that we do have.
            location = filesystem.absolute(location)
        return Database(name, location, found.comment or None, found.parameters or {})

    def add_database(self, database: Database) -> None:
        name, location, comment, properties = database
        self._hive.create_database(wire.Database(name, comment, hadoop_path(location), properties, user_name(), _USER))

    def alter_database(self, name: str, change: Callable[[Database], Database]) -> None:
        with self.transaction():
            new, stored = change(old := self.database(name)), self._hive.database(name)
            stored.comment, stored.parameters = new.comment, dict(new.properties)
            stored.location = stored.location if new.location == old.location else hadoop_path(new.location)
            self._hive.alter_database(stored)
            now = self.database(name)  # Hive before 3 passes over both without a word.
            if now.location != new.location or now.comment != (new.comment or None):
                what = "location" if now.location != new.location else "comment"
                raise unsupported(f"With this version of the Hive Metastore, changing a database's {what}")

    def remove_database(self, name: str) -> None:
        with self._changing() as outbox:
            super().remove_database(name)
            outbox.dropped_databases.append(name)

    def table_names(self, database: str) -> list[str]:
        gone = {table.name for table in self._being_dropped().values() if table.database == database}
        return sorted({*self._hive.table_names(database)} - gone | {*super().table_names(database)})

    def tables(self, database: str) -> list[TableRecord]:
        found = [*filter(None, map(self._record, self._hive.tables(database))), *super().tables(database)]
        return [table for _, table in sorted({table.name: table for table in found}.items())]

    def find_table(self, database: str, name: str) -> TableRecord | None:
        return super().find_table(database, name) or self._record(self._hive.table(database, name))

    def with_id(self, id: str, state: State | None = State.LIVE) -> TableRecord | None:
        if (own := super().with_id(id, state)) or state not in (State.LIVE, None):
            return own
        if id not in self._names:  # Only a log that a crash left unfinished names a table that was not looked up.
            for database in self.database_names():
                self._names |= {reading.id_of(table): (database, table.name) for table in self._hive.tables(database)}
        found = self._record(self._hive.table(*self._names[id])) if id in self._names else None
        return found if found and found.id == id else None

    def pending_tables(self) -> list[TableRecord]:
        self._publish_all(set())
        return super().pending_tables()

    def unsettled_tables(self) -> list[TableRecord]:
        """Their folders will be cleared away, so not one that Hive has given to a live table."""
        found = []
        for record in super().unsettled_tables():
            live = self._record(self._hive.table(record.database, record.name))
            if not live or not (live.id == record.id or live.location == record.location or live.refusal):
                found.append(record)
            elif live.id != record.id:
                self.forget_table(record)
        return found

    def check_table(self, table: TableRecord) -> None:
        reading.record_of(writing.table_of(table), self._conf, self._evaluate).served()

    def add_table(self, table: TableRecord, state: State) -> None:
        with self._changing() as outbox:
            self.check_table(table)
            super().add_table(table, state)
            outbox.created.add(table.id)

    def alter_table(self, table: TableRecord, change: Callable[[TableRecord], TableRecord]) -> TableRecord:
        with self._changing() as outbox:
            if super().with_id(table.id) or not (old := self.with_id(table.id)):
                return super().alter_table(table, change)
            if (new := change(old.served())) == old:
                return new
            if new.qualified_name != old.qualified_name:
                self._check_name(new)
            self.check_table(new)
            if writing.can_alter(old, new):
                outbox.changes.append(partial(self._alter, old, new))
                return new
            self._take_over(old)  # Hive's table is dropped and made again when the transaction has ended.
            self._store.execute("UPDATE tables SET state = ? WHERE id = ?", (State.LIVE, old.id))
            return super().alter_table(old, lambda _: new)

    def set_state(self, table: TableRecord, state: State, expires: float | None = None) -> None:
        with self._changing() as outbox:
            if state is State.LIVE and super().with_id(table.id, State.CREATING):
                outbox.created.add(table.id)
            elif state is not State.LIVE and (live := self._record(self._in_hive(table))):
                if not super().with_id(table.id):
                    self._take_over(live.served())
                outbox.dropped[table.id] = live
            super().set_state(table, state, expires)

    def partition_folders(self, table: TableRecord) -> dict[str, str | None]:
        if self._is_own(table.id):
            return super().partitions(table)
        return dict.fromkeys(HivePartitions(self._hive, table).folders())

    def partition_places(self, table: TableRecord, folders: Iterable[str]) -> dict[str, str | None]:
        return {} if self._is_own(table.id) else HivePartitions(self._hive, table).places(folders)

    def partitions(self, table: TableRecord) -> dict[str, str | None]:
        folders = self.partition_folders(table)
        return folders | self.partition_places(table, folders)

    def change_partitions(self, table_id: str, added: Mapping[str, str | None], dropped: Iterable[str]) -> None:
        with self._changing() as outbox:
            outbox.changes.append(partial(self._change_partitions, table_id, added, list(dropped)))

    def check_partitions(self, table_id: str, folders: Iterable[str], places: Mapping[str, str]) -> None:
        """A commit that Hive will never take would block the table. Only adding them shows if it takes the places."""
        check_lengths(folders)
        if places:
            self.change_partitions(table_id, places, ())

    def note_write(self, table_id: str, folders: Iterable[str]) -> None:
        """Hive answers count(*) from the counts that it has, and Spark chooses joins by them."""
        if self._is_own(table_id) or not (record := self.with_id(table_id)):
            return
        HivePartitions(self._hive, record).set_statistics(dict.fromkeys(folders))
        with self.transaction():
            if (table := self._in_hive(record)) and (kept := without_counts(table.parameters)) != table.parameters:
                table.parameters = kept
                self._hive.alter_table(table.database, table.name, table)

    def partition_statistics(self, table: TableRecord, folder: str) -> Statistics | None:
        return HivePartitions(self._hive, table).statistics(folder)

    def set_partition_statistics(self, table: TableRecord, found: Mapping[str, Statistics]) -> None:
        HivePartitions(self._hive, table).set_statistics(found)

    def _record(self, table: Any) -> TableRecord | None:
        if not table or reading.id_of(table) in self._being_dropped():
            return None
        record = reading.record_of(table, self._conf, self._evaluate)
        self._names[record.id] = record.database, record.name
        return record

    def _being_dropped(self) -> dict[str, TableRecord]:
        return self._outbox.dropped if self._outbox else {}

    def _in_hive(self, record: TableRecord) -> Any:
        table = self._hive.table(record.database, record.name)
        return table if table and reading.id_of(table) == record.id else None

    def _is_own(self, id: str) -> bool:
        """Whether our own store has the truth about the table. It may have a row from a drop that Hive refused."""
        own = super().with_id(id, None)
        return bool(own and (super().with_id(id) or not self._in_hive(own)))

    def _take_over(self, record: TableRecord) -> None:
        """Copy a table from Hive into our own store."""
        partitions = self.partitions(record)
        super().forget_table(record)
        super().add_table(record, State.DROPPING)
        super().change_partitions(record.id, partitions, ())

    def _change_partitions(self, id: str, added: Mapping[str, str | None], dropped: list[str]) -> None:
        if self._is_own(id):
            super().change_partitions(id, added, dropped)
        elif (record := self.with_id(id)) and (table := self._in_hive(record)):
            HivePartitions(self._hive, record).change(table.storage, added, dropped)

    def _alter(self, old: TableRecord, new: TableRecord) -> None:
        if not (table := self._in_hive(old)):
            raise storage.table_was_dropped(old.qualified_name)
        partitions = HivePartitions(self._hive, old)
        if old.pending and not new.pending:
            partitions.follow(old.pending)
        if new.serde and (old.serde, old.options) != (new.serde, new.options):
            before, after = (writing.table_of(replace(each, location=old.location)).storage for each in (old, new))
            partitions.edit(partitions.folders(), lambda _, each: writing.alter_storage(each.storage, before, after))
        if new.managed and new.name != old.name and new.location == old.location:
            # Hive would move the folder of a managed table, if the one that renames it does not.
            self._alter(old, external := replace(old, kind=Kind.EXTERNAL))
            self._alter(external, renamed := replace(new, kind=Kind.EXTERNAL))
            self._alter(renamed, new)
            return
        self._hive.alter_table(old.database, old.name, writing.altered(table, old, new))
        self._names[new.id] = new.database, new.name
        if old.unregistered and not new.unregistered:
            HivePartitions(self._hive, new).change(table.storage, dict.fromkeys(partitions.folders()), ())

    def _publish_all(self, created: set[str]) -> None:
        """Hand Hive the live tables of our own store, but for those whose folders are still on their way."""
        for id in [record.id for record in self._tables("state = ?", State.LIVE) if not record.pending]:
            failure = None
            with self._store.transaction() as store:
                if not (record := super().with_id(id)):
                    continue  # Another process has seen to it.
                try:
                    self._publish(record)
                    store.execute("DELETE FROM tables WHERE id = ?", (id,))
                except PySparkException as error:
                    failure = error
                    if error.condition != errors.UNREACHABLE:  # Else Hive may have it: the next change tries again.
                        state = State.CREATING if id in created else State.DROPPING
                        store.execute("UPDATE tables SET state = ? WHERE id = ?", (state, id))
                        if id in created and self._in_hive(record):  # It took the table, but not the partitions.
                            self._hive.drop_table(record)
            if failure:
                raise failure

    def _publish(self, record: TableRecord) -> None:
        """Doing this twice is the same as doing it once."""
        status = filesystem.status(record.location) if record.location else None
        table = writing.table_of(record, is_file=bool(status and not status.is_folder))
        if (earlier := self._record(self._in_hive(record))) and not writing.can_alter(earlier, record):
            self._hive.drop_table(earlier)
            earlier = None
        if not earlier:
            self._hive.create_table(table)
        self._names[record.id] = record.database, record.name
        HivePartitions(self._hive, record).change(table.storage, super().partitions(record), ())
