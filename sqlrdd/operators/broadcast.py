"""One side of a join, indexed once and mapped by every task of the other.

It is the single block of a shuffle with one map task, so it is stored, shared and recovered like any other.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sqlrdd.columns.batch import Batch
from sqlrdd.columns.packing import pack, unpack
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.join_table import JoinTable
from sqlrdd.kernels.key_filter import KeyFilter
from sqlrdd.operators.exchange import held_in_memory
from sqlrdd.plan.nodes import Columns
from sqlrdd.rdd.dependencies import Block, ShuffleDependency
from sqlrdd.rdd.memory import Reservation
from sqlrdd.rdd.task_context import TaskContext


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

    def build(self, batches: Iterator[Batch], memory: Reservation) -> BuildSide:
        rows = held_in_memory(batches, self.input, memory, copies=3)
        keys = [flat(key) for key in self.keys(rows)]
        filters = {index: KeyFilter.build(keys[index]) for index in self.filtered_keys}
        if self.payload is None:
            return BuildSide(Batch({}, 0), JoinTable.build([], 0), filters)
        table = JoinTable.build(keys, rows.length, self.nulls_match, filters.get(0))
        return BuildSide(rows.only(self.payload), table, filters)

    def __call__(self, batches: Iterator[Batch], task: TaskContext) -> Iterator[Block]:
        with task.memory.reservation("A broadcast join") as memory:
            side = self.build(batches, memory)
            yield Block(0, side.rows.length, pack(side))


def read_broadcast(task: TaskContext, broadcast: ShuffleDependency) -> BuildSide:
    [block] = task.read_shuffle(broadcast, range(1))
    side: BuildSide = unpack(block)
    return side
