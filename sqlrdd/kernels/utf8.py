"""Characters in UTF-8 text."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sqlrdd.kernels.memory import Text
from sqlrdd.kernels.values import Bool, Word

CASELESS_FROM = 0x1F000  # No later character has a case.
_BLOCK = 64  # Bytes.
_FIRST_LEAD = 0xC0  # Bytes from 0x80 up to it continue a character.


def starts_character(byte: Word) -> Bool:
    return byte & 0xC0 != 0x80


def _marked(text: Text, offset: Word, below: int) -> Word:
    """A mask of which of the text's next 64 bytes lie from 0x80 up to `below`."""
    code, data, start = text.code, text.data, text.start + offset
    mask, count = code.variable(code.word(0)), (text.length - offset).least(code.word(_BLOCK))
    with code.when(whole := data._has_run(start, _BLOCK)):
        block = code.emit(f"load <{_BLOCK} x i8>, {data._pointer(start)}, align 1")
        lanes = code.emit(f"icmp slt <{_BLOCK} x i8> {block}, splat (i8 {below - 0x100})")
        mask.value = Word(code, code.emit(f"bitcast <{_BLOCK} x i1> {lanes} to i64")) & _lowest(count)
    with code.when(~whole, rarely=True), code.loop(count) as place:
        mask.value |= text[offset + place].within(0x80, below - 1).word << place
    return mask.value


def _lowest(count: Word) -> Word:
    """From 1 to 64 ones."""
    return count.code.word(-1) >> count.code.word(_BLOCK) - count


def _count_marked(text: Text, below: int) -> Word:
    count = text.code.variable(text.code.word(0))
    with text.code.loop(text.length + (_BLOCK - 1) >> 6) as block:
        count.value += _marked(text, block << 6, below).count_ones()
    return count.value


def is_ascii(text: Text) -> Bool:
    return _count_marked(text, 0x100) == 0


def count_characters(text: Text) -> Word:
    return text.length - _count_marked(text, _FIRST_LEAD)


def skip_characters(text: Text, start: Word, count: Word) -> Word:
    """The offset that lies `count` characters after the offset `start`, or the end."""
    code = text.code
    offset, left = code.variable((count < text.length - start).choose(start, text.length)), code.variable(count)
    with code.repeat() as stop_if:
        stop_if(offset.value >= text.length)
        size, inner = (text.length - offset.value).least(code.word(_BLOCK)), _marked(text, offset.value, _FIRST_LEAD)
        passed, ends_here = code.variable(size), left.value < (here := size - inner.count_ones())
        with code.when(ends_here):
            passed.value = left.value
            with code.when(inner != 0):
                starts = code.variable(~inner)
                with code.loop(left.value):
                    starts.value &= starts.value - 1
                passed.value = starts.value.lowest_one()
        offset.value += passed.value
        stop_if(ends_here)
        left.value -= here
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


@contextmanager
def each_beyond_ascii(text: Text) -> Iterator[Text]:
    """For well-formed text."""
    code = text.code
    with code.loop(text.length + (_BLOCK - 1) >> 6) as block:
        leads = code.variable(_marked(text, block << 6, 0x100) & ~_marked(text, block << 6, _FIRST_LEAD))
        with code.repeat() as stop_if:
            stop_if(leads.value == 0)
            offset = (block << 6) + leads.value.lowest_one()
            leads.value &= leads.value - 1
            yield text.part(offset, (~(text[offset] << 56)).leading_zeros())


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
    with code.when(~is_ascii(text)), each_character(text) as character:
        first, point = character[code.word(0)], code_point(character)
        announced = (first < 0x80).choose(code.word(1), (~(first << 56)).leading_zeros())
        shortest = (point >= 0x80).word + (point >= 0x800).word + (point >= 0x10000).word + 1
        valid.value &= (character.length == announced) & (character.length == shortest)
        valid.value &= (point <= 0x10FFFF) & ~point.within(0xD800, 0xDFFF)
    return valid.value
