"""Hashes of rows. They are taken column by column, so that a few kernels serve every combination of keys."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from sqlrdd.kernels.gather import by_number, flat, gather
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
        keys.look_ahead(row)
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
def _partitions(code: Kernel, hashes: Buffer, count: Word) -> Buffer:
    partitions = code.new_buffer(INT32, hashes.length)
    with code.loop(hashes.length) as row:
        # Mixed once more, or all keys of a partition would crowd into one part of a hash table.
        partitions[row] = (mix(hashes[row], code.word(_PARTITION_SEED)) >> 32) * count >> 32
    return partitions


def rows_by_partition(keys: list[Vector], length: int, partitions: int) -> list[Array]:
    return rows_by_number(_partitions(hashes_of(keys, length), partitions), partitions)


@kernel
def _stretches(code: Kernel, keys: Column, length: Word, low: Word, shift: Word, count: Word) -> Buffer:
    partitions = code.new_buffer(INT32, length)
    with code.loop(length) as row:
        key = keys[row]
        partitions[row] = key.valid.choose((key.value.word - low >> shift).least(count - 1), code.word(0))
    return partitions


def rows_by_stretch(key: Vector, low: int, shift: int, partitions: int) -> list[Array]:
    """Each partition has 2**shift neighbouring integers, counted from `low`. The last also has all that are left."""
    return rows_by_number(_stretches(flat(key), len(key), low, shift, partitions), partitions)


def rows_by_number(numbers: Array, partitions: int) -> list[Array]:
    order, offsets = by_number(numbers, partitions)
    return [order[start:end] for start, end in pairwise(offsets.tolist())]
