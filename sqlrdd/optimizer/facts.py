"""What can be read off the shape of an expression or a plan."""

from __future__ import annotations

from typing import Any, NamedTuple

from sqlrdd.builtins.comparison import at_least, at_most, equal, greater, is_null, less, negation, same
from sqlrdd.builtins.numbers import scale_of, widen
from sqlrdd.plan.expressions import And, Attribute, Call, Expr, Ids, InSet, Literal, Or
from sqlrdd.plan.nodes import Filter, Plan, Project, Scan
from sqlrdd.plan.operation import Form, Operation
from sqlrdd.warehouse.formats.parquet import Parquet

_MIRRORED = {equal: equal, less: greater, greater: less, at_most: at_least, at_least: at_most}


class Comparison(NamedTuple):
    column: Attribute
    operation: Operation
    value: Any


class KeyPair(NamedTuple):
    left: Expr
    right: Expr
    nulls_match: bool


def stored_column(expr: Expr) -> Attribute | None:
    """The column whose stored values `expr` has. A cast that only adds digits changes none."""
    while isinstance(expr, Call) and expr.operation is widen:
        source, target = expr.args[0].type, expr.type
        if not (source.bounds and target.bounds and scale_of(source) == scale_of(target)):
            return None
        expr = expr.args[0]
    return expr if isinstance(expr, Attribute) else None


def as_comparison(term: Expr) -> Comparison | None:
    """`term` as `column <operation> constant`."""
    if isinstance(term, Call) and term.operation in _MIRRORED:
        left, right = term.args
        operation = term.operation
        if isinstance(left, Literal):
            left, right, operation = right, left, _MIRRORED[operation]
        if isinstance(right, Literal) and right.value is not None and (column := stored_column(left)):
            return Comparison(column, operation, right.value)
    return None


def as_key_pair(term: Expr, left: Ids, right: Ids) -> KeyPair | None:
    """`term` as an equality between a value of the left columns and one of the right."""
    if isinstance(term, Call) and term.operation in (equal, same) and term.deterministic:
        for first, second in (term.args, term.args[::-1]):
            if first.reads and second.reads and first.reads <= left and second.reads <= right:
                return KeyPair(first, second, term.operation is same)
    return None


def rejects_nulls(condition: Expr, columns: Ids) -> bool:
    """Whether `condition` cannot be true when all of `columns` are NULL."""
    match condition:
        case And(terms):
            return any(rejects_nulls(term, columns) for term in terms)
        case Or(terms):
            return all(rejects_nulls(term, columns) for term in terms)
        case Call(outer, [Call(inner, [value])]) if outer is negation and inner is is_null:
            return _becomes_null(value, columns)
    return _becomes_null(condition, columns)


def _becomes_null(expr: Expr, columns: Ids) -> bool:
    if isinstance(expr, Attribute):
        return expr.id in columns
    strict = isinstance(expr, InSet) or (isinstance(expr, Call) and expr.operation.strict)
    return strict and any(_becomes_null(child, columns) for child in expr.children)


def is_arithmetic(expr: Expr) -> bool:
    """Whether it is steady, and takes about as long as reading its columns."""
    return expr.deterministic and all(p.operation.form is Form.EMITTER for p in expr.walk() if isinstance(p, Call))


def is_cheap_to_repeat(plan: Plan) -> bool:
    """Whether it only does arithmetic on columns that a first run leaves in the cache."""
    if isinstance(plan, Filter | Project):
        return all(map(is_arithmetic, plan.expressions)) and is_cheap_to_repeat(plan.child)
    return isinstance(plan, Scan) and isinstance(plan.table.format, Parquet)
