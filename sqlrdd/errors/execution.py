"""Errors in running a query."""

from __future__ import annotations

from sqlrdd.errors.classes import SparkRuntimeException


def too_many_subquery_rows() -> SparkRuntimeException:
    message = "A subquery that is used as a value gave more than one row."
    return SparkRuntimeException("SCALAR_SUBQUERY_TOO_MANY_ROWS", message)


def too_many_rounds(name: str, limit: int) -> SparkRuntimeException:
    message = f"`{name}` still gives rows after {limit} rounds. Add a condition that ends it, or a MAX RECURSION LEVEL."
    return SparkRuntimeException("RECURSION_LEVEL_LIMIT_EXCEEDED", message)


def too_many_recursive_rows(name: str, limit: int) -> SparkRuntimeException:
    message = f"`{name}` gives more than {limit} rows. If it should, raise spark.sql.cteRecursionRowLimit."
    return SparkRuntimeException("RECURSION_ROW_LIMIT_EXCEEDED", message)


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
