"""Running one task and reporting on it. The driver and the executors share this code."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sqlrdd.collector import without_collection
from sqlrdd.errors import PySparkException
from sqlrdd.errors import core as errors
from sqlrdd.rdd.blocks import StoredBlock
from sqlrdd.rdd.dependencies import Closure
from sqlrdd.rdd.serialization import dumps, dumps_records_by_value, loads
from sqlrdd.rdd.task_context import TaskContext, TaskMetrics
from sqlrdd.scheduler.messages import Attempt

_OUR_FRAMES = os.path.dirname(os.path.dirname(__file__)) + os.sep
_MOST_FRAMES = 500
_INNERMOST_FRAMES = 8
_WORTH_KEEPING_OUT = 1 << 17  # Bytes.


class Pickled(NamedTuple):
    """Bytes that only the thread that wants the value unpickles, so that a failure there harms nothing else."""

    data: bytes
    buffers: Sequence[Any] = ()
    """Large ones, which are kept out of `data` so that they are not copied on the way."""

    @staticmethod
    def of_result(value: object) -> Pickled:
        buffers: list[pickle.PickleBuffer] = []

        def stays(buffer: pickle.PickleBuffer) -> bool:
            """A NumPy array must arrive writable, which on a cluster it would not."""
            with memoryview(buffer) as view:
                if view.nbytes < _WORTH_KEEPING_OUT or hasattr(view.obj, "dtype"):
                    return True
            buffers.append(buffer)
            return False

        try:
            return Pickled(pickle.dumps(value, pickle.HIGHEST_PROTOCOL, buffer_callback=stays), buffers)
        except pickle.PicklingError, AttributeError, TypeError:
            return Pickled(dumps_records_by_value(value))

    @property
    def size(self) -> int:
        return len(self.data) + sum(memoryview(buffer).nbytes for buffer in self.buffers)


class Failure(NamedTuple):
    """Our own errors are `fatal`: a retry would fail the same way. A user's exception is the `cause`."""

    error: PySparkException
    fatal: bool
    cause: Exception | Pickled | None = None

    def exception(self) -> PySparkException:
        with suppress(Exception):  # Not every exception survives pickling. Its traceback is in the message.
            self.error.__cause__ = unpickled(self.cause) or self.error.__cause__
        return self.error


class Report(NamedTuple):
    """How an attempt ended. `lost` is the (shuffle, map) outputs that it could not read."""

    metrics: TaskMetrics
    value: Any = None
    accumulator_updates: Mapping[int, Any] | Pickled | None = None
    persisted: Sequence[StoredBlock] = ()
    failure: Failure | None = None
    lost: Sequence[tuple[int, int]] | None = None


def unpickled(value: Any) -> Any:
    if not isinstance(value, Pickled):
        return value
    with without_collection():
        return loads(*value)


def run_task(
    load: Callable[[], Closure], attempt: Attempt, task: TaskContext, allowance: int, *, in_executor: bool
) -> Report:
    """`allowance` is how many bytes of shuffle output may go to shared memory."""
    value = failure = None
    try:
        value = task.run(lambda: _compute(load(), attempt, task, allowance), in_executor=in_executor)
    except PySparkException as error:
        failure = Failure(error, fatal=True)
    except (Exception, SystemExit) as error:
        described = errors.task_raised(attempt.stage, attempt.partition, _traceback(error))
        failure = Failure(described, fatal=False, cause=error if isinstance(error, Exception) else None)
    task.metrics.peakExecutionMemory = task.memory.peak
    if task.fetch_failed:
        return Report(task.metrics, lost=task.blocks.lost_outputs())
    return Report(task.metrics, value, task.accumulator_updates or None, task.persisted, failure)


def packed_report(report: Report, attempt: Attempt, result_limit: int | None) -> Report:
    """With all that is the user's pickled, so that the report is sure to reach the driver."""
    metrics, value, updates, persisted, failure, lost = report
    if failure and failure.cause:
        try:
            failure = failure._replace(cause=Pickled(dumps(failure.cause)))
        except Exception:
            failure = failure._replace(cause=None)
    try:
        if result_limit is not None:
            value = Pickled.of_result(value)
            if 0 < result_limit < value.size:
                value, failure = None, Failure(errors.results_too_large(result_limit), fatal=True)
        updates = updates and Pickled(dumps(updates))
        if failure:
            pickle.dumps(failure)
        return Report(metrics, value, updates, persisted, failure, lost)
    except Exception as error:
        failure = Failure(
            errors.result_not_picklable(attempt.stage, attempt.partition, error.__cause__ or error), fatal=True
        )
        return Report(metrics, failure=failure)


def _compute(closure: Closure, attempt: Attempt, task: TaskContext, allowance: int) -> Any:
    outcome = closure.action(closure.lineage[-1].iterator(attempt.partition, task), task)
    if closure.reducers is None:
        return outcome
    output = task.blocks.write(outcome, closure, attempt, task.application, allowance)
    task.metrics.shuffleRecordsWritten += sum(output.rows)
    task.metrics.shuffleBytesWritten += sum(output.bytes)
    return output


def _traceback(error: BaseException) -> str:
    """The traceback without this package's frames, unless it has no others."""
    from traceback import TracebackException

    described = TracebackException.from_exception(error, limit=-_MOST_FRAMES)
    theirs = [frame for frame in described.stack if not frame.filename.startswith(_OUR_FRAMES)]
    described.stack[:] = theirs or described.stack[-_INNERMOST_FRAMES:]
    return "".join(described.format())
