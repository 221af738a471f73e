"""An application: its settings, its executors, and the way to run jobs on them."""

from __future__ import annotations

import atexit
import getpass
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

from sqlrdd import __version__
from sqlrdd.errors import core as errors
from sqlrdd.rdd import properties, status
from sqlrdd.rdd.accumulators import Accumulator, AccumulatorParam, AddingAccumulatorParam
from sqlrdd.rdd.added_files import AddedFiles
from sqlrdd.rdd.blocks import Persisted
from sqlrdd.rdd.broadcast import Broadcast
from sqlrdd.rdd.conf import SUBMITTED, SparkConf, awaits_deployment
from sqlrdd.rdd.dependencies import ShuffleDependency, ShuffleStatistics, StageWork
from sqlrdd.rdd.deployment import deployment_for
from sqlrdd.rdd.driver import Driver
from sqlrdd.rdd.files import PathLike, any_path
from sqlrdd.rdd.properties import JobProperties, local_properties
from sqlrdd.rdd.rdd import RDD
from sqlrdd.rdd.sources import Sources
from sqlrdd.rdd.storage import StorageLevel
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.settings import core as settings
from sqlrdd.storage import access, filesystem

_LOG_LEVELS = ("ALL", "DEBUG", "ERROR", "FATAL", "INFO", "OFF", "TRACE", "WARN")


