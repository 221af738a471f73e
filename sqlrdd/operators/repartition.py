"""A split of the rows that the query itself asks for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sqlrdd.columns.arrow import to_arrow
from sqlrdd.columns.batch import Batch
from sqlrdd.datatypes import INT
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.memory import INT32, Array
from sqlrdd.operators.blocks import block_of
from sqlrdd.operators.exchange import exchange, hash_exchange, key_columns, stored
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.run import Run
from sqlrdd.operators.stream import Stream, merged
from sqlrdd.plan.expressions import Expr
from sqlrdd.plan.text import listed
from sqlrdd.rdd.dependencies import Block
from sqlrdd.rdd.task_context import TaskContext


@dataclass
class Repartition(Operator):
    child: Operator
    keys: Sequence[Expr]
    count: int | None
    shuffle: bool
    direct: bool = False

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        stream = self.child.lower(run, filters)
        count = self.count or run.reducers_for(self.rows)
        if not self.shuffle:
            return merged([stream], count)
        if self.direct:
            rows, split_by = exchange(run, stream, count, partial(_by_number, run.evaluator(self.keys), count)), None
        elif self.keys:
            rows, split_by = hash_exchange(run, stream, self.keys, count), key_columns(self.keys)
        else:
            rows, split_by = stored(run, stream, count, partial(_dealt, count)), None
        return rows.by_each_reducer(split_by) if self.count else rows.by_reducer(split_by)

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        route = f"shuffle by hash of {listed(self.keys)}" if self.keys else "shuffle evenly"
        return f"Repartition {self.count or ''}", [Input(self.child, route if self.shuffle else None)]


def _dealt(reducers: int, batches: Iterator[Batch], task: TaskContext) -> Iterator[Block]:
    turn = task.partitionId()
    for batch in batches:
        for first in range(min(reducers, batch.length)):
            yield block_of((turn + first) % reducers, batch.take(np.arange(first, batch.length, reducers, dtype=INT32)))
        turn += batch.length


def _by_number(key: Evaluator, reducers: int, batch: Batch) -> list[Array]:
    numbers = to_arrow(key(batch)[0], INT).to_numpy()
    ends = np.bincount(numbers, minlength=reducers).cumsum()
    return list(np.split(np.argsort(numbers, kind="stable").astype(INT32), ends[:-1]))
