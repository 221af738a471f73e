"""Selecting, copying and joining up vectors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa

from sqlrdd.datatypes import signed_range
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, BYTES, INT8, INT32, INT64, INT128, Array, Buffer, DType, narrowest
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Strings, Texts, Vector

_WORTH_COMPILING = 4096  # Rows. Below it, NumPy is done before a kernel would be called.
_WORTH_CALLING = 1024
_WORTH_COMPARING = 1 << 15  # Bytes.


@kernel
def _gather(code: Kernel, source: Buffer, rows: Buffer, target: Buffer, start: Word) -> None:
    target = target.part(start, rows.length)
    with code.loop(rows.length, unrolled=True) as position:
        target[position] = source[rows[position]]


@kernel
def _copy_strings(code: Kernel, source: Texts, rows: Buffer, target: Texts) -> None:
    with code.loop(rows.length) as position:
        Column(source, None, rows).look_ahead(position)
        target[position] = source[rows.word(position)]


@kernel
def _within(
    code: Kernel, values: Buffer, valid: Buffer | None, low: Word, high: Word, room: Word, ones: Buffer
) -> tuple[Buffer, Word]:
    """Eight rows at a time. `ones` has eight places for each byte, and first those of the bits that are set."""
    found, count, eight = code.new_buffer(INT32, room), code.variable(code.word(0)), code.word(8)
    with code.loop(values.length + 63 >> 6) as block:
        inside = values.within(block << 6, low, high)
        pending = code.variable(inside & valid.bytes_equal(block << 6, code.word(1)) if valid else inside)
        row = code.variable(block << 6)
        with code.repeat() as stop_if:
            stop_if(pending.value == 0)
            for _ in range(4):
                byte = pending.value & 255
                source, target = ones.part(byte << 3, eight), found.part(count.value, eight)
                with code.loop(eight) as lane:
                    target[lane] = row.value + source.word(lane)
                count.value += byte.count_ones()
                pending.value >>= 8
                row.value += 8
    return found, count.value


_BITS = np.unpackbits(np.arange(256, dtype=BYTES)[:, None], 1, bitorder="little")
_ONES = np.argsort(~_BITS, kind="stable").astype(INT32).ravel()


def positions(mask: Array) -> Array | None:
    """Where `mask` is true; None if that is everywhere."""
    count = int(np.count_nonzero(mask))
    if count == len(mask):
        return None
    if len(mask) < _WORTH_COMPILING or not count:
        return mask.nonzero()[0].astype(INT32) if count else np.empty(0, INT32)
    found: Array = _within(mask.view(INT8), None, 1, 1, count + 8, _ONES)[0]
    return found[:count]


def positions_within(integers: Vector, low: int, high: int) -> Array | None:
    """Where they lie between the bounds; None if that is everywhere."""
    least, most = signed_range(8 * integers.values.itemsize)
    if (low := max(low, least)) > (high := min(high, most)):
        return np.empty(0, INT32)
    integers = flat(integers)
    found, count = _within(integers.values, integers.valid, low, high, len(integers) + 8, _ONES)
    return None if count == len(integers) else found[:count]


@kernel
def _text_size(code: Kernel, source: Texts, rows: Buffer) -> Word:
    size = code.variable(code.word(0))
    with code.loop(rows.length) as position:
        size.value += source[rows.word(position)].length
    return size.value


def text_size(texts: Strings, rows: Array | None) -> int:
    return int(
        texts.offsets[-1] - texts.offsets[0] if rows is None else _text_size(texts, rows.astype(INT32, copy=False))
    )


def gather(values: Any, rows: Array) -> Any:
    """A copy of `values[rows]`, for any kind of storage."""
    if type(values) is np.ndarray:
        if len(rows) < _WORTH_COMPILING:
            return values.take(rows)
        _gather(values, rows, gathered := np.empty(len(rows), values.dtype), 0)
        return gathered
    if type(values) is Strings:
        rows = rows.astype(INT32, copy=False)
        offsets = np.zeros(len(rows) + 1, INT64)
        _copy_strings(values, rows, copy := Strings(offsets, np.empty(text_size(values, rows), BYTES)))
        return copy
    return values.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows.astype(INT64))]))


@kernel
def _by_number(code: Kernel, numbers: Buffer, ends: Buffer) -> Buffer:
    order, total = code.new_buffer(INT32, numbers.length), code.variable(code.word(0))
    with code.loop(numbers.length) as row:
        ends[numbers[row]] += 1
    with code.loop(ends.length) as number:
        count, ends[number] = ends.word(number), total.value
        total.value += count
    with code.loop(numbers.length) as row:
        order[ends[numbers[row]]] = row
        ends[numbers[row]] += 1
    return order


def by_number(numbers: Array, count: int) -> tuple[Array, Array]:
    """A counting sort: the rows in the order of their numbers, and where each of the `count` numbers' rows start."""
    offsets = np.zeros(count + 1, INT64)
    return _by_number(numbers, offsets[1:]), offsets


