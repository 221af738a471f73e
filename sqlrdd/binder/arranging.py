"""Binds what decides where a SELECT's rows go: ORDER BY, SORT BY, DISTRIBUTE BY and the hints that repartition."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sqlrdd.binder.calls import check_comparable, sort_key
from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.scope import Item, Scope, folded
from sqlrdd.datatypes import INT, Integral
from sqlrdd.errors import AnalysisException, analysis
from sqlrdd.errors.span import Span
from sqlrdd.plan.expressions import Alias, Expr, SortKey, passed
from sqlrdd.plan.nodes import Plan, Project, Repartition, Sort, distinct
from sqlrdd.settings.sql import ORDER_BY_ORDINAL
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression
from sqlrdd.syntax.queries import Arrange

_REPARTITIONING = ("coalesce", "repartition", "repartition_by_range", "rebalance")
"""Other hints choose among plans with the same answer and files, which is left to the optimizer."""


def is_all(nodes: Sequence[Expression], scope: Scope) -> bool:
    """Whether this is the ALL of GROUP BY ALL or ORDER BY ALL, and not a column of that name."""
    match nodes:
        case [syntax.Column(name)]:
            return folded(name) == ("all",) and not scope.find(name, None)
    return False


def at_position(node: Expression, items: Sequence[Item], clause: str) -> Expr | None:
    if not isinstance(node, syntax.Constant) or node.type != INT or node.value is None:
        return None
    if clause == "GROUP BY" and any(isinstance(item.node, syntax.Star) for item in items):
        raise analysis.position_among_stars(node.span)
    if not 1 <= node.value <= len(items):
        raise analysis.position_out_of_range(clause, node.value, len(items), node.span)
    return items[int(node.value) - 1].expr


class _SelectedFirst(ExpressionBinder):
    """A name is a selected column, unless it could be several of them."""

    def __init__(self, source: ExpressionBinder, items: Sequence[Item]) -> None:
        super().__init__(source.context, source.scope, source.clause)
        self.allows_aggregates = source.allows_aggregates
        self.selected = Scope(item.entry for item in items)
        self._meanings = {item.entry.attribute.id: item.expr for item in items}

    def own_column(self, node: syntax.Column) -> Expr | None:
        if self.inside_aggregate:
            return super().own_column(node)
        try:
            found = self.in_scope(node, self.selected)
        except AnalysisException:
            if found := super().own_column(node):
                return found
            raise
        return found.substitute(self._meanings) if found else super().own_column(node)


class Arrangement:
    """Its keys are expressions over the same rows as the selected ones, so they need not be selected."""

    def __init__(
        self,
        node: Arrange | None,
        hints: Sequence[syntax.Function],
        items: Sequence[Item],
        source: ExpressionBinder,
    ) -> None:
        self._node, self._order, self._moves = node, list[SortKey](), list[tuple[list[Expr], int | None, str]]()
        self.aggregates = 0
        if not node and not hints:
            return
        binder = _SelectedFirst(source, items)
        for hint in reversed(hints):
            if hint.name in _REPARTITIONING:
                self._hint(hint, binder)
        if node and node.distribution:
            self._moves.append((list(map(binder.bind, node.distribution)), None, "repartition"))
        if node:
            self._order = self._sort_keys(node.order, binder, items)
        self.aggregates = binder.aggregates
        if binder.outer_columns:
            raise analysis.misplaced_correlation("CORRELATED_REFERENCE", binder.outer_columns[0])

    def _hint(self, hint: syntax.Function, binder: ExpressionBinder) -> None:
        match hint.args:
            case [syntax.Constant(int(number), Integral()), *columns]:
                count: int | None = number
            case [*columns]:
                count = None
        if (
            (count is not None and count < 1)
            or not all(isinstance(column, syntax.Column) for column in columns)
            or (hint.name == "coalesce" and (columns or not count))
            or (hint.name == "repartition_by_range" and not columns)
        ):
            raise analysis.invalid_hint(hint.name, hint.span)
        self._moves.append((list(map(binder.bind, columns)), count, hint.name))

    def _sort_keys(
        self, order: Sequence[syntax.Ordering], binder: _SelectedFirst, items: Sequence[Item]
    ) -> list[SortKey]:
        written = [key.child for key in order]
        if is_all(written, binder.selected) and is_all(written, binder.scope):
            return [sort_key(order[0], item.expr) for item in items]
        positional = ORDER_BY_ORDINAL.read(binder.context.conf)
        return [
            sort_key(key, (at_position(key.child, items, "ORDER BY") if positional else None) or binder.bind(key.child))
            for key in order
        ]

    def change(self, change: Callable[[Expr, Span | None], Expr]) -> None:
        span = self._node.order[0].span if self._node and self._node.order else None
        self._order = [key.replace(child=change(key.child, span)) for key in self._order]
        self._moves = [([change(key, span) for key in keys], count, way) for keys, count, way in self._moves]

    def of(self, plan: Plan, columns: tuple[Alias, ...]) -> Plan:
        """A key that is not selected is computed beside the columns, and dropped afterwards."""
        if not self._order and not self._moves:
            return Project(plan, columns)
        known, hidden = {column.child: column for column in reversed(columns)}, dict[Expr, Alias]()
        self.change(lambda key, _: (known.get(key) or hidden.setdefault(key, Alias.new(key, "sort_key"))).attribute)
        plan = Project(plan, (*columns, *hidden.values()))
        for keys, count, way in self._moves:
            if way == "repartition_by_range":
                plan = Sort(plan, tuple(SortKey(key, False, True) for key in keys), ranges=count)
            else:
                plan = Repartition(plan, tuple(keys), count, shuffle=way != "coalesce")
        if self._node and self._order:
            plan = Sort(plan, tuple(self._order), self._node.within_partitions)
        return Project(plan, passed(column.attribute for column in columns)) if hidden else plan

    def of_distinct(self, plan: Plan, columns: tuple[Alias, ...], span: Span | None) -> Plan:
        known = {column.child: column.attribute for column in columns}
        for column in columns:
            check_comparable(column.type, "DISTINCT", span)
        result = distinct(Project(plan, columns))

        def from_selected(expr: Expr) -> Expr:
            return known.get(expr) or expr.map_children(from_selected)

        self.change(lambda key, _: from_selected(key))
        return self.of(result, passed(result.output)) if self._order or self._moves else result
