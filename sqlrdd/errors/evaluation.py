"""Errors in typing a function call, or in computing a value."""

from __future__ import annotations

from collections.abc import Iterable

from sqlrdd.datatypes import DATETIMES, DataType, Numeric
from sqlrdd.errors.analysis import did_you_mean
from sqlrdd.errors.classes import (
    AnalysisException,
    ArithmeticException,
    DateTimeException,
    IllegalArgumentException,
    NumberFormatException,
    PySparkException,
    SparkRuntimeException,
    UnsupportedOperationException,
)

_QUOTED_LENGTH = 200
_OR_NULL = "To get NULL instead, use {} or set spark.sql.ansi.enabled=false."


def wrong_argument_count(name: str, least: int, most: int | None, given: int) -> AnalysisException:
    expected = f"at least {least}" if most is None else str(most) if least == most else f"{least} to {most}"
    return AnalysisException("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", f"`{name}` takes {expected} arguments, not {given}.")


def wrong_argument_type(name: str, expected: str, given: str) -> AnalysisException:
    return AnalysisException("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", f"`{name}` needs {expected}, not {given}.")


def operands_differ(name: str, types: Iterable[str]) -> AnalysisException:
    return AnalysisException("DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES", f"`{name}` cannot take {' and '.join(types)}.")


def types_differ(name: str, types: Iterable[str]) -> AnalysisException:
    return AnalysisException("DATATYPE_MISMATCH.DATA_DIFF_TYPES", f"`{name}` cannot mix {' and '.join(types)}.")


def invalid_argument(name: str, reason: str) -> IllegalArgumentException:
    return IllegalArgumentException("INVALID_PARAMETER_VALUE", f"{reason}, in the call of `{name}`.")


def unknown_function(name: str, candidates: Iterable[str]) -> AnalysisException:
    return AnalysisException("UNRESOLVED_ROUTINE", f"There is no function `{name}`.{did_you_mean(name, candidates)}")


def cannot_cast(source: str, target: str) -> AnalysisException:
    return AnalysisException("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", f"{source} cannot be cast to {target}.")


def arithmetic_overflow(type: str, binary: bool = False) -> ArithmeticException:
    if type.startswith("INTERVAL"):
        return interval_overflow()
    condition = "BINARY_ARITHMETIC_OVERFLOW" if binary and type in ("TINYINT", "SMALLINT") else "ARITHMETIC_OVERFLOW"
    return ArithmeticException(condition, f"The result does not fit in {type}.")


def decimal_overflow(type: str) -> ArithmeticException:
    return ArithmeticException("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", f"A value does not fit in {type}.")


def cast_overflow(source: str, target: str) -> ArithmeticException:
    return ArithmeticException("CAST_OVERFLOW", f"A {source} does not fit in {target}. {_OR_NULL.format('try_cast')}")


def divide_by_zero() -> ArithmeticException:
    return ArithmeticException("DIVIDE_BY_ZERO", f"Division by zero. {_OR_NULL.format('try_divide')}")


def remainder_by_zero() -> ArithmeticException:
    return ArithmeticException("REMAINDER_BY_ZERO", f"Remainder by zero. {_OR_NULL.format('try_mod')}")


def time_overflow() -> ArithmeticException:
    return ArithmeticException("DATETIME_OVERFLOW", "A date, a timestamp or an interval is out of range.")


def interval_overflow() -> ArithmeticException:
    return ArithmeticException("INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION", "An interval is out of range.")


def malformed(text: str, type: DataType) -> PySparkException:
    kind = DateTimeException if type in DATETIMES else NumberFormatException if isinstance(type, Numeric) else None
    message = f"'{text[:_QUOTED_LENGTH]}' cannot be read as {type.sql}. {_OR_NULL.format('try_cast')}"
    return (kind or SparkRuntimeException)("CAST_INVALID_INPUT", message)


def unknown_zone(name: str) -> DateTimeException:
    return DateTimeException("INVALID_TIMEZONE", f"'{name}' is not a time zone, such as Europe/Paris or +05:30.")


def text_too_long() -> SparkRuntimeException:
    return SparkRuntimeException("EXCEED_LIMIT_LENGTH", "The strings computed for one batch would exceed 4 GiB.")


def invalid_like_pattern(pattern: str, escape: str) -> AnalysisException:
    return AnalysisException("INVALID_FORMAT", f"In '{pattern}', {escape} must be followed by %, _ or itself.")


def invalid_constant(
    name: str, reason: str, condition: str = "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE"
) -> AnalysisException:
    return AnalysisException(condition, f"{reason}, in the call of `{name}`.")


def part_zero() -> SparkRuntimeException:
    return SparkRuntimeException("INVALID_INDEX_OF_ZERO", "There is no part 0: the first is 1, and the last is -1.")


def no_such_choice(count: int) -> SparkRuntimeException:
    return SparkRuntimeException("INVALID_ARRAY_INDEX", f"The first argument of `elt` must be from 1 to {count}.")


def raised_by_query(message: str) -> SparkRuntimeException:
    return SparkRuntimeException("USER_RAISED_EXCEPTION", message)


def hashed_map(name: str) -> AnalysisException:
    message = f"`{name}` takes no map, since equal maps may list their entries in different orders."
    return AnalysisException("DATATYPE_MISMATCH.HASH_MAP_TYPE", message)


def cipher_failed(reason: str) -> SparkRuntimeException:
    return SparkRuntimeException("INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR", f"{reason}.")


