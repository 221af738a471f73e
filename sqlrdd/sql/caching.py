"""The methods of DataFrame that keep its rows."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from typing import Any, Self
from weakref import WeakKeyDictionary, WeakSet

from sqlrdd.binder.scope import Relation
from sqlrdd.engine.guard import own_errors
from sqlrdd.engine.session import Session
from sqlrdd.errors import api as errors
from sqlrdd.errors import core
from sqlrdd.optimizer.partitions import list_files
from sqlrdd.plan.nodes import External, Plan, Range, Scan, Values
from sqlrdd.plan.subqueries import Subquery
from sqlrdd.plan.table import DataFile
from sqlrdd.rdd.context import SparkContext
from sqlrdd.rdd.rdd import RDD
from sqlrdd.rdd.storage import StorageLevel
from sqlrdd.sql.frame import Frame
from sqlrdd.syntax.queries import Bound
from sqlrdd.warehouse.snapshots import consistent_reads

_caches: WeakKeyDictionary[SparkContext, WeakSet[_Cache]] = WeakKeyDictionary()


def clear_caches(context: SparkContext) -> None:
    for cache in list(_caches.get(context, ())):
        cache.release(blocking=False)


def files_of(plan: Plan) -> Iterator[DataFile]:
    """All that it would read now."""
    for node in plan.walk():
        if isinstance(node, Scan) and isinstance(listed := list_files(node), Scan):
            yield from listed.files or ()
        elif isinstance(node, External) and isinstance(node.make_rdd, _Cache):
            yield from files_of(node.make_rdd.plan)
        for part in (part for expr in node.expressions for part in expr.walk()):
            if isinstance(part, Subquery):
                yield from files_of(part.plan)


class _Cache:
    """A plan's rows, as a persisted RDD. They are computed again if its files have changed, so they are never stale."""

    def __init__(self, engine: Session, plan: Plan, level: StorageLevel) -> None:
        self._engine, self.plan, self.level = engine, plan, level
        self._kept: tuple[RDD[Any], list[DataFile]] | None = None
        self._lock = threading.RLock()
        _caches.setdefault(engine.context, WeakSet()).add(self)

    def __call__(self, context: SparkContext) -> RDD[Any]:
        with self._lock:
            if self.level == StorageLevel.NONE:
                return _rows(self._engine, self.plan)
            files = list(files_of(self.plan))
            if not self._kept or self._kept[1] != files:
                self._kept = _rows(self._engine, self.plan).persist(self.level), files
            return self._kept[0]

    def release(self, blocking: bool) -> None:
        with self._lock:
            kept, self._kept, self.level = self._kept, None, StorageLevel.NONE
        if kept:
            kept[0].unpersist(blocking)


class _Checkpoint:
    """A plan's rows as they are when they are first needed. After that the plan is forgotten."""

    def __init__(self, engine: Session, plan: Plan, local: StorageLevel | None) -> None:
        self._engine, self._local = engine, local
        self._source: Plan | RDD[Any] = plan
        self._lock = threading.RLock()

    def __call__(self, context: SparkContext) -> RDD[Any]:
        with self._lock:
            if isinstance(self._source, Plan):
                rows = _rows(self._engine, self._source).persist(self._local or StorageLevel.MEMORY_AND_DISK)
                rows.localCheckpoint() if self._local else rows.checkpoint()
                rows.count()
                self._source = rows
            return self._source


def _rows(engine: Session, plan: Plan) -> RDD[Any]:
    return engine.query(engine.execute(Bound(plan))).to_rdd()


def _is_as_quick_as_a_cache(plan: Plan) -> bool:
    """Parquet columns are cached anyway, and a scan reads only those that a query needs."""
    return isinstance(plan, Values | Range) or (isinstance(plan, Scan) and plan.table.format.name == "parquet")


class Caching(Frame):
    _cached: tuple[_Cache, Relation] | None = None
    """Its cache, and what it was without."""

    @property
    def storageLevel(self) -> StorageLevel:
        return self._cached[0].level if self._cached else StorageLevel.NONE

    @property
    def is_cached(self) -> bool:
        return self.storageLevel != StorageLevel.NONE

    def cache(self) -> Self:
        return self.persist()

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_AND_DISK_DESER) -> Self:
        """Keep the rows at the next action, for this DataFrame and those that are made of it from now on."""
        if not isinstance(storageLevel, StorageLevel):
            raise errors.wrong_type("storageLevel", storageLevel, "a StorageLevel")
        if not self.is_cached:
            relation = self.unpersist()._relation
            cache = _Cache(self._engine, relation.exact(), storageLevel)
            self._cached = cache, relation
            if not _is_as_quick_as_a_cache(relation.plan):
                self._bound = relation.like(External("cache", cache, cache.plan.output))
                vars(self).pop("rdd", None)
        return self

    def unpersist(self, blocking: bool = False) -> Self:
        if self._cached:
            (cache, self._bound), self._cached = self._cached, None
            cache.release(blocking)
        return self

    def checkpoint(self, eager: bool = True) -> Self:
        """The same rows, read from the context's checkpoint folder and no longer computed."""
        if self._engine.context.getCheckpointDir() is None:
            raise core.no_checkpoint_folder()
        return self._checkpointed(eager, None)

    def localCheckpoint(self, eager: bool = True, storageLevel: StorageLevel | None = None) -> Self:
        """Like `checkpoint`, but in scratch files."""
        return self._checkpointed(eager, storageLevel or StorageLevel.MEMORY_AND_DISK)

    def _checkpointed(self, eager: bool, local: StorageLevel | None) -> Self:
        relation = self._relation
        rows = _Checkpoint(self._engine, plan := relation.exact(), local)
        if eager:
            with own_errors(), consistent_reads():
                rows(self._engine.context)
        return self._derive(lambda _: relation.like(External("checkpoint", rows, plan.output)))
