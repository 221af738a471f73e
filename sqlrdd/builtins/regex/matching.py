"""Kernels that find a constant pattern in a vector of well-formed UTF-8. The same few serve every pattern."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sqlrdd.builtins.regex.automaton import PLACE_BITS, Automaton
from sqlrdd.columns.texts import padded, sizes_of, stretches
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, INT32, INT64, WORDS, Array, Buffer, Text
from sqlrdd.kernels.utf8 import character_before, code_point
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Column, Strings, Texts, Vector
from sqlrdd.kernels.writer import Writer, written

_EDGES = 64 - PLACE_BITS


class Matches(NamedTuple):
    """Each row has a record for each match, and then one more.

    A record has the start and the end in `data` of some parts. Part 0 is the text since the match before; the others
    are the groups that were asked for, which are empty in a row's last record.
    """

    offsets: Array
    records: Array
    data: Array

    @property
    def counts(self) -> Array:
        return np.diff(self.offsets) - 1

    def part(self, number: int, records: Array | None = None) -> Vector:
        chosen = np.arange(len(self.records)) if records is None else records
        return stretches(self.data, self.records.ravel(), chosen * self.records.shape[1] + 2 * number)

    def replaced(self, template: Sequence[str | int]) -> Vector:
        """Each row, with the template for each match. Its numbers stand for the groups asked for, in turn."""
        between = [""]
        for part in template:
            between[-1:] = [between[-1] + part] if isinstance(part, str) else [between[-1], ""]
        literals = padded([text.encode(errors="surrogateescape") for text in between])
        room = int((self.records[:, 1::2] - self.records[:, ::2]).sum()) + len(self.records) * int(literals.offsets[-1])
        parts = Strings(self.records.ravel(), self.data)
        return Vector(written(_replace, len(self.offsets) - 1, room, self.offsets, parts, literals))


@kernel
def _replace(
    code: Kernel, offsets: Buffer, data: Buffer, length: Word, records: Buffer, parts: Texts, literals: Texts
) -> Word:
    """A literal follows each part of a record."""
    out, width = Writer(data), literals.offsets.length - 1
    with code.loop(length) as row:
        first, last = records.word(row), records.word(row + 1) - 1
        with code.loop(last - first) as record, code.loop(width) as part:
            out.text(parts[(first + record) * width + part << 1])
            out.text(literals[part])
        out.text(parts[last * width << 1])
        offsets[row + 1] = out.size.value
    return out.size.value


def _run_backwards(text: Text, tables: list[Buffer], visit: Callable[[Word, Word, Bool], None]) -> None:
    """Calls `visit` for each offset between characters, with the move there and whether a match starts there."""
    code, (ascii_classes, firsts, classes, onward, _) = text.code, tables
    ascii_classes, data = ascii_classes.part(code.word(0), code.word(0x80)), text.data.part(text.start, text.length)
    offset, state = code.variable(text.length), code.variable(code.word(0))

    def move(kind: Word, size: Word | int) -> None:
        entry = onward[made := state.value + kind]
        visit(offset.value, made, entry & 1 != 0)
        state.value, offset.value = entry & ~1, offset.value - size

    with code.repeat() as stop_if:
        with code.repeat() as beyond_ascii_if:
            stop_if(offset.value - 1 >= data.length)  # At 0. Put this way, it also serves as the next line's check.
            beyond_ascii_if((byte := data[offset.value - 1]) >= 0x80)
            move(ascii_classes[byte], 1)
        character = character_before(text, offset.value)
        move(classes[_last_up_to(firsts, code_point(character))], character.length)
    move(code.word(0), 0)


def _last_up_to(ascending: Buffer, value: Word) -> Word:
    code = value.code
    low, count = code.variable(code.word(0)), code.variable(ascending.length)
    with code.repeat() as stop_if:
        stop_if(count.value <= 1)
        middle = low.value + (count.value >> 1)
        low.value = (ascending.word(middle) <= value).choose(middle, low.value)
        count.value -= count.value >> 1
    return low.value


@kernel
def _has_match(code: Kernel, texts: Column, length: Word, tables: list[Buffer]) -> Buffer:
    verdicts = code.new_buffer(BOOL, length)
    with code.loop(length) as row:
        verdicts[row] = code.truth(True)
        with code.repeat() as done_if:
            _run_backwards(texts[row].value, tables, lambda offset, move, opens: done_if(opens))
            verdicts[row] = code.truth(False)
            done_if(code.truth(True))
    return verdicts


def has_match(texts: Vector, automaton: Automaton) -> Array:
    verdicts: Array = _has_match(Vector(texts.values, None, texts.rows), len(texts), list(automaton.tables))
    return verdicts


class _Literal:
    """Like `_Walker`, for a pattern that is one text."""

    def __init__(self, text: Text, edges: Buffer, needle: Texts) -> None:
        self._text, self._edges, self._needle = text, edges, needle[text.code.word(0)]
        self._start = text.code.variable(text.code.word(0))

    def advance(self, stop_if: Callable[[Bool], None]) -> None:
        stop_if((found := self._text.find(self._needle, self._start.value)) > self._text.length)
        self._edges[0] = found
        self._edges[1] = self._start.value = found + self._needle.length


class _Walker:
    """Notes the automaton's moves through a text in `trail`, the last first, and then follows them forwards."""

    def __init__(self, text: Text, edges: Buffer, tables: list[Buffer], trail: Buffer, steps: Buffer, *shape: Word):
        code = self._code = text.code
        self._edges, self._starts, self._trail, self._steps = edges, tables[-1], trail, steps
        self._class_bits, self._places = shape
        self._left, noted = code.variable(code.word(0)), code.variable(code.word(0))

        def note(offset: Word, move: Word, opens: Bool) -> None:
            trail[noted.value] = offset << 32 | move << 1 | opens.word
            noted.value += 1
            self._left.value = opens.choose(noted.value, self._left.value)

        _run_backwards(text, tables, note)

    def _here(self) -> tuple[Word, Word]:
        noted = self._trail[self._left.value - 1]
        return noted >> 32, noted >> 1 & 0x7FFFFFFF

    def advance(self, stop_if: Callable[[Bool], None]) -> None:
        """Sets the edges of the next match's groups, or stops."""
        code, left = self._code, self._left
        with code.repeat() as found_if:
            stop_if(left.value == 0)
            found_if(self._trail[left.value - 1] & 1 != 0)
            left.value -= 1
        place = code.variable(self._starts[self._here()[1] & (code.word(1) << self._class_bits) - 1])
        began = left.value
        with code.repeat() as ends_if:
            offset, move = self._here()
            step = self._steps[(move >> self._class_bits) * self._places + place.value]
            passed = code.variable(step >> PLACE_BITS)
            with code.repeat() as done_if:
                done_if(passed.value == 0)
                self._edges[passed.value.lowest_one()] = offset
                passed.value &= passed.value - 1
            place.value = step & 2**PLACE_BITS - 1
            ends_if(place.value == 0)
            left.value -= 1
        left.value -= (left.value == began).word  # After an empty match, Java moves on by one character.


