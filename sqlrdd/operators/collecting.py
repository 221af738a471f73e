"""GROUP BY's state for the reductions that keep every value."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sqlrdd.columns.arrow import nulls
from sqlrdd.columns.nested import array_of, element_type, elements_of, offsets_of
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.gather import compact, concat, gather, positions, stored_as, take, validity, widest
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import INT32, INT64, Array, Buffer
from sqlrdd.kernels.vector import Vector
from sqlrdd.operators.accumulators import Single
from sqlrdd.plan.expressions import Fold, Reduce


class _Part(NamedTuple):
    values: Vector
    groups: Array
    offsets: Array | None
    """Where each row's values start, unless each has one."""


@kernel
def _count(code: Kernel, groups: Buffer, offsets: Buffer | None, sizes: Buffer) -> None:
    with code.loop(groups.length) as row:
        sizes[groups[row]] = sizes.word(groups[row]) + (offsets.word(row + 1) - offsets.word(row) if offsets else 1)


@kernel
def _deal(code: Kernel, values: Buffer, groups: Buffer, offsets: Buffer | None, ends: Buffer, target: Buffer) -> None:
    """Appends each row's values to its group's stretch of `target`."""
    with code.loop(groups.length) as row:
        group = groups.word(row)
        end = ends.word(group)
        if offsets:
            run = values.part(offsets.word(row), offsets.word(row + 1) - offsets.word(row))
            room, ends[group] = target.part(end, run.length), end + run.length
            with code.loop(run.length) as at:
                room[at] = run[at]
        else:
            target[end], ends[group] = values[row], end + 1


class Collection(Single):
    """Keeps the values as they come, and deals them out by group at the end."""

    def __init__(self, reduction: Reduce, argument: Evaluator) -> None:
        super().__init__(reduction, argument)
        self._parts: list[_Part] = []

    def _add(self, values: Vector, groups: Array) -> None:
        offsets = None
        if self._reduction.fold is Fold.CONCAT:
            offsets, values = elements_of(values, self._reduction.type)
        elif (valid := validity(values)) is not None and (rows := positions(valid)) is not None:
            values, groups = take(values, rows), gather(groups, rows)
        self._parts.append(part := _Part(compact(values), groups, offsets))
        self.nbytes += 3 * (part.values.nbytes + groups.nbytes)

    def results(self) -> list[Vector]:
        sizes = np.zeros(self._groups, INT64)
        for part in self._parts:
            _count(part.groups, part.offsets, sizes)
        offsets = offsets_of(sizes)
        return [array_of(offsets, self._by_group(offsets), None, self._reduction.type)]

    def _by_group(self, offsets: Array) -> Vector:
        """Values of a fixed width go straight to their places. For others, their numbers do."""
        vectors, type = [part.values for part in self._parts], element_type(self._reduction.type)
        if not vectors:
            return nulls(type, 0)
        may_be_null = self._reduction.fold is Fold.CONCAT and any(each.valid is not None for each in vectors)
        direct = type.fixed_width and not may_be_null
        dtype = widest([each.values.dtype for each in vectors]) if direct else INT32
        ends, dealt, passed = offsets[:-1].copy(), np.empty(offsets[-1], dtype), 0
        for values, groups, runs in self._parts:
            items = stored_as(values.values, dtype) if direct else np.arange(passed, passed + len(values), dtype=INT32)
            _deal(items, groups, runs, ends, dealt)
            passed += len(values)
        return Vector(dealt) if direct else take(concat(vectors), dealt)
