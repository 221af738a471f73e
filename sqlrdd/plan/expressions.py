"""Bound expressions. Each has a type, and the operands of each already have the types that it needs."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import field
from enum import Enum
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self

from sqlrdd.datatypes import BOOLEAN, DOUBLE, DataType, Decimal, Field, Struct, signed_range
from sqlrdd.errors.span import Span
from sqlrdd.plan.operation import Operation
from sqlrdd.plan.tree import EXPRESSIONS, Node, derived

Ids = frozenset[int]

new_id = itertools.count(1).__next__


class Expr(Node):
    if TYPE_CHECKING:

        @property
        def type(self) -> DataType: ...

    @derived
    def children(self) -> tuple[Expr, ...]:
        return self._parts(EXPRESSIONS)

    @derived
    def reads(self) -> Ids:
        """The columns that this needs from the row it is evaluated on."""
        return frozenset().union(*[child.reads for child in self.children])

    @derived
    def nullable(self) -> bool:
        """What schemas show. The engine itself looks at the data."""
        return any(child.nullable for child in self.children)

    @derived
    def deterministic(self) -> bool:
        return all(child.deterministic for child in self.children)

    @derived
    def fallible(self) -> bool:
        """Whether some row could make this raise, so that it must see only the rows that reach it."""
        return any(child.fallible for child in self.children)

    @derived
    def calls_python(self) -> bool:
        """Whether this runs user code, which is for the executors alone, and only for rows that exist."""
        return any(child.calls_python for child in self.children)

    @derived
    def size(self) -> int:
        """Its nodes, and the characters and elements of its constants."""
        own = [len(value) for value in self.compared if isinstance(value, str | bytes | tuple)]
        return 1 + sum(own) + sum([child.size for child in self.children])

    @derived
    def details(self) -> object:
        """What equality leaves out: where its calls stand in the SQL, and the types of its columns."""
        return getattr(self, "span", None), *[child.details for child in self.children]

    @derived
    def points_into_text(self) -> bool:
        return bool(getattr(self, "span", None)) or any(child.points_into_text for child in self.children)

    @derived
    def has_parameters(self) -> bool:
        return any(child.has_parameters for child in self.children)

    def map_children(self, change: Callable[[Expr], Expr]) -> Self:
        return self._with_parts(EXPRESSIONS, self.children, [change(child) for child in self.children])

    def transform(self, change: Callable[[Expr], Expr | None]) -> Expr:
        """Apply `change` to every node, leaves first. `None` means no change."""
        rebuilt = self.map_children(lambda child: child.transform(change)) if self.children else self
        return change(rebuilt) or rebuilt

    def walk(self) -> Iterator[Expr]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(reversed(node.children))

    def substitute(self, columns: Mapping[int, Expr]) -> Expr:
        """This expression with the columns of those ids replaced."""
        if self.reads.isdisjoint(columns):
            return self
        return self.map_children(lambda child: child.substitute(columns))


class Attribute(Expr):
    """A column. Its name is only for display."""

    id: int
    name: str = field(compare=False)
    type: DataType = field(compare=False)
    nullable: bool = field(default=True, compare=False)

    if not TYPE_CHECKING:  # What would be derived anyway, but there are thousands of columns in a plan.
        children, deterministic, fallible, calls_python, has_parameters, size = (), True, False, False, False, 1
        details, points_into_text = property(attrgetter("type")), False

    def __hash__(self) -> int:
        return self.id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Attribute) and self.id == other.id

    @staticmethod
    def new(name: str, type: DataType, nullable: bool = True) -> Attribute:
        return Attribute(new_id(), name, type, nullable)

    @staticmethod
    def all_new(columns: Iterable[Attribute | Field]) -> tuple[Attribute, ...]:
        return tuple([Attribute(new_id(), column.name, column.type, column.nullable) for column in columns])

    def renewed(self) -> Attribute:
        return Attribute(new_id(), self.name, self.type, self.nullable)

    @derived
    def reads(self) -> Ids:
        return frozenset([self.id])

    def substitute(self, columns: Mapping[int, Expr]) -> Expr:
        return columns.get(self.id, self)


class Literal(Expr):
    """`value` is None, a bool, float, str or bytes, or the integer that holds a value of `type`.

    An array or a struct is a tuple of such values, and a map a tuple of pairs.
    """

    value: Any
    type: DataType

    @derived
    def compared(self) -> tuple[object, ...]:
        # NaN must equal itself here, and 0.0 must differ from -0.0.
        return repr(self.value) if isinstance(self.value, float | tuple) else self.value, self.type

    @derived
    def nullable(self) -> bool:
        return self.value is None


TRUE, FALSE = Literal(True, BOOLEAN), Literal(False, BOOLEAN)


class Mode(Enum):
    """What an overflow or a malformed value does."""

    ANSI = "raises"
    LEGACY = "wraps around or gives NULL, as in Spark 3"
    TRY = "gives NULL"


class Call(Expr):
    """`options` are constants that the operation needs besides its arguments, such as a time zone."""

    operation: Operation
    args: tuple[Expr, ...]
    type: DataType
    mode: Mode = Mode.ANSI
    options: tuple[Any, ...] = ()
    span: Span | None = field(default=None, compare=False)

    @derived
    def nullable(self) -> bool:
        if self.operation.nullable is not None:
            return self.operation.nullable
        return (self.operation.fallible and self.mode is Mode.TRY) or any(arg.nullable for arg in self.args)

    @derived
    def deterministic(self) -> bool:
        return self.operation.deterministic and all(arg.deterministic for arg in self.args)

    @derived
    def fallible(self) -> bool:
        return (self.operation.fallible and self.mode is not Mode.TRY) or any(arg.fallible for arg in self.args)

    @derived
    def calls_python(self) -> bool:
        return self.operation.user_code or any(arg.calls_python for arg in self.args)


class Predicate(Expr):
    @property
    def type(self) -> DataType:
        return BOOLEAN


class And(Predicate):
    """A term is not evaluated once an earlier one is false."""

    terms: tuple[Expr, ...]


class Or(Predicate):
    """A term is not evaluated once an earlier one is true."""

    terms: tuple[Expr, ...]


class InSet(Predicate):
    """`child IN (constants)`. `values` are held as in a Literal of the child's type; None may be among them."""

    child: Expr
    values: tuple[Any, ...]

    @derived
    def nullable(self) -> bool:
        return self.child.nullable or None in self.values


