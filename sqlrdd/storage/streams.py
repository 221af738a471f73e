"""Files of a store, as Python's streams."""

from __future__ import annotations

import io
import os
import tempfile
from collections.abc import Callable
from typing import IO, Any

_LEAST_FETCH = 64 << 10
_MOST_AHEAD = 8 << 20
_MOST_IN_MEMORY = 1 << 20


class RangeReader(io.RawIOBase):
    """Opening it asks nothing, and a read is at most one request. The longer reads follow on, the more it fetches.

    `fetch` takes a start and a length, and gives those bytes and the file's size.
    """

    def __init__(self, fetch: Callable[[int, int], tuple[bytes, int]], size: int | None) -> None:
        self._fetch, self._size = fetch, size
        self._position = self._start = 0
        self._held, self._ahead = b"", _LEAST_FETCH

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (self._end() if whence == os.SEEK_END else self._position * (whence == os.SEEK_CUR))
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        start = self._position
        end = self._end() if size is None or size < 0 else start + size
        if (end := end if self._size is None else min(end, self._size)) <= start:
            return b""
        held_end = self._start + len(self._held)
        if start < self._start or end > held_end:
            follows_on = self._held and self._start <= start <= held_end
            self._ahead = min(2 * self._ahead, _MOST_AHEAD) if follows_on else _LEAST_FETCH
            kept = self._held[start - self._start :] if follows_on else b""
            data, self._size = self._fetch(start + len(kept), max(end - start - len(kept), self._ahead))
            self._start, self._held = start, kept + data
        data = self._held[start - self._start : end - self._start]
        self._position += len(data)
        return data

    def readall(self) -> bytes:
        return self.read()

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _end(self) -> int:
        if self._size is None:
            self._held, self._size = self._fetch(0, _LEAST_FETCH)
        return self._size


class Upload(io.RawIOBase):
    """Kept in a nameless file, and sent when it is closed. So it takes little memory, and appears whole."""

    def __init__(self, send: Callable[[IO[bytes]], None], folder: str) -> None:
        self._send = send
        self._file = tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY, dir=folder or None)  # noqa: SIM115

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return self._file.write(data)

    def tell(self) -> int:
        return self._file.tell()

    def close(self) -> None:
        if not self.closed:
            super().close()
            with self._file:
                self._file.seek(0)
                self._send(self._file)

    def __del__(self) -> None:
        self._file.close()  # What was never closed is not sent.
