"""Errors of S3 and other remote file systems. None quotes a key."""

from __future__ import annotations

from collections.abc import Iterable

from sqlrdd.errors.classes import (
    AnalysisException,
    IllegalArgumentException,
    SparkRuntimeException,
    UnsupportedOperationException,
)
from sqlrdd.errors.storage import closest


def unknown_file_system(scheme: str) -> UnsupportedOperationException:
    return UnsupportedOperationException(
        "UNSUPPORTED_FILE_SYSTEM", f"A path cannot start with {scheme}:/. Give a local one, or s3://, hdfs:// or gs://."
    )


def no_bucket(scheme: str) -> AnalysisException:
    return AnalysisException("INVALID_LOCATION", f"The path names no bucket. Write {scheme}://bucket/folder.")


def keys_in_url() -> AnalysisException:
    return AnalysisException(
        "INVALID_LOCATION",
        "A path is shown in many places, so it cannot hold keys. "
        "Set spark.hadoop.fs.s3a.access.key and spark.hadoop.fs.s3a.secret.key.",
    )


def s3_needs_extra(cause: ImportError) -> SparkRuntimeException:
    return SparkRuntimeException("PACKAGE_NOT_INSTALLED", f"S3 needs `pip install 'sqlrdd[s3]'`: {cause}.")


def unknown_s3_option(key: str, known: Iterable[str]) -> IllegalArgumentException:
    meant = closest(key if key.startswith("spark.") else f"spark.hadoop.{key}", known, 0.93)
    advice = f"Did you mean `{meant}`?" if meant else "Remove it; docs/storage.md lists those that it follows."
    return IllegalArgumentException("UNSUPPORTED_SETTING", f"sqlrdd cannot follow the setting `{key}`. {advice}")


def invalid_s3_option(key: str, expected: str) -> IllegalArgumentException:
    """The value is left out: it may be a key."""
    return IllegalArgumentException("INVALID_CONF_VALUE", f"The value of `{key}` cannot be followed: give {expected}.")


def half_of_s3_keys(access: str, secret: str) -> IllegalArgumentException:
    return IllegalArgumentException("INVALID_CONF_VALUE", f"S3 needs both {access} and {secret}, and only one is set.")


def no_s3_keys(path: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "FILE_SYSTEM_FAILED",
        f"There are no keys for {path}. Set spark.hadoop.fs.s3a.access.key and spark.hadoop.fs.s3a.secret.key, or give "
        "them to the AWS SDK. For a public bucket, set spark.hadoop.fs.s3a.aws.credentials.provider to "
        "AnonymousAWSCredentialsProvider.",
    )


def no_conditional_writes(path: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "CONDITIONAL_WRITES_UNSUPPORTED",
        f"The server of {'/'.join(path.split('/')[:3])} does not honour If-None-Match and If-Match on PUT, so two "
        "writers could lose each other's rows. sqlrdd reads from it, but writes nothing to it. Upgrade the server.",
    )


def warehouse_needs_metastore(folder: str) -> IllegalArgumentException:
    return IllegalArgumentException(
        "METASTORE_REQUIRED",
        f"The warehouse {folder} cannot hold a metastore, so name one. For several machines, set sqlrdd.metastore to a "
        "postgresql:// URL, or hive.metastore.uris to thrift://HOST:PORT. For one, set sqlrdd.metastore to a file.",
    )
