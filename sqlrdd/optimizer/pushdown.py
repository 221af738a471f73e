"""Moves predicates and limits towards the scans. A term that is not deterministic never moves."""

from __future__ import annotations

import operator
from collections.abc import Iterable

from sqlrdd.builtins.comparison import equal, is_null, negation, test
from sqlrdd.optimizer.facts import as_key_pair, rejects_nulls
from sqlrdd.optimizer.rules import Rules, split
from sqlrdd.optimizer.simplify import simplified
from sqlrdd.plan.expressions import (
    Alias,
    Attribute,
    Call,
    Expr,
    Ids,
    Literal,
    Or,
    all_of,
    any_of,
    conjuncts,
    passed,
    reads_of,
)
from sqlrdd.plan.nodes import (
    Aggregate,
    Filter,
    Generate,
    Join,
    Kind,
    Limit,
    Plan,
    Project,
    Repartition,
    Sort,
    Unary,
    Union,
    Values,
    Window,
    filtered,
)
from sqlrdd.plan.subqueries import renewed

_MOST_COPIED_NODES = 200


def remove_constant_filter(plan: Filter) -> Plan | None:
    match plan.condition:
        case Literal(value):
            return plan.child if value else Values((), plan.output)
    return None


def drop_self_comparisons(plan: Filter) -> Plan | None:
    """`x = x`, which unnesting leaves behind, only asks that `x` be present."""
    terms = conjuncts(plan.condition)
    plain = [
        test(negation, test(is_null, t.args[0]))
        if isinstance(t, Call) and t.operation is equal and isinstance(t.args[0], Attribute) and t.args[0] == t.args[1]
        else t
        for t in terms
    ]
    return filtered(plan.child, plain) if any(map(operator.is_not, terms, plain)) else None


def merge_filters(plan: Filter) -> Plan | None:
    """The inner condition stays first, so it still guards the outer one."""
    match plan:
        case Filter(Filter(child, inner), outer) if inner.deterministic and outer.deterministic:
            return Filter(child, all_of(dict.fromkeys(conjuncts(inner) + conjuncts(outer))))
    return None


def push_filter_through_project(plan: Filter) -> Plan | None:
    """Copies the definitions that a term reads into it, unless that makes it large: copies of copies double."""
    match plan:
        case Filter(Project(child, columns) as project, condition) if all(c.deterministic for c in columns):
            early, late = [], []
            for term in conjuncts(condition):
                moved = term.substitute(project.definitions)
                cheap = moved is term or (_size(moved) <= _size(term) + _MOST_COPIED_NODES and not moved.calls_python)
                if term.deterministic and cheap:
                    early.append(moved if moved.reads else simplified(moved))
                else:
                    late.append(term)
            if early and not any(term.fallible for term in early if late):
                return filtered(Project(filtered(child, early), columns), late)
    return None


def _size(expr: Expr) -> int:
    return sum(1 for _ in expr.walk())


def push_filter_through_aggregate(plan: Filter) -> Plan | None:
    """A term on the keys drops whole groups. Unsound without keys: there is a result row even when no row is left."""
    match plan:
        case Filter(Aggregate(child, keys) as aggregate, condition) if keys:
            definitions = {key.attribute.id: key.child for key in keys if key.deterministic}
            early, late = _movable(conjuncts(condition), frozenset(definitions))
            if early:
                below = filtered(child, [term.substitute(definitions) for term in early])
                return filtered(aggregate.replace(child=below), late)
    return None


def push_filter_through_rows(plan: Filter) -> Plan | None:
    """Through an operator that passes its input's columns on. A window may only lose whole partitions."""
    node: Unary
    match plan.child:
        case Window(_, partition) as node:
            columns = reads_of(key for key in partition if isinstance(key, Attribute))
        case Sort() | Repartition() | Generate() as node:
            columns = node.child.ids
        case _:
            return None
    early, late = _movable(conjuncts(plan.condition), columns)
    return filtered(node.replace(child=filtered(node.child, early)), late) if early else None


def push_filter_into_union(plan: Filter) -> Plan | None:
    match plan:
        case Filter(Union(inputs, output), condition) if condition.deterministic:
            renamings = [{ours.id: theirs for ours, theirs in zip(output, i.output, strict=True)} for i in inputs]
            return Union(tuple(map(Filter, inputs, map(condition.substitute, renamings))), output)
    return None


def narrow_outer_join(plan: Filter) -> Plan | None:
    """A join need not pad a side with NULLs for a filter that drops those rows again."""
    narrower = _narrowed(plan.child, plan.condition)
    return None if narrower is plan.child else Filter(narrower, plan.condition)


def narrow_joined_outer_join(join: Join) -> Plan | None:
    """Likewise for a join above it whose condition drops those rows."""
    left = _narrowed(join.left, join.condition) if join.kind in (Kind.INNER, Kind.RIGHT, Kind.SEMI) else join.left
    right = _narrowed(join.right, join.condition) if join.kind not in (Kind.RIGHT, Kind.FULL) else join.right
    return None if left is join.left and right is join.right else join.replace(left=left, right=right)


def _narrowed(plan: Plan, condition: Expr) -> Plan:
    match plan:
        case Join(left, right, Kind.LEFT | Kind.RIGHT | Kind.FULL as kind):
            keeps_left = kind is not Kind.RIGHT and not rejects_nulls(condition, right.ids)
            keeps_right = kind is not Kind.LEFT and not rejects_nulls(condition, left.ids)
            narrower = [[Kind.INNER, Kind.RIGHT], [Kind.LEFT, Kind.FULL]][keeps_left][keeps_right]
            return plan if narrower is kind else plan.replace(kind=narrower)
    return plan


