"""The entry to the Python API. Nothing heavy is imported until the executors have been told to start."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from sqlrdd.engine.configuration import STATIC, check
from sqlrdd.errors import api as errors
from sqlrdd.rdd.conf import SparkConf
from sqlrdd.rdd.context import SparkContext
from sqlrdd.settings.engine import EXECUTOR_MODULES
from sqlrdd.sql import lacking
from sqlrdd.sql.conf import RuntimeConfig, as_text

if TYPE_CHECKING:
    from sqlrdd.plan.expressions import Literal
    from sqlrdd.sql.dataframe import DataFrame
    from sqlrdd.sql.readwriter import DataFrameReader

_creating = threading.Lock()


class Builder:
    """Each method but `getOrCreate` returns the builder, so calls chain."""

    def __init__(self) -> None:
        self._options: dict[str, str] = {}

    def config(
        self,
        key: str | None = None,
        value: Any = None,
        conf: SparkConf | None = None,
        *,
        map: Mapping[str, Any] | None = None,
    ) -> Self:
        pairs = [*(conf.getAll() if conf else []), *(map or {}).items(), *([(key, value)] if key else [])]
        self._options |= {name: as_text(given) for name, given in pairs if given is not None}
        return self

    def master(self, master: str) -> Self:
        return self.config("spark.master", master)

    def appName(self, name: str) -> Self:
        return self.config("spark.app.name", name)

    def enableHiveSupport(self) -> Self:
        """Hive's statements and a lasting metastore are always there."""
        return self.config("spark.sql.catalogImplementation", "hive")

    def getOrCreate(self) -> SparkSession:
        """The live session with these settings applied, or a new one."""
        for key, value in self._options.items():
            check(key, value)
        with _creating:
            if session := SparkSession.getActiveSession():
                self._apply(session)
                return session
            context = SparkContext.getOrCreate(SparkConf().setAll(self._options.items()))
            return SparkSession(context, self._options)

    def _apply(self, session: SparkSession) -> None:
        for key, value in self._options.items():
            if key in STATIC and not key.startswith(("spark.sql.", "sqlrdd.metastore")):
                continue  # As in Spark, the running context keeps its executors.
            session.conf.set(key, value)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise lacking.in_class("Builder", name)


class _NewBuilder:
    def __get__(self, instance: object, owner: type) -> Builder:
        return Builder()


class SparkSession:
    """Settings, a current database and temporary views, over a SparkContext and a warehouse."""

    Builder = Builder
    builder = _NewBuilder()
    version = SparkContext.version
    """The release of Spark whose answers sqlrdd gives."""

    _active: ClassVar[SparkSession | None] = None

    def __init__(self, sparkContext: SparkContext, options: Mapping[str, Any] | None = None) -> None:
        sparkContext.start_executors(EXECUTOR_MODULES)
        from sqlrdd.engine.session import Session

        self.sparkContext, self._options = sparkContext, {key: as_text(v) for key, v in (options or {}).items()}
        names = {"spark.master": sparkContext.master, "spark.app.name": sparkContext.appName}
        self._engine = Session(sparkContext, dict(sparkContext.getConf().getAll()) | self._options | names)
        self.conf = RuntimeConfig(self._engine.configuration)
        SparkSession._active = SparkSession.getActiveSession() or self
        sparkContext.create_data_frame = self.createDataFrame

    @classmethod
    def getActiveSession(cls) -> SparkSession | None:
        return cls._active if cls._active and not cls._active.sparkContext.is_stopped else None

    @classmethod
    def active(cls) -> SparkSession:
        if session := cls.getActiveSession():
            return session
        raise errors.no_active_session()

    def newSession(self) -> SparkSession:
        """One with the same context and tables, but its own settings and temporary views."""
        return SparkSession(self.sparkContext, self._options)

    def sql(self, sqlQuery: str, args: object = None, **kwargs: object) -> DataFrame:
        """A command runs now. A query is checked now, and runs at each action. `args` fill in `?` or `:name`."""
        from sqlrdd.sql.dataframe import DataFrame, checked_text

        if kwargs:
            raise errors.not_implemented("SQL with {names} to format")
        statement = self._engine.parse(checked_text("sqlQuery", sqlQuery), () if args is None else _arguments(args))
        return DataFrame(self, self._engine.execute(statement))

    def range(self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None) -> DataFrame:
        """One BIGINT column, `id`."""
        from sqlrdd.sql.creation import range_plan
        from sqlrdd.sql.dataframe import DataFrame

        return DataFrame(self, range_plan(*((0, start) if end is None else (start, end)), step, numPartitions))

    def createDataFrame(
        self, data: Any, schema: Any = None, samplingRatio: float | None = None, verifySchema: bool = True
    ) -> DataFrame:
        """From rows, an RDD of them, or a pandas or Arrow table. Values are always checked against their types."""
        from sqlrdd.sql.creation import plan_of
        from sqlrdd.sql.dataframe import DataFrame
        from sqlrdd.warehouse.partitions import session_zone

        return DataFrame(self, plan_of(self.sparkContext, data, schema, samplingRatio, session_zone(self._engine.conf)))

    def table(self, tableName: str) -> DataFrame:
        from sqlrdd.parser.statements import parse_name
        from sqlrdd.sql.dataframe import DataFrame, checked_text
        from sqlrdd.syntax.queries import TableName

        return DataFrame(self, self._engine.execute(TableName(parse_name(checked_text("tableName", tableName)))))

    @property
    def read(self) -> DataFrameReader:
        from sqlrdd.sql.readwriter import DataFrameReader

        return DataFrameReader(self)

    def stop(self) -> None:
        self.sparkContext.stop()
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise lacking.in_class("SparkSession", name)


def _arguments(args: object) -> list[Literal] | dict[str, Literal]:
    from sqlrdd.sql.objects import literal

    if isinstance(args, dict):
        return {name: literal(value, name) for name, value in args.items()}
    if isinstance(args, list | tuple):
        return [literal(value, "args") for value in args]
    raise errors.wrong_type("args", args, "a list or a dict")
