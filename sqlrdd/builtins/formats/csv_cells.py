"""Finds the cells of delimited text. They stay where they lie, so only the columns that are needed are ever copied."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, BYTES, INT8, INT32, INT64, Array, Buffer, Text
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Strings, Vector

_LF, _CR, _SPACE = b"\n\r "
_NOTHING = 256


@dataclass(frozen=True)
class Dialect:
    """Within quotes, `escape` goes before a quote or itself. Without a `quote` it goes before any byte, and is kept."""

    separator: bytes
    quote: int | None = None
    escape: int | None = None
    doubles_quotes: bool = False
    comment: int | None = None
    line_ends: bytes = b"\n\r"
    multi_line: bool = True
    trims_left: bool = False
    trims_right: bool = False


class Flaw(IntEnum):
    NONE = 0
    STRAY_QUOTE = 1
    OPEN_QUOTE = 2
    """At the end of its line."""
    ENDLESS_QUOTE = 3
    """At the end of all the text."""
    COMMENT = 4


class Records(NamedTuple):
    """Cell n is the value 2n of `cells`. Each of the other arrays but `quoted` has an element for each record."""

    cells: Strings
    quoted: Array
    source: Array
    firsts: Array
    widths: Array
    starts: Array
    ends: Array
    flaws: Array

    def only(self, rows: Array | slice) -> Records:
        return Records(self.cells, self.quoted, self.source, *(array[rows] for array in self[3:]))

    def column(self, position: int) -> tuple[Vector, Array]:
        """Its texts, which are NULL in the records that are too short; and which of them were in quotes."""
        present = self.widths > position
        if present.all():
            return Vector(self.cells, None, 2 * (numbers := self.firsts + position)), self.quoted.take(numbers)
        texts = flat(Vector(self.cells, None, 2 * (numbers := self.firsts + position * present)))
        return Vector(texts.values, present), self.quoted.take(numbers)

    def row(self, record: int) -> list[str]:
        spans = self.cells.offsets[2 * self.firsts[record] :][: 2 * self.widths[record]].reshape(-1, 2)
        return [self.cells.data[start:end].tobytes().decode(errors="replace") for start, end in spans]

    def texts(self) -> Vector:
        """Each record as it was written."""
        spans = Strings(np.stack([self.starts, self.ends], axis=1).ravel(), self.source)
        return flat(Vector(spans, None, np.arange(0, 2 * len(self.starts), 2, dtype=INT32)))


class _Splitter:
    def __init__(self, code: Kernel, dialect: Dialect, source: Buffer, outputs: tuple[Buffer, ...]) -> None:
        self.code, self.dialect, self.source = code, dialect, source
        self.data, self.spans, self.quoted, self.firsts, self.starts, self.ends, self.flaws = outputs
        self.at, self.limit, self.cells, self.records, self.flaw = (code.variable(code.word(0)) for _ in range(5))

    def peek(self, ahead: int = 0) -> Word:
        byte = self.code.variable(self.code.word(_NOTHING))
        with self.code.when(self.at.value + ahead < self.limit.value):
            byte.value = self.source.word(self.at.value + ahead)
        return byte.value

    def is_any(self, byte: Word, wanted: bytes) -> Bool:
        return reduce(or_, [byte == each for each in wanted], self.code.truth(False))

    def skip_to(self, wanted: bytes) -> None:
        at, limit = self.at, self.limit.value
        with self.code.repeat() as stop_if:
            stop_if(at.value >= limit)
            found = reduce(or_, [self.source.bytes_equal(at.value, self.code.word(each)) for each in set(wanted)])
            at.value += found.lowest_one()
            stop_if(found != 0)
        at.value = (at.value < limit).choose(at.value, limit)

    def at_separator(self) -> Bool:
        return reduce(Bool.__and__, [self.peek(ahead) == byte for ahead, byte in enumerate(self.dialect.separator)])

    def at_cell_end(self) -> Bool:
        return self.at_separator() | self.is_any(self.peek(), self.dialect.line_ends) | (self.peek() == _NOTHING)

    def skip_blanks(self) -> None:
        with self.code.repeat() as stop_if:
            stop_if((self.peek() > _SPACE) | self.at_cell_end())
            self.at.value += 1

    def skip_cell(self) -> None:
        dialect = self.dialect
        escape = bytes([dialect.escape]) if dialect.escape is not None and dialect.quote is None else b""
        if len(dialect.separator) == 1 and not escape:
            self.skip_to(dialect.separator + dialect.line_ends)
            return
        with self.code.repeat() as stop_if:
            self.skip_to(dialect.separator[:1] + dialect.line_ends + escape)
            stop_if(self.at_cell_end())
            self.at.value += (self.is_any(self.peek(), escape) & (self.peek(1) != _NOTHING)).word + 1

    def unquote(self, quote: int) -> Word:
        """Steps over a quoted cell, closing up its escapes in `data`. Gives where its text then ends."""
        code, at, escape = self.code, self.at, self.dialect.escape
        at.value += 1
        end, marks = code.variable(at.value), bytes({quote, quote if escape is None else escape})
        with code.repeat() as stop_if:
            start = at.value
            self.skip_to(marks)
            with code.when(end.value != start):
                Text(self.source, start, at.value - start).copy_to(self.data, end.value)
            end.value += at.value - start
            byte, following = self.peek(), self.peek(1)
            self.flaw.value = (byte == _NOTHING).choose(code.word(Flaw.OPEN_QUOTE), self.flaw.value)
            stop_if(byte == _NOTHING)
            doubled = (following == quote) & code.truth(self.dialect.doubles_quotes)
            paired = (byte == quote).choose(doubled, self.is_any(following, marks))
            at.value += paired.word + 1
            stop_if((byte == quote) & ~paired)
            self.data[end.value] = paired.choose(following, byte)
            end.value += 1
        return end.value

    def cell(self) -> None:
        code, at, quote = self.code, self.at, self.dialect.quote
        if self.dialect.trims_left:
            self.skip_blanks()
        opening = at.value
        start, end, quoted = code.variable(opening), code.variable(opening), code.variable(code.truth(False))
        if quote is not None:
            with code.when(self.peek() == quote):
                start.value, end.value = opening + 1, self.unquote(quote)
                self.skip_blanks()
                quoted.value = self.at_cell_end()
                with code.when(~quoted.value):  # As in Spark, the cell is then all that was written.
                    Text(self.source, opening, at.value - opening).copy_to(self.data, opening)
                    start.value, self.flaw.value = opening, code.word(Flaw.STRAY_QUOTE)
        with code.when(~quoted.value):
            self.skip_cell()
            end.value = at.value
            if self.dialect.trims_right:
                with code.repeat() as stop_if:
                    stop_if(end.value == start.value)
                    stop_if(self.source.word(end.value - 1) > _SPACE)
                    end.value -= 1
        cell = self.cells.value
        self.spans[cell * 2], self.spans[cell * 2 + 1], self.quoted[cell] = start.value, end.value, quoted.value
        self.cells.value = cell + 1

    def record(self) -> None:
        self.flaw.value = self.code.word(Flaw.NONE)
        with self.code.repeat() as stop_if:
            self.cell()
            stop_if(~self.at_separator())
            self.at.value += len(self.dialect.separator)

    def keep(self, start: Word) -> None:
        record = self.records.value
        self.starts[record], self.ends[record], self.flaws[record] = start, self.at.value, self.flaw.value
        self.firsts[record + 1] = self.cells.value
        self.records.value = record + 1


@kernel
def _split_texts(code: Kernel, dialect: Dialect, source: Buffer, bounds: Buffer, outputs: tuple[Buffer, ...]) -> Word:
    splitter = _Splitter(code, dialect, source, outputs)
    with code.loop(bounds.length - 1) as text:
        splitter.at.value, splitter.limit.value = bounds.word(text), bounds.word(text + 1)
        splitter.record()
        splitter.keep(bounds.word(text))
    return splitter.records.value


@kernel
def _split_lines(code: Kernel, dialect: Dialect, source: Buffer, final: Word, outputs: tuple[Buffer, ...]) -> Word:
    """A record with a flaw is read again as one line, so that a lone quote does not swallow the lines after it."""
    splitter = _Splitter(code, dialect, source, outputs)
    at, limit, flaw = splitter.at, splitter.limit, splitter.flaw
    first_flaw = code.variable(code.word(Flaw.NONE))
    with code.repeat() as stop_if:
        stop_if(at.value >= source.length)
        start, first_cell, limit.value = at.value, splitter.cells.value, source.length
        is_comment = code.truth(False) if dialect.comment is None else splitter.peek() == dialect.comment
        alone = is_comment | (first_flaw.value != Flaw.NONE) | code.truth(not dialect.multi_line)
        with code.when(alone):
            splitter.skip_to(dialect.line_ends)
            at.value, limit.value = start, at.value
        splitter.record()
        stop_if((final == 0) & (at.value + 1 >= source.length))
        again = (flaw.value != Flaw.NONE) & ~alone
        with code.when(~again):
            flaw.value = (first_flaw.value == Flaw.OPEN_QUOTE).choose(code.word(Flaw.ENDLESS_QUOTE), flaw.value)
            flaw.value = is_comment.choose(code.word(Flaw.COMMENT), flaw.value)
            splitter.keep(start)
            limit.value, first_flaw.value = source.length, code.word(Flaw.NONE)
            at.value += ((splitter.peek() == _CR) & (splitter.peek(1) == _LF)).word + 1
            splitter.starts[splitter.records.value] = at.value
        with code.when(again):
            Text(source, start, at.value - start).copy_to(splitter.data, start)
            at.value, splitter.cells.value, first_flaw.value = start, first_cell, flaw.value
    return splitter.records.value


def _outputs(source: Array, records: int, dialect: Dialect) -> tuple[Array, ...]:
    """Room for the worst case, of which only the pages that are written to cost anything."""
    cells = len(source) + records + 1
    firsts, starts = np.empty(records + 1, INT32), np.empty(records + 1, INT64)
    firsts[0] = starts[0] = 0
    data = source if dialect.quote is None else source.copy()
    spans, quoted = np.empty(2 * cells, INT64), np.empty(cells, BOOL)
    spans[0] = 0
    return data, spans, quoted, firsts, starts, np.empty(records, INT64), np.empty(records, INT8)


def _records(source: Array, outputs: tuple[Array, ...], count: int) -> Records:
    data, spans, quoted, firsts, starts, ends, flaws = outputs
    cells, widths = Strings(spans[: max(2 * firsts[count], 1)], data), np.diff(firsts[: count + 1])
    return Records(cells, quoted, source, firsts[:count], widths, starts[:count], ends[:count], flaws[:count])


def split_texts(texts: Vector, dialect: Dialect) -> Records:
    """A record for each text. That of a NULL has no cells."""
    offsets, source = (texts := flat(texts)).values.parts()
    outputs = _outputs(source, len(texts), dialect)
    records = _records(source, outputs, _split_texts(dialect, source, offsets, outputs))
    return records if texts.valid is None else records._replace(widths=records.widths * texts.valid)


def split_lines(text: bytes, final: bool, dialect: Dialect) -> tuple[Records, int]:
    """The whole records in a part of a file, and how many bytes they take."""
    source = np.frombuffer(text, BYTES)
    outputs = _outputs(source, len(text) + 1, dialect)
    count = _split_lines(dialect, source, int(final), outputs)
    return _records(source, outputs, count), min(int(outputs[4][count]), len(text))
