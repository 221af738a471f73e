"""Expressions whose value the binder can work out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field

from sqlrdd.builtins.forms import Generated, OpenLambda
from sqlrdd.columns.batch import Batch
from sqlrdd.columns.python import from_python, to_python
from sqlrdd.datatypes import DataType
from sqlrdd.errors.span import Span
from sqlrdd.evaluator.constants import constant_value
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.plan.expressions import Attribute, Call, Expr, Literal, Reduce
from sqlrdd.plan.subqueries import Subquery


class GroupingBits(Expr):
    """A call of `grouping` or `grouping_id`, until the grouping sets are known."""

    keys: tuple[Expr, ...]
    type: DataType
    span: Span | None = field(default=None, compare=False)


def aggregates(expr: Expr) -> bool:
    return any(isinstance(part, Reduce | GroupingBits) for part in expr.walk())


def has_subquery(expr: Expr) -> bool:
    return any(isinstance(part, Subquery) for part in expr.walk())


def is_constant(expr: Expr) -> bool:
    if isinstance(expr, Literal):
        return True
    if expr.reads or not expr.deterministic or expr.calls_python:
        return False
    return not any(isinstance(part, Subquery | Reduce | GroupingBits | OpenLambda | Generated) for part in expr.walk())


def as_literal(expr: Expr) -> Literal:
    return expr if isinstance(expr, Literal) else Literal(constant_value(expr), expr.type)


def as_literals(exprs: Sequence[Expr]) -> list[Literal]:
    """Those that make the same call of a different literal, such as the casts in a long list, are computed as one."""
    results: dict[int, Literal] = {}
    batches: dict[tuple[Call, DataType], dict[int, Literal]] = {}
    for position, expr in enumerate(exprs):
        if isinstance(expr, Call) and len(expr.args) == 1 and isinstance(argument := expr.args[0], Literal):
            call = expr.replace(args=(Attribute(0, "", argument.type),), span=None)
            batches.setdefault((call, argument.type), {})[position] = argument
    for (call, type), arguments in batches.items():
        if len(arguments) > 1:
            column = from_python([argument.value for argument in arguments.values()], type)
            [vector] = Evaluator([call], fuse_from=len(arguments) + 1)(Batch({0: column}, len(arguments)))
            results.update(zip(arguments, [Literal(v, call.type) for v in to_python(vector, call.type)], strict=True))
    return [results.get(position) or as_literal(expr) for position, expr in enumerate(exprs)]
