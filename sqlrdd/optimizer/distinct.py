"""Rewrites DISTINCT reductions as two ordinary aggregates."""

from __future__ import annotations

from sqlrdd.datatypes import LONG
from sqlrdd.optimizer.facts import is_cheap_to_repeat
from sqlrdd.plan.expressions import Alias, Attribute, Coalesce, Fold, Literal, Reduce, passed, reads_of
from sqlrdd.plan.nodes import Aggregate, Expand, Plan, Project, Union
from sqlrdd.plan.subqueries import renewed


def split_distinct(plan: Plan) -> Plan | None:
    """The first aggregate also groups by the DISTINCT arguments, so that the second sees each value once.

    With several arguments, or ordinary reductions besides, each row goes in once for each: a copy has NULL for every
    argument but its own, and reductions skip NULLs. Over a cheap input, each kind of copy is grouped by itself.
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
    projections = [
        (
            *[key.child for key in plan.keys],
            *[value if column in own else Literal(None, column.type) for value, column in arguments],
        )
        for own in copies
    ]
    columns = (*keys, *[column for _, column in arguments])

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
    together = Aggregate(
        Expand(plan.child, tuple(projections), columns), passed([*keys, *unique.values()]), tuple(partials)
    )
    apart = len(copies) > 1 and plan.is_steady and is_cheap_to_repeat(plan.child)
    first = _copy_by_copy(together, keys, copies) if apart else together
    named_keys = [Alias(ours, key.attribute) for ours, key in zip(keys, plan.keys, strict=True)]
    return Project(Aggregate(first, passed(keys), tuple(finals)), (*named_keys, *results))


def _copy_by_copy(together: Aggregate, keys: list[Attribute], copies: list[set[Attribute]]) -> Plan:
    """The same rows but for some that hold only NULLs, from aggregates that each have only the columns in use."""
    expand = together.child
    assert isinstance(expand, Expand)
    parts = []
    for projection, own in zip(expand.projections, copies, strict=True):
        reductions = tuple(column for column in together.reductions if column.reads <= reads_of(own))
        grouped = Aggregate(
            Expand(expand.child, (projection,), expand.output),
            tuple(key for key in together.keys if key.attribute in own or key.attribute in keys),
            reductions,
        )
        values = [column if column.id in grouped.ids else Literal(None, column.type) for column in together.output]
        parts.append(renewed(Project(grouped, tuple(Alias.new(value, "part") for value in values))))
    return Union(tuple(parts), together.output)
