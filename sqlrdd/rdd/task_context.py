"""What a running task can know and use."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from sqlrdd.rdd.application import Application
from sqlrdd.rdd.blocks import FetchFailure, StageBlocks, StoredBlock
from sqlrdd.rdd.memory import TaskMemory
from sqlrdd.scheduler.messages import Attempt

if TYPE_CHECKING:
    from sqlrdd.rdd.dependencies import ShuffleDependency


@dataclass
class TaskMetrics:
    """Counts for one task, or summed over a stage. Records read are those of sources; written, of saved files."""

    recordsRead: int = 0
    recordsWritten: int = 0
    shuffleRecordsRead: int = 0
    shuffleBytesRead: int = 0
    shuffleRecordsWritten: int = 0
    shuffleBytesWritten: int = 0
    diskBytesSpilled: int = 0
    peakExecutionMemory: int = 0

    def add(self, other: TaskMetrics) -> None:
        totals = vars(self)
        for name, amount in vars(other).items():
            if amount:
                totals[name] = max(totals[name], amount) if name == "peakExecutionMemory" else totals[name] + amount


@dataclass(eq=False)
class Part:
    """A partition of one of the RDDs that a task computes. Below a union, it is not the task's own."""

    number: int


class _Running(threading.local):
    task: TaskContext | None = None


class TaskContext:
    """`TaskContext.get()` gives it to code that runs in a task."""

    _on_thread: ClassVar[_Running] = _Running()
    _in_executor: ClassVar[TaskContext | None] = None

    def __init__(
        self, attempt: Attempt, application: Application, blocks: StageBlocks, properties: Mapping[str, str]
    ) -> None:
        self._attempt, self.blocks, self._properties = attempt, blocks, properties
        self.application, self.part = application, Part(attempt.partition)
        self.memory = TaskMemory(application.task_memory)
        self.metrics = TaskMetrics()
        self.accumulator_updates: dict[int, Any] = {}
        self.persisted: list[StoredBlock] = []
        self.revisions = blocks.revisions
        self.fetch_failed = False
        self.when_done: list[Callable[[], None]] = []
        """Called at the end of a task that has not failed."""

    @classmethod
    def get(cls) -> TaskContext | None:
        """The running task, or None in the driver."""
        return cls._on_thread.task or cls._in_executor

    @classmethod
    def running(cls) -> TaskContext:
        """For code that only runs in tasks."""
        task = cls.get()
        assert task
        return task

    def stageId(self) -> int:
        return self._attempt.stage

    def stageAttemptNumber(self) -> int:
        return self._attempt.stage_attempt

    def partitionId(self) -> int:
        return self._attempt.partition

    def attemptNumber(self) -> int:
        """How many times this task was started before."""
        return self._attempt.number

    def taskAttemptId(self) -> int:
        """A number that no other attempt of any task in the application has."""
        return self._attempt.id

    def getLocalProperty(self, key: str) -> str | None:
        return self._properties.get(key)

    def cpus(self) -> int:
        return 1

    def resources(self) -> dict[str, Any]:
        return {}

    def read_shuffle(
        self, shuffle: ShuffleDependency, reducers: range, maps: range | None = None
    ) -> Iterator[memoryview]:
        """A read-only view of each block for `reducers`, in map order. It stays valid while it is referenced."""
        blocks = self.blocks.read(shuffle.id, reducers, range(shuffle.maps) if maps is None else maps)
        try:
            for view, rows in blocks:
                self.metrics.shuffleRecordsRead += rows
                self.metrics.shuffleBytesRead += len(view)
                yield view
        except FetchFailure:
            self.fetch_failed = True  # User code may swallow the exception.
            raise

    def run(self, body: Callable[[], Any], *, in_executor: bool) -> Any:
        """Call `body` as this task. In an executor, threads that it starts belong to the task too."""
        outer, self._on_thread.task = self._on_thread.task, self
        TaskContext._in_executor = self if in_executor else None
        try:
            result = body()
            for finish in self.when_done:
                finish()
            return result
        finally:
            self._on_thread.task, TaskContext._in_executor = outer, None
