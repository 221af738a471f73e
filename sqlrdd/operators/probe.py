"""Streams one side of a join past the indexed other side."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sqlrdd.columns.arrow import nulls
from sqlrdd.columns.batch import BATCH_ROWS, Batch
from sqlrdd.columns.nested import picked
from sqlrdd.errors import execution
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.gather import gather, narrowed_to, positions, repeated
from sqlrdd.kernels.memory import BOOL, Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.operators.broadcast import BuildSide
from sqlrdd.plan.nodes import Columns, Kind


@dataclass
class Probe:
    """`kind` is as if the probe side were the left. RIGHT and FULL need a build side that no other task shares."""

    kind: Kind
    keys: Evaluator
    residual: Evaluator | None
    """What else a pair of rows with equal keys must pass."""
    from_probe: Columns
    from_build: Columns
    mark: int | None

    def join(self, batches: Iterator[Batch], build: BuildSide) -> Iterator[Batch]:
        only_tests = self.kind is Kind.INNER and build.table.later is None and not self.from_build
        if (self.kind is Kind.SEMI or only_tests) and not self.residual:
            for batch in batches:
                rows = build.table.matched(self.keys(batch), batch.length)
                yield batch.only(column.id for column in self.from_probe).take(rows)
            return
        if self.kind in (Kind.SEMI, Kind.ANTI, Kind.MARK):
            yield from (self._tested(batch, build) for batch in batches)
            return
        payload = build.rows.only(column.id for column in self.from_build)
        if self.kind in (Kind.LEFT, Kind.SINGLE) and build.table.later is None and not self.residual:
            yield from (self._looked_up(batch, build, payload) for batch in batches)
            return
        used = np.zeros(payload.length, BOOL) if self.kind in (Kind.RIGHT, Kind.FULL) else None
        for batch in batches:
            own = batch.only(column.id for column in self.from_probe)
            matched = np.zeros(batch.length, BOOL) if self.kind in (Kind.LEFT, Kind.FULL, Kind.SINGLE) else None
            pairs = 0
            for probe_rows, build_rows in self._pairs(batch, build):
                if matched is not None:
                    matched[slice(None) if probe_rows is None else probe_rows] = True
                    if self.kind is Kind.SINGLE and (pairs := pairs + len(build_rows)) > np.count_nonzero(matched):
                        raise execution.too_many_subquery_rows()
                if used is not None:
                    used[build_rows] = True
                yield own.take(probe_rows).beside(payload.take(build_rows))
            if matched is not None:
                yield padded(own.take(positions(~matched)), self.from_build)
        if used is not None:
            yield from padded(payload.take(positions(~used)), self.from_probe).pieces()

    def _looked_up(self, batch: Batch, build: BuildSide, payload: Batch) -> Batch:
        """No row has two matches, so the rows stay as they are, and in their order."""
        rows = build.table.first_matches(self.keys(batch), batch.length)
        found = {c.id: picked(payload.columns[c.id], c.type, rows, rows >= 0) for c in self.from_build}
        return batch.only(column.id for column in self.from_probe).beside(Batch(found, batch.length))

    def _tested(self, batch: Batch, build: BuildSide) -> Batch:
        if self.residual:
            matched = np.zeros(batch.length, BOOL)
            for probe_rows, _ in self._pairs(batch, build):
                matched[slice(None) if probe_rows is None else probe_rows] = True
        else:
            matched = build.table.first_matches(self.keys(batch), batch.length) >= 0
        own = batch.only(column.id for column in self.from_probe)
        if self.mark is not None:
            return own.beside(Batch({self.mark: Vector(matched)}, batch.length))
        return own.take(positions(matched if self.kind is Kind.SEMI else ~matched))

    def _pairs(self, batch: Batch, build: BuildSide) -> Iterator[tuple[Array | None, Array]]:
        """Matching (probe rows, build rows). The former are None if they are each row once."""
        for probe_rows, build_rows in build.table.pairs(self.keys(batch), batch.length, BATCH_ROWS):
            if self.residual and len(build_rows):
                reads = self.residual.reads
                ours, theirs = batch.only(reads & batch.columns.keys()), build.rows.only(reads - batch.columns.keys())
                kept = self.residual.passing(ours.take(probe_rows).beside(theirs.take(build_rows)))
                if kept is not None:
                    probe_rows, build_rows = narrowed_to(probe_rows, kept), gather(build_rows, kept)
            yield probe_rows, build_rows


def padded(batch: Batch, missing: Columns) -> Batch:
    return batch.beside(Batch({c.id: repeated(nulls(c.type, 1), batch.length) for c in missing}, batch.length))
