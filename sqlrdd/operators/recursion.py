"""WITH RECURSIVE: one round of stages after another, each reading the rows that the last one stored."""

from __future__ import annotations

from dataclasses import dataclass

from sqlrdd.errors import execution
from sqlrdd.operators.exchange import Exchange, exchange
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.run import Run
from sqlrdd.operators.stream import Stream, merged
from sqlrdd.settings.engine import RECURSION_ROW_LIMIT


@dataclass
class LastRound(Operator):
    """It has the columns of its Recursion."""

    name: str
    stored: Exchange | None = None

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        assert self.stored
        return self.stored.by_map()

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        return f"PreviousRound {self.name}", []


@dataclass
class Recursion(Operator):
    """Its inputs already have its columns."""

    anchor: Operator
    step: Operator
    last_round: LastRound
    most_rounds: int
    enough_rows: int | None
    """What a LIMIT above needs, so that a recursion with no end of its own can stop."""

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        rounds, most_rows = [exchange(run, self.anchor.lower(run, ()))], RECURSION_ROW_LIMIT.read(run.conf)
        total = rounds[0].rows
        while rounds[-1].rows and (self.enough_rows is None or total < self.enough_rows):
            if 0 <= self.most_rounds < len(rounds):
                raise execution.too_many_rounds(self.last_round.name, self.most_rounds)
            if self.enough_rows is None and 0 <= most_rows < total:
                raise execution.too_many_recursive_rows(self.last_round.name, most_rows)
            self.last_round.stored = rounds[-1]
            rounds.append(exchange(run, self.step.lower(run, ())))
            total += rounds[-1].rows
        return merged([each.by_map() for each in rounds], run.tasks_for(total))

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        return f"Recursion {self.last_round.name}", [Input(self.anchor, "first round"), Input(self.step, "each round")]
