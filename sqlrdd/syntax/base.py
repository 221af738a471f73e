"""The kinds of syntax node. Expressions and queries hold one another, so both start here."""

from __future__ import annotations

from dataclasses import field

from sqlrdd.errors.span import Span
from sqlrdd.plan.tree import Node, derived

QualifiedName = tuple[str, ...]
"""The parts of a dotted name, unquoted, in the letter case that they were written in."""


class Syntax(Node):
    """Two nodes are equal if they say the same, wherever they stand."""

    span: Span | None = field(default=None, compare=False, kw_only=True)

    @derived
    def nested(self) -> dict[str, object]:
        """The fields that hold other nodes."""
        return {name: value for name in self._names if _holds_nodes(value := getattr(self, name))}


def _holds_nodes(value: object) -> bool:
    return isinstance(value, Syntax) or (type(value) is tuple and any(map(_holds_nodes, value)))


class Expression(Syntax):
    pass


class Query(Syntax):
    """Anything that gives rows: a whole query, or one item of a FROM clause."""


class Command(Syntax):
    """A statement that is not a query."""


Statement = Query | Command
