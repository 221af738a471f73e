"""`SparkSession.tvf`: functions that give a table."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sqlrdd.sql import lacking
from sqlrdd.sql.column import Column, named_or_column, value_or_column
from sqlrdd.sql.dataframe import DataFrame
from sqlrdd.syntax.base import Expression
from sqlrdd.syntax.expressions import Function
from sqlrdd.syntax.queries import TableFunction

if TYPE_CHECKING:
    from sqlrdd.sql.session import SparkSession


class TableValuedFunction:
    """With `col("a").outer()` as an argument, each is for `lateralJoin`."""

    def __init__(self, sparkSession: SparkSession) -> None:
        self._session = sparkSession
        self.range: Callable[..., DataFrame] = sparkSession.range

    def _call(self, name: str, *args: Expression) -> DataFrame:
        return DataFrame._of(self._session, TableFunction(Function(name, args)))

    def explode(self, collection: Column) -> DataFrame:
        return self._call("explode", named_or_column(collection))

    def explode_outer(self, collection: Column) -> DataFrame:
        return self._call("explode_outer", named_or_column(collection))

    def posexplode(self, collection: Column) -> DataFrame:
        return self._call("posexplode", named_or_column(collection))

    def posexplode_outer(self, collection: Column) -> DataFrame:
        return self._call("posexplode_outer", named_or_column(collection))

    def inline(self, input: Column) -> DataFrame:
        return self._call("inline", named_or_column(input))

    def inline_outer(self, input: Column) -> DataFrame:
        return self._call("inline_outer", named_or_column(input))

    def json_tuple(self, input: Column, *fields: Column) -> DataFrame:
        return self._call("json_tuple", named_or_column(input), *map(value_or_column, fields))

    def stack(self, n: Column, *fields: Column) -> DataFrame:
        return self._call("stack", value_or_column(n), *map(named_or_column, fields))

    def sql_keywords(self) -> DataFrame:
        return self._call("sql_keywords")

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise lacking.in_class("TableValuedFunction", name)
