"""Batches as shuffle blocks. A large dictionary is written once for a map task, and not into each of its blocks."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlrdd.columns.batch import BATCH_ROWS, Batch, coalesced
from sqlrdd.columns.packing import pack, unpack
from sqlrdd.kernels.gather import same_values
from sqlrdd.kernels.memory import Array, narrowest
from sqlrdd.kernels.vector import Strings, Vector
from sqlrdd.rdd.dependencies import Block, ShuffleDependency
from sqlrdd.rdd.task_context import TaskContext

Router = Callable[[Batch], Sequence[Array | None]]
"""For each reducer, which rows of a batch go to it."""

_WORTH_SHARING = 4096  # Bytes.
_ROWS_PER_BLOCK = 4096  # With fewer, packing a block takes longer than copying it.


class _Coded(NamedTuple):
    """A column that the block holds only as codes, under the id `codes`."""

    column: int
    codes: int
    map_task: int
    dictionary: int
    digest: bytes
    """Map tasks often have the same dictionary, and a reducer does less if it knows."""


def block_of(reducer: int, batch: Batch, coded: Sequence[_Coded] = ()) -> Block:
    return Block(reducer, batch.length, pack((batch.compacted().columns, batch.length, list(map(tuple, coded)))))


def write_batches(route: Router | None, reducers: int, batches: Iterator[Batch], task: TaskContext) -> Iterator[Block]:
    """The dictionaries go to one more reducer, after the last."""
    latest: dict[int, tuple[Vector, int, bytes]] = {}
    written = 0
    for batch in coalesced(batches, min(max(reducers, 8) * _ROWS_PER_BLOCK, BATCH_ROWS)):
        columns, coded, holders = {}, [], dict[int, int]()
        for column, vector in batch.columns.items():
            if type(vector.values) is not Strings or vector.rows is None or vector.values.nbytes < _WORTH_SHARING:
                columns[column] = vector
                continue
            if column not in latest or not same_values(vector, latest[column][0]):
                if not vector.is_dictionary:
                    columns[column] = vector
                    continue
                yield Block(reducers, 0, packed := pack(vector.entries))
                latest[column], written = (vector.entries, written, _digest(packed)), written + 1
            if (holder := holders.setdefault(id(vector.rows), column)) == column:
                columns[column] = Vector(vector.rows.astype(narrowest(0, len(vector.values)), copy=False))
            coded.append(_Coded(column, holder, task.partitionId(), *latest[column][1:]))
        plain = Batch(columns, batch.length)
        for reducer, rows in enumerate(route(batch) if route else [None]):
            if rows is None or len(rows):
                yield block_of(reducer, plain.take(rows), coded)


def _digest(buffers: Sequence[Any]) -> bytes:
    digest = hashlib.sha256()
    for buffer in buffers:
        digest.update(buffer)
    return digest.digest()


def read_batches(
    task: TaskContext, shuffle: ShuffleDependency, reducers: range, maps: range | None = None
) -> Iterator[Batch]:
    @cache
    def dictionaries(map_task: int) -> list[Vector]:
        last = range(shuffle.reducers - 1, shuffle.reducers)
        return list(map(unpack, task.read_shuffle(shuffle, last, range(map_task, map_task + 1))))

    known: dict[bytes, Vector] = {}
    for columns, length, coded in map(unpack, task.read_shuffle(shuffle, reducers, maps)):
        decoded = {}
        for column, codes, map_task, number, digest in coded:
            if (entries := known.get(digest)) is None:
                entries = known[digest] = dictionaries(map_task)[number]
            decoded[column] = Vector(entries.values, entries.valid, columns[codes].values)
        yield Batch(columns | decoded, length)
