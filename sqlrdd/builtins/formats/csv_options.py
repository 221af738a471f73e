"""The options of CSV, under Spark's names."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sqlrdd.builtins.formats.csv_cells import Dialect
from sqlrdd.builtins.formats.options import Options
from sqlrdd.builtins.formats.times import Times
from sqlrdd.errors import storage as errors
from sqlrdd.errors.general import unsupported

_SPELLED = {"t": "\t", "r": "\r", "b": "\b", "f": "\f", '"': '"', "'": "'", "\\": "\\", "u0000": "\0"}
_FIXED = {"unescapedQuoteHandling": "STOP_AT_DELIMITER", "escapeQuotes": "true"}


@dataclass(frozen=True)
class CsvOptions:
    dialect: Dialect
    """Of one line."""
    times: Times
    null: bytes
    empty: bytes | None
    """What stands for the empty string when it is written, and what that becomes when it is read."""
    non_finite: tuple[bytes, bytes, bytes]
    """NaN, and the positive and the negative infinity."""
    quotes_all: bool
    prefers_date: bool

    @staticmethod
    def of(options: Options, trims: bool = False) -> CsvOptions:
        """`trims` is the default of the two options on white space: Spark's is true for writing."""
        for key, only in _FIXED.items():
            if options.text(key, only).lower() != only.lower():
                raise unsupported(f"The CSV option {key}={options.get(key)}")
        separator = options.text("sep", options.text("delimiter", ","))
        separator = re.sub(r"\\(u0000|.)", lambda found: _SPELLED.get(found[1], found[0]), separator)
        if not separator or "\n" in separator:
            raise errors.invalid_option("sep", separator, "at least one character, and no line break")
        quote, escape = character(options, "quote", '"'), character(options, "escape", "\\")
        if character(options, "charToEscapeQuoteEscaping", "") not in (None, escape):
            raise unsupported("A charToEscapeQuoteEscaping other than the escape")
        dialect = Dialect(
            separator.encode(),
            quote,
            None if quote is None or escape == quote else escape,
            doubles_quotes=escape == quote,
            comment=character(options, "comment", ""),
            line_ends=b"",
            trims_left=options.flag("ignoreLeadingWhiteSpace", trims),
            trims_right=options.flag("ignoreTrailingWhiteSpace", trims),
        )
        nan, above, below = (
            options.text("nanValue", ""),
            options.text("positiveInf", ""),
            options.text("negativeInf", ""),
        )
        return CsvOptions(
            dialect,
            Times.of(options),
            null=options.text("nullValue", "").encode(),
            empty=options.text("emptyValue", "").encode() if "emptyValue" in options else None,
            non_finite=(nan.encode(), above.encode(), below.encode()),
            quotes_all=options.flag("quoteAll"),
            prefers_date=options.flag("preferDate", True),
        )


def character(options: Options, key: str, default: str) -> int | None:
    if len(text := options.text(key, default).encode()) > 1:
        raise errors.invalid_option(key, text.decode(), "one ASCII character, or none")
    return text[0] if text and text[0] else None
