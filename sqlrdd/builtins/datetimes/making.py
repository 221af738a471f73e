"""Dates, timestamps and intervals from their fields."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.datetimes.arithmetic import DAYS_TO_SECONDS, YEARS_TO_MONTHS, checked, moved
from sqlrdd.builtins.datetimes.calendar import days_of, month_length
from sqlrdd.builtins.datetimes.periods import period_of
from sqlrdd.builtins.numbers import widen
from sqlrdd.builtins.operations import Site, emitted, tolerant
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, scalar, trying_call
from sqlrdd.builtins.text.intervals import DAY, HOUR, MINUTE
from sqlrdd.datatypes import (
    CALENDAR_INTERVAL,
    DATE,
    INT,
    TIME,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    DataType,
    Decimal,
    signed_range,
)
from sqlrdd.errors import evaluation
from sqlrdd.kernels.integers import Int
from sqlrdd.plan.expressions import Call, Expr, Literal

_SECONDS = Decimal(18, 6)  # Its unscaled digits are microseconds.
_ZERO: Any = 0


def _days(site: Site, year: Int, month: Int, day: Int) -> Int:
    site.fail_if(month.outside(1, 12) | (day < 1) | (day > month_length(year, month)), evaluation.no_such_time)
    days: Int = days_of(year, month, day)
    return days


@scalar(INT, INT, INT, returns=DATE)
@emitted(fallible=True, nullable=True)
def make_date(site: Site, year: Int, month: Int, day: Int) -> Int:
    """The date with these fields.

    > SELECT make_date(2024, 2, 29)
    2024-02-29
    """
    return checked(site, _days(site, year, month, day))


@emitted("make_timestamp", fallible=True, nullable=True)
def wall_time(site: Site, year: Int, month: Int, day: Int, hour: Int, minute: Int, micros: Int) -> Int:
    """Second 60 is the start of the next minute."""
    site.fail_if(hour.outside(0, 23) | minute.outside(0, 59) | micros.outside(0, MINUTE), evaluation.no_such_time)
    return checked(site, _days(site, year, month, day) * DAY + hour * HOUR + minute * MINUTE + micros)


def _timestamp(name: str, type: DataType, rules: Rules, fields: Sequence[Expr]) -> Expr:
    count = 2 if len(fields) <= 3 else 6
    fields, zone = fields[:count], fields[count:]
    if 2 < len(fields) < count or (len(fields) == 1 and type != TIMESTAMP) or len(zone) > (type == TIMESTAMP):
        raise evaluation.wrong_argument_count(name, 6, 6 + (type == TIMESTAMP), len(fields) + len(zone))
    if count == 6:
        typed = tuple(implicitly(name, field, _SECONDS if at == 5 else INT, rules) for at, field in enumerate(fields))
        local = Call(wall_time, typed, TIMESTAMP_NTZ, rules.mode)
    else:
        midnight = cast(implicitly(name, fields[0], DATE, rules), TIMESTAMP_NTZ, rules)
        time = implicitly(name, fields[1], TIME, rules) if fields[1:] else Literal(0, TIME)
        local = Call(moved, (midnight, time), TIMESTAMP_NTZ, options=(1, "all"))
    if not zone:
        return cast(local, type, rules)
    return calling("to_utc_timestamp", rules, Call(widen, (local,), TIMESTAMP), zone[0])


def _declare_timestamp(names: str, type: DataType, zone: str) -> None:
    name = names.split()[0]

    def bind(rules: Rules, first: Expr, *fields: Expr) -> Expr:
        return _timestamp(name, type, rules, [first, *fields])

    def bind_tolerant(rules: Rules, first: Expr, *fields: Expr) -> Expr:
        return tolerant(bind(rules, first, *fields), [first, *fields])

    meaning = f"The {type.sql} of a year, month, day, hour, minute and second, or of a date and a time{zone}"
    bind.__doc__ = f"{meaning}.\n\n> SELECT {name}(2024, 2, 29, 13, 45, 59.5)\n2024-02-29 13:45:59.5"
    example = f"> SELECT try_{name}(2023, 2, 29, 0, 0, 0)\nNULL"
    bind_tolerant.__doc__ = f"As `{name}`, but NULL if there is no such time.\n\n{example}"
    function(*names.split(), constants=[2, 6])(bind)
    function(*[f"try_{each}" for each in names.split()], constants=[2, 6])(bind_tolerant)


_declare_timestamp("make_timestamp make_timestamp_ltz", TIMESTAMP, ". A time zone may follow")
_declare_timestamp("make_timestamp_ntz", TIMESTAMP_NTZ, "")


@scalar(INT, INT, returns=YEARS_TO_MONTHS, always_raises=True)
@emitted(fallible=True)
def make_ym_interval(site: Site, years: Int = _ZERO, months: Int = _ZERO) -> Int:
    """An interval of years and months.

    > SELECT make_ym_interval(1, 14)
    INTERVAL '2-2' YEAR TO MONTH
    """
    return checked(site, years * 12 + months)


@scalar(INT, INT, INT, _SECONDS, returns=DAYS_TO_SECONDS, always_raises=True)
@emitted(fallible=True)
def make_dt_interval(site: Site, days: Int = _ZERO, hours: Int = _ZERO, mins: Int = _ZERO, secs: Int = _ZERO) -> Int:
    """An interval of days and a time.

    > SELECT make_dt_interval(1, 25, 0, 0.5)
    INTERVAL '2 01:00:00.5' DAY TO SECOND
    """
    return checked(site, days * DAY + hours * HOUR + mins * MINUTE + secs)


@scalar(INT, INT, INT, INT, INT, INT, _SECONDS, returns=CALENDAR_INTERVAL)
@emitted(fallible=True, nullable=True)
def make_interval(
    site: Site,
    years: Int = _ZERO,
    months: Int = _ZERO,
    weeks: Int = _ZERO,
    days: Int = _ZERO,
    hours: Int = _ZERO,
    mins: Int = _ZERO,
    secs: Int = _ZERO,
) -> Any:
    """A calendar interval, which keeps months, days and time apart, and so has no order.

    > SELECT string(make_interval(1, 2, 1, 3, 25)), DATE '2024-01-31' + make_interval(0, 1, 0, 1)
    1 years 2 months 10 days 25 hours | 2024-03-01
    """
    parts = []
    for part, bits in (years * 12 + months, 32), (weeks * 7 + days, 32), (hours * HOUR + mins * MINUTE + secs, 64):
        site.fail_if(part.outside(*signed_range(bits)), evaluation.time_overflow)
        parts.append(part.assuming(*signed_range(bits)))
    return period_of(*parts)


@function("try_make_interval")
def try_make_interval(
    rules: Rules,
    years: Expr,
    months: Expr | None = None,
    weeks: Expr | None = None,
    days: Expr | None = None,
    hours: Expr | None = None,
    mins: Expr | None = None,
    secs: Expr | None = None,
) -> Expr:
    """As `make_interval`, but NULL if it overflows.

    > SELECT string(try_make_interval(200000000))
    NULL
    """
    return trying_call("make_interval", rules, years, months, weeks, days, hours, mins, secs)
