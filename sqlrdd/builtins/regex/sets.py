"""Sets of characters. Python's engine is given plain ranges, so that its own classes do not matter."""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from sqlrdd.kernels.utf8 import CASELESS_FROM


@dataclass(frozen=True)
class Characters:
    ranges: tuple[tuple[int, int], ...] = ()
    """The first and last code points of each run, in order and apart."""

    @staticmethod
    def of(ranges: Iterable[tuple[int, int]]) -> Characters:
        merged: list[tuple[int, int]] = []
        for first, last in sorted(ranges):
            if merged and first <= merged[-1][1] + 1:
                first, last = merged[-1][0], max(last, merged.pop()[1])
            merged.append((first, last))
        return Characters(tuple(merged))

    @staticmethod
    def spelled(*parts: str) -> Characters:
        """Each part is one character, or the first and the last of a range."""
        return Characters.of((ord(part[0]), ord(part[-1])) for part in parts)

    def __or__(self, other: Characters) -> Characters:
        return Characters.of(self.ranges + other.ranges)

    def __and__(self, other: Characters) -> Characters:
        return ~(~self | ~other)

    def __invert__(self) -> Characters:
        edges = [-1, *[edge for run in self.ranges for edge in run], sys.maxunicode + 1]
        return Characters(tuple((a + 1, b - 1) for a, b in zip(edges[::2], edges[1::2], strict=True) if a + 1 < b))

    @property
    def single(self) -> int | None:
        return self.ranges[0][0] if len(self.ranges) == 1 and len(set(self.ranges[0])) == 1 else None

    def in_any_case(self, unicode: bool) -> Characters:
        most = CASELESS_FROM if unicode else 0x7F
        letters = (chr(point) for first, last in self.ranges for point in range(first, min(last, most) + 1))
        others = (other for letter in letters for other in (letter.upper(), letter.lower(), letter.upper().lower()))
        return self | Characters.spelled(*{other for other in others if len(other) == 1})

    def written(self) -> str:
        """In Python's syntax."""
        escape = "\\U{:08x}"
        if self.single is not None:
            return escape.format(self.single)
        runs = self.ranges or (~self).ranges
        return f"[{'^' * (not self.ranges)}{''.join(f'{escape.format(a)}-{escape.format(b)}' for a, b in runs)}]"


_spelled = Characters.spelled
LINE_ENDS = _spelled("\n", "\r", "\x85", "\u2028\u2029")
ESCAPES = {
    "d": _spelled("09"),
    "w": _spelled("09", "az", "AZ", "_"),
    "s": _spelled("\t\r", " "),
    "h": _spelled(" ", "\t", "\xa0", "\u1680", "\u180e", "\u2000\u200a", "\u202f", "\u205f", "\u3000"),
    "v": LINE_ENDS | _spelled("\n\r"),
}
_POSIX = {
    "Lower": _spelled("az"),
    "Upper": _spelled("AZ"),
    "ASCII": _spelled("\0\x7f"),
    "Alpha": _spelled("az", "AZ"),
    "Digit": ESCAPES["d"],
    "Alnum": _spelled("09", "az", "AZ"),
    "Punct": _spelled("!/", ":@", "[`", "{~"),
    "Graph": _spelled("!~"),
    "Print": _spelled(" ~"),
    "Blank": _spelled(" ", "\t"),
    "Cntrl": _spelled("\0\x1f", "\x7f"),
    "XDigit": _spelled("09", "af", "AF"),
    "Space": ESCAPES["s"],
}
_CATEGORY_NAMES = {
    "letter": "L",
    "digit": "Nd",
    "punctuation": "P",
    "control": "Cc",
    "javadigit": "Nd",
    "javaletter": "L",
}
_CASED = "Lu", "Ll", "Lt"
_TESTS: dict[str, Callable[[str], bool]] = {
    "lowercase": str.islower,
    "uppercase": str.isupper,
    "javalowercase": str.islower,
    "javauppercase": str.isupper,
}


@cache
def _categories() -> list[tuple[str, int, int]]:
    runs, first = [], 0
    for category, run in groupby(map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))):
        runs.append((category, first, (first := first + len(list(run))) - 1))
    return runs


@cache
def named(name: str, any_case: bool) -> Characters | None:
    """What `\\p{name}` stands for: a POSIX class, a general category or a script."""
    if name in _POSIX:
        return _POSIX["Alpha" if any_case and name in ("Lower", "Upper") else name]
    bare = name.removeprefix("Is").rpartition("=")[2]
    if test := _TESTS.get(bare.lower()):
        tests = (str.islower, str.isupper, str.istitle) if any_case else (test,)
        return Characters.of((point, point) for test in tests for point in range(CASELESS_FROM) if test(chr(point)))
    if len(prefix := _CATEGORY_NAMES.get(bare.lower(), bare)) in (1, 2):
        kinds = _CASED if prefix == "LC" or (any_case and prefix in _CASED) else prefix
        found = Characters.of((first, last) for kind, first, last in _categories() if kind.startswith(kinds))
        return found if found.ranges else None
    return _script(bare) if bare != name and bare.isalpha() else None


def _script(name: str) -> Characters | None:
    """Python has no table of scripts, but RE2 does."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from sqlrdd.columns.arrow import to_arrow
    from sqlrdd.columns.python import from_python
    from sqlrdd.datatypes import STRING

    every = "".join(
        chr(point) for kind, a, b in _categories() if kind not in ("Cn", "Cs", "Co") for point in range(a, b + 1)
    )
    try:
        kept = pc.replace_substring_regex(to_arrow(from_python([every], STRING), STRING), rf"\P{{{name.title()}}}+", "")
    except pa.ArrowInvalid:
        return None
    return _spelled(*kept[0].as_py())
