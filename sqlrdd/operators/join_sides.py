"""The two inputs of a join: what its kind allows to be done with each, and which is the smaller."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sqlrdd.operators.operator import JoinFilter, JoinFilters, Operator
from sqlrdd.operators.scan import Scan
from sqlrdd.optimizer.facts import KeyPair, stored_column
from sqlrdd.plan.expressions import Expr
from sqlrdd.plan.nodes import Kind
from sqlrdd.plan.tree import derived

TINY_ROWS = 1000

_FLIPPED = {Kind.INNER: Kind.INNER, Kind.LEFT: Kind.RIGHT, Kind.RIGHT: Kind.LEFT, Kind.FULL: Kind.FULL}


@dataclass(eq=False)
class Side:
    operator: Operator
    keys: list[Expr]
    nulls_match: list[bool]
    kind: Kind | None
    """The join's kind when this side is built and the other probes it; None if it cannot be."""
    droppable: bool
    """Whether its rows without a match play no part in the result."""
    share: float = 1
    """Of its rows, how many the filters of joins above are expected to leave."""

    @property
    def rows(self) -> float:
        return self.operator.rows * self.share

    @property
    def bytes(self) -> float:
        return self.operator.bytes * self.share

    @property
    def can_be_shared(self) -> bool:
        return self.kind not in (None, Kind.RIGHT, Kind.FULL)

    @property
    def scan(self) -> Scan | None:
        """The one whose partitions it is expected to have."""
        return source if isinstance(source := self.operator.source_of_partitions(), Scan) else None

    @derived
    def columns(self) -> dict[int, int]:
        """By their numbers, the keys that are just columns."""
        return {at: column.id for at, key in enumerate(self.keys) if (column := stored_column(key))}

    @property
    def filtered_columns(self) -> dict[int, int]:
        """Those on which rows without a match can be dropped early."""
        return {at: id for at, id in self.columns.items() if self.droppable and not self.nulls_match[at]}

    def own_filters(self, filters: JoinFilters, other: Side) -> list[JoinFilter]:
        """A filter from above applies to the side with its column, and through an equal key to the other side too.

        Not to a side that gets padded with NULLs, where dropping a row makes another one.
        """
        passed = [each for each in filters if each.column in self.operator.ids and other.droppable]
        for key, column in self.filtered_columns.items() if filters else ():
            passed += [each._replace(column=column) for each in filters if each.column == other.columns.get(key)]
        return list(dict.fromkeys(passed))


def sides_of(left: Operator, right: Operator, kind: Kind, keys: Sequence[KeyPair]) -> tuple[Side, Side]:
    nulls_match, drops_left = [key.nulls_match for key in keys], kind in (Kind.INNER, Kind.RIGHT, Kind.SEMI)
    return (
        Side(left, [key.left for key in keys], nulls_match, _FLIPPED.get(kind), drops_left),
        Side(right, [key.right for key in keys], nulls_match, kind, kind not in (Kind.RIGHT, Kind.FULL)),
    )


def by_size(left: Side, right: Side, filters: JoinFilters = ()) -> tuple[Side, Side]:
    """The one that is expected to be smaller, and the other."""
    for side, other in (left, right), (right, left):
        shares = {each.column: each.share for each in side.own_filters(filters, other)}
        side.share = math.prod(shares.values()) if shares and side.scan else 1
    tiny = max(left.operator.rows, right.operator.rows) < TINY_ROWS
    if (tiny or not left.keys) and left.can_be_shared != right.can_be_shared:
        return (left, right) if left.can_be_shared else (right, left)
    return (left, right) if left.rows < right.rows else (right, left)
