"""A task's execution memory. Whatever holds rows reserves their bytes here, and spills or fails when refused."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from sqlrdd.errors import SparkRuntimeException
from sqlrdd.errors import core as errors

_LEAST_SHARE = 8


class TaskMemory:
    """An executor runs one task at a time, so each task starts with all of its process's `limit`."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self.peak = 0

    def reservation(self, what: str, tasks: int = 1) -> Reservation:
        """A task that runs while other executors are idle may use the memory of that many `tasks`."""
        return Reservation(self, what, self.limit * tasks)

    def admits(self, size: int, share: int) -> bool:
        """For holders that spill, and keep to a fixed `share` so that they spill at the same point in every run."""
        self.peak = max(self.peak, self.used + size)
        return size <= share


class Reservation:
    """The bytes that `what` holds. Leaving the `with` block gives them back."""

    def __init__(self, memory: TaskMemory, what: str, limit: int) -> None:
        self._memory, self._what, self._limit = memory, what, limit
        self._refusals = self.size = 0

    @property
    def room(self) -> int:
        """The most that it may hold. The task's other holders cannot leave it with nothing to work in."""
        return max(self._limit - self._memory.used + self.size, self._limit // _LEAST_SHARE, self.size)

    def try_resize(self, total_bytes: int) -> bool:
        if total_bytes > self.room:
            return False
        memory = self._memory
        used = memory.used - self.size + total_bytes
        self.size, memory.used, memory.peak = total_bytes, used, max(used, memory.peak)
        return True

    def resize(self, total_bytes: int) -> None:
        if not self.try_resize(total_bytes):
            self._refusals += 1
            raise errors.out_of_memory(self._what, total_bytes, self.room)

    @contextmanager
    def attempt(self, is_last: bool = False) -> Iterator[None]:
        """A refusal only ends the block, unless this `is_last`. What the block reserved is given back."""
        size, refusals = self.size, self._refusals
        try:
            yield
        except SparkRuntimeException:
            if is_last or self._refusals == refusals:
                raise
        finally:
            self.try_resize(min(size, self.size))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.try_resize(0)
