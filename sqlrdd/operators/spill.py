"""How operators keep within their task's memory: they take in what fits, and put batches on disk."""

from __future__ import annotations

import tempfile
import weakref
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sqlrdd.columns.arrow import nulls
from sqlrdd.columns.batch import BATCH_ROWS, Batch
from sqlrdd.columns.packing import pack, unpack
from sqlrdd.errors import execution
from sqlrdd.kernels.hashing import rows_by_partition
from sqlrdd.kernels.memory import BOOL, INT32, Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.nodes import Columns
from sqlrdd.rdd.memory import Reservation
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.storage.mapping import map_descriptor

MOST_LEVELS = 6
"""How often a bucket may be split again."""

_BUCKETS = 16
_ALIGNMENT = 64
_READS_IN_MEMORY = 16
_FLAGS_PER_WRITE = 1 << 16


class Intake:
    """An operator's input, all at once if it fits in `memory`, and otherwise a part at a time.

    To work on some rows, the operator needs `copies` times their size, and `per_row` more bytes for each.
    """

    def __init__(self, batches: Iterable[Batch], memory: Reservation, copies: int, per_row: int) -> None:
        self._batches, self._waiting = iter(batches), deque[Batch]()
        self._memory, self._copies, self._per_row = memory, copies, per_row

    def whole(self, columns: Columns) -> Batch | None:
        """None if the rows do not fit. They are then all still to come."""
        parts = self._fill()
        if self._waiting:
            self._waiting.extendleft(reversed(parts))
            return None
        return Batch.concat(parts) if parts else Batch({column.id: nulls(column.type, 0) for column in columns}, 0)

    def fills(self) -> Iterator[Batch]:
        """As many rows as fit, over and over. Let go of each before asking for the next."""
        return iter(lambda: Batch.concat(parts) if (parts := self._fill()) else None, None)

    def __iter__(self) -> Iterator[Batch]:
        while self._waiting:
            yield self._waiting.popleft()
        self._memory.resize(0)
        yield from self._batches

    def _fill(self) -> list[Batch]:
        parts: list[Batch] = []
        size = 0
        while batch := self._waiting.popleft() if self._waiting else next(self._batches, None):
            batch = batch.compacted()
            cost = self._copies * batch.nbytes + self._per_row * batch.length
            if self._memory.try_resize(size + cost):
                size += cost
            elif parts:
                self._waiting.appendleft(batch)
                break
            elif batch.length > 1:
                rows = max(batch.length * self._memory.room // cost // 2, 1)
                self._waiting.extendleft(batch.slice(at, at + rows) for at in range(0, batch.length, rows)[::-1])
                continue
            else:
                self._memory.resize(cost)
            parts.append(batch)
        return parts


class Place(NamedTuple):
    offset: int
    size: int
    rows: int


class SpillFile:
    """It has no name, so it goes with the last batch that was read from it, or with its process.

    Batches are mapped, not loaded: the system may drop their pages, and reads only those that are used.
    """

    def __init__(self, task: TaskContext) -> None:
        self.task = task
        self._file = tempfile.TemporaryFile(dir=task.application.disk, buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._size, self._mapped = 0, memoryview(b"")

    def write(self, batch: Batch) -> Place:
        return Place(*self._append(pack(batch.compacted())), batch.length)

    def flags(self, count: int) -> Array:
        """A writable array in the file. Its zeros are written first, since a mapping cannot report a full disk."""
        offset, _ = self._append([bytes(_FLAGS_PER_WRITE)] * (count // _FLAGS_PER_WRITE + 1))
        return np.asarray(np.memmap(self._file, BOOL, "r+", offset, count + 1))[:count]

    def _append(self, buffers: list[Any]) -> tuple[int, int]:
        offset = self._size + -self._size % _ALIGNMENT
        try:
            with open(self._file.fileno(), "wb", closefd=False) as file:
                file.seek(offset)
                file.writelines(buffers)
                self._size = file.tell()
        except OSError as error:
            raise execution.cannot_spill(self.task.application.disk, error) from None
        self.task.metrics.diskBytesSpilled += self._size - offset
        return offset, self._size - offset

    def read(self, place: Place) -> Batch:
        if place.offset >= len(self._mapped):
            self._mapped = map_descriptor(self._file.fileno())
        batch: Batch = unpack(self._mapped[place.offset : place.offset + place.size])
        return batch


class Spilled:
    """Batches on disk, to be read any number of times in the order of their writing."""

    def __init__(self, file: SpillFile, batches: Iterable[Batch] = ()) -> None:
        self._file, self._places = file, list(map(file.write, batches))

    @property
    def rows(self) -> int:
        return sum(place.rows for place in self._places)

    def append(self, batch: Batch) -> None:
        self._places.append(self._file.write(batch))

    def __iter__(self) -> Iterator[Batch]:
        """Small ones are joined up."""
        waiting: list[Batch] = []
        size = rows = 0
        for place in self._places:
            size, rows = size + place.size, rows + place.rows
            if waiting and (size > self._file.task.memory.limit // _READS_IN_MEMORY or rows > BATCH_ROWS):
                yield Batch.concat(waiting)
                waiting, size, rows = [], place.size, place.rows
            waiting.append(self._file.read(place))
        if waiting:
            yield Batch.concat(waiting)


class Buckets(list[Spilled]):
    """Rows on disk, split by the hash of their keys. Each `level` has its own hash, so a bucket can be split again."""

    def __init__(self, task: TaskContext, level: int) -> None:
        file = SpillFile(task)
        super().__init__(Spilled(file) for _ in range(_BUCKETS))
        self._level = level

    def add(self, batch: Batch, keys: Sequence[Vector]) -> None:
        salted = [*keys, Vector(np.full(batch.length, self._level + 1, INT32))]
        for bucket, rows in zip(self, rows_by_partition(salted, batch.length, _BUCKETS), strict=True):
            if len(rows):
                bucket.append(batch.take(rows))
