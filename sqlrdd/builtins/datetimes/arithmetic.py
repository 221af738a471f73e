"""What +, -, * and / mean for dates, timestamps and intervals."""

from __future__ import annotations

import math

from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.coercion import common_type
from sqlrdd.builtins.datetimes.calendar import days_of, fields_of, month_length
from sqlrdd.builtins.datetimes.periods import fits_period, parts_of_period, period_of
from sqlrdd.builtins.datetimes.zones import fixed_offset
from sqlrdd.builtins.numbers import scale_of
from sqlrdd.builtins.operations import Site, by_value, emitted, reusing
from sqlrdd.builtins.registry import Rules
from sqlrdd.builtins.text.intervals import DAY
from sqlrdd.datatypes import (
    BYTE,
    CALENDAR_INTERVAL,
    DATE,
    DATETIMES,
    DOUBLE,
    INT,
    NULL,
    SHORT,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    DataType,
    DayTimeInterval,
    Interval,
    Numeric,
    YearMonthInterval,
)
from sqlrdd.errors import evaluation
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.values import Float
from sqlrdd.plan.expressions import Call, Expr, Mode

DAYS, DAYS_TO_SECONDS = DayTimeInterval("day", "day"), DayTimeInterval("day", "second")
YEARS_TO_MONTHS = YearMonthInterval("year", "month")


def is_time(type: DataType) -> bool:
    return type in DATETIMES or isinstance(type, Interval) or type == CALENDAR_INTERVAL


def checked(site: Site, exact: Int) -> Int:
    assert site.call.type.bounds
    overflow = evaluation.interval_overflow if isinstance(site.call.type, Interval) else evaluation.time_overflow
    site.raise_if(exact.outside(*site.call.type.bounds), overflow)
    return exact.assuming(*site.call.type.bounds)


def _mode(rules: Rules) -> Mode:
    """Times overflow with an error outside ANSI mode too."""
    return Mode.ANSI if rules.legacy else rules.mode


@emitted("+", fallible=True)
def moved(site: Site, start: Int, amount: Int) -> Int:
    """The options are the factor by which `amount` counts, and the part of it that does: "all", "days" or "rest"."""
    factor, part = site.call.options
    days, rest = amount.divide(DAY) if part != "all" else (amount, amount)
    return checked(site, start + (days if part == "days" else rest) * factor)


@emitted("add_months", fallible=True)
def moved_by_months(site: Site, start: Int, months: Int) -> Int:
    """A day that the new month lacks becomes its last."""
    [sign], unit = site.call.options, 1 if site.call.type == DATE else DAY
    days, time = divmod(start, unit)
    year, month, day = fields_of(days)
    month += months * sign
    last = month_length(year, month).assuming(28, 31)
    return checked(site, days_of(year, month, (day < last).choose(day, last)) * unit + time)


@emitted("-", fallible=True)
def distance(site: Site, end: Int, start: Int) -> Int:
    return checked(site, (end - start) * site.call.options[0])


@emitted("*", fallible=True)
def stretched(site: Site, interval: Int, factor: Int | Float) -> Int:
    if isinstance(factor, Float):
        return _rounded(site, interval.to_float() * factor)
    return checked(site, (interval * factor).divide_half_up(10 ** scale_of(site.call.args[1].type)))


@emitted("/", fallible=True)
def shrunk(site: Site, interval: Int, divisor: Int | Float) -> Int:
    site.fail_if(divisor == 0, evaluation.interval_divided_by_zero)
    if isinstance(divisor, Float):
        return _rounded(site, interval.to_float() / divisor)
    return checked(site, (interval * 10 ** scale_of(site.call.args[1].type)).divide_half_up(divisor))


def _rounded(site: Site, number: Float) -> Int:
    site.fail_if(abs(number) >= float(2**63), evaluation.time_overflow)
    return checked(site, Int.from_float(number.intrinsic("round"), 64))


