"""A metastore's SQLite file."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlrdd.catalog.store import BUSY_SECONDS, VERSION, Store
from sqlrdd.errors import storage as errors

_APPLICATION_ID = int.from_bytes(b"sqrd")


class SqliteStore(Store):
    clustered = "WITHOUT ROWID"
    partition_lists = "group_concat(folder, char(10)), json_group_object(folder, location) FILTER (WHERE location > '')"

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._connection: sqlite3.Connection | None = None

    @classmethod
    def in_memory(cls, name: str) -> SqliteStore:
        store = cls(name)
        store._connection = store._open(":memory:")
        return store

    @property
    def exists(self) -> bool:
        return self._connection is not None or os.path.exists(self.path)

    def executemany(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._connect().executemany(sql, rows)

    def _fetch(self, sql: str, parameters: Sequence[object]) -> list[Any]:
        return self._connect().execute(sql, parameters).fetchall()

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        if self._connection is None:
            os.makedirs(os.path.dirname(self.path), exist_ok=True)
        with self._connect() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as cause:
            raise errors.metastore_failed(self.path, cause) from None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = self._open(self.path)
        return self._connection

    def _open(self, path: str) -> sqlite3.Connection:
        # SQLite's default journal, unlike its write-ahead log, can be read from a read-only folder.
        connection = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        connection.execute("PRAGMA foreign_keys = ON")
        if self._migrations_after(self._version(connection)):
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                for statement in self._migrations_after(self._version(connection)):
                    connection.execute(statement)
                connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {VERSION}")
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        owner, version, objects = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if objects and owner != _APPLICATION_ID:
            raise errors.metastore_failed(self.path, "it is another program's database")
        return int(version)
