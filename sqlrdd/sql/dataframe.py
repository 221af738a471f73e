"""A query's rows, computed when they are asked for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import combinations
from typing import TYPE_CHECKING, Any, Self, overload

from sqlrdd.engine.guard import own_errors
from sqlrdd.errors import api as errors
from sqlrdd.parser.statements import parse_name
from sqlrdd.settings.sql import TIME_ZONE
from sqlrdd.sql import lacking
from sqlrdd.sql.arguments import checked_number, checked_text, flattened
from sqlrdd.sql.arranging import Arranging
from sqlrdd.sql.column import Column, call
from sqlrdd.sql.combining import Combining
from sqlrdd.sql.conversion import rows_of_batches, to_pandas, to_rows
from sqlrdd.sql.group import GroupedData
from sqlrdd.sql.row import Row
from sqlrdd.sql.selecting import Selecting
from sqlrdd.warehouse.snapshots import consistent_reads

if TYPE_CHECKING:
    from sqlrdd.rdd.rdd import RDD
    from sqlrdd.sql.readwriter import DataFrameWriter

__all__ = ["DataFrame", "checked_text"]


class DataFrame(Selecting, Arranging, Combining):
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
        self._engine.names.add_view(parse_name(checked_text("name", name)), self._plan, (), replacing=False)

    def createOrReplaceTempView(self, name: str) -> None:
        self._engine.names.add_view(parse_name(checked_text("name", name)), self._plan, (), replacing=True)

    def toArrow(self) -> Any:
        """All the rows, as a `pyarrow.Table`."""
        return self._engine.to_arrow(self._plan)

    def toPandas(self) -> Any:
        with own_errors():
            return to_pandas(self._fields, self.toArrow(), TIME_ZONE.read(self._engine.conf))

    def collect(self) -> list[Row]:
        with own_errors():
            return to_rows(self._fields, self.toArrow())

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

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        """Print the first `n` rows. `truncate` is the widest that a value may be; True is 20."""
        from sqlrdd.engine.printing import as_in_show, texts_of
        from sqlrdd.sql.show import shown

        n = max(0, checked_number("n", n))
        if not isinstance(truncate, int):
            raise errors.wrong_type("truncate", truncate, "a bool or an int")
        if not isinstance(vertical, bool):
            raise errors.wrong_type("vertical", vertical, "a bool")
        with own_errors():
            rows = list(
                texts_of(self.limit(n + 1).toArrow(), self._relation.scope.columns, as_in_show, self._engine.conf)
            )
        print(shown(self.columns, rows, n, 20 if truncate is True else truncate, vertical))

    def printSchema(self, level: int | None = None) -> None:
        print(self.schema.treeString(level or 0))

    def explain(self, extended: bool | str | None = None, mode: str | None = None) -> None:
        mode = extended if isinstance(extended, str) else mode or ("extended" if extended else "simple")
        if mode.lower() not in ("simple", "extended"):
            raise errors.not_implemented(f"The explain mode {mode}")
        with own_errors(), consistent_reads():
            text = self._engine.query(self._plan).explain(mode.lower() == "extended")
        print(text)

    def __repr__(self) -> str:
        return f"DataFrame[{', '.join(f'{name}: {type}' for name, type in self.dtypes)}]"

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
        if "_bound" in vars(self) and name in self.columns:
            return Column(self._pinned(self._entry(name)))
        raise lacking.in_class("DataFrame", name)
