"""Errors in how a function is called: its arguments, its window, and where it stands."""

from __future__ import annotations

from collections.abc import Iterable

from sqlrdd.errors.analysis import did_you_mean
from sqlrdd.errors.classes import AnalysisException
from sqlrdd.errors.span import Span

_FRAME_FAULTS = {
    "RANGE_FRAME_INVALID_TYPE": "This distance cannot be added to the window's sort key",
    "RANGE_FRAME_MULTI_ORDER": "RANGE with a distance needs exactly one sort key",
    "RANGE_FRAME_WITHOUT_ORDER": "RANGE needs ORDER BY",
    "SPECIFIED_WINDOW_FRAME_DIFF_TYPES": "The two ends of a frame must be of one type",
    "SPECIFIED_WINDOW_FRAME_INVALID_BOUND": "A frame cannot start after every row, or end before every row",
    "SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE": "A frame's distance cannot be NULL, and that of ROWS must be an INT",
    "SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON": "A frame cannot start after it ends",
}


def invalid_frame(fault: str, span: Span | None) -> AnalysisException:
    return AnalysisException(f"DATATYPE_MISMATCH.{fault}", f"{_FRAME_FAULTS[fault]}.", span)


def unknown_window(name: str, span: Span | None) -> AnalysisException:
    message = f"No WINDOW clause defines `{name}`."
    return AnalysisException("MISSING_WINDOW_SPECIFICATION", message, span)


def misplaced_window(clause: str, span: Span | None) -> AnalysisException:
    conditions = dict.fromkeys(("WHERE", "HAVING"), "WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE")
    conditions["an aggregate"] = "WINDOW_FUNCTION_INSIDE_AGGREGATE_FUNCTION"
    message = f"A window function cannot stand in {clause}. Select it in a subquery, or filter with QUALIFY."
    return AnalysisException(conditions.get(clause, "UNSUPPORTED_EXPR_FOR_OPERATOR"), message, span)


def window_function_without_over(name: str, span: Span | None) -> AnalysisException:
    message = f"`{name}` needs OVER."
    return AnalysisException("WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", message, span)


def not_a_window_function(name: str, span: Span | None) -> AnalysisException:
    message = f"`{name}` is neither an aggregate nor a window function, so it takes no OVER."
    return AnalysisException("UNSUPPORTED_EXPR_FOR_WINDOW", message, span)


def unordered_window(name: str, span: Span | None) -> AnalysisException:
    message = f"The window of `{name}` needs ORDER BY."
    return AnalysisException("WINDOW_FUNCTION_FRAME_NOT_ORDERED", message, span)


def frame_not_taken(name: str, span: Span | None) -> AnalysisException:
    message = f"`{name}` takes no frame."
    return AnalysisException("WINDOW_FUNCTION_AND_FRAME_MISMATCH", message, span)


def window_not_whole(name: str, span: Span | None) -> AnalysisException:
    message = f"The window of `{name}` takes no ORDER BY and no frame."
    return AnalysisException("INVALID_WINDOW_SPEC_FOR_AGGREGATION_FUNC", message, span)


def distinct_window(span: Span | None) -> AnalysisException:
    message = "A window function takes no DISTINCT. To count distinct values, write size(collect_set(x) OVER ...)."
    return AnalysisException("DISTINCT_WINDOW_FUNCTION_UNSUPPORTED", message, span)


def invalid_window_number(name: str, least: int | None) -> AnalysisException:
    message = f"The number in `{name}` must be an INT{f' of at least {least}' if least else ''}."
    return AnalysisException("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", message)


def qualify_without_window(span: Span | None) -> AnalysisException:
    message = "QUALIFY needs a window function, in it or in SELECT. Otherwise write WHERE or HAVING."
    return AnalysisException("QUALIFY_REQUIRES_WINDOW_FUNCTION", message, span)


def misplaced_generator(clause: str, span: Span | None) -> AnalysisException:
    message = "A function that makes rows must be a whole item of SELECT, or stand in FROM or LATERAL VIEW."
    return AnalysisException(
        f"UNSUPPORTED_GENERATOR.{'NESTED_IN_EXPRESSIONS' if clause == 'SELECT' else 'OUTSIDE_SELECT'}", message, span
    )


