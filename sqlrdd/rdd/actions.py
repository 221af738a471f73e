# mypy: disable-error-code="misc"
"""Actions that bring records, or something made of them, to the driver."""

from __future__ import annotations

import copy
import functools
import heapq
import math
import warnings
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from typing import TYPE_CHECKING, Any

from sqlrdd.errors import core as errors
from sqlrdd.rdd import spilling
from sqlrdd.rdd.properties import inheritable_thread_target
from sqlrdd.rdd.spilling import Merge
from sqlrdd.rdd.task_context import TaskContext

if TYPE_CHECKING:
    from sqlrdd.rdd.rdd import RDD


Key = Callable[[Any], Any] | None

_SCAN_GROWTH = 4
_SCAN_MARGIN = 1.5


class Actions:
    def collect[T](self: RDD[T]) -> list[T]:
        return self.context.collect(self)

    def collectAsMap(self: RDD[Any]) -> dict[Any, Any]:
        return dict(self.collect())

    def collectWithJobGroup[T](
        self: RDD[T], groupId: str, description: str, interruptOnCancel: bool = False
    ) -> list[T]:
        warnings.warn("collectWithJobGroup is deprecated: call setJobGroup first", FutureWarning, stacklevel=2)
        self.context.setJobGroup(groupId, description, interruptOnCancel)
        return self.collect()

    def toLocalIterator[T](self: RDD[T], prefetchPartitions: bool = False) -> Iterator[T]:
        """A job for each partition, run when it is reached or, with `prefetchPartitions`, one ahead."""
        read = _Instalments(self).read
        parts = (read([partition]) for partition in range(self.getNumPartitions()))
        return (record for part in (one_ahead(parts) if prefetchPartitions else parts) for record in part)

    def count(self: RDD[Any]) -> int:
        return sum(self.context.runJob(self, lambda records: [count_of(records)]))

    def foreach[T](self: RDD[T], f: Callable[[T], object]) -> None:
        self.foreachPartition(lambda records: (f(record) for record in records))

    def foreachPartition[T](self: RDD[T], f: Callable[[Iterator[T]], object]) -> None:
        """If `f` is a generator, it is run to its end."""

        def run(records: Iterator[T]) -> list[None]:
            if isinstance(outcome := f(records), Iterable):
                deque(outcome, 0)
            return []

        self.context.collect(self.mapPartitions(run), has_effects=True)

    # The first records

    def take[T](self: RDD[T], num: int) -> list[T]:
        """Reads one partition, and then as many more as that suggests, each only as far as needed."""
        taken: list[T] = []
        scanned, partitions, instalments = 0, self.getNumPartitions(), _Instalments(self, max(num, 0))
        while len(taken) < num and scanned < partitions:
            likely = int(_SCAN_MARGIN * num * scanned / len(taken)) - scanned if taken else partitions
            end = min(scanned + max(1, min(likely, _SCAN_GROWTH * scanned)), partitions)
            taken += instalments.read(range(scanned, end))
            scanned = end
        return taken[:num]

    def first[T](self: RDD[T]) -> T:
        for record in self.take(1):
            return record
        raise errors.empty_rdd("first")

    def isEmpty(self: RDD[Any]) -> bool:
        return not self.take(1)

    def top[T](self: RDD[T], num: int, key: Key = None) -> list[T]:
        """The greatest, greatest first."""
        return _extremes(self, heapq.nlargest, num, key)

    def takeOrdered[T](self: RDD[T], num: int, key: Key = None) -> list[T]:
        """The least, least first."""
        if num < 0:
            raise errors.invalid_argument("num", num, "at least 0")
        return _extremes(self, heapq.nsmallest, num, key)

    def max[T](self: RDD[T], key: Key = None) -> T:
        return _reduced(self, "max", lambda records: max(records, key=key))  # type: ignore[type-var,arg-type]

    def min[T](self: RDD[T], key: Key = None) -> T:
        return _reduced(self, "min", lambda records: min(records, key=key))  # type: ignore[type-var,arg-type]

    # Folding

    def reduce[T](self: RDD[T], f: Callable[[T, T], T]) -> T:
        return _reduced(self, "reduce", functools.partial(functools.reduce, f))

    def fold[T](self: RDD[T], zeroValue: T, op: Callable[[T, T], T]) -> T:
        return self.aggregate(zeroValue, op, op)

    def aggregate[T, U](self: RDD[T], zeroValue: U, seqOp: Callable[[U, T], U], combOp: Callable[[U, U], U]) -> U:
        """`zeroValue` starts each partition, and once more the merging of their results."""
        return functools.reduce(combOp, _folded(self, zeroValue, seqOp).collect(), zeroValue)

    def treeAggregate[T, U](
        self: RDD[T], zeroValue: U, seqOp: Callable[[U, T], U], combOp: Callable[[U, U], U], depth: int = 2
    ) -> U:
        """Many partitions' results are merged by the executors, in up to `depth` levels."""
        parts = _tree(_folded(self, zeroValue, seqOp), combOp, depth)
        return functools.reduce(combOp, parts) if parts else copy.deepcopy(zeroValue)

    def treeReduce[T](self: RDD[T], f: Callable[[T, T], T], depth: int = 2) -> T:
        reduced: RDD[T] = self.mapPartitions(functools.partial(_unless_empty, functools.partial(functools.reduce, f)))
        if not (parts := _tree(reduced, f, depth)):
            raise errors.empty_rdd("treeReduce")
        return functools.reduce(f, parts)

    # By key

    def countByValue[T](self: RDD[T]) -> defaultdict[T, int]:
        totals: Counter[T] = Counter()
        for counts in self.context.runJob(self, lambda records: [Counter(records)]):
            totals.update(counts)
        return defaultdict(int, totals)

    def countByKey(self: RDD[Any]) -> defaultdict[Any, int]:
        return self.keys().countByValue()

    def reduceByKeyLocally(self: RDD[Any], func: Merge) -> dict[Any, Any]:
        pairs = self.context.runJob(self, lambda pairs: spilling.partly_combined(pairs, None, func))
        return spilling.combined_in_memory(pairs, func)

    def lookup(self: RDD[Any], key: Any) -> list[Any]:
        """The values of `key`. With a partitioner, only the key's partition is read."""
        partitioner = self.partitioner

        def values(pairs: Iterator[Any]) -> list[Any]:
            return [pair[1] for pair in pairs if pair[0] == key]

        if not partitioner:
            return self.context.runJob(self, values)
        # This process may hash the key otherwise than the executors do, so the task says where it really is.
        guess = partitioner(key)
        [(home, found)] = self.context.runJob(self, lambda pairs: [(partitioner(key), values(pairs))], [guess])
        return found if home == guess else self.context.runJob(self, values, [home])


