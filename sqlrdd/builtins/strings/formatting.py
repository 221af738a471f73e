"""Java's format strings, and its patterns for numbers."""

from __future__ import annotations

import decimal
import math
import re
from typing import Any

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.numbers import scale_of
from sqlrdd.builtins.operations import by_value
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import numeric
from sqlrdd.builtins.text.numbers import EXACT
from sqlrdd.builtins.text.values import write_value
from sqlrdd.datatypes import (
    BOOLEAN,
    INT,
    NULL,
    STRING,
    Counted,
    DataType,
    Floating,
    Integral,
    Interval,
    Nested,
    Numeric,
)
from sqlrdd.errors import evaluation
from sqlrdd.errors.general import unsupported
from sqlrdd.plan.expressions import Call, Expr

_SPECIFIER = r"(?s)%(?:([0-9]{1,6})\$)?([-#+ 0,(<]*)([0-9]{0,6})(?:\.([0-9]{1,3}))?(.?)"
_ALLOWED_FLAGS = {"s": "-", "b": "-", "c": "-", "d": "-+ 0,(", "o": "-#0", "x": "-#0", "%": "-", "n": ""}
_ALLOWED_FLAGS |= {"e": "-#+ 0(", "f": "-#+ 0,(", "g": "-+ 0,("}
_NUMBER_PATTERN = r"([^#0,.;'‰¤]*)([#,]*[0,]*)(?:(\.)(0*)(#*))?([^#0,.;'‰¤E]*)"
_MOST_PLACES = 340


def _exact(value: Any, type: DataType) -> decimal.Decimal:
    """A double counts with the digits that it prints with."""
    return decimal.Decimal(repr(value)).scaleb(-scale_of(type), EXACT)


def _to_places(number: decimal.Decimal, places: int, rounding: str = decimal.ROUND_HALF_UP) -> decimal.Decimal:
    return number.quantize(decimal.Decimal(1).scaleb(-places), rounding, EXACT)


def _digits(size: decimal.Decimal, kind: str, flags: str, precision: int) -> str:
    if kind == "g":
        rounded = _to_places(size, max(precision, 1) - 1 - size.adjusted())
        exponent = rounded.adjusted() if size else 0
        kind = "f" if -4 <= exponent < max(precision, 1) else "e"
        precision = max(precision, 1) - 1 - exponent * (kind == "f")
    point = "." * ("#" in flags and not precision)
    if kind != "e":
        return f"{_to_places(size, precision):{',' * (',' in flags)}f}{point}"
    exponent = _to_places(size, precision - size.adjusted()).adjusted() if size else 0
    return f"{_to_places(size.scaleb(-exponent, EXACT), precision):f}{point}e{exponent:+03}"


def _converted(value: Any, type: DataType, kind: str, flags: str, width: int, precision: int | None) -> str | None:
    """None if the conversion does not suit the type. As in Spark, dates and times are the numbers that hold them."""
    whole = isinstance(type, Counted | Interval)
    if kind == "b":
        return str(value is not None and (type != BOOLEAN or value)).lower()[:precision]
    if value is None or kind == "s":
        return ("null" if value is None else str(value) if whole else write_value(value, type, "UTC", True))[:precision]
    if not (whole and precision is None if kind in "cdox" else isinstance(type, Floating)):
        return None
    if kind == "c":
        return chr(value) if 0 <= value <= 0x10FFFF else None
    if kind in "ox":
        assert type.bounds
        prefix = {"o": "0", "x": "0x"}[kind] * ("#" in flags)
        return prefix + f"{value % (-2 * type.bounds[0]):{kind}}".rjust((width - len(prefix)) * ("0" in flags), "0")
    if math.isnan(value):
        return "NaN"
    negative = math.copysign(1, value) < 0
    before, after = ("(", ")") if negative and "(" in flags else ("-" if negative else re.sub("[^+ ]", "", flags), "")
    if math.isinf(value):
        return f"{before}Infinity{after}"
    digits = _digits(_exact(value, type).copy_abs(), kind, flags, 0 if whole else 6 if precision is None else precision)
    return before + digits.rjust((width - len(before + after)) * ("0" in flags), "0") + after


