"""Numbers the distinct keys of a stream of rows from 0, in order of first appearance."""

from __future__ import annotations

import numpy as np

from sqlrdd.kernels.gather import gather, take_all
from sqlrdd.kernels.grid import Grid
from sqlrdd.kernels.key_table import KeyTable, with_room
from sqlrdd.kernels.memory import INT32, Array
from sqlrdd.kernels.vector import Strings, Vector

_TRIAL_ROWS = 300_000


class Grouping:
    """NULL is a key like any other.

    Where a grid suits the keys, only the first row in each cell is hashed. A string key that repeats is numbered by
    itself first, and its number stands in for it.
    """

    def __init__(self, numbers_strings: bool = True) -> None:
        self._groups = KeyTable()
        self._strings: dict[int, Grouping] | None = None if numbers_strings else {}
        self._grid: Grid | None = None
        self._cell_groups: Array | None = None
        """None while each cell's number is its group's."""
        self._rows_gridded = self._rows_hashed = 0

    @property
    def count(self) -> int:
        return self._groups.count

    @property
    def nbytes(self) -> int:
        grid = self._grid.cells.nbytes if self._grid else 0
        return self._groups.nbytes + grid + sum(table.nbytes for table in (self._strings or {}).values())

    def number(self, keys: list[Vector], length: int) -> Array:
        """The group of each row."""
        if self._strings is None:
            repeating = [at for at, key in enumerate(keys) if type(key.values) is Strings and key.is_dictionary]
            self._strings = {at: Grouping(numbers_strings=False) for at in repeating if len(keys) > 1}
        futile = self._rows_gridded > _TRIAL_ROWS and 3 * self._rows_hashed > 2 * self._rows_gridded
        if futile or not (grid := Grid.suiting(keys, length, self._grid)):
            return self._hashed(keys, length)
        if grid is not self._grid:
            self._grid, self._cell_groups = grid, None
        known = grid.count
        cells, firsts = grid.visit(keys, length)
        self._rows_gridded, self._rows_hashed = self._rows_gridded + length, self._rows_hashed + len(firsts)
        if len(firsts):
            self._record(known, self._hashed(take_all(keys, firsts), len(firsts)))
        numbers: Array = cells if self._cell_groups is None else gather(self._cell_groups, cells)
        return numbers

    def _record(self, known: int, groups: Array) -> None:
        count = known + len(groups)
        if self._cell_groups is None:
            if np.array_equal(groups, np.arange(known, count, dtype=INT32)):
                return
            self._cell_groups = np.arange(known, dtype=INT32)
        self._cell_groups = with_room(self._cell_groups, known, count)
        self._cell_groups[known:count] = groups

    def _hashed(self, keys: list[Vector], length: int) -> Array:
        numbered = {at: Vector(table.number([keys[at]], length)) for at, table in (self._strings or {}).items()}
        return self._groups.number([numbered.get(at, key) for at, key in enumerate(keys)], length)

    def keys(self) -> list[Vector]:
        """The key of each group."""
        keys = self._groups.keys()
        for at, table in (self._strings or {}).items():
            [strings] = table.keys()
            keys[at] = Vector(strings.values, strings.valid, keys[at].values)
        return keys
