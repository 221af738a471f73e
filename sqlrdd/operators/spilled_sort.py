"""Sorts more rows than fit in memory: sorted runs go to disk, and are merged many rows at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from sqlrdd.columns.batch import Batch
from sqlrdd.columns.sorting import Key, sort_order
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.memory import INT32, INT64, Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.operators.spill import Intake, SpillFile
from sqlrdd.plan.expressions import Attribute
from sqlrdd.rdd.task_context import TaskContext

Direction = tuple[bool, bool]
"""Whether a key is descending, and whether its NULLs come first."""

_FENCES_PER_RUN_AND_ROUND = 4


def sorted_on_disk(
    intake: Intake, keys: Evaluator, directions: Sequence[Direction], task: TaskContext
) -> Iterator[tuple[Batch, list[Vector]]]:
    """Batches in order, each with its keys, which are computed only once. Ties keep their order."""
    ids = [key.id if isinstance(key, Attribute) else ~number for number, key in enumerate(keys.exprs)]
    order_of = partial(_order, ids, directions)

    def sorted_run(rows: Batch) -> Batch:
        rows = rows.beside(Batch(dict(zip(ids, keys(rows), strict=True)), rows.length))
        return rows.take(order_of(rows))

    file = SpillFile(task)
    places = list(map(file.write, map(sorted_run, intake.fills())))
    for rows in _merged(list(map(file.read, places)), ids, order_of):
        for piece in rows.pieces():
            yield piece.only(id for id in piece.columns if id >= 0), [piece.columns[id] for id in ids]


def _order(ids: list[int], directions: Sequence[Direction], rows: Batch) -> Array:
    return sort_order([Key(rows.columns[id], *way) for id, way in zip(ids, directions, strict=True)], rows.length)


def _merged(runs: list[Batch], ids: list[int], order_of: Callable[[Batch], Array]) -> Iterator[Batch]:
    """Every `step`th row of a run is a fence. A round gives the rows up to some fence, in the order of all fences.

    In each run those lie before the next fence, so a round sorts little more than it gives. Ties go by run and then by
    place, so a value that most rows have is cut up like any other.
    """
    if not runs:
        return
    round_rows = sum(run.length for run in runs) // len(runs) // 2 + 1
    step = max(round_rows // (_FENCES_PER_RUN_AND_ROUND * len(runs)), 1)
    fences = [run.only(ids).take(np.arange(step - 1, run.length, step, dtype=INT32)) for run in runs]
    owners = np.repeat(np.arange(len(runs)), [each.length for each in fences])[order_of(Batch.concat(fences))]
    lengths = np.array([run.length for run in runs])
    given, passed = np.zeros(len(runs), INT64), np.zeros(len(runs), INT64)

    def up_to(ends: Array) -> Batch:
        parts = zip(runs, given.tolist(), ends.tolist(), strict=True)
        return Batch.concat([run.slice(start, end) for run, start, end in parts if start < end])

    for first in range(0, len(owners), per_round := max(round_rows // step, 1)):
        fenced = owners[first : first + per_round]
        passed += step * np.bincount(fenced, minlength=len(runs))
        ends = np.minimum(passed + step - 1, lengths)
        ends[fenced[-1]] = passed[fenced[-1]]
        order, cuts = order_of(rows := up_to(ends)), np.cumsum(ends - given)
        order = order[: np.argmax(order == cuts[fenced[-1]] - 1) + 1]
        given += np.bincount(np.repeat(np.arange(len(runs), dtype=INT32), ends - given)[order], minlength=len(runs))
        yield rows.take(order)
    if (given < lengths).any():
        yield (rows := up_to(lengths)).take(order_of(rows))
