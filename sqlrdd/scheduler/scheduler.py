"""The DAG scheduler.

What to run is always derived from what is missing: a job needs its final stage and, through every incomplete stage
that it needs, that stage's incomplete parents. So recovery has no path of its own. A fault only forgets outputs.
"""

from __future__ import annotations

from itertools import count

from sqlrdd.errors import core as errors
from sqlrdd.scheduler.messages import (
    Accumulate,
    Attempt,
    Command,
    Discard,
    EndStage,
    Event,
    ExecutorLost,
    ExecutorsAdded,
    Failed,
    FetchFailed,
    FinishJob,
    Heartbeat,
    JobCancelled,
    JobSubmitted,
    Kill,
    Launch,
    Output,
    ShuffleReleased,
    StartStage,
    Succeeded,
    Tick,
)
from sqlrdd.scheduler.state import Executor, Job, Policy, Stage, driver_executor
from sqlrdd.scheduler.task_set import TaskSet


class Scheduler:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._jobs: dict[int, Job] = {}
        self._stages: dict[int, Stage] = {}
        self._needed: dict[Stage, list[Job]] = {}
        self._task_sets: dict[Stage, TaskSet] = {}
        self._executors: dict[str, Executor] = {}
        self._idle: dict[str, Executor] = {}
        self._attempt_ids = count()
        self._now = 0.0
        self._needs_changed = False
        self._commands: list[Command] = []

    def step(self, event: Event) -> list[Command]:
        match event:
            case Succeeded(attempt) | Failed(attempt) | FetchFailed(attempt) if not self._is_running(attempt):
                self._ignore_late_news(attempt)
            case Succeeded(attempt, value, checksum):
                self._record_output(Output(attempt, value), checksum)
            case JobSubmitted():
                self._add_job(event)
            case ShuffleReleased(stage, for_good) if stage in self._stages:
                self._release(self._stages[stage], for_good)
            case Failed(attempt, error, fatal):
                self._count_failure(attempt, error, 1 if fatal else self._policy.max_task_failures)
            case FetchFailed(attempt, lost):
                self._handle_fetch_failure(attempt, list(lost))
            case JobCancelled(job, error) if job in self._jobs:
                self._finish_job(self._jobs[job], error)
            case ExecutorsAdded(slots):
                for name, slot in slots.items():
                    self._executors[name] = self._idle[name] = Executor(name, slot)
            case ExecutorLost(name, reason) if name in self._executors:
                self._lose_executor(self._executors[name], reason)
            case Heartbeat(name) if name in self._executors:
                self._executors[name].silent_since = None
            case Tick(now):
                self._advance_clock(now)
        if self._policy.exclude_on_failure:
            self._abort_unschedulable_stages()
        while self._needs_changed:
            self._find_needed_stages()
        self._launch_tasks()
        commands, self._commands = self._commands, []
        return commands

    def holds_state(self) -> bool:
        """False once every job has ended and every shuffle is released for good."""
        busy = len(self._idle) != len(self._executors)
        return bool(busy or self._jobs or self._stages or self._needed or self._task_sets)

    # Jobs

    def _add_job(self, submitted: JobSubmitted) -> None:
        for plan in submitted.new_stages:
            stage = self._stages[plan.id] = Stage(plan, [self._stages[parent] for parent in plan.parents])
            for parent in stage.parents:
                parent.children[stage] = None
        driver = Executor(driver_executor(submitted.job), 0, in_driver=True) if submitted.in_driver else None
        if driver:
            self._executors[driver.id] = driver
        job = Job(submitted.job, self._stages[submitted.stage], driver, submitted.has_effects)
        self._jobs[job.id] = job
        self._needs_changed = True
        if job.stage.complete:
            self._finish_job(job, None)

    def _finish_job(self, job: Job, error: BaseException | None) -> None:
        del self._jobs[job.id]
        self._needs_changed = True
        if job.driver:
            if job.driver.attempt:
                self._write_off(job.driver.attempt)
            del self._executors[job.driver.id]
        for task_set in [each for each in self._task_sets.values() if each.job is job]:
            self._end_task_set(task_set.stage)
        if job.stage.is_result:
            self._remove_stage(job.stage)
        self._commands.append(FinishJob(job.id, dict(job.stage.outputs), error))

    def _finish_jobs_needing(self, stage: Stage, error: BaseException) -> None:
        for job in self._needed.get(stage, ()):
            if job.id in self._jobs:
                self._finish_job(job, error)

    # Stages

    def _find_needed_stages(self) -> None:
        self._needs_changed = False
        needed: dict[Stage, list[Job]] = {}
        for job in self._jobs.values():
            unvisited = [job.stage]
            while unvisited:
                stage = unvisited.pop()
                jobs = needed.setdefault(stage, [])
                if not jobs or jobs[-1] is not job:
                    jobs.append(job)
                    unvisited += [parent for parent in reversed(stage.parents) if not parent.complete]
        for stage in self._needed:
            if stage not in needed:
                self._stop_work_on(stage)
                stage.failures_in_a_row = 0
        self._needed = needed
        for stage in needed:
            self._start_if_ready(stage)

    def _start_if_ready(self, stage: Stage) -> None:
        if stage.barrier and stage not in self._task_sets:
            self._start_over(stage)
        if not all(parent.complete for parent in stage.parents):
            self._end_task_set(stage)
        elif stage not in self._task_sets:
            task_set = self._task_sets[stage] = TaskSet(stage, self._needed[stage][0], self._policy)
            stage.attempts += 1
            inputs = {parent.id: [parent.outputs[each] for each in parent.partitions] for parent in stage.parents}
            job, in_driver = task_set.job.id, task_set.driver is not None
            revised = {parent.id: parent.revision for parent in stage.parents if parent.revision}
            self._commands.append(StartStage(stage.id, task_set.number, job, task_set.size, in_driver, inputs, revised))

    def _end_task_set(self, stage: Stage) -> None:
        """Launch no more of the stage's current attempt. Its running tasks go on, and their output counts."""
        if task_set := self._task_sets.pop(stage, None):
            self._commands.append(EndStage(stage.id, task_set.number, stage.complete))

    def _stop_work_on(self, stage: Stage) -> None:
        self._end_task_set(stage)
        for attempts in list(stage.running.values()):
            for attempt in list(attempts):
                self._write_off(attempt)

    def _start_over(self, stage: Stage) -> None:
        self._stop_work_on(stage)
        for partition in list(stage.outputs):
            self._forget_output(stage, partition)

    def _complete(self, stage: Stage) -> None:
        self._end_task_set(stage)
        stage.failures_in_a_row = 0
        for job in self._needed.pop(stage):
            if job.stage is stage:
                self._finish_job(job, None)
        if not self._needs_changed:
            for child in stage.children:
                if child in self._needed:
                    self._start_if_ready(child)

    def _release(self, stage: Stage, for_good: bool) -> None:
        for partition in list(stage.outputs):
            self._forget_output(stage, partition)
        if for_good:
            self._remove_stage(stage)

    def _remove_stage(self, stage: Stage) -> None:
        self._stop_work_on(stage)
        del self._stages[stage.id]
        for parent in stage.parents:
            parent.children.pop(stage, None)

    # Outputs

    def _record_output(self, output: Output, checksum: int) -> None:
        attempt, partition = output.attempt, output.attempt.partition
        stage = self._stages[attempt.stage]
        if task_set := self._task_sets.get(stage):
            task_set.durations.append(self._now - self._executors[attempt.executor].busy_since)
        self._end_attempt(attempt)
        stage.outputs[partition] = output
        for copy in list(stage.running.get(partition, ())):
            self._write_off(copy)
        if not stage.is_result:
            if partition not in stage.accumulated:
                stage.accumulated.add(partition)
                self._commands.append(Accumulate(output))
            if stage.checksums.get(partition, checksum) != checksum:
                self._roll_back_readers_of(stage)
            stage.checksums[partition] = checksum
        if stage.complete:
            self._complete(stage)

    def _forget_output(self, stage: Stage, partition: int) -> None:
        self._commands.append(Discard(stage.outputs.pop(partition).attempt))
        self._requeue(stage, partition)
        self._needs_changed = True

    def _forget_outputs_of(self, executor: str) -> None:
        for stage in self._stages.values():
            if not stage.is_result:
                for partition in [p for p, output in stage.outputs.items() if output.attempt.executor == executor]:
                    self._forget_output(stage, partition)

    def _roll_back_readers_of(self, stage: Stage) -> None:
        """A rerun map task wrote other rows than before. Mixing the two versions would lose or double rows."""
        self._needs_changed = True
        stage.revision += 1
        for reader in list(stage.descendants()):
            if reader.is_result and reader.launches and self._needed[reader][0].has_effects:
                self._finish_jobs_needing(reader, errors.indeterminate_stage(stage.id))
                continue
            self._start_over(reader)
            reader.checksums.clear()
            reader.revision += 1

    # Attempts

    def _launch_tasks(self) -> None:
        waiting = [task_set for task_set in self._task_sets.values() if task_set.has_work]
        for task_set in sorted(waiting, key=lambda task_set: task_set.job.id):
            if task_set.stage.barrier and len(self._idle) < task_set.size:
                continue
            driver = task_set.driver
            for steal in (False, True):
                for executor in [driver] if driver else list(self._idle.values()):
                    if not task_set.has_work:
                        break
                    if not executor.attempt and (partition := task_set.take(executor, steal=steal)) is not None:
                        self._launch(task_set, partition, executor)

    def _launch(self, task_set: TaskSet, partition: int, executor: Executor) -> None:
        stage = task_set.stage
        number = stage.launches.get(partition, 0)
        stage.launches[partition] = number + 1
        attempt = Attempt(next(self._attempt_ids), stage.id, task_set.number, partition, number, executor.id)
        stage.running.setdefault(partition, []).append(attempt)
        executor.attempt, executor.busy_since = attempt, self._now
        self._idle.pop(executor.id, None)
        self._commands.append(Launch(attempt))

    def _is_running(self, attempt: Attempt) -> bool:
        executor = self._executors.get(attempt.executor)
        return executor is not None and executor.attempt == attempt

    def _ignore_late_news(self, attempt: Attempt) -> None:
        stage = self._stages.get(attempt.stage)
        winner = stage.outputs.get(attempt.partition) if stage else None
        if not winner or winner.attempt != attempt:
            self._commands.append(Discard(attempt))

    def _end_attempt(self, attempt: Attempt) -> None:
        running = self._stages[attempt.stage].running
        running[attempt.partition].remove(attempt)
        if not running[attempt.partition]:
            del running[attempt.partition]
        executor = self._executors[attempt.executor]
        executor.attempt = None
        if not executor.in_driver:
            self._idle[executor.id] = executor

    def _write_off(self, attempt: Attempt) -> None:
        """Stop an attempt through no fault of its own. A task can only be stopped by ending its executor."""
        self._end_attempt(attempt)
        self._requeue(self._stages[attempt.stage], attempt.partition)
        executor = self._executors[attempt.executor]
        if not executor.in_driver:
            self._commands.append(Kill(executor.id))
            self._remove_executor(executor)

    def _requeue(self, stage: Stage, partition: int) -> None:
        if stage in self._task_sets and stage.lacks(partition):
            if stage.barrier:
                self._end_task_set(stage)
                self._needs_changed = True
            else:
                self._task_sets[stage].add(partition)

    # Faults

    def _count_failure(self, attempt: Attempt, error: BaseException, limit: int) -> None:
        stage = self._stages[attempt.stage]
        self._end_attempt(attempt)
        if not (task_set := self._task_sets.get(stage)):
            return
        if stage.barrier:
            self._requeue(stage, attempt.partition)
            failures = stage.failures_in_a_row = stage.failures_in_a_row + 1
        else:
            failures = task_set.count_failure(attempt.partition, attempt.executor)
        if failures >= limit:
            self._finish_jobs_needing(stage, error)

    def _handle_fetch_failure(self, attempt: Attempt, lost: list[Attempt]) -> None:
        stage = self._stages[attempt.stage]
        self._end_attempt(attempt)
        task_set = self._task_sets.get(stage)
        if task_set and task_set.number == attempt.stage_attempt:
            self._end_task_set(stage)
            self._needs_changed = True
            stage.failures_in_a_row += 1
            if stage.failures_in_a_row >= self._policy.max_stage_attempts:
                self._finish_jobs_needing(stage, errors.stage_keeps_failing(stage.id, stage.failures_in_a_row))
        self._requeue(stage, attempt.partition)
        for writer in lost:
            parent = self._stages[writer.stage]
            output = parent.outputs.get(writer.partition)
            if output and output.attempt == writer:  # Otherwise the loss is old news.
                self._forget_output(parent, writer.partition)
                if not self._policy.outputs_outlive_executors:
                    self._forget_outputs_of(writer.executor)

    def _lose_executor(self, executor: Executor, reason: str) -> None:
        if attempt := executor.attempt:
            error = errors.executor_lost(attempt.stage, attempt.partition, reason)
            self._count_failure(attempt, error, self._policy.max_task_crashes)
        self._remove_executor(executor)

    def _remove_executor(self, executor: Executor) -> None:
        del self._executors[executor.id], self._idle[executor.id]
        if not self._policy.outputs_outlive_executors:
            self._forget_outputs_of(executor.id)

    def _advance_clock(self, now: float) -> None:
        self._now = now
        for executor in list(self._executors.values()):
            if executor.silent_since is None or executor.in_driver:
                executor.silent_since = now
            elif now - executor.silent_since >= self._policy.executor_timeout and executor.id in self._executors:
                self._commands.append(Kill(executor.id))
                self._lose_executor(executor, f"gave no sign of life for {self._policy.executor_timeout:g} s")
        if self._policy.speculation:
            for task_set in self._task_sets.values():
                task_set.find_stragglers(now, self._executors)

    def _abort_unschedulable_stages(self) -> None:
        pool = [name for name, executor in self._executors.items() if not executor.in_driver]
        for stage, task_set in list(self._task_sets.items()):
            if (partition := task_set.unschedulable(pool)) is not None:
                self._finish_jobs_needing(stage, errors.task_excluded_everywhere(stage.id, partition))
