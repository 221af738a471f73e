"""The entry to the Python API. Nothing heavy is imported until the executors have been told to start."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from sqlrdd.collector import with_rare_collections
from sqlrdd.engine.configuration import STATIC, check
from sqlrdd.errors import api as errors
from sqlrdd.errors import core
from sqlrdd.rdd.conf import SparkConf
from sqlrdd.rdd.context import SparkContext
from sqlrdd.settings.engine import EXECUTOR_MODULES
from sqlrdd.sql import lacking
from sqlrdd.sql.conf import RuntimeConfig, as_text

if TYPE_CHECKING:
    from sqlrdd.sql.catalog import Catalog
    from sqlrdd.sql.dataframe import DataFrame
    from sqlrdd.sql.readwriter import DataFrameReader
    from sqlrdd.sql.tvf import TableValuedFunction
    from sqlrdd.sql.types import StructType
    from sqlrdd.sql.udf import UDFRegistration
    from sqlrdd.sql.udtf import UDTFRegistration


_creating = threading.Lock()


class Builder:
    """Each method but `getOrCreate` returns the builder, so calls chain."""

    __qualname__ = "SparkSession.Builder"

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
            if key in STATIC and not key.startswith("spark.sql.") and "metastore" not in key:
                continue  # As in Spark, the running context keeps its executors.
            session.conf.set(key, value)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise lacking.in_class("Builder", name)


class classproperty[T]:
    """A property of the class itself, computed at each use."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type) -> T:
        return self._compute(owner)


