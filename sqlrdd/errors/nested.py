"""Errors about arrays, maps and structs, and the functions of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sqlrdd.errors.analysis import did_you_mean
from sqlrdd.errors.classes import AnalysisException, IllegalArgumentException, SparkRuntimeException


def _mismatch(kind: str, message: str) -> AnalysisException:
    return AnalysisException(f"DATATYPE_MISMATCH.{kind}", message)


def not_orderable(function: str, type: str) -> AnalysisException:
    return _mismatch("INVALID_ORDERING_TYPE", f"`{function}` cannot compare values of type {type}.")


def item_type_differs(function: str, collection: str, item: str) -> AnalysisException:
    kind = "MAP_FUNCTION_DIFF_TYPES" if collection.startswith("MAP") else "ARRAY_FUNCTION_DIFF_TYPES"
    return _mismatch(kind, f"`{function}` cannot take {collection} with {item}. Cast one to suit the other.")


def untyped_null(function: str) -> AnalysisException:
    return _mismatch("NULL_TYPE", f"`{function}` cannot take a NULL that has no type. Cast it.")


def invalid_key_type(type: str) -> AnalysisException:
    return _mismatch("INVALID_MAP_KEY_TYPE", f"A map's key cannot be or hold a map, as {type} does.")


def unpaired_arguments(function: str, given: int) -> AnalysisException:
    message = f"`{function}` takes its arguments in pairs, so it cannot take {given}."
    return AnalysisException("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message)


def invalid_field_name() -> AnalysisException:
    return _mismatch("CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING", "A field's name must be a constant string.")


def nothing_to_extract(type: str) -> AnalysisException:
    return AnalysisException("INVALID_EXTRACT_BASE_FIELD_TYPE", f"A value of type {type} has no fields or elements.")


def not_a_field_name(type: str) -> AnalysisException:
    return AnalysisException("INVALID_EXTRACT_FIELD_TYPE", f"A field is named by a constant string, not by {type}.")


def unknown_field(name: str, fields: Sequence[str]) -> AnalysisException:
    advice = did_you_mean(name, fields) or f" The fields are {', '.join(f'`{field}`' for field in fields)}."
    return AnalysisException("FIELD_NOT_FOUND", f"The struct has no field `{name}`.{advice * bool(fields)}")


def ambiguous_field(name: str) -> AnalysisException:
    return AnalysisException("AMBIGUOUS_REFERENCE_TO_FIELDS", f"The struct has more than one field called `{name}`.")


def wrong_parameter_count(function: str, expected: Iterable[int], given: int) -> AnalysisException:
    message = f"The lambda of `{function}` takes {' or '.join(map(str, expected))} parameters, not {given}."
    return AnalysisException("INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH", message)


def wrong_comparator_type(type: str) -> AnalysisException:
    return _mismatch("UNEXPECTED_RETURN_TYPE", f"The lambda of `array_sort` must give an INT, not {type}.")


def wrong_sequence_types(types: Iterable[str]) -> AnalysisException:
    message = "`sequence` steps through integers by an integer, or through dates or timestamps by an interval"
    return _mismatch("SEQUENCE_WRONG_INPUT_TYPES", f"{message}. It cannot take {', '.join(types)}.")


def invalid_stack_height(most: int) -> AnalysisException:
    return _mismatch("VALUE_OUT_OF_RANGE", f"The first argument of `stack` must be a constant INT from 1 to {most:,}.")


def stacked_types_differ(column: int, types: Iterable[str]) -> AnalysisException:
    return _mismatch("STACK_COLUMN_DIFF_TYPES", f"Column {column} of `stack` mixes {' and '.join(types)}.")


def index_out_of_range(index: int, length: int, from_one: bool) -> SparkRuntimeException:
    condition = "INVALID_ARRAY_INDEX_IN_ELEMENT_AT" if from_one else "INVALID_ARRAY_INDEX"
    advice = f"To get NULL instead, use {'try_element_at' if from_one else 'get'} or set spark.sql.ansi.enabled=false."
    return SparkRuntimeException(condition, f"An array of {length} elements has no index {index}. {advice}")


def index_of_zero() -> SparkRuntimeException:
    message = "0 is not a position: the first element is at 1, and the last at -1."
    return SparkRuntimeException("INVALID_INDEX_OF_ZERO", message)


def invalid_slice(parameter: str, value: int) -> SparkRuntimeException:
    rule = "counts from 1, or back from -1" if parameter == "start" else "cannot be negative"
    message = f"The `{parameter}` of `slice` {rule}, but it is {value}."
    return SparkRuntimeException(f"INVALID_PARAMETER_VALUE.{parameter.upper()}", message)


def null_key() -> SparkRuntimeException:
    return SparkRuntimeException("NULL_MAP_KEY", "A map's key cannot be NULL.")


def repeated_key(key: str) -> SparkRuntimeException:
    advice = "To keep its last value, set spark.sql.mapKeyDedupPolicy=LAST_WIN."
    return SparkRuntimeException("DUPLICATED_MAP_KEY", f"A map is given the key {key} twice. {advice}")


def keys_and_values_differ() -> SparkRuntimeException:
    return SparkRuntimeException("MAP_KEY_VALUE_DIFF_SIZES", "`map_from_arrays` needs as many values as keys.")


def null_comparison() -> SparkRuntimeException:
    message = "The lambda of `array_sort` gave NULL. It must give a negative number, 0 or a positive one."
    return SparkRuntimeException("COMPARATOR_RETURNS_NULL", message)


def endless_sequence(start: str, stop: str, step: str) -> IllegalArgumentException:
    message = f"Steps of {step} do not lead from {start} to {stop}, in the call of `sequence`."
    return IllegalArgumentException("INVALID_PARAMETER_VALUE", message)


def too_many_elements(most: int) -> SparkRuntimeException:
    message = f"The arrays of one batch of rows cannot hold more than {most:,} elements."
    return SparkRuntimeException("COLLECTION_SIZE_LIMIT_EXCEEDED", message)


def invalid_option(key: str, value: str, expected: str) -> IllegalArgumentException:
    return IllegalArgumentException(
        "INVALID_OPTIONS", f"'{value}' is not a value for the option {key}: give {expected}."
    )


def options_not_a_map(function: str, is_map: bool) -> AnalysisException:
    condition = f"INVALID_OPTIONS.{'NON_STRING_TYPE' if is_map else 'NON_MAP_FUNCTION'}"
    return AnalysisException(condition, f"The options of `{function}` must be a constant map of strings to strings.")


def schema_not_constant(function: str) -> AnalysisException:
    message = f"The schema of `{function}` must be a constant string, such as 'id INT, name STRING'."
    return AnalysisException("INVALID_SCHEMA.NON_STRING_LITERAL", message)


def schema_not_a_struct(function: str, type: str) -> AnalysisException:
    return AnalysisException("INVALID_SCHEMA.NON_STRUCT_TYPE", f"`{function}` needs a list of columns, not {type}.")


def unsuitable_schema(function: str, type: str, rule: str) -> AnalysisException:
    return _mismatch("INVALID_JSON_SCHEMA", f"`{function}` cannot take {type}: {rule}.")


def nested_cell(name: str, type: str) -> AnalysisException:
    return AnalysisException(
        "UNSUPPORTED_DATATYPE", f"`{name}` cannot be of type {type}: a cell of CSV holds one value."
    )


def invalid_corrupt_column(name: str) -> AnalysisException:
    return AnalysisException(
        "INVALID_CORRUPT_RECORD_TYPE", f"`{name}` holds malformed records, so it must be a STRING."
    )


def invalid_parse_mode(function: str, mode: str) -> AnalysisException:
    return AnalysisException(
        "PARSE_MODE_UNSUPPORTED", f"The mode of `{function}` is PERMISSIVE or FAILFAST, not {mode}."
    )


def not_a_string(function: str, type: str) -> AnalysisException:
    return _mismatch("NON_STRING_TYPE", f"`{function}` takes only strings, not {type}.")


def sample_not_constant(function: str, is_null: bool) -> AnalysisException:
    kind = "UNEXPECTED_NULL" if is_null else "NON_FOLDABLE_INPUT"
    return _mismatch(kind, f"`{function}` needs a constant string that is not NULL.")


def malformed_record(text: str, reason: str) -> SparkRuntimeException:
    return SparkRuntimeException("MALFORMED_RECORD_IN_PARSING", f"The record '{text[:200]}' is malformed: {reason}.")


def too_much_json() -> SparkRuntimeException:
    return SparkRuntimeException("EXCEED_LIMIT_LENGTH", "The JSON text of one batch of rows cannot exceed 1 GiB.")
