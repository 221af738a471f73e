"""Settings that change how a query runs, and never what it answers."""

from __future__ import annotations

from sqlrdd.settings.setting import Setting, byte_size, flag, positive

EXECUTOR_MODULES = ("sqlrdd.engine.query", "llvmlite.binding", "pyarrow.compute")
"""What executors import before they are forked."""


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ValueError("a whole number")
    return int(text)


BROADCAST_THRESHOLD = Setting(
    "spark.sql.autoBroadcastJoinThreshold",
    "128m",
    byte_size,
    "A join side of at most this size is built once and shared by all tasks. -1 shuffles both sides of every join "
    "that has a key.",
)
SHUFFLE_PARTITIONS = Setting(
    "spark.sql.shuffle.partitions", "200", positive, "The most partitions that a shuffle has. Small data gets fewer."
)
OPTIMIZER_ENABLED = Setting(
    "sqlrdd.optimizer.enabled", "true", flag, "False runs each query as written: for finding faults in the optimizer."
)
FUSION_MIN_ROWS = Setting(
    "sqlrdd.fusion.minRows", "4096", _count, "From this many rows up, an expression is compiled into one loop."
)
DRIVER_MAX_ROWS = Setting(
    "sqlrdd.driver.maxRows",
    "100000",
    _count,
    "A stage with less work than this many rows runs in the driver. 0 sends every stage to the executors.",
)
RECURSION_ROW_LIMIT = Setting(
    "spark.sql.cteRecursionRowLimit",
    "1000000",
    lambda text: -1 if text == "-1" else _count(text),
    "A recursive query that gives more rows is taken to have no end, and fails. -1 is no limit.",
)
