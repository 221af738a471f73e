"""Says whether two plans are the same but for their columns' ids and the objects that stand for their tables."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

from sqlrdd.plan.expressions import Attribute, Call, Literal
from sqlrdd.plan.nodes import Plan, Scan
from sqlrdd.plan.table import Table
from sqlrdd.plan.tree import Node


class Fingerprint(NamedTuple):
    shape: tuple[Hashable, ...]
    tables: list[Table]
    """One for each scan."""


def fingerprint(plan: Plan, exact: bool = False) -> Fingerprint:
    """If `exact`, it also tells where calls stand in the SQL, and which scans share a table."""
    shape: list[Hashable] = []
    tables: list[Table] = []
    numbers: dict[int, int] = {}
    uses: dict[int, int] = {}
    pending: list[Any] = [plan]
    while pending:
        kind = type(part := pending.pop())
        if kind is Attribute:
            shape.append(numbers.get(part.id) or (numbers.setdefault(part.id, len(numbers) + 1), str(part.type)))
        elif kind is tuple:
            shape.append((len(part),))
            pending += part
        elif kind is Scan:
            tables.append(part.table)
            first_use = uses.setdefault(id(part.table), len(uses)) if exact else 0
            shape += first_use, part.table.name, part.files, tuple([column.name for column in part.output])
            pending.append(part.output)
        elif kind is not Literal and isinstance(part, Node):
            shape.append((kind.__name__, part.span) if exact and isinstance(part, Call) else kind.__name__)
            pending += part._identity
        else:
            shape.append(repr(part) if kind is float else part)
    return Fingerprint(tuple(shape), tables)
