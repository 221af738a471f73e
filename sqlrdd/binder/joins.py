"""Binds joins."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from sqlrdd.binder.clauses import bind_condition
from sqlrdd.binder.scope import Context, Entry, Relation, Scope
from sqlrdd.builtins.functions import call
from sqlrdd.builtins.registry import Rules
from sqlrdd.errors import analysis
from sqlrdd.errors.span import Span
from sqlrdd.plan.expressions import TRUE, Alias, all_of, passed
from sqlrdd.plan.nodes import Join, Kind, Plan, Project
from sqlrdd.plan.subqueries import Subquery
from sqlrdd.syntax import queries as syntax


def bind_join(node: syntax.Join, left: Relation, right: Relation, context: Context) -> Relation:
    if context.outer:
        _check_correlation(node, left.plan, right.plan)
    if node.using or node.natural:
        return _join_by_names(node, left, right, context.rules)
    both = Scope(left.scope.entries + right.scope.entries)
    place = "a LATERAL join's ON" if node.lateral else "ON"
    condition, clause = bind_condition(node.condition, both, context, place, "ON") if node.condition else (TRUE, 0)
    if node.condition and not condition.deterministic:
        raise analysis.random_condition("ON", node.condition.span)
    for part in condition.walk() if context.subqueries else ():
        correlated = isinstance(part, Subquery) and part.plan.outer_reads
        if correlated and part.reads & left.plan.ids and part.reads & right.plan.ids:
            raise analysis.misplaced_correlation("UNSUPPORTED_CORRELATED_EXPRESSION_IN_JOIN_CONDITION", node.span)
    plan = Join(left.plan, right.plan, node.kind, condition, clause=clause)
    return Relation(plan, both if node.kind is Kind.INNER else _as_in(plan, both.entries))


def _check_correlation(node: syntax.Join, left: Plan, right: Plan) -> None:
    """In Spark, only a side whose rows the join keeps may read the columns of an outer query."""
    left_barred, right_barred = node.kind in (Kind.RIGHT, Kind.FULL), node.kind not in (Kind.INNER, Kind.RIGHT)
    if (left_barred and left.outer_reads) or (right_barred and right.outer_reads - left.ids):
        raise analysis.misplaced_correlation("ACCESSING_OUTER_QUERY_COLUMN_IS_NOT_ALLOWED", node.span)


def _as_in(plan: Plan, entries: Sequence[Entry]) -> Scope:
    """The entries that a join keeps, nullable where it pads them."""
    kept = {column.id: column.nullable for column in plan.output}
    present = [entry for entry in entries if entry.attribute.id in kept]
    return Scope(e._replace(attribute=e.attribute.replace(nullable=kept[e.attribute.id])) for e in present)


def _key(name: str, relation: Relation, side: str, span: Span | None) -> Entry:
    for entry in relation.scope.entries:
        if entry.attribute.name.lower() == name.lower() and not entry.hidden:
            return entry
    raise analysis.unresolved_using_column(name, side, span)


def _join_by_names(node: syntax.Join, left: Relation, right: Relation, rules: Rules) -> Relation:
    """The shared columns come first, once. Each side's own is still there for a name with its table."""
    ours, theirs = (Counter(column.name.lower() for column in side.scope.columns) for side in (left, right))
    names = node.using or list((ours & theirs).elements())
    pairs = [(_key(name, left, "left", node.span), _key(name, right, "right", node.span)) for name in names]
    terms = [call("=", [first.attribute, second.attribute], rules, node.span) for first, second in pairs]
    plan: Plan = Join(left.plan, right.plan, node.kind, all_of(terms))

    if node.kind is Kind.FULL:
        either = [Alias.new(call("coalesce", [a.attribute, b.attribute], rules), a.attribute.name) for a, b in pairs]
        plan = Project(plan, (*either, *passed(plan.output)))
        shared = [Entry(column.attribute) for column in either]
    else:
        shared = [second if node.kind is Kind.RIGHT else first for first, second in pairs]
    keys = {entry.attribute for pair in pairs for entry in pair}
    others = [entry for entry in left.scope.entries + right.scope.entries if entry not in shared]
    hidden = [entry._replace(hidden=True) for entry in others if entry.attribute in keys]
    return Relation(plan, _as_in(plan, shared + hidden + [entry for entry in others if entry.attribute not in keys]))
