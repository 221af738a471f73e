"""Remembers a session's bound queries, for those that come again with other literals in WHERE, ON or LIMIT."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from sqlrdd.assumptions import Assumptions, assume, noting_assumptions
from sqlrdd.binder.clauses import reworded
from sqlrdd.binder.queries import bind_statement
from sqlrdd.binder.scope import Context, Rebind, Relation, Scope
from sqlrdd.engine.names import Names
from sqlrdd.errors import PySparkException
from sqlrdd.parser.templates import Differs, Rewording, Wording
from sqlrdd.plan.expressions import new_id
from sqlrdd.recent import Recent
from sqlrdd.syntax.base import Command, Query, Statement

_LONGEST_REMEMBERED = 20_000
_MOST_COLUMNS = 2_000


class _Entry(NamedTuple):
    wording: Wording
    relation: Relation
    clauses: Mapping[int, Rebind]
    assumptions: Assumptions


class Bindings:
    def __init__(self, names: Names, parse: Callable[[str], Statement]) -> None:
        self._names, self._parse = names, parse
        self._entries = Recent[tuple[str, ...], _Entry](256)

    def bind_or_recall(self, text: str) -> Relation | Command:
        wording = Wording(text) if len(text) <= _LONGEST_REMEMBERED else None
        if wording and (entry := self._entries.get(wording.template)):
            with suppress(Differs, PySparkException):  # An error is for the usual way to raise.
                if entry.assumptions.hold():
                    return _recalled(entry, wording)
        statement = self._parse(text)
        return self._bound(statement, wording) if isinstance(statement, Query) else statement

    def _bound(self, query: Query, wording: Wording | None) -> Relation:
        names, clauses = self._names, dict[int, Rebind]()

        def bind(context: Context) -> Relation:
            relation = context.relation(query)
            clauses.update(context.clauses)
            return relation

        with noting_assumptions() as assumptions:
            state = names.current_database, dict(names.conf)
            assume("session", lambda: (names.current_database, names.conf) == state)
            relation = bind_statement(bind, names, names.conf, query.span)
        columns = (len(node.output) for node in relation.plan.walk() if not node.children)
        if wording and assumptions.can_last and sum(columns) <= _MOST_COLUMNS:
            self._entries.put(wording.template, _Entry(wording, relation, clauses, assumptions))
        return relation


def _recalled(entry: _Entry, wording: Wording) -> Relation:
    plan, scope = entry.relation
    if wording.text != entry.wording.text:
        with noting_assumptions() as more:
            plan = reworded(plan, entry.clauses, Rewording(entry.wording, wording))
        if not more.can_last:  # Its clauses would be bound at the time of the first query.
            raise Differs
    keys = defaultdict[int, int](new_id)  # So that `df["a"]` tells its columns from those of the earlier query.
    return Relation(plan, Scope([column._replace(origin=keys[column.key]) for column in scope.entries]))
