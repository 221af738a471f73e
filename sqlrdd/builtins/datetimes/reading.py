"""Reads times by the pieces of a pattern, in a kernel. It is as strict as Java's parser is in Spark."""

from __future__ import annotations

import numpy as np

from sqlrdd.builtins.datetimes.calendar import days_of, fields_of
from sqlrdd.builtins.datetimes.pieces import (
    Fixed,
    Fraction,
    Number,
    Offset,
    Pieces,
    Section,
    Sign,
    Words,
    ZoneName,
    flattened,
)
from sqlrdd.builtins.text.intervals import DAY, SECOND
from sqlrdd.datatypes import signed_range
from sqlrdd.errors import evaluation
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, INT32, INT64, Buffer, Text
from sqlrdd.kernels.scanner import Scanner
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Column

NO_OFFSET = np.iinfo(INT32).min

_ABSENT = 1 << 63
_YEARS = 999_999_999
_RANGES = {"u": (-_YEARS, _YEARS), "y": (1, _YEARS), "G": (1, 2), "M": (1, 12), "d": (1, 31), "D": (1, 366)}
_RANGES |= {"H": (0, 23), "k": (1, 24), "K": (0, 11), "h": (1, 12), "a": (1, 2), "m": (0, 59), "s": (0, 59)}
_RANGES |= {"S": (0, SECOND - 1), "offset": (-18 * 3600, 18 * 3600), "zone": (0, 2**31 - 1), "zone end": (0, 2**31 - 1)}


class Pattern:
    """Pieces, as an argument that a kernel does not take apart."""

    def __init__(self, pieces: Pieces) -> None:
        self.pieces = pieces


@kernel
def read_rows(
    code: Kernel, pattern: Pattern, texts: Column, length: Word, range_matters: bool
) -> tuple[Buffer | None, ...]:
    """Whether each text was read; its wall time; its offset in seconds, if any; the span of its zone's name."""
    valid, times = code.new_buffer(BOOL, length), code.new_buffer(INT64, length)
    zoning: dict[str, Buffer] = {}
    with code.loop(length) as row:
        text = texts[row]
        reader = _Reader(text.value, pattern.pieces)
        reader.read(pattern.pieces)
        time = reader.days() * DAY + reader.time_of_day()
        reader.require(text.valid & reader.at_end)
        if range_matters:
            code.fail_if(reader.fine.value & time.outside(*signed_range(64)), evaluation.time_overflow)
        reader.require(~time.outside(*signed_range(64)))
        for field, default in (("offset", NO_OFFSET), ("zone", 0), ("zone end", 0)):
            if field in reader.fields:
                zoning[field] = code.new_buffer(INT32, length)
                zoning[field][row] = reader.value(field, default)
        valid[row], times[row] = reader.fine.value, time
    return valid, times, *map(zoning.get, ("offset", "zone", "zone end"))


