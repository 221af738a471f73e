"""Gives a plan columns that its DataFrame does not show: sort keys, row numbers, and those that were dropped."""

from __future__ import annotations

from collections.abc import Sequence

from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.scope import Context, Entry, Relation, Scope
from sqlrdd.plan import nodes
from sqlrdd.plan.expressions import Alias, Attribute, Expr, SortKey, passed, reads_of
from sqlrdd.plan.nodes import Plan
from sqlrdd.plan.windows import Measure, Place
from sqlrdd.sql.selecting import extended
from sqlrdd.sql.syntax import Given
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression


def computed(keys: Sequence[Expression], source: Relation, context: Context) -> tuple[Plan, list[Expr]]:
    """A plan that has each key as a column, and those columns."""
    if all(isinstance(key, syntax.Column | syntax.Star | Given) for key in keys):
        bound = ExpressionBinder(context, source.scope, "ORDER BY").expanded(keys)
        if all(isinstance(key, Attribute) for key in bound):
            return source.plan, bound
    plan, _, added = extended([syntax.Named(key, f"key {at}") for at, key in enumerate(keys)], source, context)
    return plan, [entry.attribute for entry in added]


def with_lost(source: Relation, lost: Sequence[Entry]) -> Relation:
    """With those of `lost` that its plan can still pass on. One whose name is taken is found only as `df["a"]`."""
    plan = carrying(source.plan, {entry.attribute.id for entry in lost})
    entries, names = list(source.scope.entries), {column.name.lower() for column in source.scope.columns}
    for entry in lost:
        if entry.attribute.id in plan.ids:
            entries.append(entry._replace(hidden=entry.hidden or entry.attribute.name.lower() in names))
            names.add(entry.attribute.name.lower())
    return Relation(plan, Scope(entries))


def carrying(plan: Plan, ids: set[int]) -> Plan:
    if not (ids := ids - plan.ids) or not isinstance(plan, _CARRIERS):
        return plan
    child = carrying(plan.child, ids)
    if isinstance(plan, nodes.Project):
        return nodes.Project(child, plan.columns + passed([column for column in child.output if column.id in ids]))
    return plan.replace(child=child)


_CARRIERS = nodes.Project, nodes.Filter, nodes.Sort, nodes.Limit, nodes.Window, nodes.Generate, nodes.Repartition


def with_row_number(plan: Plan, partition: Sequence[Expr] = ()) -> tuple[Plan, Attribute]:
    """From 0, in the order that the plan was last sorted in."""
    order = _order_of(plan, even_of_partitions=bool(partition))
    plan = carrying(plan, set(reads_of(order)))
    number = Alias.new(Place(Measure.ROW), "row")
    return nodes.Window(plan, tuple(partition), order, (number,)), number.attribute


def _order_of(plan: Plan, even_of_partitions: bool) -> tuple[SortKey, ...]:
    while isinstance(plan, nodes.Project | nodes.Filter | nodes.Limit):
        plan = plan.child
    return plan.keys if isinstance(plan, nodes.Sort) and (even_of_partitions or not plan.within_partitions) else ()
