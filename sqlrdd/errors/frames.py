"""Misuse of DataFrames, columns and windows."""

from __future__ import annotations

from collections.abc import Iterable

from sqlrdd.errors.classes import (
    AnalysisException,
    IllegalArgumentException,
    PySparkException,
    PySparkRuntimeError,
    PySparkTypeError,
    PySparkValueError,
)


class OuterQueryNeeded(AnalysisException):
    """A column of an enclosing query, met before there is one."""


class _IndexError(PySparkException, IndexError):
    pass


def outer_query_needed(name: str) -> OuterQueryNeeded:
    return OuterQueryNeeded(
        "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION",
        f"`{name}` is a column of an outer query, so this DataFrame can only be used as a subquery or in lateralJoin.",
    )


def invalid_column_name(name: str) -> AnalysisException:
    return AnalysisException(
        "INVALID_ATTRIBUTE_NAME_SYNTAX",
        f"'{name}' is not a column's name. Put a part with dots between backquotes, and double a backquote inside it.",
    )


def column_as_bool() -> PySparkValueError:
    return PySparkValueError(
        "CANNOT_CONVERT_COLUMN_INTO_BOOL",
        "A Column is neither true nor false. Write & for and, | for or and ~ for not, with comparisons in brackets.",
    )


def column_as_container() -> PySparkValueError:
    return PySparkValueError("CANNOT_APPLY_IN_FOR_COLUMN", "`in` cannot look into a Column. Use isin or contains.")


def column_not_iterable() -> PySparkTypeError:
    return PySparkTypeError("NOT_ITERABLE", "Column is not iterable. Is this Python's own sum, max or min?")


def invalid_value(name: str, value: object, expected: str) -> PySparkValueError:
    return PySparkValueError("VALUE_NOT_ALLOWED", f"`{name}` must be {expected}, not {value!r}.")


def illegal_value(name: str, value: object, expected: str) -> IllegalArgumentException:
    return IllegalArgumentException("INVALID_PARAMETER_VALUE", f"`{name}` must be {expected}, not {value!r}.")


def cannot_be_empty(name: str) -> PySparkValueError:
    return PySparkValueError("CANNOT_BE_EMPTY", f"`{name}` cannot be empty.")


def cannot_set_together(first: str, second: str) -> PySparkValueError:
    return PySparkValueError("CANNOT_SET_TOGETHER", f"Give {first} or {second}, not both.")


def wrong_arguments(function: str, reason: object) -> PySparkTypeError:
    return PySparkTypeError("WRONG_NUM_ARGS", f"{function}(): {reason}.")


def position_out_of_range(position: int, columns: int) -> PySparkException:
    return _IndexError("INDEX_OUT_OF_RANGE", f"There is no column at position {position} among {columns}.")


def not_a_case(method: str) -> IllegalArgumentException:
    return IllegalArgumentException(
        "INVALID_WHEN", f"{method}() must follow when(), and nothing can follow otherwise()."
    )


def not_over_a_function(column: str) -> AnalysisException:
    return AnalysisException(
        "UNSUPPORTED_EXPR_FOR_WINDOW", f"over() must directly follow an aggregate or a window function, not {column}."
    )


def misplaced_order(column: str) -> AnalysisException:
    return AnalysisException("UNSUPPORTED_EXPR_FOR_OPERATOR", f"{column} is an order, which only sorting can use.")


def dropping_every_field() -> AnalysisException:
    return AnalysisException("DATATYPE_MISMATCH.CANNOT_DROP_ALL_FIELDS", "A struct must keep at least one field.")


def not_a_struct(column: str, type: str) -> AnalysisException:
    return AnalysisException("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", f"{column} must be a struct, not {type}.")


def not_numeric(column: str, type: str) -> AnalysisException:
    return AnalysisException("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", f"`{column}` must be a number, not {type}.")


def unknown_join(how: str, known: Iterable[str]) -> AnalysisException:
    return AnalysisException("UNSUPPORTED_JOIN_TYPE", f"'{how}' is not among the joins here: {', '.join(known)}.")


def missing_from_union(name: str, names: Iterable[str]) -> AnalysisException:
    return AnalysisException(
        "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES",
        f"There is no `{name}` among {', '.join(names)}. With allowMissingColumns=True it would be NULL.",
    )


def wrong_name_count(given: int, columns: int) -> AnalysisException:
    return AnalysisException("ASSIGNMENT_ARITY_MISMATCH", f"There are {given} names for {columns} columns.")


def too_many_values(what: str, most: int, setting: str) -> AnalysisException:
    return AnalysisException("EXCEED_LIMIT_LENGTH", f"{what} has more than {most} values. The limit is {setting}.")


def misplaced_pivot() -> AnalysisException:
    return AnalysisException("UNSUPPORTED_FEATURE.PIVOT_AFTER_GROUP_BY", "pivot() can only follow groupBy(), once.")


def nothing_to_unpivot() -> AnalysisException:
    return AnalysisException("UNPIVOT_REQUIRES_VALUE_COLUMNS", "There must be at least one column to unpivot.")


def no_common_type(condition: str, types: Iterable[str]) -> AnalysisException:
    return AnalysisException(condition, f"The columns must fit one type, but have {', '.join(types)}.")


def nullable_for_required(name: str) -> AnalysisException:
    return AnalysisException("NULLABLE_COLUMN_OR_FIELD", f"`{name}` can be NULL, but the schema says that it cannot.")


def cannot_become(name: str, source: str, target: str) -> AnalysisException:
    return AnalysisException("INVALID_COLUMN_OR_FIELD_DATA_TYPE", f"`{name}` is {source}, and cannot become {target}.")


def observation_misused(reason: str) -> PySparkRuntimeError:
    return PySparkRuntimeError("INVALID_OBSERVATION", f"An Observation {reason}.")


def not_the_same_rows() -> AnalysisException:
    return AnalysisException(
        "ZIP_PLANS_NOT_MERGEABLE", "zip() needs two DataFrames that only select from the same one. Use a join."
    )


def unknown_catalog(name: str, only: str) -> AnalysisException:
    return AnalysisException("CATALOG_NOT_FOUND", f"There is no catalog `{name}`. The only one is `{only}`.")


def unknown_routine(name: str) -> AnalysisException:
    return AnalysisException("UNRESOLVED_ROUTINE", f"There is no function `{name}`.")
