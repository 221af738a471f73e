"""What passes between the binder and a function, and never reaches a plan."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sqlrdd.datatypes import NULL, DataType
from sqlrdd.plan.expressions import Expr


class OpenLambda(Expr):
    """A lambda as an argument. Its body is bound only when the function knows what the parameters stand for."""

    names: tuple[str, ...]
    body: Binding

    @property
    def type(self) -> DataType:
        return NULL


Binding = Callable[[Sequence[Expr]], Expr]
"""Gives a lambda's body, with these expressions for its parameters."""


class Generated(Expr):
    """What a generator's `bind` returns: a row for each element of `array`.

    Its columns, under the default `names`, are the position if `numbered`, and then the element or, if `unpacked`,
    the element's fields. With `outer`, an empty or NULL array gives one row of NULLs.
    """

    array: Expr
    names: tuple[str, ...]
    numbered: bool = False
    unpacked: bool = False
    outer: bool = False

    @property
    def type(self) -> DataType:
        return NULL


class Schema(Expr):
    """A constant argument that spells a type, such as the second of `from_json`."""

    type: DataType
