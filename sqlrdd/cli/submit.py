"""`sqlrdd submit`: runs a PySpark script, with spark-submit's flags."""

from __future__ import annotations

import argparse
import os
import re
import runpy
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

from sqlrdd.cli.flags import setting
from sqlrdd.errors import PythonException
from sqlrdd.errors import core as errors
from sqlrdd.rdd.alias import alias_pyspark
from sqlrdd.rdd.conf import SUBMITTED
from sqlrdd.rdd.files import local_path
from sqlrdd.settings.core import PYTHON_FILES

_SETTINGS = {
    "--master": ("spark.master", "local, local[N] or local[*]"),
    "--name": ("spark.app.name", "the application's name"),
    "--py-files": ("spark.submit.pyFiles", "modules and zips to make importable, with commas between them"),
    "--files": ("spark.files", "files for SparkFiles.get"),
    "--archives": ("spark.archives", "archives to unpack for SparkFiles.get"),
}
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


def submit(argv: Sequence[str]) -> int:
    arguments = _parser().parse_args(argv)
    given = {key: value for key, value in vars(arguments).items() if value is not None}
    if flag := next((flag for flag in _JVM_FLAGS if flag in given), None):
        raise errors.needs_jvm(flag)
    if not os.path.isfile(script := local_path(arguments.script)):
        raise errors.no_input(script)
    SUBMITTED["spark.app.name"] = os.path.basename(script)
    SUBMITTED.update(_read_properties(arguments.properties_file) if arguments.properties_file else {})
    SUBMITTED.update(arguments.conf, **{key: value for key, value in given.items() if key.startswith("spark.")})
    if arguments.verbose:
        print(*(f"{key}={value}" for key, value in sorted(SUBMITTED.items())), sep="\n", file=sys.stderr)
    modules = list(map(local_path, PYTHON_FILES.read(SUBMITTED)))
    for module in modules:
        if not os.path.exists(module):
            raise errors.no_input(module)
    sys.path[:0] = [os.path.dirname(script), *(os.path.dirname(m) if m.endswith(".py") else m for m in modules)]
    sys.argv = [script, *arguments.arguments]
    alias_pyspark()
    return _run(script)


def _run(script: str) -> int:
    try:
        runpy.run_path(script, run_name="__main__")
    except Exception as error:
        described = traceback.TracebackException.from_exception(error)
        ours = os.path.dirname(os.path.dirname(__file__)) + os.sep
        described.stack[:] = [frame for frame in described.stack if not frame.filename.startswith((ours, "<frozen"))]
        if isinstance(error, PythonException):
            described.__cause__ = None  # Its message has the task's traceback.
        print(*described.format(), sep="", end="", file=sys.stderr)
        return 1
    return 0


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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "sqlrdd submit", description="Run a PySpark script, in which `import pyspark` gives sqlrdd.", allow_abbrev=False
    )
    add = parser.add_argument
    for flag, (key, purpose) in _SETTINGS.items():
        add(flag, dest=key, metavar=flag[2:].upper(), help=purpose)
    add("-c", "--conf", metavar="KEY=VALUE", type=setting, action="append", default=[], help="give a setting a value")
    add("--properties-file", metavar="FILE", help="settings, one to a line, which the other flags override")
    add("--deploy-mode", choices=["client"], help="the driver runs in this process")
    add("-v", "--verbose", action="store_true", help="print the settings")
    cluster = parser.add_argument_group("cluster flags", "On a local master, these only give their settings a value.")
    for flag, key in _CLUSTER_SETTINGS.items():
        cluster.add_argument(flag, dest=key, metavar="VALUE", help=key)
    for flag in _JVM_FLAGS:
        add(flag, dest=flag, help=argparse.SUPPRESS)
    add("script", help="a Python file")
    add("arguments", nargs=argparse.REMAINDER, help="passed to the script")
    return parser
