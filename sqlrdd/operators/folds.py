"""How each Fold combines two results, in a kernel. GROUP BY and windows share these."""

from __future__ import annotations

from typing import Any

import numpy as np

from sqlrdd.columns.arrow import full_dtype
from sqlrdd.columns.nested import member, members_of, struct_of
from sqlrdd.datatypes import MAX_PRECISION, DataType, Nested
from sqlrdd.kernels.gather import flat, validity
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.memory import INT8, INT128, Array, DType
from sqlrdd.kernels.values import Bool, Float, Ordered
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import MOMENTS, Fold, Reduce

_DIGITS = 1 - 10**MAX_PRECISION, 10**MAX_PRECISION - 1
_OVERFLOWED = 15 * 10 ** (MAX_PRECISION - 1)  # So far out that no number of 64-bit values brings it back.
CHOICES = Fold.MIN, Fold.MAX, Fold.FIRST, Fold.LAST, Fold.MIN_BY, Fold.MAX_BY


def result_dtype(reduction: Reduce) -> DType:
    return INT128 if reduction.fold is Fold.SUM and reduction.type.bounds else full_dtype(reduction.type)


def combined(fold: Fold, earlier: Any, later: Any) -> Any:
    """Of two fixed-width results."""
    match fold:
        case Fold.SUM if isinstance(later, Int) and later.bits > 64:
            total = earlier + later
            overflows = total.outside(*_DIGITS) | earlier.outside(*_DIGITS) | later.outside(*_DIGITS)
            return overflows.choose(Int.constant(later.code, _OVERFLOWED), total)
        case Fold.SUM:
            return earlier + later
        case Fold.PRODUCT:
            return earlier * later
        case Fold.BIT_AND:
            return Int.from_word(earlier.word & later.word)
        case Fold.BIT_OR:
            return Int.from_word(earlier.word | later.word)
        case Fold.BIT_XOR:
            return Int.from_word(earlier.word ^ later.word)
    return replaces(fold, earlier, later).choose(later, earlier)


def replaces(fold: Fold, earlier: Ordered, later: Ordered) -> Bool:
    """For one of the CHOICES."""
    match fold:
        case Fold.MIN:
            return later < earlier
        case Fold.MAX:
            return later > earlier
        case Fold.MIN_BY:
            return later <= earlier
        case Fold.MAX_BY:
            return later >= earlier
    return later.code.truth(fold is Fold.LAST)


def compared(fold: Fold, values: Vector, type: DataType) -> Vector:
    """What one of the CHOICES looks at. A kernel cannot read a nested value, but FIRST needs only its presence."""
    if fold in (Fold.MIN_BY, Fold.MAX_BY):
        return member(values, type, 0)
    return Vector(np.zeros(len(values), INT8), validity(values)) if isinstance(type, Nested) else values


def merged_moments(earlier: list[Float], later: list[Float]) -> list[Float]:
    """Chan's formula, which loses no digits to a large mean."""
    (n, x, y, *sums), (m, later_x, later_y, *later_sums) = earlier, later
    dx, dy, share = later_x - x, later_y - y, m / (n + m)
    terms = zip(sums, later_sums, (dx * dy, dx * dx, dy * dy), strict=True)
    return [n + m, x + dx * share, y + dy * share, *[ours + theirs + gap * n * share for ours, theirs, gap in terms]]


def moment_arrays(moments: Vector) -> list[Array]:
    return [flat(part).values for part in members_of(moments, MOMENTS)]


def moments_of(arrays: list[Array], valid: Array) -> Vector:
    return struct_of(list(map(Vector, arrays)), len(valid), None if valid.all() else valid, MOMENTS)
