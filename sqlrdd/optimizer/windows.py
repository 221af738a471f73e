"""Rewrites that spare a window its shuffle and its sort, or most of their rows."""

from __future__ import annotations

from sqlrdd.builtins.arithmetic import add
from sqlrdd.builtins.comparison import at_most, equal, less, same, test
from sqlrdd.builtins.numbers import narrow
from sqlrdd.optimizer.facts import as_comparison, is_cheap_to_repeat
from sqlrdd.optimizer.statistics import Estimator
from sqlrdd.plan.expressions import IN_ANY_ORDER, Alias, Attribute, Call, Expr, Literal, Reduce, all_of, conjuncts
from sqlrdd.plan.nodes import Aggregate, Join, Kind, Plan, Window, projected
from sqlrdd.plan.subqueries import renewed
from sqlrdd.plan.windows import Framed, Measure, Place, Unbounded

_LEAST_ROWS, _ROWS_PER_PARTITION = 100_000, 8
_RANKS = Measure.ROW, Measure.FIRST_PEER, Measure.PEER_GROUP


def join_partition_totals(plan: Plan, estimate: Estimator) -> Plan | None:
    """`sum(x) OVER (PARTITION BY k)` is a GROUP BY, joined back. That reads the input twice."""
    if not isinstance(plan, Window) or plan.order or not is_cheap_to_repeat(plan.child):
        return None
    totals = [total for column in plan.columns if (total := _of_whole_partition(column.child))]
    if len(totals) < len(plan.columns) or not plan.is_steady:
        return None
    again = renewed(plan.child)
    twins = {ours.id: theirs for ours, theirs in zip(plan.child.output, again.output, strict=True)}
    keys = [Alias.new(key.substitute(twins), "key") for key in plan.partition]
    reductions = [Alias(total.substitute(twins), c.attribute) for total, c in zip(totals, plan.columns, strict=True)]
    groups = Aggregate(again, tuple(keys), tuple(reductions))
    if estimate(again).rows < max(_LEAST_ROWS, _ROWS_PER_PARTITION * estimate(groups).rows):
        return None
    condition = all_of(test(same, ours, key.attribute) for ours, key in zip(plan.partition, keys, strict=True))
    return projected(Join(plan.child, groups, Kind.INNER, condition), plan.output)


def _of_whole_partition(function: Expr) -> Reduce | None:
    match function:
        case Framed(Reduce(fold, _, _, False) as total, Unbounded(), Unbounded()) if fold in IN_ANY_ORDER:
            return total
    return None


def most_wanted_rank(window: Window, condition: Expr) -> int | None:
    """The k of a filter such as `rank <= k`, if no column of the window looks at the rows that come later."""
    parts = *window.partition, *window.order
    if not window.order or any(not part.deterministic or part.calls_python for part in parts):
        return None
    if not all(isinstance(c.child, Place) and c.child.measure in _RANKS for c in window.columns):
        return None
    ids = window.ids - window.child.ids

    def from_one(expr: Expr) -> Expr | None:
        match expr:
            case Call(outer, [Call(inner, [Attribute(id), Literal(1)])]) if (outer, inner) == (
                narrow,
                add,
            ) and id in ids:
                return Attribute(-id, "rank", expr.type)
        return None

    tests = filter(None, [as_comparison(term.transform(from_one)) for term in conjuncts(condition)])
    bounds = [value for column, operation, value in tests if -column.id in ids and operation in (at_most, less, equal)]
    return max(min(bounds), 1) if bounds else None
