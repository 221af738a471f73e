"""Spells a sort key as unsigned digits, most significant first, that are ordered as its values are."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sqlrdd.kernels.gather import flat, halves, take
from sqlrdd.kernels.hashing import plain
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import FLOAT64, INT64, INT128, WORDS, Array, Buffer
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Strings, Vector

_BYTES_PER_DIGIT = 7


class Key(NamedTuple):
    vector: Vector
    descending: bool
    nulls_first: bool


class Digit(NamedTuple):
    values: Array
    bits: int


def digits_of(key: Key, undecided: Callable[[], Array | None]) -> Iterator[Digit]:
    """Each digit is only for the rows that `undecided` gives when it is asked for; None is all."""

    def current() -> Vector:
        return key.vector if (rows := undecided()) is None else take(key.vector, rows)

    if key.vector.valid is not None:
        valid = flat(Vector(key.vector.valid, None, current().rows)).values
        yield _digit(valid, not key.nulls_first)
    if type(key.vector.values) is Strings:
        offset, more = 0, True
        while more:
            texts = plain(current())
            chunks, more = _chunks(texts, len(texts), offset)
            yield _digit(chunks, key.descending)
            offset += _BYTES_PER_DIGIT
    else:
        wide = key.vector.values.dtype == INT128
        for half in range(1 + wide):
            numbers = flat(current())
            ordinals = _ordinals(numbers.values, half)
            if numbers.valid is not None:
                ordinals = np.where(numbers.valid, ordinals, ordinals[numbers.valid.argmax()])
            yield _digit(ordinals, key.descending)


@kernel
def _chunks(code: Kernel, texts: Column, length: Word, offset: Word) -> tuple[Buffer, Word]:
    """Seven bytes of each text, and then how many are left, up to eight. Also whether any text has more."""
    chunks, more = code.new_buffer(INT64, length), code.variable(code.truth(False))
    with code.loop(length) as row:
        text, chunk = texts[row], code.variable(code.word(0))
        left = (text.valid & (text.value.length > offset)).choose(text.value.length - offset, code.word(0))
        continues = left > _BYTES_PER_DIGIT
        count = continues.choose(code.word(_BYTES_PER_DIGIT), left)
        with code.loop(count) as place:
            chunk.value = chunk.value << 8 | text.value[offset + place]
        chunks[row] = chunk.value << (code.word(_BYTES_PER_DIGIT) - count << 3) + 4 | count + continues.word
        more.value |= continues
    return chunks, more.value.word


def _ordinals(values: Array, half: int) -> Array:
    """Signed integers. Of 128-bit ones, the high half or the low."""
    ordinals: Array = values
    if values.dtype.kind == "f":
        bits = np.where(np.isnan(values), np.nan, values.astype(FLOAT64) + 0.0).view(INT64)
        ordinals = bits ^ (bits >> 63 & 2**63 - 1)
    elif values.dtype == INT128:
        low, high = halves(values)
        ordinals = low ^ -(2**63) if half else high
    return ordinals


def _digit(ordinals: Array, descending: bool) -> Digit:
    least, most = int(ordinals.min()), int(ordinals.max())
    first, second = (most, ordinals) if descending else (ordinals, least)
    return Digit(np.subtract(first, second, dtype=INT64).view(WORDS), (most - least).bit_length())  # It may wrap.
