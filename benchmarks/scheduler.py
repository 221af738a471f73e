"""The scheduler at scale: one all-to-all shuffle on executors that are simulated, and whose tasks take no time.

    python -m benchmarks.scheduler [--executors 1000] [--maps 10000] [--reducers 10000] [--losses 0]

It runs twice: the scheduler alone, and then the whole driver, which also unpickles each report, keeps each map task's
totals for every reducer, sums them, and tells the status tracker. Tasks end in a random order. The exit status is 1 if
the scheduler decides fewer than 20,000 tasks a second, or the process grows to 2 GB.
"""

import argparse
import pickle
import random
import resource
import sys
import threading
import time
from itertools import count
from unittest.mock import patch

from sqlrdd import SparkContext
from sqlrdd.executors.backend import Exited, Replied, Started
from sqlrdd.rdd.blocks import NO_CHECKSUM, MapOutput
from sqlrdd.rdd.dependencies import ShuffleDependency
from sqlrdd.rdd.deployment import Deployment
from sqlrdd.rdd.task import Pickled, Report
from sqlrdd.rdd.task_context import TaskMetrics
from sqlrdd.scheduler import messages
from sqlrdd.scheduler.scheduler import Scheduler
from sqlrdd.scheduler.state import Policy

LEAST_TASKS_A_SECOND = 20_000
MOST_BYTES = 2 * 10**9
ROWS_PER_BLOCK, BYTES_PER_BLOCK = 1_000, 100_000


class Executors:
    """Which task ends next, and which executors are lost instead, at even steps through the map stage."""

    def __init__(self, given):
        self.slots = {str(slot): slot for slot in range(given.executors)}
        self.running, self.ended = [], 0
        self._names, self._dice = count(given.executors), random.Random(0)
        self._lost_at = {given.maps * (loss + 1) // (given.losses + 1) for loss in range(given.losses)}

    def next_end(self):
        """An attempt, and the replacement of its executor if that is lost."""
        running, chosen = self.running, int(self._dice.random() * len(self.running))
        running[chosen], running[-1] = running[-1], running[chosen]
        attempt, self.ended = running.pop(), self.ended + 1
        if self.ended not in self._lost_at:
            return attempt, None
        replacement = {str(next(self._names)): self.slots.pop(attempt.executor)}
        self.slots |= replacement
        return attempt, replacement


def scheduler_alone(given):
    executors = Executors(given)
    scheduler = Scheduler(Policy(given.executors, outputs_outlive_executors=False))
    maps = messages.StagePlan(0, range(given.maps), [], {}, is_result=False)
    reducers = messages.StagePlan(1, range(given.reducers), [0], {}, is_result=True)
    events = [messages.ExecutorsAdded(dict(executors.slots)), messages.JobSubmitted(0, 1, [maps, reducers])]
    began = time.perf_counter()
    while True:
        for event in events:
            for command in scheduler.step(event):
                if isinstance(command, messages.Launch):
                    executors.running.append(command.attempt)
                elif isinstance(command, messages.FinishJob):
                    assert len(command.outputs) == given.reducers, command.error
                    return executors.ended, time.perf_counter() - began
        attempt, replacement = executors.next_end()
        events = [messages.Succeeded(attempt)]
        if replacement:
            events = [messages.ExecutorLost(attempt.executor, "was lost"), messages.ExecutorsAdded(replacement)]


class SimulatedPool:
    broken = False

    def __init__(self, given):
        self.executors, self._busy = Executors(given), threading.Event()
        self._unheard = [Started(dict(self.executors.slots))]
        blocks = [(reducer, ROWS_PER_BLOCK, BYTES_PER_BLOCK, NO_CHECKSUM) for reducer in range(given.reducers)]
        values = MapOutput.of(("", 0), blocks), Pickled(pickle.dumps([1]))
        self._reports_by_stage = [pickle.dumps(Report(TaskMetrics(), value)) for value in values]

    def send(self, executor, order, briefing):
        self.executors.running.append(messages.Attempt(*order[0]))
        if len(self.executors.running) == 1:
            self.wake()

    def wait(self, seconds):
        if not (self._unheard or self.executors.running):
            self._busy.wait(seconds)
            self._busy.clear()
        return [None]

    def read(self, _):
        if self._unheard or not self.executors.running:
            news, self._unheard = self._unheard, []
            return news
        attempt, replacement = self.executors.next_end()
        if replacement:
            return [Exited(attempt.executor, "was lost"), Started(replacement)]
        return [Replied(attempt.executor, pickle.loads(self._reports_by_stage[attempt.stage]))]

    def heartbeats(self):
        return list(self.executors.slots)

    def pid(self, executor):
        return 0

    def wake(self):
        self._busy.set()

    stop = wake


def whole_driver(given):
    pool = SimulatedPool(given)

    class Simulated(Deployment):
        on_cluster = True

        def start_pool(self, scratch, preload):
            return pool

    with patch("sqlrdd.rdd.context.deployment_for", lambda master, conf: Simulated(master, conf, given.executors)):
        context = SparkContext("simulated")
    with context:
        shuffle = ShuffleDependency(context.range(0, numSlices=given.maps), given.reducers, None)
        reduced = context.emptyRDD().derive("ShuffledRDD", [shuffle], given.reducers, None)
        began = time.perf_counter()
        assert context.run_map_stage(shuffle).rows == [ROWS_PER_BLOCK * given.maps] * given.reducers
        assert len(reduced.collect()) == given.reducers
        return pool.executors.ended, time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in {"executors": 1_000, "maps": 10_000, "reducers": 10_000, "losses": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given, rates = parser.parse_args(), []
    for simulate in (scheduler_alone, whole_driver):
        tasks, seconds = simulate(given)
        rates.append(tasks / seconds)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        print(f"{simulate.__name__:16} {tasks:,} tasks, {rates[-1]:,.0f} a second, at most {peak / 1e6:,.0f} MB")
    return rates[0] < LEAST_TASKS_A_SECOND or peak >= MOST_BYTES


if __name__ == "__main__":
    sys.exit(main())
