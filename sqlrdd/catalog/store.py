"""The SQL database behind a metastore: its schema, and transactions shared between processes."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from sqlrdd.errors import storage as errors

BUSY_SECONDS = 60
"""How long a transaction waits for its turn."""

# A store's version counts the steps it has been through. A released step never changes: add another.
_MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE TABLE databases (name TEXT PRIMARY KEY, location TEXT NOT NULL, comment TEXT,"
        " properties TEXT NOT NULL)",
        "CREATE TABLE tables (id TEXT PRIMARY KEY, database TEXT NOT NULL, name TEXT NOT NULL, location TEXT NOT NULL,"
        " pending TEXT, definition TEXT NOT NULL, state TEXT NOT NULL, changed DOUBLE PRECISION NOT NULL,"
        " expires DOUBLE PRECISION NOT NULL)",
        "CREATE UNIQUE INDEX live_tables ON tables (database, name) WHERE state = 'live'",
        "CREATE INDEX tables_by_state ON tables (state, expires)",
        "CREATE INDEX pending_tables ON tables (pending) WHERE pending IS NOT NULL",
        "CREATE TABLE partitions (table_id TEXT NOT NULL REFERENCES tables ON DELETE CASCADE, folder TEXT NOT NULL,"
        " location TEXT, bytes BIGINT, rows BIGINT, PRIMARY KEY (table_id, folder)) {clustered}",
        "CREATE TABLE functions (database TEXT NOT NULL, name TEXT NOT NULL, text TEXT NOT NULL,"
        " settings TEXT NOT NULL, PRIMARY KEY (database, name))",
        "CREATE TABLE trash (location TEXT PRIMARY KEY, expires DOUBLE PRECISION NOT NULL)",
    ),
)
VERSION = len(_MIGRATIONS)


class Store(ABC):
    """Statements are written once, with `?` for each parameter, in the SQL that SQLite and PostgreSQL share."""

    clustered: str
    """How a table is said to be stored in the order of its key."""
    partition_lists: str
    """Two aggregates over partitions: their folders as lines, and the JSON object of those with a location."""

    def __init__(self, path: str) -> None:
        self.path = path
        """A file, or a URL without its password."""
        self._lock, self._in_transaction = threading.RLock(), False
        self._connection: Any = None

    @property
    @abstractmethod
    def exists(self) -> bool:
        """The first transaction makes the schema. Until then every query finds nothing."""

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock, self._own_errors():
            return self._fetch(sql, parameters) if self.exists else []

    @contextmanager
    def transaction(self) -> Iterator[Store]:
        """No other process writes until this ends, so what is read inside it stays true. They can be nested."""
        with self._lock, self._own_errors():
            if self._in_transaction:
                yield self
                return
            with self._exclusive():
                self._in_transaction = True
                try:
                    yield self
                finally:
                    self._in_transaction = False

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> None:
        self.executemany(sql, [parameters])

    @abstractmethod
    def executemany(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """Only in a transaction."""

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    @abstractmethod
    def _fetch(self, sql: str, parameters: Sequence[object]) -> list[Any]: ...

    @abstractmethod
    def _exclusive(self) -> AbstractContextManager[None]:
        """A transaction of the one writer, with the schema up to date."""

    @abstractmethod
    def _own_errors(self) -> AbstractContextManager[None]:
        """Turns the driver's exceptions into ours."""

    def _migrations_after(self, version: int) -> list[str]:
        if version > VERSION:
            raise errors.newer_format(self.path, version, VERSION)
        return [statement.format(clustered=self.clustered) for step in _MIGRATIONS[version:] for statement in step]
