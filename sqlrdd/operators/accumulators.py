"""The running state of a GROUP BY's reductions, in arrays that are indexed by group."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sqlrdd.columns.arrow import full_dtype, nulls
from sqlrdd.columns.batch import Batch
from sqlrdd.datatypes import MAX_PRECISION, Nested
from sqlrdd.errors import execution
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.evaluator.fusion import Shapes
from sqlrdd.kernels.gather import compact, concat, narrowed, take, validity
from sqlrdd.kernels.grouping import with_room
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import INT32, INT64, INT128, WORDS, Array, Buffer
from sqlrdd.kernels.values import Bool, Float, Word
from sqlrdd.kernels.vector import Column, Vector
from sqlrdd.plan.expressions import Fold, Reduce


def _replaces(code: Kernel, fold: Fold, value: Any, kept: Any) -> Bool:
    if fold in (Fold.FIRST, Fold.LAST):
        return code.truth(fold is Fold.LAST)
    better: Bool = value < kept if fold is Fold.MIN else value > kept
    return better


def _add(code: Kernel, total: Any, value: Int | Float, valid: Bool) -> Any:
    if isinstance(value, Float):
        return total + valid.choose(value, value.converted(0.0))
    total += valid.choose(value, Int.constant(code, 0))
    if value.bits > 64:  # Narrower values would need more than 2**63 rows to get that far.
        code.fail_if(total.outside(1 - 10**MAX_PRECISION, 10**MAX_PRECISION - 1), execution.sum_overflow)
    return total


@kernel
def _accumulate(
    code: Kernel,
    shapes: Shapes,
    inputs: list[Column],
    length: Word,
    groups: Buffer | None,
    rows: Buffer,
    states: list[tuple[Fold, Buffer, Buffer]],
) -> None:
    """NULLs are counted rather than values, so that an input without any costs nothing to keep track of."""
    values_at = shapes.emitter(code, inputs)
    with code.loop(length) as row:
        group = groups.word(row) if groups else code.word(0)
        earlier_rows = rows[group]
        rows[group] = earlier_rows + 1
        for (fold, results, skipped), input in zip(states, values_at(row), strict=True):
            if fold is Fold.SUM:
                results[group] = _add(code, results[group], input.value, input.valid)
            elif fold is not Fold.COUNT:
                kept = results[group]
                wins = (skipped[group] == earlier_rows) | _replaces(code, fold, input.value, kept)
                results[group] = (input.valid & wins).choose(input.value, kept)
            if not input.valid.known:
                skipped[group] += (~input.valid).word


@kernel
def _choose_rows(code: Kernel, fold: Fold, candidates: Column, groups: Buffer, chosen: Buffer) -> None:
    with code.loop(groups.length) as row:
        candidate, group = candidates[row], groups[row]
        with code.when(candidate.valid):
            kept = candidates[chosen.word(group)]
            wins = ~kept.valid | _replaces(code, fold, candidate.value, kept.value)
            chosen[group] = wins.choose(row, chosen.word(group))


class Totals:
    """The reductions of fixed width. One kernel computes their arguments and updates them all."""

    def __init__(self, reductions: Sequence[Reduce], arguments: Evaluator) -> None:
        self._arguments, self._groups = arguments, 0
        self._folds = [reduction.fold for reduction in reductions]
        self._rows = np.empty(0, WORDS)
        self._skipped = [np.empty(0, WORDS) for _ in reductions]
        self._results = [
            np.empty(0, INT128 if reduction.fold is Fold.SUM and reduction.type.bounds else full_dtype(reduction.type))
            for reduction in reductions
        ]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self._rows, *self._skipped, *self._results))

    def grow(self, groups: int) -> None:
        def zero_extended(array: Array) -> Array:
            array = with_room(array, self._groups, groups)
            array[self._groups : groups].view(np.uint8).fill(0)
            return array

        if groups > self._groups:
            self._rows = zero_extended(self._rows)
            self._skipped = list(map(zero_extended, self._skipped))
            self._results = list(map(zero_extended, self._results))
            self._groups = groups

    def add(self, batch: Batch, groups: Array | None) -> None:
        states = list(zip(self._folds, self._results, self._skipped, strict=True))
        if states:
            self._arguments.feed(
                batch, lambda shapes, inputs: _accumulate(shapes, inputs, batch.length, groups, self._rows, states)
            )

    def results(self) -> list[Vector]:
        vectors = []
        for fold, results, skipped in zip(self._folds, self._results, self._skipped, strict=True):
            counts = (self._rows[: self._groups] - skipped[: self._groups]).view(INT64)
            values = results[: self._groups]
            if fold is Fold.COUNT:
                vectors.append(Vector(counts))
            else:
                values = narrowed(values, INT64) if values.dtype == INT128 else values
                vectors.append(Vector(values, None if counts.all() else counts != 0))
        return vectors


class Choice:
    """A MIN, MAX, FIRST or LAST of strings or nested values: each group's winner so far meets each new batch."""

    def __init__(self, reduction: Reduce, argument: Evaluator) -> None:
        self._reduction, self._argument = reduction, argument
        self._winners = nulls(reduction.type, 0)

    @property
    def nbytes(self) -> int:
        return self._winners.nbytes

    def grow(self, groups: int) -> None:
        if groups > len(self._winners):
            self._winners = concat([self._winners, nulls(self._reduction.type, groups - len(self._winners))])

    def add(self, batch: Batch, groups: Array | None) -> None:
        chosen = np.arange(len(self._winners), dtype=INT32)
        candidates = concat([self._winners, *self._argument(batch)])
        owners = np.concatenate([chosen, np.zeros(batch.length, INT32) if groups is None else groups])
        is_opaque = isinstance(self._reduction.type, Nested)
        _choose_rows(
            self._reduction.fold, Vector(owners, validity(candidates)) if is_opaque else candidates, owners, chosen
        )
        self._winners = compact(take(candidates, chosen))

    def results(self) -> list[Vector]:
        return [self._winners]
