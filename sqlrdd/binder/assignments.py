"""What commands need of the binder."""

from __future__ import annotations

from dataclasses import replace

from sqlrdd.binder import routines
from sqlrdd.binder.constants import as_literal, has_subquery
from sqlrdd.binder.declarations import SqlFunction
from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.queries import new_context
from sqlrdd.binder.relations import Relations
from sqlrdd.binder.scope import Scope
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.coercion import can_store
from sqlrdd.builtins.functions import rules_of
from sqlrdd.datatypes import Field
from sqlrdd.errors import analysis
from sqlrdd.errors.span import Span
from sqlrdd.plan.expressions import Attribute, Expr, Literal, Mode
from sqlrdd.settings.setting import Conf
from sqlrdd.syntax.base import Expression, Query
from sqlrdd.syntax.expressions import Cast


def bind_constant(expression: Expression, catalog: Relations, conf: Conf) -> Literal:
    return ExpressionBinder(new_context(catalog, conf), Scope(), "a constant").constant(expression, "This value")


def bind_value(expression: Expression, catalog: Relations, conf: Conf) -> Literal:
    """As `bind_constant`, but it may be random."""
    if has_subquery(bound := ExpressionBinder(new_context(catalog, conf), Scope(), "DEFAULT").bind(expression)):
        raise analysis.not_constant("This value", expression.span)
    return as_literal(bound)


def check_function(function: SqlFunction, catalog: Relations) -> None:
    context, parameters = new_context(catalog, function.conf), function.definition.parameters
    binder = ExpressionBinder(context, Scope(), "DEFAULT")
    for parameter in parameters:
        if parameter.default:
            bind_value(Cast(parameter.default, parameter.type, span=parameter.span), catalog, function.conf)
    args = [Attribute.new(parameter.name, parameter.type) for parameter in parameters]
    if isinstance(function.definition.body, Query):
        routines.table_body(function, args, context)
    else:
        routines.scalar_body(function, args, binder)


def store(expr: Expr, column: Field, conf: Conf, span: Span | None = None) -> Expr:
    """`expr` as a value of `column`. A value that does not fit is an error even outside ANSI mode."""
    if not can_store(expr.type, column.type):
        raise analysis.cannot_store(expr.type.sql, column.name, column.type.sql, span)
    return cast(expr, column.type, replace(rules_of(conf), mode=Mode.ANSI), span)
