"""The spans of time that rows are grouped by."""

from __future__ import annotations

from dataclasses import replace

from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.collections.parts import field_at, make_array, make_struct
from sqlrdd.builtins.forms import Generated, OpenLambda
from sqlrdd.builtins.registry import FUNCTIONS, Rules, function
from sqlrdd.builtins.text.intervals import read_counted_units
from sqlrdd.datatypes import CALENDAR_INTERVAL, LONG, STRING, TIMESTAMP, TIMESTAMP_NTZ, DayTimeInterval, Struct
from sqlrdd.errors import evaluation, usage
from sqlrdd.plan.expressions import Expr, Literal

TIME_WINDOWS = ("window", "session_window")

_MOST_OVERLAPPING = 100_000


def _call(rules: Rules, name: str, *args: Expr | int) -> Expr:
    return FUNCTIONS[name].bind(rules, *[Literal(arg, LONG) if isinstance(arg, int) else arg for arg in args])


def _moment(name: str, rules: Rules, time: Expr) -> Expr:
    if isinstance(time.type, Struct):
        return window_time(rules, time)
    return time if time.type == TIMESTAMP_NTZ else implicitly(name, time, TIMESTAMP, rules)


def _microseconds(duration: Expr) -> int:
    if isinstance(duration, Literal) and duration.value is not None:
        found = duration.value, duration.type
        if duration.type == STRING:
            found = read_counted_units(duration.value.lower().strip().removeprefix("interval")) or found
        if isinstance(found[1], DayTimeInterval):
            return int(found[0])
    raise usage.invalid_time_window("A duration is a constant in weeks or shorter units, such as '5 minutes'")


def _rows(rules: Rules, name: str, spans: list[Expr], time: Expr) -> Expr:
    """A row for each span that ends after `time`, so none if that is NULL."""
    holds = OpenLambda(("span",), lambda span: _call(rules, ">", field_at(span[0], 1), time))
    return Generated(_call(rules, "filter", make_array(spans, spans[0].type), holds), (name,))


@function("window", constants=[1, 2, 3])
def window(
    rules: Rules,
    timeColumn: Expr,
    windowDuration: Expr,
    slideDuration: Expr | None = None,
    startTime: Expr | None = None,
) -> Expr:
    """A row for each span that holds the time. One starts every `slideDuration`, from `startTime` after 1970 began.

    > SELECT window.end, count(*) FROM VALUES ('2024-03-01 10:02:00') t(at) GROUP BY window(at, '5 minutes')
    2024-03-01 10:05:00 | 1
    """
    time, length = _moment("window", rules, timeColumn), _microseconds(windowDuration)
    slide, offset = _microseconds(slideDuration or windowDuration), _microseconds(startTime) if startTime else 0
    if not abs(offset) < slide <= length <= slide * _MOST_OVERLAPPING:
        raise usage.invalid_time_window("The start time must be shorter than the slide, and that at most the duration")
    utc = replace(rules, time_zone="UTC")
    micros = _call(utc, "unix_micros", cast(time, TIMESTAMP, utc))
    latest = _call(utc, "-", micros, _call(utc, "pmod", _call(utc, "-", micros, offset), slide))

    def after(distance: int) -> Expr:
        return cast(_call(utc, "timestamp_micros", _call(utc, "+", latest, distance)), time.type, utc)

    spans = [make_struct(["start", "end"], [after(-back), after(length - back)]) for back in range(0, length, slide)]
    return _rows(rules, "window", spans, time)


@function("session_window")
def session_window(rules: Rules, timeColumn: Expr, gapDuration: Expr) -> Expr:
    """The span from the time until `gapDuration` later. In GROUP BY, the spans of a group that touch are merged.

    > SELECT session_window.end FROM VALUES ('2024-03-01 10:02:00') t(at) GROUP BY session_window(at, '5 minutes')
    2024-03-01 10:07:00
    """
    time = _moment("session_window", rules, timeColumn)
    gap = cast(gapDuration, CALENDAR_INTERVAL, rules) if gapDuration.type == STRING else gapDuration
    return _rows(rules, "session_window", [make_struct(["start", "end"], [time, _call(rules, "+", time, gap)])], time)


@function("window_time")
def window_time(rules: Rules, windowColumn: Expr) -> Expr:
    """The last microsecond of a span.

    > SELECT window_time(window) FROM VALUES ('2024-03-01 10:02:00') t(at) GROUP BY window(at, '5 minutes')
    2024-03-01 10:04:59.999999
    """
    if not isinstance(type := windowColumn.type, Struct) or [field.name for field in type.fields] != ["start", "end"]:
        raise evaluation.wrong_argument_type("window_time", "the result of `window`", type.sql)
    return _call(rules, "-", field_at(windowColumn, 1), Literal(1, DayTimeInterval("second", "second")))
