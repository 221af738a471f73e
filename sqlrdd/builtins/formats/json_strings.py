"""JSON's quoting of strings, both ways."""

from __future__ import annotations

from sqlrdd.kernels.gather import take
from sqlrdd.kernels.memory import Text
from sqlrdd.kernels.utf8 import character_at, code_point
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Vector
from sqlrdd.kernels.writer import Writer, write_rows

# The first byte of the characters that are written as \uXXXX, besides control characters.
NO_OTHERS, ASTRAL, NON_ASCII = 0x100, 0xF0, 0x80

_LETTERS = dict(zip(b"bfnrt", b"\b\f\n\r\t", strict=True))
_BACKSLASH, _QUOTE = b'\\"'


def _translated(byte: Word, table: dict[int, int]) -> Word:
    result = byte
    for old, new in table.items():
        result = (byte == old).choose(byte.code.word(new), result)
    return result


def _hexadecimal(text: Text, offset: Word) -> Word:
    number = text.code.word(0)
    for place in range(4):
        digit = text.byte_or_zero(offset + place)
        number = number << 4 | (digit & 15) + (digit >> 6) * 9
    return number


def _write_character(out: Writer, point: Word) -> None:
    code = out.code
    further = (point >= 0x80).word + (point >= 0x800).word + (point >= 0x10000).word
    out.byte((further == 0).choose(point, code.word(0xFF80) >> further | point >> further * 6))
    with code.loop(further) as place:
        out.byte(point >> (further - place - 1) * 6 & 0x3F | 0x80)


def write_unescaped(out: Writer, text: Text) -> None:
    """For a text whose escapes are known to be whole. As in Java, half of a surrogate pair becomes `?`."""
    code = out.code
    at = code.variable(code.word(0))
    with code.repeat() as stop_if:
        stop_if(at.value >= text.length)
        byte, letter = text[at.value], text.byte_or_zero(at.value + 1)
        escaped = byte == _BACKSLASH
        numbered = escaped & (letter == ord("u"))
        with code.when(~numbered):
            out.byte(escaped.choose(_translated(letter, _LETTERS), byte))
            at.value += escaped.word + 1
        with code.when(numbered):
            high, low = _hexadecimal(text, at.value + 2), _hexadecimal(text, at.value + 8)
            paired = high.within(0xD800, 0xDBFF) & low.within(0xDC00, 0xDFFF)
            paired &= text.has_at(at.value + 6, Text.constant(code, b"\\u"))
            alone = high.within(0xD800, 0xDFFF).choose(code.word(ord("?")), high)
            _write_character(out, paired.choose(((high & 0x3FF) << 10 | low & 0x3FF) + 0x10000, alone))
            at.value += paired.choose(code.word(12), code.word(6))


def _write_unit(out: Writer, unit: Word) -> None:
    out.literal("\\u")
    out.hex_byte(unit >> 8)
    out.hex_byte(unit & 0xFF)


def write_quoted(escaped_from: int, out: Writer, text: Text) -> Bool:
    code = out.code
    at, copied = code.variable(code.word(0)), code.variable(code.word(0))
    out.byte(_QUOTE)
    with code.repeat() as stop_if:
        stop_if(at.value >= text.length)
        byte = text[start := at.value]
        at.value = start + 1
        with code.when((byte < 32) | byte.among('"\\') | (byte >= escaped_from)):
            out.text(text.between(copied.value, start))
            letter = _translated(byte, {control: letter for letter, control in _LETTERS.items()})
            with code.when(letter.within(32, 127)):
                out.byte(_BACKSLASH)
                out.byte(letter)
            with code.when(letter < 32):
                _write_unit(out, byte)
            with code.when(letter > 127):
                character = character_at(text, start)
                point, at.value = code_point(character), start + character.length
                with code.when(point >= 0x10000):
                    _write_unit(out, (point - 0x10000 >> 10) + 0xD800)
                _write_unit(out, (point >= 0x10000).choose(point & 0x3FF | 0xDC00, point))
            copied.value = at.value
    out.text(text.after(copied.value))
    out.byte(_QUOTE)
    return code.truth(True)


def quoted(texts: Vector, escaped_from: int = NO_OTHERS) -> Vector:
    if texts.rows is not None and texts.is_dictionary:
        return take(quoted(texts.entries, escaped_from), texts.rows)
    return write_rows(write_quoted, escaped_from, [texts], len(texts))
