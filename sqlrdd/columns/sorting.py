"""Orders rows by turning their keys into unsigned digits, which NumPy sorts with vector instructions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sqlrdd.columns.arrow import to_arrow
from sqlrdd.datatypes import BINARY
from sqlrdd.kernels.gather import compact, gather, halves, narrowed, positions, take, validity
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, FLOAT64, INT32, INT64, INT128, WORDS, Array, Buffer
from sqlrdd.kernels.vector import Column, Strings, Vector


class Key(NamedTuple):
    vector: Vector
    descending: bool
    nulls_first: bool


class _Digit(NamedTuple):
    values: Array
    bits: int


def sort_order(keys: Sequence[Key], length: int) -> Array:
    """The rows in order. Ties keep theirs."""
    order = np.arange(length, dtype=INT32)
    if length < 2:
        return order
    row_bits = (length - 1).bit_length()
    words = _packed([digit for key in keys for digit in _digits(key)], 64 - row_bits)
    for word in reversed(words):  # Least significant first; the row number below each word makes the pass stable.
        numbered = gather(word, order) << row_bits | np.arange(length, dtype=WORDS)
        numbered.sort()
        order = gather(order, (numbered & (1 << row_bits) - 1).astype(INT32))
    return order


@kernel
def _mark_changes(code: Kernel, keys: Column, marks: Buffer) -> None:
    with code.loop(marks.length) as row, code.when(row != 0):
        marks[row] |= ~keys[row].same_as(keys[row - 1])


def run_starts(keys: Sequence[Vector], length: int) -> Array:
    """Whether each row differs from the one before it."""
    marks = np.zeros(length, BOOL)
    marks[:1] = True
    for key in keys:
        _mark_changes(key, marks)
    return marks


def first_rows(keys: Sequence[Key], length: int, count: int) -> Array:
    """The first `count` rows in order. Only those that the leading key does not rule out are sorted."""
    if 0 < 2 * count < length and (words := _packed(list(_digits(keys[0])), 64)):
        candidates = positions(words[0] <= np.partition(words[0], count - 1)[count - 1])
        if candidates is not None:
            narrower = [key._replace(vector=take(key.vector, candidates)) for key in keys]
            rows: Array = gather(candidates, sort_order(narrower, len(candidates))[:count])
            return rows
    return sort_order(keys, length)[:count]


def _digits(key: Key) -> Iterator[_Digit]:
    """Most significant first."""
    vector = compact(key.vector)
    if (valid := validity(vector)) is not None:
        yield _digit(valid if key.nulls_first else ~valid, descending=False)
    for part in _ordinals(vector):
        ordinals = part if vector.rows is None else gather(part, vector.rows)
        yield _digit(ordinals if valid is None else np.where(valid, ordinals, ordinals[valid.argmax()]), key.descending)


def _ordinals(vector: Vector) -> list[Array]:
    """Signed integers that are ordered as the stored values are."""
    values = vector.values
    if isinstance(values, Strings):
        import pyarrow.compute as pc

        ranks = pc.rank(to_arrow(Vector(values), BINARY), tiebreaker="dense")
        return [np.frombuffer(ranks.buffers()[1], INT64, len(ranks))]
    if values.dtype.kind == "f":
        bits = np.where(np.isnan(values), np.nan, values.astype(FLOAT64) + 0.0).view(INT64)
        return [bits ^ (bits >> 63 & 2**63 - 1)]
    if values.dtype == INT128 and (values := narrowed(values, INT64)).dtype == INT128:
        low, high = halves(values)
        return [high, low ^ -(2**63)]
    return [values]


def _digit(ordinals: Array, descending: bool) -> _Digit:
    least, most = int(ordinals.min()), int(ordinals.max())
    distances = most - ordinals.astype(INT64) if descending else ordinals.astype(INT64) - least  # These may wrap.
    return _Digit(distances.view(WORDS), (most - least).bit_length())


def _packed(digits: list[_Digit], width: int) -> list[Array]:
    """The digits' bits in a row, cut into words of `width` bits."""
    words: list[Array] = []
    room = 0
    for values, bits in digits:
        while bits:
            taken = min(bits, room or width)
            bits -= taken
            piece = values >> bits & (1 << taken) - 1
            words.append(words.pop() << taken | piece if room else piece)
            room = (room or width) - taken
    return words
