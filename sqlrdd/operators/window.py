"""Window functions: the rows of each window partition meet in one task, which sorts them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate

import numpy as np

from sqlrdd.columns.batch import Batch
from sqlrdd.columns.sorting import Key, sort_order
from sqlrdd.kernels.gather import flat, take
from sqlrdd.kernels.grouping import Grouping
from sqlrdd.kernels.memory import Array
from sqlrdd.kernels.vector import Strings, Vector
from sqlrdd.operators.exchange import hash_exchange, in_one_partition, key_columns
from sqlrdd.operators.frames import Places
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.ranges import Order, range_exchange
from sqlrdd.operators.run import Run
from sqlrdd.operators.sliding import nth_of_frames, reduce_frames
from sqlrdd.operators.spill import Intake
from sqlrdd.operators.spilled_window import SpilledWindows
from sqlrdd.operators.stream import BatchRDD, Stream
from sqlrdd.plan.expressions import Alias, Attribute, Expr, Reduce, SortKey, reads_of
from sqlrdd.plan.text import listed, window_text
from sqlrdd.plan.windows import Edge, Framed, Measure, Nth, Peers, Place, Reaching, Rows
from sqlrdd.rdd.dependencies import OneToOneDependency
from sqlrdd.rdd.memory import Reservation
from sqlrdd.rdd.rdd import RDD
from sqlrdd.rdd.task_context import TaskContext

_BYTES_PER_ROW_AND_FUNCTION = 40


@dataclass
class Window(Operator):
    child: Operator
    partition: Sequence[Expr]
    order: Sequence[SortKey]
    columns: Sequence[Alias]

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        keys = reads_of(key for key in self.partition if isinstance(key, Attribute))
        stream = self.child.lower(run, [each for each in filters if each.column in keys])
        if not self.partition and stream.partitions > 1 and self._only_ranks:
            return self._ranked_in_ranges(run, stream)
        if not self.partition:
            stream = in_one_partition(run, stream)
        elif not stream.keeps_together(keys):
            shuffled = hash_exchange(run, stream, self.partition, run.reducers_for(self.rows))
            stream = shuffled.by_reducer(key_columns(self.partition))
        return stream.then(_Windows(run, self), split_by=stream.split_by)

    @property
    def _only_ranks(self) -> bool:
        places = [c.child.measure for c in self.columns if isinstance(c.child, Place)]
        is_steady = all(key.deterministic and not key.calls_python for key in self.order)
        return bool(self.order) and is_steady and len(places) == len(self.columns) and Measure.PEER_GROUP not in places

    def _ranked_in_ranges(self, run: Run, stream: Stream) -> Stream:
        """A row's place in the whole table is that in its range, after all rows of the earlier ranges."""
        needs = 3, _BYTES_PER_ROW_AND_FUNCTION * (len(self.columns) + 1)
        ranges = range_exchange(run, stream, Order(run, self.order), needs).by_reducer()
        ranked = ranges.then(_Windows(run, self)).rdd
        places = partial(_in_whole_table, ranked, self.columns, list(accumulate(ranges.counts, initial=0)))
        return Stream(BatchRDD(run.context, [OneToOneDependency(ranked)], ranges.partitions, places), ranges.work)

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        route = f"shuffle by hash of {listed(self.partition)}" if self.partition else "gather"
        if not self.partition and self._only_ranks:
            route = f"shuffle by range of {listed(self.order)}"
        return f"Window {window_text(self.columns, self.partition, self.order)}", [Input(self.child, route)]


def _in_whole_table(
    ranked: RDD[Batch], columns: Sequence[Alias], firsts: list[int], partition: int, task: TaskContext
) -> Iterator[Batch]:
    before, others = firsts[partition], firsts[-1] - firsts[partition + 1] + firsts[partition]
    offsets = {c.attribute.id: others if c.child == Place(Measure.PARTITION_SIZE) else before for c in columns}
    for batch in ranked.iterator(partition, task):
        moved = {id: Vector(flat(batch.columns[id]).values + np.int64(offset)) for id, offset in offsets.items()}
        yield batch.beside(Batch(moved, batch.length))


