"""The hash table that joins and grouping share. It numbers distinct keys from 0, in order of first appearance.

Rows are looked up by their 64-bit hashes alone, and their keys are compared afterwards, column by column. A row whose
hash belongs to another key is looked up again under the next hash of a fixed sequence. Integer keys that fit in one
word together have hashes that all differ, and are not compared.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sqlrdd.kernels.gather import flat, stored_as, take_all
from sqlrdd.kernels.hashing import hashes_of, plain
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, BYTES, INT32, INT64, INT128, WORDS, Array, Buffer
from sqlrdd.kernels.spans import Span, as_numbers, combinations, span_of
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Strings, Vector

ABSENT = -1
_PREFETCH_DISTANCE = 16
_SLOTS = 8  # In a bucket.
_MOST_COMBINATIONS = 1 << 62
_MANY_KEYS = 1 << 14
_NEXT_HASH = np.uint64(0xD1342543DE82EF95)


class _Probe:
    """Finds a row's hash in its bucket, or else the empty slot where it belongs. A full bucket goes on in the next.

    A bucket has the tags of its slots, and then their entries' numbers. A tag is the top half of a hash, never 0.
    All are compared at once, so that little depends on a branch.
    """

    def __init__(self, hashes: Buffer, row: Word, slots: Buffer, stored: Buffer | None) -> None:
        code, hash, soon = slots.code, hashes[row], row + _PREFETCH_DISTANCE
        slots.prefetch(_home(hashes[(soon < hashes.length).choose(soon, row)], slots))

        self._slots, self._tag, zero = slots, hash >> 32 | 1, code.word(0)
        at, entry, empty = code.variable(_home(hash, slots)), code.variable(zero), code.variable(zero)
        with code.repeat() as stop_if:
            bucket = slots.part(at.value, code.word(2 * _SLOTS))
            if stored:
                alike = code.variable(bucket.lanes_within(zero, _SLOTS, self._tag, self._tag))
                with code.repeat() as give_up_if:
                    give_up_if(alike.value == 0)
                    entry.value = bucket[alike.value.lowest_one() + _SLOTS]
                    stop_if(stored[entry.value] == hash)
                    alike.value &= alike.value - 1
            empty.value = bucket.lanes_within(zero, _SLOTS, zero, zero)
            stop_if(empty.value != 0)
            at.value = at.value + 2 * _SLOTS & slots.length - 1
        self._at, self._empty, self.found = at.value, empty.value, empty.value == 0
        self.entry = self.found.choose(entry.value, code.word(ABSENT))

    def set(self, entry: Word) -> None:
        slot = self._at + self._empty.lowest_one()
        self._slots[slot], self._slots[slot + _SLOTS] = self._tag, entry


def _home(hash: Word, slots: Buffer) -> Word:
    return (hash >> 32) * slots.length >> 32 & -2 * _SLOTS


def _empty_slots(count: int) -> Array:
    """Each bucket is one cache line."""
    room = np.zeros(2 * (max(count, _SLOTS) + _SLOTS), np.uint32)
    start = -room.ctypes.data % 64 // 4 if count > _MANY_KEYS else 0
    return room[start : start + len(room) - 2 * _SLOTS]


@kernel
def _insert(code: Kernel, hashes: Buffer, slots: Buffer, stored: Buffer, known: Word) -> tuple[Buffer, Buffer, Word]:
    """Each row's entry, and the rows that made new ones."""
    entries, firsts = code.new_buffer(INT32, hashes.length), code.new_buffer(INT32, hashes.length)
    count = code.variable(known)
    with code.loop(hashes.length) as row:
        probe = _Probe(hashes, row, slots, stored)
        entries[row] = probe.found.choose(probe.entry, count.value)
        with code.when(~probe.found):
            probe.set(count.value)
            stored[count.value], firsts[count.value - known] = hashes[row], row
            count.value += 1
    return entries, firsts, count.value - known


@kernel
def _find(code: Kernel, hashes: Buffer, slots: Buffer, stored: Buffer) -> Buffer:
    entries = code.new_buffer(INT32, hashes.length)
    with code.loop(hashes.length) as row:
        entries[row] = _Probe(hashes, row, slots, stored).entry
    return entries


