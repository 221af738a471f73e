"""One run of a query. Its stages are submitted one by one, so that each is planned knowing the size of its input."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate

from sqlrdd.columns.batch import BATCH_ROWS, Batch
from sqlrdd.evaluator.evaluator import Evaluator, evaluator_of
from sqlrdd.kernels.spare_time import Helper
from sqlrdd.operators.stream import Stream
from sqlrdd.plan.expressions import Expr
from sqlrdd.rdd.context import SparkContext
from sqlrdd.rdd.dependencies import Block, ShuffleDependency, ShuffleStatistics
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.settings import engine as settings
from sqlrdd.settings.setting import Conf

Write = Callable[[Iterator[Batch], TaskContext], Iterable[Block]]
MakeEvaluator = Callable[[Sequence[Expr]], Evaluator]

_ROWS_PER_REDUCER = 2 * BATCH_ROWS  # Their hash table stays in the processor's cache.
_TASKS_PER_EXECUTOR = 4
_ROWS_PER_TASK = 32 * BATCH_ROWS


class Run:
    def __init__(self, context: SparkContext, conf: Conf) -> None:
        self.context, self.conf = context, conf
        self.broadcast_bytes = min(settings.BROADCAST_THRESHOLD.read(conf), context.task_memory // 4)
        self.small_rows = settings.DRIVER_MAX_ROWS.read(conf)
        self._most_reducers = settings.SHUFFLE_PARTITIONS.read(conf)
        self.evaluator: MakeEvaluator = partial(evaluator_of, fuse_from=settings.FUSION_MIN_ROWS.read(conf))
        self._shuffles: list[ShuffleDependency] = []

    def tasks_for(self, rows: float) -> int:
        """Whole waves of tasks, and few: each has its own partial aggregates and shuffle file."""
        executors = self.context.executors
        waves = min(math.ceil(rows / executors / _ROWS_PER_TASK), _TASKS_PER_EXECUTOR)
        return 1 if rows < self.small_rows else executors * max(waves, 1)

    def reducers_for(self, rows: float, memory: float = 0) -> int:
        """At least one for each executor, since `rows` is a guess. Small ones are merged again when they are read.

        `memory` is what all of them together will need, if that is known.
        """
        executors, wanted = self.context.executors, max(rows / _ROWS_PER_REDUCER, memory / self.context.task_memory, 1)
        return min(executors * math.ceil(wanted / executors), self._most_reducers)

    def map_stage(self, stream: Stream, reducers: int, write: Write) -> tuple[ShuffleDependency, ShuffleStatistics]:
        self._shuffles.append(shuffle := ShuffleDependency(stream.rdd, reducers, write))
        return shuffle, self.context.run_map_stage(shuffle, in_driver=stream.work < self.small_rows)

    def result_stage[T](
        self, stream: Stream, consume: Callable[[Iterator[Batch]], Iterable[T]], partitions: range | None = None
    ) -> list[T]:
        return self.context.runJob(stream.rdd, consume, partitions, in_driver=stream.work < self.small_rows)

    def release(self) -> None:
        for shuffle in self._shuffles:
            self.context.release_shuffle(shuffle)
        if not self.context.is_stopped:
            _helper_of(self.context).wake()


def shared_out(sizes: Sequence[float], tasks: int) -> list[int]:
    """The task of each part, such that neighbours stay together and all tasks get about as much."""
    total = sum(sizes) or 1
    return [int((end - size / 2) * tasks // total) for size, end in zip(sizes, accumulate(sizes), strict=True)]


@lru_cache(maxsize=1)
def _helper_of(context: SparkContext) -> Helper:
    context.when_stopped.append((helper := Helper()).stop)
    return helper
