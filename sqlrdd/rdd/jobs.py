"""The driver's records of a job, a stage attempt and a task under way, and a job's description for the scheduler."""

from __future__ import annotations

from collections.abc import Mapping
from queue import SimpleQueue
from typing import Any, NamedTuple

from sqlrdd.rdd.blocks import BlockStore
from sqlrdd.rdd.dependencies import OneToOneDependency, StageWork
from sqlrdd.scheduler.messages import Attempt, FinishJob, StagePlan, StartStage


class Job:
    """The thread that submitted it waits on `mailbox`, for the end or for tasks to run itself."""

    def __init__(self, number: int, properties: Mapping[str, str]) -> None:
        self.id, self.properties = number, properties
        self.mailbox: SimpleQueue[RunningTask | FinishJob] = SimpleQueue()
        self.result_bytes = 0


class StageRun:
    """One attempt at a stage."""

    def __init__(self, start: StartStage, work: StageWork, job: Job, store: BlockStore) -> None:
        self.work, self.job, self.outputs = work, job, start.inputs
        self.key = start.stage, start.stage_attempt
        self.in_driver = start.in_driver
        inputs = {shuffle: [each.value.value.address for each in outputs] for shuffle, outputs in start.inputs.items()}
        self.blocks = store.for_stage(work, inputs, start.revisions)
        self.briefing: Any = None


class RunningTask(NamedTuple):
    attempt: Attempt
    run: StageRun
    pid: int
    allowance: int
    started: float


def stages_of(final: StageWork) -> list[StageWork]:
    """`final` and all the stages before it, parents first."""
    found, unvisited = {final.id: final}, [final]
    while unvisited:
        for parent in unvisited.pop().parents:
            if parent.id not in found:
                found[parent.id] = parent
                unvisited.append(parent)
    return [found[stage] for stage in sorted(found)]  # A stage is numbered after the shuffles that it reads.


def plan_of(work: StageWork) -> StagePlan:
    parents = [parent.id for parent in work.parents]
    preferred, is_result = _preferred_slots(work), work.reducers is None
    return StagePlan(work.id, work.partitions, parents, preferred, is_result, work.pool_only, work.is_barrier)


def _preferred_slots(work: StageWork) -> Mapping[int, int]:
    """Where the nearest persisted ancestor's partitions were stored."""
    rdd = work.rdd
    while not rdd.stored_by and rdd.dependencies and isinstance(rdd.dependencies[0], OneToOneDependency):
        rdd = rdd.dependencies[0].rdd
    return dict(rdd.stored_by)
