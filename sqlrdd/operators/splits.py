"""Divides a table's row groups among tasks."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlrdd.columns.batch import Batch
from sqlrdd.kernels.gather import positions_within
from sqlrdd.kernels.memory import Array
from sqlrdd.operators.run import shared_out
from sqlrdd.operators.stored import Split
from sqlrdd.plan.table import DataFile
from sqlrdd.warehouse.parquet import Chunk

_MOST_UNEVEN = 3


class RowGroup(NamedTuple):
    file: DataFile
    number: int
    rows: int


class KeyRange(NamedTuple):
    """A task's share of the values of a column of integers."""

    column: int
    low: int
    high: int

    def passing(self, batch: Batch) -> Array | None:
        return positions_within(batch.columns[self.column], self.low, self.high)


def evenly(groups: Sequence[RowGroup], tasks: int) -> list[list[Split]]:
    """Runs of row groups with about as many rows each."""
    runs: dict[int, list[RowGroup]] = {}
    for group, task in zip(groups, shared_out([group.rows for group in groups], tasks), strict=True):
        runs.setdefault(task, []).append(group)
    return list(map(_splits, runs.values())) or [[]]


def by_key(
    groups: Sequence[RowGroup], column: int, chunks: Sequence[Chunk], tasks: int
) -> tuple[list[list[Split]], list[KeyRange]] | None:
    """If the rows are stored more or less in the order of the column, each task can have all rows of some keys.

    A row group that lies on a border is read by both neighbours.
    """
    bounds = [chunk.bounds for chunk in chunks if chunk.bounds and chunk.nulls == 0]
    if len(bounds) < len(groups):
        return None
    lows, sizes = zip(*sorted((low, group.rows) for (low, _), group in zip(bounds, groups, strict=True)), strict=True)
    starts = sorted({*dict(zip(shared_out(sizes, tasks)[::-1], lows[::-1], strict=True)).values()})
    reaches = [range(bisect_right(starts, low) - 1, bisect_right(starts, high)) for low, high in bounds]
    if sum(map(len, reaches)) > len(groups) + 2 * len(starts):
        return None
    shares: list[list[RowGroup]] = [[] for _ in starts]
    for group, reach in zip(groups, reaches, strict=True):
        for task in reach:
            shares[task].append(group)
    if max(sum(group.rows for group in share) for share in shares) * tasks > _MOST_UNEVEN * sum(sizes):
        return None
    ends = [*[start - 1 for start in starts[1:]], max(high for _, high in bounds)]
    return list(map(_splits, shares)), [KeyRange(column, *each) for each in zip(starts, ends, strict=True)]


def _splits(groups: Iterable[RowGroup]) -> list[Split]:
    by_file: dict[DataFile, list[int]] = {}
    for file, number, _ in groups:
        by_file.setdefault(file, []).append(number)
    return [Split(*split) for split in by_file.items()]
