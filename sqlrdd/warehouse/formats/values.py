"""What the text formats share in turning text into values and back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from sqlrdd.builtins.formats.joining import text_lengths
from sqlrdd.builtins.formats.options import Options
from sqlrdd.builtins.formats.times import Times
from sqlrdd.builtins.functions import rules_of
from sqlrdd.builtins.text.intervals import DAY
from sqlrdd.columns.nested import null_unless, overlaid, present
from sqlrdd.columns.python import to_python
from sqlrdd.datatypes import DATE, STRING, DataType, Field, Numeric
from sqlrdd.kernels.gather import flat, take
from sqlrdd.kernels.vector import Vector
from sqlrdd.settings.setting import Conf

_SHOWN = 60
_YEAR_10000 = 2_932_897  # In days.
_TO_MICROSECONDS = None, "yyyy-MM-dd'T'HH:mm:ss.SSSSSS", "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX"


def text_options(options: Mapping[str, str], conf: Conf) -> Options:
    return Options(options, rules_of(conf))


@dataclass(frozen=True)
class FileTimes(Times):
    """Stricter than Spark, where it would misread a spreadsheet's date or drop a time's last digits."""

    @staticmethod
    def like(times: Times) -> FileTimes:
        return FileTimes(**vars(times))

    def read(self, texts: Vector, type: DataType) -> Vector:
        """To a cast, 45306 is a year. To the spreadsheet that saved it, it is a day in 2024."""
        times = super().read(texts, type)
        limit = _YEAR_10000 * (1 if type == DATE else DAY)
        if self.pattern(type) or not len(times.values) or int(times.values.max()) < limit:
            return times
        return null_unless(
            times, (flat(times).values.astype(np.int64) < limit) | (text_lengths(texts) > len("+1000000"))
        )

    def write(self, times: Vector, type: DataType) -> Vector:
        texts = super().write(times, type)
        if type == DATE or self.pattern(type):
            return texts
        rows = np.flatnonzero((flat(times).values.astype(np.int64) % 1000 != 0) & present(times))
        exact = replace(self, patterns=_TO_MICROSECONDS)
        return overlaid(texts, rows, exact.write(take(times, rows), type)) if len(rows) else texts


def wrong_value(texts: Vector, row: int, column: Field, for_header: str, for_null: str, pattern: str = "") -> str:
    """Why a text is not a value of the column, with the setting that would most likely help."""
    [text] = to_python(take(texts, np.array([row])), STRING, "replace")
    reason = f"{text[:_SHOWN]!r} is not a value of the type {column.type.sql}"
    if text.strip().lower() == column.name.lower():
        return f"{reason}. If the line is a header, set {for_header}"
    if not any(map(str.isdigit, text)):
        return f"{reason}. If it stands for NULL, say so with {for_null}"
    if isinstance(column.type, Numeric):
        return f"{reason}. It must fit, and have only ASCII digits and a decimal point; read others as STRING"
    return f"{reason}. Give its pattern with the option `{pattern}`" if pattern else f"{reason}. Read it as STRING"
