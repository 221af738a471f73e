"""Which partition a key belongs to."""

from __future__ import annotations

import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, repeat
from operator import itemgetter
from typing import Any

_TUPLE_SEED, _TUPLE_FACTOR, _MASK = 0x345678, 1000003, sys.maxsize
_PLAINLY_HASHED = frozenset({int, str, bytes, bool})
_THINNING = 3  # Coprime with the usual periods of generated keys, 2 and 10.


def portable_hash(x: Any) -> int:
    """PySpark's hash of a key. It is the same in every executor, where strings are hashed with the seed 0."""
    if x is None or (isinstance(x, float) and x != x):  # Python hashes these by their address.
        return 0
    if not isinstance(x, tuple):
        return hash(x)
    mixed = _TUPLE_SEED
    for part in x:
        mixed = (mixed ^ portable_hash(part)) * _TUPLE_FACTOR & _MASK
    return mixed ^ len(x)


def portable_hashes(keys: Sequence[Any]) -> Iterable[int]:
    """`portable_hash` of each key, with no Python call per key if the keys are alike."""
    kinds = set(map(type, keys))
    if kinds <= _PLAINLY_HASHED:
        return map(hash, keys)
    if kinds != {tuple} or len(set(map(len, keys))) > 1:
        return map(portable_hash, keys)
    width, mixed = len(keys[0]), [_TUPLE_SEED] * len(keys)
    for position in range(width):
        parts = portable_hashes([key[position] for key in keys])
        mixed = [(each ^ part) * _TUPLE_FACTOR & _MASK for each, part in zip(mixed, parts, strict=True)]
    return [each ^ width for each in mixed]


@dataclass(frozen=True)
class Partitioner:
    """RDDs with equal partitioners have each key in the same partition."""

    numPartitions: int
    partitionFunc: Callable[[Any], int]

    def __call__(self, k: Any) -> int:
        return self.partitionFunc(k) % self.numPartitions

    def of_each(self, keys: Sequence[Any]) -> list[int]:
        count, function = self.numPartitions, self.partitionFunc
        if isinstance(function, KeyRanges):
            return function.of_each(keys)
        if function is portable_hash:
            return [number % count for number in portable_hashes(keys)]
        return [function(key) % count for key in keys]


class KeyRanges:
    """The partition function of a sort. `samples` are what `sample_keys` gave for each partition."""

    def __init__(
        self,
        samples: Iterable[tuple[list[Any], int]],
        partitions: int,
        keyfunc: Callable[[Any], Any] | None,
        ascending: bool,
    ) -> None:
        self._keyfunc, self._ascending = keyfunc, ascending
        weighted = sorted(((key, weight) for keys, weight in samples for key in keys), key=itemgetter(0))
        ranks = list(accumulate(weight for _, weight in weighted))
        cuts = range(1, partitions) if weighted else ()
        self._bounds = [weighted[bisect_left(ranks, ranks[-1] * cut / partitions)][0] for cut in cuts]

    def __call__(self, key: Any) -> int:
        return self.of_each([key])[0]

    def of_each(self, keys: Sequence[Any]) -> list[int]:
        keyfunc, last = self._keyfunc, len(self._bounds)
        ranges = map(bisect_left, repeat(self._bounds), [keyfunc(key) for key in keys] if keyfunc else keys)
        return list(ranges) if self._ascending else [last - number for number in ranges]


def sample_keys(pairs: Iterable[Any], least: int, keyfunc: Callable[[Any], Any] | None) -> tuple[list[Any], int]:
    """At least `least` evenly spaced sort keys, if there are that many, and how many records each stands for."""
    pairs, step = iter(pairs), 1
    keys: list[Any] = []
    while more := [key for key, _ in islice(pairs, 0, step * least, step)]:
        keys += more
        if len(keys) >= _THINNING * least:
            keys, step = keys[::_THINNING], step * _THINNING
    return [keyfunc(key) for key in keys] if keyfunc else keys, step
