"""Queries as written."""

from __future__ import annotations

from sqlrdd.plan.nodes import Kind, Plan
from sqlrdd.syntax.base import Expression, QualifiedName, Query, Syntax
from sqlrdd.syntax.expressions import Ordering


class TableName(Query):
    """A table, a view or a common table expression."""

    name: QualifiedName


class Bound(Query):
    """A plan that is already bound, such as a DataFrame's."""

    plan: Plan


class Values(Query):
    rows: tuple[tuple[Expression, ...], ...]


class TableFunction(Query):
    name: str
    args: tuple[Expression, ...]


class Aliased(Query):
    """`child AS name(columns)`. With no `columns`, they keep their names."""

    child: Query
    name: str
    columns: tuple[str, ...] = ()


class Join(Query):
    left: Query
    right: Query
    kind: Kind = Kind.INNER
    condition: Expression | None = None
    using: tuple[str, ...] = ()
    natural: bool = False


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


class Union(Query):
    inputs: tuple[Query, ...]
    distinct: bool


class Intersect(Query):
    left: Query
    right: Query


class Except(Query):
    left: Query
    right: Query


class OrderBy(Query):
    """Over a Select, the keys may also read what it does not select."""

    child: Query
    keys: tuple[Ordering, ...]


class Limit(Query):
    child: Query
    count: Expression | None
    offset: Expression | None = None


class With(Query):
    """Each definition sees the ones before it."""

    definitions: tuple[Aliased, ...]
    body: Query
