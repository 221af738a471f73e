"""The scheduler alone: a fault is a list of events. Each test ends by checking that no state is left."""

import pytest
from core.simulation import simulate

from sqlrdd.scheduler import messages as m
from sqlrdd.scheduler.scheduler import Scheduler
from sqlrdd.scheduler.state import Policy

BOOM = RuntimeError("boom")


class Cluster:
    """Executors a and b, and a job whose stages form a chain with these numbers of tasks."""

    def __init__(self, *widths, has_effects=False, barrier=False, **policy):
        self.scheduler = Scheduler(Policy(slots=2, **policy))
        self.running, self.finished, self.log, self.stages = {}, {}, [], len(widths)
        self.tell(m.ExecutorsAdded({"a": 0, "b": 1}))
        plans = [
            m.StagePlan(stage, range(width), [stage - 1][:stage], {}, stage == self.stages - 1, barrier=barrier)
            for stage, width in enumerate(widths)
        ]
        self.tell(m.JobSubmitted(0, self.stages - 1, plans, has_effects=has_effects))

    def tell(self, event):
        for command in self.scheduler.step(event):
            self.log.append(command)
            match command:
                case m.Launch(attempt):
                    self.running[attempt.executor] = attempt
                case m.Kill(executor):
                    self.running.pop(executor, None)
                case m.FinishJob(job):
                    self.finished[job] = command

    def succeed(self, executor, checksum=0):
        self.tell(m.Succeeded(attempt := self.running.pop(executor), None, checksum))
        return attempt

    def fail(self, executor, fatal=False):
        self.tell(m.Failed(self.running.pop(executor), BOOM, fatal))

    def miss(self, executor, *lost):
        self.tell(m.FetchFailed(self.running.pop(executor), lost))

    def lose(self, executor):
        attempt = self.running.pop(executor, None)
        self.tell(m.ExecutorLost(executor, "died"))
        return attempt

    def tasks(self):
        return sorted((attempt.stage, attempt.partition) for attempt in self.running.values())

    def commands(self, kind):
        return [command for command in self.log if isinstance(command, kind)]

    def end(self):
        """Lets all tasks succeed, and returns the first job's error."""
        while self.running:
            self.succeed(next(iter(self.running)))
        for stage in reversed(range(self.stages - 1)):
            self.tell(m.ShuffleReleased(stage, for_good=True))
        assert not self.scheduler.holds_state()
        return self.finished[0].error


@pytest.mark.parametrize(("failures", "error"), [(3, None), (4, BOOM)])
def test_a_task_may_fail_three_times(failures, error):
    cluster = Cluster(1)
    for _ in range(failures):
        cluster.fail(*cluster.running)
    assert cluster.end() is error


def test_a_fatal_failure_is_not_retried_and_ends_the_other_tasks():
    cluster = Cluster(2)
    cluster.fail("a", fatal=True)
    assert cluster.commands(m.Kill) == [m.Kill("b")]
    assert cluster.end() is BOOM


def test_a_fetch_failure_reruns_only_what_is_missing_and_is_no_task_failure():
    cluster = Cluster(2, 2, max_task_failures=1)
    lost, _ = cluster.succeed("a"), cluster.succeed("b")
    cluster.succeed("b")
    cluster.miss("a", lost)
    assert cluster.tasks() == [(0, 0)]
    cluster.succeed(*cluster.running)
    assert cluster.tasks() == [(1, 0)]
    assert cluster.end() is None
    assert len(cluster.commands(m.Accumulate)) == 2


def test_recovery_goes_up_the_lineage():
    cluster = Cluster(1, 1, 1)
    first, second = cluster.succeed("a"), cluster.succeed("a")
    cluster.miss("a", second)
    cluster.miss("a", first)
    assert cluster.tasks() == [(0, 0)]
    assert cluster.end() is None


def test_a_late_fetch_failure_does_not_forget_the_new_output():
    cluster = Cluster(1, 2, max_stage_attempts=2)
    lost = cluster.succeed("a")
    cluster.miss("a", lost)
    cluster.succeed("a")
    cluster.miss("b", lost)
    assert cluster.tasks() == [(1, 0), (1, 1)]
    assert cluster.end() is None


def test_four_failed_stage_attempts_in_a_row_end_the_job():
    cluster = Cluster(1, 1)
    for _ in range(4):
        cluster.miss("a", cluster.succeed("a"))
    assert cluster.end().condition == "STAGE_FAILED"


