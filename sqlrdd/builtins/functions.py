"""Binds a call by the function's name."""

from __future__ import annotations

import inspect
from collections.abc import Sequence

from sqlrdd.builtins import aggregates, arithmetic, comparison, patterns  # noqa: F401 (they fill the registry)
from sqlrdd.builtins.registry import FUNCTIONS, Rules
from sqlrdd.errors import PySparkException, evaluation
from sqlrdd.errors.span import Span
from sqlrdd.plan.expressions import Call, Expr, Reduce


def call(name: str, args: Sequence[Expr], rules: Rules, span: Span | None = None, distinct: bool = False) -> Expr:
    try:
        if not (declared := FUNCTIONS.get(name.lower())):
            raise evaluation.unknown_function(name)
        code, defaults = declared.bind.__code__, declared.bind.__defaults__ or ()
        most = code.co_argcount - 1
        least = most - len(defaults)
        if len(args) < least or (len(args) > most and not code.co_flags & inspect.CO_VARARGS):
            raise evaluation.wrong_argument_count(name, str(most) if least == most else f"{least} to {most}", len(args))
        bound = declared.bind(rules, *args)
    except PySparkException as error:
        raise error.at(span) from None
    if distinct:
        bound = bound.transform(lambda part: part.replace(distinct=True) if isinstance(part, Reduce) else None)
    return bound.replace(span=span) if isinstance(bound, Call) and not bound.span else bound
