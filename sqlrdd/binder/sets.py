"""Binds UNION, INTERSECT and EXCEPT."""

from __future__ import annotations

from collections.abc import Sequence

from sqlrdd.binder.calls import check_comparable
from sqlrdd.binder.scope import Context, Relation
from sqlrdd.binder.subqueries import selecting
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.coercion import common_type
from sqlrdd.builtins.functions import call
from sqlrdd.builtins.registry import Rules
from sqlrdd.datatypes import DataType, nameless
from sqlrdd.errors import analysis
from sqlrdd.errors.span import Span
from sqlrdd.plan.expressions import Alias, Attribute, all_of
from sqlrdd.plan.nodes import Join, Kind, Plan, Union, Window, distinct, projected
from sqlrdd.plan.windows import Measure, Place
from sqlrdd.syntax import queries as syntax


def common_types(operation: str, left: Plan, right: Plan, rules: Rules, span: Span | None) -> list[DataType]:
    if len(left.output) != len(right.output):
        raise analysis.column_counts_differ(operation, len(left.output), len(right.output), span)
    types = []
    for position, (ours, theirs) in enumerate(zip(left.output, right.output, strict=True), 1):
        alike = ours.type == theirs.type or nameless(ours.type) == nameless(theirs.type)
        if not (type := ours.type if alike else common_type([ours.type, theirs.type], rules)):
            raise analysis.column_types_differ(operation, position, [ours.type.sql, theirs.type.sql], span)
        if operation != "UNION ALL":
            check_comparable(type, operation, span)
        types.append(type)
    return types


def with_types(plan: Plan, types: Sequence[DataType], rules: Rules) -> Plan:
    return selecting(plan, [cast(column, type, rules) for column, type in zip(plan.output, types, strict=True)])


def _united(inputs: Sequence[Plan], is_distinct: bool) -> Plan:
    if len(inputs) == 1:
        return inputs[0]
    output = tuple(
        Attribute.new(columns[0].name, columns[0].type, any(column.nullable for column in columns))
        for columns in zip(*[plan.output for plan in inputs], strict=True)
    )
    return distinct(Union(tuple(inputs), output)) if is_distinct else Union(tuple(inputs), output)


def bind_union(node: syntax.Union, context: Context) -> Relation:
    """As in Spark, an input that widens the types widens the union of those before it, which may not be the same."""
    first, rules = context.relation(node.inputs[0]), context.rules
    inputs = [first.exact()]
    for query in node.inputs[1:]:
        plan = context.bind(query)
        types = common_types("UNION" if node.distinct else "UNION ALL", inputs[0], plan, rules, query.span)
        if types != [column.type for column in inputs[0].output]:
            inputs = [with_types(_united(inputs, node.distinct), types, rules)]
        inputs.append(with_types(plan, types, rules))
    return first.like(_united(inputs, node.distinct))


def bind_intersect_or_except(node: syntax.Intersect | syntax.Except, context: Context) -> Relation:
    """With ALL, the copies of a row are numbered, so that each can match only one."""
    operation, kind = ("INTERSECT", Kind.SEMI) if isinstance(node, syntax.Intersect) else ("EXCEPT", Kind.ANTI)
    first, rules = context.relation(node.left), context.rules
    left, right = first.exact(), context.bind(node.right)
    types = common_types(operation, left, right, rules, node.span)
    left, right = with_types(left, types, rules), with_types(right, types, rules)
    ours, theirs = (left, right) if node.distinct else (_numbered(left), _numbered(right))
    terms = [call("<=>", pair, rules) for pair in zip(ours.output, theirs.output, strict=True)]
    plan = Join(ours, theirs, kind, all_of(terms))
    return first.like(distinct(plan) if node.distinct else projected(plan, left.output))


def _numbered(plan: Plan) -> Plan:
    return Window(plan, plan.output, (), (Alias.new(Place(Measure.ROW), "copy"),))
