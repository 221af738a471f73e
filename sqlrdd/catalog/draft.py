"""A metastore for trying statements out."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from sqlrdd.catalog.metastore import Metastore
from sqlrdd.catalog.records import State, TableRecord
from sqlrdd.catalog.sqlite import SqliteStore


class Draft(Metastore):
    """A copy in memory, which takes each table from `original` when it is first named, and never changes that."""

    def __init__(self, original: Metastore) -> None:
        super().__init__(SqliteStore.in_memory(original.path), "", home=None)
        self._original, self._copied = original, dict[str, TableRecord]()
        with self.transaction() as store:
            # A table, so that a transaction which fails takes back its notes along with its copies.
            store.execute("CREATE TABLE named (database TEXT, name TEXT, PRIMARY KEY (database, name))")
            for database in map(original.database, original.database_names()):
                self._put_database(database)
                for name in original.function_names(database.name):
                    if function := original.find_function(database.name, name):
                        self.save_function(database.name, name, *function)

    def close(self) -> None:
        self._original.close()
        super().close()

    def table_names(self, database: str) -> list[str]:
        return sorted({*self._unnamed(database), *super().table_names(database)})

    def tables(self, database: str) -> list[TableRecord]:
        self._copy(database, self._unnamed(database))
        return super().tables(database)

    def find_table(self, database: str, name: str) -> TableRecord | None:
        if not self._store.query("SELECT 1 FROM named WHERE database = ? AND name = ?", database, name):
            self._copy(database, [name])
        return super().find_table(database, name)

    def check_table(self, table: TableRecord) -> None:
        self._original.check_table(table)

    def partitions(self, table: TableRecord) -> dict[str, str | None]:
        return self._original.partitions(self._copied[table.id]) if table.id in self._copied else {}

    def _unnamed(self, database: str) -> set[str]:
        named = {name for (name,) in self._store.query("SELECT name FROM named WHERE database = ?", database)}
        return set(self._original.table_names(database)) - named

    def _copy(self, database: str, names: Iterable[str]) -> None:
        with self.transaction() as store:
            for name in names:
                store.execute("INSERT INTO named VALUES (?, ?)", (database, name))
                if table := self._original.find_table(database, name):
                    self._copied[table.id] = table
                    self.add_table(replace(table, pending=None), State.LIVE)  # Nothing here may call for moving files.
