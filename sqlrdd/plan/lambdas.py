"""The two loops over an array's elements, from which every function with a lambda is built."""

from __future__ import annotations

from sqlrdd.datatypes import Array, DataType
from sqlrdd.plan.expressions import Attribute, Expr, Ids, reads_of
from sqlrdd.plan.tree import derived


class Lambda(Expr):
    """Its parameters are columns that only `body` sees. It may read the row's other columns too."""

    parameters: tuple[Attribute, ...]
    body: Expr

    @property
    def type(self) -> DataType:
        return self.body.type

    @derived
    def reads(self) -> Ids:
        return self.body.reads - reads_of(self.parameters)


class Transform(Expr):
    """The array of what the Lambda `function` makes of each element, and of its INT position if it takes two."""

    array: Expr
    function: Expr

    @derived
    def type(self) -> DataType:
        return Array(self.function.type)

    @derived
    def nullable(self) -> bool:
        return self.array.nullable


class Accumulate(Expr):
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
