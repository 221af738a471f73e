"""An aggregate that a query has in several places, as a WITH or a view used twice gives, is computed once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sqlrdd.operators.exchange import Exchange, exchange
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.run import Run
from sqlrdd.operators.stream import Stream
from sqlrdd.plan import nodes
from sqlrdd.plan.expressions import Attribute
from sqlrdd.plan.tree import Node


@dataclass
class Reused(Operator):
    child: Operator
    _stored: Exchange | None = None
    _described: bool = False

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        self._stored = self._stored or exchange(run, self.child.lower(run, ()))
        return self._stored.by_map()

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        inputs, self._described = [] if self._described else [Input(self.child, "keep for reuse")], True
        return "Reused", inputs


def repeated_aggregates(plan: nodes.Plan) -> dict[int, nodes.Plan]:
    """By the `id` of each aggregate that has twins, the first of them."""
    firsts: dict[object, list[nodes.Plan]] = {}
    repeated: dict[int, nodes.Plan] = {}
    pending = [plan]
    while pending:
        if isinstance(node := pending.pop(), nodes.Aggregate):
            candidates = firsts.setdefault(tuple(column.type for column in node.output), [])
            if first := next((other for other in candidates if _alike(other, node, {})), None):
                repeated[id(first)] = repeated[id(node)] = first
                continue
            candidates.append(node)
        pending += node.children
    return repeated


def _alike(a: Any, b: Any, twins: dict[int, int]) -> bool:
    """Whether two parts of a plan differ only in their columns' ids, which `twins` pairs up."""
    if type(a) is not type(b) or isinstance(a, nodes.PreviousRound):
        return False
    if isinstance(a, Attribute):
        return bool(twins.setdefault(a.id, b.id) == b.id and a.type == b.type)
    if isinstance(a, nodes.Scan):
        same_source = a.files == b.files and (a.table is b.table or vars(a.table) == vars(b.table))
        return (
            same_source
            and [c.name for c in a.output] == [c.name for c in b.output]
            and _alike(a.output, b.output, twins)
        )
    if isinstance(a, Node):
        return _alike(a._identity, b._identity, twins)
    if type(a) is tuple:
        return len(a) == len(b) and all(_alike(ours, theirs, twins) for ours, theirs in zip(a, b, strict=True))
    return bool(a == b)
