"""Errors of the metastore and the warehouse."""

from __future__ import annotations

from collections.abc import Iterable

from sqlrdd.errors.classes import AnalysisException, SparkRuntimeException
from sqlrdd.errors.span import Span

COMMIT_UNFINISHED = "COMMIT_UNFINISHED"


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    import difflib

    closest = difflib.get_close_matches(name, list(candidates), n=1)
    return f" Did you mean `{closest[0]}`?" if closest else ""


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


def no_schema(path: str) -> AnalysisException:
    return AnalysisException(
        "UNABLE_TO_INFER_SCHEMA",
        f"There is no Parquet file in {path}, or in key=value folders under it, to take the columns from.",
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
        f"The files of `{name}` are in partition folders, such as {folder}. Create the table with PARTITIONED BY.",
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
