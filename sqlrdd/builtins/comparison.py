"""Comparisons, NOT and the tests for NULL. The optimizer recognises these operations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.coercion import common_type, decimal_operand, wider_decimal
from sqlrdd.builtins.operations import Site, emitted, on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import BOOLEAN, NULL, Decimal, Nested
from sqlrdd.errors import evaluation
from sqlrdd.errors.general import unsupported
from sqlrdd.kernels.values import Bool
from sqlrdd.kernels.vector import Nullable, Vector
from sqlrdd.plan.expressions import Call, Expr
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


def _comparing(operation: Operation) -> Callable[[Rules, Expr, Expr], Expr]:
    def bind(rules: Rules, left: Expr, right: Expr) -> Expr:
        """Compares two values in their common type."""
        if not (type := common_type([left.type, right.type], rules)):
            raise evaluation.operands_differ(operation.name, [left.type.sql, right.type.sql])
        if isinstance(type, Nested):
            raise unsupported(f"Comparing values of type {type.sql}")
        if isinstance(type, Decimal) and NULL not in (left.type, right.type):
            type = wider_decimal(decimal_operand(left), decimal_operand(right))
        return test(operation, cast(left, type, rules), cast(right, type, rules))

    return bind


for _operation in (equal, less, at_most, greater, at_least, same):
    function(_operation.name)(_comparing(_operation))


@function("not", "!")
def not_(rules: Rules, col: Expr) -> Expr:
    """The opposite truth value; NULL stays NULL."""
    if col.type not in (BOOLEAN, NULL):
        raise evaluation.wrong_argument_type("not", BOOLEAN.sql, col.type.sql)
    return test(negation, cast(col, BOOLEAN, rules))


@function("!=", "<>")
def differs(rules: Rules, left: Expr, right: Expr) -> Expr:
    """Whether two values differ."""
    return test(negation, _comparing(equal)(rules, left, right))


@function("isnull")
def isnull(rules: Rules, col: Expr) -> Expr:
    """Whether `col` is NULL."""
    return test(is_null, col)


@function("isnotnull")
def isnotnull(rules: Rules, col: Expr) -> Expr:
    """Whether `col` is not NULL."""
    return test(negation, test(is_null, col))
