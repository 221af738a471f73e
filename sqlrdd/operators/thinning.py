"""Asks the filters of joins, before a scan is divided among tasks, which partitions and row groups can matter.

Otherwise a join with one month of a calendar would leave all the work to the task that happens to have that month.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from sqlrdd.columns.batch import Batch
from sqlrdd.columns.python import from_python
from sqlrdd.datatypes import Counted
from sqlrdd.kernels.key_filter import KeyFilter
from sqlrdd.kernels.memory import Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.operators.operator import JoinFilter, JoinFilters
from sqlrdd.operators.run import Run
from sqlrdd.operators.splits import RowGroup, chunks_of
from sqlrdd.operators.stored import Layout
from sqlrdd.operators.stream import BatchRDD, Stream
from sqlrdd.plan.table import DataFile
from sqlrdd.rdd.task_context import TaskContext

_LEAST_PARTS = 4
_WORTHWHILE_SHARE = 0.5
_LEAST_WORK = 1 / 8  # Of a row group with few wanted rows, beside one with only such.


def matching_files(run: Run, files: Sequence[DataFile], layout: Layout, filters: JoinFilters) -> Sequence[DataFile]:
    for each in filters:
        source = layout[each.column]
        if each.is_at_hand and source.place is not None and source.padded is None and len(files) >= _LEAST_PARTS:
            values = from_python([file.partition[source.place] for file in files], source.field.type)
            if (passing := _asked(run, each, partial(_passing, values))) is not None:
                files = [files[at] for at in passing.tolist()]
    return files


def thinned_row_groups(run: Run, groups: list[RowGroup], layout: Layout, filters: JoinFilters) -> list[RowGroup]:
    for each in filters:
        source = layout[each.column]
        if not (each.is_at_hand and each.share < _WORTHWHILE_SHARE and len(groups) >= _LEAST_PARTS):
            continue
        if not (source.as_stored and isinstance(source.field.type, Counted)):
            continue
        bounds = [chunk.bounds for chunk in chunks_of(groups, source.field) if chunk.bounds]
        is_ordered = len(bounds) == len(groups) and _are_narrow(bounds)
        if is_ordered and (shares := _asked(run, each, partial(_shares, bounds))) is not None:
            pairs = zip(groups, shares.tolist(), strict=True)
            groups = [group._replace(weight=max(share, _LEAST_WORK)) for group, share in pairs if share]
    return groups


def _are_narrow(bounds: list[tuple[int, int]]) -> bool:
    lows, highs = zip(*bounds, strict=True)
    return bool(_LEAST_PARTS * (sum(highs) - sum(lows)) < len(bounds) * (max(highs) - min(lows)))


def _passing(values: Vector, keys: KeyFilter) -> Array | None:
    return keys.passing(values)


def _shares(bounds: list[tuple[int, int]], keys: KeyFilter) -> Array:
    return np.array([keys.share_of(*each) for each in bounds], float)


def _asked(run: Run, test: JoinFilter, question: Callable[[KeyFilter], Array | None]) -> Array | None:
    """None too if the join has proved to have no filter."""
    rdd = BatchRDD(run.context, [test.build.dependency], 1, partial(_answer, test, question))
    answers = run.result_stage(Stream(rdd, 0), list)
    return answers[0].columns[0].values if answers else None


def _answer(
    test: JoinFilter, question: Callable[[KeyFilter], Array | None], partition: int, task: TaskContext
) -> Iterator[Batch]:
    if (keys := test.keys(task)) and (answer := question(keys)) is not None:
        yield Batch({0: Vector(answer)}, 1)
