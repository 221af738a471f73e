"""Constants that a later run of the same plan may change.

They stand only where a column is compared with them. A rule may move or copy such a comparison, and estimate with its
values. One that would decide anything else by them must first `settle` it, which ties the plan to those values.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sqlrdd.plan.expressions import Expr, InSet, Literal
from sqlrdd.plan.tree import derived

_settled: ContextVar[set[Literal]] = ContextVar("settled")


class Parameter(Literal):
    """Until it is filled with another value, it runs as the Literal that it is."""

    has_parameters = True

    @derived
    def constant(self) -> Literal:
        return Literal(self.value, self.type)

    def filled(self, constant: Literal) -> Expr:
        return constant


class InParameter(InSet):
    """The whole list is the parameter."""

    constant: Literal

    has_parameters = True

    def filled(self, constant: Literal) -> Expr:
        return InSet(self.child, constant.value)


def settle(expr: Expr) -> Expr:
    """`expr` with plain constants."""

    def fixed(part: Expr) -> Expr | None:
        if not isinstance(part, Parameter | InParameter):
            return None
        _settled.get(set()).add(part.constant)
        return part.filled(part.constant)

    return expr.transform(fixed) if expr.has_parameters else expr


@contextmanager
def noting_settled() -> Iterator[set[Literal]]:
    token = _settled.set(settled := set[Literal]())
    try:
        yield settled
    finally:
        _settled.reset(token)
