"""The grammar of literals. sqlglot's parser would turn most of them into casts and sums."""

from __future__ import annotations

import decimal
import math
import re
from typing import Any

from sqlglot import TokenType

from sqlrdd import datatypes as types
from sqlrdd.builtins.text import intervals
from sqlrdd.builtins.text.numbers import nearest_float
from sqlrdd.datatypes import MAX_PRECISION, DataType
from sqlrdd.errors import parsing
from sqlrdd.errors.span import Span
from sqlrdd.parser.tokens import STRINGS, Cursor
from sqlrdd.syntax.base import Expression
from sqlrdd.syntax.expressions import Constant, TypedText

Held = tuple[Any, DataType]

_NUMBER = re.compile(r"\d+[LSY]|(\d+\.?\d*|\.\d+)(E[+-]?\d{1,9})?(BD|D|F)?", re.ASCII)
_INTEGRAL_SUFFIXES = {"L": types.LONG, "S": types.SHORT, "Y": types.BYTE}
_WORDS: dict[str, Held] = {"NULL": (None, types.NULL), "TRUE": (True, types.BOOLEAN), "FALSE": (False, types.BOOLEAN)}
_TYPED = {
    "DATE": types.DATE,
    "TIME": types.TIME,
    "TIMESTAMP": types.TIMESTAMP,
    "TIMESTAMP_LTZ": types.TIMESTAMP,
    "TIMESTAMP_NTZ": types.TIMESTAMP_NTZ,
}


def read_literal(cursor: Cursor) -> Expression | None:
    """The literal that comes next, if one does. A minus sign is part of a number."""
    start, kind, word = cursor.position, cursor.kind(), cursor.word()
    held: Held
    if kind in STRINGS:
        held = cursor.string(), types.STRING
    elif kind is TokenType.HEX_STRING:
        held = _binary(cursor)
    elif number := _signed_number(cursor, "-"):
        held = _number(number, cursor.span(start))
    elif word in _WORDS:
        cursor.take()
        held = _WORDS[word]
    elif word == "INTERVAL" and (interval := _interval(cursor)):
        held = interval
    elif word in _TYPED and cursor.kind(1) in STRINGS:
        cursor.take()
        return TypedText(cursor.string(), _TYPED[word], span=cursor.span(start))
    elif word == "?" or (word == ":" and cursor.at_name(1)):
        raise parsing.unbound_marker(cursor.span())
    else:
        return None
    return Constant(*held, span=cursor.span(start))


def read_whole_number(cursor: Cursor) -> int:
    span = cursor.span()
    match read_literal(cursor):
        case Constant(int(number), types.Integral()):
            return number
    raise parsing.syntax_error(span, "expected a whole number")


def _signed_number(cursor: Cursor, *signs: str) -> str:
    """The tokenizer gives a sign and a leading point as tokens of their own."""
    sign = cursor.word() if cursor.word() in signs else ""
    point = "." if cursor.word(len(sign)) == "." else ""
    digits = point + cursor.word(len(sign + point))
    if not _NUMBER.fullmatch(digits):
        return ""
    cursor.position += len(sign + point) + 1
    return sign + digits


def _number(text: str, span: Span) -> Held:
    digits = text.rstrip("LSYBDF")
    suffix = text[len(digits) :]
    if suffix in ("D", "F") or (not suffix and "E" in digits):
        type, value = (types.FLOAT, nearest_float(digits)) if suffix == "F" else (types.DOUBLE, float(digits))
        if math.isinf(value):
            raise parsing.number_out_of_range(type.sql, span)
        return value, type
    exact = decimal.Decimal(digits)
    if suffix != "BD" and "." not in digits:
        for integral in [_INTEGRAL_SUFFIXES[suffix]] if suffix else [types.INT, types.LONG]:
            if integral.bounds[0] <= exact <= integral.bounds[1]:
                return int(exact), integral
        if suffix:
            raise parsing.number_out_of_range(integral.sql, span)
    negative, figures, exponent = exact.as_tuple()
    zeros, scale = max(int(exponent), 0), max(-int(exponent), 0)
    precision = max(len(figures) + zeros, scale)
    if precision > MAX_PRECISION:
        raise parsing.precision_too_large(precision, MAX_PRECISION, span)
    return int(decimal.Decimal((negative, figures, zeros))), types.Decimal(precision, scale)


def _binary(cursor: Cursor) -> Held:
    digits = cursor.token.text
    if not re.fullmatch(r"[0-9a-fA-F]*", digits):
        raise cursor.error("write bytes as X'1F'")
    cursor.take()
    return bytes.fromhex("0" * (len(digits) % 2) + digits), types.BINARY


def _amount(cursor: Cursor) -> tuple[str, str] | None:
    """The sign and the text of one of an interval's values."""
    start = cursor.position
    sign = cursor.accept("+", "-")
    if cursor.kind() in STRINGS:
        return sign, cursor.string()
    if number := _signed_number(cursor):
        return sign, number
    cursor.position = start
    return None


def _counted_unit(cursor: Cursor) -> str | None:
    start = cursor.position
    if not (amount := _amount(cursor)) or not intervals.is_unit(cursor.word()):
        cursor.position = start
        return None
    sign, text = amount[0], amount[1].strip()
    if re.search(r"[a-zA-Z]", text):
        raise parsing.invalid_interval(cursor.span(start))
    if sign == "-":
        text = text[1:] if text.startswith("-") else f"-{text}"
    return f"{text} {cursor.take().text}"


def _interval(cursor: Cursor) -> Held | None:
    """None if `interval` is only a column's name here."""
    start = cursor.position
    cursor.take()
    quoted = cursor.kind() in STRINGS
    amount = _amount(cursor)
    found: Held | None
    if amount and cursor.word(1) == "TO":
        first, _, last = (cursor.take().text.lower() for _ in range(3))
        type = intervals.interval_type(first, last) if first != last else None
        value = intervals.read_fields(amount[1], type, negated=amount[0] == "-") if type else None
        found = (value, type) if type and value is not None else None
    elif amount and intervals.is_unit(cursor.word()):
        cursor.position = start + 1
        found = intervals.read_counted_units(" ".join(iter(lambda: _counted_unit(cursor), None)))
    elif amount and quoted:
        if not (found := intervals.read_counted_units(amount[1])):
            raise parsing.invalid_literal(amount[1], "INTERVAL", cursor.span(start))
    else:
        cursor.position = start
        return None
    if not found:
        raise parsing.invalid_interval(cursor.span(start))
    return found
