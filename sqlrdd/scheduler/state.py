"""What the scheduler remembers of jobs, stages and executors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from sqlrdd.scheduler.messages import Attempt, Output, StagePlan


class Policy(NamedTuple):
    """The scheduler's limits. Times are in seconds."""

    slots: int
    max_task_failures: int = 4
    max_task_crashes: int = 4
    max_stage_attempts: int = 4
    executor_timeout: float = 120.0
    outputs_outlive_executors: bool = True
    exclude_on_failure: bool = False
    speculation: bool = False
    speculation_quantile: float = 0.9
    speculation_multiplier: float = 3.0
    speculation_min_runtime: float = 0.1


class Executor:
    """Runs one attempt at a time."""

    def __init__(self, name: str, slot: int, *, in_driver: bool = False) -> None:
        self.id, self.slot, self.in_driver = name, slot, in_driver
        self.attempt: Attempt | None = None
        self.busy_since = 0.0
        self.silent_since: float | None = None


class Stage:
    """A shuffle's map stage, which outlives the jobs that use it, or the result stage of one job."""

    def __init__(self, plan: StagePlan, parents: list[Stage]) -> None:
        self.id, self.partitions = plan.id, plan.partitions
        self.preferred, self.is_result, self.pool_only = plan.preferred, plan.is_result, plan.pool_only
        self.barrier, self.parents = plan.barrier, parents
        self.children: dict[Stage, None] = {}
        self.outputs: dict[int, Output] = {}
        self.running: dict[int, list[Attempt]] = {}
        self.launches: dict[int, int] = {}
        self.checksums: dict[int, int] = {}
        self.accumulated: set[int] = set()
        self.attempts = self.revision = 0
        self.failures_in_a_row = 0

    @property
    def complete(self) -> bool:
        return len(self.outputs) == len(self.partitions)

    def lacks(self, partition: int) -> bool:
        """Whether the partition is neither done nor being worked on."""
        return partition not in self.outputs and partition not in self.running

    def descendants(self) -> Iterator[Stage]:
        seen, unvisited = {self}, [self]
        while unvisited:
            for child in unvisited.pop().children:
                if child not in seen:
                    seen.add(child)
                    unvisited.append(child)
                    yield child


class Job(NamedTuple):
    """`driver` is the job's own executor, if it runs in the driver."""

    id: int
    stage: Stage
    driver: Executor | None
    has_effects: bool


def driver_executor(job: int) -> str:
    """The id of the executor that stands for the thread that submitted the job."""
    return f"driver-{job}"
