"""A map task's output: one file of blocks, followed by an index of them by reducer.

The index is 64-bit words: for each block (reducer, offset, length, rows, checksum), in that order; then the checksum of
those words, and the number of blocks. A reducer with no block costs nothing, here or in the driver.
"""

from __future__ import annotations

import errno
import os
import shutil
import zlib
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import chain
from typing import TYPE_CHECKING, Any

from sqlrdd.rdd.application import Application
from sqlrdd.rdd.blocks import NO_CHECKSUM, Block, FetchFailure, MapOutput, checksum_of
from sqlrdd.scheduler.messages import Attempt
from sqlrdd.storage.mapping import map_file

if TYPE_CHECKING:
    from sqlrdd.rdd.dependencies import Closure

_ALIGNMENT = 64
_BUFFERS_PER_WRITE = 1024
_WORDS_PER_BLOCK = 5
_MAX_KEPT_MAPPINGS = 16384
_MANY_MAPS = 64

Address = tuple[str, int]
"""A file's path and size. A map task with no blocks has no file, and size 0."""


def file_name(attempt: Attempt) -> str:
    return f"shuffle-{attempt.stage}-{attempt.partition}-{attempt.id}"


def _write_file(blocks: Iterable[Block], file: OutputFile, *, checksummed: bool) -> MapOutput:
    entries: list[tuple[int, int, int, int, int]] = []
    for reducer, block_rows, buffers in blocks:
        views = [view for buffer in buffers if (view := memoryview(buffer)).nbytes]
        length = sum(view.nbytes for view in views)
        checksum = checksum_of(views) if checksummed else NO_CHECKSUM
        entries.append((reducer, file.append(views, length), length, block_rows, checksum))
    entries.sort()
    if entries:
        index = array("q", chain(*entries))
        index.extend([zlib.crc32(index), len(entries)])
        file.append([memoryview(index)], len(index) * index.itemsize)
    described = ((reducer, rows, length, checksum) for reducer, _, length, rows, checksum in entries)
    return MapOutput.of((file.path, file.size), described)


class OutputFile:
    """A new file in shared memory, which moves to disk once it outgrows `allowance` or the space there."""

    def __init__(self, application: Application, name: str, allowance: int) -> None:
        self.path, self._on_disk = f"{application.memory}/{name}", f"{application.disk}/{name}"
        self._allowance = allowance
        self._descriptor: int | None = None
        self.size = 0

    @property
    def in_memory(self) -> bool:
        return self.path != self._on_disk

    @property
    def next_offset(self) -> int:
        return self.size + -self.size % _ALIGNMENT

    def append(self, views: list[memoryview], length: int) -> int:
        """Write the views, which hold `length` bytes, and return where they start."""
        offset = self.next_offset
        if self.in_memory and offset + length > self._allowance:
            self._move_to_disk()
        try:
            self._write(views, offset)
        except OSError as error:
            if error.errno != errno.ENOSPC or not self.in_memory:
                raise
            self._move_to_disk()
            self._write(views, offset)
        self.size = offset + length
        return offset

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _write(self, views: list[memoryview], offset: int) -> None:
        # Never through a mapping: on a full tmpfs that is SIGBUS, where this is ENOSPC.
        if self._descriptor is None:
            self._descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600)
        for first in range(0, len(views), _BUFFERS_PER_WRITE):
            batch = views[first : first + _BUFFERS_PER_WRITE]
            written = os.pwritev(self._descriptor, batch, offset)
            for view in batch:
                done = min(written, view.nbytes)
                written -= done
                while done < view.nbytes:
                    done += os.pwrite(self._descriptor, view.cast("B")[done:], offset + done)
                offset += done

    def _move_to_disk(self) -> None:
        if self._descriptor is not None:
            self.close()
            shutil.move(self.path, self._on_disk)
        self.path = self._on_disk


class ShuffleFiles:
    """The StageBlocks of one machine. Its tasks in one process share the mappings."""

    def __init__(self, inputs: Mapping[int, Sequence[Address]], revisions: Mapping[int, int]) -> None:
        self._inputs, self.revisions = inputs, revisions
        self._mapped: dict[str, tuple[memoryview, memoryview]] = {}
        self._writers: dict[int, Mapping[int, list[int]]] = {}
        self._damaged: set[str] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return ShuffleFiles, (self._inputs, self.revisions)

    def write(
        self, blocks: Iterable[Block], closure: Closure, attempt: Attempt, application: Application, allowance: int
    ) -> MapOutput:
        with closing(OutputFile(application, file_name(attempt), allowance)) as file:
            return _write_file(blocks, file, checksummed=closure.checksummed)

    def read(self, shuffle: int, reducers: range, maps: range) -> Iterator[tuple[memoryview, int]]:
        addresses = self._inputs[shuffle]
        wide = len(reducers) == 1 and len(maps) == len(addresses) > _MANY_MAPS
        for map_number in self._writers_for(shuffle).get(reducers[0], ()) if wide else maps:
            path, size = addresses[map_number]
            if not size:
                continue
            data, index = self._mapped.get(path) or self._map(path, size)
            owners = index[::_WORDS_PER_BLOCK]
            for block in range(bisect_left(owners, reducers.start), bisect_left(owners, reducers.stop)):
                _, offset, length, rows, checksum = index[block * _WORDS_PER_BLOCK : (block + 1) * _WORDS_PER_BLOCK]
                view = data[offset : offset + length]
                if checksum != NO_CHECKSUM and checksum != zlib.crc32(view):
                    raise self._damage(path)
                yield view, rows

    def _writers_for(self, shuffle: int) -> Mapping[int, list[int]]:
        """The maps that wrote to each reducer. In a wide shuffle of few rows, most did not."""
        if shuffle not in self._writers:
            writers = defaultdict(list)
            for map_number, (path, size) in enumerate(self._inputs[shuffle]):
                if size:
                    _, index = self._mapped.get(path) or self._map(path, size)
                    for reducer in set(index[::_WORDS_PER_BLOCK]):
                        writers[reducer].append(map_number)
            self._writers[shuffle] = writers
        return self._writers[shuffle]

    def lost_outputs(self) -> list[tuple[int, int]]:
        return [
            (shuffle, map_number)
            for shuffle, addresses in self._inputs.items()
            for map_number, (path, size) in enumerate(addresses)
            if path in self._damaged or _size_of(path) != size
        ]

    def release(self) -> None:
        """A mapping keeps a deleted file's memory in use."""
        self._mapped.clear()

    def _map(self, path: str, size: int) -> tuple[memoryview, memoryview]:
        try:
            data = map_file(path)
        except FileNotFoundError:
            raise self._damage(path) from None
        if len(data) != size:
            raise self._damage(path)
        checksum, blocks = data[-16:].cast("q")
        index = data[-16 - 8 * _WORDS_PER_BLOCK * blocks : -16]
        if not index or zlib.crc32(index) != checksum:
            raise self._damage(path)
        mapped = data, index.cast("q")
        if len(self._mapped) < _MAX_KEPT_MAPPINGS:
            self._mapped[path] = mapped
        return mapped

    def _damage(self, path: str) -> FetchFailure:
        self._damaged.add(path)
        return FetchFailure(path)


def _size_of(path: str) -> int:
    with suppress(FileNotFoundError):
        return os.stat(path).st_size
    return 0
