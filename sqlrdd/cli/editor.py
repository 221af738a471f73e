"""The line editor: its keys, history, colours and completion."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import is_searching
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.formatted_text.utils import split_lines
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import Lexer

from sqlrdd.cli.runner import is_exit, is_source
from sqlrdd.engine.scripts import split_statements
from sqlrdd.errors import PySparkException
from sqlrdd.errors.secrets import starred

if TYPE_CHECKING:
    from sqlrdd.engine.names import Names

_KEYWORD_LIST = """
    ADD ALL ALTER ANALYZE AND ANTI ARRAY AS ASC BETWEEN BIGINT BINARY BOOLEAN BUCKETS BY CACHE CASCADE CASE CAST CLUSTER
    CLUSTERED COLUMNS COMMENT COMPUTE CREATE CROSS CUBE CURRENT DATABASE DATABASES DATE DECIMAL DECLARE DELIMITED DESC
    DESCRIBE DIRECTORY DISTINCT DISTRIBUTE DOUBLE DROP ELSE END EXCEPT EXISTS EXPLAIN EXTENDED EXTERNAL FALSE FIELDS
    FILTER FLOAT FOLLOWING FORMAT FROM FULL FUNCTION FUNCTIONS GROUP GROUPING HAVING IF ILIKE IN INNER INPATH INSERT INT
    INTERSECT INTERVAL INTO IS JOIN LATERAL LEFT LIKE LIMIT LOAD LOCAL LOCATION MAP MSCK NOT NULL NULLS OFFSET ON
    OPTIONS OR ORDER OUTER OVER OVERWRITE PARTITION PARTITIONED PARTITIONS PIVOT PRECEDING QUALIFY RANGE RECURSIVE
    REFRESH RENAME REPAIR REPLACE RESET RESTORE RIGHT RLIKE ROLLUP ROW ROWS SELECT SEMI SET SETS SHOW SMALLINT SORT
    STATISTICS STORED STRING STRUCT TABLE TABLES TABLESAMPLE TBLPROPERTIES TEMPORARY TERMINATED THEN TIMESTAMP TINYINT
    TRUE TRUNCATE UNBOUNDED UNION UNPIVOT USE USING VALUES VIEW VIEWS WHEN WHERE WINDOW WITH
"""
_KEYWORDS = frozenset(_KEYWORD_LIST.split())
_TOKEN = re.compile(
    r"""(?P<ansibrightblack>--[^\n]*|/\*.*?(?:\*/|\Z))
      | (?P<ansigreen>'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)
      | (?P<ansimagenta>\$\{[^}\s]*\}|\d[\w.]*)
      | (?P<word>\w+) | `[^`]*`? | \s+ | .""",
    re.VERBOSE | re.DOTALL,
)
_BEFORE_TABLE = r"\b(?:FROM|JOIN|INTO|TABLE|OVERWRITE|DESCRIBE|PARTITIONS|VIEW)\s+"
_TABLE_AND_ALIAS = re.compile(rf"(?:{_BEFORE_TABLE}|,\s*)(?=([\w.`]+)(?:\s+(?:AS\s+)?(\w+))?)", re.IGNORECASE)
_AT_TABLE = re.compile(rf"(?:{_BEFORE_TABLE}|^\s*DESC\s+)\Z", re.IGNORECASE)
_AT_DATABASE = re.compile(r"\b(?:USE|DATABASE|SCHEMA|TABLES\s+(?:IN|FROM))\s+\Z", re.IGNORECASE)
_AT_PATH = re.compile(r"\s*source\s+(.*)", re.IGNORECASE)
_TYPED_NAME = re.compile(r"(\w*)(?:\.(\w+))?")  # Of the text reversed.

PROMPT_COMMANDS = ("help", "more")


def new_editor(names: Callable[[], Names | None]) -> PromptSession[str]:
    """`names` gives None until the engine has loaded."""
    return PromptSession(
        history=_history(),
        multiline=True,
        key_bindings=_keys(),
        lexer=_Colours(),
        completer=SqlCompleter(names),
        complete_while_typing=False,
        prompt_continuation=lambda width, *_: "> ".rjust(width),
    )


