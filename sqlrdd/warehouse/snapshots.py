"""A folder's files as they were at one commit, worked out from a listing taken while others may be committing."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from sqlrdd.plan.table import DataFile
from sqlrdd.warehouse.folders import StoredFile, joined
from sqlrdd.warehouse.intent_log import IntentLog

T = TypeVar("T")

_seen: ContextVar[dict[Hashable, Any] | None] = ContextVar("seen", default=None)


@contextmanager
def consistent_reads() -> Iterator[None]:
    """Within this, each table is as it was when first read."""
    token = _seen.set({})
    try:
        yield
    finally:
        _seen.reset(token)


def remembered(key: Hashable, compute: Callable[[], T]) -> T:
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
        finished = self._log.head().finished
        self._unfinished = self._log.entries_after(finished)
        self._arriving = {file for entry in self._unfinished for file in entry.added}
        self.version = finished + len(self._unfinished)

    @staticmethod
    def of(root: str) -> Snapshot:
        return remembered(root, lambda: Snapshot(root))

    def partition_folders(self, table_id: str, registered: Iterable[str]) -> list[str]:
        """`registered` was read from the metastore at some time after this snapshot was taken."""
        folders = set(registered)
        for entry in self._unfinished:
            if entry.table == table_id:
                folders = folders.difference(entry.dropped_partitions).union(entry.added_partitions)
        for entry in reversed(self._log.entries_after(self.version)):
            if entry.table == table_id:
                folders = folders.difference(entry.added_partitions).union(entry.dropped_partitions)
        return sorted(folders)

    def files(self, listing: Iterable[StoredFile]) -> list[StoredFile]:
        """The listing, with unfinished commits applied and later ones undone. These may touch other folders."""
        files = {file.path: file for file in listing}
        changes = [(entry.removed, entry.added) for entry in self._unfinished]
        changes += [(entry.added, entry.removed) for entry in reversed(self._log.entries_after(self.version))]
        for absent, present in changes:
            for file in absent:
                files.pop(file.path, None)
            files.update((file.path, file) for file in present)
        # Oldest first, so that rows tend to come back in the order they were inserted in.
        return sorted(files.values(), key=lambda file: (file.folder, file.modified_ns, file.path))

    def data_file(self, file: StoredFile, partition: tuple[Any, ...] = ()) -> DataFile:
        first, second = joined(self._log.root, file.path), self._log.shelf_path(file)
        if file in self._arriving:
            first, second = second, first
        return DataFile(first, file.size, file.modified_ns, partition, second)
