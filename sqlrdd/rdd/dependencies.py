"""How an RDD's partitions depend on those of its parents, and the stages that shuffles cut a lineage into."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlrdd.rdd.serialization import Parcel
from sqlrdd.rdd.shuffle_files import Block

if TYPE_CHECKING:
    from sqlrdd.rdd.rdd import RDD
    from sqlrdd.rdd.task_context import TaskContext

__all__ = [
    "Block",
    "Dependency",
    "NarrowDependency",
    "OneToOneDependency",
    "ShuffleDependency",
    "ShuffleStatistics",
    "StageWork",
    "narrow_lineage",
]


class Dependency:
    rdd: RDD[Any]


class NarrowDependency(Dependency):
    """The parent is computed in the same task as its child."""

    def __init__(self, rdd: RDD[Any]) -> None:
        self.rdd = rdd


class OneToOneDependency(NarrowDependency):
    """Partition i reads the parent's partition i."""


class ShuffleDependency(Dependency):
    """The parent runs first, as a map stage in which `write` turns each partition into blocks for the reducers.

    If `checksummed`, damaged blocks are noticed, and so is a rerun map task that writes other bytes; otherwise only
    one that sends a reducer another number of rows. A `pool_only` map stage never runs in the driver.
    """

    def __init__(
        self,
        rdd: RDD[Any],
        reducers: int,
        write: Callable[[Iterator[Any], TaskContext], Iterable[Block]],
        *,
        checksummed: bool = False,
        pool_only: bool = False,
    ) -> None:
        self.rdd, self.reducers, self.maps = rdd, reducers, rdd.getNumPartitions()
        self.stage = StageWork(rdd, range(self.maps), write, reducers, checksummed=checksummed, pool_only=pool_only)
        self.id = self.stage.id

    def __getstate__(self) -> dict[str, int]:
        return {"id": self.id, "reducers": self.reducers, "maps": self.maps}


class ShuffleStatistics(NamedTuple):
    """One total per reducer."""

    rows: list[int]
    bytes: list[int]


class StageWork:
    """What the tasks of a stage do: give a partition of `rdd` to `action`.

    A map stage has `reducers`, and its action yields blocks. A result stage's action returns the task's result.
    """

    def __init__(
        self,
        rdd: RDD[Any],
        partitions: Sequence[int],
        action: Callable[[Iterator[Any], TaskContext], Any],
        reducers: int | None = None,
        *,
        checksummed: bool = False,
        pool_only: bool = False,
    ) -> None:
        self.id = rdd.context.new_stage_id()
        self.rdd, self.partitions, self.action = rdd, partitions, action
        self.reducers, self.checksummed, self.pool_only = reducers, checksummed, pool_only
        self.submitted = False
        self._parents: list[StageWork] | None = None
        self._shipped: Parcel | None = None

    @property
    def parents(self) -> list[StageWork]:
        """Fixed at first use, since the scheduler is told only once and a checkpoint may later cut the lineage."""
        if self._parents is None:
            dependencies = (each for rdd in narrow_lineage(self.rdd) for each in rdd.dependencies)
            stages = (each.stage for each in dependencies if isinstance(each, ShuffleDependency))
            self._parents = list(dict.fromkeys(stages))
        return self._parents

    def closure(self) -> Closure:
        return Closure(narrow_lineage(self.rdd), self.action, self.reducers, self.checksummed)

    def shipped(self, folder: str) -> Parcel:
        """The closure as it was first pickled, so that a rerun sees the same variables."""
        self._shipped = self._shipped or Parcel.of(self.closure(), folder)
        return self._shipped


class Closure(NamedTuple):
    """All that a task needs of its stage. `lineage` has parents first, so pickling it does not recurse."""

    lineage: list[RDD[Any]]
    action: Callable[[Iterator[Any], TaskContext], Any]
    reducers: int | None
    checksummed: bool


def narrow_lineage(rdd: RDD[Any]) -> list[RDD[Any]]:
    """The RDDs of the stage that ends with `rdd`, parents first."""
    order: list[RDD[Any]] = []
    seen = {id(rdd)}
    path = [(rdd, iter(rdd.dependencies))]
    while path:
        for dependency in path[-1][1]:
            if not isinstance(dependency, ShuffleDependency) and id(dependency.rdd) not in seen:
                seen.add(id(dependency.rdd))
                path.append((dependency.rdd, iter(dependency.rdd.dependencies)))
                break
        else:
            order.append(path.pop()[0])
    return order
