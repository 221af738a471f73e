"""Rounding to a number of decimal places."""

from __future__ import annotations

import decimal
import math
from functools import partial
from typing import Any

import numpy as np

from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.coercion import exact_type
from sqlrdd.builtins.numbers import EXACT_POWERS, fitted, rounded_units, scale_of
from sqlrdd.builtins.operations import Site, emitted, on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import constant_number, numeric
from sqlrdd.builtins.text.numbers import EXACT
from sqlrdd.datatypes import DOUBLE, INT, LONG, MAX_PRECISION, Decimal, Floating, Integral
from sqlrdd.errors import evaluation
from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.values import Float
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr, Literal, Mode

_NOTHING_TO_ROUND = 1e17  # A double prints with at most 17 digits.
_MOST_PLACES = 400


@emitted("round", fallible=True)
def rounded(site: Site, digits: Int) -> Int:
    """The options are the places, and one of the `decimal` module's ways to round."""
    places, way = site.call.options
    unit = 10 ** min(scale_of(site.call.args[0].type) - places, MAX_PRECISION + 2)
    below, rest = divmod(digits, unit)
    if way in (decimal.ROUND_CEILING, decimal.ROUND_FLOOR):
        up = (rest != 0) & site.code.truth(way == decimal.ROUND_CEILING)
    else:
        tie_goes_up = digits > 0 if way == decimal.ROUND_HALF_UP else below.word & 1 == 1
        up = (rest * 2 > unit) | ((rest * 2 == unit) & tie_goes_up)
    return fitted(site, (below + Int.from_bool(up)) * 10 ** min(max(-places, 0), MAX_PRECISION + 2))


@on_vectors("round")
def rounded_float(call: Call, length: int, numbers: Vector) -> Vector:
    (places, way), numbers = call.options, flat(numbers)
    units, hard = rounded_units(values := numbers.values, places, to_even=way != decimal.ROUND_HALF_UP)
    power = 10.0 ** min(abs(places), EXACT_POWERS)
    with np.errstate(all="ignore"):
        result = units / power if places >= 0 else units * power
        result[hard] = values[hard]
        hard = hard[~(np.abs(units[hard]) >= _NOTHING_TO_ROUND) | (places < -EXACT_POWERS)]
        result[hard] = [_rounded_exactly(value, places, way) for value in values[hard].tolist()]
        return Vector(result.astype(values.dtype, copy=False), numbers.valid)


def _rounded_exactly(value: float, places: int, way: str) -> float:
    if not math.isfinite(value):
        return value
    return float(decimal.Decimal(repr(value)).quantize(decimal.Decimal(1).scaleb(-places), way, EXACT)) + 0.0


@emitted("round", fallible=True)
def whole(site: Site, number: Float) -> Any:
    if site.checks:
        too_large = (number >= 2.0**63) | (number < -(2.0**63))
        site.fail_if(too_large & ~number.is_nan, partial(evaluation.arithmetic_overflow, LONG.sql))
    return Int.from_float(number.intrinsic(site.call.options[0]), 64)


def _places(name: str, scale: Expr | None, rules: Rules) -> int | None:
    places = constant_number(scale, name, "scale", rules) if scale else 0
    return places and max(min(places, _MOST_PLACES), -_MOST_PLACES)


def _to_places(col: Expr, places: int | None, way: str, rules: Rules) -> Expr:
    type = col.type
    if isinstance(type, Decimal):
        scale = min(type.scale, max(places or 0, 0))
        digits = max(type.precision - type.scale + 1 + scale, 1 - (places or 0))
        type = Decimal(min(digits, MAX_PRECISION), scale)
    if places is None:
        return Literal(None, type)
    if isinstance(type, Floating):
        return Call(rounded_float, (col,), type, options=(places, way))
    if places >= scale_of(col.type):
        return cast(col, type, rules)
    return Call(rounded, (col,), type, Mode.ANSI if isinstance(type, Decimal) else rules.mode, (places, way))


@function("round", constants=[1])
def round_(rules: Rules, col: Expr, scale: Expr | None = None) -> Expr:
    """The nearest number with `scale` decimal places, or none. A tie goes away from zero.

    > SELECT round(-2.5), round(1.005D, 2), round(1250, -2)
    -3 | 1.01 | 1300
    """
    return _to_places(numeric("round", col, rules), _places("round", scale, rules), decimal.ROUND_HALF_UP, rules)


@function("bround", constants=[1])
def bround(rules: Rules, col: Expr, scale: Expr | None = None) -> Expr:
    """As `round`, but a tie goes to the even digit.

    > SELECT bround(2.5), bround(0.135D, 2), bround(1250, -2)
    2 | 0.14 | 1200
    """
    return _to_places(numeric("bround", col, rules), _places("bround", scale, rules), decimal.ROUND_HALF_EVEN, rules)


def _directed(name: str, way: str, rules: Rules, col: Expr, scale: Expr | None) -> Expr:
    if scale:
        if scale.type != INT or (places := _places(name, scale, rules)) is None:
            raise evaluation.wrong_argument_type(name, "an INT for `scale`", scale.type.sql)
        return _to_places(implicitly(name, col, exact_type(col.type), rules), places, way, rules)
    if isinstance(col.type, Decimal):
        return _to_places(col, 0, way, rules) if col.type.scale else col
    if isinstance(col.type, Integral):
        return cast(col, LONG, rules)
    return Call(whole, (implicitly(name, col, DOUBLE, rules),), LONG, rules.mode, (name,))


@function("ceil", "ceiling", constants=[1])
def ceil(rules: Rules, col: Expr, scale: Expr | None = None) -> Expr:
    """Rounded up, to a whole number or to `scale` decimal places.

    > SELECT ceil(-1.5D), ceil(2.01), ceil(2.011, 2), ceil(11, -1)
    -1 | 3 | 2.02 | 20
    """
    return _directed("ceil", decimal.ROUND_CEILING, rules, col, scale)


@function("floor", constants=[1])
def floor(rules: Rules, col: Expr, scale: Expr | None = None) -> Expr:
    """Rounded down, to a whole number or to `scale` decimal places.

    > SELECT floor(-1.5D), floor(2.99), floor(2.019, 2), floor(19, -1)
    -2 | 2 | 2.01 | 10
    """
    return _directed("floor", decimal.ROUND_FLOOR, rules, col, scale)
