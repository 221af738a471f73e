"""Python objects in bulk: batches of a sensible size, their pickles, and files of those."""

from __future__ import annotations

import os
import pickle
import sys
import tempfile
import weakref
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

from sqlrdd.rdd.serialization import dumps_records
from sqlrdd.rdd.task_context import TaskContext

BATCH_BYTES = 1 << 20
"""A batch stays in the processor's cache while it is routed and pickled."""

_FIRST_BATCH = 16
_GROWTH = 8
_SAMPLES = 4
_DEPTH = 5
_POINTER = 8
_ATOMS = frozenset({int, float, str, bytes, bool, type(None)})
_HOLDERS_PER_TASK = 3


def footprint(value: Any, depth: int = _DEPTH) -> int:
    """About how many bytes `value` and its parts take. It looks at a few parts, and always the same ones."""
    size = sys.getsizeof(value, 0)
    if type(value) in _ATOMS or not depth:
        return size
    if isinstance(value, dict):
        return size + _extrapolated(value, depth) + _extrapolated(value.values(), depth)
    if isinstance(value, list | tuple | set | frozenset):
        return size + _extrapolated(value, depth)
    if isinstance(buffer_bytes := getattr(value, "nbytes", None), int):
        return max(size, buffer_bytes)
    slots = [getattr(value, name, None) for name in getattr(type(value), "__slots__", ())]
    return size + footprint(getattr(value, "__dict__", None) or slots, depth - 1)


def _extrapolated(parts: Collection[Any], depth: int) -> int:
    if len(parts) <= 4 * _SAMPLES:
        return sum([footprint(part, depth - 1) for part in parts])
    sample = parts[:: len(parts) // _SAMPLES] if isinstance(parts, list | tuple) else list(islice(parts, _SAMPLES))
    return sum([footprint(part, depth - 1) for part in sample]) * len(parts) // len(sample)


def sized_batches[T](records: Iterable[T], target: int = BATCH_BYTES) -> Iterator[tuple[list[T], int]]:
    """Lists of about `target` bytes, each with its footprint."""
    records, length = iter(records), _FIRST_BATCH
    while batch := list(islice(records, length)):
        sample = batch[:: -(-len(batch) // _SAMPLES)]
        each = sum(map(footprint, sample)) // len(sample) + _POINTER
        length = max(1, min(target // each, length * _GROWTH))
        yield batch, each * len(batch)


def batches_to_hold[T](records: Iterable[T], share: int) -> Iterator[tuple[list[T], int]]:
    """Small enough that one more does not take their holder far past its `share` of memory."""
    return sized_batches(records, min(share // 4, BATCH_BYTES))


def batches[T](records: Iterable[T]) -> Iterator[list[T]]:
    return (batch for batch, _ in sized_batches(records))


def write_batches(records: Iterable[Any], file: IO[bytes]) -> None:
    file.writelines(map(dumps_records, batches(records)))


def read_batches(file: IO[bytes]) -> Iterator[Any]:
    """The records that `write_batches` wrote. The file is closed after them."""
    return chain.from_iterable(_pickles(file))


def _pickles(file: IO[bytes]) -> Iterator[Any]:
    with file:
        size = os.fstat(file.fileno()).st_size
        while file.tell() < size:
            yield pickle.load(file)


def memory_share(task: TaskContext) -> int:
    """What one holder of records may keep. A task may have a few, such as a join that feeds a shuffle."""
    return task.memory.limit // _HOLDERS_PER_TASK


Place = tuple[int, int]
"""An offset and a length."""


class SpillFile:
    """A file with no name, so it goes with the last reference to it or with its process."""

    def __init__(self, task: TaskContext) -> None:
        self._metrics = task.metrics
        self._file = tempfile.TemporaryFile(dir=task.application.disk)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write(self, value: object) -> Place:
        place = self._file.tell(), self._file.write(dumps_records(value))
        self._file.flush()
        self._metrics.diskBytesSpilled += place[1]
        return place

    def read(self, place: Place) -> Any:
        return pickle.loads(os.pread(self._file.fileno(), place[1], place[0]))
