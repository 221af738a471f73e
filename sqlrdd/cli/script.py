"""Runs a script of statements, printing their rows as spark-sql does."""

from __future__ import annotations

import io
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sqlrdd.engine.guard import own_errors
from sqlrdd.engine.scripts import split_statements
from sqlrdd.errors import PySparkException, storage
from sqlrdd.rdd.conf import SparkConf
from sqlrdd.rdd.context import SparkContext
from sqlrdd.settings.engine import EXECUTOR_MODULES
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.warehouse import PRINT_HEADER

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session

_EXITS = ("quit", "exit")
_DESCRIPTION_WIDTH = 20


class Script(NamedTuple):
    name: str
    text: str

    @classmethod
    def read(cls, path: str | None) -> Script:
        """None is standard input."""
        name = path or "<stdin>"
        with own_errors():
            data = sys.stdin.buffer.read() if path is None else Path(path).read_bytes()
        try:
            return cls(name, io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read())
        except UnicodeDecodeError as error:
            raise storage.not_utf8(name, error.object.count(b"\n", 0, error.start) + 1) from None


@contextmanager
def open_session(conf: Conf, database: str | None, warm: bool) -> Iterator[Session]:
    """Unless `warm`, the executors start only when a job needs them."""
    context = SparkContext(conf=SparkConf().setAll(conf.items()))
    try:
        if warm:
            context.start_executors(EXECUTOR_MODULES)
        from sqlrdd.engine.session import Session

        with closing(Session(context, conf)) as session:
            if database is not None:
                session.names.current_database = session.names.database((database,)).name
            yield session
    finally:
        context.stop()


def is_exit(statement: str) -> bool:
    return statement.strip().lower() in _EXITS


def run_script(session: Session, script: Script, silent: bool) -> bool:
    """Stops at the first error, and says whether there was none."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    for statement in split_statements(script.text):
        if is_exit(statement.text):
            break
        began = time.perf_counter()
        try:
            rows = _print_rows(session, statement.text)
        except PySparkException as error:
            print(locate(error, script.name, statement.line), file=sys.stderr)
            return False
        sys.stdout.flush()
        if not silent:
            fetched = f", Fetched {rows} row(s)" * bool(rows)
            print(f"Time taken: {time.perf_counter() - began:.3f} seconds{fetched}", file=sys.stderr)
    return True


def locate(error: PySparkException, name: str, first_line: int) -> str:
    line = first_line + (error.span.line - 1 if error.span else 0)
    return f"{name}:{line}: {error.describe(first_line)}"


def _print_rows(session: Session, text: str) -> int:
    from sqlrdd.engine.printing import as_in_hive, texts_of
    from sqlrdd.syntax import commands

    statement = session.parse(text)
    plan = session.execute(statement)
    if not plan.output:
        return 0
    table = session.to_arrow(plan)
    names, rows = [column.name for column in plan.output], texts_of(table, plan.output, as_in_hive, session.conf)
    if isinstance(statement, commands.ShowTables | commands.ShowViews):
        names, rows = names[1:2], (row[1:2] for row in rows)
    elif isinstance(statement, commands.DescribeTable | commands.DescribeQuery):
        cells = zip(*(column.to_pylist() for column in table.columns), strict=True)
        rows = ([(cell or "").ljust(_DESCRIPTION_WIDTH) for cell in row] for row in cells)
    if PRINT_HEADER.read(session.conf):
        print("\t".join(names))
    sys.stdout.writelines("\t".join(row) + "\n" for row in rows)
    return int(table.num_rows)
