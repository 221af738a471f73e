"""The `sqlrdd` command. It takes spark-sql's flags."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Sequence

from sqlrdd.cli.flags import setting
from sqlrdd.errors import PySparkException

_FAILED = 1
_SIGNALLED = 128


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else list(argv)
    try:
        status = (
            _submit(words[1:], restart=argv is None) if words[:1] == ["submit"] else _run(_parser().parse_args(words))
        )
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


def _submit(words: Sequence[str], restart: bool) -> int:
    if restart and "PYTHONHASHSEED" not in os.environ:
        # As under spark-submit, the driver then hashes strings as the executors do.
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], {**os.environ, "PYTHONHASHSEED": "0"})
    from sqlrdd.cli.submit import submit

    return submit(words)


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


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"sqlrdd {version('sqlrdd')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "sqlrdd",
        description="Run Spark SQL: from -e, from -f, from standard input, or else at a prompt.",
        epilog="`sqlrdd submit app.py` runs a PySpark script: see `sqlrdd submit --help`.",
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
        add(*flags, dest="settings", metavar="KEY=VALUE", type=setting, action="append", default=[], help=help)
    add("--version", action=_Version, nargs=0, help="print the version")
    return parser
