"""Operators that count their rows and time. They are planned only when someone asks what a query did."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

from sqlrdd.columns.batch import Batch
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.planner import Planner
from sqlrdd.operators.run import Run
from sqlrdd.operators.stream import BatchRDD, Stream
from sqlrdd.plan import nodes
from sqlrdd.rdd.accumulators import Accumulator, AccumulatorParam
from sqlrdd.rdd.dependencies import OneToOneDependency
from sqlrdd.rdd.rdd import RDD
from sqlrdd.rdd.task_context import TaskContext

OPERATOR = "sqlrdd.operator"
"""The property of a job that says which operator waits for it."""

_numbers = itertools.count()


@dataclass
class Tally:
    rows: int = 0
    seconds: float = 0.0
    spilled: int = 0

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.rows + other.rows, self.seconds + other.seconds, self.spilled + other.spilled)


ByStage = dict[int, Tally]


class _AddingByStage(AccumulatorParam[ByStage]):
    def zero(self, value: ByStage) -> ByStage:
        return {}

    def addInPlace(self, value1: ByStage, value2: ByStage) -> ByStage:
        return value1 | {stage: value1.get(stage, Tally()) + tally for stage, tally in value2.items()}


@dataclass
class Measured(Operator):
    """`tallies` leave out the time and the spill of the operators that feed this one."""

    child: Operator
    number: int
    tallies: Accumulator[ByStage]

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        outer = run.context.getLocalProperty(OPERATOR)
        run.context.setLocalProperty(OPERATOR, str(self.number))
        try:
            stream = self.child.lower(run, filters)
        finally:
            run.context.setLocalProperty(OPERATOR, outer)
        counted = partial(_counted, stream.rdd, self.tallies)
        rdd = BatchRDD(run.context, [OneToOneDependency(stream.rdd)], stream.partitions, counted)
        return Stream(rdd, stream.work, stream.split_by, ranges=stream.ranges)

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        return self.child.describe(run)


class MeasuringPlanner(Planner):
    may_repeat = False  # It would count them each time.

    def __call__(self, plan: nodes.Plan, output: nodes.Columns | None = None) -> Operator:
        if isinstance(operator := super().__call__(plan, output), Measured):
            return operator
        return Measured(operator.output, operator.rows, operator, next(_numbers), Accumulator({}, _AddingByStage()))


_accounted: WeakKeyDictionary[TaskContext, Tally] = WeakKeyDictionary()
"""What each task has put down to some operator so far."""


def _counted(parent: RDD[Batch], tallies: Accumulator[ByStage], partition: int, task: TaskContext) -> Iterator[Batch]:
    accounted, batches = _accounted.setdefault(task, Tally()), None

    def unaccounted() -> tuple[float, int]:
        return time.perf_counter() - accounted.seconds, task.metrics.diskBytesSpilled - accounted.spilled

    while True:
        before = unaccounted()
        batches = batches or parent.iterator(partition, task)  # Some operators do their work in this call.
        batch, after = next(batches, None), unaccounted()
        own = Tally(batch.length if batch else 0, after[0] - before[0], after[1] - before[1])
        accounted.seconds += own.seconds
        accounted.spilled += own.spilled
        tallies.add({task.stageId(): own})
        if batch is None:
            return
        yield batch
