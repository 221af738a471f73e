"""A table's files as batches, whose columns are decoded only when something asks for them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, repeat
from typing import Any, NamedTuple, Protocol

from sqlrdd.columns.batch import BATCH_ROWS, Batch
from sqlrdd.columns.python import from_python
from sqlrdd.datatypes import DataType, Field
from sqlrdd.kernels.gather import positions_within, repeated, sliced
from sqlrdd.kernels.memory import Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.operators.stream import KeyRange
from sqlrdd.plan.nodes import Scan
from sqlrdd.plan.table import DataFile
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.warehouse.column_cache import column_cache
from sqlrdd.warehouse.formats.base import FileFormat, Piece, Rows
from sqlrdd.warehouse.parquet import Chunk, Footer, footer


class Source(NamedTuple):
    """Where one column of a scan comes from."""

    field: Field
    place: int | None
    """Among the partition columns, if it is one."""
    backfill: Any
    padded: DataType | None

    @property
    def as_stored(self) -> bool:
        """Whether a file's own statistics describe it."""
        return self.place is None and self.backfill is None and self.padded is None

    def vector(self, file: DataFile, rows: Rows) -> Vector:
        stored = rows.column(self.field) if self.place is None else None
        if stored is None:
            value = self.backfill if self.place is None else file.partition[self.place]
            return repeated(from_python([value], self.field.type), rows.length)
        if self.padded is None:
            return stored
        from sqlrdd.warehouse.lengths import fitted

        return fitted(stored, self.padded)


Layout = Mapping[int, Source]
Selection = tuple[Batch, Array | None]
"""A batch, and those of its rows that are the task's. None is all."""


def layout_of(scan: Scan) -> Layout:
    table = scan.table
    places = {field.name: index for index, field in enumerate(table.partition_columns)}
    return {
        c.id: Source(Field(c.name, c.type), places.get(c.name), table.backfills.get(c.name), table.padded.get(c.name))
        for c in scan.output
    }


class RangeTest(Protocol):
    column: int

    def misses(self, chunk: Chunk) -> bool: ...


class Split(NamedTuple):
    file: DataFile
    row_groups: dict[int, list[int] | None]
    """With those of their batches that are wanted, if not all."""


@dataclass
class RowGroups:
    """Parquet, through the column cache."""

    layout: Layout
    partitions: list[list[Split]]
    ranges: Sequence[KeyRange]
    """For each partition, or none."""

    def __call__(self, partition: int, task: TaskContext, tests: Sequence[RangeTest]) -> Iterator[Selection]:
        cache = column_cache(task.application.cache_directory, task.application.cache_budget)
        cache.catch_up(task.taskAttemptId())

        def cached(file: Footer, row_group: int, field: Field) -> Vector:
            return cache.get(
                (file.file[:3], row_group, field.name, field.type.text), lambda: file.read(row_group, field)
            )

        def load(file: Footer, row_group: int, column: int) -> Vector:
            if (source := self.layout[column]).as_stored:
                return cached(file, row_group, source.field)
            rows = Rows(file.row_counts[row_group], lambda f: cached(file, row_group, f) if file.stored(f) else None)
            return source.vector(file.file, rows)

        ranged = [(test, self.layout[test.column].field) for test in tests if self.layout[test.column].as_stored]
        for split in self.partitions[partition]:
            file = footer(split.file)
            ranges = [(test, file.chunks(field)) for test, field in ranged]
            for row_group, wanted in split.row_groups.items():
                if not any(test.misses(chunks[row_group]) for test, chunks in ranges):
                    border = self._border(partition, file, row_group)
                    batches = _batches(_OnDemand(partial(load, file, row_group)), file.row_counts[row_group])
                    for batch in batches if wanted is None else map(batches.__getitem__, wanted):
                        yield batch, border and positions_within(batch.columns[border.column], border.low, border.high)

    def _border(self, partition: int, file: Footer, row_group: int) -> KeyRange | None:
        """The partition's range, if the row group reaches beyond it."""
        if not self.ranges:
            return None
        own = self.ranges[partition]
        bounds = file.chunks(self.layout[own.column].field)[row_group].bounds
        return None if bounds and own.low <= bounds[0] and bounds[1] <= own.high else own


@dataclass
class Pieces:
    """Any other format."""

    layout: Layout
    partitions: list[list[Piece]]
    format: FileFormat
    columns: Sequence[Field]

    def __call__(self, partition: int, task: TaskContext, tests: Sequence[RangeTest]) -> Iterator[Selection]:
        def load(file: DataFile, rows: Rows, column: int) -> Vector:
            return self.layout[column].vector(file, rows)

        wanted = [source.field for source in self.layout.values() if source.place is None]
        for piece in self.partitions[partition]:
            for rows in self.format.read(piece, self.columns, wanted):
                if rows.length:
                    yield from zip(_batches(_OnDemand(partial(load, piece.file, rows)), rows.length), repeat(None))


class _OnDemand(dict[int, Vector]):
    def __init__(self, load: Callable[[int], Vector]) -> None:
        self._load = load

    def __missing__(self, column: int) -> Vector:
        self[column] = vector = self._load(column)
        return vector


def batch_count(rows: int) -> int:
    return max(round(rows / BATCH_ROWS), 1)


def _batches(columns: _OnDemand, length: int) -> list[Batch]:
    if (count := batch_count(length)) == 1:
        return [Batch(columns, length)]

    def load(start: int, end: int, column: int) -> Vector:
        return sliced(columns[column], start, end)

    cuts = pairwise(length * part // count for part in range(count + 1))
    return [Batch(_OnDemand(partial(load, start, end)), end - start) for start, end in cuts]
