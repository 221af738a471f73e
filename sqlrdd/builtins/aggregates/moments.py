"""Variance, correlation and regression, all from the count, the means and the summed products of pairs."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sqlrdd.builtins.aggregates.arguments import where_all_present
from sqlrdd.builtins.aggregates.totals import avg, count
from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.collections.parts import field_at
from sqlrdd.builtins.operations import Site, emitted, on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.columns.nested import both, struct_of
from sqlrdd.datatypes import DOUBLE, Numeric
from sqlrdd.errors import evaluation
from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.values import Float
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import MOMENTS, Call, Expr, Fold, Reduce
from sqlrdd.plan.operation import Operation


class _Moments(NamedTuple):
    number: Expr
    mean_x: Expr
    mean_y: Expr
    product: Expr
    squares_x: Expr
    squares_y: Expr


@on_vectors("pair")
def single_pair(call: Call, length: int, x: Vector, y: Vector) -> Vector:
    """The moments of one pair. The sums are zero, or NaN for a value that is not finite."""
    x, y = flat(x), flat(y)
    with np.errstate(invalid="ignore"):
        parts = [np.ones(length), x.values, y.values, (squares := x.values * 0.0) * y.values, squares, y.values * 0.0]
    return struct_of(list(map(Vector, parts)), length, both(x.valid, y.valid), MOMENTS)


def _moments(x: Expr, y: Expr) -> _Moments:
    reduced = Reduce(Fold.MOMENTS, Call(single_pair, (x, y), MOMENTS), MOMENTS)
    return _Moments(*[field_at(reduced, position) for position in range(len(MOMENTS.fields))])


def _pairs(rules: Rules, y: Expr, x: Expr) -> tuple[Expr, Expr]:
    y, x = (implicitly("a function of pairs", side, DOUBLE, rules) for side in (y, x))
    return y, x


@emitted("variance")
def per_freedom(site: Site, product: Float, number: Float) -> Float:
    """The options are how many values the means have used up, and whether to take the root."""
    used, rooted = site.call.options
    site.null_if(number == float(used))
    spread = product / (number - float(used))
    return spread.intrinsic("sqrt") if rooted else spread


def _spread(x: Expr, y: Expr, sample: bool, rooted: bool = False) -> Expr:
    moments = _moments(x, y)
    return Call(per_freedom, (moments.product, moments.number), DOUBLE, options=(int(sample), rooted))


@emitted("corr", fallible=True)
def correlation(site: Site, number: Float, xy: Float, xx: Float, yy: Float) -> Float:
    site.null_if(number == 1.0)
    site.fail_if(xx * yy == 0.0, evaluation.divide_by_zero)
    return xy / (xx * yy).intrinsic("sqrt")


@emitted("regr_r2")
def determination(site: Site, number: Float, xy: Float, xx: Float, yy: Float) -> Float:
    site.null_if(xx == 0.0)
    return (yy == 0.0).choose(yy.converted(1.0), xy * xy / (xx * yy))


@emitted("regr_slope")
def slope(site: Site, xy: Float, xx: Float) -> Float:
    site.null_if(xx == 0.0)
    return xy / xx


@emitted("regr_intercept")
def intercept(site: Site, slope: Float, mean_x: Float, mean_y: Float) -> Float:
    return mean_y - slope * mean_x


def _of_all_products(operation: Operation, rules: Rules, y: Expr, x: Expr) -> Expr:
    both = _moments(x, y)
    return Call(operation, (both.number, both.product, both.squares_x, both.squares_y), DOUBLE, rules.mode)


def _slope(y: Expr, x: Expr) -> Expr:
    both = _moments(x, y)
    return Call(slope, (both.product, both.squares_x), DOUBLE)


def _of_one(names: str, sample: bool, rooted: bool, answer: str) -> None:
    name = names.split()[0]

    def bind(rules: Rules, col: Expr) -> Expr:
        col = implicitly(name, col, DOUBLE, rules)
        return _spread(col, col, sample, rooted)

    what = f"{'standard deviation' if rooted else 'variance'} of a {'sample' if sample else 'population'}"
    bind.__doc__ = f"The {what}.\n\n> SELECT {name}(x) FROM VALUES (1), (5), (NULL) t(x)\n{answer}"
    function(*names.split(), aggregate=True)(bind)


_of_one("var_pop", False, False, "4.0")
_of_one("var_samp variance", True, False, "8.0")
_of_one("stddev_pop", False, True, "2.0")
_of_one("stddev_samp stddev std", True, True, "2.8284271247461903")


def _of_pairs(name: str, meaning: str, answer: str, compute: Callable[[Rules, Expr, Expr], Expr]) -> None:
    def bind(rules: Rules, y: Expr, x: Expr) -> Expr:
        exact = name.startswith("regr_avg") and isinstance(y.type, Numeric) and isinstance(x.type, Numeric)
        return compute(rules, y, x) if exact else compute(rules, *_pairs(rules, y, x))

    example = f"SELECT {name}(y, x) FROM VALUES (3, 1), (7, 3), (NULL, 9) t(y, x)"
    bind.__doc__ = f"{meaning}, over the rows that have both values.\n\n> {example}\n{answer}"
    function(name, aggregate=True)(bind)


_of_pairs("covar_pop", "The covariance of a population", "2.0", lambda rules, y, x: _spread(x, y, sample=False))
_of_pairs("covar_samp", "The covariance of a sample", "4.0", lambda rules, y, x: _spread(x, y, sample=True))
_of_pairs("corr", "Pearson's correlation", "1.0", lambda rules, y, x: _of_all_products(correlation, rules, y, x))
_of_pairs("regr_count", "The count", "2", lambda rules, y, x: count(rules, where_all_present([y], x)))
_of_pairs("regr_avgx", "The mean of `x`", "2.0", lambda rules, y, x: avg(rules, where_all_present([y], x)))
_of_pairs("regr_avgy", "The mean of `y`", "5.0", lambda rules, y, x: avg(rules, where_all_present([x], y)))
_of_pairs("regr_sxx", "The summed squared deviations of `x`", "2.0", lambda rules, y, x: _moments(x, y).squares_x)
_of_pairs("regr_syy", "The summed squared deviations of `y`", "8.0", lambda rules, y, x: _moments(x, y).squares_y)
_of_pairs("regr_sxy", "The summed products of the deviations", "4.0", lambda rules, y, x: _moments(x, y).product)
_of_pairs(
    "regr_r2",
    "How much of the variance of `y` a line explains",
    "1.0",
    lambda rules, y, x: _of_all_products(determination, rules, y, x),
)
_of_pairs("regr_slope", "The slope of the least-squares line", "2.0", lambda rules, y, x: _slope(y, x))
_of_pairs(
    "regr_intercept",
    "The least-squares line's value at 0",
    "1.0",
    lambda rules, y, x: Call(intercept, (_slope(y, x), *_moments(x, y)[1:3]), DOUBLE),
)
