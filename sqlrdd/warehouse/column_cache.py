"""Decoded columns, as immutable files in shared memory or on disk, which every process of an application maps.

The folder is the whole state. A file's modification time is when it was last used, and the size of the file `ledger`
is the sum of the others' sizes, so a process that dies leaves nothing to repair.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from pathlib import Path

from sqlrdd.columns.packing import pack, unpack
from sqlrdd.kernels.vector import Vector
from sqlrdd.storage.mapping import map_file

_MOST_MAPPED = 20_000  # Linux allows a process 65,530 mappings.
_PAGE = 4096


class ColumnCache:
    """When it is full, a column gets in only on its second miss, in place of ones not used since its first.

    A repeated scan that is larger than the budget therefore keeps a fixed part cached, where LRU would keep none.
    """

    def __init__(self, directory: str, budget: int) -> None:
        folder = Path(directory)
        self._folder, self._budget = folder / "columns", budget
        self._folder.mkdir(exist_ok=True)
        self._ledger, self._evictions = folder / "columns.ledger", folder / "columns.evicted"
        self._mapped: dict[Hashable, tuple[bytes, Vector]] = {}
        self._missed: dict[Hashable, int] = {}
        self._oldest_use = 0  # No cached column was last used before this.
        self._evictions_seen = 0
        self._task: int | None = None
        self._is_crowded = True  # Until it is, nothing is evicted, and uses need no recording.

    def get(self, key: Hashable, decode: Callable[[], Vector]) -> Vector:
        """`key` must change whenever what `decode` gives might, and so must its `repr`."""
        if entry := self._mapped.get(key):
            try:
                if self._is_crowded:
                    os.utime(entry[0])
            except FileNotFoundError:
                self.forget_evicted()
            return entry[1]
        self.forget_evicted()
        path = bytes(self._folder / hashlib.sha256(repr(key).encode()).hexdigest())
        if (vector := self._map(key, path)) is None:
            vector = decode()
            if self._store(key, path, vector) and (shared := self._map(key, path)) is not None:
                return shared
        return vector

    def catch_up(self, task: int) -> None:
        """With what other processes have done, once for each task."""
        if task == self._task:
            return
        self._task = task
        self.forget_evicted()
        with contextlib.suppress(FileNotFoundError):
            self._is_crowded = self._evictions_seen > 0 or 2 * self._ledger.stat().st_size > self._budget

    def forget_evicted(self) -> None:
        """A mapping keeps a deleted file's memory in use."""
        with contextlib.suppress(FileNotFoundError):
            if (evictions := self._evictions.stat().st_size) != self._evictions_seen:
                self._evictions_seen = evictions
                self._mapped = {key: entry for key, entry in list(self._mapped.items()) if os.path.exists(entry[0])}

    def _map(self, key: Hashable, path: bytes) -> Vector | None:
        try:
            os.utime(path)
            vector: Vector = unpack(map_file(os.fsdecode(path)))
        except FileNotFoundError:
            return None
        if len(self._mapped) < _MOST_MAPPED:
            self._mapped[key] = path, vector
        return vector

    def _store(self, key: Hashable, path: bytes, vector: Vector) -> bool:
        buffers = pack(vector)
        size = _whole_pages(sum(map(len, buffers)))
        if not self._reserve(key, size):
            return False
        draft = self._folder.parent / f"column-{os.getpid()}-{threading.get_ident()}"
        try:
            with draft.open("wb") as file:
                file.writelines(buffers)
            os.link(draft, path)
        except OSError:  # The folder is full, or another process was quicker.
            with self._locked_ledger() as (ledger, used):
                os.ftruncate(ledger, used - size)
        draft.unlink(missing_ok=True)
        return True

    @contextlib.contextmanager
    def _locked_ledger(self) -> Iterator[tuple[int, int]]:
        with self._ledger.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file.fileno(), os.fstat(file.fileno()).st_size

    def _reserve(self, key: Hashable, size: int) -> bool:
        with self._locked_ledger() as (ledger, used):
            if used + size > self._budget >= size and (first_miss := self._missed.get(key, 0)) > self._oldest_use:
                used -= self._evict(unused_since=first_miss, wanted=max(used + size - self._budget, self._budget // 16))
            fits = used + size <= self._budget
            os.ftruncate(ledger, used + size * fits)  # The file is sparse.
        if not fits:
            if len(self._missed) >= _MOST_MAPPED:
                self._missed.clear()
            self._missed[key] = time.time_ns()
        return fits

    def _evict(self, unused_since: int, wanted: int) -> int:
        entries = sorted(
            (entry.stat().st_mtime_ns, entry.stat().st_size, entry.path) for entry in os.scandir(self._folder)
        )
        freed = 0
        for self._oldest_use, size, path in entries:
            if self._oldest_use >= unused_since or freed >= wanted:
                break
            os.unlink(path)
            freed += _whole_pages(size)
        if freed:
            with self._evictions.open("ab") as file:
                file.truncate(file.tell() + 1)
            self.forget_evicted()
        return freed


def _whole_pages(size: int) -> int:
    return size + -size % _PAGE


column_cache = lru_cache(maxsize=1)(ColumnCache)
"""This process's view of an application's cache."""
