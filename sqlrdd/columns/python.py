"""Between vectors and Python values, held as in a Literal."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from sqlrdd import datatypes as types
from sqlrdd.columns.arrow import full_dtype, nulls
from sqlrdd.datatypes import DataType
from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.memory import BOOL, INT128, narrowest
from sqlrdd.kernels.vector import Strings, Vector


def from_python(values: Sequence[Any], type: DataType) -> Vector:
    """Nested types have no such form, except for NULL."""
    present = [value is not None for value in values]
    if not any(present):
        return nulls(type, len(values))
    valid = None if all(present) else np.array(present, BOOL)
    if not type.fixed_width:
        return Vector(Strings.of([text.encode() if isinstance(text, str) else text or b"" for text in values]), valid)
    numbers = [0 if value is None else value for value in values]
    dtype = narrowest(min(numbers), max(numbers)) if type.bounds else full_dtype(type)
    if dtype == INT128:
        return Vector(np.frombuffer(b"".join(n.to_bytes(16, "little", signed=True) for n in numbers), INT128), valid)
    return Vector(np.array(numbers, dtype), valid)


def to_python(vector: Vector, type: DataType) -> list[Any]:
    vector = flat(vector)
    values: list[Any]
    if isinstance(vector.values, Strings):
        data = vector.values.data
        values = [data[start:end].tobytes() for start, end in pairwise(vector.values.offsets.tolist())]
    else:
        values = vector.values.tolist()
        if type.bounds and vector.values.dtype == INT128:
            values = [int.from_bytes(value, "little", signed=True) for value in values]
    if vector.valid is not None:
        values = [value if valid else None for value, valid in zip(values, vector.valid.tolist(), strict=True)]
    if type == types.STRING:
        return [None if value is None else value.decode(errors="replace") for value in values]
    return values
