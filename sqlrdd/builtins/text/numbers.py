"""Numbers and booleans as text."""

from __future__ import annotations

import decimal
import math
import re
import struct

from sqlrdd.datatypes import MAX_PRECISION

BLANKS = "".join(map(chr, range(33))) + "\x7f"
"""What a cast ignores around a value."""

_DIGITS = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_SPECIAL_FLOATS = {"nan": math.nan} | {
    sign + word: float(f"{sign}inf") for sign in ("", "+", "-") for word in ("inf", "infinity")
}
_BOOLEANS = dict.fromkeys(("t", "true", "y", "yes", "1"), True) | dict.fromkeys(("f", "false", "n", "no", "0"), False)

EXACT = decimal.Context(prec=2000, rounding=decimal.ROUND_HALF_UP, traps=[])
"""Wide enough that no double or decimal is rounded by accident."""


def narrowed(value: float) -> float:
    """The FLOAT nearest to a DOUBLE."""
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def nearest_float(digits: str) -> float:
    """The FLOAT nearest to a number. The DOUBLE on the way may land on a tie that the digits were not on."""
    double = float(digits)
    below, above = narrowed(math.nextafter(double, -math.inf)), narrowed(math.nextafter(double, math.inf))
    if below != above and double == (below + above) / 2 and (exact := decimal.Decimal(digits)) != double:
        return below if exact < decimal.Decimal(double) else above
    return narrowed(double)


def read_boolean(text: str) -> bool | None:
    return _BOOLEANS.get(text.strip(BLANKS).lower())


def read_integer(text: str, drop_fraction: bool) -> int | None:
    pattern = r"([+-]?)(?=[\d.])0*(\d{0,19})(?:\.\d*)?" if drop_fraction else r"([+-]?)0*(\d{1,19})"
    found = re.fullmatch(pattern, text.strip(BLANKS), re.ASCII)
    return int(found[1] + (found[2] or "0")) if found else None


def read_floating(text: str, single: bool) -> float | None:
    text = text.strip(BLANKS)
    if found := re.fullmatch(rf"({_DIGITS})[dDfF]?", text, re.ASCII):
        return nearest_float(found[1]) if single else float(found[1])
    if found := re.fullmatch(r"([+-]?0[xX](?:[\da-fA-F]+\.?|[\da-fA-F]*\.[\da-fA-F]+)[pP][+-]?\d+)[dDfF]?", text):
        try:
            return narrowed(float.fromhex(found[1])) if single else float.fromhex(found[1])
        except OverflowError:
            return -math.inf if text.startswith("-") else math.inf
    return math.nan if text in ("+NaN", "-NaN") else _SPECIAL_FLOATS.get(text.lower())


def read_unscaled(text: str, scale: int) -> int | None:
    """A decimal's digits at `scale`, rounded half up. A number that no decimal holds gives one digit too many."""
    text = text.strip(BLANKS)
    if not re.fullmatch(_DIGITS, text) or (exact := EXACT.create_decimal(text)).is_nan():
        return None
    if exact.copy_abs() >= 10**MAX_PRECISION:
        return int(10**MAX_PRECISION)
    return int(EXACT.to_integral_value(exact.scaleb(scale, EXACT)))


def write_decimal(unscaled: int, scale: int, plain: bool = True) -> str:
    """Unless `plain`, a number below a millionth has an exponent, as in Java."""
    exact = decimal.Decimal(unscaled).scaleb(-scale, EXACT)
    return f"{exact:f}" if plain else str(exact)


def shortest_digits(value: float, single: bool) -> decimal.Decimal:
    """The shortest decimal that reads back as `value`, which must be finite."""
    if not single:
        return decimal.Decimal(repr(value))
    spellings = (f"{value:.{places}e}" for places in range(1, 9))
    return decimal.Decimal(next(text for text in spellings if nearest_float(text) == value))


def write_floating(value: float, single: bool) -> str:
    """Java's spelling: an exponent outside 0.001 to 10,000,000, and always a digit after the point."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if abs(value) == math.ulp(0.0):  # Java prints at least two digits, and the nearest two are not `5.0`.
        return "4.9E-324" if value > 0 else "-4.9E-324"
    exact = shortest_digits(value, single).normalize(EXACT)
    exponent = 0 if not value or -3 <= exact.adjusted() < 7 else exact.adjusted()
    digits = f"{exact.scaleb(-exponent, EXACT):f}"
    return digits + ".0" * ("." not in digits) + f"E{exponent}" * bool(exponent)
