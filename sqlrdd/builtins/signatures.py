"""Declares a function whose types are fixed, so that its implementation never has to look at them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.operations import for_each_setting, tolerant
from sqlrdd.builtins.registry import FUNCTIONS, Function, Rules, register
from sqlrdd.builtins.text.numbers import read_integer
from sqlrdd.builtins.text.values import write_value
from sqlrdd.datatypes import BINARY, DOUBLE, INT, NULL, STRING, Atomic, DataType, Numeric
from sqlrdd.errors import analysis, evaluation
from sqlrdd.plan.expressions import Call, Expr, Literal, Mode
from sqlrdd.plan.operation import Form, Operation

TEXT = Atomic("string or binary")
"""In a signature: BINARY if every such argument is, and otherwise STRING."""


def scalar(
    *types: DataType, returns: DataType, aliases: str = "", always_raises: bool = False
) -> Callable[[Operation], Operation]:
    """Makes an operation the SQL function of its name. The last of `types` also serves any further arguments.

    Arguments that a call leaves out get the implementation's defaults. With `always_raises`, its failures are errors
    outside ANSI mode too.
    """

    def declare(operation: Operation) -> Operation:
        implementation, hidden = operation.implementation, 2 if operation.form in (Form.WRITER, Form.VECTORS) else 1

        def bind(rules: Rules, *args: Expr) -> Expr:
            wanted = [*types, *types[-1:] * (len(args) - len(types))]
            text = text_type([arg for arg, type in zip(args, wanted, strict=False) if type is TEXT])
            wanted = [text if type is TEXT else type for type in wanted]
            typed = [implicitly(operation.name, arg, type, rules) for arg, type in zip(args, wanted, strict=False)]
            if (lacking := implementation.__code__.co_argcount - hidden - len(args)) > 0:
                typed += map(Literal, (implementation.__defaults__ or ())[-lacking:], wanted[len(args) :])
            mode = Mode.ANSI if always_raises else rules.mode
            return Call(operation, tuple(typed), text if returns is TEXT else returns, mode)

        register([operation.name, *aliases.split()], Function(bind, implementation, hidden))
        return operation

    return declare


def constant[T](argument: Expr, function: str, parameter: str, kind: type[T]) -> T | None:
    """The value of an argument that the function lists among its `constants`."""
    if not isinstance(argument, Literal):
        raise analysis.not_constant(f"The argument `{parameter}` of `{function}`", None)
    if argument.value is None or isinstance(argument.value, kind):
        return argument.value
    raise evaluation.wrong_argument_type(function, f"another type for `{parameter}`", argument.type.sql)


def constant_number(argument: Expr, function: str, parameter: str, rules: Rules) -> int | None:
    """As `constant`, for an INT that may be given as a text or as another kind of number."""
    implicitly(function, argument, INT, rules)
    if (value := constant(argument, function, parameter, object)) is None:
        return None
    if (number := read_integer(write_value(value, argument.type, ""), drop_fraction=True)) is None:
        raise evaluation.malformed(str(value), INT)
    return number


def text_type(args: Sequence[Expr]) -> DataType:
    return BINARY if {arg.type for arg in args} - {NULL} == {BINARY} else STRING


def setting(argument: Expr) -> str | None:
    """The value of an argument that the function lists among its `settings`."""
    assert isinstance(argument, Literal)
    return None if argument.value is None else str(argument.value)


def calling(name: str, rules: Rules, *args: Expr, **keywords: Any) -> Expr:
    """A call of a function, with arguments that are known to suit it in number."""
    declared = FUNCTIONS[name]
    typed = [implicitly(name, arg, STRING, rules) if at in declared.settings else arg for at, arg in enumerate(args)]
    varying = [at for at in declared.settings if at < len(args) and not isinstance(typed[at], Literal)]
    fixed = [Literal(None, STRING) if at in varying else arg for at, arg in enumerate(typed)]
    bound = declared.bind(rules, *fixed, **keywords)
    if not varying:
        return bound
    return Call(for_each_setting, tuple(typed), bound.type, options=(name, varying[0], replace(rules, now=0, conf={})))


def numeric(function: str, argument: Expr, rules: Rules) -> Expr:
    """An argument that may be a number of any type."""
    return argument if isinstance(argument.type, Numeric) else implicitly(function, argument, DOUBLE, rules)


def trying_call(name: str, rules: Rules, *args: Expr | None) -> Expr:
    """As `calling`, with NULL in place of the function's failures. None stands for an argument that was left out."""
    given = [arg for arg in args if arg]
    return tolerant(calling(name, rules, *given), given)