@kernel
def _fill(code: Kernel, stored: Buffer, slots: Buffer) -> None:
    with code.loop(stored.length) as entry:
        _Probe(stored, entry, slots, None).set(entry)


@kernel
def _mark_mistaken(code: Kernel, keys: Column, stored: Column, entries: Buffer, known: Word, marks: Buffer) -> None:
    with code.loop(entries.length) as row:
        keys.look_ahead(row)
        with code.when(entries.word(row) < known):
            marks[row] |= ~keys[row].same_as(stored[entries.word(row)])


def with_room(array: Array, used: int, needed: int) -> Array:
    """`array`, or a longer one that starts with the same `used` elements."""
    if needed <= len(array):
        return array
    longer = np.empty(max(needed, 2 * len(array)), array.dtype)
    longer[:used] = array[:used]
    return longer


def _appended(array: Array, used: int, more: Array, room: int) -> Array:
    array = with_room(array, used, max(used + len(more), room))
    array[used : used + len(more)] = more
    return array


def _hashes_tell_apart(keys: Sequence[Vector]) -> bool:
    values = keys[0].values
    return len(keys) == 1 and keys[0].valid is None and type(values) is np.ndarray and values.dtype != INT128


def _roomy_spans(keys: Sequence[Vector]) -> list[Span] | None:
    """Around these keys, as wide as a word allows."""
    if _hashes_tell_apart(keys) or any(type(key.values) is Strings for key in keys):
        return None
    spans = [span for key in keys if (span := span_of(key))]
    if len(spans) < len(keys) or (needed := combinations(spans)) > _MOST_COMBINATIONS:
        return None
    growth = 1 << ((_MOST_COMBINATIONS // needed).bit_length() - 1) // len(spans)
    return [span.padded(span.digits * (growth - 1) // 2) for span in spans]


class KeyTable:
    """NULL is a key like any other. It holds no pointers, so another process can map it and search it as it is."""

    def __init__(self, expected: int = 0) -> None:
        self._expected = expected
        """It makes room for so many keys at once, when it sees that it has many."""
        self._clear()

    def _clear(self) -> None:
        self.count = 0
        self._slots, self._hashes = _empty_slots(0), np.empty(0, WORDS)
        self._stored: list[Vector] = []
        self._spans: list[Span] | None = None
        """Hashes are those of the keys' number in these, as long as all keys lie inside."""
        self._indexed = 0
        self._needs_comparing = False

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + self._hashes.nbytes + sum(key.nbytes for key in self._stored)

    @property
    def _capacity(self) -> int:
        return len(self._slots) // 2

    @property
    def _room(self) -> int:
        return self._expected if self.count >= _MANY_KEYS else 0

    def append(self, keys: Sequence[Vector]) -> None:
        """Keys that are known to be new. They are not hashed unless `number` is called later."""
        self._store(keys, len(keys[0]))

    def number(self, keys: Sequence[Vector], length: int) -> Array:
        keys, known = list(map(plain, keys)), self.count
        if not known:
            self._spans = _roomy_spans(keys)
        elif self._indexed < known:
            self._start_over(packed=True)
        hashes, inside = self._hashes_of(keys, length)
        if not inside:
            self._start_over(packed=False)
            hashes, _ = self._hashes_of(keys, length)
        self._needs_comparing |= not self._spans and not _hashes_tell_apart(keys)
        return self._insert(keys, hashes)

    def _hashes_of(self, keys: Sequence[Vector], length: int) -> tuple[Array, bool]:
        numbers, inside = as_numbers(keys, self._spans, INT64) if self._spans else (None, True)
        return hashes_of(keys if numbers is None else [Vector(numbers)], length), inside

    def _start_over(self, packed: bool) -> None:
        keys, length = self.keys(), self.count
        self._clear()
        self._spans = _roomy_spans(keys) if packed else None
        self._needs_comparing = not self._spans and not _hashes_tell_apart(keys)
        self._insert(keys, self._hashes_of(keys, length)[0])

    def _insert(self, keys: Sequence[Vector], hashes: Array) -> Array:
        known, length = self.count, len(hashes)
        most = max(known + length, self._room)
        self._hashes = with_room(self._hashes, known, most)
        if 3 * self._capacity < 4 * (known + length + 1):  # Were all these keys new, it would be over 3/4 full.
            self._refill(1 << ((most + 1) * 4 // 3).bit_length())
        while True:
            inserted: tuple[Array, Array, int] = _insert(hashes, self._slots, self._hashes, known)
            entries, firsts, fresh = inserted
            self._store(keys if fresh == length else take_all(keys, firsts[:fresh]), fresh)
            if fresh == length or not self._needs_comparing or not self._moved_on(keys, entries, hashes):
                self._indexed = self.count
                return entries
            self.count = known
            self._refill(self._capacity)

    def find(self, keys: Sequence[Vector], length: int) -> Array:
        """Each row's number, or ABSENT. Only for a table that `number` has filled."""
        keys = list(map(plain, keys))
        hashes, _ = self._hashes_of(keys, length)
        needs_comparing = not self._spans and (self._needs_comparing or not _hashes_tell_apart(keys))
        while True:
            entries: Array = _find(hashes, self._slots, self._hashes)
            if not self.count or not needs_comparing or not self._moved_on(keys, entries, hashes):
                return entries

    def keys(self) -> list[Vector]:
        keys, count = [], self.count
        for stored in self._stored:
            if isinstance(values := stored.values, Strings):
                values = Strings(values.offsets[: count + 1], values.data[: values.offsets[count]])
            else:
                values = values[:count]
            keys.append(Vector(values, None if stored.valid is None else stored.valid[:count]))
        return keys

    def trim(self) -> None:
        """Give up all but what `find` needs."""
        self._hashes, self._stored = self._hashes[: self.count], [] if self._spans else self.keys()
        if self._capacity > 8 * self.count:
            self._refill(1 << (3 * self.count).bit_length())

    def _refill(self, size: int) -> None:
        self._slots = _empty_slots(size)
        if self.count:
            _fill(self._hashes[: self.count], self._slots)

    def _moved_on(self, keys: Sequence[Vector], entries: Array, hashes: Array) -> bool:
        """Gives their next hash to the rows that found another key, and says whether there were any."""
        mistaken = np.zeros(len(entries), BOOL)
        for key, stored in zip(keys, self._stored, strict=True):
            _mark_mistaken(key, stored, entries, self.count, mistaken)
        if not mistaken.any():
            return False
        hashes[mistaken] = hashes[mistaken] * _NEXT_HASH + 1
        return True

    def _store(self, keys: Sequence[Vector], fresh: int) -> None:
        """Keys are stored as narrowly as they arrive, and widened if wider ones or NULLs come later."""
        self._stored, room = self._stored or [_empty_like(key) for key in keys], self._room
        for stored, key in zip(self._stored, keys if fresh else (), strict=False):
            key = flat(key)
            if isinstance(texts := stored.values, Strings):
                used, first, last = int(texts.offsets[self.count]), key.values.offsets[0], key.values.offsets[-1]
                texts.offsets = _appended(
                    texts.offsets, self.count + 1, key.values.offsets[1:] + (used - first), room + 1
                )
                texts.data = _appended(
                    texts.data,
                    used,
                    key.values.data[first:last],
                    room * used // max(self.count, 1) if len(texts.data) < used + last - first else 0,
                )
            else:
                if key.values.itemsize > stored.values.itemsize:
                    stored.values = stored_as(stored.values[: self.count], key.values.dtype)
                values = key.values + 0 if key.values.dtype.kind == "f" else key.values  # So that -0.0 becomes 0.0.
                stored.values = _appended(stored.values, self.count, stored_as(values, stored.values.dtype), room)
            if stored.valid is not None or key.valid is not None:
                earlier = np.ones(self.count, BOOL) if stored.valid is None else stored.valid
                stored.valid = _appended(
                    earlier, self.count, np.ones(fresh, BOOL) if key.valid is None else key.valid, room
                )
        self.count += fresh


def _empty_like(key: Vector) -> Vector:
    if isinstance(key.values, Strings):
        return Vector(Strings(np.zeros(1, INT64), np.empty(0, BYTES)))
    return Vector(np.empty(0, key.values.dtype))
