"""GROUP BY: each partition is reduced by itself, and the partial results meet in a shuffle by key."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlrdd.builtins.comparison import is_null, negation, test
from sqlrdd.columns.batch import BATCH_ROWS, Batch
from sqlrdd.datatypes import BOOLEAN, LONG, Nested
from sqlrdd.kernels.grouping import Grouping
from sqlrdd.operators.accumulators import Single, Totals
from sqlrdd.operators.exchange import exchange, hash_exchange
from sqlrdd.operators.operator import Input, JoinFilters, Operator, filters_below
from sqlrdd.operators.run import Run
from sqlrdd.operators.stream import Stream
from sqlrdd.plan.expressions import TRUE, Alias, Attribute, Case, Expr, Fold, Literal, Reduce, passed, reads_of
from sqlrdd.plan.text import grouping_text, listed
from sqlrdd.rdd.task_context import TaskContext

_MOST_PARTIAL_GROUPS = 2 * BATCH_ROWS  # A larger table would leave the processor's cache.


@dataclass
class Aggregate(Operator):
    child: Operator
    keys: Sequence[Alias]
    reductions: Sequence[Alias]

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        stream = self.child.lower(run, filters_below(filters, {key.attribute.id: key.child for key in self.keys}))
        columns = [key.attribute for key in self.keys]
        reductions = {c.attribute: c.child for c in self.reductions if isinstance(c.child, Reduce)}
        if stream.keeps_together(reads_of(key for key in self.keys if isinstance(key.child, Attribute))):
            return stream.then(_Reducer(run, self.keys, reductions, partial=False), split_by=stream.split_by)

        partials = stream.then(_Reducer(run, self.keys, reductions, partial=True))
        if columns:
            reducers = run.reducers_for(max(self.rows, self.child.rows / 16))
            arrived = hash_exchange(run, partials, columns, reducers).by_reducer()
        else:
            arrived = exchange(run, partials).whole()
        merges = {column: reduction.merging(column) for column, reduction in reductions.items()}
        return arrived.then(_Reducer(run, passed(columns), merges, partial=False), split_by=reads_of(columns))

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        route = f"shuffle by hash of {listed(key.child for key in self.keys)}" if self.keys else "gather"
        line = f"HashAggregate {grouping_text(self.keys, self.reductions)}"
        return line, [Input(self.child, f"partial aggregate, then {route}")]


class _Reducer:
    """If `partial`, it may give a group more than once, and so never needs more memory than it gets."""

    def __init__(self, run: Run, keys: Sequence[Alias], reductions: dict[Attribute, Reduce], partial: bool) -> None:
        self._partial = partial
        self._keys = run.evaluator([key.child for key in keys])
        totals = {column: reduction for column, reduction in reductions.items() if reduction.type.fixed_width}
        singles = {column: reduction for column, reduction in reductions.items() if column not in totals}
        self._totals = list(totals.values()), run.evaluator([_argument(reduction) for reduction in totals.values()])
        self._singles = [(reduction, run.evaluator([reduction.child])) for reduction in singles.values()]
        alone = [_of_one_row(reduction) for reduction in (*totals.values(), *singles.values())]
        can_give_way = partial and keys and all(alone)
        self._alone = run.evaluator([*[key.child for key in keys], *filter(None, alone)]) if can_give_way else None
        """Makes each row a group of its own, for when there are too many groups for reducing them here to pay."""
        self._output = [column.id for column in (*[key.attribute for key in keys], *totals, *singles)]

    def __call__(self, batches: Iterator[Batch], task: TaskContext) -> Iterator[Batch]:
        with task.memory.reservation("GROUP BY") as memory:
            grouping, states = self._fresh_state()
            rows = 0
            for batch in batches:
                rows += batch.length
                groups = grouping.number(self._keys(batch), batch.length) if grouping else None
                for state in states:
                    state.grow(grouping.count if grouping else 1)
                    state.add(batch, groups)
                if grouping:
                    size = grouping.nbytes + sum(state.nbytes for state in states)
                    if not self._partial:
                        memory.resize(size)
                    elif self._alone and _is_futile(grouping.count, rows):
                        break
                    elif grouping.count >= _MOST_PARTIAL_GROUPS or not memory.try_resize(size):
                        yield from self._results(grouping, states)
                        (grouping, states), rows = self._fresh_state(), 0
            yield from self._results(grouping, states)
        if self._alone:
            for batch in batches:
                yield Batch(dict(zip(self._output, self._alone(batch), strict=True)), batch.length)

    def _fresh_state(self) -> tuple[Grouping | None, list[Totals | Single]]:
        states: list[Totals | Single] = [Totals(*self._totals), *[Single.of(*single) for single in self._singles]]
        if self._keys.exprs:
            return Grouping(), states
        for state in states:
            state.grow(1)
        return None, states

    def _results(self, grouping: Grouping | None, states: list[Totals | Single]) -> Iterator[Batch]:
        if count := grouping.count if grouping else 1:
            vectors = [*(grouping.keys() if grouping else ()), *[part for state in states for part in state.results()]]
            yield from Batch(dict(zip(self._output, vectors, strict=True)), count).pieces()


def _argument(reduction: Reduce) -> Expr:
    """A kernel cannot read a nested value, but to count it needs only to know whether there is one."""
    if reduction.fold is Fold.COUNT and isinstance(reduction.child.type, Nested):
        return Case(((test(negation, test(is_null, reduction.child)), TRUE),), Literal(None, BOOLEAN))
    return reduction.child


def _is_futile(groups: int, rows: int) -> bool:
    return groups > (0.6 if groups >= _MOST_PARTIAL_GROUPS else 0.9 if rows >= BATCH_ROWS // 2 else 1) * rows


def _of_one_row(reduction: Reduce) -> Expr | None:
    if reduction.fold is Fold.COUNT:
        return Case(((test(is_null, reduction.child), Literal(0, LONG)),), Literal(1, LONG))
    return None if reduction.fold in (Fold.COLLECT, Fold.CONCAT) else reduction.child
