"""Joins two inputs in one task, whatever their sizes.

If the build side does not fit, both are split by hash on disk. What no hash can split, such as one hot key, is built a
part at a time, and the probe side is read once for each part.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from sqlrdd.columns.batch import Batch
from sqlrdd.datatypes import LONG
from sqlrdd.errors import execution
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.gather import flat, positions
from sqlrdd.kernels.memory import INT64, Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.operators.broadcast import Builder, BuildSide
from sqlrdd.operators.probe import Probe, padded
from sqlrdd.operators.spill import MOST_LEVELS, Buckets, Intake, Spilled, SpillFile
from sqlrdd.plan.expressions import Attribute
from sqlrdd.plan.nodes import Kind
from sqlrdd.rdd.task_context import TaskContext

_NUMBER = Attribute(-1, "number", LONG)
_TESTS = Kind.SEMI, Kind.ANTI, Kind.MARK


def joined(
    probe: Probe,
    probe_rows: Iterable[Batch],
    builder: Builder,
    build_rows: Iterable[Batch],
    task: TaskContext,
    level: int = 0,
) -> Iterator[Batch]:
    with task.memory.reservation("a join") as memory:
        intake = builder.intake(build_rows, memory)
        if rows := intake.whole(builder.input):
            yield from probe.join(iter(probe_rows), builder.build(rows))
            return
        if level == MOST_LEVELS or not builder.keys.exprs:
            yield from _part_by_part(probe, probe_rows, builder, intake, task)
            return
        builds = _split(intake, builder.keys, task, level)
    probes, total = _split(probe_rows, probe.keys, task, level), sum(bucket.rows for bucket in builds)
    for ours, theirs in zip(probes, builds, strict=True):
        if ours.rows or probe.kind in (Kind.RIGHT, Kind.FULL):
            is_hot = 2 * theirs.rows > total
            yield from joined(probe, ours, builder, theirs, task, MOST_LEVELS if is_hot else level + 1)


def _split(batches: Iterable[Batch], keys: Evaluator, task: TaskContext, level: int) -> Buckets:
    buckets = Buckets(task, level)
    for batch in batches:
        buckets.add(batch, keys(batch))
    return buckets


def _part_by_part(
    probe: Probe, probe_rows: Iterable[Batch], builder: Builder, intake: Intake, task: TaskContext
) -> Iterator[Batch]:
    """Whether a probe row has a match is known only after the last part."""
    stored = probe_rows if isinstance(probe_rows, Spilled) else Spilled(SpillFile(task), probe_rows)
    sides = map(builder.build, intake.fills())
    if probe.kind in (Kind.INNER, Kind.RIGHT):
        for side in sides:
            yield from probe.join(iter(stored), side)
            del side
        return
    matched = SpillFile(task).flags(stored.rows)
    for side in sides:
        yield from _matching(probe, stored, side, matched)
        del side
    for batch, own in _numbered(stored):
        yield _concluded(probe, batch.only(column.id for column in probe.from_probe), matched[own].copy())


def _numbered(stored: Spilled) -> Iterator[tuple[Batch, slice]]:
    end = 0
    for batch in stored:
        yield batch, slice(end, end := end + batch.length)


def _matching(probe: Probe, stored: Spilled, side: BuildSide, matched: Array) -> Iterator[Batch]:
    """The pairs with this part of the build side, if the join gives pairs. Their probe rows are marked in `matched`."""
    tests = probe.kind in _TESTS
    kind = Kind.SEMI if tests else Kind.RIGHT if probe.kind is Kind.FULL else Kind.INNER

    def candidates() -> Iterator[Batch]:
        for batch, own in _numbered(stored):
            batch = batch.beside(Batch({_NUMBER.id: Vector(np.arange(own.start, own.stop, dtype=INT64))}, batch.length))
            if (batch := batch.take(positions(~matched[own])) if tests else batch).length:
                yield batch

    for pairs in replace(probe, kind=kind, from_probe=(*probe.from_probe, _NUMBER), mark=None).join(candidates(), side):
        found = flat(pairs.columns[_NUMBER.id])
        numbers = found.values if found.valid is None else found.values[found.valid]
        if probe.kind is Kind.SINGLE and (matched[numbers].any() or len(np.unique(numbers)) < len(numbers)):
            raise execution.too_many_subquery_rows()
        matched[numbers] = True
        if not tests:
            yield pairs.only(id for id in pairs.columns if id != _NUMBER.id)


def _concluded(probe: Probe, own: Batch, matched: Array) -> Batch:
    if probe.mark is not None:
        return own.beside(Batch({probe.mark: Vector(matched)}, own.length))
    rows = own.take(positions(matched if probe.kind is Kind.SEMI else ~matched))
    return rows if probe.kind in _TESTS else padded(rows, probe.from_build)
