"""Reads a table: only the row groups that may matter, and in each only the columns that turn out to be needed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from sqlrdd.columns.batch import BATCH_ROWS, Batch, coalesced, sliced
from sqlrdd.columns.python import from_python
from sqlrdd.datatypes import Field
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.gather import repeated
from sqlrdd.kernels.key_filter import KeyFilter
from sqlrdd.kernels.memory import Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.operators.broadcast import read_broadcast
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.row_groups import ruled_out
from sqlrdd.operators.run import Run
from sqlrdd.operators.sieve import sift, tests_of
from sqlrdd.operators.stream import BatchRDD, Stream
from sqlrdd.plan import nodes
from sqlrdd.plan.expressions import TRUE, Attribute, Expr
from sqlrdd.plan.table import DataFile
from sqlrdd.plan.text import listed, sql
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.warehouse.column_cache import column_cache
from sqlrdd.warehouse.parquet import Chunk, Footer, footer

_WORTHWHILE_SHARE = 0.6  # A join's filter that lets more rows through is dropped: the join tests them all again.


class Split(NamedTuple):
    file: DataFile
    row_groups: list[int]


@dataclass
class Scan(Operator):
    source: nodes.Scan
    condition: Expr

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        splits = self._splits()
        rows = sum(footer(split.file).row_counts[index] for split in splits for index in split.row_groups)
        partitions = _spread(splits, rows, run.tasks_for(rows))
        read = _Reader(self._layout, *tests_of(run, self.condition), filters, self.ids, partitions)
        broadcasts = list(dict.fromkeys(each.broadcast for each in filters))
        return Stream(BatchRDD(run.context, broadcasts, len(partitions), read), rows)

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        files = self.source.files or ()
        read = sum(len(split.row_groups) for split in self._splits())
        total = sum(len(footer(file).row_counts) for file in files)
        where = f" where {sql(self.condition)}" if self.condition != TRUE else ""
        extent = f"[files: {len(files)}, row groups: {read} of {total}]"
        return f"Scan {self.source.table.name} {listed(self.output)}{where} {extent}", []

    @property
    def _layout(self) -> _Layout:
        places = {field.name: index for index, field in enumerate(self.source.table.partition_columns)}
        return {column.id: (Field(column.name, column.type), places.get(column.name)) for column in self.source.output}

    def _splits(self) -> list[Split]:
        splits, layout = [], self._layout
        for file in self.source.files or ():
            counts = footer(file).row_counts
            skipped = ruled_out(self.condition, partial(_chunks, footer(file), layout), counts)
            splits.append(Split(file, [index for index, rows in enumerate(counts) if rows and index not in skipped]))
        return splits


_Layout = dict[int, tuple[Field, int | None]]
"""For each column id, its field and, if it is a partition column, its place among them."""


def _chunks(file: Footer, layout: _Layout, column: Attribute) -> list[Chunk] | None:
    field, place = layout[column.id]
    return file.chunks(field) if place is None else None


def _spread(splits: list[Split], rows: int, tasks: int) -> list[list[Split]]:
    """Runs of row groups with about as many rows each."""
    partitions: dict[int, dict[DataFile, list[int]]] = {}
    before = 0
    for file, row_groups in splits:
        counts = footer(file).row_counts
        for index in row_groups:
            task = (before + counts[index] // 2) * tasks // rows
            partitions.setdefault(task, {}).setdefault(file, []).append(index)
            before += counts[index]
    return [[Split(*split) for split in partition.items()] for partition in partitions.values()] or [[]]


class _OnDemand(dict[int, Vector]):
    def __init__(self, load: Callable[[int], Vector]) -> None:
        self._load = load

    def __missing__(self, column: int) -> Vector:
        self[column] = vector = self._load(column)
        return vector


class _KeyTest:
    """A join's filter, and how much use it has been in this task."""

    def __init__(self, column: int, keys: KeyFilter) -> None:
        self.column, self.reads, self.keys = column, frozenset([column]), keys
        self.tested = self.passed = 0

    @property
    def share(self) -> float:
        return self.passed / (self.tested + BATCH_ROWS // 8)  # Low until it has been tried on enough rows.

    def passing(self, batch: Batch) -> Array | None:
        rows = self.keys.passing(batch.columns[self.column])
        self.tested += batch.length
        self.passed += batch.length if rows is None else len(rows)
        return rows

    def misses(self, chunk: Chunk) -> bool:
        if not self.keys.bounds or not chunk.bounds:
            return False
        return bool(max(self.keys.bounds[0], chunk.bounds[0]) > min(self.keys.bounds[1], chunk.bounds[1]))


@dataclass
class _Reader:
    layout: _Layout
    cheap: list[Evaluator]
    costly: list[Evaluator]
    filters: JoinFilters
    output: Sequence[int]
    partitions: list[list[Split]]

    def __call__(self, partition: int, task: TaskContext) -> Iterator[Batch]:
        return coalesced(self._passing(partition, task), rows=BATCH_ROWS // 16)

    def _passing(self, partition: int, task: TaskContext) -> Iterator[Batch]:
        keys = [_KeyTest(each.column, read_broadcast(task, each.broadcast).filters[each.key]) for each in self.filters]
        for batch in self._stored(partition, task, keys):
            task.metrics.recordsRead += batch.length
            useful = sorted((test for test in keys if test.share < _WORTHWHILE_SHARE), key=lambda test: test.share)
            if (passing := sift(batch, [*self.cheap, *useful, *self.costly], self.output)).length:
                yield passing

    def _stored(self, partition: int, task: TaskContext, keys: list[_KeyTest]) -> Iterator[Batch]:
        cache = column_cache(task.cache_directory, task.cache_budget)
        cache.forget_evicted()

        def load(file: Footer, row_group: int, column: int) -> Vector:
            field, place = self.layout[column]
            if place is not None:
                return repeated(from_python([file.file.partition[place]], field.type), file.row_counts[row_group])
            key = file.file[:3], row_group, field.name, str(field.type)
            return cache.get(key, lambda: file.read(row_group, field))

        ranged = [(test, self.layout[test.column][0]) for test in keys if self.layout[test.column][1] is None]
        for split in self.partitions[partition]:
            file = footer(split.file)
            ranges = [(test, file.chunks(field)) for test, field in ranged]
            for row_group in split.row_groups:
                if not any(test.misses(chunks[row_group]) for test, chunks in ranges):
                    yield from _pieces(_OnDemand(partial(load, file, row_group)), file.row_counts[row_group])


def _pieces(columns: _OnDemand, length: int) -> Iterator[Batch]:
    if length <= BATCH_ROWS:
        yield Batch(columns, length)
        return

    def load(start: int, end: int, column: int) -> Vector:
        return sliced(columns[column], start, end)

    for start in range(0, length, BATCH_ROWS):
        end = min(start + BATCH_ROWS, length)
        yield Batch(_OnDemand(partial(load, start, end)), end - start)
