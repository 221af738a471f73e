"""Binds SELECT, with its clauses from WHERE to ORDER BY."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sqlrdd.assumptions import only_for_now
from sqlrdd.binder import stars
from sqlrdd.binder.arranging import Arrangement, at_position, is_all
from sqlrdd.binder.clauses import bind_condition
from sqlrdd.binder.constants import aggregates, has_subquery
from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.generators import generated_items
from sqlrdd.binder.grouping import Grouping
from sqlrdd.binder.names import column_name
from sqlrdd.binder.scope import Context, Item, Relation, Scope, defining
from sqlrdd.binder.stages import Stages
from sqlrdd.binder.time_windows import with_time_window
from sqlrdd.builtins.forms import Generated
from sqlrdd.errors import analysis, usage
from sqlrdd.plan.expressions import Attribute, Expr
from sqlrdd.plan.nodes import Filter
from sqlrdd.settings.sql import GROUP_BY_ALIASES, GROUP_BY_ORDINAL
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression
from sqlrdd.syntax.queries import Arrange, GroupBy, Select


class _HavingBinder(ExpressionBinder):
    """A name is a column of FROM if that is grouped by, and otherwise first an alias."""

    grouped = Scope()

    def own_column(self, node: syntax.Column) -> Expr | None:
        grouped = None if self.inside_aggregate else self.in_scope(node, self.grouped)
        return grouped or self.alias(node) or super().own_column(node)


class _QualifyBinder(ExpressionBinder):
    def own_column(self, node: syntax.Column) -> Expr | None:
        column, alias = super().own_column(node), self.alias(node)
        if column and alias and column != alias:
            raise analysis.ambiguous_alias(node.name[0], node.span)
        return column or alias


def bind_where(condition: Expression, source: Relation, context: Context) -> Relation:
    bound, clause = bind_condition(condition, source.scope, context, "WHERE", "WHERE")
    return Relation(Filter(source.plan, bound, clause=clause), source.scope)


def bind_select(
    node: Select, source: Relation, context: Context, arrange: Arrange | None = None, clause: str = "SELECT"
) -> Relation:
    source = bind_where(node.where, source, context) if node.where else source
    node, (plan, scope) = with_time_window(node, source, context)
    binder = ExpressionBinder(context, scope, clause, stages := Stages())
    items = list(_selected(node.items, binder, stages))
    qualify = node.qualify and _qualify(node.qualify, binder, stages)
    grouped = bool(node.group_by or node.having or binder.aggregates)
    ordering = ExpressionBinder(context, Scope() if node.distinct else scope, "ORDER BY")
    ordering.allows_aggregates = grouped and not node.distinct and not stages.has_windows
    arrangement = Arrangement(arrange, node.hints, items, ordering)
    exprs = [item.expr for item in items]

    if grouped:
        keys, sets = _group_keys(node.group_by, items, binder, stages) if node.group_by else ([], None)
        if binder.outer_columns:
            raise analysis.misplaced_correlation("CORRELATED_REFERENCE", binder.outer_columns[0])
        grouping = Grouping(plan, keys, sets, context.rules)
        exprs = [grouping.lift(item.expr, item.node.span, selected=not stages) for item in items]
        selected = grouping.reductions
        having = node.having and grouping.lift(_having(node.having, keys, items, binder, stages), node.having.span)
        # Spark computes an aggregate for ORDER BY only where HAVING has needed none of its own.
        if arrange and arrangement.aggregates and grouping.reductions > selected:
            raise analysis.sorted_by_aggregate(arrange.order[0].span if arrange.order else None)
        qualify = qualify and grouping.lift(qualify, node.span)
        arrangement.change(grouping.lift)
        stages.change(lambda stage: grouping.lift(stage, node.span))
        plan = Filter(stages.over(grouping.plan(), having.reads), having) if having else grouping.plan()

    plan = Filter(stages.over(plan), qualify) if qualify else stages.over(plan)
    columns = defining(exprs, [item.entry.attribute for item in items], plan.ids)
    plan = arrangement.of_distinct(plan, columns, node.span) if node.distinct else arrangement.of(plan, columns)
    pairs = zip(columns, items, strict=True)
    return Relation(plan, Scope([item.entry.moved(column.attribute) for column, item in pairs]))


def _selected(nodes: Sequence[Expression], binder: ExpressionBinder, stages: Stages) -> Iterator[Item]:
    seen: set[tuple[int, str]] = set()
    for node in stars.with_patterns(nodes, binder):
        for item in stars.expand(node, binder) if isinstance(node, syntax.Star) else _items(node, binder, stages):
            if item.expr != item.entry.attribute:
                binder.aliases.setdefault(item.name.lower(), []).append(item.expr)
            identity = item.entry.attribute.id, item.name.lower()
            yield item._replace(entry=item.entry._replace(repeats=True)) if identity in seen else item
            seen.add(identity)


def _items(node: Expression, binder: ExpressionBinder, stages: Stages) -> list[Item]:
    alias_uses = binder.alias_uses
    expr = binder.bind(node.child if isinstance(node, syntax.Named | syntax.MultiNamed) else node, generating=True)
    if isinstance(expr, Generated):
        names = (node.name,) if isinstance(node, syntax.Named) else ()
        return generated_items(expr, node.names if isinstance(node, syntax.MultiNamed) else names, node, stages)
    if isinstance(node, syntax.MultiNamed):
        raise usage.aliases_without_generator(node.span)
    name = column_name(node, binder)
    if isinstance(node, syntax.Column) and (found := binder.scope.locate(node)) and not found[1]:
        entry = found[0]._replace(attribute=found[0].attribute.replace(name=name), hidden=False, repeats=False)
        return [Item(expr, entry, node)]
    if isinstance(node, syntax.Named) and not expr.deterministic:  # Wherever its alias is used, it is the same draw.
        expr = stages.column(expr, name)
    return [Item.new(expr, name, node)._replace(uses_alias=binder.alias_uses > alias_uses)]


def _group_keys(
    node: GroupBy, items: Sequence[Item], selecting: ExpressionBinder, stages: Stages
) -> tuple[list[Expr], list[list[Expr]] | None]:
    context = selecting.context
    binder = ExpressionBinder(context, selecting.scope, "GROUP BY")
    binder.outer_columns = selecting.outer_columns

    def checked(expr: Expr, written: Expression) -> Expr:
        if stages.makes_rows(expr):
            raise analysis.grouped_by_window(written.span)
        if aggregates(expr := stages.inlined(expr)):
            raise analysis.misplaced_aggregate("GROUP BY", written.span)
        return expr

    if node.sets is None and is_all(node.keys, selecting.scope) and "all" not in selecting.aliases:
        chosen = [item for item in items if not aggregates(stages.inlined(item.expr))]
        if lateral := next((item for item in chosen if item.uses_alias), None):
            raise analysis.misplaced_alias("GROUP_BY", lateral.node.span)
        return [checked(item.expr, item.node) for item in chosen], None
    if GROUP_BY_ALIASES.read(context.conf):
        binder.aliases = {item.name.lower(): [item.expr] for item in reversed(items) if not item.uses_alias}
    positional = GROUP_BY_ORDINAL.read(context.conf)
    # Bound again, a subquery would have new columns, and no longer equal the selected one.
    bound = {
        _unnamed(item.node): item.expr
        for item in items
        if context.subqueries and has_subquery(stages.inlined(item.expr))
    }
    if bound:  # Their literals would have to change alike.
        only_for_now()

    def bind(key: Expression) -> Expr:
        if key not in bound:
            bound[key] = (at_position(key, items, "GROUP BY") if positional else None) or binder.bind(key)
        return checked(bound[key], key)

    keys = list(map(bind, node.keys))
    return keys, [list(map(bind, members)) for members in node.sets] if node.sets else None


def _unnamed(node: Expression) -> Expression:
    return node.child if isinstance(node, syntax.Named) else node


def _having(
    node: Expression, keys: Sequence[Expr], items: Sequence[Item], selecting: ExpressionBinder, stages: Stages
) -> Expr:
    binder = _HavingBinder(selecting.context, selecting.scope, "HAVING", stages)
    grouped = {key for key in keys if isinstance(key, Attribute)}
    binder.grouped = Scope(entry for entry in selecting.scope.entries if entry.attribute in grouped)
    for name, expr in dict.fromkeys((item.name.lower(), item.expr) for item in items):
        binder.aliases.setdefault(name, []).append(expr)
    if stages.makes_rows(condition := binder.condition(node, "HAVING")):
        raise usage.misplaced_window("HAVING", node.span)
    return condition


def _qualify(node: Expression, selecting: ExpressionBinder, stages: Stages) -> Expr:
    binder = _QualifyBinder(selecting.context, selecting.scope, "QUALIFY", stages)
    binder.aliases = selecting.aliases
    condition = binder.condition(node, "QUALIFY")
    if not stages.has_windows:
        raise usage.qualify_without_window(node.span)
    selecting.aggregates += binder.aggregates
    return condition