def count_of(records: Iterable[Any]) -> int:
    counter = count()
    deque(zip(records, counter, strict=False), 0)
    return next(counter)


class _Instalments[T]:
    """Reads an RDD in several jobs. The scheduler cannot take back an earlier one's records, so this watches for it."""

    def __init__(self, rdd: RDD[T], most: int | None = None) -> None:
        def read(records: Iterator[T]) -> list[tuple[Mapping[int, int], list[T]]]:
            return [(TaskContext.running().revisions, list(islice(records, most)))]

        self._parts = rdd.mapPartitions(read).seal()
        self._revisions: Mapping[int, int] | None = None

    def read(self, partitions: Sequence[int]) -> list[T]:
        parts = self._parts.context.collect(self._parts, partitions)
        earlier, self._revisions = self._revisions, parts[0][0]
        for stage, revision in self._revisions.items():
            if earlier is not None and earlier.get(stage) != revision:
                raise errors.indeterminate_stage(stage)
        return [record for _, records in parts for record in records]


def _unless_empty[T](reduce: Callable[[Iterable[T]], T], records: Iterator[T]) -> list[T]:
    for first in records:
        return [reduce(chain([first], records))]
    return []


def _reduced[T](rdd: RDD[T], action: str, reduce: Callable[[Iterable[T]], T]) -> T:
    if not (parts := rdd.context.runJob(rdd, functools.partial(_unless_empty, reduce))):
        raise errors.empty_rdd(action)
    return reduce(parts)


def _extremes[T](rdd: RDD[T], choose: Callable[..., list[T]], num: int, key: Key) -> list[T]:
    return choose(num, rdd.context.runJob(rdd, lambda records: choose(num, records, key)), key)


def _folded[T, U](rdd: RDD[T], zero: U, fold: Callable[[U, T], U]) -> RDD[U]:
    return rdd.mapPartitions(lambda records: [functools.reduce(fold, records, zero)])


def _tree[T](results: RDD[T], merge: Merge, depth: int) -> list[T]:
    width: float = results.getNumPartitions()
    fan_in = max(2, math.ceil(width ** (1 / errors.checked_count("depth", depth))))
    while width > fan_in + width / fan_in:  # Otherwise a level costs more than it saves the driver.
        width /= fan_in
        keyed = results.mapPartitionsWithIndex(functools.partial(_keyed_by_partition, int(width)))
        results = keyed.reduceByKey(merge, int(width)).values()
    return results.collect()


def _keyed_by_partition[T](keys: int, partition: int, records: Iterator[T]) -> Iterator[tuple[int, T]]:
    return ((partition % keys, record) for record in records)


def one_ahead[T](parts: Iterator[list[T]]) -> Iterator[list[T]]:
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        fetch = inheritable_thread_target(lambda: next(parts, None))
        ahead = thread.submit(fetch)
        while (part := ahead.result()) is not None:
            ahead = thread.submit(fetch)
            yield part
