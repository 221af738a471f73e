"""Binds SELECT, with its WHERE, GROUP BY, HAVING and ORDER BY."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlrdd.binder.expressions import ExpressionBinder, GroupingBits, check_comparable
from sqlrdd.binder.grouping import Grouping
from sqlrdd.binder.names import column_name
from sqlrdd.binder.scope import Context, Entry, Relation, Scope, folded
from sqlrdd.datatypes import INT
from sqlrdd.errors import analysis
from sqlrdd.errors.span import Span
from sqlrdd.plan.expressions import Alias, Attribute, Expr, Ids, Reduce, SortKey, passed, reads_of
from sqlrdd.plan.nodes import Filter, Plan, Project, Sort, distinct
from sqlrdd.settings.sql import GROUP_BY_ALIASES, GROUP_BY_ORDINAL, ORDER_BY_ORDINAL
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression
from sqlrdd.syntax.expressions import Ordering
from sqlrdd.syntax.queries import GroupBy, Select


class _Item(NamedTuple):
    """One selected column. `entry` is how ORDER BY knows it."""

    expr: Expr
    entry: Entry
    span: Span | None


class _HavingBinder(ExpressionBinder):
    """A name is a column of FROM if that is grouped by, and otherwise first an alias."""

    grouped: Ids = frozenset()

    def column(self, node: syntax.Column) -> Expr:
        grouped = Scope(entry for entry in self.scope.entries if entry.attribute.id in self.grouped)
        if not self.inside_aggregate and (found := grouped.find(node.name, node.span)):
            return found.attribute
        return self.alias(node) or super().column(node)


class _OrderBinder(ExpressionBinder):
    """A name is first a selected column."""

    def __init__(self, context: Context, scope: Scope, items: Sequence[_Item], grouped: bool) -> None:
        super().__init__(context, scope, None if grouped else "ORDER BY without GROUP BY")
        self._selected = Scope(item.entry for item in items)
        self._meanings = {item.entry.attribute: item.expr for item in items}

    def column(self, node: syntax.Column) -> Expr:
        if not self.inside_aggregate and (found := self._selected.find(node.name, node.span)):
            return self._meanings[found.attribute]
        return super().column(node)


def _aggregates(expr: Expr) -> bool:
    return any(isinstance(part, Reduce | GroupingBits) for part in expr.walk())


def _is_all(nodes: Sequence[Expression], scope: Scope) -> bool:
    """Whether this is the ALL of GROUP BY ALL or ORDER BY ALL, and not a column of that name."""
    match nodes:
        case [syntax.Column(name)]:
            return folded(name) == ("all",) and not scope.find(name, None)
    return False


def _at_position(node: Expression, items: Sequence[_Item], clause: str) -> Expr | None:
    if not isinstance(node, syntax.Constant) or node.type != INT or node.value is None:
        return None
    if not 1 <= node.value <= len(items):
        raise analysis.position_out_of_range(clause, node.value, len(items), node.span)
    return items[int(node.value) - 1].expr


def bind_select(node: Select, source: Relation, ordering: Sequence[Ordering], context: Context) -> Relation:
    plan, scope = source
    if node.where:
        plan = Filter(plan, ExpressionBinder(context, scope, "WHERE").condition(node.where, "WHERE"))
    binder = ExpressionBinder(context, scope)
    items = list(_items(node.items, binder))
    grouped = bool(node.group_by or node.having or binder.aggregates)
    keys = _sort_keys(ordering, _OrderBinder(context, scope, items, grouped), items)
    exprs = [item.expr for item in items]

    if grouped:
        group_keys, sets = _group_keys(node.group_by, items, binder) if node.group_by else ([], None)
        grouping = Grouping(plan, group_keys, sets, context.rules)
        exprs = [grouping.lift(item.expr, item.span) for item in items]
        keys = [(key.replace(child=grouping.lift(key.child, span)), span) for key, span in keys]
        having = node.having and grouping.lift(_having(node.having, group_keys, items, binder), node.having.span)
        plan = Filter(grouping.plan(), having) if having else grouping.plan()

    columns = _columns(exprs, items, plan.ids)
    plan = _sorted_distinct(plan, columns, keys, node.span) if node.distinct else _sorted(plan, columns, keys)
    pairs = zip(columns, items, strict=True)
    return Relation(plan, Scope([Entry(column.attribute, item.entry.qualifier) for column, item in pairs]))


def _items(nodes: Sequence[Expression], binder: ExpressionBinder) -> Iterator[_Item]:
    for node in nodes:
        if isinstance(node, syntax.Star):
            outer = node.qualifier and not any(e.answers_to(folded(node.qualifier)) for e in binder.scope.entries)
            scope = binder.context.outer if outer and binder.context.outer.entries else binder.scope
            yield from (_Item(entry.attribute, entry, node.span) for entry in scope.expand(node))
            continue
        expr, name = binder.bind(node), column_name(node, binder.rules)
        if isinstance(node, syntax.Column) and (entry := binder.scope.find(node.name, node.span)):
            yield _Item(expr, Entry(entry.attribute.replace(name=name), entry.qualifier), node.span)
            continue
        yield _Item(expr, Entry(Attribute.new(name, expr.type)), node.span)
        if isinstance(node, syntax.Named):
            binder.aliases.setdefault(name.lower(), []).append(expr)


def _columns(exprs: Sequence[Expr], items: Sequence[_Item], available: Ids) -> tuple[Alias, ...]:
    """A column that is selected as it is keeps its id, the first time."""
    columns, unused = [], set(available)
    for expr, item in zip(exprs, items, strict=True):
        attribute = item.entry.attribute
        if expr == attribute and attribute.id in unused:
            unused.remove(attribute.id)
            columns.append(Alias(expr, attribute))
        else:
            columns.append(Alias.new(expr, attribute.name))
    return tuple(columns)


def _group_keys(
    node: GroupBy, items: Sequence[_Item], selecting: ExpressionBinder
) -> tuple[list[Expr], list[list[Expr]] | None]:
    context = selecting.context
    if node.sets is None and _is_all(node.keys, selecting.scope) and "all" not in selecting.aliases:
        return [item.expr for item in items if not _aggregates(item.expr)], None
    binder = ExpressionBinder(context, selecting.scope, "GROUP BY")
    if GROUP_BY_ALIASES.read(context.conf):
        binder.aliases = {name: meanings[:1] for name, meanings in selecting.aliases.items()}
    positional, bound = GROUP_BY_ORDINAL.read(context.conf), {}

    def bind(key: Expression) -> Expr:
        if key not in bound:
            bound[key] = expr = (_at_position(key, items, "GROUP BY") if positional else None) or binder.bind(key)
            if _aggregates(expr):
                raise analysis.misplaced_aggregate("GROUP BY", key.span)
            check_comparable(expr.type, "GROUP BY", key.span)
        return bound[key]

    keys = list(map(bind, node.keys))
    sets = node.sets and [list(map(bind, chosen)) for chosen in node.sets]
    if not set(bound.values()) <= set(keys):
        raise analysis.unlisted_grouping_key(node.span)
    return keys, sets or None


def _having(node: Expression, keys: Sequence[Expr], items: Sequence[_Item], selecting: ExpressionBinder) -> Expr:
    binder = _HavingBinder(selecting.context, selecting.scope)
    binder.grouped = reads_of(key for key in keys if isinstance(key, Attribute))
    for name, expr in dict.fromkeys((item.entry.attribute.name.lower(), item.expr) for item in items):
        binder.aliases.setdefault(name, []).append(expr)
    return binder.condition(node, "HAVING")


_PlacedKeys = list[tuple[SortKey, Span | None]]


def _sort_keys(ordering: Sequence[Ordering], binder: ExpressionBinder, items: Sequence[_Item]) -> _PlacedKeys:
    if not ordering:
        return []
    children = [order.child for order in ordering]
    if _is_all(children, binder.scope) and _is_all(children, Scope(item.entry for item in items)):
        pairs = [(item.expr, ordering[0]) for item in items]
    else:
        positional = ORDER_BY_ORDINAL.read(binder.context.conf)
        pairs = [
            ((_at_position(order.child, items, "ORDER BY") if positional else None) or binder.bind(order.child), order)
            for order in ordering
        ]
    for expr, order in pairs:
        check_comparable(expr.type, "ORDER BY", order.span)
    return [(SortKey(expr, order.descending, order.nulls_first), order.span) for expr, order in pairs]


def _sorted(plan: Plan, columns: tuple[Alias, ...], keys: _PlacedKeys) -> Plan:
    """A key that is not selected is computed beside the columns, and dropped after the sort."""
    if not keys:
        return Project(plan, columns)
    known = {column.child: column for column in reversed(columns)}
    hidden = {key.child: Alias.new(key.child, "sort_key") for key, _ in keys if key.child not in known}
    order = tuple([key.replace(child=(known.get(key.child) or hidden[key.child]).attribute) for key, _ in keys])
    plan = Sort(Project(plan, (*columns, *hidden.values())), order)
    return Project(plan, passed(column.attribute for column in columns)) if hidden else plan


def _sorted_distinct(plan: Plan, columns: tuple[Alias, ...], keys: _PlacedKeys, span: Span | None) -> Plan:
    known = {column.child: column.attribute for column in columns}

    def from_selected(expr: Expr) -> Expr:
        return known.get(expr) or expr.map_children(from_selected)

    for column in columns:
        check_comparable(column.type, "DISTINCT", span)
    result = distinct(Project(plan, columns))
    keys = [(key.replace(child=from_selected(key.child)), place) for key, place in keys]
    for key, place in keys:
        if key.reads & plan.ids - result.ids:
            raise analysis.sorted_by_unselected(place)
    return _sorted(result, passed(result.output), keys) if keys else result
