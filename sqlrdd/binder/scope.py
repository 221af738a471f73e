"""What a name can mean at one place in a query."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from sqlrdd.binder.relations import Relations
from sqlrdd.builtins.registry import Rules
from sqlrdd.errors import analysis
from sqlrdd.errors.span import Span
from sqlrdd.plan.expressions import Alias, Attribute, Expr, Ids
from sqlrdd.plan.nodes import Columns, Plan, Project
from sqlrdd.plan.tree import derived
from sqlrdd.settings.setting import Conf
from sqlrdd.syntax.base import Expression, QualifiedName, Query
from sqlrdd.syntax.expressions import Column, Window

if TYPE_CHECKING:
    from sqlrdd.binder.expressions import ExpressionBinder
    from sqlrdd.parser.templates import Rewording

Rebind = Callable[[Plan, "Rewording"], Plan]
"""Gives the node that was made of a clause the literals of another text."""


def folded(name: Iterable[str]) -> QualifiedName:
    return tuple(map(str.lower, name))


class Entry(NamedTuple):
    """A column, and the lower-case name of its table."""

    attribute: Attribute
    qualifier: QualifiedName = ()
    hidden: bool = False
    """Whether only a name with its table finds it, as for a join's USING column as one side has it."""
    repeats: bool = False
    """Whether it is an earlier column again, as in `SELECT a, a`. That does not make its name ambiguous."""
    origin: int = 0
    """The id that it had at first, if it has had to take another."""
    copy_of: tuple[tuple[int, frozenset[int]], ...] = ()
    """For each self-join whose right side had it: the key that it shared, and the DataFrames which made that side."""
    metadata: str = ""
    """That of a StructField, as JSON."""

    @property
    def key(self) -> int:
        return self.origin or self.attribute.id

    def moved(self, attribute: Attribute) -> Entry:
        return self if attribute is self.attribute else self._replace(attribute=attribute, origin=self.key)

    def answers_to(self, qualifier: QualifiedName) -> bool:
        return self.qualifier[-len(qualifier) :] == qualifier if qualifier else not self.hidden


class Item(NamedTuple):
    """One selected column. `entry` is how later clauses know it."""

    expr: Expr
    entry: Entry
    node: Expression
    uses_alias: bool = False

    @staticmethod
    def new(expr: Expr, name: str, node: Expression) -> Item:
        return Item(expr, Entry(Attribute.new(name, expr.type, expr.nullable)), node)

    @property
    def name(self) -> str:
        return self.entry.attribute.name


class Scope:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries = tuple(entries)

    @derived
    def visible(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.hidden]

    @derived
    def columns(self) -> Columns:
        return tuple([entry.attribute for entry in self.visible])

    @derived
    def ids(self) -> Ids:
        return frozenset([entry.attribute.id for entry in self.entries])

    @derived
    def _by_name(self) -> dict[str, list[Entry]]:
        by_name: dict[str, list[Entry]] = {}
        for entry in self.entries:
            if not entry.repeats:
                by_name.setdefault(entry.attribute.name.lower(), []).append(entry)
        return by_name

    def has(self, name: str) -> bool:
        return name.lower() in self._by_name

    def extended(self, entries: Sequence[Entry]) -> Scope:
        """With columns of new names. Its index is copied, not made again, as a DataFrame may do this many times."""
        longer, added = Scope((*self.entries, *entries)), Scope(entries)
        longer._by_name, longer.ids = self._by_name | added._by_name, self.ids | added.ids
        return longer

    def find(self, name: QualifiedName, span: Span | None) -> tuple[Entry, QualifiedName] | None:
        """The column that a name starts with, and the fields that follow. A table's name goes before a column's."""
        for length in range(min(len(name), 4), 0, -1):
            if not (named := self._by_name.get(name[length - 1].lower())):
                continue
            qualifier = folded(name[: length - 1]) if length > 1 else ()
            if len(named) == 1 and named[0].answers_to(qualifier):
                return named[0], name[length:]
            matches = list({entry.attribute.id: entry for entry in named if entry.answers_to(qualifier)}.values())
            if len(matches) > 1:
                choices = [(*match.qualifier[-1:], match.attribute.name) for match in matches]
                raise analysis.ambiguous_column(name[:length], choices, span)
            if matches:
                return matches[0], name[length:]
        return None

    def locate(self, node: Column) -> tuple[Entry, QualifiedName] | None:
        if not node.origin:
            return self.find(node.name, node.span)
        frame, key = node.origin
        named = self._by_name.get(node.name[0].lower(), ())
        own = [entry for entry in named if entry.key == key]
        copies = [e for e in named if not e.hidden and any(key == was and frame in by for was, by in e.copy_of)]
        if len(matches := own[:1] + copies) > 1:
            raise analysis.ambiguous_self_join(node.name[0])
        return (matches[0], node.name[1:]) if matches else None

    def unresolved(self, name: QualifiedName, span: Span | None) -> Exception:
        spelled = [(*entry.qualifier[-1:], entry.attribute.name)[-len(name) :] for entry in self.entries]
        return analysis.unresolved_column(name, [".".join(parts) for parts in dict.fromkeys(spelled)], span)


def defining(exprs: Sequence[Expr], wanted: Sequence[Attribute], available: Ids) -> tuple[Alias, ...]:
    """Columns with the names of `wanted`. One that is selected as it is keeps its id, the first time."""
    columns, unused = [], set(available)
    for expr, attribute in zip(exprs, wanted, strict=True):
        if expr == attribute and attribute.id in unused:
            unused.remove(attribute.id)
            columns.append(Alias(expr, attribute))
        else:
            columns.append(Alias.new(expr, attribute.name))
    return tuple(columns)


class Relation(NamedTuple):
    """A plan, and the names of its columns. Their order and spelling are the scope's, not the plan's."""

    plan: Plan
    scope: Scope

    @staticmethod
    def of(plan: Plan, qualifier: QualifiedName = ()) -> Relation:
        return Relation(plan, Scope([Entry(column, qualifier) for column in plan.output]))

    def exact(self) -> Plan:
        """A plan whose output is the scope's columns."""
        plan, columns = self.plan, self.scope.columns
        if [(column.id, column.name) for column in columns] == [(column.id, column.name) for column in plan.output]:
            return plan
        return Project(plan, defining(columns, columns, plan.ids))

    def like(self, plan: Plan) -> Relation:
        """`plan`, whose columns stand for this relation's."""
        pairs = zip(plan.output, self.scope.visible, strict=True)
        return Relation(plan, Scope([entry.moved(column) for column, entry in pairs]))


@dataclass(frozen=True)
class Context:
    """What surrounds a query."""

    catalog: Relations
    conf: Conf
    rules: Rules
    binder: Callable[[Query, Context], Relation]
    definitions: Mapping[str, Callable[[], Relation]] = field(default_factory=dict)
    """What each name of WITH gives at each use."""
    windows: Mapping[str, Window] = field(default_factory=dict)
    outer: ExpressionBinder | None = None
    """As in Spark, a subquery sees the columns of only the nearest query around it."""
    arguments: Mapping[QualifiedName, Expr] = field(default_factory=dict)
    """Those of the SQL function whose body this is."""
    calling: frozenset[QualifiedName] = frozenset()
    subqueries: list[Plan] = field(default_factory=list)
    """All that the statement has had so far."""
    clauses: dict[int, Rebind] = field(default_factory=dict)
    """Likewise, by their numbers."""

    def relation(self, query: Query) -> Relation:
        return self.binder(query, self)

    def bind(self, query: Query) -> Plan:
        return self.relation(query).exact()
