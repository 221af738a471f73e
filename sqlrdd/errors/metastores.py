"""Errors of the metastores that are servers."""

from __future__ import annotations

from sqlrdd.errors.classes import IllegalArgumentException, SparkRuntimeException
from sqlrdd.errors.storage import metastore_failed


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
