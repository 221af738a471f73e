"""What the text formats share: files as UTF-8 in windows of whole records, and faults with their line numbers."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sqlrdd.builtins.formats.joining import joined_texts
from sqlrdd.columns.python import from_python
from sqlrdd.datatypes import STRING, Field
from sqlrdd.errors import PySparkException
from sqlrdd.errors import storage as errors
from sqlrdd.kernels.gather import flat, repeated, take
from sqlrdd.kernels.memory import BYTES, INT32, INT64, Array
from sqlrdd.kernels.vector import Strings, Vector
from sqlrdd.plan.table import DataFile
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.warehouse import CORRUPT_RECORD, one_of
from sqlrdd.warehouse.formats import compression
from sqlrdd.warehouse.formats.base import FileFormat, FileWriter, Piece, Rows, count
from sqlrdd.warehouse.snapshots import opened

WINDOW_BYTES = 4 << 20
PIECE_BYTES = 16 << 20
HEAD_BYTES = 64 << 10
LONGEST_RECORD = 512 << 20

_ALL = range(1 << 62)
_LF, _CR = b"\n\r"
_USUAL_COMPRESSION = 5
_NOT_TEXT = {
    b"PK\3\4": "a spreadsheet or ZIP archive",
    b"\x1f\x8b": "gzip data, so name it .gz",
    b"PAR1\x15": "Parquet",
}


@dataclass
class Window:
    """Some of a file's text. Its reader says how much it has `used`, and the rest starts the next window."""

    data: bytes
    offset: int
    final: bool
    used: int = 0


class Lines(NamedTuple):
    texts: Vector
    starts: Array
    """Offsets in the file's text."""

    def only(self, rows: Array) -> Lines:
        return Lines(flat(take(self.texts, rows.astype(INT32))), self.starts[rows])


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("an encoding, such as UTF-8, UTF-16, windows-1252 or GBK") from None
    return codecs.lookup(name).name


def _line_end(text: str) -> bytes:
    if not text:
        raise ValueError("at least one character")
    return text.encode()


