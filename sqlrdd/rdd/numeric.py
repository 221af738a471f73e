# mypy: disable-error-code="misc"
"""Actions on numbers, and approximate ones."""

from __future__ import annotations

import copy
import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

from sqlrdd.errors import core as errors
from sqlrdd.rdd.actions import count_of
from sqlrdd.rdd.partitioner import portable_hashes
from sqlrdd.rdd.records import batches

if TYPE_CHECKING:
    from sqlrdd.rdd.rdd import RDD

_LOPSIDED = 10
_EVEN_WITHIN = 1e-10
_FINEST_RELATIVE_SD = 0.000017
_FEWEST_REGISTER_BITS = 4


class Numeric:
    def sum(self: RDD[Any]) -> Any:
        return sum(self.context.runJob(self, lambda numbers: [sum(numbers)]))

    def stats(self: RDD[Any]) -> StatCounter:
        parts = self.context.runJob(self, lambda numbers: [StatCounter(numbers)])
        return reduce(StatCounter.mergeStats, parts, StatCounter())

    def mean(self: RDD[Any]) -> Any:
        return self.stats().mean()

    def variance(self: RDD[Any]) -> Any:
        return self.stats().variance()

    def stdev(self: RDD[Any]) -> Any:
        return self.stats().stdev()

    def sampleVariance(self: RDD[Any]) -> Any:
        return self.stats().sampleVariance()

    def sampleStdev(self: RDD[Any]) -> Any:
        return self.stats().sampleStdev()

    def histogram(self: RDD[Any], buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
        """The edges and the counts. `buckets` is the edges, or how many even buckets span the values.

        A bucket has its lower edge, and the last also its upper. None, NaN and values outside are left out.
        """
        values = self.filter(_is_comparable)
        if isinstance(buckets, int):
            errors.checked_count("buckets", buckets)
            ends = self.context.runJob(values, lambda part: [e for b in batches(part) for e in (min(b), max(b))])
            if not ends:
                raise errors.empty_rdd("histogram")
            if min(ends) == max(ends) or buckets == 1:
                return [min(ends), max(ends)], [values.count()]
            edges, width = _even_edges(min(ends), max(ends), buckets)
        else:
            edges, width = buckets, _checked_width(buckets)
        parts = self.context.runJob(values, partial(_bucket_counts, edges, width))
        counts = reduce(Counter.__iadd__, parts, Counter[int]())
        counts[len(edges) - 2] += counts[len(edges) - 1]
        return edges, [counts[bucket] for bucket in range(len(edges) - 1)]

    def countApprox(self: RDD[Any], timeout: int, confidence: float = 0.95) -> int:
        """Like the other two, it extrapolates from the partitions that finish within `timeout` milliseconds."""
        return int(_estimated_total(self, count_of, timeout, confidence))

    def sumApprox(self: RDD[Any], timeout: int, confidence: float = 0.95) -> BoundedFloat:
        return _estimated_total(self, sum, timeout, confidence)

    def meanApprox(self: RDD[Any], timeout: int, confidence: float = 0.95) -> BoundedFloat:
        parts = _within(self, lambda numbers: StatCounter(map(float, numbers)), timeout, confidence)
        seen = reduce(StatCounter.mergeStats, parts, StatCounter())
        return _bounded(seen.mean(), seen, 1, len(parts) == self.getNumPartitions(), confidence)

    def countApproxDistinct(self: RDD[Any], relativeSD: float = 0.05) -> int:
        """By HyperLogLog, with enough registers for that relative standard deviation."""
        if relativeSD < _FINEST_RELATIVE_SD:
            raise errors.invalid_argument("relativeSD", relativeSD, f"at least {_FINEST_RELATIVE_SD:f}")
        bits = max(_FEWEST_REGISTER_BITS, math.ceil(2 * math.log2(1.054 / relativeSD)))
        registers: dict[int, int] = {}
        for register, rank in self.context.runJob(self, partial(_registers, bits)):
            registers[register] = max(rank, registers.get(register, 0))
        size, empty = 1 << bits, (1 << bits) - len(registers)
        estimate = 0.7213 / (1 + 1.079 / size) * size**2 / (empty + sum(2.0**-rank for rank in registers.values()))
        return round(size * math.log(size / empty) if empty and estimate <= 2.5 * size else estimate)


class StatCounter:
    """The count, mean, spread and range of numbers or numpy vectors, by Welford's and Chan's updates."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        self.n = 0
        self.mu: Any = 0.0
        self.m2: Any = 0.0
        self.minValue: Any = math.inf
        self.maxValue: Any = -math.inf
        for batch in batches(() if values is None else values):
            self._add(batch)

    def merge(self, value: Any) -> Self:
        self._add([value])
        return self

    def _add(self, values: list[Any]) -> None:
        import numpy as np

        count, mean, squares = self.n, self.mu, self.m2
        for value in values:
            count += 1
            distance = value - mean
            mean = mean + distance / count
            squares = squares + distance * (value - mean)
        self.n, self.mu, self.m2 = count, mean, squares
        array = np.array(values)
        self._widen(array.min(axis=0), array.max(axis=0))

    def _widen(self, low: Any, high: Any) -> None:
        import numpy as np

        self.minValue, self.maxValue = np.minimum(self.minValue, low), np.maximum(self.maxValue, high)

    def mergeStats(self, other: StatCounter) -> Self:
        if not self.n or not other.n:
            vars(self).update(vars(self if self.n else other))
            return self
        ours, theirs, gap = self.n, other.n, other.mu - self.mu
        if theirs * _LOPSIDED < ours:
            mean = self.mu + gap * theirs / (ours + theirs)
        elif ours * _LOPSIDED < theirs:
            mean = other.mu - gap * ours / (ours + theirs)
        else:
            mean = (self.mu * ours + other.mu * theirs) / (ours + theirs)
        self.m2 = self.m2 + (other.m2 + gap * gap * ours * theirs / (ours + theirs))
        self.n, self.mu = ours + theirs, mean
        self._widen(other.minValue, other.maxValue)
        return self

    def copy(self) -> Self:
        return copy.deepcopy(self)

    def count(self) -> int:
        return self.n

    def mean(self) -> Any:
        return self.mu

    def sum(self) -> Any:
        return self.n * self.mu

    def min(self) -> Any:
        return self.minValue

    def max(self) -> Any:
        return self.maxValue

    def variance(self) -> Any:
        return self.m2 / self.n if self.n else math.nan

    def sampleVariance(self) -> Any:
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan

    def stdev(self) -> Any:
        return _root(self.variance())

    def sampleStdev(self) -> Any:
        return _root(self.sampleVariance())

    def asDict(self, sample: bool = False) -> dict[str, Any]:
        """As in PySpark, it is `sample=False` that gives the spread of a sample."""
        variance = self.variance() if sample else self.sampleVariance()
        totals = {"count": self.n, "mean": self.mu, "sum": self.sum(), "min": self.min(), "max": self.max()}
        return {**totals, "stdev": _root(variance), "variance": variance}

    def __repr__(self) -> str:
        return f"(count: {self.n}, mean: {self.mu}, stdev: {self.stdev()}, max: {self.max()}, min: {self.min()})"


def _root(value: Any) -> Any:
    import numpy as np

    return np.sqrt(value)


# Histograms


def _is_comparable(value: Any) -> bool:
    return value is not None and value == value


def _even_edges(low: Any, high: Any, buckets: int) -> tuple[Sequence[Any], Any]:
    width = (high - low) / buckets
    if math.isinf(width):
        raise errors.plain_value_error("No even buckets span an infinite value: give their edges.")
    width = int(width) if int(width) * buckets == high - low else width
    return [*(bucket * width + low for bucket in range(buckets)), high], width


def _checked_width(edges: Sequence[Any]) -> Any:
    """The width of the buckets if they are even, and else None."""
    if not isinstance(edges, list | tuple):
        raise errors.wrong_argument_type("buckets", edges, "an int, a list or a tuple")
    if len(edges) < 2 or not all(map(_is_comparable, edges)) or not all(a < b for a, b in pairwise(edges)):
        raise errors.invalid_argument("buckets", edges, "two or more rising edges, without None or NaN")
    try:
        widths = [high - low for low, high in pairwise(edges)]
        return (edges[-1] - edges[0]) / len(widths) if max(widths) - min(widths) < _EVEN_WITHIN else None
    except TypeError:
        return None


def _bucket_counts(edges: Sequence[Any], width: Any, values: Iterator[Any]) -> list[Counter[int]]:
    low, high = edges[0], edges[-1]
    if width is None:
        return [Counter(bisect_right(edges, value) - 1 for value in values if low <= value <= high)]
    return [Counter(int((value - low) / width) for value in values if low <= value <= high)]


# Estimates


class BoundedFloat(float):
    """An estimate whose true value lies between `low` and `high` with the probability `confidence`."""

    confidence: float
    low: float
    high: float

    def __new__(cls, mean: float, confidence: float, low: float, high: float) -> Self:
        estimate = super().__new__(cls, mean)
        estimate.confidence, estimate.low, estimate.high = confidence, low, high
        return estimate

    def __reduce__(self) -> tuple[Any, ...]:
        return BoundedFloat, (float(self), self.confidence, self.low, self.high)


def _within(rdd: RDD[Any], summary: Callable[[Iterator[Any]], Any], timeout: int, confidence: float) -> list[Any]:
    if not 0 <= confidence <= 1:
        raise errors.invalid_argument("confidence", confidence, "between 0 and 1")
    return rdd.context.collect(rdd.mapPartitions(lambda records: [summary(records)]), seconds=timeout / 1000)


def _estimated_total(rdd: RDD[Any], total: Callable[[Any], Any], timeout: int, confidence: float) -> BoundedFloat:
    parts, partitions = _within(rdd, total, timeout, confidence), rdd.getNumPartitions()
    estimate = sum(parts) * (partitions / len(parts)) if parts else 0.0
    return _bounded(estimate, StatCounter(map(float, parts)), partitions, len(parts) == partitions, confidence)


def _bounded(estimate: float, seen: StatCounter, scale: int, exact: bool, confidence: float) -> BoundedFloat:
    """`estimate` is `scale` times the mean of what was `seen`."""
    from statistics import NormalDist

    if exact:
        return BoundedFloat(estimate, 1.0, estimate, estimate)
    if seen.n < 2 or confidence == 1:
        return BoundedFloat(estimate, confidence if seen.n else 0.0, -math.inf, math.inf)
    margin = NormalDist().inv_cdf((1 + confidence) / 2) * scale * math.sqrt(seen.sampleVariance() / seen.n)
    return BoundedFloat(estimate, confidence, estimate - margin, estimate + margin)


def _registers(bits: int, records: Iterator[Any]) -> Iterable[tuple[int, int]]:
    """For each register that is used, the greatest position of a hash's lowest set bit."""
    import numpy as np

    registers: dict[int, int] = {}
    for batch in batches(records):
        mixed = np.fromiter(portable_hashes(batch), np.int64, len(batch)).view(np.uint64) + 0x9E3779B97F4A7C15
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):  # SplitMix64.
            mixed = (mixed ^ mixed >> shift) * factor
        ranked = np.unique(mixed >> 64 - bits << 8 | np.bitwise_count(mixed ^ mixed - 1)).tolist()
        registers |= {each >> 8: each & 255 for each in ranked if each & 255 > registers.get(each >> 8, 0)}
    return registers.items()
