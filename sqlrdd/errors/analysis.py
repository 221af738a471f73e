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
    if name[1:] and ".".join(name) in candidates:
        advice = " A name with a dot in it needs backquotes."
    condition = "UNRESOLVED_COLUMN.WITH_SUGGESTION" if candidates else "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION"
    return AnalysisException(condition, f"There is no column {_quoted(name)}.{advice}", span)


def ambiguous_column(name: Sequence[str], choices: Iterable[Sequence[str]], span: Span | None) -> AnalysisException:
    spelled = list(map(_quoted, choices))
    message = f"{_quoted(name)} could be {' or '.join(spelled)}."
    if len(set(spelled)) == 1:
        message += " Rename one, or give each side of the join an alias."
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
    condition["FILTER"] = "INVALID_AGGREGATE_FILTER.NOT_BOOLEAN"
    message = f"{clause} needs a BOOLEAN, not {type}."
    return AnalysisException(condition.get(clause, "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE"), message, span)


def misplaced_aggregate(clause: str, span: Span | None) -> AnalysisException:
    condition = {"WHERE": "INVALID_WHERE_CONDITION", "GROUP BY": "GROUP_BY_AGGREGATE"}
    condition["VALUES"] = "INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE"
    condition |= dict.fromkeys(("EXTEND", "SET"), "PIPE_OPERATOR_CONTAINS_AGGREGATE_FUNCTION")
    message = f"An aggregate function cannot stand in {clause}."
    return AnalysisException(condition.get(clause, "UNSUPPORTED_EXPR_FOR_OPERATOR"), message, span)


def nested_aggregate(span: Span | None) -> AnalysisException:
    message = "An aggregate function cannot stand inside another. Compute the inner one in a subquery."
    return AnalysisException("NESTED_AGGREGATE_FUNCTION", message, span)


def clause_not_taken(name: str, clause: str, span: Span | None) -> AnalysisException:
    message = f"This call of `{name}` takes no {clause}."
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


def not_orderable(clause: str, type: str, span: Span | None) -> AnalysisException:
    conditions = {
        "GROUP BY": "GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE",
        "PARTITION BY": "EXPRESSION_TYPE_IS_NOT_ORDERABLE",
    }
    conditions |= dict.fromkeys(
        ("DISTINCT", "UNION", "INTERSECT", "EXCEPT"), "UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE"
    )
    condition = conditions.get(clause, "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE")
    return AnalysisException(condition, f"{clause} cannot use a {type}.", span)


def subquery_not_scalar(columns: int, span: Span | None) -> AnalysisException:
    condition = "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN"
    return AnalysisException(condition, f"A subquery that stands for a value has one column, not {columns}.", span)


def in_lengths_differ(left: int, right: int, span: Span | None) -> AnalysisException:
    message = f"IN has {left} values on its left and {right} on its right."
    return AnalysisException("DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH", message, span)


def cannot_store(source: str, column: str, target: str, span: Span | None) -> AnalysisException:
    message = f"A {source} cannot be stored in `{column}`, which is a {target}. Write a CAST."
    return AnalysisException("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST", message, span)


def in_types_differ(position: int, types: Iterable[str], span: Span | None) -> AnalysisException:
    message = f"Column {position} of IN mixes {' and '.join(types)}."
    return AnalysisException("DATATYPE_MISMATCH.IN_SUBQUERY_DATA_TYPE_MISMATCH", message, span)


def values_not_constant(span: Span | None) -> AnalysisException:
    message = "VALUES takes only constants. For a column, a subquery or a random value, write SELECT."
    return AnalysisException("INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE", message, span)


def misplaced_alias(place: str, span: Span | None) -> AnalysisException:
    where = {"AGGREGATE_FUNC": "an aggregate function", "WINDOW": "a window function", "GROUP_BY": "a key of GROUP BY"}
    message = f"An alias of the same SELECT cannot be used in {where[place]}. Repeat its expression."
    return AnalysisException(f"UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_{place}", message, span)


def sorted_by_aggregate(span: Span | None) -> AnalysisException:
    message = "ORDER BY cannot compute an aggregate here. Select it under an alias, and sort by that."
    return AnalysisException("UNRESOLVED_COLUMN.WITH_SUGGESTION", message, span)


def counted_table(span: Span | None) -> AnalysisException:
    message = "This could mean two things. Write count(*) for all rows, or list the columns that must not be NULL."
    return AnalysisException("INVALID_USAGE_OF_STAR_WITH_TABLE_IDENTIFIER_IN_COUNT", message, span)


def random_condition(clause: str, span: Span | None) -> AnalysisException:
    message = f"{clause} cannot use a random value. Compute it in a subquery first."
    return AnalysisException("INVALID_NON_DETERMINISTIC_EXPRESSIONS", message, span)


def ungrouped_subquery(span: Span | None) -> AnalysisException:
    message = "A correlated subquery beside aggregates must be grouped by, or stand inside one such as first()."
    return AnalysisException("SCALAR_SUBQUERY_IS_IN_GROUP_BY_OR_AGGREGATE_FUNCTION", message, span)


def grouped_by_window(span: Span | None) -> AnalysisException:
    message = "GROUP BY cannot use a window function or a generator. Compute it in a subquery first."
    return AnalysisException("UNSUPPORTED_EXPR_FOR_OPERATOR", message, span)


def invalid_hint(name: str, span: Span | None) -> AnalysisException:
    message = f"The hint {name.upper()} cannot take these. Give a number of partitions above 0, columns, or both."
    return AnalysisException("INVALID_HINT_ARGUMENTS", message, span)


