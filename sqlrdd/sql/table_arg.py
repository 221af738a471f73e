"""A DataFrame as the argument of a table function."""

from __future__ import annotations

from typing import Any

from sqlrdd.errors import python as errors
from sqlrdd.sql.arguments import flattened
from sqlrdd.sql.column import named_or_column, ordering
from sqlrdd.syntax.expressions import TableArgument


class TableArg:
    """Made by `DataFrame.asTable`. Each method gives a new one."""

    def __init__(self, node: TableArgument) -> None:
        self._expr = node

    def partitionBy(self, *cols: Any) -> TableArg:
        """The function gets a new object for each value of `cols`."""
        return self._split(partition=tuple(map(named_or_column, flattened(cols))))

    def withSinglePartition(self) -> TableArg:
        """One object gets all the rows."""
        return self._split(single=True)

    def _split(self, **how: Any) -> TableArg:
        if self._expr.partition or self._expr.single:
            raise errors.invalid_table_argument("A table can be partitioned only once")
        return TableArg(self._expr.replace(**how))

    def orderBy(self, *cols: Any) -> TableArg:
        """The order of the rows within each partition."""
        if not self._expr.partition and not self._expr.single:
            raise errors.invalid_table_argument("Call partitionBy or withSinglePartition before orderBy")
        return TableArg(self._expr.replace(order=tuple(ordering(named_or_column(col)) for col in flattened(cols))))
