"""The type in which values of different types meet."""

from __future__ import annotations

from collections.abc import Iterable

from sqlrdd.builtins.registry import Rules
from sqlrdd.datatypes import DOUBLE, FLOAT, MAX_PRECISION, NULL, DataType, Decimal, Floating, Integral, Numeric
from sqlrdd.plan.expressions import Expr, Literal, Mode


def as_decimal(type: DataType) -> Decimal:
    if isinstance(type, Integral):
        return Decimal({8: 3, 16: 5, 32: 10, 64: 20}[type.bits], 0)
    assert isinstance(type, Decimal)
    return type


def decimal_operand(operand: Expr) -> Decimal:
    """Beside a decimal, an integer literal counts with only the digits that it has."""
    if isinstance(operand, Literal) and isinstance(operand.type, Integral) and operand.value is not None:
        return Decimal(len(str(abs(operand.value))), 0)
    return as_decimal(operand.type)


def wider_decimal(a: Decimal, b: Decimal) -> Decimal:
    """Past 38 digits, the fraction gives way."""
    whole, scale = max(a.precision - a.scale, b.precision - b.scale), max(a.scale, b.scale)
    scale = min(scale, MAX_PRECISION - whole)
    return Decimal(whole + scale, scale)


def common_type(types: Iterable[DataType], rules: Rules) -> DataType | None:
    common: DataType | None = NULL
    for type in types:
        common = common and _wider(common, type, rules)
    return common


def _wider(a: DataType, b: DataType, rules: Rules) -> DataType | None:
    if a == b or NULL in (a, b):
        return b if a == NULL else a
    if not (isinstance(a, Numeric) and isinstance(b, Numeric)):
        return None
    if isinstance(a, Integral) and isinstance(b, Integral):
        return a if a.bits > b.bits else b
    if isinstance(a, Floating) or isinstance(b, Floating):
        with_integer = isinstance(a, Integral) or isinstance(b, Integral)
        return FLOAT if with_integer and FLOAT in (a, b) and rules.mode is Mode.LEGACY else DOUBLE
    return wider_decimal(as_decimal(a), as_decimal(b))
