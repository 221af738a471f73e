"""Runs the user's code on whole partitions, and the queries that call Python or stream their rows to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from sqlrdd.columns.batch import Batch
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.run import Run, Write
from sqlrdd.operators.stream import Stream
from sqlrdd.plan import nodes
from sqlrdd.plan.text import listed
from sqlrdd.rdd.barrier import BarrierTaskContext
from sqlrdd.rdd.context import SparkContext
from sqlrdd.rdd.dependencies import ShuffleDependency, ShuffleStatistics
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.settings.setting import Conf

_STREAMED_ROWS, _MOST_STREAMED_TASKS = 1 << 20, 10_000


def calls_python(plan: nodes.Plan) -> bool:
    return any(
        isinstance(node, nodes.MapBatches) or any(part.calls_python for part in node.expressions)
        for node in plan.walk()
    )


class PythonRun(Run):
    """User code may be slow or crash, so with `user_code` no stage runs in the driver, however small.

    If `streamed`, the driver takes the result a partition at a time, so partitions are kept small.
    """

    def __init__(self, context: SparkContext, conf: Conf, user_code: bool, streamed: bool) -> None:
        super().__init__(context, conf)
        self.user_code, self._streamed = user_code, streamed

    def tasks_for(self, rows: float) -> int:
        least = min(int(rows / _STREAMED_ROWS), _MOST_STREAMED_TASKS) if self._streamed else 1
        return max(super().tasks_for(rows), least)

    def _placed(self, stream: Stream) -> Stream:
        return replace(stream, work=max(stream.work, self.small_rows)) if self.user_code else stream

    def map_stage(self, stream: Stream, reducers: int, write: Write) -> tuple[ShuffleDependency, ShuffleStatistics]:
        return super().map_stage(self._placed(stream), reducers, write)

    def result_stage[T](
        self, stream: Stream, consume: Callable[[Iterator[Batch]], Iterable[T]], partitions: range | None = None
    ) -> list[T]:
        return super().result_stage(self._placed(stream), consume, partitions)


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
        yield from result.beside(latest.take(origins, kept)).pieces()
