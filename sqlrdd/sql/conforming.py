"""Matches columns and fields by name, for `unionByName` and `to`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.scope import Entry, Relation, Scope
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.collections.parts import each, field_at
from sqlrdd.datatypes import DATETIMES, NULL, STRING, Array, DataType, Field, Nested, Numeric, Struct
from sqlrdd.engine.names import require_distinct
from sqlrdd.errors import analysis, frames
from sqlrdd.plan.expressions import Alias, Expr, Literal
from sqlrdd.plan.nodes import Project
from sqlrdd.sql.syntax import struct_like


def aligned_by_name(left: Relation, right: Relation, filling: bool, binder: ExpressionBinder) -> list[Relation]:
    """Both sides with the same columns and fields in the same order. If `filling`, what one lacks is NULL there."""
    ours, theirs = ([Field(c.name, c.type, c.nullable) for c in side.scope.columns] for side in (left, right))
    require_distinct(field.name for field in ours)
    require_distinct(field.name for field in theirs)
    if not filling and len(ours) != len(theirs) and {f.name.lower() for f in ours} < {f.name.lower() for f in theirs}:
        raise analysis.column_counts_differ("UNION", len(ours), len(theirs), None)
    wanted = _merged_fields(ours, theirs, filling)
    return [conformed(side, wanted, binder, casting=False) for side in (left, right)]


def _merged_fields(ours: Sequence[Field], theirs: Sequence[Field], filling: bool) -> list[Field]:
    others, merged = {field.name.lower(): field for field in theirs}, []
    for field in ours:
        if not (other := others.pop(field.name.lower(), None)) and not filling:
            raise frames.missing_from_union(field.name, [field.name for field in theirs])
        merged.append(Field(field.name, _merged(field.type, other.type, filling) if other else field.type))
    if others and not filling:
        raise frames.missing_from_union(next(iter(others.values())).name, [field.name for field in ours])
    return merged + [replace(field, nullable=True) for field in others.values()]


def _merged(ours: DataType, theirs: DataType, filling: bool) -> DataType:
    if isinstance(ours, Struct) and isinstance(theirs, Struct):
        return Struct(tuple(_merged_fields(ours.fields, theirs.fields, filling)))
    if isinstance(ours, Array) and isinstance(theirs, Array):
        return Array(_merged(ours.element, theirs.element, filling))
    return ours


def conformed(source: Relation, wanted: Sequence[Field], binder: ExpressionBinder, casting: bool) -> Relation:
    """The columns that `wanted` names. Unless `casting`, plain values keep their types."""
    columns, entries = [], []
    for field in wanted:
        entry = found[0] if (found := source.scope.find((field.name,), None)) else None
        value = _value(entry and entry.attribute, field, binder, casting)
        if entry and value is entry.attribute:
            entries.append(entry._replace(attribute=entry.attribute.replace(name=field.name)))
        else:
            entries.append(Entry(Alias.new(value, field.name).attribute))
        columns.append(Alias(value, entries[-1].attribute))
    unchanged = [entry.attribute for entry in entries] == list(source.plan.output)
    return Relation(source.plan if unchanged else Project(source.plan, tuple(columns)), Scope(entries))


def _value(value: Expr | None, wanted: Field, binder: ExpressionBinder, casting: bool) -> Expr:
    if not wanted.nullable and (value is None or value.nullable):
        raise frames.nullable_for_required(wanted.name)
    return Literal(None, wanted.type) if value is None else _shaped(value, wanted.name, wanted.type, binder, casting)


def _shaped(value: Expr, name: str, type: DataType, binder: ExpressionBinder, casting: bool) -> Expr:
    if value.type == type:
        return value
    if isinstance(value.type, Struct) and isinstance(type, Struct):
        own = {field.name.lower(): (field_at(value, at), field) for at, field in enumerate(value.type.fields)}
        members = []
        for field in type.fields:
            member, found = own.get(field.name.lower(), (None, None))
            required = replace(field, nullable=field.nullable or bool(found and not found.nullable))
            members.append((field.name, _value(member, required, binder, casting)))
        return struct_like(value, members, binder)
    if isinstance(value.type, Array) and isinstance(type, Array) and isinstance(type.element, Struct | Array):
        return each(value, lambda element: _shaped(element, name, type.element, binder, casting))
    if not casting:
        return value
    if not _can_store(value.type, type):
        raise frames.cannot_become(name, value.type.sql, type.sql)
    return cast(value, type, binder.rules)


def _can_store(source: DataType, target: DataType) -> bool:
    if isinstance(source, Nested) or isinstance(target, Nested):
        return source == NULL or type(source) is type(target)
    numbers = isinstance(source, Numeric) and isinstance(target, Numeric)
    return source == NULL or target == STRING or numbers or (source in DATETIMES and target in DATETIMES)
