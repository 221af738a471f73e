"""ORC files and Spark 2's Parquet files count the days before 15 October 1582 in the Julian calendar.

A value keeps its year, month and day when it is read or written, as in Spark.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
import pyarrow as pa

from sqlrdd import datatypes as types
from sqlrdd.builtins.datetimes.calendar import fields_of
from sqlrdd.builtins.datetimes.zones import fixed_offset
from sqlrdd.builtins.text.intervals import DAY
from sqlrdd.columns.arrow import from_arrow, to_arrow
from sqlrdd.errors.general import unsupported
from sqlrdd.kernels.memory import INT64, Array
from sqlrdd.kernels.vector import Vector

_FIRST_GREGORIAN_DAY = -141427
_JULIAN_MARCH_OF_YEAR_0 = -719470


def from_julian(array: Any, zone: str | None) -> Any:
    """`zone` is the writer's, if it is known."""
    return with_times(partial(_rebased, _gregorian_days, zone), array, dates=True)


def to_julian(array: Any, zone: str) -> Any:
    return with_times(partial(_rebased, _julian_days, zone), array, dates=True)


def _lead(year_from_march: Array) -> Any:
    """How many days later a Julian date falls than the same Gregorian one."""
    return year_from_march // 100 - year_from_march // 400 - 2


def _gregorian_days(julian: Array) -> Any:
    return julian - _lead((4 * (julian - _JULIAN_MARCH_OF_YEAR_0) + 3) // 1461)


def _julian_days(gregorian: Array) -> Any:
    year, month, _ = fields_of(gregorian)
    return np.minimum(gregorian + _lead(year - (month < 3)), _FIRST_GREGORIAN_DAY)


def _rebased(change: Callable[[Array], Any], zone: str | None, array: Any) -> Any:
    type, unit = (types.DATE, 1) if pa.types.is_date32(array.type) else (types.TIMESTAMP, DAY)
    times = from_arrow(array, type)
    old = times.values < _FIRST_GREGORIAN_DAY * unit
    if not (old := old if times.valid is None else old & times.valid).any():
        return array
    if unit == DAY and (zone is None or fixed_offset(zone) != 0):  # Java's two calendars also disagree on old offsets.
        raise unsupported("A TIMESTAMP before 1582 in ORC or in Spark 2's Parquet, unless the writer's zone is UTC,")
    values = times.values.astype(INT64)
    days, rest = np.divmod(values[old], unit)
    values[old] = change(days) * unit + rest
    return to_arrow(Vector(values, times.valid), type).cast(array.type)


def with_times(change: Callable[..., Any], array: Any, *twins: Any, dates: bool = False) -> Any:
    """`array`, with `change` made to each timestamp array in it. That also gets the same parts of the `twins`."""
    if pa.types.is_timestamp(array.type) or (dates and pa.types.is_date32(array.type)):
        return change(array, *twins)
    if not array.type.num_fields or not ("timestamp[" in str(array.type) or (dates and "date32[" in str(array.type))):
        return array

    def part(pick: Callable[[Any], Any]) -> Any:
        return with_times(change, *map(pick, (array, *twins)), dates=dates)

    if pa.types.is_struct(array.type):
        members = [part(methodcaller("field", at)) for at in range(array.type.num_fields)]
        return pa.StructArray.from_arrays(members, array.type.names, mask=array.is_null())
    if pa.types.is_map(array.type):
        keys, items = part(attrgetter("keys")), part(attrgetter("items"))
        return pa.MapArray.from_arrays(array.offsets, keys, items, mask=array.is_null())
    return pa.ListArray.from_arrays(array.offsets, part(attrgetter("values")), mask=array.is_null())
