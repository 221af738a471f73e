"""Window functions over more rows than fit in memory, even in one partition.

The rows are sorted on disk, and stay there in chunks. Frames' edges are row numbers among all of them, and never move
backwards, so the rows of one chunk need only a few other chunks, and one total for each chunk in between.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import pairwise

import numpy as np

from sqlrdd.columns.batch import Batch
from sqlrdd.columns.nested import offsets_of, picked
from sqlrdd.columns.sorting import run_starts
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.gather import compact, concat, sliced, take, validity
from sqlrdd.kernels.memory import BOOL, INT32, INT64, Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.operators.frames import reach
from sqlrdd.operators.run import MakeEvaluator
from sqlrdd.operators.sliding import is_listed, reduce_frames
from sqlrdd.operators.spill import Intake, SpillFile
from sqlrdd.operators.spilled_sort import sorted_on_disk
from sqlrdd.plan.expressions import Alias, Expr, Fold, Reduce, SortKey
from sqlrdd.plan.windows import Framed, Measure, Nth, Peers, Place, Reaching, Rows
from sqlrdd.rdd.memory import Reservation
from sqlrdd.rdd.task_context import TaskContext

_PARTITIONS, _PEERS, _FIRST_ARGUMENT = -1, -2, -3
"""Columns that a chunk has besides the input's: which rows begin a partition, which a run of peers, and arguments."""

_NEARBY_CHUNKS = 3


class SpilledWindows:
    def __init__(
        self,
        partition: Sequence[Expr],
        order: Sequence[SortKey],
        arguments: Mapping[Expr, Evaluator],
        evaluator: MakeEvaluator,
    ) -> None:
        self._keys, self._partition_keys = evaluator([*partition, *[key.child for key in order]]), len(partition)
        self._directions = [(False, True)] * len(partition) + [(key.descending, key.nulls_first) for key in order]
        self._order, self._arguments = order, arguments
        self._ids = {argument: _FIRST_ARGUMENT - number for number, argument in enumerate(arguments)}

    def compute(
        self, columns: Sequence[Alias], intake: Intake, memory: Reservation, task: TaskContext
    ) -> Iterator[Batch]:
        file = SpillFile(task)
        places = list(map(file.write, self._sorted(intake, task)))
        memory.resize(0)
        chunks = _Chunks(list(map(file.read, places)), memory)
        frames = _Frames(chunks, self._ids, self._order)
        for number, chunk in enumerate(chunks.batches):
            column = frames.of_chunk(number)
            rows, start, size = chunk.only(id for id in chunk.columns if id >= 0), 0, chunk.length
            while start < chunk.length:
                with memory.attempt(is_last=size == 1):
                    own = slice(start, min(start + size, chunk.length))
                    results = {alias.attribute.id: column(alias.child, own) for alias in columns}
                    yield Batch(rows.slice(own.start, own.stop).columns | results, own.stop - own.start)
                    start = own.stop
                    continue
                size = (size + 1) // 2  # Frames that are spelled out did not fit.

    def _sorted(self, intake: Intake, task: TaskContext) -> Iterator[Batch]:
        last: list[Vector] = []
        if self._directions:
            batches = sorted_on_disk(intake, self._keys, self._directions, task)
        else:
            batches = ((piece, last) for rows in intake.fills() for piece in rows.pieces())
        for number, (batch, keys) in enumerate(batches):
            edge = [concat([before, sliced(key, 0, 1)]) for before, key in zip(last, keys, strict=False)]
            columns = {self._ids[argument]: values(batch)[0] for argument, values in self._arguments.items()}
            for id, count in (_PARTITIONS, self._partition_keys), (_PEERS, len(keys)):
                marks = run_starts(keys[:count], batch.length)
                marks[0] = not number or run_starts(edge[:count], 2)[1]
                columns[id] = Vector(marks)
            last = [compact(sliced(key, batch.length - 1, batch.length)) for key in keys]
            yield Batch(batch.columns | columns, batch.length)


