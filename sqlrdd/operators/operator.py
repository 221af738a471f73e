"""What every physical operator is."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlrdd.kernels.key_filter import KeyFilter
from sqlrdd.operators.broadcast import Shared
from sqlrdd.operators.run import Run
from sqlrdd.operators.stream import Stream
from sqlrdd.optimizer.facts import stored_column
from sqlrdd.plan.expressions import Expr
from sqlrdd.plan.nodes import Columns
from sqlrdd.plan.text import tree_text
from sqlrdd.plan.tree import derived
from sqlrdd.rdd.task_context import TaskContext


class JoinFilter(NamedTuple):
    """A join further up drops every row whose `column` fails key filter number `key` of its build side."""

    column: int
    build: Shared
    key: int
    share: float
    """Of the rows, how many are expected to pass."""
    is_at_hand: bool
    """Whether the driver can have the filter for next to nothing."""

    def keys(self, task: TaskContext) -> KeyFilter | None:
        return self.build.filters(task).get(self.key)


JoinFilters = Sequence[JoinFilter]


def filters_below(filters: JoinFilters, definitions: Mapping[int, Expr]) -> list[JoinFilter]:
    """The filters on columns that are just other columns, as filters on those."""
    sources = [(each, stored_column(definitions[each.column])) for each in filters if each.column in definitions]
    return [each._replace(column=source.id) for each, source in sources if source]


class Input(NamedTuple):
    operator: Operator
    exchange: str | None = None
    """How its rows are expected to arrive, if not within the same stage."""


@dataclass
class Operator(ABC):
    output: Columns
    rows: float
    """An estimate."""

    @abstractmethod
    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        """Run the stages that this operator waits for, and give its own rows. It is free to ignore `filters`."""

    @abstractmethod
    def describe(self, run: Run) -> tuple[str, list[Input]]: ...

    def source_of_partitions(self) -> Operator:
        """The operator whose partitions this is expected to keep, and which is free to choose them.

        That is not so below random values, which depend on the partitions.
        """
        return self

    @derived
    def ids(self) -> list[int]:
        return [column.id for column in self.output]

    @derived
    def bytes(self) -> float:
        return self.rows * sum(8 if column.type.fixed_width else 32 for column in self.output)


def stages_text(root: Operator, run: Run) -> str:
    """The stages as the estimates have them; a run may adapt them to the sizes that it meets."""
    numbers = itertools.count(1)

    def describe(node: Input) -> tuple[str, list[Input]]:
        if node.exchange:
            return f"Stage {next(numbers)}: {node.exchange}", [Input(node.operator)]
        line, inputs = node.operator.describe(run)
        return f"{line.rstrip()}  (~{node.operator.rows:,.0f} rows)", inputs

    return tree_text(Input(root, "result"), describe)
