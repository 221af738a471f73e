"""Databases, tables and partitions, as rows of the store. Nothing here touches a table's files."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import lru_cache

from sqlrdd.catalog.definitions import defined_by, definition_of
from sqlrdd.catalog.records import DEFAULT_DATABASE, Database, Kind, State, Statistics, TableRecord
from sqlrdd.catalog.store import Store
from sqlrdd.errors import storage as errors

_TABLES = "SELECT id, database, name, location, pending, definition FROM tables WHERE "


class Metastore:
    """Locations under `home` are kept relative to the file, so that `home` can be moved or copied whole."""

    def __init__(self, store: Store, warehouse: str, home: str | None) -> None:
        self._store = store
        self.path = self._store.path
        self._folder, self._home = os.path.dirname(self.path), home
        self._default = Database(DEFAULT_DATABASE, warehouse, "default database", {})

    def transaction(self) -> AbstractContextManager[Store]:
        return self._store.transaction()

    def close(self) -> None:
        self._store.close()

    def folder_for_databases(self, warehouse: str) -> str:
        return warehouse

    def database_names(self) -> list[str]:
        return sorted({DEFAULT_DATABASE, *(name for (name,) in self._store.query("SELECT name FROM databases"))})

    def find_database(self, name: str) -> Database | None:
        rows = self._store.query("SELECT location, comment, properties FROM databases WHERE name = ?", name)
        for location, comment, properties in rows:
            return Database(name, _absolute(self._folder, location), comment, json.loads(properties))
        return self._default if name == DEFAULT_DATABASE else None

    def database(self, name: str) -> Database:
        if database := self.find_database(name):
            return database
        raise errors.database_not_found(name, self.database_names())

    def add_database(self, database: Database) -> None:
        with self.transaction():
            if self.find_database(database.name):
                raise errors.database_exists(database.name)
            self._put_database(database)

    def alter_database(self, name: str, change: Callable[[Database], Database]) -> None:
        with self.transaction():
            self._put_database(change(self.database(name)))

    def remove_database(self, name: str) -> None:
        with self.transaction() as store:
            if self.table_names(name):
                raise errors.database_not_empty(name)
            store.execute("DELETE FROM databases WHERE name = ?", (name,))
            store.execute("DELETE FROM functions WHERE database = ?", (name,))

    def function_names(self, database: str) -> list[str]:
        return [name for (name,) in self._store.query("SELECT name FROM functions WHERE database = ?", database)]

    def find_function(self, database: str, name: str) -> tuple[str, dict[str, str]] | None:
        """The statement that made it, and the settings that it was made under."""
        rows = self._store.query("SELECT text, settings FROM functions WHERE database = ? AND name = ?", database, name)
        return next(((text, json.loads(settings)) for text, settings in rows), None)

    def save_function(self, database: str, name: str, text: str, conf: Mapping[str, str]) -> None:
        with self.transaction() as store:
            row = self.database(database).name, name, text, json.dumps(dict(conf))
            self.drop_function(database, name)
            store.execute("INSERT INTO functions VALUES (?, ?, ?, ?)", row)

    def drop_function(self, database: str, name: str) -> None:
        with self.transaction() as store:
            store.execute("DELETE FROM functions WHERE database = ? AND name = ?", (database, name))

    def table_names(self, database: str) -> list[str]:
        rows = self._store.query("SELECT name FROM tables WHERE state = 'live' AND database = ?", database)
        return sorted(name for (name,) in rows)

    def tables(self, database: str) -> list[TableRecord]:
        return sorted(self._tables("state = 'live' AND database = ?", database), key=lambda table: table.name)

    def find_table(self, database: str, name: str) -> TableRecord | None:
        return self._table("state = 'live' AND database = ? AND name = ?", database, name)

    def with_id(self, id: str, state: State | None = State.LIVE) -> TableRecord | None:
        return self._table("id = ? AND state = coalesce(?, state)", id, state)

    def last_dropped(self, database: str, name: str) -> tuple[TableRecord, float] | None:
        """With the time of the drop. Not one that has expired, whose files may be partly deleted."""
        sql = "SELECT id, changed FROM tables WHERE state = 'dropped' AND database = ? AND name = ? AND expires > ?"
        for id, changed in self._store.query(f"{sql} ORDER BY changed DESC", database, name, time.time()):
            if table := self.with_id(id, State.DROPPED):
                return table, changed
        return None

    def unsettled_tables(self) -> list[TableRecord]:
        """Those being created or dropped, or left so by a crash."""
        return self._tables("state IN (?, ?)", State.CREATING, State.DROPPING)

    def pending_tables(self) -> list[TableRecord]:
        return self._tables("pending IS NOT NULL")

    def expired_tables(self) -> list[TableRecord]:
        return self._tables("state = ? AND expires < ?", State.DROPPED, time.time())

    def check_table(self, table: TableRecord) -> None:
        """Refuse a definition that this kind of metastore cannot hold."""

    def add_table(self, table: TableRecord, state: State) -> None:
        with self.transaction() as store:
            if state is State.LIVE:
                self._check_name(table)
            row = table.id, *self._row(table), state, time.time()
            store.execute("INSERT INTO tables VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)", row)

    def alter_table(self, table: TableRecord, change: Callable[[TableRecord], TableRecord]) -> TableRecord:
        """`change` gets the record as it is now, so that two processes' changes both take effect."""
        with self.transaction() as store:
            if not (current := self.with_id(table.id)):
                raise errors.table_was_dropped(table.qualified_name)
            if (changed := change(current)).qualified_name != current.qualified_name:
                self._check_name(changed)
            sql = "UPDATE tables SET database = ?, name = ?, location = ?, pending = ?, definition = ? WHERE id = ?"
            store.execute(sql, (*self._row(changed), table.id))
        return changed

    def set_state(self, table: TableRecord, state: State, expires: float | None = None) -> None:
        """A dropped table is forgotten at the time `expires`."""
        with self.transaction() as store:
            if state is State.LIVE:
                self._check_name(table)
            sql = "UPDATE tables SET state = ?, changed = ?, expires = coalesce(?, expires) WHERE id = ?"
            store.execute(sql, (state, time.time(), expires, table.id))

    def forget_table(self, table: TableRecord) -> None:
        with self.transaction() as store:
            store.execute("DELETE FROM tables WHERE id = ?", (table.id,))

    def partitions(self, table: TableRecord) -> dict[str, str | None]:
        """For each partition's folder name, the place that it has been given instead, if any."""
        # As one row: a row for each of 20,000 partitions would take most of a query's time.
        sql = f"SELECT {self._store.partition_lists} FROM partitions WHERE table_id = ?"
        for folders, placed in self._store.query(sql, table.id):
            found: dict[str, str | None] = dict.fromkeys(folders.split("\n") if folders else ())
            return found | {folder: _absolute(self._folder, place) for folder, place in json.loads(placed).items()}
        return {}

    def partition_folders(self, table: TableRecord) -> dict[str, str | None]:
        """As `partitions`, but without the places that cost more than the names. `partition_places` has those."""
        return self.partitions(table)

    def partition_places(self, table: TableRecord, folders: Iterable[str]) -> dict[str, str | None]:
        return {}

    def change_partitions(self, table_id: str, added: Mapping[str, str | None], dropped: Iterable[str]) -> None:
        """Doing this twice is the same as doing it once."""
        with self.transaction() as store:
            store.executemany(
                "DELETE FROM partitions WHERE table_id = ? AND folder = ?",
                [(table_id, folder) for folder in (*dropped, *added)],
            )
            store.executemany(
                "INSERT INTO partitions SELECT id, ?, ?, NULL, NULL FROM tables WHERE id = ?",
                [(folder, place and self._stored(place), table_id) for folder, place in added.items()],
            )

    def check_partitions(self, table_id: str, folders: Iterable[str], places: Mapping[str, str]) -> None:
        """Refuse new partitions before they are committed. `places` are given if they are all of the commit."""

    def note_write(self, table_id: str, folders: Iterable[str]) -> None:
        """The files in these folders of a table have changed."""

    def partition_statistics(self, table: TableRecord, folder: str) -> Statistics | None:
        sql = "SELECT bytes, rows FROM partitions WHERE table_id = ? AND folder = ? AND bytes IS NOT NULL"
        return next((Statistics(bytes, rows, {}) for bytes, rows in self._store.query(sql, table.id, folder)), None)

    def set_partition_statistics(self, table: TableRecord, found: Mapping[str, Statistics]) -> None:
        with self.transaction() as store:
            store.executemany(
                "UPDATE partitions SET bytes = ?, rows = ? WHERE table_id = ? AND folder = ?",
                [(each.bytes, each.rows, table.id, folder) for folder, each in found.items()],
            )

    def expired_trash(self) -> list[str]:
        """The folders whose logs hold removed files that need be kept no longer."""
        rows = self._store.query("SELECT location FROM trash WHERE expires < ?", time.time())
        return [_absolute(self._folder, location) for (location,) in rows]

    def note_trash(self, location: str, expires: float | None) -> None:
        """`expires` is when the folder's oldest removed file may be deleted; None if it has none."""
        stored = self._stored(location)
        noted = self._store.query("SELECT expires FROM trash WHERE location = ?", stored)
        if self._store.exists and noted != ([(expires,)] if expires else []):
            with self.transaction() as store:
                store.execute("DELETE FROM trash WHERE location = ?", (stored,))
                if expires:
                    store.execute("INSERT INTO trash VALUES (?, ?)", (stored, expires))

    def _put_database(self, database: Database) -> None:
        row = database.name, self._stored(database.location), database.comment, json.dumps(database.properties)
        with self.transaction() as store:
            store.execute("DELETE FROM databases WHERE name = ?", (database.name,))
            store.execute("INSERT INTO databases VALUES (?, ?, ?, ?)", row)

    def _check_name(self, table: TableRecord) -> None:
        self.database(table.database)
        if self.find_table(table.database, table.name):
            raise errors.table_exists(table.qualified_name)

    def _tables(self, condition: str, *parameters: object) -> list[TableRecord]:
        return [_record(self._folder, *row) for row in self._store.query(_TABLES + condition, *parameters)]

    def _table(self, condition: str, *parameters: object) -> TableRecord | None:
        return next(iter(self._tables(condition, *parameters)), None)

    def _row(self, table: TableRecord) -> tuple[str | None, ...]:
        location = "" if table.kind is Kind.VIEW else self._stored(table.location)
        pending = table.pending and self._stored(table.pending)
        return table.database, table.name, location, pending, json.dumps(definition_of(table))

    def _stored(self, location: str) -> str:
        at_home = self._home and os.path.isabs(location) and os.path.commonpath([self._home, location]) == self._home
        return os.path.relpath(location, self._folder) if at_home else location


def _absolute(folder: str, location: str) -> str:
    is_relative = location and not os.path.isabs(location) and "://" not in location
    return os.path.normpath(os.path.join(folder, location)) if is_relative else location


@lru_cache(maxsize=1024)
def _record(
    folder: str, id: str, database: str, name: str, location: str, pending: str | None, definition: str
) -> TableRecord:
    place = {"location": _absolute(folder, location), "pending": pending and _absolute(folder, pending)}
    return defined_by(json.loads(definition), id=id, database=database, name=name, **place)
