"""Casts from one nested type to another, part by part."""

from __future__ import annotations

from collections.abc import Callable

from sqlrdd.builtins.collections.parts import each, field_at, make_entry, map_of, repacked
from sqlrdd.builtins.registry import Rules
from sqlrdd.datatypes import Array, DataType, Map, Struct, parts_of
from sqlrdd.errors import AnalysisException, evaluation
from sqlrdd.plan.expressions import Call, Expr, Literal, Mode
from sqlrdd.plan.lambdas import let

Cast = Callable[[Expr, DataType, Rules], Expr]


def cast_nested(expr: Expr, type: DataType, rules: Rules, cast: Cast) -> Expr:
    """`cast` is for the parts. Fields are matched by position."""
    try:
        result = _cast(expr, type, rules, cast)
    except AnalysisException:
        result = None
    if result is None:
        raise evaluation.cannot_cast(expr.type.sql, type.sql)
    if isinstance(expr, Literal) and expr.value in (None, ()):
        return Literal(expr.value, type)
    return result


def _cast(expr: Expr, type: DataType, rules: Rules, cast: Cast) -> Expr | None:
    def members(struct: Expr) -> list[Expr]:
        return [cast(field_at(struct, at), part, rules) for at, part in enumerate(parts_of(type))]

    match expr.type, type:
        case Array(), Array(element):
            return each(expr, lambda item: cast(item, element, rules))
        case Map(old_key, _), Map(new_key, _) if not _may_become_null(cast(Literal(0, old_key), new_key, rules)):
            return map_of(each(expr, lambda entry: make_entry(*members(entry))))
        case Struct(old), Struct(new) if len(old) == len(new):
            return let([expr], lambda struct: Call(repacked, (struct, *members(struct)), type))
    return None


def _may_become_null(key: Expr) -> bool:
    return isinstance(key, Call) and key.mode is not Mode.ANSI and key.nullable
