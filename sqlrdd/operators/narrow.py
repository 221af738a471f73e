"""Operators that look at one row at a time, and so need no exchange."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sqlrdd.columns.batch import Batch
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.operators.operator import Input, JoinFilters, Operator, filters_below
from sqlrdd.operators.run import Run
from sqlrdd.operators.sieve import sift, tests_of
from sqlrdd.operators.stream import Stream, merged
from sqlrdd.optimizer.facts import is_arithmetic
from sqlrdd.plan.expressions import Alias, Expr
from sqlrdd.plan.text import listed, sql
from sqlrdd.rdd.task_context import TaskContext

_PARTITIONS_PER_TASK = 8  # The inputs of a union differ in size, so it needs spare partitions to balance them.


@dataclass
class Filter(Operator):
    child: Operator
    condition: Expr

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        stream = self.child.lower(run, filters if self.condition.deterministic else ())
        if stream.is_empty:
            return stream
        cheap, costly = tests_of(run, self.condition)
        return stream.then(partial(_filter, cheap + costly, self.ids), split_by=stream.split_by)

    def source_of_partitions(self) -> Operator:
        return self.child.source_of_partitions() if self.condition.deterministic else self

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        return f"Filter {sql(self.condition)}", [Input(self.child)]


def _filter(tests: list[Evaluator], output: list[int], batches: Iterator[Batch], task: TaskContext) -> Iterator[Batch]:
    return (sift(batch, [test.passing for test in tests], output) for batch in batches)


@dataclass
class Project(Operator):
    """Each row once through each of `projections`."""

    child: Operator
    projections: Sequence[Sequence[Expr]]

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        columns = zip(self.ids, zip(*self.projections, strict=True), strict=True)
        steady = {id: values[0] for id, values in columns if len(values) == 1 or len(set(values)) == 1}
        # A random value or a row's id depends on how many rows came before it.
        repeatable = all(value.deterministic for projection in self.projections for value in projection)
        stream = self.child.lower(run, filters_below(filters, steady) if repeatable else ())
        step = partial(_project, list(map(run.evaluator, self.projections)), self.ids)
        projected = stream.then(step, split_by=stream.split_by)
        if len(self.projections) > 1 or not repeatable:
            return projected
        is_cheap = stream.is_cheap and all(map(is_arithmetic, self.projections[0]))
        return replace(projected, counts=stream.counts, is_cheap=is_cheap)

    def source_of_partitions(self) -> Operator:
        is_plain = len(self.projections) == 1 and all(value.deterministic for value in self.projections[0])
        return self.child.source_of_partitions() if is_plain else self

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        lists = [listed(map(Alias, projection, self.output)) for projection in self.projections]
        return f"Project {' | '.join(lists)}", [Input(self.child)]


def _project(
    projections: list[Evaluator], output: list[int], batches: Iterator[Batch], task: TaskContext
) -> Iterator[Batch]:
    for batch in batches:
        for projection in projections:
            yield Batch(dict(zip(output, projection(batch), strict=True)), batch.length)


@dataclass
class Union(Operator):
    """Its inputs already have its columns."""

    inputs: list[Operator]

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        streams = [part.lower(run, filters) for part in self.inputs]
        tasks = run.tasks_for(sum(stream.work for stream in streams))
        return merged(streams, tasks * _PARTITIONS_PER_TASK if tasks > 1 else 1)

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        return "Union", [Input(part) for part in self.inputs]
