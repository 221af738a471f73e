"""Integer keys in known ranges are the digits of one number, which tells them apart with no comparing."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sqlrdd.datatypes import signed_range
from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, INT8, INT64, INT128, Array, Buffer, DType
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Column, Vector


class Span(NamedTuple):
    low: int
    high: int

    @property
    def width(self) -> int:
        return self.high - self.low + 1

    @property
    def digits(self) -> int:
        """One for NULL, one for each value, and one for all values outside."""
        return self.width + 2

    def covers(self, other: Span) -> bool:
        return self.low <= other.low and other.high <= self.high

    def overlaps(self, other: Span) -> bool:
        return self.low <= other.high and other.low <= self.high

    def joined(self, other: Span) -> Span:
        return Span(min(self.low, other.low), max(self.high, other.high))

    def padded(self, spare: int) -> Span:
        return Span(self.low - spare, self.high + spare)


def span_of(key: Vector) -> Span | None:
    """A range that holds the key's values, if they are integers of up to 64 bits."""
    if type(key.values) is not np.ndarray or key.values.dtype.kind not in "ib" or not len(key):
        return None
    low, high = bounds_of(key.entries if len(key.values) <= len(key) else flat(key))
    return Span(low, high) if low <= high else Span(0, 0)


@kernel
def _bounds(code: Kernel, values: Buffer, valid: Buffer | None, bounds: Buffer) -> None:
    most, least = bounds[0], bounds[1]
    low, high = code.variable(most), code.variable(least)
    with code.loop(values.length) as row:
        value, present = values[row], valid[row] if valid else code.truth(True)
        below, above = present.choose(value, most), present.choose(value, least)
        low.value = (below < low.value).choose(below, low.value)
        high.value = (above > high.value).choose(above, high.value)
    bounds[0], bounds[1] = low.value, high.value


def bounds_of(integers: Vector) -> list[int]:
    """The least and the greatest of a flat vector. If it has only NULLs, the first is the greater."""
    values = integers.values.view(INT8) if integers.values.dtype == BOOL else integers.values
    _bounds(values, integers.valid, bounds := np.array(signed_range(8 * values.itemsize)[::-1], values.dtype))
    return list(bounds.tolist())


def combinations(spans: Iterable[Span]) -> int:
    return math.prod([span.digits for span in spans])


@kernel
def _append_digit(code: Kernel, keys: Column, bounds: Buffer, low: Word, digits: Word, numbers: Buffer) -> Word:
    least, most, strays = bounds[0], bounds[1], code.variable(code.truth(False))
    with code.loop(numbers.length) as row:
        key = keys[row]
        inside = (key.value >= least) & (key.value <= most)
        digit = key.valid.choose(inside.choose(key.value.word - low + 1, digits - 1), code.word(0))
        numbers[row] = numbers.word(row) * digits + digit
        strays.value |= key.valid & ~inside
    verdict: Bool = strays.value
    return verdict.word


def as_numbers(keys: Sequence[Vector], spans: Sequence[Span], dtype: DType) -> tuple[Array, bool]:
    """Each row's number, and whether all keys lie in their spans. `dtype` must hold the number of combinations."""
    numbers, strays = np.zeros(len(keys[0]), dtype), 0
    for key, span in zip(map(flat, keys), spans, strict=True):
        values = key.values.view(INT8) if key.values.dtype == BOOL else key.values
        # In the key's own width, so that a vector instruction compares as many as it can.
        width = INT64 if values.dtype == INT128 else values.dtype
        least, most = signed_range(8 * width.itemsize)
        bounds = (max(span.low, least), min(span.high, most)) if span.overlaps(Span(least, most)) else (1, 0)
        strays |= _append_digit(Vector(values, key.valid), np.array(bounds, width), span.low, span.digits, numbers)
    return numbers, not strays
