"""Finds work that a query has in several places, as a WITH or a view used twice gives, or similar subqueries."""

from __future__ import annotations

from sqlrdd.plan import nodes
from sqlrdd.plan.expressions import TRUE, Alias, passed
from sqlrdd.plan.fingerprint import fingerprint

_FARTHEST = 16  # How many operators down a partner is looked for.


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


def merge_totals(plan: nodes.Plan) -> nodes.Plan | None:
    """Subqueries that each give one total of the same rows become one aggregate."""
    if not (isinstance(plan, nodes.Join) and plan.kind is nodes.Kind.INNER and plan.condition == TRUE):
        return None
    if not isinstance(right := plan.right, nodes.Project):
        right = nodes.Project(right, passed(right.output))
    totals = right.child
    if not isinstance(totals, nodes.Aggregate) or totals.keys or right.outer_reads or not right.is_steady:
        return None
    both = _also_giving(totals, plan.left, _FARTHEST)
    return both and nodes.Project(both, (*passed(plan.left.output), *right.columns))


def _also_giving(totals: nodes.Aggregate, plan: nodes.Plan, reach: int) -> nodes.Plan | None:
    """`plan` with the columns of `totals` too, if it joins a total of the same rows."""
    match plan:
        case nodes.Aggregate(child, (), reductions) if _alike(child, totals.child):
            ours = {theirs.id: column for theirs, column in zip(totals.child.output, child.output, strict=True)}
            added = [Alias(column.child.substitute(ours), column.attribute) for column in totals.reductions]
            return plan.replace(reductions=(*reductions, *added))
        case nodes.Project(child, columns) if reach and (wider := _also_giving(totals, child, reach - 1)):
            return nodes.Project(wider, (*columns, *passed(totals.output)))
        case nodes.Join(left, right, nodes.Kind.INNER) if reach:
            if wider := _also_giving(totals, right, reach - 1):
                return plan.replace(right=wider)
            return (wider := _also_giving(totals, left, reach - 1)) and plan.replace(left=wider)
    return None


def _alike(a: nodes.Plan, b: nodes.Plan) -> bool:
    if list(map(type, a.walk())) != (kinds := list(map(type, b.walk()))) or nodes.PreviousRound in kinds:
        return False
    ours, theirs = fingerprint(a), fingerprint(b)
    return ours.shape == theirs.shape and list(map(vars, ours.tables)) == list(map(vars, theirs.tables))
