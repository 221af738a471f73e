"""Binds the subqueries in an expression. Spark's limits on where they stand hold here too."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlrdd.binder.calls import check_comparable
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.coercion import common_type
from sqlrdd.datatypes import DataType, Map, Struct, nameless
from sqlrdd.errors import analysis
from sqlrdd.errors.span import Span
from sqlrdd.plan.expressions import Alias, Attribute, Call, Expr, Ids, reads_of
from sqlrdd.plan.nodes import Expand, Generate, Plan, Project, Window
from sqlrdd.plan.subqueries import Exists, InSubquery, ScalarSubquery, Subquery, renewed
from sqlrdd.syntax import expressions as syntax

if TYPE_CHECKING:
    from sqlrdd.binder.expressions import ExpressionBinder


def bind_subquery(node: syntax.InQuery | syntax.Exists | syntax.ScalarQuery, binder: ExpressionBinder) -> Expr:
    plan = replace(binder.context, outer=binder).bind(node.query)
    binder.context.subqueries.append(plan)
    check_correlation(plan, node.span)
    read = plan.outer_reads and [column.name for column in binder.scope.columns if column.id in plan.outer_reads]
    binder.spellings[id(node)] = ", ".join(read or ())
    if binder.lambda_variables:
        raise analysis.misplaced_correlation("HIGHER_ORDER_FUNCTION", node.span)
    if isinstance(node, syntax.ScalarQuery):
        if len(plan.output) != 1:
            raise analysis.subquery_not_scalar(len(plan.output), node.span)
        if read and binder.clause in ("ON", "ORDER BY", "a LATERAL join's ON"):
            raise analysis.misplaced_correlation("UNSUPPORTED_CORRELATED_SCALAR_SUBQUERY", node.span)
        return ScalarSubquery(plan)
    if binder.clause in ("ORDER BY", "a LATERAL join's ON"):
        raise analysis.misplaced_correlation("UNSUPPORTED_IN_EXISTS_SUBQUERY", node.span)
    return Exists(plan) if isinstance(node, syntax.Exists) else _in_query(node, plan, binder)


def check_correlation(plan: Plan, span: Span | None) -> None:
    for node in plan.walk() if plan.outer_reads else ():
        if any(_mixes_outer_map(part, plan.outer_reads) for expr in node.expressions for part in expr.walk()):
            raise analysis.misplaced_correlation("UNSUPPORTED_CORRELATED_REFERENCE_DATA_TYPE", span)
        match node:
            case Expand(child) if child.outer_reads & plan.outer_reads:
                raise analysis.misplaced_correlation("ACCESSING_OUTER_QUERY_COLUMN_IS_NOT_ALLOWED", span)
            case Window(_, partition, order):
                read = reads_of(
                    key for key in (*partition, *(key.child for key in order)) if isinstance(key, Attribute)
                )
            case Generate(child, array) if child.output:
                read = array.reads
            case _:
                continue
        if read & plan.outer_reads:
            raise analysis.misplaced_correlation("CORRELATED_REFERENCE", span)


def _mixes_outer_map(expr: Expr, outer: Ids) -> bool:
    maps = [part for part in expr.children if isinstance(part.type, Map) and part.reads and part.reads <= outer]
    return bool(maps) and isinstance(expr, Call) and not expr.reads <= outer


def _in_query(node: syntax.InQuery, plan: Plan, binder: ExpressionBinder) -> Expr:
    match node.child:
        case syntax.Row(items) | syntax.Function("struct", items):
            members = binder.expanded(items)
        case child:
            members = [binder.bind(child)]
    if len(members) != len(plan.output):
        raise analysis.in_lengths_differ(len(members), len(plan.output), node.span)
    values, columns = [], []
    for position, (member, column) in enumerate(zip(members, plan.output, strict=True), 1):
        alike = isinstance(member.type, Struct) and nameless(member.type) == nameless(column.type)
        type: DataType | None = member.type if alike else common_type([member.type, column.type], binder.rules)
        if not type:
            raise analysis.in_types_differ(position, [member.type.sql, column.type.sql], node.span)
        check_comparable(type, "IN", node.span)
        values.append(cast(member, type, binder.rules))
        columns.append(cast(column, type, binder.rules))
    return InSubquery(selecting(plan, columns), tuple(values))


def selecting(plan: Plan, columns: Sequence[Expr]) -> Plan:
    """`plan` with each of its columns replaced by an expression, under the same name."""
    if tuple(columns) == plan.output:
        return plan
    pairs = zip(columns, plan.output, strict=True)
    return Project(plan, tuple([Alias(old, old) if new == old else Alias.new(new, old.name) for new, old in pairs]))


def unshared(plan: Plan, seen: set[int]) -> Plan:
    """BETWEEN, an alias and their like repeat an expression, but no column id may be defined twice."""

    def unshare(expr: Expr) -> Expr | None:
        if not isinstance(expr, Subquery):
            return None
        ids = {column.id for node in expr.plan.walk() for column in node.output}
        inner = expr.plan if seen.isdisjoint(ids) else renewed(expr.plan)
        seen.update(ids)
        return expr.replace(plan=unshared(inner, seen))

    return plan.transform(lambda node: node.map_expressions(lambda expr: expr.transform(unshare)))
