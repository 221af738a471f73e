"""The methods of DataFrame that take another: joins, set operations and subqueries."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Self

from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.scope import Context, Entry, Relation, Scope
from sqlrdd.errors import frames
from sqlrdd.plan import nodes
from sqlrdd.plan.expressions import Alias, Expr, passed, reads_of
from sqlrdd.plan.nodes import Kind
from sqlrdd.settings.frames import FAIL_AMBIGUOUS_SELF_JOIN
from sqlrdd.sql.arguments import checked_count, checked_text
from sqlrdd.sql.carrying import carrying, computed, with_row_number
from sqlrdd.sql.column import Column, call, only_column
from sqlrdd.sql.conforming import aligned_by_name
from sqlrdd.sql.frame import Frame, Lineage, copy_of, given
from sqlrdd.sql.syntax import Given
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax import queries
from sqlrdd.syntax.base import Expression, Query

_LATERAL_JOINS = {"inner": Kind.INNER, "cross": Kind.INNER, "left": Kind.LEFT, "leftouter": Kind.LEFT}
_JOINS = {
    **_LATERAL_JOINS,
    **dict.fromkeys(["outer", "full", "fullouter"], Kind.FULL),
    **dict.fromkeys(["right", "rightouter"], Kind.RIGHT),
    **dict.fromkeys(["semi", "leftsemi"], Kind.SEMI),
    **dict.fromkeys(["anti", "leftanti"], Kind.ANTI),
}
_MODES, _DIRECTIONS = ("approx", "exact"), ("distance", "similarity")


class Combining(Frame):
    def join(self, other: Frame, on: Any = None, how: str | None = None) -> Self:
        """`on` is a condition or a name that both sides have, or a list of either."""
        kind, lineage = _kind(how, _JOINS), self._other(other)._lineage
        terms = [] if on is None else list(on) if isinstance(on, list | tuple) else [on]
        using = tuple(terms) if all(isinstance(term, str) for term in terms) else ()
        condition = None if using or not terms else syntax.And(tuple([only_column(term, "on") for term in terms]))

        def joined(left: Relation, right: Relation, context: Context) -> Query:
            marked = _apart(left.scope, right.scope, lineage, context)
            across = condition and _across(_only(condition), left.scope, right.scope)
            return queries.Join(given(left), given(Relation(right.plan, marked)), kind, across, using)

        return self._with(other, joined)

    def crossJoin(self, other: Frame) -> Self:
        return self.join(other)

    def lateralJoin(self, other: Frame, on: Column | None = None, how: str | None = None) -> Self:
        """`other` may read this DataFrame's columns, as `col("a").outer()`."""
        kind, condition = _kind(how, _LATERAL_JOINS), None if on is None else only_column(on, "on")
        join = queries.Join(self._source, self._other(other)._source, kind, condition, lateral=True)

        def joined(context: Context) -> Relation:
            plan, scope = context.relation(join)
            first = {entry.key: entry.attribute for entry in reversed(scope.entries)}
            entries = [e if first[e.key] == e.attribute else _as_copy(e, frozenset()) for e in scope.entries]
            return Relation(plan, Scope(entries))

        return self._derive(joined, other)

    def nearestByJoin(
        self,
        other: Frame,
        rankingExpression: Column,
        numResults: int,
        mode: str,
        direction: str,
        *,
        joinType: str = "inner",
    ) -> Self:
        """Each row with the rows of `other` that rank best. The search is exact, whichever the `mode`."""
        for name, choice, choices in ("mode", mode, _MODES), ("direction", direction, _DIRECTIONS):
            if checked_text(name, choice).lower() not in choices:
                raise frames.illegal_value(name, choice, " or ".join(choices))
        kind, count = _kind(joinType, _LATERAL_JOINS), checked_count("numResults", numResults)
        rank = syntax.Ordering(
            only_column(rankingExpression, "rankingExpression"), direction.lower() == "similarity", False
        )

        def nearest(left: Relation, right: Relation, context: Context) -> Query:
            plan, row = with_row_number(left.plan)
            right = Relation(right.plan, _apart(left.scope, right.scope, other._lineage, context))
            pairs = context.relation(queries.Join(given(Relation(plan, left.scope)), given(right), kind))
            place = syntax.Over(syntax.Function("row_number", ()), syntax.Window((Given(row),), (rank,)))
            plan, [number] = computed([place], pairs, context)
            return queries.Where(given(Relation(plan, pairs.scope)), call("<=", Given(number), count)._expr)

        return self._with(other, nearest)

    def zip(self, other: Frame) -> Self:
        """The columns of two DataFrames that were selected from the same rows."""
        (plan, scope), (theirs, added) = self._relation, self._other(other)._relation
        values: list[Expr] = list(added.columns)
        base = plan
        while isinstance(base, nodes.Project):
            base = base.child
        while isinstance(theirs, nodes.Project):
            values, theirs = [value.substitute(theirs.definitions) for value in values], theirs.child
        if theirs is not base:
            raise frames.not_the_same_rows()
        columns = [Alias(value, column.renewed()) for value, column in zip(values, added.columns, strict=True)]
        both = nodes.Project(carrying(plan, set(reads_of(values))), (*passed(plan.output), *columns))
        entries = [entry.moved(column.attribute) for entry, column in zip(added.visible, columns, strict=True)]
        return self._derive(lambda _: Relation(both, Scope([*scope.entries, *entries])), other)

    def union(self, other: Frame) -> Self:
        """By position, and keeping duplicates."""
        return self._with(other, lambda left, right, _: queries.Union((given(left), given(right)), False), _flattened)

    unionAll = union

    def unionByName(self, other: Frame, allowMissingColumns: bool = False) -> Self:
        def united(left: Relation, right: Relation, context: Context) -> Query:
            binder = ExpressionBinder(context, Scope(), "SELECT")
            return queries.Union(tuple(map(given, aligned_by_name(left, right, allowMissingColumns, binder))), False)

        return self._with(other, united, _flattened)

    def intersect(self, other: Frame) -> Self:
        return self._with(other, lambda left, right, _: queries.Intersect(given(left), given(right)))

    def intersectAll(self, other: Frame) -> Self:
        return self._with(other, lambda left, right, _: queries.Intersect(given(left), given(right), distinct=False))

    def subtract(self, other: Frame) -> Self:
        return self._with(other, lambda left, right, _: queries.Except(given(left), given(right)))

    def exceptAll(self, other: Frame) -> Self:
        return self._with(other, lambda left, right, _: queries.Except(given(left), given(right), distinct=False))

    def _with(
        self,
        other: Frame,
        combine: Callable[[Relation, Relation, Context], Query],
        finish: Callable[[Relation], Relation] = lambda relation: relation,
    ) -> Self:
        def recipe(context: Context) -> Relation:
            left, right = self._relation_in(context), copy_of(other._relation_in(context))
            return finish(context.relation(combine(left, right, context)))

        return self._derive(recipe, self._other(other))

    def scalar(self) -> Column:
        """The value in its only row and column, as a subquery."""
        return Column(syntax.ScalarQuery(self._source))

    def exists(self) -> Column:
        """Whether it has a row, as a subquery."""
        return Column(syntax.Exists(self._source))


