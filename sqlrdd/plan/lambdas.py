"""Expressions with columns of their own. Every function with a lambda is built from these."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sqlrdd.datatypes import Array, DataType
from sqlrdd.plan.expressions import Attribute, Expr, Ids, Literal, Predicate, reads_of
from sqlrdd.plan.tree import derived


class Lambda(Expr):
    """Its parameters are columns that only `body` sees. It may read the row's other columns too."""

    parameters: tuple[Attribute, ...]
    body: Expr

    @staticmethod
    def over(types: Sequence[DataType], body: Callable[..., Expr]) -> Lambda:
        """What `body` makes of new parameters of these types."""
        parameters = tuple(Attribute.new("x", type) for type in types)
        return Lambda(parameters, body(*parameters))

    @property
    def type(self) -> DataType:
        return self.body.type

    @derived
    def reads(self) -> Ids:
        return self.body.reads - reads_of(self.parameters)

    @derived
    def compared(self) -> tuple[object, ...]:
        """`x -> x + 1` equals `y -> y + 1`: parameters are renumbered, below those of the lambdas inside."""
        inner = sum(len(part.parameters) for part in self.body.walk() if isinstance(part, Lambda))
        numbered = {old.id: old.replace(id=-number) for number, old in enumerate(self.parameters, inner + 1)}
        return tuple(parameter.type for parameter in self.parameters), self.body.substitute(numbered)


class Scoped(Expr):
    """An expression whose last child is a Lambda, which it runs."""


class Let(Scoped):
    """What the Lambda `function` makes of `values`, each of which is computed once."""

    values: tuple[Expr, ...]
    function: Expr

    @property
    def type(self) -> DataType:
        return self.function.type

    @derived
    def nullable(self) -> bool:
        return self.function.nullable


def let(values: Sequence[Expr], body: Callable[..., Expr]) -> Expr:
    """What `body` makes of `values`. It may use each many times, and still they are computed once."""
    stand_ins = [
        value if isinstance(value, Attribute | Literal) else Attribute.new("x", value.type, value.nullable)
        for value in values
    ]
    bound = {
        new: old for new, old in zip(stand_ins, values, strict=True) if new is not old and isinstance(new, Attribute)
    }
    return Let(tuple(bound.values()), Lambda(tuple(bound), body(*stand_ins))) if bound else body(*stand_ins)


class Transform(Scoped):
    """The array of what the Lambda `function` makes of each element, and of its INT position if it takes two."""

    array: Expr
    function: Expr

    @derived
    def type(self) -> DataType:
        return Array(self.function.type)

    @derived
    def nullable(self) -> bool:
        return self.array.nullable


class Accumulate(Scoped):
    """`initial`, after the Lambda `function` of (state, element) has run over the array. NULL for a NULL array."""

    array: Expr
    initial: Expr
    function: Expr

    @property
    def type(self) -> DataType:
        return self.initial.type

    @derived
    def nullable(self) -> bool:
        return True


class AnyElement(Scoped, Predicate):
    """The OR of what the Lambda `function` makes of each element. Those after a true one cannot fail."""

    array: Expr
    function: Expr


class SortWith(Scoped):
    """The array in order. The Lambda `function` of two elements says whether the first belongs before the second."""

    array: Expr
    function: Expr

    @property
    def type(self) -> DataType:
        return self.array.type

    @derived
    def nullable(self) -> bool:
        return self.array.nullable
