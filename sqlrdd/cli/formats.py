"""A statement's rows, printed a batch at a time in each of the output formats."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from sqlrdd import datatypes as types
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.functions import call, rules_of
from sqlrdd.cli.tables import Texts, printable, table_lines
from sqlrdd.columns.arrow import from_arrow, to_arrow
from sqlrdd.columns.batch import Batch
from sqlrdd.engine.guard import own_errors
from sqlrdd.engine.printing import as_in_hive, held_values
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.plan.expressions import Attribute, Expr, Literal
from sqlrdd.plan.nodes import Plan
from sqlrdd.settings.sql import ANSI
from sqlrdd.settings.warehouse import PRINT_HEADER
from sqlrdd.syntax import commands
from sqlrdd.syntax.base import Statement

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session

_WORTH_A_KERNEL = 4096
_LINES_PER_WRITE = 4096
_DESCRIPTION_WIDTH = 20
_CSV_SPECIAL = re.compile('[",\r\n]')
_MARKDOWN_SPECIAL = re.compile(r"[\\|`*\[\]<>&~\r\n]|\b_|_\b")


class Result:
    """Making it computes the first batch, so that a query that fails at once prints no heading."""

    def __init__(self, session: Session, statement: Statement, plan: Plan) -> None:
        self.statement, self.columns, self.conf = statement, plan.output, session.conf
        self.names = [column.name for column in plan.output]
        self.to_right = [isinstance(column.type, types.Numeric) for column in plan.output]
        self.count = 0
        self._rules = rules_of({**session.conf, ANSI.key: "true"})
        self._stream = session.query(plan).stream()
        self._batches = chain(list(islice(self._stream, 1)), self._stream)

    def close(self) -> None:
        self._stream.close()

    @property
    def is_document(self) -> bool:
        """Its one value has lines of its own."""
        return isinstance(self.statement, commands.Explain | commands.ShowCreateTable)

    def texts(self, null: str = "NULL", escape: Callable[[Texts], Texts] = list) -> Iterator[list[Texts]]:
        """For each batch, its columns as spark-sql spells them."""

        def spelled(array: Any, column: Attribute) -> Texts:
            texts = escape(self._spelled(array, column))
            if not array.null_count:
                return texts
            return [text if valid else null for text, valid in zip(texts, array.is_valid().to_pylist(), strict=True)]

        return self._converted(spelled)

    def json_members(self) -> Iterator[list[Texts]]:
        """For each batch, its columns as `"name":value`, with values as `to_json` writes them."""
        options = Literal((("ignoreNullFields", "false"),), types.Map(types.STRING, types.STRING))

        def members(array: Any, column: Attribute) -> Texts:
            struct = call("named_struct", [Literal(column.name, types.STRING), column], self._rules)
            return [text[1:-1] for text in _evaluated(call("to_json", [struct, options], self._rules), column, array)]

        return self._converted(members)

    def _converted(self, convert: Callable[[Any, Attribute], Texts]) -> Iterator[list[Texts]]:
        with own_errors():
            for batch in self._batches:
                self.count += batch.num_rows
                yield list(map(convert, batch.columns, self.columns))

    def _spelled(self, array: Any, column: Attribute) -> Texts:
        type, rules = column.type, self._rules
        as_cast = isinstance(type, types.Numeric) or type in (types.STRING, types.BOOLEAN, types.DATE, types.TIMESTAMP)
        if as_cast and len(array) >= _WORTH_A_KERNEL:
            return _evaluated(cast(column, types.STRING, rules), column, array)
        return [as_in_hive(value, type, rules.time_zone) for value in held_values(array, type)]


def _evaluated(text: Expr, column: Attribute, array: Any) -> Texts:
    [vector] = Evaluator([text], _WORTH_A_KERNEL)(Batch({column.id: from_arrow(array, column.type)}, len(array)))
    texts = to_arrow(vector, types.STRING)
    try:
        return list((texts.fill_null("") if texts.null_count else texts).to_pylist())
    except UnicodeDecodeError:
        return [value or "" for value in held_values(texts, types.STRING)]


def print_result(result: Result, format: str) -> None:
    lines = _FORMATS[format](result)
    with closing(result):
        while some := list(islice(lines, _LINES_PER_WRITE)):
            sys.stdout.write("\n".join(some) + "\n")


def _joined(separator: str, pieces: Iterable[list[Texts]]) -> Iterator[str]:
    return chain.from_iterable(map(separator.join, zip(*columns, strict=True)) for columns in pieces)


def _spark_sql(result: Result) -> Iterator[str]:
    names, pieces = result.names, result.texts()
    if isinstance(result.statement, commands.ShowTables):
        names, pieces = names[1:2], (columns[1:2] for columns in pieces)
    elif isinstance(result.statement, commands.DescribeTable | commands.DescribeQuery):
        pieces = ([[text.ljust(_DESCRIPTION_WIDTH) for text in each] for each in piece] for piece in result.texts(""))
    return chain(["\t".join(names)] if PRINT_HEADER.read(result.conf) else [], _joined("\t", pieces))


def _table(result: Result) -> Iterator[str]:
    if result.is_document:
        return (printable(line) for text in _joined("", result.texts()) for line in text.rstrip().split("\n"))
    return table_lines(result.names, result.to_right, result.texts())


def _csv(result: Result) -> Iterator[str]:
    """NULL is an empty field, and the empty string is `""`."""

    def quoted(texts: Texts) -> Texts:
        if all(texts) and not _CSV_SPECIAL.search("".join(texts)):
            return texts
        return [
            '"' + text.replace('"', '""') + '"' if not text or _CSV_SPECIAL.search(text) else text for text in texts
        ]

    return chain([",".join(quoted(result.names))], _joined(",", result.texts("", quoted)))


def _json(result: Result) -> Iterator[str]:
    return map("{{{}}}".format, _joined(",", result.json_members()))


def _markdown(result: Result) -> Iterator[str]:
    def mark(found: re.Match[str]) -> str:
        return {"\n": "<br>", "\r": ""}.get(found[0], f"\\{found[0]}")

    def escaped(texts: Texts) -> Texts:
        is_plain = not _MARKDOWN_SPECIAL.search(" ".join(texts))
        return texts if is_plain else [_MARKDOWN_SPECIAL.sub(mark, text) for text in texts]

    head = [
        [name, "---:" if right else "---"] for name, right in zip(escaped(result.names), result.to_right, strict=True)
    ]
    # Without the empty line, the next result would be more rows of this table.
    return chain(map("| {} |".format, _joined(" | ", chain([head], result.texts(escape=escaped)))), [""])


_FORMATS = {"spark-sql": _spark_sql, "table": _table, "csv": _csv, "json": _json, "markdown": _markdown}
