"""Drops the columns that nothing reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from sqlrdd.plan.expressions import Alias, Attribute, Ids, Literal, reads_of
from sqlrdd.plan.nodes import (
    Aggregate,
    Columns,
    Expand,
    External,
    Filter,
    Generate,
    Join,
    Plan,
    PreviousRound,
    Project,
    Range,
    Recursion,
    Scan,
    Union,
    Values,
    Window,
    projected,
)


def prune_columns(plan: Plan) -> Plan:
    return projected(_pruned(plan, plan.ids), plan.output)


def _pruned(plan: Plan, needed: Ids) -> Plan:
    """`plan` with at least the needed columns, in any order."""
    match plan:
        case Scan():
            return plan.replace(output=_only(plan.output, needed))
        case Range() | External() | PreviousRound():
            return plan
        case Recursion():
            return plan.map_children(prune_columns)
        case Window(child, _, _, columns):
            if not (columns := _defining(columns, needed)):
                return _pruned(child, needed)
            plan = plan.replace(columns=columns)
        case Project(child, columns):
            columns = _defining(columns, needed)
            return _project(_pruned(child, reads_of(columns)), columns)
        case Aggregate(_, keys, reductions):
            plan = Aggregate(plan.child, keys, _defining(reductions, needed))
            return plan.replace(child=_pruned(plan.child, reads_of(plan.expressions)))
        case Values(rows, output):
            return Values(tuple(_alongside(output, needed, row) for row in rows), _only(output, needed))
        case Expand(child, projections, output):
            projections = tuple(_alongside(output, needed, projection) for projection in projections)
            child = _pruned(child, reads_of(value for projection in projections for value in projection))
            return Expand(child, projections, _only(output, needed))
        case Union(inputs, output):
            wanted = [_alongside(output, needed, part.output) for part in inputs]
            pruned = map(_pruned, inputs, map(reads_of, wanted))
            return Union(tuple(map(projected, pruned, wanted)), _only(output, needed))
    read = needed | reads_of(plan.expressions)
    plan = plan.map_children(lambda child: _pruned(child, read))
    # These then carry along no column that only they read.
    return projected(plan, _only(plan.output, needed)) if isinstance(plan, Filter | Join | Generate) else plan


def _only(columns: Columns, needed: Ids) -> Columns:
    return tuple([column for column in columns if column.id in needed])


def _alongside[T](columns: Columns, needed: Ids, values: Sequence[T]) -> tuple[T, ...]:
    return tuple([value for column, value in zip(columns, values, strict=True) if column.id in needed])


def _defining(columns: tuple[Alias, ...], needed: Ids) -> tuple[Alias, ...]:
    return tuple([column for column in columns if column.attribute.id in needed])


def _project(child: Plan, columns: tuple[Alias, ...]) -> Plan:
    """Two projections become one, unless a value would then be computed twice."""
    if isinstance(child, Project):
        costly = {id for id, value in child.definitions.items() if not isinstance(value, Attribute | Literal)}
        uses = Counter(part.id for c in columns for part in c.walk() if isinstance(part, Attribute)) if costly else {}
        if all(uses.get(id, 0) <= 1 and child.definitions[id].deterministic for id in costly):
            columns, child = tuple(c.replace(child=c.child.substitute(child.definitions)) for c in columns), child.child
    unchanged = len(columns) == len(child.output) and all(column.passes_through for column in columns)
    return child if unchanged and reads_of(columns) == child.ids else Project(child, columns)
