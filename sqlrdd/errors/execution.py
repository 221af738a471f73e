"""Errors in running a query."""

from __future__ import annotations

from sqlrdd.errors.classes import ArithmeticException, SparkRuntimeException


def too_many_subquery_rows() -> SparkRuntimeException:
    message = "A subquery that is used as a value gave more than one row."
    return SparkRuntimeException("SCALAR_SUBQUERY_TOO_MANY_ROWS", message)


def sum_overflow() -> ArithmeticException:
    return ArithmeticException("ARITHMETIC_OVERFLOW", "A sum has more than 38 digits.")


def unreadable_file(path: str, cause: object) -> SparkRuntimeException:
    return SparkRuntimeException("FAILED_READ_FILE.NO_HINT", f"Cannot read {path} as Parquet: {cause}")


def vanished_file(path: str) -> SparkRuntimeException:
    message = f"{path} was removed or rewritten while the query ran. Run it again."
    return SparkRuntimeException("FAILED_READ_FILE.FILE_NOT_EXIST", message)


def column_type_mismatch(path: str, column: str, stored: str, wanted: str) -> SparkRuntimeException:
    message = f"Column `{column}` is {stored} in {path}, which cannot be read as {wanted}."
    return SparkRuntimeException("FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH", message)


def ambiguous_file_column(path: str, column: str) -> SparkRuntimeException:
    message = f"{path} has several columns named `{column}`, apart from letter case."
    return SparkRuntimeException("FAILED_READ_FILE.NO_HINT", message)