def _history() -> History:
    path = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "sqlrdd", "history")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
    except OSError:
        return InMemoryHistory()
    return _DiscreetHistory(path)


class _DiscreetHistory(FileHistory):
    """A statement that holds a secret can be recalled until the prompt ends, but never reaches the file."""

    def store_string(self, string: str) -> None:
        if starred(string) == string:
            super().store_string(string)


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def run_or_continue(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        text = buffer.text
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif (
            is_exit(text)
            or is_source(text)
            or text.strip().lower() in PROMPT_COMMANDS
            or all(statement.terminated for statement in split_statements(text))
        ):
            buffer.validate_and_handle()
        else:
            buffer.newline(copy_margin=False)

    return keys


class _Colours(Lexer):
    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        def style(token: re.Match[str]) -> str:
            if token.lastgroup != "word":
                return token.lastgroup or ""
            if token[0].upper() in _KEYWORDS:
                return "ansiblue bold"
            return "ansicyan" if token.string.startswith("(", token.end()) else ""

        lines = list(split_lines([(style(token), token[0]) for token in _TOKEN.finditer(document.text)]))
        return lambda number: lines[number] if number < len(lines) else []


class SqlCompleter(Completer):
    def __init__(self, names: Callable[[], Names | None]) -> None:
        self._names = names

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        before = document.text_before_cursor
        if path := _AT_PATH.fullmatch(before):
            yield from PathCompleter(expanduser=True).get_completions(Document(path[1]), complete_event)
            return
        typed = _TYPED_NAME.match(before[::-1])
        assert typed
        word, qualifier = typed[1][::-1], (typed[2] or "")[::-1].lower()
        seen = set()
        with suppress(PySparkException):
            for kind, name in self._candidates(document.text, before[: len(before) - typed.end()], qualifier):
                if name.lower().startswith(word.lower()) and name.lower() not in seen:
                    seen.add(name.lower())
                    name = name.lower() if kind == "keyword" and word.islower() else name
                    spelled = name if name.isidentifier() else f"`{name.replace('`', '``')}`"
                    yield Completion(spelled, -len(word), display_meta=kind)

    def _candidates(self, text: str, before: str, qualifier: str) -> Iterator[tuple[str, str]]:
        """The kind and the name of whatever may come after `before`, the likeliest first."""
        names = self._names()
        if names and _AT_DATABASE.search(before):
            yield from (("database", name) for name in names.metastore.database_names())
        elif names and qualifier:
            yield from () if _AT_TABLE.search(before) else _columns(names, text, qualifier)
            yield from (("table", name) for name in names.metastore.table_names(qualifier))
        elif names and _AT_TABLE.search(before):
            yield from (
                ("table", name) for name in [*names.views, *names.metastore.table_names(names.current_database)]
            )
            yield from (("database", name) for name in names.metastore.database_names())
            yield from (("keyword", word) for word in ("IF", "TABLE", "VALUES"))
        else:
            yield from _columns(names, text, None) if names else ()
            yield from (("keyword", word) for word in sorted(_KEYWORDS))
            if names and before.strip():
                from sqlrdd.builtins.registry import FUNCTIONS

                functions = sorted([*FUNCTIONS, *names.declarations.functions])
                yield from (("function", name) for name in functions if name.isidentifier())


def _columns(names: Names, text: str, qualifier: str | None) -> Iterator[tuple[str, str]]:
    """Of the tables that `text` names, or of the one that it calls `qualifier`. It need not parse yet."""
    for table, alias in _TABLE_AND_ALIAS.findall(text):
        name = tuple(table.replace("`", "").lower().split("."))
        if qualifier in (None, alias.lower(), name[-1]):
            with suppress(PySparkException):
                yield from ((column.type.sql.lower(), column.name) for column in names.record(name).columns)
