from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from sqlrdd.errors import core as errors
from sqlrdd.rdd.dependencies import Dependency, NarrowDependency, OneToOneDependency, ShuffleDependency
from sqlrdd.rdd.task_context import TaskContext

if TYPE_CHECKING:
    from sqlrdd.rdd.context import SparkContext

T = TypeVar("T")
U = TypeVar("U")


class RDD(Generic[T]):
    reentrant: ClassVar[bool] = False

    def __init__(self, context: SparkContext, dependencies: Sequence[Dependency], partitions: int) -> None:
        self._context: SparkContext | None = context
        self.dependencies = dependencies
        self._partition_count = partitions
        self.rdd_id = context.new_rdd_id()
        self._name: str | None = None
        self.stored_by: dict[int, int] = {}

    def compute(self, partition: int, task: TaskContext) -> Iterator[T]:
        raise NotImplementedError

    def iterator(self, partition: int, task: TaskContext) -> Iterator[T]:
        return self.compute(partition, task)

    @property
    def context(self) -> SparkContext:
        if self._context is None:
            raise errors.only_in_driver("An RDD")
        return self._context

    def getNumPartitions(self) -> int:
        return self._partition_count

    def label(self) -> str:
        return self._name or type(self).__name__

    def setName(self, name: str) -> Self:
        self._name = name
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_context": None, "stored_by": None}

    def mapPartitionsWithIndex(self, f: Callable[[int, Iterator[T]], Iterable[U]]) -> RDD[U]:
        return DerivedRDD(self.context, [OneToOneDependency(self)], self._partition_count, partial(_step, self, f))

    def mapPartitions(self, f: Callable[[Iterator[T]], Iterable[U]]) -> RDD[U]:
        return self.mapPartitionsWithIndex(lambda _, records: f(records))

    def map(self, f: Callable[[T], U]) -> RDD[U]:
        return self.mapPartitions(partial(map, f))

    def collect(self) -> list[T]:
        return self.context.runJob(self, list)

    def take(self, num: int) -> list[T]:
        from itertools import islice

        taken: list[T] = []
        for partition in range(self._partition_count):
            if len(taken) < num:
                taken += self.context.runJob(self, lambda records: islice(records, num), [partition])
        return taken[:num]

    def toDebugString(self) -> bytes:
        lines, unvisited = [], [(self, 0)]
        while unvisited:
            rdd, depth = unvisited.pop()
            lines.append(f"{'   ' * depth}({rdd.getNumPartitions()}) {rdd.label()}")
            unvisited += [(each.rdd, depth + isinstance(each, ShuffleDependency)) for each in rdd.dependencies]
        return "\n".join(lines).encode()


class DerivedRDD(RDD[T]):
    def __init__(
        self,
        context: SparkContext,
        dependencies: Sequence[Dependency],
        partitions: int,
        compute: Callable[[int, TaskContext], Iterable[T]],
    ) -> None:
        super().__init__(context, dependencies, partitions)
        self._compute = compute

    def compute(self, partition: int, task: TaskContext) -> Iterator[T]:
        return iter(self._compute(partition, task))


def _step(parent: RDD[Any], f: Any, partition: int, task: TaskContext) -> Any:
    return f(partition, parent.iterator(partition, task))


def union(context: SparkContext, rdds: Sequence[RDD[T]]) -> RDD[T]:
    parts = [(rdd, partition) for rdd in rdds for partition in range(rdd.getNumPartitions())]
    dependencies = [NarrowDependency(rdd) for rdd in rdds]
    return DerivedRDD(context, dependencies, len(parts), lambda p, task: parts[p][0].iterator(parts[p][1], task))
