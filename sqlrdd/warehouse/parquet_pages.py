"""Decodes the common kind of Parquet column: flat, in plain and dictionary pages.

Numbers go straight to their narrowest width and strings stay in their dictionary, which Arrow's reader cannot do.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sqlrdd.kernels.code import Code, Variable
from sqlrdd.kernels.gather import concat, flat, gather, narrowed
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import (
    BOOL,
    BYTES,
    FLOAT32,
    FLOAT64,
    INT8,
    INT32,
    INT64,
    Array,
    Buffer,
    DType,
    Text,
    narrowest,
)
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Strings, Texts, Vector

PHYSICAL_TYPES = {"INT32": INT32, "INT64": INT64, "FLOAT": FLOAT32, "DOUBLE": FLOAT64, "BYTE_ARRAY": None}
CODECS = "UNCOMPRESSED", "SNAPPY", "ZSTD", "GZIP", "BROTLI"
ENCODINGS = frozenset(["PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY", "RLE", "BIT_PACKED"])
_DICTIONARY_SHARE = 0.25  # Strings stay encoded if at most this share of them is distinct.

_DATA_PAGE, _DICTIONARY_PAGE, _DATA_PAGE_V2 = 0, 2, 3
_PLAIN, _PLAIN_DICTIONARY, _RLE, _RLE_DICTIONARY = 0, 2, 3, 8
_TRUE, _FALSE, _I16, _I64, _BINARY, _STRUCT = 1, 2, 4, 6, 8, 12  # Thrift's compact types.
_SLACK = np.zeros(8, BYTES)  # So that a word can be read at a page's last byte.
_MOST_PAGE_BYTES = 1 << 28
_FEW_ENTRIES = 64


class Irregular(Exception):
    """The pages are damaged, or of a rare kind. Arrow's reader can tell which."""


class Layout(NamedTuple):
    physical_type: str
    codec: str
    optional: bool
    least: DType
    """Integers are stored at least this widely."""


class _Page(NamedTuple):
    is_dictionary: bool
    rows: int
    encoding: int
    levels: Array
    values: Array


def decode(chunk: bytes, rows: int, layout: Layout) -> Vector:
    try:
        return _decode(_pages(chunk, layout), rows, layout)
    except (LookupError, TypeError, ValueError, OSError, RecursionError, pa.ArrowException) as cause:
        raise Irregular from cause


def _decode(pages: Iterator[_Page], rows: int, layout: Layout) -> Vector:
    valid, codes = np.empty(rows if layout.optional else 0, BOOL), np.empty(rows, INT32)
    entries, plain_pages = None, []
    seen = coded = 0
    for page in pages:
        if page.is_dictionary:
            if entries is not None or page.encoding not in (_PLAIN, _PLAIN_DICTIONARY):
                raise Irregular
            entries = _plain(page.values, page.rows, layout)
            continue
        if not 0 <= (present := page.rows) <= rows - seen:
            raise Irregular
        if layout.optional:
            _unpack_runs(np.concatenate([page.levels, _SLACK]), 1, own := valid[seen : seen + page.rows])
            present = int(np.count_nonzero(own))
        if page.encoding == _PLAIN:
            plain_pages.append(Vector(_plain(page.values, present, layout)))
        elif page.encoding not in (_PLAIN_DICTIONARY, _RLE_DICTIONARY) or plain_pages:
            raise Irregular
        elif present:
            runs, width = np.concatenate([page.values[1:], _SLACK]), int(page.values[0])
            _unpack_runs(runs, width, codes[coded : coded + present])
            coded += present
        if (seen := seen + page.rows) == rows:
            break
    if seen != rows or (coded and (entries is None or codes[:coded].max() >= len(entries))):
        raise Irregular
    nulls = valid if coded + sum(map(len, plain_pages)) < rows else None
    if type(entries) is Strings and not plain_pages and len(entries) <= _DICTIONARY_SHARE * rows:
        return _as_dictionary(entries, codes[:coded], nulls)
    parts = [flat(Vector(entries, None, codes[:coded]))] if coded else []
    values = concat([*parts, *plain_pages] or [Vector(_plain(_SLACK, 0, layout))]).values
    return Vector(values if nulls is None else _with_gaps(values, nulls), nulls)


def _as_dictionary(entries: Strings, codes: Array, valid: Array | None) -> Vector:
    """NULL is one more entry. A few entries are put in order, so that a file's row groups come to have the same."""
    if (count := len(entries)) <= _FEW_ENTRIES:
        data, cuts = entries.data.tobytes(), entries.offsets.tolist()
        texts = [data[start:end] for start, end in pairwise(cuts)]
        places = {text: place for place, text in enumerate(sorted(texts))}
        entries, codes = Strings.of(sorted(texts)), gather(np.array([places[text] for text in texts], INT8), codes)
    if valid is None:
        return Vector(entries, None, codes.astype(narrowest(0, count)))
    entries = Strings(np.append(entries.offsets, entries.offsets[-1]), entries.data)
    return Vector(entries, np.arange(count + 1) < count, _spread(codes, valid, count).astype(narrowest(0, count)))


def _with_gaps(values: Any, valid: Array) -> Any:
    """A number under a NULL repeats another, so as not to widen the column's range."""
    if type(values) is not Strings:
        places = _spread(np.arange(len(values), dtype=INT32), valid, 0)
        return gather(values, places) if len(values) else np.zeros(len(valid), values.dtype)
    return Strings(values.offsets[np.cumsum(np.append(False, valid))], values.data)


