"""An executor's side of the conversation: it is sent a stage once, and then tasks of that stage."""

from __future__ import annotations

import gc
import importlib
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from sqlrdd.rdd.alias import alias_pyspark, is_aliased
from sqlrdd.rdd.application import Application
from sqlrdd.rdd.blocks import StageBlocks
from sqlrdd.rdd.broadcast import drop_stale_broadcasts
from sqlrdd.rdd.dependencies import Closure
from sqlrdd.rdd.serialization import Parcel
from sqlrdd.rdd.task import Report, packed_report, run_task
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.scheduler.messages import Attempt
from sqlrdd.storage import access

# Each step of a lineage nests a few iterators. The launcher has made the stack deep enough for this.
_RECURSION_LIMIT = 100_000
# Records are mostly tuples that live for a while and form no cycles: looking for those every 700 is wasted work.
_ALLOCATIONS_PER_COLLECTION = 200_000


class Surroundings(NamedTuple):
    """What decides how the driver finds modules and relative paths. `modules` counts the calls of `addPyFile`."""

    directory: str
    search_path: list[str]
    aliased: bool
    modules: int

    @classmethod
    def here(cls, modules: int) -> Surroundings:
        try:
            directory = os.getcwd()
        except FileNotFoundError:
            directory = "/"
        return cls(directory, list(sys.path), is_aliased(), modules)

    def adopt(self) -> None:
        sys.path[:] = self.search_path
        importlib.invalidate_caches()
        if self.aliased:
            alias_pyspark()


class Briefing(NamedTuple):
    """All that an executor needs for the tasks of one stage attempt."""

    closure: Parcel
    result_limit: int | None
    """The most bytes that a task may return, or 0 for any number. None for a map stage."""
    blocks: StageBlocks
    properties: Mapping[str, str]
    application: Application
    surroundings: Surroundings


class Worker:
    _briefing: Briefing

    def __init__(self) -> None:
        self._surroundings: Surroundings | None = None
        self._closure: Closure | None = None
        sys.setrecursionlimit(_RECURSION_LIMIT)
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed()  # Unlike Python's, its state survives a fork.

    def handle(self, order: tuple[tuple[Any, ...], int, Mapping[str, str]], briefing: Any) -> Report:
        """Without a `briefing`, the last one holds. Keys come in the `order`, as a briefing may be in a file."""
        fields, allowance, keys = order
        attempt = Attempt(*fields)
        if briefing:
            access.begin(keys)
            self._begin_stage(self._unpack(briefing))
        task = TaskContext(attempt, self._briefing.application, self._briefing.blocks, self._briefing.properties)
        report = run_task(self._load_closure, attempt, task, allowance, in_executor=True)
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError, AttributeError):
                stream.flush()
        return packed_report(report, attempt, self._briefing.result_limit)

    def rest(self) -> None:
        self._briefing.blocks.release()
        self._closure = None

    def _unpack(self, parcel: Any) -> Briefing:
        briefing: Briefing = parcel.open()
        return briefing

    def _begin_stage(self, briefing: Briefing) -> None:
        self._briefing, self._closure = briefing, None
        drop_stale_broadcasts()
        with suppress(OSError):
            os.chdir(briefing.surroundings.directory)
        if briefing.surroundings != self._surroundings:
            self._surroundings = briefing.surroundings
            self._surroundings.adopt()

    def _load_closure(self) -> Closure:
        """Tasks share it. A user's functions are sealed inside it, and each task unpacks its own copy of them."""
        closure: Closure = self._closure or self._briefing.closure.open()
        self._closure = closure
        return closure
