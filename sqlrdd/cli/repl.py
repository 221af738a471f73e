"""The interactive prompt. It appears at once, and the engine loads while the first statement is typed."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from importlib import import_module
from typing import TYPE_CHECKING

from prompt_toolkit import print_formatted_text
from prompt_toolkit.formatted_text import FormattedText

from sqlrdd.cli.editor import new_editor
from sqlrdd.cli.runner import Quit, Runner, Script, ScriptFailed, is_exit, open_session
from sqlrdd.cli.tables import Texts, fitted, printable, table_lines
from sqlrdd.engine.scripts import split_statements
from sqlrdd.errors import PySparkException
from sqlrdd.settings.setting import Conf

if TYPE_CHECKING:
    from sqlrdd.engine.names import Names
    from sqlrdd.plan.nodes import Plan
    from sqlrdd.syntax.base import Statement

_MOST_ROWS = 1000
_LINES_AROUND_ROWS = 8
_HELP = """\
A statement ends with a semicolon, and may take several lines.

  Tab                     complete a keyword, function, table or column
  Up, Down, Ctrl-R        go through, or search, the history
  Ctrl-C                  cancel the statement; settings and views stay
  Ctrl-D, quit, exit      leave
  more                    page through the last result, uncut
  source FILE             run a script

  SHOW DATABASES;  SHOW TABLES;  DESCRIBE name;
  SHOW FUNCTIONS LIKE 'date*';  DESCRIBE FUNCTION name;
  EXPLAIN query;  EXPLAIN ANALYZE query;"""


class _ScreenRunner(Runner):
    """Fetches only a query's first rows, and cuts them to the terminal."""

    _last: tuple[Texts, list[bool], list[Texts]] | None = None
    _has_more = False

    def show(self, statement: Statement, plan: Plan) -> int:
        from sqlrdd.cli.formats import Result
        from sqlrdd.plan.nodes import Limit
        from sqlrdd.syntax.base import Query

        self._has_more, is_query = False, isinstance(statement, Query)
        if self.options.format or not is_query or not sys.stdout.isatty():
            return super().show(statement, plan)
        with self.progress():
            result = Result(self.session, statement, Limit(plan, _MOST_ROWS + 1))
        with closing(result):
            pieces = list(result.texts())
        columns = [[text for piece in pieces for text in piece[at]][:_MOST_ROWS] for at in range(len(result.names))]
        self._last, self._has_more = (result.names, result.to_right, columns), result.count > _MOST_ROWS
        width, height = shutil.get_terminal_size()
        rows = min(len(columns[0]), max(height - _LINES_AROUND_ROWS, 5))
        shown = fitted([[name, *texts[:rows]] for name, texts in zip(result.names, columns, strict=True)], width)
        names, cells = [texts[0] for texts in shown], [texts[1:] for texts in shown]
        print("\n".join(table_lines(names, result.to_right, [cells])))
        cuts = [f"the first {rows} rows"] * (rows < result.count)
        cuts += [f"{len(shown)} of {len(columns)} columns"] * (len(shown) < len(columns))
        if cuts:
            print(f"Showing {' and '.join(cuts)}. Type `more` to page.")
        return len(columns[0])

    def summary(self, rows: int | None, seconds: float) -> str:
        outcome = "OK" if rows is None else f"{'Over ' * self._has_more}{rows:,} row{'s' * (rows != 1)}"
        return f"{outcome} in {seconds:.3f} s"

    def page(self) -> None:
        import pydoc

        os.environ.setdefault("LESS", "-S")  # Long lines scroll sideways.
        if self._last:
            pydoc.pager("\n".join(table_lines(*self._last[:2], [self._last[2]])) + "\n")
        else:
            print("No query has run yet.")


class _Repl:
    def __init__(self, conf: Conf, options: argparse.Namespace, resources: ExitStack) -> None:
        self._conf, self._options, self._resources = conf, options, resources
        self._loader = ThreadPoolExecutor(1, "sqlrdd-loader")
        self._loading: Future[_ScreenRunner] | None = None
        self._editor = new_editor(self._names)
        self._editor.app.after_render += lambda _: self._start_loading()

    def run(self, scripts: Sequence[Script]) -> None:
        try:
            for script in scripts:
                self._runner().run_script(script)
            while True:
                with suppress(KeyboardInterrupt):
                    self._answer(self._read())
        except EOFError, Quit:
            pass
        finally:
            self._loader.shutdown()

    def _read(self) -> str:
        if self._loading and self._loading.done():
            self._loading.result()  # Without an engine there is no going on.
        names = self._names()
        return self._editor.prompt(
            f"sqlrdd ({names.current_database if names else self._options.database or 'default'})> "
        )

    def _answer(self, typed: str) -> None:
        for text, _, _ in split_statements(typed):
            if is_exit(text):
                raise Quit
            if text.lower() == "help":
                print(_HELP)
                continue
            runner = self._runner()
            try:
                runner.page() if text.lower() == "more" else runner.run(text)
            except KeyboardInterrupt:
                print("\rCancelled.", file=sys.stderr)
                return
            except (PySparkException, ScriptFailed) as error:
                first, *rest = map(printable, str(error).split("\n"))
                print_formatted_text(FormattedText([("ansired", first), *(("", f"\n{line}") for line in rest)]))
                return

    def _names(self) -> Names | None:
        is_loaded = self._loading and self._loading.done() and not self._loading.exception()
        return self._runner().session.names if is_loaded else None

    def _runner(self) -> _ScreenRunner:
        self._start_loading()
        assert self._loading
        return self._loading.result()

    def _start_loading(self) -> None:
        self._loading = self._loading or self._loader.submit(self._load)

    def _load(self) -> _ScreenRunner:
        try:
            session = self._resources.enter_context(open_session(self._conf, self._options.database, warm=True))
        except PySparkException as error:
            if loop := self._editor.app.loop:
                loop.call_soon_threadsafe(self._leave, error)
            raise
        import_module("sqlrdd.cli.formats")
        session.to_arrow(session.execute(session.parse("SELECT 0")))  # It loads what every query needs.
        return self._resources.enter_context(_ScreenRunner(session, self._options, "Interactive session"))

    def _leave(self, error: PySparkException) -> None:
        if self._editor.app.is_running and not self._editor.app.is_done:
            self._editor.app.exit(exception=error)


def run_repl(conf: Conf, scripts: Sequence[Script], options: argparse.Namespace) -> None:
    if not options.silent:
        print("End a statement with a semicolon. Type `help` for more, and Ctrl-D to leave.")
    with ExitStack() as resources:
        _Repl(conf, options, resources).run(scripts)
