"""The table of SQL functions."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlrdd.plan.expressions import Expr, Mode

Binder = TypeVar("Binder", bound=Callable[..., Expr])


@dataclass(frozen=True)
class Rules:
    """The settings that decide what an expression means."""

    mode: Mode = Mode.ANSI
    time_zone: str = "UTC"


@dataclass(frozen=True)
class Function:
    """`bind(rules, *arguments)` checks and casts the arguments, and gives the expression that computes the call."""

    bind: Callable[..., Expr]
    aggregate: bool

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.bind) or ""


FUNCTIONS: dict[str, Function] = {}


def function(*names: str, aggregate: bool = False) -> Callable[[Binder], Binder]:
    def declare(bind: Any) -> Any:
        FUNCTIONS.update(dict.fromkeys(names, Function(bind, aggregate)))
        return bind

    return declare
