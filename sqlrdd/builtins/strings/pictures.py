"""Numbers by a picture such as `S$9,990.00`, for `to_number` and `to_char`."""

from __future__ import annotations

import re
import string
from dataclasses import dataclass
from functools import lru_cache

from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.coercion import exact_type
from sqlrdd.builtins.number_texts import Numeral
from sqlrdd.builtins.operations import Site, checked_result, on_vectors, written
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, constant, trying_call
from sqlrdd.builtins.texts import value_at
from sqlrdd.datatypes import BINARY, DATETIMES, MAX_PRECISION, STRING, Decimal
from sqlrdd.errors import evaluation
from sqlrdd.kernels.code import Code, Variable
from sqlrdd.kernels.gather import validity
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, BYTES, Buffer, Text, narrowest
from sqlrdd.kernels.scanner import Scanner
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Column, Vector
from sqlrdd.kernels.writer import Writer
from sqlrdd.plan.expressions import Call, Expr, Literal

_PICTURE = r"(S?)(MI)?(\$?)((?:[09]+(?:,[09]+)*)?)(\.?)([09]*)(S?)(MI)?(PR)?"
_LONGEST = 200


@dataclass(frozen=True)
class Picture:
    leading: tuple[str, ...]
    groups: tuple[str, ...]
    """Of digits before the point. One that starts with 0 is always written in full."""
    point: str
    places: int
    trailing: tuple[str, ...]
    brackets: bool

    @property
    def digits(self) -> int:
        return len("".join(self.groups))


@lru_cache(maxsize=256)
def _picture(text: str) -> Picture:
    found = re.fullmatch(_PICTURE, spelled := text.upper().replace("G", ",").replace("D", "."))
    if (
        len(text) > _LONGEST
        or not found
        or not found[4] + found[6]
        or spelled.count("S") > 1
        or spelled.count("MI") > 1
    ):
        raise evaluation.invalid_picture(text)
    marks = found.groups("")
    leading, groups, trailing = (tuple(filter(None, part)) for part in (marks[:3], marks[3].split(","), marks[6:8]))
    return Picture(leading, groups, marks[4], len(marks[5]), trailing, bool(marks[8]))


@kernel
def _read_numbers(code: Kernel, picture: Picture, texts: Column, length: Word) -> tuple[Buffer, Buffer]:
    most = 10 ** (picture.digits + picture.places) - 1
    values, valid = code.new_buffer(narrowest(-most, most), length), code.new_buffer(BOOL, length)
    with code.loop(length) as row:
        text = texts[row]
        scanner, size = Scanner(text.value), code.variable(Int.constant(code, 0).spanning(0, most))
        opened = scanner.accept("<") if picture.brackets else code.truth(False)
        negative = _read_marks(scanner, picture.leading)
        count = code.word(0)
        if picture.groups:
            start = scanner.offset.value
            count = _read_digits(scanner, size, ",")
            _check_groups(scanner, start, picture.groups)
        if picture.point:
            scanner.accept(".")
        if picture.places:
            scanner.require((places := _read_digits(scanner, size, "")) <= picture.places)
            count += places
            with code.loop(code.word(picture.places) - places.least(code.word(picture.places))):
                size.value *= 10
        negative = (negative != _read_marks(scanner, picture.trailing)) != opened
        scanner.require((count > 0) & (scanner.accept(">", opened) == opened))
        values[row] = negative.choose(-size.value, size.value)
        valid[row] = text.valid & scanner.fine.value & scanner.at_end
    return values, valid


def _read_marks(scanner: Scanner, marks: tuple[str, ...]) -> Bool:
    """Whether they change the sign."""
    negative = scanner.code.truth(False)
    for mark in marks:
        if mark == "$":
            scanner.require(scanner.accept("$"))
        else:
            negative = negative != (minus := scanner.accept("-"))
            scanner.accept("+", ~minus & scanner.code.truth(mark == "S"))
    return negative


def _read_digits(scanner: Scanner, size: Variable[Int], skipped: str) -> Word:
    """Appends them to `size`, and counts them. White space may stand between them."""
    code = scanner.code
    count = code.variable(code.word(0))
    with code.repeat() as stop_if:
        scanner.skip(string.whitespace + skipped)
        stop_if(~scanner.peek().within("0", "9"))
        size.value = size.value * 10 + Int.from_word(scanner.fixed_digits(1)).assuming(0, 9)
        count.value += 1
    return count.value


def _check_groups(scanner: Scanner, start: Word, groups: tuple[str, ...]) -> None:
    """The digits that were read since `start` must fill the groups from the right."""
    code, end = scanner.code, scanner.code.variable(scanner.offset.value + 1)
    for group in reversed(groups):
        count = code.variable(code.word(0))
        with code.repeat() as stop_if:
            stop_if(end.value <= start)
            end.value -= 1
            stop_if((end.value == start) | ((byte := scanner.text.byte_or_zero(end.value - 1)) == ord(",")))
            count.value += byte.within("0", "9").word
        scanner.require(count.value == len(group) if group[0] == "0" else count.value <= len(group))
    scanner.require(end.value <= start)


@on_vectors("to_number", fallible=True, nullable=True)
def read_number(call: Call, length: int, texts: Vector) -> Vector:
    [spelled] = call.options
    numbers = Vector(*_read_numbers(_picture(spelled), texts, length))
    return checked_result(
        call, numbers, validity(texts), lambda row: evaluation.picture_mismatch(value_at(texts, row), spelled)
    )


