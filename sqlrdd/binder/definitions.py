"""Binds WITH."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import count, islice

from sqlrdd.binder.scope import Context, Relation
from sqlrdd.binder.sets import common_types, with_types
from sqlrdd.builtins.comparison import same
from sqlrdd.errors import analysis
from sqlrdd.plan import nodes
from sqlrdd.plan.expressions import And, Call
from sqlrdd.plan.nodes import Kind, Plan, PreviousRound, Recursion
from sqlrdd.plan.subqueries import Subquery, renewed
from sqlrdd.settings.sql import RECURSION_LEVEL_LIMIT
from sqlrdd.syntax import queries as syntax
from sqlrdd.syntax.base import Query

MAX_COPIED = 5000
"""The most operators in a definition that is used again. A chain of such would double the plan at each link."""


def with_definitions(node: syntax.With, context: Context) -> Context:
    defined: set[str] = set()
    for definition in node.definitions:
        if (name := definition.name.lower()) in defined:
            raise analysis.repeated_definition(definition.name, definition.span)
        defined.add(name)
        bind = _recursive if node.recursive else _named
        context = _defining(context, name, _uses(bind(definition, definition.query, context)))
    return context


def _defining(context: Context, name: str, use: Callable[[], Relation]) -> Context:
    return replace(context, definitions={**context.definitions, name: use})


def _named(definition: syntax.Definition, query: Query, context: Context) -> Relation:
    return context.relation(syntax.Aliased(query, definition.name, definition.columns, span=definition.span))


def _uses(relation: Relation) -> Callable[[], Relation]:
    """The first use needs no copy, which keeps a long chain of definitions linear."""
    plan, uses = relation.exact(), count()

    def use() -> Relation:
        if not next(uses):
            return relation.like(plan)
        if next(islice(plan.walk(), MAX_COPIED, None), None):
            raise analysis.definitions_too_large(MAX_COPIED)
        return relation.like(renewed(plan))

    return use


def _recursive(definition: syntax.Definition, query: Query, context: Context) -> Relation:
    name, rules = definition.name.lower(), context.rules

    def too_early() -> Relation:
        raise analysis.invalid_recursion(definition.name, definition.span)

    before = _defining(context, name, too_early)
    if isinstance(query, syntax.With):
        return _recursive(definition, query.body, with_definitions(query, before))
    if not isinstance(query, syntax.Union):
        return _named(definition, query, before)
    *first, last = query.inputs
    anchor = _named(definition, query.replace(inputs=tuple(first)) if len(first) > 1 else first[0], before).exact()
    columns, rounds = [column.replace(nullable=True) for column in anchor.output], []

    def previous_round() -> Relation:
        rounds.append(PreviousRound(name, tuple(column.renewed() for column in columns)))
        return Relation.of(rounds[-1], (name,))

    step = _defining(context, name, previous_round).bind(last)
    if not rounds:
        return _named(definition, query, before)
    if query.distinct:
        raise analysis.distinct_recursion(definition.span)
    _check_place(step, definition)
    types = [column.type for column in columns]
    if common_types("UNION ALL", anchor, step, rules, last.span) != types:
        raise analysis.recursion_widens(definition.name, last.span)
    limit = RECURSION_LEVEL_LIMIT.read(context.conf) if definition.most_rounds is None else definition.most_rounds
    output = tuple(column.renewed() for column in columns)
    return Relation.of(Recursion(anchor, with_types(step, types, rules), output, name, limit), (name,))


def _check_place(plan: Plan, definition: syntax.Definition) -> bool:
    """Whether `plan` reads the previous round. It may not where fewer rows could make more."""
    reading = [_check_place(child, definition) for child in plan.children]
    inner = [part.plan for expr in plan.expressions for part in expr.walk() if isinstance(part, Subquery)]
    match plan:
        case PreviousRound(name):
            return name == definition.name.lower()
        case nodes.Join(kind=Kind.SEMI, condition=Call(operation) | And([Call(operation), *_])) if operation is same:
            barred = False  # INTERSECT.
        case nodes.Aggregate(reductions=()):
            barred = False
        case nodes.Join(kind=kind) if kind is not Kind.INNER:
            barred = (reading[0] and kind in (Kind.RIGHT, Kind.FULL)) or (reading[1] and kind is not Kind.RIGHT)
        case _:
            barred = isinstance(plan, nodes.Aggregate | nodes.Window | nodes.Sort) and reading[0]
    if barred:
        raise analysis.misplaced_recursion(definition.name, definition.span)
    return any(reading + [_check_place(subquery, definition) for subquery in inner])
