"""Divides a table's row groups among tasks."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from sqlrdd.datatypes import Field
from sqlrdd.operators.run import shared_out
from sqlrdd.operators.stored import Split, batch_count
from sqlrdd.operators.stream import KeyRange
from sqlrdd.plan.table import DataFile
from sqlrdd.warehouse.parquet import Chunk, footer

_MOST_UNEVEN, _LARGEST_SHARE = 3, 0.8
_GROUPS_PER_TASK = 2
_MOST_ROWS_TO_CUT = 1 << 22


class RowGroup(NamedTuple):
    file: DataFile
    number: int
    rows: int
    weight: float = 1
    """Less if few of its rows are expected to need any work."""
    batch: int | None = None
    """If this stands for only one of its batches."""


def chunks_of(groups: Sequence[RowGroup], field: Field) -> list[Chunk]:
    by_file = {file: footer(file).chunks(field) for file in {group.file for group in groups}}
    return [by_file[group.file][group.number] for group in groups]


def evenly(groups: Sequence[RowGroup], tasks: int) -> list[list[Split]]:
    """Runs of row groups with about as much work each. If there are few, large ones are cut up."""
    if tasks > 1 and len(groups) < _GROUPS_PER_TASK * tasks:
        groups = [part for group in groups for part in _parts(group)]
    runs: dict[int, list[RowGroup]] = {}
    for group, task in zip(groups, shared_out([group.rows * group.weight for group in groups], tasks), strict=True):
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
    largest = max(sum(group.rows for group in share) for share in shares) / sum(sizes)
    if largest > min(_MOST_UNEVEN / tasks, _LARGEST_SHARE):
        return None
    ends = [*[start - 1 for start in starts[1:]], max(high for _, high in bounds)]
    return list(map(_splits, shares)), [KeyRange(column, *each) for each in zip(starts, ends, strict=True)]


def _parts(group: RowGroup) -> list[RowGroup]:
    """Each task that gets a part decodes the whole, unless that is in the cache."""
    count = batch_count(group.rows) if group.rows <= _MOST_ROWS_TO_CUT and group.weight > 0.5 else 1
    return [group._replace(rows=group.rows // count, batch=at) for at in range(count)] if count > 1 else [group]


def _splits(groups: Iterable[RowGroup]) -> list[Split]:
    splits: list[Split] = []
    for file, own in groupby(groups, itemgetter(0)):
        splits.append(split := Split(file, {}))
        for _, number, _, _, batch in own:
            split.row_groups[number] = None if batch is None else [*(split.row_groups.get(number) or ()), batch]
    return splits
