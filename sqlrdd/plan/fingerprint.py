"""Says whether two plans are the same but for their columns' ids and the objects that stand for their tables."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from itertools import count
from operator import attrgetter
from typing import Any, NamedTuple

from sqlrdd.plan.expressions import Attribute, Literal
from sqlrdd.plan.nodes import Plan, Scan
from sqlrdd.plan.table import Table
from sqlrdd.plan.tree import Node

_id = attrgetter("id")


class Fingerprint(NamedTuple):
    shape: tuple[Hashable, ...]
    tables: list[Table]
    """One for each scan."""


def fingerprint(plan: Plan, parts: Callable[[Node], tuple[object, ...]] = attrgetter("compared")) -> Fingerprint:
    """`parts` says what matters of a node."""
    shape: list[Hashable] = []
    tables: list[Table] = []
    numbers: dict[int, int] = {}
    pending: list[Any] = [plan]
    while pending:
        kind = type(part := pending.pop())
        if kind is Attribute:
            shape.append(numbers.get(part.id) or (numbers.setdefault(part.id, len(numbers) + 1), part.type.text))
        elif kind is tuple:
            shape.append((len(part),))
            pending += part
        elif kind is Scan:
            tables.append(part.table)
            shape += part.table.name, part.files, part.schema_text
            if numbers.keys().isdisjoint(part.ids):  # Most columns of a plan are only here.
                numbers.update(zip(map(_id, part.output), count(len(numbers) + 1)))
            else:
                pending.append(part.output)
        elif isinstance(part, Node) and not isinstance(part, Literal):
            shape.append((kind.__name__, len(own := parts(part))))
            pending += reversed(own)
        else:
            shape.append(repr(part) if kind is float else part)
    return Fingerprint(tuple(shape), tables)
