"""Rewrites of single expressions."""

from __future__ import annotations

from functools import lru_cache

from sqlrdd.builtins.comparison import negation, same, test
from sqlrdd.columns.python import to_python
from sqlrdd.errors import PySparkException
from sqlrdd.evaluator.constants import constant_vector
from sqlrdd.plan.expressions import (
    FALSE,
    TRUE,
    And,
    Call,
    Case,
    Coalesce,
    Expr,
    InSet,
    Literal,
    Or,
    Reduce,
    all_of,
    any_of,
    conjuncts,
    disjuncts,
)
from sqlrdd.plan.lambdas import Scoped
from sqlrdd.plan.nodes import Plan
from sqlrdd.plan.parameters import settle
from sqlrdd.plan.windows import Nth, Place

_MOST_FOLDED_BYTES = 1 << 16  # A larger value is cheaper to compute again than to hold in Python and send to tasks.


def simplify_expressions(plan: Plan) -> Plan:
    return plan.transform(lambda node: node.map_expressions(simplified))


def simplified(expr: Expr) -> Expr:
    return expr.transform(_simplify)


def _simplify(expr: Expr) -> Expr | None:
    if isinstance(expr, Call | InSet) and all(isinstance(child, Literal) for child in expr.children):
        return _folded(settle(expr))
    match expr:
        case Scoped() if not expr.reads and not any(isinstance(part, Reduce | Place | Nth) for part in expr.walk()):
            return _folded(settle(expr))
        case Call(outer, [Call(inner, [value])]) if outer is negation and inner is negation:
            return value
        case Call(operation, [Or(terms)]) if operation is negation:
            return all_of(_simplify(opposite := test(negation, term)) or opposite for term in terms)
        case Call(operation, [left, right]) if operation is same and left == right and not expr.fallible:
            return TRUE if expr.deterministic else None
        case And(terms):
            return FALSE if FALSE in terms else all_of(terms)
        case Or(terms):
            return TRUE if TRUE in terms else _factored(disjuncts(expr))
        case Case([(Literal(value), result), *later], otherwise):
            rest = Case(tuple(later), otherwise) if later else otherwise
            return result if value else _simplify(rest) or rest
        case Coalesce([Literal(value) as first, *_]) if value is not None:
            return first
    return None


@lru_cache(maxsize=4096)
def _folded(expr: Expr) -> Expr | None:
    """A constant that fails stays as it is: it may lie in a branch that no row reaches."""
    if not expr.deterministic or expr.calls_python:
        return None
    try:
        vector = constant_vector(expr)
    except PySparkException:
        return None
    return Literal(to_python(vector, expr.type)[0], expr.type) if vector.nbytes <= _MOST_FOLDED_BYTES else None


def _factored(alternatives: tuple[Expr, ...]) -> Expr:
    """`(a AND b) OR (a AND c)` is `a AND (b OR c)`, which may bare a join key. Not if `b` may guard a failing `a`."""
    groups = [conjuncts(alternative) for alternative in alternatives]
    shared = [term for term in groups[0] if term.deterministic and not term.fallible] if len(groups) > 1 else []
    for group in groups[1:]:
        shared = [term for term in shared if term in group]
    if not shared:
        return any_of(alternatives)
    rest = [all_of(term for term in group if term not in shared) for group in groups]
    return all_of(shared if TRUE in rest else [*shared, any_of(rest)])
