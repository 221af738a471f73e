"""Spares the parser a query that differs from an earlier one only in its literals.

The earlier tree is copied. Whatever has changed must lie within one of its literals, and read as a literal of the same
kind; anything else is parsed as usual.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from typing import Any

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


class Wording:
    """A text, in pieces. Every second one may be a literal, and the others are its `template`."""

    def __init__(self, text: str) -> None:
        self.text, self.pieces = text, _VARIABLE.split(text)
        self.template = tuple(self.pieces[::2])


class Differs(Exception):
    """Two texts differ in more than was hoped."""


_earlier = Recent[tuple[str, ...], tuple[Query, Wording]](256)


def parse_or_recall(text: str, parse: Callable[[str], Statement]) -> Statement:
    if len(text) > _LONGEST_REMEMBERED:
        return parse(text)
    wording = Wording(text)
    if earlier := _earlier.get(wording.template):
        query, known = earlier
        if known.text == text:
            return query
        with suppress(Differs, PySparkException):
            copy: Query = (rewording := Rewording(known, wording)).copy(query)
            rewording.check_complete()
            return copy
    if isinstance(statement := parse(text), Query):  # A command may hold some of its text as it stands.
        _earlier.put(wording.template, (statement, wording))
    return statement


class Rewording:
    """Carries trees and places over from one text to another with the same template."""

    def __init__(self, old: Wording, new: Wording) -> None:
        before, after = old.pieces, new.pieces
        changed = [at for at in range(1, len(before), 2) if before[at] != after[at]]
        ends = list(accumulate(map(len, before)))
        self._old_text, self._text = old.text, new.text
        self._starts, self._ends = [ends[at - 1] for at in changed], [ends[at] for at in changed]
        self._shifts = list(accumulate([len(after[at]) - len(before[at]) for at in changed], initial=0))
        self._unread = set(range(len(changed)))
        self._copies: dict[int, Syntax] = {}

    def check_complete(self) -> None:
        """Each change must have been met in a literal that was copied."""
        if self._unread:
            raise Differs

    def changes_in(self, span: Span) -> range:
        return range(bisect_right(self._ends, span.start), bisect_right(self._ends, span.end))

    def moved(self, span: Span) -> Span:
        """A place in another text, such as a view's, stays."""
        if span.text != self._old_text:
            return span
        changes = self.changes_in(span)
        return Span(self._text, span.start + self._shifts[changes.start], span.end + self._shifts[changes.stop])

    def copy(self, node: Any) -> Any:
        if not isinstance(node, Syntax):
            return tuple([self.copy(part) for part in node]) if type(node) is tuple else node
        if copy := self._copies.get(id(node)):  # The parser may have put one node in several places.
            return copy
        if node.span and isinstance(node, Constant | TypedText) and self.changes_in(node.span):
            return self._read_again(node, node.span)
        copy = self._copies[id(node)] = node.moved(node.span and self.moved(node.span), self.copy)
        return copy

    def _read_again(self, old: Constant | TypedText, place: Span) -> Syntax:
        span = self.moved(place)
        written = self._text[span.start : span.end]
        literal = whole(written, read_literal)
        is_alike = isinstance(literal, Constant | TypedText) and type(literal.type) is type(old.type)
        if not (literal and is_alike and literal.span == Span(written, 0, len(written))):
            raise Differs
        self._unread -= {at for at in self.changes_in(place) if self._starts[at] >= place.start}
        return literal.replace(span=span)
