"""What an RDD is: partitions, a way to compute one, dependencies, and perhaps a partitioner and stored copies.

What can be done with one is in the classes that it inherits, a topic to a file.
"""

from __future__ import annotations

import copy
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from sqlrdd.errors import core as errors
from sqlrdd.rdd.actions import Actions
from sqlrdd.rdd.blocks import Persisted
from sqlrdd.rdd.dependencies import Dependency, OneToOneDependency, ShuffleDependency, narrow_lineage, shuffles_read
from sqlrdd.rdd.numeric import Numeric
from sqlrdd.rdd.pairs import Pairs
from sqlrdd.rdd.partitioner import Partitioner
from sqlrdd.rdd.sampling import Sampling
from sqlrdd.rdd.saving import Checkpoint, Saving
from sqlrdd.rdd.serialization import Parcel
from sqlrdd.rdd.shuffle import in_place
from sqlrdd.rdd.storage import StorageLevel
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.rdd.transformations import Transformations
from sqlrdd.storage import filesystem

if TYPE_CHECKING:
    from sqlrdd.rdd.context import SparkContext


type Compute[T] = Callable[[int, TaskContext], Iterable[T]]
Step = Callable[[int, Iterator[Any]], Iterable[Any]]

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_FOR_THE_DRIVER = {"_context", "_link", "_kind", "_origin", "_release_store", "_checkpoint", "partitioner", "stored_by"}


