# mypy: disable-error-code="misc"
"""Transformations by key. None shuffles an RDD that is already partitioned as it needs."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from sqlrdd.errors import core as errors
from sqlrdd.rdd import shuffle, spilling
from sqlrdd.rdd.dependencies import NarrowDependency, OneToOneDependency, check_combinable, narrow_lineage
from sqlrdd.rdd.partitioner import KeyRanges, Partitioner, portable_hash, sample_keys
from sqlrdd.rdd.shuffle import Pair
from sqlrdd.rdd.spilling import Groups, Merge, ResultIterable
from sqlrdd.rdd.task_context import TaskContext

if TYPE_CHECKING:
    from sqlrdd.rdd.rdd import RDD


Hash = Callable[[Any], int]
Function = Callable[[Any], Any]

_SAMPLED_KEYS_PER_RANGE = 200
_GROWTH_LIMIT = 256
_NO_MATCH = (None,)


class Pairs:
    def keys(self: RDD[Any]) -> RDD[Any]:
        return self.mapPartitionsWithIndex(lambda _, pairs: (pair[0] for pair in pairs))

    def values(self: RDD[Any]) -> RDD[Any]:
        return self.mapPartitionsWithIndex(lambda _, pairs: (pair[1] for pair in pairs))

    def mapValues(self: RDD[Any], f: Function) -> RDD[Any]:
        return self.mapPartitionsWithIndex(lambda _, pairs: ((pair[0], f(pair[1])) for pair in pairs), True)

    def flatMapValues(self: RDD[Any], f: Callable[[Any], Iterable[Any]]) -> RDD[Any]:
        return self.mapPartitionsWithIndex(lambda _, pairs: ((pair[0], x) for pair in pairs for x in f(pair[1])), True)

    def partitionBy(self: RDD[Any], numPartitions: int | None, partitionFunc: Hash = portable_hash) -> RDD[Any]:
        return _partitioned(self, _partitioner([self], numPartitions, partitionFunc))

    # Combining

    def combineByKey(
        self: RDD[Any],
        createCombiner: Function | None,
        mergeValue: Merge,
        mergeCombiners: Merge,
        numPartitions: int | None = None,
        partitionFunc: Hash = portable_hash,
    ) -> RDD[Any]:
        """Each map task combines its own values first, so one record for each of its keys is shuffled."""
        partly = self.mapPartitions(partial(spilling.partly_combined, create=createCombiner, merge=mergeValue), True)
        shuffled = partly.partitionBy(numPartitions, partitionFunc)
        return shuffled.mapPartitions(partial(spilling.combined, merge=mergeCombiners), True)

    def reduceByKey(
        self: RDD[Any], func: Merge, numPartitions: int | None = None, partitionFunc: Hash = portable_hash
    ) -> RDD[Any]:
        return self.combineByKey(None, func, func, numPartitions, partitionFunc)

    def aggregateByKey(
        self: RDD[Any],
        zeroValue: Any,
        seqFunc: Merge,
        combFunc: Merge,
        numPartitions: int | None = None,
        partitionFunc: Hash = portable_hash,
    ) -> RDD[Any]:
        """Each key starts from its own copy of `zeroValue`."""
        shared = copy.deepcopy(zeroValue) is zeroValue

        def create(value: Any) -> Any:
            return seqFunc(zeroValue if shared else copy.deepcopy(zeroValue), value)

        return self.combineByKey(create, seqFunc, combFunc, numPartitions, partitionFunc)

    def foldByKey(
        self: RDD[Any],
        zeroValue: Any,
        func: Merge,
        numPartitions: int | None = None,
        partitionFunc: Hash = portable_hash,
    ) -> RDD[Any]:
        return self.aggregateByKey(zeroValue, func, func, numPartitions, partitionFunc)

    def distinct[T](self: RDD[T], numPartitions: int | None = None) -> RDD[T]:
        return _as_keys(self).reduceByKey(lambda first, _: first, numPartitions).keys()

    # Grouping

    def groupByKey(self: RDD[Any], numPartitions: int | None = None, partitionFunc: Hash = portable_hash) -> RDD[Any]:
        """Each key with a ResultIterable of its values, which stay on disk if they are too many to hold."""
        partitioner = _partitioner([self], numPartitions, partitionFunc)
        return _cogrouped([self], partitioner, lambda groups: zip(groups, map(ResultIterable, groups.values())))  # noqa: B905

    def groupBy(
        self: RDD[Any], f: Function, numPartitions: int | None = None, partitionFunc: Hash = portable_hash
    ) -> RDD[Any]:
        return self.keyBy(f).groupByKey(numPartitions, partitionFunc)

    def cogroup(self: RDD[Any], other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return _matched([self, other], numPartitions, _side_by_side)

    def groupWith(self: RDD[Any], other: RDD[Any], *others: RDD[Any]) -> RDD[Any]:
        return _matched([self, other, *others], None, _side_by_side)

    def join(self: RDD[Any], other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return _matched([self, other], numPartitions, partial(_joined, (), False))

    def leftOuterJoin(self: RDD[Any], other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return _matched([self, other], numPartitions, partial(_joined, _NO_MATCH, False))

    def rightOuterJoin(self: RDD[Any], other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return _matched([self, other], numPartitions, partial(_joined, (), True))

    def fullOuterJoin(self: RDD[Any], other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return _matched([self, other], numPartitions, partial(_joined, _NO_MATCH, True))

    def subtractByKey(self: RDD[Any], other: RDD[Any], numPartitions: int | None = None) -> RDD[Any]:
        return _matched([self, other], numPartitions, _unmatched)

    def subtract[T](self: RDD[T], other: RDD[T], numPartitions: int | None = None) -> RDD[T]:
        """The records that `other` lacks, repeats included."""
        return _matched([_as_keys(self), _as_keys(other)], numPartitions, _unmatched).keys()

    def intersection[T](self: RDD[T], other: RDD[T]) -> RDD[T]:
        """The records that both have, without repeats."""
        return _matched([_as_keys(self), _as_keys(other)], None, _common).keys()

    # Sorting

    def sortByKey(
        self: RDD[Any], ascending: bool = True, numPartitions: int | None = None, keyfunc: Function | None = None
    ) -> RDD[Any]:
        """Stable. For more than one partition, it first runs a job that samples the keys to choose their ranges."""
        count = _partitioner([self], numPartitions, portable_hash).numPartitions
        if count == 1:
            return _sorted(self.coalesce(1) if self.getNumPartitions() > 1 else self, keyfunc, ascending)
        least = -(-_SAMPLED_KEYS_PER_RANGE * count // max(self.getNumPartitions(), 1))
        samples = self.context.runJob(self, lambda pairs: [sample_keys(pairs, least, keyfunc)])
        ranges = KeyRanges(samples, count, keyfunc, ascending)
        return self.repartitionAndSortWithinPartitions(count, ranges, ascending, keyfunc)

    def sortBy[T](self: RDD[T], keyfunc: Function, ascending: bool = True, numPartitions: int | None = None) -> RDD[T]:
        return self.keyBy(keyfunc).sortByKey(ascending, numPartitions).values()

    def repartitionAndSortWithinPartitions(
        self: RDD[Any],
        numPartitions: int | None = None,
        partitionFunc: Hash = portable_hash,
        ascending: bool = True,
        keyfunc: Function | None = None,
    ) -> RDD[Any]:
        return _sorted(self.partitionBy(numPartitions, partitionFunc), keyfunc, ascending)


def _partitioner(rdds: Sequence[RDD[Any]], count: int | None, function: Hash) -> Partitioner:
    if count is None:
        count = rdds[0].context.configured_parallelism or _inferred_count(rdds)
    return Partitioner(errors.checked_count("numPartitions", count), function)


def _inferred_count(rdds: Sequence[RDD[Any]]) -> int:
    """As many as the inputs have together, like PySpark. But there a loop of joins or unions doubles it for ever."""
    total = max(1, sum(rdd.getNumPartitions() for rdd in rdds))
    if total <= _GROWTH_LIMIT:
        return total
    lineage = [each for rdd in rdds for each in narrow_lineage(rdd.mapPartitions(iter).seal())]
    starts = [rdd for rdd in lineage if not any(isinstance(each, NarrowDependency) for each in rdd.dependencies)]
    return min(total, max(_GROWTH_LIMIT, *(rdd.getNumPartitions() for rdd in starts)))


def _partitioned(rdd: RDD[Any], partitioner: Partitioner) -> RDD[Any]:
    return rdd if rdd.partitioner == partitioner else shuffle.by_key(rdd, partitioner)


def _as_keys(rdd: RDD[Any]) -> RDD[Any]:
    return rdd.mapPartitionsWithIndex(lambda _, records: ((record, None) for record in records))


def _sorted(rdd: RDD[Any], keyfunc: Function | None, ascending: bool) -> RDD[Any]:
    return rdd.mapPartitions(partial(spilling.sorted_by_key, keyfunc=keyfunc, ascending=ascending), True)


def _matched(rdds: Sequence[RDD[Any]], count: int | None, pairs_of: Callable[..., Iterable[Pair]]) -> RDD[Any]:
    check_combinable(*rdds)
    shared = rdds[0].partitioner
    if shared and count in (None, shared.numPartitions) and all(rdd.partitioner == shared for rdd in rdds):
        return _cogrouped(rdds, shared, pairs_of)
    return _cogrouped(rdds, _partitioner(rdds, count, portable_hash), pairs_of)


def _cogrouped(rdds: Sequence[RDD[Any]], partitioner: Partitioner, pairs_of: Callable[..., Iterable[Pair]]) -> RDD[Any]:
    """`pairs_of` is given each RDD's values by key."""
    sides = [_partitioned(rdd, partitioner) for rdd in rdds]

    def compute(partition: int, task: TaskContext) -> Iterator[Pair]:
        parts = spilling.grouped([side.iterator(partition, task) for side in sides])
        return chain.from_iterable(pairs_of(*groups) for groups in parts)

    dependencies = list(map(OneToOneDependency, sides))
    return rdds[0].derive("CoGroupedRDD", dependencies, partitioner.numPartitions, compute, partitioner)


def _side_by_side(*sides: Groups) -> Iterator[Pair]:
    for key in dict.fromkeys(chain(*sides)):
        yield key, tuple([ResultIterable(groups.get(key, [])) for groups in sides])


def _joined(unmatched: Sequence[None], keep_right: bool, left: Groups, right: Groups) -> Iterator[Pair]:
    partners = right.get
    joined = ((key, (x, y)) for key, values in left.items() for x in values for y in partners(key, unmatched))
    if not keep_right:
        return joined
    return chain(joined, ((key, (None, y)) for key, values in right.items() if key not in left for y in values))


def _unmatched(left: Groups, right: Groups) -> Iterator[Pair]:
    return ((key, value) for key, values in left.items() if key not in right for value in values)


def _common(left: Groups, right: Groups) -> Iterator[Pair]:
    return ((key, None) for key in left if key in right)
