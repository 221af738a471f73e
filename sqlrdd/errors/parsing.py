"""Errors in SQL text."""

from __future__ import annotations

from sqlrdd.errors.classes import ParseException
from sqlrdd.errors.span import Span

_QUOTED_LENGTH = 40


def syntax_error(span: Span | None, advice: str = "") -> ParseException:
    found = span.text[span.start : span.end][:_QUOTED_LENGTH] if span else ""
    place = f"`{found}`" if found else "the end of the statement"
    return ParseException("PARSE_SYNTAX_ERROR", f"Syntax error at {place}{advice and ': '}{advice}.", span)


def empty_statement() -> ParseException:
    return ParseException("PARSE_EMPTY_STATEMENT", "The statement is empty.")


def nested_too_deeply(limit: int, span: Span | None) -> ParseException:
    message = f"The statement is nested more than {limit} levels deep. Split it with views or WITH."
    return ParseException("FAILED_TO_PARSE_TOO_COMPLEX", message, span)


def chain_too_long(span: Span | None) -> ParseException:
    message = "The statement chains too many operators, joins or queries. Split it with views or WITH."
    return ParseException("FAILED_TO_PARSE_TOO_COMPLEX", message, span)


def number_out_of_range(type_name: str, span: Span) -> ParseException:
    return ParseException("INVALID_NUMERIC_LITERAL_RANGE", f"This number does not fit in {type_name}.", span)


def precision_too_large(precision: int, limit: int, span: Span) -> ParseException:
    message = f"A decimal holds at most {limit} digits, and this one needs {precision}."
    return ParseException("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", message, span)


def invalid_literal(text: str, type_name: str, span: Span | None) -> ParseException:
    return ParseException("INVALID_TYPED_LITERAL", f"'{text}' is not a valid {type_name}.", span)


def invalid_interval(span: Span) -> ParseException:
    message = (
        "This interval is malformed or too long. Write INTERVAL 2 DAYS 3 HOURS or INTERVAL '1-6' YEAR TO MONTH, "
        "and keep years and months apart from days and times."
    )
    return ParseException("INVALID_INTERVAL_FORMAT", message, span)


def unknown_type(name: str, span: Span) -> ParseException:
    return ParseException("UNSUPPORTED_DATATYPE", f"There is no type `{name}`.", span)


def repeated_clause(clause: str, span: Span) -> ParseException:
    return ParseException("DUPLICATE_CLAUSES", f"{clause} is given twice.", span)


def repeated_key(key: str, span: Span) -> ParseException:
    return ParseException("DUPLICATE_KEY", f"The key `{key}` is given twice.", span)


def invalid_statement(reason: str, span: Span | None) -> ParseException:
    return ParseException("INVALID_SQL_SYNTAX", f"{reason}.", span)


def repeated_window(name: str, span: Span) -> ParseException:
    return ParseException("INVALID_SQL_SYNTAX.REPETITIVE_WINDOW_DEFINITION", f"WINDOW defines `{name}` twice.", span)


def invalid_join(reason: str, span: Span) -> ParseException:
    return ParseException("INCOMPATIBLE_JOIN_TYPES", f"{reason}.", span)


def invalid_lateral_join(span: Span) -> ParseException:
    message = "A LATERAL join is INNER, CROSS or LEFT, with no NATURAL or USING."
    return ParseException("INVALID_LATERAL_JOIN_TYPE", message, span)


def mixed_sorting(span: Span) -> ParseException:
    message = "Give one of ORDER BY, CLUSTER BY, and DISTRIBUTE BY with SORT BY."
    return ParseException("UNSUPPORTED_FEATURE.COMBINATION_QUERY_RESULT_CLAUSES", message, span)


def unbound_marker(span: Span) -> ParseException:
    message = "This parameter has no value. Pass a list of values for `?`, or a dictionary for `:name`."
    return ParseException("UNBOUND_SQL_PARAMETER", message, span)


def mixed_markers(span: Span) -> ParseException:
    return ParseException("INVALID_QUERY_MIXED_QUERY_PARAMETERS", "A statement takes `?` or `:name`, not both.", span)


def identifier_not_text(span: Span) -> ParseException:
    return ParseException("NOT_A_CONSTANT_STRING", "IDENTIFIER takes a constant STRING that is not NULL.", span)
