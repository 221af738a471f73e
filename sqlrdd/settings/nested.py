"""Settings for arrays and maps."""

from __future__ import annotations

from sqlrdd.settings.setting import Setting, flag


def _last_wins(text: str) -> bool:
    if text.upper() not in ("EXCEPTION", "LAST_WIN"):
        raise ValueError("EXCEPTION or LAST_WIN")
    return text.upper() == "LAST_WIN"


LAST_KEY_WINS = Setting(
    "spark.sql.mapKeyDedupPolicy",
    "EXCEPTION",
    _last_wins,
    "What a map that is given a key twice does: fail, or with LAST_WIN keep the last value.",
)
SIZE_OF_NULL = Setting(
    "spark.sql.legacy.sizeOfNull", "true", flag, "Whether `size(NULL)` is -1 outside ANSI mode, and not NULL."
)
