"""Java's format strings, and its patterns for numbers. A number is rounded on the digits that it prints with."""

from __future__ import annotations

import re
from typing import NamedTuple

from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.coercion import exact_type
from sqlrdd.builtins.number_texts import Numeral
from sqlrdd.builtins.numbers import widen
from sqlrdd.builtins.operations import Site, by_value, reusing, written
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, constant, numeric, setting
from sqlrdd.builtins.strings.encodings import write_unsigned
from sqlrdd.datatypes import (
    BOOLEAN,
    DOUBLE,
    INT,
    LONG,
    NULL,
    STRING,
    Counted,
    Floating,
    Integral,
    Interval,
    Nested,
    Numeric,
)
from sqlrdd.errors import evaluation
from sqlrdd.errors.general import unsupported
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.memory import Text
from sqlrdd.kernels.values import Bool, Float, Word
from sqlrdd.kernels.writer import Writer
from sqlrdd.plan.expressions import Call, Coalesce, Expr, Literal, Mode
from sqlrdd.plan.lambdas import let

_SPECIFIER = r"(?s)([^%]+)|%(?:([0-9]{1,6})\$)?([-#+ 0,(<]*)([0-9]{0,6})(?:\.([0-9]{1,3}))?(.?)"
_ALLOWED_FLAGS = {"s": "-", "b": "-", "c": "-", "d": "-+ 0,(", "o": "-#0", "x": "-#0", "%": "-", "n": ""}
_ALLOWED_FLAGS |= {"e": "-#+ 0(", "f": "-#+ 0,(", "g": "-+ 0,("}
_NUMBER_PATTERN = r"([^#0,.;'‰¤]*)([#,]*[0,]*)(?:(\.)(0*)(#*))?([^#0,.;'‰¤E]*)"
_MOST_PLACES, _FAR = 340, 2**20


class _Rounded:
    """The first `kept` digits of a numeral, perhaps rounded up. Zeros stand before and after them."""

    def __init__(self, numeral: Numeral, kept: Int, up: Bool) -> None:
        code, self._numeral, self._up = numeral.code, numeral, up
        last = code.variable((kept - 1).spanning(-_FAR, _FAR))
        with code.repeat() as stop_if:
            stop_if(~up | (numeral.digit(last.value.word) != 9))
            last.value -= 1
        self._last = last.value
        first = code.variable(self._last.clamped(-_FAR, -1).spanning(-_FAR, _FAR))
        with code.repeat() as stop_if:
            stop_if((first.value > self._last) | (self.digit(first.value) != 0))
            first.value += 1
        self.first, self.is_zero = first.value, first.value > self._last
        """Where the first digit that is not 0 stands."""

    def digit(self, place: Int) -> Word:
        raised = self._numeral.digit(place.word) + (self._up & (place == self._last)).word
        return (place > self._last).choose(place.code.word(0), raised)

    def write(self, out: Writer, start: Int, count: Int, group: int = 0) -> None:
        with out.code.loop(count.word) as step:
            if group:
                with out.code.when((step > 0) & ((count.word - step).divide(out.code.word(group))[1] == 0)):
                    out.literal(",")
            out.byte(self.digit(start + Int.from_word(step).assuming(0, _FAR)) + ord("0"))


def _at_least(number: Int, least: int) -> Int:
    return number.clamped(least, _FAR)


class _Specifier(NamedTuple):
    kind: str
    flags: str
    width: int
    precision: int | None


@written("format_string")
def printed(site: Site, out: Writer, spelled: Text) -> None:
    """`%d`, `%e`, `%f` or `%g` of a number's text."""
    code, (kind, flags, width, precision), numeral = site.code, site.call.options[0], Numeral(spelled, padded=False)
    digits = 0 if kind == "d" else 6 if precision is None else max(precision, kind == "g")
    first = _Rounded(numeral, Int.from_word(numeral.count), code.truth(False)).first
    kept = numeral.point + digits if kind in "df" else first + digits + (kind == "e")
    number = _Rounded(numeral, kept, numeral.digit(kept.word) >= 5)
    exponent = number.is_zero.choose(Int.constant(code, 0), numeral.point - number.first - 1)
    scientific = exponent.outside(-4, digits - 1) if kind == "g" else code.truth(kind == "e")
    point = scientific.choose(number.first + 1, numeral.point)
    whole = number.is_zero.choose(Int.constant(code, 1), _at_least(point - number.first, 1))
    places = Int.constant(code, digits - (kind == "g"))
    places = scientific.choose(places, places - exponent) if kind == "g" else places
    has_point, positive = (places > 0) | code.truth("#" in flags), re.sub("[^+ ]", "", flags)[:1]
    is_nan = ~numeral.fine.value & (spelled.length == len("NaN"))
    with code.when(~is_nan):
        out.choice([positive, "(" if "(" in flags else "-"], numeral.negative.word)
    with code.when(~numeral.fine.value):
        out.choice(["Infinity", "NaN"], is_nan.word)
    with code.when(numeral.fine.value):
        if "0" in flags:
            size = whole + (whole - 1) // 3 * ("," in flags) + Int.from_bool(has_point) + places
            size += Int.from_bool(scientific) * (Int.from_bool(abs(exponent) > 99) + 4)
            size += numeral.negative.choose(Int.constant(code, 1 + ("(" in flags)), Int.constant(code, len(positive)))
            with code.loop(_at_least(-size + width, 0).word):
                out.literal("0")
        number.write(out, point - whole, whole, 3 * ("," in flags))
        out.choice(["", "."], has_point.word)
        number.write(out, point, places)
        with code.when(scientific):
            out.choice(["e+", "e-"], (exponent < 0).word)
            out.digits(abs(exponent), 2)
    if "(" in flags:
        out.choice(["", ")"], numeral.negative.word)


