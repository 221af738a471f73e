"""One attempt at a stage: which of its tasks wait, and where each may run."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Mapping

from sqlrdd.scheduler.state import Executor, Job, Policy, Stage

_FAILED_TASKS_THAT_EXCLUDE_AN_EXECUTOR = 2


class TaskSet:
    """The partitions that `stage` lacks, queued by the executor slot that they prefer."""

    def __init__(self, stage: Stage, job: Job, policy: Policy) -> None:
        self.stage, self.job, self.number = stage, job, stage.attempts
        self._policy = policy
        self.driver = None if stage.pool_only or stage.barrier else job.driver
        self._slots = 1 if self.driver else policy.slots
        self._queues: dict[int, deque[int]] = {}
        self._retries: list[int] = []
        self._stragglers: list[int] = []
        self._speculated: set[int] = set()
        self._failed_on: defaultdict[str, set[int]] = defaultdict(set)
        self._failures: defaultdict[int, int] = defaultdict(int)
        self.durations: list[float] = []
        lacking = [partition for partition in stage.partitions if stage.lacks(partition)]
        self.size = len(lacking)
        for partition in lacking:
            self.add(partition)

    @property
    def has_work(self) -> bool:
        return bool(self._queues or self._retries or self._stragglers)

    def add(self, partition: int) -> None:
        slot = self.stage.preferred.get(partition, partition) % self._slots
        self._queues.setdefault(slot, deque()).append(partition)

    def count_failure(self, partition: int, executor: str) -> int:
        """Queue the task again, unless a copy of it still runs. Returns how often it has failed."""
        self._failures[partition] += 1
        if self._policy.exclude_on_failure and not self.driver:
            self._failed_on[executor].add(partition)
        if self.stage.lacks(partition):
            self._retries.append(partition)
        return self._failures[partition]

    def take(self, executor: Executor, *, steal: bool) -> int | None:
        """A partition for the executor: one that prefers it or, if it may `steal`, any."""
        for partition in self._retries:
            if self._allows(executor.id, partition):
                self._retries.remove(partition)
                return partition
        if not self._allows(executor.id, None):
            return None
        if executor.slot in self._queues or (steal and self._queues):
            slot = executor.slot if executor.slot in self._queues else next(iter(self._queues))
            queue = self._queues[slot]
            partition = queue.popleft() if slot == executor.slot else queue.pop()
            if not queue:
                del self._queues[slot]
            return partition
        while steal and self._stragglers:
            partition = self._stragglers.pop()
            if partition in self.stage.running and self._allows(executor.id, partition):
                return partition
        return None

    def unschedulable(self, executors: Collection[str]) -> int | None:
        """A waiting partition that exclusion keeps off every executor."""
        if not self._failed_on or len(executors) < self._policy.slots:
            return None  # A replacement is on its way.
        waiting = self._retries + [queue[0] for queue in self._queues.values()]
        return next((p for p in waiting if not any(self._allows(executor, p) for executor in executors)), None)

    def find_stragglers(self, now: float, executors: Mapping[str, Executor]) -> None:
        """Offer one extra copy of each task that runs far longer than most did."""
        policy = self._policy
        if (
            self.driver
            or self.stage.barrier
            or len(self.durations) < max(1, int(policy.speculation_quantile * self.size))
        ):
            return
        median = sorted(self.durations)[len(self.durations) // 2]
        patience = max(policy.speculation_multiplier * median, policy.speculation_min_runtime)
        for partition, (attempt, *copies) in self.stage.running.items():
            slow = now - executors[attempt.executor].busy_since > patience
            if slow and not copies and partition not in self._speculated:
                self._speculated.add(partition)
                self._stragglers.append(partition)

    def _allows(self, executor: str, partition: int | None) -> bool:
        failed = self._failed_on.get(executor, ())
        return partition not in failed and len(failed) < _FAILED_TASKS_THAT_EXCLUDE_AN_EXECUTOR
