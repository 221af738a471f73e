"""One side of a join, indexed once and mapped by every task of the other.

It is the single block of a shuffle with one map task, so it is stored, shared and recovered like any other. If the
rows turn out not to fit in memory, they are passed on as they are, to a second reducer.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sqlrdd.columns.batch import Batch
from sqlrdd.columns.packing import pack, unpack
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.join_table import JoinTable
from sqlrdd.kernels.key_filter import KeyFilter
from sqlrdd.operators.exchange import block_of
from sqlrdd.operators.spill import Intake
from sqlrdd.plan.nodes import Columns
from sqlrdd.rdd.dependencies import Block, ShuffleDependency
from sqlrdd.rdd.memory import Reservation
from sqlrdd.rdd.task_context import TaskContext

INDEXED, UNINDEXED = range(2)


class BuildSide(NamedTuple):
    rows: Batch
    table: JoinTable
    filters: dict[int, KeyFilter]
    """By the key's number."""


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
        return Intake(batches, memory, copies=3, per_row=24)

    def build(self, rows: Batch) -> BuildSide:
        keys = [flat(key) for key in self.keys(rows)]
        filters = {index: KeyFilter.build(keys[index]) for index in self.filtered_keys}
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


def read_broadcast(task: TaskContext, broadcast: ShuffleDependency) -> BuildSide:
    [block] = task.read_shuffle(broadcast, range(INDEXED, INDEXED + 1))
    side: BuildSide = unpack(block)
    return side