class _Reader(Scanner):
    def __init__(self, text: Text, pieces: Pieces) -> None:
        super().__init__(text)
        kinds = {Fraction: ["S"], Offset: ["offset"], ZoneName: ["zone", "zone end"]}
        self.fields = {
            field: self.code.variable(self.code.word(_ABSENT))
            for piece in flattened(pieces)
            for field in ([piece.field] if isinstance(piece, Number | Words) else kinds.get(type(piece), []))
        }

    def read(self, pieces: Pieces) -> None:
        for piece in pieces:
            match piece:
                case Fixed(spellings) if spellings.isascii():
                    self.require(self.accept(spellings))
                case Fixed(spellings):
                    self.require(self._accept_word(spellings))
                case Number():
                    self._number(piece)
                case Words(field, names):
                    self._words(field, names)
                case Fraction(digits):
                    self._fraction(digits)
                case Offset():
                    self._offset(piece)
                case ZoneName(letters):
                    self._zone_name(with_spaces=letters == "zzzz")
                case Section(inner):
                    self._section(inner)

    def _set(self, field: str, value: Word) -> None:
        """A field that comes twice must agree with itself."""
        held = self.fields[field]
        self.require(((held.value == _ABSENT) | (held.value == value)) & (value != _ABSENT))
        held.value = value

    def _section(self, pieces: Pieces) -> None:
        state = [self.offset, *self.fields.values()]
        before = [variable.value for variable in state]
        with self.code.when(self.fine.value & ~self.at_end):
            self.read(pieces)
            for variable, value in zip(state, before, strict=True):
                variable.value = self.fine.value.choose(variable.value, value)
            self.fine.value = self.code.truth(True)

    def _number(self, piece: Number) -> None:
        code = self.code
        if piece.least == piece.most:
            self._set(piece.field, self.fixed_digits(piece.least) + 2000 * piece.in_century)
            return
        plus = self.accept("+") if piece.sign is Sign.IF_LONG else code.truth(False)
        minus = self.accept("-", ~plus) if piece.sign is not Sign.NEVER else code.truth(False)
        run = self.count_digits().least(code.word(piece.most + piece.reserved))
        self.require(run >= piece.least + piece.reserved)
        count = self.fine.value.choose(run - piece.reserved, code.word(0))
        value = self.digits(count)
        self.require(~(minus & (value == 0)) & (value <= _YEARS))
        if piece.sign is Sign.IF_LONG:
            self.require(minus | (plus == (count > piece.least)))
        self._set(piece.field, minus.choose(code.word(0) - value, value))

    def _accept_word(self, word: str) -> Bool:
        """ASCII letters may be of either case."""
        found = self.code.truth(True)
        for ahead, byte in enumerate(word.encode()):
            case_bit = 0x20 * bytes([byte]).isalpha()
            found &= self.peek(ahead) | case_bit == byte | case_bit
        self.offset.value += found.word * len(word.encode())
        return found

    def _words(self, field: str, names: tuple[str, ...]) -> None:
        code, spelled = self.code, "".join(names).lower().encode()
        starts = Buffer.constant(code, np.cumsum([0, *map(len, names)], dtype=INT64))
        found, size = code.variable(code.word(0)), code.variable(code.word(0))
        with code.repeat() as stop_if:
            self.require(found.value < len(names))
            stop_if(~self.fine.value)
            name = Text.constant(code, spelled).between(starts.word(found.value), starts.word(found.value + 1))
            found.value, size.value = found.value + 1, code.word(0)
            with code.repeat() as next_name_if:
                stop_if(size.value == name.length)
                byte = self.peek(size.value)
                next_name_if(byte.within("A", "Z").choose(byte | 0x20, byte) != name[size.value])
                size.value += 1
        self.offset.value += size.value
        self._set(field, found.value)

    def _fraction(self, most: int) -> None:
        count = self.count_digits().least(self.code.word(most))
        self.require(count > 0)
        powers = Buffer.constant(self.code, 10 ** np.arange(9, -1, -1, dtype=INT64))
        self._set("S", (Int.from_word(self.digits(count) * powers.word(count)) // 1000).word)

    def _offset(self, piece: Offset) -> None:
        code = self.code
        self.require(self._accept_word(piece.prefix))
        signed, seconds = self.peek().among("+-"), code.variable(code.word(0))
        with code.when(~signed):
            self.require(code.truth(False) if piece.zero is None else self._accept_word(piece.zero))
        with code.when(signed):
            minus = self.peek() == ord("-")
            self.offset.value += 1
            count = self.count_digits().least(code.word(2))
            self.require(count >= piece.hour_digits)
            seconds.value, more, gap = self.digits(count) * 3600, code.truth(True), len(piece.separator)
            for place, unit in [(2, 60), (3, 1)][: piece.most - 1]:
                more &= self.peek(gap).within("0", "5") & self.peek(gap + 1).within("0", "9")
                more &= self.peek().among(piece.separator) if gap else more
                self.require(more | code.truth(place > piece.least))
                with code.when(more):
                    self.offset.value += gap
                    seconds.value += self.fixed_digits(2) * unit
            seconds.value = minus.choose(code.word(0) - seconds.value, seconds.value)
        self._set("offset", seconds.value)

    def _zone_name(self, with_spaces: bool) -> None:
        self.fields["zone"].value = start = self.offset.value
        with self.code.repeat() as stop_if:
            byte = self.peek()
            inner_space = (byte == ord(" ")) & self.peek(1).within("A", "Z") & self.code.truth(with_spaces)
            stop_if(~((byte | 0x20).within("a", "z") | byte.within("/", ":") | byte.among("_+-") | inner_space))
            self.offset.value += 1
        self.require(self.offset.value > start)
        self.fields["zone end"].value = self.offset.value

    def has(self, field: str) -> Bool:
        return self.fields[field].value != _ABSENT if field in self.fields else self.code.truth(False)

    def value(self, field: str, default: Int | int) -> Int:
        """The field, which must lie in its range, or else `default`."""
        otherwise = Int.constant(self.code, default) if isinstance(default, int) else default
        if field not in self.fields:
            return otherwise
        value = Int.from_word(self.fields[field].value)
        self.require(~self.has(field) | ~value.outside(*_RANGES[field]))
        return self.has(field).choose(value.assuming(*_RANGES[field]), otherwise)

    def _agree(self, field: str, implied: Int) -> None:
        if field in self.fields:
            self.require(self.value(field, implied) == implied)

    def days(self) -> Int:
        year = self.value("u", 1970)
        if "y" in self.fields:
            of_era = self.value("y", 1970)
            year = (self.has("y") & self.has("G")).choose((self.value("G", 2) == 2).choose(of_era, -of_era + 1), year)
        month, day = self.value("M", 1), self.value("d", 1)
        days: Int = days_of(year, month, day)
        if "D" in self.fields:
            days = self.has("D").choose(days_of(year, 1, self.value("D", 1)), days)
        with self.code.when((day > 28) | self.has("D")):
            found = fields_of(days)
            self.require(found[0] == year)
            self._agree("M", found[1])
            self._agree("d", found[2])
        return days

    def time_of_day(self) -> Int:
        in_half = self.value("K", self.value("h", 12) % 12)
        hour = self.value("H", self.value("k", (self.value("a", 1) - 1) * 12 + in_half) % 24)
        for field, implied in (("a", hour // 12 + 1), ("K", hour % 12), ("h", (hour + 11) % 12 + 1)):
            self._agree(field, implied)
        return ((hour * 60 + self.value("m", 0)) * 60 + self.value("s", 0)) * SECOND + self.value("S", 0)
