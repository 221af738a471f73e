"""GROUP BY: each partition is reduced by itself, and the partial results meet in a shuffle by key."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlrdd.builtins.comparison import is_null, negation, test
from sqlrdd.columns.batch import BATCH_ROWS, Batch
from sqlrdd.datatypes import BOOLEAN, LONG, Nested
from sqlrdd.kernels.grouping import Grouping
from sqlrdd.operators.accumulators import Single, Totals
from sqlrdd.operators.exchange import exchange, hash_exchange, stretch_exchange
from sqlrdd.operators.operator import Input, JoinFilters, Operator, filters_below
from sqlrdd.operators.run import MakeEvaluator, Run
from sqlrdd.operators.spill import MOST_LEVELS, Buckets
from sqlrdd.operators.stream import Stream
from sqlrdd.plan.expressions import TRUE, Alias, Attribute, Case, Expr, Fold, Literal, Reduce, passed, reads_of
from sqlrdd.plan.text import grouping_text, listed
from sqlrdd.rdd.task_context import TaskContext

_MOST_PARTIAL_GROUPS = 2 * BATCH_ROWS  # A larger table would leave the processor's cache.
_LEAST_STRETCHES = 8  # A filter may leave the keys in only a few.
_GROWTH = 1.5  # While a table grows, its old arrays are there too.


@dataclass
class Aggregate(Operator):
    child: Operator
    keys: Sequence[Alias]
    reductions: Sequence[Alias]
    dense_key: tuple[Attribute, tuple[int, int]] | None = None
    """An integer key that is expected to fill those bounds and all but decide the group."""
    shuffled_by: Sequence[Expr] = ()
    """Some of its keys, by which an operator above would otherwise have to shuffle the groups again."""

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        stream = self.child.lower(run, filters_below(filters, {key.attribute.id: key.child for key in self.keys}))
        if stream.is_empty and self.keys:
            return stream
        columns = [key.attribute for key in self.keys]
        reductions = {c.attribute: c.child for c in self.reductions if isinstance(c.child, Reduce)}
        keeps_groups = stream.keeps_together(reads_of(key for key in self.keys if isinstance(key.child, Attribute)))
        reducer = _Reducer(run.evaluator, self.keys, reductions, not keeps_groups, self.child.rows / stream.partitions)
        if keeps_groups:
            return stream.then(reducer, split_by=stream.split_by)

        partials, split_by = stream.then(reducer), reads_of(self.shuffled_by or columns)
        reducers = run.reducers_for(max(self.rows, self.child.rows / 16))
        if not columns:
            return exchange(run, partials).whole().then(_merger(run.evaluator, columns, reductions))
        if self.dense_key and self.dense_key[0].id in split_by and self.rows >= run.small_rows:
            stored, split_by = (
                stretch_exchange(run, partials, *self.dense_key, max(reducers, _LEAST_STRETCHES)),
                self.dense_key[0].reads,
            )
        else:
            stored = hash_exchange(run, partials, self.shuffled_by or columns, reducers)
        arrived = stored.by_reducer()
        return arrived.then(
            _merger(run.evaluator, columns, reductions, stored.rows / arrived.partitions), split_by=split_by
        )

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        keys = self.shuffled_by or [key.child for key in self.keys]
        route = f"shuffle by hash of {listed(keys)}" if keys else "gather"
        line = f"HashAggregate {grouping_text(self.keys, self.reductions)}"
        return line, [Input(self.child, f"partial aggregate, then {route}")]


class _Reducer:
    """When memory is full it starts afresh. If `partial`, it may give a group more than once, so it gives what it has.

    Otherwise it puts that in buckets on disk, and at the end merges the results in each bucket.
    """

    def __init__(
        self,
        evaluator: MakeEvaluator,
        keys: Sequence[Alias],
        reductions: dict[Attribute, Reduce],
        partial: bool,
        expected_rows: float,
    ) -> None:
        self._partial, self._evaluator, self._expected_rows = partial, evaluator, expected_rows
        self._key_columns, self._reductions = [key.attribute for key in keys], reductions
        self._keys = evaluator([key.child for key in keys])
        totals = {column: reduction for column, reduction in reductions.items() if reduction.type.fixed_width}
        singles = {column: reduction for column, reduction in reductions.items() if column not in totals}
        self._totals = list(totals.values()), evaluator([_argument(reduction) for reduction in totals.values()])
        self._singles = [(reduction, evaluator([reduction.child])) for reduction in singles.values()]
        alone = [_of_one_row(reduction) for reduction in (*totals.values(), *singles.values())]
        can_give_way = partial and keys and all(alone)
        self._alone = evaluator([*[key.child for key in keys], *filter(None, alone)]) if can_give_way else None
        """Makes each row a group of its own, for when there are too many groups for reducing them here to pay."""
        self._output = [column.id for column in (*[key.attribute for key in keys], *totals, *singles)]

    def __call__(self, batches: Iterator[Batch], task: TaskContext, level: int = 0) -> Iterator[Batch]:
        is_only_task = not self._partial and not self._key_columns
        buckets: Buckets | None = None
        with task.memory.reservation("one group", task.application.executors if is_only_task else 1) as memory:
            grouping, states = self._fresh_state()
            rows, is_full = 0, False
            for batch in batches:
                if is_full:
                    buckets = None if self._partial else buckets or Buckets(task, level)
                    yield from self._given(grouping, states, buckets)
                    (grouping, states), rows = self._fresh_state(), 0
                rows += batch.length
                groups = grouping.number(self._keys(batch), batch.length) if grouping else None
                count = grouping.count if grouping else 1
                for state in states:
                    state.grow(count)
                    state.add(batch, groups)
                if self._alone and _is_futile(count, rows):
                    break
                size = sum(state.nbytes for state in states)
                if grouping and count > 1 and level < MOST_LEVELS:
                    is_full = not memory.try_resize(int(_GROWTH * (size + grouping.nbytes)))
                    is_full |= self._partial and count >= _MOST_PARTIAL_GROUPS
                elif self._partial:
                    is_full = not memory.try_resize(size)
                else:
                    is_full = False
                    memory.resize(size)
            yield from self._given(grouping, states, buckets)
        if buckets:
            grouping, states = self._fresh_state()
            merger = _merger(self._evaluator, self._key_columns, self._reductions)
            for bucket in buckets:
                yield from merger(iter(bucket), task, level + 1)
        if self._alone:
            for batch in batches:
                yield Batch(dict(zip(self._output, self._alone(batch), strict=True)), batch.length)

    def _fresh_state(self) -> tuple[Grouping | None, list[Totals | Single]]:
        states: list[Totals | Single] = [Totals(*self._totals), *[Single.of(*single) for single in self._singles]]
        if self._keys.exprs:
            return Grouping(self._expected_rows), states
        for state in states:
            state.grow(1)
        return None, states

    def _given(self, grouping: Grouping | None, states: list[Totals | Single], to: Buckets | None) -> Iterator[Batch]:
        if count := grouping.count if grouping else 1:
            vectors = [*(grouping.keys() if grouping else ()), *[part for state in states for part in state.results()]]
            for piece in Batch(dict(zip(self._output, vectors, strict=True)), count).pieces():
                if to:
                    to.add(piece, [piece.columns[column.id] for column in self._key_columns])
                else:
                    yield piece


def _merger(
    evaluator: MakeEvaluator, keys: list[Attribute], reductions: dict[Attribute, Reduce], rows: float = 0
) -> _Reducer:
    merges = {column: reduction.merging(column) for column, reduction in reductions.items()}
    return _Reducer(evaluator, passed(keys), merges, partial=False, expected_rows=rows)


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
