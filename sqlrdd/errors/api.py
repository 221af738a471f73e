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
    UnsupportedOperationException,
)
from sqlrdd.errors.span import Span
from sqlrdd.errors.storage import did_you_mean


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def duplicate_column(name: str) -> AnalysisException:
    return AnalysisException("COLUMN_ALREADY_EXISTS", f"There are two columns named `{name}`. Rename one.")


def unknown_layout_column(clause: str, name: str, columns: Iterable[str]) -> AnalysisException:
    return AnalysisException(
        "COLUMN_NOT_DEFINED_IN_TABLE", f"{clause} names `{name}`, but the columns for it are {_listed(columns)}."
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


def view_exists(name: str) -> AnalysisException:
    return AnalysisException(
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
    return AnalysisException("WRONG_COMMAND_FOR_OBJECT_TYPE", f"This needs a view, and `{name}` is a table.")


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


def view_is_temporary(name: str) -> AnalysisException:
    return AnalysisException(
        "EXPECT_PERMANENT_VIEW_NOT_TEMP", f"This needs a table or a lasting view, and `{name}` is temporary."
    )


def view_reads_temporary(name: str, temporary: str) -> AnalysisException:
    return AnalysisException(
        "INVALID_TEMP_OBJ_REFERENCE", f"`{name}` would outlast the temporary view `{temporary}` that it reads."
    )


def view_needs_alias(name: str, column: str) -> AnalysisException:
    return AnalysisException(
        "CREATE_PERMANENT_VIEW_WITHOUT_ALIAS", f"Give the column `{column}` of `{name}` a name with AS."
    )


def length_missing(type: str) -> ParseException:
    return ParseException("DATATYPE_MISSING_SIZE", f"{type} needs a length, as in {type}(10).")


def two_databases(first: str, second: str) -> AnalysisException:
    return AnalysisException(
        "SHOW_COLUMNS_WITH_CONFLICT_NAMESPACE", f"The table is in `{first}` or in `{second}`, not in both."
    )


def json_needs_extended() -> ParseException:
    return ParseException("DESCRIBE_JSON_NOT_EXTENDED", "AS JSON goes only with DESCRIBE EXTENDED.")


def not_for_file_tables(what: str) -> AnalysisException:
    return AnalysisException(
        "UNSUPPORTED_FEATURE.TABLE_OPERATION",
        f"{what} is not supported, since the table's files would no longer fit it. "
        "CREATE OR REPLACE TABLE ... AS SELECT can rewrite the table.",
    )


def changing_column_type(name: str, old: str, new: str) -> AnalysisException:
    return AnalysisException(
        "NOT_SUPPORTED_CHANGE_COLUMN",
        f"The files hold `{name}` as {old}, so it cannot become {new}. "
        "CREATE OR REPLACE TABLE ... AS SELECT can rewrite the table.",
    )


def altering_partition_column(name: str) -> AnalysisException:
    return AnalysisException(
        "CANNOT_ALTER_PARTITION_COLUMN", f"`{name}` is a partition column, so it cannot be changed."
    )


def column_not_found(table: str, name: str) -> AnalysisException:
    return AnalysisException("COLUMN_NOT_FOUND", f"There is no column `{name}` in `{table}`.")


def no_statistics_for_type(name: str, type: str) -> AnalysisException:
    return AnalysisException(
        "UNSUPPORTED_FEATURE.ANALYZE_UNSUPPORTED_COLUMN_TYPE", f"The {type} column `{name}` cannot be analyzed."
    )


def invalid_default(fault: str, column: str, default: str, cause: str) -> AnalysisException:
    return AnalysisException(
        f"INVALID_DEFAULT_VALUE.{fault}", f"{default} cannot be the default of `{column}`. {cause}"
    )


def reserved_property(key: str) -> ParseException:
    return ParseException(
        "UNSUPPORTED_FEATURE.SET_TABLE_PROPERTY", f"The property `{key}` is reserved, and cannot be set."
    )


def reserved_database(name: str) -> AnalysisException:
    return AnalysisException("RESERVED_DATABASE_NAME", f"`{name}` is the database of global temporary views.")


def invalid_bucket_count(number: int, most: int) -> AnalysisException:
    return AnalysisException("INVALID_BUCKET_COUNT", f"A table has from 1 to {most} buckets, not {number}.")


def renaming_across_databases(name: str) -> AnalysisException:
    return AnalysisException("RENAME_ACROSS_DATABASES", f"`{name}` can be renamed only within its database.")


def truncating_external(name: str) -> AnalysisException:
    return AnalysisException(
        "TRUNCATE_EXTERNAL_TABLE", f"`{name}` is an external table, so TRUNCATE leaves its files alone."
    )


def needs_hive_table(command: str, name: str) -> AnalysisException:
    return AnalysisException(
        "NOT_A_HIVE_TABLE", f"{command} is for tables made with STORED AS or ROW FORMAT, and `{name}` has USING."
    )


def loading_own_files(name: str) -> AnalysisException:
    return AnalysisException("INVALID_LOAD_PATH", f"These files are in the folder of `{name}` already.")


def no_directory() -> ParseException:
    return ParseException("INVALID_SQL_SYNTAX", "Give the folder after DIRECTORY, or as the option `path`.")


def two_paths() -> AnalysisException:
    return AnalysisException("DUPLICATED_PATHS", "Give the path as an argument or as the option `path`, not both.")


def writer_misuse(reason: str) -> AnalysisException:
    return AnalysisException("INVALID_WRITER_OPTIONS", f"{reason}.")


def unknown_save_mode(mode: str, modes: Iterable[str]) -> IllegalArgumentException:
    return IllegalArgumentException(
        "INVALID_SAVE_MODE", f"There is no save mode `{mode}`: give one of {_listed(modes)}."
    )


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
