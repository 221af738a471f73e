"""The logical operators. No column id is defined twice in one plan."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import field
from enum import Enum
from typing import TYPE_CHECKING, Any, Self

from sqlrdd.plan.expressions import TRUE, Alias, Attribute, Expr, Ids, SortKey, all_of, passed, reads_of
from sqlrdd.plan.table import DataFile, Table
from sqlrdd.plan.tree import EXPRESSIONS, PLANS, Node, derived

Columns = tuple[Attribute, ...]


class Plan(Node):
    if TYPE_CHECKING:

        @property
        def output(self) -> Columns: ...

    @derived
    def children(self) -> tuple[Plan, ...]:
        return self._parts(PLANS)

    @derived
    def expressions(self) -> tuple[Expr, ...]:
        return self._parts(EXPRESSIONS)

    @derived
    def ids(self) -> Ids:
        return frozenset([column.id for column in self.output])

    @derived
    def outer_reads(self) -> Ids:
        """The columns that this plan reads from an enclosing query."""
        reads = reads_of(self.expressions).union(*[child.outer_reads for child in self.children])
        return reads.difference(*[child.ids for child in self.children])

    @derived
    def is_steady(self) -> bool:
        """Whether running it twice gives the same rows, and calls no user code."""
        return (
            not isinstance(self, External | MapBatches)
            and all(part.deterministic and not part.calls_python for part in self.expressions)
            and all(child.is_steady for child in self.children)
        )

    @derived
    def has_parameters(self) -> bool:
        return any(part.has_parameters for part in self.expressions)

    def map_children(self, change: Callable[[Plan], Plan]) -> Self:
        return self._with_parts(PLANS, self.children, [change(child) for child in self.children])

    def map_expressions(self, change: Callable[[Expr], Expr]) -> Self:
        return self._with_parts(EXPRESSIONS, self.expressions, [change(part) for part in self.expressions])

    def transform(self, change: Callable[[Plan], Plan | None]) -> Plan:
        """Apply `change` to every node, leaves first. `None` means no change."""
        rebuilt = self.map_children(lambda child: child.transform(change))
        return change(rebuilt) or rebuilt

    def walk(self) -> Iterator[Plan]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(reversed(node.children))

    def substitute(self, columns: Mapping[int, Expr]) -> Self:
        """This node with those columns replaced in its own expressions."""
        return self.map_expressions(lambda part: part.substitute(columns))


class Scan(Plan):
    """The columns of `table` that `output` names. The optimizer fills in `files`."""

    table: Table
    output: Columns
    files: tuple[DataFile, ...] | None = None

    @derived
    def schema_text(self) -> str:
        return "".join([f"{column.name!r}{column.type.text}" for column in self.output])


class Values(Plan):
    """Rows written out. Their expressions read no column."""

    rows: tuple[tuple[Expr, ...], ...]
    output: Columns


class Range(Plan):
    """One BIGINT column. Without `partitions`, its size decides how it is split."""

    numbers: range
    output: Columns
    partitions: int | None = None


class External(Plan):
    """Rows from outside SQL: `make_rdd(context)` gives an RDD of Arrow record batches with the columns of `output`."""

    name: str
    make_rdd: Callable[[Any], Any]
    output: Columns


class Unary(Plan):
    child: Plan

    @derived
    def output(self) -> Columns:
        return self.child.output


class Filter(Unary):
    """The rows of `child` for which `condition` is true. NULL is not true."""

    condition: Expr
    clause: int = field(default=0, compare=False)
    """The binder's number for the clause that it was made of, which a copy keeps. Likewise in Limit and Join."""


class Project(Unary):
    columns: tuple[Alias, ...]

    @derived
    def output(self) -> Columns:
        return tuple([column.attribute for column in self.columns])

    @derived
    def definitions(self) -> dict[int, Expr]:
        return {column.attribute.id: column.child for column in self.columns if not column.passes_through}


class Expand(Unary):
    """Each row of `child` once through each of `projections`."""

    projections: tuple[tuple[Expr, ...], ...]
    output: Columns


class Aggregate(Unary):
    """A row for each distinct value of `keys`; with no keys, exactly one row. Each reduction's child is a Reduce."""

    keys: tuple[Alias, ...]
    reductions: tuple[Alias, ...]

    @derived
    def output(self) -> Columns:
        return tuple([column.attribute for column in self.keys + self.reductions])


