"""Finds the rows that repeat an earlier key without hashing, where keys can be laid out in an array."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sqlrdd.kernels.gather import same_values
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import INT32, Array, Buffer
from sqlrdd.kernels.spans import Span, as_numbers, combinations, span_of
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Vector

_SMALL = 4096


class _Axis(NamedTuple):
    """Tells apart the values of the keys at `positions`: by value, or with `sources` by their row numbers in those.

    Keys that were gathered together, such as the columns that a join brought, share their row numbers.
    """

    positions: tuple[int, ...]
    span: Span
    sources: tuple[Vector, ...] = ()

    def digits_of(self, keys: Sequence[Vector]) -> Vector | None:
        first = keys[self.positions[0]]
        if not self.sources:
            return first if type(first.values) is np.ndarray else None
        for at, source in zip(self.positions, self.sources, strict=True):
            if keys[at].rows is None or keys[at].rows is not first.rows or not same_values(keys[at], source):
                return None
        return Vector(first.rows)

    def widened(self, old: _Axis) -> _Axis:
        """With room to spare, if the spans are alike: the next batch's is then likely to differ a little again."""
        if self.sources or old.sources or self.positions != old.positions:
            return self
        if old.span.covers(self.span):
            return old
        both = old.span.joined(self.span)
        return self._replace(span=both.padded(both.width // 8)) if both.width < 1.5 * self.span.width + _SMALL else self


def _axes(keys: Sequence[Vector]) -> list[_Axis] | None:
    families: dict[int, list[int]] = {}
    for position, key in enumerate(keys):
        families.setdefault(-position if key.rows is None else id(key.rows), []).append(position)
    axes: list[_Axis] = []
    for positions in families.values():
        first, all_numbers = keys[positions[0]], all(type(keys[at].values) is np.ndarray for at in positions)
        spans = {at: span for at in positions if all_numbers and (span := span_of(keys[at]))}
        if len(spans) == len(positions) and (
            first.rows is None or combinations(spans.values()) <= max(2 * len(first.values), _SMALL)
        ):
            axes += [_Axis((at,), span) for at, span in spans.items()]
        elif first.rows is None:
            return None
        else:
            sources = tuple([keys[at].entries for at in positions])
            axes.append(_Axis(tuple(positions), Span(0, len(first.values) - 1), sources))
    return sorted(axes, key=lambda axis: axis.positions)


@kernel
def _visit(code: Kernel, places: Buffer, cells: Buffer, known: Word) -> tuple[Buffer, Buffer, Word]:
    numbers, firsts = code.new_buffer(INT32, places.length), code.new_buffer(INT32, places.length)
    count = code.variable(known)
    with code.loop(places.length, unrolled=True) as row:
        place = places.word(row)
        with code.when(cells[place] < 0, rarely=True):
            cells[place], firsts[count.value - known] = count.value, row
            count.value += 1
        numbers[row] = cells[place]
    return numbers, firsts, count.value - known


class Grid:
    """Each cell that a row has reached holds a group's number. Unequal keys never lie in one cell."""

    def __init__(self, axes: list[_Axis]) -> None:
        self._axes, self.spans = axes, [axis.span for axis in axes]
        self.cells = np.full(combinations(self.spans), -1, INT32)
        self.by_value = not any(axis.sources for axis in axes)
        """If so, equal keys never lie in two cells, and there is a span for each key."""

    @staticmethod
    def suiting(keys: Sequence[Vector], most_cells: int, last: Grid | None) -> Grid | None:
        if not (axes := _axes(keys)):
            return None
        wider = list(map(_Axis.widened, axes, last._axes)) if last and len(last._axes) == len(axes) else axes
        for choice in wider, axes:
            if combinations(axis.span for axis in choice) <= most_cells:
                return Grid(choice)
        return None

    def places(self, keys: Sequence[Vector]) -> Array | None:
        """Each row's cell; None if a row has none."""
        digits = [vector for axis in self._axes if (vector := axis.digits_of(keys)) is not None]
        if len(digits) < len(self._axes):
            return None
        places, inside = as_numbers(digits, self.spans, INT32)
        return places if inside else None

    def visit(self, places: Array, known: int) -> tuple[Array, Array]:
        """Each row's number, and the first row in each empty cell. Those get the numbers from `known` on."""
        numbers, firsts, fresh = _visit(places, self.cells, known)
        return numbers, firsts[:fresh]

    def learn(self, keys: Sequence[Vector], first: int) -> None:
        """These are the keys of the groups from `first` on. Those outside go to cells that no row reaches."""
        self.cells[as_numbers(keys, self.spans, INT32)[0]] = np.arange(first, first + len(keys[0]), dtype=INT32)
