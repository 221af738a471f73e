"""Finds the rows that repeat an earlier key without hashing, where keys can be laid out in an array."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import INT32, Array, Buffer
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Vector

_CELLS_PER_ROW = 16
_LEAST_ROWS = 2048


class _Axis(NamedTuple):
    """Tells apart the values of the keys at `positions`: by their numbers from `low`, or else by their row numbers.

    Keys that were gathered together, such as the columns that a join brought, share their row numbers.
    """

    positions: tuple[int, ...]
    size: int
    low: int | None = None
    sources: tuple[Any, ...] = ()

    def covers(self, other: _Axis) -> bool:
        if self.positions != other.positions or (self.low is None) != (other.low is None):
            return False
        if self.low is None or other.low is None:
            return all(ours is theirs for ours, theirs in zip(self.sources, other.sources, strict=True))
        return self.low <= other.low and other.low + other.size <= self.low + self.size


def _by_number(position: int, key: Vector) -> _Axis | None:
    if type(key.values) is not np.ndarray or key.values.dtype.kind not in "ib":
        return None
    values = key.values if len(key.values) <= len(key) else flat(key).values
    low, high = int(values.min()), int(values.max())
    if key.valid is not None and low <= 0 <= high and high - low > _LEAST_ROWS:  # Zero is what lies under most NULLs.
        present = (whole := flat(key)).values[whole.valid]
        low, high = (int(present.min()), int(present.max())) if len(present) else (0, 0)
    return _Axis((position,), high - low + 2, low)  # One more, for NULL.


def _axes(keys: Sequence[Vector]) -> list[_Axis] | None:
    families: dict[int, list[int]] = {}
    for position, key in enumerate(keys):
        families.setdefault(-position if key.rows is None else id(key.rows), []).append(position)
    axes: list[_Axis] = []
    for positions in families.values():
        first, numbered = keys[positions[0]], []
        for position in positions if all(type(keys[at].values) is np.ndarray for at in positions) else ():
            if axis := _by_number(position, keys[position]):
                numbered.append(axis)
        complete = len(numbered) == len(positions)
        if complete and (first.rows is None or _size(numbered) <= 2 * len(first.values)):
            axes += numbered
        elif first.rows is None:
            return None
        else:
            sources = tuple(part for at in positions for part in (keys[at].values, keys[at].valid))
            axes.append(_Axis(tuple(positions), len(first.values), None, sources))
    return axes


@kernel
def _add_axis(code: Kernel, keys: Column, origin: Word, size: Word, places: Buffer) -> None:
    with code.loop(places.length) as row:
        key = keys[row]
        places[row] = places.word(row) * size + key.valid.choose(key.value.word - origin, code.word(0))


@kernel
def _visit(code: Kernel, places: Buffer, cells: Buffer, known: Word) -> tuple[Buffer, Word]:
    """Replaces each place by its cell's number. A cell holds that plus one."""
    firsts, fresh = code.new_buffer(INT32, places.length), code.variable(code.word(0))
    with code.loop(places.length) as row:
        place = places.word(row)
        with code.when(cells.word(place) == 0):
            firsts[fresh.value] = row
            fresh.value += 1
            cells[place] = known + fresh.value
        places[row] = cells.word(place) - 1
    return firsts, fresh.value


class Grid:
    """Numbers its cells from 0 as rows reach them. Equal keys may lie in several cells, unequal ones never in one."""

    def __init__(self, axes: list[_Axis]) -> None:
        self._axes, self.count = axes, 0
        self.cells = np.zeros(_size(axes), INT32)

    @staticmethod
    def suiting(keys: Sequence[Vector], length: int, last: Grid | None) -> Grid | None:
        """`last` if it still fits, else a new one if enough rows would share it."""
        if length < _LEAST_ROWS or not (axes := _axes(keys)):
            return None
        if last and len(axes) == len(last._axes):
            if all(map(_Axis.covers, last._axes, axes)):
                return last
            if _size(wider := list(map(_widened, last._axes, axes))) <= _CELLS_PER_ROW * length:
                axes = wider
        return Grid(axes) if _size(axes) <= _CELLS_PER_ROW * length else None

    def visit(self, keys: Sequence[Vector], length: int) -> tuple[Array, Array]:
        """Each row's cell number, and the first row of each cell that is new."""
        numbers = np.zeros(length, INT32)
        for positions, size, low, _ in self._axes:
            key, origin = (Vector(keys[positions[0]].rows), 0) if low is None else (flat(keys[positions[0]]), low - 1)
            _add_axis(key, origin, size, numbers)
        firsts, fresh = _visit(numbers, self.cells, self.count)
        self.count += fresh
        return numbers, firsts[:fresh]


def _size(axes: list[_Axis]) -> int:
    return math.prod(axis.size for axis in axes)


def _widened(old: _Axis, new: _Axis) -> _Axis:
    """With room to spare, if the ranges overlap: the next batch's is then likely to be a little different again."""
    if old.covers(new):
        return old
    if old.low is None or new.low is None or old.positions != new.positions:
        return new
    low, end = min(old.low, new.low), max(old.low + old.size, new.low + new.size)
    spare = (end - low) // 8
    return new._replace(low=low - spare, size=end - low + 2 * spare) if end - low < 1.5 * new.size else new