@function("to_number", constants=[1])
def to_number(rules: Rules, col: Expr, format: Expr) -> Expr:
    """The decimal in a text, by a picture of 0 or 9 (digits), `,` or G, `.` or D, `$`, and S, MI or PR (signs).

    > SELECT to_number('-$1,250.5', 'S$9,999.99'), to_number('<07>', '00PR')
    -1250.50 | -7
    """
    text = implicitly("to_number", col, STRING, rules)
    if (spelled := constant(format, "to_number", "format", str)) is None:
        return Literal(None, Decimal(10, 0))
    if (precision := (picture := _picture(spelled)).digits + picture.places) > MAX_PRECISION:
        raise evaluation.invalid_picture(spelled)
    return Call(read_number, (text,), Decimal(precision, picture.places), options=(spelled,))


@function("try_to_number", constants=[1])
def try_to_number(rules: Rules, col: Expr, format: Expr) -> Expr:
    """As `to_number`, but NULL for a text that does not fit.

    > SELECT try_to_number('1234', '999')
    NULL
    """
    return trying_call("to_number", rules, col, format)


class _Line:
    """The text so far, in which a sign may still be moved next to the digits."""

    def __init__(self, code: Code, room: int) -> None:
        self.code, self._bytes, self._size = code, Buffer.scratch(code, BYTES, room), code.variable(code.word(0))

    @property
    def text(self) -> Text:
        return Text(self._bytes, self.code.word(0), self._size.value)

    @property
    def last(self) -> Word:
        return self.text.byte_or_zero(self._size.value - 1)

    def add(self, byte: Word | str) -> None:
        self._bytes[self._size.value] = ord(byte) if isinstance(byte, str) else byte
        self._size.value += 1

    def replace_last(self, byte: str) -> None:
        self._bytes[self._size.value - 1] = ord(byte)

    def add_digit(self, byte: Word) -> None:
        """A space goes before a sign."""
        last = self.last
        with self.code.when(swapped := (byte == ord(" ")) & last.among("<+-")):
            self.replace_last(" ")
        self.add(swapped.choose(last, byte))

    def add_sign(self, sign: str) -> None:
        """It goes before any spaces."""
        self.add(" ")
        end = self.code.variable(self._size.value - 1)
        with self.code.repeat() as stop_if:
            stop_if(self.text.byte_or_zero(end.value - 1) != ord(" "))
            end.value -= 1
        self._bytes[end.value] = ord(sign)

    def add_marks(self, marks: tuple[str, ...], negative: Bool) -> None:
        for mark in marks:
            if mark == "$":
                self.add("$")
                continue
            with self.code.when(negative):
                self.add_sign(">" if mark == "PR" else "-")
            with self.code.when(~negative):
                for character in {"S": "+", "MI": " ", "PR": "  "}[mark]:
                    (self.add_sign if character == "+" else self.add)(character)


@written("to_char")
def write_number(site: Site, out: Writer, spelled: Text) -> None:
    """Digits that do not fit are all written as `#`."""
    code, picture, numeral = site.code, _picture(*site.call.options), Numeral(spelled, padded=False)
    line, start = _Line(code, len(site.call.options[0]) + 1), numeral.point.word - picture.digits
    fits, begun, place = code.variable(code.truth(True)), code.variable(code.truth(False)), code.variable(start)
    with code.loop(numeral.count) as each:
        fits.value &= (each - start < picture.digits + picture.places) | (numeral.digit(each) == 0)

    def add_digits(count: int, zeros: bool) -> None:
        with code.loop(code.word(count)):
            digit = numeral.digit(place.value)
            begun.value |= digit != 0
            shown = (begun.value | code.truth(zeros)).choose(digit + ord("0"), code.word(ord(" ")))
            line.add_digit(fits.value.choose(shown, code.word(ord("#"))))
            place.value += 1

    if picture.brackets:
        with code.when(numeral.negative):
            line.add("<")
    line.add_marks(picture.leading, numeral.negative)
    for at, group in enumerate(picture.groups):
        if at:
            line.add_digit(line.last.within("0", "9").choose(code.word(ord(",")), code.word(ord(" "))))
        add_digits(len(group), zeros=group[0] == "0")
    if picture.point:
        with code.when(line.last == ord(" ")):
            line.replace_last("0")
        line.add("." if picture.places else " ")
        add_digits(picture.places, zeros=True)
    line.add_marks(picture.trailing + ("PR",) * picture.brackets, numeral.negative)
    out.text(line.text)


@function("to_char", "to_varchar", constants=[1])
def to_char(rules: Rules, col: Expr, format: Expr) -> Expr:
    """A number by a picture of `to_number`, a time by a datetime pattern, or bytes as 'hex', 'base64' or 'utf-8'.

    > SELECT to_char(-1250.5, '$9,999.99MI'), to_char(DATE '2024-02-29', 'd MMM'), to_char(X'6869', 'utf-8')
    $1,250.50- | 29 Feb | hi
    """
    if col.type in DATETIMES:
        return calling("date_format", rules, col, format)
    spelled = constant(format, "to_char", "format", str)
    if col.type == BINARY:
        if (name := (spelled or "").strip().lower()) not in ("hex", "base64", "utf-8"):
            raise evaluation.invalid_argument("to_char", "The format of bytes must be 'hex', 'base64' or 'utf-8'")
        return calling("decode", rules, col, Literal(name, STRING)) if name == "utf-8" else calling(name, rules, col)
    number = implicitly("to_char", col, exact_type(col.type), rules)
    if spelled is None:
        return Literal(None, STRING)
    _picture(spelled)
    return Call(write_number, (cast(number, STRING, Rules()),), STRING, options=(spelled,))
