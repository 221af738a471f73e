"""Numbers the distinct keys of a stream of rows from 0, in order of first appearance."""

from __future__ import annotations

import numpy as np

from sqlrdd.kernels.gather import stored_as
from sqlrdd.kernels.hashing import Probe, empty_slots, hash_of, move_slots, same_key
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, BYTES, INT32, INT64, Array, Buffer
from sqlrdd.kernels.values import Float, Word
from sqlrdd.kernels.vector import Column, Nullable, Strings, Vector


@kernel
def _number(
    code: Kernel, keys: list[Column], length: Word, stored: list[Column], slots: Buffer, known: Word
) -> tuple[Buffer, Word]:
    numbers, count = code.new_buffer(INT32, length), code.variable(known)
    with code.loop(length) as row:
        key = [column[row] for column in keys]
        probe = Probe(slots, hash_of(code, key), same_key(code, key, stored))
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
            texts.data = with_room(texts.data, used, used + len(key.values.data))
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
    """NULL is a key like any other. Strings are numbered first, column by column: a dictionary's only once."""

    def __init__(self) -> None:
        self._groups = _KeyTable()
        self._strings: dict[int, _KeyTable] = {}

    @property
    def count(self) -> int:
        return self._groups.count

    @property
    def nbytes(self) -> int:
        return self._groups.nbytes + sum(table.nbytes for table in self._strings.values())

    def number(self, keys: list[Vector], length: int) -> Array:
        """The group of each row."""
        return self._groups.number([self._interned(index, key) for index, key in enumerate(keys)], length)

    def _interned(self, index: int, key: Vector) -> Vector:
        if not isinstance(key.values, Strings):
            return key
        if index not in self._strings:
            self._strings[index] = _KeyTable()
        if key.is_dictionary:
            return Vector(self._strings[index].number([key.entries], len(key.values)), None, key.rows)
        return Vector(self._strings[index].number([key], len(key)))

    def keys(self) -> list[Vector]:
        """The key of each group."""
        keys = self._groups.keys()
        for index, table in self._strings.items():
            [strings] = table.keys()
            keys[index] = Vector(strings.values, strings.valid, keys[index].values)
        return keys