class SparkContext(Sources, JobProperties):
    """One may run at a time. `batchSize` and `serializer` tune how PySpark talks to its JVM, and change no result."""

    version = __version__
    uiWebUrl = None
    resources: ClassVar[Mapping[str, Any]] = {}

    _active_spark_context: ClassVar[SparkContext | None] = None
    _creating: ClassVar[threading.RLock] = threading.RLock()

    def __init__(
        self,
        master: str | None = None,
        appName: str | None = None,
        sparkHome: str | None = None,
        pyFiles: Sequence[str] | None = None,
        environment: Mapping[str, str] | None = None,
        batchSize: int = 0,
        serializer: object = None,
        conf: SparkConf | None = None,
    ) -> None:
        self._conf = SparkConf(loadDefaults=conf is None).setAll(conf.getAll() if conf else [])
        self.master = master or self._conf.get("spark.master") or os.environ.get("MASTER") or "local[*]"
        self.appName = appName or self._conf.get("spark.app.name", "sqlrdd")
        self.sparkHome = sparkHome or self._conf.get("spark.home")
        self.startTime = int(time.time() * 1000)
        self.applicationId = f"{'ray' if self.master.startswith('ray') else 'local'}-{self.startTime}"
        self._conf.setMaster(self.master).setAppName(self.appName).set("spark.app.id", self.applicationId)
        self._conf.setExecutorEnv(pairs=(environment or {}).items())
        with SparkContext._creating:
            if TaskContext.get():
                raise errors.only_in_driver("A SparkContext")
            if running := SparkContext._active_spark_context:
                raise errors.context_exists(repr(running))
            self._start(dict(self._conf.getAll()), pyFiles or ())

    def _start(self, conf: Mapping[str, str], python_files: Sequence[str]) -> None:
        if awaits_deployment(conf):
            raise errors.driver_cannot_move()
        access.begin(conf)
        self.configured_parallelism = settings.DEFAULT_PARALLELISM.read(conf)
        deployment = deployment_for(self.master, conf)
        self.executors, self.on_cluster = deployment.policy.slots, deployment.on_cluster
        self.defaultParallelism = self.configured_parallelism or self.executors
        self.defaultMinPartitions = min(self.defaultParallelism, 2)
        self.new_stage_id, self.new_rdd_id = count().__next__, count().__next__
        self.awaiting_checkpoint: weakref.WeakSet[RDD[Any]] = weakref.WeakSet()
        self.create_data_frame: Callable[..., Any] | None = None
        self._checkpoint_folder: str | None = None
        self._driver = Driver(deployment, self.applicationId)
        application = self._driver.application
        self.task_memory, self.cache_budget = application.task_memory, application.cache_budget
        self.cache_directory = Path(application.cache_directory)
        self._added, self._process = AddedFiles(application.files_directory), os.getpid()
        properties.reset_local_properties()
        SparkContext._active_spark_context = self
        self.when_stopped: list[Callable[[], None]] = []
        atexit.register(self.stop)
        try:
            for path in settings.FILES.read(conf):
                self.addFile(path)
            for path in settings.ARCHIVES.read(conf):
                self.addArchive(path)
            for path in (*settings.PYTHON_FILES.read(conf), *python_files):
                self.addPyFile(path)
            if folder := settings.CHECKPOINT_DIR.read(conf):
                self.setCheckpointDir(folder)
        except BaseException:
            self.stop()
            raise

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> SparkContext:
        with SparkContext._creating:
            return SparkContext._active_spark_context or cls(conf=conf)

    @property
    def is_stopped(self) -> bool:
        return self._driver.stopped

    def stop(self) -> None:
        """Cancel the jobs, end the executors and delete the scratch files."""
        if os.getpid() == self._process and not self.is_stopped:  # A forked child has no right to them.
            atexit.unregister(self.stop)
            SparkContext._active_spark_context = None
            self._added.close()
            self._driver.stop()
            for finish in self.when_stopped:
                finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    def __reduce__(self) -> NoReturn:
        raise errors.only_in_driver("A SparkContext")

    # Jobs

    def runJob[T, U](
        self,
        rdd: RDD[T],
        partitionFunc: Callable[[Iterator[T]], Iterable[U]],
        partitions: Sequence[int] | None = None,
        allowLocal: bool = False,
        *,
        in_driver: bool = False,
        pinned: bool = False,
    ) -> list[U]:
        """What `partitionFunc` makes of each partition, end to end. As in PySpark, `allowLocal` does nothing.

        A job `in_driver` is too small to be worth sending, and a `pinned` one cannot be sent.
        """
        how = {"in_driver": in_driver, "pinned": pinned}
        if rdd.reentrant:
            return self._run(rdd, partial(_listed, partitionFunc), partitions, **how)
        return self._run(rdd.mapPartitions(partitionFunc), _all_records, partitions, **how)

    def collect[T](
        self,
        rdd: RDD[T],
        partitions: Sequence[int] | None = None,
        *,
        has_effects: bool = False,
        seconds: float | None = None,
    ) -> list[T]:
        """With `seconds`, only the records of the partitions that are done by then."""
        return self._run(rdd, _all_records, partitions, in_driver=False, has_effects=has_effects, seconds=seconds)

    def _run[U](
        self,
        rdd: RDD[Any],
        action: Callable[[Iterator[Any], TaskContext], list[U]],
        partitions: Sequence[int] | None,
        **how: Any,
    ) -> list[U]:
        if rdd.context is not self:
            raise errors.context_stopped()
        existing = range(rdd.getNumPartitions())
        wanted = existing if partitions is None else list(partitions)
        if wanted is not existing and not all(partition in existing for partition in wanted):
            raise errors.invalid_argument("partitions", partitions, f"numbers below {len(existing)}")
        work = StageWork(rdd, wanted if wanted is existing else list(dict.fromkeys(wanted)), action)
        results = self._driver.run(work, local_properties(), **how)
        if self.awaiting_checkpoint:
            self._write_checkpoints(rdd)
        records: list[U] = []
        for partition in wanted:
            records += results.get(partition, ())
        return records

    def run_map_stage(self, shuffle: ShuffleDependency, in_driver: bool = False) -> ShuffleStatistics:
        outputs = self._driver.run(shuffle.stage, local_properties(), in_driver=in_driver).values()
        return ShuffleStatistics.of(list(outputs), shuffle.reducers)

    def release_shuffle(self, shuffle: ShuffleDependency) -> None:
        self._driver.release(shuffle.id)

    def start_executors(self, preload: Sequence[str] = ()) -> None:
        self._driver.start_executors(preload)

    def cancelJobGroup(self, groupId: str) -> None:
        self._driver.cancel(lambda job: job.properties.get(properties.JOB_GROUP) == groupId, f"with group {groupId}")

    def cancelJobsWithTag(self, tag: str) -> None:
        self._driver.cancel(lambda job: tag in properties.tags_in(job.properties), f"by its tag {tag}")

    def cancelAllJobs(self) -> None:
        self._driver.cancel(lambda job: True, "with all the others")

    def statusTracker(self) -> status.StatusTracker:
        return self._driver.bus.tracker

    def addSparkListener(self, listener: status.SparkListener) -> None:
        self._driver.bus.add(listener)

    def removeSparkListener(self, listener: status.SparkListener) -> None:
        self._driver.bus.remove(listener)

    # Shared values and files

    def broadcast[T](self, value: T) -> Broadcast[T]:
        return Broadcast(value, self.scratch_folder)

    def accumulator[T](self, value: T, accum_param: AccumulatorParam[T] | None = None) -> Accumulator[T]:
        if accum_param is None and not isinstance(value, int | float | complex):
            raise errors.wrong_argument_type("value", value, "a number, unless there is an `accum_param`")
        return Accumulator(value, accum_param or AddingAccumulatorParam(type(value)()))

    def addFile(self, path: PathLike, recursive: bool = False) -> None:
        """Tasks find a copy at `SparkFiles.get(name)`."""
        self._added.add_file(path, recursive)

    def addPyFile(self, path: PathLike) -> None:
        """Make a module, a package or a zip of them importable, here and in tasks."""
        self._added.add_python(path)
        self._driver.added_modules += 1

    def addArchive(self, path: PathLike) -> None:
        """Tasks find it unpacked at `SparkFiles.get(name)`."""
        self._added.add_archive(path)

    @property
    def listFiles(self) -> list[str]:
        return [f"file:{path}" for path in self._added.files.values()]

    @property
    def listArchives(self) -> list[str]:
        return [f"file:{path}" for path in self._added.archives.values()]

    # Storage

    @property
    def scratch_folder(self) -> str:
        if self.is_stopped:
            raise errors.context_stopped()
        return self._driver.application.disk

    def open_store(self, rdd: int, level: StorageLevel) -> tuple[Persisted, Callable[[], None]]:
        """Where an RDD's partitions go, and a function that deletes them."""
        if self.is_stopped:
            raise errors.context_stopped()
        return self._driver.store.persist(rdd, level)

    def finish_cleaning(self) -> None:
        """Wait for the deletions and evictions that are under way."""
        self._driver.janitor.catch_up()

    def setCheckpointDir(self, dirName: PathLike) -> None:
        """Checkpoints go in a new folder inside this one, and outlive the application."""
        folder = os.path.join(any_path(dirName), os.urandom(16).hex())
        try:
            filesystem.make_folder(folder)
        except OSError as error:
            raise errors.cannot_write(folder, error) from None
        self._checkpoint_folder = folder

    def getCheckpointDir(self) -> str | None:
        return self._checkpoint_folder and filesystem.uri(self._checkpoint_folder)

    def _write_checkpoints(self, used: RDD[Any]) -> None:
        """Only the last ones in the lineage, since they cut off those before."""
        due = []

        def passable(rdd: RDD[Any]) -> bool:
            if waiting := rdd in self.awaiting_checkpoint:
                due.append(rdd)
            return not waiting

        list(used.ancestry(passable))
        for rdd in due:
            if rdd in self.awaiting_checkpoint:
                self.awaiting_checkpoint.discard(rdd)
                try:
                    rdd.write_checkpoint()
                except BaseException:
                    self.awaiting_checkpoint.add(rdd)
                    raise

    # Settings

    def getConf(self) -> SparkConf:
        return SparkConf(loadDefaults=False).setAll(self._conf.getAll())

    @classmethod
    def setSystemProperty(cls, key: str, value: str) -> None:
        """A setting for the contexts that are created from now on."""
        SUBMITTED[key] = value

    @classmethod
    def getSystemProperty(cls, key: str) -> str | None:
        return SUBMITTED.get(key)

    def setLogLevel(self, logLevel: str) -> None:
        """sqlrdd keeps no log, so every level gives the same output."""
        if logLevel.upper() not in _LOG_LEVELS:
            raise errors.invalid_argument("logLevel", logLevel, f"one of {', '.join(_LOG_LEVELS)}")

    def sparkUser(self) -> str:
        return os.environ.get("SPARK_USER") or getpass.getuser()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise errors.no_such_member("SparkContext", name)


def _listed[U](func: Callable[[Iterator[Any]], Iterable[U]], records: Iterator[Any], task: TaskContext) -> list[U]:
    return list(func(records))


def _all_records[U](records: Iterator[U], task: TaskContext) -> list[U]:
    return list(records)
