"""The scheduler against a made-up world with no processes: random DAGs, jobs and faults, one seed each.

    python tests/core/simulation.py 10000

Rows are tokens that each map task deals to its readers' partitions. An indeterminate stage deals them differently in
every attempt, so mixing two attempts loses or doubles tokens, which the check of each result then sees.
"""

import random
import sys
from collections import Counter

from sqlrdd.errors import PySparkException
from sqlrdd.scheduler import messages as m
from sqlrdd.scheduler.scheduler import Scheduler
from sqlrdd.scheduler.state import Policy

TOKENS_PER_SOURCE_PARTITION = 3
MOST_STEPS = 50_000
ABORTS = {"INJECTED", "EXECUTOR_LOST", "STAGE_FAILED", "TASK_UNSCHEDULABLE"}


class World:
    def __init__(self, seed, make_scheduler=Scheduler):
        self.random = dice = random.Random(seed)
        self.faults_left = dice.choice([0, 2, 5, 10, 25])
        self.strict_limits = dice.random() < 0.15
        limit = 2 if self.strict_limits else 1000
        self.policy = Policy(
            slots=dice.randint(1, 4),
            max_task_failures=limit,
            max_task_crashes=limit,
            max_stage_attempts=limit,
            executor_timeout=20,
            outputs_outlive_executors=dice.random() < 0.5,
            exclude_on_failure=self.strict_limits and dice.random() < 0.5,
            speculation=dice.random() < 0.3,
            speculation_quantile=0.5,
            speculation_multiplier=1.5,
        )
        self.scheduler = make_scheduler(self.policy)
        self.plans, self.indeterminate, self.announced = {}, set(), set()
        for _ in range(dice.randint(0, 7)):
            self.new_stage(is_result=False)
        self.shuffles = list(self.plans)
        self.jobs_left, self.jobs, self.cancelled = dice.randint(1, 4), {}, set()
        self.executors, self.vacant, self.hung, self.names = {}, list(range(self.policy.slots)), set(), 0
        self.inputs, self.running, self.files, self.late = {}, {}, {}, []
        self.accumulated, self.now, self.seen = set(), 0.0, Counter()

    def new_stage(self, is_result):
        dice, number = self.random, len(self.plans)
        shuffles = [plan.id for plan in self.plans.values() if not plan.is_result]
        parents = dice.sample(shuffles, min(len(shuffles), dice.choice([0, 1, 1, 1, 2, 2, 3])))
        barrier = dice.random() < 0.08
        partitions = range(dice.randint(1, self.policy.slots if barrier else 6))
        preferred = {partition: dice.randrange(4) for partition in partitions if dice.random() < 0.2}
        plan = self.plans[number] = m.StagePlan(
            number, partitions, parents, preferred, is_result, dice.random() < 0.3, barrier
        )
        if not is_result and dice.random() < 0.3:
            self.indeterminate.add(number)
        return plan

    def ancestry(self, stage):
        return sorted({stage}.union(*map(self.ancestry, self.plans[stage].parents)))

    # What tasks compute

    def rows_of(self, plan, partition, parents_rows):
        if not plan.parents:
            return [(plan.id, partition, token) for token in range(TOKENS_PER_SOURCE_PARTITION)]
        return [token for token, route in parents_rows if route % len(plan.partitions) == partition]

    def dealt(self, plan, rows, salt=0):
        return [(token, hash((token, plan.id, salt))) for token in rows]

    def fault_free(self, stage):
        plan = self.plans[stage]
        given = [
            row for each in plan.parents for rows in self.fault_free(each) for row in self.dealt(self.plans[each], rows)
        ]
        return [self.rows_of(plan, partition, given) for partition in plan.partitions]

    def outcome(self, attempt, inputs):
        writers = [output.attempt for outputs in inputs.values() for output in outputs]
        if lost := [writer for writer in writers if writer not in self.files]:
            return m.FetchFailed(attempt, lost[: self.random.randint(1, len(lost))])
        plan = self.plans[attempt.stage]
        rows = self.rows_of(plan, attempt.partition, [row for writer in writers for row in self.files[writer]])
        if plan.is_result:
            return m.Succeeded(attempt, rows)
        rows = self.dealt(plan, rows, attempt.id if plan.id in self.indeterminate else 0)
        return m.Succeeded(attempt, rows, hash(tuple(rows)))

    # The loop

    def run(self):
        for _ in range(MOST_STEPS):
            if not (self.jobs or self.jobs_left):
                break
            faults = [self.fail_task, self.lose_executor, self.lose_file, self.lose_file, self.hang, self.meddle]
            if self.faults_left and self.running and self.random.random() < 0.15:
                self.faults_left -= 1
                self.random.choice(faults)()
            else:
                self.random.choice(
                    [self.submit, self.start_executor, self.tick, self.deliver_late, *[self.finish] * 4]
                )()
        else:
            raise AssertionError(f"Jobs {list(self.jobs)} hang")
        assert not self.running, "tasks outlive their jobs"
        for stage in reversed(self.shuffles):
            self.tell(m.ShuffleReleased(stage, for_good=True))
        while self.late:
            self.deliver_late()
        assert not self.scheduler.holds_state()
        assert not self.files, "shuffle files are left"
        assert not self.inputs, "stages are left open"
        return self.seen

    def tell(self, event):
        self.seen[type(event).__name__] += 1
        if isinstance(event, m.Succeeded) and not self.plans[event.attempt.stage].is_result:
            self.files[event.attempt] = event.value
        commands = self.scheduler.step(event)
        for command in commands:
            self.obey(command)
        launched = Counter(each.attempt.stage for each in commands if isinstance(each, m.Launch))
        for stage, tasks in launched.items():
            assert not self.plans[stage].barrier or tasks == len(self.plans[stage].partitions), "a barrier is broken"

    def obey(self, command):
        match command:
            case m.StartStage(stage, number):
                assert stage not in self.inputs
                self.inputs[stage] = number, command.inputs
                self.seen["rollback"] += bool(command.revisions)
            case m.EndStage(stage):
                del self.inputs[stage]
            case m.Launch(attempt):
                if attempt.executor.startswith("driver"):  # It cannot be killed, so its tasks queue up.
                    self.orphan_task_of(attempt.executor)
                else:
                    assert attempt.executor in self.executors
                    assert attempt.executor not in self.running, "an executor has two tasks"
                number, inputs = self.inputs[attempt.stage]
                assert number == attempt.stage_attempt
                # A task that has opened its inputs no longer needs their files.
                early = self.outcome(attempt, inputs) if self.random.random() < 0.5 else None
                self.running[attempt.executor] = attempt, inputs, early
            case m.Kill(executor):
                self.remove(executor)
            case m.Discard(attempt):
                self.files.pop(attempt, None)
            case m.Accumulate(output):
                task = output.attempt.stage, output.attempt.partition
                assert task not in self.accumulated, "an accumulator counts a task twice"
                self.accumulated.add(task)
            case m.FinishJob(job):
                self.orphan_task_of(f"driver-{job}")
                self.check(self.jobs.pop(job), command)

    def check(self, submitted, finish):
        lineage = self.ancestry(submitted.stage)
        if finish.error:
            condition = finish.error.condition
            self.seen[condition] += 1
            assert (
                (condition == "CANCELLED" and finish.job in self.cancelled)
                or (condition == "INDETERMINATE_STAGE" and submitted.has_effects and self.indeterminate & {*lineage})
                or (condition in ABORTS and self.strict_limits)
            ), finish.error
            return
        self.seen["answer"] += 1
        plan, expected = self.plans[submitted.stage], self.fault_free(submitted.stage)
        actual = [finish.outputs[partition].value for partition in plan.partitions]
        if not plan.is_result:
            actual = [[token for token, _ in rows] for rows in actual]
        if self.indeterminate & {*lineage}:
            actual, expected = (sorted(token for rows in each for token in rows) for each in (actual, expected))
        assert actual == expected, "a wrong answer"

    # What happens

    def submit(self):
        if not self.jobs_left:
            return
        dice, self.jobs_left = self.random, self.jobs_left - 1
        map_job = self.shuffles and dice.random() < 0.2
        stage = dice.choice(self.shuffles) if map_job else self.new_stage(is_result=True).id
        new = [self.plans[each] for each in self.ancestry(stage) if each not in self.announced]
        self.announced.update(plan.id for plan in new)
        job = self.jobs[self.jobs_left] = m.JobSubmitted(
            self.jobs_left, stage, new, in_driver=dice.random() < 0.2, has_effects=dice.random() < 0.15
        )
        self.tell(job)

    def start_executor(self):
        if self.vacant:
            self.names += 1
            slot = self.executors[str(self.names)] = self.vacant.pop()
            self.tell(m.ExecutorsAdded({str(self.names): slot}))

    def tick(self):
        self.now += 1
        for executor in [each for each in self.executors if each not in self.hung]:
            self.tell(m.Heartbeat(executor))
        self.tell(m.Tick(self.now))

    def finish(self):
        if able := [executor for executor in self.running if executor not in self.hung]:
            attempt, inputs, early = self.running.pop(self.random.choice(able))
            self.tell(early or self.outcome(attempt, inputs))

    def deliver_late(self):
        if self.late:
            self.seen["late"] += 1
            self.tell(self.late.pop(self.random.randrange(len(self.late))))

    def orphan_task_of(self, executor):
        """Its last words may still be on their way."""
        if task := self.running.pop(executor, None):
            self.late.append(task[2] or self.outcome(*task[:2]))

    def remove(self, executor):
        self.orphan_task_of(executor)
        self.vacant.append(self.executors.pop(executor))
        self.late.append(m.ExecutorLost(executor, "died"))
        if not self.policy.outputs_outlive_executors:
            self.files = {attempt: rows for attempt, rows in self.files.items() if attempt.executor != executor}

    # Faults

    def fail_task(self):
        attempt, _, _ = self.running.pop(self.random.choice(list(self.running)))
        self.tell(m.Failed(attempt, PySparkException("INJECTED", "")))

    def lose_executor(self):
        if self.executors:
            self.remove(executor := self.random.choice(list(self.executors)))
            self.tell(m.ExecutorLost(executor, "died"))

    def lose_file(self):
        if self.files:
            del self.files[self.random.choice(list(self.files))]

    def hang(self):
        if self.executors:
            self.hung.add(self.random.choice(list(self.executors)))

    def meddle(self):
        if self.shuffles and self.random.random() < 0.6:
            self.tell(m.ShuffleReleased(self.random.choice(self.shuffles)))
        else:
            self.cancelled.add(job := self.random.choice(list(self.jobs)))
            self.tell(m.JobCancelled(job, PySparkException("CANCELLED", "")))


def simulate(seeds, make_scheduler=Scheduler):
    """Returns how often each kind of thing happened."""
    seen = Counter()
    for seed in seeds:
        try:
            seen += World(seed, make_scheduler).run()
        except Exception as error:
            error.add_note(f"with the seed {seed}")
            raise
    return seen


if __name__ == "__main__":
    count = int(sys.argv[1])
    totals = simulate(range(count))
    print(f"{count} DAGs gave the fault-free results and left no state.")
    print(*(f"{number:>10} {what}" for what, number in totals.most_common()), sep="\n")
