"""`SparkSession.read` and `DataFrame.write`. Their formats and options are those of SQL."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from sqlrdd.catalog.records import Buckets
from sqlrdd.catalog.schema_json import as_stored, fields_from_json
from sqlrdd.datatypes import Field, Struct
from sqlrdd.engine.guard import own_errors
from sqlrdd.engine.names import require_distinct, scan_of
from sqlrdd.errors import ParseException
from sqlrdd.errors import api as errors
from sqlrdd.errors.general import unsupported
from sqlrdd.parser.statements import parse_name, parse_schema, parse_type
from sqlrdd.rdd.rdd import RDD
from sqlrdd.settings.warehouse import DEFAULT_FORMAT
from sqlrdd.sql import lacking
from sqlrdd.sql.conf import as_text
from sqlrdd.sql.dataframe import DataFrame, checked_text
from sqlrdd.storage import filesystem
from sqlrdd.syntax import commands
from sqlrdd.syntax.queries import Bound
from sqlrdd.warehouse.formats import file_format, source_named
from sqlrdd.warehouse.path_tables import PathTable
from sqlrdd.warehouse.snapshots import consistent_reads
from sqlrdd.warehouse.staged import new_id

if TYPE_CHECKING:
    from sqlrdd.sql.session import SparkSession
    from sqlrdd.sql.types import StructType

Path = str | os.PathLike[str]
Paths = Path | Sequence[Path]
Names = str | Sequence[str]

_MODES = {"errorifexists": "error", "default": "error"} | {m: m for m in ("append", "overwrite", "error", "ignore")}


class _Optioned:
    def __init__(self, session: SparkSession) -> None:
        self._session, self._engine = session, session._engine
        self._format: str | None = None
        self._options: dict[str, str] = {}

    def format(self, source: str) -> Self:
        self._format = checked_text("source", source).lower()
        return self

    def option(self, key: str, value: Any) -> Self:
        self._options.pop(checked_text("key", key).lower(), None)
        if value is not None:
            self._options[key.lower()] = as_text(os.fspath(value) if isinstance(value, os.PathLike) else value)
        return self

    def options(self, **options: Any) -> Self:
        for key, value in options.items():
            self.option(key, value)
        return self

    def _given(self, format: str | None, options: dict[str, Any]) -> None:
        """Arguments that are None leave what was set before."""
        self.options(**{key: value for key, value in options.items() if value is not None})
        if format is not None:
            self.format(format)

    @property
    def _source(self) -> str:
        return source_named(self._format or DEFAULT_FORMAT.read(self._engine.conf))

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise lacking.in_class(type(self).__name__, name)


class DataFrameReader(_Optioned):
    """Paths are files, folders or globs. Folders named `key=value` give partition columns."""

    _columns: Sequence[Field] = ()

    def schema(self, schema: StructType | str) -> Self:
        from sqlrdd.sql.types import StructType

        if not isinstance(schema, str | StructType):
            raise errors.wrong_type("schema", schema, "a StructType or a str")
        fields = _parsed_fields(schema) if isinstance(schema, str) else fields_from_json(schema.jsonValue())
        require_distinct(field.name for field in fields)
        self._columns = [Field(field.name, as_stored(field.type)) for field in fields]
        return self

    def load(
        self,
        path: Paths | None = None,
        format: str | None = None,
        schema: StructType | str | None = None,
        **options: Any,
    ) -> DataFrame:
        self._given(format, options)
        if schema is not None:
            self.schema(schema)
        if path is not None and "path" in self._options:
            raise errors.two_paths()
        paths, conf = _paths(self._options.get("path") if path is None else path), self._engine.conf
        with own_errors(), consistent_reads():
            (chosen := file_format(self._source, self._options, conf)).check_options()
            return DataFrame(self._session, scan_of(PathTable(paths, chosen, conf, self._columns)))

    def parquet(self, *paths: Path, **options: Any) -> DataFrame:
        return self.load(paths, "parquet", **options)

    def orc(self, path: Paths, mergeSchema: bool | None = None, **options: Any) -> DataFrame:
        return self.load(path, "orc", mergeSchema=mergeSchema, **options)

    def text(
        self, paths: Paths, wholetext: bool | None = None, lineSep: str | None = None, **options: Any
    ) -> DataFrame:
        """A row for each line, or with `wholetext` for each file, in the column `value`."""
        return self.load(paths, "text", wholetext=wholetext, lineSep=lineSep, **options)

    def json(
        self, path: Paths | RDD[str] | DataFrame, schema: StructType | str | None = None, **options: Any
    ) -> DataFrame:
        return self.load(self._as_files(path), "json", schema, **options)

    def csv(
        self,
        path: Paths | RDD[str] | DataFrame,
        schema: StructType | str | None = None,
        sep: str | None = None,
        encoding: str | None = None,
        quote: str | None = None,
        escape: str | None = None,
        comment: str | None = None,
        header: bool | str | None = None,
        inferSchema: bool | str | None = None,
        **options: Any,
    ) -> DataFrame:
        options |= {"sep": sep, "encoding": encoding, "quote": quote, "escape": escape, "comment": comment}
        return self.load(self._as_files(path), "csv", schema, header=header, inferSchema=inferSchema, **options)

    def table(self, tableName: str) -> DataFrame:
        if self._options or self._columns:
            raise unsupported("Reading a table with options or a schema other than its own")
        return self._session.table(tableName)

    def _as_files(self, source: Paths | RDD[str] | DataFrame) -> Paths:
        """The lines of an RDD or a DataFrame are saved as one file, which lasts as long as the application."""
        if isinstance(source, DataFrame):
            if [type for _, type in source.dtypes] != ["string"]:
                raise errors.wrong_type("path", source, "a path, an RDD, or a DataFrame of one STRING column")
            folder = self._scratch_path()
            source.dropna().coalesce(1).write.text(folder, compression="none")  # One file, so only one header.
            return folder
        if not isinstance(source, RDD):
            return source
        with filesystem.writer(path := self._scratch_path()) as file:
            for line in source.toLocalIterator():
                file.write((line if isinstance(line, bytes) else str(line).encode()) + b"\n")
        return path

    def _scratch_path(self) -> str:
        """The only folder that a cluster's machines are known to share is the warehouse."""
        if not (context := self._engine.context).on_cluster:
            return os.path.join(context.scratch_folder, f"lines-{new_id()}")
        return self._engine.warehouse.scratch_path(owner=context)


