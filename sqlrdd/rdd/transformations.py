# mypy: disable-error-code="misc"
"""Transformations that need no key.

A user's function is called from a generator and never by `map`, which would take its StopIteration for the end.
"""

from __future__ import annotations

import shlex
import subprocess
import threading
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, chain, count, zip_longest
from typing import IO, TYPE_CHECKING, Any

from sqlrdd.errors import core as errors
from sqlrdd.rdd import shuffle
from sqlrdd.rdd.actions import count_of
from sqlrdd.rdd.barrier import RDDBarrier
from sqlrdd.rdd.dependencies import NarrowDependency, OneToOneDependency, check_combinable
from sqlrdd.rdd.records import SpillFile, batches_to_hold, memory_share
from sqlrdd.rdd.task_context import TaskContext

if TYPE_CHECKING:
    from sqlrdd.rdd.rdd import RDD


class Transformations:
    def mapPartitions[T, U](
        self: RDD[T], f: Callable[[Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        return self.mapPartitionsWithIndex(lambda _, records: f(records), preservesPartitioning)

    def mapPartitionsWithSplit[T, U](
        self: RDD[T], f: Callable[[int, Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        warnings.warn("mapPartitionsWithSplit is now called mapPartitionsWithIndex", FutureWarning, stacklevel=2)
        return self.mapPartitionsWithIndex(f, preservesPartitioning)

    def map[T, U](self: RDD[T], f: Callable[[T], U], preservesPartitioning: bool = False) -> RDD[U]:
        return self.mapPartitionsWithIndex(lambda _, records: (f(x) for x in records), preservesPartitioning)

    def flatMap[T, U](self: RDD[T], f: Callable[[T], Iterable[U]], preservesPartitioning: bool = False) -> RDD[U]:
        return self.mapPartitionsWithIndex(
            lambda _, records: chain.from_iterable(f(x) for x in records), preservesPartitioning
        )

    def filter[T](self: RDD[T], f: Callable[[T], Any]) -> RDD[T]:
        return self.mapPartitionsWithIndex(lambda _, records: (x for x in records if f(x)), True)

    def keyBy[T, U](self: RDD[T], f: Callable[[T], U]) -> RDD[tuple[U, T]]:
        return self.mapPartitionsWithIndex(lambda _, records: ((f(x), x) for x in records))

    def glom[T](self: RDD[T]) -> RDD[list[T]]:
        """Each partition as one list."""
        return self.mapPartitionsWithIndex(lambda _, records: [list(records)])

    def pipe(self: RDD[Any], command: str, env: Mapping[str, str] | None = None, checkCode: bool = False) -> RDD[str]:
        """The lines that `command` prints when it is fed a partition, a record to a line. No shell reads `command`."""
        return self.mapPartitions(lambda records: _piped(records, command, env or {}, checkCode))

    def barrier[T](self: RDD[T]) -> RDDBarrier[T]:
        return RDDBarrier(self)

    # Other partitions

    def union[T, U](self: RDD[T], other: RDD[U]) -> RDD[T | U]:
        return self.context.union([self, other])  # type: ignore[list-item]

    def __add__[T, U](self: RDD[T], other: RDD[U]) -> RDD[T | U]:
        return self.union(other) if isinstance(other, Transformations) else NotImplemented

    def coalesce[T](self: RDD[T], numPartitions: int, shuffle: bool = False) -> RDD[T]:
        """Without `shuffle`, neighbouring partitions are joined, so their number cannot grow."""
        if shuffle:
            return self.repartition(numPartitions)
        before = self.getNumPartitions()
        after = min(errors.checked_count("numPartitions", numPartitions), before)

        def joined(partition: int, task: TaskContext) -> Iterator[T]:
            parts = range(partition * before // after, (partition + 1) * before // after)
            return chain.from_iterable(self.iterator(part, task) for part in parts)

        return self.derive("CoalescedRDD", [NarrowDependency(self)], after, joined)

    def repartition[T](self: RDD[T], numPartitions: int) -> RDD[T]:
        return shuffle.evenly(self, errors.checked_count("numPartitions", numPartitions))

    def cartesian[T, U](self: RDD[T], other: RDD[U]) -> RDD[tuple[T, U]]:
        check_combinable(self, other)
        width = other.getNumPartitions()

        def product(partition: int, task: TaskContext) -> Iterator[tuple[T, U]]:
            rights = _replayable(other.iterator(partition % width, task), task)
            return ((x, y) for x in self.iterator(partition // width, task) for batch in rights() for y in batch)

        dependencies = [NarrowDependency(self), NarrowDependency(other)]
        return self.derive("CartesianRDD", dependencies, self.getNumPartitions() * width, product)

    def zip[T, U](self: RDD[T], other: RDD[U]) -> RDD[tuple[T, U]]:
        """Both must have as many partitions, and as many records in each."""
        check_combinable(self, other)
        if self.getNumPartitions() != other.getNumPartitions():
            raise errors.cannot_zip(f"{self.getNumPartitions()} and {other.getNumPartitions()} partitions")

        def zipped(partition: int, task: TaskContext) -> Iterator[Any]:
            missing = object()
            for pair in zip_longest(self.iterator(partition, task), other.iterator(partition, task), fillvalue=missing):
                if pair[0] is missing or pair[1] is missing:
                    raise errors.cannot_zip(f"different numbers of records in partition {partition}")
                yield pair

        dependencies = [OneToOneDependency(self), OneToOneDependency(other)]
        return self.derive("ZippedRDD", dependencies, self.getNumPartitions(), zipped)

    def zipWithIndex[T](self: RDD[T]) -> RDD[tuple[T, int]]:
        """Runs a job that counts all the partitions but the last."""
        before_last = range(self.getNumPartitions() - 1)
        counts = self.context.runJob(self, lambda records: [count_of(records)], before_last) if before_last else []
        starts = [0, *accumulate(counts)]

        def indexed(partition: int, records: Iterator[T]) -> Iterator[tuple[T, int]]:
            indexes = count(starts[partition])
            yield from zip(records, indexes, strict=False)
            if partition < len(counts) and next(indexes) != starts[partition + 1]:
                raise errors.count_changed(partition)

        return self.mapPartitionsWithIndex(indexed)

    def zipWithUniqueId[T](self: RDD[T]) -> RDD[tuple[T, int]]:
        """Partition k of n counts k, k + n, k + 2n and so on, which needs no job."""
        step = self.getNumPartitions()
        return self.mapPartitionsWithIndex(lambda partition, records: zip(records, count(partition, step)))


def union[T](rdds: Sequence[RDD[T]]) -> RDD[T]:
    """RDDs that share a partitioner keep it, and their partitions are joined pairwise. Others are put end to end."""
    check_combinable(first := rdds[0], *rdds)
    if first.partitioner and all(rdd.partitioner == first.partitioner for rdd in rdds):

        def side_by_side(partition: int, task: TaskContext) -> Iterator[T]:
            return chain.from_iterable(rdd.iterator(partition, task) for rdd in rdds)

        dependencies, partitions = list(map(OneToOneDependency, rdds)), first.getNumPartitions()
        return first.derive("PartitionerAwareUnionRDD", dependencies, partitions, side_by_side, first.partitioner)
    starts = [0, *accumulate(rdd.getNumPartitions() for rdd in rdds)]

    def end_to_end(partition: int, task: TaskContext) -> Iterator[T]:
        owner = bisect_right(starts, partition) - 1
        return rdds[owner].iterator(partition - starts[owner], task)

    return first.derive("UnionRDD", list(map(NarrowDependency, rdds)), starts[-1], end_to_end)


def _replayable[T](records: Iterator[T], task: TaskContext) -> Callable[[], Iterable[list[T]]]:
    """A function that gives the records in batches, as often as it is called."""
    held: list[T] = []
    size, parts = 0, batches_to_hold(records, memory_share(task))
    for batch, batch_size in parts:
        held += batch
        if not task.memory.admits(size := size + batch_size, memory_share(task)):
            spill = SpillFile(task)
            places = [spill.write(batch) for batch, _ in parts]
            return lambda: chain([held], map(spill.read, places))
    return lambda: (held,)


def _piped(records: Iterator[Any], command: str, env: Mapping[str, str], check: bool) -> Iterator[str]:
    failures: list[BaseException] = []

    def feed(pipe: IO[bytes]) -> None:
        try:
            with suppress(BrokenPipeError), pipe:  # A command such as `head` need not read everything.
                pipe.writelines(str(record).rstrip("\n").encode() + b"\n" for record in records)
        except BaseException as error:
            failures.append(error)

    process = subprocess.Popen(shlex.split(command), env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout
    feeder = threading.Thread(target=feed, args=[process.stdin], daemon=True)
    feeder.start()
    try:
        for line in process.stdout:
            yield line.rstrip(b"\n").decode()
    except BaseException:
        process.kill()
        raise
    finally:
        process.stdout.close()
        process.wait()
        feeder.join()
    if failures:
        raise failures[0]
    if check and process.returncode:
        raise errors.pipe_failed(command, process.returncode)