def invalid_pattern(pattern: str, reason: str) -> IllegalArgumentException:
    return IllegalArgumentException("INVALID_DATETIME_PATTERN", f"In the datetime pattern '{pattern}', {reason}.")


def outdated_pattern(pattern: str, reason: str) -> IllegalArgumentException:
    """One that Spark 2 took."""
    condition = "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION"
    return IllegalArgumentException(condition, invalid_pattern(pattern, reason).message)


def unknown_time_field(field: str, type: str) -> AnalysisException:
    return AnalysisException("INVALID_EXTRACT_FIELD", f"A {type} has no field '{field}'.")


def week_based_pattern(pattern: str, letter: str) -> IllegalArgumentException:
    message = (
        f"In the datetime pattern '{pattern}', `{letter}` counts by weeks. Write `y` for the year, or use extract."
    )
    return IllegalArgumentException("INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_WEEK_BASED_PATTERN", message)


def unreadable_time(text: str, pattern: str) -> DateTimeException:
    message = f"'{text[:_QUOTED_LENGTH]}' is no time in the pattern '{pattern}'. {_OR_NULL.format('try_to_timestamp')}"
    return DateTimeException("CANNOT_PARSE_TIMESTAMP", message)


def no_such_time() -> DateTimeException:
    message = f"The fields make no date or time. {_OR_NULL.format('try_make_timestamp')}"
    return DateTimeException("DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION", message)


def unknown_weekday(name: str) -> IllegalArgumentException:
    return IllegalArgumentException("ILLEGAL_DAY_OF_WEEK", f"'{name[:_QUOTED_LENGTH]}' is no day of the week.")


def unknown_unit(name: str, unit: str, known: Iterable[str]) -> AnalysisException:
    message = f"`{name}` has no unit `{unit}`.{did_you_mean(unit, known)}"
    return AnalysisException("INVALID_PARAMETER_VALUE.DATETIME_UNIT", message)


def interval_divided_by_zero() -> ArithmeticException:
    return ArithmeticException("INTERVAL_DIVIDED_BY_ZERO", "Division by zero. To get NULL instead, use try_divide.")


def time_added_to_date() -> IllegalArgumentException:
    message = "An interval with hours, minutes or seconds cannot be added to a DATE. Cast the date to TIMESTAMP."
    return IllegalArgumentException("INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION", message)


def invalid_regex(pattern: str, reason: str) -> SparkRuntimeException:
    return SparkRuntimeException("INVALID_PARAMETER_VALUE.PATTERN", f"'{pattern}' is no regular expression: {reason}.")


def no_such_group(number: int, groups: int) -> SparkRuntimeException:
    message = f"There is no group {number}: the regular expression has {groups}, and 0 is the whole match."
    return SparkRuntimeException("INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX", message)


def invalid_replacement(replacement: str) -> SparkRuntimeException:
    message = f"In the replacement '{replacement}', a `$` names no group, or a backslash escapes nothing."
    return SparkRuntimeException("INVALID_REGEXP_REPLACE", message)


def malformed_bytes(format: str) -> IllegalArgumentException:
    message = f"A text is not in {format}. To get NULL instead, use try_to_binary."
    return IllegalArgumentException("CONVERSION_INVALID_INPUT", message)


def unknown_charset(name: str, known: Iterable[str]) -> IllegalArgumentException:
    return IllegalArgumentException("INVALID_PARAMETER_VALUE.CHARSET", f"'{name}' is not one of {', '.join(known)}.")


def malformed_characters(charset: str) -> SparkRuntimeException:
    return SparkRuntimeException("MALFORMED_CHARACTER_CODING", f"A value has characters that {charset} lacks.")


def invalid_utf8() -> IllegalArgumentException:
    return IllegalArgumentException("INVALID_UTF8_STRING", "A string has bytes that are not UTF-8.")


def invalid_url(url: str) -> IllegalArgumentException:
    return IllegalArgumentException(
        "INVALID_URL", f"'{url[:_QUOTED_LENGTH]}' is no URL. {_OR_NULL.format('try_parse_url')}"
    )


def malformed_escape() -> IllegalArgumentException:
    message = "A `%` is not followed by two hexadecimal digits. To get NULL instead, use try_url_decode."
    return IllegalArgumentException("CANNOT_DECODE_URL", message)


def invalid_picture(picture: str) -> AnalysisException:
    shape = "[S or MI] [$] digits with commas [. digits] [S or MI or PR], with 0 or 9 for each of up to 38 digits"
    return AnalysisException("INVALID_FORMAT", f"The format '{picture}' does not have the shape {shape}.")


def picture_mismatch(text: str, picture: str) -> IllegalArgumentException:
    message = f"'{text[:_QUOTED_LENGTH]}' does not fit the format '{picture}'. To get NULL instead, use try_to_number."
    return IllegalArgumentException("INVALID_FORMAT.MISMATCH_INPUT", message)


def lacking_function(name: str, family: str) -> UnsupportedOperationException:
    return UnsupportedOperationException("UNSUPPORTED_FEATURE", f"`{name}` is not supported: sqlrdd has no {family}.")


def malformed_interval(text: str, type: str) -> IllegalArgumentException:
    message = f"'{text[:_QUOTED_LENGTH]}' cannot be read as {type}. To get NULL instead, use try_cast."
    return IllegalArgumentException("INVALID_INTERVAL_FORMAT", message)