class Case(Expr):
    """The result of the first (condition, result) whose condition is true. Nothing after it is evaluated."""

    branches: tuple[tuple[Expr, Expr], ...]
    otherwise: Expr

    @property
    def type(self) -> DataType:
        return self.otherwise.type

    @derived
    def nullable(self) -> bool:
        return self.otherwise.nullable or any(result.nullable for _, result in self.branches)


class Coalesce(Expr):
    """The first argument that is not NULL. Nothing after it is evaluated."""

    args: tuple[Expr, ...]

    @property
    def type(self) -> DataType:
        return self.args[0].type

    @derived
    def nullable(self) -> bool:
        return all(arg.nullable for arg in self.args)


class Fold(Enum):
    """The ways to reduce a group's values, from which every aggregate function is built. All skip NULLs."""

    COUNT = "count"
    SUM = "sum"
    PRODUCT = "product"
    MIN = "min"
    MAX = "max"
    FIRST = "first"
    LAST = "last"
    COLLECT = "collect"  # An array of the values, empty if there are none.
    CONCAT = "concat"  # The elements of arrays, as one array.
    MIN_BY = "min_by"  # Of structs, the last one whose first field is least.
    MAX_BY = "max_by"
    BIT_AND = "bit_and"
    BIT_OR = "bit_or"
    BIT_XOR = "bit_xor"
    MOMENTS = "moments"  # Merges values of the type MOMENTS.


IN_ANY_ORDER = Fold.COUNT, Fold.SUM, Fold.MIN, Fold.MAX, Fold.MOMENTS
MOMENTS = Struct(
    tuple(Field(name, DOUBLE) for name in ("count", "mean_x", "mean_y", "product", "squares_x", "squares_y"))
)
"""Of pairs of numbers. `product` sums the products of their distances from the means, and `squares` the squares."""


class Total(Decimal):
    """The type of an exact sum. Once it has had more than 38 digits, it keeps a value that has."""

    @property
    def bounds(self) -> tuple[int, int]:
        return signed_range(128)


class Reduce(Expr):
    """One value for a group of rows. It stands at the top of an Aggregate's reduction, or in a Framed.

    A SUM of integers is exact, and its type is a Total: the function that uses it checks its own range.
    """

    fold: Fold
    child: Expr
    type: DataType
    distinct: bool = False

    @derived
    def nullable(self) -> bool:
        return self.fold not in (Fold.COUNT, Fold.COLLECT, Fold.CONCAT)

    def merging(self, partial: Expr) -> Reduce:
        """The reduction that combines this one's results over parts of a group."""
        return Reduce({Fold.COUNT: Fold.SUM, Fold.COLLECT: Fold.CONCAT}.get(self.fold, self.fold), partial, self.type)


class Alias(Expr):
    """Defines a column. `Alias(column, column)` passes one through."""

    child: Expr
    attribute: Attribute

    @staticmethod
    def new(child: Expr, name: str) -> Alias:
        return Alias(child, Attribute.new(name, child.type, child.nullable))

    @property
    def type(self) -> DataType:
        return self.attribute.type

    @property
    def passes_through(self) -> bool:
        return self.child == self.attribute


class SortKey(Expr):
    child: Expr
    descending: bool
    nulls_first: bool

    @property
    def type(self) -> DataType:
        return self.child.type


def passed(columns: Iterable[Attribute]) -> tuple[Alias, ...]:
    return tuple(Alias(column, column) for column in columns)


def reads_of(expressions: Iterable[Expr]) -> Ids:
    return frozenset().union(*[expression.reads for expression in expressions])


def conjuncts(condition: Expr) -> tuple[Expr, ...]:
    if isinstance(condition, And):
        return tuple(part for term in condition.terms for part in conjuncts(term))
    return () if condition == TRUE else (condition,)


def disjuncts(condition: Expr) -> tuple[Expr, ...]:
    if isinstance(condition, Or):
        return tuple(part for term in condition.terms for part in disjuncts(term))
    return () if condition == FALSE else (condition,)


def all_of(terms: Iterable[Expr]) -> Expr:
    flat = tuple(part for term in terms for part in conjuncts(term))
    return And(flat) if len(flat) > 1 else flat[0] if flat else TRUE


def any_of(terms: Iterable[Expr]) -> Expr:
    flat = tuple(part for term in terms for part in disjuncts(term))
    return Or(flat) if len(flat) > 1 else flat[0] if flat else FALSE
