"""`shuffle`, with Spark's generator and its way of drawing from it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from sqlrdd.builtins.collections.arguments import an_array
from sqlrdd.builtins.collections.parts import each, lists_of
from sqlrdd.builtins.maths.chance import drawing
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import INT
from sqlrdd.kernels.gather import flat, take
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import INT32, Array, Buffer
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr
from sqlrdd.plan.lambdas import let


def _twisted(seed: int) -> Iterator[Array]:
    """Numbers of 31 bits."""
    twister = np.random.RandomState(divmod(seed % 2**64, 2**32))
    while True:
        yield (twister.randint(0, 2**32, 1 << 13, np.uint32) >> 1).astype(INT32)


@kernel
def _swap_into_place(code: Kernel, partners: Buffer) -> Buffer:
    order = code.new_buffer(INT32, partners.length)
    with code.loop(partners.length) as element:
        order[element] = order[partners[element]]
        order[partners[element]] = element
    return order


@on_vectors("shuffle")
def shuffled(call: Call, length: int, arrays: Vector, draws: Vector) -> Vector:
    lists, numbers = lists_of(call, arrays, draws)
    bits, choices = flat(numbers.elements).values, lists.positions.astype(np.int64) + 1
    partners = np.where(choices & choices - 1, bits % choices, bits * choices >> 31) + lists.offsets[lists.owners]
    return lists.holding(take(lists.elements, _swap_into_place(partners))).vector(call.type)


@function("shuffle", constants=[1])
def shuffle(rules: Rules, col: Expr, seed: Expr | None = None) -> Expr:
    """The elements in a random order.

    > SELECT sort_array(shuffle(array('x', 'y', 'z')))
    [x, y, z]
    """
    number = drawing("shuffle", _twisted, seed, INT)
    return let(
        [an_array("shuffle", col, rules)], lambda once: Call(shuffled, (once, each(once, lambda _: number)), once.type)
    )
