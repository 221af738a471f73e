"""What a name can mean at one place in a query."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlrdd.binder.relations import Relations
from sqlrdd.builtins.registry import Rules
from sqlrdd.datatypes import Nested
from sqlrdd.errors import analysis
from sqlrdd.errors.general import unsupported
from sqlrdd.errors.span import Span
from sqlrdd.plan.expressions import Attribute, Ids
from sqlrdd.plan.nodes import Columns, Plan
from sqlrdd.plan.tree import derived
from sqlrdd.settings.setting import Conf
from sqlrdd.syntax.base import QualifiedName, Query
from sqlrdd.syntax.expressions import Star


def folded(name: Iterable[str]) -> QualifiedName:
    return tuple([part.lower() for part in name])


class Entry(NamedTuple):
    """A column, and the lower-case name of its table. `hidden` is for a join's USING column, as one side has it."""

    attribute: Attribute
    qualifier: QualifiedName = ()
    hidden: bool = False

    def answers_to(self, qualifier: QualifiedName) -> bool:
        return self.qualifier[-len(qualifier) :] == qualifier if qualifier else not self.hidden


class Scope:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries = tuple(entries)

    @derived
    def columns(self) -> Columns:
        return tuple([entry.attribute for entry in self.entries if not entry.hidden])

    @derived
    def ids(self) -> Ids:
        return frozenset([entry.attribute.id for entry in self.entries])

    @derived
    def _by_name(self) -> dict[str, list[Entry]]:
        by_name: dict[str, list[Entry]] = {}
        for entry in self.entries:
            by_name.setdefault(entry.attribute.name.lower(), []).append(entry)
        return by_name

    def find(self, name: QualifiedName, span: Span | None) -> Entry | None:
        qualifier = folded(name[:-1])
        named = self._by_name.get(name[-1].lower(), ())
        matches = list({entry.attribute.id: entry for entry in named if entry.answers_to(qualifier)}.values())
        if len(matches) > 1:
            raise analysis.ambiguous_column(name, [(*match.qualifier[-1:], name[-1]) for match in matches], span)
        return matches[0] if matches else None

    def unresolved(self, name: QualifiedName, span: Span | None) -> Exception:
        for length in range(len(name) - 1, 0, -1):
            if whole := self.find(name[:length], span):
                if isinstance(whole.attribute.type, Nested):
                    return unsupported("Reading a field of a nested value", span)
                return analysis.has_no_fields(name[:length], whole.attribute.type.sql, span)
        spelled = [(*entry.qualifier[-1:], entry.attribute.name)[-len(name) :] for entry in self.entries]
        return analysis.unresolved_column(name, [".".join(parts) for parts in dict.fromkeys(spelled)], span)

    def expand(self, star: Star) -> list[Entry]:
        qualifier = folded(star.qualifier)
        entries = [entry for entry in self.entries if entry.answers_to(qualifier)]
        if qualifier and not entries:
            if self.find(star.qualifier, star.span):
                raise self.unresolved((*star.qualifier, "*"), star.span)
            raise analysis.unresolved_star(star.qualifier, star.span)
        starred, excluded = Scope(entry._replace(hidden=False) for entry in entries), set()
        for column in star.excluded:
            if not (found := starred.find(column.name, column.span)):
                raise starred.unresolved(column.name, column.span)
            if found.attribute in excluded:
                raise analysis.excluded_twice(column.name, column.span)
            excluded.add(found.attribute)
        return [entry for entry in starred.entries if entry.attribute not in excluded]


class Relation(NamedTuple):
    """A plan, and the names of its columns. Their order and spelling are the scope's, not the plan's."""

    plan: Plan
    scope: Scope

    @staticmethod
    def of(plan: Plan, qualifier: QualifiedName = ()) -> Relation:
        return Relation(plan, Scope([Entry(column, qualifier) for column in plan.output]))


@dataclass(frozen=True)
class Context:
    """What surrounds a query. As in Spark, a subquery sees the columns of only the nearest query around it."""

    catalog: Relations
    conf: Conf
    rules: Rules
    binder: Callable[[Query, Context], Plan]
    definitions: Mapping[str, Plan] = field(default_factory=dict)
    outer: Scope = field(default_factory=Scope)
    subqueries: list[Plan] = field(default_factory=list)
    """All that the statement has had so far."""

    def bind(self, query: Query) -> Plan:
        return self.binder(query, self)
