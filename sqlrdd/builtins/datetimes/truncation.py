"""The start of the year, the hour or the bucket that a time lies in."""

from __future__ import annotations

from typing import Any

from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.datetimes.arithmetic import add_months, add_time, checked, moved
from sqlrdd.builtins.datetimes.calendar import days_of, fields_of, weekday_of
from sqlrdd.builtins.operations import Site, emitted, reusing
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, constant, setting
from sqlrdd.builtins.text.intervals import DAY, HOUR, MINUTE, SECOND
from sqlrdd.datatypes import DATE, NULL, TIMESTAMP, TIMESTAMP_NTZ, Interval, YearMonthInterval
from sqlrdd.errors import evaluation
from sqlrdd.kernels.integers import Int
from sqlrdd.plan.expressions import Call, Case, Expr, Literal

_DATE_UNITS = {"year": 12, "yyyy": 12, "yy": 12, "quarter": 3, "month": 1, "mon": 1, "mm": 1, "week": 0}
"""In months."""
_TIME_UNITS = {"hour": HOUR, "minute": MINUTE, "second": SECOND, "millisecond": 1000, "microsecond": 1}


@emitted("trunc")
def first_day(site: Site, date: Int) -> Any:
    if not (months := site.call.options[0]):
        return (date - weekday_of(date)).wrapped(32)
    year, month, _ = fields_of(date)
    return days_of(year, month - (month - 1) % months, 1).wrapped(32)


@function("trunc", settings=[1])
def trunc(rules: Rules, date: Expr, format: Expr) -> Expr:
    """The first day of the YEAR (or YYYY, YY), QUARTER, MONTH (or MM, MON) or WEEK. Other units give NULL.

    > SELECT trunc('2024-02-29', 'MM'), trunc('2024-02-29', 'week'), trunc('2024-02-29', 'day')
    2024-02-01 | 2024-02-26 | NULL
    """
    date, unit = implicitly("trunc", date, DATE, rules), (setting(format) or "").lower()
    return Call(first_day, (date,), DATE, options=(_DATE_UNITS[unit],)) if unit in _DATE_UNITS else Literal(None, DATE)


@emitted("date_trunc")
def cut_time(site: Site, instant: Int, local: Int) -> Int:
    return (instant - local % int(site.call.options[0])).wrapped(64)


@function("date_trunc", settings=[0])
def date_trunc(rules: Rules, format: Expr, timestamp: Expr) -> Expr:
    """As `trunc` for a timestamp, and also to the DAY (or DD), HOUR, MINUTE, SECOND, MILLISECOND or MICROSECOND.

    > SELECT date_trunc('hour', '2024-02-29 13:45:59'), date_trunc('quarter', '2024-02-29 13:45:59')
    2024-02-29 13:00:00 | 2024-01-01 00:00:00
    """
    instant, unit = implicitly("date_trunc", timestamp, TIMESTAMP, rules), (setting(format) or "").lower()
    if unit in _TIME_UNITS:
        size = (_TIME_UNITS[unit],)
        return reusing(
            [instant], lambda time: Call(cut_time, (time, cast(time, TIMESTAMP_NTZ, rules)), TIMESTAMP, options=size)
        )
    date = cast(instant, DATE, rules)
    return cast(date if unit in ("day", "dd") else trunc(rules, date, format), TIMESTAMP, rules)


@emitted("time_bucket", fallible=True)
def whole_buckets(site: Site, time: Int, origin: Int) -> Int:
    """The length of the buckets between two wall times. For months, that may be one bucket too many."""
    [size] = site.call.options
    if isinstance(site.call.type, YearMonthInterval):
        time, origin = (year * 12 + month for year, month, _ in (fields_of(time // DAY), fields_of(origin // DAY)))
    return checked(site, (time - origin) // size * size)


@function("time_bucket", constants=[0, 2])
def time_bucket(rules: Rules, bucket_size: Expr, ts: Expr, origin: Expr | None = None) -> Expr:
    """The start of the bucket that holds `ts`, when buckets of a constant size follow each other from `origin` or 1970.

    > SELECT time_bucket(INTERVAL 20 MINUTES, TIMESTAMP '2024-02-29 13:45:59')
    2024-02-29 13:40:00
    """
    if ts.type not in (TIMESTAMP, TIMESTAMP_NTZ, NULL) or (origin and len({origin.type, ts.type} - {NULL}) > 1):
        raise evaluation.wrong_argument_type("time_bucket", "timestamps of one type", (origin or ts).type.sql)
    if not isinstance(interval := bucket_size.type, Interval) and interval != NULL:
        raise evaluation.wrong_argument_type("time_bucket", "an interval", interval.sql)
    type = TIMESTAMP_NTZ if TIMESTAMP_NTZ in (ts.type, origin and origin.type) else TIMESTAMP
    if (size := constant(bucket_size, "time_bucket", "bucket_size", int)) is None:
        return Literal(None, type)
    if size <= 0:
        raise evaluation.invalid_constant("time_bucket", "The size of a bucket must be positive")
    if origin:
        constant(origin, "time_bucket", "origin", int)
    first = cast(origin or Literal(0, TIMESTAMP_NTZ), type, rules)
    return reusing([cast(ts, type, rules)], lambda time: _bucket_start(time, first, Literal(size, interval), rules))


def _bucket_start(ts: Expr, first: Expr, bucket_size: Literal, rules: Rules) -> Expr:
    size, interval, type = bucket_size.value, bucket_size.type, ts.type
    by_months = isinstance(interval, YearMonthInterval)
    if not by_months and (size < DAY or type == TIMESTAMP_NTZ):
        return Call(
            moved, (first, Call(whole_buckets, (ts, first), interval, options=(size,))), type, options=(1, "all")
        )
    length = Call(
        whole_buckets, (cast(ts, TIMESTAMP_NTZ, rules), cast(first, TIMESTAMP_NTZ, rules)), interval, options=(size,)
    )
    move = add_months if by_months else add_time
    guess, earlier = (move(first, amount, 1, rules) for amount in (length, calling("-", rules, length, bucket_size)))
    return Case(((calling(">", rules, guess, ts), earlier),), guess)
