"""Kernels for numbers in their plain spellings. `text.numbers` defines every spelling, one value at a time."""

from __future__ import annotations

from sqlrdd.builtins.numbers import scale_of
from sqlrdd.builtins.text.numbers import BLANKS
from sqlrdd.datatypes import DataType, Floating, Integral
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, Buffer, Text, narrowest
from sqlrdd.kernels.scanner import Scanner
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Column
from sqlrdd.kernels.writer import Writer

_MOST_DIGITS, _FARTHEST = 80, 1 << 16


class Numeral(Scanner):
    """Digits with perhaps a sign, a point and an exponent."""

    def __init__(self, text: Text, padded: bool) -> None:
        super().__init__(text)
        code = self.code
        if padded:
            self.skip(" ")
        self.negative = self.accept("-")
        if padded:
            self.accept("+", ~self.negative)
        self.whole, self.has_point = self.take_digits(), self.accept(".")
        self.fraction, self.has_exponent = self.take_digits(), self.accept("eE")
        self.count = self.whole.length + self.fraction.length
        point = code.variable(self.whole.length)
        with code.when(self.has_exponent):
            below = self.accept("-")
            self.accept("+", ~below)
            self.require((size := self.count_digits()).within(1, 3))
            exponent = self.digits(size)
            point.value = below.choose(point.value - exponent, point.value + exponent)
        self.point = Int.from_word(point.value).clamped(-_FARTHEST, _FARTHEST)
        """How many of the digits come before the point, once the exponent is applied."""
        if padded:
            self.skip(" ")
        self.require(self.at_end & (self.count > 0))

    def digit(self, place: Word) -> Word:
        """Of the whole and the fraction as one run; 0 outside it."""
        digit = self.code.variable(self.code.word(0))
        with self.code.when(place < self.count):
            digit.value = self.whole[place + (place >= self.whole.length).word] - ord("0")
        return digit.value


@kernel
def read_numbers(code: Kernel, texts: Column, length: Word, type: DataType, legacy: bool) -> tuple[Buffer | None, ...]:
    """Which texts are plain numbers of the type; which may be numbers all the same; the values, unless floating."""
    plain, doubtful = code.new_buffer(BOOL, length), code.new_buffer(BOOL, length)
    values = code.new_buffer(narrowest(*type.bounds), length) if type.bounds else None
    usable = BLANKS + "0123456789+-.eE" + ("abcdfinptxyABCDFINPTXY" if isinstance(type, Floating) else "")
    understood = "0123456789-.eE" + " +" * (values is not None)
    kinds = [(chr(byte) not in understood) + 2 * (byte < 0x80 and chr(byte) not in usable) for byte in range(256)]
    table = Buffer.constant(code, bytes(kinds))
    with code.loop(length) as row:
        text = texts[row]
        numeral = Numeral(text.value, padded=values is not None)
        if isinstance(type, Integral):
            numeral.require(~numeral.has_exponent & (~numeral.has_point | code.truth(legacy)))
        if values:
            values[row] = _unscaled(numeral, type)
        # Of a text that was refused, bit 0 says that it has something unusual, and bit 1 what no number has.
        refused, is_long = text.valid & ~numeral.fine.value, text.value.length > _MOST_DIGITS
        found = code.variable((is_long | numeral.has_exponent | code.truth(legacy)).word)
        with code.when(refused), code.loop(text.value.length) as offset:
            found.value |= table.word(text.value[offset])
        plain[row], doubtful[row] = text.valid & numeral.fine.value, refused & (found.value == 1)
    return plain, doubtful, values


def _unscaled(numeral: Numeral, type: DataType) -> Int:
    assert type.bounds
    code, most = numeral.code, -type.bounds[0]
    kept, size = numeral.point + scale_of(type), code.variable(Int.constant(code, 0).spanning(0, most))
    numeral.require(kept <= _MOST_DIGITS)
    with code.loop(kept.clamped(0, _MOST_DIGITS).word) as place:
        larger = size.value * 10 + Int.from_word(numeral.digit(place)).assuming(0, 9)
        numeral.require(larger <= most)
        size.value = larger
    rounded = size.value + (0 if isinstance(type, Integral) else Int.from_bool(numeral.digit(kept.word) >= 5))
    value = numeral.negative.choose(-rounded, rounded)
    numeral.require(~value.outside(*type.bounds))
    return value


def respell_float(options: None, out: Writer, shortest: Text) -> Bool:
    """Arrow's spelling of a finite number as Java's."""
    code, numeral = out.code, Numeral(shortest, padded=False)
    first, end = code.variable(code.word(0)), code.variable(numeral.count)
    with code.repeat() as stop_if:
        stop_if((first.value + 1 >= numeral.count) | (numeral.digit(first.value) != 0))
        first.value += 1
    with code.repeat() as stop_if:
        stop_if((end.value <= first.value + 1) | (numeral.digit(end.value - 1) != 0))
        end.value -= 1
    start, stop = (Int.from_word(place.value).assuming(0, _MOST_DIGITS) for place in (first, end))
    exponent = numeral.point - start - 1
    scientific = exponent.outside(-3, 6)
    point = scientific.choose(start + 1, numeral.point)

    def write_digits(low: Int, high: Int) -> None:
        with code.loop((high - low).word) as step:
            out.byte(numeral.digit(low.word + step) + ord("0"))

    with code.when(numeral.negative):
        out.literal("-")
    write_digits((start < point).choose(start, point - 1), point)
    out.literal(".")
    write_digits(point, (stop > point).choose(stop, point + 1))
    with code.when(scientific):
        out.choice(["E", "E-"], (exponent < 0).word)
        out.digits(abs(exponent))
    return code.truth(True)


def write_decimal(scale: int, out: Writer, unscaled: Int) -> Bool:
    with out.code.when(unscaled < 0):
        out.literal("-")
    whole, fraction = divmod(abs(unscaled), 10**scale)
    out.digits(whole)
    out.literal(".")
    out.digits(fraction, scale)
    return out.code.truth(True)
