"""A summary of one key column of a join, with which the other side's scan drops rows that cannot match."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from sqlrdd.datatypes import signed_range
from sqlrdd.kernels.gather import gather, positions, take
from sqlrdd.kernels.hashing import fingerprint, plain
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, INT32, INT128, WORDS, Array, Buffer, mix
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Column, Nullable, Vector

_ALWAYS_EXACT_BITS = 1 << 23  # A megabyte, which stays in a core's cache.
_MOST_EXACT_BITS = 1 << 30
_SAMPLE, _WORTH_SAMPLING = 64, 16384
_BITS_PER_KEY_EXACT, _BITS_PER_KEY_HASHED = 512, 16


def is_narrow_integer(vector: Vector) -> bool:
    return type(vector.values) is np.ndarray and vector.values.dtype.kind == "i" and vector.values.dtype != INT128


class Bitmap:
    """In a kernel: with a `low`, bit n stands for the key `low + n`; without, for the keys whose hash is n."""

    def __init__(self, words: Buffer, low: Word | None) -> None:
        self.words, self.low = words, low

    def locate(self, key: Nullable[Any]) -> tuple[Bool, Word, Word]:
        """Whether the key has a bit at all, the index of its word (else 0), and the bit."""
        code, size = self.words.code, self.words.length << 6
        if self.low is None:
            bit, possible = (mix(code.word(0), fingerprint(key)) >> 32) * size >> 32, key.valid
        else:
            bit = key.value.word - self.low
            possible = key.valid & (bit < size) & ~key.value.outside(-(2**63), 2**63 - 1)
        return possible, possible.choose(bit >> 6, code.word(0)), code.word(1) << bit


@kernel
def _set_bits(code: Kernel, keys: Column, length: Word, words: Buffer, low: Word | None) -> None:
    with code.loop(length) as row:
        possible, word, bit = Bitmap(words, low).locate(keys[row])
        words[word] |= possible.choose(bit, code.word(0))


@kernel
def _passing(code: Kernel, keys: Column, length: Word, words: Buffer, low: Word | None) -> tuple[Buffer, Word]:
    rows, kept = code.new_buffer(INT32, length), code.variable(code.word(0))
    with code.loop(length) as row:
        possible, word, bit = Bitmap(words, low).locate(keys[row])
        rows[kept.value] = row
        kept.value += (possible & (words[word] & bit != 0)).word
    return rows, kept.value


@kernel
def _in_range(code: Kernel, keys: Column, length: Word, bounds: Buffer) -> Buffer:
    inside, low, high = code.new_buffer(BOOL, length), bounds[0], bounds[1]
    with code.loop(length) as row:
        key = keys[row]
        inside[row] = key.valid & (key.value >= low) & (key.value <= high)
    return inside


@dataclass
class KeyFilter:
    """Exact where the keys are integers in a narrow range, and otherwise a Bloom filter with one hash."""

    words: Array
    low: int | None
    """The key of the first bit, if the filter is exact."""
    bounds: tuple[int, int] | None
    gapless: bool
    """Whether it has every key within its bounds."""

    @staticmethod
    def build(keys: Vector) -> KeyFilter:
        """`keys` is flat."""
        low = bounds = None
        bits = min(_BITS_PER_KEY_HASHED * len(keys), _MOST_EXACT_BITS)
        if is_narrow_integer(keys):
            present = keys.values if keys.valid is None else keys.values[keys.valid]
            bounds = (int(present.min()), int(present.max())) if len(present) else (0, -1)
            span = bounds[1] - bounds[0]
            if span < min(max(_ALWAYS_EXACT_BITS, _BITS_PER_KEY_EXACT * len(keys)), _MOST_EXACT_BITS):
                low, bits = bounds[0], max(span, 0)
        words = np.zeros(bits // 64 + 1, WORDS)
        _set_bits(keys, len(keys), words, low)
        return KeyFilter(words, low, bounds, low is not None and int(np.bitwise_count(words).sum()) == bits + 1)

    def passing(self, keys: Vector) -> Array | None:
        """The rows whose key may be among ours; None if that is all."""
        if (rows := self._within_bounds(keys)) is not None:
            kept = None if self.gapless else self._with_bits(take(keys, rows))
            return rows if kept is None else gather(rows, kept)
        return self._with_bits(keys)

    def _with_bits(self, keys: Vector) -> Array | None:
        rows, count = _passing(plain(keys), len(keys), self.words, self.low)
        return None if count == len(keys) else rows[:count]

    def _within_bounds(self, keys: Vector) -> Array | None:
        """The bounds can be tested with vector instructions. None unless a sample says that they drop most rows."""
        if not self.bounds or keys.rows is not None or len(keys) < _WORTH_SAMPLING or not is_narrow_integer(keys):
            return None
        least, most = signed_range(8 * keys.values.itemsize)
        low, high = max(self.bounds[0], least), min(self.bounds[1], most)
        if low > high:
            return np.empty(0, INT32)
        sample = keys.values[:: len(keys) // _SAMPLE]
        if np.count_nonzero((sample >= low) & (sample <= high)) > 0.4 * len(sample):
            return None
        return positions(_in_range(keys, len(keys), np.array([low, high], keys.values.dtype)))
