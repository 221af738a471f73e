"""A task's side of a write: its batches become staged Parquet files, one or more for each partition."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sqlrdd import datatypes as types
from sqlrdd.catalog.schema_json import fields_to_json
from sqlrdd.columns.arrow import arrow_type, from_arrow, to_arrow
from sqlrdd.datatypes import Field
from sqlrdd.errors import storage as errors
from sqlrdd.kernels.vector import Vector
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.warehouse.folders import StoredFile, joined, sync
from sqlrdd.warehouse.intent_log import staged_path
from sqlrdd.warehouse.parquet import SPARK_SCHEMA_KEY
from sqlrdd.warehouse.partitions import folder_of

ROW_GROUP_ROWS = 128 * 1024

_MAX_OPEN_FILES = 64
_MAX_WAITING_BYTES = 128 << 20
# For each of Spark's names of a codec: Arrow's, and what Spark puts in a file's name.
_CODECS = {
    "none": ("none", ""),
    "uncompressed": ("none", ""),
    "snappy": ("snappy", ".snappy"),
    "gzip": ("gzip", ".gz"),
    "zstd": ("zstd", ".zstd"),
    "lz4_raw": ("lz4", ".lz4raw"),
}


@dataclass(frozen=True)
class WriteTask:
    """Takes batches that hold the data columns, then the partition columns as text."""

    staging: str
    data_columns: tuple[Field, ...]
    partition_columns: tuple[Field, ...]
    codec: str

    def __call__(self, batches: Iterator[Any]) -> list[StoredFile]:
        task = TaskContext.get()
        assert task
        files = _Files(self, task)
        for batch in batches:
            if batch.num_rows:
                task.metrics.recordsWritten += batch.num_rows
                split = len(self.data_columns)
                rows = pa.RecordBatch.from_arrays(batch.columns[:split], schema=files.schema)
                for texts, part in _grouped(rows, batch.columns[split:]):
                    files.add(folder_of(self.partition_columns, texts), part)
        return files.finish()


@dataclass
class _Waiting:
    """A partition's rows that are too few for a row group so far."""

    batches: list[Any] = field(default_factory=list)
    rows: int = 0
    bytes: int = 0


class _Files:
    """Holds a bounded number of bytes and of open files, however many partitions there are."""

    def __init__(self, write: WriteTask, task: TaskContext) -> None:
        self.schema = pa.schema([(column.name, arrow_type(column.type)) for column in write.data_columns])
        self._write = write
        self._codec, suffix = _CODECS[write.codec]
        prefix = f"part-{task.partitionId():05}-{os.path.basename(write.staging)}-{task.taskAttemptId()}"
        self._names = (f"{prefix}.c{number:03}{suffix}.parquet" for number in count())
        self._budget = min(_MAX_WAITING_BYTES, task.memory.limit // 4)
        self._waiting: dict[str, _Waiting] = {}
        self._waiting_bytes = 0
        self._open: dict[str, tuple[str, Any]] = {}  # By folder, least recently written first.
        self._closed: list[StoredFile] = []

    def add(self, folder: str, batch: Any) -> None:
        self._hold(folder, batch)
        if self._waiting[folder].rows >= ROW_GROUP_ROWS:
            self._flush(folder, whole_groups_only=True)
        if self._waiting_bytes > self._budget:
            largest_last = sorted(self._waiting, key=lambda folder: self._waiting[folder].bytes)
            while self._waiting_bytes > self._budget // 2:
                self._flush(largest_last.pop())

    def finish(self) -> list[StoredFile]:
        for folder in [*self._open, *self._waiting]:
            if folder in self._waiting:
                self._flush(folder)
            if folder in self._open:
                self._close(folder)
        return self._closed

    def _hold(self, folder: str, batch: Any) -> None:
        waiting, size = self._waiting.setdefault(folder, _Waiting()), batch.nbytes
        waiting.batches.append(batch)
        waiting.rows += batch.num_rows
        waiting.bytes += size
        self._waiting_bytes += size

    def _flush(self, folder: str, whole_groups_only: bool = False) -> None:
        waiting = self._waiting.pop(folder)
        self._waiting_bytes -= waiting.bytes
        table = pa.Table.from_batches(waiting.batches)
        written = waiting.rows - (waiting.rows % ROW_GROUP_ROWS if whole_groups_only else 0)
        for rest in table.slice(written).to_batches():
            if rest.num_rows:
                self._hold(folder, rest)
        if folder not in self._open and len(self._open) == _MAX_OPEN_FILES:
            self._close(next(iter(self._open)))
        path, writer = self._open.pop(folder, None) or (joined(folder, next(self._names)), None)
        staged = staged_path(self._write.staging, path)
        try:
            writer = writer or self._start(staged)
            writer.write_table(table.slice(0, written), row_group_size=ROW_GROUP_ROWS)
        except OSError as cause:
            raise errors.file_system_failed(cause, staged) from None
        self._open[folder] = path, writer

    def _start(self, staged: str) -> Any:
        writer = pq.ParquetWriter(
            staged,
            self.schema,
            compression=self._codec,
            store_decimal_as_integer=True,
            store_schema=False,
        )
        # Only this tells an interval from an integer.
        writer.add_key_value_metadata({SPARK_SCHEMA_KEY: json.dumps(fields_to_json(self._write.data_columns, {}))})
        return writer

    def _close(self, folder: str) -> None:
        path, writer = self._open.pop(folder)
        staged = staged_path(self._write.staging, path)
        try:
            writer.close()
            sync(staged)
            status = os.stat(staged)
        except OSError as cause:
            raise errors.file_system_failed(cause, staged) from None
        self._closed.append(StoredFile(path, status.st_size, status.st_mtime_ns))


def _grouped(rows: Any, keys: list[Any]) -> Iterator[tuple[list[str | None], Any]]:
    """Each distinct value of `keys`, with its rows in their order."""
    groups = np.zeros(rows.num_rows, np.int64)
    for key in keys:
        encoded = key.dictionary_encode(null_encoding="encode")
        if len(encoded.dictionary) > 1:
            codes = from_arrow(encoded.indices, types.INT).values
            groups = np.unique(groups * len(encoded.dictionary) + codes, return_inverse=True)[1]
    if not groups.any():
        yield [key[0].as_py() for key in keys], rows
        return
    order = np.argsort(groups, kind="stable")
    for positions in np.split(order, np.cumsum(np.bincount(groups))[:-1]):
        yield [key[int(positions[0])].as_py() for key in keys], rows.take(to_arrow(Vector(positions), types.LONG))
