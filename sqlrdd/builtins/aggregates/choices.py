"""Aggregates that pick one of the values, or combine their bits."""

from __future__ import annotations

from sqlrdd.builtins.aggregates.arguments import row_of, sort_key, switch
from sqlrdd.builtins.aggregates.lists import top_values
from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.collections.parts import field_at
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import BOOLEAN, INT, NULL, Integral, Nested
from sqlrdd.errors import evaluation
from sqlrdd.plan.expressions import Expr, Fold, Reduce


def _reduced(fold: Fold, col: Expr) -> Expr:
    return Reduce(fold, col, col.type)


def _by(name: str, fold: Fold, col: Expr, key: Expr) -> Expr:
    return field_at(_reduced(fold, row_of(sort_key(name, key), col)), 1)


@function("min", aggregate=True)
def min_(rules: Rules, col: Expr) -> Expr:
    """The least value.

    > SELECT min(x) FROM VALUES (1), (2), (NULL) t(x)
    1
    """
    return _by("min", Fold.MIN_BY, col, col) if isinstance(col.type, Nested) else _reduced(Fold.MIN, col)


@function("max", aggregate=True)
def max_(rules: Rules, col: Expr) -> Expr:
    """The greatest value.

    > SELECT max(x), max(array(x, 0)) FROM VALUES (1), (2), (NULL) t(x)
    2 | [2, 0]
    """
    return _by("max", Fold.MAX_BY, col, col) if isinstance(col.type, Nested) else _reduced(Fold.MAX, col)


@function("min_by", aggregate=True, constants=[2])
def min_by(rules: Rules, col: Expr, ord: Expr, k: Expr | None = None) -> Expr:
    """`col` in the row with the least `ord`; with `k`, an array from the `k` such rows.

    > SELECT min_by(name, age), min_by(name, age, 2) FROM VALUES ('x', 30), ('y', 20), ('z', NULL) t(name, age)
    y | [y, x]
    """
    return top_values("min_by", col, ord, k, descending=False) if k else _by("min_by", Fold.MIN_BY, col, ord)


@function("max_by", aggregate=True, constants=[2])
def max_by(rules: Rules, col: Expr, ord: Expr, k: Expr | None = None) -> Expr:
    """`col` in the row with the greatest `ord`; with `k`, an array from the `k` such rows.

    > SELECT max_by(name, age) FROM VALUES ('x', 30), ('y', 20), ('z', NULL) t(name, age)
    x
    """
    return top_values("max_by", col, ord, k, descending=True) if k else _by("max_by", Fold.MAX_BY, col, ord)


def _at_end(name: str, fold: Fold, col: Expr, skips_nulls: Expr | None) -> Expr:
    """Reductions skip NULLs, but not a struct that holds one."""
    if switch(skips_nulls, name, "ignoreNulls"):
        return _reduced(fold, col)
    return field_at(_reduced(fold, row_of(col)), 0)


@function("first", "first_value", "any_value", aggregate=True, constants=[1])
def first(rules: Rules, col: Expr, ignoreNulls: Expr | None = None) -> Expr:
    """The value in the group's first row, or with `ignoreNulls` the first that is not NULL.

    > SELECT first(x), first(x, true) FROM VALUES (NULL), (1), (2) t(x)
    NULL | 1
    """
    return _at_end("first", Fold.FIRST, col, ignoreNulls)


@function("last", "last_value", aggregate=True, constants=[1])
def last(rules: Rules, col: Expr, ignoreNulls: Expr | None = None) -> Expr:
    """The value in the group's last row, or with `ignoreNulls` the last that is not NULL.

    > SELECT last(x), last(x) IGNORE NULLS FROM VALUES (1), (2), (NULL) t(x)
    NULL | 2
    """
    return _at_end("last", Fold.LAST, col, ignoreNulls)


@function("bool_and", "every", aggregate=True)
def bool_and(rules: Rules, col: Expr) -> Expr:
    """Whether all values that are not NULL are true.

    > SELECT bool_and(x > 0), bool_and(x > 1) FROM VALUES (1), (2), (NULL) t(x)
    true | false
    """
    return _reduced(Fold.MIN, implicitly("bool_and", col, BOOLEAN, rules))


@function("bool_or", "any", "some", aggregate=True)
def bool_or(rules: Rules, col: Expr) -> Expr:
    """Whether any value is true.

    > SELECT bool_or(x > 1), bool_or(x > 2) FROM VALUES (1), (2), (NULL) t(x)
    true | false
    """
    return _reduced(Fold.MAX, implicitly("bool_or", col, BOOLEAN, rules))


def _of_bits(fold: Fold, rules: Rules, col: Expr) -> Expr:
    if not isinstance(col.type, Integral) and col.type != NULL:
        raise evaluation.wrong_argument_type(fold.value, "an integer", col.type.sql)
    return _reduced(fold, cast(col, INT, rules) if col.type == NULL else col)


@function("bit_and", aggregate=True)
def bit_and(rules: Rules, col: Expr) -> Expr:
    """The bits that all values have.

    > SELECT bit_and(x) FROM VALUES (6), (12), (NULL) t(x)
    4
    """
    return _of_bits(Fold.BIT_AND, rules, col)


@function("bit_or", aggregate=True)
def bit_or(rules: Rules, col: Expr) -> Expr:
    """The bits that any value has.

    > SELECT bit_or(x) FROM VALUES (6), (12), (NULL) t(x)
    14
    """
    return _of_bits(Fold.BIT_OR, rules, col)


@function("bit_xor", aggregate=True)
def bit_xor(rules: Rules, col: Expr) -> Expr:
    """The bits that an odd number of values have.

    > SELECT bit_xor(x) FROM VALUES (6), (12), (NULL) t(x)
    10
    """
    return _of_bits(Fold.BIT_XOR, rules, col)
