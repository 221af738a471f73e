"""ORDER BY and LIMIT."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, chain, pairwise

from sqlrdd.columns.batch import Batch, coalesced
from sqlrdd.columns.sorting import first_rows, may_precede
from sqlrdd.operators.exchange import in_one_partition
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.ranges import Order, range_exchange
from sqlrdd.operators.run import Run
from sqlrdd.operators.spill import Intake
from sqlrdd.operators.spilled_sort import sorted_on_disk
from sqlrdd.operators.stream import BatchRDD, Stream
from sqlrdd.plan.expressions import SortKey
from sqlrdd.plan.nodes import Columns
from sqlrdd.plan.text import limit_text, listed
from sqlrdd.rdd.dependencies import NarrowDependency
from sqlrdd.rdd.rdd import RDD
from sqlrdd.rdd.task_context import TaskContext

_COPIES, _BYTES_PER_ROW = 3, 24


def _sorted(order: Order, columns: Columns, batches: Iterator[Batch], task: TaskContext) -> Iterator[Batch]:
    with task.memory.reservation("ORDER BY") as memory:
        intake = Intake(batches, memory, _COPIES, _BYTES_PER_ROW)
        if not (rows := intake.whole(columns)):
            yield from (batch for batch, _ in sorted_on_disk(intake, order.evaluator, order.directions, task))
        elif rows.length:
            yield from rows.take(order.of(order.values(rows))).pieces()


@dataclass
class Sort(Operator):
    """Partition by partition, the rows are in order."""

    child: Operator
    keys: Sequence[SortKey]
    within_partitions: bool
    ranges: int | None = None

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        stream, order = self.child.lower(run, filters), Order(run, self.keys)
        if not self.within_partitions and (stream.partitions > 1 or self.ranges):
            ranges = range_exchange(run, stream, order, (_COPIES, _BYTES_PER_ROW), self.ranges)
            stream = ranges.by_each_reducer(None) if self.ranges else ranges.by_reducer()
        split_by = stream.split_by if self.within_partitions else None
        return replace(stream.then(partial(_sorted, order, self.output), split_by=split_by), counts=stream.counts)

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        route = None if self.within_partitions else f"shuffle by range of {listed(self.keys)}"
        return f"Sort {listed(self.keys)}", [Input(self.child, route)]


@dataclass
class Limit(Operator):
    """With `keys`, the first rows in that order: no more than those are ever kept or sorted."""

    child: Operator
    count: int | None
    offset: int
    keys: Sequence[SortKey] = ()

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        stream = self.child.lower(run, ())
        end = None if self.count is None else self.offset + self.count
        if stream.counts and not self.keys:
            return in_one_partition(run, _stretch(stream, self.offset, end))
        cut = partial(_top, Order(run, self.keys)) if self.keys else _slice
        if stream.partitions > 1 and end is not None:
            stream = stream.then(partial(cut, 0, end))
        return in_one_partition(run, stream).then(partial(cut, self.offset, end))

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        limit = limit_text(self.count, self.offset)
        line = f"TopN {limit} by {listed(self.keys)}" if self.keys else f"Limit {limit}"
        return line, [Input(self.child, "limit each partition, then gather")]


def _stretch(stream: Stream, start: int, end: int | None) -> Stream:
    """Where the size of each partition is known, those outside the wanted rows are not even computed."""
    firsts = list(accumulate(stream.counts, initial=0))
    cuts = [
        (partition, max(start - first, 0), None if end is None else end - first)
        for partition, (first, after) in enumerate(pairwise(firsts))
        if start < after and (end is None or first < end)
    ] or [(0, 0, 0)]
    rdd = BatchRDD(stream.rdd.context, [NarrowDependency(stream.rdd)], len(cuts), partial(_cut, stream.rdd, cuts))
    return Stream(rdd, sum(stream.counts[partition] for partition, _, _ in cuts))


def _cut(rdd: RDD[Batch], cuts: list[tuple[int, int, int | None]], index: int, task: TaskContext) -> Iterator[Batch]:
    partition, start, end = cuts[index]
    return _slice(start, end, rdd.iterator(partition, task), task)


def _slice(start: int, end: int | None, batches: Iterator[Batch], task: TaskContext) -> Iterator[Batch]:
    seen = 0
    while (end is None or seen < end) and (batch := next(batches, None)):
        if seen + batch.length > start:
            yield batch.slice(max(start - seen, 0), batch.length if end is None else end - seen)
        seen += batch.length


def _top(order: Order, start: int, end: int, batches: Iterator[Batch], task: TaskContext) -> Iterator[Batch]:
    def best(rows: Batch) -> Batch:
        return rows.take(first_rows(order.keys(order.values(rows)), rows.length, end)).compacted()

    def contenders() -> Iterator[Batch]:
        """Once there are enough rows, one that comes after the last of them need not be looked at again."""
        for batch in batches:
            if top and top.length == end > 0:
                last = order.values(top.slice(end - 1, end)).columns[0]
                batch = batch.take(may_precede(order.keys(order.values(batch))[0], last))
            if batch.length:
                yield batch

    top: Batch | None = None
    with task.memory.reservation("ORDER BY") as memory:
        for batch in (coming := coalesced(contenders(), rows=end)):
            top = best(Batch.concat([top, best(batch)])) if top else best(batch)
            if not memory.try_resize(_COPIES * top.nbytes):
                memory.resize(0)
                yield from _slice(start, end, _sorted(order, (), chain([top], coming), task), task)
                return
        if top and top.length > start:
            yield from top.slice(start, end).pieces()