def summary_without_aggregate(span: Span | None) -> AnalysisException:
    message = "AGGREGATE takes aggregate functions. Its keys go after GROUP BY, and come first in its result."
    return AnalysisException("PIPE_OPERATOR_AGGREGATE_EXPRESSION_CONTAINS_NO_AGGREGATE_FUNCTION", message, span)


def invalid_recursion(name: str, span: Span | None) -> AnalysisException:
    message = f"`{name}` must be a UNION ALL, of which only the last query reads `{name}`."
    return AnalysisException("INVALID_RECURSIVE_CTE", message, span)


def distinct_recursion(span: Span | None) -> AnalysisException:
    message = "A recursive query takes UNION ALL, not UNION."
    return AnalysisException("UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE", message, span)


def misplaced_recursion(name: str, span: Span | None) -> AnalysisException:
    message = f"`{name}` cannot read itself under an aggregate, a window, a sort or the optional side of a join."
    return AnalysisException("INVALID_RECURSIVE_REFERENCE.PLACE", message, span)


def recursion_widens(name: str, span: Span | None) -> AnalysisException:
    message = f"The recursive part of `{name}` needs wider types than its first part has. Cast the first part."
    return AnalysisException("CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE", message, span)


def incomparable_pivot(type: str, span: Span | None) -> AnalysisException:
    message = f"PIVOT cannot compare values of type {type}."
    return AnalysisException("INCOMPARABLE_PIVOT_COLUMN", message, span)


def pivot_value_not_constant(span: Span | None) -> AnalysisException:
    message = "The values of PIVOT must be constants."
    return AnalysisException("NON_LITERAL_PIVOT_VALUES", message, span)


def pivot_value_mismatch(given: str, wanted: str, span: Span | None) -> AnalysisException:
    message = f"This value is a {given}, and PIVOT is by a {wanted}."
    return AnalysisException("PIVOT_VALUE_DATA_TYPE_MISMATCH", message, span)


def unpivot_sizes_differ(count: int, span: Span | None) -> AnalysisException:
    message = f"Each group of this UNPIVOT needs {count} columns."
    return AnalysisException("UNPIVOT_VALUE_SIZE_MISMATCH", message, span)


def unpivot_types_differ(name: str, types: Iterable[str], span: Span | None) -> AnalysisException:
    message = f"The column `{name}` of UNPIVOT would mix {' and '.join(dict.fromkeys(types))}."
    return AnalysisException("UNPIVOT_VALUE_DATA_TYPE_MISMATCH", message, span)


_CORRELATION_FAULTS = {
    "ACCESSING_OUTER_QUERY_COLUMN_IS_NOT_ALLOWED": "The outer query cannot be read below this join, UNPIVOT or ROLLUP",
    "AGGREGATE_FUNCTION_MIXED_OUTER_LOCAL_REFERENCES": "An aggregate cannot mix a subquery's columns with outer ones",
    "CORRELATED_REFERENCE": "A subquery cannot read the outer query where it groups, sorts or generates rows",
    "HIGHER_ORDER_FUNCTION": "A subquery cannot stand in a lambda",
    "NON_DETERMINISTIC_LATERAL_SUBQUERIES": "A LATERAL subquery cannot use random values",
    "UNSUPPORTED_CORRELATED_EXPRESSION_IN_JOIN_CONDITION": "A subquery in ON cannot read both sides of the join",
    "UNSUPPORTED_CORRELATED_REFERENCE_DATA_TYPE": "A subquery cannot combine an outer MAP with its own columns",
    "UNSUPPORTED_CORRELATED_SCALAR_SUBQUERY": "A correlated subquery cannot give a value in ON or ORDER BY",
    "UNSUPPORTED_IN_EXISTS_SUBQUERY": "IN and EXISTS cannot have a subquery in ORDER BY or in a LATERAL join's ON",
}


def misplaced_correlation(fault: str, span: Span | None) -> AnalysisException:
    return AnalysisException(
        f"UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.{fault}", f"{_CORRELATION_FAULTS[fault]}.", span
    )


def invalid_column_pattern(reason: str, span: Span | None) -> AnalysisException:
    return AnalysisException("INVALID_USAGE_OF_STAR_OR_REGEX", f"This is no regular expression: {reason}.", span)


def position_among_stars(span: Span | None) -> AnalysisException:
    return AnalysisException("STAR_GROUP_BY_POS", "GROUP BY cannot count positions where SELECT has a `*`.", span)


def ambiguous_self_join(name: str) -> AnalysisException:
    return AnalysisException(
        "AMBIGUOUS_COLUMN_REFERENCE",
        f"The column `{name}` is ambiguous: both sides of a join have it from the same DataFrame. "
        f'Name the sides, as in df.alias("a").join(df.alias("b")), and write col("a.{name}").',
    )


def column_of_another_frame(name: str, columns: Sequence[str]) -> AnalysisException:
    alike = name.lower() in map(str.lower, columns)
    return AnalysisException(
        f"MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_{'APPEAR_IN_OPERATION' if alike else 'MISSING_FROM_INPUT'}",
        f"The column `{name}` was taken from another DataFrame, and is not among this one's."
        + f' For the one of that name, write col("{name}").' * alike,
    )


def definitions_too_large(limit: int) -> AnalysisException:
    message = f"An item of WITH that is used again has over {limit} operators when written out. Save it as a table."
    return AnalysisException("FAILED_TO_PARSE_TOO_COMPLEX", message)
