"""Guesses at how many rows some of a table's files have, and at their columns' values."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sqlrdd.datatypes import Field
from sqlrdd.plan.table import DataFile, Table
from sqlrdd.warehouse.formats.parquet import Parquet
from sqlrdd.warehouse.parquet import Chunk, footer, merged
from sqlrdd.warehouse.snapshots import for_files

_SAMPLED_FILES = 16
_UNKNOWN_DISTINCT_SHARE = 0.1


def measure(table: Table, files: Sequence[DataFile]) -> tuple[float, Callable[[Field], Chunk]]:
    """From a sample of the files. What ANALYZE counted replaces guesses, in proportion to the files' size now."""
    sample, size = files[:: len(files) // _SAMPLED_FILES + 1], sum(file.size for file in files)
    scale, analyzed = size / max(sum(file.size for file in sample), 1), table.statistics
    footers = for_files(footer, sample) if isinstance(table.format, Parquet) else []
    if footers:
        rows = scale * sum(sum(each.row_counts) for each in footers)
    elif analyzed and analyzed.rows and analyzed.bytes:
        rows = analyzed.rows * size / analyzed.bytes
    else:
        rows = scale * sum(piece.rows for pieces in for_files(table.format.pieces, sample) for piece in pieces)

    def column(wanted: Field) -> Chunk:
        guess = Chunk(None, None, rows * _UNKNOWN_DISTINCT_SHARE)
        if footers:
            bounds, nulls, distinct = merged([each.summary(wanted) for each in footers])
            guess = Chunk(bounds, nulls and round(nulls * scale), distinct * scale)
        if not (analyzed and analyzed.rows and (counted := analyzed.columns.get(wanted.name))):
            return guess
        bounds = guess.bounds or (None if counted.low is None else (counted.low, counted.high))
        return Chunk(bounds, round(counted.nulls * rows / analyzed.rows), counted.distinct)

    return rows, column
