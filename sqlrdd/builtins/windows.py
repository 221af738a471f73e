"""Window functions. Each is an expression over a row's place in its partition, or over another row's value."""

from __future__ import annotations

from sqlrdd.builtins.arithmetic import div, minus, modulo, over, plus, times
from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.comparison import equal, is_null, less, test
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import DOUBLE, INT, LONG, NULL
from sqlrdd.errors import analysis, usage
from sqlrdd.plan.expressions import TRUE, Case, Coalesce, Expr, Literal
from sqlrdd.plan.windows import Edge, Measure, Nth, Place, Rows, Unbounded

RANKS = ("rank", "dense_rank", "percent_rank")
WINDOW_FUNCTIONS = ("row_number", *RANKS, "cume_dist", "ntile", "lag", "lead", "nth_value")

OF_THE_FRAME = Edge()
"""Stands for an edge of the frame that OVER gives."""

_ONE, _SIZE = Literal(1, LONG), Place(Measure.PARTITION_SIZE)
_FIRST, _NO_DEFAULT = Literal(1, INT), Literal(None, NULL)


def _from_one(rules: Rules, position: Expr) -> Expr:
    return cast(plus(rules, position, _ONE), INT, rules)


def _whole_number(name: str, argument: Expr, least: int | None = None) -> int:
    if not isinstance(argument, Literal):
        raise analysis.not_constant(f"The number in `{name}`", None)
    if argument.type != INT or argument.value is None or (least is not None and argument.value < least):
        raise usage.invalid_window_number(name, least)
    return int(argument.value)


@function("row_number")
def row_number(rules: Rules) -> Expr:
    """The row's position in its partition, from 1.

    > SELECT x, row_number() OVER (ORDER BY x) FROM VALUES (7), (9) t(x) ORDER BY x
    7 | 1
    9 | 2
    """
    return _from_one(rules, Place(Measure.ROW))


@function("rank")
def rank(rules: Rules, *ignored: Expr) -> Expr:
    """One more than the number of rows that sort before this one. As in Spark, arguments mean nothing.

    > SELECT x, rank() OVER (ORDER BY x) FROM VALUES (7), (7), (9) t(x) ORDER BY x
    7 | 1
    7 | 1
    9 | 3
    """
    return _from_one(rules, Place(Measure.FIRST_PEER))


@function("dense_rank")
def dense_rank(rules: Rules, *ignored: Expr) -> Expr:
    """As `rank`, but ties leave no gap.

    > SELECT x, dense_rank() OVER (ORDER BY x) FROM VALUES (7), (7), (9) t(x) ORDER BY x
    7 | 1
    7 | 1
    9 | 2
    """
    return _from_one(rules, Place(Measure.PEER_GROUP))


@function("percent_rank")
def percent_rank(rules: Rules, *ignored: Expr) -> Expr:
    """The share of the partition's other rows that sort before this one.

    > SELECT x, percent_rank() OVER (ORDER BY x) FROM VALUES (7), (8), (9) t(x) ORDER BY x
    7 | 0.0
    8 | 0.5
    9 | 1.0
    """
    share = over(rules, Place(Measure.FIRST_PEER), minus(rules, _SIZE, _ONE))
    return Case(((test(equal, _SIZE, _ONE), Literal(0.0, DOUBLE)),), share)


@function("cume_dist")
def cume_dist(rules: Rules) -> Expr:
    """The share of the partition's rows that do not sort after this one.

    > SELECT x, cume_dist() OVER (ORDER BY x) FROM VALUES (7), (9) t(x) ORDER BY x
    7 | 0.5
    9 | 1.0
    """
    return over(rules, plus(rules, Place(Measure.LAST_PEER), _ONE), _SIZE)


@function("ntile", constants=[0])
def ntile(rules: Rules, n: Expr = _FIRST) -> Expr:
    """Which of `n` runs of rows this one is in, from 1. If they cannot be equal, the first are one row longer.

    > SELECT x, ntile(2) OVER (ORDER BY x) FROM VALUES (7), (8), (9) t(x) ORDER BY x
    7 | 1
    8 | 1
    9 | 2
    """
    runs, row = Literal(_whole_number("ntile", n, least=1), LONG), Place(Measure.ROW)
    short, long_runs = div(rules, _SIZE, runs), modulo(rules, _SIZE, runs)
    long = plus(rules, short, _ONE)
    in_long_run = test(less, row, times(rules, long, long_runs))
    run = Case(((in_long_run, div(rules, row, long)),), div(rules, minus(rules, row, long_runs), short))
    return _from_one(rules, run)


def _shifted(name: str, rules: Rules, col: Expr, rows: int, default: Expr, skips_nulls: bool) -> Expr:
    default = implicitly(name, default, col.type, rules)
    no_default = default == Literal(None, col.type)
    if skips_nulls and rows:
        edges = (Rows(1), Unbounded()) if rows > 0 else (Unbounded(), Rows(-1))
        found = Nth(col, rows, True, *edges)
        return found if no_default else Coalesce((found, default))
    value, exists = (Nth(part, 1, False, Rows(rows), Rows(rows)) for part in (col, TRUE))
    return value if no_default else Case(((test(is_null, exists), default),), value)


@function("lag", constants=[1])
def lag(
    rules: Rules, col: Expr, offset: Expr = _FIRST, default: Expr = _NO_DEFAULT, *, skips_nulls: bool = False
) -> Expr:
    """`col` in the row that is `offset` before this one, or `default` if there is none. It takes IGNORE NULLS.

    > SELECT x, lag(x, 1, 0) OVER (ORDER BY x) FROM VALUES (7), (9) t(x) ORDER BY x
    7 | 0
    9 | 7
    """
    return _shifted("lag", rules, col, -_whole_number("lag", offset), default, skips_nulls)


@function("lead", constants=[1])
def lead(
    rules: Rules, col: Expr, offset: Expr = _FIRST, default: Expr = _NO_DEFAULT, *, skips_nulls: bool = False
) -> Expr:
    """`col` in the row that is `offset` after this one, or `default` if there is none. It takes IGNORE NULLS.

    > SELECT x, lead(x) OVER (ORDER BY x) FROM VALUES (7), (9) t(x) ORDER BY x
    7 | 9
    9 | NULL
    """
    return _shifted("lead", rules, col, _whole_number("lead", offset), default, skips_nulls)


@function("nth_value", constants=[1])
def nth_value(rules: Rules, col: Expr, offset: Expr, *, skips_nulls: bool = False) -> Expr:
    """`col` in the frame's row number `offset`, from 1. It takes IGNORE NULLS.

    > SELECT x, nth_value(x, 2) OVER (ORDER BY x) FROM VALUES (7), (9) t(x) ORDER BY x
    7 | NULL
    9 | 9
    """
    return Nth(col, _whole_number("nth_value", offset, least=1), skips_nulls, OF_THE_FRAME, OF_THE_FRAME)