@pytest.mark.parametrize(("outlive", "reruns"), [(True, 0), (False, 1)])
def test_finished_maps_are_rerun_only_if_their_files_died_with_the_executor(outlive, reruns):
    cluster = Cluster(2, 1, outputs_outlive_executors=outlive)
    cluster.succeed("a")
    cluster.lose("a")
    assert cluster.end() is None
    assert len(cluster.commands(m.Launch)) == 3 + reruns


def test_a_success_from_a_lost_executor_is_discarded():
    cluster = Cluster(2, 1)
    ghost = cluster.lose("a")
    cluster.tell(m.Succeeded(ghost))
    assert cluster.commands(m.Discard) == [m.Discard(ghost)]
    cluster.succeed("b")
    assert cluster.tasks() == [(0, 0)]
    assert cluster.end() is None


def test_a_task_of_a_superseded_attempt_still_counts():
    cluster = Cluster(1, 2)
    cluster.miss("a", cluster.succeed("a"))
    cluster.succeed("a")
    zombie = cluster.succeed("b")
    assert cluster.end() is None
    assert cluster.finished[0].outputs[1].attempt == zombie
    assert len(cluster.commands(m.Launch)) == 5


@pytest.mark.parametrize("has_effects", [False, True])
def test_a_rerun_that_gives_other_rows_takes_back_all_that_read_the_old_ones(has_effects):
    cluster = Cluster(1, 2, has_effects=has_effects)
    lost = cluster.succeed("a", checksum=1)
    cluster.succeed("b")
    cluster.miss("a", lost)
    cluster.succeed(*cluster.running, checksum=2)
    assert cluster.tasks() == ([] if has_effects else [(1, 0), (1, 1)])
    error = cluster.end()
    assert error.condition == "INDETERMINATE_STAGE" if has_effects else error is None


def test_a_slow_task_gets_one_copy_and_the_loser_is_killed():
    cluster = Cluster(2, speculation=True, speculation_quantile=0.5, max_task_failures=1)
    cluster.tell(m.Tick(1))
    cluster.succeed("a")
    cluster.tell(m.Tick(2.9))
    assert cluster.tasks() == [(0, 1)]
    cluster.tell(m.Tick(3.1))
    assert cluster.tasks() == [(0, 1), (0, 1)]
    cluster.succeed("a")
    assert cluster.commands(m.Kill) == [m.Kill("b")]
    assert cluster.end() is None


def test_cancelling_a_job_spares_the_stage_that_another_needs():
    cluster = Cluster(2, 1)
    cluster.tell(m.JobSubmitted(1, 9, [m.StagePlan(9, range(1), [0], {}, True)]))
    cluster.tell(m.JobCancelled(0, BOOM))
    assert cluster.end() is BOOM
    assert (cluster.finished[1].error, cluster.commands(m.Kill), len(cluster.commands(m.Launch))) == (None, [], 3)


def test_a_silent_executor_is_killed():
    cluster = Cluster(2, executor_timeout=120)
    for now in (0, 60, 119, 120):
        assert not cluster.commands(m.Kill)
        cluster.tell(m.Heartbeat("b"))
        cluster.tell(m.Tick(now))
    assert cluster.commands(m.Kill) == [m.Kill("a")]
    assert cluster.end() is None


def test_exclusion_moves_a_task_and_gives_up_when_no_executor_is_left():
    cluster = Cluster(1, exclude_on_failure=True)
    cluster.fail("a")
    cluster.fail("b")
    assert cluster.end().condition == "TASK_UNSCHEDULABLE"


def test_a_barrier_stage_restarts_whole_once_there_is_room_for_all_of_it():
    cluster = Cluster(2, barrier=True)
    cluster.fail("a")
    assert (cluster.commands(m.Kill), cluster.tasks()) == ([m.Kill("b")], [])
    cluster.tell(m.ExecutorsAdded({"c": 1}))
    assert cluster.tasks() == [(0, 0), (0, 1)]
    assert cluster.end() is None


def test_random_dags_and_faults_give_the_fault_free_results():
    seen = simulate(range(500))
    assert all(seen[kind] > 20 for kind in ("answer", "Failed", "FetchFailed", "ExecutorLost", "late", "rollback"))


@pytest.mark.parametrize("forgotten", ["_roll_back_readers_of", "_ignore_late_news", "_requeue", "_advance_clock"])
def test_the_simulation_notices_a_broken_scheduler(forgotten):
    with pytest.raises(AssertionError):
        simulate(range(2000), type("Broken", (Scheduler,), {forgotten: lambda *_: None}))
