"""The table of SQL functions."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any

from sqlrdd.datatypes import DataType
from sqlrdd.plan.expressions import Expr, Mode
from sqlrdd.settings.setting import Conf


@dataclass(frozen=True)
class Rules:
    """What decides the meaning of an expression, besides its text."""

    mode: Mode = Mode.ANSI
    time_zone: str = "UTC"
    now: int = 0
    """When the statement began, in microseconds since 1970."""
    conf: Conf = field(default_factory=dict, compare=False)

    @property
    def legacy(self) -> bool:
        return self.mode is Mode.LEGACY


@dataclass(frozen=True)
class Function:
    """`bind(rules, *arguments)` checks and casts the arguments, and gives the expression that computes the call.

    `described` has the function's docstring, and its parameters after the first `hidden`.
    """

    bind: Callable[..., Expr]
    described: Callable[..., Any]
    hidden: int = 1
    aggregate: bool = False
    ordered: bool = False
    """An aggregate whose `bind` takes the sort keys of WITHIN GROUP, as the keyword `order`."""
    constants: Sequence[int] = ()
    """The positions of arguments that `bind` gets as a Literal if they read no column."""
    settings: Sequence[int] = ()
    """Constants that may also be columns, such as a pattern: then the call is bound once for each value."""
    schema: int | None = None
    """The position of an argument that `bind` gets as a `Schema` if it is constant text."""
    casts_to: DataType | None = None
    """For `int(x)` and its like, which are named as the casts that they are."""

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.described) or ""

    @cached_property
    def arity(self) -> tuple[int, int | None]:
        """The least and the most arguments."""
        code = self.described.__code__
        named = code.co_argcount - self.hidden
        return named - len(self.described.__defaults__ or ()), None if code.co_flags & inspect.CO_VARARGS else named


GROUPS = {
    "comparison": "Comparisons",
    "arithmetic": "Arithmetic",
    "aggregates": "Aggregates",
    "conditional": "Logic and choices",
    "windows": "Window functions",
    "datetimes.declared": "Dates, times and intervals",
    "strings": "Strings and bytes",
    "maths": "Mathematics",
    "miscellany": "Conversions and the session",
    "hashing": "Hashes and ciphers",
    "collections.declared": "Arrays, maps, structs, JSON and CSV",
    "time_windows": "Time windows",
}
"""The modules that declare functions, the most used first, and their titles."""

_declared: dict[str, Function] = {}


class _Functions(Mapping[str, Function]):
    """Imports only as many groups as it takes to find a name."""

    def __getitem__(self, name: str) -> Function:
        for group in GROUPS:
            if name in _declared:
                break
            import_module(f"{__package__}.{group}")
        return _declared[name]

    def __iter__(self) -> Iterator[str]:
        for group in GROUPS:
            import_module(f"{__package__}.{group}")
        return iter(_declared)

    def __len__(self) -> int:
        return sum(1 for _ in self)


FUNCTIONS = _Functions()


def register(names: Sequence[str], declared: Function) -> None:
    assert _declared.keys().isdisjoint(names), f"{names} is declared twice"
    _declared.update(dict.fromkeys(names, declared))


def function[Binder: Callable[..., Expr]](*names: str, **facts: Any) -> Callable[[Binder], Binder]:
    """Declares a function that works out its own types."""

    def declare(bind: Any) -> Any:
        constants = [*facts.pop("constants", ()), *facts.get("settings", ())]
        register(names, Function(bind, bind, constants=constants, **facts))
        return bind

    return declare
