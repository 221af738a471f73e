"""Characters in UTF-8 text."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sqlrdd.kernels.memory import Text
from sqlrdd.kernels.values import Bool, Word


def starts_character(byte: Word) -> Bool:
    return byte & 0xC0 != 0x80


def count_characters(text: Text) -> Word:
    count = text.code.variable(text.code.word(0))
    with text.code.loop(text.length) as offset:
        count.value += starts_character(text[offset]).word
    return count.value


def skip_characters(text: Text, start: Word, count: Word) -> Word:
    """The offset that lies `count` characters after the offset `start`, or the end."""
    code = text.code
    offset, left = code.variable((count < text.length - start).choose(start, text.length)), code.variable(count)
    with code.repeat() as stop_if:
        stop_if(offset.value >= text.length)
        starts = starts_character(text[offset.value])
        stop_if(starts & (left.value == 0))
        left.value -= starts.word
        offset.value += 1
    return offset.value


def character_at(text: Text, offset: Word) -> Text:
    """The character that starts at `offset`, which must lie within the text."""
    end = text.code.variable(offset + 1)
    with text.code.repeat() as stop_if:
        stop_if(starts_character(text.byte_or_zero(end.value)))
        end.value += 1
    return text.between(offset, end.value)


def character_before(text: Text, end: Word) -> Text:
    """The character that ends at `end`, which must not be 0."""
    start = text.code.variable(end - 1)
    with text.code.repeat() as stop_if:
        stop_if((start.value == 0) | starts_character(text[start.value]))
        start.value -= 1
    return text.between(start.value, end)


@contextmanager
def each_character(text: Text) -> Iterator[Text]:
    offset = text.code.variable(text.code.word(0))
    with text.code.repeat() as stop_if:
        stop_if(offset.value >= text.length)
        character = character_at(text, offset.value)
        offset.value += character.length
        yield character


def code_point(character: Text) -> Word:
    code = character.code
    point = code.variable(character[code.word(0)])
    with code.when(character.length > 1):
        point.value &= code.word(0x7F) >> character.length
        with code.loop(character.length - 1) as place:
            point.value = point.value << 6 | character[place + 1] & 0x3F
    return point.value


def is_valid(text: Text) -> Bool:
    """Each character has the length that its first byte announces, and the shortest spelling of a code point."""
    code = text.code
    valid = code.variable(code.truth(True))
    with each_character(text) as character:
        first, point = character[code.word(0)], code_point(character)
        announced = (first < 0x80).choose(code.word(1), (~(first << 56)).leading_zeros())
        shortest = (point >= 0x80).word + (point >= 0x800).word + (point >= 0x10000).word + 1
        valid.value &= (character.length == announced) & (character.length == shortest)
        valid.value &= (point <= 0x10FFFF) & ~point.within(0xD800, 0xDFFF)
    return valid.value
