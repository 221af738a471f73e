"""Dates and timestamps as text."""

from __future__ import annotations

import re
import time

from sqlrdd.assumptions import only_for_now
from sqlrdd.builtins.datetimes.calendar import days_of, fields_of, month_length
from sqlrdd.builtins.datetimes.zones import offset_at, offset_of_local
from sqlrdd.builtins.text.intervals import DAY, HOUR, MINUTE, SECOND, microseconds_of
from sqlrdd.builtins.text.numbers import BLANKS
from sqlrdd.datatypes import DATE, TIME, TIMESTAMP, DataType
from sqlrdd.settings.sql import zone_named

_DATE = re.compile(r"([+-]?\d{4,7})(?:-(\d\d?)(?:-(\d\d?)([ T].*)?)?)?", re.ASCII | re.DOTALL)
_TIME = re.compile(r"(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?(.*))?)?", re.ASCII | re.DOTALL)
_DAYS_FROM_TODAY = {"today": 0, "tomorrow": 1, "yesterday": -1}


def _read_day(text: str) -> tuple[int, str] | None:
    """The date that `text` starts with, and the rest."""
    if not (found := _DATE.fullmatch(text)):
        return None
    year, month, day = int(found[1]), int(found[2] or 1), int(found[3] or 1)
    exists = 1 <= month <= 12 and 1 <= day <= (28 if day <= 28 else month_length(year, month))
    return (days_of(year, month, day), found[4] or "") if exists else None


def read_date(text: str) -> int | None:
    found = _read_day(text.strip(BLANKS))
    return found and found[0]


def read_timestamp(text: str, zone: str | None) -> int | None:
    """With no `zone`, the time as written, whatever zone the text names."""
    text, day = text.strip(BLANKS), None
    if re.match(r"[+-]?\d{7}", text):  # Only a date has so long a year.
        return None
    if found := _read_day(text):
        day, text = found[0], found[1][1:] if found[1] else "0"
    elif zone is None or not (text.startswith("T") or ":" in text[:3]):
        return None
    if not (clock := _TIME.fullmatch(text.removeprefix("T") if day is None else text)):
        return None
    hour, minute, second = (int(part or 0) for part in clock.groups()[:3])
    named = (clock[5] or "").strip(BLANKS)
    if hour > 23 or minute > 59 or second > 59 or (named and not zone_named(named)):
        return None
    local = hour * HOUR + minute * MINUTE + second * SECOND + microseconds_of(clock[4])
    local += DAY * (_today(time.time_ns() // 1000, named or zone or "UTC") if day is None else day)
    return local if zone is None else local - offset_of_local(local, named or zone)


def read_time(text: str) -> int | None:
    clock = _TIME.fullmatch(text := text.strip(BLANKS).removeprefix("T"))
    return read_timestamp(f"1970-01-01 {text}", None) if clock and clock[2] and not clock[5] else None


def _today(now: int, zone: str) -> int:
    only_for_now()
    return (now + offset_at(now, zone)) // DAY


def is_special(text: str | None) -> bool:
    """Whether it is a word such as `today`, which only a constant can be read as."""
    return (text or "").strip().lower() in (*_DAYS_FROM_TODAY, "now", "epoch")


def read_literal(text: str, type: DataType, zone: str, now: int) -> int | None:
    """The value of `DATE '...'` or `TIMESTAMP '...'`, which may also be a word such as `today`."""
    if type == TIME:
        return read_time(text)
    word, local = text.strip().lower(), None
    if word == "now" and type != DATE:
        only_for_now()
        return now if type == TIMESTAMP else now + offset_at(now, zone)
    if is_special(word):
        local = 0 if word == "epoch" else _today(now, zone) + _DAYS_FROM_TODAY.get(word, 0)
    if local is None:
        value = read_date(text) if type == DATE else read_timestamp(text, zone if type == TIMESTAMP else None)
        assert type.bounds
        return value if value is not None and type.bounds[0] <= value <= type.bounds[1] else None
    if type == DATE or word == "epoch":
        return local
    return local * DAY - (offset_of_local(local * DAY, zone) if type == TIMESTAMP else 0)


def write_date(days: int) -> str:
    year, month, day = fields_of(days)
    return f"{'-' if year < 0 else '+' * (year > 9999)}{abs(year):04}-{month:02}-{day:02}"


def write_timestamp(micros: int, zone: str | None) -> str:
    days, rest = divmod(micros if zone is None else micros + offset_at(micros, zone), DAY)
    clock = f"{rest // HOUR:02}:{rest % HOUR // MINUTE:02}:{rest % MINUTE // SECOND:02}"
    return f"{write_date(days)} {clock}" + (f".{rest % SECOND:06}".rstrip("0") if rest % SECOND else "")
