"""Numbers the distinct keys of a stream of rows from 0, in order of first appearance."""

from __future__ import annotations

import numpy as np

from sqlrdd.kernels.gather import gather, same_values, sliced, take_all
from sqlrdd.kernels.grid import Grid
from sqlrdd.kernels.key_table import KeyTable
from sqlrdd.kernels.memory import INT32, Array
from sqlrdd.kernels.spans import Span
from sqlrdd.kernels.vector import Strings, Vector

_LEAST_GRID_ROWS, _CELLS_PER_ROW, _MOST_CELLS = 2048, 16, 1 << 23
_MOST_ROOM = 1 << 18
_TRIAL_ROWS = 300_000
_ROWS_PER_ENTRY, _MOST_ENTRIES = 8, 2048
_MOST_REPEATING = 1 << 15  # More strings than that are likely a column's own, of which a filter has picked some.
_ENTRIES_PER_USED_ONE = 4
_MOST_CODES = 64  # Beyond that, it is worth more that keys go on sharing their row numbers.


class Grouping:
    """NULL is a key like any other.

    Where a grid suits the keys, only the first row in each cell is hashed; and none is, as long as each grid can be
    told of all the groups that lie in it. A string key that repeats is numbered by itself, and its number stands in.
    """

    def __init__(self, expected_rows: float = 0, numbers_strings: bool = True) -> None:
        self._groups, self._expected_rows = (
            KeyTable(int(min(expected_rows, _MOST_ROOM))),
            int(min(expected_rows, _MOST_CELLS)),
        )
        self._strings: dict[int, _StringNumbers] | None = None if numbers_strings else {}
        self._grid: Grid | None = None
        self._extent: _Extent | None = _Extent()
        """None once a group has been found by hashing."""
        self._rows_gridded = self._rows_hashed = 0

    @property
    def count(self) -> int:
        return self._groups.count

    @property
    def nbytes(self) -> int:
        grid = self._grid.cells.nbytes if self._grid else 0
        return self._groups.nbytes + grid + sum(each.table.nbytes for each in (self._strings or {}).values())

    def number(self, keys: list[Vector], length: int) -> Array:
        """The group of each row."""
        if self._strings is None:
            most = max(length - 1, min(self._expected_rows // 4, _MOST_REPEATING))
            texts = [at for at, key in enumerate(keys) if type(key.values) is Strings and key.rows is not None]
            repeating = [at for at in texts if len(keys[at].values) <= most]
            self._strings = {at: _StringNumbers() for at in repeating if len(keys) > 1 or _has_few_entries(keys[at])}
        keys = [
            self._strings[at].by_entry(key) if at in self._strings and _has_few_entries(key) else key
            for at, key in enumerate(keys)
        ]
        if (places := self._places(keys, length)) is None or not (grid := self._grid):
            return self._hashed(keys, length)
        known = self.count
        numbers, firsts = grid.visit(places, known)
        self._rows_gridded += length
        if len(firsts) and self._extent:
            self._groups.append(take_all(keys, firsts))
        elif len(firsts):
            self._rows_hashed += len(firsts)
            groups = self._hashed(take_all(keys, firsts), len(firsts))
            if self.count < known + len(firsts):
                grid.cells[gather(places, firsts)] = groups
                numbers = gather(grid.cells, places)
        return numbers

    def _places(self, keys: list[Vector], length: int) -> Array | None:
        """In the last grid if they fit it, else in a new one if enough rows would share it."""
        if not length or (self._rows_gridded > _TRIAL_ROWS and 3 * self._rows_hashed > 2 * self._rows_gridded):
            return None
        if self._grid and (places := self._grid.places(keys)) is not None:
            return places
        rows = max(length, self._expected_rows // 4) if self._extent else length
        most_cells = min(_CELLS_PER_ROW * rows, _MOST_CELLS)
        if rows < _LEAST_GRID_ROWS or not (grid := Grid.suiting(keys, most_cells, self._grid)):
            return None
        self._grid = grid
        if self._extent and grid.by_value and self._extent.relearned <= 2 * self._rows_gridded:
            self._extent.teach(grid, self._groups.keys(), self.count)
        else:
            self._extent = None
        return grid.places(keys)

    def _hashed(self, keys: list[Vector], length: int) -> Array:
        self._extent = None
        numbered = {
            at: strings.by_row(keys[at])
            for at, strings in (self._strings or {}).items()
            if type(keys[at].values) is Strings
        }
        return self._groups.number([numbered.get(at, key) for at, key in enumerate(keys)], length)

    def keys(self) -> list[Vector]:
        """The key of each group."""
        keys = self._groups.keys()
        for at, strings in (self._strings or {}).items():
            keys[at] = strings.spelled(keys[at].values)
        return keys


class _Extent:
    """Where the groups lie: those that the last grid found, and the earlier ones. Sorted keys leave those behind."""

    def __init__(self) -> None:
        self._earlier: list[Span] = []
        self._last: list[Span] = []
        self._first_of_last = self.relearned = 0

    def teach(self, grid: Grid, keys: list[Vector], groups: int) -> None:
        """Tell a new grid of the groups that may lie in it. A NULL lies in every span."""
        pairs = zip(keys, self._earlier, grid.spans, strict=False)
        left_behind = any(key.valid is None and not earlier.overlaps(span) for key, earlier, span in pairs)
        if (first := self._first_of_last if left_behind else 0) < groups:
            grid.learn([sliced(key, first, groups) for key in keys], first)
            self.relearned += groups - first
        self._earlier = list(map(Span.joined, self._earlier or self._last, self._last))
        self._last, self._first_of_last = grid.spans, groups


class _StringNumbers:
    def __init__(self) -> None:
        self.table = Grouping(numbers_strings=False)
        self._entries: Vector | None = None
        self._numbers = np.empty(0, INT32)
        self._are_positions = False
        self._latest: Vector | None = None

    def by_row(self, key: Vector) -> Vector:
        self._latest = None if key.rows is None else key.entries
        return Vector(self.table.number([key], len(key)))

    def by_entry(self, key: Vector) -> Vector:
        """The parts of a file, and the batches of a join, mostly have the same entries."""
        if self._entries is None or not same_values(key, self._entries):
            self._latest = self._entries = key.entries
            count = len(key.values)
            self._numbers = self.table.number([self._entries], count)
            self._are_positions = count <= _MOST_CODES and self._numbers.tolist() == list(range(count))
        return Vector(key.rows) if self._are_positions else Vector(self._numbers, None, key.rows)

    def spelled(self, numbers: Array) -> Vector:
        """In the input's own dictionary if it has them all. Other tasks have that too, so a reducer meets only one."""
        entries, known = self._latest, self.table.count
        if entries is not None and 0 < known <= len(entries) <= _ENTRIES_PER_USED_ONE * known:
            theirs = self.table.number([entries], len(entries))
            places = np.full(self.table.count, -1, INT32)
            places[theirs] = np.arange(len(entries), dtype=INT32)
            if places.min() >= 0:
                return Vector(entries.values, entries.valid, gather(places, numbers))
        [strings] = self.table.keys()
        return Vector(strings.values, strings.valid, numbers)


def _has_few_entries(key: Vector) -> bool:
    return key.rows is not None and len(key.values) <= min(len(key.rows) // _ROWS_PER_ENTRY, _MOST_ENTRIES)
