"""Reads a table: only the row groups that may matter, and in each only the columns that turn out to be needed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from sqlrdd.columns.batch import BATCH_ROWS, Batch, coalesced
from sqlrdd.datatypes import Counted
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.ranking import KeyTest, ranked
from sqlrdd.operators.row_groups import ruled_out
from sqlrdd.operators.run import Run, shared_out
from sqlrdd.operators.sieve import sift, tests_of
from sqlrdd.operators.splits import KeyRange, RowGroup, by_key, evenly
from sqlrdd.operators.stored import Layout, Pieces, RowGroups, Split, layout_of
from sqlrdd.operators.stream import BatchRDD, Stream
from sqlrdd.optimizer.facts import is_arithmetic
from sqlrdd.plan import nodes
from sqlrdd.plan.expressions import TRUE, Attribute, Call, Expr, InSet
from sqlrdd.plan.text import listed, sql
from sqlrdd.plan.tree import derived
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.warehouse.formats.base import Piece
from sqlrdd.warehouse.formats.parquet import Parquet
from sqlrdd.warehouse.parquet import Chunk, Footer, footer
from sqlrdd.warehouse.snapshots import for_files

_WORK_OF_A_TEST = 1 / 32  # Beside that of a row which goes on through the stage.
_LEAST_GROUPS_PER_RANGE = 2


@dataclass
class Scan(Operator):
    source: nodes.Scan
    condition: Expr
    grouped_by: Sequence[Attribute] = ()
    """An operator above needs no shuffle if rows that agree on one of these are in one partition."""

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        stored: RowGroups | Pieces
        ranges: Sequence[KeyRange] = ()
        if self._is_parquet:
            groups = self._wanted_row_groups()[0]
            work = self._work(sum(group.rows for group in groups), filters)
            splits, ranges = self._divided(run, groups, work)
            stored = RowGroups(self._layout, splits)
        else:
            stored, work = self._pieces(run)
        read = _Reader(stored, ranges, *tests_of(run, self.condition), filters, self.ids)
        builds = list(dict.fromkeys(each.build.dependency for each in filters))
        return Stream(
            BatchRDD(run.context, builds, len(stored.partitions), read),
            work,
            split_by=frozenset([ranges[0].column]) if ranges else None,
            is_cheap=self._is_parquet and not filters and is_arithmetic(self.condition),
        )

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        table, files = self.source.table, self.source.files or ()
        extent = table.format.name
        if self._is_parquet:
            wanted, total = self._wanted_row_groups()
            extent = f"row groups: {len(wanted)} of {total}"
        where = f" where {sql(self.condition)}" if self.condition != TRUE else ""
        return f"Scan {table.name} {listed(self.output)}{where} [files: {len(files)}, {extent}]", []

    @derived
    def _layout(self) -> Layout:
        return layout_of(self.source)

    @property
    def _is_parquet(self) -> bool:
        return isinstance(self.source.table.format, Parquet)

    def _work(self, rows: int, filters: JoinFilters) -> float:
        if not is_arithmetic(self.condition):
            return rows
        tests = max(sum(isinstance(part, Call | InSet) for part in self.condition.walk()), 2)
        return min(rows, rows * tests * _WORK_OF_A_TEST + self.rows * math.prod(each.share for each in filters))

    def _divided(self, run: Run, groups: list[RowGroup], work: float) -> tuple[list[list[Split]], list[KeyRange]]:
        tasks = run.tasks_for(sum(group.rows for group in groups)) if work >= run.small_rows else 1
        for column in self.grouped_by if 1 < tasks <= len(groups) // _LEAST_GROUPS_PER_RANGE else ():
            if isinstance(column.type, Counted) and (source := self._layout[column.id]).as_stored:
                chunks = [footer(file).chunks(source.field)[number] for file, number, _ in groups]
                # Each task holds all of its groups, as a reducer would.
                many = min(max(tasks, run.reducers_for(work / 2)), len(groups) // _LEAST_GROUPS_PER_RANGE)
                if found := by_key(groups, column.id, chunks, many):
                    return found
        return evenly(groups, tasks), []

    def _wanted_row_groups(self) -> tuple[list[RowGroup], int]:
        """And how many there are in all."""
        wanted, total, layout = list[RowGroup](), 0, self._layout
        files = self.source.files or ()
        for file, found in zip(files, for_files(footer, files), strict=True):
            chunks = partial(_chunks, found, layout)
            skipped = () if self.condition == TRUE else ruled_out(self.condition, chunks, found.row_counts)
            wanted += [
                RowGroup(file, at, rows) for at, rows in enumerate(found.row_counts) if rows and at not in skipped
            ]
            total += len(found.row_counts)
        return wanted, total

    def _pieces(self, run: Run) -> tuple[Pieces, float]:
        table, files = self.source.table, self.source.files or ()
        format = table.format.reading(files, table.data_columns)
        pieces = [piece for own in for_files(format.pieces, files) for piece in own]
        rows, partitions = sum(sizes := [piece.rows for piece in pieces]), dict[int, list[Piece]]()
        for piece, task in zip(pieces, shared_out(sizes, run.tasks_for(rows)), strict=True):
            partitions.setdefault(task, []).append(piece)
        return Pieces(self._layout, list(partitions.values()) or [[]], format, table.data_columns), rows


def _chunks(file: Footer, layout: Layout, column: Attribute) -> list[Chunk] | None:
    source = layout[column.id]
    return file.chunks(source.field) if source.as_stored else None


@dataclass
class _Reader:
    stored: RowGroups | Pieces
    ranges: Sequence[KeyRange]
    """For each partition, or none."""
    cheap: list[Evaluator]
    costly: list[Evaluator]
    filters: JoinFilters
    output: Sequence[int]

    def __call__(self, partition: int, task: TaskContext) -> Iterator[Batch]:
        return coalesced(self._passing(partition, task), rows=BATCH_ROWS // 16)

    def _passing(self, partition: int, task: TaskContext) -> Iterator[Batch]:
        keys = [KeyTest(column, own[key]) for column, build, key, _ in self.filters if (own := build.filters(task))]
        tests, costly = ranked(self.cheap, keys), [test.passing for test in self.costly]
        for batch in self.stored(partition, task, keys):
            task.metrics.recordsRead += batch.length
            in_range = self.ranges[partition].passing(batch) if self.ranges else None
            if (passing := sift(batch, next(tests) + costly, self.output, in_range)).length:
                yield passing
