"""Hadoop's SequenceFile, with the Writables that stand for Python's plain values. Pickle files are such files too."""

from __future__ import annotations

import bz2
import gzip
import io
import os
import pickle
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, Any, NamedTuple

from sqlrdd.errors import core as errors
from sqlrdd.rdd.files import Split
from sqlrdd.rdd.records import batches
from sqlrdd.rdd.serialization import dumps_records
from sqlrdd.storage import filesystem

_MAGIC = b"SEQ\x06"
_PACKAGE = "org.apache.hadoop.io."
_INT = struct.Struct(">i")
_SYNC_ESCAPE = _INT.pack(-1)
_SYNC_BYTES = 16
_SYNC_INTERVAL = 100_000
_CODECS: dict[str, Any] = {"DefaultCodec": zlib, "DeflateCodec": zlib, "GzipCodec": gzip, "BZip2Codec": bz2}

# Spark stores each pickle in a byte[][], by Java's serialization. These are the descriptions of those two classes.
_JAVA_ARRAYS = bytes.fromhex("aced0005757200035b5b424bfd19156767db370200007870")
_JAVA_FIRST_BYTES = bytes.fromhex("757200025b42acf317f8060854e00200007870")
_JAVA_MORE_BYTES = bytes.fromhex("7571007e0002")


class _Writable(NamedTuple):
    pack: Callable[[Any], bytes]
    unpack: Callable[[bytes], Any]


def _number(code: str) -> _Writable:
    layout = struct.Struct(f">{code}")
    return _Writable(layout.pack, lambda data: layout.unpack(data)[0])


def _varint(number: int) -> bytes:
    if number < 128:
        return bytes([number])
    size = (number.bit_length() + 7) // 8
    return bytes([144 - size]) + number.to_bytes(size)


def _read_varint(file: IO[bytes]) -> int:
    first = int.from_bytes(_exactly(file, 1), signed=True)
    if first >= -112:
        return first
    return int.from_bytes(file.read(-112 - first)) if first >= -120 else ~int.from_bytes(file.read(-120 - first))


def _sized(data: bytes) -> bytes:
    return _varint(len(data)) + data


def _read_sized(file: IO[bytes]) -> bytes:
    return _exactly(file, _read_varint(file))


def _exactly(file: IO[bytes], size: int) -> bytes:
    if size < 0 or len(data := file.read(size)) < size:
        raise EOFError
    return data


def _read_int(file: IO[bytes]) -> int:
    return int.from_bytes(_exactly(file, _INT.size), signed=True)


_WRITABLES = {
    "NullWritable": _Writable(lambda _: b"", lambda _: None),
    "BooleanWritable": _number("?"),
    "ByteWritable": _number("b"),
    "ShortWritable": _number("h"),
    "IntWritable": _number("i"),
    "LongWritable": _number("q"),
    "FloatWritable": _number("f"),
    "DoubleWritable": _number("d"),
    "Text": _Writable(lambda text: _sized(text.encode()), lambda data: _read_sized(io.BytesIO(data)).decode()),
    "BytesWritable": _Writable(lambda data: _INT.pack(len(data)) + data, lambda data: data[_INT.size :]),
}
_BY_TYPE = {
    type(None): "NullWritable",
    bool: "BooleanWritable",
    int: "IntWritable",
    float: "DoubleWritable",
    str: "Text",
    bytes: "BytesWritable",
    bytearray: "BytesWritable",
}


def writables_of(pair: tuple[Any, Any]) -> tuple[str, str]:
    """The classes of a file that starts with `pair`."""
    key, value = map(_writable_of, pair)
    return key, value


def _writable_of(value: Any) -> str:
    if type(value) not in _BY_TYPE:
        raise errors.not_writable(value, "None, a bool, a number, a str or bytes")
    return "LongWritable" if type(value) is int and not -(2**31) <= value < 2**31 else _BY_TYPE[type(value)]


def codec_named(name: str) -> Any:
    if (codec := _CODECS.get(name.removeprefix(f"{_PACKAGE}compress."))) is None:
        raise errors.unknown_codec(name, _CODECS)
    return codec


# Writing


