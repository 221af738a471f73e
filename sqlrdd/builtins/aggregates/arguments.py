"""What the aggregates share in checking and packing their arguments."""

from __future__ import annotations

from collections.abc import Sequence

from sqlrdd.builtins.collections.arguments import orderable
from sqlrdd.builtins.collections.parts import make_struct, order_key
from sqlrdd.builtins.comparison import is_null, test
from sqlrdd.builtins.conditional import null_where
from sqlrdd.builtins.numbers import scale_of
from sqlrdd.builtins.signatures import constant
from sqlrdd.builtins.text.numbers import read_floating
from sqlrdd.datatypes import STRING, Array, Numeric
from sqlrdd.errors import analysis, evaluation
from sqlrdd.plan.expressions import Expr, Fold, Literal, Reduce, SortKey, any_of


def row_of(*values: Expr) -> Expr:
    return make_struct([f"col{position}" for position in range(len(values))], values)


def where_all_present(exprs: Sequence[Expr], value: Expr) -> Expr:
    return null_where(any_of(test(is_null, expr) for expr in dict.fromkeys(exprs)), value)


def collected(values: Expr) -> Reduce:
    return Reduce(Fold.COLLECT, values, Array(values.type))


def sort_key(function: str, key: Expr) -> Expr:
    orderable(function, key.type)
    return order_key(key)


def only_key(function: str, order: Sequence[SortKey]) -> SortKey:
    if len(order) != 1:
        raise evaluation.invalid_argument(function, "WITHIN GROUP (ORDER BY ...) must give exactly one key")
    return order[0]


def switch(argument: Expr | None, function: str, parameter: str) -> bool:
    if argument and (value := constant(argument, function, parameter, bool)) is None:
        raise evaluation.wrong_argument_type(function, f"true or false for `{parameter}`", "NULL")
    return bool(argument and value)


def constant_number(argument: Expr, function: str, parameter: str) -> float:
    if not isinstance(argument, Literal):
        raise analysis.not_constant(f"The argument `{parameter}` of `{function}`", None)
    number = read_floating(argument.value, False) if argument.type == STRING and argument.value else argument.value
    if number is None or not (isinstance(argument.type, Numeric) or argument.type == STRING):
        raise evaluation.wrong_argument_type(function, f"a number for `{parameter}`", argument.type.sql)
    return float(number / 10 ** scale_of(argument.type))