class Window(Unary):
    """The rows of `child`, with more `columns`. The child of each is a Place, a Framed or an Nth."""

    partition: tuple[Expr, ...]
    order: tuple[SortKey, ...]
    columns: tuple[Alias, ...]

    @derived
    def output(self) -> Columns:
        return self.child.output + tuple([column.attribute for column in self.columns])


class Generate(Unary):
    """Each row of `child` once for each element of `array`. If `outer`, once with NULLs where there is none."""

    array: Expr
    element: Attribute
    position: Attribute | None = None
    """An INT, from 0."""
    outer: bool = False

    @derived
    def output(self) -> Columns:
        return (*self.child.output, *filter(None, [self.position]), self.element)


BatchFunction = Callable[[Iterator[Any]], Iterable[tuple[Any, Any]]]
"""From a partition's batches to others, whose columns are keyed by position.

Each result comes with None or, if lateral, the row of the latest input that each of its rows was made for.
"""


class MapBatches(Unary):
    """The `columns` that user code makes of each partition's `arguments`; if `lateral`, beside the rows of `child`."""

    name: str
    arguments: tuple[Expr, ...]
    function: BatchFunction
    columns: Columns
    lateral: bool = False
    barrier: bool = False

    @derived
    def output(self) -> Columns:
        return self.child.output + self.columns if self.lateral else self.columns


class Sort(Unary):
    keys: tuple[SortKey, ...]
    within_partitions: bool = False
    ranges: int | None = None
    """How many partitions it must make, if the query says."""


class Repartition(Unary):
    """By the hash of `keys`, or else evenly; without `shuffle`, by merging neighbours. No `count`: to suit the size."""

    keys: tuple[Expr, ...]
    count: int | None
    shuffle: bool = True
    direct: bool = False
    """Whether the one key is itself the partition's number: an INT in range that is never NULL."""


class Limit(Unary):
    """At most `count` rows (None: all), after skipping `offset`."""

    count: int | None
    offset: int = 0
    clause: int = field(default=0, compare=False)


class Union(Plan):
    """UNION ALL. The inputs' columns match `output` in position and type; `output` has ids of its own."""

    inputs: tuple[Plan, ...]
    output: Columns


class Recursion(Plan):
    """The rows of `anchor`, and those that `step` makes of the previous round's, until it makes none.

    As in a Union, the inputs' columns match `output` in position and type.
    """

    anchor: Plan
    step: Plan
    output: Columns
    name: str
    most_rounds: int
    """More are an error. -1: no limit."""


class PreviousRound(Plan):
    """Within the `step` of the nearest Recursion of that name, the rows that its last round made."""

    name: str
    output: Columns


class Kind(Enum):
    INNER = "INNER"
    LEFT = "LEFT"
    RIGHT = "RIGHT"
    FULL = "FULL"
    SEMI = "SEMI"  # The left rows that have a match.
    ANTI = "ANTI"  # The left rows that have none.
    MARK = "MARK"  # Every left row, with the column `mark` saying whether it has a match.
    SINGLE = "SINGLE"  # LEFT, but a second match is an error.


class Join(Plan):
    """In a LATERAL join, which is INNER or LEFT, `right` reads columns of `left`."""

    left: Plan
    right: Plan
    kind: Kind
    condition: Expr = TRUE
    mark: Attribute | None = None
    clause: int = field(default=0, compare=False)

    @derived
    def output(self) -> Columns:
        left, right = self.left.output, self.right.output
        if self.kind in (Kind.SEMI, Kind.ANTI, Kind.MARK):
            return (*left, self.mark) if self.mark else left
        if self.kind in (Kind.RIGHT, Kind.FULL):
            left = _nullable(left)
        return left + (right if self.kind in (Kind.INNER, Kind.RIGHT) else _nullable(right))


def _nullable(columns: Columns) -> Columns:
    return tuple(column if column.nullable else column.replace(nullable=True) for column in columns)


ONE_ROW = Values(((),), ())


def filtered(plan: Plan, terms: Iterable[Expr]) -> Plan:
    condition = all_of(terms)
    return plan if condition == TRUE else Filter(plan, condition)


def projected(plan: Plan, columns: Columns) -> Plan:
    return plan if plan.output == columns else Project(plan, passed(columns))


def distinct(plan: Plan) -> Plan:
    return projected(Aggregate(plan, passed(dict.fromkeys(plan.output)), ()), plan.output)
