"""What the start of a CSV file tells: how it is separated and quoted, and which cell of a line is which column."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sqlrdd.builtins.formats.csv_cells import Dialect, Flaw, Records, split_lines

BACKSLASH = ord("\\")

_SPARKS_NAME = re.compile(r"(^|/|-)(\d{5}_0_)?part-\d{5}-[^/]*c\d{3}\.csv[^/]*$")
_COMMA_BESIDE_TEXT = re.compile(rb"(?<!\d),|,(?!\d)")
_QUOTED = re.compile(rb'"[^"]*"')


def is_from_spark(path: str) -> bool:
    """Or from sqlrdd. Such a file escapes with backslashes, and has none of the quirks of one that a person saved."""
    return bool(_SPARKS_NAME.search(path))


def significant(records: Records, keeps_blanks: bool = False) -> Records:
    """Without comments and blank lines."""
    idle = records.flaws == Flaw.COMMENT
    if not keeps_blanks and len(narrow := np.flatnonzero(records.widths == 1)):
        starts, ends = records.starts[narrow], records.ends[narrow]
        idle[narrow[starts == ends]] = True
        for row in narrow[(starts < ends) & (records.source[np.minimum(starts, len(records.source) - 1)] <= ord(" "))]:
            idle[row] = records.source[records.starts[row] : records.ends[row]].max() <= ord(" ")
    return records.only(~idle) if idle.any() else records


def without_empty_rows(records: Records) -> Records:
    """A spreadsheet saves one as separators alone."""
    empty = (records.ends - records.starts == records.widths - 1) & (records.widths > 1)
    return records.only(~empty) if empty.any() else records


def is_spaced(header: Sequence[str]) -> bool:
    """Whether a space follows every separator, and not just some."""
    return len(header) > 1 and not header[0].startswith(" ") and all(name.startswith(" ") for name in header[1:])


def usual_width(records: Records) -> int:
    """Of two that are as common, the greater."""
    counts = np.bincount(records.widths, minlength=1)
    return len(counts) - 1 - int(counts[::-1].argmax())


def with_separator(dialect: Dialect, text: bytes, final: bool, has_header: bool, columns: int) -> Dialect:
    """Commas, unless another separator plainly fits better. `columns` is 0 if their number is not known."""

    def split(separator: bytes) -> Records:
        return significant(split_lines(text, final, replace(dialect, separator=separator, escape=None))[0])

    others = [each for each in (b";", b"\t", b"|") if each in text and (has_header or columns or each != b"|")]
    if columns == 1 or not others or not len((by_commas := split(b",")).widths):
        return dialect
    only_decimal = not _COMMA_BESIDE_TEXT.search(_QUOTED.sub(b"", text))
    if by_commas.widths[0] == columns or (by_commas.widths[0] == usual_width(by_commas) > 1 and not only_decimal):
        return dialect
    for separator in others:
        records = split(separator)
        width, lines = usual_width(records), len(records.widths)
        if width > 1 and ((records.widths == width).sum() > max(lines - 4, lines // 2) or records.widths[0] == width):
            return replace(dialect, separator=separator)
    return dialect


def with_escape(dialect: Dialect, text: bytes, final: bool) -> Dialect:
    """RFC 4180's, in which a backslash is like any other character, unless only backslashes explain the quotes."""
    escaping, plain = replace(dialect, escape=BACKSLASH), replace(dialect, escape=None)
    if dialect.quote is None or bytes([BACKSLASH, dialect.quote]) not in text:
        return plain

    def oddities(candidate: Dialect) -> int:
        records = significant(split_lines(text, final, candidate)[0])
        return int(((records.flaws != Flaw.NONE) | (records.widths != usual_width(records))).sum())

    return escaping if oddities(escaping) < oddities(plain) else plain


def column_names(header: Sequence[str]) -> list[str]:
    """As in Spark, a name that is empty or repeated gets its position."""
    lowered = [name.lower() for name in header]
    repeated = {name for name in lowered if lowered.count(name) > 1} if len(set(lowered)) < len(lowered) else ()
    return [
        f"_c{at}" if not name else f"{name}{at}" if name.lower() in repeated else name for at, name in enumerate(header)
    ]


def folded(names: Sequence[str]) -> list[str]:
    return [name.strip().lower() for name in names]


def positions_in(header: Sequence[str], columns: Sequence[str]) -> list[int | None] | None:
    """Where each column is: by name if the names allow it, else by position if no name says otherwise."""
    found, wanted = {name: at for at, name in enumerate(folded(header))}, folded(columns)
    named = {name for name, at in found.items() if name != f"_c{at}"}
    if len(found) == len(header) and (found.keys() >= set(wanted) or (named and named <= set(wanted))):
        unnamed = [at for name, at in found.items() if name not in wanted and name not in named]
        return [found.get(name, at if at in unnamed else None) for at, name in enumerate(wanted)]
    in_place = all(found.get(name, at) == at for at, name in enumerate(wanted))
    return list(range(len(wanted))) if in_place and len(named) <= len(wanted) <= len(header) else None