def _kind(how: str | None, kinds: Mapping[str, Kind]) -> Kind:
    name = "inner" if how is None else checked_text("how", how)
    if not (kind := kinds.get(name.lower().replace("_", ""))):
        raise frames.unknown_join(name, kinds)
    return kind


def _apart(left: Scope, right: Scope, lineage: Lineage, context: Context) -> Scope:
    """The right side of a join, with keys of its own for the columns that the left side has too."""
    if not (shared := {entry.key for entry in left.entries} & {entry.key for entry in right.entries}):
        return right
    makers = lineage.numbers() if FAIL_AMBIGUOUS_SELF_JOIN.read(context.conf) else frozenset()
    return Scope(_as_copy(entry, makers) if entry.key in shared else entry for entry in right.entries)


def _as_copy(entry: Entry, makers: frozenset[int]) -> Entry:
    return entry._replace(origin=0, copy_of=(*entry.copy_of, (entry.key, makers)))


def _only(condition: syntax.And) -> Expression:
    return condition if condition.terms[1:] else condition.terms[0]


def _across(condition: Expression, left: Scope, right: Scope) -> Expression:
    """As in Spark, `df.a == df.a` in a self-join compares the left side's column with the right side's."""
    match condition:
        case syntax.And(terms) | syntax.Or(terms):
            return condition.replace(terms=tuple([_across(term, left, right) for term in terms]))
        case syntax.Function(
            "=" | "<=>" | "!=", [syntax.Column([_], _, (_, key)) as column, syntax.Column([_], _, (_, other))]
        ):
            anywhere = column.replace(origin=(0, key))
            if key == other and (ours := left.locate(anywhere)) and (theirs := right.locate(anywhere)):
                return condition.replace(args=(Given(ours[0].attribute), Given(theirs[0].attribute)))
        case syntax.Function("not", [inner]):
            return condition.replace(args=(_across(inner, left, right),))
    return condition


def _flattened(union: Relation) -> Relation:
    """A chain of unions is one node."""
    plan = union.plan
    if isinstance(plan, nodes.Union) and isinstance(first := plan.inputs[0], nodes.Union):
        return Relation(plan.replace(inputs=first.inputs + plan.inputs[1:]), union.scope)
    return union
