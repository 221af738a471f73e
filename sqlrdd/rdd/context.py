from __future__ import annotations

import atexit
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from sqlrdd.rdd.conf import SparkConf
from sqlrdd.rdd.dependencies import ShuffleDependency, ShuffleStatistics, StageWork
from sqlrdd.rdd.deployment import Deployment
from sqlrdd.rdd.driver import Driver
from sqlrdd.rdd.rdd import RDD, DerivedRDD, union
from sqlrdd.rdd.status import SparkListener, StatusTracker
from sqlrdd.rdd.task_context import TaskContext

T = TypeVar("T")
U = TypeVar("U")


class SparkContext:
    _active: ClassVar[SparkContext | None] = None

    def __init__(self, master: str | None = None, appName: str | None = None, conf: SparkConf | None = None) -> None:
        self._conf = SparkConf().setAll(conf.getAll() if conf else [])
        self.master = master or self._conf.get("spark.master") or os.environ.get("MASTER") or "local[*]"
        self.appName = appName or self._conf.get("spark.app.name", "sqlrdd")
        deployment = Deployment(self.master, dict(self._conf.getAll()))
        self.defaultParallelism = deployment.policy.slots
        self._driver = Driver(deployment)
        self.new_stage_id, self.new_rdd_id = count().__next__, count().__next__
        self.task_memory = self._driver.application.task_memory
        self.cache_budget = self._driver.application.cache_budget
        self.cache_directory = Path(self._driver.application.cache_directory)
        atexit.register(self.stop)
        SparkContext._active = self

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> SparkContext:
        return cls._active if cls._active and not cls._active.is_stopped else cls(conf=conf)

    @property
    def is_stopped(self) -> bool:
        return self._driver.stopped

    def stop(self) -> None:
        self._driver.stop()

    def start_executors(self, preload: Sequence[str] = ()) -> None:
        self._driver.start_executors(preload)

    def run_map_stage(self, shuffle: ShuffleDependency, in_driver: bool = False) -> ShuffleStatistics:
        outputs = self._driver.run(shuffle.stage, {}, in_driver=in_driver).values()
        zeros = [0] * shuffle.reducers
        return ShuffleStatistics(
            list(map(sum, zip(zeros, *(output.rows for output in outputs), strict=True))),
            list(map(sum, zip(zeros, *(output.bytes for output in outputs), strict=True))),
        )

    def release_shuffle(self, shuffle: ShuffleDependency) -> None:
        self._driver.release(shuffle.id)

    def runJob(
        self,
        rdd: RDD[T],
        partitionFunc: Callable[[Iterator[T]], Iterable[U]],
        partitions: Sequence[int] | None = None,
        in_driver: bool = False,
    ) -> list[U]:
        wanted = range(rdd.getNumPartitions()) if partitions is None else partitions
        results = self._driver.run(StageWork(rdd, wanted, partial(_listed, partitionFunc)), {}, in_driver=in_driver)
        return list(chain.from_iterable(results[partition] for partition in wanted))

    def parallelize(self, c: Iterable[T], numSlices: int | None = None) -> RDD[T]:
        data, n = list(c), numSlices or self.defaultParallelism
        return DerivedRDD(self, [], n, lambda p, _: data[p * len(data) // n : (p + 1) * len(data) // n])

    def union(self, rdds: Sequence[RDD[T]]) -> RDD[T]:
        return union(self, rdds)

    def statusTracker(self) -> StatusTracker:
        return self._driver.bus.tracker

    def addSparkListener(self, listener: SparkListener) -> None:
        self._driver.bus.add(listener)

    def getConf(self) -> SparkConf:
        return SparkConf().setAll(self._conf.getAll())


def _listed(func: Callable[[Iterator[Any]], Iterable[U]], records: Iterator[Any], task: TaskContext) -> list[U]:
    return list(func(records))
