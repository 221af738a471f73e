"""Aggregates that need all of a group's values: they are collected, and then sorted for all groups at once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sqlrdd.builtins.aggregates.arguments import collected, constant_number, only_key, row_of, where_all_present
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
from sqlrdd.kernels.gather import flat, gather, take
from sqlrdd.kernels.memory import FLOAT64, INT64, Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr, Fold, Literal, Reduce, SortKey
from sqlrdd.plan.operation import Operation


def _sorted(call: Call, arrays: Vector, descending: bool) -> tuple[Array, Vector, Array | None]:
    """The offsets, the values in order, and their weights if they have any."""
    type, lists, weights = element_type(call.args[0].type), Lists.of(arrays, call.args[0].type), None
    if isinstance(type, Struct):
        lists, weights = lists.holding(member(lists.elements, type, 0)), flat(member(lists.elements, type, 1)).values
    order = sorted_order(lists, descending, nulls_first=True)
    return lists.offsets, take(lists.elements, order), None if weights is None else gather(weights, order)


def _for_each_share(call: Call, results: list[Vector], present: Array) -> Vector:
    """`results` has, for each share, a value for each group that is `present`."""
    several = isinstance(call.type, ArrayType)
    values = Lists.of_columns(results, len(results[0])).vector(call.type) if several else results[0]
    return picked(values, call.type, np.cumsum(present) - 1, present)


@on_vectors("percentile", nullable=True)
def interpolated(call: Call, length: int, arrays: Vector) -> Vector:
    shares, descending = call.options
    offsets, values, weights = _sorted(call, arrays, descending)
    numbers, before = flat(values).values.astype(FLOAT64), None
    if weights is not None:
        if (weights < 0).any():
            raise evaluation.invalid_argument("percentile", "A frequency is negative")
        offsets = gather(before := offsets_of(weights), offsets)
    present = (sizes := np.diff(offsets)) > 0

    def at(ranks: Array) -> Array:
        rows = offsets[:-1][present] + ranks.astype(INT64)
        found: Array = numbers[rows if before is None else np.searchsorted(before, rows, "right") - 1]
        return found

    results = []
    for share in shares:
        place = (sizes[present] - 1) * share
        low, high = at(below := np.floor(place)), at(above := np.ceil(place))
        with np.errstate(invalid="ignore"):
            result = np.where(low == high, low, (above - place) * low + (place - below) * high)
        results.append(Vector(result.astype(INT64) if call.type not in (DOUBLE, ArrayType(DOUBLE)) else result))
    return _for_each_share(call, results, present)


@on_vectors("percentile_disc", nullable=True)
def ranked(call: Call, length: int, arrays: Vector) -> Vector:
    shares, descending = call.options
    offsets, values, _ = _sorted(call, arrays, descending)
    present = (sizes := np.diff(offsets)) > 0
    ranks = [np.maximum(np.ceil(sizes[present] * share).astype(INT64) - 1, 0) for share in shares]
    return _for_each_share(call, [take(values, offsets[:-1][present] + rank) for rank in ranks], present)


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


@on_vectors("moment", nullable=True)
def shape(call: Call, length: int, arrays: Vector) -> Vector:
    """The standardised moment of the order that the option gives, less a normal distribution's."""
    [power], (offsets, values) = call.options, elements_of(arrays, call.args[0].type)
    sizes, numbers = np.diff(offsets), flat(values).values
    owners = np.repeat(np.arange(length), sizes)

    def mean(terms: Array) -> Array:
        means: Array = np.bincount(owners, terms, length) / sizes
        return means

    with np.errstate(all="ignore"):
        shifted = numbers - numbers[offsets[owners]]  # Equal values then give exactly no spread.
        distances = shifted - mean(shifted)[owners]
        variance = mean(distances**2)
        result = mean(distances**power) / variance ** (power / 2) - (3 if power == 4 else 0)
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
