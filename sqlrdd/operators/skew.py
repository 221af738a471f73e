"""Shares a shuffled join's partition between tasks, if one of its sides has far more rows there than elsewhere."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

from sqlrdd.columns.batch import BATCH_ROWS
from sqlrdd.operators.exchange import Exchange
from sqlrdd.plan.nodes import Kind

_TIMES_THE_USUAL = 4
_LEAST_SKEWED_ROWS = 4 * BATCH_ROWS
_TASKS_PER_EXECUTOR = 2


class Share(NamedTuple):
    """What one task joins. It reads a side from only some of its map tasks, or for None from all."""

    reducers: range
    probe_maps: range | None = None
    build_maps: range | None = None


def shares(ranges: list[range], kind: Kind, probe: Exchange, build: Exchange) -> list[Share]:
    """Each task reads all of the other side, so that side must be one whose rows count only in pairs."""
    result = []
    for reducers in ranges:
        probes = 0 if kind in (Kind.RIGHT, Kind.FULL) else _rows_if_skewed(probe, reducers)
        builds = _rows_if_skewed(build, reducers) if kind in (Kind.INNER, Kind.RIGHT) else 0
        if probes > builds:
            result += [Share(reducers, probe_maps=maps) for maps in _map_ranges(probe)]
        elif builds:
            result += [Share(reducers, build_maps=maps) for maps in _map_ranges(build)]
        else:
            result.append(Share(reducers))
    return result


def _rows_if_skewed(side: Exchange, reducers: range) -> int:
    rows = sum(side.rows_by_reducer[reducers.start : reducers.stop])
    if rows < _LEAST_SKEWED_ROWS or side.run.context.executors == 1:
        return 0
    usual = len(reducers) * (side.rows - rows) / max(side.reducers - len(reducers), 1)
    return rows if rows > _TIMES_THE_USUAL * usual else 0


def _map_ranges(side: Exchange) -> list[range]:
    tasks = min(side.shuffle.maps, _TASKS_PER_EXECUTOR * side.run.context.executors)
    return [range(*cut) for cut in pairwise(side.shuffle.maps * task // tasks for task in range(tasks + 1))]
