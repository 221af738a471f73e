"""Finds the strings that hold a constant, by searching all their bytes as one text."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sqlrdd.columns.texts import padded
from sqlrdd.kernels.gather import gather, positions, repeated, take
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, Array, Buffer, Text
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Texts, Vector

_TELLING = 3  # Bytes. A shorter needle is in too many rows to be worth a pass of its own.


@kernel
def _mark_holders(code: Kernel, texts: Texts, wanted: Texts, marks: Buffer) -> None:
    """Only places that have the needle's first, middle and last bytes are compared. Those are found 64 at a time."""
    data, offsets, needle = texts.data, texts.offsets, wanted[code.word(0)]
    probes = [(at, needle[at]) for at in (code.word(0), needle.length >> 1, needle.length - 1)]
    block, end, row = code.variable(offsets.word(0)), offsets.word(marks.length), code.variable(code.word(0))
    with code.repeat() as stop_if:
        stop_if(block.value + needle.length > end)
        first, middle, last = (data.bytes_equal(block.value + at, byte) for at, byte in probes)
        places = code.variable(first & middle & last)
        with code.repeat() as next_block_if:
            next_block_if(places.value == 0)
            place = block.value + places.value.lowest_one()
            places.value &= places.value - 1
            stop_if(place + needle.length > end)
            with code.repeat() as found_if:
                found_if(offsets.word(row.value + 1) > place)
                row.value += 1
            with code.when(~marks[row.value] & (place + needle.length <= offsets.word(row.value + 1))):
                marks[row.value] = Text(data, place, needle.length) == needle
        block.value += 64


@kernel
def _search_each(code: Kernel, texts: Column, needles: Column, length: Word) -> Buffer:
    verdicts = code.new_buffer(BOOL, length)
    with code.loop(length) as row:
        text, needle = texts[row].value, needles[row].value
        verdicts[row] = needle.length == 0
        with code.when(needle.length != 0):
            verdicts[row] = text.find(needle, code.word(0)) <= text.length
    return verdicts


def each_holding(texts: Vector, needles: Vector) -> Array:
    """For each row, whether its text holds its needle. NULLs are not minded, here or below."""
    verdicts: Array = _search_each(_bare(texts), _bare(needles), len(texts))
    return verdicts


def holding(texts: Vector, needle: bytes) -> Array:
    if not needle or not _is_dense(texts):
        return each_holding(texts, repeated(Vector(padded([needle])), len(texts)))
    _mark_holders(texts.values, padded([needle]), marks := np.zeros(len(texts.values), BOOL))
    return marks if texts.rows is None else gather(marks, texts.rows)


def sifted(texts: Vector, needle: bytes, test: Callable[[Vector], Array]) -> Array:
    """`test(texts)`, which is known to be false for every string that lacks `needle`."""
    texts = _bare(texts)
    if len(needle) < _TELLING or not _is_dense(texts) or (rows := positions(marks := holding(texts, needle))) is None:
        return test(texts)
    marks[rows] = test(take(texts, rows))
    return marks


def _is_dense(texts: Vector) -> bool:
    """Whether the rows use enough of the stored strings for a search through all of them to pay."""
    return 3 * len(texts) >= len(texts.values)


def _bare(texts: Vector) -> Vector:
    return Vector(texts.values, None, texts.rows)
