"""What queries really did, by operator and by stage: for EXPLAIN ANALYZE and the job report."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

from sqlrdd.engine.query import PLANNING
from sqlrdd.operators.measured import OPERATOR, Measured, MeasuringPlanner, Tally
from sqlrdd.operators.operator import Operator
from sqlrdd.operators.run import Run
from sqlrdd.optimizer.memory import Optimized
from sqlrdd.plan.text import tree_text
from sqlrdd.rdd.status import JobStart, SparkListener, StageSubmitted, TaskEnd
from sqlrdd.rdd.task_context import TaskMetrics
from sqlrdd.syntax.base import Query, Statement

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session

STAGE_HEADINGS = ("Stage", "For", "Reads", "Tasks", "Retries", "Time", "Skew", "Shuffle read", "Shuffle write", "Spill")


@dataclass
class StageProfile:
    id: int
    parents: list[int]
    operator: int | None
    """Which one waited for it. None for a stage that gives the result."""
    purpose: str = "result"
    attempts: list[TaskEnd] = field(default_factory=list)
    metrics: TaskMetrics = field(default_factory=TaskMetrics)

    @property
    def durations(self) -> list[float]:
        return [task.seconds for task in self.attempts if task.status == "SUCCESS"]

    @property
    def retries(self) -> int:
        return len(self.attempts) - len({task.partitionId for task in self.attempts})

    @property
    def skew(self) -> float:
        """How many times as long as the median task the longest took."""
        return max(self.durations) / median(self.durations) if any(self.durations) else 1.0

    @property
    def elapsed(self) -> float:
        ends = [task.launchTime + task.seconds for task in self.attempts]
        return max(ends) - min(task.launchTime for task in self.attempts) if ends else 0.0

    def cells(self) -> list[str]:
        """Under STAGE_HEADINGS."""
        sizes = self.metrics.shuffleBytesRead, self.metrics.shuffleBytesWritten, self.metrics.diskBytesSpilled
        return [
            *(str(self.id), self.purpose, ", ".join(map(str, self.parents)) or "-", str(len(self.durations))),
            *(str(self.retries), duration_text(self.elapsed), f"{self.skew:.1f}x"),
            *(size_text(size) if size else "-" for size in sizes),
        ]


class PlanLine(NamedTuple):
    operator: str
    facts: str

    def __str__(self) -> str:
        return f"{self.operator}  ({self.facts})" if self.facts else self.operator


class _Described(NamedTuple):
    """An operator's text is taken before it runs, since a write may change the tables that it names."""

    line: str
    inputs: list[_Described]
    measured: Measured | None

    @classmethod
    def of(cls, operator: Operator, run: Run, seen: set[int]) -> _Described:
        """An operator that has several readers is measured under the first."""
        line, inputs = operator.describe(run)
        measured = operator if isinstance(operator, Measured) and id(operator) not in seen else None
        seen.add(id(operator))
        return cls(line.rstrip().replace("\n", "\\n"), [cls.of(each.operator, run, seen) for each in inputs], measured)

    def walk(self) -> Iterator[_Described]:
        yield self
        for each in self.inputs:
            yield from each.walk()


class Profile(SparkListener):
    """`plans` and `seconds` are filled in when the profiling ends."""

    def __init__(self) -> None:
        self.began, self.seconds = time.monotonic(), 0.0
        self.stages: dict[int, StageProfile] = {}
        self.plans: list[list[PlanLine]] = []
        self._waiting: dict[int, str | None] = {}

    def onJobStart(self, job: JobStart) -> None:
        self._waiting[job.jobId] = job.properties.get(OPERATOR)

    def onStageSubmitted(self, stage: StageSubmitted) -> None:
        number = self._waiting.get(stage.jobId)
        new = StageProfile(stage.stageId, sorted(stage.parentIds), None if number is None else int(number))
        self.stages.setdefault(stage.stageId, new)

    def onTaskEnd(self, task: TaskEnd) -> None:
        if stage := self.stages.get(task.stageId):
            stage.attempts.append(task)
            if task.status == "SUCCESS":
                stage.metrics.add(task.metrics)

    def plan_lines(self, root: _Described) -> list[PlanLine]:
        tallied: dict[int, Tally] = {}
        for each in root.walk():
            for stage, tally in each.measured.tallies.value.items() if each.measured else ():
                tallied[stage] = tallied.get(stage, Tally()) + tally
        lines = tree_text(root, lambda each: (each.line, each.inputs)).split("\n")
        return [PlanLine(line, self._facts(each, tallied)) for line, each in zip(lines, root.walk(), strict=True)]

    def _facts(self, described: _Described, tallied: dict[int, Tally]) -> str:
        """What no operator's rows account for in a stage, such as building a hash table, is for the one that waits."""
        if not (operator := described.measured):
            return ""
        if not operator.tallies.value:
            return "not run"
        total, shuffled = sum(operator.tallies.value.values(), Tally()), 0
        for stage in self.stages.values():
            if stage.operator == operator.number:
                stage.purpose, others = described.line.split()[0], tallied.get(stage.id, Tally())
                total.seconds += max(sum(stage.durations) - others.seconds, 0)
                total.spilled += stage.metrics.diskBytesSpilled - others.spilled
                shuffled += stage.metrics.shuffleBytesWritten
        facts = [f"{total.rows:,} row{'s' * (total.rows != 1)}", f"~{operator.rows:,.0f} expected"]
        facts.append(duration_text(total.seconds))
        facts += [
            f"{what} {size_text(size)}" for what, size in [("shuffle", shuffled), ("spill", total.spilled)] if size
        ]
        return ", ".join([*facts, f"stage {' '.join(map(str, sorted(operator.tallies.value)))}"])


@contextmanager
def profiled(session: Session) -> Iterator[Profile]:
    """Measures the queries that this thread runs meanwhile."""
    profile, roots = Profile(), []

    def planning(plan: Optimized) -> Operator:
        operators = MeasuringPlanner(plan).operators()
        roots.append(_Described.of(operators, Run(session.context, session.conf), set()))
        return operators

    session.context.addSparkListener(profile)
    token = PLANNING.set(planning)
    try:
        yield profile
    finally:
        PLANNING.reset(token)
        session.context.removeSparkListener(profile)
        profile.seconds = time.monotonic() - profile.began
        profile.plans = list(map(profile.plan_lines, roots))


def explain_analyze(session: Session, statement: Statement) -> str:
    """Runs the statement. A query's rows are dropped; a write takes effect."""
    with profiled(session) as profile:
        plan = session.execute(statement)
        if isinstance(statement, Query):
            session.query(plan).run_batches(lambda batches: sum(batch.length for batch in batches))
    rows = [STAGE_HEADINGS, *(stage.cells() for stage in profile.stages.values())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    plans = "".join("\n".join(["== Executed Plan ==", *map(str, plan), "\n"]) for plan in profile.plans)
    return f"{plans}== Stages ==\n{table}\n\nTotal: {duration_text(profile.seconds)}\n"


def duration_text(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:,.2f} s"


def size_text(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.1f} {' KMGT'[power]}iB" if power else f"{size} B"
