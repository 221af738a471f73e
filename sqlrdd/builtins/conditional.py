"""Functions that choose among their arguments. What is not chosen cannot fail."""

from __future__ import annotations

from collections.abc import Sequence

from sqlrdd.builtins.casts import implicitly, unified
from sqlrdd.builtins.comparison import compare, equal, is_null, test
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import BOOLEAN
from sqlrdd.plan.expressions import Case, Coalesce, Expr, Literal


def case_when(rules: Rules, branches: Sequence[tuple[Expr, Expr]], otherwise: Expr) -> Expr:
    *results, otherwise = unified("CASE", [*[result for _, result in branches], otherwise], rules)
    return Case(tuple(zip([condition for condition, _ in branches], results, strict=True)), otherwise)


def null_where(condition: Expr, value: Expr) -> Expr:
    return Case(((condition, Literal(None, value.type)),), value)


@function("if")
def if_(rules: Rules, condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    """`then` if the condition is true, else `otherwise`.

    > SELECT if(1 < 2, 'a', 'b'), if(NULL, 1, 2)
    a | 2
    """
    return case_when(rules, [(implicitly("if", condition, BOOLEAN, rules), then)], otherwise)


@function("coalesce")
def coalesce(rules: Rules, col: Expr, *cols: Expr) -> Expr:
    """The first argument that is not NULL.

    > SELECT coalesce(NULL, 2, 1 / 0)
    2.0
    """
    return Coalesce(tuple(unified("coalesce", [col, *cols], rules)))


@function("nvl", "ifnull")
def nvl(rules: Rules, col1: Expr, col2: Expr) -> Expr:
    """`col1`, or `col2` if that is NULL.

    > SELECT nvl(NULL, 'b')
    b
    """
    return coalesce(rules, col1, col2)


@function("nvl2")
def nvl2(rules: Rules, col1: Expr, col2: Expr, col3: Expr) -> Expr:
    """`col2`, or `col3` if `col1` is NULL.

    > SELECT nvl2(0, 'set', 'unset'), nvl2(NULL, 'set', 'unset')
    set | unset
    """
    return case_when(rules, [(test(is_null, col1), col3)], col2)


@function("nullif")
def nullif(rules: Rules, col1: Expr, col2: Expr) -> Expr:
    """`col1`, or NULL if it equals `col2`.

    > SELECT nullif(1, 1), nullif(1, 2)
    NULL | 1
    """
    return null_where(compare(equal, rules, col1, col2), col1)
