"""Errors of the metastore and the warehouse."""

from __future__ import annotations

from collections.abc import Iterable

from sqlrdd.errors.classes import (
    AnalysisException,
    IllegalArgumentException,
    ParseException,
    SparkRuntimeException,
)
from sqlrdd.errors.span import Span

COMMIT_UNFINISHED = "COMMIT_UNFINISHED"


def closest(name: str, candidates: Iterable[str], cutoff: float = 0.6) -> str | None:
    import difflib

    return next(iter(difflib.get_close_matches(name, list(candidates), 1, cutoff)), None)


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    return f" Did you mean `{meant}`?" if (meant := closest(name, candidates)) else ""


def invalid_name(name: str) -> AnalysisException:
    return AnalysisException(
        "INVALID_SCHEMA_OR_RELATION_NAME",
        f"`{name}` cannot name a table or a database: use up to 128 letters, digits and underscores.",
    )


def too_many_name_parts(name: Iterable[str]) -> AnalysisException:
    return AnalysisException(
        "REQUIRES_SINGLE_PART_NAMESPACE", f"`{'.'.join(name)}` has too many parts: the only catalog is spark_catalog."
    )


def database_not_found(name: str, candidates: Iterable[str]) -> AnalysisException:
    return AnalysisException("SCHEMA_NOT_FOUND", f"There is no database `{name}`.{did_you_mean(name, candidates)}")


def database_exists(name: str) -> AnalysisException:
    return AnalysisException("SCHEMA_ALREADY_EXISTS", f"The database `{name}` already exists. Add IF NOT EXISTS.")


def database_not_empty(name: str) -> AnalysisException:
    return AnalysisException("SCHEMA_NOT_EMPTY", f"The database `{name}` has tables. Add CASCADE to drop them too.")


def dropping_default_database() -> AnalysisException:
    return AnalysisException("UNSUPPORTED_FEATURE.DROP_DATABASE", "The database `default` cannot be dropped.")


def table_not_found(database: str, name: str, candidates: Iterable[str], span: Span | None) -> AnalysisException:
    return AnalysisException(
        "TABLE_OR_VIEW_NOT_FOUND",
        f"There is no table or view `{name}` in the database `{database}`.{did_you_mean(name, candidates)}",
        span,
    )


def table_was_dropped(name: str) -> AnalysisException:
    return AnalysisException("TABLE_OR_VIEW_NOT_FOUND", f"The table `{name}` was dropped after it was looked up.")


def table_exists(name: str) -> AnalysisException:
    return AnalysisException(
        "TABLE_OR_VIEW_ALREADY_EXISTS", f"The table `{name}` already exists. Drop it, or add IF NOT EXISTS."
    )


def location_in_use(name: str, location: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "LOCATION_ALREADY_EXISTS",
        f"`{name}` cannot be created, because {location} is not empty. "
        "Move those files away, or make a table of them with LOCATION and no query.",
    )


def invalid_location(text: str) -> AnalysisException:
    return AnalysisException("INVALID_LOCATION", f"{text!r} is not a path.")


def path_not_found(path: str) -> AnalysisException:
    return AnalysisException("PATH_NOT_FOUND", f"Nothing is at the path {path}.")


def no_schema(format: str, path: str) -> AnalysisException:
    return AnalysisException(
        "UNABLE_TO_INFER_SCHEMA",
        f"There is no {format} data in {path}, or in key=value folders under it, to take the columns from.",
    )


def schemas_conflict(column: str, first: tuple[str, object], second: tuple[str, object]) -> AnalysisException:
    return AnalysisException(
        "CANNOT_MERGE_SCHEMAS", f"The column `{column}` is {first[1]} in {first[0]}, but {second[1]} in {second[0]}."
    )


def partition_folders_conflict(first: str, second: str) -> AnalysisException:
    return AnalysisException(
        "CONFLICTING_PARTITION_COLUMN_NAMES",
        f"{first} and {second} both hold files, but their partition columns differ. Read them separately.",
    )


def undeclared_partitions(name: str, folder: str) -> AnalysisException:
    return AnalysisException(
        "UNDECLARED_PARTITION_COLUMNS",
        f"The files of `{name}` are in folders inside its own, such as {folder}. Create the table with PARTITIONED BY, "
        "or read the path with the option `recursiveFileLookup`.",
    )


def invalid_partition_value(text: str, column: str, type: str, folder: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "INVALID_PARTITION_VALUE", f"'{text}' is not a value of the {type} partition column `{column}`, in {folder}."
    )


def overwrite_would_drop_partitions(name: str, count: int, example: str) -> AnalysisException:
    return AnalysisException(
        "AMBIGUOUS_PARTITION_OVERWRITE",
        f"This would delete {count} of the partitions of `{name}` that it has no rows for, such as {example}. Set "
        "spark.sql.sources.partitionOverwriteMode to dynamic to keep them, or to static to delete them.",
    )


def concurrent_write(name: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "CONCURRENT_WRITE",
        f"`{name}` was changed by another writer after this statement read it, so it was not overwritten. "
        "Run the statement again.",
    )


