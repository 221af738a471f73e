"""Chooses the operations that cast one type to another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlrdd.builtins import numbers, text_casts
from sqlrdd.builtins.coercion import as_decimal, can_pass, common_type
from sqlrdd.builtins.collections.casts import cast_nested
from sqlrdd.builtins.datetimes import casts as time_casts
from sqlrdd.builtins.registry import Rules
from sqlrdd.builtins.text.datetimes import is_special, read_literal
from sqlrdd.datatypes import (
    BINARY,
    BOOLEAN,
    CALENDAR_INTERVAL,
    DATE,
    DATETIMES,
    NULL,
    STRING,
    TIME,
    TIMESTAMP,
    DataType,
    Decimal,
    Floating,
    Integral,
    Interval,
    Nested,
    Numeric,
)
from sqlrdd.errors import evaluation
from sqlrdd.errors.span import Span
from sqlrdd.plan.expressions import Call, Expr, Literal, Mode
from sqlrdd.plan.operation import Operation


def cast(expr: Expr, type: DataType, rules: Rules, span: Span | None = None) -> Expr:
    source = expr.type
    if source == type:
        return expr
    if isinstance(expr, Literal) and (source == NULL or _keeps_value(source, type)):
        return Literal(expr.value, type)
    if isinstance(expr, Literal) and source == STRING and type in DATETIMES and is_special(expr.value):
        return Literal(read_literal(expr.value, type, rules.time_zone, rules.now), type)
    if source in DATETIMES and type in DATETIMES:
        return time_casts.between_datetimes(expr, type, rules)
    if isinstance(source, Nested) and isinstance(type, Nested):
        return cast_nested(expr, type, rules, cast)
    if not (operation := _operation(source, type, rules)):
        raise evaluation.cannot_cast(source.sql, type.sql)
    zoned = operation in (text_casts.to_text, text_casts.from_text)
    return Call(operation, (expr,), type, _mode(source, type, rules), (rules.time_zone,) * zoned, span)


def _mode(source: DataType, target: DataType, rules: Rules) -> Mode:
    """Casts of intervals came with ANSI mode and always fail as it does; those to calendar intervals never did."""
    if target == CALENDAR_INTERVAL:
        return Mode.TRY
    return Mode.ANSI if rules.legacy and (isinstance(source, Interval) or isinstance(target, Interval)) else rules.mode


def implicitly(function: str, expr: Expr, type: DataType, rules: Rules) -> Expr:
    """An argument as the type that `function` takes."""
    if not can_pass(expr.type, type, rules):
        raise evaluation.wrong_argument_type(function, type.sql, expr.type.sql)
    return cast(expr, type, rules)


def unified(function: str, exprs: Sequence[Expr], rules: Rules) -> list[Expr]:
    """Arguments that must all have one type."""
    given = dict.fromkeys(expr.type for expr in exprs)
    if not (type := common_type(given, rules)):
        raise evaluation.types_differ(function, [each.sql for each in given])
    return [cast(expr, type, rules) for expr in exprs]


def trying(rules: Rules) -> Rules:
    return replace(rules, mode=Mode.TRY)


def _operation(source: DataType, target: DataType, rules: Rules) -> Operation | None:
    if source == NULL:
        return text_casts.to_null
    if {source, target} == {STRING, BINARY}:
        return text_casts.relabel
    if target == STRING:
        return text_casts.to_text
    if source == STRING:
        return None if isinstance(target, Nested) or target == NULL else text_casts.from_text
    if isinstance(source, Floating) and isinstance(target, Decimal):
        return text_casts.float_to_decimal
    if all(isinstance(end, Numeric) or end == BOOLEAN for end in (source, target)):
        return numbers.widen if _always_fits(source, target) else numbers.narrow
    if isinstance(source, Interval) and type(source) is type(target):
        return time_casts.cut_interval
    if _counts_units(source, target, rules) or (source == TIME and isinstance(target, Integral | Decimal)):
        return time_casts.to_units
    if _counts_units(target, source, rules):
        return time_casts.from_units
    if rules.legacy and source == DATE and (isinstance(target, Numeric) or target == BOOLEAN):
        return text_casts.to_null
    return numbers.to_bytes if rules.legacy and isinstance(source, Integral) and target == BINARY else None


def _counts_units(time: DataType, number: DataType, rules: Rules) -> bool:
    if time == TIMESTAMP:
        return isinstance(number, Numeric) or (number == BOOLEAN and rules.legacy)
    return isinstance(time, Interval) and isinstance(number, Integral | Decimal)


def _keeps_value(source: DataType, target: DataType) -> bool:
    exact = isinstance(source, Integral) and isinstance(target, Integral)
    return exact and _always_fits(source, target)


def _always_fits(source: DataType, target: DataType) -> bool:
    if isinstance(target, Decimal) and isinstance(source, Integral | Decimal):
        digits = as_decimal(source)
        return target.scale >= digits.scale and target.precision - target.scale >= digits.precision - digits.scale
    if isinstance(target, Integral):
        return source == BOOLEAN or (isinstance(source, Integral) and source.bits <= target.bits)
    return not isinstance(target, Decimal)
