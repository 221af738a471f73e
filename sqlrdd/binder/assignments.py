"""What INSERT needs of the binder."""

from __future__ import annotations

from dataclasses import replace

from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.queries import new_context
from sqlrdd.binder.relations import Relations
from sqlrdd.binder.scope import Scope
from sqlrdd.builtins.casts import coerce
from sqlrdd.builtins.functions import rules_of
from sqlrdd.datatypes import DATE, NULL, STRING, TIMESTAMP, TIMESTAMP_NTZ, DataType, Field, Interval, Nested, Numeric
from sqlrdd.errors import analysis
from sqlrdd.errors.span import Span
from sqlrdd.plan.expressions import Expr, Literal, Mode
from sqlrdd.settings.setting import Conf
from sqlrdd.syntax.base import Expression


def bind_constant(expression: Expression, catalog: Relations, conf: Conf) -> Literal:
    return ExpressionBinder(new_context(catalog, conf), Scope(), "a constant").constant(expression, "This value")


def store(expr: Expr, column: Field, conf: Conf, span: Span | None = None) -> Expr:
    """`expr` as a value of `column`. A value that does not fit is an error even outside ANSI mode."""
    if not _can_store(expr.type, column.type):
        raise analysis.cannot_store(expr.type.sql, column.name, column.type.sql, span)
    return coerce(expr, column.type, replace(rules_of(conf), mode=Mode.ANSI), span)


def _can_store(source: DataType, target: DataType) -> bool:
    return (
        source in (target, NULL)
        or (isinstance(source, Numeric) and isinstance(target, Numeric))
        or {source, target} <= {DATE, TIMESTAMP, TIMESTAMP_NTZ}
        or (isinstance(source, Interval | Nested) and type(source) is type(target))
        or (target == STRING and not isinstance(source, Nested))
    )
