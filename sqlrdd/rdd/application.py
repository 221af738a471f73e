"""What every process of an application knows about it: its folders and its share of memory."""

from __future__ import annotations

import os
from typing import NamedTuple

from sqlrdd.executors.machine import usable_memory
from sqlrdd.executors.scratch import Scratch

_DEFAULT_SHARE_OF_MACHINE = 0.7


class Application(NamedTuple):
    """`memory` and `disk` are private folders. Memory and budgets are in bytes."""

    memory: str
    disk: str
    task_memory: int
    shuffle_budget: int
    storage_budget: int
    cache_budget: int
    executors: int

    @classmethod
    def create(cls, scratch: Scratch, budget: int | None, executors: int) -> Application:
        """Divide the budget. The three parts that live in shared memory must also fit in what that has free."""
        total = budget or usable_memory() * _DEFAULT_SHARE_OF_MACHINE
        free = scratch.free_shared_memory()
        application = cls(
            scratch.memory,
            scratch.disk,
            task_memory=int(0.35 * total / executors),
            shuffle_budget=int(min(0.15 * total, 0.25 * free)),
            storage_budget=int(min(0.10 * total, 0.15 * free)),
            cache_budget=int(min(0.40 * total, 0.50 * free)),
            executors=executors,
        )
        os.mkdir(application.cache_directory)
        return application

    @property
    def block_limit(self) -> int:
        """The largest persisted partition in shared memory. Every executor may be writing one, beyond the budget."""
        return self.storage_budget * 2 // max(self.executors, 2)

    @property
    def cache_directory(self) -> str:
        return f"{self.memory}/cache"

    @property
    def files_directory(self) -> str:
        """Where `addFile` puts its copies."""
        return f"{self.disk}/files"
