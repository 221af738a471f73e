"""Between instants and the times that a zone's clocks show, both in microseconds since 1970."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

import numpy as np

from sqlrdd.builtins.datetimes.calendar import DAYS_PER_400_YEARS
from sqlrdd.builtins.text.intervals import DAY, SECOND
from sqlrdd.errors import evaluation
from sqlrdd.kernels.memory import INT64, Array
from sqlrdd.settings.sql import zone_named

_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_CYCLE = DAYS_PER_400_YEARS * DAY  # After it, dates fall on the same weekdays, and so daylight saving repeats.


@lru_cache(maxsize=1024)
def zone_of(name: str) -> tzinfo:
    if zone := zone_named(name):
        return zone
    raise evaluation.unknown_zone(name)


def fixed_offset(zone: str) -> int | None:
    offset = zone_of(zone).utcoffset(None)
    return None if offset is None else offset // _MICROSECOND


def _moment(micros: int) -> datetime:
    """A time that Python can hold, and at which every zone has the same offset as at `micros`."""
    return _EPOCH + _MICROSECOND * (max(micros, -_CYCLE) if micros < 2 * _CYCLE else micros % _CYCLE + _CYCLE)


@lru_cache(maxsize=1 << 16)
def offset_at(instant: int, zone: str) -> int:
    return (_moment(instant).replace(tzinfo=UTC).astimezone(zone_of(zone)).utcoffset() or timedelta()) // _MICROSECOND


@lru_cache(maxsize=1 << 16)
def offset_of_local(local: int, zone: str) -> int:
    """For a time that clocks skip or repeat, the offset from before the change."""
    return (zone_of(zone).utcoffset(_moment(local)) or timedelta()) // _MICROSECOND


def abbreviation_at(instant: int, zone: str) -> str:
    return _moment(instant).replace(tzinfo=UTC).astimezone(zone_of(zone)).tzname() or ""


def local_times(instants: Array, zone: str) -> Array:
    shifted: Array = instants + _offsets(instants.astype(INT64, copy=False), zone, offset_at)
    return shifted


def instants(local_times: Array, zone: str) -> Array:
    shifted: Array = local_times - _offsets(local_times.astype(INT64, copy=False), zone, offset_of_local)
    return shifted


def _offsets(times: Array, zone: str, offset: Callable[[int, str], int]) -> Array:
    """Asks about each day's ends, and where those differ seeks the moment of the change."""
    if (fixed := fixed_offset(zone)) is not None:
        return np.full(1, fixed, INT64)
    days, which = _distinct(times // DAY)
    first, last = (np.array([offset(day * DAY + time, zone) for day in days.tolist()], INT64) for time in (0, DAY - 1))
    changes = np.zeros(len(days), INT64)
    for at in np.flatnonzero(first != last):
        changes[at] = _change_within(int(days[at]) * DAY, zone, offset)
    return np.where(times < changes[which], first[which], last[which])


@lru_cache(maxsize=1 << 12)
def _change_within(midnight: int, zone: str, offset: Callable[[int, str], int]) -> int:
    before = offset(midnight, zone)
    moments = range(midnight, midnight + DAY, SECOND)
    return midnight + SECOND * bisect_left(moments, True, key=lambda moment: offset(moment, zone) != before)


def _distinct(days: Array) -> tuple[Array, Array]:
    """The days that occur, and each one's position among them."""
    if not len(days) or int(days.max()) - (first := int(days.min())) > 4 * len(days):
        return np.unique(days, return_inverse=True)
    occurs = np.bincount(days := days - first) > 0
    return np.flatnonzero(occurs) + first, (np.cumsum(occurs) - 1)[days]
