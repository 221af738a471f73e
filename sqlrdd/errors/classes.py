"""The exception classes, under PySpark's names. Instances come from the named constructors beside this file."""

from __future__ import annotations

from typing import Any, Self

from sqlrdd.errors.secrets import without_secrets
from sqlrdd.errors.span import Span


class PySparkException(Exception):
    """An error that is the user's to act on: a stable condition name, a message, and perhaps a place in the SQL."""

    def __init__(self, condition: str, message: str, span: Span | None = None) -> None:
        message = without_secrets(span.hidden_in(message) if span else message)
        Exception.__init__(self, condition, message)
        self.condition, self.message, self.span = condition, message, span

    def getCondition(self) -> str:
        return self.condition

    getErrorClass = getCondition

    def getMessage(self) -> str:
        return f"[{self.condition}] {self.message}"

    def at(self, span: Span | None) -> Self:
        """This error, pointing at `span` unless it already points somewhere."""
        self.span = self.span or span
        return self

    def describe(self, first_line: int = 1) -> str:
        return f"{self.getMessage()}\n{self.span.excerpt(first_line)}" if self.span else self.getMessage()

    def __str__(self) -> str:
        return self.describe()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.condition, self.message), self.__dict__


class AnalysisException(PySparkException):
    """A statement that is well formed, but means nothing: an unknown name, a wrong type."""


class ParseException(AnalysisException):
    """Text that is not Spark SQL."""


class TempTableAlreadyExistsException(AnalysisException):
    """A temporary view's name is taken."""


class UnsupportedOperationException(PySparkException):
    """Something that Spark does and sqlrdd does not."""


class IllegalArgumentException(PySparkException):
    """A setting or an argument with a value that makes no sense."""


class NumberFormatException(IllegalArgumentException):
    """Text that is not a number."""


class ArithmeticException(PySparkException):
    """An overflow or a division by zero."""


class DateTimeException(PySparkException):
    """Text or fields that make no date or time."""


class SparkRuntimeException(PySparkException):
    """A query that failed on its data or its files."""


class PythonException(PySparkException):
    """User code that raised in an executor."""


class PySparkRuntimeError(PySparkException, RuntimeError):
    """A call that is not possible in the present state."""


class PySparkTypeError(PySparkException, TypeError):
    """A Python argument of the wrong type."""


class PySparkValueError(PySparkException, ValueError):
    """A Python argument with a wrong value."""


class PySparkAttributeError(PySparkException, AttributeError):
    """An attribute or a field that does not exist."""


class PySparkNotImplementedError(PySparkException, NotImplementedError):
    """A part of PySpark's API that sqlrdd does not have."""
