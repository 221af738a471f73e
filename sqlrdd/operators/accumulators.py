"""The running state of a GROUP BY's reductions, in arrays that are indexed by group."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from sqlrdd.columns.arrow import nulls
from sqlrdd.columns.batch import Batch
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.evaluator.fusion import Shapes
from sqlrdd.kernels.gather import (
    compact,
    concat,
    halves,
    narrowed,
    stored_as,
    take,
    validity,
)
from sqlrdd.kernels.hashing import plain
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.key_table import with_room
from sqlrdd.kernels.memory import INT32, INT64, INT128, WORDS, Array, Buffer
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Nullable, Vector
from sqlrdd.operators import folds
from sqlrdd.plan.expressions import Fold, Reduce

_State = tuple[Fold, Buffer, Buffer, Buffer | None]
"""With each group's result and tally. An exact sum is its result plus 2**64 times the last, which seldom changes."""
_COUNTING_NULLS = Fold.COUNT, Fold.SUM
"""Their tally is of NULLs, so an input without any costs nothing to keep track of. The others' is 1 once they begin."""


@kernel
def _accumulate(
    code: Kernel,
    shapes: Shapes,
    inputs: list[Column],
    length: Word,
    groups: Buffer | None,
    rows: Buffer,
    states: list[_State],
) -> None:
    values_at = shapes.emitter(code, inputs)
    # With one length for all, one check of a group's number serves all.
    states = [(fold, *[part and part.part(code.word(0), rows.length) for part in parts]) for fold, *parts in states]  # type: ignore[misc]
    with code.loop(length) as row:
        group = groups.word(row) if groups else code.word(0)
        rows[group] += 1
        for state, input in zip(states, values_at(row), strict=True):
            _update(state, group, input)


@kernel
def _accumulate_one(code: Kernel, inputs: Column, length: Word, groups: Buffer | None, state: _State) -> None:
    with code.loop(length, unrolled=True) as row:
        _update(state, groups.word(row) if groups else code.word(0), inputs[row])


@kernel
def _count_rows(code: Kernel, groups: Buffer, rows: Buffer) -> None:
    with code.loop(groups.length, unrolled=True) as row:
        rows[groups[row]] += 1


def _update(state: _State, group: Word, input: Nullable[Any]) -> None:
    fold, results, tallies, carries = state
    if fold is Fold.SUM:
        term = input.valid.choose(input.value, input.value.converted(0))
        if carries is None:
            results[group] += term
        elif term.bits <= 64:
            results[group], wrapped = results[group].wrapping_add(term)
            with group.code.when(wrapped, rarely=True):
                carries[group] += Int.from_bool(term >= 0) * 2 - 1
        else:
            total = folds.combined(fold, carries[group] * 2**64 + results[group], term)
            results[group], carries[group] = total, total - total.wrapped(64) >> 64
    if fold not in _COUNTING_NULLS:
        kept = results[group]
        new = (tallies[group] == 0).choose(input.value, folds.combined(fold, kept, input.value))
        results[group] = input.valid.choose(new, kept)
        tallies[group] |= input.valid.word
    elif not input.valid.known:
        tallies[group] += (~input.valid).word


@kernel
def _choose_rows(code: Kernel, fold: Fold, candidates: Column, groups: Buffer, chosen: Buffer) -> None:
    with code.loop(groups.length) as row:
        candidate, group = candidates[row], groups[row]
        with code.when(candidate.valid):
            kept = candidates[chosen.word(group)]
            wins = ~kept.valid | folds.replaces(fold, kept.value, candidate.value)
            chosen[group] = wins.choose(row, chosen.word(group))


def zero_extended(array: Array, used: int, needed: int) -> Array:
    array = with_room(array, used, needed)
    array[used:needed].view(np.uint8).fill(0)
    return array


