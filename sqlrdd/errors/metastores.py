"""Errors of the metastores that are servers."""

from __future__ import annotations

from sqlrdd.errors.classes import (
    AnalysisException,
    IllegalArgumentException,
    SparkRuntimeException,
    UnsupportedOperationException,
)
from sqlrdd.errors.storage import metastore_failed

UNREACHABLE = "METASTORE_FAILED"


def missing_extra(extra: str, server: str, cause: ImportError) -> SparkRuntimeException:
    return SparkRuntimeException(
        "PACKAGE_NOT_INSTALLED",
        f"{server} needs sqlrdd's extra `{extra}` ({str(cause).splitlines()[0]}). "
        f"In sqlrdd's folder, run: pip install '.[{extra}]'",
    )


def invalid_postgres_url() -> IllegalArgumentException:
    return IllegalArgumentException(
        "INVALID_CONF_VALUE",
        "sqlrdd.metastore is not a URL that PostgreSQL understands. Give the user, password, host, port and database "
        "as in postgresql://user@host:5432/database, and write @ / ? and % in a password as %40 %2F %3F and %25.",
    )


def unknown_metastore(scheme: str) -> IllegalArgumentException:
    return IllegalArgumentException(
        "INVALID_CONF_VALUE",
        f"sqlrdd.metastore cannot be a {scheme}:// URL. Give a local file or a postgresql:// URL; "
        "for a Hive Metastore, set hive.metastore.uris.",
    )


def server_failed(address: str, cause: object) -> SparkRuntimeException:
    return metastore_failed(address, (str(cause).strip() or type(cause).__name__).splitlines()[0].rstrip("."))


def hive_refused(address: str, cause: object) -> SparkRuntimeException:
    reason = (str(cause).strip() or "no reason given").splitlines()[0].rstrip(".")
    return SparkRuntimeException("METASTORE_REFUSED", f"The Hive Metastore {address} refused: {reason}.")


def hive_down(address: str) -> SparkRuntimeException:
    return metastore_failed(address, "no server takes the connection. Check that it runs, and hive.metastore.uris")


def hive_silent(address: str, cause: Exception) -> SparkRuntimeException:
    return metastore_failed(
        address,
        f"the server does not answer as a Hive Metastore does ({_reason(cause)}). It may be another service, such as "
        "HiveServer2, or ask for Kerberos, SASL or TLS, which sqlrdd does not support",
    )


def hive_lost(address: str, cause: Exception) -> SparkRuntimeException:
    return metastore_failed(address, f"the connection was lost ({_reason(cause)}). A change may yet have been made")


def _reason(cause: Exception) -> object:
    return getattr(cause, "message", None) or cause


def cannot_serve(table: str, reason: str) -> UnsupportedOperationException:
    return UnsupportedOperationException("UNSUPPORTED_FEATURE", f"sqlrdd cannot use `{table}`. {reason}")


def partitions_not_registered(table: str) -> AnalysisException:
    return AnalysisException(
        "PARTITIONS_NOT_IN_METASTORE",
        f"The partitions of `{table}` are the folders that it has, so they cannot be added, moved or dropped by name. "
        f"To keep them in the metastore from now on, run MSCK REPAIR TABLE {table}.",
    )


def partition_too_long(folder: str, name: int, value: int) -> AnalysisException:
    return AnalysisException(
        "INVALID_PARTITION_VALUE",
        f"The partition {folder[:60]}... is too long for a Hive Metastore, which holds {value} characters of a value "
        f"and {name} of a partition's name.",
    )