def add_months(start: Expr, months: Expr, sign: int, rules: Rules) -> Expr:
    local = cast(start, TIMESTAMP_NTZ, rules) if start.type == TIMESTAMP else start
    return cast(Call(moved_by_months, (local, months), local.type, _mode(rules), (sign,)), start.type, rules)


def add_time(start: Expr, micros: Expr, sign: int, rules: Rules) -> Expr:
    """Whole days move a wall clock, whatever the days' lengths."""
    if start.type != TIMESTAMP or fixed_offset(rules.time_zone) is not None:
        return Call(moved, (start, micros), start.type, _mode(rules), (sign, "all"))
    return reusing([start, micros], lambda *operands: _add_in_zone(*operands, sign=sign, rules=rules))


def _add_in_zone(start: Expr, micros: Expr, *, sign: int, rules: Rules) -> Expr:
    local = Call(moved, (cast(start, TIMESTAMP_NTZ, rules), micros), TIMESTAMP_NTZ, _mode(rules), (sign * DAY, "days"))
    # Without whole days there is no detour, which could lose which of two equal wall times was meant.
    start = Call(by_whole_days, (micros, cast(local, TIMESTAMP, rules), start), TIMESTAMP)
    return Call(moved, (start, micros), TIMESTAMP, _mode(rules), (sign, "rest"))


@emitted("if")
def by_whole_days(site: Site, micros: Int, with_days: Int, without: Int) -> Int:
    return (abs(micros) >= DAY).choose(with_days, without)


def add(left: Expr, right: Expr, sign: int, rules: Rules) -> Expr | None:
    """`left + right` or `left - right`; None if the types have no such operation."""
    if sign > 0 and not (left.type in DATETIMES or right.type == NULL) and _moves(left.type, right.type):
        left, right = right, left
    if NULL in (left.type, right.type):
        other = left.type if right.type == NULL else right.type
        stand_in = DAYS_TO_SECONDS if other in DATETIMES and sign > 0 else other
        left, right = (cast(side, stand_in, rules) if side.type == NULL else side for side in (left, right))
    if CALENDAR_INTERVAL in (left.type, right.type):
        return _add_period(left, right, sign, rules)
    if isinstance(left.type, Interval):
        type = common_type([left.type, right.type], rules, reading_text=False)
        return Call(moved, (left, right), type, _mode(rules), (sign, "all")) if type else None
    if isinstance(right.type, Interval):
        return _add_interval(left, right, sign, rules)
    if sign < 0 and all(side.type in (*DATETIMES, STRING) for side in (left, right)):
        reads_text = not rules.legacy or STRING not in (left.type, right.type) or right.type == DATE
        return _subtract(left, right, rules) if reads_text else None
    return add_days(left, right, sign, rules) if left.type == DATE else None


def add_days(date: Expr, days: Expr, sign: int, rules: Rules) -> Expr | None:
    if days.type not in (BYTE, SHORT, INT, NULL):
        return None
    return Call(days_later, (date, cast(days, INT, rules)), DATE, options=(sign,))


@emitted("date_add")
def days_later(site: Site, date: Int, days: Int) -> Int:
    return (date + days * int(site.call.options[0])).wrapped(32)


def _moves(amount: DataType, start: DataType) -> bool:
    return start in DATETIMES or (start == STRING and (isinstance(amount, Interval) or amount == CALENDAR_INTERVAL))


def _add_interval(start: Expr, interval: Expr, sign: int, rules: Rules) -> Expr | None:
    if start.type == STRING and isinstance(interval.type, DayTimeInterval):
        return cast(add_time(cast(start, TIMESTAMP, rules), interval, sign, rules), STRING, rules)
    if start.type not in DATETIMES:
        return None
    if isinstance(interval.type, YearMonthInterval):
        return add_months(start, interval, sign, rules)
    if start.type == DATE and interval.type == DAYS:
        return Call(moved, (start, interval), DATE, _mode(rules), (sign, "days"))
    return add_time(cast(start, TIMESTAMP, rules) if start.type == DATE else start, interval, sign, rules)


