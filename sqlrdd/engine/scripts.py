"""What happens to SQL text before it is parsed: it is cut into statements, and its variables are substituted."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sqlrdd.errors import api as errors
from sqlrdd.errors.secrets import hide_value, is_secret
from sqlrdd.errors.span import Span

_PIECE = re.compile(
    r"""(?P<end>;)
      | (?P<comment>--[^\r\n]*)
      | (?P<block>/\*)
      | (?P<code>[rR]'[^']*+' | [rR]"[^"]*+" | '(?:[^'\\]++|\\.)*+' | "(?:[^"\\]++|\\.)*+" | `[^`]*+` | \w+ | [^\s'"`])
      | (?P<unclosed>['"`].*)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_VARIABLE = re.compile(r"\$\{(?:(\w+):)?([^\s{}]+)\}")
_SETTING_PREFIXES = (None, "hivevar", "hiveconf", "spark", "sparkconf")


class Statement(NamedTuple):
    text: str
    line: int
    """Where `text` starts in its script."""
    terminated: bool


def _pieces(text: str) -> Iterator[tuple[str, int, int]]:
    """The kind, start and end of each word, symbol, quoted text and comment."""
    position = 0
    while piece := _PIECE.search(text, position):
        kind, position = str(piece.lastgroup), piece.end()
        if kind == "block":
            depth = 1
            while depth and (mark := _COMMENT_MARK.search(text, position)):
                depth, position = depth + (1 if mark[0] == "/*" else -1), mark.end()
            kind, position = ("unclosed", len(text)) if depth else ("comment", position)
        yield kind, piece.start(), position


def split_statements(script: str) -> Iterator[Statement]:
    """Cut at the semicolons outside quotes and comments. The comments before and after a statement are left out."""
    first, last, line, counted = None, 0, 1, 0
    for kind, start, end in _pieces(script):
        if kind == "end":
            if first is not None:
                yield Statement(script[first:last], line, True)
            first = None
        elif kind != "comment":
            if first is None:
                first, line, counted = start, line + script.count("\n", counted, start), start
            last = end
    if first is not None:
        yield Statement(script[first:last], line, False)


def substitute(text: str, lookup: Callable[[str], str | None]) -> str:
    """Replace each `${name}` and `${prefix:name}` outside comments."""
    if "${" not in text:
        return text

    def value(reference: re.Match[str], span: Span, within: tuple[str, ...]) -> str:
        prefix, name = reference.groups()
        found = os.environ.get(name) if prefix == "env" else lookup(name) if prefix in _SETTING_PREFIXES else None
        if found is None:
            raise errors.unset_variable(reference[0][2:-1], span)
        if reference[0] in within:
            raise errors.circular_variable(name, span)
        found = _VARIABLE.sub(lambda inner: value(inner, span, (*within, reference[0])), found)
        if is_secret(name):
            hide_value(found)
        return found

    parts: list[str] = []
    position = 0
    comments = [(start, end) for kind, start, end in _pieces(text) if kind == "comment"]
    for start, end in [*comments, (len(text), len(text))]:
        for reference in _VARIABLE.finditer(text, position, start):
            parts += text[position : reference.start()], value(reference, Span(text, *reference.span()), ())
            position = reference.end()
        parts.append(text[position:end])
        position = end
    return "".join(parts)
