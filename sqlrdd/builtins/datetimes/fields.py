"""The fields of dates and timestamps."""

from __future__ import annotations

from typing import Any

from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.datetimes.arithmetic import moved, part_of_period
from sqlrdd.builtins.datetimes.calendar import days_of, fields_of, iso_week_of, weekday_of
from sqlrdd.builtins.datetimes.conversions import formatted
from sqlrdd.builtins.operations import Site, emitted, reusing
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import constant, scalar
from sqlrdd.builtins.text.intervals import DAY, HOUR, MINUTE, SECOND, UNIT_SIZES
from sqlrdd.datatypes import (
    BYTE,
    CALENDAR_INTERVAL,
    DATE,
    DOUBLE,
    INT,
    STRING,
    TIME,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    DataType,
    Decimal,
    Interval,
    YearMonthInterval,
)
from sqlrdd.errors import evaluation
from sqlrdd.kernels.integers import Int
from sqlrdd.plan.expressions import Call, Expr, Literal
from sqlrdd.plan.operation import Operation

_SECONDS = Decimal(8, 6)


@scalar(DATE, returns=INT)
@emitted()
def year(site: Site, col: Int) -> Any:
    """The year.

    > SELECT year(DATE '2024-02-29')
    2024
    """
    return fields_of(col)[0]


@scalar(DATE, returns=INT)
@emitted()
def quarter(site: Site, col: Int) -> Any:
    """The quarter of the year, from 1.

    > SELECT quarter('2024-07-01')
    3
    """
    return (fields_of(col)[1] + 2) // 3


@scalar(DATE, returns=INT)
@emitted()
def month(site: Site, col: Int) -> Any:
    """The month, from 1.

    > SELECT month('2024-02-29')
    2
    """
    return fields_of(col)[1]


@scalar(DATE, returns=INT, aliases="dayofmonth")
@emitted()
def day(site: Site, col: Int) -> Any:
    """The day of the month.

    > SELECT day('2024-02-29')
    29
    """
    return fields_of(col)[2]


@scalar(DATE, returns=INT)
@emitted()
def dayofyear(site: Site, col: Int) -> Any:
    """The day of the year, from 1.

    > SELECT dayofyear('2024-12-31')
    366
    """
    return (col - days_of(fields_of(col)[0], 1, 0)).assuming(1, 366)


@scalar(DATE, returns=INT)
@emitted()
def dayofweek(site: Site, col: Int) -> Any:
    """1 for Sunday to 7 for Saturday.

    > SELECT dayofweek('2024-02-29')
    5
    """
    return weekday_of(col + 1) + 1


@scalar(DATE, returns=INT)
@emitted()
def weekday(site: Site, col: Int) -> Any:
    """0 for Monday to 6 for Sunday.

    > SELECT weekday('2024-02-29')
    3
    """
    return weekday_of(col)


@scalar(DATE, returns=INT)
@emitted()
def weekofyear(site: Site, col: Int) -> Any:
    """The ISO week: weeks start on Monday, and the first has the year's first Thursday.

    > SELECT weekofyear('2021-01-03'), weekofyear('2021-01-04')
    53 | 1
    """
    return iso_week_of(col)[1].assuming(1, 53)


@function("dayname")
def dayname(rules: Rules, col: Expr) -> Expr:
    """The day of the week, in three letters.

    > SELECT dayname('2024-02-29')
    Thu
    """
    return Call(formatted, (implicitly("dayname", col, DATE, rules),), STRING, options=("EEE", rules.time_zone))


@function("monthname")
def monthname(rules: Rules, col: Expr) -> Expr:
    """The month, in three letters.

    > SELECT monthname('2024-02-29')
    Feb
    """
    return Call(formatted, (implicitly("monthname", col, DATE, rules),), STRING, options=("MMM", rules.time_zone))


@emitted("yearofweek")
def year_of_week(site: Site, date: Int) -> Any:
    return iso_week_of(date)[0]


@emitted("dayofweek_iso")
def iso_weekday(site: Site, date: Int) -> Any:
    return weekday_of(date) + 1


