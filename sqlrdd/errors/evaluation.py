"""Errors in typing a function call, or in computing a value."""

from __future__ import annotations

from collections.abc import Iterable

from sqlrdd.errors.classes import AnalysisException, ArithmeticException

_OR_NULL = "To get NULL instead, use {} or set spark.sql.ansi.enabled=false."


def wrong_argument_count(name: str, expected: str, given: int) -> AnalysisException:
    return AnalysisException("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", f"`{name}` takes {expected} arguments, not {given}.")


def wrong_argument_type(name: str, expected: str, given: str) -> AnalysisException:
    return AnalysisException("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", f"`{name}` needs {expected}, not {given}.")


def operands_differ(name: str, types: Iterable[str]) -> AnalysisException:
    return AnalysisException("DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES", f"`{name}` cannot take {' and '.join(types)}.")


def unknown_function(name: str) -> AnalysisException:
    return AnalysisException("UNRESOLVED_ROUTINE", f"There is no function `{name}`.")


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
