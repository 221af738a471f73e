"""Counts, sums and means."""

from __future__ import annotations

from functools import partial
from typing import Any

from sqlrdd.builtins.aggregates.arguments import constant_number, row_of, where_all_present
from sqlrdd.builtins.arithmetic import divide
from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.datetimes.arithmetic import DAYS_TO_SECONDS, YEARS_TO_MONTHS
from sqlrdd.builtins.numbers import fitted, scale_of
from sqlrdd.builtins.operations import Site, emitted
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import (
    BOOLEAN,
    DOUBLE,
    LONG,
    MAX_PRECISION,
    TIMESTAMP,
    DataType,
    Decimal,
    Integral,
    Interval,
    YearMonthInterval,
)
from sqlrdd.errors import evaluation
from sqlrdd.kernels.integers import Int
from sqlrdd.plan.expressions import TRUE, Call, Case, Expr, Fold, Literal, Mode, Reduce, Total


@emitted("fit", fallible=True)
def fit_total(site: Site, total: Int) -> Int:
    if isinstance(type := site.call.type, Decimal):
        site.fail_if(total.outside(*type.bounds), partial(evaluation.arithmetic_overflow, type.sql))
        total = total.assuming(*type.bounds)
    return fitted(site, total)


@emitted("/")
def mean_interval(site: Site, total: Int, count: Int) -> Any:
    assert site.call.type.bounds
    return total.divide_half_up(count).assuming(*site.call.type.bounds)


def _total(name: str, rules: Rules, col: Expr) -> Expr:
    """Exact, unless it is of floats."""
    if isinstance(col.type, Integral | Decimal | Interval):
        return Reduce(Fold.SUM, col, Total(MAX_PRECISION, scale_of(col.type)))
    seconds = cast(col, DOUBLE, rules) if col.type == TIMESTAMP else col
    return Reduce(Fold.SUM, implicitly(name, seconds, DOUBLE, rules), DOUBLE)


def _sum(rules: Rules, col: Expr, mode: Mode) -> Expr:
    total, type = _total("sum", rules, col), col.type
    if total.type == DOUBLE:
        return total
    if isinstance(type, Interval):
        return Call(fit_total, (total,), type, Mode.ANSI if mode is Mode.LEGACY else mode)
    wanted = Decimal(min(type.precision + 10, MAX_PRECISION), type.scale) if isinstance(type, Decimal) else LONG
    return Call(fit_total, (total,), wanted, mode)


def _mean(rules: Rules, col: Expr, mode: Mode) -> Expr:
    total, type = _total("avg", rules, col), col.type
    assert isinstance(total, Reduce)
    number = count(rules, total.child)
    if isinstance(type, Interval):
        whole: DataType = YEARS_TO_MONTHS if isinstance(type, YearMonthInterval) else DAYS_TO_SECONDS
        return Call(mean_interval, (_sum(rules, col, mode), number), whole)
    if isinstance(type, Decimal):
        wanted = Decimal(min(type.precision + 4, MAX_PRECISION), min(type.scale + 4, MAX_PRECISION))
        return Call(divide, (_sum(rules, col, mode), number), wanted, mode)
    return Call(divide, (cast(total, DOUBLE, rules), cast(number, DOUBLE, rules)), DOUBLE, mode)


@function("count", aggregate=True)
def count(rules: Rules, col: Expr, *cols: Expr) -> Expr:
    """The number of rows in which no argument is NULL.

    > SELECT count(x), count(*), count(DISTINCT x, 'a') FROM VALUES (1), (1), (NULL) t(x)
    2 | 3 | 1
    """
    return Reduce(Fold.COUNT, where_all_present([col, *cols], row_of(col, *cols)) if cols else col, LONG)


@function("count_if", aggregate=True)
def count_if(rules: Rules, col: Expr) -> Expr:
    """The number of rows in which `col` is true.

    > SELECT count_if(x > 1) FROM VALUES (1), (2), (NULL) t(x)
    1
    """
    return count(rules, Case(((implicitly("count_if", col, BOOLEAN, rules), TRUE),), Literal(None, BOOLEAN)))


@function("approx_count_distinct", aggregate=True, constants=[1])
def approx_count_distinct(rules: Rules, col: Expr, rsd: Expr | None = None) -> Expr:
    """The number of distinct values. It is exact, and so within any relative error `rsd`.

    > SELECT approx_count_distinct(x) FROM VALUES (1), (1), (2), (NULL) t(x)
    2
    """
    if rsd and not 0 < constant_number(rsd, "approx_count_distinct", "rsd") < 0.4:
        raise evaluation.invalid_argument("approx_count_distinct", "`rsd` must lie between 0 and 0.39")
    return Reduce(Fold.COUNT, col, LONG, distinct=True)


@function("sum", aggregate=True)
def sum_(rules: Rules, col: Expr) -> Expr:
    """The sum of the values that are not NULL.

    > SELECT sum(x) FROM VALUES (1), (2), (NULL) t(x)
    3
    """
    return _sum(rules, col, rules.mode)


@function("try_sum", aggregate=True)
def try_sum(rules: Rules, col: Expr) -> Expr:
    """As `sum`, but NULL if it overflows.

    > SELECT try_sum(x) FROM VALUES (9223372036854775807), (1) t(x)
    NULL
    """
    return _sum(rules, col, Mode.TRY)


@function("avg", "mean", aggregate=True)
def avg(rules: Rules, col: Expr) -> Expr:
    """The mean of the values that are not NULL.

    > SELECT avg(x) FROM VALUES (1), (2), (NULL) t(x)
    1.5
    """
    return _mean(rules, col, rules.mode)


@function("try_avg", aggregate=True)
def try_avg(rules: Rules, col: Expr) -> Expr:
    """As `avg`, but NULL if the sum overflows.

    > SELECT try_avg(x) FROM VALUES (INTERVAL 2147483647 MONTHS), (INTERVAL 1 MONTH) t(x)
    NULL
    """
    return _mean(rules, col, Mode.TRY)


@function("product", aggregate=True)
def product(rules: Rules, col: Expr) -> Expr:
    """The product of the values that are not NULL. Spark has it only for DataFrames.

    > SELECT product(x) FROM VALUES (2), (4), (NULL) t(x)
    8.0
    """
    return Reduce(Fold.PRODUCT, implicitly("product", col, DOUBLE, rules), DOUBLE)
