"""One word for a sort key. It may be the same for unequal keys, but it is never greater for one that sorts earlier."""

from __future__ import annotations

from typing import Any

import numpy as np

from sqlrdd.columns.digits import Key
from sqlrdd.datatypes import signed_range
from sqlrdd.kernels.hashing import plain
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, INT32, WORDS, Array, Buffer, Text
from sqlrdd.kernels.values import Float, Word
from sqlrdd.kernels.vector import Column

LAST_ORDINAL = (1 << 64) - 1
_SIGN = 1 << 63


def _ordinal(value: Any) -> Word:
    if isinstance(value, Text):
        return value.leading_word()
    if isinstance(value, Float):
        bits = value.fingerprint()
        return (bits >= _SIGN).choose(~bits, bits | _SIGN)
    ordinal: Word = (value.clamped(*signed_range(64)) if isinstance(value, Int) else value).word ^ _SIGN
    return ordinal


@kernel
def _ordinals(code: Kernel, keys: Column, length: Word, flip: Word, of_null: Word) -> Buffer:
    ordinals = code.new_buffer(WORDS, length)
    with code.loop(length) as row:
        key = keys[row]
        ordinals[row] = key.valid.choose(_ordinal(key.value) ^ flip, of_null)
    return ordinals


def ordinals_of(key: Key) -> Array:
    ordinals: Array = _ordinals(plain(key.vector), len(key.vector), -int(key.descending), int(key.nulls_first) - 1)
    return ordinals


@kernel
def _search(code: Kernel, ordinals: Buffer, bounds: Buffer) -> tuple[Buffer, Buffer]:
    """The length of `bounds` is a power of two, and its last is the last ordinal."""
    places, tied = code.new_buffer(INT32, ordinals.length), code.new_buffer(BOOL, ordinals.length)
    with code.loop(ordinals.length) as row:
        place, step = code.variable(code.word(0)), code.variable(bounds.length >> 1)
        with code.repeat() as stop_if:
            stop_if(step.value == 0)
            place.value += step.value * (bounds[place.value + step.value - 1] < ordinals[row]).word
            step.value >>= 1
        places[row], tied[row] = place.value, bounds[place.value] == ordinals[row]
    return places, tied


def among(key: Key, bounds: Key) -> tuple[Array, Array]:
    """How many of the sorted `bounds` surely come before each row, and whether one more may."""
    padded = np.full(1 << len(bounds.vector).bit_length(), LAST_ORDINAL, WORDS)
    padded[: len(bounds.vector)] = ordinals_of(bounds)
    found: tuple[Array, Array] = _search(ordinals_of(key), padded)
    return found
