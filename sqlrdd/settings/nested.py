"""Settings for arrays and maps, and for the text that holds them."""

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
OMITS_NULLS = Setting(
    "spark.sql.jsonGenerator.ignoreNullFields", "true", flag, "Whether written JSON leaves out fields that are NULL."
)
CORRUPT_COLUMN = Setting(
    "spark.sql.columnNameOfCorruptRecord",
    "_corrupt_record",
    str,
    "The column that gets malformed JSON and CSV records.",
)
INSERTS_BEFORE_LAST = Setting(
    "spark.sql.legacy.negativeIndexInArrayInsert",
    "false",
    flag,
    "Whether `array_insert` at -1 puts the value before the last element, as in Spark 3.4.",
)
