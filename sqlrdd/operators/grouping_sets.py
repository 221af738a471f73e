"""ROLLUP and its kin over many groups: each set is reduced from the smallest finer one, not from the finest."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations

from sqlrdd.operators.aggregate import Aggregate
from sqlrdd.operators.narrow import Project, Union
from sqlrdd.operators.operator import Operator
from sqlrdd.operators.reuse import Reused
from sqlrdd.optimizer.statistics import Estimator
from sqlrdd.plan import nodes as n
from sqlrdd.plan.expressions import IN_ANY_ORDER, TRUE, Alias, Attribute, Expr, Fold, Literal, Reduce, passed

_MANY_GROUPS, _MOST_SETS = 200_000, 32


def cascade(plan: n.Aggregate, estimate: Estimator, planned: Callable[[n.Plan], Operator]) -> Operator | None:
    """For an aggregate that merges copies of another's groups, as `group_before_expanding` leaves it."""
    if not (isinstance(expand := plan.child, n.Expand) and isinstance(finest := expand.child, n.Aggregate)):
        return None
    if estimate(finest).rows < _MANY_GROUPS or len(expand.projections) > _MOST_SETS:
        return None
    copies = [dict(zip([column.id for column in expand.output], values, strict=True)) for values in expand.projections]
    sets = [[key.child.substitute(copy) for key in plan.keys] for copy in copies]
    merges = {tuple(column.child.substitute(copy) for column in plan.reductions) for copy in copies}
    if len(merges) > 1 or not all(_differ(a, b) for a, b in combinations(sets, 2)):
        return None
    keys, totals = (
        [key.attribute for key in finest.keys],
        {_total(merge, finest): merge for merge in next(iter(merges))},
    )
    if None in totals or len(totals) < len(plan.reductions):
        return None
    if not all(isinstance(value, Literal) or value in keys for values in sets for value in values):
        return None

    reductions = tuple(Alias(merge, total) for total, merge in totals.items() if total)
    known: dict[frozenset[Expr], Operator] = {frozenset(keys): _kept(planned(finest))}
    parts: list[Operator] = []
    for values in sorted(sets, key=lambda values: -len({*values} & {*keys})):
        if (own := frozenset(values) & {*keys}) not in known:
            source = min((finer for columns, finer in known.items() if own < columns), key=lambda finer: finer.rows)
            # Without a key, there would be a group even where there are no rows.
            level = n.Aggregate(
                finest, passed(key for key in keys if key in own) or (Alias.new(TRUE, "all"),), reductions
            )
            rows = min(estimate(level).rows, source.rows - 1)
            known[own] = _kept(Aggregate(level.output, rows, source, level.keys, level.reductions))
        row = [*values, *[column.attribute for column in reductions]]
        parts.append(Project(plan.output, known[own].rows, known[own], [row]))
    return Union(plan.output, sum(part.rows for part in parts), parts)


def _differ(a: list[Expr], b: list[Expr]) -> bool:
    """Whether no group of one set can be taken for one of the other."""
    return any(isinstance(x, Literal) and isinstance(y, Literal) and x != y for x, y in zip(a, b, strict=True))


def _total(merge: Expr, finest: n.Aggregate) -> Attribute | None:
    """The reduction of `finest` that `merge` combines, if it would leave a single one as it is."""
    match merge:
        case Reduce(fold, Attribute() as total, type, False) if fold in IN_ANY_ORDER and fold is not Fold.COUNT:
            return total if total.type == type and any(total == each.attribute for each in finest.reductions) else None
    return None


def _kept(groups: Operator) -> Operator:
    return Reused(groups.output, groups.rows, groups)
