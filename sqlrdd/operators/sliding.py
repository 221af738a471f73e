"""Reductions over frames. Frames never move backwards, so each takes time in proportion to the rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sqlrdd.columns.keys import comparable
from sqlrdd.columns.lists import is_first
from sqlrdd.columns.nested import Spans, elements_of, offsets_of, picked
from sqlrdd.datatypes import DataType
from sqlrdd.kernels.code import Variable
from sqlrdd.kernels.gather import gather, narrowed, take, validity
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, FLOAT64, INT32, INT64, INT128, Array, Buffer
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Column, Vector
from sqlrdd.operators import folds
from sqlrdd.operators.frames import Runs
from sqlrdd.plan.expressions import Fold, Reduce
from sqlrdd.rdd.memory import Reservation

_State = tuple[Bool, list[Any]]
"""Whether any value went into a result, and its registers."""


class _Result:
    """A result so far, in variables."""

    def __init__(
        self, code: Kernel, stored: list[Buffer], combine: Callable[[list[Any], list[Any]], list[Any]]
    ) -> None:
        self._code, self._combine = code, combine
        self.present = code.variable(code.truth(False))
        self._registers: list[Variable[Any]] = [code.variable(buffer[0]) for buffer in stored]

    @property
    def state(self) -> _State:
        return self.present.value, [register.value for register in self._registers]

    def set(self, state: _State) -> None:
        self.present.value = state[0]
        for register, value in zip(self._registers, state[1], strict=True):
            register.value = value

    def add(self, state: _State, before: bool = False) -> None:
        had, own = self.state
        with self._code.when(state[0]):
            self.set(state)
            with self._code.when(had):
                self.set((had, self._combine(state[1], own) if before else self._combine(own, state[1])))

    def store(self, present: Buffer, buffers: list[Buffer], at: Word) -> None:
        present[at], values = self.state
        for buffer, value in zip(buffers, values, strict=True):
            buffer[at] = value


@kernel
def _slide(
    code: Kernel,
    fold: Fold,
    inputs: list[Column],
    starts: Buffer,
    ends: Buffer,
    tails: list[Buffer],
    tails_present: Buffer,
    results: list[Buffer],
) -> Buffer:
    """A frame is a stored tail of the rows before `middle`, and the running result of those from it.

    Once a frame starts after `middle`, the tails of the running rows are stored. Nothing is ever subtracted.
    """

    def lifted(row: Word) -> _State:
        values = [column[row] for column in inputs]
        return values[0].valid, [Int.from_word(row)] if fold in folds.CHOICES else [value.value for value in values]

    def combine(earlier: list[Any], later: list[Any]) -> list[Any]:
        if fold is Fold.MOMENTS:
            return folds.merged_moments(earlier, later)
        if fold not in folds.CHOICES:
            return [folds.combined(fold, *earlier, *later)]
        rivals = [inputs[0][row.word].value for row in (*earlier, *later)]
        return [folds.replaces(fold, *rivals).choose(*later, *earlier)]

    present = code.new_buffer(BOOL, starts.length)
    running, other = _Result(code, results, combine), _Result(code, results, combine)
    middle, reached = code.variable(code.word(0)), code.variable(code.word(0))
    with code.loop(starts.length) as frame:
        start = starts.word(frame)
        with code.when(start > middle.value):
            other.present.value = running.present.value = code.truth(False)
            middle.value = reached.value = (start > reached.value).choose(start, reached.value)
            with code.loop(middle.value - start) as step:
                other.add(lifted(row := middle.value - step - 1), before=True)
                other.store(tails_present, tails, row)
        with code.repeat() as stop_if:
            stop_if(reached.value >= ends.word(frame))
            running.add(lifted(reached.value))
            reached.value += 1
        other.set(running.state)
        with code.when(start < middle.value):
            other.add((tails_present[start], [tail[start] for tail in tails]), before=True)
        other.store(present, results, frame)
    return present


def is_listed(reduction: Reduce) -> bool:
    """Whether it needs all of a frame's values at once."""
    return reduction.distinct or reduction.fold in (Fold.COLLECT, Fold.CONCAT)


def reduce_frames(reduction: Reduce, values: Vector, starts: Array, ends: Array, memory: Reservation) -> Vector:
    """Rows in a run with the same frame share one result."""
    runs = Runs([Vector(starts), Vector(ends)], len(starts))
    if len(runs.cuts) > len(starts) // 2 + 1:
        return _reduced(reduction, values, starts, ends, memory)
    firsts = runs.cuts[:-1]
    return take(_reduced(reduction, values, gather(starts, firsts), gather(ends, firsts), memory), runs.numbers)


def _reduced(reduction: Reduce, values: Vector, starts: Array, ends: Array, memory: Reservation) -> Vector:
    fold, type = reduction.fold, reduction.child.type
    if is_listed(reduction):
        return _of_listed(reduction, values, starts, ends, memory)
    if fold is Fold.COUNT:
        _, starts, ends = _among_present(values, starts, ends)
        return Vector(ends - starts)
    if fold is Fold.MOMENTS:
        inputs, dtype = [Vector(array, validity(values)) for array in folds.moment_arrays(values)], FLOAT64
    elif fold in folds.CHOICES:
        inputs, dtype = [folds.compared(fold, values, type)], INT32
    else:
        inputs, dtype = [values], folds.result_dtype(reduction)
    tails, results = ([np.zeros(length, dtype) for _ in inputs] for length in (len(values), len(starts)))
    present = _slide(fold, inputs, starts, ends, tails, np.empty(len(values), BOOL), results)
    if fold is Fold.MOMENTS:
        return folds.moments_of(results, present)
    if fold in folds.CHOICES:
        return picked(values, type, results[0], present)
    return Vector(narrowed(results[0], INT64) if dtype == INT128 else results[0], None if present.all() else present)


def _among_present(values: Vector, starts: Array, ends: Array) -> tuple[Vector, Array, Array]:
    """The values that are not NULL, and the frames as ranges of those."""
    if (valid := validity(values)) is None:
        return values, starts, ends
    before = offsets_of(valid)
    return take(values, np.flatnonzero(valid)), gather(before, starts), gather(before, ends)


def _of_listed(reduction: Reduce, values: Vector, starts: Array, ends: Array, memory: Reservation) -> Vector:
    """Spells each frame out, so the cost is the sum of their sizes."""
    values, starts, ends = _among_present(values, starts, ends)
    if reduction.fold is Fold.CONCAT:
        offsets, values = elements_of(values, reduction.type)
        starts, ends = gather(offsets, starts), gather(offsets, ends)
    memory.resize(memory.size + 40 * int((ends - starts).sum()))
    frames = Spans(starts, ends - starts, None, values).lists()
    if reduction.distinct:
        frames = frames.kept(is_first(frames.holding(comparable(frames.elements, reduction.child.type))))
    if reduction.fold in (Fold.COLLECT, Fold.CONCAT):
        return frames.vector(reduction.type)
    return _reduced(reduction.replace(distinct=False), frames.elements, frames.offsets[:-1], frames.offsets[1:], memory)


def nth_of_frames(values: Vector, type: DataType, n: int, skips_nulls: bool, starts: Array, ends: Array) -> Vector:
    if skips_nulls:
        values, starts, ends = _among_present(values, starts, ends)
    n = max(-len(starts) - 1, min(n, len(starts) + 1))
    return picked(values, type, starts + (n - 1) if n > 0 else ends + n, ends - starts >= abs(n))
