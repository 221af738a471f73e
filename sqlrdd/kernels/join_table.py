"""The build side of a join, indexed by key. It holds no pointers, so other processes can map it and use it as it is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sqlrdd.kernels.code import Code
from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.hashing import Probe, empty_slots, hashed_rows, same_key
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.key_filter import Bitmap, KeyFilter
from sqlrdd.kernels.memory import INT32, INT64, Array, Buffer
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Column, Nullable, Vector

NO_ROW = -1


def _can_match(code: Code, key: list[Nullable[Any]], nulls_match: list[bool]) -> Bool:
    possible = code.truth(True)
    for part, null_matches in zip(key, nulls_match, strict=True):
        possible &= part.valid | code.truth(null_matches)
    return possible


@kernel
def _insert_hashed(code: Kernel, keys: list[Column], nulls_match: list[bool], slots: Buffer, later: Buffer) -> None:
    with hashed_rows(code, keys, later.length, slots, backwards=True) as (row, hash):  # So that chains run forwards.
        key = [column[row] for column in keys]
        with code.when(_can_match(code, key, nulls_match)):
            probe = Probe(slots, hash, same_key(code, key, keys))
            later[row] = probe.entry
            probe.set(row)


@kernel
def _find_hashed(code: Kernel, keys: list[Column], length: Word, stored: list[Column], slots: Buffer) -> Buffer:
    first = code.new_buffer(INT32, length)
    with hashed_rows(code, keys, length, slots) as (row, hash):
        first[row] = Probe(slots, hash, same_key(code, [column[row] for column in keys], stored)).entry
    return first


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
            _insert_hashed(keys, nulls_match, slots := empty_slots(length), later)
            table = _Hashed(later, length, keys, slots)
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
    keys: list[Vector]
    slots: Array

    def first_matches(self, keys: Sequence[Vector], length: int) -> Array:
        first: Array = _find_hashed(list(keys), length, self.keys, self.slots)
        return first


@dataclass
class _Ranked(JoinTable):
    """For one integer key in a narrow range: a key's rank in the bitmap is a perfect hash, and keeps its locality."""

    bitmap: KeyFilter
    ranks: Array
    first: Array

    def first_matches(self, keys: Sequence[Vector], length: int) -> Array:
        first: Array = _find_ranked(keys[0], length, self.bitmap.words, self.bitmap.low, self.ranks, self.first)
        return first
