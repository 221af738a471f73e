"""Requests to one bucket, through the AWS SDK. Arrow's S3FileSystem has no conditional writes, nor ETags."""

from __future__ import annotations

import errno
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import boto3
import botocore.session
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from sqlrdd.errors import stores
from sqlrdd.settings.s3 import ANONYMOUS, CHAIN, KEYS

_OPTION_KEYS = ("access.key", "secret.key", "session.token")
_VARIABLE_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_ADVICE = {
    "NoSuchBucket": "There is no such bucket",
    "InvalidAccessKeyId": "The server does not know the access key",
    "SignatureDoesNotMatch": "The secret key is wrong",
    "ExpiredToken": "The session token has expired",
    "AccessDenied": "Access is denied",
    "403": "Access is denied. Check the keys, and the bucket's policy",
}

# Below this level the SDK logs each request's headers, with the access key and the token.
if not (_log := logging.getLogger("botocore")).level:
    _log.setLevel(max(_log.getEffectiveLevel(), logging.INFO))


class Refused(OSError):
    """An error that the server answered with."""

    status = 0
    code = ""


class Denied(Refused, PermissionError):
    pass


class Client:
    def __init__(self, bucket: str, options: Mapping[str, Any]) -> None:
        self.bucket = bucket
        self._secrets = [options[name] for name in (*_OPTION_KEYS, *_VARIABLE_KEYS) if options[name]]
        algorithm, key = options["encryption.algorithm"], options["encryption.key"]
        self.encryption = {"ServerSideEncryption": algorithm} if algorithm else {}
        self.encryption |= {"SSEKMSKeyId": key} if key else {}
        with self.naming(f"s3://{bucket}"):
            self.sdk = _connect(options)

    def call(self, operation: str, path: str, **arguments: Any) -> Any:
        with self.naming(path):
            return getattr(self.sdk, operation)(Bucket=self.bucket, **arguments)

    @contextmanager
    def naming(self, path: str) -> Iterator[None]:
        """Turns the SDK's errors into OSErrors. A server's own words are left out, since they can quote a key."""
        try:
            yield
        except ClientError as cause:
            code = str(cause.response.get("Error", {}).get("Code"))
            if code in ("NoSuchKey", "404"):
                raise FileNotFoundError(errno.ENOENT, "No such file", path) from None
            kind = Denied if code in ("AccessDenied", "403") else Refused
            error = kind(0, self._hidden(_ADVICE.get(code, f"The server answered {code}")), path)
            error.status, error.code = cause.response["ResponseMetadata"].get("HTTPStatusCode", 0), code
            raise error from None
        except NoCredentialsError:
            raise stores.no_s3_keys(path) from None
        except (BotoCoreError, ValueError) as cause:
            raise OSError(errno.EIO, self._hidden(str(cause)).rstrip("."), path) from None

    def _hidden(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret.strip(), "*********")
        return text


def _connect(options: Mapping[str, Any]) -> Any:
    session, sources = botocore.session.get_session(), options["aws.credentials.provider"]
    keys = _keys(sources, options)
    if not keys and CHAIN not in sources:
        chain = session.get_component("credential_provider")
        chain.providers = [each for source in sources for each in chain.providers if source == each.METHOD]
    if keys:
        session.set_credentials(*keys)
    anonymous = ANONYMOUS in sources and not session.get_credentials()
    endpoint = options["endpoint"] or options["AWS_ENDPOINT_URL_S3"] or options["AWS_ENDPOINT_URL"]
    secure = options["connection.ssl.enabled"]
    # Many other servers do not know the checksums that the SDK would add.
    checksums = "when_required" if endpoint and "amazonaws.com" not in endpoint else "when_supported"
    config = Config(
        signature_version=UNSIGNED if anonymous else None,
        s3={"addressing_style": "path" if options["path.style.access"] else "auto"},
        retries={"mode": "standard", "total_max_attempts": options["attempts.maximum"]},
        connect_timeout=options["connection.establish.timeout"],
        read_timeout=options["connection.timeout"],
        max_pool_connections=options["connection.maximum"],
        request_checksum_calculation=checksums,
        response_checksum_validation=checksums,
    )
    if endpoint and "://" not in endpoint:
        endpoint = f"{'https' if secure else 'http'}://{endpoint}"
    region = options["endpoint.region"] or options["AWS_REGION"] or options["AWS_DEFAULT_REGION"]
    return boto3.Session(botocore_session=session).client(
        "s3", region_name=region, endpoint_url=endpoint, use_ssl=secure, config=config
    )


def _keys(sources: tuple[str, ...], options: Mapping[str, Any]) -> tuple[str | None, ...] | None:
    """From the settings, or from the driver's environment, whichever the sources name first."""
    for source in sources:
        names = _OPTION_KEYS if source == KEYS else _VARIABLE_KEYS if source in ("env", CHAIN) else ()
        values = [(options[name] or "").strip() or None for name in names]
        if any(values[:2]) and not all(values[:2]):
            raise stores.half_of_s3_keys(*names[:2])
        if any(values[:2]):
            return tuple(values)
    return None
