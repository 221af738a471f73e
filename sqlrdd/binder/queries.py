"""The binder's entry point, and the sources of rows."""

from __future__ import annotations

from dataclasses import replace

from sqlrdd.binder.expressions import ExpressionBinder, as_literal, is_constant
from sqlrdd.binder.joins import bind_intersect_or_except, bind_join, bind_union
from sqlrdd.binder.relations import Relations
from sqlrdd.binder.scope import Context, Entry, Relation, Scope, folded
from sqlrdd.binder.selects import bind_select
from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.coercion import common_type
from sqlrdd.builtins.datetimes import at_present
from sqlrdd.builtins.functions import rules_of
from sqlrdd.datatypes import INT, LONG
from sqlrdd.errors import analysis, parsing
from sqlrdd.errors.general import unsupported
from sqlrdd.plan import nodes
from sqlrdd.plan.expressions import Attribute, Expr
from sqlrdd.plan.nodes import Plan
from sqlrdd.plan.subqueries import Subquery, renewed
from sqlrdd.plan.table import Table
from sqlrdd.settings.setting import Conf
from sqlrdd.syntax import queries as syntax
from sqlrdd.syntax.base import Expression, Query
from sqlrdd.syntax.expressions import Column, Named, Star

_FILE_FORMATS = ("parquet", "csv", "json", "orc", "text", "avro", "xml", "binaryfile")


def bind_query(query: Query, catalog: Relations, conf: Conf) -> Plan:
    """The plan's `output` has the result's columns, under the names that Spark gives them."""
    context = new_context(catalog, conf)
    try:
        plan = context.bind(query)
        return _without_shared_subqueries(plan, set()) if context.subqueries else plan
    except RecursionError:
        raise parsing.chain_too_long(query.span) from None


def new_context(catalog: Relations, conf: Conf) -> Context:
    return Context(catalog, conf, rules_of(conf), _plan)


def _without_shared_subqueries(plan: Plan, seen: set[int]) -> Plan:
    """BETWEEN, an alias and their like repeat an expression, but no column id may be defined twice."""

    def unshare(expr: Expr) -> Expr | None:
        if not isinstance(expr, Subquery):
            return None
        ids = {column.id for node in expr.plan.walk() for column in node.output}
        inner = expr.plan if seen.isdisjoint(ids) else renewed(expr.plan)
        seen.update(ids)
        return expr.replace(plan=_without_shared_subqueries(inner, seen))

    return plan.transform(lambda node: node.map_expressions(lambda expr: expr.transform(unshare)))


def _plan(query: Query, context: Context) -> Plan:
    plan, scope = _relation(query, context)
    if [(column.id, column.name) for column in scope.columns] == [(column.id, column.name) for column in plan.output]:
        return plan
    return _select_all(Relation(plan, scope), context).plan


def _select_all(source: Relation, context: Context, order: syntax.OrderBy | None = None) -> Relation:
    return bind_select(syntax.Select((Star(),)), source, order.keys if order else (), context)


def _relation(node: Query, context: Context) -> Relation:
    match node:
        case syntax.TableName():
            return _named(node, context)
        case syntax.Join(left, right):
            return bind_join(node, _relation(left, context), _relation(right, context), context)
        case syntax.Select():
            return bind_select(node, _source(node, context), (), context)
        case syntax.OrderBy(syntax.Select() as select, keys):
            return bind_select(select, _source(select, context), keys, context)
        case syntax.OrderBy(child):
            return _select_all(_relation(child, context), context, node)
        case syntax.Aliased():
            return _aliased(node, context)
        case syntax.Limit(child, count, offset):
            plan, scope = _relation(child, context)
            limit = nodes.Limit(plan, _row_count(count, "LIMIT", context), _row_count(offset, "OFFSET", context) or 0)
            return Relation(limit, scope)
        case syntax.With(_, body):
            return _relation(body, _defining(node, context))
        case syntax.Union():
            return Relation.of(bind_union(node, context))
        case syntax.Intersect() | syntax.Except():
            return Relation.of(bind_intersect_or_except(node, context))
        case syntax.Values():
            return Relation.of(_values(node, context))
        case syntax.TableFunction():
            return Relation.of(_range(node, context))
        case syntax.Bound(plan):
            return Relation.of(_reused(plan, context))
    raise TypeError(f"not a query: {node}")


def _source(select: syntax.Select, context: Context) -> Relation:
    if select.source:
        return _relation(select.source, context)
    if star := next((item for item in select.items if item == Star()), None):
        raise analysis.misplaced_star(star.span)
    return Relation.of(nodes.ONE_ROW)


