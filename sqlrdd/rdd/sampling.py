# mypy: disable-error-code="misc"
"""Random samples. With a seed they draw the numbers that PySpark draws, and so pick the same records."""

from __future__ import annotations

import math
import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from sqlrdd.errors import core as errors

if TYPE_CHECKING:
    from sqlrdd.rdd.rdd import RDD


_WARM_UP_DRAWS = 10
_LARGE_MEAN = 20
_LARGEST_SAMPLE = sys.maxsize - int(10 * math.sqrt(sys.maxsize))
_CHANCE_OF_TOO_FEW = 0.00005


class Sampling:
    def sample[T](self: RDD[T], withReplacement: bool, fraction: float, seed: int | None = None) -> RDD[T]:
        """Each record is picked `fraction` times on average."""
        _check_fraction("fraction", fraction)
        fixed = _fixed(seed)
        if not withReplacement:
            return _between(self, 0, fraction, fixed)

        def pick(partition: int, records: Iterator[T]) -> Iterator[T]:
            generator = _generator(fixed, partition)
            return (x for x in records for _ in range(_poisson(generator, fraction)))

        return self.mapPartitionsWithIndex(pick, True)

    def sampleByKey(
        self: RDD[Any], withReplacement: bool, fractions: Mapping[Any, float], seed: int | None = None
    ) -> RDD[Any]:
        """`fractions` must have every key."""
        for key, fraction in fractions.items():
            _check_fraction(f"fractions[{key!r}]", fraction)
        fixed = _fixed(seed)

        def pick(partition: int, pairs: Iterator[Any]) -> Iterator[Any]:
            generator = _generator(fixed, partition)
            if withReplacement:
                return ((key, value) for key, value in pairs for _ in range(_poisson(generator, fractions[key])))
            return ((key, value) for key, value in pairs if generator.random() < fractions[key])

        return self.mapPartitionsWithIndex(pick, True)

    def randomSplit[T](self: RDD[T], weights: Sequence[float], seed: int | None = None) -> list[RDD[T]]:
        """One RDD for each weight. Each record is in exactly one of them."""
        if not all(weight >= 0 for weight in weights) or not (total := sum(weights)) > 0:
            raise errors.plain_value_error(f"`weights` must be at least 0 and not all 0, not {weights!r}.")
        cuts, fixed = [0, *accumulate(weight / total for weight in weights[:-1]), 1], _fixed(seed)
        return [_between(self, low, high, fixed) for low, high in pairwise(cuts)]

    def takeSample[T](self: RDD[T], withReplacement: bool, num: int, seed: int | None = None) -> list[T]:
        """Exactly `num` records in random order; without replacement, at most all of them."""
        if not 0 <= num <= _LARGEST_SAMPLE:
            raise errors.plain_value_error(f"`num` must be between 0 and {_LARGEST_SAMPLE}, not {num}.")
        if not num or not (total := self.count()):
            return []
        generator = random.Random(seed)
        if withReplacement or num < total:
            fraction = _ample_fraction(num, total, withReplacement)
            while len(picked := self.sample(withReplacement, fraction, seed).collect()) < num:
                seed = generator.randint(0, sys.maxsize)
        else:
            picked = self.collect()
        generator.shuffle(picked)
        return picked[:num]


def _check_fraction(name: str, fraction: float) -> None:
    if not fraction >= 0:
        raise errors.invalid_argument(name, fraction, "at least 0")


def _fixed(seed: int | None) -> int:
    """Chosen in the driver, so that a task that is rerun picks the same records."""
    return random.randint(0, sys.maxsize) if seed is None else seed


def _generator(seed: int, partition: int) -> random.Random:
    generator = random.Random(seed ^ partition)
    for _ in range(_WARM_UP_DRAWS):
        generator.randint(0, 1)
    return generator


def _between[T](rdd: RDD[T], low: float, high: float, seed: int) -> RDD[T]:
    def pick(partition: int, records: Iterator[T]) -> Iterator[T]:
        draw = _generator(seed, partition).random
        return (x for x in records if low <= draw() < high)

    return rdd.mapPartitionsWithIndex(pick, True)


def _poisson(generator: random.Random, mean: float) -> int:
    """Counts arrivals in a unit of time: by Knuth's product or, where that would underflow, by adding up gaps."""
    arrivals = 0
    if mean < _LARGE_MEAN:
        product, floor = 1.0, math.exp(-mean)
        while (product := product * generator.random()) > floor:
            arrivals += 1
    else:
        clock = 0.0
        while (clock := clock + generator.expovariate(mean)) < 1:
            arrivals += 1
    return arrivals


def _ample_fraction(wanted: int, total: int, with_replacement: bool) -> float:
    """A fraction that is all but sure to give `wanted` records."""
    fraction = wanted / total
    if with_replacement:
        return fraction + (9 if wanted < 12 else 5) * math.sqrt(fraction / total)
    slack = -math.log(_CHANCE_OF_TOO_FEW) / total
    return min(1, fraction + slack + math.sqrt(slack * slack + 2 * slack * fraction))
