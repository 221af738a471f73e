"""Putting and getting blocks: what the driver and the tasks ask of whatever keeps them."""

from __future__ import annotations

import zlib
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from sqlrdd.scheduler.messages import Attempt

if TYPE_CHECKING:
    from sqlrdd.rdd.application import Application
    from sqlrdd.rdd.dependencies import Closure, StageWork
    from sqlrdd.rdd.storage import StorageLevel
    from sqlrdd.rdd.task_context import TaskContext

NO_CHECKSUM = -1

_MANY_TOTALS = 1 << 16


class Block(NamedTuple):
    """Some rows for one reducer, as contiguous buffers that are stored back to back."""

    reducer: int
    rows: int
    buffers: Sequence[Any]


class MapOutput(NamedTuple):
    """Only the store knows what `address` means. There is a total for each reducer that gets anything."""

    address: Any
    reducers: Sequence[int]
    rows: Sequence[int]
    bytes: Sequence[int]
    checksum: int

    @classmethod
    def of(cls, address: Any, blocks: Iterable[tuple[int, int, int, int]]) -> MapOutput:
        """`blocks` has each one's reducer, rows, length and checksum, sorted by reducer.

        Without those checksums, the output's own covers only how many rows each reducer gets.
        """
        rows: dict[int, int] = {}
        sizes: dict[int, int] = {}
        contents = []
        for reducer, block_rows, length, checksum in blocks:
            rows[reducer] = rows.get(reducer, 0) + block_rows
            sizes[reducer] = sizes.get(reducer, 0) + length
            if checksum != NO_CHECKSUM:
                contents.append(checksum)
        checksum = hash((*rows.items(), *contents))
        reducers = range(len(rows)) if max(rows, default=-1) < len(rows) else _narrowest([*rows])
        return cls(address, reducers, _narrowest([*rows.values()]), _narrowest([*sizes.values()]), checksum)


class ShuffleStatistics(NamedTuple):
    """One total per reducer."""

    rows: list[int]
    bytes: list[int]

    @classmethod
    def of(cls, outputs: Sequence[MapOutput], reducers: int) -> ShuffleStatistics:
        if len(outputs) * reducers < _MANY_TOTALS:
            rows, sizes = [0] * reducers, [0] * reducers
            for output in outputs:
                for reducer, reducer_rows, size in zip(output.reducers, output.rows, output.bytes, strict=True):
                    rows[reducer] += reducer_rows
                    sizes[reducer] += size
            return cls(rows, sizes)
        import numpy as np

        totals = np.zeros((2, reducers), np.uint64)
        for output in outputs:
            places = slice(None) if len(output.reducers) == reducers else np.asarray(output.reducers)
            totals[0, places] += np.asarray(output.rows)
            totals[1, places] += np.asarray(output.bytes)
        return cls(*totals.tolist())


class StoredBlock(NamedTuple):
    """A persisted partition that a task wrote or read. Only the store knows what `block` means."""

    rdd: int
    partition: int
    store: str
    block: Any


class FetchFailure(Exception):
    """A map output is missing or damaged."""


class StageBlocks(Protocol):
    """The store as the tasks of one stage attempt see it. Those in one process share a copy."""

    revisions: Mapping[int, int]

    def write(
        self, blocks: Iterable[Block], closure: Closure, attempt: Attempt, application: Application, allowance: int
    ) -> MapOutput: ...

    def read(self, shuffle: int, reducers: range, maps: range) -> Iterator[tuple[memoryview, int]]:
        """Each block with its row count, in map order. Raises FetchFailure."""

    def lost_outputs(self) -> list[tuple[int, int]]:
        """Every (shuffle, map) that is known to be unreadable, so that one rerun mends them all."""

    def release(self) -> None:
        """Let go of what is kept for the next task."""


class Persisted(Protocol):
    """The stored partitions of one RDD."""

    level: StorageLevel

    def records(
        self, partition: int, revision: int, task: TaskContext, compute: Callable[[], Iterable[Any]]
    ) -> Iterator[Any]: ...


class BlockStore(Protocol):
    """The driver's account of the blocks. It never sees their bytes."""

    def for_stage(
        self, work: StageWork, inputs: Mapping[int, Sequence[Any]], revisions: Mapping[int, int]
    ) -> StageBlocks:
        """`inputs` has the addresses of each shuffle's outputs, in map order."""

    def allowance(self) -> int:
        """How many bytes of output the next task may keep in memory."""

    def keep(self, attempt: Attempt, output: MapOutput | None, persisted: Sequence[StoredBlock]) -> None:
        """Take in what a successful attempt stored."""

    def discard(self, attempts: Sequence[Attempt]) -> None:
        """Delete whatever map output they wrote."""

    def clear_after(self, attempt: Attempt) -> None:
        """Its executor died, perhaps in the middle of a write."""

    def persist(self, rdd: int, level: StorageLevel) -> tuple[Persisted, Callable[[], None]]:
        """Where an RDD's partitions go, and a function that deletes them, which a finalizer may call."""


def checksum_of(views: Iterable[memoryview]) -> int:
    checksum = 0
    for view in views:
        checksum = zlib.crc32(view, checksum)
    return checksum


def _narrowest(numbers: list[int]) -> array[int]:
    """The driver holds these for each map task, so their width decides how wide a shuffle can be."""
    most = max(numbers, default=0)
    return array("B" if most < 1 << 8 else "H" if most < 1 << 16 else "I" if most < 1 << 32 else "Q", numbers)
