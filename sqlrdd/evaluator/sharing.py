"""Finds what several expressions have in common, so that `from_json(j).a, from_json(j).b` parses once."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence

from sqlrdd.datatypes import DataType
from sqlrdd.plan.expressions import Alias, Attribute, Call, Expr
from sqlrdd.plan.lambdas import Lambda, Scoped
from sqlrdd.plan.operation import Form

_scratch_ids = itertools.count(-(1 << 40), -1)


def scratch_column(type: DataType) -> Attribute:
    """A column made while a query runs. In an executor, `Attribute.new` would repeat the driver's ids."""
    return Attribute(next(_scratch_ids), "scratch", type)


def share(exprs: Sequence[Expr]) -> tuple[list[Alias], list[Expr]]:
    """New columns, each of which may read the earlier ones, and the expressions in terms of them.

    A part that can fail is shared only if every row reaches one of its uses. Arithmetic is left to the fused loops.
    """
    uses: Counter[Expr] = Counter()
    safe: set[Expr] = set()

    def count(expr: Expr, reached: bool) -> None:
        if _is_whole_vectors(expr) and expr.deterministic:
            uses[expr] += 1
            if reached or not expr.fallible:
                safe.add(expr)
            if uses[expr] > 1:
                return
        for index, child in enumerate(() if isinstance(expr, Lambda) else expr.children):
            count(child, reached and (index == 0 or (isinstance(expr, Call) and _is_whole_vectors(expr))))

    for expr in exprs:
        count(expr, reached=True)
    shared = {expr for expr in safe if uses[expr] > 1}
    columns: dict[Expr, Alias] = {}

    def rewritten(expr: Expr) -> Expr:
        if expr not in shared:
            return expr.map_children(rewritten)
        if expr not in columns:
            columns[expr] = Alias(expr.map_children(rewritten), scratch_column(expr.type))
        return columns[expr].attribute

    results = list(map(rewritten, exprs) if shared else exprs)
    return list(columns.values()), results


def _is_whole_vectors(expr: Expr) -> bool:
    return isinstance(expr, Scoped) or (isinstance(expr, Call) and expr.operation.form is not Form.EMITTER)
