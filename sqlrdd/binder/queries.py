"""The binder's entry point, and the sources of rows."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace

from sqlrdd.assumptions import only_for_now
from sqlrdd.binder import generators, reshaping
from sqlrdd.binder.clauses import bind_limit
from sqlrdd.binder.constants import as_literals, is_constant
from sqlrdd.binder.definitions import with_definitions
from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.joins import bind_join
from sqlrdd.binder.relations import Relations
from sqlrdd.binder.scope import Context, Entry, Relation, Scope, folded
from sqlrdd.binder.selects import bind_select, bind_where
from sqlrdd.binder.sets import bind_intersect_or_except, bind_union
from sqlrdd.binder.subqueries import check_correlation, unshared
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.coercion import common_type
from sqlrdd.builtins.datetimes.clock import at_present
from sqlrdd.builtins.functions import call, rules_of
from sqlrdd.collector import without_collection
from sqlrdd.datatypes import BOOLEAN, DOUBLE, LONG
from sqlrdd.errors import analysis, parsing
from sqlrdd.errors.span import Span
from sqlrdd.plan import nodes
from sqlrdd.plan.expressions import Attribute, Expr, Literal
from sqlrdd.plan.nodes import Kind, Plan
from sqlrdd.plan.subqueries import renewed, transform_expressions
from sqlrdd.plan.table import Table
from sqlrdd.settings.setting import Conf
from sqlrdd.syntax import queries as syntax
from sqlrdd.syntax.base import Expression, Query
from sqlrdd.syntax.expressions import Constant, Star

_FILE_FORMATS = ("parquet", "csv", "json", "orc", "text", "avro", "xml", "binaryfile")
_EVERYTHING = syntax.Select((Star(),))

_statement_start: ContextVar[int] = ContextVar("statement_start")
"""The catalog binds a view's query by a call of its own, which must see the same clock."""


def bind_query(query: Query, catalog: Relations, conf: Conf) -> Plan:
    """The plan's `output` has the result's columns, under the names that Spark gives them."""
    return bind_statement(lambda context: Relation.of(context.bind(query)), catalog, conf, query.span).plan


@without_collection()
def bind_statement(
    bind: Callable[[Context], Relation], catalog: Relations, conf: Conf, span: Span | None = None
) -> Relation:
    """What `bind` gives, which may be a whole query or one step of a DataFrame."""
    context = new_context(catalog, conf)
    outermost = _statement_start.set(context.rules.now)
    try:
        plan, scope = bind(context)
        return Relation(unshared(plan, set()) if context.subqueries else plan, scope)
    except RecursionError:
        raise parsing.chain_too_long(span) from None
    finally:
        _statement_start.reset(outermost)


def new_context(catalog: Relations, conf: Conf) -> Context:
    rules = rules_of(conf)
    return Context(catalog, conf, replace(rules, now=_statement_start.get(rules.now)), _relation)


def _relation(node: Query, context: Context) -> Relation:
    match node:
        case syntax.TableName():
            return _named(node, context)
        case syntax.Join(left, right, lateral=False):
            return bind_join(node, _relation(left, context), _relation(right, context), context)
        case syntax.Join(left):
            return _lateral(node, _relation(left, context), context)
        case syntax.Select():
            return bind_select(node, _source(node, context), context)
        case syntax.Aliased(child):
            return _aliased(node, _relation(child, context))
        case syntax.Arrange(syntax.Select() as select):
            return bind_select(select, _source(select, context), context, node)
        case syntax.Arrange(syntax.WithWindows(_, body) as windowed):
            return _relation(windowed.replace(body=node.replace(child=body)), context)
        case syntax.With(_, body):
            return _relation(body, with_definitions(node, context))
        case syntax.WithWindows(windows, body):
            return _relation(body, replace(context, windows={**context.windows, **dict(windows)}))
        case syntax.Union():
            return bind_union(node, context)
        case syntax.Intersect() | syntax.Except():
            return bind_intersect_or_except(node, context)
        case syntax.Values():
            return Relation.of(_values(node, context))
        case syntax.TableFunction(function):
            return generators.bind_table_function(function, context)
        case syntax.Bound(plan):
            return Relation.of(_reused(plan, context))
        case syntax.Prepared():
            prepared: Relation = node.relation(context)
            return prepared
        case syntax.Step(child):
            return _step(node, _relation(child, context), context)
    raise TypeError(f"not a query: {node}")


def _step(node: syntax.Step, source: Relation, context: Context) -> Relation:
    match node:
        case syntax.Arrange():
            return bind_select(_EVERYTHING, source, context, node)
        case syntax.Limit():
            return Relation(bind_limit(node, source.plan, context), source.scope)
        case syntax.Where(_, condition):
            return bind_where(condition, source, context)
        case syntax.Extend(_, items):
            return bind_select(syntax.Select((Star(), *items)), source, context, clause="EXTEND")
        case syntax.Sample(_, fraction, seed):
            draw = call("rand", [] if seed is None else [Literal(seed, LONG)], context.rules)
            chosen = call("<", [draw, Literal(fraction, DOUBLE)], context.rules)
            return Relation(nodes.Filter(source.plan, chosen), source.scope)
        case syntax.LateralView():
            return generators.bind_lateral_view(node, source, context)
        case syntax.Pivot():
            return reshaping.bind_pivot(node, source, context)
        case syntax.Unpivot():
            return reshaping.bind_unpivot(node, source, context)
        case syntax.Assign():
            return reshaping.bind_assignment(node, source, context)
        case syntax.Summarize():
            return reshaping.bind_summary(node, source, context)
    raise TypeError(f"not a step: {node}")


