"""A metastore in one schema of a PostgreSQL database, which any number of drivers share."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from sqlrdd.catalog.store import BUSY_SECONDS, VERSION, Store
from sqlrdd.errors import metastores as errors
from sqlrdd.errors import storage

_TAKE_TURN = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'sqlrdd')})"
_SESSION = (
    f"SET lock_timeout = '{BUSY_SECONDS}s';"
    # A driver whose machine vanishes in mid-transaction must not keep the others out for hours.
    "SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;"
    # Only at this level does a statement see what was committed during the wait for the lock.
    "SET default_transaction_isolation = 'read committed'"
)
_DEFAULTS = {
    "fallback_application_name": "sqlrdd",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}
_CONNECT_SECONDS = "10"


class PostgresStore(Store):
    """Writers take turns under one advisory lock, as SQLite's do under the file's. Readers never wait."""

    clustered = ""
    partition_lists = (
        'string_agg(folder, chr(10) ORDER BY folder COLLATE "C"),'
        " coalesce(json_object_agg(folder, location) FILTER (WHERE location > '')::text, '{}')"
    )

    def __init__(self, url: str, schema: str) -> None:
        self._schema = schema
        given = _parsed(url)
        user, port = f"{given['user']}@" if "user" in given else "", f":{given['port']}" if "port" in given else ""
        super().__init__(f"postgresql://{user}{given.get('host', '')}{port}/{given.get('dbname', '')}")
        patience = {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", _CONNECT_SECONDS)}
        self._parameters: dict[str, Any] = _DEFAULTS | patience | given | {"client_encoding": "utf8"}
        self._connection: psycopg.Connection[Any] | None = None
        self._ready = False

    @property
    def exists(self) -> bool:
        with self._lock, self._own_errors():
            if not self._ready and (version := self._version()):
                self._migrate() if version != VERSION else None
                self._ready = True
            return self._ready

    def executemany(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._connect().cursor().executemany(sql.replace("?", "%s"), rows)

    def _fetch(self, sql: str, parameters: Sequence[object]) -> list[Any]:
        return self._run(sql.replace("?", "%s"), parameters).fetchall()

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        if not self.exists:
            self._migrate()
        with self._turn():
            self._migrations_after(
                self._fetch("SELECT version FROM version", ())[0][0]
            )  # A newer sqlrdd may have come.
            yield

    @contextmanager
    def _turn(self) -> Iterator[None]:
        connection = self._run("BEGIN").connection
        try:
            connection.execute(_TAKE_TURN)
            yield
            if connection.info.transaction_status is not TransactionStatus.INTRANS:  # COMMIT would quietly roll back.
                raise storage.metastore_failed(self.path, "a step of the transaction failed")
            connection.execute("COMMIT")
        except BaseException:
            self.close()  # Which rolls back, whatever state an interrupt has left the connection in.
            raise

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except (psycopg.Error, UnicodeError) as cause:
            raise errors.server_failed(self.path, cause) from None

    def _run(self, sql: str, parameters: Sequence[object] = ()) -> psycopg.Cursor[Any]:
        """Outside a transaction, it survives a server that has restarted or dropped an idle connection."""
        was_idle = self._connection and self._connection.info.transaction_status is TransactionStatus.IDLE
        try:
            return self._connect().execute(sql, parameters)
        except psycopg.Error:
            if not (was_idle and self._connection and self._connection.broken):
                raise
        return self._connect().execute(sql, parameters)

    def _connect(self) -> psycopg.Connection[Any]:
        if self._connection is None or (self._connection.closed and not self._in_transaction):
            connection = psycopg.connect(autocommit=True, **self._parameters)
            connection.execute(f"SET search_path = {self._schema}; {_SESSION}")
            self._connection = connection
        return self._connection

    def _version(self) -> int:
        tables = {
            name for (name,) in self._fetch("SELECT tablename FROM pg_tables WHERE schemaname = ?", [self._schema])
        }
        if tables and "version" not in tables:
            raise storage.metastore_failed(self.path, f"its schema `{self._schema}` has another program's tables")
        return int(self._fetch(f"SELECT version FROM {self._schema}.version", ())[0][0]) if tables else 0

    def _migrate(self) -> None:
        with self._turn():
            connection = self._connect()
            if not (version := self._version()):
                # IF NOT EXISTS would need the right to create schemas, even where an administrator has made this one.
                if not self._fetch("SELECT 1 FROM pg_namespace WHERE nspname = ?", [self._schema]):
                    connection.execute(f"CREATE SCHEMA {self._schema}")
                connection.execute("CREATE TABLE version AS SELECT 0 AS version")
            for statement in self._migrations_after(version):
                connection.execute(statement)
            connection.execute("UPDATE version SET version = %s", (VERSION,))
        self._ready = True


def _parsed(url: str) -> dict[str, Any]:
    """libpq's complaints quote the URL, and it takes part of a password with `@` or `/` for the host or database."""
    try:
        given: dict[str, Any] = conninfo_to_dict(url)
    except psycopg.Error, UnicodeError:
        raise errors.invalid_postgres_url() from None
    address, _, rest = url.partition("://")[2].partition("/")
    is_cut = "@" in rest.partition("?")[0] or not set(given.get("port", "")) <= set("0123456789,")
    if address.count("@") > 1 or is_cut:
        raise errors.invalid_postgres_url()
    return given
