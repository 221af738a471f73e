"""+, -, *, / and %, with Spark's result types."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.coercion import common_type, decimal_operand
from sqlrdd.builtins.datetimes import arithmetic as time_arithmetic
from sqlrdd.builtins.numbers import fitted, rescaled, scale_of
from sqlrdd.builtins.operations import Site, emitted, tolerant
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import (
    CALENDAR_INTERVAL,
    DOUBLE,
    LONG,
    MAX_PRECISION,
    NULL,
    STRING,
    Decimal,
    Integral,
    Interval,
    Numeric,
)
from sqlrdd.errors import evaluation
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.values import Float
from sqlrdd.plan.expressions import Call, Expr, Literal, Mode
from sqlrdd.plan.operation import Operation
from sqlrdd.settings.functions import PRECISION_LOSS

_LEAST_KEPT_SCALE = 6

DecimalRule = Callable[[Decimal, Decimal], tuple[int, int]]
"""The digits that an exact result may need before the point, and after it."""


def _sum_digits(a: Decimal, b: Decimal) -> tuple[int, int]:
    return max(a.precision - a.scale, b.precision - b.scale) + 1, max(a.scale, b.scale)


def _product_digits(a: Decimal, b: Decimal) -> tuple[int, int]:
    return a.precision - a.scale + b.precision - b.scale + 1, a.scale + b.scale


def _quotient_digits(a: Decimal, b: Decimal) -> tuple[int, int]:
    return a.precision - a.scale + b.scale, max(_LEAST_KEPT_SCALE, a.scale + b.precision + 1)


def _remainder_digits(a: Decimal, b: Decimal) -> tuple[int, int]:
    return min(a.precision - a.scale, b.precision - b.scale), max(a.scale, b.scale)


def _result_type(rule: DecimalRule, left: Expr, right: Expr, rules: Rules) -> Decimal:
    """Past 38 digits the fraction gives way, but not below six places. A setting keeps it, or half of a quotient's."""
    whole, scale = rule(decimal_operand(left), decimal_operand(right))
    if whole + scale <= MAX_PRECISION:
        return Decimal(whole + scale, scale)
    if PRECISION_LOSS.read(rules.conf):
        return Decimal(MAX_PRECISION, max(MAX_PRECISION - whole, min(scale, _LEAST_KEPT_SCALE)))
    whole, scale = min(whole, MAX_PRECISION), min(scale, MAX_PRECISION)
    if rule is _quotient_digits and (excess := whole + scale - MAX_PRECISION) > 0:
        scale -= excess // 2 + 1
    return Decimal(MAX_PRECISION, scale)


def _arithmetic(operation: Operation, decimal_rule: DecimalRule, rules: Rules, left: Expr, right: Expr) -> Expr:
    if time_arithmetic.is_time(left.type) or time_arithmetic.is_time(right.type):
        if result := _with_times(operation, rules, left, right):
            return result
    elif rules.legacy:
        left, right = (cast(side, DOUBLE, rules) if side.type == STRING else side for side in (left, right))
    type = common_type([left.type, right.type], rules)
    if isinstance(type, Decimal):  # The operands stay as they are: an emitter reads their scales.
        left, right = (cast(operand, type, rules) if operand.type == NULL else operand for operand in (left, right))
        return Call(operation, (left, right), _result_type(decimal_rule, left, right, rules), rules.mode)
    if not isinstance(type, Numeric) and type != NULL:
        raise evaluation.operands_differ(operation.name, [left.type.sql, right.type.sql])
    result_type = DOUBLE if operation is divide or type == NULL else type
    operands = [
        cast(cast(side, type, rules) if side.type == STRING else side, result_type, rules) for side in (left, right)
    ]
    return Call(operation, tuple(operands), result_type, rules.mode)


def _with_times(operation: Operation, rules: Rules, left: Expr, right: Expr) -> Expr | None:
    if operation in (add, subtract):
        return time_arithmetic.add(left, right, 1 if operation is add else -1, rules)
    return time_arithmetic.scale(left, right, operation is divide, rules) if operation in (multiply, divide) else None


def signed(name: str, col: Expr, rules: Rules) -> Expr:
    """An argument that must be a number or an interval."""
    return col if isinstance(col.type, Numeric | Interval) else implicitly(name, col, DOUBLE, rules)


