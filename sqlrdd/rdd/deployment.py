"""The master and the settings, read and checked once."""

from __future__ import annotations

import importlib.util
import pickle
import re
from collections.abc import Sequence

from sqlrdd.errors import core as errors
from sqlrdd.executors.backend import Pool
from sqlrdd.executors.machine import usable_cores
from sqlrdd.executors.pool import LocalPool
from sqlrdd.executors.scratch import Scratch
from sqlrdd.rdd.application import Application
from sqlrdd.rdd.blocks import BlockStore
from sqlrdd.rdd.dependencies import StageWork
from sqlrdd.rdd.file_store import FileStore
from sqlrdd.rdd.jobs import plan_of
from sqlrdd.rdd.serialization import Parcel
from sqlrdd.rdd.threads import Background
from sqlrdd.rdd.worker import Briefing
from sqlrdd.scheduler.messages import StagePlan
from sqlrdd.scheduler.state import Policy
from sqlrdd.settings import core as settings
from sqlrdd.settings.setting import Conf

EXECUTOR_ENVIRONMENT = "spark.executorEnv."
PRELOADED = ("cloudpickle", "sqlrdd.rdd.context")

_MAX_EXECUTORS = 1024
_DEFAULT_TASK_FAILURES = 4
_HEARTBEATS_PER_TIMEOUT = 4


class Deployment:
    """Executors and blocks on this machine. Every `tick` seconds, the scheduler is told the time."""

    on_cluster = False

    def __init__(self, master: str, conf: Conf, executors: int, failures: int | None = None) -> None:
        failures = failures or settings.MAX_TASK_FAILURES.read(conf)
        self.policy = Policy(
            slots=executors,
            max_task_failures=failures or (1 if master in ("local", "local[1]") else _DEFAULT_TASK_FAILURES),
            max_task_crashes=failures or _DEFAULT_TASK_FAILURES,
            max_stage_attempts=settings.MAX_STAGE_ATTEMPTS.read(conf),
            executor_timeout=settings.EXECUTOR_TIMEOUT.read(conf),
            outputs_outlive_executors=not self.on_cluster,
            exclude_on_failure=settings.EXCLUDE_ON_FAILURE.read(conf),
            speculation=settings.SPECULATION.read(conf),
            speculation_quantile=settings.SPECULATION_QUANTILE.read(conf),
            speculation_multiplier=settings.SPECULATION_MULTIPLIER.read(conf),
            speculation_min_runtime=settings.SPECULATION_MIN_RUNTIME.read(conf),
        )
        self.memory = settings.MEMORY.read(conf)
        self.max_result_size = settings.MAX_RESULT_SIZE.read(conf)
        self._heartbeat = min(
            settings.HEARTBEAT_INTERVAL.read(conf), self.policy.executor_timeout / _HEARTBEATS_PER_TIMEOUT
        )
        speculation = settings.SPECULATION_INTERVAL.read(conf)
        self.tick = min(self._heartbeat, speculation) if self.policy.speculation else self._heartbeat
        self._local_dir = settings.LOCAL_DIR.read(conf).partition(",")[0]
        self._environment = {
            key.removeprefix(EXECUTOR_ENVIRONMENT): value
            for key, value in conf.items()
            if key.startswith(EXECUTOR_ENVIRONMENT)
        }

    def claim_scratch(self) -> Scratch:
        try:
            return Scratch(self._local_dir)
        except OSError as error:
            self.close()
            raise errors.no_scratch_space(error) from None

    def start_pool(self, scratch: Scratch, preload: Sequence[str]) -> Pool:
        return LocalPool(
            self.policy.slots,
            "sqlrdd.rdd.worker:Worker",
            preload=[*PRELOADED, *preload],
            environment=self._environment,
            scratch=scratch,
            heartbeat=self._heartbeat,
        )

    def block_store(self, application: Application, janitor: Background) -> BlockStore:
        return FileStore(application, janitor)

    def may_run_in_driver(self, work: StageWork) -> bool:
        return True

    def plan_of(self, work: StageWork) -> StagePlan:
        return plan_of(work)

    def pack(self, briefing: Briefing, work: StageWork) -> object:
        """Once, for all the executors that will get it."""
        return Parcel(pickle.dumps(briefing), briefing.application.disk)

    def close(self) -> None:
        """The application has ended."""


def deployment_for(master: str, conf: Conf) -> Deployment:
    if names_ray(master):
        from sqlrdd.rdd.cluster import RayDeployment

        return RayDeployment(master, conf)
    return Deployment(master, conf, *_parse_master(master))


def names_ray(master: str) -> bool:
    """If it does, Ray can be imported. The masters of other cluster managers are refused."""
    if re.match(r"yarn(-client|-cluster)?$|(mesos|spark|k8s)://", master):
        raise errors.other_cluster_manager(master)
    if not re.fullmatch(r"ray(://(\[[0-9a-fA-F:]+\]|[\w.-]+):\d{1,5}/?)?", master):
        return False
    if not importlib.util.find_spec("ray"):
        raise errors.ray_not_installed()
    return True


def _parse_master(master: str) -> tuple[int, int | None]:
    """The number of executors, and of failures that a task may have if the master says."""
    local = re.fullmatch(r"local(?:\[\s*(\*|[1-9]\d*)\s*(?:,\s*([1-9]\d*)\s*)?\])?", master)
    if not local:
        raise errors.invalid_master(master)
    executors = usable_cores() if local[1] == "*" else int(local[1] or 1)
    if executors > _MAX_EXECUTORS:
        raise errors.invalid_argument("master", master, f"at most local[{_MAX_EXECUTORS}]")
    return executors, int(local[2]) if local[2] else None
