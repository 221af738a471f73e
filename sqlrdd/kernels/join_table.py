"""The build side of a join, indexed by key. It holds no pointers, so other processes can map it and use it as it is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sqlrdd.kernels.gather import flat, gather
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.key_filter import Bitmap, KeyFilter
from sqlrdd.kernels.key_table import ABSENT, KeyTable
from sqlrdd.kernels.memory import INT32, INT64, Array, Buffer
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Nullable, Vector

NO_ROW = ABSENT


@kernel
def _chain(code: Kernel, entries: Buffer, first: Buffer, later: Buffer) -> None:
    """Entry n has `first[n + 1]`, and a row with a negative entry is left out."""
    with code.loop(later.length) as step:
        row = later.length - step - 1  # Backwards, so that each chain runs forwards.
        with code.when(entries[row] >= 0):
            later[row], first[entries[row] + 1] = first[entries[row] + 1], row


def _rank(words: Buffer, low: Word, ranks: Buffer, key: Nullable[Any]) -> Word:
    """One more than the number of smaller keys in the bitmap; 0 if this key is not in it."""
    possible, index, bit = Bitmap(words, low).locate(key)
    word = words.word(index)
    rank = ranks.word(index) + (word & bit - 1).count_ones() + 1
    return (possible & (word & bit != 0)).choose(rank, words.code.word(0))


@kernel
def _insert_ranked(code: Kernel, keys: Column, words: Buffer, low: Word, first: Buffer, later: Buffer) -> Buffer:
    ranks, total = code.new_buffer(INT32, words.length), code.variable(code.word(0))
    with code.loop(words.length) as index:
        ranks[index] = total.value
        total.value += words[index].count_ones()
    with code.loop(later.length) as step:
        row = later.length - step - 1
        rank = _rank(words, low, ranks, keys[row])
        with code.when(rank != 0):
            later[row], first[rank] = first[rank], row
    return ranks


@kernel
def _find_ranked(
    code: Kernel, keys: Column, length: Word, words: Buffer, low: Word, ranks: Buffer, first: Buffer
) -> Buffer:
    found = code.new_buffer(INT32, length)
    with code.loop(length) as row:
        found[row] = first[_rank(words, low, ranks, keys[row])]
    return found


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
        later = np.full(length, NO_ROW, INT32)
        keys, nulls_match = [flat(key) for key in keys], list(nulls_match or [False] * len(keys))
        if not keys:
            later[:-1] = np.arange(1, length)
            table = JoinTable(later, length)
        elif nulls_match == [False] and (summary := summary or KeyFilter.build(keys[0])).low is not None:
            first = np.full(length + 1, NO_ROW, INT32)
            ranks = _insert_ranked(keys[0], summary.words, summary.low, first, later)
            table = _Ranked(later, length, summary, ranks, first)
        else:
            table = _Hashed.of(keys, nulls_match, later)
        if later.max(initial=NO_ROW) == NO_ROW:
            table.later = None
        return table

    def first_matches(self, keys: Sequence[Vector], length: int) -> Array:
        """For each probe row, the first build row with its key, or NO_ROW."""
        return np.full(length, 0 if self.length else NO_ROW, INT32)

    def chains(self, first: Array, most: int) -> Iterator[tuple[Array, Array]]:
        """All (probe rows, build rows) that match, in probe order, `most` at a time. For keys that repeat."""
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
    def of(keys: Sequence[Vector], nulls_match: Sequence[bool], later: Array) -> _Hashed:
        entries = (table := KeyTable()).number(keys, len(later))
        table.trim()
        hopeless = [~key.valid for key, may in zip(keys, nulls_match, strict=True) if key.valid is not None and not may]
        if table.count == len(later) and not any(rows.any() for rows in hopeless):
            return _Hashed(later, len(later), table, None)
        for rows in hopeless:
            entries[rows] = ABSENT
        _chain(entries, first := np.full(table.count + 1, NO_ROW, INT32), later)
        return _Hashed(later, len(later), table, first)

    def first_matches(self, keys: Sequence[Vector], length: int) -> Array:
        entries = self.keys.find(keys, length)
        first: Array = entries if self.first is None else gather(self.first, entries + 1)
        return first


@dataclass
class _Ranked(JoinTable):
    """For one integer key in a narrow range: a key's rank in the bitmap is a perfect hash, and keeps its locality."""

    bitmap: KeyFilter
    ranks: Array
    first: Array

    def first_matches(self, keys: Sequence[Vector], length: int) -> Array:
        first: Array = _find_ranked(flat(keys[0]), length, self.bitmap.words, self.bitmap.low, self.ranks, self.first)
        return first
