"""The expressions that the Python API can say and SQL cannot, and how any expression is shown before it is bound."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.builtins.collections.parts import field_at, make_struct
from sqlrdd.builtins.collections.structs import position_of
from sqlrdd.builtins.text.values import write_value
from sqlrdd.datatypes import Struct
from sqlrdd.errors import AnalysisException, analysis, frames
from sqlrdd.plan.expressions import Attribute, Case, Expr, Literal
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression, QualifiedName

Spell = Callable[[Expression], str]

_PART = r"`(?:[^`]|``)*`|[^.`]+"


@lru_cache(4096)
def name_parts(name: str) -> QualifiedName:
    """Unlike in SQL, a part needs backquotes only if it has a dot or a backquote."""
    if name and not re.fullmatch(rf"({_PART})(\.({_PART}))*", name):
        raise frames.invalid_column_name(name)
    return tuple(part[1:-1].replace("``", "`") if part[0] == "`" else part for part in re.findall(_PART, name)) or ("",)


def reference(name: str) -> syntax.Column | syntax.Star:
    parts = name_parts(name)
    return syntax.Star(parts[:-1]) if name == "*" or name.endswith(".*") else syntax.Column(parts)


class Given(syntax.Custom):
    """An expression that is already bound, such as one of two columns with the same name."""

    value: Any

    def bind(self, binder: ExpressionBinder) -> Any:
        return self.value

    def spell(self, spell: Spell) -> str:
        return self.value.name if isinstance(self.value, Attribute) else "value"


class AllOf(syntax.Custom):
    """`df["*"]`. `spread` replaces it wherever a list of columns may be."""

    columns: tuple[Expression, ...]

    def bind(self, binder: ExpressionBinder) -> Expr:
        raise analysis.misplaced_star(None)

    def spell(self, spell: Spell) -> str:
        return "*"


def spread(nodes: Iterable[Expression]) -> tuple[Expression, ...]:
    return tuple([part for node in nodes for part in (node.columns if isinstance(node, AllOf) else [node])])


class Described(syntax.Named):
    """An alias with the metadata of a StructField, as JSON."""

    metadata: str


class Outer(syntax.Custom):
    """`column.outer()`: if its DataFrame lacks it, binding waits for an enclosing query."""

    child: Expression

    def bind(self, binder: ExpressionBinder) -> Expr:
        try:
            return binder.bind(self.child)
        except AnalysisException as error:
            if binder.context.outer or not is_unresolved(error):
                raise
            raise frames.outer_query_needed(column_text(self.child)) from None

    def spell(self, spell: Spell) -> str:
        return spell(self.child)


def is_unresolved(error: AnalysisException) -> bool:
    return error.condition.startswith(("UNRESOLVED_COLUMN", "MISSING_ATTRIBUTES"))


class ChangedField(syntax.Custom):
    """A struct with `value` at the end of `path`; with no value, without that field."""

    child: Expression
    path: QualifiedName
    value: Expression | None = None

    def bind(self, binder: ExpressionBinder) -> Expr:
        value = binder.bind(self.value) if self.value else None
        return self._changed(binder.bind(self.child), self.path, value, binder)

    def _changed(self, whole: Expr, path: QualifiedName, value: Expr | None, binder: ExpressionBinder) -> Expr:
        if not isinstance(whole.type, Struct):
            raise frames.not_a_struct(column_text(self.child), whole.type.sql)
        name, fields = path[0], whole.type.fields
        if path[1:]:
            value = self._changed(field_at(whole, position_of(whole.type, name)), path[1:], value, binder)
        members: dict[int, tuple[str, Expr]] = {at: (own.name, field_at(whole, at)) for at, own in enumerate(fields)}
        for at in [at for at, own in enumerate(fields) if own.name.lower() == name.lower()] or [len(fields)]:
            if value:
                members[at] = name, value
            else:
                members.pop(at, None)
        if not members:
            raise frames.dropping_every_field()
        return struct_like(whole, members.values(), binder)

    def spell(self, spell: Spell) -> str:
        return (
            f"update_fields({spell(self.child)}, {f'WithField({spell(self.value)})' if self.value else 'dropfield()'})"
        )


def struct_like(original: Expr, members: Iterable[tuple[str, Expr]], binder: ExpressionBinder) -> Expr:
    """A struct that is NULL wherever `original` is."""
    pairs = list(members)
    made = make_struct([name for name, _ in pairs], [member for _, member in pairs])
    return Case(((binder.call("isnull", original), Literal(None, made.type)),), made) if original.nullable else made


def column_text(node: Expression) -> str:
    def listed(nodes: Iterable[Expression]) -> str:
        return ", ".join(map(column_text, nodes))

    match node:
        case syntax.Column(name):
            return ".".join(f"`{part}`" if "." in part else part for part in name)
        case syntax.Star(qualifier):
            return ".".join([*qualifier, "*"])
        case syntax.Constant(value, type):
            return (
                "NULL" if value is None else repr(value) if isinstance(value, str) else write_value(value, type, "UTC")
            )
        case syntax.Named(child, name):
            return f"{column_text(child)} AS {name}"
        case syntax.PythonCall(_, args):
            return f"{node.python.name}({listed(args)})"
        case syntax.Function(name, args):
            return f"{name}({'DISTINCT ' * node.distinct}{listed(args)})"
        case syntax.And(terms) | syntax.Or(terms):
            return f"{'and' if isinstance(node, syntax.And) else 'or'}({listed(terms)})"
        case syntax.Cast(child, type, tolerant):
            return f"{'TRY_' * tolerant}CAST({column_text(child)} AS {type.sql})"
        case syntax.Ordering(child, descending, nulls_first):
            return f"{column_text(child)} {'DESC' if descending else 'ASC'} NULLS {'FIRST' if nulls_first else 'LAST'}"
        case syntax.Subscript(child, key):
            return f"{column_text(child)}[{column_text(key)}]"
        case syntax.InList(child, items):
            return f"in({listed([child, *items])})"
        case syntax.Case(branches, otherwise):
            cases = "".join(f" WHEN {column_text(test)} THEN {column_text(result)}" for test, result in branches)
            return f"CASE{cases}{f' ELSE {column_text(otherwise)}' if otherwise else ''} END"
        case syntax.Over(function):
            return f"{column_text(function)} OVER (...)"
        case syntax.Custom():
            return node.spell(column_text)
    return node.span.text[node.span.start : node.span.end] if node.span else f"{node.__class__.__name__.lower()}(...)"
