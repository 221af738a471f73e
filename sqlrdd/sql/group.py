"""Rows in groups, waiting for their aggregates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from sqlrdd.binder.reshaping import bind_pivot
from sqlrdd.binder.scope import Context, Relation, Scope
from sqlrdd.datatypes import Numeric
from sqlrdd.errors import api as errors
from sqlrdd.errors import frames
from sqlrdd.settings.frames import MOST_PIVOT_VALUES, RETAIN_GROUP_COLUMNS
from sqlrdd.settings.sql import GROUP_BY_ALIASES, GROUP_BY_ORDINAL
from sqlrdd.sql import lacking
from sqlrdd.sql.arguments import checked_text, flattened
from sqlrdd.sql.column import Column, call, named_or_column, only_column, value_or_column
from sqlrdd.sql.mapping import GroupMapped
from sqlrdd.sql.selecting import selected
from sqlrdd.sql.syntax import column_text
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression
from sqlrdd.syntax.queries import GroupBy, Pivot, Select

if TYPE_CHECKING:
    from sqlrdd.sql.dataframe import DataFrame

Keys = tuple[Expression, ...]

_KEYS_AS_WRITTEN = {GROUP_BY_ALIASES.key: "false", GROUP_BY_ORDINAL.key: "false"}
_OTHER_NAMES = {"mean": "avg", "average": "avg", "std": "stddev", "size": "count"}


class GroupedData(GroupMapped):
    def __init__(self, df: DataFrame, keys: Keys, sets: tuple[Keys, ...] | None = None, kind: str = "GroupBy") -> None:
        self._df, self._keys, self._sets, self._kind = df, keys, sets, kind
        self._pivot: tuple[Expression, Keys] | None = None

    def agg(self, *exprs: Column | Mapping[str, str]) -> DataFrame:
        """Columns, or one dict from a column's name to a function's."""
        if len(exprs) == 1 and isinstance(exprs[0], Mapping):
            names = {name: checked_text("exprs", function).lower() for name, function in exprs[0].items()}
            exprs = tuple(
                call(_OTHER_NAMES.get(function, function), named_or_column(name)) for name, function in names.items()
            )
        if not exprs:
            raise frames.cannot_be_empty("exprs")
        return self._aggregated(tuple([only_column(expr, "exprs") for expr in exprs]))

    def _aggregated(self, totals: Keys) -> DataFrame:
        df = self._df
        if self._pivot:
            return df._step(partial(_pivoted, Pivot(df._source, totals, *self._pivot, keys=self._keys)))
        sets = self._sets and tuple([_unnamed(members) for members in self._sets])
        shown = self._keys if RETAIN_GROUP_COLUMNS.read(df._engine.conf) else ()
        select = Select((*shown, *totals), df._source, group_by=GroupBy(_unnamed(self._keys), sets))

        def summarized(source: Relation, context: Context) -> Relation:
            return selected(select, source, replace(context, conf={**context.conf, **_KEYS_AS_WRITTEN}))

        result = df._step(summarized)
        result._summary = select
        return result

    def count(self) -> DataFrame:
        return self.agg(call("count", 1).alias("count"))

    def sum(self, *cols: str) -> DataFrame:
        return self._of_numbers("sum", cols)

    def avg(self, *cols: str) -> DataFrame:
        return self._of_numbers("avg", cols)

    mean = avg

    def min(self, *cols: str) -> DataFrame:
        return self._of_numbers("min", cols)

    def max(self, *cols: str) -> DataFrame:
        return self._of_numbers("max", cols)

    def _of_numbers(self, function: str, names: Sequence[str]) -> DataFrame:
        """Of those columns, or of all that are numbers."""
        df = self._df
        columns = [df[checked_text("cols", name)] for name in flattened(names)]
        for field in df.select(columns)._fields if columns else ():
            if not isinstance(field.type, Numeric):
                raise frames.not_numeric(field.name, field.type.sql)
        columns = columns or [df[at] for at, field in enumerate(df._fields) if isinstance(field.type, Numeric)]
        return self._aggregated(tuple([call(function, column)._expr for column in columns]))

    def pivot(self, pivot_col: str, values: Sequence[Any] | None = None) -> GroupedData:
        """A column for each of `values`. If they are not given, a query finds them now."""
        if self._pivot or self._sets:
            raise frames.misplaced_pivot()
        key = named_or_column(pivot_col, "pivot_col")
        if not isinstance(values, list | tuple | None):
            raise errors.wrong_type("values", values, "a list")
        pivoted = GroupedData(self._df, self._keys, kind="Pivot")
        pivoted._pivot = key, self._values_of(key) if values is None else tuple(map(value_or_column, values))
        return pivoted

    def _values_of(self, key: Expression) -> Keys:
        most = MOST_PIVOT_VALUES.read(self._df._engine.conf)
        found = self._df.select(Column(key)).distinct().sort(1).limit(most + 1)._constants()
        if len(found) > most:
            raise frames.too_many_values("The column to pivot", most, MOST_PIVOT_VALUES.key)
        return tuple([value for (value,) in found])

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise lacking.in_class("GroupedData", name)

    def __repr__(self) -> str:
        keys, columns = ", ".join(map(column_text, self._keys)), ", ".join(map(": ".join, self._df.dtypes))
        return f"GroupedData[grouping expressions: [{keys}], value: [{columns}], type: {self._kind}]"


def _unnamed(keys: Keys) -> Keys:
    return tuple([key.child if isinstance(key, syntax.Named) else key for key in keys])


def _pivoted(pivot: Pivot, source: Relation, context: Context) -> Relation:
    """A key that is a column is still that column."""
    plan, scope = bind_pivot(pivot, source, context)
    entries = list(scope.entries)
    for at, key in enumerate(pivot.keys or ()):
        if isinstance(key, syntax.Column) and (found := source.scope.locate(key)) and not found[1]:
            entries[at] = found[0]._replace(hidden=False).moved(entries[at].attribute)
    return Relation(plan, Scope(entries))