def table_was_redefined(name: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "CONCURRENT_WRITE", f"`{name}` was renamed or redefined after it was looked up. Run the statement again."
    )


def partition_not_found(name: str, partition: str) -> AnalysisException:
    return AnalysisException("PARTITIONS_NOT_FOUND", f"`{name}` has no partition {partition}.")


def partition_exists(name: str, partition: str) -> AnalysisException:
    return AnalysisException("PARTITIONS_ALREADY_EXIST", f"`{name}` already has the partition {partition}.")


def partition_has_two_folders(name: str, first: str, second: str) -> AnalysisException:
    return AnalysisException(
        "AMBIGUOUS_PARTITION", f"That partition of `{name}` is both {first} and {second}. Overwrite it to join them."
    )


def partition_is_elsewhere(name: str) -> AnalysisException:
    return AnalysisException(
        "PARTITION_HAS_LOCATION",
        f"Some partitions of `{name}` have locations of their own. Drop them before replacing it.",
    )


def nothing_to_restore(name: str) -> AnalysisException:
    return AnalysisException(
        "NOTHING_TO_RESTORE",
        f"The last change to `{name}` that is on record removed nothing. "
        "Choose a version from SHOW HISTORY, and add TO VERSION AS OF. "
        "To bring back a dropped table of this name, first rename this one.",
    )


def no_such_version(name: str, version: int, first: int, last: int) -> AnalysisException:
    return AnalysisException(
        "VERSION_NOT_FOUND", f"`{name}` can be restored to the versions from {first} to {last}, and not to {version}."
    )


def cannot_restore(name: str, reason: str) -> AnalysisException:
    return AnalysisException("CANNOT_RESTORE", f"`{name}` cannot be restored to that version: {reason}.")


def path_exists(path: str) -> AnalysisException:
    return AnalysisException(
        "PATH_ALREADY_EXISTS", f"There is data at {path} already. Set the mode to overwrite or to append."
    )


def path_is_a_file(path: str) -> AnalysisException:
    return AnalysisException(
        "PATH_ALREADY_EXISTS", f"{path} is a file, and data is written as a folder. Choose another path."
    )


def overwriting_the_warehouse(path: str) -> AnalysisException:
    return AnalysisException(
        "INVALID_LOCATION", f"{path} holds the warehouse or the working directory, so it is not overwritten."
    )


def folder_among_files(path: str) -> AnalysisException:
    return AnalysisException("INVALID_LOAD_PATH", f"{path} is a folder, and LOAD DATA takes only files.")


def unknown_format(name: str, known: Iterable[str]) -> AnalysisException:
    return AnalysisException("DATA_SOURCE_NOT_FOUND", f"There is no format `{name}`.{did_you_mean(name, known)}")


def row_format_conflict(row_format: str, stored_as: str) -> ParseException:
    return ParseException("INVALID_SQL_SYNTAX", f"The row format {row_format} does not go with files of {stored_as}.")


def invalid_option(key: str, value: str, expected: str) -> IllegalArgumentException:
    return IllegalArgumentException(
        "INVALID_OPTION_VALUE", f"{value!r} is not a value for the option `{key}`: give {expected}."
    )


def misspelled_option(key: str, meant: str) -> IllegalArgumentException:
    return IllegalArgumentException("UNKNOWN_OPTION", f"There is no option `{key}`. Did you mean `{meant}`?")


def type_not_in_format(format: str, column: str, type: str) -> AnalysisException:
    return AnalysisException(
        "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", f"A {format} file cannot hold the {type} column `{column}`."
    )


def text_needs_one_column(count: int) -> AnalysisException:
    return AnalysisException(
        "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", f"A text file has one column, not {count}. Use CSV or JSON."
    )


def corrupt_column_type(name: str) -> AnalysisException:
    return AnalysisException(
        "INVALID_CORRUPT_RECORD_TYPE", f"The column `{name}` holds broken records, so it must be a STRING."
    )


def too_long(column: str, type: str) -> SparkRuntimeException:
    return SparkRuntimeException("EXCEED_LIMIT_LENGTH", f"A value is too long for the {type} in the column `{column}`.")


def extra_struct_field(column: str, field: str) -> AnalysisException:
    return AnalysisException(
        "INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_STRUCT_FIELDS", f"The table's column `{column}` has no field `{field}`."
    )


def unreadable_file(path: str, format: str, cause: object) -> SparkRuntimeException:
    return SparkRuntimeException("FAILED_READ_FILE.NO_HINT", f"Cannot read {path} as {format}: {cause}")


def vanished_file(path: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "FAILED_READ_FILE.FILE_NOT_EXIST", f"{path} was removed or rewritten while the query ran. Run it again."
    )


def column_type_mismatch(path: str, column: str, stored: str, wanted: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
        f"Column `{column}` is {stored} in {path}, which cannot be read as {wanted}.",
    )


def ambiguous_file_column(path: str, column: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "FAILED_READ_FILE.NO_HINT", f"{path} has several columns named `{column}`, apart from letter case."
    )


