"""The casts of dates, timestamps and intervals, among themselves and to and from numbers."""

from __future__ import annotations

from functools import partial
from typing import Any

from sqlrdd.builtins.datetimes.zones import fixed_offset, instants, local_times
from sqlrdd.builtins.numbers import fitted, scale_of, widen
from sqlrdd.builtins.operations import Site, emitted, on_vectors
from sqlrdd.builtins.registry import Rules
from sqlrdd.builtins.text.intervals import DAY, SECOND, UNIT_SIZES
from sqlrdd.columns.nested import present
from sqlrdd.datatypes import BOOLEAN, DATE, FLOAT, TIMESTAMP, TIMESTAMP_NTZ, DataType, Decimal, Floating, Interval
from sqlrdd.errors import evaluation
from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.values import Bool, Float
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr
from sqlrdd.settings.sql import zone_named


def between_datetimes(expr: Expr, type: DataType, rules: Rules) -> Expr:
    """By way of the time that a wall clock shows."""
    if expr.type == DATE:
        expr = Call(midnight, (expr,), TIMESTAMP_NTZ)
    elif expr.type == TIMESTAMP:
        expr = rezoned(expr, TIMESTAMP_NTZ, rules.time_zone)
    if type == DATE:
        return Call(day_of, (expr,), DATE)
    return expr if type == TIMESTAMP_NTZ else rezoned(expr, TIMESTAMP, rules.time_zone)


def rezoned(expr: Expr, type: DataType, zone: str) -> Expr:
    """An instant as a TIMESTAMP_NTZ in `zone`, or the reverse."""
    if not zone_named(zone):
        return Call(unknown_zone, (expr,), type, options=(zone,))
    return Call(widen, (expr,), type) if fixed_offset(zone) == 0 else Call(change_zone, (expr,), type, options=(zone,))


@on_vectors("cast", fallible=True)
def unknown_zone(call: Call, length: int, times: Vector) -> Vector:
    """It fails only once a row has a time, but then in every mode."""
    if present(times).any():
        raise evaluation.unknown_zone(*call.options)
    return times


@on_vectors("cast")
def change_zone(call: Call, length: int, times: Vector) -> Vector:
    times = flat(times)
    return Vector((instants if call.type == TIMESTAMP else local_times)(times.values, *call.options), times.valid)


@emitted("cast")
def midnight(site: Site, date: Int) -> Int:
    return fitted(site, date * DAY)


@emitted("cast")
def day_of(site: Site, local: Int) -> Int:
    return local // DAY


def _unit(type: DataType) -> int:
    return UNIT_SIZES[type.end] if isinstance(type, Interval) else SECOND


def _overflow(site: Site) -> Any:
    return partial(evaluation.cast_overflow, site.call.args[0].type.sql, site.call.type.sql)


@emitted("cast")
def cut_interval(site: Site, interval: Int) -> Int:
    """Drops what is smaller than the last unit, but no fraction of a second."""
    unit = _unit(site.call.type)
    return interval if unit in (1, SECOND) else fitted(site, interval - interval.divide(unit)[1])


@emitted("cast", fallible=True)
def to_units(site: Site, time: Int) -> Any:
    """A timestamp in seconds, or an interval in its last unit."""
    source, target = site.call.args[0].type, site.call.type
    unit = _unit(source)
    if target == BOOLEAN:
        return time != 0
    if isinstance(target, Floating):
        return (time.to_float() / float(unit)).resized("float" if target == FLOAT else "double")
    if isinstance(target, Decimal):
        return fitted(site, (time * 10**target.scale).divide_half_up(unit))
    whole = time // unit if source == TIMESTAMP else time.divide(unit)[0]
    assert target.bounds
    site.fail_if(whole.outside(*target.bounds), _overflow(site))
    return whole.assuming(*target.bounds)


@emitted("cast", fallible=True)
def from_units(site: Site, number: Int | Float | Bool) -> Int:
    source, target = site.call.args[0].type, site.call.type
    if isinstance(number, Bool):
        return Int.from_bool(number)
    if isinstance(number, Float):
        micros = number.resized("double") * float(SECOND)
        site.fail_if(abs(number) >= float("inf"), partial(evaluation.malformed, "NaN or Infinity", target))
        if site.checks:
            site.fail_if(abs(micros) > float(2**63), _overflow(site))
        return Int.from_float(micros, 64)
    unit, divisor = _unit(target), 10 ** scale_of(source)
    assert target.bounds
    if target == TIMESTAMP:
        exact = (number * unit).divide(divisor)[0]
        return exact.wrapped(64) if isinstance(source, Decimal) else exact.clamped(*target.bounds)
    exact = (number * unit).divide_half_up(divisor)
    site.fail_if(exact.outside(*target.bounds), _overflow(site))
    return exact.assuming(*target.bounds)
