"""How a setting is declared and read."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlrdd.errors.general import invalid_setting

Conf = Mapping[str, str]
"""Settings as the user spelled them."""

DECLARED: dict[str, Setting[Any]] = {}


@dataclass(frozen=True)
class Setting[T]:
    """`parse` raises a ValueError that says what it expects."""

    key: str
    default: str
    parse: Callable[[str], T]
    doc: str

    def __post_init__(self) -> None:
        DECLARED[self.key] = self

    def read(self, conf: Conf) -> T:
        text = conf.get(self.key, self.default)
        try:
            return self.parse(text.strip())
        except ValueError as expected:
            raise invalid_setting(self.key, text, str(expected)) from None


def flag(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError("true or false")
    return text.lower() == "true"


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ValueError("a whole number above zero")
    return int(text)


def byte_size(text: str) -> int:
    if not (size := re.fullmatch(r"(-?\d+)\s*([kmgtp]?)b?", text.lower())):
        raise ValueError("a size in bytes, such as 1048576, 64m or 2g")
    return int(size[1]) << 10 * " kmgtp".index(size[2] or " ")
