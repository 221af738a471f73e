"""Finding input files, cutting them into splits, and reading those."""

from __future__ import annotations

import codecs
import importlib
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import IO, Any, NamedTuple

from sqlrdd.errors import core as errors
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.storage import filesystem
from sqlrdd.storage.base import Status
from sqlrdd.storage.names import check_finished, matches, visible_entries

PathLike = str | os.PathLike[str]

_LARGEST_SPLIT = 32 << 20
_LAST_SPLIT_SLACK = 1.1
_CHUNK = 1 << 18
_COMPRESSED = (".gz", ".bz2", ".deflate", ".zst", ".xz", ".snappy", ".lz4")
_LINE_END = re.compile(rb"\n|\r\n|\r(?=.)", re.DOTALL)


class Split(NamedTuple):
    """A range of a file's bytes. A record that straddles its end belongs to it."""

    path: str
    start: int
    end: int


def local_path(path: PathLike) -> str:
    """The absolute path that a path or a `file:` URI names."""
    text = os.fspath(path)
    if not text:
        raise errors.invalid_argument("path", text, "a path")
    if re.match(r"(?!file:)[a-z][a-z0-9+.-]*://", text):
        raise errors.not_a_local_path(text)
    return os.path.abspath(re.sub(r"^file:(//(localhost)?(?=/))?", "", text))


def any_path(path: PathLike) -> str:
    """The same, or a URL in its one spelling."""
    text = os.fspath(path)
    return filesystem.absolute(text) if re.match(r"(?!file:)[A-Za-z][\w+.-]*://", text) else local_path(text)


class Listing:
    """The files that `paths` names: files, folders and globs, with commas between. They are listed at first use."""

    def __init__(self, paths: PathLike, divide: Callable[[list[Split]], list[list[Split]]]) -> None:
        text = os.fspath(paths)
        is_one = "," not in text or os.path.exists(text)
        parts = [text] if is_one else re.split(r",(?![^{]*\})", text)
        self._patterns, self._divide = list(map(any_path, parts)), divide

    @cached_property
    def partitions(self) -> list[list[Split]]:
        try:
            files = list(chain.from_iterable(map(_files_of, self._patterns)))
            check_finished({os.path.dirname(file.path) for file in files})
        except OSError as error:
            raise errors.unreadable_file(error.filename, str(error.strerror)) from None
        return self._divide(files)

    def count(self) -> int:
        return len(self.partitions)


def _files_of(pattern: str) -> Iterator[Split]:
    if not (found := [match for match in matches(pattern) if match[0] == pattern or _is_data(match[1])]):
        raise errors.no_input(pattern)
    for path, status in found:
        if not status.is_folder:
            yield Split(path, 0, status.size)
            continue
        for entry in sorted(filter(_is_data, visible_entries(path))):
            if entry.is_folder:
                raise errors.folder_in_input(os.path.join(path, entry.name))
            yield Split(os.path.join(path, entry.name), 0, entry.size)


def _is_data(entry: Status) -> bool:
    return not entry.name.startswith(("_", "."))


