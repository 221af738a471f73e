"""The thin loop around the scheduler: it turns what happens into events, and carries out the commands.

Any thread steps the scheduler, under one lock. So a job's first tasks leave from the thread that submits it, and a job
that runs in the driver involves no other thread. One thread listens to the executors and watches the clock.
"""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count
from queue import Empty
from typing import Any

from sqlrdd.errors import core as errors
from sqlrdd.executors.backend import Broken, Exited, News, Pool, Replied, Started
from sqlrdd.rdd import status
from sqlrdd.rdd.accumulators import merge_updates
from sqlrdd.rdd.application import Application
from sqlrdd.rdd.blocks import MapOutput
from sqlrdd.rdd.dependencies import StageWork
from sqlrdd.rdd.deployment import Deployment
from sqlrdd.rdd.jobs import Job, RunningTask, StageRun, stages_of
from sqlrdd.rdd.task import Pickled, Report, run_task, unpickled
from sqlrdd.rdd.task_context import TaskContext, TaskMetrics
from sqlrdd.rdd.threads import Background, UninterruptedLock
from sqlrdd.rdd.worker import Briefing, Surroundings
from sqlrdd.scheduler import messages
from sqlrdd.scheduler.messages import Attempt, Event, FinishJob, JobCancelled
from sqlrdd.scheduler.scheduler import Scheduler
from sqlrdd.storage import access


