"""Later and earlier times, and the distances between times."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.datetimes.arithmetic import (
    DAYS_TO_SECONDS,
    YEARS_TO_MONTHS,
    add_days,
    add_months,
    add_time,
    stretched,
)
from sqlrdd.builtins.datetimes.calendar import days_of, fields_of, month_length, weekday_of
from sqlrdd.builtins.datetimes.pieces import WEEKDAYS
from sqlrdd.builtins.operations import Site, by_value, emitted, reusing
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import constant, scalar
from sqlrdd.builtins.text.intervals import DAY, HOUR, MINUTE, SECOND
from sqlrdd.datatypes import BOOLEAN, DATE, DOUBLE, INT, LONG, STRING, TIMESTAMP, TIMESTAMP_NTZ
from sqlrdd.errors import evaluation
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.values import Bool, Float
from sqlrdd.plan.expressions import TRUE, Call, Expr, Literal, Mode

_MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}
_MICROS_IN = {"week": 7 * DAY, "day": DAY, "dayofyear": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
_MICROS_IN |= {"millisecond": 1000, "microsecond": 1}
_WEEKDAY_NUMBERS = {name[:size].upper(): number for number, name in enumerate(WEEKDAYS) for size in (2, 3, None)}


def _days_later(name: str, rules: Rules, start: Expr, days: Expr, sign: int) -> Expr:
    if days.type == STRING and (not rules.legacy or isinstance(days, Literal)):
        days = cast(days, INT, replace(rules, mode=Mode.ANSI))
    if not (later := add_days(implicitly(name, start, DATE, rules), days, sign, rules)):
        raise evaluation.wrong_argument_type(name, "an INT for `days`", days.type.sql)
    return later


@function("date_add", "dateadd", constants=[1])
def date_add(rules: Rules, start: Expr, days: Expr) -> Expr:
    """The date `days` later. With a unit first, it is `timestampadd`.

    > SELECT date_add('2024-02-28', 2)
    2024-03-01
    """
    return _days_later("date_add", rules, start, days, 1)


@function("date_sub", constants=[1])
def date_sub(rules: Rules, start: Expr, days: Expr) -> Expr:
    """The date `days` earlier.

    > SELECT date_sub('2024-03-01', 1)
    2024-02-29
    """
    return _days_later("date_sub", rules, start, days, -1)


@scalar(DATE, DATE, returns=INT, aliases="date_diff")
@emitted()
def datediff(site: Site, end: Int, start: Int) -> Int:
    """The days from `start` to `end`. With a unit first, it is `timestampdiff`.

    > SELECT datediff('2024-03-01', '2024-02-01')
    29
    """
    return (end - start).wrapped(32)


@function("add_months")
def add_months_(rules: Rules, start: Expr, months: Expr) -> Expr:
    """The date `months` later. A day that the new month lacks becomes its last.

    > SELECT add_months('2024-01-31', 1), add_months('2024-02-29', -1)
    2024-02-29 | 2024-01-29
    """
    return add_months(
        implicitly("add_months", start, DATE, rules), implicitly("add_months", months, INT, rules), 1, rules
    )


@scalar(DATE, returns=DATE)
@emitted()
def last_day(site: Site, date: Int) -> Any:
    """The last day of the month.

    > SELECT last_day('2024-02-10')
    2024-02-29
    """
    year, month, _ = fields_of(date)
    return days_of(year, month + 1, 0).wrapped(32)


@by_value("weekday", fallible=True, nullable=True)
def weekday_named(call: Call, name: str) -> int:
    if name.upper() not in _WEEKDAY_NUMBERS:
        raise evaluation.unknown_weekday(name)
    return _WEEKDAY_NUMBERS[name.upper()]


@emitted("next_day")
def next_weekday(site: Site, date: Int, weekday: Int) -> Any:
    return (date + 1 + (weekday - weekday_of(date + 1)) % 7).wrapped(32)


@function("next_day")
def next_day(rules: Rules, date: Expr, dayOfWeek: Expr) -> Expr:
    """The first later date on a day of the week, named in full or by two or three letters.

    > SELECT next_day('2024-02-29', 'Mon'), next_day('2024-02-29', 'thursday')
    2024-03-04 | 2024-03-07
    """
    weekday = Call(weekday_named, (implicitly("next_day", dayOfWeek, STRING, rules),), INT, rules.mode)
    return Call(next_weekday, (implicitly("next_day", date, DATE, rules), weekday), DATE)


@emitted("months_between")
def months_apart(
    site: Site, end: Int, start: Int, rounded: Bool, end_midnight: Int, start_midnight: Int, *instants: Int
) -> Float:
    """`end` and `start` are dates. The time of day is what has passed since their midnights."""
    (end_year, end_month, end_day), (year, month, day) = fields_of(end), fields_of(start)
    months = ((end_year - year) * 12 + end_month - month).to_float()
    both_last = (end_day == month_length(end_year, end_month)) & (day == month_length(year, month))
    seconds = (instants[0] - end_midnight) // SECOND - (instants[1] - start_midnight) // SECOND
    exact = months + ((end_day - day) * (DAY // SECOND) + seconds).wrapped(64).to_float() / (31.0 * DAY / SECOND)
    inexact = rounded.choose((exact * 1e8 + 0.5).intrinsic("floor") / 1e8, exact)
    result: Float = ((end_day == day) | both_last).choose(months, inexact)
    return result


@function("months_between")
def months_between(rules: Rules, date1: Expr, date2: Expr, roundOff: Expr | None = None) -> Expr:
    """The months from `date2` to `date1`: whole between equal or last days of months, else with 31 days to a month.

    It has 8 decimal places unless `roundOff` is false.

    > SELECT months_between('2024-03-31', '2024-02-29'), months_between('2024-03-02', '2024-02-01')
    1.0 | 1.03225806
    """
    rounded = implicitly("months_between", roundOff or TRUE, BOOLEAN, rules)

    def between(*instants: Expr) -> Expr:
        dates = [cast(instant, DATE, rules) for instant in instants]
        return Call(
            months_apart, (*dates, rounded, *[cast(date, TIMESTAMP, rules) for date in dates], *instants), DOUBLE
        )

    return reusing([implicitly("months_between", date, TIMESTAMP, rules) for date in (date1, date2)], between)


def _unit(name: str, unit: Expr) -> str:
    text = (constant(unit, name, "unit", str) or "").lower()
    if text not in _MONTHS_IN | _MICROS_IN or (name, text) == ("timestampdiff", "dayofyear"):
        raise evaluation.unknown_unit(name, text, _MONTHS_IN | _MICROS_IN)
    return text


@function("timestampadd", constants=[0])
def timestampadd(rules: Rules, unit: Expr, quantity: Expr, ts: Expr) -> Expr:
    """The time that many units later: from YEAR, QUARTER, MONTH and WEEK down to MICROSECOND.

    > SELECT timestampadd(HOUR, 36, TIMESTAMP '2024-02-28 00:00:00')
    2024-02-29 12:00:00
    """
    name, count = _unit("timestampadd", unit), implicitly("timestampadd", quantity, LONG, rules)
    start = ts if ts.type == TIMESTAMP_NTZ else implicitly("timestampadd", ts, TIMESTAMP, rules)
    move, type, sizes = (
        (add_months, YEARS_TO_MONTHS, _MONTHS_IN) if name in _MONTHS_IN else (add_time, DAYS_TO_SECONDS, _MICROS_IN)
    )
    return move(start, Call(stretched, (Literal(sizes[name], type), count), type), 1, rules)


@emitted("timestampdiff")
def units_apart(site: Site, start: Int, end: Int) -> Any:
    [unit] = site.call.options
    if unit in _MICROS_IN:
        return (end - start).divide(_MICROS_IN[unit])[0].wrapped(64)
    (first, start_time), (last, end_time) = divmod(start, DAY), divmod(end, DAY)
    last += Int.from_bool((last < first) & (end_time > start_time)) - Int.from_bool(
        (last > first) & (end_time < start_time)
    )
    (end_year, end_month, end_day), (year, month, day) = fields_of(last), fields_of(first)
    return (((end_year - year) * 12 + end_month - month) * 32 + end_day - day).divide(32 * _MONTHS_IN[unit])[0]


@function("timestampdiff", "timediff", constants=[0])
def timestampdiff(rules: Rules, unit: Expr, start: Expr, end: Expr) -> Expr:
    """The whole units from `start` to `end`, as clocks show them.

    > SELECT timestampdiff(MONTH, DATE '2024-01-31', DATE '2024-02-29'), timestampdiff(DAY, '2024-03-01', '2024-02-01')
    0 | -29
    """
    local = [cast(implicitly("timestampdiff", time, TIMESTAMP, rules), TIMESTAMP_NTZ, rules) for time in (start, end)]
    return Call(units_apart, tuple(local), LONG, options=(_unit("timestampdiff", unit),))
