"""Reads an ORC stripe whose timestamps Arrow refuses: its nanoseconds reach only from 1677 to 2262.

ORC keeps seconds and their fractions in two streams. So Arrow is given two altered copies of the stripe: in one the
timestamps are declared to be integers, which gives the seconds; in the other the seconds are zero.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import orc

Message = list[tuple[int, Any]]
"""A protocol buffer's fields, by their numbers in ORC's specification. Each is an integer or bytes."""

_MAGIC = b"ORC"
_LONG, _TIMESTAMPS, _DATA, _DIRECT = 4, (9, 18), 1, 0
_NONE, _ZLIB, _SNAPPY, _LZ4, _ZSTD = 0, 1, 2, 4, 5
_ZEROS = {False: (b"\xc1\xff\x00\x00", 512), True: (b"\x7f\x00\x00", 130)}  # A run, in the new encoding and the old.


class Halves(NamedTuple):
    seconds: Any
    """Since the start of 2015: in `zone`, for a timestamp that has none of its own."""
    fractions: Any
    zone: str


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
        if data[at - 1] < 128:
            return value, at


def _parsed(data: bytes) -> Message:
    fields: Message = []
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        value, at = _varint(data, at)  # The messages read here have no fields of fixed width.
        fields.append((tag >> 3, data[at : at + value] if tag & 7 else value))
        at += value if tag & 7 else 0
    return fields


def _packed(fields: Message) -> bytes:
    def varint(value: int) -> bytes:
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    return b"".join(
        varint(n << 3) + varint(value) if isinstance(value, int) else varint(n << 3 | 2) + varint(len(value)) + value
        for n, value in fields
    )


def _all(message: Message, number: int) -> list[Message]:
    return [_parsed(value) for field, value in message if field == number]


def _with(message: Message, changes: dict[int, list[Any]]) -> Message:
    kept = [(number, value) for number, value in message if number not in changes]
    return kept + [(number, value) for number, values in changes.items() for value in values]


class _Framing(NamedTuple):
    codec: int
    block: int

    def read(self, data: bytes) -> Message:
        return _parsed(b"".join(self._chunks(data)) if self.codec != _NONE else data)

    def _chunks(self, data: bytes) -> Iterator[bytes]:
        while data:
            size, is_plain = divmod(int.from_bytes(data[:3], "little"), 2)
            chunk, data = data[3 : 3 + size], data[3 + size :]
            if is_plain or self.codec == _ZLIB:
                yield chunk if is_plain else zlib.decompress(chunk, -15)
            elif self.codec == _ZSTD:
                yield pa.CompressedInputStream(pa.BufferReader(chunk), "zstd").read()
            else:
                size, name = (
                    (_varint(chunk, 0)[0], "snappy") if self.codec == _SNAPPY else (_lz4_size(chunk), "lz4_raw")
                )
                yield pa.decompress(chunk, size, name, asbytes=True)

    def framed(self, data: bytes) -> bytes:
        chunks = [data[at : at + self.block] for at in range(0, len(data), self.block)]
        return b"".join((2 * len(each) + 1).to_bytes(3, "little") + each for each in chunks) if self.codec else data


def _lz4_size(block: bytes) -> int:
    """Arrow must be told it. Each sequence is some literal bytes, then a match of at least four."""
    size = at = 0

    def extended(length: int) -> int:
        nonlocal at
        more = length == 15
        while more:
            length, more, at = length + block[at], block[at] == 255, at + 1
        return length

    while True:
        token, at = block[at], at + 1
        literals = extended(token >> 4)
        size, at = size + literals, at + literals + 2
        if at > len(block):
            return size
        size += extended(token & 15) + 4


def read_halves(source: Any, stripe: int, columns: list[str]) -> Halves:
    end = source.size() - 1 - source.read_at(1, source.size() - 1)[0]
    script = _parsed(source.read_at(source.size() - 1 - end, end))
    facts = dict(script)
    framing = _Framing(facts.get(2, _NONE), facts.get(3, 256 << 10))
    footer = framing.read(source.read_at(facts[1], end - facts[1]))
    types, place = _all(footer, 4), dict(_all(footer, 3)[stripe])
    times = {number for number, type in enumerate(types) if dict(type).get(1) in _TIMESTAMPS}
    size, rows = place.get(2, 0) + place[3], place[5]
    body, directory = source.read_at(size, place[1]), framing.read(source.read_at(place[4], place[1] + size))

    def read(body: bytes, directory: Message, types: list[Message]) -> Any:
        listed = framing.framed(_packed(directory))
        only = _packed(
            [(1, len(_MAGIC)), (2, place.get(2, 0)), (3, len(body) - place.get(2, 0)), (4, len(listed)), (5, rows)]
        )
        changes: dict[int, list[Any]] = {3: [only], 4: list(map(_packed, types)), 6: [rows], 7: []}
        tail = framing.framed(_packed(_with(footer, changes)))
        last = _packed(_with(script, {1: [len(tail)], 5: []}))
        return orc.ORCFile(pa.BufferReader(_MAGIC + body + listed + tail + last + bytes([len(last)]))).read(columns)

    encodings = _all(directory, 2)
    parts, streams, at = [], [], 0
    for stream in _all(directory, 1):
        kind, column, length = (dict(stream).get(number, 0) for number in (1, 2, 3))
        part, at = body[at : at + length], at + length
        if kind == _DATA and column in times:
            run, each = _ZEROS[dict(encodings[column]).get(1, _DIRECT) == _DIRECT]
            part = framing.framed(run * (_count(footer, column) // each + 1))
        parts.append(part)
        streams.append(_packed(_with(stream, {3: [len(part)]})))
    as_integers = [_with(type, {1: [_LONG]}) if number in times else type for number, type in enumerate(types)]
    fractions = read(b"".join(parts), _with(directory, {1: streams, 3: [b"GMT"]}), types)
    return Halves(read(body, directory, as_integers), fractions, dict(directory).get(3, b"GMT").decode())


def _count(footer: Message, column: int) -> int:
    """How many values the column has in the whole file: the first field of its statistics."""
    statistics = [value for number, value in footer if number == 7][column]
    return _varint(statistics, 1)[0]
