"""Searching, sorting and matching within each row's array.

Elements are given as `comparable` vectors. Short arrays, which most are, are handled one by one in a kernel whose time
is quadratic; a batch with a long one goes through the machinery of ORDER BY or GROUP BY, with the row as first key.
"""

from __future__ import annotations

import numpy as np

from sqlrdd.columns.nested import Lists, Spans
from sqlrdd.columns.sorting import Key, sort_order
from sqlrdd.kernels.gather import gather
from sqlrdd.kernels.grouping import Grouping
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, INT32, Array, Buffer
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Vector

_SHORT = 48  # Elements.


def _is_short(lists: Lists) -> bool:
    """Whether the quadratic way takes no longer than if every array had `_SHORT` elements."""
    return int(np.square(lists.lengths).sum()) <= _SHORT * len(lists.elements)


@kernel
def _search(code: Kernel, starts: Buffer, lengths: Buffer, elements: Column, needles: Column) -> tuple[Buffer, Buffer]:
    places, nulls = code.new_buffer(INT32, starts.length), code.new_buffer(BOOL, starts.length)
    with code.loop(starts.length) as row:
        start, length, needle = starts.word(row), lengths.word(row), needles[row].value
        passed, place = code.variable(code.word(0)), code.variable(code.word(0))
        met_null = code.variable(code.truth(False))
        with code.repeat() as stop_if:
            stop_if((passed.value >= length) | (place.value != 0))
            element = elements[start + passed.value]
            passed.value += 1
            met_null.value |= ~element.valid
            place.value = (element.valid & (element.value == needle)).choose(passed.value, place.value)
        places[row], nulls[row] = place.value, met_null.value
    return places, nulls


def search(spans: Spans, needles: Vector) -> tuple[Array, Array]:
    """For each row, the position from 1 of its needle, or else 0; and whether a NULL came before it."""
    found: tuple[Array, Array] = _search(spans.starts, spans.lengths, spans.elements, needles)
    return found


@kernel
def _extreme(code: Kernel, starts: Buffer, lengths: Buffer, elements: Column, greatest: bool) -> Buffer:
    chosen, none = code.new_buffer(INT32, starts.length), code.word(-1)
    with code.loop(starts.length) as row:
        start, best = starts.word(row), code.variable(none)
        with code.loop(lengths.word(row)) as position:
            element = elements[at := start + position]
            so_far = elements[(best.value == none).choose(at, best.value)].value
            better = (best.value == none) | (element.value > so_far if greatest else element.value < so_far)
            best.value = (element.valid & better).choose(at, best.value)
        chosen[row] = best.value
    return chosen


def extreme(spans: Spans, greatest: bool) -> Array:
    """For each row, which of the elements is its greatest or least, NULLs aside; -1 if it has none."""
    chosen: Array = _extreme(spans.starts, spans.lengths, spans.elements, greatest)
    return chosen


@kernel
def _sort_by_insertion(
    code: Kernel, offsets: Buffer, elements: Column, total: Word, descending: bool, nulls_first: bool
) -> Buffer:
    order = code.new_buffer(INT32, total)
    with code.loop(offsets.length - 1) as row:
        start = offsets.word(row)
        with code.loop(offsets.word(row + 1) - start) as position:
            new, gap = elements[start + position], code.variable(start + position)
            with code.repeat() as stop_if:
                stop_if(gap.value == start)
                old = elements[before := order.word(gap.value - 1)]
                by_nulls = old.valid & ~new.valid if nulls_first else new.valid & ~old.valid
                by_values = new.value > old.value if descending else new.value < old.value
                stop_if(~(new.valid & old.valid).choose(by_values, by_nulls))
                order[gap.value] = before
                gap.value -= 1
            order[gap.value] = start + position
    return order


def sorted_order(lists: Lists, descending: bool, nulls_first: bool) -> Array:
    """The elements, with each row's in order. Ties keep theirs."""
    if _is_short(lists):
        order: Array = _sort_by_insertion(lists.offsets, lists.elements, len(lists.elements), descending, nulls_first)
        return order
    keys = [Key(Vector(lists.owners), False, True), Key(lists.elements, descending, nulls_first)]
    return sort_order(keys, len(lists.elements))


@kernel
def _first_by_scanning(code: Kernel, offsets: Buffer, elements: Column, total: Word) -> Buffer:
    firsts = code.new_buffer(INT32, total)
    with code.loop(offsets.length - 1) as row:
        start = offsets.word(row)
        with code.loop(offsets.word(row + 1) - start) as position:
            element, earlier = elements[at := start + position], code.variable(start)
            with code.repeat() as stop_if:
                stop_if(earlier.value == at)
                stop_if(element.same_as(elements[earlier.value]))
                earlier.value += 1
            firsts[at] = earlier.value
    return firsts


def first_equal(lists: Lists) -> Array:
    """For each element, the first in its row that equals it, which may be itself. NULL equals NULL."""
    if _is_short(lists):
        firsts: Array = _first_by_scanning(lists.offsets, lists.elements, len(lists.elements))
    else:
        groups, places, _ = _grouped(lists)
        firsts = gather(places, groups)
    return firsts


def tallied(lists: Lists) -> tuple[Array, Array]:
    """The elements that no earlier one in their row equals, and how many in the row equal each."""
    if not _is_short(lists):
        return _grouped(lists)[1:]
    counts = np.bincount(first_equal(lists), minlength=len(lists.elements))
    return np.flatnonzero(counts), counts[counts > 0]


def _grouped(lists: Lists) -> tuple[Array, Array, Array]:
    """Each element's group of equals within its row; and each group's first element and size."""
    groups = (grouping := Grouping()).number([Vector(lists.owners), lists.elements], len(lists.elements))
    return groups, _tally(groups, sizes := np.zeros(grouping.count, INT32)), sizes


@kernel
def _tally(code: Kernel, groups: Buffer, sizes: Buffer) -> Buffer:
    firsts = code.new_buffer(INT32, sizes.length)
    with code.loop(groups.length) as step:
        at = groups.length - step - 1
        firsts[groups[at]] = at
        sizes[groups[at]] += 1
    return firsts


def is_first(lists: Lists) -> Array:
    """For each element, whether none before it in its row equals it."""
    mask: Array = first_equal(lists) == np.arange(len(lists.elements), dtype=INT32)
    return mask


@kernel
def _match_by_scanning(code: Kernel, owners: Buffer, sought: Column, offsets: Buffer, among: Column) -> Buffer:
    found = code.new_buffer(INT32, owners.length)
    with code.loop(owners.length) as at:
        element, row = sought[at], owners.word(at)
        other, end = code.variable(offsets.word(row)), offsets.word(row + 1)
        with code.repeat() as stop_if:
            stop_if(other.value >= end)
            stop_if(element.same_as(among[other.value]))
            other.value += 1
        found[at] = (other.value < end).choose(other.value, code.word(-1))
    return found


def matches(sought: Lists, among: Lists) -> Array:
    """For each element of `sought`, which of the elements of `among` in the same row equals it; -1 if none does."""
    if np.dot(sought.lengths, among.lengths) <= _SHORT * (len(sought.elements) + len(among.elements)):
        found: Array = _match_by_scanning(sought.owners, sought.elements, among.offsets, among.elements)
        return found
    together = Lists.joined([Lists(among.offsets, among.elements), Lists(sought.offsets, sought.elements)])
    ends = gather(among.offsets[1:], sought.owners)
    firsts = gather(first_equal(together), ends + np.arange(len(ends))) - gather(sought.offsets, sought.owners)
    places: Array = np.where(firsts < ends, firsts, -1)
    return places
