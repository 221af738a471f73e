"""Whole vectors of arrays, maps and structs, as a cast spells them."""

from __future__ import annotations

from collections.abc import Callable

from sqlrdd.columns.nested import Lists, element_type, members_of, null_unless
from sqlrdd.columns.texts import Brackets, constant_texts, joined_columns, joined_lists, or_else
from sqlrdd.datatypes import Array, DataType, Struct, parts_of
from sqlrdd.kernels.gather import validity
from sqlrdd.kernels.vector import Vector

_BRACES = Brackets("{", "}")


def write_nested(vector: Vector, type: DataType, write: Callable[[Vector, DataType], Vector]) -> Vector:
    """`write` spells the parts."""

    def members(structs: Vector, type: DataType, separator: str, around: Brackets) -> Vector:
        texts = [or_else(part, "null") for part in map(write, members_of(structs, type), parts_of(type))]
        return joined_columns(texts, len(structs), [""] * len(texts), separator, around)

    if isinstance(type, Struct):
        return null_unless(members(vector, type, ", ", _BRACES), validity(vector))
    lists, item = Lists.of(vector, type), element_type(type)
    if isinstance(type, Array):
        texts, around = write(lists.elements, item), Brackets("[", "]")
    else:
        texts, around = members(lists.elements, item, " -> ", Brackets()), _BRACES
    return joined_lists(
        lists.holding(texts), constant_texts(", ", len(lists)), constant_texts("null", len(lists)), around
    )
