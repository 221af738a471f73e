"""The `sqlrdd` command. It takes spark-sql's flags."""

from __future__ import annotations

import argparse
import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence

from sqlrdd.cli.flags import Parser, add_application_flags, add_sql_flags, is_for_the_cluster, settings_of
from sqlrdd.cli.runner import Runner, Script, ScriptFailed, open_session
from sqlrdd.errors import PySparkException

_FAILED = 1
_SIGNALLED = 128
_ALLOCATIONS_PER_COLLECTION = 200_000


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else list(argv)
    try:
        match words:
            case ["submit", *rest]:
                status = _submit(rest, restart=argv is None)
            case ["check", *rest]:
                from sqlrdd.cli.check import check

                status = check(rest)
            case _:
                status = _run(_parser().parse_args(words))
        sys.stdout.flush()
    except (PySparkException, ScriptFailed) as error:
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
    # Loading the engine makes many objects and little garbage, and at exit there is no point in looking for any.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
    if is_for_the_cluster(conf := settings_of(arguments), arguments):
        from sqlrdd.cli.deploy import deploy_sql

        return deploy_sql(conf, arguments)
    scripts = list(map(Script.read, arguments.init))
    if arguments.text is None and arguments.file is None and sys.stdin.isatty():
        from sqlrdd.cli.repl import run_repl

        run_repl(conf, scripts, arguments)
        return 0
    scripts.append(Script.read(arguments.file) if arguments.text is None else Script("-e", arguments.text))
    with open_session(conf, arguments.database) as session, Runner(session, arguments, scripts[-1].name) as runner:
        for script in scripts:
            runner.run_script(script)
    return 0


def _page(path: str) -> str:
    """Found out now, and not after the job. The suffix keeps a slip from overwriting a script."""
    if not path.lower().endswith((".html", ".htm")) or os.path.isdir(path):
        raise argparse.ArgumentTypeError(f"'{path}' is not the name of an .html file")
    if not os.access(path if os.path.exists(path) else os.path.dirname(path) or ".", os.W_OK):
        raise argparse.ArgumentTypeError(f"'{path}' cannot be written: its folder is missing, or it is read-only")
    return path


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"sqlrdd {version('sqlrdd')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        "sqlrdd",
        description="Run Spark SQL: from -e, from -f, from standard input, or else at a prompt.",
        epilog="`sqlrdd check PATH...` lists the statements that would be refused. "
        "`sqlrdd submit app.py` runs a PySpark script. Each has its own --help.",
        allow_abbrev=False,
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("-e", dest="text", metavar="SQL", help="run these statements")
    source.add_argument("-f", dest="file", metavar="FILE", help="run the statements in this file")
    add = parser.add_argument
    add("-i", dest="init", metavar="FILE", action="append", default=[], help="run this file first")
    add("-S", "--silent", action="store_true", help="do not report times, row counts and progress")
    add("-v", "--verbose", action="store_true", help="echo each statement to standard error")
    formats = ["spark-sql", "table", "csv", "json", "markdown"]
    add("--format", choices=formats, help="of results; by default table on a terminal, else spark-sql")
    add("--report", metavar="FILE.html", type=_page, help="write a page of the run's stages, tasks and plans")
    add("--version", action=_Version, nargs=0, help="print the version")
    add("-H", action="help", help=argparse.SUPPRESS)
    add_sql_flags(parser)
    add_application_flags(parser)
    return parser
