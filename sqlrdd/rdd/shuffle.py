"""Shuffles of Python objects. A block is one pickled batch; pairs travel as a list of keys and a list of values."""

from __future__ import annotations

import pickle
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from sqlrdd.errors import core as errors
from sqlrdd.rdd.dependencies import Block, ShuffleDependency
from sqlrdd.rdd.partitioner import Partitioner
from sqlrdd.rdd.records import BATCH_BYTES, batches, memory_share, sized_batches
from sqlrdd.rdd.serialization import dumps_records
from sqlrdd.rdd.task_context import TaskContext

if TYPE_CHECKING:
    from sqlrdd.rdd.rdd import RDD

Pair = tuple[Any, Any]
Columns = tuple[list[Any], list[Any]]


def by_key(rdd: RDD[Any], partitioner: Partitioner) -> RDD[Any]:
    def write(_: int, pairs: Iterator[Pair]) -> Iterator[Block]:
        for reducer, columns in scattered(pairs, partitioner.of_each, partitioner.numPartitions):
            yield Block(reducer, len(columns[0]), [dumps_records(columns)])

    return _shuffled(rdd, partitioner.numPartitions, write, pairs_in, partitioner)


def evenly(rdd: RDD[Any], reducers: int) -> RDD[Any]:
    """Deals the records out in turn. Each map task starts at another reducer, or the first would get the most."""
    maps = rdd.getNumPartitions()

    def write(partition: int, records: Iterator[Any]) -> Iterator[Block]:
        turn = partition * reducers // maps if maps < reducers else partition
        for batch, _ in sized_batches(records, _held_for(reducers)):
            for first in range(min(reducers, len(batch))):
                hand = batch[first::reducers]
                yield Block((turn + first) % reducers, len(hand), [dumps_records(hand)])
            turn += len(batch)

    return _shuffled(rdd, reducers, write, chain.from_iterable, None)


def in_place(rdd: RDD[Any]) -> tuple[ShuffleDependency, Callable[[int, TaskContext], Iterator[Any]]]:
    """A shuffle that leaves each record in its partition, and how to read one back."""

    def write(records: Iterator[Any], task: TaskContext) -> Iterator[Block]:
        return (Block(task.partitionId(), len(batch), [dumps_records(batch)]) for batch in batches(records))

    shuffle = ShuffleDependency(rdd, rdd.getNumPartitions(), write, checksummed=True, pool_only=True)

    def read(partition: int, task: TaskContext) -> Iterator[Any]:
        only = range(partition, partition + 1)
        return chain.from_iterable(map(pickle.loads, task.read_shuffle(shuffle, only, only)))

    return shuffle, read


def scattered(
    pairs: Iterable[Pair], route: Callable[[Sequence[Any]], list[int]], targets: int
) -> Iterator[tuple[int, Columns]]:
    """The pairs in batches, each for one of the `targets` that `route` gives their keys."""
    keys: defaultdict[int, list[Any]] = defaultdict(list)
    values: defaultdict[int, list[Any]] = defaultdict(list)
    held, enough = 0, _held_for(targets)
    for batch, size in sized_batches(pairs, min(enough, BATCH_BYTES)):
        batch_keys, batch_values = _columns(batch)
        chosen = route(batch_keys)
        deque(map(list.append, map(keys.__getitem__, chosen), batch_keys), 0)  # A loop that runs in C.
        deque(map(list.append, map(values.__getitem__, chosen), batch_values), 0)
        if (held := held + size) >= enough:
            yield from ((target, (keys.pop(target), values.pop(target))) for target in list(keys))
            held = 0
    yield from ((target, (keys[target], values[target])) for target in keys)


def pairs_in(batches: Iterable[Columns]) -> Iterator[Pair]:
    return chain.from_iterable(zip(*columns, strict=True) for columns in batches)


def _columns(pairs: list[Pair]) -> Columns:
    try:
        return [key for key, _ in pairs], [value for _, value in pairs]
    except TypeError, ValueError:
        return _columns(list(map(as_pair, pairs)))


def as_pair(record: Any) -> Pair:
    """Too slow for every record, but it makes a better message than Python's."""
    try:
        key, value = record
    except TypeError, ValueError:
        raise errors.not_a_pair(record) from None
    return key, value


def _held_for(targets: int) -> int:
    return min(targets * BATCH_BYTES, memory_share(TaskContext.running()))


def _shuffled(
    rdd: RDD[Any],
    reducers: int,
    write: Callable[[int, Iterator[Any]], Iterator[Block]],
    records_in: Callable[[Iterable[Any]], Iterator[Any]],
    partitioner: Partitioner | None,
) -> RDD[Any]:
    shuffle = ShuffleDependency(rdd.mapPartitionsWithIndex(write), reducers, _blocks, checksummed=True, pool_only=True)

    def read(reducer: int, task: TaskContext) -> Iterator[Any]:
        return records_in(map(pickle.loads, task.read_shuffle(shuffle, range(reducer, reducer + 1))))

    return rdd.derive("ShuffledRDD", [shuffle], reducers, read, partitioner)


def _blocks(blocks: Iterator[Block], task: TaskContext) -> Iterator[Block]:
    return blocks
