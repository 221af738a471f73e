"""Declares a function whose types are fixed, so that its implementation never has to look at them."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain, repeat
from typing import TypeVar

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.registry import Function, Rules, register
from sqlrdd.datatypes import DataType
from sqlrdd.errors import analysis, evaluation
from sqlrdd.plan.expressions import Call, Expr, Literal, Mode
from sqlrdd.plan.operation import Form, Operation

T = TypeVar("T")


def scalar(
    *types: DataType, returns: DataType, aliases: str = "", always_raises: bool = False
) -> Callable[[Operation], Operation]:
    """Makes an operation the SQL function of its name. The last of `types` also serves any further arguments.

    Arguments that a call leaves out get the implementation's defaults. With `always_raises`, its failures are errors
    outside ANSI mode too.
    """

    def declare(operation: Operation) -> Operation:
        implementation, hidden = operation.implementation, 2 if operation.form is Form.WRITER else 1

        def bind(rules: Rules, *args: Expr) -> Expr:
            wanted = chain(types, repeat(types[-1])) if types else ()
            typed = [implicitly(operation.name, arg, type, rules) for arg, type in zip(args, wanted, strict=False)]
            if (lacking := implementation.__code__.co_argcount - hidden - len(args)) > 0:
                typed += map(Literal, (implementation.__defaults__ or ())[-lacking:], types[len(args) :])
            return Call(operation, tuple(typed), returns, Mode.ANSI if always_raises else rules.mode)

        register([operation.name, *aliases.split()], Function(bind, implementation, hidden))
        return operation

    return declare


def constant(argument: Expr, function: str, parameter: str, kind: type[T]) -> T | None:
    """The value of an argument that the function lists among its `constants`."""
    if not isinstance(argument, Literal):
        raise analysis.not_constant(f"The argument `{parameter}` of `{function}`", None)
    if argument.value is None or isinstance(argument.value, kind):
        return argument.value
    raise evaluation.wrong_argument_type(function, f"another type for `{parameter}`", argument.type.sql)
