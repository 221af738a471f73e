"""Moves batches between stages, as shuffle blocks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from sqlrdd.columns.batch import BATCH_ROWS, Batch, coalesced
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.hashing import rows_by_partition, rows_by_stretch
from sqlrdd.kernels.memory import Array
from sqlrdd.operators.blocks import Router, read_batches, write_batches
from sqlrdd.operators.run import Run, Write, shared_out
from sqlrdd.operators.stream import BatchRDD, Stream
from sqlrdd.plan.expressions import Attribute, Expr, Ids, reads_of
from sqlrdd.rdd.dependencies import ShuffleDependency
from sqlrdd.rdd.task_context import TaskContext

_STORED_WEIGHT, _BYTES_OF_A_WIDE_ROW = 3, 64
_MOST_FETCHES = 1024


@dataclass(frozen=True)
class Exchange:
    """The output of a finished map stage."""

    run: Run
    shuffle: ShuffleDependency
    rows_by_reducer: list[int]
    bytes: int

    @property
    def rows(self) -> int:
        return sum(self.rows_by_reducer)

    @property
    def reducers(self) -> int:
        return len(self.rows_by_reducer)

    @property
    def weight(self) -> int:
        """A scan drops most of its rows at once. These all take work, and the executors that wrote them are running.

        One that holds all the values of a group takes as much as many.
        """
        by_size = self.bytes // (_BYTES_OF_A_WIDE_ROW * self.rows) if self.rows else 0
        return max(_STORED_WEIGHT, by_size) if self.shuffle.maps > 1 else 1

    @property
    def can_go_to_all(self) -> bool:
        """Whether each executor may read every map task's output."""
        return self.shuffle.maps * self.run.context.executors <= _MOST_FETCHES

    def by_reducer(self, split_by: Ids | None = None) -> Stream:
        """Neighbouring reducers that are small share a partition."""
        return self._stream(
            [(part, None) for part in reducer_ranges(self.run, self.rows_by_reducer, self.weight)], split_by
        )

    def by_each_reducer(self, split_by: Ids | None) -> Stream:
        return self._stream([(range(each, each + 1), None) for each in range(self.reducers)], split_by)

    def by_map(self) -> Stream:
        """The rows, split much as they were before the exchange."""
        tasks = min(self.run.tasks_for(self.rows * self.weight), self.shuffle.maps)
        cuts = [self.shuffle.maps * index // tasks for index in range(tasks + 1)]
        return self._stream([(range(self.reducers), range(*cut)) for cut in pairwise(cuts)])

    def whole(self) -> Stream:
        return self._stream([(range(self.reducers), None)])

    def _stream(self, parts: Sequence[tuple[range, range | None]], split_by: Ids | None = None) -> Stream:
        rdd = BatchRDD(self.run.context, [self.shuffle], len(parts), partial(_read_part, self.shuffle, parts))
        counts = [sum(self.rows_by_reducer[own.start : own.stop]) for own, maps in parts if maps is None]
        counts = counts if self.rows else [0] * len(parts)
        return Stream(rdd, self.rows * (self.weight if len(parts) > 1 else 1), split_by, counts)


def reducer_ranges(run: Run, rows: Sequence[int], weight: int) -> list[range]:
    """Runs of reducers with about as many rows each, for whole waves of tasks."""
    total, executors = sum(rows), run.context.executors
    if total * weight < run.small_rows or not total:
        return [range(len(rows))]
    tasks = max(run.tasks_for(total * weight), executors * round(total / executors / BATCH_ROWS))
    owners = shared_out(rows, tasks)
    filled = [reducer for reducer, size in enumerate(rows) if size]
    cuts = [later for earlier, later in pairwise(filled) if owners[earlier] != owners[later]]
    return [range(*cut) for cut in pairwise([0, *cuts, len(rows)])]


def exchange(run: Run, stream: Stream, reducers: int = 1, route: Router | None = None) -> Exchange:
    return stored(run, stream, reducers, partial(write_batches, route if reducers > 1 else None, reducers))


def stored(run: Run, stream: Stream, reducers: int, write: Write) -> Exchange:
    shuffle, statistics = run.map_stage(stream, reducers + 1, write)
    return Exchange(run, shuffle, statistics.rows[:reducers], sum(statistics.bytes))


def hash_exchange(run: Run, stream: Stream, keys: Sequence[Expr], reducers: int) -> Exchange:
    return exchange(run, stream, reducers, partial(_by_hash, run.evaluator(keys), reducers))


def stretch_exchange(run: Run, stream: Stream, key: Attribute, bounds: tuple[int, int], reducers: int) -> Exchange:
    """For integers that fill their `bounds`, which need only be a guess. Each reducer gets a narrow range of them."""
    low, high = bounds
    shift = ((high - low) // reducers).bit_length()
    reducers = (high - low >> shift) + 1
    return exchange(run, stream, reducers, partial(_by_stretch, key.id, low, shift, reducers))


def in_one_partition(run: Run, stream: Stream) -> Stream:
    """The order of the rows is kept."""
    return stream if stream.partitions == 1 else exchange(run, stream).whole()


def key_columns(keys: Sequence[Expr]) -> Ids | None:
    """What rows are split by after a hash exchange on `keys`, if columns can say that."""
    return reads_of(keys) if all(isinstance(key, Attribute) for key in keys) else None


def _by_hash(keys: Evaluator, reducers: int, batch: Batch) -> Sequence[Array]:
    return rows_by_partition(keys(batch), batch.length, reducers)


def _by_stretch(column: int, low: int, shift: int, reducers: int, batch: Batch) -> Sequence[Array]:
    return rows_by_stretch(batch.columns[column], low, shift, reducers)


def _read_part(
    shuffle: ShuffleDependency, parts: Sequence[tuple[range, range | None]], partition: int, task: TaskContext
) -> Iterator[Batch]:
    return coalesced(read_batches(task, shuffle, *parts[partition]))
