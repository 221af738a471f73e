"""Comparisons, NOT and the tests for NULL. The optimizer recognises these operations."""

from __future__ import annotations

from typing import Any

import numpy as np

from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.coercion import common_type, decimal_operand, wider_decimal
from sqlrdd.builtins.collections.arguments import tightest
from sqlrdd.builtins.collections.parts import order_key
from sqlrdd.builtins.operations import Site, emitted, on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import (
    BOOLEAN,
    CALENDAR_INTERVAL,
    DOUBLE,
    NULL,
    STRING,
    DataType,
    Decimal,
    Interval,
    Nested,
    Numeric,
    is_orderable,
    nameless,
)
from sqlrdd.errors import evaluation, nested
from sqlrdd.kernels.values import Bool
from sqlrdd.kernels.vector import Nullable, Vector
from sqlrdd.plan.expressions import And, Call, Expr
from sqlrdd.plan.lambdas import let
from sqlrdd.plan.operation import Operation


@emitted("=")
def equal(site: Site, left: Any, right: Any) -> Any:
    return left == right


@emitted("<")
def less(site: Site, left: Any, right: Any) -> Any:
    return left < right


@emitted("<=")
def at_most(site: Site, left: Any, right: Any) -> Any:
    return left <= right


@emitted(">")
def greater(site: Site, left: Any, right: Any) -> Any:
    return left > right


@emitted(">=")
def at_least(site: Site, left: Any, right: Any) -> Any:
    return left >= right


@emitted("<=>", strict=False, nullable=False)
def same(site: Site, left: Nullable[Any], right: Nullable[Any]) -> Bool:
    return left.same_as(right)


@emitted("NOT")
def negation(site: Site, truth: Bool) -> Bool:
    return ~truth


@on_vectors("isnull", strict=False, nullable=False)
def is_null(call: Call, length: int, vector: Vector) -> Vector:
    return Vector(np.zeros(length, bool)) if vector.valid is None else Vector(~vector.valid, None, vector.rows)


def test(operation: Operation, *args: Expr) -> Expr:
    """A boolean operation on arguments that need no cast."""
    return Call(operation, args, BOOLEAN)


def compare(operation: Operation, rules: Rules, left: Expr, right: Expr) -> Expr:
    if not (type := _compared_as(operation, rules, left, right)):
        raise evaluation.operands_differ(operation.name, [left.type.sql, right.type.sql])
    if not is_orderable(type):
        raise nested.not_orderable(operation.name, type.sql)
    return test(operation, order_key(cast(left, type, rules)), order_key(cast(right, type, rules)))


def _compared_as(operation: Operation, rules: Rules, left: Expr, right: Expr) -> DataType | None:
    given = {left.type, right.type}
    if isinstance(left.type, Nested):
        return left.type if nameless(left.type) == nameless(right.type) else tightest(left.type, right.type, rules)
    if rules.legacy and len(given - {NULL}) == 2:
        if STRING in given and not isinstance(other := (given - {STRING}).pop(), Nested):
            is_interval = isinstance(other, Interval) or other == CALENDAR_INTERVAL
            return None if is_interval else DOUBLE if isinstance(other, Decimal) else other
        if BOOLEAN in given and operation in (equal, same) and isinstance(other := (given - {BOOLEAN}).pop(), Numeric):
            return other
    type = common_type([left.type, right.type], rules)
    if isinstance(type, Decimal) and NULL not in given:
        return wider_decimal(decimal_operand(left), decimal_operand(right))
    return type


def _declare(operation: Operation, meaning: str, answers: str) -> None:
    def bind(rules: Rules, left: Expr, right: Expr) -> Expr:
        return compare(operation, rules, left, right)

    bind.__doc__ = f"Whether {meaning}.\n\n> SELECT 1 {operation.name} 1.0, NULL {operation.name} NULL\n{answers}"
    function(operation.name)(bind)


_declare(equal, "two values are equal. NaN equals itself", "true | NULL")
_declare(same, "two values are equal, or both NULL", "true | true")
_declare(less, "`left` is less than `right`", "false | NULL")
_declare(at_most, "`left` is at most `right`", "true | NULL")
_declare(greater, "`left` is greater than `right`. NaN is greater than every number", "false | NULL")
_declare(at_least, "`left` is at least `right`", "true | NULL")


@function("between")
def between(rules: Rules, col: Expr, lowerBound: Expr, upperBound: Expr) -> Expr:
    """Whether `col` lies between the bounds, or on one.

    > SELECT 2 BETWEEN 1 AND 2, 0 BETWEEN 1 AND NULL
    true | false
    """

    def within(value: Expr) -> Expr:
        return And((compare(at_least, rules, value, lowerBound), compare(at_most, rules, value, upperBound)))

    return within(col) if col.deterministic else let([col], within)


@function("not", "!")
def not_(rules: Rules, col: Expr) -> Expr:
    """The opposite truth value; NULL stays NULL.

    > SELECT NOT true, NOT NULL
    false | NULL
    """
    return test(negation, implicitly("not", col, BOOLEAN, rules))


@function("!=", "<>")
def differs(rules: Rules, left: Expr, right: Expr) -> Expr:
    """Whether two values differ.

    > SELECT 1 != 2, 1 <> NULL
    true | NULL
    """
    return test(negation, compare(equal, rules, left, right))


@function("isnull")
def isnull(rules: Rules, col: Expr) -> Expr:
    """Whether `col` is NULL.

    > SELECT isnull(NULL), 1 IS NULL
    true | false
    """
    return test(is_null, col)


@function("isnotnull")
def isnotnull(rules: Rules, col: Expr) -> Expr:
    """Whether `col` is not NULL.

    > SELECT isnotnull(NULL), 1 IS NOT NULL
    false | true
    """
    return test(negation, test(is_null, col))
