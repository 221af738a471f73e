"""A query's rows, computed when they are asked for."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, overload

from sqlrdd.catalog.schema_json import fields_to_json
from sqlrdd.datatypes import INT, Field
from sqlrdd.engine.guard import own_errors
from sqlrdd.errors import api as errors
from sqlrdd.parser.statements import parse_name
from sqlrdd.plan.nodes import Plan
from sqlrdd.settings.sql import TIME_ZONE
from sqlrdd.sql import lacking
from sqlrdd.sql.conversion import rows_of_batches, to_pandas, to_rows
from sqlrdd.sql.row import Row
from sqlrdd.syntax.expressions import Constant, Function
from sqlrdd.syntax.queries import Bound, Limit, Select
from sqlrdd.warehouse.snapshots import consistent_reads

if TYPE_CHECKING:
    from sqlrdd.rdd.rdd import RDD
    from sqlrdd.sql.readwriter import DataFrameWriter
    from sqlrdd.sql.session import SparkSession
    from sqlrdd.sql.types import StructType

_MOST_ROWS = 2**31 - 1


class DataFrame:
    """Made by a SparkSession. Each action runs the query on its tables as they then are."""

    def __init__(self, session: SparkSession, plan: Plan) -> None:
        self.sparkSession, self._plan = session, plan
        self._engine = session._engine

    @property
    def _fields(self) -> list[Field]:
        return [Field(column.name, column.type, column.nullable) for column in self._plan.output]

    @property
    def schema(self) -> StructType:
        from sqlrdd.sql.types import StructType

        return StructType.fromJson(fields_to_json(self._fields, {}))

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self._plan.output]

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        return [(column.name, str(column.type)) for column in self._plan.output]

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

    def limit(self, num: int) -> DataFrame:
        count = Constant(min(_checked_number("num", num), _MOST_ROWS), INT)
        return DataFrame(self.sparkSession, self._engine.execute(Limit(Bound(self._plan), count)))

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
        counting = Select((Function("count", (Constant(1, INT),)),), Bound(self._plan))
        return int(DataFrame(self.sparkSession, self._engine.execute(counting)).collect()[0][0])

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        """Print the first `n` rows. `truncate` is the widest that a value may be; True is 20."""
        from sqlrdd.engine.printing import as_in_show, texts_of
        from sqlrdd.sql.show import shown

        n = max(0, _checked_number("n", n))
        if not isinstance(truncate, int):
            raise errors.wrong_type("truncate", truncate, "a bool or an int")
        if not isinstance(vertical, bool):
            raise errors.wrong_type("vertical", vertical, "a bool")
        with own_errors():
            rows = list(texts_of(self.limit(n + 1).toArrow(), self._plan.output, as_in_show, self._engine.conf))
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

    def __getitem__(self, item: object) -> Any:
        raise errors.not_implemented("DataFrame[...]")

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if "_plan" in vars(self) and name in self.columns:
                raise errors.attribute_not_implemented(f"A Column, such as DataFrame.{name},")
            raise lacking.in_class("DataFrame", name)


def checked_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise errors.wrong_type(name, value, "a str")
    return value


def _checked_number(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int):
        raise errors.wrong_type(name, value, "an int")
    return value
