"""A task's side of a write: its batches become staged files, one or more for each partition and bucket."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np

from sqlrdd.builtins.text.values import write_value
from sqlrdd.columns.arrow import from_arrow, to_arrow
from sqlrdd.columns.batch import BATCH_ROWS, Batch, coalesced
from sqlrdd.columns.packing import pack, unpack
from sqlrdd.columns.python import to_python
from sqlrdd.datatypes import INT, LONG, NULL, DataType, Field
from sqlrdd.errors import storage as errors
from sqlrdd.kernels.gather import gather, narrowed, take
from sqlrdd.kernels.memory import INT32, INT64, Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Attribute
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.storage import filesystem
from sqlrdd.warehouse.folders import StoredFile, joined
from sqlrdd.warehouse.formats.base import FileFormat
from sqlrdd.warehouse.partitions import folder_of
from sqlrdd.warehouse.staged import staged_file, staged_path

ROW_GROUP_ROWS = BATCH_ROWS
FILE_BYTES = 256 << 20
MAX_OPEN_FILES = 64
MAX_WAITING_BYTES = 256 << 20

_ROWS_WORTH_SPLITTING_OFF = 1024


class _Target(NamedTuple):
    folder: str
    bucket: int | None


@dataclass(frozen=True)
class WriteTask:
    staging: str
    format: FileFormat
    data_columns: tuple[Attribute, ...]
    partition_columns: tuple[Attribute, ...]
    bucket: Attribute | None
    hive_names: bool
    """Whether a bucket's number also starts its files' names."""
    zone: str
    most_rows: int
    """In one file. 0: any number."""

    @property
    def fields(self) -> list[Field]:
        return [Field(column.name, column.type) for column in self.data_columns]

    def __call__(self, batches: Iterator[Batch]) -> list[StoredFile]:
        task = TaskContext.get()
        assert task
        with ExitStack() as cleanup:
            files = _Files(self, task, cleanup)
            for batch in files.worth_splitting(batches):
                task.metrics.recordsWritten += batch.length
                for target, part in self._split(batch):
                    files.add(target, part)
            return files.finish()

    def file_name(self, partition: int, attempt: int, number: int, bucket: int | None) -> str:
        stem = f"part-{partition:05}-{os.path.basename(self.staging)}-{attempt}"
        if bucket is None:
            return f"{stem}-c{number:03}{self.format.suffix}"
        return f"{f'{bucket:05}_0_' * self.hive_names}{stem}_{bucket:05}.c{number:03}{self.format.suffix}"

    def empty_file(self) -> list[StoredFile]:
        """So that a reader of a folder with no rows still finds its columns."""
        with ExitStack() as cleanup:
            file = _File(self, self.file_name(0, 0, 0, None), cleanup).close()
        return [file] if file.size else []

    def _split(self, batch: Batch) -> Iterator[tuple[_Target, Batch]]:
        """Each target's rows keep their order."""
        data = batch.only(column.id for column in self.data_columns)
        keys = [*self.partition_columns, *filter(None, [self.bucket])]
        groups, distinct = np.zeros(batch.length if keys else 0, INT32), 1
        for key in keys:
            codes, values = _codes(batch.columns[key.id], key.type)
            if distinct == 1:
                groups, distinct = codes, values
            elif values > 1:
                groups, distinct = _codes(Vector(groups.astype(INT64) * values + codes), LONG)
        order = np.argsort(narrowed(groups), kind="stable").astype(INT32) if distinct > 1 else None
        cuts = [0, batch.length] if order is None else np.unique(np.cumsum([0, *np.bincount(groups)])).tolist()
        firsts = np.zeros(1, INT32) if order is None else order[cuts[:-1]]
        found = {key: to_python(take(batch.columns[key.id], firsts), key.type) for key in keys}
        fields = [Field(column.name, column.type) for column in self.partition_columns]
        for at, (start, end) in enumerate(pairwise(cuts)):
            texts = [self._text(found[column][at], column.type) for column in self.partition_columns]
            target = _Target(folder_of(fields, texts), found[self.bucket][at] if self.bucket else None)
            yield target, data if order is None else data.take(order[start:end])

    def _text(self, value: Any, type: DataType) -> str | None:
        return None if value is None else write_value(value, type, self.zone)


def _codes(vector: Vector, type: DataType) -> tuple[Array, int]:
    """A small number for each row, the same for equal values; and how many numbers there are."""
    if type == NULL:
        return np.zeros(len(vector), INT32), 1
    encoded = to_arrow(vector.entries if vector.is_dictionary else vector, type).dictionary_encode("encode")
    codes = from_arrow(encoded.indices, INT).values
    return gather(codes, vector.rows) if vector.rows is not None and vector.is_dictionary else codes, len(
        encoded.dictionary
    )


