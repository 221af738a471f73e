"""Below `row_number() <= k` and its kin: drops each row that k others of its window partition are known to precede."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sqlrdd.columns.batch import Batch
from sqlrdd.columns.digits import Key
from sqlrdd.columns.ordinals import LAST_ORDINAL, ordinals_of
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.grouping import Grouping
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.key_table import with_room
from sqlrdd.kernels.memory import INT32, WORDS, Buffer
from sqlrdd.kernels.values import Word
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.run import Run
from sqlrdd.operators.stream import Stream
from sqlrdd.plan.expressions import Attribute, Expr, SortKey, reads_of
from sqlrdd.plan.text import listed
from sqlrdd.rdd.task_context import TaskContext

MOST_LEADERS = 1000

_MOST_PLACES = 1 << 21


@dataclass
class Leaders(Operator):
    """It may keep too many rows, since it sees only the first sort key and only its own task's rows."""

    child: Operator
    partition: Sequence[Expr]
    key: SortKey
    count: int
    counts_ties: bool
    """Whether rows with equal keys are several leaders, or one as for dense_rank."""

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        keys = reads_of(key for key in self.partition if isinstance(key, Attribute))
        stream = self.child.lower(run, [each for each in filters if each.column in keys])
        rules = self.key.descending, self.key.nulls_first, self.counts_ties
        step = partial(_leading, run.evaluator([self.key.child, *self.partition]), self.count, rules)
        return stream.then(step, split_by=stream.split_by)

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        return f"Leaders {self.count} by {listed([self.key])}", [Input(self.child)]


def _leading(
    keys: Evaluator, count: int, rules: tuple[bool, ...], batches: Iterator[Batch], task: TaskContext
) -> Iterator[Batch]:
    grouping, best, used = Grouping(), np.empty(0, WORDS), 0
    with task.memory.reservation("a window") as memory:
        for batch in batches:
            key, *partition = keys(batch)
            groups = grouping.number(partition, batch.length) if partition else np.zeros(batch.length, INT32)
            needed = count * max(grouping.count, 1)
            if needed > _MOST_PLACES or not memory.try_resize(3 * best.itemsize * needed + grouping.nbytes):
                yield batch
                break
            best = with_room(best, used, needed)
            best[used:needed], used = LAST_ORDINAL, needed
            rows, kept = _contenders(ordinals_of(Key(key, *rules[:2])), groups, best, count, rules[2])
            yield batch.take(rows[:kept] if kept < batch.length else None)
    yield from batches


@kernel
def _contenders(
    code: Kernel, ordinals: Buffer, groups: Buffer, best: Buffer, count: Word, counts_ties: bool
) -> tuple[Buffer, Word]:
    """`best` has `count` ordinals for each group, the least that it has met, from the greatest down."""
    rows = code.new_buffer(INT32, groups.length)
    with code.sifting(groups.length) as step:
        ordinal, first = ordinals[step.row], groups.word(step.row) * count
        rows[step.place], step.keep = step.row, ordinal <= best[first]
        with code.when(ordinal < best[first], rarely=True):
            own, greater = best.part(first, count), code.variable(code.word(0))
            with code.loop(count) as place:
                greater.value += (own[place] > ordinal).word
            is_known = own[greater.value.least(count - 1)] == ordinal
            with code.when(code.truth(counts_ties) | ~is_known):
                with code.loop(greater.value - 1) as place:
                    own[place] = own[place + 1]
                own[greater.value - 1] = ordinal
    return rows, step.count
