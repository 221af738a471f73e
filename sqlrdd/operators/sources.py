"""Rows that come from no table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sqlrdd.columns.arrow import from_arrow
from sqlrdd.columns.batch import BATCH_ROWS, Batch
from sqlrdd.columns.python import from_python
from sqlrdd.datatypes import DataType
from sqlrdd.evaluator.constants import constant_vector
from sqlrdd.kernels.gather import concat
from sqlrdd.kernels.memory import INT64
from sqlrdd.kernels.vector import Vector
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.run import Run
from sqlrdd.operators.stream import BatchRDD, Stream
from sqlrdd.plan import nodes
from sqlrdd.plan.expressions import Expr, Literal
from sqlrdd.plan.text import listed
from sqlrdd.rdd.task_context import TaskContext


@dataclass
class Values(Operator):
    source: nodes.Values

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        rows = self.source.rows
        columns = {c.id: _column([row[index] for row in rows], c.type) for index, c in enumerate(self.output)}
        return Stream(BatchRDD(run.context, [], 1, partial(_given, Batch(columns, len(rows)))), len(rows))

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        return f"Values {listed(self.output)}", []


def _column(exprs: Sequence[Expr], type: DataType) -> Vector:
    literals = [expr.value for expr in exprs if isinstance(expr, Literal)]
    return from_python(literals, type) if len(literals) == len(exprs) else concat(list(map(constant_vector, exprs)))


def _given(batch: Batch, partition: int, task: TaskContext) -> Iterator[Batch]:
    return batch.pieces()


@dataclass
class Range(Operator):
    source: nodes.Range

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        partitions = self.source.partitions or run.tasks_for(self.rows)
        numbers = partial(_numbers, self.source.numbers, self.output[0].id, partitions)
        return Stream(BatchRDD(run.context, [], partitions, numbers), self.rows)

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        return f"Range {listed(self.output)}", []


def _numbers(numbers: range, column: int, partitions: int, partition: int, task: TaskContext) -> Iterator[Batch]:
    count = max(-((numbers.start - numbers.stop) // numbers.step), 0)  # `len` stops at 2**63.
    end = count * (partition + 1) // partitions
    for start in range(count * partition // partitions, end, BATCH_ROWS):
        length = min(BATCH_ROWS, end - start)
        yield Batch({column: Vector(np.arange(length, dtype=INT64) * numbers.step + numbers[start])}, length)


@dataclass
class External(Operator):
    source: nodes.External

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        records = self.source.make_rdd(run.context)
        if not records.getNumPartitions():
            return Stream(BatchRDD(run.context, [], 1, partial(_given, Batch({}, 0))), 0)
        # It may run user code, which belongs in the executors.
        return Stream(records, max(self.rows, run.small_rows)).then(partial(_converted, self.output))

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        return f"External {self.source.name} {listed(self.output)}", []


def _converted(output: nodes.Columns, records: Iterator[Any], task: TaskContext) -> Iterator[Batch]:
    for record in records:
        columns = {c.id: from_arrow(array, c.type) for c, array in zip(output, record.columns, strict=True)}
        yield from Batch(columns, record.num_rows).pieces()
