"""Java's datetime patterns, such as `yyyy-MM-dd'T'HH:mm[:ss]`, taken apart. Spark allows a subset of the letters."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache

from sqlrdd.errors import evaluation
from sqlrdd.errors.general import unsupported

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
MOST_DIGITS = 19

_TOKEN = re.compile(r"([A-Za-z])\1*|'(?:[^']|'')*'|.", re.DOTALL)
_MOST_LETTERS = dict.fromkeys("dhHkKms", 2) | dict.fromkeys("GMLEQqzO", 4) | dict.fromkeys("XxZ", 5)
_MOST_LETTERS |= {"y": 6, "D": 3, "F": 1, "a": 1, "S": 9, "V": 2}
_LONGEST = 200  # Pieces.
_WORDS: dict[str, tuple[list[str], list[str]]] = {
    "M": ([name[:3] for name in MONTHS], MONTHS),
    "E": ([name[:3] for name in WEEKDAYS], WEEKDAYS),
    "Q": (["Q1", "Q2", "Q3", "Q4"], [f"{rank} quarter" for rank in ("1st", "2nd", "3rd", "4th")]),
    "G": (["BC", "AD"], ["Before Christ", "Anno Domini"]),
    "a": (["AM", "PM"], []),
}


class Sign(Enum):
    NEVER = auto()
    IF_NEGATIVE = auto()
    IF_LONG = auto()  # If negative, or longer than the least number of digits.


@dataclass(frozen=True)
class Fixed:
    """One character. It is written as the first of `spellings`, and read as any."""

    spellings: str


@dataclass(frozen=True)
class Number:
    """`field` is a pattern letter. When it is read, it leaves `reserved` digits to the numbers that follow it."""

    field: str
    least: int
    most: int
    sign: Sign = Sign.NEVER
    reserved: int = 0
    in_century: bool = False


@dataclass(frozen=True)
class Words:
    """A field by name. The first name stands for 1."""

    field: str
    names: tuple[str, ...]


@dataclass(frozen=True)
class Fraction:
    """Of a second. If `trimmed`, it is written with its point and no trailing zeros, or not at all."""

    digits: int
    trimmed: bool = False


@dataclass(frozen=True)
class Offset:
    """From UTC. Of hours, minutes and seconds, `least` are always there, and up to `most` unless they are zero."""

    zero: str | None
    least: int
    most: int
    separator: str = ""
    prefix: str = ""
    hour_digits: int = 2


@dataclass(frozen=True)
class ZoneName:
    """`letters` are "VV" for the zone's id, "z" for its abbreviation or "zzzz" for its full name."""

    letters: str


@dataclass(frozen=True)
class Section:
    """Pieces that the text may lack."""

    pieces: Pieces


Piece = Fixed | Number | Words | Fraction | Offset | ZoneName | Section
Pieces = tuple[Piece, ...]


@lru_cache(maxsize=256)
def pieces_of(pattern: str, reading: bool) -> Pieces:
    if len(tokens := list(_TOKEN.finditer(pattern))) > _LONGEST:
        raise unsupported(f"A datetime pattern of more than {_LONGEST} parts")
    has_era = any(token[1] == "G" for token in tokens)
    sections: list[list[Piece]] = [[]]
    for token in tokens:
        if letter := token[1]:
            if reading and letter in "EFQq":
                raise evaluation.outdated_pattern(pattern, f"`{letter}` can only be written, not read")
            sections[-1].append(_lettered(pattern, letter, len(token[0]), has_era))
        elif token[0] == "[":
            sections.append([])
        elif token[0] == "]" and len(sections) > 1:
            sections[-2].append(Section(_with_reserves(sections.pop())))
        elif token[0] in "]'{}#":
            raise evaluation.invalid_pattern(pattern, f"`{token[0]}` is out of place; put text in single quotes")
        else:
            text = token[0][1:-1].replace("''", "'") or "'" if len(token[0]) > 1 else token[0]
            sections[-1] += [Fixed(each + each.swapcase() * (each.isascii() and each.isalpha())) for each in text]
    while len(sections) > 1:
        sections[-2].append(Section(_with_reserves(sections.pop())))
    return _with_reserves(sections[0])


def _lettered(pattern: str, letter: str, count: int, has_era: bool) -> Piece:
    if letter in "YWwuec":
        raise evaluation.week_based_pattern(pattern, letter)
    if letter in "gv":
        raise unsupported(f"The letter `{letter}` in a datetime pattern")
    if letter not in _MOST_LETTERS:
        raise evaluation.invalid_pattern(pattern, f"`{letter}` means nothing; put text in single quotes")
    if count > _MOST_LETTERS[letter] or letter * count in ("V", "OO", "OOO"):
        raise evaluation.outdated_pattern(pattern, f"`{letter}` cannot stand {count} times in a row")
    field = {"L": "M", "q": "Q", "y": "y" if has_era else "u"}.get(letter, letter)
    if field in "EGa" or (field in "MQ" and count > 2):
        return Words(field, tuple(_WORDS[field][count == 4]))
    if letter == "y":
        sign = Sign.IF_LONG if count >= 4 else Sign.IF_NEGATIVE
        return Number(field, 2, 2, in_century=True) if count == 2 else Number(field, count, MOST_DIGITS, sign)
    if letter == "S":
        return Fraction(count)
    if letter in "Vz":
        return ZoneName("VV" if letter == "V" else "zzzz" if count == 4 else "z")
    if letter in "OXxZ":
        return _offset(letter, count)
    if count == 1:
        return Number(field, 1, MOST_DIGITS, Sign.IF_NEGATIVE)
    return Number(field, count, 3 if letter == "D" else count)


def _offset(letter: str, count: int) -> Offset:
    if letter == "O" or letter * count == "ZZZZ":
        return Offset("", 1, 3, ":", "GMT", 1) if count == 1 else Offset("", 2, 3, ":", "GMT")
    if letter == "Z":
        return _offset("X", 5) if count == 5 else _offset("x", 2)
    return Offset("Z" if letter == "X" else None, min(count, 2), 3 if count > 3 else 2, ":" * (count in (3, 5)))


def _with_reserves(pieces: list[Piece]) -> Pieces:
    """In `yyyyMMdd`, the year may be of any length, so it has to stop four digits short."""
    following = 0
    for at, piece in reversed(list(enumerate(pieces))):
        if piece == Fraction(1):
            following += 1
        elif isinstance(piece, Number) and piece.least == piece.most:
            following += piece.most
        else:
            pieces[at], following = replace(piece, reserved=following) if isinstance(piece, Number) else piece, 0
    return tuple(pieces)


def flattened(pieces: Pieces) -> list[Piece]:
    return [part for piece in pieces for part in (flattened(piece.pieces) if isinstance(piece, Section) else [piece])]


def needs_a_date(piece: Piece) -> bool:
    return isinstance(piece, Offset | ZoneName) or (isinstance(piece, Number | Words) and piece.field not in "HkKhams")
