"""What an application has done and is doing: events for listeners, and the status tracker that sums them up."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from sqlrdd.rdd.properties import JOB_GROUP, tags_in
from sqlrdd.rdd.task_context import TaskMetrics
from sqlrdd.rdd.threads import Background

_RETAINED = 1000
_RETAINED_TASKS_PER_STAGE = 10_000


class JobStart(NamedTuple):
    """`stageIds` include the stages that will be skipped, because their output exists."""

    jobId: int
    stageIds: Sequence[int]
    properties: Mapping[str, str]


class JobEnd(NamedTuple):
    jobId: int
    error: str | None


class StageSubmitted(NamedTuple):
    stageId: int
    attemptId: int
    jobId: int
    name: str
    numTasks: int
    parentIds: Sequence[int]


class StageCompleted(NamedTuple):
    stageId: int
    attemptId: int
    succeeded: bool


class TaskStart(NamedTuple):
    stageId: int
    stageAttemptId: int
    partitionId: int
    attemptNumber: int
    executorId: str
    pid: int


class TaskEnd(NamedTuple):
    """`status` is SUCCESS, FAILED, FETCH_FAILED, KILLED or EXECUTOR_LOST. `launchTime` is by `time.monotonic`."""

    stageId: int
    stageAttemptId: int
    partitionId: int
    attemptNumber: int
    executorId: str
    pid: int
    status: str
    seconds: float
    metrics: TaskMetrics
    launchTime: float


class ExecutorAdded(NamedTuple):
    executorId: str
    pid: int


class ExecutorRemoved(NamedTuple):
    executorId: str
    reason: str


class ApplicationEnd(NamedTuple):
    applicationId: str


ListenerEvent = (
    JobStart
    | JobEnd
    | StageSubmitted
    | StageCompleted
    | TaskStart
    | TaskEnd
    | ExecutorAdded
    | ExecutorRemoved
    | ApplicationEnd
)


class SparkListener:
    """Override `onEvent`, or add methods named after the events, such as `onJobStart` and `onTaskEnd`."""

    def onEvent(self, event: ListenerEvent) -> None:
        if handler := getattr(self, f"on{type(event).__name__}", None):
            handler(event)


class SparkJobInfo(NamedTuple):
    jobId: int
    stageIds: list[int]
    status: str


class SparkStageInfo(NamedTuple):
    stageId: int
    currentAttemptId: int
    name: str
    numTasks: int
    numActiveTasks: int
    numCompletedTasks: int
    numFailedTasks: int


class SparkExecutorInfo(NamedTuple):
    executorId: str
    pid: int
    numRunningTasks: int


@dataclass
class SparkApplicationInfo:
    """Totals since the start. A stage counts once for each attempt, and not when it is skipped; so does a task."""

    applicationId: str
    numJobs: int = 0
    numStages: int = 0
    numTasks: int = 0
    numFailedTasks: int = 0
    metrics: TaskMetrics = field(default_factory=TaskMetrics)


@dataclass
class _StageRecord:
    submitted: StageSubmitted
    active: bool = True
    running: int = 0
    completed: int = 0
    failed: int = 0
    metrics: TaskMetrics = field(default_factory=TaskMetrics)
    tasks: list[TaskEnd] = field(default_factory=list)


class StatusTracker:
    """Remembers the last 1,000 jobs and stages."""

    def __init__(self, application_id: str) -> None:
        self._lock = threading.Lock()
        self._totals = SparkApplicationInfo(application_id)
        self._jobs: dict[int, tuple[JobStart, str]] = {}
        self._stages: dict[int, _StageRecord] = {}
        self._executors: dict[str, int] = {}
        self._busy: set[str] = set()

    def getApplicationInfo(self) -> SparkApplicationInfo:
        with self._lock:
            return replace(self._totals, metrics=replace(self._totals.metrics))

    def getJobIdsForGroup(self, jobGroup: str | None = None) -> list[int]:
        """Newest first. With no group given, the jobs that are in none."""
        return [job.jobId for job, _ in self._newest_jobs() if job.properties.get(JOB_GROUP) == jobGroup]

    def getJobIdsForTag(self, jobTag: str) -> list[int]:
        return [job.jobId for job, _ in self._newest_jobs() if jobTag in tags_in(job.properties)]

    def getActiveJobsIds(self) -> list[int]:
        return sorted(job.jobId for job, status in self._newest_jobs() if status == "RUNNING")

    def getActiveStageIds(self) -> list[int]:
        with self._lock:
            return sorted(stage for stage, record in self._stages.items() if record.active)

    def getJobInfo(self, jobId: int) -> SparkJobInfo | None:
        job = self._jobs.get(jobId)
        return SparkJobInfo(jobId, list(job[0].stageIds), job[1]) if job else None

    def getStageInfo(self, stageId: int) -> SparkStageInfo | None:
        if not (record := self._stages.get(stageId)):
            return None
        _, attempt, _, name, tasks, _ = record.submitted
        return SparkStageInfo(stageId, attempt, name, tasks, record.running, record.completed, record.failed)

    def getStageMetrics(self, stageId: int) -> TaskMetrics | None:
        """The sums over the stage's successful tasks."""
        record = self._stages.get(stageId)
        return replace(record.metrics) if record else None

    def getTaskInfos(self, stageId: int) -> list[TaskEnd]:
        """The stage's ended task attempts, with the process that ran each and its record counts."""
        record = self._stages.get(stageId)
        return list(record.tasks) if record else []

    def getExecutorInfos(self) -> list[SparkExecutorInfo]:
        with self._lock:
            return [SparkExecutorInfo(name, pid, int(name in self._busy)) for name, pid in self._executors.items()]

    def _newest_jobs(self) -> list[tuple[JobStart, str]]:
        with self._lock:
            return list(reversed(self._jobs.values()))

    def _record(self, event: ListenerEvent) -> None:
        with self._lock, suppress(KeyError):  # News of something no longer retained.
            match event:
                case TaskStart():
                    self._busy.add(event.executorId)
                    self._stages[event.stageId].running += 1
                case TaskEnd():
                    self._busy.discard(event.executorId)
                    self._count(event)
                case StageSubmitted():
                    self._totals.numStages += 1
                    record = self._stages.get(event.stageId) or _StageRecord(event)
                    record.submitted, record.active, record.completed, record.failed = event, True, 0, 0
                    _retain(self._stages, event.stageId, record)
                case StageCompleted():
                    self._stages[event.stageId].active = False
                case JobStart():
                    self._totals.numJobs += 1
                    _retain(self._jobs, event.jobId, (event, "RUNNING"))
                case JobEnd():
                    self._jobs[event.jobId] = self._jobs[event.jobId][0], "FAILED" if event.error else "SUCCEEDED"
                case ExecutorAdded():
                    self._executors[event.executorId] = event.pid
                case ExecutorRemoved():
                    del self._executors[event.executorId]

    def _count(self, task: TaskEnd) -> None:
        succeeded, failed = task.status == "SUCCESS", task.status not in ("SUCCESS", "KILLED")
        self._totals.numTasks += 1
        self._totals.numFailedTasks += failed
        if succeeded:
            self._totals.metrics.add(task.metrics)
        record = self._stages[task.stageId]
        record.running -= 1
        record.completed += succeeded
        record.failed += failed
        if succeeded:
            record.metrics.add(task.metrics)
        if len(record.tasks) < _RETAINED_TASKS_PER_STAGE:
            record.tasks.append(task)


class ListenerBus:
    """Listeners hear of events on a thread of their own, so a slow or failing one cannot hold up the scheduler."""

    def __init__(self, application_id: str) -> None:
        self.tracker, self._end = StatusTracker(application_id), ApplicationEnd(application_id)
        self._listeners: list[SparkListener] = []
        self._thread: Background | None = None

    def add(self, listener: SparkListener) -> None:
        self._thread = self._thread or Background("sqlrdd-listeners")
        self._listeners = [*self._listeners, listener]

    def remove(self, listener: SparkListener) -> None:
        self._listeners = [each for each in self._listeners if each is not listener]

    def post(self, event: ListenerEvent) -> None:
        self.tracker._record(event)
        if self._thread:
            for listener in self._listeners:
                self._thread.later(partial(listener.onEvent, event))

    def catch_up(self) -> None:
        if self._thread and self._listeners:
            self._thread.catch_up()

    def stop(self) -> None:
        self.post(self._end)
        if self._thread:
            self._thread.stop()


def _retain[T](records: dict[int, T], key: int, record: T) -> None:
    records[key] = record
    if len(records) > _RETAINED:
        del records[next(iter(records))]
