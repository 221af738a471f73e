"""Fitting an exact result into its SQL type, and the casts between numbers."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from sqlrdd.builtins.operations import Site, by_value, emitted
from sqlrdd.datatypes import BOOLEAN, FLOAT, DataType, Decimal, Integral, signed_range
from sqlrdd.errors import evaluation
from sqlrdd.kernels.code import Fault
from sqlrdd.kernels.integers import Int, bits_for
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, FLOAT64, Array, Buffer
from sqlrdd.kernels.values import Bool, Float
from sqlrdd.plan.expressions import Call

_EXACT_INTEGERS, EXACT_POWERS = 2**53, 22  # A double holds such an integer, and such a power of ten, exactly.
_TIES_ARE_DISTINCT = 1e14  # Below it, a tie has at most 15 digits, so it is how its nearest double prints.


def scale_of(type: DataType) -> int:
    return type.scale if isinstance(type, Decimal) else 0


def rescaled(digits: Int, scale: int, wanted: int) -> Int:
    if wanted == scale:
        return digits
    return digits * 10 ** (wanted - scale) if wanted > scale else digits.divide_half_up(10 ** (scale - wanted))


def fitted(site: Site, exact: Int, overflow: Fault | None = None) -> Int:
    """`exact` as a value of the call's type. Outside ANSI mode, integers wrap and decimals become NULL."""
    type = site.call.type
    assert type.bounds
    if isinstance(type, Decimal):
        overflow = partial(evaluation.decimal_overflow, type.sql)
    elif not site.checks:
        return exact.wrapped(bits_for(*type.bounds))
    site.fail_if(
        exact.outside(*type.bounds),
        overflow or partial(evaluation.arithmetic_overflow, type.sql, len(site.call.args) == 2),
    )
    return exact.assuming(*type.bounds)


@emitted("cast")
def widen(site: Site, value: Any) -> Any:
    """A cast between numbers that no value of the source type can fail."""
    return _convert(site, value)


@emitted("cast", fallible=True)
def narrow(site: Site, value: Any) -> Any:
    return _convert(site, value)


def _convert(site: Site, value: Int | Float | Bool) -> Int | Float | Bool:
    source, target = site.call.args[0].type, site.call.type
    number = Int.from_bool(value) if isinstance(value, Bool) else value
    overflow = partial(evaluation.cast_overflow, source.sql, target.sql)
    if target == BOOLEAN:
        return number != 0
    if not target.bounds:
        precision = "float" if target == FLOAT else "double"
        return number.resized(precision) if isinstance(number, Float) else _to_float(number, source, precision)
    if isinstance(number, Float):
        assert isinstance(target, Integral)
        return _from_float(site, number, target, overflow)
    if isinstance(target, Decimal):
        return fitted(site, rescaled(number, scale_of(source), target.scale))
    return fitted(site, number.divide(10 ** scale_of(source))[0] if scale_of(source) else number, overflow)


def _to_float(digits: Int, source: DataType, precision: str) -> Float:
    """Correctly rounded, which dividing two rounded doubles is only when neither was in fact rounded."""
    if not (scale := scale_of(source)):
        return digits.to_float(precision)
    code = digits.code
    result = code.variable(digits.assuming(-_EXACT_INTEGERS, _EXACT_INTEGERS).to_float() / 10.0**scale)
    inexact = digits.outside(-_EXACT_INTEGERS, _EXACT_INTEGERS) | code.truth(scale > EXACT_POWERS)
    if inexact.known is not False:
        with code.when(inexact):
            shift = 56 + (10**scale).bit_length()
            quotient, remainder = (abs(digits) * 2**shift).divide(10**scale)
            magnitude = (quotient * 2 + Int.from_bool(remainder != 0)).to_float() * 2.0 ** -(shift + 1)
            result.value = (digits < 0).choose(-magnitude, magnitude)
    return result.value.resized(precision)


def _from_float(site: Site, number: Float, target: Integral, overflow: Fault) -> Int:
    if not site.checks:
        return Int.from_float(number, max(target.bits, 32)).wrapped(target.bits)
    low, high = signed_range(target.bits)
    whole = number.resized("double").intrinsic("trunc")
    site.fail_if((whole < float(low)) | (whole > float(high)), overflow)
    return Int.from_float(number, target.bits)


@kernel
def _count_units(code: Kernel, values: Buffer, power: Buffer, coarse: bool, to_even: bool) -> tuple[Buffer, Buffer]:
    units, unsure = code.new_buffer(FLOAT64, values.length), code.new_buffer(BOOL, values.length)
    factor = power[0]
    with code.loop(values.length) as row:
        size = abs(value := values[row].resized("double"))
        below = (size / factor if coarse else size * factor).intrinsic("floor")
        tie = (below + 0.5) * factor if coarse else (below + 0.5) / factor
        is_odd = (below * 0.5).intrinsic("floor") != below * 0.5
        up = (size > tie) | ((size == tie) & is_odd) if to_even else size >= tie
        units[row] = up.choose(below + 1.0, below).intrinsic("copysign", value) + 0.0
        unsure[row] = below >= _TIES_ARE_DISTINCT
    return units, unsure


def rounded_units(values: Array, places: int, to_even: bool = False) -> tuple[Array, Array]:
    """Floats as whole numbers of `10**-places`, and the rows in which those are meaningless.

    It rounds the digits that a number prints with, so 1.005 is a tie although its double lies below one.
    """
    units, unsure = _count_units(values, np.array([10.0 ** min(abs(places), EXACT_POWERS)]), places < 0, to_even)
    return units, np.flatnonzero(unsure | (abs(places) > EXACT_POWERS))


@by_value("cast")
def to_bytes(call: Call, number: int) -> bytes:
    source = call.args[0].type
    assert isinstance(source, Integral)
    return number.to_bytes(source.bits // 8, signed=True)
