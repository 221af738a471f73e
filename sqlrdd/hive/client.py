"""The connection to a Hive Metastore. No call here lets the server delete files."""

from __future__ import annotations

import getpass
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import thriftpy2
from thriftpy2.protocol import TBinaryProtocolFactory
from thriftpy2.thrift import TApplicationException, TClient, TException
from thriftpy2.transport import TBufferedTransportFactory, TSocket

from sqlrdd.errors import metastores as errors
from sqlrdd.errors import storage
from sqlrdd.settings import metastores as settings
from sqlrdd.settings.setting import Conf

wire: Any = thriftpy2.load(os.path.join(os.path.dirname(__file__), "metastore.thrift"), "metastore_thrift")

_CONNECT_MS = 10_000
# Hive 3 will not even describe an insert-only table to a client that does not claim them. They are refused by name.
_CAPABILITIES = wire.Capabilities([2])
_NO_CONTEXT = wire.Context({})


class Client:
    def __init__(self, conf: Conf) -> None:
        conf = settings.unprefixed(conf)
        settings.check_plain_thrift(conf)
        self._servers = settings.URIS.read(conf)
        self._timeout_ms, self._batch = 1000 * settings.TIMEOUT.read(conf), settings.BATCH.read(conf)
        self.address = ",".join(f"thrift://{host}:{port}" for host, port in self._servers)
        self._connection: Any = None
        self._lock = threading.Lock()

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def database_names(self) -> list[str]:
        return sorted(self._call("get_all_databases"))

    def database(self, name: str) -> Any:
        return self._call("get_database", name)

    def create_database(self, database: Any) -> None:
        self._call("create_database", database, if_exists=storage.database_exists(database.name))

    def alter_database(self, database: Any) -> None:
        self._call("alter_database", database.name, database)

    def drop_database(self, name: str) -> None:
        self._call("drop_database", name, False, False)

    def table_names(self, database: str) -> list[str]:
        return sorted(self._call("get_all_tables", database)) if self.database(database) else []

    def table(self, database: str, name: str) -> Any:
        found = self._call("get_table_req", wire.GetTable(database, name, _CAPABILITIES))
        return found and found.table

    def tables(self, database: str) -> Iterator[Any]:
        for names in self._batches(self.table_names(database)):
            found = self._call("get_table_objects_by_name_req", wire.GetTables(database, names, _CAPABILITIES))
            yield from found.tables if found else ()

    def create_table(self, table: Any) -> None:
        self._call("create_table", table, if_exists=storage.table_exists(f"{table.database}.{table.name}"))

    def alter_table(self, database: str, name: str, table: Any) -> None:
        self._call("alter_table_with_environment_context", database, name, table, _NO_CONTEXT)

    def drop_table(self, table: Any) -> None:
        self._call("drop_table", table.database, table.name, False)

    def partition_names(self, table: Any) -> list[str]:
        return list(self._call("get_partition_names", table.database, table.name, -1))

    def partitions(self, table: Any, names: Sequence[str]) -> Iterator[Any]:
        """Those of `names` that exist."""
        for batch in self._batches(names):
            yield from self._call("get_partitions_by_names", table.database, table.name, batch) or ()

    def add_partitions(self, table: Any, partitions: Sequence[Any]) -> None:
        for batch in self._batches(partitions):
            self._call("add_partitions_req", wire.AddPartitions(table.database, table.name, batch, True, False))

    def alter_partitions(self, table: Any, partitions: Sequence[Any]) -> None:
        for batch in self._batches(partitions):
            self._call("alter_partitions_with_environment_context", table.database, table.name, batch, _NO_CONTEXT)

    def drop_partitions(self, table: Any, names: Sequence[str]) -> None:
        for batch in map(wire.PartitionNames, self._batches(names)):
            self._call(
                "drop_partitions_req", wire.DropPartitions(table.database, table.name, batch, False, True, False)
            )

    def _batches[T](self, items: Sequence[T]) -> Iterator[list[T]]:
        return (list(items[at : at + self._batch]) for at in range(0, len(items), self._batch))

    def _call(self, method: str, *arguments: Any, if_exists: Exception | None = None) -> Any:
        """None if the object is missing. A read is tried again on a new connection; a change may have been made."""
        with self._lock:
            may_retry = self._connection is not None and method.startswith("get_")
            while True:
                if self._connection is None:
                    self._connection = self._connect()
                try:
                    return getattr(self._connection, method)(*arguments)
                except wire.Missing:
                    return None
                except (wire.Exists, wire.Refused, TApplicationException) as cause:
                    refusal = errors.hive_refused(self.address, cause.message or cause)
                    raise (isinstance(cause, wire.Exists) and if_exists) or refusal from None
                except BaseException as cause:
                    self.close()  # Else the rest of this answer would be taken for the next one.
                    if not isinstance(cause, TException | OSError):
                        raise
                    if not may_retry or isinstance(cause, TimeoutError):
                        raise errors.hive_lost(self.address, cause) from None
                    may_retry = False

    def _connect(self) -> Any:
        """To the first server that answers."""
        for host, port in self._servers:
            self._socket = TSocket(host, port, socket_timeout=min(self._timeout_ms, _CONNECT_MS))
            transport, is_open = TBufferedTransportFactory().get_transport(self._socket), False
            try:
                transport.open()
                is_open, connection = True, TClient(wire.Metastore, TBinaryProtocolFactory().get_protocol(transport))
                with suppress(wire.Refused, TApplicationException):
                    connection.set_ugi(user_name(), [])  # So that the folders which the server makes are the user's.
            except (TException, OSError, UnicodeError) as cause:
                transport.close()
                failure = errors.hive_silent(self.address, cause) if is_open else errors.hive_down(self.address)
                continue
            self._socket.set_timeout(self._timeout_ms)
            return connection
        raise failure


def user_name() -> str:
    try:
        return os.environ.get("HADOOP_USER_NAME") or getpass.getuser()
    except KeyError, OSError:  # A container's user may have no name.
        return str(os.getuid())