def aliases_without_generator(span: Span | None) -> AnalysisException:
    message = "Only a function that makes rows, such as explode, takes a list of aliases."
    return AnalysisException("MULTI_ALIAS_WITHOUT_GENERATOR", message, span)


def wrong_generator_aliases(columns: int, given: int, span: Span | None) -> AnalysisException:
    message = f"This function makes {columns} columns, but is given {given} names."
    return AnalysisException("UDTF_ALIAS_NUMBER_MISMATCH", message, span)


def not_a_table_function(name: str, known: bool, span: Span | None) -> AnalysisException:
    message = f"`{name}` makes no rows." if known else f"There is no table function `{name}`."
    return AnalysisException("NOT_A_TABLE_FUNCTION" if known else "UNRESOLVABLE_TABLE_VALUED_FUNCTION", message, span)


def unnest_without_arrays(span: Span | None) -> AnalysisException:
    message = "UNNEST takes one or more arrays."
    return AnalysisException("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message, span)


def misplaced_argument(kind: str, span: Span | None) -> AnalysisException:
    message = f"A {kind} cannot stand here."
    return AnalysisException(
        "INVALID_LAMBDA_FUNCTION_CALL" if kind == "lambda" else "NAMED_PARAMETERS_NOT_SUPPORTED", message, span
    )


def repeated_lambda_parameter(span: Span | None) -> AnalysisException:
    message = "A lambda's parameters need different names."
    return AnalysisException("INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES", message, span)


def unknown_parameter(function: str, name: str, known: Iterable[str], span: Span | None) -> AnalysisException:
    message = f"`{function}` has no parameter `{name}`.{did_you_mean(name, known)}"
    return AnalysisException("UNRECOGNIZED_PARAMETER_NAME", message, span)


def repeated_argument(name: str, span: Span | None) -> AnalysisException:
    message = f"The argument `{name}` is given twice."
    return AnalysisException("DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT", message, span)


def positional_after_named(span: Span | None) -> AnalysisException:
    message = "An argument with no name cannot follow a named one."
    return AnalysisException("UNEXPECTED_POSITIONAL_ARGUMENT", message, span)


def missing_argument(function: str, name: str, span: Span | None) -> AnalysisException:
    message = f"`{function}` needs the argument `{name}`."
    return AnalysisException("REQUIRED_PARAMETER_NOT_FOUND", message, span)


def invalid_schema(text: str) -> AnalysisException:
    message = f"This is not a schema in Spark's JSON form: {text[:80]}"
    return AnalysisException("INVALID_SCHEMA.PARSE_ERROR", message)


def recursive_function(name: str) -> AnalysisException:
    message = f"The function `{name}` calls itself."
    return AnalysisException("CYCLIC_FUNCTION_REFERENCE", message)


def wrong_kind_of_function(name: str, kind: str) -> AnalysisException:
    message = f"`{name}` is a {kind} function, so it {'belongs' if kind == 'table' else 'cannot stand'} in FROM."
    return AnalysisException("NOT_A_SCALAR_FUNCTION" if kind == "table" else "NOT_A_TABLE_FUNCTION", message)


def returned_column_count(name: str, declared: int, given: int) -> AnalysisException:
    message = f"`{name}` is declared with {declared} columns, and its query has {given}."
    return AnalysisException("USER_DEFINED_FUNCTIONS.RETURN_COLUMN_COUNT_MISMATCH", message)


def several_time_windows(span: Span | None) -> AnalysisException:
    return AnalysisException("MULTIPLE_TIME_WINDOWS", "GROUP BY takes only one window of time.", span)


def invalid_time_window(reason: str) -> AnalysisException:
    return AnalysisException("CANNOT_PARSE_INTERVAL", f"{reason}.")


def distinct_within_group(name: str, span: Span | None) -> AnalysisException:
    fault = "MISMATCH_WITH_DISTINCT_INPUT" if name in ("listagg", "string_agg") else "DISTINCT_UNSUPPORTED"
    message = (
        "With DISTINCT, WITHIN GROUP must sort by the value." if "MISMATCH" in fault else f"`{name}` takes no DISTINCT."
    )
    return AnalysisException(f"INVALID_WITHIN_GROUP_EXPRESSION.{fault}", message, span)


def aggregate_in_filter(span: Span | None) -> AnalysisException:
    return AnalysisException("INVALID_AGGREGATE_FILTER.CONTAINS_AGGREGATE", "FILTER cannot use an aggregate.", span)