class RDD[T](Transformations, Sampling, Pairs, Actions, Numeric, Saving):
    """A subclass may override `compute`. `partitions` may be a function, so that files are listed only when needed."""

    reentrant = False
    """Whether the actions on it are the engine's own code, which tasks may share without copying."""

    partitioner: Partitioner | None = None
    is_barrier = False
    _context: SparkContext | None = None
    _name: str | None = None
    _store: Persisted | None = None
    _checkpoint: Checkpoint | None = None

    def __init__(
        self,
        context: SparkContext,
        dependencies: Sequence[Dependency],
        partitions: int | Callable[[], int],
        compute: Compute[T] | None = None,
        kind: str | None = None,
    ) -> None:
        self._context, self.dependencies, self._partitions, self._compute = context, dependencies, partitions, compute
        self.rdd_id = context.new_rdd_id()
        self._kind, self._origin = kind or type(self).__name__, _call_site() if kind else ""
        self.stored_by: dict[int, int] = {}

    # For tasks

    def compute(self, partition: int, task: TaskContext) -> Iterator[T]:
        assert self._compute
        return iter(self._compute(partition, task))

    def iterator(self, partition: int, task: TaskContext) -> Iterator[T]:
        if self._store is None:
            return self.compute(partition, task)
        shuffles = shuffles_read(narrow_lineage(self)) if task.revisions else ()
        revision = sum(task.revisions.get(shuffle.id, 0) for shuffle in shuffles)
        return self._store.records(partition, revision, task, partial(self.compute, partition, task))

    def __getstate__(self) -> dict[str, Any]:
        self.getNumPartitions()
        return {name: value for name, value in vars(self).copy().items() if name not in _FOR_THE_DRIVER}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Else pickle would ask `__getattr__` for it, which takes long to refuse."""
        self.__dict__ = state

    # Lineage

    @property
    def context(self) -> SparkContext:
        if self._context is None:
            raise errors.only_in_driver("An RDD")
        return self._context

    ctx = context

    def getNumPartitions(self) -> int:
        if callable(self._partitions):
            self._partitions = self._partitions()
        return self._partitions

    def derive[U](
        self,
        kind: str,
        dependencies: Sequence[Dependency],
        partitions: int,
        compute: Compute[U],
        partitioner: Partitioner | None = None,
    ) -> RDD[U]:
        """A new RDD of the same context."""
        derived = RDD(self.context, dependencies, partitions, compute, kind)
        derived.partitioner = partitioner
        return derived

    def mapPartitionsWithIndex[U](
        self, f: Callable[[int, Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        """What `f` makes of each partition's number and records. Every narrow step of a user's comes down to this."""
        return PipelinedRDD(self, f, preservesPartitioning)

    def seal(self) -> Self:
        """Fix what the RDD computes. Whatever depends on it, stores it or collects it does so first."""
        return self

    def cleanShuffleDependencies(self, blocking: bool = False) -> None:
        """Delete the shuffle files of the lineage, up to any persisted ancestors. A later job makes them again."""
        for rdd in self.ancestry(lambda rdd: rdd is self or not rdd.is_cached):
            for dependency in rdd.dependencies:
                if isinstance(dependency, ShuffleDependency):
                    self.context.release_shuffle(dependency)
        if blocking:
            self.context.finish_cleaning()

    def ancestry(self, passable: Callable[[RDD[Any]], bool]) -> Iterator[RDD[Any]]:
        """This RDD and all before it, without those that are not `passable` and what only they lead to."""
        seen, unvisited = {self.rdd_id}, list[RDD[Any]]([self.seal()])
        while unvisited:
            if passable(rdd := unvisited.pop()):
                yield rdd
                for dependency in rdd.dependencies:
                    if dependency.rdd.rdd_id not in seen:
                        seen.add(dependency.rdd.rdd_id)
                        unvisited.append(dependency.rdd)

    # Persistence

    @property
    def is_cached(self) -> bool:
        return self._store is not None

    def cache(self) -> Self:
        return self.persist()

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> Self:
        """Keep each partition once it has been computed. What is evicted is computed again."""
        if not isinstance(storageLevel, StorageLevel):
            raise errors.invalid_argument("storageLevel", storageLevel, "a StorageLevel")
        if self._store and self._store.level != storageLevel:
            raise errors.storage_level_is_set(str(self._store.level))
        if not self._store and (storageLevel.useMemory or storageLevel.useDisk):
            self._store, release = self.context.open_store(self.seal().rdd_id, storageLevel)
            self._release_store = weakref.finalize(self, release)
        return self

    def unpersist(self, blocking: bool = False) -> Self:
        if self._store:
            self._store, self.stored_by = None, {}
            self._release_store()
            if blocking:
                self.context.finish_cleaning()
        return self

    def getStorageLevel(self) -> StorageLevel:
        return self._store.level if self._store else StorageLevel.NONE

    @property
    def is_checkpointed(self) -> bool:
        """Whether `checkpoint` was called. `isCheckpointed` says whether the files are written."""
        return self._checkpoint is not None and not self._checkpoint.local

    def checkpoint(self) -> None:
        """After the next job that uses this RDD, write it to the checkpoint folder and forget its lineage."""
        if (folder := self.context.getCheckpointDir()) is None:
            raise errors.no_checkpoint_folder()
        self._plan_checkpoint(folder.removeprefix("file:"), local=False)

    def localCheckpoint(self) -> None:
        """Like `checkpoint`, but the files are scratch files. The RDD is also persisted, so it is computed once."""
        if not self._store:
            self.persist(StorageLevel.MEMORY_AND_DISK)
        self._plan_checkpoint(self.context.scratch_folder, local=True)

    def _plan_checkpoint(self, folder: str, *, local: bool) -> None:
        if not self._checkpoint:
            self._checkpoint = Checkpoint(f"{folder}/rdd-{self.rdd_id}", local)
            self.context.awaiting_checkpoint.add(self.seal())

    def write_checkpoint(self) -> None:
        assert self._checkpoint
        if self._checkpoint.local and self.context.on_cluster:
            self._keep_in_cluster()
            self._checkpoint.written = True
        else:
            self._compute, self.dependencies = self._checkpoint.write(self), []

    def _keep_in_cluster(self) -> None:
        """No scratch folder is shared there. A shuffle cuts the lineage for tasks too, and survives a lost node."""
        before = copy.copy(self)
        vars(before).update(vars(self), _checkpoint=None)
        shuffle, self._compute = in_place(before)
        self.dependencies = [shuffle]
        self.context.run_map_stage(shuffle)

    def isCheckpointed(self) -> bool:
        return self._checkpoint is not None and self._checkpoint.written

    def isLocallyCheckpointed(self) -> bool:
        return self._checkpoint is not None and self._checkpoint.local

    def getCheckpointFile(self) -> str | None:
        checkpoint = self._checkpoint
        return filesystem.uri(checkpoint.path) if checkpoint and checkpoint.written and not checkpoint.local else None

    # Description

    def id(self) -> int:
        return self.rdd_id

    def name(self) -> str | None:
        return self._name

    def setName(self, name: str) -> Self:
        self._name = name
        return self

    def label(self) -> str:
        """The name of a stage that ends with this RDD."""
        return self._name or self._origin or self._kind

    def __repr__(self) -> str:
        if self._context is None:
            return f"RDD[{self.rdd_id}]"
        kind = f"{self._kind}[{self.rdd_id}]"
        return " at ".join(filter(None, [f"{self._name} {kind}" if self._name else kind, self._origin]))

    def toDebugString(self) -> bytes:
        """The lineage. Each stage is indented, under its number of partitions; a shared ancestor is expanded once."""
        lines, seen = [], set()
        unvisited: list[tuple[RDD[Any], str, bool]] = [(self.seal(), "", True)]
        while unvisited:
            rdd, indent, ends_stage = unvisited.pop()
            margin = f"{indent[:-2]}{'+-' * bool(indent)}({rdd.getNumPartitions()})" if ends_stage else f"{indent} | "
            notes = [str(rdd.getStorageLevel())] * rdd.is_cached + ["Checkpointed"] * rdd.isCheckpointed()
            lines.append(f"{margin} {rdd!r} [{', '.join(notes)}]")
            if rdd.rdd_id not in seen:
                seen.add(rdd.rdd_id)
                for dependency in reversed(rdd.dependencies):
                    wide = isinstance(dependency, ShuffleDependency)
                    unvisited.append((dependency.rdd, indent + "   " * wide, wide))
        return "\n".join(lines).encode()

    def toDF(self, schema: Any = None, sampleRatio: float | None = None) -> Any:
        """`createDataFrame` of the active SparkSession."""
        if (create := self.context.create_data_frame) is None:
            raise errors.no_session_for_rdd()
        return create(self, schema, sampleRatio)

    def getResourceProfile(self) -> None:
        """Every task has one core, so no RDD has a profile."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise errors.no_such_member("RDD", name)