@written("format_string")
def in_base(site: Site, out: Writer, number: Int) -> None:
    base, mask = site.call.options
    write_unsigned(out, number.word & mask, site.code.word(base), lower_case=True)


@by_value("format_string", fallible=True)
def character(call: Call, point: int) -> str:
    if not 0 <= point <= 0x10FFFF:
        raise evaluation.invalid_argument("format_string", f"{point} is no code point for `%c`")
    return "?" if 0xD800 <= point <= 0xDFFF else chr(point)


def _text(value: str) -> Expr:
    return Literal(value, STRING)


def _widened(text: Expr, width: int, side: str, rules: Rules, pad: str = " ") -> Expr:
    def padded(value: Expr) -> Expr:
        return calling(
            side,
            rules,
            value,
            calling("greatest", rules, calling("length", rules, value), Literal(width, INT)),
            _text(pad),
        )

    return let([text], padded) if width > 0 else text


def _converted(value: Expr, specifier: _Specifier, rules: Rules) -> Expr | None:
    """None if the conversion does not suit the type. As in Spark, dates and times are the numbers that hold them."""
    (kind, flags, width, precision), type = specifier, value.type
    if isinstance(type, Nested):
        raise unsupported(f"{type.sql} in `format_string`")
    if whole := isinstance(type, Counted | Interval):
        value = Call(widen, (value,), LONG)
    text: Expr
    if kind == "b":
        truth = (
            calling("<=>", rules, value, Literal(True, BOOLEAN))
            if type == BOOLEAN
            else calling("isnotnull", rules, value)
        )
        text = cast(truth, STRING, rules)
    elif kind == "s" or type == NULL:
        text = cast(value, STRING, Rules(Mode.LEGACY))
    elif not (whole and precision is None if kind in "cdox" else isinstance(type, Floating)):
        return None
    elif kind == "c":
        text = Call(character, (value,), STRING)
    elif kind in "ox":
        assert type.bounds
        prefix = {"o": "0", "x": "0x"}[kind] * ("#" in flags)
        text = Call(in_base, (value,), STRING, options=(8 if kind == "o" else 16, type.bounds[1] * 2 + 1))
        text = calling(
            "concat", rules, _text(prefix), _widened(text, (width - len(prefix)) * ("0" in flags), "lpad", rules, "0")
        )
    else:
        text = Call(
            printed,
            (cast(value if whole else cast(value, DOUBLE, rules), STRING, rules),),
            STRING,
            options=(specifier,),
        )
    if precision is not None and kind in "bs":
        text = calling("left", rules, text, Literal(precision, INT))
    return Coalesce((text, _text("null"[:precision])))


@function("format_string", "printf", settings=[0])
def format_string(rules: Rules, format: Expr, *cols: Expr) -> Expr:
    """The arguments, put into a Java format string.

    > SELECT format_string('%-3s|%05d|%,.2f|%x', 'a', 42, 1234.565D, 255)
    a  |00042|1,234.57|ff
    """
    if (template := setting(format)) is None:
        return Literal(None, STRING)
    return reusing(cols, lambda *values: _filled_in(template, values, rules))


def _filled_in(template: str, cols: tuple[Expr, ...], rules: Rules) -> Expr:
    parts, ordinary, last = [], 0, -1
    for found in re.finditer(_SPECIFIER, template):
        plain, position, flags, width, precision, letter = found.groups()
        if plain:
            parts.append(_text(plain))
            continue
        if (kind := letter.lower()) in ("t", "a", "h"):
            raise unsupported(f"`%{letter}` in a format string")
        specifier = _Specifier(kind, flags.replace("<", ""), int(width or 0), int(precision) if precision else None)
        aligning, part = {"-", "0"} & set(flags), None
        if (
            kind in _ALLOWED_FLAGS
            and letter not in "DOFN"
            and len(aligning) <= bool(width)
            and set(specifier.flags) <= set(_ALLOWED_FLAGS[kind])
        ):
            if kind in "%n":
                part = _text(kind.replace("n", "\n"))
            elif 0 <= (last := last if "<" in flags else int(position or (ordinary := ordinary + 1)) - 1) < len(cols):
                part = _converted(cols[last], specifier, rules)
        if not part:
            raise evaluation.invalid_argument(
                "format_string", f"`{found[0]}` is malformed or has no argument to suit it"
            )
        part = calling("upper", rules, part) if letter.isupper() else part
        parts.append(_widened(part, specifier.width, "rpad" if "-" in flags else "lpad", rules))
    return calling("concat", rules, *parts)


