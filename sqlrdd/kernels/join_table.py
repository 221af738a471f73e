"""The build side of a join, indexed by key. It holds no pointers, so other processes can map it and use it as it is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sqlrdd.kernels.gather import flat, gather, positions
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.key_filter import Bitmap, KeyFilter, offset_of
from sqlrdd.kernels.key_table import ABSENT, KeyTable
from sqlrdd.kernels.memory import INT32, INT64, Array, Buffer
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Nullable, Vector

NO_ROW = ABSENT
_PLACES_PER_KEY, _ALWAYS_DENSE = 2, 1 << 15


@kernel
def _chain(code: Kernel, entries: Buffer, first: Buffer, later: Buffer) -> None:
    """Entry n has `first[n + 1]`, and a row with a negative entry is left out."""
    with code.loop(later.length) as step:
        row = later.length - step - 1  # Backwards, so that each chain runs forwards.
        with code.when(entries[row] >= 0):
            later[row], first[entries[row] + 1] = first[entries[row] + 1], row


class _Index:
    """In a kernel: where in `first` the row of an integer key is. That is the last place if there is none.

    Without `ranks`, each integer from `low` has a place. With them, only the keys in the bitmap do.
    """

    def __init__(self, low: Word, first: Buffer, words: Buffer | None, ranks: Buffer | None) -> None:
        self.row_at, self._low, self._nowhere = first.clamping(), low, first.length - 1
        self._ranked = (Bitmap(words, low).word_at, ranks.clamping()) if words and ranks else None

    def place(self, key: Nullable[Any]) -> Word:
        place, possible = offset_of(key, self._low)
        if self._ranked:
            word, before = (read(place >> 6) for read in self._ranked)
            bit = word.code.word(1) << place
            place, possible = before.word + (word & bit - 1).count_ones(), possible & (word & bit != 0)
        return possible.choose(place, self._nowhere)


@kernel
def _count_before(code: Kernel, words: Buffer) -> Buffer:
    ranks, total = code.new_buffer(INT32, words.length), code.variable(code.word(0))
    with code.loop(words.length) as index:
        ranks[index] = total.value
        total.value += words[index].count_ones()
    return ranks


@kernel
def _insert_indexed(code: Kernel, keys: Column, length: Word, index: list[Any], later: Buffer | None) -> None:
    first, places = index[1], _Index(*index)
    with code.loop(length) as step:
        row = length - step - 1
        key = keys[row]
        with code.when(key.valid):
            place = places.place(key)
            if later:
                later[row] = first[place]
            first[place] = row


@kernel
def _find_indexed(code: Kernel, keys: Column, length: Word, index: list[Any]) -> Buffer:
    found, places = code.new_buffer(INT32, length), _Index(*index)
    with code.loop(length, unrolled=True) as row:
        found[row] = places.row_at(places.place(keys[row]))
    return found


@kernel
def _drop_absent(code: Kernel, first: Buffer) -> tuple[Buffer, Word]:
    """The probe rows that have a match. Their matches move to the start of `first`."""
    rows = code.new_buffer(INT32, first.length)
    with code.sifting(first.length) as step:
        match = first[step.row]
        rows[step.place], first[step.place], step.keep = step.row, match, match >= 0
    return rows, step.count


@kernel
def _follow_chains(
    code: Kernel, first: Buffer, later: Buffer, cursor: Buffer, most: Word
) -> tuple[Buffer, Buffer, Word]:
    """Up to `most` pairs of rows. `cursor` holds the next probe row to start on, and where the last chain broke off."""
    probe_rows, build_rows = code.new_buffer(INT32, most), code.new_buffer(INT32, most)
    row, match, count = code.variable(cursor.word(0)), code.variable(cursor.word(1)), code.variable(code.word(0))
    with code.repeat() as stop_if:
        with code.repeat() as chain_ends_if:
            chain_ends_if(match.value == NO_ROW)
            stop_if(count.value == most)
            probe_rows[count.value], build_rows[count.value] = row.value - 1, match.value
            count.value += 1
            match.value = later.word(match.value)
        stop_if(row.value == first.length)
        match.value = first.word(row.value)
        row.value += 1
    cursor[0], cursor[1] = row.value, match.value
    return probe_rows, build_rows, count.value


@dataclass
class JoinTable:
    """A key leads to the first row that has it, and `later` from each row to the next. No keys: every row matches."""

    later: Array | None
    """None if no two rows have the same key."""
    length: int

    @staticmethod
    def build(
        keys: Sequence[Vector], length: int, nulls_match: Sequence[bool] = (), summary: KeyFilter | None = None
    ) -> JoinTable:
        """`summary`, the filter of the only key, saves building it again."""
        keys, nulls_match = [flat(key) for key in keys], list(nulls_match or [False] * len(keys))
        if not keys:
            return JoinTable(np.append(np.arange(1, length), NO_ROW).astype(INT32) if length > 1 else None, length)
        if nulls_match == [False] and (summary := summary or KeyFilter.build(keys[0])).low is not None:
            return _Indexed.of(keys[0], summary)
        return _Hashed.of(keys, nulls_match, length)

    def first_matches(self, keys: Sequence[Vector], length: int) -> Array:
        """For each probe row, the first build row with its key, or NO_ROW."""
        return np.full(length, 0 if self.length else NO_ROW, INT32)

    def matched(self, keys: Sequence[Vector], length: int) -> Array | None:
        """The probe rows that have a match; None if that is all."""
        return positions(self.first_matches(keys, length) >= 0)

    def pairs(self, keys: Sequence[Vector], length: int, most: int) -> Iterator[tuple[Array | None, Array]]:
        """All (probe rows, build rows) that match, in probe order. The former are None if they are each row once."""
        first = self.first_matches(keys, length)
        if self.later is not None:
            yield from self._chains(first, most)
        elif first.min(initial=0) >= 0:
            yield None, first
        else:
            rows, count = _drop_absent(first)
            yield rows[:count], first[:count]

    def _chains(self, first: Array, most: int) -> Iterator[tuple[Array, Array]]:
        cursor = np.array([0, NO_ROW], INT64)
        while True:
            probe_rows, build_rows, count = _follow_chains(first, self.later, cursor, most)
            if count:
                yield probe_rows[:count], build_rows[:count]
            if count < most:
                return


@dataclass
class _Hashed(JoinTable):
    keys: KeyTable
    first: Array | None
    """None if each row's number is its key's."""

    @staticmethod
    def of(keys: Sequence[Vector], nulls_match: Sequence[bool], length: int) -> _Hashed:
        entries = (table := KeyTable()).number(keys, length)
        table.trim()
        hopeless = [~key.valid for key, may in zip(keys, nulls_match, strict=True) if key.valid is not None and not may]
        if table.count == length and not any(rows.any() for rows in hopeless):
            return _Hashed(None, length, table, None)
        for rows in hopeless:
            entries[rows] = ABSENT
        _chain(entries, first := np.full(table.count + 1, NO_ROW, INT32), later := np.full(length, NO_ROW, INT32))
        return _Hashed(later if later.max() > NO_ROW else None, length, table, first)

    def first_matches(self, keys: Sequence[Vector], length: int) -> Array:
        entries = self.keys.find(keys, length)
        first: Array = entries if self.first is None else gather(self.first, entries + 1)
        return first


@dataclass
class _Indexed(JoinTable):
    """For one integer key in a narrow range, which needs no hash and so keeps its locality."""

    bitmap: KeyFilter
    index: tuple[Any, ...]
    """What an `_Index` is made of."""

    @staticmethod
    def of(keys: Vector, bitmap: KeyFilter) -> _Indexed:
        is_dense = bitmap.span <= max(_PLACES_PER_KEY * bitmap.ones, _ALWAYS_DENSE)
        first = np.full((bitmap.span if is_dense else bitmap.ones) + 1, NO_ROW, INT32)
        index = bitmap.low, first, *((None, None) if is_dense else (bitmap.words, _count_before(bitmap.words)))
        present = len(keys) if keys.valid is None else np.count_nonzero(keys.valid)
        later = np.full(len(keys), NO_ROW, INT32) if present > bitmap.ones else None
        _insert_indexed(keys, len(keys), index, later)
        return _Indexed(later, len(keys), bitmap, index)

    def first_matches(self, keys: Sequence[Vector], length: int) -> Array:
        first: Array = _find_indexed(flat(keys[0]), length, self.index)
        return first

    def matched(self, keys: Sequence[Vector], length: int) -> Array | None:
        return self.bitmap.passing(keys[0])
