"""Rewrites that make rows fewer before a costly step, by grouping them early."""

from __future__ import annotations

from sqlrdd.datatypes import Floating, Nested
from sqlrdd.optimizer.facts import as_key_pair
from sqlrdd.optimizer.statistics import Estimator
from sqlrdd.plan.expressions import (
    IN_ANY_ORDER,
    TRUE,
    Alias,
    Case,
    Expr,
    Fold,
    Literal,
    Reduce,
    conjuncts,
    passed,
    reads_of,
)
from sqlrdd.plan.nodes import Aggregate, Expand, Join, Kind, Plan

_WORTHWHILE_SHRINKING = 4
_LEAST_SPARED = 3  # Reductions.
_TESTS = Kind.SEMI, Kind.ANTI, Kind.MARK


def group_before_expanding(plan: Plan) -> Plan | None:
    """ROLLUP and its kin copy each row for each set. It is enough to copy each group of the finest set.

    Not for a reduction that reads a column which differs between the copies, nor for DISTINCT.
    """
    if not (isinstance(plan, Aggregate) and isinstance(expand := plan.child, Expand)):
        return None
    values = dict(zip(expand.output, zip(*expand.projections, strict=True), strict=True))
    steady = {column.id: each[0] for column, each in values.items() if len(set(each)) == 1}
    reductions = [column.child for column in plan.reductions if isinstance(column.child, Reduce)]
    if any(
        r.distinct or r.fold not in IN_ANY_ORDER or not r.deterministic or not r.reads <= steady.keys()
        for r in reductions
    ):
        return None
    keys = [column for column in expand.output if column.id in reads_of(plan.keys)]
    sources = [value for column in keys for value in values[column] if not isinstance(value, Literal)]
    if not sources or not all(value.deterministic for value in sources):
        return None
    finest = {value: Alias.new(value, "key") for value in dict.fromkeys(sources)}
    partials = [Alias.new(reduction.substitute(steady), reduction.fold.value) for reduction in reductions]
    carried = [partial.attribute.renewed() for partial in partials]

    def copy(number: int) -> tuple[Expr, ...]:
        own = [values[column][number] for column in keys]
        return (*[finest[v].attribute if v in finest else v for v in own], *[each.attribute for each in partials])

    groups = Aggregate(expand.child, tuple(finest.values()), tuple(partials))
    copies = Expand(groups, tuple(map(copy, range(len(expand.projections)))), (*keys, *carried))
    merges = zip(reductions, carried, plan.reductions, strict=True)
    return Aggregate(copies, plan.keys, tuple(Alias(r.merging(part), c.attribute) for r, part, c in merges))


def group_before_choosing(plan: Plan, estimate: Estimator) -> Plan | None:
    """A pivot has a `sum(CASE WHEN day = ... THEN x END)` for each day. It is enough to choose among the sums."""
    if not (isinstance(plan, Aggregate) and plan.keys and len(plan.reductions) > _LEAST_SPARED and plan.is_steady):
        return None
    reductions = [column.child for column in plan.reductions if isinstance(column.child, Reduce)]
    if any(reduction.distinct or reduction.fold not in IN_ANY_ORDER for reduction in reductions):
        return None
    choices = list(map(_as_choice, reductions))
    partials = {total: Alias.new(total, total.fold.value) for _, total, _ in choices}
    tested = reads_of(condition for condition, _, _ in choices)
    if len(tested) != 1 or len(partials) + _LEAST_SPARED > len(reductions):
        return None
    [column] = {column for column in plan.child.output if column.id in tested}
    if isinstance(column.type, Floating | Nested):  # As keys, 0.0 and -0.0 are one, which a condition can tell apart.
        return None
    keys, chooser = [Alias.new(key.child, key.attribute.name) for key in plan.keys], Alias.new(column, column.name)
    finer = Aggregate(plan.child, (*keys, chooser), tuple(partials.values()))
    if estimate(finer).rows * _WORTHWHILE_SHRINKING > estimate(plan.child).rows:
        return None

    def merged(condition: Expr, total: Reduce, otherwise: Expr) -> Reduce:
        chosen = condition.substitute({column.id: chooser.attribute}), partials[total].attribute
        return total.merging(chosen[1] if condition == TRUE else Case((chosen,), otherwise))

    return Aggregate(
        finer,
        tuple(Alias(ours.attribute, key.attribute) for ours, key in zip(keys, plan.keys, strict=True)),
        tuple(Alias(merged(*choice), c.attribute) for choice, c in zip(choices, plan.reductions, strict=True)),
    )


def _as_choice(reduction: Reduce) -> tuple[Expr, Reduce, Expr]:
    """A condition, the reduction of the rows that pass it, and what it comes to for any number that do not."""
    match reduction:
        case Reduce(fold, Case([(condition, value)], Literal(other)), type) if not value.fallible:
            if other is None or (other == 0 and fold is Fold.SUM):
                return condition, reduction.replace(child=value), Literal(0 if fold is Fold.COUNT else other, type)
    return TRUE, reduction, TRUE


def drop_repeats_before_testing(plan: Plan, estimate: Estimator) -> Plan | None:
    """A semi or anti join needs each right key once; and under a DISTINCT, each left row once."""

    def shrinks(grouped: Aggregate) -> bool:
        return estimate(grouped).rows * _WORTHWHILE_SHRINKING < estimate(grouped.child).rows

    match plan:
        case Join(left, right, kind, condition) if kind in _TESTS and condition.deterministic:
            keys = [column for column in dict.fromkeys(right.output) if column.id in condition.reads]
            by_keys = all(as_key_pair(term, left.ids, right.ids) for term in conjuncts(condition))
            if (
                keys
                and by_keys
                and _is_unfiltered(plan, estimate)
                and shrinks(once := Aggregate(right, passed(keys), ()))
            ):
                return plan.replace(right=once)
        case Aggregate(Join(left, _, Kind.SEMI | Kind.ANTI, condition) as join, groups, ()) if groups:
            if all(key.passes_through for key in groups) and condition.reads & left.ids <= plan.ids:
                below = plan.replace(child=left)
                if condition.deterministic and shrinks(below):
                    return join.replace(left=drop_repeats_before_testing(below, estimate) or below)
    return None


def _is_unfiltered(join: Join, estimate: Estimator) -> bool:
    """Whether the left side is too large for its keys to thin out the right one anyway."""
    return estimate(join.left).rows * 100 > estimate(join.right).rows
