"""Errors in typing a function call, or in computing a value."""

from __future__ import annotations

from collections.abc import Iterable

from sqlrdd.datatypes import DATETIMES, DataType, Numeric
from sqlrdd.errors.analysis import did_you_mean
from sqlrdd.errors.classes import (
    AnalysisException,
    ArithmeticException,
    DateTimeException,
    IllegalArgumentException,
    NumberFormatException,
    PySparkException,
    SparkRuntimeException,
)

_QUOTED_LENGTH = 200
_OR_NULL = "To get NULL instead, use {} or set spark.sql.ansi.enabled=false."


def wrong_argument_count(name: str, least: int, most: int | None, given: int) -> AnalysisException:
    expected = f"at least {least}" if most is None else str(most) if least == most else f"{least} to {most}"
    return AnalysisException("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", f"`{name}` takes {expected} arguments, not {given}.")


def wrong_argument_type(name: str, expected: str, given: str) -> AnalysisException:
    return AnalysisException("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", f"`{name}` needs {expected}, not {given}.")


def operands_differ(name: str, types: Iterable[str]) -> AnalysisException:
    return AnalysisException("DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES", f"`{name}` cannot take {' and '.join(types)}.")


def types_differ(name: str, types: Iterable[str]) -> AnalysisException:
    return AnalysisException("DATATYPE_MISMATCH.DATA_DIFF_TYPES", f"`{name}` cannot mix {' and '.join(types)}.")


def invalid_argument(name: str, reason: str) -> IllegalArgumentException:
    return IllegalArgumentException("INVALID_PARAMETER_VALUE", f"{reason}, in the call of `{name}`.")


def unknown_function(name: str, candidates: Iterable[str]) -> AnalysisException:
    return AnalysisException("UNRESOLVED_ROUTINE", f"There is no function `{name}`.{did_you_mean(name, candidates)}")


def cannot_cast(source: str, target: str) -> AnalysisException:
    return AnalysisException("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", f"{source} cannot be cast to {target}.")


def arithmetic_overflow(type: str) -> ArithmeticException:
    return ArithmeticException("ARITHMETIC_OVERFLOW", f"The result does not fit in {type}.")


def decimal_overflow(type: str) -> ArithmeticException:
    return ArithmeticException("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", f"A value does not fit in {type}.")


def cast_overflow(source: str, target: str) -> ArithmeticException:
    return ArithmeticException("CAST_OVERFLOW", f"A {source} does not fit in {target}. {_OR_NULL.format('try_cast')}")


def divide_by_zero() -> ArithmeticException:
    return ArithmeticException("DIVIDE_BY_ZERO", f"Division by zero. {_OR_NULL.format('try_divide')}")


def remainder_by_zero() -> ArithmeticException:
    return ArithmeticException("REMAINDER_BY_ZERO", f"Remainder by zero. {_OR_NULL.format('try_mod')}")


def time_overflow() -> ArithmeticException:
    return ArithmeticException("DATETIME_OVERFLOW", "A date, a timestamp or an interval is out of range.")


def malformed(text: str, type: DataType) -> PySparkException:
    kind = DateTimeException if type in DATETIMES else NumberFormatException if isinstance(type, Numeric) else None
    message = f"'{text[:_QUOTED_LENGTH]}' cannot be read as {type.sql}. {_OR_NULL.format('try_cast')}"
    return (kind or SparkRuntimeException)("CAST_INVALID_INPUT", message)


def unknown_zone(name: str) -> DateTimeException:
    return DateTimeException("INVALID_TIMEZONE", f"'{name}' is not a time zone, such as Europe/Paris or +05:30.")


def text_too_long() -> SparkRuntimeException:
    return SparkRuntimeException("EXCEED_LIMIT_LENGTH", "The strings computed for one batch would exceed 4 GiB.")


def invalid_like_pattern(pattern: str, escape: str) -> AnalysisException:
    return AnalysisException("INVALID_FORMAT", f"In '{pattern}', {escape} must be followed by %, _ or itself.")


def invalid_constant(
    name: str, reason: str, condition: str = "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE"
) -> AnalysisException:
    return AnalysisException(condition, f"{reason}, in the call of `{name}`.")


def not_ordered(name: str, type: str) -> AnalysisException:
    return AnalysisException("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", f"`{name}` cannot order values of {type}.")


def part_zero() -> SparkRuntimeException:
    return SparkRuntimeException("INVALID_INDEX_OF_ZERO", "There is no part 0: the first is 1, and the last is -1.")


def no_such_choice(count: int) -> SparkRuntimeException:
    return SparkRuntimeException("INVALID_ARRAY_INDEX", f"The first argument of `elt` must be from 1 to {count}.")


def raised_by_query(message: str) -> SparkRuntimeException:
    return SparkRuntimeException("USER_RAISED_EXCEPTION", message)