class _Chunks:
    """Rows on disk. Arrays of row numbers are ascending."""

    def __init__(self, batches: list[Batch], memory: Reservation) -> None:
        self.batches, self._memory = batches, memory
        self.offsets = np.cumsum([0, *[batch.length for batch in batches]])
        self.length = int(self.offsets[-1])
        self._known_totals: dict[Reduce, Vector] = {}
        self._known_present: dict[int, Array] = {}

    def chunk_of(self, row: int) -> int:
        return min(int(self.offsets.searchsorted(row, "right")), len(self.batches)) - 1

    def at(self, id: int, rows: Array) -> Vector:
        return concat([take(self.batches[n].columns[id], own) for n, own in _by_chunk(self.offsets, rows)])

    def present_before(self, id: int, edges: Array) -> Array:
        """How many values that are not NULL come before each edge."""
        counts = self._present(id)
        parts = [counts[n] + offsets_of(self._valid(id, n))[own] for n, own in _by_chunk(self.offsets, edges)]
        return np.concatenate(parts)

    def rows_of_present(self, id: int, ranks: Array) -> Array:
        """Where the values are that have so many before them, not counting NULLs."""
        counts = self._present(id)
        if not counts[-1]:
            return np.zeros(len(ranks), INT64)
        parts = _by_chunk(counts, ranks.clip(0, counts[-1] - 1))
        return np.concatenate([self.offsets[n] + np.flatnonzero(self._valid(id, n))[own] for n, own in parts])

    def reduce(self, reduction: Reduce, id: int, starts: Array, ends: Array) -> Vector:
        if reduction.fold is Fold.COUNT and not reduction.distinct:
            return Vector(self.present_before(id, ends) - self.present_before(id, starts))
        first, last = self.chunk_of(starts[0]), self.chunk_of(ends[-1])
        if is_listed(reduction):
            size = sum(
                batch.columns[id].nbytes * min(int(ends[-1] - starts[0]), batch.length) // batch.length
                for batch in self.batches[first : last + 1]
            )
            self._memory.resize(self._memory.size + 2 * size)
        elif last - first >= _NEARBY_CHUNKS:
            return self._reduce_stretches(reduction, id, starts, ends)
        parts = [
            sliced(self.batches[n].columns[id], max(starts[0], low) - low, min(ends[-1], high) - low)
            for n, (low, high) in enumerate(pairwise(self.offsets[first : last + 2].tolist()), first)
        ]
        return self._framed(reduction, concat(parts), starts - starts[0], ends - starts[0])

    def _reduce_stretches(self, reduction: Reduce, id: int, starts: Array, ends: Array) -> Vector:
        """The rows between two neighbouring edges are reduced first. Whole chunks among them have been already."""
        edges = _union(starts, ends)
        parts: list[Vector] = []
        firsts: list[Array] = []
        reached = self.chunk_of(edges[0])
        for n, own in _by_chunk(self.offsets, edges):
            cuts = _union(np.array([0, self.batches[n].length]), own)
            if reached < n:
                parts.append(sliced(self._totals(reduction, id), reached, n))
            parts.append(self._framed(reduction, self.batches[n].columns[id], cuts[:-1], cuts[1:]))
            firsts += self.offsets[reached:n], self.offsets[n] + cuts[:-1]
            reached = n + 1
        stretches = np.concatenate(firsts)
        merging = reduction.merging(Alias.new(reduction, "stretch").attribute)
        return self._framed(merging, concat(parts), stretches.searchsorted(starts), stretches.searchsorted(ends))

    def _framed(self, reduction: Reduce, values: Vector, starts: Array, ends: Array) -> Vector:
        return reduce_frames(reduction, values, starts.astype(INT32), ends.astype(INT32), self._memory)

    def _totals(self, reduction: Reduce, id: int) -> Vector:
        """One for each chunk."""
        if reduction not in self._known_totals:
            whole = partial(self._framed, reduction, starts=np.zeros(1))
            totals = [compact(whole(batch.columns[id], ends=np.array([batch.length]))) for batch in self.batches]
            self._known_totals[reduction] = concat(totals)
        return self._known_totals[reduction]

    def _valid(self, id: int, chunk: int) -> Array:
        valid = validity(self.batches[chunk].columns[id])
        return np.ones(self.batches[chunk].length, BOOL) if valid is None else valid

    def _present(self, id: int) -> Array:
        """How many values that are not NULL come before each chunk."""
        if id not in self._known_present:
            counts = [np.count_nonzero(self._valid(id, chunk)) for chunk in range(len(self.batches))]
            self._known_present[id] = np.cumsum([0, *counts])
        return self._known_present[id]


def _by_chunk(offsets: Array, rows: Array) -> Iterator[tuple[int, Array]]:
    """Each chunk that has some of the ascending `rows`, with their numbers in it. The last chunk has its end too."""
    cuts = np.concatenate([[0], rows.searchsorted(offsets[1:-1]), [len(rows)]])
    for chunk in np.flatnonzero(np.diff(cuts)).tolist():
        yield chunk, rows[cuts[chunk] : cuts[chunk + 1]] - offsets[chunk]


def _union(*ascending: Array) -> Array:
    merged = np.sort(np.concatenate(ascending), kind="stable")
    distinct: Array = merged[np.append(True, merged[1:] != merged[:-1])]
    return distinct


