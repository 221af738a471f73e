"""The master and the settings, read and checked once."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sqlrdd.errors import core as errors
from sqlrdd.executors.machine import usable_cores
from sqlrdd.executors.pool import LocalPool
from sqlrdd.executors.scratch import Scratch
from sqlrdd.scheduler.state import Policy
from sqlrdd.settings import core as settings
from sqlrdd.settings.setting import Conf

EXECUTOR_ENVIRONMENT = "spark.executorEnv."

_MAX_EXECUTORS = 1024
_DEFAULT_TASK_FAILURES = 4
_HEARTBEATS_PER_TIMEOUT = 4


class Deployment:
    """Times are in seconds. `tick` is how often the scheduler is told the time."""

    def __init__(self, master: str, conf: Conf) -> None:
        executors, failures = _parse_master(master)
        failures = failures or settings.MAX_TASK_FAILURES.read(conf)
        self.policy = Policy(
            slots=executors,
            max_task_failures=failures or (1 if master in ("local", "local[1]") else _DEFAULT_TASK_FAILURES),
            max_task_crashes=failures or _DEFAULT_TASK_FAILURES,
            max_stage_attempts=settings.MAX_STAGE_ATTEMPTS.read(conf),
            executor_timeout=settings.EXECUTOR_TIMEOUT.read(conf),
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
            raise errors.no_scratch_space(error) from None

    def start_pool(self, scratch: Scratch, preload: Sequence[str]) -> LocalPool:
        return LocalPool(
            self.policy.slots,
            "sqlrdd.rdd.worker:Worker",
            preload=["cloudpickle", "sqlrdd.rdd.context", *preload],
            environment=self._environment,
            scratch=scratch,
            heartbeat=self._heartbeat,
        )


def _parse_master(master: str) -> tuple[int, int | None]:
    """The number of executors, and of failures that a task may have if the master says."""
    local = re.fullmatch(r"local(?:\[\s*(\*|[1-9]\d*)\s*(?:,\s*([1-9]\d*)\s*)?\])?", master)
    if not local:
        raise errors.invalid_master(master)
    executors = usable_cores() if local[1] == "*" else int(local[1] or 1)
    if executors > _MAX_EXECUTORS:
        raise errors.invalid_argument("master", master, f"at most local[{_MAX_EXECUTORS}]")
    return executors, int(local[2]) if local[2] else None
