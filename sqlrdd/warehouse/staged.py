"""The names of new files, and their places until they are committed. A name has its write's id, so is used once."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Sequence

from sqlrdd.errors import storage as errors
from sqlrdd.storage import filesystem
from sqlrdd.warehouse.folders import StoredFile

_COPY_MARK = re.compile(r"\.[0-9a-f]{32}-\d+(?=\.|$)")
_WRITE_ID = re.compile(r"(?:(?:part|load)-\d+-|\.)([0-9a-f]{32})-\d*")


def new_id() -> str:
    return f"{time.time_ns():016x}{os.urandom(8).hex()}"


def time_of(id: str) -> int:
    return int(id[:16], 16) if re.match(r"[0-7][0-9a-f]{15}", id) else 0


def written_at(name: str) -> int | None:
    """When the write that made a file began, if it was sqlrdd's."""
    return time_of(found[1]) if (found := _WRITE_ID.search(name)) else None


def staged_path(staging: str, file: str) -> str:
    """The name lacks the file's suffix, so that another engine's `**/*.parquet` does not find it."""
    return f"{staging}/{os.path.basename(file)}.staged"


def staged_file(staging: str, file: str, size: int) -> StoredFile:
    if filesystem.is_remote(staging):
        return StoredFile(file, size, written_at(os.path.basename(file)) or 0)
    if not (status := filesystem.status(staged := staged_path(staging, file))):
        raise errors.vanished_file(staged)
    return StoredFile(file, status.size, status.modified_ns)


def staged_copies(staging: str, copies: Sequence[tuple[str, str, int]]) -> list[StoredFile]:
    """Each is a file's path now, its path in the table, and its size."""

    def copied(copy: tuple[str, str, int]) -> StoredFile:
        filesystem.copy(copy[0], staged_path(staging, copy[1]))
        return staged_file(staging, *copy[1:])

    return filesystem.each(copied, copies, staging)


def renamed_copies(staging: str, copies: Sequence[tuple[str, str, int]]) -> list[StoredFile]:
    """For files that a table has had. What other engines read from a name, its bucket and its format, is kept."""

    def renamed(number: int, path: str) -> str:
        folder, slash, name = path.rpartition("/")
        stem, dot, suffix = _COPY_MARK.sub("", name).partition(".")
        return f"{folder}{slash}{stem}.{os.path.basename(staging)}-{number}{dot}{suffix}"

    return staged_copies(staging, [(source, renamed(n, path), size) for n, (source, path, size) in enumerate(copies)])
