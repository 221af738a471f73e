"""Numbers the distinct keys of a stream of rows from 0, in order of first appearance."""

from __future__ import annotations

import numpy as np

from sqlrdd.kernels.gather import gather, stored_as, take_all, text_size
from sqlrdd.kernels.grid import Grid
from sqlrdd.kernels.hashing import Probe, empty_slots, hashed_rows, move_slots, same_key
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, BYTES, INT32, INT64, Array, Buffer
from sqlrdd.kernels.values import Float, Word
from sqlrdd.kernels.vector import Column, Nullable, Strings, Vector

_TRIAL_ROWS = 300_000


@kernel
def _number(
    code: Kernel, keys: list[Column], length: Word, stored: list[Column], slots: Buffer, known: Word
) -> tuple[Buffer, Word]:
    numbers, count = code.new_buffer(INT32, length), code.variable(known)
    with hashed_rows(code, keys, length, slots) as (row, hash):
        key = [column[row] for column in keys]
        probe = Probe(slots, hash, same_key(code, key, stored))
        numbers[row] = probe.found.choose(probe.entry, count.value)
        with code.when(~probe.found):
            for column, part in zip(stored, key, strict=True):
                value = part.value.normalized() if isinstance(part.value, Float) else part.value
                column[count.value] = Nullable(value, part.valid)
            probe.set(count.value)
            count.value += 1
    return numbers, count.value


def with_room(array: Array, used: int, needed: int) -> Array:
    """`array`, or a longer one that starts with the same `used` elements."""
    if needed <= len(array):
        return array
    longer = np.empty(max(needed, 2 * len(array)), array.dtype)
    longer[:used] = array[:used]
    return longer


class _KeyTable:
    """Keys are stored as narrowly as they arrive, and widened if wider ones or NULLs come later."""

    def __init__(self) -> None:
        self.count = 0
        self._slots = empty_slots(0)
        self._stored: list[Vector] = []

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + sum(key.nbytes for key in self.keys())

    def number(self, keys: list[Vector], length: int) -> Array:
        if 3 * len(self._slots) < 4 * (self.count + length + 1):  # Were all these keys new, it would be over 3/4 full.
            old, self._slots = self._slots, empty_slots((self.count + length + 1) * 2 // 3)
            if self.count:
                move_slots(old, self._slots)
        self._stored = self._stored or [_empty_like(key) for key in keys]
        for stored, key in zip(self._stored, keys, strict=True):
            self._make_room(stored, key, self.count + length)
        numbered: tuple[Array, int] = _number(keys, length, self._stored, self._slots, self.count)
        numbers, self.count = numbered
        return numbers

    def _make_room(self, stored: Vector, key: Vector, needed: int) -> None:
        if isinstance(texts := stored.values, Strings):
            used = int(texts.offsets[self.count])
            texts.offsets = with_room(texts.offsets, self.count + 1, needed + 1)
            texts.data = with_room(texts.data, used, used + text_size(key.values, key.rows))
        else:
            if key.values.itemsize > stored.values.itemsize:
                stored.values = stored_as(stored.values[: self.count], key.values.dtype)
            stored.values = with_room(stored.values, self.count, needed)
        if stored.valid is not None or key.valid is not None:
            valid = np.ones(self.count, BOOL) if stored.valid is None else stored.valid
            stored.valid = with_room(valid, self.count, needed)

    def keys(self) -> list[Vector]:
        return [self._filled(stored) for stored in self._stored]

    def _filled(self, stored: Vector) -> Vector:
        values, count = stored.values, self.count
        if isinstance(values, Strings):
            values = Strings(values.offsets[: count + 1], values.data[: values.offsets[count]])
        else:
            values = values[:count]
        return Vector(values, None if stored.valid is None else stored.valid[:count])


def _empty_like(key: Vector) -> Vector:
    if isinstance(key.values, Strings):
        return Vector(Strings(np.zeros(1, INT64), np.empty(0, BYTES)))
    return Vector(np.empty(0, key.values.dtype))


class Grouping:
    """NULL is a key like any other.

    Where a grid suits the keys, only the first row in each cell is hashed. A string key that repeats is numbered by
    itself first, and its number stands in for it.
    """

    def __init__(self, numbers_strings: bool = True) -> None:
        self._groups = _KeyTable()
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