def write_pairs(classes: Sequence[str], codec: str | None, pairs: Iterable[Any], file: IO[bytes]) -> None:
    """With a `codec`, batches of records are compressed together."""
    sync, synced = os.urandom(_SYNC_BYTES), 0
    file.writelines([_MAGIC, *(_sized(f"{_PACKAGE}{name}".encode()) for name in classes)])
    file.writelines([b"\1\1" + _sized(codec.encode()) if codec else b"\0\0", _INT.pack(0), sync])
    for batch in batches(pairs):
        keys, values = (_packed(name, column) for name, column in zip(classes, zip(*batch, strict=True), strict=True))
        if codec:
            file.writelines([_SYNC_ESCAPE, sync, _varint(len(batch))])
            for part in (map(_varint, map(len, keys)), keys, map(_varint, map(len, values)), values):
                file.write(_sized(codec_named(codec).compress(b"".join(part))))
            continue
        for key, value in zip(keys, values, strict=True):
            if synced >= _SYNC_INTERVAL:
                file.write(_SYNC_ESCAPE + sync)
                synced = 0
            synced += file.write(b"".join([_INT.pack(len(key) + len(value)), _INT.pack(len(key)), key, value]))


def _packed(name: str, values: Sequence[Any]) -> list[bytes]:
    for value in values:
        if (found := _writable_of(value)) != name and (found, name) != ("IntWritable", "LongWritable"):
            raise errors.not_writable(value, f"a {name}, as in the first record")
    return list(map(_WRITABLES[name].pack, values))


def write_pickles(batch_size: int, records: Iterator[Any], file: IO[bytes]) -> None:
    """A `batch_size` of 0 lets the records' size decide."""
    parts = iter(lambda: list(islice(records, batch_size)), []) if batch_size else batches(records)
    pickles = map(dumps_records, parts)
    arrays = (b"".join([_JAVA_ARRAYS, _INT.pack(1), _JAVA_FIRST_BYTES, _INT.pack(len(p)), p]) for p in pickles)
    write_pairs(("NullWritable", "BytesWritable"), None, ((None, array) for array in arrays), file)


# Reading


def read_pairs(split: Split) -> Iterator[Sequence[Any]]:
    return batches(_pairs(split))


def read_pickles(split: Split) -> Iterator[Sequence[Any]]:
    for _, arrays in _pairs(split):
        if not isinstance(arrays, bytes) or not arrays.startswith(_JAVA_ARRAYS):
            raise errors.unreadable_file(split.path, "it was not written by saveAsPickleFile")
        stream = io.BytesIO(arrays[len(_JAVA_ARRAYS) :])
        for number in range(_read_int(stream)):
            stream.read(len(_JAVA_MORE_BYTES if number else _JAVA_FIRST_BYTES))
            yield pickle.loads(stream.read(_read_int(stream)))


def _pairs(split: Split) -> Iterator[tuple[Any, Any]]:
    with filesystem.reader(split.path) as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise errors.unreadable_file(split.path, "it is not a SequenceFile")
        try:
            key, value = (_writable_named(_read_sized(file).decode(), split.path).unpack for _ in range(2))
            compressed, in_blocks = _exactly(file, 2)
            decompress = codec_named(_read_sized(file).decode()).decompress if compressed else bytes
            for _ in range(2 * _read_int(file)):
                _read_sized(file)
            for _ in _entries(file, split):
                for key_bytes, value_bytes in (_block if in_blocks else _record)(file, decompress):
                    yield key(key_bytes), value(value_bytes)
        except EOFError, ValueError, OSError, struct.error, zlib.error:
            raise errors.unreadable_file(split.path, f"it is cut short or damaged near byte {file.tell()}") from None


def _writable_named(name: str, path: str) -> _Writable:
    if (writable := _WRITABLES.get(name.removeprefix(_PACKAGE))) is None:
        raise errors.unreadable_file(path, f"its class {name} needs a JVM")
    return writable


def _entries(file: IO[bytes], split: Split) -> Iterator[None]:
    """Moves to each record or block in turn. A split has those after the sync marks that begin in it."""
    mark, first = _SYNC_ESCAPE + _exactly(file, _SYNC_BYTES), file.tell()
    size = file.seek(0, os.SEEK_END)
    file.seek(first)
    if split.start:
        file.seek(split.start)
        if (found := file.read(split.end - split.start + len(mark) - 1).find(mark)) < 0:
            return
        file.seek(split.start + found)
    while (position := file.tell()) < size:
        if file.read(len(mark)) != mark:
            file.seek(position)
            yield
        elif position >= split.end:
            return


def _record(file: IO[bytes], decompress: Callable[[bytes], bytes]) -> Iterable[tuple[bytes, bytes]]:
    size, key_size = _read_int(file), _read_int(file)
    return [(_exactly(file, key_size), decompress(_exactly(file, size - key_size)))]


def _block(file: IO[bytes], decompress: Callable[[bytes], bytes]) -> Iterable[tuple[bytes, bytes]]:
    count = _read_varint(file)
    key_sizes, keys, value_sizes, values = (io.BytesIO(decompress(_read_sized(file))) for _ in range(4))
    return ((keys.read(_read_varint(key_sizes)), values.read(_read_varint(value_sizes))) for _ in range(count))
