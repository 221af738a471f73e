"""A connection as PEP 249 describes it, for pandas and whatever else expects a database."""

from __future__ import annotations

import datetime
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, Self

from sqlrdd import errors
from sqlrdd.collector import with_rare_collections
from sqlrdd.rdd.conf import SparkConf
from sqlrdd.rdd.context import SparkContext
from sqlrdd.settings.warehouse import WAREHOUSE_DIR
from sqlrdd.sql import types
from sqlrdd.sql.conf import as_text
from sqlrdd.sql.exporting import streamed_tuples
from sqlrdd.sql.session import SparkSession

apilevel, threadsafety, paramstyle = "2.0", 1, "qmark"

Parameters = Sequence[Any] | Mapping[str, Any]


class Warning(Exception): ...


class Error(Exception):
    """If the engine refused something, its own exception is the `__cause__`."""


class InterfaceError(Error): ...


class DatabaseError(Error): ...


class DataError(DatabaseError): ...


class OperationalError(DatabaseError): ...


class IntegrityError(DatabaseError): ...


class InternalError(DatabaseError): ...


class ProgrammingError(DatabaseError): ...


class NotSupportedError(DatabaseError): ...


_ERRORS: list[tuple[Any, type[Error]]] = [
    (errors.UnsupportedOperationException | NotImplementedError, NotSupportedError),
    (errors.ArithmeticException | errors.NumberFormatException | errors.DateTimeException, DataError),
    (errors.AnalysisException | errors.IllegalArgumentException | TypeError | ValueError, ProgrammingError),
    (errors.PySparkException, OperationalError),
]


@contextmanager
def _standard_errors() -> Iterator[None]:
    try:
        yield
    except errors.PySparkException as error:
        raise next(kind for ours, kind in _ERRORS if isinstance(error, ours))(str(error)) from error


class _TypeCodes:
    """Equal to the `type_code` of each of its types."""

    def __init__(self, names: str) -> None:
        self._names = names.split()

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, str) and other.partition("(")[0] in self._names)

    def __hash__(self) -> int:
        return id(self)


STRING, BINARY, ROWID = _TypeCodes("string"), _TypeCodes("binary"), _TypeCodes("")
NUMBER = _TypeCodes("tinyint smallint int bigint float double decimal")
DATETIME = _TypeCodes("date time timestamp timestamp_ntz")

Date, Time, Timestamp, Binary = datetime.date, datetime.time, datetime.datetime, bytes
DateFromTicks, TimestampFromTicks = Date.fromtimestamp, Timestamp.fromtimestamp


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()


def connect(
    warehouse: str | os.PathLike[str] | SparkSession | None = None, conf: Mapping[str, Any] | None = None
) -> Connection:
    """To a warehouse's folder, in a session of its own; or to a session, whose views and functions it then sees."""
    options = {key: as_text(value) for key, value in (conf or {}).items()}
    with _standard_errors():
        if isinstance(warehouse, SparkSession):
            for key, value in options.items():
                warehouse.conf.set(key, value)
            return Connection(warehouse, owned=False)
        options |= {} if warehouse is None else {WAREHOUSE_DIR.key: os.fspath(warehouse)}
        shared = [(key, value) for key, value in options.items() if not key.startswith("spark.sql.")]
        return Connection(
            SparkSession._aside(SparkContext.getOrCreate(SparkConf().setAll(shared)), options), owned=True
        )


class Connection:
    """Each statement commits by itself."""

    def __init__(self, session: SparkSession, owned: bool) -> None:
        self.session, self._owned = session, owned
        self._is_closed = self._ran_command = False

    def _check_open(self) -> None:
        if self._is_closed:
            raise InterfaceError("The connection is closed.")

    def cursor(self) -> Cursor:
        self._check_open()
        return Cursor(self)

    def execute(self, operation: str, parameters: Parameters | None = None) -> Cursor:
        return self.cursor().execute(operation, parameters)

    def commit(self) -> None:
        self._check_open()
        self._ran_command = False

    def rollback(self) -> None:
        """There is nothing to undo after queries, and a command cannot be undone."""
        self._check_open()
        if self._ran_command:
            self._ran_command = False
            raise NotSupportedError("Each statement commits by itself. RESTORE TABLE undoes a write.")

    def close(self) -> None:
        if self._owned and not self._is_closed:
            self.session._engine.close()
        self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Cursor:
    """Rows are tuples, and are computed a partition at a time."""

    rowcount, lastrowid = -1, None

    def __init__(self, connection: Connection) -> None:
        self.connection, self.arraysize = connection, 1
        self.description: list[tuple[Any, ...]] | None = None
        self._rows: Iterator[tuple[Any, ...]] | None = None
        self._is_closed = False

    def _check_open(self) -> None:
        self.connection._check_open()
        if self._is_closed:
            raise InterfaceError("The cursor is closed.")

    def execute(self, operation: str, parameters: Parameters | None = None) -> Self:
        """A sequence fills in `?`, and a mapping `:name`."""
        self._check_open()
        self.description = self._rows = None
        with _standard_errors():
            frame = self.connection.session.sql(
                operation, dict(parameters) if isinstance(parameters, Mapping) else parameters
            )
            if frame.columns:
                self._rows = streamed_tuples(frame)
                self.description = list(map(_described, frame.schema))
            else:
                self.connection._ran_command = True
        return self

    def executemany(self, operation: str, seq_of_parameters: Iterable[Parameters]) -> Self:
        for parameters in seq_of_parameters:
            self.execute(operation, parameters)
        return self

    def _fetch(self, most: int | None) -> list[tuple[Any, ...]]:
        self._check_open()
        if self._rows is None:
            raise ProgrammingError("There are no rows to fetch: the last statement was no query, or it failed.")
        rows, self._rows = self._rows, None  # What is left after a failure must not look like the end.
        with _standard_errors(), with_rare_collections():
            fetched = list(islice(rows, most))
        self._rows = rows
        return fetched

    def fetchone(self) -> tuple[Any, ...] | None:
        return next(iter(self._fetch(1)), None)

    def fetchmany(self, size: int | None = None) -> list[tuple[Any, ...]]:
        return self._fetch(self.arraysize if size is None else size)

    def fetchall(self) -> list[tuple[Any, ...]]:
        return self._fetch(None)

    def setinputsizes(self, sizes: object) -> None:
        """Values need no room set aside."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Values need no room set aside."""

    def close(self) -> None:
        self._is_closed, self._rows = True, None

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.fetchone, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _described(field: types.StructField) -> tuple[Any, ...]:
    type = field.dataType
    digits = (type.precision, type.scale) if isinstance(type, types.DecimalType) else (None, None)
    return field.name, type.simpleString(), None, None, *digits, field.nullable
