"""Hashes of rows, and the open-addressing probe that joins and grouping share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from sqlrdd.kernels.code import Code
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import INT32, WORDS, Array, Buffer, mix
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Column, Nullable, Vector

_NULL_FINGERPRINT = 0x2545F4914F6CDD1D
_PREFETCH_DISTANCE = 16
_PARTITION_SEED = 0x6A09E667F3BCC909


def hash_of(code: Code, key: Sequence[Nullable[Any]]) -> Word:
    """Equal keys hash alike, whatever width their integers are stored at."""
    state = code.word(0)
    for part in key:
        state = mix(state, part.valid.choose(part.value.fingerprint(), code.word(_NULL_FINGERPRINT)))
    return state


def empty_slots(entries: int) -> Array:
    """A table that is at most half full with that many."""
    return np.zeros(1 << (2 * entries).bit_length(), WORDS)


@contextmanager
def hashed_rows(
    code: Kernel, keys: Sequence[Column], length: Word, slots: Buffer, backwards: bool = False
) -> Iterator[tuple[Word, Word]]:
    """A loop over (row, hash). All hashes come first, so that a slot is on its way to the cache when its turn comes."""
    hashes = code.new_buffer(WORDS, length)
    with code.loop(length) as row:
        hashes[row] = hash_of(code, [column[row] for column in keys])
    code.declarations["declare void @llvm.prefetch.p0(ptr, i32, i32, i32)"] = None
    with code.loop(length) as step:
        at = length - step - 1 if backwards else step
        soon = at - _PREFETCH_DISTANCE if backwards else at + _PREFETCH_DISTANCE
        home = _home(hashes[(soon < length).choose(soon, at)], slots)
        address = code.emit(f"getelementptr i64, ptr {slots.name}, {home}")
        code.do(f"call void @llvm.prefetch.p0(ptr {address}, i32 0, i32 3, i32 1)")
        yield at, hashes[at]


def _home(hash: Word, slots: Buffer) -> Word:
    return (hash >> 32) * slots.length >> 32


class Probe:
    """Finds a key's slot: the one that holds it, or else the empty one where it belongs.

    A slot is 0 or has the top half of a hash beside an entry's number plus one, so that most mismatches are seen,
    and a table can grow, without a look at any key.
    """

    def __init__(self, slots: Buffer, hash: Word, is_key: Callable[[Word], Bool] | None) -> None:
        code = slots.code
        self._slots, self._tag = slots, hash >> 32
        at, content = code.variable(_home(hash, slots)), code.variable(code.word(0))
        with code.repeat() as stop_if:
            content.value = slots[at.value]
            stop_if(content.value == 0)
            if is_key:
                with code.when(content.value >> 32 == self._tag):
                    stop_if(is_key((content.value & 0xFFFFFFFF) - 1))
            at.value = at.value + 1 & slots.length - 1
        self._at = at.value
        self.entry = (content.value & 0xFFFFFFFF) - 1
        """-1 if the key is new."""
        self.found = content.value != 0

    def set(self, entry: Word) -> None:
        self._slots[self._at] = self._tag << 32 | entry + 1


def same_key(code: Code, key: Sequence[Nullable[Any]], stored: Sequence[Column]) -> Callable[[Word], Bool]:
    def is_key(entry: Word) -> Bool:
        same = code.truth(True)
        for part, column in zip(key, stored, strict=True):
            same &= part.same_as(column[entry])
        return same

    return is_key


@kernel
def move_slots(code: Kernel, old: Buffer, new: Buffer) -> None:
    with code.loop(old.length) as position, code.when(old[position] != 0):
        Probe(new, old[position], None).set((old[position] & 0xFFFFFFFF) - 1)


@kernel
def _partition(code: Kernel, keys: list[Column], length: Word, ends: Buffer) -> Buffer:
    """A counting sort of the rows by partition."""
    partitions, order = code.new_buffer(INT32, length), code.new_buffer(INT32, length)
    with code.loop(length) as row:
        # Mixed once more, or all keys of a partition would crowd into one part of a hash table.
        hash = mix(hash_of(code, [key[row] for key in keys]), code.word(_PARTITION_SEED))
        partitions[row] = partition = (hash >> 32) * ends.length >> 32
        ends[partition] += 1
    total = code.variable(code.word(0))
    with code.loop(ends.length) as partition:
        count, ends[partition] = ends[partition], total.value
        total.value += count
    with code.loop(length) as row:
        order[ends[partitions[row]]] = row
        ends[partitions[row]] += 1
    return order


def rows_by_partition(keys: list[Vector], length: int, partitions: int) -> list[Array]:
    ends = np.zeros(partitions, WORDS)
    order = _partition(keys, length, ends)
    return [order[start:end] for start, end in zip([0, *ends.tolist()], ends.tolist(), strict=False)]
