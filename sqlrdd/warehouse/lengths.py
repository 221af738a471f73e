"""Keeps strings to the lengths of CHAR and VARCHAR columns."""

from __future__ import annotations

import pyarrow.compute as pc

from sqlrdd import datatypes as types
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.catalog.lengths import Limited, unlimited
from sqlrdd.columns import nested
from sqlrdd.columns.arrow import from_arrow, to_arrow
from sqlrdd.datatypes import STRING, DataType
from sqlrdd.errors import storage as errors
from sqlrdd.kernels.gather import flat, validity
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr


def fitted(vector: Vector, declared: DataType, column: str | None = None) -> Vector:
    """With each CHAR padded. If it is for writing to a `column`, only spaces may exceed a length, and they are cut."""
    if (type := unlimited(declared)) == declared:
        return vector
    if isinstance(declared, Limited):
        texts = to_arrow(vector, STRING)
        if column and (pc.max(pc.utf8_length(texts)).as_py() or 0) > declared.length:
            if pc.max(pc.utf8_length(pc.utf8_rtrim(texts, " "))).as_py() > declared.length:
                raise errors.too_long(column, declared.sql)
            texts = pc.utf8_slice_codeunits(texts, 0, declared.length)
        return from_arrow(pc.utf8_rpad(texts, declared.length) if declared.padded else texts, STRING)
    vector = flat(vector)
    if isinstance(declared, types.Struct):
        members = [fitted(nested.member(vector, type, at), f.type, column) for at, f in enumerate(declared.fields)]
        return nested.struct_of(members, len(vector), validity(vector), type)
    offsets, elements = nested.elements_of(vector, type)
    return nested.array_of(offsets, fitted(elements, nested.element_type(declared), column), validity(vector), type)


@on_vectors("fit", fallible=True)
def _fit(call: Call, length: int, vector: Vector) -> Vector:
    return fitted(vector, *call.options)


def fit(expr: Expr, declared: DataType, column: str | None = None) -> Expr:
    return Call(_fit, (expr,), expr.type, options=(declared, column))
