"""Rewrites DISTINCT reductions as two ordinary aggregates."""

from __future__ import annotations

from sqlrdd.datatypes import LONG
from sqlrdd.plan.expressions import Alias, Attribute, Coalesce, Fold, Literal, Reduce, passed
from sqlrdd.plan.nodes import Aggregate, Expand, Plan, Project


def split_distinct(plan: Plan) -> Plan | None:
    """The first aggregate also groups by the DISTINCT arguments, so that the second sees each value once.

    With several arguments, or ordinary reductions besides, each row goes in once for each: a copy has NULL for every
    argument but its own, and reductions skip NULLs.
    """
    if not isinstance(plan, Aggregate):
        return None
    reductions = {c.attribute: c.child for c in plan.reductions if isinstance(c.child, Reduce)}
    unique = {r.child: Attribute.new("distinct", r.child.type) for r in reductions.values() if r.distinct}
    if not unique:
        return None
    plain = {r.child: Attribute.new("value", r.child.type) for r in reductions.values() if not r.distinct}

    keys = [key.attribute.renewed() for key in plan.keys]
    copies: list[set[Attribute]] = [{column} for column in unique.values()] + [set(plain.values())] * bool(plain)
    arguments = [*unique.items(), *plain.items()]
    projections = tuple(
        (
            *[key.child for key in plan.keys],
            *[value if column in own else Literal(None, column.type) for value, column in arguments],
        )
        for own in copies
    )
    expand = Expand(plan.child, projections, (*keys, *[column for _, column in arguments]))

    partials, finals, results = [], [], []
    for column, reduction in reductions.items():
        if reduction.distinct:
            final = Alias.new(reduction.replace(child=unique[reduction.child], distinct=False), column.name)
        else:
            partials.append(Alias.new(reduction.replace(child=plain[reduction.child]), column.name))
            final = Alias.new(reduction.merging(partials[-1].attribute), column.name)
        finals.append(final)
        summed_count = reduction.fold is Fold.COUNT and not reduction.distinct
        results.append(
            Alias(Coalesce((final.attribute, Literal(0, LONG))) if summed_count else final.attribute, column)
        )
    first = Aggregate(expand, passed([*keys, *unique.values()]), tuple(partials))
    named_keys = [Alias(ours, key.attribute) for ours, key in zip(keys, plan.keys, strict=True)]
    return Project(Aggregate(first, passed(keys), tuple(finals)), (*named_keys, *results))