@by_value("format_string", fallible=True, strict=False)
def filled_in(call: Call, template: str | None, *values: Any) -> str | None:
    ordinary, last = 0, -1

    def fill(found: re.Match[str]) -> str:
        nonlocal ordinary, last
        position, flags, width, precision, letter = found.groups()
        if (kind := letter.lower()) and kind in "tah":
            raise unsupported(f"`%{letter}` in a format string")
        text: str | None = {"%": "%", "n": "\n"}.get(kind)
        if text is None:
            last = last if "<" in flags else int(position) - 1 if position else (ordinary := ordinary + 1) - 1
        flags = flags.replace("<", "")
        usable = kind in _ALLOWED_FLAGS and letter not in "DOFN" and set(flags) <= set(_ALLOWED_FLAGS[kind])
        usable = usable and (bool(width) or not {"-", "0"} & set(flags)) and not {"-", "0"} <= set(flags)
        if usable and text is None and 0 <= last < len(values):
            type = call.args[last + 1].type
            text = _converted(values[last], type, kind, flags, int(width or 0), int(precision) if precision else None)
        if text is None or not usable:
            raise evaluation.invalid_argument(
                "format_string", f"`{found[0]}` is malformed or has no argument to suit it"
            )
        return (str.ljust if "-" in flags else str.rjust)(text.upper() if letter.isupper() else text, int(width or 0))

    return template and re.sub(_SPECIFIER, fill, template)


@function("format_string", "printf")
def format_string(rules: Rules, format: Expr, *cols: Expr) -> Expr:
    """The arguments, put into a Java format string.

    > SELECT format_string('%-3s|%05d|%,.2f|%x', 'a', 42, 1234.565D, 255)
    a  |00042|1,234.57|ff
    """
    if nested := [col.type for col in cols if isinstance(col.type, Nested)]:
        raise unsupported(f"A {nested[0].sql} in `format_string`")
    return Call(filled_in, (implicitly("format_string", format, STRING, rules), *cols), STRING)


@by_value("format_number", fallible=True, nullable=True)
def grouped(call: Call, value: Any, pattern: int | str) -> str | None:
    if isinstance(pattern, int):
        if pattern < 0:
            return None
        pattern = "#,##0" + "." * bool(pattern) + "0" * min(pattern, _MOST_PLACES)
    if not (found := re.fullmatch(_NUMBER_PATTERN, pattern or "#,##0")):
        raise unsupported(f"The number pattern '{pattern}'")
    before, whole, point, zeros, optional, after = found.groups("")
    if math.isnan(value):
        return "NaN"
    before, value = "-" * (math.copysign(1, value) < 0) + before, abs(value) * (100 if "%" in before + after else 1)
    if math.isinf(value):
        return f"{before}∞{after}"
    places, number = len(zeros + optional), _exact(value, call.args[0].type)
    if isinstance(value, float) and _to_places(number, places) != number:
        number = decimal.Decimal(value)  # A tie in the printed digits is settled by the exact ones.
    digits, _, fraction = f"{_to_places(number, places, decimal.ROUND_HALF_EVEN):f}".partition(".")
    least = whole.count("0") or int(bool(point) and "#" in whole and "0" not in pattern)
    digits, fraction = digits.lstrip("0").rjust(least, "0"), fraction.rstrip("0").ljust(len(zeros), "0")
    if "," in whole and (size := len(whole.rpartition(",")[2])):
        digits = re.sub(rf"\B(?=(?:\d{{{size}}})+$)", ",", digits)
    return before + (digits or "0" * (not fraction)) + (point if fraction or not places else "") + fraction + after


@function("format_number")
def format_number(rules: Rules, col: Expr, d: Expr) -> Expr:
    """A number with commas between thousands and `d` decimal places, or in a Java pattern such as `#,##0.0#`.

    > SELECT format_number(1234567.125, 2), format_number(0.256, '0.#%')
    1,234,567.12 | 25.6%
    """
    if not isinstance(col.type, Numeric) and col.type != NULL:
        raise evaluation.wrong_argument_type("format_number", "a number", col.type.sql)
    if d.type not in (STRING, NULL) and not isinstance(d.type, Integral):
        raise evaluation.wrong_argument_type("format_number", "an INT or a pattern", d.type.sql)
    pattern = d if d.type == STRING else implicitly("format_number", d, INT, rules)
    return Call(grouped, (numeric("format_number", col, rules), pattern), STRING)