class TextFormat(FileFormat):
    """Without `mode`, a record that cannot be read is an error, unless the schema has a column for such records."""

    extension = ""
    whole_files = False

    def __init__(self, options: Mapping[str, str], conf: Conf) -> None:
        super().__init__(options, conf)
        self.encoding = "utf-8"
        for key in ("serialization.encoding", "charset", "encoding"):
            self.encoding = self.option(key, self.encoding, _encoding)
        self.codec = self.option("compression", None, compression.codec_named)
        self.suffix = self.extension + compression.SUFFIXES.get(self.codec or "", "")
        self.line_end: bytes | None = self.option("lineSep", None, _line_end)
        self.skipped_lines = self.option("skipRows", self.option("skip.header.line.count", 0, count), count)
        self.footer_lines = self.option("skip.footer.line.count", 0, count)
        self.mode = self.option("mode", None, one_of("permissive", "dropmalformed", "failfast"))
        self.corrupt_name = options.get("columnnameofcorruptrecord", CORRUPT_RECORD.read(conf))

    def corrupt_column(self, columns: Sequence[Field]) -> Field | None:
        column = next((column for column in columns if column.name == self.corrupt_name), None)
        if column and column.type != STRING:
            raise errors.corrupt_column_type(column.name)
        return column

    def is_strict(self, columns: Sequence[Field]) -> bool:
        return self.mode == "failfast" or not (self.mode or self.corrupt_column(columns))

    def tolerated(
        self, vectors: dict[Field, Vector | None], bad: Array, texts: Callable[[], Vector], columns: Sequence[Field]
    ) -> Rows:
        """The rows, with the `bad` ones dropped or else noted, as the mode says."""
        if corrupt := self.corrupt_column(columns):
            vectors[corrupt] = Vector(flat(texts()).values, bad)
        if self.mode != "dropmalformed" or not bad.any():
            return Rows(len(bad), vectors.get)
        kept = np.flatnonzero(~bad).astype(INT32)
        return Rows(len(kept), {column: take(v, kept) for column, v in vectors.items() if v is not None}.get)

    def fault(self, file: DataFile, offset: int, reason: str, column: str | None = None) -> PySparkException:
        return errors.malformed_record(file.path, self.line_at(file, offset), column, reason)

    def line_at(self, file: DataFile, offset: int) -> int:
        counts, end = [0, 0], self.line_end or b"\n"
        for part in self.text(file, 0, file.size, WINDOW_BYTES):
            counts = [counts[0] + part.count(end, 0, offset), counts[1] + part.count(b"\r", 0, offset)]
            if (offset := offset - len(part)) <= 0:
                break
        return (counts[0] or counts[1]) + 1

    def check_files(self, files: Sequence[DataFile], columns: Sequence[Field]) -> None:
        for file in files:
            next(self.windows(whole(file), _ALL, size=HEAD_BYTES), None)

    def is_splittable(self, file: DataFile) -> bool:
        return not (self.whole_files or self.footer_lines) and self._is_plain(file)

    def _is_plain(self, file: DataFile) -> bool:
        return self.encoding == "utf-8" and not compression.codec_of(file.path)

    def pieces(self, file: DataFile) -> Sequence[Piece]:
        """`start` and `end` are byte offsets, which a task moves forward to the start of a record."""
        rows = file.size * (_USUAL_COMPRESSION if compression.codec_of(file.path) else 1) / _line_length(file)
        parts = max(round(file.size / PIECE_BYTES), 1) if self.is_splittable(file) else 1
        return [Piece(file, file.size * n // parts, file.size * (n + 1) // parts, rows / parts) for n in range(parts)]

    def line_start(self, file: DataFile, offset: int) -> int:
        """The first after `offset`."""
        end, before = self.line_end or b"\n", b""
        for part in self.text(file, offset, file.size, HEAD_BYTES):
            if (found := (before + part).find(end)) >= 0:
                return offset - len(before) + found + len(end)
            offset, before = offset + len(part), part[len(part) - len(end) + 1 :]
        return file.size

    def extent(self, file: DataFile) -> range:
        """The offsets that are left without the lines to be skipped at the start and at the end."""
        first, last = np.zeros(0, INT64), np.zeros(0, INT64)
        for lines in self._lines(whole(file), _ALL, HEAD_BYTES) if self.skipped_lines or self.footer_lines else ():
            first = np.append(first, lines.starts)[: self.skipped_lines + 1]
            last = np.append(last, lines.starts)[-self.footer_lines :]
            if len(first) > self.skipped_lines and not self.footer_lines:
                break
        start = 0 if not self.skipped_lines else first[-1] if len(first) > self.skipped_lines else _ALL.stop
        return range(int(start), int(last[0]) if self.footer_lines and len(last) else _ALL.stop)

    def windows(
        self,
        piece: Piece,
        extent: range,
        record_start: Callable[[DataFile, int], int] | None = None,
        size: int | None = None,
    ) -> Iterator[Window]:
        file, size, rest = piece.file, size or WINDOW_BYTES, b""
        start, end = ((record_start or self.line_start)(file, at) if 0 < at < file.size else at for at in piece[1:3])
        if start > end:
            raise errors.cannot_split(file.path, self.line_at(file, end))
        parts = _within(self.text(file, start, end, size), start, extent)
        start = max(start, extent.start)
        ahead, first = next(parts, None), start == 0
        while ahead is not None:
            fresh, wanted = [rest], max(size // 2, len(rest))  # A long record is gone through only a few times.
            while ahead is not None and (wanted > 0 or self.whole_files):
                fresh.append(ahead)
                wanted, ahead = wanted - len(ahead), next(parts, None)
                if self.whole_files and -wanted > LONGEST_RECORD:
                    raise errors.record_too_long(file.path, 1, LONGEST_RECORD)
            window = Window(b"".join(fresh), start, ahead is None)
            if first:
                self._start(file, window)
            self._check_utf8(file, window)
            yield window
            start, rest, first = window.offset + window.used, window.data[window.used :], False
            if len(rest) > LONGEST_RECORD:
                raise errors.record_too_long(file.path, self.line_at(file, start), LONGEST_RECORD)

    def lines(self, piece: Piece) -> Iterator[Lines]:
        return self._lines(piece, self.extent(piece.file), WINDOW_BYTES)

    def _lines(self, piece: Piece, extent: range, size: int) -> Iterator[Lines]:
        for window in self.windows(piece, extent, size=size):
            if not window.data:
                continue
            starts, ends = (np.zeros(1, INT64), np.array([len(window.data)])) if self.whole_files else self._cut(window)
            if len(starts):
                spans = Strings(np.stack([starts, ends], axis=1).ravel(), np.frombuffer(window.data, BYTES))
                yield Lines(
                    flat(Vector(spans, None, np.arange(0, 2 * len(starts), 2, dtype=INT32))), starts + window.offset
                )

    def _cut(self, window: Window) -> tuple[Array, Array]:
        """Where its whole lines start and end."""
        data = np.frombuffer(window.data, BYTES)
        if self.line_end:
            lengths = np.array(list(map(len, window.data.split(self.line_end)[:-1])), INT64)
            nexts = np.cumsum(lengths + len(self.line_end))
            ends = nexts - len(self.line_end)
        elif b"\r" in window.data:
            returns, feeds = data == _CR, data == _LF
            paired = np.append(returns[:-1] & feeds[1:], False)
            feeds[1:] &= ~paired[:-1]
            returns[-1] &= window.final  # The next window may start with its line feed.
            ends = np.flatnonzero(returns | feeds)
            nexts = ends + 1 + paired[ends]
        else:
            nexts = (ends := np.flatnonzero(data == _LF)) + 1
        starts = np.append(0, nexts)
        window.used = int(starts[-1])
        return (starts, np.append(ends, len(data))) if window.final and window.used < len(data) else (starts[:-1], ends)

    def _start(self, file: DataFile, window: Window) -> None:
        if window.data.startswith(codecs.BOM_UTF8):
            window.data, window.offset = window.data[3:], 3
        if kind := next((kind for magic, kind in _NOT_TEXT.items() if window.data.startswith(magic)), None):
            raise errors.unreadable_file(file.path, self.name, f"it is {kind}.")
        if len(head := window.data[:8]) > 3 and 0 in (sum(head[::2]), sum(head[1::2])):  # UTF-16 is valid UTF-8.
            raise errors.wrong_encoding(file.path, 1, self.encoding)

    def _check_utf8(self, file: DataFile, window: Window) -> None:
        if window.data.isascii():
            return
        try:
            codecs.utf_8_decode(window.data, "strict", window.final)
        except UnicodeDecodeError as fault:
            raise errors.wrong_encoding(file.path, self.line_at(file, window.offset + fault.start), "UTF-8") from None

    def text(self, file: DataFile, start: int, end: int, size: int) -> Iterator[bytes]:
        try:
            with opened(file) as source:
                parts: Iterable[bytes] = (source.read_at(min(size, end - at), at) for at in range(start, end, size))
                if codec := compression.codec_of(file.path):
                    parts = compression.decompressed(source, codec, size)
                yield from parts if self.encoding == "utf-8" else self._recoded(file, parts)
                if not codec and end and not source.read_at(1, end - 1):  # It was cut short meanwhile.
                    raise errors.vanished_file(file.path)
        except (OSError, pa.ArrowException) as cause:
            raise errors.unreadable_file(file.path, self.name, cause) from None

    def _recoded(self, file: DataFile, parts: Iterable[bytes]) -> Iterator[bytes]:
        line = 1
        try:
            for text in codecs.iterdecode(parts, self.encoding):
                line += text.count("\n")
                yield text.encode()
        except UnicodeError as fault:
            line += fault.object.count(b"\n", 0, fault.start) if isinstance(fault, UnicodeDecodeError) else 0
            raise errors.wrong_encoding(file.path, line, self.encoding) from None

    def writer(self, sink: Any, columns: Sequence[Field]) -> FileWriter:
        return _Writer(self, sink, columns)

    def header(self, columns: Sequence[Field]) -> Vector | None:
        return None

    def written(self, vectors: Sequence[Vector], length: int, columns: Sequence[Field]) -> Vector:
        """Each row's line. NULL is an empty one."""
        raise NotImplementedError


@lru_cache(maxsize=4096)
def _line_length(file: DataFile) -> float:
    if file.size < HEAD_BYTES or compression.codec_of(file.path):
        return 64
    with opened(file) as source:
        return HEAD_BYTES / (int(source.read(HEAD_BYTES).count(b"\n")) + 1)


def _within(parts: Iterable[bytes], offset: int, extent: range) -> Iterator[bytes]:
    for part in parts:
        if kept := part[max(extent.start - offset, 0) : max(extent.stop - offset, 0)]:
            yield kept
        offset += len(part)


def whole(file: DataFile) -> Piece:
    return Piece(file, 0, file.size, 0)


class _Writer:
    def __init__(self, format: TextFormat, sink: Any, columns: Sequence[Field]) -> None:
        self._format, self._columns = format, columns
        self._out = compression.Compressor(sink, format.codec)
        self._encoder = None if format.encoding == "utf-8" else codecs.getincrementalencoder(format.encoding)()
        # The lines that reading will skip must not be rows.
        names = from_python([" ".join(column.name for column in columns).replace("\n", " ")], STRING)
        self._footer = repeated(names, format.footer_lines)
        self._put(repeated(names, format.skipped_lines))
        if (header := format.header(columns)) is not None:
            self._put(header)

    def write(self, columns: Sequence[Vector], length: int) -> None:
        self._put(self._format.written(columns, length, self._columns))

    def close(self) -> None:
        self._put(self._footer)
        self._out.close()

    def _put(self, lines: Vector) -> None:
        if not len(lines):
            return
        data = joined_texts([lines], b"", self._format.line_end or b"\n").values.data.tobytes()
        try:
            text = data.decode() if self._encoder or not data.isascii() else ""  # Else it could not be read back.
            self._out.write(self._encoder.encode(text) if self._encoder else data)
        except UnicodeError as fault:
            raise errors.not_encodable(self._format.encoding, fault) from None
