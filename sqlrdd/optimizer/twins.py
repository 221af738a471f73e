"""Finds the aggregates that a query has in several places, as a WITH or a view used twice gives."""

from __future__ import annotations

from sqlrdd.plan import nodes
from sqlrdd.plan.fingerprint import fingerprint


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
