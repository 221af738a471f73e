"""`SparkSession.read`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from sqlrdd.engine.guard import own_errors
from sqlrdd.engine.names import session_zone
from sqlrdd.errors import api as errors
from sqlrdd.plan.expressions import Attribute
from sqlrdd.plan.nodes import Plan, Scan
from sqlrdd.settings.warehouse import MERGE_SCHEMA
from sqlrdd.sql import lacking
from sqlrdd.sql.conf import as_text
from sqlrdd.sql.dataframe import DataFrame
from sqlrdd.warehouse.path_tables import parquet_table
from sqlrdd.warehouse.snapshots import consistent_reads

if TYPE_CHECKING:
    from sqlrdd.sql.session import SparkSession

Path = str | os.PathLike[str]


class DataFrameReader:
    """An option that a format does not have is an error."""

    def __init__(self, session: SparkSession) -> None:
        self._session, self._format = session, "parquet"
        self._options: dict[str, str] = {}

    def format(self, source: str) -> Self:
        self._format = source
        return self

    def option(self, key: str, value: Any) -> Self:
        self._options.pop(key.lower(), None)
        if value is not None:
            self._options[key.lower()] = as_text(value)
        return self

    def options(self, **options: Any) -> Self:
        for key, value in options.items():
            self.option(key, value)
        return self

    def load(self, path: Path | Sequence[Path] | None = None, format: str | None = None, **options: Any) -> DataFrame:
        self.options(**{key: value for key, value in options.items() if value is not None})
        format, given = (format or self._format).lower(), dict(self._options)
        paths = _paths(given.pop("path", None) if path is None else path)
        with own_errors(), consistent_reads():
            if format == "parquet":
                return DataFrame(self._session, self._parquet(paths, given))
        raise errors.not_implemented(f"The file format {format}")

    def parquet(self, *paths: Path, **options: Any) -> DataFrame:
        """Files, folders or globs. Folders named `key=value` give partition columns."""
        return self.load(paths, "parquet", **options)

    def table(self, tableName: str) -> DataFrame:
        _refuse(self._options)
        return self._session.table(tableName)

    def _parquet(self, paths: list[str], options: dict[str, str]) -> Plan:
        conf = dict(self._session._engine.conf)
        if "mergeschema" in options:
            conf[MERGE_SCHEMA.key] = options.pop("mergeschema")
        _refuse(options)
        table = parquet_table(paths, session_zone(conf), MERGE_SCHEMA.read(conf))
        columns = table.data_columns + table.partition_columns
        return Scan(table, tuple(Attribute.new(column.name, column.type) for column in columns))

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise lacking.in_class("DataFrameReader", name)


def _paths(given: object) -> list[str]:
    paths: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    for path in paths or [None]:
        if not isinstance(path, str | os.PathLike):
            raise errors.wrong_type("path", path, "a path or a list of paths")
    return list(map(os.fspath, paths))


def _refuse(options: dict[str, str]) -> None:
    if options:
        raise errors.not_implemented(f"The read option `{min(options)}`")
