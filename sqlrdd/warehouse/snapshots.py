"""A folder's files as they were at one commit, worked out from a listing taken while others may be committing."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from sqlrdd.plan.table import DataFile
from sqlrdd.storage import filesystem
from sqlrdd.storage.base import Version
from sqlrdd.warehouse.folders import Places, StoredFile, joined, place_of
from sqlrdd.warehouse.intent_log import IntentLog
from sqlrdd.warehouse.staged import written_at

_WRITE_ID = slice(11, 43)  # In the name of a file that Spark or sqlrdd wrote.

_seen: ContextVar[dict[Hashable, Any] | None] = ContextVar("seen", default=None)


@contextmanager
def consistent_reads() -> Iterator[None]:
    """Within this, each table is as it was when first read."""
    token = _seen.set({})
    try:
        yield
    finally:
        _seen.reset(token)


def remembered[T](key: Hashable, compute: Callable[[], T]) -> T:
    """Computed once within `consistent_reads`, and each time outside it."""
    if (seen := _seen.get()) is None:
        return compute()
    if key not in seen:
        seen[key] = compute()
    found: T = seen[key]
    return found


def version_read(root: str) -> int | None:
    """The commit at which the folder was read within `consistent_reads`, if it was."""
    snapshot = (_seen.get() or {}).get(root)
    return snapshot.version if snapshot else None


class Snapshot:
    """The last commit at the time it was taken, whether or not that has been carried out."""

    def __init__(self, root: str) -> None:
        self._log = IntentLog(root)
        finished, _, _, self._ghosts = self._log.head()
        self._unfinished = self._log.entries_after(finished)
        self.version = finished + len(self._unfinished)
        self._origins = {file: (self._log.origin_of(file, each),) for each in self._unfinished for file in each.added}

    @staticmethod
    def of(root: str) -> Snapshot:
        return remembered(root, lambda: Snapshot(root))

    def partitions(self, table_id: str, registered: dict[str, str | None]) -> Places:
        """`registered` was read from the metastore at some time after this snapshot was taken."""
        changes = [(entry, entry.dropped_partitions, entry.added_partitions) for entry in self._unfinished]
        later = reversed(self._log.entries_after(self.version))
        changes += [(entry, entry.added_partitions, entry.dropped_partitions) for entry in later]
        for entry, absent, present in changes:
            if entry.table == table_id:
                for folder in absent:
                    registered.pop(folder, None)
                registered |= {folder: entry.places.get(folder) for folder in present}
        return registered

    def files(self, listing: Iterable[StoredFile]) -> list[StoredFile]:
        """The listing, with unfinished commits applied and later ones undone. These may touch other folders."""
        files = {file.path: file for file in listing if file.path not in self._ghosts}
        changes = [(entry.removed, entry.added) for entry in self._unfinished]
        changes += [(entry.added, entry.removed) for entry in reversed(self._log.entries_after(self.version))]
        for absent, present in changes:
            for file in absent:
                files.pop(file.path, None)
            files.update((file.path, file) for file in present)
        # Oldest first, so that rows tend to come back in the order they were inserted in.
        began: dict[str, int] = {}
        for file in sorted(map(self._log.lasting, files.values()), key=lambda file: file.modified_ns):
            began.setdefault(file.name[_WRITE_ID], file.modified_ns)
        return sorted(files.values(), key=lambda file: (file.folder, began[file.name[_WRITE_ID]], file.path))

    def data_file(self, file: StoredFile, partition: tuple[Any, ...], places: Places) -> DataFile:
        path = joined(place_of(self._log.root, file.folder, places), file.name)
        elsewhere = (*self._origins.get(file, ()), self._log.shelf_path(file))
        return DataFile(path, file.size, file.modified_ns, partition, elsewhere)


def for_files[T](action: Callable[[DataFile], T], files: Sequence[DataFile]) -> list[T]:
    """Files in a store are read several at once."""
    return filesystem.each(action, files, files[0].path) if files else []


def opened(file: DataFile) -> Any:
    """The very file that was listed, wherever commits have moved it since. On S3, opening it makes no request."""
    moved: int | None = file.modified_ns
    listed = moved
    if filesystem.is_remote(file.path):  # There a move changes its time, so only a name that may be reused is checked.
        moved, listed = None, listed if written_at(os.path.basename(file.path)) is None else None
    versions = [Version(file.path, file.size, listed), *(Version(path, file.size, moved) for path in file.elsewhere)]
    return filesystem.arrow_reader(versions)
