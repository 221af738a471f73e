"""What `Column.over` takes."""

from __future__ import annotations

import sys
from typing import Any

from sqlrdd.sql.arguments import checked_number, flattened
from sqlrdd.sql.column import named_or_column, ordering, value_or_column
from sqlrdd.sql.syntax import spread
from sqlrdd.syntax import expressions as syntax


class WindowSpec:
    def __init__(self, window: syntax.Window) -> None:
        self._window = window

    def partitionBy(self, *cols: Any) -> WindowSpec:
        return WindowSpec(self._window.replace(partition=spread(map(named_or_column, flattened(cols)))))

    def orderBy(self, *cols: Any) -> WindowSpec:
        keys = spread(map(named_or_column, flattened(cols)))
        return WindowSpec(self._window.replace(order=tuple(map(ordering, keys))))

    def rowsBetween(self, start: int, end: int) -> WindowSpec:
        """Both ends are included, and counted from the current row."""
        return WindowSpec(self._window.replace(frame=syntax.Frame(True, _edge("start", start), _edge("end", end))))

    def rangeBetween(self, start: int, end: int) -> WindowSpec:
        """Both ends are included, and measured from the current row's sort key."""
        return WindowSpec(self._window.replace(frame=syntax.Frame(False, _edge("start", start), _edge("end", end))))


def _edge(name: str, offset: float) -> syntax.Edge:
    if isinstance(offset, int | float) and abs(offset) >= sys.maxsize:
        return syntax.Edge(1 if offset > 0 else -1)
    return syntax.Edge(1, value_or_column(int(offset))) if checked_number(name, offset) else syntax.Edge(0)


_EVERYTHING = WindowSpec(syntax.Window())


class Window:
    """Starts a WindowSpec."""

    unboundedPreceding, currentRow, unboundedFollowing = -(2**63), 0, 2**63 - 1
    partitionBy, orderBy = _EVERYTHING.partitionBy, _EVERYTHING.orderBy
    rowsBetween, rangeBetween = _EVERYTHING.rowsBetween, _EVERYTHING.rangeBetween