class DataFrameWriter(_Optioned):
    """Every write is atomic: if it fails, what was there before is still there."""

    def __init__(self, df: DataFrame) -> None:
        super().__init__(df.sparkSession)
        self._plan, self._mode = df._plan, "error"
        self._partitioned_by: tuple[str, ...] = ()
        self._buckets = Buckets(0, ())
        self._df, self._clustered_by = df, tuple[str, ...]()

    def mode(self, saveMode: str | None) -> Self:
        """What to do if there is data already: append, overwrite, ignore, or error (the default)."""
        if saveMode is not None:
            if checked_text("saveMode", saveMode).lower() not in _MODES:
                raise errors.unknown_save_mode(saveMode, _MODES)
            self._mode = _MODES[saveMode.lower()]
        return self

    def partitionBy(self, *cols: Names) -> Self:
        self._partitioned_by = _names(cols)
        return self

    def bucketBy(self, numBuckets: int, col: Names, *cols: str) -> Self:
        if not isinstance(numBuckets, int):
            raise errors.wrong_type("numBuckets", numBuckets, "an int")
        self._buckets = self._buckets._replace(number=numBuckets, columns=_names([col, *cols]))
        return self

    def sortBy(self, col: Names, *cols: str) -> Self:
        self._buckets = self._buckets._replace(sorted_by=_names([col, *cols]))
        return self

    def clusterBy(self, *cols: Names) -> Self:
        """For files under a path: each has its rows in the order of those columns."""
        self._clustered_by = _names(cols)
        self._plan = self._df.sortWithinPartitions(*self._clustered_by)._plan
        return self

    def _refuse_clustering(self) -> None:
        if self._clustered_by:
            raise errors.not_implemented("clusterBy for a table")

    def save(
        self,
        path: Path | None = None,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: Names | None = None,
        **options: Any,
    ) -> None:
        from sqlrdd.engine.writes import save

        self._prepare(format, mode, partitionBy, options)
        if any(self._buckets):
            raise errors.writer_misuse("bucketBy and sortBy go only with saveAsTable")
        if self._clustered_by and self._partitioned_by:
            raise errors.writer_misuse("Give clusterBy or partitionBy, not both")
        if path is not None and "path" in self._options:
            raise errors.two_paths()
        [folder] = _paths([self._options.get("path") if path is None else path])
        with own_errors(), consistent_reads():
            chosen = file_format(self._source, self._options, self._engine.conf)
            save(self._engine, self._plan, folder, chosen, self._partitioned_by, self._mode)

    def parquet(
        self,
        path: Path,
        mode: str | None = None,
        partitionBy: Names | None = None,
        compression: str | None = None,
    ) -> None:
        self.save(path, "parquet", mode, partitionBy, compression=compression)

    def orc(
        self,
        path: Path,
        mode: str | None = None,
        partitionBy: Names | None = None,
        compression: str | None = None,
    ) -> None:
        self.save(path, "orc", mode, partitionBy, compression=compression)

    def json(self, path: Path, mode: str | None = None, compression: str | None = None, **options: Any) -> None:
        self.save(path, "json", mode, compression=compression, **options)

    def csv(
        self,
        path: Path,
        mode: str | None = None,
        compression: str | None = None,
        sep: str | None = None,
        **options: Any,
    ) -> None:
        self.save(path, "csv", mode, compression=compression, sep=sep, **options)

    def text(self, path: Path, compression: str | None = None, lineSep: str | None = None) -> None:
        self.save(path, "text", compression=compression, lineSep=lineSep)

    def insertInto(self, tableName: str, overwrite: bool | None = None) -> None:
        """Columns are matched by position."""
        self._refuse_clustering()
        if self._partitioned_by or any(self._buckets):
            raise errors.writer_misuse("insertInto takes the table's own partitions and buckets, so give none")
        overwrite = self._mode == "overwrite" if overwrite is None else overwrite
        self._insert(commands.Insert(parse_name(checked_text("tableName", tableName)), Bound(self._plan), overwrite))

    def saveAsTable(
        self,
        name: str,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: Names | None = None,
        **options: Any,
    ) -> None:
        """To append, columns are matched by name. To overwrite, the table gets this DataFrame's."""
        from sqlrdd.engine.writes import check_appendable

        self._prepare(format, mode, partitionBy, options)
        self._refuse_clustering()
        if self._buckets.sorted_by and not self._buckets.columns:
            raise errors.writer_misuse("sortBy goes only with bucketBy")
        create = commands.CreateTable(
            parse_name(checked_text("name", name)),
            commands.Storage(self._format, options=tuple(self._options.items())),
            partitioned_by=self._partitioned_by,
            buckets=self._buckets if self._buckets.columns else None,
            query=Bound(self._plan),
            if_not_exists=self._mode == "ignore",
            replacing=self._mode == "overwrite",
        )
        with own_errors():
            existing = self._engine.names.find_stored(create.name)
        if not existing or self._mode != "append":
            self._engine.execute(create)
            return
        check_appendable(self._engine, existing, create)
        self._insert(commands.Insert((existing.database, existing.name), Bound(self._plan), by_name=True))

    def _insert(self, command: commands.Insert) -> None:
        from sqlrdd.engine.writes import insert

        with own_errors(), consistent_reads():
            insert(self._engine, commands.Inserts((command,)), self._options)

    def _prepare(
        self, format: str | None, mode: str | None, partition_by: Names | None, options: dict[str, Any]
    ) -> None:
        self.mode(mode)._given(format, options)
        if partition_by is not None:
            self.partitionBy(partition_by)


def _parsed_fields(text: str) -> Sequence[Field]:
    try:
        return [Field(column.name, column.type) for column in parse_schema(text)]
    except ParseException:
        if text.lstrip().lower().startswith("struct") and isinstance(type := parse_type(text), Struct):
            return type.fields
        raise


def _names(given: Sequence[Names]) -> tuple[str, ...]:
    names = [name for each in given for name in (each if isinstance(each, list | tuple) else [each])]
    return tuple(checked_text("cols", name) for name in names)


def _paths(given: object) -> list[str]:
    paths: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    for path in paths or [None]:
        if not isinstance(path, str | os.PathLike):
            raise errors.wrong_type("path", path, "a path or a list of paths")
    return list(map(os.fspath, paths))