@kernel
def _record_matches(
    code: Kernel, texts: Column, finder: list[Any], wanted: Buffer, bounds: list[Word], out: list[Buffer]
) -> Word:
    """Returns the size of the records. What does not fit is only counted."""
    (most, least_end, spare), (offsets, records) = bounds, out
    edges, size, count = Buffer.scratch(code, WORDS, _EDGES), code.variable(code.word(0)), code.variable(code.word(0))
    with code.loop(offsets.length - 1) as row:
        text = texts[row].value
        matches = (_Literal if len(finder) == 1 else _Walker)(text, edges, *finder)
        end, left = code.variable(code.word(0)), code.variable(most)

        def record(start: Word) -> None:
            with code.when(size.value + wanted.length + 2 <= records.length):
                records[size.value], records[size.value + 1] = text.start + end.value, text.start + start
                with code.loop(wanted.length) as at:
                    records[size.value + at + 2] = text.start + edges[wanted[at]]
            size.value += wanted.length + 2
            count.value += 1

        with code.repeat() as stop_if:
            with code.loop(wanted.length) as at:
                edges[wanted[at]] = 0
            stop_if(left.value == 0)
            matches.advance(stop_if)
            with code.when((edges[1] >= least_end) & (edges[1] + spare <= text.length)):
                record(edges[0])
                end.value, left.value = edges[1], left.value - 1
        record(text.length)
        offsets[row + 1] = count.value
    return size.value


def find_matches(
    texts: Vector, pattern: bytes | Automaton, groups: Sequence[int], most: int, least_end: int = 0, spare: int = 0
) -> Matches:
    """The first `most` of each row. One is passed over if it ends before `least_end`, or in the last `spare` bytes."""
    sizes = sizes_of(texts)
    if isinstance(pattern, bytes):
        finder: list[object] = [padded([pattern])]
    else:
        trail = np.empty(int(sizes.max(initial=0)) + 1, WORDS)
        finder = [list(pattern.tables), trail, pattern.steps, pattern.class_bits, pattern.places]
    wanted = np.array([2 * group + side for group in groups for side in (0, 1)], INT32)
    offsets, width = np.zeros(len(texts) + 1, INT64), len(wanted) + 2
    arguments = Vector(texts.values, None, texts.rows), finder, wanted, [most, least_end, spare]
    room = width * (2 * len(texts) + int(sizes.sum()) // 4 * (most > 1))
    while (size := _record_matches(*arguments, [offsets, records := np.empty(room, INT64)])) > room:
        room = size
    return Matches(offsets, records[:size].reshape(-1, width), texts.values.data)
