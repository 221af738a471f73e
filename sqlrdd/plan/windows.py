"""The three things that a Window computes, from which every window function is built."""

from __future__ import annotations

from enum import Enum

from sqlrdd.datatypes import LONG, NULL, DataType
from sqlrdd.plan.expressions import Expr
from sqlrdd.plan.tree import derived


class Measure(Enum):
    """Positions count from 0 in the row's partition. Peers are rows with equal sort keys."""

    ROW = "row"
    FIRST_PEER = "first_peer"
    LAST_PEER = "last_peer"
    PEER_GROUP = "peer_group"
    PARTITION_SIZE = "partition_size"


class Place(Expr):
    """Where a row stands: `rank()` is FIRST_PEER + 1."""

    measure: Measure

    @property
    def type(self) -> DataType:
        return LONG


class Edge(Expr):
    """The first or the last row of a frame."""

    @property
    def type(self) -> DataType:
        return NULL


class Unbounded(Edge):
    pass


class Rows(Edge):
    """That many rows after the current one, or before it if negative."""

    offset: int


class Peers(Edge):
    """RANGE's CURRENT ROW."""


class Reaching(Edge):
    """RANGE's n PRECEDING or FOLLOWING: as far as the rows whose `key` equals this row's `value`.

    `key` is the only sort key, cast to the type of `value` if that differs. A NULL `value` reaches the row's peers.
    """

    key: Expr
    value: Expr


class Framed(Expr):
    """A Reduce over the rows from one Edge to another."""

    reduction: Expr
    start: Expr
    end: Expr

    @property
    def type(self) -> DataType:
        return self.reduction.type


class Nth(Expr):
    """`child` in a frame's nth row: 1 is the first and -1 the last. NULL if the frame has too few."""

    child: Expr
    n: int
    skips_nulls: bool
    start: Expr
    end: Expr

    @property
    def type(self) -> DataType:
        return self.child.type

    @derived
    def nullable(self) -> bool:
        return True