class PipelinedRDD[T](RDD[T]):
    """A run of a user's steps over one source.

    As in PySpark, the variables that the steps refer to are copied when the RDD is sealed, and not when a step is
    added. Each task then gets its own copy.
    """

    def __init__(self, parent: RDD[Any], step: Step, preserves_partitioning: bool) -> None:
        super().__init__(parent.context, [], parent._partitions, kind="PythonRDD")
        self._link: tuple[RDD[Any], Step] | None = parent, step
        self.partitioner = parent.partitioner if preserves_partitioning else None
        self.is_barrier = parent.is_barrier and isinstance(parent, PipelinedRDD)

    def seal(self) -> Self:
        if self._compute is None and self._link:
            source, step = self._link
            steps = [step]
            while isinstance(source, PipelinedRDD) and source._link and not (source._store or source._checkpoint):
                source, step = source._link
                steps.append(step)
            parcel = Parcel.of(steps[::-1], self.context.scratch_folder)
            self.dependencies, self._compute = [OneToOneDependency(source)], partial(_run_steps, source, parcel)
        return self

    def write_checkpoint(self) -> None:
        super().write_checkpoint()
        self._link = None


def _run_steps(source: RDD[Any], steps: Parcel, partition: int, task: TaskContext) -> Iterator[Any]:
    records = source.iterator(partition, task)
    for step in steps.open():
        records = iter(step(partition, records))
    return records


def _call_site() -> str:
    """The method that the user called, and where."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_back.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    caller = frame.f_back or frame
    return f"{frame.f_code.co_name} at {os.path.basename(caller.f_code.co_filename)}:{caller.f_lineno}"
