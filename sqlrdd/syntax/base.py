"""The kinds of syntax node. Expressions and queries hold one another, so both start here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field
from typing import Any, Self

from sqlrdd.errors.span import Span
from sqlrdd.plan.tree import Node, derived

QualifiedName = tuple[str, ...]
"""The parts of a dotted name, unquoted, in the letter case that they were written in."""


class Syntax(Node):
    """Two nodes are equal if they say the same, wherever they stand."""

    span: Span | None = field(default=None, compare=False, kw_only=True)

    @derived
    def _fields(self) -> tuple[dict[str, Any], list[str]]:
        """And the names of those that hold other nodes."""
        fields = dict(zip(self._names, type(self)._values(self.__dict__), strict=True))
        return fields, [name for name, value in fields.items() if _holds_nodes(value)]

    def moved(self, span: Span | None, move: Callable[[Any], Any]) -> Self:
        """A copy at `span`, of which `move` has had each field that holds other nodes."""
        fields, nested = self._fields
        copy = object.__new__(type(self))
        copy.__dict__ = fields = {**fields, "span": span}
        for name in nested:
            fields[name] = move(fields[name])
        return copy


def _holds_nodes(value: object) -> bool:
    return isinstance(value, Syntax) or (type(value) is tuple and any(map(_holds_nodes, value)))


class Expression(Syntax):
    pass


class Query(Syntax):
    """Anything that gives rows: a whole query, or one item of a FROM clause."""


class Command(Syntax):
    """A statement that is not a query."""


Statement = Query | Command
