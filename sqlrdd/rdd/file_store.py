"""The block store of one machine: files in the application's folders, which outlive the executors that wrote them."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from sqlrdd.rdd.application import Application
from sqlrdd.rdd.blocks import MapOutput, StoredBlock
from sqlrdd.rdd.dependencies import StageWork
from sqlrdd.rdd.shuffle_files import Address, ShuffleFiles, file_name
from sqlrdd.rdd.storage import Ledger, StorageLevel, Store, delete_drafts
from sqlrdd.rdd.threads import Background
from sqlrdd.scheduler.messages import Attempt


class FileStore:
    def __init__(self, application: Application, janitor: Background) -> None:
        self._application, self._later = application, janitor.later
        self._ledger = Ledger(application.storage_budget)
        self._in_memory: dict[int, int] = {}
        self._memory_used = 0

    def for_stage(
        self, work: StageWork, inputs: Mapping[int, Sequence[Address]], revisions: Mapping[int, int]
    ) -> ShuffleFiles:
        return ShuffleFiles(inputs, revisions)

    def allowance(self) -> int:
        return (self._application.shuffle_budget - self._memory_used) // self._application.executors

    def keep(self, attempt: Attempt, output: MapOutput | None, persisted: Sequence[StoredBlock]) -> None:
        if persisted:
            self._later(partial(self._ledger.note, persisted))
        if output:
            path, size = output.address
            if path.startswith(self._application.memory):
                self._in_memory[attempt.id] = size
                self._memory_used += size

    def discard(self, attempts: Sequence[Attempt]) -> None:
        for attempt in attempts:
            self._memory_used -= self._in_memory.pop(attempt.id, 0)
        self._later(partial(self._delete, attempts))

    def clear_after(self, attempt: Attempt) -> None:
        self._later(partial(delete_drafts, self._application, attempt.id))

    def persist(self, rdd: int, level: StorageLevel) -> tuple[Store, Callable[[], None]]:
        store = Store(rdd, level, self._application)
        self._ledger.open(store)
        return store, partial(self._later, partial(self._ledger.close, store))

    def _delete(self, attempts: Sequence[Attempt]) -> None:
        for attempt in attempts:
            for folder in (self._application.memory, self._application.disk):
                with suppress(FileNotFoundError):
                    os.unlink(f"{folder}/{file_name(attempt)}")
                    break
