"""Chooses the operation that casts one type to another."""

from __future__ import annotations

from sqlrdd.builtins.coercion import as_decimal
from sqlrdd.builtins.numbers import narrow, widen
from sqlrdd.builtins.registry import Rules
from sqlrdd.datatypes import BOOLEAN, NULL, DataType, Decimal, Floating, Integral, Numeric
from sqlrdd.errors import evaluation
from sqlrdd.errors.general import unsupported
from sqlrdd.plan.expressions import Call, Expr, Literal


def cast(expr: Expr, type: DataType, rules: Rules) -> Expr:
    source = expr.type
    if source == type:
        return expr
    if source == NULL and not expr.fallible and not expr.reads and not expr.children:
        return Literal(None, type)
    if not all(isinstance(end, Numeric) or end == BOOLEAN for end in (source, type)):
        raise evaluation.cannot_cast(source.sql, type.sql)
    if isinstance(source, Floating) and isinstance(type, Decimal):
        raise unsupported(f"A cast from {source.sql} to {type.sql}")
    return Call(widen if _always_fits(source, type) else narrow, (expr,), type, rules.mode)


def _always_fits(source: DataType, target: DataType) -> bool:
    if isinstance(target, Decimal) and isinstance(source, Integral | Decimal):
        digits = as_decimal(source)
        return target.scale >= digits.scale and target.precision - target.scale >= digits.precision - digits.scale
    if isinstance(target, Integral):
        return source == BOOLEAN or (isinstance(source, Integral) and source.bits <= target.bits)
    return not isinstance(target, Decimal)
