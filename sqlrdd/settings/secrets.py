"""The setting that says which other settings are secret."""

from __future__ import annotations

import re

from sqlrdd.errors.secrets import SPARK_NAMES
from sqlrdd.settings.setting import Setting


def _pattern(text: str) -> str:
    try:
        if re.compile(f"(?:{text.removeprefix('(?i)')})").search(""):
            raise ValueError("a regular expression that does not match every name")
    except re.error:
        raise ValueError("a regular expression, with no flag other than (?i) at its start") from None
    return text


REDACTION = Setting(
    "spark.redaction.regex",
    SPARK_NAMES,
    _pattern,
    "The names of settings, options and properties whose values are never shown. It adds to those that never are.",
)
