"""An aggregate that a query has in several places, as a WITH or a view used twice gives, is computed once."""

from __future__ import annotations

from dataclasses import dataclass

from sqlrdd.operators.exchange import Exchange, exchange
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.run import Run
from sqlrdd.operators.stream import Stream
from sqlrdd.plan import nodes
from sqlrdd.plan.fingerprint import fingerprint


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
            if first := next((other for other in candidates if _alike(other, node)), None):
                repeated[id(first)] = repeated[id(node)] = first
                continue
            candidates.append(node)
        pending += node.children
    return repeated


def _alike(a: nodes.Plan, b: nodes.Plan) -> bool:
    if list(map(type, a.walk())) != (kinds := list(map(type, b.walk()))) or nodes.PreviousRound in kinds:
        return False
    ours, theirs = fingerprint(a), fingerprint(b)
    return ours.shape == theirs.shape and list(map(vars, ours.tables)) == list(map(vars, theirs.tables))