def _plain(page: Array, count: int, layout: Layout) -> Any:
    if not 0 <= count <= len(page) // 4:
        raise Irregular
    if (dtype := PHYSICAL_TYPES[layout.physical_type]) is None:
        _split_texts(page, texts := Strings(np.zeros(count + 1, INT64), np.empty(len(page) - 4 * count, BYTES)))
        return texts
    numbers = np.frombuffer(page, dtype, count)
    return narrowed(numbers, layout.least) if dtype.kind == "i" else numbers


def _pages(chunk: bytes, layout: Layout) -> Iterator[_Page]:
    """The numbers of the fields are those of PageHeader in parquet.thrift."""
    everything, at = np.frombuffer(chunk, BYTES), 0
    while at < len(chunk):
        header, start = _struct(chunk, at)
        kind, size, at = header[1], header[2], start + header[3]
        if not start <= at <= len(chunk):
            raise Irregular
        body = everything[start:at]
        if kind == _DATA_PAGE_V2:
            own = header[8]
            if own[6] or not 0 <= (cut := own[5]) <= len(body):
                raise Irregular
            values = _decompressed(body[cut:], size - cut, layout) if own.get(7, True) else body[cut:]
            yield _Page(False, own[1], own[4], body[:cut], values)
        elif kind in (_DATA_PAGE, _DICTIONARY_PAGE):
            own, body, cut = header[7 if kind == _DICTIONARY_PAGE else 5], _decompressed(body, size, layout), 0
            if kind == _DATA_PAGE and layout.optional:
                if own[3] != _RLE:
                    raise Irregular
                cut = 4 + int.from_bytes(body[:4].data, "little")
            yield _Page(kind == _DICTIONARY_PAGE, own[1], own[2], body[4:cut], body[cut:])


_codec = cache(pa.Codec)


def _decompressed(body: Array, size: int, layout: Layout) -> Array:
    if layout.codec == "UNCOMPRESSED" or not size:
        return body
    # Arrow does not say if Snappy gave fewer bytes than were asked for.
    if not 0 < size <= _MOST_PAGE_BYTES or (layout.codec == "SNAPPY" and _varint(body.data, 0)[0] != size):
        raise Irregular
    if layout.codec in ("GZIP", "BROTLI"):
        return np.frombuffer(pa.CompressedInputStream(pa.BufferReader(body), layout.codec).read_buffer(size), BYTES)
    return np.frombuffer(_codec(layout.codec).decompress(body, size), BYTES)


def _struct(data: bytes, at: int) -> tuple[dict[int, Any], int]:
    """A struct in Thrift's compact protocol, without its binary fields; and where it ends."""
    fields: dict[int, Any] = {}
    field = 0
    while head := data[at]:
        field, kind, at = field + (head >> 4), head & 15, at + 1
        if head < 16:
            raise Irregular
        if _I16 <= kind <= _I64:
            zigzag, at = _varint(data, at)
            fields[field] = zigzag >> 1 ^ -(zigzag & 1)
        elif kind == _STRUCT:
            fields[field], at = _struct(data, at)
        elif kind == _BINARY:
            at = sum(_varint(data, at))
        elif kind in (_TRUE, _FALSE):
            fields[field] = kind == _TRUE
        else:
            raise Irregular
    return fields, at + 1


def _varint(data: bytes | memoryview, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte, at = data[at], at + 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, at
    raise Irregular


def _read_varint(code: Code, data: Buffer, at: Variable[Word]) -> Word:
    value: Variable[Word] = code.variable(code.word(0))
    shift = code.variable(code.word(0))
    with code.repeat() as stop_if:
        byte = data.word(at.value)
        value.value |= (byte & 127) << shift.value
        at.value += 1
        shift.value += 7
        stop_if(byte < 128)
    return value.value & 0xFFFFFFFF


@kernel
def _unpack_runs(code: Kernel, data: Buffer, width: Word, numbers: Buffer) -> None:
    """Runs of one repeated number, and of numbers packed in `width` bits each. `data` ends with the slack."""
    everything, mask = Text(data, code.word(0), data.length), (code.word(1) << width) - 1
    whole_bytes = (code.word(1) << (width + 7 >> 3 << 3)) - 1
    at, done = code.variable(code.word(0)), code.variable(code.word(0))
    code.fail_if(width > 31, Irregular)
    with code.repeat() as stop_if:
        stop_if(done.value >= numbers.length)
        header = _read_varint(code, data, at)
        is_packed, start = header & 1 == 1, at.value
        count = is_packed.choose(header >> 1 << 3, header >> 1).least(numbers.length - done.value)
        at.value += is_packed.choose(count * width, width) + 7 >> 3
        code.fail_if(at.value + len(_SLACK) > data.length, Irregular)
        run, first = numbers.part(done.value, count), everything.number_at(start) & whole_bytes
        code.fail_if((count == 0) | (~is_packed & (first > mask)), Irregular)
        with code.loop(is_packed.choose(code.word(0), count)) as place:
            run[place] = first
        with code.loop(is_packed.choose(count, code.word(0)), unrolled=True) as place:
            bit = place * width
            run[place] = everything.number_at(start + (bit >> 3)) >> (bit & 7) & mask
        done.value += count


@kernel
def _split_texts(code: Kernel, page: Buffer, texts: Texts) -> None:
    """Each follows its length."""
    everything, at = Text(page, code.word(0), page.length), code.variable(code.word(0))
    with code.loop(texts.offsets.length - 1) as row:
        texts[row] = text = everything.part(at.value + 4, everything.number_at(at.value, 4))
        at.value += text.length + 4


@kernel
def _spread(code: Kernel, present: Buffer, valid: Buffer, filler: Word) -> Buffer:
    spread, used = code.new_buffer(INT32, valid.length), code.variable(code.word(0))
    with code.loop(valid.length) as row:
        spread[row] = filler
        with code.when(valid[row]):
            spread[row] = present[used.value]
            used.value += 1
    return spread