def wrong_encoding(path: str, line: int, encoding: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "MALFORMED_CHARACTER_CODING",
        f"Line {line} of {path} is not {encoding.upper()}. "
        "Name the file's encoding, such as UTF-16 or windows-1252, with the option `encoding`.",
    )


def not_encodable(encoding: str, cause: object) -> SparkRuntimeException:
    return SparkRuntimeException(
        "MALFORMED_CHARACTER_CODING", f"A value cannot be written in the encoding {encoding}: {cause}."
    )


def record_too_long(path: str, line: int, most: int) -> SparkRuntimeException:
    return SparkRuntimeException(
        "MALFORMED_RECORD_IN_PARSING",
        f"The record at line {line} of {path} is longer than {most >> 20} MB. Is a quote left open?",
    )


def title_line(path: str, line: int, title: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "MALFORMED_CSV_HEADER",
        f"Line {line} of {path}, {title[:60]!r}, has one value and the lines below it have more. If it is a title, "
        "give the number of lines above the header as the option `skipRows`. If it is the header, give `sep`.",
    )


def header_mismatch(path: str, header: Iterable[str], columns: Iterable[str]) -> SparkRuntimeException:
    return SparkRuntimeException(
        "MALFORMED_CSV_HEADER",
        f"The header of {path} ({', '.join(header)[:300]}) does not fit the columns ({', '.join(columns)[:300]}). "
        "Correct the names; or pass over titles with the option `skipRows`; or match by position with `enforceSchema`.",
    )


def cannot_split(path: str, line: int) -> SparkRuntimeException:
    return SparkRuntimeException(
        "MALFORMED_RECORD_IN_PARSING",
        f"A quote at line {line} of {path} is not closed for a very long way. Set the option `multiLine` to true to "
        "read the file in one piece, or to false to end every record with its line.",
    )


def value_splits_row(advice: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "VALUE_SPLITS_ROW", f"A value holds a line break or a delimiter, so its row would be read back split. {advice}."
    )


def value_reads_as_null(column: str, text: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "VALUE_READS_AS_NULL",
        f"A value of `{column}` is {text}, which would be read back as NULL. Create the table with ESCAPED BY.",
    )


def malformed_record(path: str, line: int, column: str | None, reason: str) -> SparkRuntimeException:
    place = f"Line {line} of {path}" + (f", column `{column}`" if column else "")
    advice = "To go on past such records, set the option `mode` to PERMISSIVE or DROPMALFORMED."
    return SparkRuntimeException("MALFORMED_RECORD_IN_PARSING", f"{place}: {reason}. {advice}")


def newer_format(path: str, found: int, known: int) -> SparkRuntimeException:
    return SparkRuntimeException(
        "UNSUPPORTED_FORMAT_VERSION",
        f"{path} has format version {found}, and this sqlrdd knows versions up to {known}. Upgrade sqlrdd.",
    )


def damaged_log(path: str) -> SparkRuntimeException:
    return SparkRuntimeException("DAMAGED_INTENT_LOG", f"{path} is not a record of a table's log. Restore the file.")


def metastore_failed(path: str, cause: object) -> SparkRuntimeException:
    return SparkRuntimeException("METASTORE_FAILED", f"The metastore {path} cannot be used: {cause}.")


def file_system_failed(cause: OSError, path: str | None = None) -> SparkRuntimeException:
    place = path or cause.filename
    return SparkRuntimeException("FILE_SYSTEM_FAILED", f"{f'{place}: ' if place else ''}{cause.strerror or cause}.")


def commit_unfinished(location: str, cause: object) -> SparkRuntimeException:
    return SparkRuntimeException(
        COMMIT_UNFINISHED,
        f"The write to {location} is committed, so do not repeat it, but its files are not all in place: {cause}. "
        "sqlrdd reads the new rows already, and the next write to the table finishes this one.",
    )


def not_utf8(path: str, line: int) -> SparkRuntimeException:
    return SparkRuntimeException("MALFORMED_CHARACTER_CODING", f"Line {line} of {path} is not UTF-8. Save it as UTF-8.")


def commit_uncertain(location: str, cause: object) -> SparkRuntimeException:
    return SparkRuntimeException(
        "COMMIT_STATE_UNKNOWN",
        f"The write to {location} is either whole or absent, but it is not known which: {cause}. "
        "Look at SHOW HISTORY before repeating it.",
    )


def lost_turn(location: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "CONCURRENT_WRITE",
        f"This write to {location} stalled, and another writer went first. Nothing was changed. "
        "Run the statement again.",
    )


def staged_file_missing(path: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "FAILED_WRITE_FILE",
        f"A task wrote {path}, but the driver does not find it, so nothing was committed. "
        "On a cluster, write to storage that every machine shares, such as s3://.",
    )


def unfinished_save(folder: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "INCOMPLETE_OUTPUT",
        f"An RDD is being saved to {folder}, or its driver died while it was, so some files are missing. "
        "Wait, or save it there again.",
    )


def unfinished_commit(folder: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "INCOMPLETE_OUTPUT",
        f"A write to {folder} is being carried out, or its driver died while it was, so an RDD would read parts of two "
        "versions. Read it with spark.read, or try again after that write or the next.",
    )
