"""Compressed text files, as Hadoop names and frames them."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

SUFFIXES = {"gzip": ".gz", "bzip2": ".bz2", "deflate": ".deflate", "zstd": ".zst", "snappy": ".snappy", "lz4": ".lz4"}

_STREAMS = {"gzip": "gzip", "deflate": "gzip", "bzip2": "bz2", "zstd": "zstd", "lz4": "lz4"}
_BLOCKS = {"snappy": "snappy", "lz4": "lz4_raw"}
_HADOOP_BUFFER = 256 << 10
_LONGEST_CHUNK = {
    "snappy": _HADOOP_BUFFER - (_HADOOP_BUFFER // 6 + 32),
    "lz4": _HADOOP_BUFFER - (_HADOOP_BUFFER // 255 + 16),
}
_LZ4_FRAME = b"\x04\x22\x4d\x18"


def codec_named(text: str) -> str | None:
    if text.lower() not in (*SUFFIXES, "none", "uncompressed"):
        raise ValueError(f"one of none, {', '.join(SUFFIXES)}")
    return text.lower() if text.lower() in SUFFIXES else None


def codec_of(path: str) -> str | None:
    return next((codec for codec, suffix in SUFFIXES.items() if path.lower().endswith(suffix)), None)


def decompressed(source: Any, codec: str, size: int) -> Iterator[bytes]:
    """The contents, in parts of about `size` bytes or fewer."""
    if codec in _BLOCKS and source.read_at(4, 0) != _LZ4_FRAME:
        source.seek(0)
        return _blocks(source, codec)
    source.seek(0)
    stream = pa.CompressedInputStream(source, _STREAMS[codec])
    return iter(lambda: stream.read(size), b"")


def _blocks(source: Any, codec: str) -> Iterator[bytes]:
    """Each block is its length, then chunks that each start with their compressed length."""

    def take(size: int) -> bytes:
        if size > source.size() - source.tell():
            raise OSError("it is cut short")
        return bytes(source.read(size))

    while source.tell() < source.size():
        left = int.from_bytes(take(4))
        while left:
            size = min(left, _LONGEST_CHUNK[codec])
            yield pa.decompress(take(int.from_bytes(take(4))), size, _BLOCKS[codec], asbytes=True)
            left -= size


class Compressor:
    def __init__(self, sink: Any, codec: str | None) -> None:
        self._sink, self._codec = sink, codec
        self._deflater = zlib.compressobj(wbits=31 if codec == "gzip" else 15) if codec in ("gzip", "deflate") else None

    def write(self, data: Any) -> None:
        if not self._codec:
            self._sink.write(data)
        elif self._deflater:
            self._sink.write(self._deflater.compress(data))
        elif self._codec in _BLOCKS:
            for start in range(0, len(data), step := _LONGEST_CHUNK[self._codec]):
                packed = pa.compress(chunk := data[start : start + step], _BLOCKS[self._codec], asbytes=True)
                self._sink.write(len(chunk).to_bytes(4) + len(packed).to_bytes(4) + packed)
        elif self._codec == "bzip2":
            import bz2

            self._sink.write(bz2.compress(data))  # Streams that follow one another read as one.
        else:
            self._sink.write(pa.compress(data, "zstd"))

    def close(self) -> None:
        if self._deflater:
            self._sink.write(self._deflater.flush())
