"""Counts, sums and extremes."""

from __future__ import annotations

from sqlrdd.builtins.arithmetic import divide
from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.numbers import fitted
from sqlrdd.builtins.operations import Site, emitted
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import DOUBLE, LONG, MAX_PRECISION, Decimal, Integral
from sqlrdd.kernels.integers import Int
from sqlrdd.plan.expressions import Call, Expr, Fold, Reduce


@emitted("fit", fallible=True)
def fit_total(site: Site, total: Int) -> Int:
    return fitted(site, total)


def _total(name: str, rules: Rules, col: Expr) -> Expr:
    """Exact for integers and decimals."""
    if isinstance(col.type, Integral | Decimal):
        return Reduce(Fold.SUM, col, Decimal(MAX_PRECISION, col.type.scale if isinstance(col.type, Decimal) else 0))
    return Reduce(Fold.SUM, implicitly(name, col, DOUBLE, rules), DOUBLE)


@function("count", aggregate=True)
def count(rules: Rules, col: Expr) -> Expr:
    """The number of values that are not NULL.

    > SELECT count(x), count(*) FROM VALUES (1), (2), (NULL) t(x)
    2 | 3
    """
    return Reduce(Fold.COUNT, col, LONG)


@function("sum", aggregate=True)
def sum_(rules: Rules, col: Expr) -> Expr:
    """The sum of the values that are not NULL.

    > SELECT sum(x) FROM VALUES (1), (2), (NULL) t(x)
    3
    """
    total, type = _total("sum", rules, col), col.type
    if total.type == DOUBLE:
        return total
    wanted = Decimal(min(type.precision + 10, MAX_PRECISION), type.scale) if isinstance(type, Decimal) else LONG
    return Call(fit_total, (total,), wanted, rules.mode)


@function("avg", "mean", aggregate=True)
def avg(rules: Rules, col: Expr) -> Expr:
    """The mean of the values that are not NULL.

    > SELECT avg(x) FROM VALUES (1), (2), (NULL) t(x)
    1.5
    """
    operands = _total("avg", rules, col), count(rules, col)
    if isinstance(type := col.type, Decimal):
        wanted = Decimal(min(type.precision + 4, MAX_PRECISION), min(type.scale + 4, MAX_PRECISION))
        return Call(divide, operands, wanted, rules.mode)
    return Call(divide, tuple(cast(operand, DOUBLE, rules) for operand in operands), DOUBLE, rules.mode)


@function("min", aggregate=True)
def min_(rules: Rules, col: Expr) -> Expr:
    """The least value.

    > SELECT min(x) FROM VALUES (1), (2), (NULL) t(x)
    1
    """
    return Reduce(Fold.MIN, col, col.type)


@function("max", aggregate=True)
def max_(rules: Rules, col: Expr) -> Expr:
    """The greatest value.

    > SELECT max(x) FROM VALUES (1), (2), (NULL) t(x)
    2
    """
    return Reduce(Fold.MAX, col, col.type)
