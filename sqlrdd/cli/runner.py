"""Runs statements one after another, for a script or for the prompt. Importing it does not load the engine."""

from __future__ import annotations

import argparse
import io
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from sqlrdd.cli.progress import StageProgress
from sqlrdd.engine.scripts import split_statements, substitute
from sqlrdd.errors import PySparkException, storage
from sqlrdd.errors.core import unreadable_file
from sqlrdd.errors.secrets import sql_without_secrets
from sqlrdd.settings.engine import EXECUTOR_MODULES
from sqlrdd.settings.setting import Conf

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session
    from sqlrdd.plan.nodes import Plan
    from sqlrdd.syntax.base import Statement

_SOURCE = re.compile(r"""source\s+(['"]?)(.+)\1""", re.IGNORECASE)


class Script(NamedTuple):
    name: str
    text: str

    @classmethod
    def read(cls, path: str | None) -> Script:
        """None is standard input."""
        name = "<stdin>" if path is None else path
        try:
            data = sys.stdin.buffer.read() if path is None else Path(path).read_bytes()
            return cls(name, io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read())
        except OSError as error:
            raise unreadable_file(name, str(error.strerror)) from None
        except UnicodeDecodeError as error:
            raise storage.not_utf8(name, error.object.count(b"\n", 0, error.start) + 1) from None


class ScriptFailed(Exception):
    """An error, with its file and line."""

    def __init__(self, error: PySparkException, name: str, first_line: int) -> None:
        line = first_line + (error.span.line - 1 if error.span else 0)
        super().__init__(f"{name}:{line}: {error.describe(first_line)}")


class Quit(Exception):
    """A statement asked for the end."""


@contextmanager
def open_session(conf: Conf, database: str | None, warm: bool = False) -> Iterator[Session]:
    """Unless `warm`, the executors start only when a job needs them."""
    from sqlrdd.rdd.conf import SparkConf
    from sqlrdd.rdd.context import SparkContext

    with SparkContext(conf=SparkConf().setAll(conf.items())) as context:
        if warm:
            context.start_executors(EXECUTOR_MODULES)
        from sqlrdd.engine.session import Session

        with closing(Session(context, conf)) as session:
            if database is not None:
                session.names.current_database = session.names.database((database,)).name
            yield session


def is_exit(text: str) -> bool:
    return text.strip().lower() in ("quit", "exit")


def is_source(text: str) -> bool:
    return bool(_SOURCE.fullmatch(text.strip()))


def sourced(text: str, session: Session, within: list[str]) -> Script:
    """The script that a `source FILE` names. `within` are the ones that are running."""
    found = _SOURCE.fullmatch(substitute(text, session.configuration.get).strip())
    path = os.path.expanduser(found[2]) if found else ""
    if os.path.realpath(path) in map(os.path.realpath, within):
        raise unreadable_file(path, "it sources itself")
    return Script.read(path)


class Runner:
    """On leaving its `with`, it writes the report if one was asked for, even of a run that failed."""

    def __init__(self, session: Session, options: argparse.Namespace, title: str) -> None:
        self.session, self.options = session, options
        self._running: list[str] = []
        self._report = None
        self._progress = StageProgress(session.context) if sys.stderr.isatty() and not options.silent else None
        if options.report:
            from sqlrdd.cli.report import Report

            self._report = Report(session, title)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool | None:
        if self._report:
            Path(self.options.report).write_text(self._report.html(), "utf-8", "replace")
        return isinstance(error, Quit)

    def run_script(self, script: Script) -> None:
        self._running.append(script.name)
        try:
            for text, line, _ in split_statements(script.text):
                try:
                    self.run(text, f"{script.name}:{line}")
                except PySparkException as error:
                    raise ScriptFailed(error, script.name, line) from None
        finally:
            self._running.pop()

    def run(self, text: str, place: str = "") -> None:
        if is_exit(text):
            raise Quit
        if is_source(text):
            self.run_script(sourced(text, self.session, self._running))
            return
        if self.options.verbose:
            print(f"{sql_without_secrets(text)};", file=sys.stderr)
        began = time.perf_counter()
        with self._report.statement(text, place) if self._report else nullcontext():
            statement = self.session.prepare(text)
            with self.progress():
                plan = self.session.execute(statement)
            rows = self.show(statement, plan) if plan.output else None
        sys.stdout.flush()
        if not self.options.silent:
            print(self.summary(rows, time.perf_counter() - began), file=sys.stderr)

    def show(self, statement: Statement, plan: Plan) -> int:
        """Prints the rows, and says how many there were."""
        from sqlrdd.cli.formats import Result, print_result

        format = self.options.format or ("table" if sys.stdout.isatty() else "spark-sql")
        with self.progress():
            result = Result(self.session, statement, plan)
        print_result(result, format)
        return result.count

    def summary(self, rows: int | None, seconds: float) -> str:
        return f"Time taken: {seconds:.3f} seconds" + (f", Fetched {rows} row(s)" if rows else "")

    def progress(self) -> AbstractContextManager[None]:
        return self._progress.shown() if self._progress else nullcontext()
