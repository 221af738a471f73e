"""How an RDD's partitions depend on those of its parents, and the stages that shuffles cut a lineage into."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlrdd.errors import core as errors
from sqlrdd.rdd.blocks import Block, ShuffleStatistics
from sqlrdd.rdd.serialization import Parcel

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
    "check_combinable",
    "narrow_lineage",
    "shuffles_read",
]


class Dependency:
    rdd: RDD[Any]


class NarrowDependency(Dependency):
    """The parent is computed in the same task as its child."""

    def __init__(self, rdd: RDD[Any]) -> None:
        self.rdd = rdd.seal()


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
        self.rdd, self.partitions, self.action = rdd.seal(), partitions, action
        self.reducers, self.checksummed, self.pool_only = reducers, checksummed, pool_only
        self.submitted = False
        self._shipped: Parcel | None = None

    @cached_property
    def lineage(self) -> list[RDD[Any]]:
        """Fixed at first use, since the scheduler is told only once and a checkpoint may later cut it."""
        return narrow_lineage(self.rdd)

    @cached_property
    def parents(self) -> list[StageWork]:
        return list(dict.fromkeys(shuffle.stage for shuffle in shuffles_read(self.lineage)))

    @property
    def is_barrier(self) -> bool:
        return any(rdd.is_barrier for rdd in self.lineage)

    def check_barrier(self, executors: int) -> None:
        """Tasks that wait for one that cannot start would wait for ever."""
        for rdd in self.lineage:
            if rdd.is_barrier and not rdd.getNumPartitions() == len(self.partitions) <= executors:
                raise errors.barrier_impossible(rdd.getNumPartitions(), len(self.partitions), executors)

    def closure(self) -> Closure:
        return Closure(self.lineage, self.action, self.reducers, self.checksummed)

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


def check_combinable(first: RDD[Any], *others: Any) -> None:
    for other in others:
        if not hasattr(other, "rdd_id"):
            raise errors.wrong_argument_type("other", other, "an RDD")
        if other.context is not first.context:
            raise errors.context_stopped()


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


def shuffles_read(lineage: Iterable[RDD[Any]]) -> Iterator[ShuffleDependency]:
    return (each for rdd in lineage for each in rdd.dependencies if isinstance(each, ShuffleDependency))
