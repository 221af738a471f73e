"""Intervals as text: `1 day 2 hours`, `1 02:00` and `INTERVAL '1 02:00' DAY TO MINUTE`."""

from __future__ import annotations

import re

from sqlrdd.builtins.datetimes.periods import fits_period, parts_of_period, period_of
from sqlrdd.datatypes import DayTimeInterval, Interval, YearMonthInterval

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

UNIT_SIZES = {"year": 12, "month": 1, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
"""The units that an interval type can name, largest first, in months or microseconds."""

_ORDER = list(UNIT_SIZES)
_SEPARATORS = {"month": "-", "hour": " ", "minute": ":", "second": ":"}
_COUNTED_UNITS = {unit: (unit, size) for unit, size in UNIT_SIZES.items()} | {
    "week": ("day", 7 * DAY),
    "millisecond": ("second", 1000),
    "microsecond": ("second", 1),
}


def is_unit(word: str) -> bool:
    return word.lower().removesuffix("s") in _COUNTED_UNITS


def interval_type(start: str, end: str) -> Interval | None:
    for kind, units in ((YearMonthInterval, _ORDER[:2]), (DayTimeInterval, _ORDER[2:])):
        if start in units and end in units[units.index(start) :]:
            return kind(start, end)
    return None


def _later_units(type: Interval) -> list[tuple[str, int]]:
    """Each unit of `type` after the first, and how many of it make the one before."""
    positions = range(_ORDER.index(type.start) + 1, _ORDER.index(type.end) + 1)
    return [(_ORDER[at], UNIT_SIZES[_ORDER[at - 1]] // UNIT_SIZES[_ORDER[at]]) for at in positions]


def _fitted(value: int, type: Interval) -> int | None:
    assert type.bounds is not None
    return value if type.bounds[0] <= value <= type.bounds[1] else None


def microseconds_of(fraction: str | None) -> int:
    """The digits after a second's decimal point, cut at six."""
    return int((fraction or "")[:6].ljust(6, "0"))


def _counted_units(text: str) -> dict[str, int] | None:
    """The months or microseconds that `2 weeks -1.5 seconds` gives in each unit."""
    words = re.sub(r"([+-])\s+", r"\1", text.lower()).split()
    words = words[1:] if words[:1] == ["interval"] else words
    if not words or len(words) % 2:
        return None
    totals: dict[str, int] = {}
    for amount, word in zip(words[::2], words[1::2], strict=True):
        number = re.fullmatch(r"([+-]?)(?=\.?\d)(\d{0,19})(?:\.(\d{0,9}))?", amount, re.ASCII)
        if not number or not is_unit(word):
            return None
        unit, size = _COUNTED_UNITS[word.removesuffix("s")]
        if number[3] and size != SECOND:
            return None
        count = int(number[2] or 0) * size + microseconds_of(number[3])
        totals[unit] = totals.get(unit, 0) + (-count if number[1] == "-" else count)
    return totals


def read_counted_units(text: str) -> tuple[int, Interval] | None:
    """`2 weeks -1.5 seconds`. The units that it uses decide its type."""
    if not (used := _counted_units(text)):
        return None
    total, type = sum(used.values()), interval_type(min(used, key=_ORDER.index), max(used, key=_ORDER.index))
    return (total, type) if type and _fitted(total, type) is not None else None


def read_fields(text: str, type: Interval, negated: bool = False) -> int | None:
    """`-1 02:03`, with one field for each unit of `type`."""
    later = _later_units(type)
    fields = "".join(rf"{_SEPARATORS[unit]}(\d\d?)" for unit, _ in later)
    fraction = r"(?:\.(\d{1,9}))?" if type.end == "second" else "()"
    if not (found := re.fullmatch(rf"([+-]?)(\d{{1,19}}){fields}{fraction}", text.strip(), re.ASCII)):
        return None
    sign, first, *others, digits = found.groups()
    total = int(first) * UNIT_SIZES[type.start] + microseconds_of(digits)
    for field, (unit, limit) in zip(others, later, strict=True):
        if int(field) >= limit:
            return None
        total += int(field) * UNIT_SIZES[unit]
    return _fitted(-total if (sign == "-") != negated else total, type)


def read_interval(text: str, type: Interval) -> int | None:
    """What a cast accepts: the fields alone, or a whole literal of exactly this type."""
    units = str(type).removeprefix("interval ").replace(" ", r"\s+")
    if literal := re.fullmatch(rf"interval\s+([+-]?)'([^']*)'\s+{units}", text.strip(), re.IGNORECASE):
        return read_fields(literal[2], type, negated=literal[1] == "-")
    return read_fields(text, type)


def write_interval(value: int, type: Interval) -> str:
    first, rest = divmod(abs(value), UNIT_SIZES[type.start])
    text = f"{first}" if type.start in ("year", "month", "day") else f"{first:02}"
    for unit, _ in _later_units(type):
        field, rest = divmod(rest, UNIT_SIZES[unit])
        text += f"-{field}" if unit == "month" else f"{_SEPARATORS[unit]}{field:02}"
    if rest and type.end == "second":
        text += f".{rest:06}".rstrip("0")
    return f"INTERVAL '{'-' * (value < 0)}{text}' {type.sql.removeprefix('INTERVAL ')}"


def read_period(text: str) -> int | None:
    if not (used := _counted_units(text)):
        return None
    parts = used.pop("year", 0) + used.pop("month", 0), used.pop("day", 0) // DAY, sum(used.values())
    return period_of(*parts) if fits_period(*parts) else None


def write_period(period: int) -> str:
    months, days, micros = parts_of_period(period)
    amounts = {
        "years": (months, abs(months) // 12),
        "months": (months, abs(months) % 12),
        "days": (days, abs(days)),
        "hours": (micros, abs(micros) // HOUR),
        "minutes": (micros, abs(micros) % HOUR // MINUTE),
        "seconds": (micros, f"{abs(micros) % MINUTE // SECOND}.{abs(micros) % SECOND:06}".rstrip("0").rstrip(".")),
    }
    words = [f"{'-' * (part < 0)}{count} {unit}" for unit, (part, count) in amounts.items() if str(count) != "0"]
    return " ".join(words) or "0 seconds"
