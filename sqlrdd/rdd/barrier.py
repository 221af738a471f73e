"""Barrier stages: all the tasks start together, can wait for one another, and are rerun together if one fails."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from sqlrdd.errors import core as errors
from sqlrdd.rdd.task_context import TaskContext

if TYPE_CHECKING:
    from sqlrdd.rdd.rdd import RDD


_POLL_SECONDS = 0.002


class RDDBarrier[T]:
    def __init__(self, rdd: RDD[T]) -> None:
        self.rdd = rdd

    def mapPartitions[U](self, f: Callable[[Iterator[T]], Iterable[U]], preservesPartitioning: bool = False) -> RDD[U]:
        return self.mapPartitionsWithIndex(lambda _, records: f(records), preservesPartitioning)

    def mapPartitionsWithIndex[U](
        self, f: Callable[[int, Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        tasks = self.rdd.getNumPartitions()

        def together(partition: int, records: Iterator[T]) -> Iterable[U]:
            BarrierTaskContext.enter(tasks)
            return f(partition, records)

        mapped = self.rdd.mapPartitionsWithIndex(together, preservesPartitioning)
        mapped.is_barrier = True
        return mapped


class BarrierTaskInfo(NamedTuple):
    address: str


class BarrierTaskContext:
    """A TaskContext with more methods. On one machine, tasks talk through a scratch file for each task and round."""

    address: ClassVar[str] = "localhost"
    gather: ClassVar[Callable[[str, int, int, str], list[str]] | None] = None
    """On a cluster, what takes the files' place. It gets a name for the round, the task, how many, and a message."""

    _latest: ClassVar[BarrierTaskContext | None] = None

    def __init__(self, task: TaskContext, tasks: int) -> None:
        self._task, self._tasks, self._round = task, tasks, 0
        self._addresses = self.allGather(self.address) if BarrierTaskContext.gather else [self.address] * tasks

    @classmethod
    def enter(cls, tasks: int) -> None:
        if not cls._latest or cls._latest._task is not TaskContext.running():
            cls._latest = cls(TaskContext.running(), tasks)

    @classmethod
    def get(cls) -> BarrierTaskContext:
        if not cls._latest or cls._latest._task is not TaskContext.get():
            raise errors.not_in_barrier_stage()
        return cls._latest

    def barrier(self) -> None:
        self.allGather()

    def allGather(self, message: str = "") -> list[str]:
        """Wait until every task has called it, and return their messages by partition."""
        if not isinstance(message, str):
            raise errors.wrong_argument_type("message", message, "a str")
        self._round += 1
        if gather := BarrierTaskContext.gather:
            return gather(self._note(self._round, 0).name, self._task.partitionId(), self._tasks, message)
        own = self._note(self._round, self._task.partitionId())
        own.with_suffix(".draft").write_bytes(message.encode())
        os.rename(own.with_suffix(".draft"), own)
        notes = [self._note(self._round, partition) for partition in range(self._tasks)]
        while not all(note.exists() for note in notes):
            time.sleep(_POLL_SECONDS)
        self._note(self._round - 1, self._task.partitionId()).unlink(missing_ok=True)  # All have read it by now.
        return [note.read_bytes().decode() for note in notes]

    def getTaskInfos(self) -> list[BarrierTaskInfo]:
        return list(map(BarrierTaskInfo, self._addresses))

    def _note(self, round: int, partition: int) -> Path:
        task = self._task
        return Path(task.application.disk, f"barrier-{task.stageId()}-{task.stageAttemptNumber()}-{round}-{partition}")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._task, name)
