"""Finds the values of given ranks in each of many arrays, without sorting them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import WORDS, Array, Buffer, mix
from sqlrdd.kernels.values import Bool, Word

_DEEPEST = 64


def _partition(values: Buffer, low: Word, high: Word, goes_left: Callable[[Any], Bool]) -> Word:
    """Returns where the others start. Every step swaps, so that no branch depends on the values."""
    code, part = values.code, values.part(low, high - low)
    with code.sifting(part.length) as step:
        value = part[step.row]
        part[step.row] = part[step.place]
        part[step.place] = value
        step.keep = goes_left(value)
    return low + step.count


@kernel
def _select(code: Kernel, values: Buffer, offsets: Buffer, places: Buffer, each: Word) -> None:
    """Quickselect, for `each` ascending places of every array. The bounds found for one place serve the next."""
    ends, dice = Buffer.scratch(code, WORDS, _DEEPEST), code.variable(code.word(1))
    with code.loop(offsets.length - 1) as array:
        low, depth = code.variable(offsets.word(array)), code.variable(code.word(0))
        ends[0] = offsets.word(array + 1)
        with code.loop(each) as number, code.repeat() as settled_if:
            place = places.word(array * each + number)
            with code.repeat() as reaches_if:
                reaches_if(ends[depth.value] > place)
                low.value = ends[depth.value]
                depth.value -= 1
            settled_if(place < low.value)
            start, end = low.value, ends[depth.value]
            dice.value = mix(dice.value, end)
            a, b, c = (values[start + ((dice.value >> at & 0xFFFFF) * (end - start) >> 20)] for at in (4, 24, 44))
            lesser, greater = (b < a).choose(b, a), (b < a).choose(a, b)
            pivot = (c < lesser).choose(lesser, (greater < c).choose(greater, c))
            middle = _partition(values, start, end, lambda value: value < pivot)
            with code.when(middle == start):  # The pivot is the least, so its equals are settled once they come first.
                low.value = _partition(values, start, end, lambda value: value <= pivot)
            with code.when(place < middle):
                depth.value += (depth.value < _DEEPEST - 1).word
                ends[depth.value] = middle
            with code.when((middle != start) & (place >= middle)):
                low.value = middle


def of_ranks(values: Array, offsets: Array, ranks: Array) -> Array:
    """`ranks` has a row for each array, with ranks from 0. The result has the values of those ranks."""
    places, arranged = ranks + offsets[:-1, None], values.copy()
    _select(arranged, offsets, np.sort(places).ravel(), ranks.shape[1])
    chosen: Array = arranged[places]
    return chosen
