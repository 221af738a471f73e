"""Takes arrays, maps and structs apart into vectors, and builds them from vectors.

A map is an array of (key, value) structs.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlrdd import datatypes as types
from sqlrdd.columns.arrow import arrow_type, bitmap, from_arrow, nulls, to_arrow
from sqlrdd.datatypes import DataType
from sqlrdd.errors.nested import too_many_elements
from sqlrdd.kernels.gather import concat, flat, gather, positions, take, validity
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, INT32, INT64, Array, Buffer
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Vector

MOST_ELEMENTS = 2**31 - 16
_SPARSE = 16  # A selection of fewer than one in so many stored values is copied before it is taken apart.


def element_type(type: DataType) -> DataType:
    if isinstance(type, types.Map):
        return types.Struct((types.Field("key", type.key, nullable=False), types.Field("value", type.value)))
    assert isinstance(type, types.Array)
    return type.element


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, INT64)
    np.cumsum(lengths, out=offsets[1:])
    if offsets[-1] > MOST_ELEMENTS:
        raise too_many_elements(MOST_ELEMENTS)
    return offsets


@kernel
def _count(code: Kernel, firsts: Buffer, offsets: Buffer, step: Word, total: Word) -> Buffer:
    numbers = code.new_buffer(INT32, total)
    with code.loop(firsts.length) as row:
        first, start = firsts.word(row), offsets.word(row)
        with code.loop(offsets.word(row + 1) - start) as position:
            numbers[start + position] = first + position * step
    return numbers


def counted(firsts: Array, offsets: Array, step: int = 1) -> Array:
    """For each element of each row: the row's `first`, plus `step` times the element's position."""
    numbers: Array = _count(firsts.astype(INT32, copy=False), offsets, step, int(offsets[-1]))
    return numbers


@kernel
def _count_true(code: Kernel, mask: Buffer, offsets: Buffer, length: Word) -> Buffer:
    """From a running total, since a loop for each short array would mispredict its end."""
    totals, counts = code.new_buffer(INT32, mask.length), code.new_buffer(INT32, length)
    total, before = code.variable(code.word(0)), code.variable(code.word(0))
    with code.loop(mask.length) as element:
        total.value += mask[element].word
        totals[element] = total.value
    total.value = code.word(0)
    with code.loop(length) as row:
        with code.when((end := offsets.word(row + 1)) != 0):
            total.value = totals.word(end - 1)
        counts[row], before.value = total.value - before.value, total.value
    return counts


def both(first: Array | None, second: Array | None) -> Array | None:
    """Of two masks, in which None means all."""
    return second if first is None else first if second is None else first & second


def null_unless(vector: Vector, keep: Array | None) -> Vector:
    if keep is None or keep.all():
        return vector
    vector = flat(vector)
    return Vector(vector.values, both(vector.valid, keep))


def picked(vector: Vector, type: DataType, rows: Array, found: Array | None) -> Vector:
    """Those rows of `vector` where `found`, and NULL elsewhere."""
    if found is None or found.all():
        return take(vector, rows)
    return null_unless(take(vector, np.where(found, rows, 0)), found) if len(vector) else nulls(type, len(rows))


def overlaid(vector: Vector, rows: Array, values: Vector) -> Vector:
    """`vector`, with `values` in those ascending rows."""
    if len(rows) in (0, len(vector)):
        return values if len(rows) else vector
    sources = np.arange(len(vector), dtype=INT32)
    sources[rows] = np.arange(len(vector), len(vector) + len(rows))
    return take(concat([vector, values]), sources)


def present(vector: Vector) -> Array:
    """For each row, whether it is not NULL."""
    return np.ones(len(vector), BOOL) if (valid := validity(vector)) is None else valid


def _dense(vector: Vector) -> Vector:
    return flat(vector) if len(vector) * _SPARSE < len(vector.values) else vector


class Spans(NamedTuple):
    """Arrays where they are stored: row i has `lengths[i]` of `elements` from `starts[i]`. A NULL has none."""

    starts: Array
    lengths: Array
    valid: Array | None
    elements: Vector

    @staticmethod
    def of(arrays: Vector, type: DataType) -> Spans:
        arrays = _dense(arrays)
        stored, valid = arrays.values, validity(arrays)
        if not len(stored):
            return Spans(np.empty(0, INT32), np.empty(0, INT32), None, nulls(element_type(type), 0))
        offsets = np.frombuffer(stored.buffers()[1], INT32, stored.offset + len(stored) + 1)[stored.offset :]
        elements = from_arrow(stored.values[offsets[0] : offsets[-1]], element_type(type))
        starts, lengths = offsets[:-1] - offsets[0], np.diff(offsets)
        if arrays.rows is not None:
            starts, lengths = gather(starts, arrays.rows), gather(lengths, arrays.rows)
        return Spans(starts, lengths if valid is None else lengths * valid, valid, elements)

    def reversed(self) -> Lists:
        offsets = offsets_of(self.lengths)
        return Lists(offsets, take(self.elements, counted(self.starts + self.lengths - 1, offsets, -1)), self.valid)

    def lists(self) -> Lists:
        offsets = offsets_of(self.lengths)
        if offsets[-1] == len(self.elements) and np.array_equal(offsets[:-1], self.starts):
            return Lists(offsets, self.elements, self.valid)
        return Lists(offsets, take(self.elements, counted(self.starts, offsets)), self.valid)


class Lists:
    """Arrays end to end: row i has `elements[offsets[i]:offsets[i + 1]]`. Offsets start at 0, and a NULL has none."""

    def __init__(self, offsets: Array, elements: Vector, valid: Array | None = None) -> None:
        self.offsets, self.elements, self.valid = offsets, elements, valid

    @staticmethod
    def of(arrays: Vector, type: DataType) -> Lists:
        return Spans.of(arrays, type).lists()

    @staticmethod
    def of_columns(columns: Sequence[Vector], length: int) -> Lists:
        """Each row's values, as its array."""
        offsets = offsets_of(np.full(length, len(columns)))
        return Lists(offsets, take(concat(columns), counted(np.arange(length), offsets, length)))

    @staticmethod
    def joined(parts: Sequence[Lists]) -> Lists:
        """In each row, the parts one after another; NULL if any is."""
        valid = None
        for part in parts:
            valid = both(valid, part.valid)
        offsets = offsets_of(np.sum([part.lengths for part in parts], axis=0))
        sources, starts, taken = np.empty(offsets[-1], INT32), offsets[:-1], 0
        for part in parts:
            sources[counted(starts, part.offsets)] = np.arange(taken, taken := taken + len(part.elements))
            starts = starts + part.lengths
        return Lists(offsets, take(concat([part.elements for part in parts]), sources)).null_unless(valid)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Array:
        """The row of each element."""
        return counted(np.arange(len(self), dtype=INT32), self.offsets, step=0)

    @cached_property
    def positions(self) -> Array:
        """Of each element in its array, from 0."""
        return counted(np.zeros(len(self), INT32), self.offsets)

    @property
    def spans(self) -> Spans:
        return Spans(self.offsets[:-1], self.lengths, self.valid, self.elements)

    def holding(self, elements: Vector) -> Lists:
        """Arrays of the same lengths."""
        return Lists(self.offsets, elements, self.valid)

    def count(self, mask: Array) -> Array:
        """For each row, for how many of its elements `mask` is true."""
        counts: Array = _count_true(mask, self.offsets, len(self))
        return counts

    def kept(self, mask: Array | None) -> Lists:
        """With only the elements for which `mask` is true."""
        if mask is None or (chosen := positions(mask)) is None:
            return self
        return Lists(offsets_of(self.count(mask)), take(self.elements, chosen), self.valid)

    def null_unless(self, keep: Array | None) -> Lists:
        if keep is None or keep.all():
            return self
        return self.spans._replace(lengths=self.lengths * keep, valid=both(self.valid, keep)).lists()

    def vector(self, type: DataType) -> Vector:
        return array_of(self.offsets, self.elements, self.valid, type)


