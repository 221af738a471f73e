"""Expressions that take nested values apart and put them together, for arguments that already have the right types."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from sqlrdd.builtins.operations import on_vectors
from sqlrdd.columns.arrow import nulls
from sqlrdd.columns.keys import comparable
from sqlrdd.columns.nested import Lists, Spans, element_type, member, offsets_of, struct_of
from sqlrdd.datatypes import BINARY, Array, DataType, Field, Map, Nested, Struct, parts_of
from sqlrdd.kernels.gather import validity
from sqlrdd.kernels.memory import INT32
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr, Literal
from sqlrdd.plan.lambdas import Lambda, Transform


def lists_of(call: Call, *arrays: Vector) -> list[Lists]:
    """The first arguments of a call, taken apart."""
    return [Lists.of(vector, arg.type) for vector, arg in zip(arrays, call.args, strict=False)]


def comparable_spans(arrays: Vector, type: DataType) -> Spans:
    spans = Spans.of(arrays, type)
    return spans._replace(elements=comparable(spans.elements, element_type(type)))


def comparable_lists(lists: Lists, type: DataType) -> Lists:
    return lists.holding(comparable(lists.elements, element_type(type)))


@on_vectors("order_key")
def encoded(call: Call, length: int, vector: Vector) -> Vector:
    return comparable(vector, call.args[0].type)


def order_key(expr: Expr) -> Expr:
    """For a nested value, a BINARY that is equal and ordered as it is. Any other value is its own key."""
    return Call(encoded, (expr,), BINARY) if isinstance(expr.type, Nested) else expr


@on_vectors("struct", strict=False, nullable=False)
def packed(call: Call, length: int, *members: Vector) -> Vector:
    return struct_of(members, length, None, call.type)


def make_struct(names: Sequence[str], members: Sequence[Expr]) -> Expr:
    type = Struct(tuple(Field(name, value.type, value.nullable) for name, value in zip(names, members, strict=True)))
    return _constant(members, type) or Call(packed, tuple(members), type)


@on_vectors("struct_like", strict=False)
def repacked(call: Call, length: int, original: Vector, *members: Vector) -> Vector:
    """NULL where `original` is."""
    return struct_of(members, length, validity(original), call.type)


@on_vectors("field", nullable=True)
def unpacked(call: Call, length: int, structs: Vector) -> Vector:
    return member(structs, call.args[0].type, call.options[0])


def field_at(struct: Expr, position: int) -> Expr:
    if isinstance(struct, Call) and struct.operation is packed:
        return struct.args[position]
    return Call(unpacked, (struct,), parts_of(struct.type)[position], options=(position,))


@on_vectors("array", strict=False, nullable=False)
def listed(call: Call, length: int, *elements: Vector) -> Vector:
    if not elements:
        return Lists(offsets_of(np.zeros(length, INT32)), nulls(element_type(call.type), 0)).vector(call.type)
    return Lists.of_columns(elements, length).vector(call.type)


def make_array(elements: Sequence[Expr], type: DataType) -> Expr:
    """`type` is that of each element."""
    return _constant(elements, Array(type)) or Call(listed, tuple(elements), Array(type))


def _constant(parts: Sequence[Expr], type: DataType) -> Expr | None:
    values = tuple(part.value for part in parts if isinstance(part, Literal))
    return Literal(values, type) if len(values) == len(parts) else None


@on_vectors("entries")
def relisted(call: Call, length: int, collections: Vector) -> Vector:
    """A map as the array of its entries, or back."""
    return lists_of(call, collections)[0].vector(call.type)


def entries_of(map: Expr) -> Expr:
    return Call(relisted, (map,), Array(element_type(map.type)))


def make_entry(key: Expr, value: Expr) -> Expr:
    return make_struct(["key", "value"], [key, value])


def map_of(entries: Expr) -> Expr:
    """The map of entries whose keys are known to be distinct, and not NULL."""
    return Call(relisted, (entries,), Map(*parts_of(element_type(entries.type))))


def each(collection: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """The array of what `change` makes of each element of an array, or each entry of a map."""
    return Transform(collection, Lambda.over([element_type(collection.type)], change))
