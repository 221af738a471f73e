"""ORDER BY and LIMIT."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

import numpy as np

from sqlrdd.columns.batch import Batch, coalesced
from sqlrdd.columns.sorting import Key, first_rows, may_precede, sort_order
from sqlrdd.kernels.memory import INT32, Array
from sqlrdd.operators.exchange import exchange, in_one_partition
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.run import Run
from sqlrdd.operators.spill import Intake
from sqlrdd.operators.spilled_sort import sorted_on_disk
from sqlrdd.operators.stream import Stream
from sqlrdd.plan.expressions import SortKey
from sqlrdd.plan.nodes import Columns
from sqlrdd.plan.text import limit_text, listed
from sqlrdd.rdd.task_context import TaskContext

_SAMPLES_PER_REDUCER = 100
_COPIES, _BYTES_PER_ROW = 3, 24
_UNEVENNESS = 1.5  # Of ranges that were cut by a sample.


class _Order:
    def __init__(self, run: Run, keys: Sequence[SortKey]) -> None:
        self._values = run.evaluator([key.child for key in keys])
        self._directions = [(key.descending, key.nulls_first) for key in keys]

    def values(self, batch: Batch) -> Batch:
        """The keys alone, numbered from 0."""
        return Batch(dict(enumerate(self._values(batch))), batch.length)

    def keys(self, values: Batch) -> list[Key]:
        return [Key(values.columns[index], *direction) for index, direction in enumerate(self._directions)]

    def of(self, values: Batch) -> Array:
        return sort_order(self.keys(values), values.length)

    def sorted(self, columns: Columns, batches: Iterator[Batch], task: TaskContext) -> Iterator[Batch]:
        with task.memory.reservation("ORDER BY") as memory:
            intake = Intake(batches, memory, _COPIES, _BYTES_PER_ROW)
            if not (rows := intake.whole(columns)):
                yield from (batch for batch, _ in sorted_on_disk(intake, self._values, self._directions, task))
            elif rows.length:
                yield from rows.take(self.of(self.values(rows))).pieces()


@dataclass
class Sort(Operator):
    """Partition by partition, the rows are in order."""

    child: Operator
    keys: Sequence[SortKey]
    within_partitions: bool
    ranges: int | None = None

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        stream, order = self.child.lower(run, filters), _Order(run, self.keys)
        if self.within_partitions:
            return stream.then(partial(order.sorted, self.output), split_by=stream.split_by)
        if stream.partitions > 1 or self.ranges:
            stored = exchange(run, stream)  # So that sampling does not compute the input a second time.
            memory = _UNEVENNESS * (_COPIES * stored.bytes + _BYTES_PER_ROW * stored.rows)
            reducers = self.ranges or run.reducers_for(stored.rows / 4, memory)
            if stored.rows < (2 if self.ranges else max(run.small_rows, 2)) or reducers == 1:
                stream = stored.whole()
            else:
                route = partial(_by_range, order, _bounds(run, stored.by_map(), order, reducers))
                ranges = exchange(run, stored.by_map(), reducers, route)
                stream = ranges.by_each_reducer(None) if self.ranges else ranges.by_reducer()
        return stream.then(partial(order.sorted, self.output))

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        route = None if self.within_partitions else f"shuffle by range of {listed(self.keys)}"
        return f"Sort {listed(self.keys)}", [Input(self.child, route)]


def _bounds(run: Run, stream: Stream, order: _Order, reducers: int) -> Batch:
    """The keys that cut a sample into equal parts."""
    stride = max(int(stream.work) // (_SAMPLES_PER_REDUCER * reducers), 1)
    sample = Batch.concat(run.result_stage(stream, partial(_sample, order, stride)))
    return sample.take(order.of(sample)[(np.arange(1, reducers) * sample.length - 1) // reducers]).compacted()


def _sample(order: _Order, stride: int, batches: Iterator[Batch]) -> Iterator[Batch]:
    return (order.values(batch.take(np.arange(0, batch.length, stride, dtype=INT32))).compacted() for batch in batches)


def _by_range(order: _Order, bounds: Batch, batch: Batch) -> list[Array]:
    """Sorts the bounds in among the rows, and cuts where they land. A row equal to a bound comes before it."""
    rows = order.of(Batch.concat([order.values(batch), bounds]))
    cuts = [-1, *np.flatnonzero(rows >= batch.length).tolist(), len(rows)]
    return [rows[start + 1 : end] for start, end in pairwise(cuts)]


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
        cut = partial(_top, _Order(run, self.keys)) if self.keys else _slice
        if stream.partitions > 1 and end is not None:
            stream = stream.then(partial(cut, 0, end))
        return in_one_partition(run, stream).then(partial(cut, self.offset, end))

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        limit = limit_text(self.count, self.offset)
        line = f"TopN {limit} by {listed(self.keys)}" if self.keys else f"Limit {limit}"
        return line, [Input(self.child, "limit each partition, then gather")]


def _slice(start: int, end: int | None, batches: Iterator[Batch], task: TaskContext) -> Iterator[Batch]:
    seen = 0
    while (end is None or seen < end) and (batch := next(batches, None)):
        if seen + batch.length > start:
            yield batch.slice(max(start - seen, 0), batch.length if end is None else end - seen)
        seen += batch.length


def _top(order: _Order, start: int, end: int, batches: Iterator[Batch], task: TaskContext) -> Iterator[Batch]:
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
                yield from _slice(start, end, order.sorted((), chain([top], coming), task), task)
                return
        if top and top.length > start:
            yield from top.slice(start, end).pieces()