@written("format_number", nullable=True)
def grouped(site: Site, out: Writer, spelled: Text, double: Float, added_places: Int) -> None:
    """The options are the parts of the pattern. `double` is the number, or 0 if its text is exact."""
    code, (before, whole, point, zeros, optional, after) = site.code, site.call.options
    site.null_if(added_places < 0)
    numeral, least = Numeral(spelled, padded=False), added_places.clamped(0, _MOST_PLACES) + len(zeros)
    most = least + len(optional)
    number = _Rounded(numeral, numeral.point + most, _rounds_up(numeral, most, double))
    places = code.variable(most.spanning(0, _FAR))
    with code.repeat() as stop_if:
        stop_if((places.value <= least) | (number.digit(numeral.point + places.value - 1) != 0))
        places.value -= 1
    required = whole.count("0") or int(bool(point) and "#" in whole and not zeros)
    count = _at_least(number.is_zero.choose(Int.constant(code, 0), numeral.point - number.first), required)
    count = ((count == 0) & (places.value == 0)).choose(Int.constant(code, 1), count)
    is_nan = ~numeral.fine.value & (spelled.length == len("NaN"))
    out.choice([before, f"-{before}", "NaN"], numeral.negative.word + is_nan.word * 2)
    with code.when(numeral.fine.value):
        number.write(out, numeral.point - count, count, len(whole.rpartition(",")[2]) * ("," in whole))
        out.choice(["", "."], ((places.value > 0) | code.truth(bool(point) and not zeros + optional)).word)
        number.write(out, numeral.point, places.value)
    out.choice([after, f"∞{after}", ""], (~numeral.fine.value).word + is_nan.word)


def _rounds_up(numeral: Numeral, places: Int, double: Float) -> Bool:
    """A tie in the printed digits is settled by the exact ones, and only a true tie goes to the even digit."""
    code, kept = numeral.code, numeral.point + places
    more = code.variable(code.truth(False))
    with code.loop(numeral.count) as place:
        more.value |= (Int.from_word(place) > kept) & (numeral.digit(place) != 0)
    power = double.converted(10.0).library("pow", places.to_float())
    excess = abs(double).intrinsic("fma", power, -((abs(double) * power).intrinsic("floor") + 0.5))
    exact = (double == 0.0) | (excess == 0.0)
    on_tie = exact.choose(numeral.digit((kept - 1).word) & 1 == 1, excess > 0.0)
    following = numeral.digit(kept.word)
    return (following > 5) | ((following == 5) & (more.value | on_tie))


def _in_pattern(rules: Rules, col: Expr, pattern: str, added_places: Expr) -> Expr:
    if not (found := re.fullmatch(_NUMBER_PATTERN, pattern)):
        raise unsupported(f"The number pattern '{pattern}'")
    inexact = isinstance(col.type, Floating)
    number = cast(col, DOUBLE, rules) if inexact else col
    if "%" in pattern:
        number = calling(
            "*", rules, number if inexact else cast(number, exact_type(number.type), rules), Literal(100, INT)
        )

    def formatted(value: Expr) -> Expr:
        operands = cast(value, STRING, Rules()), value if inexact else Literal(0.0, DOUBLE), added_places
        return Call(grouped, operands, STRING, options=parts)

    parts = found.groups("")
    return reusing([number], formatted)


@function("format_number", constants=[1])
def format_number(rules: Rules, col: Expr, d: Expr) -> Expr:
    """A number with commas between thousands and `d` decimal places, or in a constant pattern such as `#,##0.0#`.

    > SELECT format_number(1234567.125, 2), format_number(0.256, '0.#%')
    1,234,567.12 | 25.6%
    """
    if not isinstance(col.type, Numeric) and col.type != NULL:
        raise evaluation.wrong_argument_type("format_number", "a number", col.type.sql)
    if d.type not in (STRING, NULL) and not isinstance(d.type, Integral):
        raise evaluation.wrong_argument_type("format_number", "an INT or a pattern", d.type.sql)
    number = numeric("format_number", col, rules)
    if d.type != STRING:
        return _in_pattern(rules, number, "#,##0", cast(d, INT, rules))
    if (pattern := constant(d, "format_number", "d", str)) is None:
        return Literal(None, STRING)
    return _in_pattern(rules, number, pattern or "#,##0", Literal(0, INT))
