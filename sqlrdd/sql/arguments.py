"""Checks of what users pass to the API."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sqlrdd.errors import api as errors
from sqlrdd.errors import frames


def checked_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise errors.wrong_type(name, value, "a str")
    return value


def checked_number(name: str, value: Any) -> int:
    if isinstance(value, bool) or not hasattr(type(value), "__index__"):
        raise errors.wrong_type(name, value, "an int")
    return int(value)


def checked_count(name: str, value: object) -> int:
    if (count := checked_number(name, value)) < 1:
        raise frames.illegal_value(name, value, "above zero")
    return count


def checked_names(name: str, value: object) -> list[str]:
    """One name, or several."""
    if isinstance(value, str):
        return [value]
    if not isinstance(value, Iterable):
        raise errors.wrong_type(name, value, "a str, or a list of them")
    return [checked_text(name, each) for each in value]


def flattened(args: Sequence[Any]) -> Sequence[Any]:
    """`f(a, b)` and `f([a, b])` say the same."""
    several = len(args) == 1 and isinstance(args[0], list | tuple | set | frozenset)
    return list(args[0]) if several else args
