"""Aggregates that need all of a group's values: they are collected, and then searched for all groups at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from sqlrdd.builtins.aggregates.arguments import collected, constant_number, only_key, row_of, where_all_present
from sqlrdd.builtins.aggregates.selection import of_ranks
from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.datetimes.arithmetic import DAYS_TO_SECONDS, YEARS_TO_MONTHS, is_time
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import constant
from sqlrdd.columns.lists import sorted_order
from sqlrdd.columns.nested import Lists, element_type, elements_of, member, offsets_of, picked
from sqlrdd.datatypes import (
    DOUBLE,
    LONG,
    DataType,
    Integral,
    Interval,
    Numeric,
    Struct,
    YearMonthInterval,
)
from sqlrdd.datatypes import Array as ArrayType
from sqlrdd.errors import evaluation
from sqlrdd.kernels.gather import flat, gather
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import FLOAT64, INT64, Array, Buffer
from sqlrdd.kernels.values import Float, Word
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr, Fold, Literal, Reduce, SortKey
from sqlrdd.plan.operation import Operation


def _counted(call: Call, arrays: Vector) -> tuple[Array, Callable[[Array], Array]]:
    """How many values each group has, and a function from ranks to values.

    That takes and gives a row for each group that has any. The second option says whether the greatest has rank 0.
    """
    type, lists = element_type(call.args[0].type), Lists.of(arrays, call.args[0].type)
    if isinstance(type, Struct):
        return _weighted(lists, type, call.options[1])
    sizes, values = lists.lengths, flat(lists.elements).values
    offsets = offsets_of(present := sizes[sizes > 0])
    return sizes, lambda ranks: of_ranks(values, offsets, present[:, None] - 1 - ranks if call.options[1] else ranks)


def _weighted(lists: Lists, type: Struct, descending: bool) -> tuple[Array, Callable[[Array], Array]]:
    """Each value counts as often as the number beside it says."""
    values, weights = (flat(member(lists.elements, type, at)).values for at in (0, 1))
    if (weights < 0).any():
        raise evaluation.invalid_argument("percentile", "A frequency is negative")
    order = sorted_order(lists.holding(Vector(values)), descending, nulls_first=True)
    offsets = gather(before := offsets_of(gather(weights, order)), lists.offsets)
    starts = offsets[:-1][(sizes := np.diff(offsets)) > 0, None]
    return sizes, lambda ranks: values[order[np.searchsorted(before, starts + ranks, "right") - 1]]


def _for_each_share(call: Call, results: Array, present: Array) -> Vector:
    """`results` has a row for each group that is `present`, and a column for each share."""
    values = Vector(results.ravel())
    if isinstance(call.type, ArrayType):
        values = Lists(np.arange(len(results) + 1) * results.shape[1], values).vector(call.type)
    return picked(values, call.type, np.cumsum(present) - 1, present)


@on_vectors("percentile", nullable=True)
def interpolated(call: Call, length: int, arrays: Vector) -> Vector:
    sizes, values_at = _counted(call, arrays)
    place = np.outer(sizes[sizes > 0] - 1, call.options[0])
    below, above = np.floor(place), np.ceil(place)
    low, high = np.hsplit(values_at(np.hstack([below, above]).astype(INT64)).astype(FLOAT64), 2)
    with np.errstate(invalid="ignore"):
        results = np.where(low == high, low, (above - place) * low + (place - below) * high)
    return _for_each_share(
        call, results if call.type in (DOUBLE, ArrayType(DOUBLE)) else results.astype(INT64), sizes > 0
    )


@on_vectors("percentile_disc", nullable=True)
def ranked(call: Call, length: int, arrays: Vector) -> Vector:
    sizes, values_at = _counted(call, arrays)
    ranks = np.maximum(np.ceil(np.outer(sizes[sizes > 0], call.options[0])).astype(INT64) - 1, 0)
    return _for_each_share(call, values_at(ranks), sizes > 0)


def _picking(operation: Operation, values: Expr, type: DataType, percentage: Expr, descending: bool = False) -> Expr:
    several = isinstance(percentage.type, ArrayType)
    items = constant(percentage, operation.name, "percentage", tuple) if several else None
    literals = [Literal(item, element_type(percentage.type)) for item in items] if items is not None else [percentage]
    shares = tuple(constant_number(each, operation.name, "percentage") for each in literals)
    if not all(0 <= share <= 1 for share in shares):
        raise evaluation.invalid_argument(operation.name, "A percentage must lie between 0 and 1")
    if not shares:
        return Reduce(Fold.FIRST, Literal(None, ArrayType(type)), ArrayType(type))
    return Call(operation, (collected(values),), ArrayType(type) if several else type, options=(shares, descending))


def _measured(name: str, col: Expr, rules: Rules) -> tuple[Expr, DataType]:
    """The values to sort, and the type of a percentile of them."""
    if isinstance(col.type, Interval):
        return col, YEARS_TO_MONTHS if isinstance(col.type, YearMonthInterval) else DAYS_TO_SECONDS
    return implicitly(name, col, DOUBLE, rules), DOUBLE


@function("percentile", aggregate=True, constants=[1])
def percentile(rules: Rules, col: Expr, percentage: Expr, frequency: Expr | None = None) -> Expr:
    """The value that far, from 0 to 1, through the sorted values, interpolated. An array of shares gives an array.

    > SELECT percentile(x, 0.25), percentile(x, array(0.5, 1), n) FROM VALUES (0, 3), (8, 1) t(x, n)
    2.0 | [0.0, 8.0]
    """
    values, type = _measured("percentile", col, rules)
    if frequency:
        if not isinstance(frequency.type, Integral):
            raise evaluation.wrong_argument_type("percentile", "a whole frequency", frequency.type.sql)
        values = where_all_present([values, frequency], row_of(values, cast(frequency, LONG, rules)))
    return _picking(interpolated, values, type, percentage)


@function("median", aggregate=True)
def median(rules: Rules, col: Expr) -> Expr:
    """The middle value, or the mean of the middle two.

    > SELECT median(x) FROM VALUES (1), (2), (4), (9) t(x)
    3.0
    """
    return percentile(rules, col, Literal(0.5, DOUBLE))


@function("percentile_cont", aggregate=True, ordered=True, constants=[0])
def percentile_cont(rules: Rules, percentage: Expr, *, order: Sequence[SortKey] = ()) -> Expr:
    """`percentile`, in the standard's spelling.

    > SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY x DESC) FROM VALUES (0), (8) t(x)
    6.0
    """
    key = only_key("percentile_cont", order)
    return _picking(interpolated, *_measured("percentile_cont", key.child, rules), percentage, key.descending)


@function("percentile_disc", aggregate=True, ordered=True, constants=[0])
def percentile_disc(rules: Rules, percentage: Expr, *, order: Sequence[SortKey] = ()) -> Expr:
    """The first of the sorted values that has that share of them at or before it.

    > SELECT percentile_disc(0.25) WITHIN GROUP (ORDER BY x) FROM VALUES (0), (8) t(x)
    0.0
    """
    key = only_key("percentile_disc", order)
    values, type = _measured("percentile_disc", key.child, rules)
    return _picking(ranked, cast(values, type, rules), type, percentage, key.descending)


@function("approx_percentile", "percentile_approx", aggregate=True, constants=[1, 2])
def approx_percentile(rules: Rules, col: Expr, percentage: Expr, accuracy: Expr | None = None) -> Expr:
    """As `percentile_disc`, in the type of `col`. It is exact, and so meets any `accuracy`.

    > SELECT approx_percentile(x, array(0.5, 0.9)) FROM VALUES (1), (2), (4), (9) t(x)
    [2, 9]
    """
    if accuracy and not (
        isinstance(accuracy.type, Integral) and 0 < constant_number(accuracy, "approx_percentile", "accuracy") < 2**31
    ):
        raise evaluation.invalid_argument("approx_percentile", "`accuracy` must be a positive INT")
    if not isinstance(col.type, Numeric) and not is_time(col.type):
        col = implicitly("approx_percentile", col, DOUBLE, rules)
    return _picking(ranked, col, col.type, percentage)


@kernel
def _central_moments(code: Kernel, offsets: Buffer, numbers: Buffer, length: Word, power: Word) -> tuple[Buffer, ...]:
    """For each array, the summed squares of the distances from its mean, and their third or fourth powers."""
    squares, powers = code.new_buffer(FLOAT64, length), code.new_buffer(FLOAT64, length)
    with code.loop(length) as row:
        own = numbers.part(offsets.word(row), offsets.word(row + 1) - offsets.word(row))
        first, total, second, higher = (code.variable(Float.constant(code, 0.0)) for _ in range(4))
        with code.when(own.length != 0):
            first.value = own[0]  # Taken off each, so that equal values give exactly no spread.
        with code.loop(own.length) as at:
            total.value += own[at] - first.value
        mean = total.value / Int.from_word(own.length).to_float()
        with code.loop(own.length) as at:
            distance = own[at] - first.value - mean
            second.value += (square := distance * distance)
            higher.value += square * (power == 4).choose(square, distance)
        squares[row], powers[row] = second.value, higher.value
    return squares, powers


@on_vectors("moment", nullable=True)
def shape(call: Call, length: int, arrays: Vector) -> Vector:
    """The standardised moment of the order that the option gives, less a normal distribution's."""
    [power], (offsets, values) = call.options, elements_of(arrays, call.args[0].type)
    sizes, (squares, powers) = np.diff(offsets), _central_moments(offsets, flat(values).values, length, power)
    with np.errstate(all="ignore"):
        variance = squares / sizes
        result = powers / sizes / variance ** (power / 2) - (3 if power == 4 else 0)
    return Vector(result, (sizes > 0) & (variance != 0))


@function("skewness", aggregate=True)
def skewness(rules: Rules, col: Expr) -> Expr:
    """How lopsided the values are.

    > SELECT round(skewness(x), 4) FROM VALUES (1), (2), (6) t(x)
    0.5952
    """
    return Call(shape, (collected(implicitly("skewness", col, DOUBLE, rules)),), DOUBLE, options=(3,))


@function("kurtosis", aggregate=True)
def kurtosis(rules: Rules, col: Expr) -> Expr:
    """How much heavier the tails are than a normal distribution's.

    > SELECT kurtosis(x) FROM VALUES (1), (3) t(x)
    -2.0
    """
    return Call(shape, (collected(implicitly("kurtosis", col, DOUBLE, rules)),), DOUBLE, options=(4,))
