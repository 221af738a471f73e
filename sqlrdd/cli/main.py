"""The `sqlrdd` command. It takes spark-sql's flags."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Sequence

from sqlrdd.errors import PySparkException

_FAILED = 1
_SIGNALLED = 128


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        status = _run(arguments)
        sys.stdout.flush()
    except PySparkException as error:
        print(error, file=sys.stderr)
        return _FAILED
    except KeyboardInterrupt:
        return _SIGNALLED + signal.SIGINT
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python would try to flush again at exit.
        if isinstance(error, BrokenPipeError):
            return _SIGNALLED + signal.SIGPIPE
        print(f"sqlrdd: {error}", file=sys.stderr)
        return _FAILED
    return status


def _run(arguments: argparse.Namespace) -> int:
    from sqlrdd.cli.script import Script, open_session, run_script

    conf = dict(arguments.settings) | ({"spark.master": arguments.master} if arguments.master else {})
    if arguments.text is None and arguments.file is None and sys.stdin.isatty():
        from sqlrdd.cli.repl import run_repl

        with open_session(conf, arguments.database, warm=True) as session:
            run_repl(session, arguments.silent)
        return 0
    script = Script.read(arguments.file) if arguments.text is None else Script("-e", arguments.text)
    with open_session(conf, arguments.database, warm=False) as session:
        return 0 if run_script(session, script, arguments.silent) else _FAILED


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not KEY=VALUE")
    return key.strip(), value


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"sqlrdd {version('sqlrdd')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "sqlrdd",
        description="Run Spark SQL: from -e, from -f, from standard input, or else at a prompt.",
        allow_abbrev=False,
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("-e", dest="text", metavar="SQL", help="run these statements")
    source.add_argument("-f", dest="file", metavar="FILE", help="run the statements in this file")
    add = parser.add_argument
    add("-S", "--silent", action="store_true", help="do not report times and row counts")
    add("--database", metavar="NAME", help="the database to start in")
    add("--master", metavar="URL", help="local, local[N] or local[*]; by default $MASTER, then local[*]")
    for flags, purpose in (("-c", "--conf", "--hiveconf"), "a setting"), (("-d", "--define", "--hivevar"), "${KEY}"):
        help = f"give {purpose} a value"
        add(*flags, dest="settings", metavar="KEY=VALUE", type=_setting, action="append", default=[], help=help)
    add("--version", action=_Version, nargs=0, help="print the version")
    return parser
