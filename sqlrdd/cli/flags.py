"""The flags that the commands share, and the settings that they add up to."""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from typing import NoReturn

from sqlrdd.errors import core as errors
from sqlrdd.errors.secrets import without_secrets
from sqlrdd.settings import core as settings
from sqlrdd.settings.setting import Conf

_CLUSTER_SETTINGS = {
    "--driver-memory": "spark.driver.memory",
    "--driver-cores": "spark.driver.cores",
    "--executor-memory": "spark.executor.memory",
    "--executor-cores": "spark.executor.cores",
    "--num-executors": "spark.executor.instances",
    "--total-executor-cores": "spark.cores.max",
    "--queue": "spark.yarn.queue",
}
_JVM_FLAGS = ("--class", "--jars", "--packages", "--repositories", "--driver-class-path", "--driver-java-options")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """It quotes the arguments that were not understood."""
        super().error(without_secrets(message))


def add_application_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--master", dest="spark.master", metavar="URL", help="local, local[N], local[*], ray or ray://HOST:PORT")
    add("--name", dest="spark.app.name", metavar="NAME", help="the application's name")
    _add_setting(parser, "give a setting a value", "-c", "--conf")
    add("--properties-file", metavar="FILE", help="settings, one to a line, which the other flags override")
    cluster = parser.add_argument_group(
        "cluster flags", "On a local master, the sizes only give their settings a value."
    )
    where = "run the driver here, or in the cluster"
    cluster.add_argument("--deploy-mode", dest=settings.DEPLOY_MODE.key, choices=["client", "cluster"], help=where)
    again = "start the driver again if it fails"
    cluster.add_argument("--supervise", dest=settings.SUPERVISE.key, action="store_const", const="true", help=again)
    cluster.add_argument(
        "--wait", action="store_true", help="stay until the job in the cluster ends, and exit as it did"
    )
    for flag, key in _CLUSTER_SETTINGS.items():
        cluster.add_argument(flag, dest=key, metavar="VALUE", help=key)
    for flag in _JVM_FLAGS:
        add(flag, dest=flag, help=argparse.SUPPRESS)


def add_sql_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--database", metavar="NAME", help="the database to start in")
    _add_setting(parser, "give ${KEY} a value", "-d", "--define", "--hivevar")
    _add_setting(parser, "the same as --conf", "--hiveconf")


def settings_of(arguments: argparse.Namespace) -> dict[str, str]:
    given = {key: value for key, value in vars(arguments).items() if value is not None}
    if flag := next((flag for flag in _JVM_FLAGS if flag in given), None):
        raise errors.needs_jvm(flag)
    from_file = _read_properties(arguments.properties_file) if arguments.properties_file else {}
    return from_file | dict(arguments.conf) | {key: value for key, value in given.items() if key.startswith("spark.")}


def is_for_the_cluster(conf: Conf, arguments: argparse.Namespace) -> bool:
    """Whether the driver is yet to be sent there."""
    if not (arguments.wait or conf.keys() & {settings.DEPLOY_MODE.key, settings.SUPERVISE.key}):
        return False
    from sqlrdd.errors.cluster import invalid_deployment
    from sqlrdd.rdd.conf import awaits_deployment

    if settings.DEPLOY_MODE.read(conf) == "client" and (arguments.wait or settings.SUPERVISE.read(conf)):
        raise invalid_deployment(f"{'--wait' if arguments.wait else '--supervise'} needs --deploy-mode cluster.")
    return awaits_deployment(conf)


def _add_setting(parser: argparse.ArgumentParser, purpose: str, *flags: str) -> None:
    parser.add_argument(*flags, dest="conf", metavar="KEY=VALUE", type=_pair, action="append", default=[], help=purpose)


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not KEY=VALUE")
    return key.strip(), value


def _read_properties(path: str) -> dict[str, str]:
    """Lines of a key and a value, with `=`, `:` or spaces between them."""
    try:
        text = Path(path).read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise errors.unreadable_file(path, getattr(error, "strerror", None) or "it is not UTF-8") from None
    lines = [line.strip() for line in re.sub(r"\\\n\s*", "", text).splitlines()]
    return {
        found[1]: found[2] for line in lines if (found := re.fullmatch(r"([^#!\s=:][^\s=:]*)\s*[=:]?\s*(.*)", line))
    }
