"""A query's rows as they are wanted, in bounded memory however many there are.

The last stage runs as usual, but a task gives up once it has too much to return. The driver computes such a partition
again by itself, at the reader's pace: with that many rows, it is the reader that sets the pace anyway.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from itertools import chain
from queue import SimpleQueue
from threading import Thread
from typing import Any

from sqlrdd.columns.batch import Batch
from sqlrdd.engine.guard import own_errors
from sqlrdd.errors import core as errors
from sqlrdd.errors.span import Span
from sqlrdd.operators.python import PythonRun
from sqlrdd.operators.stream import Stream
from sqlrdd.optimizer.templates import located
from sqlrdd.rdd.actions import one_ahead
from sqlrdd.rdd.properties import inheritable_thread_target
from sqlrdd.rdd.rdd import RDD

MOST_BYTES_HELD = 512 << 20
_COPIES = 4  # A result and its pickle, in the executor and in the driver.

Convert = Callable[[Iterator[Batch]], Iterator[Any]]
"""Makes Arrow record batches."""


def streamed(
    run: PythonRun, stream: Stream, convert: Convert, together: int, prefetch: bool, spans: Sequence[Span]
) -> Generator[Any]:
    """The user's code must run neither twice nor in the driver, so a task that calls it returns all its rows."""
    room = min(MOST_BYTES_HELD, run.context.task_memory * run.context.executors // _COPIES)
    consume, every = partial(_if_few, convert, math.inf if run.user_code else room / together), range(stream.partitions)
    turns: Iterator[list[Any]] = (run.result_stage(stream, consume, every[at:][:together]) for at in every[::together])
    try:
        with own_errors(), located(spans):
            for partition, batches in enumerate(chain.from_iterable(one_ahead(turns) if prefetch else turns)):
                yield from _paced(stream.rdd, partition, convert) if batches is None else batches
    finally:
        run.release()


def _if_few(convert: Convert, room: float, batches: Iterator[Batch]) -> list[list[Any] | None]:
    kept = []
    for records in convert(batches):
        if (room := room - records.nbytes - records.num_rows) < 0:
            return [None]
        kept.append(records)
    return [kept]


def _paced(rdd: RDD[Batch], partition: int, convert: Convert) -> Iterator[Any]:
    """The task runs on a thread, and after each batch waits to hear whether another is wanted."""
    made: SimpleQueue[Any] = SimpleQueue()
    wanted: SimpleQueue[bool] = SimpleQueue()
    has_begun = False

    def hand_over(batches: Iterator[Batch]) -> list[None]:
        nonlocal has_begun
        if has_begun:
            raise errors.rows_already_given(partition)
        for records in convert(batches):
            has_begun = True
            made.put(records)
            if not wanted.get():
                break
        return []

    def compute() -> None:
        try:
            rdd.context.runJob(rdd, hand_over, [partition], pinned=True)
            made.put(None)
        except BaseException as error:
            made.put(error)

    # A daemon, or a program that leaves its iterator unfinished could not exit.
    thread = Thread(target=inheritable_thread_target(compute), name="sqlrdd-rows", daemon=True)
    thread.start()
    try:
        while (records := made.get()) is not None:
            if isinstance(records, BaseException):
                raise records
            wanted.put(True)
            yield records
    finally:
        wanted.put(False)
        if not sys.is_finalizing():
            thread.join()
