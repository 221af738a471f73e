"""Builds strings in a kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from sqlrdd.errors import evaluation
from sqlrdd.kernels.gather import text_size
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, BYTES, INT64, Buffer, Text
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Column, Strings, Vector

_BYTES_PER_ROW = 32  # A guess, beyond the size of the arguments.
MOST_BYTES = 1 << 32
_SAMPLE = 256  # Rows.


class Writer:
    """Appends to `data`. What does not fit is only counted, so that a second run can be given the exact room."""

    def __init__(self, data: Buffer) -> None:
        self.code, self._data = data.code, data
        self.size = self.code.variable(self.code.word(0))

    def text(self, text: Text) -> None:
        with self.code.when(self.size.value + text.length <= self._data.length):
            text.append_to(self._data, self.size.value)
        self.size.value += text.length

    def byte(self, byte: Word | Int | int) -> None:
        with self.code.when(self.size.value < self._data.length):
            self._data[self.size.value] = byte
        self.size.value += 1

    @contextmanager
    def room(self, size: Word) -> Iterator[Buffer]:
        """The next `size` bytes, for the block to fill in any order. It is skipped if they do not fit."""
        with self.code.when(self.size.value + size <= self._data.length):
            yield self._data.part(self.size.value, size)
        self.size.value += size

    def literal(self, text: str) -> None:
        if len(encoded := text.encode()) == 1:
            self.byte(encoded[0])
        elif encoded:
            self.text(Text.constant(self.code, encoded))

    def choice(self, texts: Sequence[str], index: Word) -> None:
        encoded = [text.encode() for text in texts]
        starts = Buffer.constant(self.code, np.cumsum([0, *map(len, encoded)], dtype=INT64))
        self.text(Text.constant(self.code, b"".join(encoded)).between(starts.word(index), starts.word(index + 1)))

    def digit(self, value: Word, lower_case: bool = False) -> None:
        """One digit, in a base up to 36."""
        self.byte((value < 10).choose(value + ord("0"), value + (ord("a" if lower_case else "A") - 10)))

    def hex_byte(self, byte: Word) -> None:
        self.digit(byte >> 4 & 15)
        self.digit(byte & 15)

    def hex_text(self, text: Text, lower_case: bool = False) -> None:
        digits = Buffer.constant(self.code, b"0123456789abcdef" if lower_case else b"0123456789ABCDEF")
        with self.room(text.length << 1) as room, self.code.loop(text.length) as at:
            room[at << 1], room[(at << 1) + 1] = digits[text[at] >> 4], digits[text[at] & 15]

    def digits(self, number: Int, least: int = 1) -> None:
        """A number that is not negative, padded with zeros."""
        code, number = self.code, number.spanning(0, max(number.high, 0))
        if number.high < 10**least <= 10**4:
            for power in reversed(range(least)):
                self.byte(number // 10**power % 10 + ord("0"))
            return
        count, rest = code.variable(code.word(least)), code.variable(number.converted(number // 10**least))
        with code.repeat() as stop_if:
            stop_if(rest.value <= 0)
            count.value += 1
            rest.value //= 10
        rest.value = number
        with self.room(count.value) as room, code.loop(count.value) as place:
            rest.value, digit = divmod(rest.value, 10)
            room[count.value - place - 1] = digit + ord("0")


def written(write: Callable[..., int], length: int, room: int, *arguments: Any) -> Strings:
    """Runs the kernel `write(offsets, data, length, *arguments)`, which returns the size of its `Writer`.

    `room` is a guess at that size. The first rows may raise it. If it is too small, the kernel runs again.
    """
    offsets = np.zeros(length + 1, INT64)
    if length >= 32 * _SAMPLE:
        room = max(room, write(offsets, np.empty(0, BYTES), _SAMPLE, *arguments) * length // _SAMPLE * 5 // 4)
    room = min(room, MOST_BYTES)
    while (size := write(offsets, data := np.empty(room, BYTES), length, *arguments)) > room:
        if (room := size) > MOST_BYTES:
            raise evaluation.text_too_long()
    return Strings(offsets, data[:size])


RowWriter = Callable[..., Bool]
"""`f(options, writer, *operands)` writes the string of one row, and says whether it is not NULL."""


def write_rows(write: RowWriter, options: Any, vectors: Sequence[Vector], length: int, strict: bool = True) -> Vector:
    """If `strict`, a row with a NULL gives NULL and the operands are plain values; otherwise they are `Nullable`.

    There is one kernel for each `write` and `options`.
    """
    texts = [vector.values for vector in vectors if type(vector.values) is Strings and len(vector.values)]
    room = length * (_BYTES_PER_ROW + sum(text_size(each, None) // len(each) for each in texts))
    valid = np.ones(length, BOOL)
    strings = written(_write, length, room, _Job(write, options, strict), list(vectors), valid)
    return Vector(strings, None if valid.all() else valid)


class _Job(NamedTuple):
    write: RowWriter
    options: Any
    strict: bool


@kernel
def _write(
    code: Kernel, offsets: Buffer, data: Buffer, length: Word, job: _Job, inputs: list[Column], validity: Buffer
) -> Word:
    out = Writer(data)
    with code.loop(length) as row:
        operands = [column[row] for column in inputs]
        present = code.truth(True)
        for operand in operands if job.strict else ():
            present &= operand.valid
        valid = code.variable(code.truth(False))
        with code.when(present):
            valid.value = done = job.write(job.options, out, *[o.value if job.strict else o for o in operands])
        code.fail_if(out.size.value > MOST_BYTES, evaluation.text_too_long)
        offsets[row + 1] = out.size.value
        if not (present.known and done.known):
            validity[row] = valid.value
    return out.size.value
