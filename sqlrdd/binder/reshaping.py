"""Binds PIVOT and UNPIVOT, and the steps of pipe syntax that are more than a SELECT."""

from __future__ import annotations

from sqlrdd.binder.calls import only_where
from sqlrdd.binder.constants import aggregates, as_literal, is_constant
from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.grouping import Grouping
from sqlrdd.binder.names import column_name
from sqlrdd.binder.scope import Context, Entry, Relation, Scope
from sqlrdd.binder.selects import bind_select
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.coercion import common_type
from sqlrdd.datatypes import BOOLEAN, INT, LONG, STRING, Numeric, is_orderable
from sqlrdd.errors import AnalysisException, analysis
from sqlrdd.plan.expressions import TRUE, Alias, Attribute, Case, Expr, Literal, any_of, reads_of
from sqlrdd.plan.nodes import Expand, Filter, Project
from sqlrdd.syntax import queries as syntax
from sqlrdd.syntax.base import Expression
from sqlrdd.syntax.expressions import Column, Constant, Named, Star


def bind_pivot(node: syntax.Pivot, source: Relation, context: Context) -> Relation:
    binder = ExpressionBinder(context, source.scope, "PIVOT")
    pivot, totals = binder.bind(node.pivot), list(map(binder.bind, node.aggregates))
    if not is_orderable(pivot.type):
        raise analysis.incomparable_pivot(pivot.type.sql, node.pivot.span)
    for total, written in zip(totals, node.aggregates, strict=True):
        Grouping(source.plan, [], None, context.rules).lift(total, written.span)
    read = reads_of([pivot, *totals])
    keys = [Alias(column, column) for column in source.scope.columns if column.id not in read]
    if node.keys is not None:
        keys = [Alias.new(binder.bind(key), column_name(key, binder)) for key in node.keys]
    # Spark has two ways to pivot. The one for numbers gives NULL where there are no rows, even for a count.
    blanks = all(isinstance(total.type, Numeric) or total.type == BOOLEAN for total in totals)
    grouping, columns = Grouping(source.plan, [key.child for key in keys], None, context.rules), []
    for written in node.values:
        value, label = _pivot_value(written, pivot, binder)
        wanted = binder.call("<=>", pivot, value)
        absent = binder.call("=", only_where(wanted, binder.call("count", TRUE)), Literal(0, LONG))
        for total, named in zip(totals, node.aggregates, strict=True):
            cell = only_where(wanted, total)
            cell = Case(((absent, Literal(None, cell.type)),), cell) if blanks else cell
            name = label if len(totals) == 1 else f"{label}_{column_name(named, binder)}"
            columns.append(Alias.new(grouping.lift(cell, named.span), name))
    keys = [key.replace(child=grouping.lift(key.child, node.span)) for key in keys]
    return _keeping_qualifiers(Project(grouping.plan(), (*keys, *columns)), source)


def _pivot_value(node: Expression, pivot: Expr, binder: ExpressionBinder) -> tuple[Literal, str]:
    if not is_constant(value := binder.bind(node)):
        raise analysis.pivot_value_not_constant(node.span)
    try:
        typed = cast(value, pivot.type, binder.rules)
    except AnalysisException:
        raise analysis.pivot_value_mismatch(value.type.sql, pivot.type.sql, node.span) from None
    text = node.name if isinstance(node, Named) else as_literal(cast(value, STRING, binder.rules)).value
    return as_literal(typed), "null" if text is None else text


def _keeping_qualifiers(plan: Project | Expand | Filter, source: Relation) -> Relation:
    qualifiers = {entry.attribute: entry.qualifier for entry in source.scope.entries}
    return Relation(plan, Scope([Entry(column, qualifiers.get(column, ())) for column in plan.output]))


def bind_unpivot(node: syntax.Unpivot, source: Relation, context: Context) -> Relation:
    binder, rules = ExpressionBinder(context, source.scope, "UNPIVOT"), context.rules
    if other := next((group for group in node.groups if len(group.columns) != len(node.names)), None):
        raise analysis.unpivot_sizes_differ(len(node.names), other.span)
    groups, values = [list(map(binder.bind, group.columns)) for group in node.groups], []
    for name, members in zip(node.names, zip(*groups, strict=True), strict=True):
        if not (type := common_type([member.type for member in members], rules, reading_text=False)):
            raise analysis.unpivot_types_differ(name, [member.type.sql for member in members], node.span)
        values.append(Attribute.new(name, type, any(member.nullable for member in members)))
    unpivoted = {member for group in groups for member in group}
    kept = [entry for entry in source.scope.visible if entry.attribute not in unpivoted]
    projections = tuple(
        (
            *(entry.attribute for entry in kept),
            Literal(written.label or "_".join(column.name[-1] for column in written.columns), STRING),
            *(cast(member, value.type, rules) for member, value in zip(group, values, strict=True)),
        )
        for written, group in zip(node.groups, groups, strict=True)
    )
    entries = [entry.moved(entry.attribute.renewed()) for entry in kept]
    scope = Scope([*entries, Entry(Attribute.new(node.label, STRING, nullable=False)), *map(Entry, values)])
    plan = Expand(source.plan, projections, scope.columns)
    present = any_of(binder.call("isnotnull", value) for value in values)
    return Relation(plan if node.keeps_nulls else Filter(plan, present), scope)


def bind_assignment(node: syntax.Assign, source: Relation, context: Context) -> Relation:
    name = (node.item.name,)
    if not (found := source.scope.find(name, node.span)):
        raise source.scope.unresolved(name, node.span)
    plan, scope = bind_select(syntax.Select((Star(), node.item)), source, context, clause="SET")
    *entries, assigned = scope.entries
    return Relation(plan, Scope([assigned if e.attribute == found[0].attribute else e for e in entries]))


def bind_summary(node: syntax.Summarize, source: Relation, context: Context) -> Relation:
    """Here a key that is a number means that column of the input."""
    binder, columns, keys = ExpressionBinder(context, source.scope, "SELECT"), source.scope.visible, []
    for total in node.aggregates:
        if not aggregates(binder.bind(total)):
            raise analysis.summary_without_aggregate(total.span)
    for key in node.group_by.keys:
        if isinstance(key, Constant) and key.type == INT and key.value is not None:
            if not 1 <= key.value <= len(columns):
                raise analysis.position_out_of_range("GROUP BY", key.value, len(columns), key.span)
            key = Column((*columns[key.value - 1].qualifier, columns[key.value - 1].attribute.name), span=key.span)
        keys.append(key)
    group_by = node.group_by.replace(keys=tuple(key.child if isinstance(key, Named) else key for key in keys))
    return bind_select(syntax.Select((*keys, *node.aggregates), group_by=group_by), source, context)
