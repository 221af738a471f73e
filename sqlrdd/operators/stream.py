"""An RDD of batches, with what the planner knows about it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from sqlrdd.columns.batch import BATCH_ROWS, Batch, coalesced
from sqlrdd.plan.expressions import Ids
from sqlrdd.rdd.context import SparkContext
from sqlrdd.rdd.dependencies import Dependency, NarrowDependency, OneToOneDependency
from sqlrdd.rdd.rdd import RDD
from sqlrdd.rdd.task_context import Part, TaskContext

Step = Callable[[Iterator[Batch], TaskContext], Iterable[Batch]]


class BatchRDD(RDD[Batch]):
    """No batch that it yields is empty."""

    reentrant = True

    def __init__(
        self,
        context: SparkContext,
        dependencies: Sequence[Dependency],
        partitions: int,
        batches: Callable[[int, TaskContext], Iterable[Batch]],
    ) -> None:
        super().__init__(context, dependencies, partitions)
        self._batches = batches

    def compute(self, partition: int, task: TaskContext) -> Iterator[Batch]:
        return (batch for batch in self._batches(partition, task) if batch.length)


class KeyRange(NamedTuple):
    """A partition's share of the values of a column of integers. The next partition's starts where it ends."""

    column: int
    low: int
    high: int


@dataclass(frozen=True)
class Stream:
    """It has at least one partition."""

    rdd: RDD[Batch]
    work: float
    """About how many rows its stage goes through."""
    split_by: Ids | None = None
    """Rows that agree on these columns are in the same partition."""
    counts: Sequence[int] = ()
    """The rows in each partition, if they are known."""
    is_cheap: bool = False
    """Whether computing it again gives the same rows, for less than storing them would cost."""
    ranges: Sequence[KeyRange] = ()
    """If that is how it is split."""

    @property
    def partitions(self) -> int:
        return self.rdd.getNumPartitions()

    @property
    def is_empty(self) -> bool:
        """Whether it is known to be."""
        return bool(self.counts) and not any(self.counts)

    def keeps_together(self, columns: Ids) -> bool:
        return self.partitions == 1 or (self.split_by is not None and self.split_by <= columns)

    def then(self, step: Step, also: Sequence[Dependency] = (), split_by: Ids | None = None) -> Stream:
        """A narrow transformation, which may read other shuffles besides."""
        dependencies = [OneToOneDependency(self.rdd), *also]
        rdd = BatchRDD(self.rdd.context, dependencies, self.partitions, partial(_apply, step, self.rdd))
        return Stream(rdd, self.work, split_by, ranges=self.ranges if split_by is self.split_by else ())


def _apply(step: Step, parent: RDD[Batch], partition: int, task: TaskContext) -> Iterable[Batch]:
    return step(parent.iterator(partition, task), task)


def nothing(context: SparkContext) -> Stream:
    return Stream(BatchRDD(context, [], 1, partial(_chained, [[]])), 0, counts=[0])


def merged(streams: Sequence[Stream], most: int) -> Stream:
    """The partitions of all `streams` in order, with neighbours joined up until there are at most `most`."""
    if len(streams) == 1 and streams[0].partitions <= most:
        return streams[0]
    parts = [(stream.rdd, partition) for stream in streams for partition in range(stream.partitions)]
    count = min(most, len(parts))
    shares = [parts[len(parts) * share // count : len(parts) * (share + 1) // count] for share in range(count)]
    dependencies = [NarrowDependency(stream.rdd) for stream in streams]
    rdd = BatchRDD(streams[0].rdd.context, dependencies, count, partial(_chained, shares))
    return Stream(rdd, sum(stream.work for stream in streams))


def _chained(shares: list[list[tuple[RDD[Batch], int]]], partition: int, task: TaskContext) -> Iterator[Batch]:
    return coalesced((batch for share in shares[partition] for batch in _as_if_alone(*share, task)), BATCH_ROWS // 16)


def _as_if_alone(rdd: RDD[Batch], partition: int, task: TaskContext) -> Iterator[Batch]:
    """The partition's random values are those that it would have in a task of its own."""
    own, outer = Part(partition), task.part
    task.part = own
    for batch in rdd.iterator(partition, task):
        task.part = outer
        yield batch
        task.part = own
    task.part = outer
