"""`sequence`: arrays of evenly spaced numbers, dates or timestamps."""

from __future__ import annotations

from functools import partial

import numpy as np

from sqlrdd import datatypes as types
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.coercion import common_type
from sqlrdd.builtins.collections.arguments import integers
from sqlrdd.builtins.collections.lambdas import filtered
from sqlrdd.builtins.collections.parts import each
from sqlrdd.builtins.datetimes.periods import parts_of_period
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling
from sqlrdd.builtins.text.intervals import DAY
from sqlrdd.builtins.text.values import write_value
from sqlrdd.columns.nested import MOST_ELEMENTS, Lists, offsets_of, present
from sqlrdd.columns.python import map_values, to_python
from sqlrdd.datatypes import DATE, DATETIMES, INT, LONG, DayTimeInterval, Integral, Interval
from sqlrdd.errors import evaluation, nested
from sqlrdd.kernels.gather import gather, take
from sqlrdd.kernels.memory import WORDS, Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Case, Expr, Literal
from sqlrdd.plan.lambdas import Lambda, let

_SHORTEST_MONTH = 28 * DAY


def _numbered(call: Call, vectors: tuple[Vector, ...], start: Array, stop: Array, step: Array, spare: int = 0) -> Lists:
    """For each row, the numbers from 0 of its elements, and `spare` more."""
    valid = np.logical_and.reduce(list(map(present, vectors)))
    if (endless := valid & (start != stop) & ((step == 0) | ((step > 0) != (stop > start)))).any():
        row, kinds = np.flatnonzero(endless)[:1], [arg.type for arg in call.args]
        values = [to_python(take(own, row), type)[0] for own, type in zip(vectors, kinds, strict=True)]
        raise nested.endless_sequence(*map(partial(write_value, zone=call.options[1]), values, kinds))
    distances = np.where(stop > start, stop - start, start - stop).view(WORDS)  # Right even where these wrap.
    steps = np.minimum(distances // np.maximum(abs(step).view(WORDS), 1), MOST_ELEMENTS).astype(np.int64)
    lists = Lists(offsets_of((steps + 1 + spare * (start != stop)) * valid), vectors[0], None if valid.all() else valid)
    return lists.holding(Vector(lists.positions))


@on_vectors("sequence", fallible=True)
def stepped(call: Call, length: int, *vectors: Vector) -> Vector:
    """The options are what the step is divided by to count in the unit of the bounds, and the time zone."""
    start, stop = integers(vectors[0]), integers(vectors[1])
    step = integers(vectors[2]) // call.options[0] if len(vectors) > 2 else np.where(stop < start, -1, 1)
    lists = _numbered(call, vectors, start, stop, step)
    return lists.holding(Vector(gather(start, lists.owners) + gather(step, lists.owners) * lists.positions)).vector(
        call.type
    )


def _least_micros(period: int) -> int:
    months, days, micros = parts_of_period(period)
    return int(max(min(months * _SHORTEST_MONTH + days * DAY + micros, 2**63 - 1), 1 - 2**63))


@on_vectors("sequence", fallible=True)
def enough_steps(call: Call, length: int, *vectors: Vector) -> Vector:
    """The numbers of all steps that might lie between the bounds, however long the months and days are.

    The options are the microseconds in the unit of the result, and the time zone.
    """
    start, stop, step = map(integers, vectors)
    if call.args[2].type == types.CALENDAR_INTERVAL:
        step = integers(map_values(_least_micros, [vectors[2]], [types.CALENDAR_INTERVAL], LONG))
    elif isinstance(call.args[2].type, types.YearMonthInterval):
        step = np.clip(step, -(2**21), 2**21) * _SHORTEST_MONTH
    if call.options[0] == DAY and (present(vectors[2]) & (abs(step) < DAY)).any():
        raise evaluation.invalid_argument("sequence", "Dates need a step of at least a day")
    return _numbered(call, vectors, start, stop, step, spare=1).vector(call.type)


def _times(start: Expr, stop: Expr, step: Expr, rules: Rules) -> Expr:
    """Each is `start + n * step`, so that a month's end does not drift."""
    type = start.type
    moment = types.TIMESTAMP_NTZ if type == DATE else type

    def body(first: Expr, last: Expr, step: Expr) -> Expr:
        numbers = Call(
            enough_steps, (first, last, step), types.Array(INT), options=(DAY if type == DATE else 1, rules.time_zone)
        )
        times = each(numbers, lambda number: calling("+", rules, first, calling("*", rules, step, number)))
        rising = calling("<=", rules, first, last)

        def is_within(time: Expr) -> Expr:
            return Case(((rising, calling("<=", rules, time, last)),), calling(">=", rules, time, last))

        return filtered(times, Lambda.over([moment], is_within))

    return cast(let([cast(start, moment, rules), cast(stop, moment, rules), step], body), types.Array(type), rules)


@function("sequence")
def sequence(rules: Rules, start: Expr, stop: Expr, step: Expr | None = None) -> Expr:
    """The integers, dates or timestamps from `start` up to or down to `stop`. The step is 1, or a day, by default.

    > SELECT sequence(3, 1), sequence(DATE '2024-01-31', DATE '2024-03-31', INTERVAL 1 MONTH)
    [3, 2, 1] | [2024-01-31, 2024-02-29, 2024-03-31]
    """
    given = [start, stop, *filter(None, [step])]
    by_interval = step is not None and (isinstance(step.type, Interval) or step.type == types.CALENDAR_INTERVAL)
    type = common_type([arg.type for arg in given[: 2 if by_interval else 3]], rules)
    if not type or not (
        (type in DATETIMES and (by_interval or not step)) or (isinstance(type, Integral) and not by_interval)
    ):
        raise nested.wrong_sequence_types(arg.type.sql for arg in given)
    if isinstance(type, Integral) or (type == DATE and not step):
        return Call(
            stepped, tuple(cast(arg, type, rules) for arg in given), types.Array(type), options=(1, rules.time_zone)
        )
    bounds = cast(start, type, rules), cast(stop, type, rules)
    if step and type == DATE and isinstance(step.type, DayTimeInterval) and step.type.end == "day":
        return Call(stepped, (*bounds, step), types.Array(type), options=(DAY, rules.time_zone))
    if step:
        return _times(*bounds, step, rules)

    def daily(first: Expr, last: Expr) -> Expr:
        forward, back = (Literal(sign * DAY, DayTimeInterval("day", "day")) for sign in (1, -1))
        return _times(first, last, Case(((calling("<=", rules, first, last), forward),), back), rules)

    return let(bounds, daily)
