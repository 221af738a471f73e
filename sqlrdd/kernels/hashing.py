"""Hashes of rows. They are taken column by column, so that a few kernels serve every combination of keys."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sqlrdd.kernels.gather import flat, gather
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import INT32, WORDS, Array, Buffer, mix
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Nullable, Strings, Vector

_NULL_FINGERPRINT = 0x2545F4914F6CDD1D
_PARTITION_SEED = 0x6A09E667F3BCC909


def fingerprint(key: Nullable[Any]) -> Word:
    """The same for equal keys, whatever width their integers are stored at."""
    return key.valid.choose(key.value.fingerprint(), key.valid.code.word(_NULL_FINGERPRINT))


@kernel
def _fingerprints(code: Kernel, keys: Column, length: Word) -> Buffer:
    prints = code.new_buffer(WORDS, length)
    with code.loop(length) as row:
        prints[row] = fingerprint(keys[row])
    return prints


@kernel
def _mix_in(code: Kernel, keys: Column, hashes: Buffer) -> None:
    with code.loop(hashes.length) as row:
        hashes[row] = mix(hashes[row], fingerprint(keys[row]))


def plain(key: Vector) -> Vector:
    """In one of the few layouts that the kernels for keys are compiled for."""
    if type(key.values) is not Strings:
        return flat(key)
    return key if key.rows is None else Vector(key.values, key.valid, key.rows.astype(INT32, copy=False))


def hashes_of(keys: Sequence[Vector], length: int) -> Array:
    """The hashes of one key that is a number of up to 64 bits are all different."""
    hashes = np.zeros(length, WORDS)
    for key in keys:
        if type(key.values) is not Strings:
            _mix_in(flat(key), hashes)
        elif key.rows is not None and key.is_dictionary:
            _mix_in(Vector(gather(_fingerprints(key.entries, len(key.values)), key.rows)), hashes)
        else:
            _mix_in(Vector(_fingerprints(plain(key), length)), hashes)
    return hashes


@kernel
def _partition(code: Kernel, hashes: Buffer, ends: Buffer) -> Buffer:
    """A counting sort of the rows by partition."""
    partitions, order = code.new_buffer(INT32, hashes.length), code.new_buffer(INT32, hashes.length)
    with code.loop(hashes.length) as row:
        # Mixed once more, or all keys of a partition would crowd into one part of a hash table.
        hash = mix(hashes[row], code.word(_PARTITION_SEED))
        partitions[row] = partition = (hash >> 32) * ends.length >> 32
        ends[partition] += 1
    total = code.variable(code.word(0))
    with code.loop(ends.length) as partition:
        count, ends[partition] = ends[partition], total.value
        total.value += count
    with code.loop(hashes.length) as row:
        order[ends[partitions[row]]] = row
        ends[partitions[row]] += 1
    return order


def rows_by_partition(keys: list[Vector], length: int, partitions: int) -> list[Array]:
    ends = np.zeros(partitions, WORDS)
    order = _partition(hashes_of(keys, length), ends)
    return [order[start:end] for start, end in zip([0, *ends.tolist()], ends.tolist(), strict=False)]
