"""Settings of user-defined functions."""

from __future__ import annotations

import sys

from sqlrdd.settings.setting import Setting


def _limit(text: str) -> int:
    if not text.removeprefix("-").isdecimal():
        raise ValueError("a whole number")
    return int(text) if int(text) > 0 else sys.maxsize


RECORDS_PER_BATCH = Setting(
    "spark.sql.execution.arrow.maxRecordsPerBatch",
    "10000",
    _limit,
    "The most rows that a pandas or an Arrow function gets at a time, unless it is for a whole group. 0 is no limit.",
)
