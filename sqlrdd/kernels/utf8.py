"""Characters in UTF-8 text."""

from __future__ import annotations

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
