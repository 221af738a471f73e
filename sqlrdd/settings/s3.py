"""The options of Hadoop's s3a that sqlrdd follows."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from sqlrdd.settings.setting import Setting, flag, positive

KEYS, ANONYMOUS, CHAIN = "keys", "anonymous", "chain"

# For each Java class, where it looks: as above, or as the Python SDK names its own providers.
_PROVIDERS = {
    "SimpleAWSCredentialsProvider": (KEYS,),
    "TemporaryAWSCredentialsProvider": (KEYS,),
    "AnonymousAWSCredentialsProvider": (ANONYMOUS,),
    "DefaultAWSCredentialsProviderChain": (CHAIN,),
    "DefaultCredentialsProvider": (CHAIN,),
    "EnvironmentVariableCredentialsProvider": ("env",),
    "ProfileCredentialsProvider": ("assume-role", "sso", "shared-credentials-file", "custom-process", "config-file"),
    "WebIdentityTokenCredentialsProvider": ("assume-role-with-web-identity",),
    "WebIdentityTokenFileCredentialsProvider": ("assume-role-with-web-identity",),
    "ContainerCredentialsProvider": ("container-role",),
    "InstanceProfileCredentialsProvider": ("iam-role",),
    "IAMInstanceCredentialsProvider": ("container-role", "iam-role"),
    "EC2ContainerCredentialsProviderWrapper": ("container-role", "iam-role"),
}
_ENCRYPTION = {"": "", "AES256": "AES256", "SSE-KMS": "aws:kms", "DSSE-KMS": "aws:kms:dsse"}
_SECONDS_PER_UNIT = {"": 0.001, "ms": 0.001, "s": 1, "m": 60}

OPTIONS: dict[str, Setting[Any]] = {}
"""By their short names."""

ALIASES = {"server-side-encryption-algorithm": "encryption.algorithm", "server-side-encryption.key": "encryption.key"}


def _option(name: str, default: str, parse: Callable[[str], Any], doc: str) -> None:
    OPTIONS[name] = Setting(f"spark.hadoop.fs.s3a.{name}", default, parse, doc)


def _like(pattern: str, expected: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text and not re.fullmatch(pattern, text):
            raise ValueError(expected)
        return text

    return parse


def _providers(text: str) -> tuple[str, ...]:
    names = [name.strip().rpartition(".")[2] for name in text.split(",") if name.strip()]
    if not set(names) <= _PROVIDERS.keys():
        raise ValueError(f"some of {', '.join(_PROVIDERS)}")
    return tuple(source for name in names for source in _PROVIDERS[name]) or (KEYS, CHAIN)


def _encryption(text: str) -> str:
    if text not in _ENCRYPTION:
        raise ValueError("AES256, SSE-KMS or DSSE-KMS")
    return _ENCRYPTION[text]


def _seconds(text: str) -> float:
    if not (time := re.fullmatch(r"([1-9]\d*)\s*(ms|s|m|)", text)):
        raise ValueError("milliseconds, or a time such as 30s")
    return int(time[1]) * _SECONDS_PER_UNIT[time[2]]


_key = _like(r"[!-~]+", "ASCII with no spaces")

_option(
    "endpoint",
    "",
    _like(r"(https?://)?([\w.-]+|\[[\da-fA-F:]+\])(:\d+)?(/[\w./-]*)?", "a host, or a URL with no keys in it"),
    "The S3 server, if it is not Amazon's.",
)
_option("endpoint.region", "", _like(r"[a-zA-Z\d-]+", "a region, such as eu-west-1"), "The buckets' region.")
_option("path.style.access", "false", flag, "Whether a bucket is named in a request's path, and not in its host.")
_option("connection.ssl.enabled", "true", flag, "Whether an endpoint with no scheme is reached by HTTPS.")
_option("access.key", "", _key, "The access key. Without one, the AWS SDK looks in its usual places.")
_option("secret.key", "", _key, "The secret key.")
_option("session.token", "", _key, "The token that goes with temporary keys.")
_option("aws.credentials.provider", "", _providers, "Where to look for keys, as a list of the providers' Java names.")
_option("encryption.algorithm", "", _encryption, "How the server encrypts new files: AES256, SSE-KMS or DSSE-KMS.")
_option("encryption.key", "", _key, "The KMS key to encrypt with.")
_option("attempts.maximum", "5", positive, "How often a request is tried.")
_option("connection.establish.timeout", "30s", _seconds, "How long to wait for a connection.")
_option("connection.timeout", "200s", _seconds, "How long to wait for an answer.")
_option("connection.maximum", "32", positive, "How many connections each process keeps open to a bucket.")
_option("buffer.dir", "", str, "Where a file is kept until it is uploaded; by default the temporary folder.")
_option("fast.upload", "true", _like("(?i)true", "true"), "Only true.")
_option("fast.upload.buffer", "disk", _like("disk", "disk"), "Only disk.")
_option("impl", "", _like(r".*\.S3AFileSystem", "org.apache.hadoop.fs.s3a.S3AFileSystem"), "Only S3AFileSystem.")