def _subtract(end: Expr, start: Expr, rules: Rules) -> Expr:
    type = max((side.type for side in (end, start) if side.type != STRING), key=DATETIMES.index)
    sides = [cast(side, type, rules) for side in (end, start)]
    if type == DATE:
        return Call(distance, tuple(sides), DAYS, _mode(rules), (DAY,))
    local = tuple(cast(side, TIMESTAMP_NTZ, rules) for side in sides)
    return Call(distance, local, DAYS_TO_SECONDS, _mode(rules), (1,))


def scale(interval: Expr, number: Expr, dividing: bool, rules: Rules) -> Expr | None:
    if not dividing and (isinstance(number.type, Interval) or number.type == CALENDAR_INTERVAL):
        interval, number = number, interval
    if interval.type == CALENDAR_INTERVAL and not is_time(number.type):
        operands = interval, implicitly("/" if dividing else "*", number, DOUBLE, rules)
        return Call(scaled_period, operands, CALENDAR_INTERVAL, rules.mode, (dividing,))
    if not isinstance(interval.type, Interval) or is_time(number.type):
        return None
    if not (isinstance(number.type, Numeric) and number.type.bounds):
        number = implicitly("/" if dividing else "*", number, DOUBLE, rules)
    type = YEARS_TO_MONTHS if isinstance(interval.type, YearMonthInterval) else DAYS_TO_SECONDS
    return Call(shrunk if dividing else stretched, (interval, number), type, _mode(rules))


@emitted("extract")
def period_part(site: Site, period: Int) -> Int:
    [index] = site.call.options
    part: Int = parts_of_period(period)[index]
    return checked(site, part * DAY) if index == 1 else part


def part_of_period(period: Expr, index: int) -> Expr:
    """The months, the days or the time of a calendar interval, as an interval."""
    return Call(period_part, (period,), (YEARS_TO_MONTHS, DAYS, DAYS_TO_SECONDS)[index], options=(index,))


def _period(months: int, days: int, micros: int) -> int:
    if not fits_period(months, days, micros):
        raise evaluation.time_overflow()
    return int(period_of(months, days, micros))


@by_value("+", fallible=True)
def summed_periods(call: Call, left: int, right: int) -> int:
    return _period(
        *[a + b * call.options[0] for a, b in zip(parts_of_period(left), parts_of_period(right), strict=True)]
    )


@by_value("*", fallible=True, nullable=True)
def scaled_period(call: Call, period: int, number: float) -> int:
    """A fraction of a month is dropped, and one of a day becomes time."""
    [dividing] = call.options
    if dividing and not number:
        raise evaluation.interval_divided_by_zero()
    months, days, micros = parts = [part / number if dividing else part * number for part in parts_of_period(period)]
    if not all(map(math.isfinite, parts)):
        raise evaluation.time_overflow()
    return _period(int(months), int(days), math.floor(micros + DAY * (days - int(days)) + 0.5))


@emitted("date_add", fallible=True)
def without_time(site: Site, date: Int, micros: Int) -> Int:
    site.fail_if(micros != 0, evaluation.time_added_to_date)
    return date


def _add_period(start: Expr, period: Expr, sign: int, rules: Rules) -> Expr | None:
    if period.type != CALENDAR_INTERVAL or start.type not in (*DATETIMES, STRING, CALENDAR_INTERVAL):
        return None
    if start.type == CALENDAR_INTERVAL:
        return Call(summed_periods, (start, period), CALENDAR_INTERVAL, rules.mode, (sign,))
    return reusing([period], lambda value: _move_by_period(start, value, sign, rules))


def _move_by_period(start: Expr, period: Expr, sign: int, rules: Rules) -> Expr:
    months, days, micros = (part_of_period(period, index) for index in range(3))
    if start.type == DATE and not rules.legacy:
        start = Call(without_time, (start, micros), DATE, rules.mode)
    time = start if start.type == TIMESTAMP_NTZ else cast(start, TIMESTAMP, rules)
    time = add_time(add_months(time, months, sign, rules), days, sign, rules)
    return cast(Call(moved, (time, micros), time.type, _mode(rules), (sign, "all")), start.type, rules)