def unmatched_rows_as_anti_join(plan: Filter) -> Plan | None:
    """After a LEFT join, a column that its condition needs to be present is NULL only in the rows without a match."""
    match plan:
        case Filter(Join(left, right, Kind.LEFT, on) as join, condition):
            for term in (terms := conjuncts(condition)):
                tested = term.args[0] if isinstance(term, Call) and term.operation is is_null else None
                if isinstance(tested, Attribute) and tested.id in right.ids and rejects_nulls(on, tested.reads):
                    missing = [Alias(Literal(None, column.type), column) for column in join.output[len(left.output) :]]
                    other = renewed(right)
                    twins = {ours.id: theirs for ours, theirs in zip(right.output, other.output, strict=True)}
                    unmatched = Join(left, other, Kind.ANTI, on.substitute(twins))
                    rows = Project(unmatched, (*passed(left.output), *missing))
                    return filtered(rows, [each for each in terms if each is not term])
    return None


def push_filter_into_join(plan: Filter) -> Plan | None:
    """Unsound for a side that is padded: the dropped row's partner would come back beside NULLs."""
    match plan:
        case Filter(Join(left, right, kind) as join, condition) if kind is not Kind.FULL:
            side = right if kind is Kind.RIGHT else left
            early, late = _movable(conjuncts(condition), join.ids if kind is Kind.INNER else side.ids)
            if not early:
                return None
            if kind is Kind.INNER:
                return filtered(join.replace(condition=all_of([join.condition, *early])), late)
            return filtered(join.map_children(lambda child: filtered(child, early) if child is side else child), late)
    return None


def push_join_condition(join: Join) -> Plan | None:
    """A term that reads one side filters that side, unless the join returns that side's unmatched rows."""
    to_left: list[Expr] = []
    to_right: list[Expr] = []
    kept = list(conjuncts(join.condition))
    if join.kind in (Kind.INNER, Kind.RIGHT, Kind.SEMI):
        to_left, kept = _movable(kept, join.left.ids)
    if join.kind not in (Kind.RIGHT, Kind.FULL):
        to_right, kept = _movable(kept, join.right.ids)
    if not to_left and not to_right:
        return None
    return join.replace(left=filtered(join.left, to_left), right=filtered(join.right, to_right), condition=all_of(kept))


def _movable(terms: Iterable[Expr], columns: Ids) -> tuple[list[Expr], list[Expr]]:
    return split(terms, by=lambda term: term.deterministic and term.reads <= columns)


def push_limit_through_project(plan: Limit) -> Plan | None:
    """Brings a limit next to its sort, and spares the rows that it drops."""
    match plan:
        case Limit(Project(child, columns), count, offset) if all(column.deterministic for column in columns):
            return Project(Limit(child, count, offset), columns)
    return None


push_down = Rules(
    {
        Filter: (
            remove_constant_filter,
            merge_filters,
            drop_self_comparisons,
            push_filter_through_project,
            push_filter_through_aggregate,
            push_filter_through_rows,
            push_filter_into_union,
            narrow_outer_join,
            push_filter_into_join,
            unmatched_rows_as_anti_join,
        ),
        Join: (push_join_condition, narrow_joined_outer_join),
        Limit: (push_limit_through_project,),
    }
)


def add_implied_filters(plan: Plan) -> Plan | None:
    """Gives each side of a join the filters that its condition implies but does not spell out.

    `(a = 1 AND b = 2) OR (a = 3 AND b = 4)` implies `a = 1 OR a = 3`. And a filter on a join key holds for the key
    that it is matched with, which lets that table's partitions be pruned too.
    """
    if not isinstance(plan, Join) or plan.kind is Kind.FULL:
        return None
    left, right = plan.left, plan.right
    if plan.kind in (Kind.INNER, Kind.RIGHT, Kind.SEMI):
        left = filtered(left, _implied(plan.condition, plan.left, plan.right))
    if plan.kind is not Kind.RIGHT:
        right = filtered(right, _implied(plan.condition, plan.right, plan.left))
    return None if left is plan.left and right is plan.right else plan.replace(left=left, right=right)


def _implied(condition: Expr, side: Plan, other: Plan) -> list[Expr]:
    implied = []
    for term in conjuncts(condition):
        if isinstance(term, Or):
            parts = [[part for part in conjuncts(option) if _harmless(part, side.ids)] for option in term.terms]
            if all(parts):
                implied.append(any_of(map(all_of, parts)))
        match as_key_pair(term, side.ids, other.ids):
            case (Attribute() as ours, Attribute() as theirs, _) if ours.type.bounds or not ours.type.fixed_width:
                implied += [known.substitute({theirs.id: ours}) for known in _filters_on(theirs, other)]
    return implied


def _harmless(term: Expr, columns: Ids) -> bool:
    return term.deterministic and not term.fallible and term.reads <= columns


def _filters_on(column: Attribute, plan: Plan) -> list[Expr]:
    """Terms on `column` alone that hold for every row of `plan`."""
    if column.id not in plan.ids:
        return []
    match plan:
        case Filter(child, condition):
            return [term for term in conjuncts(condition) if _harmless(term, column.reads)] + _filters_on(column, child)
        case Join(left, right, Kind.INNER):
            return _filters_on(column, left) + _filters_on(column, right)
        case Join(left, _, kind) if kind not in (Kind.RIGHT, Kind.FULL):
            return _filters_on(column, left)
        case Project(child, columns) | Aggregate(child, columns):
            for source in (each.child for each in columns if each.attribute == column):
                if isinstance(source, Attribute):
                    return [term.substitute({source.id: column}) for term in _filters_on(source, child)]
    return []