class Totals:
    """The reductions of fixed width.

    If an argument has to be computed, one kernel does that and updates them all. Otherwise each has a turn in a kernel
    that other queries share.
    """

    def __init__(self, reductions: Sequence[Reduce], arguments: Evaluator) -> None:
        self._arguments, self._groups = arguments, 0
        self._computes = any(argument.children for argument in arguments.exprs)
        self._folds = [reduction.fold for reduction in reductions]
        self._arrays = [_empty_state(reduction) for reduction in reductions]
        self._rows = np.empty(0, WORDS)
        self._counts_rows = self._computes or Fold.COUNT in self._folds
        """Until it does, no input has had a NULL, so that each of the groups seen so far has its sums."""
        self._groups_seen = 0

    @property
    def nbytes(self) -> int:
        return self._rows.nbytes + sum(array.nbytes for state in self._arrays for array in state if array is not None)

    def grow(self, groups: int) -> None:
        if groups > self._groups:
            extended = partial(zero_extended, used=self._groups, needed=groups)
            self._rows = extended(self._rows)
            self._arrays = [[None if array is None else extended(array) for array in state] for state in self._arrays]
            self._groups = groups

    def add(self, batch: Batch, groups: Array | None) -> None:
        states = [(fold, *arrays) for fold, arrays in zip(self._folds, self._arrays, strict=True)]
        if self._computes:
            self._arguments.feed(
                batch, lambda shapes, inputs: _accumulate(shapes, inputs, batch.length, groups, self._rows, states)
            )
        elif states:
            arguments = self._arguments(batch)
            if not self._counts_rows and (groups is None or any(values.valid is not None for values in arguments)):
                self._counts_rows, self._rows[: self._groups_seen] = True, 1
            self._groups_seen = self._groups
            if groups is None:
                self._rows[0] += batch.length
            elif self._counts_rows:
                _count_rows(groups, self._rows)
            for state, values in zip(states, arguments, strict=True):
                if state[0] is not Fold.COUNT:
                    _accumulate_one(plain(values), batch.length, groups, state)
                elif (valid := validity(values)) is not None:
                    _accumulate_one(Vector(valid, valid), batch.length, groups, state)

    def results(self) -> list[Vector]:
        vectors, groups = [], self._groups
        all_summed = not self._counts_rows and self._groups_seen == groups
        for fold, (results, tallies, carries) in zip(self._folds, self._arrays, strict=True):
            values = results[:groups] if carries is None else _exact_sums(results[:groups], carries[:groups])
            if fold is Fold.SUM and all_summed:
                vectors.append(Vector(values))
                continue
            counts = (self._rows[:groups] - tallies[:groups] if fold in _COUNTING_NULLS else tallies[:groups]).view(
                INT64
            )
            if fold is Fold.COUNT:
                vectors.append(Vector(counts))
            else:
                values = narrowed(values, INT64) if values.dtype == INT128 else values
                vectors.append(Vector(values, None if np.count_nonzero(counts) == groups else counts != 0))
        return vectors


def _empty_state(reduction: Reduce) -> list[Any]:
    if reduction.fold is Fold.SUM and reduction.type.bounds:
        return [np.empty(0, INT64), np.empty(0, WORDS), np.empty(0, INT64)]
    return [np.empty(0, folds.result_dtype(reduction)), np.empty(0, WORDS), None]


def _exact_sums(results: Array, carries: Array) -> Array:
    if not np.count_nonzero(carries):
        return results
    _, high = halves(sums := stored_as(results, INT128))
    high += carries
    return sums


class Single(ABC):
    """One reduction whose results are strings or nested values."""

    def __init__(self, reduction: Reduce, argument: Evaluator) -> None:
        self._reduction, self._argument = reduction, argument
        self._groups = self.nbytes = 0

    @staticmethod
    def of(reduction: Reduce, argument: Evaluator) -> Single:
        if reduction.fold in folds.CHOICES:
            return _Choice(reduction, argument)
        if reduction.fold is Fold.MOMENTS:
            from sqlrdd.operators.moments import Moments

            return Moments(reduction, argument)
        from sqlrdd.operators.collecting import Collection

        return Collection(reduction, argument)

    def grow(self, groups: int) -> None:
        self._groups = groups

    def add(self, batch: Batch, groups: Array | None) -> None:
        self._add(self._argument(batch)[0], np.zeros(batch.length, INT32) if groups is None else groups)

    @abstractmethod
    def _add(self, values: Vector, groups: Array) -> None: ...

    @abstractmethod
    def results(self) -> list[Vector]: ...


class _Choice(Single):
    """Each group's winner so far meets each new batch."""

    _winners: Vector | None = None

    def _add(self, values: Vector, groups: Array) -> None:
        fold, type = self._reduction.fold, self._reduction.type
        chosen = np.arange(self._groups, dtype=INT32)
        candidates = concat([*self.results(), values])
        _choose_rows(fold, folds.compared(fold, candidates, type), np.concatenate([chosen, groups]), chosen)
        self._winners = compact(take(candidates, chosen))
        self.nbytes = self._winners.nbytes

    def results(self) -> list[Vector]:
        known = [] if self._winners is None else [self._winners]
        return [concat([*known, nulls(self._reduction.type, self._groups - sum(map(len, known)))])]