class _File:
    def __init__(self, write: WriteTask, path: str, cleanup: ExitStack) -> None:
        self._write, self._path, self.rows = write, path, 0
        self._staged = staged_path(write.staging, path)
        with self._naming_itself():
            self._sink = filesystem.arrow_writer(self._staged)
            self._writer: Any = None
            cleanup.callback(self._abandon)
            self._writer = write.format.writer(self._sink, write.fields)

    @property
    def is_full(self) -> bool:
        return self.rows == self._write.most_rows or self._sink.tell() >= FILE_BYTES

    def write(self, batch: Batch) -> None:
        with self._naming_itself():
            self._writer.write([batch.columns[column.id] for column in self._write.data_columns], batch.length)
        self.rows += batch.length

    def close(self) -> StoredFile:
        with self._naming_itself():
            self._writer.close()
            size = self._sink.tell()
            self._sink.close()
            self._writer = self._sink = None
            filesystem.sync(self._staged)
        return staged_file(self._write.staging, self._path, size)

    def _abandon(self) -> None:
        for part in filter(None, (self._writer, self._sink)):
            with suppress(Exception):  # The task has failed already, for a reason that this must not hide.
                part.close()

    @contextmanager
    def _naming_itself(self) -> Iterator[None]:
        try:
            yield
        except OSError as cause:
            raise errors.file_system_failed(cause, self._staged) from None


@dataclass
class _Waiting:
    """A target's rows that are not written yet: first those in the spill file, then those in memory."""

    spilled: list[tuple[int, int]] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)
    rows: int = 0
    bytes: int = 0


class _Files:
    """Holds a bounded number of bytes and of open files, yet gives each target one file until that is full."""

    def __init__(self, write: WriteTask, task: TaskContext, cleanup: ExitStack) -> None:
        self._write, self._task, self._cleanup, self._numbers = write, task, cleanup, count()
        self._budget = min(MAX_WAITING_BYTES, task.memory.limit // 4)
        self._waiting: dict[_Target, _Waiting] = {}
        self._waiting_bytes = 0
        self._spill: Any = None
        self._open: dict[_Target, _File] = {}
        self._closed: list[StoredFile] = []

    def worth_splitting(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """The more targets there are, the more rows are split at once, so that each gets a fair number."""
        held: list[Batch] = []
        rows = size = 0
        for batch in batches:
            held.append(batch if len(self._waiting) * _ROWS_WORTH_SPLITTING_OFF <= batch.length else batch.compacted())
            rows, size = rows + batch.length, size + held[-1].nbytes
            if rows >= len(self._waiting) * _ROWS_WORTH_SPLITTING_OFF or size > self._budget // 2:
                yield Batch.concat(held) if len(held) > 1 else batch
                held, rows, size = [], 0, 0
        if held:
            yield Batch.concat(held)

    def add(self, target: _Target, batch: Batch) -> None:
        waiting = self._waiting.setdefault(target, _Waiting())
        waiting.rows += batch.length
        if waiting.rows >= ROW_GROUP_ROWS * 3 // 4 and (target in self._open or len(self._open) < MAX_OPEN_FILES):
            waiting.batches.append(batch)
            self._flush(target)
            return
        waiting.batches.append(batch := batch.compacted())
        waiting.bytes += (size := batch.nbytes)
        self._waiting_bytes += size
        if self._waiting_bytes > self._budget:
            self._make_room()

    def finish(self) -> list[StoredFile]:
        for target in [*self._open, *self._waiting]:
            if target in self._waiting:
                self._flush(target)
            if target in self._open:
                self._closed.append(self._open.pop(target).close())
        return self._closed

    def _make_room(self) -> None:
        path = tempfile.gettempdir() if filesystem.is_remote(self._write.staging) else self._write.staging
        try:
            self._spill = self._spill or self._cleanup.enter_context(tempfile.TemporaryFile(buffering=0, dir=path))  # noqa: SIM115
            for waiting in self._waiting.values():
                if waiting.batches:
                    data = memoryview(b"".join(pack(Batch.concat(waiting.batches))))
                    waiting.spilled.append((len(data), self._spill.tell()))
                    self._task.metrics.diskBytesSpilled += len(data)
                    while data:
                        data = data[self._spill.write(data) :]
                    waiting.batches, waiting.bytes = [], 0
        except OSError as cause:
            raise errors.file_system_failed(cause, path) from None
        self._waiting_bytes = 0

    def _taken(self, waiting: _Waiting) -> Iterator[Batch]:
        self._waiting_bytes -= waiting.bytes
        for size, offset in waiting.spilled:
            yield unpack(memoryview(os.pread(self._spill.fileno(), size, offset)))
        yield from waiting.batches

    def _flush(self, target: _Target) -> None:
        most_rows, task = self._write.most_rows, self._task
        for batch in coalesced(self._taken(self._waiting.pop(target)), ROW_GROUP_ROWS):
            while batch.length:
                if target not in self._open:
                    name = self._write.file_name(
                        task.partitionId(), task.taskAttemptId(), next(self._numbers), target.bucket
                    )
                    self._open[target] = _File(self._write, joined(target.folder, name), self._cleanup)
                file = self._open[target]
                room = min(most_rows - file.rows, batch.length) if most_rows else batch.length
                file.write(batch.slice(0, room))
                batch = batch.slice(room, batch.length)
                if file.is_full:
                    self._closed.append(self._open.pop(target).close())