class _Runs:
    """Partitions or runs of peers, which may begin and end in other chunks."""

    def __init__(self, chunks: _Chunks, id: int) -> None:
        self._chunks, self._id = chunks, id
        bounds = [(own[0], own[-1]) if len(own) else (chunks.length, 0) for own in map(self._firsts, self._numbers)]
        earliest, latest = np.array(bounds).T
        self._start_before = np.append(0, np.maximum.accumulate(latest))
        self._start_after = np.append(np.minimum.accumulate(earliest[::-1])[::-1], chunks.length)[1:]

    @property
    def _numbers(self) -> range:
        return range(len(self._chunks.batches))

    def marks(self, chunk: int) -> Array:
        marks: Array = self._chunks.batches[chunk].columns[self._id].values
        return marks

    def _firsts(self, chunk: int) -> Array:
        firsts: Array = np.flatnonzero(self.marks(chunk)) + self._chunks.offsets[chunk]
        return firsts

    def edges(self, chunk: int, is_end: bool) -> Array:
        cuts = np.concatenate([[self._start_before[chunk]], self._firsts(chunk), [self._start_after[chunk]]])
        edges: Array = cuts[np.cumsum(self.marks(chunk)) + is_end]
        return edges


class _Frames:
    """Chunks must be asked for in order."""

    def __init__(self, chunks: _Chunks, ids: Mapping[Expr, int], order: Sequence[SortKey]) -> None:
        self._chunks, self._ids, self._order = chunks, ids, order
        self._partitions, self._peers = _Runs(chunks, _PARTITIONS), _Runs(chunks, _PEERS)
        self._last_peer_group = 0
        self._reached: dict[tuple[Expr, bool], int] = {}

    def of_chunk(self, chunk: int) -> Callable[[Expr, slice], Vector]:
        """What gives a window function's values for some of the chunk's rows."""
        rows = np.arange(*self._chunks.offsets[chunk : chunk + 2])
        partition, peers = (cache(partial(runs.edges, chunk)) for runs in (self._partitions, self._peers))

        @cache
        def edges(edge: Expr, is_end: bool) -> Array:
            match edge:
                case Rows(offset):
                    away = max(-self._chunks.length, min(offset + is_end, self._chunks.length))
                    return (rows + away).clip(partition(False), partition(True))
                case Reaching():
                    return self._reaching(edge, is_end, chunk, partition(False), partition(True), peers(is_end))
            return peers(is_end) if isinstance(edge, Peers) else partition(is_end)

        @cache
        def measure(measure: Measure) -> Array:
            match measure:
                case Measure.ROW:
                    places = rows
                case Measure.FIRST_PEER:
                    places = peers(False)
                case Measure.LAST_PEER:
                    places = peers(True) - 1
                case Measure.PARTITION_SIZE:
                    places = partition(True)
                case Measure.PEER_GROUP:
                    return self._peer_groups(chunk)
            from_first: Array = places - partition(False)
            return from_first

        def column(function: Expr, own: slice) -> Vector:
            if isinstance(function, Place):
                return Vector(measure(function.measure)[own])
            assert isinstance(function, Framed | Nth)
            starts = edges(function.start, False)[own]
            ends = np.maximum(starts, edges(function.end, True)[own])
            if isinstance(function, Nth):
                return self._nth(function, starts, ends)
            assert isinstance(function.reduction, Reduce)
            return self._chunks.reduce(function.reduction, self._ids[function.reduction.child], starts, ends)

        return column

    def _peer_groups(self, chunk: int) -> Array:
        numbers = self._last_peer_group + np.cumsum(self._peers.marks(chunk))
        groups: Array = numbers - np.maximum.accumulate(numbers * self._partitions.marks(chunk))
        self._last_peer_group = int(groups[-1])
        return groups

    def _nth(self, function: Nth, starts: Array, ends: Array) -> Vector:
        chunks, id, n = self._chunks, self._ids[function.child], function.n
        if function.skips_nulls:
            starts, ends = chunks.present_before(id, starts), chunks.present_before(id, ends)
        rows = starts + (n - 1) if n > 0 else ends + n
        rows = chunks.rows_of_present(id, rows) if function.skips_nulls else rows.clip(0, chunks.length - 1)
        return picked(chunks.at(id, rows), function.type, np.arange(len(rows), dtype=INT32), ends - starts >= abs(n))

    def _reaching(self, edge: Reaching, is_end: bool, chunk: int, starts: Array, ends: Array, peers: Array) -> Array:
        """The search goes on from where the last chunk's ended, until all edges fall short of a chunk's end."""
        chunks, facts = self._chunks, (self._order[0].descending, self._order[0].nulls_first, is_end)
        limits = chunks.batches[chunk].columns[self._ids[edge.value]]
        edges: Array = np.maximum(starts, self._reached.get((edge, is_end), 0))
        for n in range(chunks.chunk_of(edges[0]), len(chunks.batches)):
            other, offset = chunks.batches[n], chunks.offsets[n]
            low, high = ((each - offset).clip(0, other.length).astype(INT32) for each in (starts, ends))
            found = reach(other.columns[self._ids[edge.key]], limits, low, high, low, facts)
            edges = np.where(found > low, np.maximum(edges, offset + found), edges)
            if found.max() < other.length:
                break
        if (valid := validity(limits)) is not None:
            edges = np.where(valid, edges, peers)
        self._reached[edge, is_end] = int(edges[-1])
        return edges
