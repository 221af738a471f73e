"""One side of a join, indexed for all tasks of the other side to share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sqlrdd.columns.batch import Batch
from sqlrdd.columns.packing import pack, unpack
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.join_table import JoinTable
from sqlrdd.kernels.key_filter import KeyFilter
from sqlrdd.kernels.vector import Vector
from sqlrdd.operators.blocks import block_of, read_batches
from sqlrdd.operators.run import Run
from sqlrdd.operators.spill import Intake
from sqlrdd.plan.nodes import Columns
from sqlrdd.rdd.dependencies import Block, Dependency, NarrowDependency, ShuffleDependency
from sqlrdd.rdd.memory import Reservation
from sqlrdd.rdd.rdd import RDD
from sqlrdd.rdd.task_context import TaskContext

INDEXED, UNINDEXED = range(2)
_SHARE_OF_MEMORY = 16
_INDEX_BYTES = 24  # For a row.


class BuildSide(NamedTuple):
    rows: Batch
    table: JoinTable
    filters: dict[int, KeyFilter]
    """By the key's number."""


class _Summarized(NamedTuple):
    rows: Batch
    keys: list[Vector]
    filters: dict[int, KeyFilter]


@dataclass
class Builder:
    input: Columns
    keys: Evaluator
    nulls_match: list[bool]
    payload: list[int] | None
    """The columns to keep. None if only the filters are wanted, and no table."""
    filtered_keys: list[int]

    def intake(self, batches: Iterable[Batch], memory: Reservation) -> Intake:
        if self.payload is None:
            return Intake((batch.only(self.keys.reads) for batch in batches), memory, copies=2, per_row=8)
        return Intake(batches, memory, copies=3, per_row=_INDEX_BYTES)

    def build(self, rows: Batch) -> BuildSide:
        return self.indexed(self.summarized(rows))

    def summarized(self, rows: Batch) -> _Summarized:
        keys = [flat(key) for key in self.keys(rows)]
        return _Summarized(rows, keys, {index: KeyFilter.build(keys[index]) for index in self.filtered_keys})

    def indexed(self, summarized: _Summarized) -> BuildSide:
        rows, keys, filters = summarized
        if self.payload is None:
            return BuildSide(Batch({}, 0), JoinTable.build([], 0), filters)
        table = JoinTable.build(keys, rows.length, self.nulls_match, filters.get(0))
        return BuildSide(rows.only(self.payload), table, filters)

    def __call__(self, batches: Iterator[Batch], task: TaskContext) -> Iterator[Block]:
        with task.memory.reservation("a join") as memory:
            intake = self.intake(batches, memory)
            if rows := intake.whole(self.input):
                side = self.build(rows)
                yield Block(INDEXED, side.rows.length, pack(side))
            else:
                yield from (block_of(UNINDEXED, batch) for batch in intake)


class Shared(ABC):
    dependency: Dependency
    """What a stage that uses it must have."""

    @abstractmethod
    def side(self, task: TaskContext) -> BuildSide | None:
        """None if the rows turned out to be too many to index."""

    @abstractmethod
    def unindexed(self, task: TaskContext) -> Iterator[Batch]: ...

    def filters(self, task: TaskContext) -> dict[int, KeyFilter]:
        return side.filters if (side := self.side(task)) else {}


@dataclass(eq=False)
class Broadcast(Shared):
    """The single block of a shuffle with one map task, so it is stored, mapped and recovered like any other.

    Rows that are too many to index are passed on as they are, to a second reducer.
    """

    dependency: ShuffleDependency

    def side(self, task: TaskContext) -> BuildSide | None:
        return next(map(unpack, task.read_shuffle(self.dependency, range(INDEXED, INDEXED + 1))), None)

    def unindexed(self, task: TaskContext) -> Iterator[Batch]:
        return read_batches(task, self.dependency, range(UNINDEXED, UNINDEXED + 1))


class Rebuilt(Shared):
    """Each executor indexes the rows for itself, which beats a stage of their own if they are few or stored."""

    _is_read = False
    _summarized: _Summarized | None = None
    _side: BuildSide | None = None

    def __init__(self, rows: RDD[Batch], builder: Builder) -> None:
        self.dependency, self._builder = NarrowDependency(rows), builder

    def __reduce__(self) -> tuple[object, ...]:
        return Rebuilt, (self.dependency.rdd, self._builder)

    def filters(self, task: TaskContext) -> dict[int, KeyFilter]:
        """A stage that wants only these does not pay for the table."""
        if not self._is_read:
            with task.memory.reservation("a join") as memory:
                rows = self._builder.intake(self.unindexed(task), memory).whole(self._builder.input)
            if rows and rows.nbytes <= task.memory.limit // _SHARE_OF_MEMORY:  # They outlive the task.
                self._summarized = self._builder.summarized(rows)
            self._is_read = True
        return self._summarized.filters if self._summarized else {}

    def side(self, task: TaskContext) -> BuildSide | None:
        self.filters(task)
        if self._summarized and not self._side:
            self._side = self._builder.indexed(self._summarized)
        return self._side

    def unindexed(self, task: TaskContext) -> Iterator[Batch]:
        return self.dependency.rdd.iterator(0, task)


def is_worth_rebuilding(run: Run, rows: float, size: float, stored: bool) -> bool:
    """A broadcast is built by one task while the others wait, and then copied. Stored rows cost little to get."""
    is_quick = run.small_rows > 0 if stored else rows < 3 * run.small_rows
    needed = size + _INDEX_BYTES * rows if stored else 2 * size  # The latter is only a guess.
    return is_quick and needed <= run.context.task_memory // _SHARE_OF_MEMORY
