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
from sqlrdd.operators.splits import RowGroup, by_key, chunks_of, evenly
from sqlrdd.operators.stored import Layout, Pieces, RowGroups, Split, layout_of
from sqlrdd.operators.stream import BatchRDD, KeyRange, Stream
from sqlrdd.operators.thinning import matching_files, thinned_row_groups
from sqlrdd.optimizer.facts import is_arithmetic
from sqlrdd.plan import nodes
from sqlrdd.plan.expressions import TRUE, Attribute, Call, Expr, InSet
from sqlrdd.plan.table import DataFile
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
    grouped_by: Sequence[int] = ()
    """An operator above needs no shuffle if rows that agree on one of these are in one partition."""
    joined_by: int | None = None
    """A join above needs no shuffle if each partition has a range of this column."""

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        stored: RowGroups | Pieces
        ranges: Sequence[KeyRange] = ()
        filters = filters if self.condition.deterministic else ()  # A random value depends on the rows before it.
        files = matching_files(run, self.source.files or (), self._layout, filters)
        if self._is_parquet:
            groups = self._wanted_row_groups(files)[0]
            groups = thinned_row_groups(run, groups, self._layout, filters)
            work = self._work(sum(group.rows for group in groups), filters)
            splits, ranges = self._divided(run, groups, work)
            stored = RowGroups(self._layout, splits, ranges)
        else:
            stored, work = self._pieces(run, files)
        read = _Reader(stored, *tests_of(run, self.condition), filters, self.ids)
        builds = list(dict.fromkeys(each.build.dependency for each in filters))
        return Stream(
            BatchRDD(run.context, builds, len(stored.partitions), read),
            work,
            split_by=frozenset([ranges[0].column]) if ranges else None,
            is_cheap=self._is_parquet and not filters and is_arithmetic(self.condition),
            ranges=ranges,
        )

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        table, files = self.source.table, self.source.files or ()
        extent = table.format.name
        if self._is_parquet:
            wanted, total = self._wanted_row_groups(files)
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
        for column in filter(None, [*self.grouped_by, self.joined_by]) if tasks > 1 else ():
            # Each task holds all of its groups, as a reducer would.
            most = run.reducers_for(work / 2) if column in self.grouped_by else tasks
            if found := self._in_ranges(groups, column, tasks, most):
                return found
        return evenly(groups, tasks), []

    def is_stored_by(self, run: Run, column: int) -> bool:
        """Whether its tasks could each read a range of the column."""
        groups = self._wanted_row_groups(self.source.files or ())[0] if self._is_parquet else []
        tasks = max(run.tasks_for(sum(group.rows for group in groups)), 2)
        return bool(self._in_ranges(groups, column, tasks, tasks))

    def _in_ranges(
        self, groups: list[RowGroup], column: int, least: int, wanted: int
    ) -> tuple[list[list[Split]], list[KeyRange]] | None:
        source, most = self._layout[column], len(groups) // _LEAST_GROUPS_PER_RANGE
        if least > most or not (
            self.condition.deterministic and source.as_stored and isinstance(source.field.type, Counted)
        ):
            return None
        return by_key(groups, column, chunks_of(groups, source.field), min(max(least, wanted), most))

    def _wanted_row_groups(self, files: Sequence[DataFile]) -> tuple[list[RowGroup], int]:
        """And how many there are in all."""
        wanted, total, layout = list[RowGroup](), 0, self._layout
        for file, found in zip(files, for_files(footer, files), strict=True):
            chunks = partial(_chunks, found, layout)
            skipped = () if self.condition == TRUE else ruled_out(self.condition, chunks, found.row_counts)
            wanted += [
                RowGroup(file, at, rows) for at, rows in enumerate(found.row_counts) if rows and at not in skipped
            ]
            total += len(found.row_counts)
        return wanted, total

    def _pieces(self, run: Run, files: Sequence[DataFile]) -> tuple[Pieces, float]:
        table = self.source.table
        format = table.format.reading(self.source.files or (), table.data_columns)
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
    cheap: list[Evaluator]
    costly: list[Evaluator]
    filters: JoinFilters
    output: Sequence[int]

    def __call__(self, partition: int, task: TaskContext) -> Iterator[Batch]:
        return coalesced(self._passing(partition, task), rows=BATCH_ROWS // 16)

    def _passing(self, partition: int, task: TaskContext) -> Iterator[Batch]:
        keys = [KeyTest(each.column, found) for each in self.filters if (found := each.keys(task))]
        tests, costly = ranked(self.cheap, keys), [test.passing for test in self.costly]
        for batch, in_range in self.stored(partition, task, keys):
            task.metrics.recordsRead += batch.length
            if (passing := sift(batch, next(tests) + costly, self.output, in_range)).length:
                yield passing
