"""WHERE, ON and LIMIT. Nothing else in a bound plan depends on their values, so each can be bound again by itself."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.scope import Context, Entry, Rebind, Scope
from sqlrdd.datatypes import INT
from sqlrdd.errors import analysis
from sqlrdd.parser.templates import Rewording
from sqlrdd.plan.expressions import Attribute, Call, Expr, all_of, conjuncts
from sqlrdd.plan.nodes import Filter, Join, Limit, Plan
from sqlrdd.plan.subqueries import Subquery
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax import queries
from sqlrdd.syntax.base import Expression

_numbers = itertools.count(1)


class _Term(NamedTuple):
    written: Expression
    bound: Sequence[Expr]
    stands_alone: bool


def bind_condition(node: Expression, scope: Scope, context: Context, place: str, keyword: str) -> tuple[Expr, int]:
    """And the number of its clause."""
    binder, terms = ExpressionBinder(context, scope, place), []
    keyword, parts = ("AND", node.terms) if isinstance(node, syntax.And) else (keyword, (node,))
    for part in parts:
        others = len(binder.outer_columns), len(context.subqueries)
        bound = conjuncts(binder.condition(part, keyword))
        terms.append(_Term(part, bound, others == (len(binder.outer_columns), len(context.subqueries))))
    condition = all_of(each for term in terms for each in term.bound)
    read = [entry for entry in scope.entries if entry.attribute.id in condition.reads]  # Less to hold on to.
    bind = partial(_bind_term, _bare(context), read, place, keyword)
    return condition, _noted(partial(_with_terms, terms, bind), context)


def bind_limit(node: queries.Limit, child: Plan, context: Context) -> Plan:
    counts = node.count, node.offset
    return Limit(child, *_row_counts(*counts, context), _noted(partial(_with_counts, counts, _bare(context)), context))


def reworded(plan: Plan, clauses: Mapping[int, Rebind], rewording: Rewording) -> Plan:
    """`plan` with the new text's literals in its `clauses`, and with errors that point into that text."""

    def step(node: Plan) -> Plan:
        node = node.map_children(step).map_expressions(expression)
        rebind = clauses.get(node.clause) if isinstance(node, Filter | Join | Limit) else None
        return rebind(node, rewording) if rebind else node

    def expression(expr: Expr) -> Expr:
        if not expr.points_into_text:
            return expr
        expr = expr.map_children(expression)
        if isinstance(expr, Call) and expr.span:
            return expr.replace(span=rewording.moved(expr.span))
        return expr.replace(plan=step(expr.plan)) if isinstance(expr, Subquery) else expr

    plan = step(plan)
    rewording.check_complete()
    return plan


def _noted(rebind: Rebind, context: Context) -> int:
    context.clauses[number := next(_numbers)] = rebind
    return number


def _bare(context: Context) -> Context:
    """For what reads no other query. It does not lead back to the clauses, so it forms no cycle with them."""
    return Context(context.catalog, context.conf, context.rules, context.binder)


def _bind_term(context: Context, entries: list[Entry], place: str, keyword: str, term: Expression) -> Expr:
    return ExpressionBinder(context, Scope(entries), place).condition(term, keyword)


def _with_terms(terms: list[_Term], bind: Callable[[Expression], Expr], plan: Plan, rewording: Rewording) -> Plan:
    """`plan` may be a copy with other ids, as the second use of a WITH gives."""
    assert isinstance(plan, Filter | Join)
    found, result = iter(conjuncts(plan.condition)), list[Expr]()
    for written, bound, stands_alone in terms:
        own = list(itertools.islice(found, len(bound)))
        if stands_alone and written.span and rewording.changes_in(written.span):
            columns = {ours.id: theirs for ours, theirs in zip(_columns(bound), _columns(own), strict=True)}
            own = [bind(rewording.copy(written)).substitute(columns)]
        result += own
    return plan.replace(condition=all_of(result))


def _columns(terms: Sequence[Expr]) -> Iterator[Attribute]:
    return (part for term in terms for part in term.walk() if isinstance(part, Attribute))


def _with_counts(counts: tuple[Expression | None, ...], context: Context, plan: Plan, rewording: Rewording) -> Plan:
    count, offset = rewording.copy(counts)
    return Limit(plan.children[0], *_row_counts(count, offset, context))


def _row_counts(count: Expression | None, offset: Expression | None, context: Context) -> tuple[int | None, int]:
    return _row_count(count, "LIMIT", context), _row_count(offset, "OFFSET", context) or 0


def _row_count(node: Expression | None, clause: str, context: Context) -> int | None:
    if node is None:
        return None
    count = ExpressionBinder(context, Scope(), clause).constant(node, clause)
    if count.type != INT or count.value is None or count.value < 0:
        fault = "DATA_TYPE" if count.type != INT else "IS_NULL" if count.value is None else "IS_NEGATIVE"
        raise analysis.invalid_row_count(clause, fault, node.span)
    return int(count.value)
