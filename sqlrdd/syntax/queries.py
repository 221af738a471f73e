"""Queries as written. A step of pipe syntax, like a DataFrame's method, is one node over the query so far."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sqlrdd.plan.nodes import Kind, Plan
from sqlrdd.syntax.base import Expression, QualifiedName, Query, Syntax
from sqlrdd.syntax.expressions import Column, Function, Named, Ordering, Window


class TableName(Query):
    """A table, a view or a common table expression."""

    name: QualifiedName


class Bound(Query):
    """A plan that is already bound, such as a DataFrame's."""

    plan: Plan


class Prepared(Query):
    """One input of a DataFrame's method. `relation(context)` gives it with its scope, and binds nothing again."""

    relation: Callable[[Any], Any]


class Values(Query):
    rows: tuple[tuple[Expression, ...], ...]


class TableFunction(Query):
    call: Function


class Step(Query):
    """A query over one other."""

    child: Query


class Aliased(Step):
    """`child AS name(columns)`. With no `columns`, they keep their names."""

    name: str
    columns: tuple[str, ...] = ()


class Join(Query):
    left: Query
    right: Query
    kind: Kind = Kind.INNER
    condition: Expression | None = None
    using: tuple[str, ...] = ()
    natural: bool = False
    lateral: bool = False


class LateralView(Step):
    """`child LATERAL VIEW [OUTER] call name AS columns`."""

    call: Function
    name: str
    columns: tuple[str, ...] = ()
    outer: bool = False


class Sample(Step):
    fraction: float
    seed: int | None = None


class Pivot(Step):
    """A column for each of `values` and `aggregates`. With no `keys`, rows are grouped by all that is not read."""

    aggregates: tuple[Expression, ...]
    pivot: Expression
    values: tuple[Expression, ...]
    keys: tuple[Expression, ...] | None = None


class ColumnGroup(Syntax):
    columns: tuple[Column, ...]
    label: str | None = None


class Unpivot(Step):
    """A row for each of `groups`, with its label under `label` and its columns under `names`."""

    names: tuple[str, ...]
    label: str
    groups: tuple[ColumnGroup, ...]
    keeps_nulls: bool = False


class GroupBy(Syntax):
    """`sets` spells out ROLLUP, CUBE and GROUPING SETS. Their members are all among `keys`."""

    keys: tuple[Expression, ...] = ()
    sets: tuple[tuple[Expression, ...], ...] | None = None


class Select(Query):
    items: tuple[Expression, ...]
    source: Query | None = None
    where: Expression | None = None
    group_by: GroupBy | None = None
    having: Expression | None = None
    distinct: bool = False
    qualify: Expression | None = None
    hints: tuple[Function, ...] = ()


class Where(Step):
    condition: Expression


class Extend(Step):
    """The columns of `child`, and then `items`."""

    items: tuple[Expression, ...]


class Assign(Step):
    """`child` with a new value in one of its columns."""

    item: Named


class Summarize(Step):
    """The keys of `group_by`, which may be Named, and then `aggregates`."""

    aggregates: tuple[Expression, ...]
    group_by: GroupBy


class Union(Query):
    inputs: tuple[Query, ...]
    distinct: bool


class Intersect(Query):
    left: Query
    right: Query
    distinct: bool = True


class Except(Query):
    left: Query
    right: Query
    distinct: bool = True


class Arrange(Step):
    """ORDER BY; or SORT BY, which sorts `within_partitions`, and DISTRIBUTE BY.

    Over a Select, it may also read what that does not select.
    """

    order: tuple[Ordering, ...]
    within_partitions: bool = False
    distribution: tuple[Expression, ...] = ()


class Limit(Step):
    count: Expression | None
    offset: Expression | None = None


class Definition(Syntax):
    """One item of WITH. `most_rounds` is its MAX RECURSION LEVEL."""

    name: str
    query: Query
    columns: tuple[str, ...] = ()
    most_rounds: int | None = None


class With(Query):
    """Each definition sees the ones before it and, if `recursive`, itself."""

    definitions: tuple[Definition, ...]
    body: Query
    recursive: bool = False


class WithWindows(Query):
    """`body`, and what its WINDOW clause defines, by lower-case name."""

    windows: tuple[tuple[str, Window], ...]
    body: Query
