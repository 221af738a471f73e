"""Decides how a join runs, as the real sizes of its sides become known.

The side that is expected to be smaller runs first. If it is small, it is broadcast, and the other side streams past it
without a shuffle. Otherwise both are shuffled by key, unless the other side is stored in the order of one. In any case
its keys filter the other side's scans.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from sqlrdd.columns.batch import BATCH_ROWS, Batch, coalesced
from sqlrdd.operators.blocks import read_batches
from sqlrdd.operators.broadcast import UNINDEXED, Broadcast, Builder, Rebuilt, Shared, is_worth_rebuilding
from sqlrdd.operators.exchange import Exchange, hash_exchange, key_columns, reducer_ranges
from sqlrdd.operators.join_sides import TINY_ROWS, Side, by_size, sides_of
from sqlrdd.operators.narrow import Filter, Project
from sqlrdd.operators.operator import Input, JoinFilter, JoinFilters, Operator
from sqlrdd.operators.probe import Probe
from sqlrdd.operators.range_join import RangeJoin
from sqlrdd.operators.reuse import Reused
from sqlrdd.operators.run import Run
from sqlrdd.operators.scan import Scan
from sqlrdd.operators.skew import Share, shares
from sqlrdd.operators.spilled_join import joined
from sqlrdd.operators.stream import BatchRDD, Stream, merged, nothing
from sqlrdd.optimizer.facts import KeyPair
from sqlrdd.plan.expressions import TRUE, Attribute, Expr
from sqlrdd.plan.nodes import Kind
from sqlrdd.plan.text import listed, sql
from sqlrdd.plan.tree import derived
from sqlrdd.rdd.dependencies import ShuffleDependency
from sqlrdd.rdd.task_context import TaskContext

_MOST_FILTER_ROWS = 4_000_000
_AT_HAND_ROWS = 12_000
_TOO_MANY_FOR_EACH = 2_000_000  # Rows for each executor to index, where each task could index a range of them.


class _Built(NamedTuple):
    shared: Shared
    builder: Builder
    rows: float
    overflowed: bool
    """Whether the rows are already known to be too many to index."""
    is_at_hand: bool


@dataclass
class HashJoin(Operator):
    """Without keys, every pair of rows is tested."""

    left: Operator
    right: Operator
    kind: Kind
    keys: Sequence[KeyPair]
    residual: Expr
    mark: Attribute | None
    steady: Collection[Operator] = ()
    """Those of its inputs that give the same rows however often they run, and do nothing else."""

    @derived
    def _inputs(self) -> tuple[Side, Side]:
        return sides_of(self.left, self.right, self.kind, self.keys)

    @derived
    def _sides(self) -> tuple[Side, Side]:
        return by_size(*self._inputs)

    def source_of_partitions(self) -> Operator:
        return self._sides[1].operator.source_of_partitions()

    def _fits(self, run: Run, size: float) -> bool:
        return size <= run.broadcast_bytes or not self.keys

    def _needs_no_measuring(self, run: Run, side: Side, stream: Stream) -> bool:
        is_whole_table = isinstance(side.operator, Scan) and stream.is_cheap and side.operator.condition == TRUE
        return (is_whole_table or self._can_rebuild(run, side, stream)) and self._fits(run, side.bytes)

    def _can_rebuild(self, run: Run, side: Side, rows: Stream | Exchange) -> bool:
        if any(key.calls_python for key in side.keys):
            return False
        if isinstance(rows, Exchange):
            return rows.can_go_to_all and is_worth_rebuilding(run, rows.rows, rows.bytes, stored=True)
        # Anything but reading is worth doing only once, unless there is next to nothing to do it on.
        is_bounded = _only_reads(side.operator) if rows.partitions == 1 else isinstance(side.operator, Scan)
        is_bounded |= rows.work < TINY_ROWS
        is_steady = any(side.operator is each for each in self.steady)
        return is_steady and is_bounded and is_worth_rebuilding(run, rows.work, side.bytes, stored=False)

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        small, large = self._sides = by_size(*self._inputs, filters)
        stream = small.operator.lower(run, small.own_filters(filters, large))
        if stream.is_empty and large.droppable:
            return nothing(run.context)
        filters, filtered = large.own_filters(filters, small), large.filtered_columns
        may_share = small.can_be_shared or small.rows < run.small_rows
        may_share &= self._fits(run, small.bytes)
        if small.can_be_shared and self._needs_no_measuring(run, small, stream):
            if pairs := self._if_shared(run, stream, filters, filtered):
                return pairs
            may_share = False

        reducers = run.reducers_for(max(small.rows, large.rows / 16)) if self.keys else 1
        ranges = None if may_share and small.rows < _TOO_MANY_FOR_EACH else RangeJoin.if_possible(run, small, large)
        small_rows = hash_exchange(run, stream, small.keys, 1 if may_share or ranges else reducers)
        if not small_rows.rows and large.droppable:
            return nothing(run.context)
        filtered = filtered if small_rows.rows <= min(_MOST_FILTER_ROWS, large.operator.rows) else {}
        ranges = ranges if ranges and ranges.suits(small_rows) else None
        fits = small.can_be_shared and self._fits(run, small_rows.bytes)
        fits &= not ranges or small_rows.rows < _TOO_MANY_FOR_EACH
        if fits and (pairs := self._if_shared(run, small_rows, filters, filtered)):
            return pairs
        if filtered:
            filters += self._filters(self._share(run, small_rows, small, filtered, indexed=False), filtered)
        stream = ranges.lower_large(filters) if ranges else large.operator.lower(run, filters)
        if ranges and ranges.is_in_ranges(stream):
            probe, build = (large, small) if small.kind else (small, large)
            return ranges.pairs(small_rows, stream, self._probe(run, probe, build), self._builder(run, build, []))
        return self._joined_to_stored(run, small_rows, stream, reducers)

    def _if_shared(
        self, run: Run, small_rows: Stream | Exchange, filters: list[JoinFilter], filtered: dict[int, int]
    ) -> Stream | None:
        """The larger side streams past the smaller, unless that proves too large to index."""
        small, large = self._sides
        built = self._share(run, small_rows, small, filtered)
        if built.overflowed and self.keys:
            return None
        stream = large.operator.lower(run, filters + self._filters(built, filtered))
        return self._probe_shared(run, stream, large, small, built)

    def _joined_to_stored(self, run: Run, small_rows: Exchange, stream: Stream, reducers: int) -> Stream:
        """`stream` is of the side that was expected to be larger. Filters may have made it the smaller."""
        small, large = self._sides
        if large.can_be_shared and self._needs_no_measuring(run, large, stream):
            return self._probe_shared(run, small_rows.by_map(), small, large, self._share(run, stream, large))

        reducers = max(small_rows.reducers, run.reducers_for(small_rows.rows)) if reducers > 1 else 1
        large_rows = hash_exchange(run, stream, large.keys, reducers)
        is_smaller = large_rows.rows <= max(small_rows.rows, BATCH_ROWS)
        if large.can_be_shared and self._fits(run, large_rows.bytes) and is_smaller:
            return self._probe_shared(run, small_rows.by_map(), small, large, self._share(run, large_rows, large))
        if small_rows.reducers != reducers:
            small_rows = hash_exchange(run, small_rows.by_map(), small.keys, reducers)
        if small.kind and (not large.kind or small_rows.rows <= large_rows.rows):
            return self._join_partitions(run, large, large_rows, small, small_rows)
        return self._join_partitions(run, small, small_rows, large, large_rows)

    def _filters(self, built: _Built, filtered: dict[int, int]) -> list[JoinFilter]:
        small, large = self._sides
        expected = self.rows / large.operator.rows
        share = min(expected * built.rows / small.operator.rows, 1) ** (1 / max(len(filtered), 1))
        return [JoinFilter(column, built.shared, key, share, built.is_at_hand) for key, column in filtered.items()]

    def _builder(self, run: Run, side: Side, filtered_keys: list[int], indexed: bool = True) -> Builder:
        payload = [id for id in side.operator.ids if id in self.residual.reads or id in self.ids] if indexed else None
        return Builder(side.operator.output, run.evaluator(side.keys), side.nulls_match, payload, filtered_keys)

    def _probe(self, run: Run, probe: Side, build: Side) -> Probe:
        assert build.kind
        residual = run.evaluator([self.residual]) if self.residual != TRUE else None
        columns = [tuple(c for c in self.output if c.id in side.operator.ids) for side in (probe, build)]
        return Probe(
            build.kind, run.evaluator(probe.keys), residual, columns[0], columns[1], self.mark.id if self.mark else None
        )

    def _share(
        self, run: Run, rows: Stream | Exchange, side: Side, filtered: Collection[int] = (), indexed: bool = True
    ) -> _Built:
        builder = self._builder(run, side, list(filtered), indexed)
        stream = rows.whole() if isinstance(rows, Exchange) else merged([rows], 1)
        if self._can_rebuild(run, side, rows):
            count = rows.rows if isinstance(rows, Exchange) else min(rows.work, side.rows)
            return _Built(Rebuilt(stream.rdd, builder), builder, count, False, stream.work < _AT_HAND_ROWS)
        shuffle, statistics = run.map_stage(stream, 2, builder)
        return _Built(Broadcast(shuffle), builder, sum(statistics.rows), statistics.rows[UNINDEXED] > 0, True)

    def _probe_shared(self, run: Run, stream: Stream, probe: Side, build: Side, built: _Built) -> Stream:
        if stream.is_empty:
            return stream
        step = partial(_probe_shared, self._probe(run, probe, build), built.shared, built.builder)
        pairs = stream.then(step, also=[built.shared.dependency], split_by=stream.split_by)
        if not self.keys:
            return replace(pairs, work=stream.work * max(built.rows, 1))
        return replace(pairs, work=stream.work + built.rows) if built.rows > probe.rows else pairs

    def _join_partitions(
        self, run: Run, probe: Side, probe_rows: Exchange, build: Side, build_rows: Exchange
    ) -> Stream:
        sizes = [a + b for a, b in zip(probe_rows.rows_by_reducer, build_rows.rows_by_reducer, strict=True)]
        weight = max(probe_rows.weight, build_rows.weight)
        ranges, probing = reducer_ranges(run, sizes, weight), self._probe(run, probe, build)
        tasks = shares(ranges, probing.kind, probe_rows, build_rows)
        shuffles = [probe_rows.shuffle, build_rows.shuffle]
        join = partial(_probe_partition, probing, self._builder(run, build, []), shuffles, tasks)
        never_padded = [side for side, other in ((probe, build), (build, probe)) if other.droppable]
        split_by = (
            key_columns(never_padded[0].keys) if never_padded and self.keys and len(tasks) == len(ranges) else None
        )
        return Stream(
            BatchRDD(run.context, shuffles, len(tasks), join), sum(sizes) * (weight if len(tasks) > 1 else 1), split_by
        )

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        small, large = self._sides
        terms = [f"{sql(key.left)} {'<=>' if key.nulls_match else '='} {sql(key.right)}" for key in self.keys]
        terms += [sql(self.residual)] if self.residual != TRUE else []
        line = f"{'HashJoin' if self.keys else 'NestedLoopJoin'} {self.kind.value}"
        line += f" on {' AND '.join(terms)}" if terms else ""
        if small.can_be_shared and self._fits(run, small.bytes):
            routes = {small: "broadcast", large: None}
        else:
            routes = {
                side: f"shuffle by hash of {listed(side.keys)}" if self.keys else "gather" for side in (small, large)
            }
        if filtered := [large.keys[key] for key in large.filtered_columns]:
            routes[small] = f"{routes[small]}, filtering {listed(filtered)}"
        return line, [
            Input(side.operator, routes[side]) for side in sorted(routes, key=lambda s: s.operator is self.right)
        ]


def _only_reads(operator: Operator) -> bool:
    """Whether the stage that ends with it is a scan with look-ups, as for a table and the tables that describe it."""
    if isinstance(operator, HashJoin):
        return bool(operator.keys) and all(map(_only_reads, (operator.left, operator.right)))
    return (
        _only_reads(operator.child) if isinstance(operator, Filter | Project) else isinstance(operator, Scan | Reused)
    )


def _probe_shared(
    probe: Probe, shared: Shared, builder: Builder, batches: Iterator[Batch], task: TaskContext
) -> Iterator[Batch]:
    if side := shared.side(task):
        return probe.join(batches, side)
    return joined(probe, batches, builder, shared.unindexed(task), task)


def _probe_partition(
    probe: Probe,
    builder: Builder,
    shuffles: list[ShuffleDependency],
    tasks: list[Share],
    partition: int,
    task: TaskContext,
) -> Iterator[Batch]:
    reducers, probe_maps, build_maps = tasks[partition]
    probe_rows = coalesced(read_batches(task, shuffles[0], reducers, probe_maps))
    return joined(probe, probe_rows, builder, read_batches(task, shuffles[1], reducers, build_maps), task)
