"""Spares the parser a query that differs from an earlier one only in its literals.

The earlier tree is copied. Whatever has changed must lie within one of its literals, and read as a literal of the same
kind; anything else is parsed as usual.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import Any, NamedTuple

from sqlrdd.errors import PySparkException
from sqlrdd.errors.span import Span
from sqlrdd.parser.literals import read_literal
from sqlrdd.parser.statements import whole
from sqlrdd.recent import Recent
from sqlrdd.syntax.base import Query, Statement, Syntax
from sqlrdd.syntax.expressions import Constant, TypedText

# Only a guess at the literals. It takes comments too, since they may hold a lone quote.
_VARIABLE = re.compile(r"('[^']*'|(?<!\w)\d+|--.*)")
_LONGEST_REMEMBERED = 100_000


class _Parsed(NamedTuple):
    query: Query
    pieces: list[str]
    """Its text. Every second piece may vary."""


_earlier = Recent[tuple[str, ...], _Parsed](256)


class _Differs(Exception):
    pass


def parse_or_recall(text: str, parse: Callable[[str], Statement]) -> Statement:
    if len(text) > _LONGEST_REMEMBERED:
        return parse(text)
    pieces = _VARIABLE.split(text)
    if earlier := _earlier.get(template := tuple(pieces[::2])):
        if earlier.pieces == pieces:
            return earlier.query
        try:
            return _Copier(earlier.pieces, pieces, text).copy_of(earlier.query)
        except (_Differs, PySparkException):
            pass
    if isinstance(statement := parse(text), Query):  # A command may hold some of its text as it stands.
        _earlier.put(template, _Parsed(statement, pieces))
    return statement


class _Copier:
    def __init__(self, old: list[str], new: list[str], text: str) -> None:
        changed = [at for at in range(1, len(old), 2) if old[at] != new[at]]
        ends = list(accumulate(map(len, old)))
        self._text = text
        self._starts, self._ends = [ends[at - 1] for at in changed], [ends[at] for at in changed]
        self._shifts = list(accumulate([len(new[at]) - len(old[at]) for at in changed], initial=0))
        self._unread = set(range(len(changed)))
        self._copies: dict[int, Syntax] = {}

    def copy_of(self, query: Query) -> Query:
        copy: Query = self._copy(query)
        if self._unread:
            raise _Differs
        return copy

    def _copy(self, node: Any) -> Any:
        if not isinstance(node, Syntax):
            return tuple([self._copy(part) for part in node]) if type(node) is tuple else node
        if copy := self._copies.get(id(node)):  # The parser may have put one node in several places.
            return copy
        if span := node.span:
            first, last = bisect_right(self._ends, span.start), bisect_right(self._ends, span.end)
            span = Span(self._text, span.start + self._shifts[first], span.end + self._shifts[last])
            if first < last and isinstance(node, Constant | TypedText):
                return self._read_again(node, span, range(first, last))
        copy = self._copies[id(node)] = node.moved(span, self._copy)
        return copy

    def _read_again(self, old: Constant | TypedText, span: Span, changes: range) -> Syntax:
        written = self._text[span.start : span.end]
        literal = whole(written, read_literal)
        is_alike = isinstance(literal, Constant | TypedText) and type(literal.type) is type(old.type)
        if not (literal and old.span and is_alike and literal.span == Span(written, 0, len(written))):
            raise _Differs
        self._unread -= {at for at in changes if self._starts[at] >= old.span.start}
        return literal.replace(span=span)
