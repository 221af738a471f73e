"""Settings of a Hive Metastore. Each can also be given with `spark.hadoop.` or `spark.` before it, as in Spark."""

from __future__ import annotations

import re

from sqlrdd.errors.general import unsupported
from sqlrdd.settings.setting import Conf, Setting, positive

_PREFIX = re.compile(r"^spark\.(hadoop\.)?(?=hive\.metastore\.)")
_LACKING = {
    "hive.metastore.sasl.enabled": "Kerberos or SASL",
    "hive.metastore.use.SSL": "TLS",
    "hive.metastore.thrift.framed.transport.enabled": "Thrift's framed transport",
    "hive.metastore.thrift.compact.protocol.enabled": "Thrift's compact protocol",
}
_PLAIN = {
    "hive.metastore.client.auth.mode": "nosasl",
    "hive.metastore.client.transport.mode": "binary",
    "hive.metastore.service.discovery.mode": "",
}


def _servers(text: str) -> list[tuple[str, int]]:
    servers = []
    for uri in text.split(",") if text else ():
        if not (found := re.fullmatch(r"thrift://([\w.-]+):([0-9]{1,5})/?", uri.strip())) or int(found[2]) > 65535:
            raise ValueError("thrift://HOST:PORT, or several with commas between them")
        servers.append((found[1], int(found[2])))
    return servers


def _seconds(text: str) -> int:
    if not (time := re.fullmatch(r"([1-9][0-9]{0,5})\s*(s|sec|(m|min))?", text.lower())):
        raise ValueError("seconds or minutes, such as 600s or 10m")
    return int(time[1]) * (60 if time[3] else 1)


URIS = Setting(
    "hive.metastore.uris", "", _servers, "The Hive Metastore to use, as thrift://HOST:PORT. Several are tried in order."
)
TIMEOUT = Setting(
    "hive.metastore.client.socket.timeout", "600s", _seconds, "How long to wait for an answer of the Hive Metastore."
)
BATCH = Setting(
    "hive.metastore.batch.retrieve.max", "300", positive, "The most partitions or tables in one call to it."
)
HIVE_WAREHOUSE = Setting(
    "hive.metastore.warehouse.dir",
    "",
    str,
    "With a Hive Metastore and no spark.sql.warehouse.dir, the folder of new databases. By default, that of `default`.",
)
KEYS = frozenset(
    prefix + key
    for prefix in ("", "spark.", "spark.hadoop.")
    for key in (URIS.key, TIMEOUT.key, BATCH.key, HIVE_WAREHOUSE.key, *_LACKING, *_PLAIN)
)


def unprefixed(conf: Conf) -> dict[str, str]:
    return {_PREFIX.sub("", key): conf[key] for key in sorted(conf, key=len, reverse=True) if key in KEYS}


def check_plain_thrift(conf: Conf) -> None:
    for key, what in _LACKING.items():
        if conf.get(key, "false").strip().lower() != "false":
            raise unsupported(f"A Hive Metastore with {what} ({key})")
    for key, plain in _PLAIN.items():
        if conf.get(key, plain).strip().lower() != plain:
            raise unsupported(f"A Hive Metastore with {key}={conf[key]}")
