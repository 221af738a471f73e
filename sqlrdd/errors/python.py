"""Errors of user-defined functions, and of the other ways in which Python and a query meet."""

from __future__ import annotations

from collections.abc import Iterable

from sqlrdd.errors.classes import (
    AnalysisException,
    PySparkException,
    PySparkRuntimeError,
    PySparkTypeError,
    PySparkValueError,
    PythonException,
)
from sqlrdd.errors.span import Span


class PySparkAssertionError(PySparkException, AssertionError):
    """A failed assertion of `sqlrdd.testing`."""

    data: list[tuple[object, object]] | None = None
    """The pairs of rows that differ, if they were asked for."""


def assertion_failed(condition: str, message: str) -> PySparkAssertionError:
    return PySparkAssertionError(condition, message)


def needs_pandas(what: str) -> PySparkRuntimeError:
    return PySparkRuntimeError("PACKAGE_NOT_INSTALLED", f"{what} needs pandas: pip install 'sqlrdd[pandas]'.")


def missing_format_argument(name: object) -> PySparkValueError:
    return PySparkValueError(
        "FORMAT_ARGUMENT_MISSING", f"The SQL has {{{name}}}, but no such keyword is given. Write a brace as {{{{."
    )


def invalid_format(cause: ValueError) -> PySparkValueError:
    return PySparkValueError("INVALID_FORMAT", f"The SQL cannot be formatted: {cause}. Write a brace as {{{{.")


def not_a_plain_column(name: str) -> PySparkValueError:
    return PySparkValueError("VALUE_NOT_PLAIN_COLUMN_REFERENCE", f"{{{name}}} must be a column's name, such as df.a.")


def other_columns(given: Iterable[object], wanted: Iterable[str]) -> PySparkValueError:
    return PySparkValueError(
        "RESULT_COLUMNS_MISMATCH", f"The columns are {list(given)}, but the schema has {list(wanted)}."
    )


def wrong_result(name: str, cause: str) -> PythonException:
    return PythonException("UDF_RETURN_TYPE", f"The result of `{name}` is not as it was declared. {cause}")


def wrong_result_length(name: str, given: int, wanted: int) -> PythonException:
    return PythonException("RESULT_ROWS_MISMATCH", f"`{name}` gave {given} values for {wanted} rows.")


def invalid_udf(name: str, reason: str) -> PySparkValueError:
    return PySparkValueError("INVALID_PANDAS_UDF", f"`{name}` {reason}.")


def return_type_given_twice(name: str) -> PySparkTypeError:
    return PySparkTypeError("CANNOT_SPECIFY_RETURN_TYPE_FOR_UDF", f"`{name}` is a UDF, and has its type already.")


def invalid_udtf(fault: str, name: str, reason: str) -> PySparkTypeError:
    return PySparkTypeError(f"INVALID_UDTF_{fault}", f"The table function `{name}` {reason}.")


def analyze_failed(name: str, reason: str, span: Span | None) -> AnalysisException:
    return AnalysisException(
        "TABLE_VALUED_FUNCTION_FAILED_TO_ANALYZE_IN_PYTHON", f"`analyze` of `{name}` {reason}", span
    )


def invalid_table_argument(reason: str, span: Span | None = None) -> AnalysisException:
    return AnalysisException("INVALID_TABLE_ARGUMENT", f"{reason}.", span)


def cogroup_keys_differ(left: Iterable[str], right: Iterable[str]) -> AnalysisException:
    return AnalysisException(
        "COGROUP_KEYS_MISMATCH", f"Cogrouped keys must match: ({', '.join(left)}) and ({', '.join(right)}) do not."
    )