def _source(select: syntax.Select, context: Context) -> Relation:
    return _relation(select.source, context) if select.source else Relation.of(nodes.ONE_ROW)


def _lateral(node: syntax.Join, left: Relation, context: Context) -> Relation:
    """A generator simply runs on the left rows, unless a condition has to choose which of them are padded."""
    inner = replace(context, outer=ExpressionBinder(context, left.scope, "LATERAL"))
    table = node.right.child if isinstance(node.right, syntax.Aliased) else node.right
    simple = node.kind is Kind.INNER or node.condition in (None, Constant(True, BOOLEAN))
    padded = node.kind is not Kind.INNER
    if simple and isinstance(table, syntax.TableFunction) and generators.is_generator(table.call, context, padded):
        right = generators.bind_table_function(table.call, inner, left.plan, outer=node.kind is Kind.LEFT)
        plan, scope = _aliased(node.right, right) if isinstance(node.right, syntax.Aliased) else right
        both = Relation(plan, Scope(left.scope.entries + scope.entries))
        return bind_where(node.condition, both, context) if node.condition else both
    right = _relation(node.right, inner)
    several = not isinstance(left.plan, nodes.Values) or len(left.plan.rows) > 1
    random = any(not part.deterministic for step in right.plan.walk() for part in step.expressions)
    check_correlation(right.plan, node.span)
    if several and random:
        raise analysis.misplaced_correlation("NON_DETERMINISTIC_LATERAL_SUBQUERIES", node.span)
    return bind_join(node, left, right, context)


def _scan(table: Table) -> Plan:
    return nodes.Scan(table, Attribute.all_new(table.data_columns + table.partition_columns))


def _reused(view: Plan, context: Context) -> Plan:
    """A plan that was bound earlier, with new ids, and with the time at which this query starts."""
    if not (view.children or view.expressions):
        return renewed(view)
    return transform_expressions(renewed(view), lambda expr: at_present(expr, context.rules))


def _named(node: syntax.TableName, context: Context) -> Relation:
    name, catalog = folded(node.name), context.catalog
    if len(name) == 1 and name[0] in context.definitions:
        return context.definitions[name[0]]()
    if len(name) == 2 and name[0] in _FILE_FORMATS and not name[1].replace("_", "").isalnum():
        only_for_now()  # The files give the columns.
        return Relation.of(_scan(catalog.resolve_path(name[0], node.name[1], node.span)))
    found = catalog.resolve(node.name, node.span)
    if not (view := catalog.temporary(name)):
        name = ("spark_catalog", catalog.current_database.lower())[: 3 - len(name)] + name
    if not isinstance(found, Plan):
        return Relation.of(_scan(found), name)
    return Relation.of(_reused(found, context) if view and view.source is found else found, name)


def _aliased(node: syntax.Aliased, source: Relation) -> Relation:
    entries, qualifier = source.scope.visible, (node.name.lower(),)
    if not node.columns:
        return Relation(source.plan, Scope([Entry(entry.attribute, qualifier, *entry[2:]) for entry in entries]))
    if len(node.columns) != len(entries):
        raise analysis.wrong_alias_count(node.name, len(node.columns), len(entries), node.span)
    pairs = zip(entries, node.columns, strict=True)
    return Relation(source.plan, Scope([Entry(entry.attribute.replace(name=name), qualifier) for entry, name in pairs]))


def _values(node: syntax.Values, context: Context) -> Plan:
    binder, first = ExpressionBinder(context, Scope(), "VALUES"), node.rows[0]

    def cell(item: Expression) -> Expr:
        if not is_constant(bound := binder.bind(item)):
            raise analysis.values_not_constant(item.span)
        return bound

    if other := next((row for row in node.rows if len(row) != len(first)), None):
        raise analysis.row_lengths_differ(len(first), len(other), other[0].span)
    columns, output = [], []
    for position, items in enumerate(zip(*node.rows, strict=True), 1):
        name, cells = f"col{position}", list(map(cell, items))
        types = dict.fromkeys([bound.type for bound in cells])
        if not (type := common_type(types, context.rules, reading_text=False)):
            raise analysis.row_types_differ(name, [type.sql for type in types], items[0].span)
        columns.append(as_literals([cast(bound, type, context.rules) for bound in as_literals(cells)]))
        output.append(Attribute.new(name, type, any(bound.nullable for bound in cells)))
    return nodes.Values(tuple(zip(*columns, strict=True)), tuple(output))
