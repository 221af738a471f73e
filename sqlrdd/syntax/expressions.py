"""Expressions as written."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field
from typing import Any

from sqlrdd.datatypes import DataType
from sqlrdd.syntax.base import Expression, QualifiedName, Query, Syntax


class Constant(Expression):
    """`value` is held as in a plan's Literal."""

    value: Any
    type: DataType


class TypedText(Expression):
    """`DATE '2024-01-31'` and its kin, whose value can depend on the session's time zone."""

    text: str
    type: DataType


class Column(Expression):
    name: QualifiedName
    quoted: bool = field(default=False, compare=False)
    """Whether its last part is in backquotes."""
    origin: tuple[int, int] | None = None
    """For `df["a"]`: the DataFrame's number and the column's key, which find it whatever else has its name."""


class Custom(Expression):
    """What only the Python API can say. A subclass binds and spells itself."""

    def bind(self, binder: Any) -> Any:
        raise NotImplementedError

    def spell(self, spell: Callable[[Expression], str]) -> str:
        raise NotImplementedError


class Star(Expression):
    """`*`, `t.*` or `* EXCEPT (a, b)`."""

    qualifier: QualifiedName = ()
    excluded: tuple[Column, ...] = ()
    pattern: str | None = None
    """A regular expression that the columns' names must match."""


class Named(Expression):
    child: Expression
    name: str


class MultiNamed(Expression):
    """`explode(m) AS (k, v)`."""

    child: Expression
    names: tuple[str, ...]


class Ordering(Expression):
    child: Expression
    descending: bool = False
    nulls_first: bool = True


class Function(Expression):
    """A call by name. An operator is a call of its symbol ("+", "<=>") or its word ("not", "isnull", "like")."""

    name: str
    args: tuple[Expression, ...]
    distinct: bool = False
    filter: Expression | None = None
    ignores_nulls: bool | None = None
    """True for IGNORE NULLS and False for RESPECT NULLS."""
    within_group: tuple[Ordering, ...] = ()
    qualifier: QualifiedName = ()


class NamedArgument(Expression):
    """`name => child`."""

    child: Expression
    name: str


class Lambda(Expression):
    parameters: tuple[str, ...]
    body: Expression


class Subscript(Expression):
    """`child[key]`."""

    child: Expression
    key: Expression


class Field(Expression):
    """`child.name`, where `child` is more than a name."""

    child: Expression
    name: str


class Edge(Syntax):
    """One end of a frame. `direction` is -1 for PRECEDING, 0 for CURRENT ROW and 1 for FOLLOWING."""

    direction: int
    distance: Expression | None = None
    """None is UNBOUNDED."""


class Frame(Syntax):
    by_rows: bool
    start: Edge
    end: Edge


class Window(Syntax):
    partition: tuple[Expression, ...] = ()
    order: tuple[Ordering, ...] = ()
    frame: Frame | None = None


class Over(Expression):
    """A string is the name that a WINDOW clause gave."""

    function: Function
    window: Window | str


class And(Expression):
    terms: tuple[Expression, ...]


class Or(Expression):
    terms: tuple[Expression, ...]


class Cast(Expression):
    child: Expression
    type: DataType
    tolerant: bool = False
    """Whether this is TRY_CAST."""


class Case(Expression):
    """With a `subject`, the first of each branch is a value to compare it with; without, a condition."""

    branches: tuple[tuple[Expression, Expression], ...]
    otherwise: Expression | None = None
    subject: Expression | None = None


class Row(Expression):
    """`(a, b)`."""

    items: tuple[Expression, ...]


class InList(Expression):
    child: Expression
    items: tuple[Expression, ...]


class InQuery(Expression):
    child: Expression
    query: Query


class Exists(Expression):
    query: Query


class ScalarQuery(Expression):
    query: Query


class PythonCall(Function):
    """A call of a UDF that needs no name, since it has the binder's `PythonFunction` itself."""

    python: Any = None


class TableArgument(Expression):
    """`TABLE(query) PARTITION BY partition ORDER BY order`, or WITH SINGLE PARTITION if `single`."""

    query: Query
    partition: tuple[Expression, ...] = ()
    order: tuple[Ordering, ...] = ()
    single: bool = False
