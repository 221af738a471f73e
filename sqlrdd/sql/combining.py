"""The methods of DataFrame that take another: joins, set operations and subqueries."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Self

from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.scope import Context, Relation, Scope
from sqlrdd.errors import frames
from sqlrdd.plan import nodes
from sqlrdd.plan.nodes import Kind
from sqlrdd.settings.frames import FAIL_AMBIGUOUS_SELF_JOIN
from sqlrdd.sql.arguments import checked_text
from sqlrdd.sql.column import Column, only_column
from sqlrdd.sql.conforming import aligned_by_name
from sqlrdd.sql.frame import Frame, copy_of, given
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


class Combining(Frame):
    def join(self, other: Frame, on: Any = None, how: str | None = None) -> Self:
        """`on` is a condition or a name that both sides have, or a list of either."""
        kind, lineage = _kind(how, _JOINS), self._other(other)._lineage
        terms = [] if on is None else list(on) if isinstance(on, list | tuple) else [on]
        using = tuple(terms) if all(isinstance(term, str) for term in terms) else ()
        condition = None if using or not terms else syntax.And(tuple([only_column(term, "on") for term in terms]))

        def joined(left: Relation, right: Relation, context: Context) -> Query:
            keys = {entry.key for entry in left.scope.entries}
            if not (shared := keys.intersection([entry.key for entry in right.scope.entries])):
                return queries.Join(given(left), given(right), kind, condition and _only(condition), using)
            makers = lineage.numbers() if FAIL_AMBIGUOUS_SELF_JOIN.read(context.conf) else frozenset([-1])
            marked = Scope(e._replace(copy_in=makers) if e.key in shared else e for e in right.scope.entries)
            across = condition and _across(_only(condition), left.scope, right.scope)
            return queries.Join(given(left), given(Relation(right.plan, marked)), kind, across, using)

        return self._with(other, joined)

    def crossJoin(self, other: Frame) -> Self:
        return self.join(other)

    def lateralJoin(self, other: Frame, on: Column | None = None, how: str | None = None) -> Self:
        """`other` may read this DataFrame's columns, as `col("a").outer()`."""
        kind, condition = _kind(how, _LATERAL_JOINS), None if on is None else only_column(on, "on")
        join = queries.Join(self._source, self._other(other)._source, kind, condition, lateral=True)
        return self._derive(lambda context: context.relation(join), other)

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