def elements_of(arrays: Vector, type: DataType) -> tuple[Array, Vector]:
    lists = Lists.of(arrays, type)
    return lists.offsets, lists.elements


def array_of(offsets: Array, elements: Vector, valid: Array | None, type: DataType) -> Vector:
    stored, child = arrow_type(type), to_arrow(elements, element_type(type))
    if isinstance(type, types.Map):
        entries = pa.struct([stored.key_field, stored.item_field])
        members = [child.field(0), child.field(1)]
        child = pa.Array.from_buffers(entries, len(child), [None], children=members) if child else pa.nulls(0, entries)
    buffers = [bitmap(valid), pa.py_buffer(offsets.astype(INT32))]
    return Vector(pa.Array.from_buffers(stored, len(offsets) - 1, buffers, children=[child]), valid)


def member(structs: Vector, type: DataType, position: int) -> Vector:
    """One field, which is NULL where the struct is."""
    structs = _dense(structs)
    stored = from_arrow(structs.values.field(position), types.parts_of(type)[position])
    return Vector(stored.values, both(stored.valid, structs.valid), structs.rows)


def members_of(structs: Vector, type: DataType) -> list[Vector]:
    structs = _dense(structs)
    return [member(structs, type, position) for position in range(len(types.parts_of(type)))]


def struct_of(members: Sequence[Vector], length: int, valid: Array | None, type: DataType) -> Vector:
    children = list(map(to_arrow, members, types.parts_of(type)))
    return Vector(pa.Array.from_buffers(arrow_type(type), length, [bitmap(valid)], children=children), valid)
