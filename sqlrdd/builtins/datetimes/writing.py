"""Writes a time by the pieces of a pattern, in a kernel."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from sqlrdd.builtins.datetimes.calendar import days_of, fields_of, weekday_of
from sqlrdd.builtins.datetimes.pieces import Fixed, Fraction, Number, Offset, Pieces, Sign, Words, ZoneName, flattened
from sqlrdd.builtins.text.intervals import DAY, SECOND
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.memory import Text
from sqlrdd.kernels.values import Bool
from sqlrdd.kernels.writer import Writer

_PLACES = 6


def write_time(options: tuple[Pieces, int], out: Writer, time: Int, offset: Int, *zone_names: Text) -> Bool:
    """`time` is what a clock shows, in the unit of the options. There is a zone name for each piece that wants one."""
    (pieces, unit), names = options, iter(zone_names)
    days, micros = divmod(time * unit, DAY) if unit != DAY else (time, Int.constant(out.code, 0))
    field = _fields(days, micros // SECOND)
    for piece in flattened(pieces):
        match piece:
            case Fixed(spellings):
                out.literal(spellings[0])
            case Number():
                _write_number(out, piece, field(piece.field))
            case Words(letter, words):
                out.choice(words, (field(letter) - 1).word)
            case Fraction():
                _write_fraction(out, piece, micros % SECOND)
            case Offset():
                _write_offset(out, piece, offset // SECOND)
            case ZoneName():
                out.text(next(names))
    return out.code.truth(True)


def _fields(days: Int, seconds: Int) -> Callable[[str], Int]:
    """Each field is computed where it is first asked for, which must not be in a branch."""
    date = cache(lambda: fields_of(days))
    formulas: dict[str, Callable[[], Int]] = {
        "u": lambda: date()[0],
        "y": lambda: (field("u") > 0).choose(field("u"), -field("u") + 1),
        "G": lambda: Int.from_bool(field("u") > 0) + 1,
        "Q": lambda: (field("M") + 2) // 3,
        "M": lambda: date()[1],
        "d": lambda: date()[2].assuming(1, 31),
        "D": lambda: (days - days_of(field("u"), 1, 0)).assuming(1, 366),
        "F": lambda: (field("d") - 1) % 7 + 1,
        "E": lambda: weekday_of(days) + 1,
        "H": lambda: seconds // 3600,
        "k": lambda: (field("H") + 23) % 24 + 1,
        "K": lambda: field("H") % 12,
        "h": lambda: (field("H") + 11) % 12 + 1,
        "a": lambda: field("H") // 12 + 1,
        "m": lambda: seconds // 60 % 60,
        "s": lambda: seconds % 60,
    }
    field: Callable[[str], Int] = cache(lambda letter: formulas[letter]())
    return field


def _write_number(out: Writer, piece: Number, value: Int) -> None:
    if piece.in_century:
        value = abs(value) % 100
    if value.low < 0:
        with out.code.when(value < 0):
            out.literal("-")
    if piece.sign is Sign.IF_LONG:
        with out.code.when(value >= 10**piece.least):
            out.literal("+")
    out.digits(abs(value), piece.least)


def _write_fraction(out: Writer, piece: Fraction, micros: Int) -> None:
    if not piece.trimmed:
        out.digits(micros // 10 ** max(_PLACES - piece.digits, 0), min(piece.digits, _PLACES))
        out.literal("0" * (piece.digits - _PLACES))
        return
    rest = out.code.variable(micros)
    with out.code.when(micros != 0):
        out.literal(".")
        with out.code.repeat() as stop_if:
            digit, lower = divmod(rest.value, SECOND // 10)
            out.byte(digit + ord("0"))
            rest.value = lower * 10
            stop_if(rest.value == 0)


def _write_offset(out: Writer, piece: Offset, seconds: Int) -> None:
    code, size = out.code, abs(seconds)
    as_zero = (seconds == 0) & code.truth(piece.zero is not None)
    out.literal(piece.prefix)
    with code.when(as_zero):
        out.literal(piece.zero or "")
    with code.when(~as_zero):
        out.choice("+-", (seconds < 0).word)
        out.digits(size // 3600, piece.hour_digits)
        for place, unit in [(2, 60), (3, 1)][: piece.most - 1]:
            with code.when(code.truth(place <= piece.least) | (size % (unit * 60) != 0)):
                out.literal(piece.separator)
                out.digits(size // unit % 60, 2)
