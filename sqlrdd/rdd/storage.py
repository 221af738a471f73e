"""Persisted partitions: files of pickled batches, in shared memory or on disk, which every executor can read."""

from __future__ import annotations

import errno
import glob
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import IO, Any, ClassVar

from sqlrdd.rdd.application import Application
from sqlrdd.rdd.blocks import StoredBlock
from sqlrdd.rdd.records import batches, read_batches
from sqlrdd.rdd.serialization import dumps_records
from sqlrdd.rdd.task_context import TaskContext

_store_numbers = count()


@dataclass(frozen=True, repr=False)
class StorageLevel:
    """Where a persisted RDD may be kept. On one machine, one pickled copy serves whatever else a level asks for."""

    useDisk: bool
    useMemory: bool
    useOffHeap: bool
    deserialized: bool
    replication: int = 1

    NONE: ClassVar[StorageLevel]
    DISK_ONLY: ClassVar[StorageLevel]
    DISK_ONLY_2: ClassVar[StorageLevel]
    DISK_ONLY_3: ClassVar[StorageLevel]
    MEMORY_ONLY: ClassVar[StorageLevel]
    MEMORY_ONLY_2: ClassVar[StorageLevel]
    MEMORY_AND_DISK: ClassVar[StorageLevel]
    MEMORY_AND_DISK_2: ClassVar[StorageLevel]
    MEMORY_AND_DISK_DESER: ClassVar[StorageLevel]
    OFF_HEAP: ClassVar[StorageLevel]

    def __repr__(self) -> str:
        return f"StorageLevel{tuple(vars(self).values())}"

    def __str__(self) -> str:
        places = "Disk " * self.useDisk + "Memory " * self.useMemory + "OffHeap " * self.useOffHeap
        return f"{places}{'Deserialized' if self.deserialized else 'Serialized'} {self.replication}x Replicated"


StorageLevel.NONE = StorageLevel(False, False, False, False)
StorageLevel.DISK_ONLY, StorageLevel.DISK_ONLY_2, StorageLevel.DISK_ONLY_3 = (
    StorageLevel(True, False, False, False, copies) for copies in (1, 2, 3)
)
StorageLevel.MEMORY_ONLY, StorageLevel.MEMORY_ONLY_2 = (StorageLevel(False, True, False, False, n) for n in (1, 2))
StorageLevel.MEMORY_AND_DISK, StorageLevel.MEMORY_AND_DISK_2 = (
    StorageLevel(True, True, False, False, copies) for copies in (1, 2)
)
StorageLevel.MEMORY_AND_DISK_DESER = StorageLevel(True, True, False, True)
StorageLevel.OFF_HEAP = StorageLevel(True, True, True, False)


class Store:
    """The two folders of one persisted RDD. A block appears in them whole, and the first to appear stays."""

    def __init__(self, rdd: int, level: StorageLevel, application: Application) -> None:
        self.rdd, self.level, self.name = rdd, level, f"rdd-{rdd}-{next(_store_numbers)}"
        self.memory, self.disk = f"{application.memory}/{self.name}", f"{application.disk}/{self.name}"

    def records(
        self, partition: int, revision: int, task: TaskContext, compute: Callable[[], Iterable[Any]]
    ) -> Iterator[Any]:
        """`revision` keeps apart the blocks that were computed from different versions of a shuffle."""
        block = f"{partition}-{revision}"
        file = self._open(block) or self._write(block, compute(), task)
        task.persisted.append(StoredBlock(self.rdd, partition, self.name, block))
        return read_batches(file)

    def _open(self, block: str) -> IO[bytes] | None:
        for folder in (self.memory, self.disk):  # The order in which eviction moves it.
            with suppress(FileNotFoundError):
                return open(f"{folder}/{block}", "rb")
        return None

    def _write(self, block: str, records: Iterable[Any], task: TaskContext) -> IO[bytes]:
        """Returns the records' file, even if there is no room to keep it."""
        application = task.application
        draft = _Draft(application, f"draft-{task.taskAttemptId()}-{self.name}-{block}", self.level.useMemory)
        try:
            for batch in batches(records):
                draft.write(dumps_records(batch))
            if draft.in_memory or self.level.useDisk:
                with suppress(FileExistsError, FileNotFoundError):  # Another attempt won, or it was unpersisted.
                    os.link(draft.path, f"{self.memory if draft.in_memory else self.disk}/{block}")
            return self._open(block) or open(draft.path, "rb")
        finally:
            draft.discard()


class _Draft:
    """A block being written, which moves to disk once it outgrows its room in shared memory."""

    def __init__(self, application: Application, name: str, in_memory: bool) -> None:
        self._room, self._on_disk = application.block_limit, f"{application.disk}/{name}"
        self.path = f"{application.memory}/{name}" if in_memory else self._on_disk
        self._size = 0
        open(self.path, "wb").close()

    @property
    def in_memory(self) -> bool:
        return self.path != self._on_disk

    def write(self, data: bytes) -> None:
        if self.in_memory and self._size + len(data) > self._room:
            self.path = shutil.move(self.path, self._on_disk)
        try:
            with open(self.path, "r+b") as file:
                file.seek(self._size)
                file.write(data)
        except OSError as error:
            if error.errno != errno.ENOSPC or not self.in_memory:
                raise
            self._room = 0
            self.write(data)
        else:
            self._size += len(data)

    def discard(self) -> None:
        os.unlink(self.path)


def delete_drafts(application: Application, attempt: int) -> None:
    """Those of an attempt whose executor died."""
    for folder in (application.memory, application.disk):
        for name in glob.glob(f"draft-{attempt}-*", root_dir=folder):
            os.unlink(f"{folder}/{name}")


class Ledger:
    """The driver's account of the blocks in shared memory. Only one thread may use it, except for `open`."""

    def __init__(self, budget: int) -> None:
        self._budget, self._used = budget, 0
        self._stores: dict[str, tuple[Store, dict[str, int]]] = {}  # The least recently used comes first.

    def open(self, store: Store) -> None:
        os.mkdir(store.memory)
        os.mkdir(store.disk)
        self._stores[store.name] = store, {}

    def close(self, store: Store) -> None:
        if entry := self._stores.pop(store.name, None):
            self._used -= sum(entry[1].values())
            for folder in (store.memory, store.disk):
                shutil.rmtree(folder, ignore_errors=True)

    def note(self, used: Iterable[StoredBlock]) -> None:
        """Take in the blocks that a task wrote or read, and evict others if the budget is exceeded."""
        for _, _, name, block in used:
            if name in self._stores:
                store, sizes = self._stores[name] = self._stores.pop(name)
                if block not in sizes:
                    with suppress(FileNotFoundError):
                        sizes[block] = os.stat(f"{store.memory}/{block}").st_size
                        self._used += sizes[block]
        if self._used > self._budget:
            for store, sizes in list(self._stores.values()):
                while sizes and self._used > self._budget:
                    # The newest, so that each pass over an RDD that is too large finds the same part of it.
                    block, size = sizes.popitem()
                    self._used -= size
                    _evict(store, block)


def _evict(store: Store, block: str) -> None:
    with suppress(FileNotFoundError):
        if store.level.useDisk:
            with suppress(OSError):  # Lineage can make it again.
                os.rename(shutil.copyfile(f"{store.memory}/{block}", f"{store.disk}/moving"), f"{store.disk}/{block}")
        os.unlink(f"{store.memory}/{block}")
