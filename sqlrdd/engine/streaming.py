"""A query's rows as they are wanted, in bounded memory however many there are.

The last stage runs as usual, but a task gives up once it has too much to return. The driver computes such a partition
again by itself, at the reader's pace: with that many rows, it is the reader that sets the pace anyway.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Any

from sqlrdd.columns.batch import Batch
from sqlrdd.engine.guard import own_errors
from sqlrdd.engine.query import Query, _records
from sqlrdd.errors import core as errors
from sqlrdd.plan.nodes import Columns
from sqlrdd.rdd.rdd import RDD
from sqlrdd.warehouse.snapshots import consistent_reads

MOST_BYTES_HELD = 128 << 20


class StreamedQuery(Query):
    def __iter__(self) -> Generator[Any, None, None]:
        """Arrow record batches, in order."""
        columns, run = self._plan.output, None
        try:
            with own_errors():
                with consistent_reads():
                    operators, run = self._prepared()
                    stream = operators.lower(run, ())
                parts = run.result_stage(stream, partial(_if_few, columns, MOST_BYTES_HELD // stream.partitions))
                for partition, batches in enumerate(parts):
                    yield from _paced(stream.rdd, partition, columns) if batches is None else batches
        finally:
            if run:
                run.release()


def _if_few(columns: Columns, room: int, batches: Iterator[Batch]) -> list[list[Any] | None]:
    kept = []
    for records in _records(columns, batches):
        if (room := room - records.nbytes - records.num_rows) < 0:
            return [None]
        kept.append(records)
    return [kept]


def _paced(rdd: RDD[Batch], partition: int, columns: Columns) -> Iterator[Any]:
    """The task runs on a thread, and after each batch waits to hear whether another is wanted."""
    made: SimpleQueue[Any] = SimpleQueue()
    wanted: SimpleQueue[bool] = SimpleQueue()
    has_begun = False

    def hand_over(batches: Iterator[Batch]) -> list[None]:
        nonlocal has_begun
        if has_begun:
            raise errors.rows_already_given(partition)
        for records in _records(columns, batches):
            has_begun = True
            made.put(records)
            if not wanted.get():
                break
        return []

    with ThreadPoolExecutor(1, "sqlrdd-rows") as thread:
        try:
            job = thread.submit(rdd.context.runJob, rdd, hand_over, [partition], in_driver=True)
            job.add_done_callback(lambda _: made.put(None))
            while (records := made.get()) is not None:
                wanted.put(True)
                yield records
            job.result()
        finally:
            wanted.put(False)
