"""Aggregate functions. Each is an ordinary expression over the few reductions that the engine computes."""

from __future__ import annotations

from sqlrdd.builtins.arithmetic import divide
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.numbers import fitted
from sqlrdd.builtins.operations import Site, emitted
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import DOUBLE, LONG, MAX_PRECISION, NULL, Decimal, Integral, Numeric
from sqlrdd.errors import evaluation
from sqlrdd.kernels.integers import Int
from sqlrdd.plan.expressions import Call, Expr, Fold, Reduce


@emitted("fit", fallible=True)
def fit_total(site: Site, total: Int) -> Int:
    return fitted(site, total)


def _total(name: str, rules: Rules, col: Expr) -> Expr:
    """Exact for integers and decimals."""
    if isinstance(col.type, Integral | Decimal):
        return Reduce(Fold.SUM, col, Decimal(MAX_PRECISION, col.type.scale if isinstance(col.type, Decimal) else 0))
    if not isinstance(col.type, Numeric) and col.type != NULL:
        raise evaluation.wrong_argument_type(name, "a number", col.type.sql)
    return Reduce(Fold.SUM, cast(col, DOUBLE, rules), DOUBLE)


@function("count", aggregate=True)
def count(rules: Rules, col: Expr) -> Expr:
    """The number of values that are not NULL."""
    return Reduce(Fold.COUNT, col, LONG)


@function("sum", aggregate=True)
def sum_(rules: Rules, col: Expr) -> Expr:
    """The sum of the values that are not NULL."""
    total, type = _total("sum", rules, col), col.type
    if total.type == DOUBLE:
        return total
    wanted = Decimal(min(type.precision + 10, MAX_PRECISION), type.scale) if isinstance(type, Decimal) else LONG
    return Call(fit_total, (total,), wanted, rules.mode)


@function("avg", "mean", aggregate=True)
def avg(rules: Rules, col: Expr) -> Expr:
    """The mean of the values that are not NULL."""
    operands = _total("avg", rules, col), count(rules, col)
    if isinstance(type := col.type, Decimal):
        wanted = Decimal(min(type.precision + 4, MAX_PRECISION), min(type.scale + 4, MAX_PRECISION))
        return Call(divide, operands, wanted, rules.mode)
    return Call(divide, tuple(cast(operand, DOUBLE, rules) for operand in operands), DOUBLE, rules.mode)


@function("min", aggregate=True)
def min_(rules: Rules, col: Expr) -> Expr:
    """The least value."""
    return Reduce(Fold.MIN, col, col.type)


@function("max", aggregate=True)
def max_(rules: Rules, col: Expr) -> Expr:
    """The greatest value."""
    return Reduce(Fold.MAX, col, col.type)
