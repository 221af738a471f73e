"""A task's execution memory. Whatever holds rows reserves their bytes here, and spills or fails when refused."""

from __future__ import annotations

from typing import Self

from sqlrdd.errors import core as errors


class TaskMemory:
    """An executor runs one task at a time, so each task starts with all of its process's `limit`."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self.peak = 0

    def reservation(self, what: str) -> Reservation:
        return Reservation(self, what)

    def admits(self, size: int, share: int) -> bool:
        """For holders that spill, and keep to a fixed `share` so that they spill at the same point in every run."""
        self.peak = max(self.peak, self.used + size)
        return size <= share


class Reservation:
    """The bytes that `what` holds. Leaving the `with` block gives them back."""

    def __init__(self, memory: TaskMemory, what: str) -> None:
        self._memory, self._what = memory, what
        self.size = 0

    def try_resize(self, total_bytes: int) -> bool:
        memory = self._memory
        used = memory.used - self.size + total_bytes
        if used > memory.limit:
            return False
        self.size, memory.used, memory.peak = total_bytes, used, max(used, memory.peak)
        return True

    def resize(self, total_bytes: int) -> None:
        if not self.try_resize(total_bytes):
            raise errors.out_of_memory(self._what, total_bytes, self._memory.limit - self._memory.used + self.size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.try_resize(0)
