"""What `*` stands for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlrdd.binder.scope import Item, Scope, folded
from sqlrdd.builtins.collections.parts import field_at, make_struct
from sqlrdd.builtins.collections.structs import position_of
from sqlrdd.datatypes import Struct
from sqlrdd.errors import analysis
from sqlrdd.plan.expressions import Attribute, Expr
from sqlrdd.settings.sql import PATTERN_COLUMNS
from sqlrdd.syntax.base import Expression, QualifiedName
from sqlrdd.syntax.expressions import Column, Star

if TYPE_CHECKING:
    from sqlrdd.binder.expressions import ExpressionBinder


def with_patterns(nodes: Sequence[Expression], binder: ExpressionBinder) -> Sequence[Expression]:
    """In SELECT, and under a setting from Hive, a name in backquotes is a kind of `*`."""
    quoted = {at: node for at, node in enumerate(nodes) if isinstance(node, Column) and node.quoted}
    if not quoted or binder.clause != "SELECT" or not PATTERN_COLUMNS.read(binder.context.conf):
        return nodes
    patterns = {at: Star(node.name[:-1], (), node.name[-1], span=node.span) for at, node in quoted.items()}
    return [patterns.get(at, node) for at, node in enumerate(nodes)]


def expand(star: Star, binder: ExpressionBinder) -> list[Item]:
    items = _everything(star, binder)
    if star.pattern is not None:
        try:
            items = [item for item in items if re.fullmatch(star.pattern, item.name, re.IGNORECASE)]
        except re.error as error:
            raise analysis.invalid_column_pattern(error.msg, star.span) from None
    items = _without(items, star) if star.excluded else items
    binder.spellings[id(star)] = ", ".join([item.name for item in items])
    return items


def _everything(star: Star, binder: ExpressionBinder) -> list[Item]:
    qualifier, outer = folded(star.qualifier), binder.context.outer
    for scope in [binder.scope, *([outer.scope] if outer and qualifier else [])]:
        entries = [entry for entry in scope.entries if entry.answers_to(qualifier)]
        if entries or not qualifier:
            return [Item(entry.attribute, entry._replace(hidden=False), star) for entry in entries]
    if not (whole := binder.column(Column(star.qualifier, span=star.span))):
        raise analysis.unresolved_star(star.qualifier, star.span)
    if not isinstance(whole.type, Struct):
        raise analysis.has_no_fields(star.qualifier, whole.type.sql, star.span)
    return [Item.new(field_at(whole, at), field.name, star) for at, field in enumerate(whole.type.fields)]


def _without(items: list[Item], star: Star) -> list[Item]:
    scope, excluded = Scope(item.entry for item in items), dict[Attribute, list[QualifiedName]]()
    for column in star.excluded:
        if not (found := scope.find(column.name, column.span)):
            raise scope.unresolved(column.name, column.span)
        path, paths = folded(found[1]), excluded.setdefault(found[0].attribute, [])
        if any(path[: len(other)] == other[: len(path)] for other in paths):
            raise analysis.excluded_twice(column.name, column.span)
        paths.append(path)
    kept = [(item, excluded.get(item.entry.attribute)) for item in items]
    return [
        Item.new(_pruned(item.expr, item.name, paths, star), item.name, star) if paths else item
        for item, paths in kept
        if paths != [()]
    ]


def _pruned(whole: Expr, name: str, paths: Sequence[QualifiedName], star: Star) -> Expr:
    """A struct without the fields that `paths` lead to."""
    if not isinstance(whole.type, Struct):
        raise analysis.has_no_fields([name], whole.type.sql, star.span)
    inner: dict[int, list[QualifiedName]] = {}
    for path in paths:
        inner.setdefault(position_of(whole.type, path[0]), []).append(path[1:])
    kept = [(at, field.name) for at, field in enumerate(whole.type.fields) if inner.get(at) != [()]]
    members = [
        _pruned(field_at(whole, at), own, inner[at], star) if at in inner else field_at(whole, at) for at, own in kept
    ]
    return make_struct([own for _, own in kept], members)