def _scan(table: Table) -> Plan:
    fields = table.data_columns + table.partition_columns
    return nodes.Scan(table, tuple([Attribute.new(field.name, field.type, field.nullable) for field in fields]))


def _reused(view: Plan, context: Context) -> Plan:
    """A plan that was bound earlier, with new ids, and with the time at which this query starts."""

    def refresh(expr: Expr) -> Expr | None:
        if isinstance(expr, Subquery):
            return expr.replace(plan=refreshed(expr.plan))
        return at_present(expr, context.rules)

    def refreshed(plan: Plan) -> Plan:
        return plan.transform(lambda node: node.map_expressions(lambda expr: expr.transform(refresh)))

    return refreshed(renewed(view))


def _named(node: syntax.TableName, context: Context) -> Relation:
    name, catalog = folded(node.name), context.catalog
    if len(name) == 1 and name[0] in context.definitions:
        return Relation.of(renewed(context.definitions[name[0]]), name)
    if len(name) == 2 and name[0] in _FILE_FORMATS and not name[1].replace("_", "").isalnum():
        return Relation.of(_scan(catalog.resolve_path(name[0], node.name[1], node.span)))
    found = catalog.resolve(node.name, node.span)
    if isinstance(found, Plan):
        return Relation.of(_reused(found, context), name)
    return Relation.of(_scan(found), ("spark_catalog", catalog.current_database.lower())[: 3 - len(name)] + name)


def _aliased(node: syntax.Aliased, context: Context) -> Relation:
    plan, scope = _relation(node.child, context)
    columns = scope.columns
    if node.columns:
        if len(node.columns) != len(columns):
            raise analysis.wrong_alias_count(node.name, len(node.columns), len(columns), node.span)
        columns = tuple([column.replace(name=name) for column, name in zip(columns, node.columns, strict=True)])
    return Relation(plan, Scope([Entry(column, (node.name.lower(),)) for column in columns]))


def _defining(node: syntax.With, context: Context) -> Context:
    defined: dict[str, Plan] = {}
    for definition in node.definitions:
        if definition.name.lower() in defined:
            raise analysis.repeated_definition(definition.name, definition.span)
        defined[definition.name.lower()] = context.bind(definition)
        context = replace(context, definitions={**context.definitions, **defined})
    return context


def _row_count(node: Expression | None, clause: str, context: Context) -> int | None:
    if node is None:
        return None
    count = ExpressionBinder(context, Scope(), clause).constant(node, clause)
    if count.type != INT or count.value is None or count.value < 0:
        fault = "DATA_TYPE" if count.type != INT else "IS_NULL" if count.value is None else "IS_NEGATIVE"
        raise analysis.invalid_row_count(clause, fault, node.span)
    return int(count.value)


def _values(node: syntax.Values, context: Context) -> Plan:
    binder, first = ExpressionBinder(context, Scope(), "VALUES"), node.rows[0]

    def cell(item: Expression) -> Expr:
        if isinstance(item, Column) and folded(item.name) == ("default",):
            raise unsupported("DEFAULT", item.span)
        if not is_constant(bound := binder.bind(item)):
            raise unsupported("A column or a subquery in VALUES", item.span)
        return bound

    if other := next((row for row in node.rows if len(row) != len(first)), None):
        raise analysis.row_lengths_differ(len(first), len(other), other[0].span)
    columns, output = [], []
    for position, items in enumerate(zip(*node.rows, strict=True), 1):
        name, cells = items[0].name if isinstance(items[0], Named) else f"col{position}", list(map(cell, items))
        types = dict.fromkeys([bound.type for bound in cells])
        if not (type := common_type(types, context.rules, reading_text=False)):
            raise analysis.row_types_differ(name, [type.sql for type in types], items[0].span)
        columns.append([cast(bound, type, context.rules) for bound in cells])
        output.append(Attribute.new(name, type, any(bound.nullable for bound in cells)))
    return nodes.Values(tuple(zip(*columns, strict=True)), tuple(output))


def _range(node: syntax.TableFunction, context: Context) -> Plan:
    if node.name.lower() != "range":
        raise unsupported(f"The table function `{node.name}`", node.span)
    binder = ExpressionBinder(context, Scope(), "range()")
    args = [binder.constant(arg, "An argument of range()") for arg in node.args]
    values = [as_literal(implicitly("range", arg, LONG, context.rules)).value for arg in args]
    bounds, partitions = values[:3], values[3] if len(values) == 4 else None
    if not 1 <= len(values) <= 4 or None in values or bounds[2:] == [0] or min(values[3:], default=1) < 1:
        raise analysis.invalid_range(node.span)
    return nodes.Range(range(*bounds), (Attribute.new("id", LONG, nullable=False),), partitions)
