"""Builds strings from the strings of lists and of columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sqlrdd.columns.nested import Lists, overlaid, present
from sqlrdd.errors.evaluation import text_too_long
from sqlrdd.kernels.gather import gather, repeated, text_size
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, BYTES, INT32, INT64, Array, Buffer
from sqlrdd.kernels.utf8 import count_characters
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Strings, Texts, Vector
from sqlrdd.kernels.writer import MOST_BYTES, Writer, written


class Brackets(NamedTuple):
    opening: str = ""
    closing: str = ""
    empty: str | None = None
    """What stands for no items, if not the two together."""

    def strings(self, *others: str) -> Strings:
        empty = self.opening + self.closing if self.empty is None else self.empty
        return _strings(self.opening, self.closing, empty, *others)


def _strings(*texts: str) -> Strings:
    return Strings.of([text.encode(errors="surrogateescape") for text in texts])


def padded(values: Sequence[bytes]) -> Strings:
    """With spare bytes at the end, so that kernels can compare and copy them a whole register at a time."""
    strings = Strings.of([*values, bytes(64)])
    return Strings(strings.offsets[:-1], strings.data)


def constant_texts(text: str, length: int) -> Vector:
    return repeated(Vector(_strings(text)), length)


def or_else(texts: Vector, text: str) -> Vector:
    """With `text` for each NULL."""
    missing = np.flatnonzero(~present(texts))
    return overlaid(texts, missing, constant_texts(text, len(missing)))


def sizes_of(texts: Vector) -> Array:
    """Of each, in bytes."""
    offsets, rows = texts.values.offsets, texts.rows
    sizes: Array = np.diff(offsets) if rows is None else gather(offsets[1:], rows) - gather(offsets, rows)
    return sizes


@kernel
def _count_characters(code: Kernel, texts: Column, length: Word) -> Buffer:
    counts = code.new_buffer(INT32, length)
    with code.loop(length) as row:
        counts[row] = count_characters(texts[row].value)
    return counts


def character_counts(texts: Vector) -> Array:
    counts: Array = _count_characters(texts, len(texts))
    return counts


def stretches(data: Array, edges: Array, chosen: Array) -> Vector:
    """Copies of `data` from `edges[at]` to `edges[at + 1]`, for each `at` that is chosen."""
    return Vector(gather(Strings(edges, data), chosen))


@kernel
def _join_lists(
    code: Kernel,
    offsets: Buffer,
    data: Buffer,
    length: Word,
    bounds: Buffer,
    texts: Column,
    separators: Column,
    fillers: Column | None,
    brackets: Texts,
) -> Word:
    out, opening = Writer(data), brackets[code.word(0)]
    with code.loop(length) as row:
        start, begun = bounds.word(row), code.variable(code.truth(False))
        with code.loop(bounds.word(row + 1) - start) as position:
            text = texts[start + position]
            with code.when(code.truth(True) if fillers else text.valid):
                with code.when(begun.value):
                    out.text(separators[row].value)
                with code.when(~begun.value & (opening.length != 0)):
                    out.text(opening)
                begun.value = code.truth(True)
                with code.when(text.valid):
                    out.text(text.value)
                if fillers:
                    with code.when(~text.valid):
                        out.text(fillers[row].value)
        out.text(brackets[begun.value.choose(code.word(1), code.word(2))])
        offsets[row + 1] = out.size.value
    return out.size.value


def joined_lists(
    lists: Lists, separators: Vector, fillers: Vector | None = None, around: Brackets | None = None
) -> Vector:
    """Each row's strings as one. A NULL among them is left out, unless there are `fillers` for it."""
    brackets = (around or Brackets()).strings()
    room = (
        text_size(lists.elements.values, lists.elements.rows)
        + 4 * len(lists.elements)
        + len(brackets.data) * len(lists)
    )
    texts = written(_join_lists, len(lists), room, lists.offsets, lists.elements, separators, fillers, brackets)
    return Vector(texts, lists.valid)


@kernel
def _append(code: Kernel, data: Buffer, ends: Buffer, begun: Buffer, texts: Column, prefixes: Texts) -> None:
    """The second prefix is for a row that has begun."""
    with code.loop(ends.length) as row, code.when((text := texts[row]).valid):
        end = ends.word(row)
        prefix = prefixes[begun[row].word]
        prefix.copy_to(data, end)
        text.value.copy_to(data, end + prefix.length)
        ends[row], begun[row] = end + prefix.length + text.value.length, code.truth(True)


def joined_columns(
    columns: Sequence[Vector], length: int, labels: Sequence[str], separator: str, around: Brackets
) -> Vector:
    """Each row's strings as one, each after its column's label. A NULL is left out, with its label.

    A column at a time, so that one small kernel serves any number of them.
    """
    brackets = around.strings(separator)
    opening, closing, empty, between = np.diff(brackets.offsets).tolist()
    sizes, begun = np.zeros(length, INT64), np.zeros(length, BOOL)
    for texts, label in zip(columns, labels, strict=True):
        valid = present(texts)
        sizes += (sizes_of(texts) + (between + len(_strings(label).data))) * valid
        begun |= valid
    offsets = np.zeros(length + 1, INT64)
    np.cumsum(np.where(begun, sizes + (opening + closing - between), empty), out=offsets[1:])
    if offsets[-1] > MOST_BYTES:
        raise text_too_long()
    data, ends, begun = np.empty(offsets[-1], BYTES), offsets[:-1].copy(), np.zeros(length, BOOL)
    for texts, label in zip(columns, labels, strict=True):
        _append(data, ends, begun, texts, _strings(around.opening + label, separator + label))
    _append(data, ends, begun, Vector(brackets, None, np.where(begun, 1, 2)), _strings("", ""))
    return Vector(Strings(offsets, data))
