"""Runs lambdas. A body sees a batch with a row for each element, so that it is as fast as any other expression."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from sqlrdd.columns.batch import Batch
from sqlrdd.columns.nested import Lists, Spans, both, null_unless
from sqlrdd.datatypes import BOOLEAN
from sqlrdd.errors import PySparkException
from sqlrdd.evaluator.branches import Compute, is_true, only_where
from sqlrdd.evaluator.sharing import scratch_column
from sqlrdd.kernels.gather import concat, gather, positions, take, validity
from sqlrdd.kernels.memory import INT32, Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import FALSE, Expr, Or
from sqlrdd.plan.lambdas import Accumulate, AnyElement, Lambda, Let, Scoped, SortWith, Transform

Compile = Callable[[Expr], Compute]


class _Body:
    def __init__(self, function: Expr, compile: Compile) -> None:
        assert isinstance(function, Lambda)
        self.parameters, self._reads, self._step = function.parameters, function.reads, compile(function.body)

    def __call__(self, batch: Batch, rows: Callable[[], Array | None], arguments: Sequence[Vector]) -> Vector:
        """`rows()` are those of `batch` that the arguments belong to."""
        outer = batch.take(rows(), self._reads).columns if self._reads else {}
        own = {parameter.id: argument for parameter, argument in zip(self.parameters, arguments, strict=True)}
        return self._step(Batch(outer | own, len(arguments[0])))

    def of_elements(self, batch: Batch, lists: Lists) -> Vector:
        numbered = [Vector(lists.positions)] if len(self.parameters) > 1 else []
        return self(batch, lambda: lists.owners, [lists.elements, *numbered])


def compile_scoped(expr: Scoped, compile: Compile) -> Compute:
    body = _Body(expr.children[-1], compile)
    if isinstance(expr, Let):
        values = list(map(compile, expr.values))
        return lambda batch: body(batch, lambda: None, [value(batch) for value in values])
    array, type = compile(expr.children[0]), expr.children[0].type

    def transform(batch: Batch) -> Vector:
        lists = Lists.of(array(batch), type)
        return lists.holding(body.of_elements(batch, lists)).vector(expr.type)

    def sort(batch: Batch) -> Vector:
        lists = Lists.of(array(batch), type)
        return lists.holding(take(lists.elements, _merge_sort(body, batch, lists))).vector(type)

    match expr:
        case Transform():
            return transform
        case SortWith():
            return sort
        case Accumulate():
            return _accumulate(expr, array, compile(expr.initial), body)
    assert isinstance(expr, AnyElement)
    return _any_element(expr, array, body, compile)


def _any_element(expr: AnyElement, array: Compute, body: _Body, compile: Compile) -> Compute:
    def run(batch: Batch) -> Vector:
        lists = Lists.of(array(batch), expr.array.type)
        try:
            truths = body.of_elements(batch, lists)
        except PySparkException:  # Perhaps for an element that is never reached.
            assert isinstance(expr.function, Lambda)
            so_far = scratch_column(BOOLEAN)
            step = Lambda((so_far, *body.parameters), Or((so_far, expr.function.body)))
            return compile(Accumulate(expr.array, FALSE, step))(batch)
        found, known = lists.count(is_true(truths)) > 0, validity(truths)
        return Vector(found, both(lists.valid, None if known is None else found | (lists.count(~known) == 0)))

    return run


def _accumulate(expr: Accumulate, array: Compute, initial: Compute, body: _Body) -> Compute:
    """Goes through all rows' first elements, then their second ones, and so on."""

    def run(batch: Batch) -> Vector:
        spans = Spans.of(array(batch), expr.array.type)
        reached = spans.valid if expr.initial.fallible else None
        state = initial(batch) if reached is None else only_where(reached, expr.initial, initial, batch)
        rows, lengths = np.arange(batch.length, dtype=INT32), spans.lengths
        ended, states = [], []
        for position in range(int(lengths.max(initial=0))):
            if (going := positions(lengths > position)) is not None:
                done = np.flatnonzero(lengths <= position)
                ended.append(rows[done])
                states.append(take(state, done))
                rows, lengths, state = gather(rows, going), gather(lengths, going), take(state, going)
            state = body(batch, rows.view, [state, take(spans.elements, gather(spans.starts, rows) + position)])
        places = np.empty(batch.length, INT32)
        places[np.concatenate([*ended, rows])] = np.arange(batch.length)
        return null_unless(take(concat([*states, state]), places), spans.valid)

    return run


def _merge_sort(is_before: _Body, batch: Batch, lists: Lists) -> Array:
    """Merges runs of 1, 2, 4... elements in all rows at once: each of a right run seeks its place in the left one."""
    order = np.arange(len(lists.elements))
    width = 1
    while width < lists.lengths.max(initial=0):
        right = np.flatnonzero(lists.positions & width)
        high = right - lists.positions[right] % width
        low = high - width
        while len(seeking := np.flatnonzero(low < high)):
            moved, middle = right[seeking], (low[seeking] + high[seeking]) // 2
            pairs = [take(lists.elements, order[moved]), take(lists.elements, order[middle])]
            before = is_true(is_before(batch, lists.owners[moved].view, pairs))
            high[seeking[before]], low[seeking[~before]] = middle[before], middle[~before] + 1
        places = 2 * np.arange(len(order)) + 1
        places[right] = 2 * low
        order = order[np.argsort(places, kind="stable")]
        width *= 2
    return order
