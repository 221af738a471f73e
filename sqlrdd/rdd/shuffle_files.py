"""A map task's output: one file of blocks, followed by an index of them by reducer.

The index is 64-bit words: for each block (offset, length, rows, checksum), sorted by reducer; for each reducer the
number of its first block, and then the number of blocks; and last, the offset at which the index starts.
"""

from __future__ import annotations

import errno
import os
import shutil
import zlib
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, chain
from typing import Any, NamedTuple

from sqlrdd.rdd.application import Application
from sqlrdd.rdd.mapping import map_file
from sqlrdd.scheduler.messages import Attempt

_ALIGNMENT = 64
_BUFFERS_PER_WRITE = 1024
_WORDS_PER_BLOCK = 4
_NO_CHECKSUM = -1
_MAX_KEPT_MAPPINGS = 4096

Address = tuple[str, int]
"""A file's path and size. A map task with no blocks has no file, and size 0."""


class Block(NamedTuple):
    """Some rows for one reducer, as contiguous buffers that are stored back to back."""

    reducer: int
    rows: int
    buffers: Sequence[Any]


class MapOutput(NamedTuple):
    """`rows` and `bytes` have one total per reducer."""

    path: str
    size: int
    in_memory: bool
    rows: Sequence[int]
    bytes: Sequence[int]
    checksum: int


class FetchFailure(Exception):
    """A map output is missing or damaged."""


def file_name(attempt: Attempt) -> str:
    return f"shuffle-{attempt.stage}-{attempt.partition}-{attempt.id}"


def write_map_output(blocks: Iterable[Block], reducers: int, file: OutputFile, *, checksummed: bool) -> MapOutput:
    """Without `checksummed`, the output's checksum covers only how many rows each reducer gets."""
    entries: list[list[int]] = [[] for _ in range(reducers)]
    for reducer, block_rows, buffers in blocks:
        views = [view for buffer in buffers if (view := memoryview(buffer)).nbytes]
        length = sum(view.nbytes for view in views)
        checksum = _checksum(views) if checksummed else _NO_CHECKSUM
        entries[reducer] += file.append(views, length), length, block_rows, checksum
    if any(entries):
        firsts = accumulate((len(words) // _WORDS_PER_BLOCK for words in entries), initial=0)
        index = array("q", chain(*entries, firsts, [file.next_offset]))
        file.append([memoryview(index)], len(index) * index.itemsize)
    sizes = array("q", [sum(words[1::_WORDS_PER_BLOCK]) for words in entries])
    rows = array("q", [sum(words[2::_WORDS_PER_BLOCK]) for words in entries])
    contents = tuple(chain.from_iterable(words[3::_WORDS_PER_BLOCK] for words in entries)) if checksummed else ()
    return MapOutput(file.path, file.size, file.in_memory, rows, sizes, hash((zlib.crc32(rows), *contents)))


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


class ShuffleReader:
    """Reads the inputs of one stage attempt. Its tasks in one process share the mappings."""

    def __init__(self, inputs: Mapping[int, Sequence[Address]]) -> None:
        self._inputs = inputs
        self._mapped: dict[str, tuple[memoryview, memoryview]] = {}
        self._damaged: set[str] = set()

    def read(self, shuffle: int, width: int, reducers: range, maps: range) -> Iterator[tuple[memoryview, int]]:
        """Each block with its row count. `width` is the shuffle's number of reducers."""
        addresses = self._inputs[shuffle]
        for map_number in maps:
            path, size = addresses[map_number]
            if not size:
                continue
            data, index = self._mapped.get(path) or self._map(path, size)
            firsts = len(index) - width - 2
            for reducer in reducers:
                for block in range(index[firsts + reducer], index[firsts + reducer + 1]):
                    offset, length, rows, checksum = index[block * _WORDS_PER_BLOCK : (block + 1) * _WORDS_PER_BLOCK]
                    view = data[offset : offset + length]
                    if checksum != _NO_CHECKSUM and checksum != zlib.crc32(view):
                        raise self._damage(path)
                    yield view, rows

    def lost_outputs(self) -> list[tuple[int, int]]:
        """Every (shuffle, map) that cannot be read, so that one rerun mends them all."""
        return [
            (shuffle, map_number)
            for shuffle, addresses in self._inputs.items()
            for map_number, (path, size) in enumerate(addresses)
            if path in self._damaged or _size_of(path) != size
        ]

    def unmap(self) -> None:
        self._mapped.clear()

    def _map(self, path: str, size: int) -> tuple[memoryview, memoryview]:
        try:
            data = map_file(path)
        except FileNotFoundError:
            raise self._damage(path) from None
        if len(data) != size:
            raise self._damage(path)
        start = data[-8:].cast("q")[0]
        if start not in range(0, size, _ALIGNMENT) or not any(data[-16:-8]):
            raise self._damage(path)
        mapped = data, data[start:].cast("q")
        if len(self._mapped) < _MAX_KEPT_MAPPINGS:
            self._mapped[path] = mapped
        return mapped

    def _damage(self, path: str) -> FetchFailure:
        self._damaged.add(path)
        return FetchFailure(path)


def _checksum(views: list[memoryview]) -> int:
    checksum = 0
    for view in views:
        checksum = zlib.crc32(view, checksum)
    return checksum


def _size_of(path: str) -> int:
    with suppress(FileNotFoundError):
        return os.stat(path).st_size
    return 0
