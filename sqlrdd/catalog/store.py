"""The metastore's SQLite file: its schema, its version, and transactions shared between processes."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from sqlrdd.errors import storage as errors

_APPLICATION_ID = int.from_bytes(b"sqrd")
_BUSY_SECONDS = 60

# The file's `user_version` counts the steps it has been through. A released step never changes: add another.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE TABLE databases (name TEXT PRIMARY KEY, location TEXT NOT NULL, comment TEXT,"
        " properties TEXT NOT NULL)",
        "CREATE TABLE tables (id TEXT PRIMARY KEY, database TEXT NOT NULL, name TEXT NOT NULL, location TEXT NOT NULL,"
        " pending TEXT, definition TEXT NOT NULL, state TEXT NOT NULL, changed REAL NOT NULL, expires REAL NOT NULL)",
        "CREATE UNIQUE INDEX live_tables ON tables (database, name) WHERE state = 'live'",
        "CREATE INDEX tables_by_state ON tables (state, expires)",
        "CREATE INDEX pending_tables ON tables (pending) WHERE pending IS NOT NULL",
        "CREATE TABLE partitions (table_id TEXT NOT NULL REFERENCES tables ON DELETE CASCADE, folder TEXT NOT NULL,"
        " location TEXT, bytes INTEGER, rows INTEGER, PRIMARY KEY (table_id, folder)) WITHOUT ROWID",
        "CREATE TABLE functions (database TEXT NOT NULL, name TEXT NOT NULL, text TEXT NOT NULL,"
        " settings TEXT NOT NULL, PRIMARY KEY (database, name))",
        "CREATE TABLE trash (location TEXT PRIMARY KEY, expires REAL NOT NULL)",
    ),
)


class Store:
    """The file is made by the first transaction. Until then every query finds nothing."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock:
            if self._connection is None and not os.path.exists(self.path):
                return []
            try:
                return self._connect().execute(sql, parameters).fetchall()
            except sqlite3.Error as cause:
                raise errors.metastore_failed(self.path, cause) from None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """No other process writes until this ends, so what is read inside it stays true. They can be nested."""
        with self._lock:
            if self._connection and self._connection.in_transaction:
                yield self._connection
                return
            if self._connection is None:
                os.makedirs(os.path.dirname(self.path), exist_ok=True)
            try:
                with self._connect() as connection:
                    connection.execute("BEGIN IMMEDIATE")
                    yield connection
            except sqlite3.Error as cause:
                raise errors.metastore_failed(self.path, cause) from None

    def detach(self) -> None:
        """Go on with a copy in memory. The file is never changed again, or made."""
        copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        copy.execute("PRAGMA foreign_keys = ON")
        try:
            if os.path.exists(self.path):
                with closing(sqlite3.connect(self.path, _BUSY_SECONDS)) as original:
                    original.backup(copy)
            self._migrate(copy)
        except sqlite3.Error as cause:
            raise errors.metastore_failed(self.path, cause) from None
        self.close()
        self._connection = copy

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            # SQLite's default journal, unlike its write-ahead log, can be read from a read-only folder.
            connection = sqlite3.connect(self.path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            connection.execute("PRAGMA foreign_keys = ON")
            if self._version(connection) < len(MIGRATIONS):
                self._migrate(connection)
            self._connection = connection
        return self._connection

    def _version(self, connection: sqlite3.Connection) -> int:
        owner, version, objects = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if objects and owner != _APPLICATION_ID:
            raise errors.metastore_failed(self.path, "it is another program's database")
        if version > len(MIGRATIONS):
            raise errors.newer_format(self.path, version, len(MIGRATIONS))
        return int(version)

    def _migrate(self, connection: sqlite3.Connection) -> None:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for step in MIGRATIONS[self._version(connection) :]:
                for statement in step:
                    connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
