"""Logic, and functions that choose among their arguments. What is not chosen cannot fail."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sqlrdd.builtins.casts import cast, implicitly, unified
from sqlrdd.builtins.coercion import common_type
from sqlrdd.builtins.comparison import compare, equal, greater, is_null, less, same, test
from sqlrdd.builtins.operations import Site, emitted, reusing
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import BOOLEAN, DOUBLE, FLOAT, INT, NULL, Floating
from sqlrdd.errors import evaluation
from sqlrdd.kernels.values import Bool, Float
from sqlrdd.kernels.vector import Nullable
from sqlrdd.plan.expressions import Call, Case, Coalesce, Expr, Literal, Or, all_of, any_of
from sqlrdd.plan.lambdas import let
from sqlrdd.plan.operation import Operation


def case_when(rules: Rules, branches: Sequence[tuple[Expr, Expr]], otherwise: Expr) -> Expr:
    *results, otherwise = unified("CASE", [*[result for _, result in branches], otherwise], rules)
    return Case(tuple(zip([condition for condition, _ in branches], results, strict=True)), otherwise)


def null_where(condition: Expr, value: Expr) -> Expr:
    return Case(((condition, Literal(None, value.type)),), value)


@function("and")
def and_(rules: Rules, left: Expr, right: Expr) -> Expr:
    """Whether both are true. If either is false, so is the result, even beside a NULL.

    > SELECT `and`(true, NULL), false AND NULL
    NULL | false
    """
    return all_of(implicitly("and", term, BOOLEAN, rules) for term in (left, right))


@function("or")
def or_(rules: Rules, left: Expr, right: Expr) -> Expr:
    """Whether either is true, even beside a NULL.

    > SELECT `or`(false, NULL), true OR NULL
    NULL | true
    """
    return any_of(implicitly("or", term, BOOLEAN, rules) for term in (left, right))


@function("in")
def in_(rules: Rules, col: Expr, *values: Expr) -> Expr:
    """Whether `col` equals one of the values; NULL if it equals none but there is a NULL.

    > SELECT `in`(2, 1, 2), 3 IN (1, NULL)
    true | NULL
    """
    wanted, *typed = unified("IN", [col, *values], rules)
    return let([wanted], lambda value: any_of(compare(equal, rules, value, other) for other in typed))


@function("if")
def if_(rules: Rules, condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    """`then` if the condition is true, else `otherwise`.

    > SELECT if(1 < 2, 'a', 'b'), if(NULL, 1, 2)
    a | 2
    """
    if condition.type not in (BOOLEAN, NULL):
        raise evaluation.wrong_argument_type("if", BOOLEAN.sql, condition.type.sql)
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
    return reusing([col1], lambda value: null_where(compare(equal, rules, value, col2), value))


@function("nullifzero")
def nullifzero(rules: Rules, col: Expr) -> Expr:
    """`col`, or NULL if it is 0.

    > SELECT nullifzero(0), nullifzero(3)
    NULL | 3
    """
    return nullif(rules, col, Literal(0, INT))


@function("zeroifnull")
def zeroifnull(rules: Rules, col: Expr) -> Expr:
    """`col`, or 0 if it is NULL.

    > SELECT zeroifnull(NULL), zeroifnull(3)
    0 | 3
    """
    return coalesce(rules, col, Literal(0, INT))


@function("==")
def equals(rules: Rules, left: Expr, right: Expr) -> Expr:
    """Another spelling of `=`.

    > SELECT 1 == 1.0
    true
    """
    return compare(equal, rules, left, right)


@function("equal_null")
def equal_null(rules: Rules, col1: Expr, col2: Expr) -> Expr:
    """Whether two values are equal, or both NULL.

    > SELECT equal_null(NULL, NULL), equal_null(1, NULL)
    true | false
    """
    return compare(same, rules, col1, col2)


@emitted("isnan", strict=False, nullable=False)
def not_a_number(site: Site, number: Nullable[Float]) -> Bool:
    return number.valid & number.value.is_nan


@function("isnan")
def isnan(rules: Rules, col: Expr) -> Expr:
    """Whether `col` is NaN. NULL is not.

    > SELECT isnan(sqrt(-1)), isnan(1), isnan(NULL)
    true | false | false
    """
    return test(not_a_number, col if isinstance(col.type, Floating) else implicitly("isnan", col, DOUBLE, rules))


@function("nanvl")
def nanvl(rules: Rules, col1: Expr, col2: Expr) -> Expr:
    """`col1`, or `col2` if that is NaN.

    > SELECT nanvl(sqrt(-1), 0), nanvl(1, 0)
    0.0 | 1.0
    """
    type = FLOAT if col1.type == FLOAT and col2.type in (FLOAT, NULL) else DOUBLE
    first, second = (implicitly("nanvl", col, type, rules) for col in (col1, col2))
    return reusing([first], lambda value: Case(((test(not_a_number, value), second),), value))


@emitted("extreme", strict=False)
def extreme(site: Site, first: Nullable[Any], *others: Nullable[Any]) -> Any:
    """The option is the comparison that a value must win."""
    best, valid = first.value, first.valid
    for other in others:
        wins = other.valid & (~valid | site.call.options[0].implementation(site, other.value, best))
        best, valid = wins.choose(other.value, best), valid | other.valid
    site.null_if(~valid)
    return best


def _extreme(name: str, beats: Operation, rules: Rules, cols: Sequence[Expr]) -> Expr:
    given = dict.fromkeys(col.type for col in cols)
    if not (type := common_type(given, rules, reading_text=False)):
        raise evaluation.types_differ(name, [each.sql for each in given])
    typed = tuple(cast(col, type, rules) for col in cols)
    compare(beats, rules, typed[0], typed[1])  # Refuses a type that has no order.
    if type.fixed_width:
        return Call(extreme, typed, type, options=(beats,))

    def better(a: Expr, b: Expr) -> Expr:
        return Case(((Or((test(is_null, a), compare(beats, rules, b, a))), b),), a)

    def best(values: Sequence[Expr]) -> Expr:
        if not (half := len(values) // 2):
            return values[0]
        return let([best(values[:half]), best(values[half:])], better)

    return best(typed)


@function("greatest")
def greatest(rules: Rules, col1: Expr, col2: Expr, *cols: Expr) -> Expr:
    """The greatest argument that is not NULL.

    > SELECT greatest(1, 2.5, NULL), greatest('pear', NULL, 'apple')
    2.5 | pear
    """
    return _extreme("greatest", greater, rules, [col1, col2, *cols])


@function("least")
def least(rules: Rules, col1: Expr, col2: Expr, *cols: Expr) -> Expr:
    """The least argument that is not NULL.

    > SELECT least(1, 2.5, NULL), least('pear', NULL, 'apple')
    1.0 | apple
    """
    return _extreme("least", less, rules, [col1, col2, *cols])
