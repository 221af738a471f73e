"""The interactive prompt."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.utils import get_cwidth

from sqlrdd.cli.script import is_exit
from sqlrdd.datatypes import Numeric
from sqlrdd.engine.printing import as_in_hive, texts_of
from sqlrdd.engine.scripts import split_statements
from sqlrdd.errors import PySparkException
from sqlrdd.plan.expressions import Attribute
from sqlrdd.plan.nodes import Limit
from sqlrdd.syntax.base import Query
from sqlrdd.syntax.commands import Explain

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session

_MOST_ROWS = 1000
# Data must not send commands to the terminal.
_CONTROLS = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}


def run_repl(session: Session, silent: bool) -> None:
    prompt: PromptSession[str] = PromptSession(
        history=_history(),
        multiline=True,
        key_bindings=_keys(),
        prompt_continuation=lambda width, *_: "> ".rjust(width),
    )
    if not silent:
        print("End a statement with a semicolon. Ctrl-C cancels it, and Ctrl-D leaves.")
    while True:
        try:
            for statement in split_statements(prompt.prompt(f"sqlrdd ({session.names.current_database})> ")):
                if is_exit(statement.text):
                    return
                _run(session, statement.text, silent)
        except EOFError:
            return
        except KeyboardInterrupt:
            print("Cancelled.", file=sys.stderr)
        except PySparkException as error:
            print(error, file=sys.stderr)


def _history() -> History:
    path = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "sqlrdd", "history")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
    except OSError:
        return InMemoryHistory()
    return FileHistory(path)


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter")
    def run_or_continue(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if is_exit(buffer.text) or all(statement.terminated for statement in split_statements(buffer.text)):
            buffer.validate_and_handle()
        else:
            buffer.newline(copy_margin=False)

    return keys


def _run(session: Session, text: str, silent: bool) -> None:
    began = time.perf_counter()
    statement = session.parse(text)
    plan = session.execute(statement)
    summary = "OK"
    if plan.output:
        is_query = isinstance(statement, Query)
        table = session.to_arrow(Limit(plan, _MOST_ROWS + 1) if is_query else plan)
        rows = list(texts_of(table, plan.output, as_in_hive, session.conf))
        summary = f"{len(rows)} row{'s' * (len(rows) != 1)}"
        if is_query and len(rows) > _MOST_ROWS:
            print(_table(plan.output, rows[:_MOST_ROWS]), f"Only the first {_MOST_ROWS} rows are shown.", sep="\n")
            summary = f"{_MOST_ROWS} rows"
        else:
            print(rows[0][0] if isinstance(statement, Explain) else _table(plan.output, rows))
    if not silent:
        print(f"{summary} in {time.perf_counter() - began:.3f} s")


def _table(columns: Sequence[Attribute], rows: Sequence[Sequence[str]]) -> str:
    cells = [[cell.translate(_CONTROLS) for cell in row] for row in [[column.name for column in columns], *rows]]
    widths = [max(map(get_cwidth, column)) for column in zip(*cells, strict=True)]

    def line(row: Sequence[str]) -> str:
        padded = []
        for cell, width, column in zip(row, widths, columns, strict=True):
            space = " " * (width - get_cwidth(cell))
            padded.append(space + cell if isinstance(column.type, Numeric) else cell + space)
        return f"│ {' │ '.join(padded)} │"

    def rule(left: str, middle: str, right: str) -> str:
        return left + middle.join("─" * (width + 2) for width in widths) + right

    return "\n".join([rule(*"┌┬┐"), line(cells[0]), rule(*"├┼┤"), *map(line, cells[1:]), rule(*"└┴┘")])
