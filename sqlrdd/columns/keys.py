"""Encodes nested values as bytes that are equal, and ordered, exactly as the values are."""

from __future__ import annotations

from typing import Any

import numpy as np

from sqlrdd import datatypes as types
from sqlrdd.columns.arrow import full_dtype
from sqlrdd.columns.lists import sorted_order
from sqlrdd.columns.nested import Lists, Spans, element_type, member, members_of, struct_of
from sqlrdd.datatypes import DataType
from sqlrdd.kernels.gather import take, validity
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import Buffer
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Vector
from sqlrdd.kernels.writer import Writer, written

# What each value starts with. A shorter array comes before a longer one, and NULL before any other value.
_END, _NULL, _PRESENT = 0, 1, 2
_SIGN = 1 << 63


def comparable(vector: Vector, type: DataType) -> Vector:
    """A vector that kernels can hash and compare in place of this one. NULL stays NULL."""
    if not isinstance(type, types.Nested):
        return vector
    if vector.rows is not None and vector.is_dictionary:
        return take(comparable(vector.entries, type), vector.rows)
    length = len(vector)
    return Vector(written(_encode, length, 32 * length, type, _taken_apart(vector, type)), validity(vector))


def without_negative_zeros(vector: Vector, type: DataType) -> Vector:
    """Where one value stands for all that equal it, Spark makes it 0.0."""
    if not types.holds(type, lambda part: isinstance(part, types.Floating)):
        return vector
    if isinstance(type, types.Struct):
        members = list(map(without_negative_zeros, members_of(vector, type), types.parts_of(type)))
        return struct_of(members, len(vector), validity(vector), type)
    if isinstance(type, types.Array | types.Map):
        lists = Lists.of(vector, type)
        return lists.holding(without_negative_zeros(lists.elements, element_type(type))).vector(type)
    with np.errstate(invalid="ignore"):
        return Vector(vector.values + 0.0, vector.valid, vector.rows)


def _taken_apart(vector: Vector, type: DataType) -> Any:
    if isinstance(type, types.Struct):
        return validity(vector), list(map(_taken_apart, members_of(vector, type), types.parts_of(type)))
    if isinstance(type, types.Array | types.Map):
        spans = by_key(Lists.of(vector, type), type).spans if isinstance(type, types.Map) else Spans.of(vector, type)
        starts, lengths = spans.starts.astype(np.int32, copy=False), spans.lengths.astype(np.int32, copy=False)
        return spans.valid, starts, lengths, _taken_apart(spans.elements, element_type(type))
    return vector


def by_key(maps: Lists, type: types.Map) -> Lists:
    """With each map's entries in order."""
    keys = comparable(member(maps.elements, element_type(type), 0), type.key)
    return maps.holding(take(maps.elements, sorted_order(maps.holding(keys), descending=False, nulls_first=True)))


@kernel
def _encode(code: Kernel, offsets: Buffer, data: Buffer, length: Word, type: DataType, parts: Any) -> Word:
    out = Writer(data)
    with code.loop(length) as row:
        _write(out, type, parts, row)
        offsets[row + 1] = out.size.value
    return out.size.value


def _write(out: Writer, type: DataType, parts: Any, row: Word) -> None:
    code = out.code
    read = None if isinstance(type, types.Nested) else parts[row]
    valid = read.valid if read else parts[0][row] if parts[0] else code.truth(True)
    out.byte(valid.choose(code.word(_PRESENT), code.word(_NULL)))
    with code.when(valid):
        if read:
            _write_atomic(out, type, read.value)
        elif isinstance(type, types.Struct):
            for field, field_parts in zip(type.fields, parts[1], strict=True):
                _write(out, field.type, field_parts, row)
        else:
            _, starts, lengths, elements = parts
            with code.loop(lengths.word(row)) as position:
                _write(out, element_type(type), elements, starts.word(row) + position)
            out.byte(_END)


def _write_atomic(out: Writer, type: DataType, value: Any) -> None:
    code = out.code
    if not type.fixed_width:
        with code.loop(value.length) as offset:  # Bytes 0 and 1 are escaped, so that 0 can end the text.
            byte = value[offset]
            with code.when(byte < 2):
                out.byte(1)
            out.byte(byte + (byte < 2).word)
        out.byte(_END)
    elif isinstance(type, types.Floating):
        bits = value.fingerprint()
        _write_word(out, bits ^ (code.word(0) - (bits >> 63) | _SIGN), 8)
    elif type.bounds:
        size = full_dtype(type).itemsize
        unsigned = value.spanning(*types.signed_range(8 * size)) + (1 << 8 * size - 1)
        if size > 8:
            _write_word(out, (unsigned >> 64).word, 8)
        _write_word(out, unsigned.word, min(size, 8))
    elif type == types.BOOLEAN:
        out.byte(value.word)


def _write_word(out: Writer, word: Word, size: int) -> None:
    for byte in reversed(range(size)):
        out.byte(word >> 8 * byte)
