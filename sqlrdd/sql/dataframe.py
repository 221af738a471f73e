"""A query's rows, computed when they are asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import combinations
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload
from urllib.parse import quote

from sqlrdd.catalog.records import hadoop_path
from sqlrdd.engine.guard import own_errors
from sqlrdd.engine.names import GLOBAL_TEMP
from sqlrdd.errors import api as errors
from sqlrdd.parser.statements import parse_name
from sqlrdd.plan.fingerprint import fingerprint
from sqlrdd.plan.nodes import Values
from sqlrdd.sql import lacking
from sqlrdd.sql.arguments import checked_number, checked_text, flattened
from sqlrdd.sql.caching import Caching, files_of
from sqlrdd.sql.column import Column, call
from sqlrdd.sql.combining import Combining
from sqlrdd.sql.conversion import rows_of_batches
from sqlrdd.sql.display import Display
from sqlrdd.sql.exporting import Exporting
from sqlrdd.sql.group import GroupedData
from sqlrdd.sql.mapping import Mapped
from sqlrdd.sql.missing import NO_VALUE, DataFrameNaFunctions, Names
from sqlrdd.sql.observation import Observation
from sqlrdd.sql.reshaping import Reshaping
from sqlrdd.sql.row import Row
from sqlrdd.sql.statistics import DataFrameStatFunctions, summary
from sqlrdd.storage.filesystem import is_remote
from sqlrdd.warehouse.snapshots import consistent_reads

if TYPE_CHECKING:
    from sqlrdd.rdd.rdd import RDD
    from sqlrdd.sql.readwriter import DataFrameWriter

__all__ = ["DataFrame", "DataFrameNaFunctions", "DataFrameStatFunctions", "checked_text"]


class DataFrame(Exporting, Mapped, Reshaping, Combining, Caching, Display):
    """Made by a SparkSession. Each action runs the query on its tables as they then are."""

    def groupBy(self, *cols: Any) -> GroupedData:
        return GroupedData(self, self._keys(flattened(cols)))

    groupby = groupBy

    def rollup(self, *cols: Any) -> GroupedData:
        keys = self._keys(flattened(cols))
        return GroupedData(self, keys, tuple([keys[:size] for size in range(len(keys), -1, -1)]), "RollUp")

    def cube(self, *cols: Any) -> GroupedData:
        keys = self._keys(flattened(cols))
        sets = [members for size in range(len(keys), -1, -1) for members in combinations(keys, size)]
        return GroupedData(self, keys, tuple(sets), "Cube")

    def groupingSets(self, groupingSets: Sequence[Sequence[Any]], *cols: Any) -> GroupedData:
        return GroupedData(self, self._keys(flattened(cols)), tuple(map(self._keys, groupingSets)), "GroupingSets")

    def agg(self, *exprs: Column | Mapping[str, str]) -> DataFrame:
        return self.groupBy().agg(*exprs)

    @cached_property
    def rdd(self) -> RDD[Row]:
        """The rows of the query on its tables as they are now. Its stages before the last run at once."""
        with own_errors(), consistent_reads():
            batches = self._engine.query(self._plan).to_rdd()
        return batches.mapPartitions(partial(rows_of_batches, self._fields))

    @property
    def write(self) -> DataFrameWriter:
        from sqlrdd.sql.readwriter import DataFrameWriter

        return DataFrameWriter(self)

    def createTempView(self, name: str) -> None:
        self._add_view(name, (), replacing=False)

    def createOrReplaceTempView(self, name: str) -> None:
        self._add_view(name, (), replacing=True)

    registerTempTable = createOrReplaceTempView

    def createGlobalTempView(self, name: str) -> None:
        self._add_view(name, (GLOBAL_TEMP,), replacing=False)

    def createOrReplaceGlobalTempView(self, name: str) -> None:
        self._add_view(name, (GLOBAL_TEMP,), replacing=True)

    def _add_view(self, name: str, qualifier: tuple[str, ...], replacing: bool) -> None:
        self._engine.names.add_view(parse_name(checked_text("name", name)), self._plan, qualifier, replacing)

    def take(self, num: int) -> list[Row]:
        return self.limit(num).collect()

    def first(self) -> Row | None:
        return next(iter(self.take(1)), None)

    @overload
    def head(self) -> Row | None: ...
    @overload
    def head(self, n: int) -> list[Row]: ...
    def head(self, n: int | None = None) -> Row | list[Row] | None:
        return self.first() if n is None else self.take(n)

    def count(self) -> int:
        return int(self.select(call("count", 1)).collect()[0][0])

    def tail(self, num: int) -> list[Row]:
        return self.offset(max(self.count() - checked_number("num", num), 0)).limit(num).collect()

    def isEmpty(self) -> bool:
        return not self.select().take(1)

    def foreach(self, f: Callable[[Row], object]) -> None:
        self.rdd.foreach(f)

    def foreachPartition(self, f: Callable[[Iterator[Row]], object]) -> None:
        self.rdd.foreachPartition(f)

    def toJSON(self, use_unicode: bool = True) -> RDD[Any]:
        """Each row as a JSON object: a str or, without `use_unicode`, bytes."""
        text = call("to_json", call("struct", self["*"]))
        return self.select(text if use_unicode else text.cast("binary")).rdd.map(itemgetter(0))

    def transform(self, func: Callable[..., DataFrame], *args: Any, **kwargs: Any) -> DataFrame:
        if not isinstance(result := func(self, *args, **kwargs), DataFrame):
            raise errors.wrong_type("the result of func", result, "a DataFrame")
        return result

    def observe(self, observation: Observation, *exprs: Column) -> Self:
        """The rows are kept at the first action, so that the observation is of just those that it saw."""
        if not isinstance(observation, Observation):
            raise errors.not_implemented("Observing by name, which is for listeners,")
        kept = self.localCheckpoint(eager=False)
        observation._watch(kept.agg(*exprs))
        return kept

    @property
    def na(self) -> DataFrameNaFunctions:
        return DataFrameNaFunctions(self)

    def dropna(self, how: str = "any", thresh: int | None = None, subset: Names = None) -> DataFrame:
        return self.na.drop(how, thresh, subset)

    def fillna(self, value: Any, subset: Names = None) -> DataFrame:
        return self.na.fill(value, subset)

    def replace(self, to_replace: Any, value: Any = NO_VALUE, subset: Names = None) -> DataFrame:
        return self.na.replace(to_replace, value, subset)

    @property
    def stat(self) -> DataFrameStatFunctions:
        return DataFrameStatFunctions(self)

    def describe(self, *cols: str | list[str]) -> DataFrame:
        return (self.select(*cols) if flattened(cols) else self).summary("count", "mean", "stddev", "min", "max")

    def summary(self, *statistics: str) -> DataFrame:
        return summary(self, flattened(statistics) or ["count", "mean", "stddev", "min", "25%", "50%", "75%", "max"])

    def approxQuantile(
        self, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float
    ) -> list[Any]:
        return self.stat.approxQuantile(col, probabilities, relativeError)

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        return self.stat.corr(col1, col2, method)

    def cov(self, col1: str, col2: str) -> float:
        return self.stat.cov(col1, col2)

    def crosstab(self, col1: str, col2: str) -> DataFrame:
        return self.stat.crosstab(col1, col2)

    def freqItems(self, cols: Sequence[str], support: float | None = None) -> DataFrame:
        return self.stat.freqItems(cols, support)

    @property
    def isStreaming(self) -> bool:
        return False

    def withWatermark(self, eventTime: str, delayThreshold: str) -> Self:
        """As in Spark, it changes nothing in a DataFrame that is not a stream."""
        self._column(checked_text("eventTime", eventTime))
        return self

    def isLocal(self) -> bool:
        return isinstance(self._relation.plan, Values)

    def inputFiles(self) -> list[str]:
        with own_errors(), consistent_reads():
            paths = dict.fromkeys(file.path for file in files_of(self._relation.plan))
        return [quote(hadoop_path(path), ":/=") if is_remote(path) else Path(path).as_uri() for path in paths]

    def sameSemantics(self, other: DataFrame) -> bool:
        """Whether the two have the same plan, but for their columns' names."""
        return fingerprint(self._relation.exact()).shape == fingerprint(self._other(other)._relation.exact()).shape

    def semanticHash(self) -> int:
        return hash(fingerprint(self._relation.exact()).shape) % 2**32 - 2**31

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *filter(str.isidentifier, self.columns)})

    def _ipython_key_completions_(self) -> list[str]:
        return self.columns

    @overload
    def __getitem__(self, item: int | str) -> Column: ...
    @overload
    def __getitem__(self, item: Column | list[Any] | tuple[Any, ...]) -> Self: ...
    def __getitem__(self, item: object) -> Column | Self:
        """A name or a position gives a column, a Column filters, and a list selects."""
        match item:
            case str():
                return self._column(item)
            case int():
                return self._column_at(item)
            case Column():
                return self.filter(item)
            case list() | tuple():
                return self.select(*item)
        raise errors.wrong_type("item", item, "a name, a position, a Column or a list")

    def __getattr__(self, name: str) -> Column:
        if "_bound" in vars(self) and self._bound.scope.has(name) and name in self.columns:
            return Column(self._pinned(self._entry(name)))
        raise lacking.in_class("DataFrame", name)
