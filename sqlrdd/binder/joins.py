"""Binds joins, and the set operations."""

from __future__ import annotations

from collections.abc import Sequence

from sqlrdd.binder.expressions import ExpressionBinder, check_comparable, selecting
from sqlrdd.binder.scope import Context, Entry, Relation, Scope
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.coercion import common_type
from sqlrdd.builtins.functions import call
from sqlrdd.builtins.registry import Rules
from sqlrdd.errors import analysis
from sqlrdd.errors.span import Span
from sqlrdd.plan.expressions import TRUE, Alias, Attribute, all_of, passed
from sqlrdd.plan.nodes import Join, Kind, Plan, Project, Union, distinct
from sqlrdd.syntax import queries as syntax


def bind_join(node: syntax.Join, left: Relation, right: Relation, context: Context) -> Relation:
    if node.using or node.natural:
        return _join_by_names(node, left, right, context.rules)
    both = Scope(left.scope.entries + right.scope.entries)
    condition = ExpressionBinder(context, both, "ON").condition(node.condition, "ON") if node.condition else TRUE
    plan = Join(left.plan, right.plan, node.kind, condition)
    return Relation(plan, both if node.kind is Kind.INNER else _as_in(plan, both.entries))


def _as_in(plan: Plan, entries: Sequence[Entry]) -> Scope:
    """The entries that a join keeps, nullable where it pads them."""
    kept = {column.id: column.nullable for column in plan.output}
    present = [entry for entry in entries if entry.attribute.id in kept]
    return Scope(e._replace(attribute=e.attribute.replace(nullable=kept[e.attribute.id])) for e in present)


def _key(name: str, relation: Relation, side: str, span: Span | None) -> Entry:
    for entry in relation.scope.entries:
        if entry.attribute.name.lower() == name.lower() and not entry.hidden:
            return entry
    raise analysis.unresolved_using_column(name, side, span)


def _join_by_names(node: syntax.Join, left: Relation, right: Relation, rules: Rules) -> Relation:
    """The shared columns come first, once. Each side's own is still there for a name with its table."""
    right_names = {column.name.lower() for column in right.scope.columns}
    names = node.using or [column.name for column in left.scope.columns if column.name.lower() in right_names]
    pairs = [(_key(name, left, "left", node.span), _key(name, right, "right", node.span)) for name in names]
    terms = [call("=", [first.attribute, second.attribute], rules, node.span) for first, second in pairs]
    plan: Plan = Join(left.plan, right.plan, node.kind, all_of(terms))

    if node.kind is Kind.FULL:
        either = [Alias.new(call("coalesce", [a.attribute, b.attribute], rules), a.attribute.name) for a, b in pairs]
        plan = Project(plan, (*either, *passed(plan.output)))
        shared = [Entry(column.attribute) for column in either]
    else:
        shared = [second if node.kind is Kind.RIGHT else first for first, second in pairs]
    keys = {entry.attribute for pair in pairs for entry in pair}
    others = [entry for entry in left.scope.entries + right.scope.entries if entry not in shared]
    hidden = [entry._replace(hidden=True) for entry in others if entry.attribute in keys]
    return Relation(plan, _as_in(plan, shared + hidden + [entry for entry in others if entry.attribute not in keys]))


def _aligned(operation: str, inputs: Sequence[Plan], rules: Rules, span: Span | None) -> list[Plan]:
    """The inputs of a set operation, with their columns cast to common types."""
    width, types = len(inputs[0].output), []
    if other := next((plan for plan in inputs if len(plan.output) != width), None):
        raise analysis.column_counts_differ(operation, width, len(other.output), span)
    for position, columns in enumerate(zip(*[plan.output for plan in inputs], strict=True), 1):
        if not (type := common_type([column.type for column in columns], rules)):
            raise analysis.column_types_differ(operation, position, [column.type.sql for column in columns], span)
        if operation != "UNION ALL":
            check_comparable(type, operation, span)
        types.append(type)
    return [
        selecting(plan, [cast(column, type, rules) for column, type in zip(plan.output, types, strict=True)])
        for plan in inputs
    ]


def bind_union(node: syntax.Union, context: Context) -> Plan:
    inputs = [context.bind(query) for query in node.inputs]
    inputs = _aligned("UNION" if node.distinct else "UNION ALL", inputs, context.rules, node.span)
    output = tuple(
        Attribute.new(columns[0].name, columns[0].type, any(column.nullable for column in columns))
        for columns in zip(*[plan.output for plan in inputs], strict=True)
    )
    plan = Union(tuple(inputs), output)
    return distinct(plan) if node.distinct else plan


def bind_intersect_or_except(node: syntax.Intersect | syntax.Except, context: Context) -> Plan:
    operation, kind = ("INTERSECT", Kind.SEMI) if isinstance(node, syntax.Intersect) else ("EXCEPT", Kind.ANTI)
    left, right = _aligned(operation, [context.bind(node.left), context.bind(node.right)], context.rules, node.span)
    terms = [call("<=>", pair, context.rules) for pair in zip(left.output, right.output, strict=True)]
    return distinct(Join(left, right, kind, all_of(terms)))
