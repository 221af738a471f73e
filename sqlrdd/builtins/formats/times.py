"""Dates and timestamps as text formats spell them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sqlrdd.builtins.datetimes.patterns import read_times, write_times
from sqlrdd.builtins.formats.options import Options
from sqlrdd.builtins.text_casts import read_texts
from sqlrdd.columns.arrow import from_arrow, to_arrow
from sqlrdd.columns.nested import null_unless, overlaid
from sqlrdd.datatypes import BOOLEAN, DATETIMES, STRING, TIMESTAMP_NTZ, DataType
from sqlrdd.kernels.gather import take, validity
from sqlrdd.kernels.vector import Vector

_KEYS = "dateFormat", "timestampNTZFormat", "timestampFormat"
_WRITTEN = "yyyy-MM-dd", "yyyy-MM-dd'T'HH:mm:ss.SSS", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"


@dataclass(frozen=True)
class Times:
    patterns: tuple[str | None, ...]
    """For each of `DATETIMES`. Without one, whatever a cast reads is read."""
    zone: str
    falls_back: bool
    """Whether a cast may read what the pattern does not."""

    @staticmethod
    def of(options: Options) -> Times:
        return Times(tuple(map(options.get, _KEYS)), options.zone, options.flag("enableDateTimeParsingFallback"))

    def pattern(self, type: DataType) -> str | None:
        return self.patterns[DATETIMES.index(type)]

    def read(self, texts: Vector, type: DataType) -> Vector:
        """NULL where a text is unreadable."""
        if not (pattern := self.pattern(type)):
            return read_texts(_without_zones(texts) if type == TIMESTAMP_NTZ else texts, type, self.zone)
        times = read_times(texts, pattern, type, self.zone)
        if not self.falls_back or (valid := validity(times)) is None:
            return times
        rest = np.flatnonzero(~valid)
        return overlaid(times, rest, read_texts(take(texts, rest), type, self.zone))

    def write(self, times: Vector, type: DataType) -> Vector:
        return write_times(times, type, self.pattern(type) or _WRITTEN[DATETIMES.index(type)], self.zone)


def _without_zones(texts: Vector) -> Vector:
    """NULL where a zone follows the time. A cast to TIMESTAMP_NTZ would drop it."""
    import pyarrow.compute as pc

    zoned = from_arrow(pc.match_substring_regex(to_arrow(texts, STRING), r":[\d.]*\s*[^\d:.\s]"), BOOLEAN)
    return null_unless(texts, ~zoned.values)
