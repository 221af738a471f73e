"""Binds a call by the function's name."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from sqlrdd.builtins.lacking import lacking_for
from sqlrdd.builtins.registry import FUNCTIONS, Function, Rules
from sqlrdd.builtins.signatures import calling
from sqlrdd.errors import PySparkException, evaluation
from sqlrdd.errors.span import Span
from sqlrdd.plan.expressions import Call, Expr, Mode, Reduce
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.sql import ANSI, TIME_ZONE


def rules_of(conf: Conf) -> Rules:
    return Rules(Mode.ANSI if ANSI.read(conf) else Mode.LEGACY, TIME_ZONE.read(conf), time.time_ns() // 1000, conf)


def lookup(name: str) -> Function:
    if declared := FUNCTIONS.get(name.lower()):
        return declared
    if family := lacking_for(name.lower()):
        raise evaluation.lacking_function(name, family)
    raise evaluation.unknown_function(name, FUNCTIONS)


def call(
    name: str, args: Sequence[Expr], rules: Rules, span: Span | None = None, distinct: bool = False, **keywords: Any
) -> Expr:
    try:
        declared = lookup(name)
        least, most = declared.arity
        if len(args) < least or (most is not None and len(args) > most):
            raise evaluation.wrong_argument_count(name, least, most, len(args))
        bound = calling(name.lower(), rules, *args, **keywords)
    except PySparkException as error:
        raise error.at(span) from None
    if distinct:
        bound = bound.transform(lambda part: part.replace(distinct=True) if isinstance(part, Reduce) else None)
    return bound.replace(span=span) if span and isinstance(bound, Call) and not bound.span else bound
