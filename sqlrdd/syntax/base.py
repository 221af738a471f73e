"""The kinds of syntax node. Expressions and queries hold one another, so both start here."""

from __future__ import annotations

from dataclasses import field

from sqlrdd.errors.span import Span
from sqlrdd.plan.tree import Node

QualifiedName = tuple[str, ...]
"""The parts of a dotted name, unquoted, in the letter case that they were written in."""


class Syntax(Node):
    """Two nodes are equal if they say the same, wherever they stand."""

    span: Span | None = field(default=None, compare=False, kw_only=True)


class Expression(Syntax):
    pass


class Query(Syntax):
    """Anything that gives rows: a whole query, or one item of a FROM clause."""


class Command(Syntax):
    """A statement that is not a query."""


Statement = Query | Command
