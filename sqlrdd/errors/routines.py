"""Errors of variables, SQL functions and dynamic SQL."""

from __future__ import annotations

from collections.abc import Iterable

from sqlrdd.errors.analysis import did_you_mean
from sqlrdd.errors.classes import AnalysisException, SparkRuntimeException


def unknown_variable(name: str, known: Iterable[str]) -> AnalysisException:
    advice = did_you_mean(name, known) or " DECLARE makes one."
    return AnalysisException("UNRESOLVED_VARIABLE", f"There is no variable `{name}`.{advice}")


def variable_exists(name: str) -> AnalysisException:
    message = f"The variable `{name}` exists already. Write DECLARE OR REPLACE, or SET VAR."
    return AnalysisException("VARIABLE_ALREADY_EXISTS", message)


def not_in_session(name: Iterable[str]) -> AnalysisException:
    message = f"`{'.'.join(name)}` would belong to the session, so only `session` or `system.session` may qualify it."
    return AnalysisException("UNRESOLVED_VARIABLE", message)


def several_rows() -> SparkRuntimeException:
    return SparkRuntimeException("ROW_SUBQUERY_TOO_MANY_ROWS", "A query that sets variables may give at most one row.")


def assignment_count(variables: int, values: int) -> AnalysisException:
    return AnalysisException("ASSIGNMENT_ARITY_MISMATCH", f"There are {variables} variables and {values} values.")


def repeated_assignment(name: str) -> AnalysisException:
    return AnalysisException("DUPLICATE_ASSIGNMENTS", f"The variable `{name}` is set twice.")


def statement_not_text() -> AnalysisException:
    message = "EXECUTE IMMEDIATE takes a STRING that is not NULL."
    return AnalysisException("INVALID_EXPR_TYPE_FOR_QUERY_EXECUTE_IMMEDIATE", message)


def arguments_need_names() -> AnalysisException:
    message = "The statement has named parameters, so each value of USING needs a name of its own, given with AS."
    return AnalysisException("ALL_PARAMETERS_MUST_BE_NAMED", message)


def into_without_query() -> AnalysisException:
    return AnalysisException("INVALID_STATEMENT_FOR_EXECUTE_INTO", "EXECUTE IMMEDIATE with INTO takes a query.")


def variable_as_setting(name: str) -> AnalysisException:
    message = f"`{name}` is a variable, and SET changes settings. Write SET VAR {name} = ..."
    return AnalysisException("UNSUPPORTED_FEATURE.SET_VARIABLE_USING_SET", message)


def function_exists(name: str) -> AnalysisException:
    return AnalysisException("ROUTINE_ALREADY_EXISTS", f"There is a function `{name}` already.")


def unknown_function(name: str, temporary: bool) -> AnalysisException:
    message = f"There is no {'temporary' if temporary else 'stored'} function `{name}`."
    return AnalysisException("ROUTINE_NOT_FOUND", message)


def reads_temporary(name: str, temporary: str) -> AnalysisException:
    message = f"The function `{name}` would outlive `{temporary}`, which is temporary. Make it TEMPORARY too."
    return AnalysisException("INVALID_TEMP_OBJ_REFERENCE", message)