class SparkSession:
    """Settings, a current database and temporary views, over a SparkContext and a warehouse."""

    Builder = Builder
    builder = classproperty(lambda cls: Builder())
    version = SparkContext.version
    """The release of Spark whose answers sqlrdd gives."""

    _active: ClassVar[SparkSession | None] = None

    def __init__(self, sparkContext: SparkContext, options: Mapping[str, Any] | None = None) -> None:
        self._start(sparkContext, options)
        SparkSession._active = SparkSession.getActiveSession() or self
        sparkContext.create_data_frame = self.createDataFrame

    @classmethod
    def _aside(cls, sparkContext: SparkContext, options: Mapping[str, Any]) -> Self:
        """One that `getOrCreate` and `rdd.toDF` never find."""
        session = object.__new__(cls)
        session._start(sparkContext, options)
        return session

    def _start(self, sparkContext: SparkContext, options: Mapping[str, Any] | None) -> None:
        sparkContext.start_executors(EXECUTOR_MODULES)
        from sqlrdd.engine.session import Session

        self.sparkContext, self._options = sparkContext, {key: as_text(v) for key, v in (options or {}).items()}
        names = {"spark.master": sparkContext.master, "spark.app.name": sparkContext.appName}
        self._engine = Session(sparkContext, dict(sparkContext.getConf().getAll()) | self._options | names)
        self.conf = RuntimeConfig(self._engine.configuration)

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
        """A command runs now. A query is checked now, and runs at each action.

        `args` fill in `?` or `:name`. `kwargs` fill in `{name}`, each as a table, a column or a constant.
        """
        from sqlrdd.sql.dataframe import DataFrame, checked_text
        from sqlrdd.sql.formatting import arguments_of, formatted
        from sqlrdd.syntax.base import Query

        text, engine = checked_text("sqlQuery", sqlQuery), self._engine
        with with_rare_collections(), formatted(engine, text, kwargs) if kwargs else nullcontext(text) as text:
            statement = engine.prepare(text, () if args is None else arguments_of(engine, args))
            if isinstance(statement, Query):
                return DataFrame._of(self, statement)
            return DataFrame(self, engine.execute(statement))

    def range(self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None) -> DataFrame:
        """One BIGINT column, `id`."""
        from sqlrdd.sql.creation import range_plan
        from sqlrdd.sql.dataframe import DataFrame

        return DataFrame(self, range_plan(*((0, start) if end is None else (start, end)), step, numPartitions))

    def createDataFrame(
        self, data: Any, schema: Any = None, samplingRatio: float | None = None, verifySchema: bool = True
    ) -> DataFrame:
        """From rows, an RDD of them, or a table of pandas, NumPy or Arrow. `schema` is a type, its text, or names.

        Without `verifySchema`, a value of another class is taken if it means the same, as 1 does for a DOUBLE.
        """
        from sqlrdd.settings.sql import TIME_ZONE
        from sqlrdd.sql.creation import plan_of
        from sqlrdd.sql.dataframe import DataFrame, checked_text
        from sqlrdd.sql.schemas import declared_type, engine_type

        named = schema is None or isinstance(schema, list | tuple)
        declared = None if named else declared_type(schema, "schema")
        shape = [checked_text("schema", name) for name in schema or ()] if declared is None else engine_type(declared)
        plan = plan_of(self.sparkContext, data, shape, samplingRatio, verifySchema, TIME_ZONE.read(self._engine.conf))
        return DataFrame(self, plan, [field.metadata for field in getattr(declared, "fields", ())])

    def emptyDataFrame(self, schema: StructType | str) -> DataFrame:
        return self.createDataFrame([], schema)

    def table(self, tableName: str) -> DataFrame:
        from sqlrdd.parser.statements import parse_name
        from sqlrdd.sql.dataframe import DataFrame, checked_text
        from sqlrdd.syntax.queries import TableName

        return DataFrame._of(self, TableName(parse_name(checked_text("tableName", tableName))))

    @property
    def read(self) -> DataFrameReader:
        from sqlrdd.sql.readwriter import DataFrameReader

        return DataFrameReader(self)

    @cached_property
    def catalog(self) -> Catalog:
        from sqlrdd.sql.catalog import Catalog

        return Catalog(self)

    @property
    def tvf(self) -> TableValuedFunction:
        from sqlrdd.sql.tvf import TableValuedFunction

        return TableValuedFunction(self)

    @property
    def udf(self) -> UDFRegistration:
        from sqlrdd.sql.udf import UDFRegistration

        return UDFRegistration(self)

    @property
    def udtf(self) -> UDTFRegistration:
        from sqlrdd.sql.udtf import UDTFRegistration

        return UDTFRegistration(self)

    def addArtifacts(self, *path: str, pyfile: bool = False, archive: bool = False, file: bool = False) -> None:
        """Ship files to the executors. Exactly one of the flags says what they are."""
        if pyfile + archive + file != 1:
            raise core.invalid_argument("pyfile, archive and file", (pyfile, archive, file), "true for exactly one")
        context = self.sparkContext
        for each in path:
            (context.addPyFile if pyfile else context.addArchive if archive else context.addFile)(each)

    addArtifact = addArtifacts

    # Tags, by which one thread can cancel what another runs

    def _job_tag(self, tag: str) -> str:
        return f"spark-session-{id(self):x}-{tag}"

    def addTag(self, tag: str) -> None:
        """Mark the jobs that this thread runs from now on."""
        if not tag or "," in tag:
            raise core.invalid_argument("tag", tag, "some text without a comma")
        self.sparkContext.addJobTag(self._job_tag(tag))

    def removeTag(self, tag: str) -> None:
        self.sparkContext.removeJobTag(self._job_tag(tag))

    def getTags(self) -> set[str]:
        prefix = self._job_tag("")
        return {tag.removeprefix(prefix) for tag in self.sparkContext.getJobTags() if tag.startswith(prefix)}

    def clearTags(self) -> None:
        for tag in self.getTags():
            self.removeTag(tag)

    def interruptTag(self, tag: str) -> list[str]:
        """Cancel the running jobs with that tag, and give their ids."""
        tracker = self.sparkContext.statusTracker()
        jobs = set(tracker.getJobIdsForTag(self._job_tag(tag))).intersection(tracker.getActiveJobsIds())
        self.sparkContext.cancelJobsWithTag(self._job_tag(tag))
        return list(map(str, sorted(jobs)))

    def interruptAll(self) -> list[str]:
        """Cancel the running jobs of every session of the context, and give their ids."""
        jobs = self.sparkContext.statusTracker().getActiveJobsIds()
        self.sparkContext.cancelAllJobs()
        return list(map(str, jobs))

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
