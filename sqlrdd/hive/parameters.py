"""How Spark fits texts, lists and locations into the parameters of a table in Hive."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sqlrdd.catalog.records import Statistics

Parameters = Mapping[str, str]

STATISTICS = "spark.sql.statistics."
HIVE_COUNTS = "COLUMN_STATS_ACCURATE", "numFiles", "numFilesErasureCoded", "numRows", "rawDataSize", "totalSize"

_LONGEST = 4000


def text_in(parameters: Parameters, key: str) -> str | None:
    if key in parameters or f"{key}.numParts" not in parameters:
        return parameters.get(key)
    return "".join(list_in(parameters, f"{key}.numParts", f"{key}.part"))


def text_as(key: str, text: str) -> dict[str, str]:
    parts = [text[at : at + _LONGEST] for at in range(0, len(text), _LONGEST)]
    return list_as(f"{key}.numParts", f"{key}.part", parts) if len(parts) > 1 else {key: text}


def list_in(parameters: Parameters, count: str, item: str) -> tuple[str, ...]:
    return tuple(parameters[f"{item}.{at}"] for at in range(int(parameters.get(count, 0))))


def list_as(count: str, item: str, values: Sequence[str]) -> dict[str, str]:
    return {count: str(len(values)), **{f"{item}.{at}": value for at, value in enumerate(values)}} if values else {}


def statistics_in(parameters: Parameters) -> Statistics | None:
    size, rows = (parameters.get(STATISTICS + key, "") for key in ("totalSize", "numRows"))
    return Statistics(int(size), int(rows) if rows.isdecimal() else None, {}) if size.isdecimal() else None


def statistics_as(statistics: Statistics) -> dict[str, str]:
    counts = {"totalSize": statistics.bytes, "numRows": statistics.rows}
    return {STATISTICS + key: str(count) for key, count in counts.items() if count is not None}


def without_counts(parameters: Parameters) -> dict[str, str]:
    return {
        key: value for key, value in parameters.items() if key not in HIVE_COUNTS and not key.startswith(STATISTICS)
    }
