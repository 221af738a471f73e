"""Checks and casts the arguments of functions of collections, which Spark coerces less freely than most."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.coercion import common_type, same_shape
from sqlrdd.builtins.registry import Rules
from sqlrdd.datatypes import (
    BINARY,
    NULL,
    STRING,
    Array,
    DataType,
    Decimal,
    Integral,
    Map,
    Nested,
    is_orderable,
    parts_of,
    with_parts,
)
from sqlrdd.errors import evaluation, nested
from sqlrdd.kernels import memory
from sqlrdd.kernels.gather import flat, stored_as
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Expr, Mode


def element_of(function: str, array: Expr) -> DataType:
    """The type of the elements of an argument that must be an array."""
    if not isinstance(array.type, Array):
        raise evaluation.wrong_argument_type(function, "an ARRAY", array.type.sql)
    return array.type.element


def an_array(function: str, array: Expr, rules: Rules) -> Expr:
    """For the functions that take a bare NULL as an array."""
    array = cast(array, Array(NULL), rules) if array.type == NULL else array
    element_of(function, array)
    return array


def map_type(function: str, map: Expr) -> Map:
    if not isinstance(map.type, Map):
        raise evaluation.wrong_argument_type(function, "a MAP", map.type.sql)
    return map.type


def a_map(function: str, map: Expr, rules: Rules) -> Expr:
    map = cast(map, Map(NULL, NULL), rules) if map.type == NULL else map
    map_type(function, map)
    return map


def orderable(function: str, type: DataType) -> DataType:
    if not is_orderable(type):
        raise nested.not_orderable(function, type.sql)
    return type


def widest(a: DataType, b: DataType, rules: Rules) -> DataType | None:
    """The type in which both meet, without reading strings."""
    return common_type([a, b], replace(rules, mode=Mode.LEGACY), reading_text=False)


def tightest(a: DataType, b: DataType, rules: Rules) -> DataType | None:
    """As `widest`, but a decimal meets only itself and the integers that it holds."""
    if isinstance(a, Nested) and isinstance(b, Nested) and same_shape(a, b):
        parts = [tightest(ours, theirs, rules) for ours, theirs in zip(parts_of(a), parts_of(b), strict=True)]
        return with_parts(a, [part for part in parts if part]) if all(parts) else None
    common = widest(a, b, rules)
    if a == b or NULL in (a, b) or not any(isinstance(type, Decimal) for type in (a, b)):
        return common
    return common if common in (a, b) and (isinstance(a, Integral) or isinstance(b, Integral)) else None


def with_item(function: str, collection: Expr, item: Expr, rules: Rules, wide: bool = False) -> tuple[Expr, Expr]:
    """An array and what is to be an element of it, or a map and a key, cast to suit each other."""
    first, *rest = parts_of(collection.type)
    if not (common := (widest if wide else tightest)(first, item.type, rules)):
        raise nested.item_type_differs(function, collection.type.sql, item.type.sql)
    return cast(collection, with_parts(collection.type, [common, *rest]), rules), cast(item, common, rules)


def integers(vector: Vector) -> memory.Array:
    """A vector of integers as 64-bit ones, with 0 for NULL."""
    vector = flat(vector)
    values = stored_as(vector.values, memory.INT64)
    return values if vector.valid is None else np.where(vector.valid, values, 0)


def exactly(function: str, argument: Expr, type: DataType, rules: Rules) -> Expr:
    """An argument that is not cast to `type`, unless it is a bare NULL."""
    if argument.type not in (type, NULL):
        raise evaluation.wrong_argument_type(function, type.sql, argument.type.sql)
    return cast(argument, type, rules)


def common_key(function: str, maps: Sequence[Expr], rules: Rules) -> DataType:
    """Strings are not read as other types: a key must not become NULL."""
    keys = dict.fromkeys(map_type(function, map).key for map in maps)
    if not (key := common_type(keys, rules)) or (STRING in keys and key not in (STRING, BINARY)):
        raise evaluation.types_differ(function, [map.type.sql for map in maps])
    return key
