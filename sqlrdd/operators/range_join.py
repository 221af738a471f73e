"""Joins rows that are stored in the order of a key where they lie. Each task picks its part of the other side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sqlrdd.columns.batch import Batch, coalesced
from sqlrdd.datatypes import Counted
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.gather import positions, positions_within
from sqlrdd.kernels.memory import BOOL, Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.operators.broadcast import Builder
from sqlrdd.operators.exchange import Exchange
from sqlrdd.operators.join_sides import Side
from sqlrdd.operators.operator import JoinFilters
from sqlrdd.operators.probe import Probe
from sqlrdd.operators.run import Run
from sqlrdd.operators.scan import Scan
from sqlrdd.operators.spilled_join import joined
from sqlrdd.operators.stream import BatchRDD, KeyRange, Stream
from sqlrdd.rdd.dependencies import NarrowDependency, OneToOneDependency
from sqlrdd.rdd.rdd import RDD
from sqlrdd.rdd.task_context import TaskContext

_BROADCASTS = 4  # The smaller side may be so many times what a broadcast may, since no task indexes all of it.


@dataclass
class RangeJoin:
    run: Run
    small: Side
    large: Side
    scan: Scan
    key: int

    @staticmethod
    def if_possible(run: Run, small: Side, large: Side) -> RangeJoin | None:
        can_repeat = all(key.deterministic and not key.calls_python for key in small.keys)
        if can_repeat and small.bytes <= _BROADCASTS * run.broadcast_bytes and (scan := large.scan):
            for key, column in large.columns.items():
                if isinstance(small.keys[key].type, Counted) and column in scan.ids and scan.is_stored_by(run, column):
                    return RangeJoin(run, small, large, scan, key)
        return None

    def suits(self, small_rows: Exchange) -> bool:
        return small_rows.bytes <= _BROADCASTS * self.run.broadcast_bytes and small_rows.can_go_to_all

    def lower_large(self, filters: JoinFilters) -> Stream:
        self.scan.joined_by = self.large.columns[self.key]
        return self.large.operator.lower(self.run, filters)

    def is_in_ranges(self, stream: Stream) -> bool:
        """Another join in between may have had to shuffle it."""
        return bool(stream.ranges) and stream.ranges[0].column == self.large.columns[self.key]

    def pairs(self, small_rows: Exchange, stream: Stream, probe: Probe, builder: Builder) -> Stream:
        """The smaller side is the one that is indexed, if it can be."""
        other, key = small_rows.whole().rdd, self.run.evaluator([self.small.keys[self.key]])
        pairs = _Pairs(stream.rdd, stream.ranges, other, key, not self.small.kind, probe, builder)
        dependencies = [OneToOneDependency(stream.rdd), NarrowDependency(other)]
        rdd, work = BatchRDD(self.run.context, dependencies, stream.partitions, pairs), stream.work + small_rows.rows
        return Stream(rdd, work, stream.split_by, ranges=stream.ranges) if self.small.droppable else Stream(rdd, work)


@dataclass
class _Pairs:
    ordered: RDD[Batch]
    ranges: Sequence[KeyRange]
    other: RDD[Batch]
    key: Evaluator
    other_probes: bool
    probe: Probe
    builder: Builder

    def __call__(self, partition: int, task: TaskContext) -> Iterator[Batch]:
        parts = (batch.take(self._own(self.key(batch)[0], partition)) for batch in self.other.iterator(0, task))
        own, ordered = (part for part in parts if part.length), self.ordered.iterator(partition, task)
        probing, indexed = (coalesced(own), ordered) if self.other_probes else (ordered, own)
        return joined(self.probe, probing, self.builder, indexed, task)

    def _own(self, keys: Vector, partition: int) -> Array | None:
        """Every row has one partition, since an outer join needs them all. The first has NULLs and strays too."""
        if partition:
            return positions_within(keys, self.ranges[partition].low, self.ranges[partition].high)
        others = positions_within(keys, self.ranges[0].high + 1, self.ranges[-1].high)
        is_own = np.ones(len(keys), BOOL)
        is_own[slice(None) if others is None else others] = False
        return positions(is_own)
