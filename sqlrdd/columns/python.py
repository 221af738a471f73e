"""Between vectors and Python values, held as in a Literal."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain, pairwise
from typing import Any

import numpy as np

from sqlrdd import datatypes as types
from sqlrdd.columns import nested
from sqlrdd.columns.arrow import full_dtype, nulls
from sqlrdd.datatypes import DataType
from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.memory import BOOL, INT128, narrowest
from sqlrdd.kernels.vector import Strings, Vector


def from_python(values: Sequence[Any], type: DataType) -> Vector:
    present = [value is not None for value in values]
    if not any(present):
        return nulls(type, len(values))
    valid = None if all(present) else np.array(present, BOOL)
    if isinstance(type, types.Struct):
        members = [[None if row is None else row[at] for row in values] for at in range(len(type.fields))]
        return nested.struct_of(list(map(from_python, members, types.parts_of(type))), len(values), valid, type)
    if isinstance(type, types.Array | types.Map):
        offsets = np.cumsum([0, *[len(items or ()) for items in values]])
        elements = from_python(list(chain.from_iterable(filter(None, values))), nested.element_type(type))
        return nested.array_of(offsets, elements, valid, type)
    if not type.fixed_width:
        texts = [text.encode(errors="surrogateescape") if isinstance(text, str) else text or b"" for text in values]
        return Vector(Strings.of(texts), valid)
    numbers = [0 if value is None else value for value in values] if valid is not None else values
    dtype = narrowest(min(numbers), max(numbers)) if type.bounds else full_dtype(type)
    if dtype == INT128:
        return Vector(np.frombuffer(b"".join(n.to_bytes(16, "little", signed=True) for n in numbers), INT128), valid)
    return Vector(np.array(numbers, dtype), valid)


def to_python(vector: Vector, type: DataType, errors: str = "surrogateescape") -> list[Any]:
    """By default, a string's bytes that are not UTF-8 survive the way back. With "replace", they can be printed."""
    vector = flat(vector)
    values: list[Any]
    if isinstance(type, types.Struct):
        members = [to_python(nested.member(vector, type, at), f.type, errors) for at, f in enumerate(type.fields)]
        values = list(zip(*members, strict=True)) if members else [()] * len(vector)
    elif isinstance(type, types.Array | types.Map):
        offsets, elements = nested.elements_of(vector, type)
        items = tuple(to_python(elements, nested.element_type(type), errors))
        values = [items[start:end] for start, end in pairwise(offsets.tolist())]
    elif isinstance(vector.values, Strings):
        values = _texts(vector.values, errors if type == types.STRING else None)
    else:
        values = vector.values.tolist()
        if type.bounds and vector.values.dtype == INT128:
            values = [int.from_bytes(value, "little", signed=True) for value in values]
    if vector.valid is not None:
        for row in np.flatnonzero(~vector.valid).tolist():
            values[row] = None
    return values


def _texts(strings: Strings, errors: str | None) -> list[Any]:
    first = strings.offsets[0]
    data, cuts = strings.data[first : strings.offsets[-1]].tobytes(), pairwise((strings.offsets - first).tolist())
    if errors and not data.isascii():
        return [data[start:end].decode(errors=errors) for start, end in cuts]
    whole = data.decode() if errors else data
    return [whole[start:end] for start, end in cuts]


def map_values(
    compute: Callable[..., Any], vectors: Sequence[Vector], given: Sequence[DataType], result: DataType
) -> Vector:
    """`compute` of each row that has no NULL. Rows that repeat are computed once."""
    if not any(isinstance(type, types.Floating | types.Nested) for type in given):  # To a cache, -0.0 is 0.0.
        compute = cache(compute)
    rows = zip(*map(to_python, vectors, given), strict=True)
    return from_python([None if None in row else compute(*row) for row in rows], result)
