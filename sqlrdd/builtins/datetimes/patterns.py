"""Reads and writes whole vectors of dates and timestamps by a Java pattern."""

from __future__ import annotations

from functools import lru_cache, partial

import numpy as np

from sqlrdd.builtins.datetimes import zones
from sqlrdd.builtins.datetimes.pieces import Fixed, Fraction, Pieces, Section, ZoneName, flattened, pieces_of
from sqlrdd.builtins.datetimes.reading import NO_OFFSET, Pattern, read_rows
from sqlrdd.builtins.datetimes.writing import write_time
from sqlrdd.builtins.datetimes.zone_names import name_at, zone_called
from sqlrdd.builtins.text.intervals import DAY, SECOND
from sqlrdd.builtins.texts import by_distinct_text, over_range
from sqlrdd.columns.arrow import nulls
from sqlrdd.columns.python import from_python
from sqlrdd.datatypes import DATE, STRING, TIMESTAMP, DataType
from sqlrdd.kernels.gather import flat, take
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.memory import INT32, INT64, Array, Text
from sqlrdd.kernels.values import Bool
from sqlrdd.kernels.vector import Vector
from sqlrdd.kernels.writer import Writer, write_rows

PLAIN_DATE = pieces_of("yyyy-MM-dd", False)
PLAIN_TIMESTAMP = *PLAIN_DATE, *pieces_of(" HH:mm:ss", False), Fraction(6, trimmed=True)
PLAIN_SPELLINGS = *PLAIN_DATE, Section((Fixed(" T"), *pieces_of("HH:mm[:ss[.SSSSSSSSS][XXX]]", True)))
"""What casts write, and the commonest of what they read."""

_pattern = lru_cache(maxsize=1024)(Pattern)


def read_times(texts: Vector, pattern: str | Pieces, type: DataType, zone: str, range_matters: bool = False) -> Vector:
    """NULL where a text does not fit. A TIMESTAMP lies in `zone` unless its text names another.

    If `range_matters`, a year that no timestamp holds is an error.
    """
    pieces = pieces_of(pattern, reading=True) if isinstance(pattern, str) else pattern
    valid, times, offsets, starts, ends = read_rows(_pattern(pieces), texts, len(texts), range_matters)
    times[~valid] = 0
    if type == TIMESTAMP:
        zoned = zones.instants(times, zone)
        if starts is not None:
            names = write_rows(_write_part, None, [texts, Vector(starts), Vector(ends)], len(texts))
            named = _in_named_zones(names, times, zone, ZoneName("VV") not in flattened(pieces))
            zoned, valid = named.values, valid if named.valid is None else valid & named.valid
        times = (
            zoned if offsets is None else np.where(offsets == NO_OFFSET, zoned, times - offsets.astype(INT64) * SECOND)
        )
    return Vector((times // DAY).astype(INT32) if type == DATE else times, None if valid.all() else valid)


def _write_part(options: None, out: Writer, text: Text, start: Int, end: Int) -> Bool:
    out.text(text.between(start.word.least(text.length), end.word.least(text.length)))
    return out.code.truth(True)


def _in_named_zones(names: Vector, times: Array, default: str, abbreviated: bool) -> Vector:
    def in_zone(name: str | None, rows: Array) -> Vector:
        zone = zone_called(name, abbreviated) if name else default
        return Vector(zones.instants(times[rows], zone)) if zone else nulls(TIMESTAMP, len(rows))

    return flat(by_distinct_text(names, in_zone, TIMESTAMP))


def write_times(times: Vector, type: DataType, pattern: str | Pieces, zone: str) -> Vector:
    """A TIMESTAMP is written as the clocks of `zone` show it."""
    pieces = pieces_of(pattern, reading=False) if isinstance(pattern, str) else pattern
    write = partial(_write_each, type=type, pieces=pieces, zone=zone)
    return over_range(write, times) if type == DATE else write(times)


def _write_each(times: Vector, type: DataType, pieces: Pieces, zone: str) -> Vector:
    times = flat(times)
    values = times.values.astype(INT32 if type == DATE else INT64, copy=False)
    if times.valid is not None:
        values = np.where(times.valid, values, 0)
    local = zones.local_times(values, zone) if type == TIMESTAMP else values
    offsets = local - values
    names = [_zone_names(values, offsets, zone, piece) for piece in flattened(pieces) if isinstance(piece, ZoneName)]
    operands = [Vector(local, times.valid), Vector(offsets), *names]
    return write_rows(write_time, (pieces, DAY if type == DATE else 1), operands, len(times))


def _zone_names(instants: Array, offsets: Array, zone: str, piece: ZoneName) -> Vector:
    _, firsts, which = np.unique(offsets, return_index=True, return_inverse=True)
    names = [name_at(instant, zone, piece.letters) for instant in instants[firsts].tolist()]
    return take(from_python(names, STRING), which.astype(INT32))
