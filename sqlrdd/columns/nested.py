"""Takes arrays, maps and structs apart into vectors, and builds them from vectors.

A map is an array of (key, value) structs.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sqlrdd import datatypes as types
from sqlrdd.columns.arrow import arrow_type, bitmap, from_arrow, to_arrow
from sqlrdd.datatypes import DataType
from sqlrdd.kernels.gather import flat, take
from sqlrdd.kernels.memory import INT32, Array
from sqlrdd.kernels.vector import Vector


def element_type(type: DataType) -> DataType:
    if isinstance(type, types.Map):
        return types.Struct((types.Field("key", type.key, nullable=False), types.Field("value", type.value)))
    assert isinstance(type, types.Array)
    return type.element


def elements_of(arrays: Vector, type: DataType) -> tuple[Array, Vector]:
    """Row i has `elements[offsets[i]:offsets[i + 1]]`. The offsets start at 0, and a NULL has no elements."""
    array = flat(arrays).values
    if not len(array):
        return np.zeros(1, INT32), from_arrow(array.values[:0], element_type(type))
    offsets = np.frombuffer(array.buffers()[1], INT32, array.offset + len(array) + 1)[array.offset :]
    elements = from_arrow(array.values[offsets[0] : offsets[-1]], element_type(type))
    offsets = offsets - offsets[0]
    if array.null_count:
        valid, lengths = from_arrow(array, type).valid, np.diff(offsets)
        assert valid is not None
        if lengths[~valid].any():  # Arrow allows a NULL to cover elements.
            elements = take(elements, np.flatnonzero(np.repeat(valid, lengths)))
            offsets = offsets_of(lengths * valid)
    return offsets, elements


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def array_of(offsets: Array, elements: Vector, valid: Array | None, type: DataType) -> Vector:
    child = to_arrow(elements, element_type(type))
    if isinstance(type, types.Map):
        entries = pa.struct([arrow_type(type).key_field, arrow_type(type).item_field])
        child = pa.Array.from_buffers(entries, len(child), [None], children=[child.field(0), child.field(1)])
    buffers = [bitmap(valid), pa.py_buffer(offsets.astype(INT32))]
    return Vector(pa.Array.from_buffers(arrow_type(type), len(offsets) - 1, buffers, children=[child]), valid)


def member(structs: Vector, type: DataType, position: int) -> Vector:
    """One field, which is NULL where the struct is."""
    values = structs.values.flatten()[position] if structs.values.null_count else structs.values.field(position)
    stored = from_arrow(values, types.parts_of(type)[position])
    return stored if structs.rows is None else take(stored, structs.rows)


def struct_of(members: Sequence[Vector], length: int, valid: Array | None, type: DataType) -> Vector:
    children = list(map(to_arrow, members, types.parts_of(type)))
    return Vector(pa.Array.from_buffers(arrow_type(type), length, [bitmap(valid)], children=children), valid)
