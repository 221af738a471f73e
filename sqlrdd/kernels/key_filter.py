"""A summary of one key column of a join, with which the other side's scan drops rows that cannot match."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from sqlrdd.datatypes import signed_range
from sqlrdd.kernels.gather import narrowed_to, positions_within, take
from sqlrdd.kernels.hashing import fingerprint, plain
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import INT32, INT128, WORDS, Array, Buffer, mix
from sqlrdd.kernels.spans import bounds_of
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Column, Nullable, Vector

_ALWAYS_EXACT_BITS = 1 << 23  # A megabyte, which stays in a core's cache.
_WORTH_COUNTING = 1 << 14  # Bits.
_MOST_EXACT_BITS, _CACHED_BITS = 1 << 30, 1 << 20
_BITS_PER_KEY_EXACT, _BITS_PER_KEY_HASHED = 512, 16


def is_narrow_integer(vector: Vector) -> bool:
    return type(vector.values) is np.ndarray and vector.values.dtype.kind == "i" and vector.values.dtype != INT128


def offset_of(key: Nullable[Any], low: Word) -> tuple[Word, Bool]:
    """How far an integer is above `low`, which is very far if it is below; and whether that is meaningful."""
    return key.value.word - low, key.valid & ~key.value.outside(*signed_range(64))


class Bitmap:
    """In a kernel: with a `low`, bit n stands for the key `low + n`; without, for the keys whose hash is n.

    The last word is empty, and stands for all that lie beyond.
    """

    def __init__(self, words: Buffer, low: Word | None) -> None:
        self.low, self.word_at, self._size = low, words.clamping(), words.length - 1 << 6

    def locate(self, key: Nullable[Any]) -> tuple[Word, Bool]:
        """The key's bit, and whether it has one at all."""
        if self.low is None:
            return (mix(self._size.code.word(0), fingerprint(key)) >> 32) * self._size >> 32, key.valid
        return offset_of(key, self.low)


@kernel
def _set_bits(code: Kernel, keys: Column, length: Word, words: Buffer, low: Word | None) -> Word:
    """How many were not yet set."""
    bitmap, ones = Bitmap(words, low), code.variable(code.word(0))
    with code.loop(length) as row:
        bit, possible = bitmap.locate(keys[row])
        with code.when(possible):
            ones.value += ~words[bit >> 6] >> bit & 1
            words[bit >> 6] |= code.word(1) << bit
    count: Word = ones.value
    return count


@kernel
def _passing(
    code: Kernel, keys: Column, among: Buffer | None, length: Word, words: Buffer, low: Word | None
) -> tuple[Buffer, Word]:
    rows, bitmap = code.new_buffer(INT32, length), Bitmap(words, low)
    with code.sifting(length) as step:
        rows[step.place] = row = among.word(step.row) if among else step.row
        bit, possible = bitmap.locate(keys[row])
        step.keep = possible & (bitmap.word_at(bit >> 6) >> bit & 1 != 0)
    return rows, step.count


@dataclass
class KeyFilter:
    """Exact where the keys are integers in a narrow range, and otherwise a Bloom filter with one hash."""

    words: Array
    low: int | None
    """The key of the first bit, if the filter is exact."""
    bounds: tuple[int, int] | None
    ones: int
    """How many bits are set: if it is exact, the number of distinct keys."""

    @staticmethod
    def build(keys: Vector) -> KeyFilter:
        """`keys` is flat."""
        low = bounds = None
        generous = min(_BITS_PER_KEY_EXACT * len(keys), _CACHED_BITS)
        bits = min(max(_BITS_PER_KEY_HASHED * len(keys), generous), _MOST_EXACT_BITS)
        if is_narrow_integer(keys):
            least, most = bounds_of(keys)
            bounds = (least, most) if least <= most else (0, -1)
            span = bounds[1] - bounds[0]
            if span < min(max(_ALWAYS_EXACT_BITS, _BITS_PER_KEY_EXACT * len(keys)), _MOST_EXACT_BITS):
                low, bits = bounds[0], max(span, 0)
        words = np.zeros(bits // 64 + 2, WORDS)
        return KeyFilter(words, low, bounds, _set_bits(keys, len(keys), words, low))

    @property
    def span(self) -> int:
        """How many integers lie within the bounds."""
        return self.bounds[1] - self.bounds[0] + 1 if self.bounds else 0

    @property
    def gapless(self) -> bool:
        return self.low is not None and self.ones == self.span

    def share_of(self, low: int, high: int) -> float:
        """About how much of a range of integers lies among its keys. 0 only if none of them does."""
        if not self.bounds:
            return 1
        first, last = max(low, self.bounds[0]), min(high, self.bounds[1])
        if first > last:
            return 0
        share = (last - first + 1) / (high - low + 1)
        if self.low is None or self.gapless or last - first > _WORTH_COUNTING:
            return share
        words = self.words[first - self.low >> 6 : (last - self.low >> 6) + 1]
        return share * int(np.count_nonzero(words)) / len(words)

    def passing(self, keys: Vector, among: Array | None = None) -> Array | None:
        """The rows whose key may be one of ours, out of those `among`. None is all rows."""
        if among is None and self.gapless and is_narrow_integer(keys):
            return self.within_bounds(keys)
        if among is not None and keys.rows is not None:
            return narrowed_to(among, self.passing(take(keys, among)))
        length = len(keys if among is None else among)
        rows, count = _passing(plain(keys), among, length, self.words, self.low)
        return among if count == length else rows[:count]

    def within_bounds(self, keys: Vector) -> Array | None:
        """A weaker test, which vector instructions make several times as quick."""
        return positions_within(keys, *self.bounds) if self.bounds and is_narrow_integer(keys) else None
