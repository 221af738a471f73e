"""`DataFrame.stat`, `describe` and `summary`. Where Spark approximates, these are exact."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

from sqlrdd.datatypes import STRING, Numeric
from sqlrdd.errors import api as errors
from sqlrdd.errors import frames
from sqlrdd.sql.arguments import checked_names, checked_text
from sqlrdd.sql.column import Column, call
from sqlrdd.sql.syntax import reference

if TYPE_CHECKING:
    from sqlrdd.sql.dataframe import DataFrame

_OF_ANY_VALUES = ("count", "min", "max", "approx_count_distinct")


def summary(df: DataFrame, statistics: Sequence[str]) -> DataFrame:
    """A row of texts for each statistic, of each column of numbers or texts."""
    chosen = [(df[at], f) for at, f in enumerate(df._fields) if isinstance(f.type, Numeric) or f.type == STRING]
    rows = [
        call(
            "struct",
            name,
            *[_statistic(name, c, f.type == STRING).cast("string").alias(f"_{at}") for at, (c, f) in enumerate(chosen)],
        )
        for name in statistics
    ]
    table = df.select(call("array", *rows).alias("rows")) if chosen else df.agg(call("array", *rows).alias("rows"))
    return table.selectExpr("inline(rows)").toDF("summary", *[field.name for _, field in chosen])


def _statistic(name: str, column: Column, is_text: bool) -> Column:
    name, number = checked_text("statistics", name).lower(), column.try_cast("double") if is_text else column
    if name in _OF_ANY_VALUES:
        return call(name, column)
    if name == "count_distinct":
        return call("count", column, distinct=True)
    if name in ("mean", "stddev"):
        return call(name, number)
    if not re.fullmatch(r"\d+\.?\d*%", name) or float(name[:-1]) > 100:
        raise frames.illegal_value(
            "statistics", name, f"{', '.join(_OF_ANY_VALUES)}, count_distinct, mean, stddev or a percentage"
        )
    return call("approx_percentile", number, float(name[:-1]) / 100)


class DataFrameStatFunctions:
    __module__ = "sqlrdd.sql.dataframe"

    def __init__(self, df: DataFrame) -> None:
        self.df = df

    def _number(self, name: str) -> Column:
        [field] = self.df.select(column := self.df[checked_text("col", name)])._fields
        if not isinstance(field.type, Numeric):
            raise frames.illegal_value(name, field.type.sql, "a column of numbers")
        return column.cast("double")

    def approxQuantile(
        self, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float
    ) -> list[Any]:
        """A list for one column, or a list of them for several. NULL and NaN are left out."""
        if not isinstance(probabilities, list | tuple):
            raise errors.wrong_type("probabilities", probabilities, "a list")
        if not all(isinstance(each, int | float) and 0 <= each <= 1 for each in probabilities):
            raise frames.invalid_value("probabilities", probabilities, "from 0 to 1")
        if not isinstance(relativeError, int | float) or relativeError < 0:
            raise frames.invalid_value("relativeError", relativeError, "a number that is not negative")
        wanted, numbers = list(map(float, probabilities)), list(map(self._number, checked_names("col", col)))
        totals = [call("approx_percentile", call("nanvl", number, None), wanted) for number in numbers]
        found = self.df.select(totals).collect()[0] if wanted and totals else [None] * len(totals)
        quantiles = [each or [] for each in found]
        return quantiles[0] if isinstance(col, str) else quantiles

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        """Pearson's. As in Spark, a NULL counts as 0 here."""
        if method not in (None, "pearson"):
            raise frames.invalid_value("method", method, "'pearson'")
        x, y = self._zeroed(col1), self._zeroed(col2)
        if not all(self.df.select(call("var_pop", x), call("var_pop", y)).collect()[0]):
            return math.nan
        return float(self.df.select(call("corr", x, y)).collect()[0][0])

    def cov(self, col1: str, col2: str) -> float:
        """That of a sample. As in Spark, a NULL counts as 0 here."""
        return float(self.df.select(call("covar_samp", self._zeroed(col1), self._zeroed(col2))).collect()[0][0] or 0)

    def _zeroed(self, name: str) -> Column:
        return call("coalesce", self._number(name), 0.0)

    def crosstab(self, col1: str, col2: str) -> DataFrame:
        """How often each pair of values occurs: a row for each of `col1`, and a column for each of `col2`."""
        first, second = [
            call("coalesce", self.df[checked_text("col", name)].cast("string"), "null") for name in (col1, col2)
        ]
        pairs = self.df.select(first.alias("row"), call("replace", second, "`", "").alias("column"))
        return pairs.groupBy(pairs.row.alias(f"{col1}_{col2}")).pivot("column").count().fillna(0)

    def freqItems(self, cols: Sequence[str], support: float | None = None) -> DataFrame:
        """Each column's `1 / support` most frequent values, which include all with that share of the rows."""
        if not 1e-4 <= (support := 0.01 if support is None else support) <= 1:
            raise frames.illegal_value("support", support, "from 0.0001 to 1")
        if not (names := checked_names("cols", cols)):
            raise frames.cannot_be_empty("cols")
        lists, item = [], reference("item")
        for name in names:
            counts = self.df.groupBy(self.df[name].alias("item")).count().sort("count", ascending=False)
            items = call("flatten", call("collect_list", call("array", item)))
            lists.append(counts.limit(int(1 / support)).select(items.alias(f"{name}_freqItems")))
        return reduce(lambda left, right: left.crossJoin(right), lists)

    def sampleBy(self, col: Column | str, fractions: Mapping[Any, float], seed: int | None = None) -> DataFrame:
        return self.df.sampleBy(col, fractions, seed)
