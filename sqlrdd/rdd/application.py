"""What every process of an application knows about it: its folders and its share of memory."""

from __future__ import annotations

import os
from typing import NamedTuple

from sqlrdd.executors.machine import usable_memory
from sqlrdd.executors.scratch import Scratch

_DEFAULT_SHARE_OF_MACHINE = 0.7
# What processes need before they hold any rows: modules, plans, kernels, and the batches that are passing through.
_DRIVER_BYTES, _EXECUTOR_BYTES = 160 << 20, 96 << 20


class Application(NamedTuple):
    """`memory` and `disk` are private folders. Memory and budgets are in bytes."""

    memory: str
    disk: str
    task_memory: int
    shuffle_budget: int
    storage_budget: int
    cache_budget: int
    executors: int
    cache_directory: str

    @classmethod
    def create(cls, scratch: Scratch, budget: int | None, executors: int) -> Application:
        """Divide one machine's budget. What lives in shared memory must also fit in what that has free.

        If that leaves the column cache less than half of its share, it goes to disk, where the page cache serves it.
        """
        total = budget or usable_memory() * _DEFAULT_SHARE_OF_MACHINE
        rows = max(total - _DRIVER_BYTES - _EXECUTOR_BYTES * executors, total / 2)
        free, cache = scratch.free_shared_memory(), 0.40 * rows
        is_cramped = free < cache
        application = cls(
            scratch.memory,
            scratch.disk,
            task_memory=int(0.35 * rows / executors),
            shuffle_budget=int(min(0.15 * rows, (0.60 if is_cramped else 0.25) * free)),
            storage_budget=int(min(0.10 * rows, 0.15 * free)),
            cache_budget=int(min(cache, 0.25 * scratch.free_disk() if is_cramped else 0.50 * free)),
            cache_directory=f"{scratch.disk if is_cramped else scratch.memory}/cache",
            executors=executors,
        )
        os.mkdir(application.cache_directory)
        return application

    @property
    def block_limit(self) -> int:
        """The largest persisted partition in shared memory. Every executor may be writing one, beyond the budget."""
        return self.storage_budget * 2 // max(self.executors, 2)

    @property
    def files_directory(self) -> str:
        """Where `addFile` puts its copies."""
        return f"{self.disk}/files"