def _scales(site: Site) -> list[int]:
    return [scale_of(operand.type) for operand in site.call.args]


def _aligned(site: Site, combine: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """`combine` of two numbers at one scale, as the call's type."""
    if isinstance(left, Float):
        return combine(left, right)
    left_scale, right_scale = _scales(site)
    scale = max(left_scale, right_scale)
    exact = combine(rescaled(left, left_scale, scale), rescaled(right, right_scale, scale))
    return fitted(site, rescaled(exact, scale, scale_of(site.call.type)))


@emitted("+", fallible=True)
def add(site: Site, left: Any, right: Any) -> Any:
    return _aligned(site, lambda a, b: a + b, left, right)


@emitted("-", fallible=True)
def subtract(site: Site, left: Any, right: Any) -> Any:
    return _aligned(site, lambda a, b: a - b, left, right)


@emitted("*", fallible=True)
def multiply(site: Site, left: Any, right: Any) -> Any:
    if isinstance(left, Float):
        return left * right
    return fitted(site, rescaled(left * right, sum(_scales(site)), scale_of(site.call.type)))


@emitted("/", fallible=True, nullable=True)
def divide(site: Site, left: Any, right: Any) -> Any:
    site.fail_if(right == 0, evaluation.divide_by_zero)
    if isinstance(left, Float):
        return left / right
    left_scale, right_scale = _scales(site)
    shift = scale_of(site.call.type) - left_scale + right_scale
    return fitted(site, _scaled_quotient(left, max(shift, 0), right * 10 ** max(-shift, 0)))


def _scaled_quotient(left: Int, places: int, right: Int) -> Any:
    """`left * 10**places / right`. A narrow divisor takes some digits at a time, in 64-bit divisions."""
    step = len(str(2**62 // max(right.high, -right.low, 1))) - 1
    if (left * 10**places).bits <= 64 or left.bits > 64 or not 0 < places <= 3 * step:
        return (left * 10**places).divide_half_up(right)
    quotient, rest = left.divide(right)
    while places > step:
        digits, rest = (rest * 10**step).divide(right)
        quotient, places = quotient * 10**step + digits, places - step
    return quotient * 10**places + (rest * 10**places).divide_half_up(right)


@emitted("%", fallible=True, nullable=True)
def remainder(site: Site, left: Any, right: Any) -> Any:
    site.fail_if(right == 0, evaluation.remainder_by_zero)
    return _aligned(site, _remainder, left, right)


@emitted("pmod", fallible=True, nullable=True)
def positive_remainder(site: Site, left: Any, right: Any) -> Any:
    def combine(a: Any, b: Any) -> Any:
        rest = _remainder(a, b)
        raised = rest + b
        if isinstance(type := site.call.type, Integral):
            raised = raised.wrapped(max(type.bits, 32))
        return (rest < 0).choose(_remainder(raised, b), rest)

    site.fail_if(right == 0, evaluation.remainder_by_zero)
    return _aligned(site, combine, left, right)


def _remainder(a: Any, b: Any) -> Any:
    return a.divide(b)[1] if isinstance(a, Int) else a % b


@emitted("div", fallible=True, nullable=True)
def divide_whole(site: Site, left: Int, right: Int) -> Int:
    site.fail_if(right == 0, evaluation.divide_by_zero)
    left_scale, right_scale = _scales(site)
    return fitted(site, (left * 10**right_scale).divide(right * 10**left_scale)[0])


@emitted("negative", fallible=True)
def negate(site: Site, number: Any) -> Any:
    return -number if isinstance(number, Float) else fitted(site, -number)


@emitted("abs", fallible=True)
def magnitude(site: Site, number: Any) -> Any:
    return abs(number) if isinstance(number, Float) else fitted(site, abs(number))


@function("+")
def plus(rules: Rules, left: Expr, right: Expr | None = None) -> Expr:
    """The sum of numbers or intervals, or a later date or time.

    > SELECT 1 + 2.5, DATE '2024-01-31' + INTERVAL 1 MONTH
    3.5 | 2024-02-29
    """
    return _arithmetic(add, _sum_digits, rules, left, right) if right else positive(rules, left)


@function("-")
def minus(rules: Rules, left: Expr, right: Expr | None = None) -> Expr:
    """The difference, or the negative of one value.

    > SELECT 1 - 2.5, DATE '2024-03-01' - DATE '2024-02-01'
    -1.5 | INTERVAL '29' DAY
    """
    return _arithmetic(subtract, _sum_digits, rules, left, right) if right else negative(rules, left)


@function("*")
def times(rules: Rules, left: Expr, right: Expr) -> Expr:
    """The product.

    > SELECT 1.5 * 1.5, INTERVAL 1 HOUR * 1.5
    2.25 | INTERVAL '0 01:30:00' DAY TO SECOND
    """
    return _arithmetic(multiply, _product_digits, rules, left, right)


@function("/")
def over(rules: Rules, left: Expr, right: Expr) -> Expr:
    """The quotient: a decimal of decimals, and otherwise a double.

    > SELECT 1 / 4, 2.0 / 3
    0.25 | 0.666667
    """
    return _arithmetic(divide, _quotient_digits, rules, left, right)


@function("div")
def div(rules: Rules, left: Expr, right: Expr) -> Expr:
    """The quotient without its fraction, as a BIGINT.

    > SELECT -7 div 2, 7.5 div 2.5
    -3 | 3
    """
    type = common_type([left.type, right.type], rules)
    if not isinstance(type := LONG if type == NULL else type, Integral | Decimal | Interval):
        raise evaluation.operands_differ("div", [left.type.sql, right.type.sql])
    operands = [side if side.type.bounds else cast(side, type, rules) for side in (left, right)]
    return Call(divide_whole, tuple(operands), LONG, rules.mode)


@function("%", "mod")
def modulo(rules: Rules, left: Expr, right: Expr) -> Expr:
    """The remainder, with the sign of `left`.

    > SELECT -7 % 2, mod(7.5, 2)
    -1 | 1.5
    """
    return _arithmetic(remainder, _remainder_digits, rules, left, right)


@function("pmod")
def pmod(rules: Rules, dividend: Expr, divisor: Expr) -> Expr:
    """The remainder, which is not negative if `divisor` is positive.

    > SELECT pmod(-7, 3), pmod(7.5, 2)
    2 | 1.5
    """
    return _arithmetic(positive_remainder, _remainder_digits, rules, dividend, divisor)


@function("positive")
def positive(rules: Rules, col: Expr) -> Expr:
    """The number or interval itself.

    > SELECT positive(-2)
    -2
    """
    return col if col.type == CALENDAR_INTERVAL else signed("+", col, rules)


@function("negative")
def negative(rules: Rules, col: Expr) -> Expr:
    """With the opposite sign.

    > SELECT negative(2), negative(INTERVAL 1 DAY)
    -2 | INTERVAL '-1' DAY
    """
    if col.type == CALENDAR_INTERVAL:
        return minus(rules, Literal(0, col.type), col)
    return _unary(negate, rules, col)


@function("abs")
def abs_(rules: Rules, col: Expr) -> Expr:
    """A number or an interval without its sign.

    > SELECT abs(-2), abs(-1.50), abs(INTERVAL -1 DAY)
    2 | 1.50 | INTERVAL '1' DAY
    """
    return _unary(magnitude, rules, col)


def _unary(operation: Operation, rules: Rules, col: Expr) -> Expr:
    col = signed(operation.name, col, rules)
    return Call(operation, (col,), col.type, Mode.ANSI if isinstance(col.type, Interval) else rules.mode)


def _declare_try(name: str, bind: Callable[..., Expr], sign: str, failing: str, passing: str, answer: str) -> None:
    def bind_tolerant(rules: Rules, left: Expr, right: Expr) -> Expr:
        return tolerant(bind(rules, left, right), (left, right))

    example = f"> SELECT {name}({passing}), {name}({failing})\n{answer} | NULL"
    bind_tolerant.__doc__ = f"`left {sign} right`, or NULL where that fails.\n\n{example}"
    function(name)(bind_tolerant)


_declare_try("try_add", plus, "+", "2147483647, 1", "1, 2", "3")
_declare_try("try_subtract", minus, "-", "-128Y, 1Y", "1, 2", "-1")
_declare_try("try_multiply", times, "*", "65536, 65536", "2, 3", "6")
_declare_try("try_divide", over, "/", "1, 0", "1, 2", "0.5")
_declare_try("try_mod", modulo, "%", "1, 0", "7, 4", "3")