def in_splits(least: int, files: list[Split], multiple_of: int = 1) -> list[list[Split]]:
    """As Hadoop cuts them. A compressed file stays whole."""
    size = min(sum(file.end for file in files) // max(least, 1), _LARGEST_SPLIT)
    size = max(size - size % multiple_of, multiple_of)
    splits = []
    for path, start, end in files:
        while (end - start) / size > _LAST_SPLIT_SLACK and not path.endswith(_COMPRESSED):
            splits.append(Split(path, start, start := start + size))
        splits.append(Split(path, start, end))
    return [[split] for split in splits]


def in_bundles(about: int, files: list[Split]) -> list[list[Split]]:
    """Whole files, in `about` that many partitions."""
    enough, size = max(sum(file.end for file in files) / max(about, 1), 1), 0
    bundles: list[list[Split]] = [[]]
    for file in files:
        bundles[-1].append(file)
        if (size := size + file.end) >= enough:
            bundles.append([])
            size = 0
    return [bundle for bundle in bundles if bundle]


def records_of(
    listing: Listing, read: Callable[[Split], Iterator[Sequence[Any]]], partition: int, task: TaskContext
) -> Iterator[Any]:
    """`read` gives a split's records in batches."""

    def counted() -> Iterator[Sequence[Any]]:
        for split in listing.partitions[partition]:
            for batch in read(split):
                task.metrics.recordsRead += len(batch)
                yield batch

    return chain.from_iterable(counted())


# Readers


def lines(as_text: bool, split: Split) -> Iterator[Sequence[Any]]:
    """A line ends at LF, CR or CRLF."""
    with _opened(split.path) as file:
        left = None
        if not split.path.endswith(_COMPRESSED):
            start, end = _line_after(file, split.start) if split.start else 0, _line_after(file, split.end)
            left = end - file.seek(start)
        for number, chunk in enumerate(_whole_lines(file, left)):
            if not number and not split.start:
                chunk = chunk.removeprefix(codecs.BOM_UTF8)
            if not as_text:
                yield chunk.splitlines()
                continue
            text = _decoded(chunk, split.path)
            found = (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).split("\n")
            if not found[-1]:
                found.pop()
            yield found


def _line_after(file: IO[bytes], offset: int) -> int:
    """Where the first line that begins after `offset` does."""
    file.seek(offset)
    while len(chunk := file.read(io.DEFAULT_BUFFER_SIZE)) > 1:
        if line_end := _LINE_END.search(chunk):
            return offset + line_end.end()
        offset = file.seek(offset + len(chunk) - 1)  # Its last byte may be half of a CRLF.
    return offset + len(chunk)


def _whole_lines(file: IO[bytes], left: int | None) -> Iterator[bytes]:
    unfinished: list[bytes] = []
    while data := file.read(_CHUNK if left is None else min(_CHUNK, left)):
        left = None if left is None else left - len(data)
        if cut := max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1:
            yield b"".join([*unfinished, data[:cut]])
            unfinished = []
        unfinished.append(data[cut:])
    if any(unfinished):
        yield b"".join(unfinished)


def whole_text(as_text: bool, split: Split) -> Iterator[Sequence[Any]]:
    with _opened(split.path) as file:
        data = file.read()
    yield [(filesystem.uri(split.path), _decoded(data, split.path) if as_text else data)]


def whole_bytes(split: Split) -> Iterator[Sequence[Any]]:
    with filesystem.reader(split.path) as file:
        yield [(filesystem.uri(split.path), file.read())]


def fixed_records(length: int, split: Split) -> Iterator[Sequence[Any]]:
    step = max(_CHUNK - _CHUNK % length, length)
    with filesystem.reader(split.path) as file:
        for start in range(file.seek(split.start), split.end, step):
            data = file.read(min(step, split.end - start))
            if len(data) % length:
                raise errors.unreadable_file(split.path, f"its size is not a multiple of {length} bytes")
            yield [data[first : first + length] for first in range(0, len(data), length)]


def _decoded(data: bytes, path: str) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        near = data[max(error.start - 20, 0) : error.end + 20]
        reason = f"it is not UTF-8, near {near!r}. With use_unicode=False you get bytes to decode yourself"
        raise errors.unreadable_file(path, reason) from None


# Compression


@contextmanager
def _opened(path: str) -> Iterator[IO[bytes]]:
    import lzma

    try:
        with filesystem.reader(path) as raw, coded(raw, path, "rb") as file:
            yield file
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise errors.unreadable_file(path, getattr(error, "strerror", None) or str(error)) from None


def coded(file: IO[bytes], name: str, mode: str) -> Any:
    """The file as seen through the codec that the suffix of `name` stands for."""
    match suffix := os.path.splitext(name)[1]:
        case ".gz":
            return importlib.import_module("gzip").GzipFile("", mode, 6, file)
        case ".bz2" | ".xz":
            return importlib.import_module("bz2" if suffix == ".bz2" else "lzma").open(file, mode)
        case ".deflate":
            return _Deflated(file)
        case ".zst":
            import pyarrow as pa

            return (pa.input_stream if mode == "rb" else pa.output_stream)(file, "zstd")
        case ".snappy" | ".lz4":
            raise errors.unreadable_file(name, f"Hadoop's {suffix} format is not supported")
    return file


class _Deflated(io.RawIOBase):
    """A zlib stream, which is what Hadoop's default codec writes."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._packer, self._unpacker = zlib.compressobj(), zlib.decompressobj()

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data and not self._unpacker.eof:
            packed = self._unpacker.unconsumed_tail or self._file.read(_CHUNK)
            if not (data := self._unpacker.decompress(packed, len(buffer))) and not packed:
                raise EOFError("it is cut short")
        buffer[: len(data)] = data
        return len(data)

    def write(self, data: Any) -> int:
        self._file.write(self._packer.compress(data))
        return len(data)

    def close(self) -> None:
        if not self.closed:
            with self._file:
                if self._file.writable():
                    self._file.write(self._packer.flush())
        super().close()
