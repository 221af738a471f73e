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


def cannot_spill(folder: str, cause: OSError) -> SparkRuntimeException:
    message = (
        f"Rows that do not fit in memory could not be written to {folder}: {cause.strerror}. "
        "Set spark.local.dir to a folder with more space, or raise sqlrdd.memory."
    )
    return SparkRuntimeException("CANNOT_WRITE_SPILL_FILE", message)
