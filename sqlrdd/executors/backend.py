"""What the driver asks of executors, wherever they are: to run a task, and to say what became of them."""

from __future__ import annotations

import importlib
import resource
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "ARROW_IO_THREADS": "1",
    "PYTHONHASHSEED": "0",
    # Freed arrays stay in the heap for the next batch, which then takes no page faults.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_TOP_PAD_": str(16 << 20),
}

_STACK_BYTES = 120 << 20


class Started(NamedTuple):
    slots: Mapping[str, int]


class Replied(NamedTuple):
    executor: str
    reply: Any


class Exited(NamedTuple):
    executor: str
    reason: str


class Broken(NamedTuple):
    """No executor can be had. No more are asked for until `replenish` is called."""

    error: BaseException


News = Started | Replied | Exited | Broken


class Worker(Protocol):
    """What an executor does with its messages."""

    def handle(self, order: Any, briefing: Any) -> Any: ...

    def rest(self) -> None:
        """No next task has come: let go of what only that would have needed."""


class Pool(Protocol):
    """Keeps an executor in each slot. One thread may be in `wait`; the caller's lock keeps all other calls apart."""

    broken: bool

    def send(self, executor: str, order: Any, briefing: Any) -> None:
        """Have its worker handle them. The news is `Replied` or `Exited`."""

    def kill(self, executor: str) -> None:
        """End it and ask for another."""

    def replenish(self) -> None:
        """Give a broken pool another chance."""

    def pid(self, executor: str) -> int:
        """0 if it has gone, and the caller has yet to hear that news."""

    def heartbeats(self) -> Iterable[str]:
        """The executors that have given a sign of life since the last call."""

    def wait(self, seconds: float) -> Sequence[Any]:
        """What to give to `read`."""

    def read(self, ready: Any, /) -> Sequence[News]: ...

    def wake(self) -> None:
        """End the current `wait`."""

    def stop(self) -> None:
        """End every executor. No thread may be in `wait`."""


def load_worker(worker: str, preload: Sequence[str]) -> Any:
    """Make this process fit to run tasks, and return the class that `worker` names as `module:class`."""
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    if 0 <= soft < _STACK_BYTES:  # A lineage of thousands of steps is as many nested iterators.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_STACK, (_STACK_BYTES, hard))
    module, _, name = worker.partition(":")
    found = getattr(importlib.import_module(module), name)
    for preloaded in preload:
        importlib.import_module(preloaded)
    return found