def take(vector: Vector, rows: Array) -> Vector:
    """Those rows of `vector`. The values are not copied."""
    return Vector(vector.values, vector.valid, rows if vector.rows is None else gather(vector.rows, rows))


def narrowed_to(selection: Array | None, kept: Array | None) -> Array | None:
    """The rows that are `kept` of a selection. None is all rows."""
    return selection if kept is None else kept if selection is None else gather(selection, kept)


def take_all(vectors: Iterable[Vector], rows: Array) -> list[Vector]:
    """Vectors that share a selection go on sharing one."""
    composed, taken = {id(None): rows}, []
    for vector in vectors:
        if (own := composed.get(id(vector.rows))) is None:
            own = composed[id(vector.rows)] = gather(vector.rows, rows)
        taken.append(Vector(vector.values, vector.valid, own))
    return taken


def sliced(vector: Vector, start: int, end: int) -> Vector:
    if vector.rows is not None:
        return Vector(vector.values, vector.valid, vector.rows[start:end])
    if type(vector.values) is np.ndarray:
        return Vector(vector.values[start:end], None if vector.valid is None else vector.valid[start:end])
    return Vector(vector.values, vector.valid, np.arange(start, end, dtype=INT32))


def same_values(a: Vector, b: Vector) -> bool:
    """Whether a row number means the same in both, if that is quick to tell."""
    if a.values is b.values:
        return a.valid is b.valid
    if type(a.values) is not Strings or type(b.values) is not Strings or a.values.nbytes > _WORTH_COMPARING:
        return False
    return len(a.values) == len(b.values) and _contents(a) == _contents(b)


def _contents(texts: Vector) -> list[bytes]:
    offsets, data = texts.values.offsets, texts.values.data
    return [offsets.tobytes(), data[: offsets[-1]].tobytes(), b"" if texts.valid is None else texts.valid.tobytes()]


def repeated(vector: Vector, length: int) -> Vector:
    """The first stored value of `vector`, `length` times."""
    return Vector(vector.values, vector.valid, np.zeros(length, INT8))


def validity(vector: Vector) -> Array | None:
    """For each row, whether it is not NULL; None if the vector cannot hold one."""
    valid: Array | None = vector.valid
    return valid if valid is None or vector.rows is None else gather(valid, vector.rows)


def flat(vector: Vector) -> Vector:
    return vector if vector.rows is None else Vector(gather(vector.values, vector.rows), validity(vector))


def compact(vector: Vector) -> Vector:
    """A vector that holds on to little more than its own rows. A dictionary of strings stays one."""
    return vector if vector.is_dictionary and type(vector.values) is Strings else flat(vector)


def halves(values: Array) -> tuple[Array, Array]:
    """The low and the high words of 128-bit integers."""
    words = values.view(INT64)
    return words[0::2], words[1::2]


def stored_as(values: Array, dtype: DType) -> Array:
    """The same numbers in another dtype, which must hold them."""
    if values.dtype == dtype:
        return values
    if values.dtype == INT128:
        return halves(values)[0].astype(dtype)
    if dtype != INT128:
        return values.astype(dtype)
    low, high = halves(wide := np.empty(len(values), INT128))
    low[:] = values
    np.right_shift(low, 63, out=high)
    return wide