@emitted("extract")
def time_field(site: Site, time: Int) -> Any:
    """How many of one unit lie within the next larger: the options. An interval's fields have its sign."""
    unit, larger = site.call.options
    if isinstance(site.call.args[0].type, Interval):
        return (time.divide(larger)[1] if larger else time).divide(unit)[0]
    return time % larger // unit


def _clock_field(name: str, col: Expr, rules: Rules, unit: int, larger: int, type: DataType = INT) -> Expr:
    time = (
        col
        if col.type in (TIMESTAMP_NTZ, TIME)
        else cast(implicitly(name, col, TIMESTAMP, rules), TIMESTAMP_NTZ, rules)
    )
    return Call(time_field, (time,), type, options=(unit, larger))


@function("hour")
def hour(rules: Rules, col: Expr) -> Expr:
    """The hour of the day.

    > SELECT hour('2024-02-29 13:45:59')
    13
    """
    return _clock_field("hour", col, rules, HOUR, DAY)


@function("minute")
def minute(rules: Rules, col: Expr) -> Expr:
    """The minute of the hour.

    > SELECT minute('2024-02-29 13:45:59')
    45
    """
    return _clock_field("minute", col, rules, MINUTE, HOUR)


@function("second")
def second(rules: Rules, col: Expr) -> Expr:
    """The whole seconds of the minute.

    > SELECT second('2024-02-29 13:45:59.9')
    59
    """
    return _clock_field("second", col, rules, SECOND, MINUTE)


_DATE_FIELDS: dict[str, Operation] = {
    "year": year,
    "yearofweek": year_of_week,
    "quarter": quarter,
    "month": month,
    "week": weekofyear,
    "day": day,
    "dayofweek": dayofweek,
    "dayofweek_iso": iso_weekday,
    "doy": dayofyear,
}
_LARGER_UNITS = {"year": 0, "month": 12, "day": 0, "hour": DAY, "minute": HOUR, "second": MINUTE}
_SPELLINGS = {
    spelling: spellings.split()[0]
    for spellings in (
        "year y years yr yrs",
        "quarter qtr",
        "month mon mons months",
        "week w weeks",
        "day d days",
        "dayofweek dow",
        "dayofweek_iso dow_iso",
        "hour h hours hr hrs",
        "minute m min mins minutes",
        "second s sec seconds secs",
    )
    for spelling in spellings.split()
}


def _whole_days(period: Expr) -> Expr:
    days = part_of_period(period, 1)
    return Call(moved, (days, part_of_period(period, 2)), days.type, options=(DAY, "days"))


@function("extract", "date_part", "datepart", constants=[0])
def extract(rules: Rules, field: Expr, source: Expr) -> Expr:
    """One field of a date, a timestamp or an interval. SECOND has its fraction.

    > SELECT extract(YEAR FROM DATE '2024-02-29'), date_part('second', INTERVAL '1:30.5' MINUTE TO SECOND)
    2024 | 30.500000
    """
    if (text := constant(field, "extract", "field", str)) is None:
        return Literal(None, DOUBLE)
    name = _SPELLINGS.get(text.lower(), text.lower())
    unit, larger = 1 if name == "second" else UNIT_SIZES.get(name, 0), _LARGER_UNITS.get(name, 0)
    if isinstance(type := source.type, Interval):
        same_kind = (name in ("year", "month")) == isinstance(type, YearMonthInterval)
        if unit and same_kind and UNIT_SIZES[type.start] >= UNIT_SIZES[name] >= UNIT_SIZES[type.end]:
            result = _SECONDS if name == "second" else BYTE if larger else INT
            return Call(time_field, (source,), result, options=(unit, larger))
    elif type == CALENDAR_INTERVAL:
        if unit:
            part = (
                reusing([source], _whole_days)
                if name == "day"
                else part_of_period(source, 2 * (name not in ("year", "month")))
            )
            result = _SECONDS if name == "second" else BYTE if larger else INT
            return Call(time_field, (part,), result, options=(unit, larger))
    elif name in _DATE_FIELDS:
        return Call(_DATE_FIELDS[name], (implicitly("extract", source, DATE, rules),), INT)
    elif unit:
        return _clock_field("extract", source, rules, unit, larger, _SECONDS if name == "second" else INT)
    raise evaluation.unknown_time_field(text, type.sql)
