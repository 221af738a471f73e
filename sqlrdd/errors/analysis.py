"""Errors in what a query means."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sqlrdd.errors.classes import AnalysisException
from sqlrdd.errors.span import Span


def _quoted(name: Sequence[str]) -> str:
    return f"`{'.'.join(name)}`"


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """A sentence with a space before it, or nothing."""
    import difflib

    spellings = {candidate.lower(): candidate for candidate in candidates}
    close = difflib.get_close_matches(name.lower(), spellings, n=2)
    return f" Did you mean {' or '.join(f'`{spellings[match]}`' for match in close)}?" if close else ""


def unresolved_column(name: Sequence[str], candidates: Sequence[str], span: Span | None) -> AnalysisException:
    listed = ", ".join(f"`{candidate}`" for candidate in candidates[:8]) + ", ..." * (len(candidates) > 8)
    advice = did_you_mean(".".join(name), candidates) or (listed and f" The columns here are {listed}.")
    condition = "UNRESOLVED_COLUMN.WITH_SUGGESTION" if candidates else "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION"
    return AnalysisException(condition, f"There is no column {_quoted(name)}.{advice}", span)


def ambiguous_column(name: Sequence[str], choices: Iterable[Sequence[str]], span: Span | None) -> AnalysisException:
    message = f"{_quoted(name)} could be {' or '.join(map(_quoted, choices))}."
    return AnalysisException("AMBIGUOUS_REFERENCE", message, span)


def ambiguous_alias(name: str, span: Span | None) -> AnalysisException:
    return AnalysisException("AMBIGUOUS_LATERAL_COLUMN_ALIAS", f"More than one column is called `{name}`.", span)


def has_no_fields(name: Sequence[str], type: str, span: Span | None) -> AnalysisException:
    return AnalysisException("INVALID_EXTRACT_BASE_FIELD_TYPE", f"{_quoted(name)} is a {type}, with no fields.", span)


def unresolved_star(qualifier: Sequence[str], span: Span | None) -> AnalysisException:
    return AnalysisException("CANNOT_RESOLVE_STAR_EXPAND", f"There is no table {_quoted(qualifier)} in FROM.", span)


def misplaced_star(span: Span | None) -> AnalysisException:
    return AnalysisException("INVALID_USAGE_OF_STAR_OR_REGEX", "`*` cannot stand here.", span)


def excluded_twice(name: Sequence[str], span: Span | None) -> AnalysisException:
    return AnalysisException("EXCEPT_OVERLAPPING_COLUMNS", f"EXCEPT names {_quoted(name)} twice.", span)


def unresolved_using_column(name: str, side: str, span: Span | None) -> AnalysisException:
    message = f"The {side} side of the join has no column `{name}`."
    return AnalysisException("UNRESOLVED_USING_COLUMN_FOR_JOIN", message, span)


def repeated_definition(name: str, span: Span | None) -> AnalysisException:
    return AnalysisException("DUPLICATED_CTE_NAMES", f"WITH defines `{name}` twice.", span)


def wrong_alias_count(name: str, given: int, columns: int, span: Span | None) -> AnalysisException:
    message = f"`{name}` has {columns} columns, but is given {given} names."
    return AnalysisException("ASSIGNMENT_ARITY_MISMATCH", message, span)


def column_counts_differ(what: str, first: int, other: int, span: Span | None) -> AnalysisException:
    return AnalysisException("NUM_COLUMNS_MISMATCH", f"{what} has {first} columns, and then {other}.", span)


def column_types_differ(what: str, position: int, types: Iterable[str], span: Span | None) -> AnalysisException:
    message = f"Column {position} of {what} mixes {' and '.join(dict.fromkeys(types))}."
    return AnalysisException("INCOMPATIBLE_COLUMN_TYPE", message, span)


def row_lengths_differ(first: int, other: int, span: Span | None) -> AnalysisException:
    message = f"The first row has {first} values, and this one {other}."
    return AnalysisException("INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH", message, span)


def row_types_differ(name: str, types: Iterable[str], span: Span | None) -> AnalysisException:
    message = f"The column `{name}` of VALUES mixes {' and '.join(dict.fromkeys(types))}."
    return AnalysisException("INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES_IN_INLINE_TABLE", message, span)


def not_constant(what: str, span: Span | None) -> AnalysisException:
    return AnalysisException("NON_FOLDABLE_ARGUMENT", f"{what} must be a constant.", span)


def invalid_row_count(clause: str, fault: str, span: Span | None) -> AnalysisException:
    """`fault` is DATA_TYPE, IS_NULL or IS_NEGATIVE."""
    return AnalysisException(f"INVALID_LIMIT_LIKE_EXPRESSION.{fault}", f"{clause} takes an INT of 0 or more.", span)


def invalid_range(span: Span | None) -> AnalysisException:
    message = "Write range([start,] end [, step [, partitions]]) with no NULL, no step of 0 and at least 1 partition."
    return AnalysisException("FAILED_FUNCTION_CALL", message, span)


def not_a_condition(clause: str, type: str, span: Span | None) -> AnalysisException:
    condition = {"ON": "JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE", "WHERE": "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN"}
    message = f"{clause} needs a BOOLEAN, not {type}."
    return AnalysisException(condition.get(clause, "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE"), message, span)


def misplaced_aggregate(clause: str, span: Span | None) -> AnalysisException:
    condition = {"WHERE": "INVALID_WHERE_CONDITION", "GROUP BY": "GROUP_BY_AGGREGATE"}
    message = f"An aggregate function cannot stand in {clause}."
    return AnalysisException(condition.get(clause, "INVALID_AGGREGATE_PLACEMENT"), message, span)


def nested_aggregate(span: Span | None) -> AnalysisException:
    message = "An aggregate function cannot stand inside another. Compute the inner one in a subquery."
    return AnalysisException("NESTED_AGGREGATE_FUNCTION", message, span)


def not_an_aggregate(name: str, clause: str, span: Span | None) -> AnalysisException:
    message = f"`{name}` is not an aggregate function, so it takes no {clause}."
    return AnalysisException("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", message, span)


def ungrouped_column(name: str, has_keys: bool, span: Span | None) -> AnalysisException:
    message = f"`{name}` is neither grouped by nor aggregated. Add it to GROUP BY, or write any_value({name})."
    return AnalysisException("MISSING_AGGREGATION" if has_keys else "MISSING_GROUP_BY", message, span)


def position_out_of_range(clause: str, position: int, columns: int, span: Span | None) -> AnalysisException:
    message = f"{clause} {position} names no column: the query selects {columns}."
    return AnalysisException(f"{clause.replace(' ', '_')}_POS_OUT_OF_RANGE", message, span)


def misplaced_grouping(span: Span | None) -> AnalysisException:
    message = "grouping() and grouping_id() need ROLLUP, CUBE or GROUPING SETS."
    return AnalysisException("UNSUPPORTED_GROUPING_EXPRESSION", message, span)


def not_a_grouping_key(span: Span | None) -> AnalysisException:
    message = "grouping() takes one key of GROUP BY, and grouping_id() none, or all in their order."
    return AnalysisException("GROUPING_COLUMN_MISMATCH", message, span)


def unlisted_grouping_key(span: Span | None) -> AnalysisException:
    return AnalysisException("GROUPING_COLUMN_MISMATCH", "GROUPING SETS may use only what GROUP BY lists.", span)


def sorted_by_unselected(span: Span | None) -> AnalysisException:
    message = "After SELECT DISTINCT, ORDER BY can use only what is selected."
    return AnalysisException("UNRESOLVED_COLUMN.WITH_SUGGESTION", message, span)


def not_orderable(clause: str, type: str, span: Span | None) -> AnalysisException:
    return AnalysisException("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", f"{clause} cannot use a {type}.", span)


def subquery_not_scalar(columns: int, span: Span | None) -> AnalysisException:
    condition = "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN"
    return AnalysisException(condition, f"A subquery that stands for a value has one column, not {columns}.", span)


def in_lengths_differ(left: int, right: int, span: Span | None) -> AnalysisException:
    message = f"IN has {left} values on its left and {right} on its right."
    return AnalysisException("DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH", message, span)


def cannot_store(source: str, column: str, target: str, span: Span | None) -> AnalysisException:
    message = f"A {source} cannot be stored in `{column}`, which is a {target}. Write a CAST."
    return AnalysisException("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST", message, span)