class Driver:
    def __init__(self, deployment: Deployment, application_id: str) -> None:
        self._deployment = deployment
        self._scratch = deployment.claim_scratch()
        self.application = Application.create(self._scratch, deployment.memory, deployment.policy.slots)
        self.bus = status.ListenerBus(application_id)
        self.added_modules = 0
        self.janitor = Background("sqlrdd-janitor")
        self.janitor.later(self._scratch.sweep_dead_applications)
        self.store = deployment.block_store(self.application, self.janitor)
        self._lock = UninterruptedLock()
        self._scheduler = Scheduler(deployment.policy)
        self._events: deque[Event] = deque()
        self._job_ids = count()
        self._jobs: dict[int, Job] = {}
        self._work: weakref.WeakValueDictionary[int, StageWork] = weakref.WeakValueDictionary()
        self._runs: dict[int, StageRun] = {}
        self._running: dict[str, RunningTask] = {}
        self._briefed: dict[str, tuple[int, int]] = {}
        self._slots: dict[str, int] = {}
        self._garbage: list[Attempt] = []
        self._pool: Pool | None = None
        self._listener: threading.Thread | None = None
        self.stopped = False

    # For the threads that submit jobs

    def run(
        self,
        work: StageWork,
        properties: Mapping[str, str],
        *,
        in_driver: bool,
        pinned: bool = False,
        has_effects: bool = False,
        seconds: float | None = None,
    ) -> dict[int, Any]:
        """Run the stage and whatever it lacks. Returns each partition's result or map output.

        After `seconds`, a job on the executors is cancelled, and the partitions that are done are returned.
        """
        stages = stages_of(work)
        self._check_running()
        in_driver = pinned or (in_driver and self._deployment.may_run_in_driver(work))
        if not in_driver:
            self.start_executors()
            for stage in stages:
                if not stage.submitted:
                    stage.check_barrier(self._deployment.policy.slots)
                    stage.shipped(self.application.disk)
        job = Job(next(self._job_ids), properties)
        try:
            with self._lock:
                self._submit(job, stages, in_driver, has_effects)
            while isinstance(mail := self._next_mail(job, seconds), RunningTask):
                self._run_here(mail)
        except BaseException:
            self.cancel(lambda each: each is job, "by an interrupt")
            raise
        if work.reducers is None:
            for _, output in sorted(mail.outputs.items()):
                if output.value.accumulator_updates:
                    merge_updates(output.value.accumulator_updates)
        self.bus.catch_up()
        if mail.error:
            raise mail.error
        return {partition: unpickled(output.value.value) for partition, output in mail.outputs.items()}

    def start_executors(self, preload: Sequence[str] = ()) -> None:
        if not self._pool or self._pool.broken:
            with self._lock:
                self._check_running()
                self._start_pool(preload)

    def release(self, stage: int, *, for_good: bool = False) -> None:
        with self._lock:
            if not self.stopped:
                self._step(messages.ShuffleReleased(stage, for_good))

    def cancel(self, chosen: Callable[[Job], bool], reason: str) -> None:
        with self._lock:
            for job in [job for job in self._jobs.values() if chosen(job)]:
                self._step(JobCancelled(job.id, errors.job_cancelled(job.id, reason)))

    def stop(self) -> None:
        with self._lock:
            if self.stopped:
                return
            self.stopped = True
            self._fail_all_jobs(lambda job: errors.job_cancelled(job, "because its SparkContext was stopped"))
        if self._pool and self._listener:
            self._pool.wake()
            self._listener.join()
            self._pool.stop()
        self.janitor.stop()
        self._deployment.close()
        self._scratch.remove()
        self.bus.stop()

    def _next_mail(self, job: Job, seconds: float | None) -> RunningTask | FinishJob:
        try:
            return job.mailbox.get(timeout=seconds)
        except Empty:
            with self._lock:
                self._step(JobCancelled(job.id, None))
            return job.mailbox.get()

    def _check_running(self) -> None:
        if self.stopped:
            raise errors.context_stopped()

    def _submit(self, job: Job, stages: list[StageWork], in_driver: bool, has_effects: bool) -> None:
        self._check_running()
        self._jobs[job.id] = job
        new = [stage for stage in stages if not stage.submitted]
        for stage in new:
            stage.submitted, self._work[stage.id] = True, stage
            if stage.reducers is not None:
                weakref.finalize(stage, self.janitor.later, partial(self.release, stage.id, for_good=True))
        self.bus.post(status.JobStart(job.id, [stage.id for stage in stages], job.properties))
        self._step(
            messages.JobSubmitted(
                job.id, stages[-1].id, list(map(self._deployment.plan_of, new)), in_driver, has_effects
            )
        )

    def _run_here(self, running: RunningTask) -> None:
        attempt, run = running.attempt, running.run
        task = TaskContext(attempt, self.application, run.blocks, run.job.properties)
        report = None
        try:
            report = run_task(run.work.closure, attempt, task, running.allowance, in_executor=False)
        finally:
            with self._lock:
                if report and not self.stopped:
                    self._take_report(running, report)
                else:
                    self._abandon(running, "KILLED")

    # For the thread that listens to the executors

    def _start_pool(self, preload: Sequence[str] = ()) -> None:
        if not self._pool:
            self._pool = self._deployment.start_pool(self._scratch, preload)
            self._listener = threading.Thread(target=self._listen, args=[self._pool], name="sqlrdd-driver", daemon=True)
            self._listener.start()
        elif self._pool.broken:
            self._pool.replenish()

    def _listen(self, pool: Pool) -> None:
        next_tick = 0.0
        while not self.stopped:
            ready = pool.wait(max(0.0, next_tick - time.monotonic()))
            with self._lock:
                if self.stopped:
                    return
                try:
                    for each in ready:
                        for news in pool.read(each):
                            self._hear(pool, news)
                    if (now := time.monotonic()) >= next_tick:
                        next_tick = now + self._deployment.tick
                        self._step(*map(messages.Heartbeat, pool.heartbeats()), messages.Tick(now))
                except Exception as error:  # Better that the jobs fail with it than wait for ever.
                    self._step(*(JobCancelled(job, error) for job in self._jobs))

    def _hear(self, pool: Pool, news: News) -> None:
        match news:
            case Replied(executor, report):
                self._take_report(self._running.pop(executor), report)
            case Started(slots):
                self._slots.update(slots)
                for executor in slots:
                    self.bus.post(status.ExecutorAdded(executor, pool.pid(executor)))
                self._step(messages.ExecutorsAdded(slots))
            case Exited(executor, reason):
                self._briefed.pop(executor, None)
                if running := self._running.pop(executor, None):
                    self._abandon(running, "EXECUTOR_LOST" if executor in self._slots else "KILLED")
                    self.store.clear_after(running.attempt)
                self._slots.pop(executor, None)
                self.bus.post(status.ExecutorRemoved(executor, reason))
                self._step(messages.ExecutorLost(executor, reason))
            case Broken(error):
                waiting = {run.job.id for run in self._runs.values() if not run.in_driver}
                self._step(*(JobCancelled(job, error) for job in waiting))

    # Under the lock

    def _fail_all_jobs(self, error: Callable[[int], BaseException]) -> None:
        while self._jobs:
            job = self._jobs.popitem()[1]
            job.mailbox.put(FinishJob(job.id, {}, error(job.id)))
            self.bus.post(status.JobEnd(job.id, str(error(job.id))))

    def _take_report(self, running: RunningTask, report: Report) -> None:
        attempt, run = running.attempt, running.run
        if report.lost is not None:
            self._abandon(running, "FETCH_FAILED", report.metrics)
            self._step(messages.FetchFailed(attempt, [run.outputs[shuffle][m].attempt for shuffle, m in report.lost]))
        elif report.failure:
            self._abandon(running, "FAILED", report.metrics)
            self._step(messages.Failed(attempt, report.failure.exception(), report.failure.fatal))
        else:
            self._announce_end(running, "SUCCESS", report.metrics)
            self._note_success(running, report)
            checksum = 0 if run.work.reducers is None else report.value.checksum
            self._step(messages.Succeeded(attempt, report, checksum))

    def _note_success(self, running: RunningTask, report: Report) -> None:
        job, value, limit = running.run.job, report.value, self._deployment.max_result_size
        self.store.keep(running.attempt, value if isinstance(value, MapOutput) else None, report.persisted)
        if report.persisted:
            by_id = {rdd.rdd_id: rdd for rdd in running.run.work.lineage}
            for rdd, partition, _, _ in report.persisted:
                by_id[rdd].stored_by.setdefault(partition, self._slots.get(running.attempt.executor, partition))
        if isinstance(value, Pickled):
            job.result_bytes += value.size
            if 0 < limit < job.result_bytes:
                self._events.append(JobCancelled(job.id, errors.results_too_large(limit)))

    def _abandon(self, running: RunningTask, outcome: str, metrics: TaskMetrics | None = None) -> None:
        self._announce_end(running, outcome, metrics or TaskMetrics())
        self._garbage.append(running.attempt)

    def _announce_end(self, running: RunningTask, outcome: str, metrics: TaskMetrics) -> None:
        seconds = time.monotonic() - running.started
        self.bus.post(status.TaskEnd(*_identify(running), outcome, seconds, metrics, running.started))

    def _step(self, *events: Event) -> None:
        self._events += events
        while self._events:
            for command in self._scheduler.step(self._events.popleft()):
                self._carry_out(command)
        if self._garbage:
            self.store.discard(self._garbage)
            self._garbage = []

    def _carry_out(self, command: messages.Command) -> None:
        match command:
            case messages.Launch(attempt):
                self._launch(attempt)
            case messages.Accumulate(output) if output.value.accumulator_updates:
                merge_updates(output.value.accumulator_updates)
            case messages.Discard(attempt):
                self._garbage.append(attempt)
            case messages.StartStage(stage, number, job, tasks):
                work = self._work[stage]
                self._runs[stage] = StageRun(command, work, self._jobs[job], self.store)
                self.bus.post(status.StageSubmitted(stage, number, job, work.rdd.label(), tasks, list(command.inputs)))
                if not command.in_driver:
                    self._brief(self._runs[stage])
            case messages.EndStage(stage, number, complete):
                del self._runs[stage]
                self.bus.post(status.StageCompleted(stage, number, complete))
            case FinishJob(job, _, error):
                self.bus.post(status.JobEnd(job, str(error) if error else None))
                self._jobs.pop(job).mailbox.put(command)
            case messages.Kill(executor) if self._pool:
                self._slots.pop(executor, None)
                self._pool.kill(executor)

    def _brief(self, run: StageRun) -> None:
        """Pack what executors need for the stage attempt. If that fails, so does its job."""
        work, folder = run.work, self.application.disk
        try:
            self._start_pool()
            closure, surroundings = work.shipped(folder), Surroundings.here(self.added_modules)
            limit = self._deployment.max_result_size if work.reducers is None else None
            briefing = Briefing(closure, limit, run.blocks, run.job.properties, self.application, surroundings)
            run.briefing = self._deployment.pack(briefing, work)
        except Exception as error:
            self._events.append(JobCancelled(run.job.id, error))

    def _launch(self, attempt: Attempt) -> None:
        run, executor = self._runs[attempt.stage], attempt.executor
        allowance = self.store.allowance()
        if run.in_driver:
            running = RunningTask(attempt, run, os.getpid(), allowance, time.monotonic())
            run.job.mailbox.put(running)
        elif run.briefing and self._pool:
            briefing = None if self._briefed.get(executor) == run.key else run.briefing
            self._pool.send(executor, (tuple(attempt), allowance, access.current() if briefing else {}), briefing)
            self._briefed[executor] = run.key
            running = RunningTask(attempt, run, self._pool.pid(executor), allowance, time.monotonic())
            self._running[executor] = running
        else:
            return  # The stage could not be packed, and its job is about to be cancelled.
        self.bus.post(status.TaskStart(*_identify(running)))


def _identify(running: RunningTask) -> tuple[int, int, int, int, str, int]:
    _, stage, stage_attempt, partition, number, executor = running.attempt
    return stage, stage_attempt, partition, number, executor, running.pid
