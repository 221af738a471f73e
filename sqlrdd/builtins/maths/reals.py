"""Powers, logarithms, trigonometry and other functions on doubles."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import accumulate
from operator import mul

import numpy as np

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.operations import Site, emitted
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import scalar
from sqlrdd.datatypes import DOUBLE, INT, LONG, NULL, Interval
from sqlrdd.errors import evaluation
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.memory import INT64, Buffer
from sqlrdd.kernels.values import Float
from sqlrdd.plan.expressions import Call, Expr, Literal


def _inverse(x: Float) -> Float:
    return x.converted(1.0) / x


def _log(x: Float) -> Float:
    return x.library("log")


def _cube_root(x: Float) -> Float:
    """One step of Newton's method makes the C library's root exact for exact cubes."""
    root = x.library("cbrt")
    better = root - (root - x / (root * root)) / 3.0
    return (better * better * better == x).choose(better, root)


_FORMULAS: dict[str, Callable[[Float], Float]] = {
    "cbrt": _cube_root,
    "cot": lambda x: _inverse(x.library("tan")),
    "csc": lambda x: _inverse(x.library("sin")),
    "degrees": lambda x: x * (180 / math.pi),
    "ln": _log,
    "log2": lambda x: _log(x) / math.log(2),
    "radians": lambda x: x * (math.pi / 180),
    "rint": lambda x: x.intrinsic("rint"),
    "sec": lambda x: _inverse(x.library("cos")),
    "signum": lambda x: ((x == 0.0) | x.is_nan).choose(x, x.converted(1.0).intrinsic("copysign", x)),
    "sqrt": lambda x: x.intrinsic("sqrt"),
}
_NULL_UP_TO = {"ln": 0.0, "log10": 0.0, "log2": 0.0, "log1p": -1.0}


@emitted("math", nullable=True)
def real(site: Site, x: Float) -> Float:
    """The option names one of the formulas, or else a function of the C library."""
    [name] = site.call.options
    if name in _NULL_UP_TO:
        site.null_if(x <= _NULL_UP_TO[name])
    return _FORMULAS[name](x) if name in _FORMULAS else x.library(name)


def _declare(names: str, meaning: str, argument: str, answer: str) -> None:
    name = names.split()[0]

    def bind(rules: Rules, col: Expr) -> Expr:
        return Call(real, (implicitly(name, col, DOUBLE, rules),), DOUBLE, options=(name,))

    bind.__doc__ = f"{meaning}.\n\n> SELECT {name}({argument})\n{answer}"
    function(*names.split())(bind)


_declare("acos", "The angle in radians that has this cosine", "-1", "3.141592653589793")
_declare("acosh", "The inverse hyperbolic cosine", "1", "0.0")
_declare("asin", "The angle in radians that has this sine", "1", "1.5707963267948966")
_declare("asinh", "The inverse hyperbolic sine", "-1", "-0.881373587019543")
_declare("atan", "The angle in radians that has this tangent", "1", "0.7853981633974483")
_declare("atanh", "The inverse hyperbolic tangent", "1", "Infinity")
_declare("cbrt", "The cube root", "-3375", "-15.0")
_declare("cos", "The cosine of an angle in radians", "pi()", "-1.0")
_declare("cosh", "The hyperbolic cosine", "-0.0", "1.0")
_declare("cot", "One over the tangent", "0", "Infinity")
_declare("csc", "One over the sine", "pi() / 2", "1.0")
_declare("degrees", "Radians as degrees", "pi() / 2", "90.0")
_declare("exp", "e to this power", "2", "7.38905609893065")
_declare("expm1", "`exp(col) - 1`, exact also near zero", "1e-20", "1.0E-20")
_declare("ln", "The natural logarithm; NULL unless `col` is positive", "e()", "1.0")
_declare("log10", "The logarithm to base 10; NULL unless `col` is positive", "1000", "3.0")
_declare("log1p", "`ln(1 + col)`, exact also near zero", "1e-20", "1.0E-20")
_declare("log2", "The logarithm to base 2; NULL unless `col` is positive", "1024", "10.0")
_declare("radians", "Degrees as radians", "90", "1.5707963267948966")
_declare("rint", "The nearest whole DOUBLE. A tie goes to the even one", "2.5", "2.0")
_declare("sec", "One over the cosine", "pi()", "-1.0")
_declare("sin", "The sine of an angle in radians", "pi() / 2", "1.0")
_declare("sinh", "The hyperbolic sine", "1000", "Infinity")
_declare("sqrt", "The square root; NaN for a negative number", "2.25", "1.5")
_declare("tan", "The tangent of an angle in radians", "pi() / 4", "0.9999999999999999")
_declare("tanh", "The hyperbolic tangent", "100", "1.0")


@emitted("double")
def as_double(site: Site, count: Int) -> Float:
    return count.to_float()


def _real_or_interval(name: str, col: Expr, rules: Rules) -> Expr:
    return Call(as_double, (col,), DOUBLE) if isinstance(col.type, Interval) else implicitly(name, col, DOUBLE, rules)


@function("signum", "sign")
def signum(rules: Rules, col: Expr) -> Expr:
    """-1, 0 or 1, for a number or an interval.

    > SELECT sign(-7), sign(0), sign(INTERVAL 3 DAYS)
    -1.0 | 0.0 | 1.0
    """
    return Call(real, (_real_or_interval("signum", col, rules),), DOUBLE, options=("signum",))


@function("log")
def log(rules: Rules, arg1: Expr, arg2: Expr | None = None) -> Expr:
    """The logarithm of `arg2` to the base `arg1`, or the natural one of a single argument. NULL unless positive.

    > SELECT log(2, 32), log(1), log(0)
    5.0 | 0.0 | NULL
    """
    logs = [
        Call(real, (implicitly("log", arg, DOUBLE, rules),), DOUBLE, options=("ln",)) for arg in (arg2, arg1) if arg
    ]
    return Call(ratio, tuple(logs), DOUBLE) if arg2 else logs[0]


@emitted("/")
def ratio(site: Site, top: Float, bottom: Float) -> Float:
    return top / bottom


@scalar(DOUBLE, DOUBLE, returns=DOUBLE, aliases="pow")
@emitted()
def power(site: Site, col1: Float, col2: Float) -> Float:
    """`col1` to the power of `col2`.

    > SELECT power(2, 10), pow(9, 0.5)
    1024.0 | 3.0
    """
    undefined = (abs(col1) == 1.0) & ~col2.is_finite  # In Java; C gives 1.
    return undefined.choose(col1.converted(math.nan), col1.library("pow", col2))


@scalar(DOUBLE, DOUBLE, returns=DOUBLE)
@emitted()
def atan2(site: Site, col1: Float, col2: Float) -> Float:
    """The angle in radians of the point whose y is `col1` and whose x is `col2`.

    > SELECT atan2(1, 0)
    1.5707963267948966
    """
    return (col1 + 0.0).library("atan2", col2 + 0.0)


@scalar(DOUBLE, DOUBLE, returns=DOUBLE)
@emitted()
def hypot(site: Site, col1: Float, col2: Float) -> Float:
    """The distance of a point from the origin.

    > SELECT hypot(5, 12)
    13.0
    """
    return col1.library("hypot", col2)


@function("pi")
def pi(rules: Rules) -> Expr:
    """A circle's circumference over its diameter.

    > SELECT pi()
    3.141592653589793
    """
    return Literal(math.pi, DOUBLE)


@function("e")
def e(rules: Rules) -> Expr:
    """The base of natural logarithms.

    > SELECT e()
    2.718281828459045
    """
    return Literal(math.e, DOUBLE)


@scalar(INT, returns=LONG)
@emitted(nullable=True)
def factorial(site: Site, col: Int) -> Int:
    """The product of the numbers up to `col`; NULL outside 0 to 20.

    > SELECT factorial(6), factorial(21)
    720 | NULL
    """
    site.null_if(col.outside(0, 20))
    table = Buffer.constant(site.code, np.array([*accumulate(range(1, 21), mul, initial=1)], INT64))
    product: Int = table[col.clamped(0, 20)]
    return product


@emitted("width_bucket", nullable=True)
def bucket(site: Site, value: Float, start: Float, end: Float, count: Int) -> Int:
    site.null_if(count.outside(1, 2**63 - 2) | value.is_nan | (start == end) | ~start.is_finite | ~end.is_finite)
    rising = start < end
    share = rising.choose(value - start, start - value) * count.to_float() / abs(end - start)
    number = rising.choose(value >= end, value <= end).choose(count, Int.from_float(share, 64)) + 1
    return rising.choose(value < start, value > start).choose(Int.constant(site.code, 0), number).wrapped(64)


@function("width_bucket")
def width_bucket(rules: Rules, v: Expr, min: Expr, max: Expr, numBucket: Expr) -> Expr:
    """Which of `numBucket` equal parts of the range holds `v`. Before the range it is 0, and after it one more.

    > SELECT width_bucket(35, 0, 100, 10), width_bucket(-1, 0, 100, 10), width_bucket(100, 0, 100, 10)
    4 | 0 | 11
    """
    given = [arg.type for arg in (v, min, max) if arg.type != NULL]
    if len({type(each) if isinstance(each, Interval) else None for each in given}) > 1:
        raise evaluation.types_differ("width_bucket", [each.sql for each in given])
    numbers = [_real_or_interval("width_bucket", arg, rules) for arg in (v, min, max)]
    return Call(bucket, (*numbers, implicitly("width_bucket", numBucket, LONG, rules)), LONG)
