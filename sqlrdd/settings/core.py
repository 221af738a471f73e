"""Settings of the application, its scheduler and its executors. They are read once, when the context starts."""

from __future__ import annotations

import re

from sqlrdd.settings.setting import Setting, byte_size, flag, positive

_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "": 1, "m": 60, "min": 60, "h": 3600}
_SMALLEST_BUDGET = 1 << 20


def _seconds(text: str) -> float:
    time = re.fullmatch(r"(\d+)\s*(ms|s|min|m|h|)", text.lower())
    if not time or not int(time[1]):
        raise ValueError("a time above zero, such as 100ms, 10s or 2min")
    return int(time[1]) * _SECONDS_PER_UNIT[time[2]]


def _number(text: str) -> float:
    if not re.fullmatch(r"\d+\.?\d*|\.\d+", text):
        raise ValueError("a number, such as 0.9")
    return float(text)


def _budget(text: str) -> int | None:
    if text == "auto":
        return None
    if byte_size(text) < _SMALLEST_BUDGET:
        raise ValueError("auto, or a size of at least 1m, such as 512m or 8g")
    return byte_size(text)


def _process_memory(text: str) -> int | None:
    """As in Spark, a bare number is in MiB."""
    return _budget(f"{text}m" if text.isdecimal() else text)


def _deploy_mode(text: str) -> str:
    if text not in ("client", "cluster"):
        raise ValueError("client or cluster")
    return text


def _optional_count(text: str) -> int | None:
    return None if text == "auto" else positive(text)


def _paths(text: str) -> list[str]:
    return [path.strip() for path in text.split(",") if path.strip()]


MEMORY = Setting("sqlrdd.memory", "auto", _budget, "Memory for all processes and caches; auto is 70% of the machine.")
EXECUTOR_INSTANCES = Setting(
    "spark.executor.instances", "auto", _optional_count, "Executors on Ray; auto takes all the cluster's CPUs."
)
EXECUTOR_CORES = Setting("spark.executor.cores", "1", positive, "CPUs of an executor on Ray. Each is one actor.")
EXECUTOR_MEMORY = Setting(
    "spark.executor.memory",
    "auto",
    _process_memory,
    "Memory of an executor on Ray; auto is its CPUs' share of the node.",
)
MOST_CORES = Setting("spark.cores.max", "auto", _optional_count, "The most CPUs that executors take on Ray.")
START_TIMEOUT = Setting("sqlrdd.ray.startTimeout", "10min", _seconds, "How long a job waits while Ray has no executor.")
DEPLOY_MODE = Setting("spark.submit.deployMode", "client", _deploy_mode, "Where the command runs the driver.")
DRIVER_CORES = Setting("spark.driver.cores", "auto", _optional_count, "CPUs to reserve for a driver in cluster mode.")
DRIVER_MEMORY = Setting(
    "spark.driver.memory", "auto", _process_memory, "Memory to reserve for a driver in cluster mode."
)
SUPERVISE = Setting("spark.driver.supervise", "false", flag, "Start a failed driver again, in cluster mode.")
DRIVER_ATTEMPTS = Setting("sqlrdd.driver.maxAttempts", "10", positive, "How often a supervised driver is started.")
LOCAL_DIR = Setting(
    "spark.local.dir",
    "",
    str,
    "Where scratch files go on disk; by default the temporary folder (/var/tmp if that is in memory).",
)
DEFAULT_PARALLELISM = Setting(
    "spark.default.parallelism", "auto", _optional_count, "Partitions of a new RDD; auto is one per executor."
)
MAX_RESULT_SIZE = Setting("spark.driver.maxResultSize", "1g", byte_size, "The most that a job may return; 0 is any.")
MAX_TASK_FAILURES = Setting(
    "spark.task.maxFailures", "auto", _optional_count, "Failures of a task that end its job; auto is 4, on local[1] 1."
)
MAX_STAGE_ATTEMPTS = Setting(
    "spark.stage.maxConsecutiveAttempts", "4", positive, "Failed attempts in a row at a stage that end its job."
)
HEARTBEAT_INTERVAL = Setting("spark.executor.heartbeatInterval", "10s", _seconds, "How often executors are checked.")
EXECUTOR_TIMEOUT = Setting("spark.network.timeout", "120s", _seconds, "The silence after which an executor is lost.")
EXCLUDE_ON_FAILURE = Setting(
    "spark.excludeOnFailure.enabled", "false", flag, "Keep tasks off the executors on which they failed."
)
SPECULATION = Setting("spark.speculation", "false", flag, "Run a second copy of a slow task.")
SPECULATION_INTERVAL = Setting("spark.speculation.interval", "100ms", _seconds, "How often to look for slow tasks.")
SPECULATION_QUANTILE = Setting(
    "spark.speculation.quantile", "0.9", _number, "The share of a stage that must be done before a task is slow."
)
SPECULATION_MULTIPLIER = Setting(
    "spark.speculation.multiplier", "3", _number, "A slow task has taken this many times the median."
)
SPECULATION_MIN_RUNTIME = Setting(
    "spark.speculation.minTaskRuntime", "100ms", _seconds, "A task that has run for less is never slow."
)
FILES = Setting("spark.files", "", _paths, "Files to add, as by addFile, with commas between them.")
ARCHIVES = Setting("spark.archives", "", _paths, "Archives to add, as by addArchive.")
PYTHON_FILES = Setting("spark.submit.pyFiles", "", _paths, "Modules and zips to add, as by addPyFile.")
CHECKPOINT_DIR = Setting("spark.checkpoint.dir", "", str, "Where checkpoints go, as by setCheckpointDir.")
