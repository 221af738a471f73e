"""A user's function on its way to the executors, and the errors that it causes there."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlrdd.errors import PySparkAttributeError, PySparkTypeError, PySparkValueError
from sqlrdd.errors import python as errors
from sqlrdd.rdd.context import SparkContext
from sqlrdd.rdd.serialization import Parcel
from sqlrdd.rdd.task_context import TaskContext


class Shipped:
    """A snapshot of a function and of what it refers to. Each task unpickles a copy of its own."""

    def __init__(self, name: str, function: object, context: SparkContext) -> None:
        self.name, self._parcel = name, Parcel.of(function, context.scratch_folder)

    def load(self) -> Any:
        return self._parcel.open()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Adds the function's name to the traceback of what it raises."""
        try:
            yield
        except Exception as error:
            if not any(note.startswith(_RAISED) for note in getattr(error, "__notes__", ())):
                error.add_note(f"{_RAISED} `{self.name}`.")
            if not isinstance(error, PySparkAttributeError | PySparkValueError):
                raise
            # Such as for a field that a Row lacks. A task reports sqlrdd's own errors with no traceback.
            plain = (AttributeError if isinstance(error, AttributeError) else ValueError)(str(error))
            plain.__notes__ = error.__notes__
            raise plain.with_traceback(error.__traceback__) from None

    @contextmanager
    def converting(self) -> Iterator[None]:
        try:
            yield
        except (PySparkTypeError, PySparkValueError) as error:
            raise errors.wrong_result(self.name, error.message) from None

    def check(self, result: object, fits: bool, expected: str) -> None:
        if not fits:
            raise errors.wrong_result(self.name, f"It must be {expected}, not a {type(result).__name__}.")


_RAISED = "Raised while running"


class ForEachTask:
    """State that starts afresh in each task, although the tasks of an executor share their operators."""

    def __init__(self) -> None:
        self._attempt: int | None = None
        self._value: Any = None

    def get(self, make: Callable[[], Any]) -> Any:
        task = TaskContext.get()
        if not task or task.taskAttemptId() != self._attempt:
            self._value, self._attempt = make(), task.taskAttemptId() if task else None
        return self._value

    def __reduce__(self) -> tuple[Any, ...]:
        return ForEachTask, ()


def with_keywords(function: Callable[..., Any], keywords: Sequence[str]) -> Callable[..., Any]:
    """`function`, taking its last arguments by position and passing them by name."""
    if not (count := len(keywords)):
        return function
    return lambda *values: function(*values[:-count], **dict(zip(keywords, values[-count:], strict=True)))


def name_of(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)
