"""Databases, tables and partitions, as rows of the store. Nothing here touches a table's files."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterable
from functools import lru_cache

from sqlrdd.catalog.records import DEFAULT_DATABASE, Database, State, TableRecord
from sqlrdd.catalog.schema_json import comments_from_json, fields_from_json, fields_to_json
from sqlrdd.catalog.store import Store
from sqlrdd.errors import storage as errors

_TABLES = "SELECT id, database, name, location, definition FROM tables WHERE "


class Metastore:
    """Locations under `home` are kept relative to the file, so that `home` can be moved or copied whole."""

    def __init__(self, path: str, warehouse: str, home: str | None) -> None:
        self._store = Store(path)
        self._folder, self._home = os.path.dirname(path), home
        self._default = Database(DEFAULT_DATABASE, warehouse, "default database", {})

    def close(self) -> None:
        self._store.close()

    def database_names(self) -> list[str]:
        return sorted([DEFAULT_DATABASE, *(name for (name,) in self._store.query("SELECT name FROM databases"))])

    def find_database(self, name: str) -> Database | None:
        if name == DEFAULT_DATABASE:
            return self._default
        rows = self._store.query("SELECT location, comment, properties FROM databases WHERE name = ?", name)
        for location, comment, properties in rows:
            return Database(name, _absolute(self._folder, location), comment, json.loads(properties))
        return None

    def database(self, name: str) -> Database:
        if database := self.find_database(name):
            return database
        raise errors.database_not_found(name, self.database_names())

    def add_database(self, database: Database) -> None:
        with self._store.transaction() as store:
            if self.find_database(database.name):
                raise errors.database_exists(database.name)
            row = database.name, self._stored(database.location), database.comment, json.dumps(database.properties)
            store.execute("INSERT INTO databases VALUES (?, ?, ?, ?)", row)

    def remove_database(self, name: str) -> None:
        with self._store.transaction() as store:
            if self.table_names(name):
                raise errors.database_not_empty(name)
            store.execute("DELETE FROM databases WHERE name = ?", (name,))

    def table_names(self, database: str) -> list[str]:
        rows = self._store.query("SELECT name FROM tables WHERE state = 'live' AND database = ? ORDER BY 1", database)
        return [name for (name,) in rows]

    def find_table(self, database: str, name: str) -> TableRecord | None:
        return next(iter(self._tables("state = 'live' AND database = ? AND name = ?", database, name)), None)

    def is_live(self, table: TableRecord) -> bool:
        return bool(self._store.query("SELECT 1 FROM tables WHERE id = ? AND state = 'live'", table.id))

    def unsettled_tables(self) -> list[TableRecord]:
        """Those being created or dropped, or left so by a crash."""
        return self._tables("state IN (?, ?)", State.CREATING, State.DROPPING)

    def tables_dropped_before(self, moment: float) -> list[TableRecord]:
        return self._tables("state = ? AND changed < ?", State.DROPPED, moment)

    def add_table(self, table: TableRecord, state: State) -> None:
        with self._store.transaction() as store:
            self._check_name(table)
            row = table.id, table.database, table.name, self._stored(table.location), _definition(table)
            store.execute("INSERT INTO tables VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, state, int(time.time())))

    def set_state(self, table: TableRecord, state: State) -> None:
        with self._store.transaction() as store:
            if state is State.LIVE:
                self._check_name(table)
            store.execute("UPDATE tables SET state = ?, changed = ? WHERE id = ?", (state, int(time.time()), table.id))

    def forget_table(self, table: TableRecord) -> None:
        with self._store.transaction() as store:
            store.execute("DELETE FROM tables WHERE id = ?", (table.id,))

    def partition_folders(self, table: TableRecord) -> list[str]:
        rows = self._store.query("SELECT folder FROM partitions WHERE table_id = ?", table.id)
        return [folder for (folder,) in rows]

    def change_partitions(self, table_id: str, added: Iterable[str], dropped: Iterable[str]) -> None:
        """Doing this twice is the same as doing it once."""
        with self._store.transaction() as store:
            store.executemany(
                "DELETE FROM partitions WHERE table_id = ? AND folder = ?", [(table_id, folder) for folder in dropped]
            )
            store.executemany(
                "INSERT OR IGNORE INTO partitions SELECT id, ? FROM tables WHERE id = ?",
                [(folder, table_id) for folder in added],
            )

    def _check_name(self, table: TableRecord) -> None:
        self.database(table.database)
        if self.find_table(table.database, table.name):
            raise errors.table_exists(table.qualified_name)

    def _tables(self, condition: str, *parameters: object) -> list[TableRecord]:
        return [_record(self._folder, *row) for row in self._store.query(_TABLES + condition, *parameters)]

    def _stored(self, location: str) -> str:
        at_home = self._home and os.path.commonpath([self._home, location]) == self._home
        return os.path.relpath(location, self._folder) if at_home else location


def _absolute(folder: str, location: str) -> str:
    return os.path.normpath(os.path.join(folder, location))


def _definition(table: TableRecord) -> str:
    return json.dumps(
        {
            "type": "MANAGED" if table.managed else "EXTERNAL",
            "provider": table.provider,
            "schema": fields_to_json(table.columns, table.column_comments),
            "partitionColumns": [column.name for column in table.partition_columns],
            "comment": table.comment,
            "options": table.options,
            "properties": table.properties,
            "created": table.created,
        }
    )


@lru_cache(maxsize=1024)
def _record(folder: str, id: str, database: str, name: str, location: str, definition: str) -> TableRecord:
    facts = json.loads(definition)
    columns = fields_from_json(facts["schema"])
    split = len(columns) - len(facts["partitionColumns"])
    return TableRecord(
        id,
        database,
        name,
        _absolute(folder, location),
        managed=facts["type"] == "MANAGED",
        provider=facts["provider"],
        data_columns=columns[:split],
        partition_columns=columns[split:],
        column_comments=comments_from_json(facts["schema"]),
        comment=facts["comment"],
        options=facts["options"],
        properties=facts["properties"],
        created=facts["created"],
    )
