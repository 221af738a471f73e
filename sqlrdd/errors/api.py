"""Errors of commands, of session settings, of the Python API and of the command line."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sqlrdd.errors.classes import (
    AnalysisException,
    IllegalArgumentException,
    ParseException,
    PySparkAttributeError,
    PySparkException,
    PySparkNotImplementedError,
    PySparkRuntimeError,
    PySparkTypeError,
    PySparkValueError,
    SparkRuntimeException,
    TempTableAlreadyExistsException,
    UnsupportedOperationException,
)
from sqlrdd.errors.span import Span
from sqlrdd.errors.storage import did_you_mean


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def duplicate_column(name: str) -> AnalysisException:
    return AnalysisException("COLUMN_ALREADY_EXISTS", f"There are two columns named `{name}`. Rename one.")


def unknown_partitioning_column(name: str, columns: Iterable[str]) -> AnalysisException:
    return AnalysisException(
        "COLUMN_NOT_DEFINED_IN_TABLE", f"PARTITIONED BY names `{name}`, but the columns are {_listed(columns)}."
    )


def only_partition_columns() -> AnalysisException:
    return AnalysisException("ALL_PARTITION_COLUMNS_NOT_ALLOWED", "A table needs a column that is not a partition's.")


def invalid_partition_type(name: str, type: str) -> AnalysisException:
    return AnalysisException("INVALID_PARTITION_COLUMN_DATA_TYPE", f"The {type} column `{name}` cannot name folders.")


def external_without_location() -> AnalysisException:
    return AnalysisException("CREATE_EXTERNAL_TABLE_WITHOUT_LOCATION", "CREATE EXTERNAL TABLE needs a LOCATION.")


def two_locations() -> ParseException:
    return ParseException("DUPLICATED_TABLE_PATHS", "Give LOCATION or the option `path`, not both.")


def no_columns(name: str) -> AnalysisException:
    return AnalysisException("UNABLE_TO_INFER_SCHEMA", f"Give `{name}` a list of columns, a query or a LOCATION.")


def view_exists(name: str) -> TempTableAlreadyExistsException:
    return TempTableAlreadyExistsException(
        "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", f"The temporary view `{name}` already exists. Drop it, or replace it."
    )


def qualified_view(name: Iterable[str]) -> ParseException:
    return ParseException(
        "INVALID_TEMP_OBJ_QUALIFIER", f"A temporary view is in no database, so it cannot be named `{'.'.join(name)}`."
    )


def _arity(wanted: int, given: int) -> str:
    return "TOO_MANY_DATA_COLUMNS" if given > wanted else "NOT_ENOUGH_DATA_COLUMNS"


def view_arity(name: str, wanted: int, given: int) -> AnalysisException:
    return AnalysisException(
        f"CREATE_VIEW_COLUMN_ARITY_MISMATCH.{_arity(wanted, given)}",
        f"The view `{name}` names {wanted} columns, but its query has {given}.",
    )


def recursive_view(name: str) -> AnalysisException:
    return AnalysisException("RECURSIVE_VIEW", f"The view `{name}` would read itself.")


def view_changed(name: str, column: str, type: str) -> AnalysisException:
    return AnalysisException(
        "INCOMPATIBLE_VIEW_SCHEMA_CHANGE",
        f"The query of the view `{name}` no longer gives the {type} column `{column}`. Create the view again.",
    )


def view_is_not_a_table(name: str) -> AnalysisException:
    return AnalysisException("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", f"This needs a table, and `{name}` is a view.")


def table_is_not_a_view(name: str) -> AnalysisException:
    return AnalysisException("WRONG_COMMAND_FOR_OBJECT_TYPE", f"`{name}` is a table, not a view. Use DROP TABLE.")


def insert_arity(table: str, wanted: Sequence[str], given: Sequence[str]) -> AnalysisException:
    return AnalysisException(
        f"INSERT_COLUMN_ARITY_MISMATCH.{_arity(len(wanted), len(given))}",
        f"The insert into `{table}` needs {len(wanted)} columns ({_listed(wanted)}), "
        f"but the query has {len(given)} ({_listed(given)}).",
    )


def insert_order(table: str, wanted: Iterable[str], given: Iterable[str]) -> AnalysisException:
    return AnalysisException(
        "INSERT_COLUMN_ORDER_MISMATCH",
        f"The query has the columns of `{table}` in another order ({_listed(given)}, not {_listed(wanted)}), "
        "so their values would be swapped. Say BY NAME, list the table's columns, or rename the query's.",
    )


def unknown_insert_column(table: str, name: str, candidates: Iterable[str]) -> AnalysisException:
    return AnalysisException(
        "UNRESOLVED_COLUMN.WITH_SUGGESTION",
        f"There is no column `{name}` in `{table}`.{did_you_mean(name, candidates)}",
    )


def extra_insert_column(table: str, name: str) -> AnalysisException:
    return AnalysisException(
        "INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS", f"`{table}` has no column `{name}` for the query to fill."
    )


def not_a_partition_column(table: str, name: str, span: Span | None) -> AnalysisException:
    return AnalysisException("PARTITIONS_NOT_FOUND", f"`{table}` is not partitioned by `{name}`.", span)


def invalid_partition_spec(reason: str, span: Span | None = None) -> AnalysisException:
    return AnalysisException("INVALID_PARTITION_SPEC", f"{reason}.", span)


def no_partitions_to_show(table: str) -> AnalysisException:
    return AnalysisException("INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY", f"`{table}` is not partitioned.")


def no_partitions_to_repair(table: str) -> AnalysisException:
    return AnalysisException("NOT_A_PARTITIONED_TABLE", f"`{table}` is not partitioned, so it needs no repair.")


def unset_variable(name: str, span: Span) -> AnalysisException:
    return AnalysisException(
        "UNRESOLVED_VARIABLE", f"The variable `{name}` is not set. Give it with --hivevar or SET.", span
    )


def circular_variable(name: str, span: Span) -> AnalysisException:
    return AnalysisException("CIRCULAR_VARIABLE", f"The variable `{name}` is defined by itself.", span)


def static_setting(key: str) -> AnalysisException:
    return AnalysisException(
        "CANNOT_MODIFY_STATIC_CONFIG", f"{key} is read when the application starts. Give it with --conf or the builder."
    )


def unsupported_setting(key: str, value: str, only: str | None) -> UnsupportedOperationException:
    advice = f"sqlrdd always behaves as with {only}" if only else "sqlrdd does not have it, and it may change answers"
    return UnsupportedOperationException("UNSUPPORTED_FEATURE", f"{key}={value} is not supported: {advice}.")


def unknown_setting(key: str, candidates: Iterable[str]) -> IllegalArgumentException:
    return IllegalArgumentException("SQL_CONF_NOT_FOUND", f"There is no setting {key}.{did_you_mean(key, candidates)}")


def too_complex() -> AnalysisException:
    return AnalysisException(
        "QUERY_TOO_COMPLEX", "The statement, with its views, is nested too deeply. Store a part of it in a table."
    )


def memory_exhausted() -> SparkRuntimeException:
    return SparkRuntimeException("UNABLE_TO_ACQUIRE_MEMORY", "The driver ran out of memory. Ask for fewer rows.")


def internal(cause: BaseException) -> PySparkException:
    return PySparkException("INTERNAL_ERROR", f"This is a fault in sqlrdd. {type(cause).__name__}: {cause}")


class _NotImplementedAttribute(PySparkNotImplementedError, AttributeError):
    """Also an AttributeError, so that `hasattr` is false."""


def not_implemented(name: str) -> PySparkNotImplementedError:
    return PySparkNotImplementedError("NOT_IMPLEMENTED", f"{name} is not supported by sqlrdd.")


def attribute_not_implemented(name: str) -> PySparkNotImplementedError:
    return _NotImplementedAttribute("NOT_IMPLEMENTED", f"{name} is not supported by sqlrdd.")


def no_attribute(owner: str, name: str) -> PySparkAttributeError:
    return PySparkAttributeError("ATTRIBUTE_NOT_SUPPORTED", f"{owner} has no attribute `{name}`.")


def no_field(name: str, names: Iterable[str]) -> PySparkValueError:
    return PySparkValueError("FIELD_NOT_FOUND", f"There is no field `{name}` among {_listed(names) or 'none'}.")


def wrong_type(name: str, value: object, expected: str) -> PySparkTypeError:
    return PySparkTypeError("NOT_EXPECTED_TYPE", f"`{name}` must be {expected}, not {type(value).__name__}.")


def invalid_row(reason: str) -> PySparkValueError:
    return PySparkValueError("INVALID_ROW", f"{reason}.")


def read_only_row() -> PySparkRuntimeError:
    return PySparkRuntimeError("READ_ONLY", "A Row cannot be changed.")


def no_active_session() -> PySparkRuntimeError:
    return PySparkRuntimeError("NO_ACTIVE_OR_DEFAULT_SESSION", "There is no session. Make one with the builder.")


def no_python_value(type: str) -> PySparkValueError:
    return PySparkValueError(
        "CANNOT_CONVERT_TO_PYTHON", f"Python has no value for this {type}. Cast it to STRING, or use toArrow()."
    )


def pandas_missing() -> PySparkRuntimeError:
    return PySparkRuntimeError("PACKAGE_NOT_INSTALLED", "toPandas needs pandas: pip install 'sqlrdd[pandas]'.")