def narrowed(values: Array, least: DType = INT8) -> Array:
    """Integers in the smallest dtype, from `least` up, that holds them."""
    if values.dtype == INT128:
        low, high = halves(values)
        if not np.array_equal(low >> 63, high):
            return values
        values = stored_as(values, INT64)
    if values.itemsize <= least.itemsize or not len(values):
        return stored_as(values, least)
    return stored_as(values, widest([least, narrowest(int(values.min()), int(values.max()))]))


def widest(dtypes: Sequence[DType]) -> DType:
    return max(dtypes, key=attrgetter("itemsize"))


def share_values(vectors: Sequence[Vector]) -> bool:
    return all(vector.rows is not None and same_values(vectors[0], vector) for vector in vectors)


def _rows_of(vectors: Sequence[Vector]) -> Array:
    """For vectors that share their values."""
    return np.concatenate([vector.rows for vector in vectors if vector.rows is not None])


def join_up(columns: Iterable[Sequence[Vector]]) -> list[Vector]:
    """Each column's vectors as one. Values that they share are not copied, and shared selections stay shared."""
    selections: dict[tuple[int, ...], Array] = {}
    joined = []
    for vectors in columns:
        if not share_values(vectors):
            joined.append(concat(vectors))
            continue
        if (family := tuple([id(vector.rows) for vector in vectors])) not in selections:
            selections[family] = _rows_of(vectors)
        joined.append(Vector(vectors[0].values, vectors[0].valid, selections[family]))
    return joined


def concat(vectors: Sequence[Vector]) -> Vector:
    """The rows of all `vectors`, compacted."""
    first = vectors[0]
    if len(vectors) == 1:
        return compact(first)
    if type(first.values) is np.ndarray and (length := sum(map(len, vectors))) >= _WORTH_COMPILING:
        return _concat_fixed(vectors, length)
    if type(first.values) is Strings and share_values(vectors):
        return compact(Vector(first.values, first.valid, _rows_of(vectors)))
    parts = [compact(vector) for vector in vectors]
    valid = rows = None
    if any(part.valid is not None for part in parts):
        valid = np.concatenate([np.ones(len(p.values), BOOL) if p.valid is None else p.valid for p in parts])
    if any(part.rows is not None for part in parts):
        starts = np.cumsum([0, *[len(part.values) for part in parts]], dtype=INT32)
        codes = [np.arange(len(part), dtype=INT32) if part.rows is None else part.rows for part in parts]
        rows = np.concatenate([own + start for own, start in zip(codes, starts, strict=False)], dtype=INT32)
    return Vector(_concat_values([part.values for part in parts]), valid, rows)


def _concat_fixed(vectors: Sequence[Vector], length: int) -> Vector:
    """Selected rows go straight to their place."""
    values = np.empty(length, widest([vector.values.dtype for vector in vectors]))
    valid = np.ones(length, BOOL) if any(vector.valid is not None for vector in vectors) else None
    start = 0
    for vector in vectors:
        _copy(vector.values, vector.rows, values, start)
        if valid is not None and vector.valid is not None:
            _copy(vector.valid, vector.rows, valid, start)
        start += len(vector)
    return Vector(values, valid)


def _copy(source: Array, rows: Array | None, target: Array, start: int) -> None:
    if rows is not None and source.dtype == target.dtype and len(rows) >= _WORTH_CALLING:
        _gather(source, rows, target, start)
    else:
        part = source if rows is None else gather(source, rows)
        target[start : start + len(part)] = stored_as(part, INT128) if target.dtype == INT128 else part


def _concat_values(parts: list[Any]) -> Any:
    if type(parts[0]) is np.ndarray:
        dtype = widest([part.dtype for part in parts])
        return np.concatenate([stored_as(part, dtype) for part in parts])
    if type(parts[0]) is not Strings:
        return pa.concat_arrays(parts)
    offsets, data, size = [np.zeros(1, INT64)], [], 0
    for part in parts:
        start, end = int(part.offsets[0]), int(part.offsets[-1])
        offsets.append(part.offsets[1:] + (size - start))
        data.append(part.data[start:end])
        size += end - start
    return Strings(np.concatenate(offsets), np.concatenate(data))
