"""`sqlrdd submit`: runs a PySpark script, with spark-submit's flags."""

from __future__ import annotations

import argparse
import os
import runpy
import sys
import traceback
from collections.abc import Sequence

from sqlrdd.cli.flags import Parser, add_application_flags, is_for_the_cluster, settings_of
from sqlrdd.errors import PythonException
from sqlrdd.errors import core as errors
from sqlrdd.rdd.alias import alias_pyspark
from sqlrdd.rdd.conf import SUBMITTED, SparkConf
from sqlrdd.rdd.files import local_path
from sqlrdd.settings.core import PYTHON_FILES

_SETTINGS = {
    "--py-files": ("spark.submit.pyFiles", "modules and zips to make importable, with commas between them"),
    "--files": ("spark.files", "files for SparkFiles.get"),
    "--archives": ("spark.archives", "archives to unpack for SparkFiles.get"),
}
_QUESTIONS = {
    "status": "print the state of a job in the cluster",
    "logs": "print what its driver has written",
    "kill": "stop it",
}


def submit(argv: Sequence[str]) -> int:
    arguments = (parser := _parser()).parse_args(argv)
    conf = settings_of(arguments)
    if sum(getattr(arguments, each) is not None for each in ("script", *_QUESTIONS)) != 1:
        parser.error("give a script, or one of --status, --logs and --kill")
    if arguments.script is None or is_for_the_cluster(conf, arguments):
        from sqlrdd.cli.deploy import attend, deploy_program

        return attend(conf, arguments) if arguments.script is None else deploy_program(conf, arguments)
    if not os.path.isfile(script := local_path(arguments.script)):
        raise errors.no_input(script)
    SUBMITTED["spark.app.name"] = os.path.basename(script)
    SUBMITTED.update(conf)
    if arguments.verbose:
        print(SparkConf().toDebugString(), file=sys.stderr)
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


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        "sqlrdd submit", description="Run a PySpark script, in which `import pyspark` gives sqlrdd.", allow_abbrev=False
    )
    add = parser.add_argument
    for flag, (key, purpose) in _SETTINGS.items():
        add(flag, dest=key, metavar=flag[2:].upper(), help=purpose)
    add("-v", "--verbose", action="store_true", help="print the settings")
    add_application_flags(parser)
    for name, purpose in _QUESTIONS.items():
        add(f"--{name}", metavar="ID", help=purpose)
    add("script", nargs="?", help="a Python file")
    add("arguments", nargs=argparse.REMAINDER, help="passed to the script")
    return parser
