"""JSON's grammar as a table of state and byte, so that one kernel reads every dialect of it.

The table knows everything but nesting. It takes commas, colons, blanks and comments in its stride, and stops just after
each token. Whoever runs it then starts it again in the `Gap` that the enclosing object or array calls for.
"""

from __future__ import annotations

import string
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cache

import numpy as np

from sqlrdd.kernels.memory import BYTES, Array


@dataclass(frozen=True)
class Dialect:
    """What is allowed beyond the standard."""

    comments: bool = False
    bare_keys: bool = False
    single_quotes: bool = True
    leading_zeros: bool = False
    non_finite: bool = False
    any_escape: bool = False
    control_characters: bool = False


class Kind(IntEnum):
    """Of a token. Kinds that are tested for together are neighbours."""

    NULL = 0
    FALSE = auto()
    TRUE = auto()
    INTEGER = auto()
    PADDED_INTEGER = auto()  # -0 or 007, which are not written back that way.
    REAL = auto()
    NON_FINITE = auto()
    STRING = auto()
    ESCAPED_STRING = auto()
    ESCAPED_KEY = auto()
    KEY = auto()
    BARE_KEY = auto()
    OBJECT = auto()
    ARRAY = auto()
    END_OBJECT = auto()
    END_ARRAY = auto()
    END = auto()
    BROKEN = auto()


class Gap(IntEnum):
    """A state between tokens, named for what comes next."""

    ROOT = 0
    VALUE = auto()
    KEY = auto()
    COLON = auto()
    FIRST_KEY = auto()
    FIRST_ELEMENT = auto()
    NEXT_KEY = auto()
    NEXT_ELEMENT = auto()
    END = auto()


END_OF_TEXT = 256
"""Follows the last byte."""
WIDTH = 257
IN_TOKEN = 4 * len(Gap)
"""The states below this are the gaps, and the comments in them."""
STOPPED = 256 - len(Kind)
"""`STOPPED + kind` is the state after a token."""

_ANY_BYTE = range(END_OF_TEXT)
_NAME = [*(string.ascii_letters + string.digits + "_$").encode(), *range(128, 256)]
_DIGITS = string.digits.encode()
NON_FINITE_WORDS = "NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF"


class _Builder:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self.count = dialect, IN_TOKEN
        self.table = np.full((STOPPED, WIDTH), STOPPED + Kind.BROKEN, BYTES)

    def state(self, ends: Kind = Kind.BROKEN) -> int:
        """A new one, in which a byte that leads nowhere ends a token of that kind."""
        self.table[self.count] = STOPPED + ends
        self.count += 1
        return self.count - 1

    def on(self, state: int, bytes: Iterable[int], target: int) -> int:
        self.table[state, list(bytes)] = target
        return target

    def values(self) -> None:
        start = Gap.VALUE
        self.on(start, b"{", self.state(Kind.OBJECT))
        self.on(start, b"[", self.state(Kind.ARRAY))
        self.strings(start, Kind.STRING, Kind.ESCAPED_STRING)
        self.numbers(start)
        words = {"null": Kind.NULL, "false": Kind.FALSE, "true": Kind.TRUE}
        for word, kind in (words | dict.fromkeys(NON_FINITE_WORDS * self.dialect.non_finite, Kind.NON_FINITE)).items():
            state: int = start
            for byte in word[:-1].encode():
                known = int(self.table[state, byte])
                state = known if known < STOPPED else self.on(state, [byte], self.state())
            self.on(self.on(state, word[-1].encode(), self.state(kind)), _NAME, STOPPED + Kind.BROKEN)

    def numbers(self, start: int) -> None:
        minus = self.on(start, b"-", self.state())
        whole, zero, padded = self.state(Kind.INTEGER), self.state(Kind.INTEGER), self.state(Kind.PADDED_INTEGER)
        point, fraction, letter, sign = self.state(), self.state(Kind.REAL), self.state(), self.state()
        exponent = self.state(Kind.REAL)
        for state in (start, minus, whole):
            self.on(state, _DIGITS, whole)
        self.on(start, b"0", zero)
        self.on(minus, b"0", padded)
        for state in (zero, padded):
            self.on(state, _DIGITS, padded if self.dialect.leading_zeros else STOPPED + Kind.BROKEN)
        for state in (whole, zero, padded):
            self.on(state, b".", point)
        for state in (point, fraction):
            self.on(state, _DIGITS, fraction)
        for state in (whole, zero, padded, fraction):
            self.on(state, b"eE", letter)
        self.on(letter, b"+-", sign)
        for state in (letter, sign, exponent):
            self.on(state, _DIGITS, exponent)

    def strings(self, start: int, plain_kind: Kind, escaped_kind: Kind) -> None:
        for quote in b"\"'"[: 1 + self.dialect.single_quotes]:
            plain, escaped, backslash = self.on(start, [quote], self.state()), self.state(), self.state()
            for state, kind in ((plain, plain_kind), (escaped, escaped_kind)):
                self.on(state, range(0 if self.dialect.control_characters else 32, 256), state)
                self.on(state, [quote], self.state(kind))
                self.on(state, b"\\", backslash)
            escapes = b'"\\/bfnrt' + b"'" * self.dialect.single_quotes
            self.on(backslash, _ANY_BYTE if self.dialect.any_escape else escapes, escaped)
            state = self.on(backslash, b"u", self.state())
            for digit in range(4):
                state = self.on(state, string.hexdigits.encode(), escaped if digit == 3 else self.state())

    def keys(self) -> None:
        self.strings(Gap.KEY, Kind.KEY, Kind.ESCAPED_KEY)
        if self.dialect.bare_keys:
            name = self.state(Kind.BARE_KEY)
            for state in (Gap.KEY, name):
                self.on(state, [*_NAME, *b"@#*+-"], name)

    def gaps(self) -> None:
        self.table[[Gap.ROOT, Gap.FIRST_ELEMENT]] = self.table[Gap.VALUE]
        self.table[Gap.FIRST_KEY] = self.table[Gap.KEY]
        for gap, byte, target in (
            (Gap.COLON, b":", Gap.VALUE),
            (Gap.NEXT_KEY, b",", Gap.KEY),
            (Gap.NEXT_ELEMENT, b",", Gap.VALUE),
        ):
            self.on(gap, byte, target)
        self.table[[Gap.FIRST_KEY, Gap.NEXT_KEY], ord("}")] = self.state(Kind.END_OBJECT)
        self.table[[Gap.FIRST_ELEMENT, Gap.NEXT_ELEMENT], ord("]")] = self.state(Kind.END_ARRAY)
        self.table[[Gap.ROOT, Gap.END], END_OF_TEXT] = STOPPED + Kind.END
        for gap in Gap:
            self.on(gap, b" \t\r\n", gap)
            if self.dialect.comments:
                self.comments(gap)

    def comments(self, gap: Gap) -> None:
        line, block, star = (gap + len(Gap) * number for number in (1, 2, 3))
        slash = self.on(gap, b"/", self.state())
        self.on(self.on(slash, b"/", line), _ANY_BYTE, line)
        self.on(line, b"\r\n", gap)
        self.table[line, END_OF_TEXT] = self.table[gap, END_OF_TEXT]
        for state in (self.on(slash, b"*", block), star):
            self.on(state, _ANY_BYTE, block)
            self.on(state, b"*", star)
        self.on(star, b"/", gap)


@cache
def transitions(dialect: Dialect) -> Array:
    """The state after `state` and `byte` is at `state * WIDTH + byte`."""
    builder = _Builder(dialect)
    builder.values()
    builder.keys()
    builder.gaps()
    return builder.table.ravel()