class _Windows:
    def __init__(self, run: Run, window: Window) -> None:
        self._input, self._order, self._columns = window.child.output, window.order, window.columns
        self._partition_keys = run.evaluator(window.partition)
        self._order_keys = run.evaluator([key.child for key in window.order])
        self._arguments = {part: run.evaluator([part]) for c in window.columns for part in _arguments(c.child)}
        self._evaluator = run.evaluator

    def __call__(self, batches: Iterator[Batch], task: TaskContext) -> Iterator[Batch]:
        with task.memory.reservation("a window function") as memory:
            intake_of = partial(Intake, memory=memory, copies=3, per_row=_BYTES_PER_ROW_AND_FUNCTION)
            intake = intake_of(batches, per_row=_BYTES_PER_ROW_AND_FUNCTION * (len(self._columns) + 1))
            if rows := intake.whole(self._input):
                if result := self._in_memory(rows, memory) if rows.length else rows:
                    del rows
                    yield from result.pieces()
                    return
                intake = intake_of(rows.pieces())
            spilled = SpilledWindows(self._partition_keys.exprs, self._order, self._arguments, self._evaluator)
            yield from spilled.compute(self._columns, intake, memory, task)

    def _in_memory(self, rows: Batch, memory: Reservation) -> Batch | None:
        """None if frames have to be spelled out, and those do not fit."""
        rows, places = self._sorted(rows)
        with memory.attempt():
            return rows.beside(self._computed(rows, places, memory))
        return None

    def _sorted(self, rows: Batch) -> tuple[Batch, Places]:
        partition, order = self._partition_keys(rows), self._order_keys(rows)
        if len(partition) > 1 or any(type(key.values) is Strings for key in partition):
            partition = [Vector(Grouping().number(partition, rows.length))]  # Any order of partitions will do.
        keys = [Key(vector, False, True) for vector in partition]
        keys += [Key(vector, key.descending, key.nulls_first) for vector, key in zip(order, self._order, strict=True)]
        sequence = sort_order(keys, rows.length)
        partition, order = ([take(key, sequence) for key in vectors] for vectors in (partition, order))
        return rows.take(sequence), Places(partition, order, rows.length)

    def _computed(self, rows: Batch, places: Places, memory: Reservation) -> Batch:
        @cache
        def values(expr: Expr) -> Vector:
            return self._arguments[expr](rows)[0]

        @cache
        def edges(edge: Expr, is_end: bool) -> Array:
            match edge:
                case Rows(offset):
                    return places.rows_away(offset, is_end)
                case Reaching(key, limit):
                    return places.reaching(values(key), values(limit), self._order[0], is_end)
            return places.edge_of(places.peers if isinstance(edge, Peers) else places.partitions, is_end)

        def frames(start: Expr, end: Expr) -> tuple[Array, Array]:
            return edges(start, False), np.maximum(edges(start, False), edges(end, True))

        def column(function: Expr) -> Vector:
            match function:
                case Framed(Reduce() as reduction, start, end):
                    return reduce_frames(reduction, values(reduction.child), *frames(start, end), memory)
                case Nth(child, n, skips_nulls, start, end):
                    return nth_of_frames(values(child), child.type, n, skips_nulls, *frames(start, end))
            assert isinstance(function, Place)
            return Vector(places.measure(function.measure))

        return Batch({alias.attribute.id: column(alias.child) for alias in self._columns}, rows.length)


def _arguments(function: Expr) -> list[Expr]:
    """The ordinary expressions inside a window function."""
    if isinstance(function, Framed | Nth | Place | Reduce | Edge):
        return [part for child in function.children for part in _arguments(child)]
    return [function]
