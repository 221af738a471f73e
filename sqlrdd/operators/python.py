"""Runs the user's code on whole partitions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from sqlrdd.columns.batch import Batch
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.run import Run, Write
from sqlrdd.operators.stream import Stream
from sqlrdd.plan import nodes
from sqlrdd.plan.text import listed
from sqlrdd.rdd.barrier import BarrierTaskContext
from sqlrdd.rdd.dependencies import ShuffleDependency, ShuffleStatistics
from sqlrdd.rdd.task_context import TaskContext

T = TypeVar("T")


def calls_python(plan: nodes.Plan) -> bool:
    return any(
        isinstance(node, nodes.MapBatches) or any(part.calls_python for part in node.expressions)
        for node in plan.walk()
    )


class RunInExecutors(Run):
    """However small a stage is, user code may be slow or crash, so it has no place in the driver."""

    def _too_large_for_the_driver(self, stream: Stream) -> Stream:
        return replace(stream, work=max(stream.work, self.small_rows))

    def map_stage(self, stream: Stream, reducers: int, write: Write) -> tuple[ShuffleDependency, ShuffleStatistics]:
        return super().map_stage(self._too_large_for_the_driver(stream), reducers, write)

    def result_stage(self, stream: Stream, consume: Callable[[Iterator[Batch]], Iterable[T]]) -> list[T]:
        return super().result_stage(self._too_large_for_the_driver(stream), consume)


@dataclass
class MapBatches(Operator):
    child: Operator
    source: nodes.MapBatches

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        source, stream = self.source, self.child.lower(run, ())
        kept = self.child.ids if source.lateral else []
        together = stream.partitions if source.barrier else 0
        stream = stream.then(
            partial(_mapped, source.function, run.evaluator(source.arguments), source.columns, kept, together)
        )
        stream.rdd.is_barrier = source.barrier
        return stream

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        source = self.source
        return f"MapBatches {source.name}({listed(source.arguments)}) AS {listed(source.columns)}", [Input(self.child)]


def _mapped(
    function: nodes.BatchFunction,
    arguments: Evaluator,
    columns: nodes.Columns,
    kept: list[int],
    together: int,
    batches: Iterator[Batch],
    task: TaskContext,
) -> Iterator[Batch]:
    latest = Batch({}, 0)

    def inputs() -> Iterator[Batch]:
        nonlocal latest
        for latest in batches:
            yield Batch(dict(enumerate(arguments(latest))), latest.length)

    if together:
        BarrierTaskContext.enter(together)
    for made, origins in function(inputs()):
        result = Batch({column.id: made.columns[at] for at, column in enumerate(columns)}, made.length)
        yield from result.beside(latest.only(kept).take(origins)).pieces()
