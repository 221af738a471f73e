"""Settings that change what a query means."""

from __future__ import annotations

import os
import re
from datetime import timedelta, timezone, tzinfo
from functools import lru_cache

from sqlrdd.settings.setting import Setting, flag, positive

_OFFSET = re.compile(r"(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?([0-5]\d|(?<=:)\d$)(?::?([0-5]\d))?)?")
_JAVA_NAMES = """
    ACT=Australia/Darwin AET=Australia/Sydney AGT=America/Argentina/Buenos_Aires ART=Africa/Cairo AST=America/Anchorage
    BET=America/Sao_Paulo BST=Asia/Dhaka CAT=Africa/Harare CNT=America/St_Johns CST=America/Chicago CTT=Asia/Shanghai
    EAT=Africa/Addis_Ababa ECT=Europe/Paris EST=-05:00 HST=-10:00 IET=America/Indiana/Indianapolis IST=Asia/Kolkata
    JST=Asia/Tokyo MIT=Pacific/Apia MST=-07:00 NET=Asia/Yerevan NST=Pacific/Auckland PLT=Asia/Karachi
    PNT=America/Phoenix PRT=America/Puerto_Rico PST=America/Los_Angeles SST=Pacific/Guadalcanal VST=Asia/Ho_Chi_Minh
"""
_SHORT_NAMES = dict(pair.split("=") for pair in _JAVA_NAMES.split())
_GREATEST_OFFSET = timedelta(hours=18)


@lru_cache(1024)
def zone_named(name: str) -> tzinfo | None:
    """The zone of a region, such as `Europe/Paris`, or of an offset, such as `+05:30`."""
    name = _SHORT_NAMES.get(name, name)
    if name in ("UTC", "GMT", "UT", "Z", "Etc/UTC"):
        return timezone(timedelta())
    if parts := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(parts[2]), minutes=int(parts[3] or 0), seconds=int(parts[4] or 0))
        return timezone(-offset if parts[1] == "-" else offset) if offset <= _GREATEST_OFFSET else None
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except KeyError, ValueError, OSError:
        return None


def local_zone() -> str:
    name = os.environ.get("TZ", "").removeprefix(":") or os.path.realpath("/etc/localtime")
    name = name.rpartition("zoneinfo/")[2]
    return name if zone_named(name) else "UTC"


def _zone(text: str) -> str:
    if zone_named(text) is None:
        raise ValueError("a time zone, such as UTC, Europe/Paris or +05:30")
    return text


def _limit(text: str) -> int:
    return -1 if text == "-1" else positive(text)


ANSI = Setting(
    "spark.sql.ansi.enabled",
    "true",
    flag,
    "Whether an overflow, a division by zero or a malformed cast is an error. If not, they behave as in Spark 3.",
)
COUNT_OF_NOTHING = Setting("spark.sql.legacy.allowParameterlessCount", "false", flag, "Whether count() gives 0.")
COUNT_OF_TABLE = Setting(
    "spark.sql.legacy.allowStarWithSingleTableIdentifierInCount",
    "false",
    flag,
    "Whether count(t.*) counts the rows with no NULL in t.",
)
DOUBLE_QUOTED_NAMES = Setting(
    "spark.sql.ansi.doubleQuotedIdentifiers", "false", flag, 'Whether "a" is a name in ANSI mode, and not a string.'
)
RAW_STRINGS = Setting(
    "spark.sql.parser.escapedStringLiterals", "false", flag, "Whether a backslash in a string stands for itself."
)
PATTERN_COLUMNS = Setting(
    "spark.sql.parser.quotedRegexColumnNames",
    "false",
    flag,
    "Whether a selected name in backquotes is a regular expression for columns, as in Hive.",
)
GROUP_BY_ALIASES = Setting("spark.sql.groupByAliases", "true", flag, "Whether GROUP BY sees the aliases of SELECT.")
GROUP_BY_ORDINAL = Setting("spark.sql.groupByOrdinal", "true", flag, "Whether GROUP BY 1 means the first column.")
ORDER_BY_ORDINAL = Setting("spark.sql.orderByOrdinal", "true", flag, "Whether ORDER BY 1 means the first column.")
RECURSION_LEVEL_LIMIT = Setting(
    "spark.sql.cteRecursionLevelLimit", "100", _limit, "The most rounds of a recursive WITH, or -1 for any number."
)
TIME_ZONE = Setting(
    "spark.sql.session.timeZone",
    local_zone(),
    _zone,
    "The zone in which timestamps are read from text, shown, and split into fields. By default, the machine's.",
)
