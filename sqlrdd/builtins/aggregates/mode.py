"""The most frequent value."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sqlrdd import datatypes as types
from sqlrdd.builtins.aggregates.arguments import collected, only_key, switch
from sqlrdd.builtins.hashing.algorithms import Murmur3
from sqlrdd.builtins.hashing.values import hash_values
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.columns.keys import comparable
from sqlrdd.columns.lists import extreme, tallied
from sqlrdd.columns.nested import Lists, picked
from sqlrdd.datatypes import DataType
from sqlrdd.errors import evaluation
from sqlrdd.kernels.gather import flat, take
from sqlrdd.kernels.memory import INT32, INT64, Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr, SortKey


@on_vectors("mode", nullable=True)
def most_frequent(call: Call, length: int, arrays: Vector) -> Vector:
    """The option says whether the greatest of a tie wins; None leaves that open."""
    [descending], lists = call.options, Lists.of(arrays, call.args[0].type)
    firsts, counts = tallied(lists.holding(comparable(lists.elements, call.type)))
    distinct = Lists(np.searchsorted(firsts, lists.offsets), take(lists.elements, firsts))
    most = extreme(distinct.holding(Vector(counts)).spans, greatest=True)
    tied = distinct.kept(counts == counts[most[distinct.owners]])
    slots = _slots(tied, distinct.lengths, call.type) if descending is None else None
    keys = comparable(tied.elements, call.type) if slots is None else Vector(slots)
    winners = extreme(tied.holding(keys).spans, greatest=bool(descending))
    return picked(tied.elements, call.type, winners, lists.lengths > 0)


def _slots(tied: Lists, sizes: Array, type: DataType) -> Array | None:
    """Spark breaks a tie by the values' places in its hash table, and jobs come to depend on that."""
    values = flat(tied.elements).values
    if type == types.STRING:
        codes = hash_values(Murmur3, 42, len(values), [tied.elements], [type])
    elif type == types.BOOLEAN:
        codes = np.where(values, 1231, 1237)
    elif type == types.FLOAT:
        codes = values.view(INT32)
    elif type == types.DOUBLE or (isinstance(type, types.Counted) and type.bits == 64):
        bits = values.view(INT64) if type == types.DOUBLE else values.astype(INT64)
        codes = bits ^ bits >> 32
    elif isinstance(type, types.Counted):
        codes = values
    else:
        return None
    hashes = hash_values(Murmur3, 0, len(values), [Vector(codes.astype(INT32))], [types.INT]).view(INT64)
    capacities = 2 ** np.ceil(np.log2(np.maximum(sizes / 0.7, 64))).astype(INT64)
    slots: Array = hashes & capacities[tied.owners] - 1
    return slots


@function("mode", aggregate=True, ordered=True, constants=[1])
def mode(
    rules: Rules, col: Expr | None = None, deterministic: Expr | None = None, *, order: Sequence[SortKey] = ()
) -> Expr:
    """The most frequent value. Of several, any; with `deterministic` the least, and with WITHIN GROUP the first.

    > SELECT mode(x, true), mode() WITHIN GROUP (ORDER BY x DESC) FROM VALUES (1), (1), (2), (2), (3) t(x)
    1 | 2
    """
    if col and order:
        raise evaluation.invalid_argument("mode", "With WITHIN GROUP, there are no arguments")
    key = SortKey(col, False, True) if col else only_key("mode", order)
    settled = order or switch(deterministic, "mode", "deterministic")
    return Call(most_frequent, (collected(key.child),), key.type, options=(key.descending if settled else None,))
