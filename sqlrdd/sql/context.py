"""The entry points of Spark 1, which PySpark still has."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from sqlrdd.sql.session import SparkSession

if TYPE_CHECKING:
    from sqlrdd.rdd.context import SparkContext
    from sqlrdd.sql.dataframe import DataFrame

_OF_THE_CATALOG = (
    "cacheTable",
    "clearCache",
    "createExternalTable",
    "refreshTable",
    "registerFunction",
    "uncacheTable",
)


class SQLContext:
    """A SparkSession, with the old names for some of its methods and its catalog's."""

    def __init__(self, sparkContext: SparkContext, sparkSession: SparkSession | None = None) -> None:
        self.sparkSession = sparkSession or SparkSession.getActiveSession() or SparkSession(sparkContext)

    @classmethod
    def getOrCreate(cls, sc: SparkContext) -> Self:
        return cls(sc)

    def newSession(self) -> Self:
        return type(self)(self.sparkSession.sparkContext, self.sparkSession.newSession())

    def setConf(self, key: str, value: str | int | bool) -> None:
        self.sparkSession.conf.set(key, value)

    def getConf(self, key: str, *defaultValue: str | None) -> str | None:
        return self.sparkSession.conf.get(key, *defaultValue)

    def registerDataFrameAsTable(self, df: DataFrame, tableName: str) -> None:
        df.createOrReplaceTempView(tableName)

    def dropTempTable(self, tableName: str) -> None:
        self.sparkSession.catalog.dropTempView(tableName)

    def tableNames(self, dbName: str | None = None) -> list[str]:
        return [table.name for table in self.sparkSession.catalog.listTables(dbName)]

    def __getattr__(self, name: str) -> Any:
        session = object.__getattribute__(self, "sparkSession")
        return getattr(session.catalog if name in _OF_THE_CATALOG else session, name)


class HiveContext(SQLContext):
    pass
