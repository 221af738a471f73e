"""The methods that hand whole partitions or groups to a function of pandas or Arrow tables.

What runs the functions is imported only when one is given.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from sqlrdd.errors import api
from sqlrdd.errors import python as errors
from sqlrdd.sql.table_arg import TableArg
from sqlrdd.sql.tables import Arrow, Pandas
from sqlrdd.syntax.expressions import TableArgument

if TYPE_CHECKING:
    from sqlrdd.sql.dataframe import DataFrame
    from sqlrdd.sql.group import GroupedData
    from sqlrdd.sql.types import StructType

Function = Callable[..., Any]


class Mapped:
    """For DataFrame."""

    def mapInPandas(
        self, func: Function, schema: StructType | str, barrier: bool = False, profile: None = None
    ) -> DataFrame:
        """`func` turns an iterator of a partition's pandas DataFrames into another. `barrier` starts all at once."""
        return _mapped(self, Pandas, func, schema, barrier, profile)

    def mapInArrow(
        self, func: Function, schema: StructType | str, barrier: bool = False, profile: None = None
    ) -> DataFrame:
        """As `mapInPandas`, with Arrow record batches."""
        return _mapped(self, Arrow, func, schema, barrier, profile)

    def asTable(self) -> TableArg:
        """These rows, as the argument of a table function."""
        return TableArg(TableArgument(cast("DataFrame", self)._source))


def _mapped(frame: Any, library: type[Arrow], func: Function, schema: Any, barrier: bool, profile: None) -> DataFrame:
    from sqlrdd.sql.user_code.plans import of_partitions

    if profile is not None:
        raise api.not_implemented("A ResourceProfile")
    return of_partitions(frame, library, func, schema, barrier)


class _Applying:
    def _sides(self) -> list[GroupedData]:
        return [cast("GroupedData", self)]

    def applyInPandas(self, func: Function, schema: StructType | str) -> DataFrame:
        """`func` makes a pandas DataFrame of each group's. With one more parameter, it gets the key first."""
        from sqlrdd.sql.user_code.plans import of_groups

        return of_groups(self._sides(), Pandas, func, schema)

    def applyInArrow(self, func: Function, schema: StructType | str) -> DataFrame:
        """As `applyInPandas`, with Arrow tables."""
        from sqlrdd.sql.user_code.plans import of_groups

        return of_groups(self._sides(), Arrow, func, schema)


class GroupMapped(_Applying):
    """For GroupedData."""

    def apply(self, udf: Any) -> DataFrame:
        """`applyInPandas`, for a pandas UDF of the type GROUPED_MAP."""
        from sqlrdd.sql.hints import PandasUDFType

        if getattr(udf, "evalType", None) != PandasUDFType.GROUPED_MAP:
            raise errors.invalid_udf("udf", "must be a pandas_udf of the type GROUPED_MAP")
        return self.applyInPandas(udf.func, udf.returnType)

    def cogroup(self, other: GroupedData) -> PandasCogroupedOps:
        if not isinstance(other, GroupMapped):
            raise api.wrong_type("other", other, "a GroupedData")
        return PandasCogroupedOps(cast("GroupedData", self), other)


class PandasCogroupedOps(_Applying):
    """For each key that either side has, the function gets two tables, of which one may be empty."""

    def __init__(self, gd1: GroupedData, gd2: GroupedData) -> None:
        self._both = [gd1, gd2]

    def _sides(self) -> list[GroupedData]:
        return self._both
