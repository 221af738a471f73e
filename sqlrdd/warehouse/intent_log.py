"""Atomic changes to a folder of data files. docs/warehouse.md describes the format.

A writer puts its new files on the hidden shelf, then creates one numbered entry that lists what to add and remove.
That is the commit. Carrying it out only moves files between the shelf and the folder, so it can be done again by
whoever writes next. A file's place on the shelf follows from its identity, so a reader always knows both places.
"""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from sqlrdd.errors import PySparkException
from sqlrdd.errors import storage as errors
from sqlrdd.warehouse.folders import StoredFile, joined, remove_if_empty, sync

FORMAT = 1
HIDDEN_FOLDER = "_sqlrdd"

_ABANDONED_AFTER_SECONDS = 24 * 3600


class Entry(NamedTuple):
    """One commit. Its partitions are folders to register for, or remove from, the table whose id is `table`."""

    operation: str
    time: int
    table: str
    added: tuple[StoredFile, ...] = ()
    removed: tuple[StoredFile, ...] = ()
    added_partitions: tuple[str, ...] = ()
    dropped_partitions: tuple[str, ...] = ()


class Head(NamedTuple):
    """The entries up to `finished` have been carried out, and those up to `expired` deleted."""

    finished: int = 0
    expired: int = 0


Register = Callable[[Entry], None]
"""Makes an entry's changes to the metastore. It may be called more than once."""


def staged_path(staging: str, file: str) -> str:
    """The name lacks the file's suffix, so that another engine's `**/*.parquet` does not find it."""
    return f"{staging}/{os.path.basename(file)}.staged"


class IntentLog:
    def __init__(self, root: str) -> None:
        self.root = root
        self._hidden = f"{root}/{HIDDEN_FOLDER}"

    def head(self) -> Head:
        return self._read(f"{self._hidden}/head.json", lambda facts: Head(**facts)) or Head()

    def entries_after(self, version: int) -> list[Entry]:
        entries: list[Entry] = []
        while entry := self._read(self._entry_path(version + len(entries) + 1), _entry):
            entries.append(entry)
        return entries

    def shelf_path(self, file: StoredFile) -> str:
        identity = os.fsencode(f"{file.path}\0{file.size}\0{file.modified_ns}")
        return f"{self._hidden}/shelf/{blake2b(identity, digest_size=16).hexdigest()}"

    @contextmanager
    def staging(self, write_id: str) -> Iterator[str]:
        """A folder for one write's files. What is left in it, such as failed attempts' files, is deleted."""
        folder = f"{self._hidden}/staging/{write_id}"
        os.makedirs(folder)
        try:
            yield folder
        finally:
            self._discard(folder)

    @contextmanager
    def locked(self, register: Register) -> Iterator[None]:
        """Keep other writers out, with every entry carried out. The lock ends with its process."""
        path = f"{self._hidden}/lock"
        while True:
            os.makedirs(self._hidden, exist_ok=True)
            with open(path, "ab") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if os.path.exists(path) and os.path.samestat(os.fstat(lock.fileno()), os.stat(path)):
                    self._finish(register)
                    yield
                    return
            # The folder was dropped during the wait, and its lock with it.

    def commit(self, entry: Entry, staging: str, register: Register) -> None:
        """Only while `locked`. The added files are in `staging`."""
        shelf, log = f"{self._hidden}/shelf", f"{self._hidden}/log"
        os.makedirs(shelf, exist_ok=True)
        os.makedirs(log, exist_ok=True)
        # Whatever can be refused, such as a name that is too long, must be refused before the commit.
        for folder in {file.folder for file in entry.added}.union(entry.added_partitions):
            os.makedirs(joined(self.root, folder), exist_ok=True)
        for folder in {file.folder for file in entry.added + entry.removed}:
            if not os.access(joined(self.root, folder), os.W_OK):
                raise PermissionError(0, "Permission denied", joined(self.root, folder))
        draft = _write(f"{staging}/entry.json", entry._asdict())
        for file in entry.added:
            os.rename(staged_path(staging, file.path), self.shelf_path(file))
        sync(shelf)
        os.rename(draft, self._entry_path(self.head().finished + 1))
        try:
            sync(log)
            self._finish(register)
        except (OSError, PySparkException) as cause:
            raise errors.commit_unfinished(self.root, cause) from cause

    def purge(self, retention: float) -> None:
        """Only while `locked`. Deletes old entries, the files that they removed, and what dead writers staged."""
        now, head = time.time(), self.head()
        expired = head.expired
        while expired < head.finished:
            if entry := self._read(self._entry_path(expired + 1), _entry):
                if entry.time > now - retention:
                    break
                self._delete_shelved(entry.removed)
                os.unlink(self._entry_path(expired + 1))
            expired += 1
        if expired > head.expired:
            self._move_head(head._replace(expired=expired))
        for folder in Path(self._hidden, "staging").iterdir():
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < now - _ABANDONED_AFTER_SECONDS:
                    self._discard(str(folder))

    def remove_if_unused(self) -> None:
        """Leave no trace of a first write that failed."""
        remove_if_empty(f"{self._hidden}/staging", self._hidden, self.root)

    def _finish(self, register: Register) -> None:
        head = self.head()
        for version, entry in enumerate(self.entries_after(head.finished), head.finished + 1):
            self._carry_out(entry)
            register(entry)
            self._move_head(head._replace(finished=version))

    def _carry_out(self, entry: Entry) -> None:
        for file in entry.added:
            if os.path.exists(shelved := self.shelf_path(file)):
                os.makedirs(joined(self.root, file.folder), exist_ok=True)
                os.rename(shelved, joined(self.root, file.path))
        for file in entry.removed:
            with suppress(FileNotFoundError):
                status = os.stat(path := joined(self.root, file.path))
                if (status.st_size, status.st_mtime_ns) == file[1:]:  # Else another engine has reused the name.
                    os.rename(path, self.shelf_path(file))
        changed = {file.folder for file in entry.added + entry.removed}
        for folder in {parent for each in changed for parent in ["", *_lineage(each)]}:
            with suppress(FileNotFoundError):
                sync(joined(self.root, folder))
        for folder in entry.dropped_partitions:
            remove_if_empty(*[joined(self.root, parent) for parent in reversed(_lineage(folder))])

    def _discard(self, staging: str) -> None:
        with suppress(PySparkException):  # A draft that was cut short has shelved nothing.
            if draft := self._read(f"{staging}/entry.json", _entry):
                self._delete_shelved(draft.added)
        shutil.rmtree(staging, ignore_errors=True)

    def _delete_shelved(self, files: tuple[StoredFile, ...]) -> None:
        for file in files:
            Path(self.shelf_path(file)).unlink(missing_ok=True)

    def _move_head(self, head: Head) -> None:
        os.rename(_write(f"{self._hidden}/head.next", head._asdict()), f"{self._hidden}/head.json")

    def _entry_path(self, version: int) -> str:
        return f"{self._hidden}/log/{version:020}.json"

    @staticmethod
    def _read(path: str, build: Callable[[dict[str, Any]], Any]) -> Any:
        try:
            with open(path, "rb", buffering=0) as file:
                facts = json.loads(file.readall())
            if (version := facts.pop("format")) > FORMAT:
                raise errors.newer_format(path, version, FORMAT)
            return build(facts)
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, KeyError, AttributeError):
            raise errors.damaged_log(path) from None


def _entry(facts: dict[str, Any]) -> Entry:
    files = {key: tuple(StoredFile(*file) for file in facts[key]) for key in ("added", "removed")}
    folders = {key: tuple(facts[key]) for key in ("added_partitions", "dropped_partitions")}
    fields: dict[str, Any] = {**facts, **files, **folders}
    entry = Entry(**fields)
    paths = [file.path for file in entry.added + entry.removed] + [*entry.added_partitions, *entry.dropped_partitions]
    if any(".." in path.split("/") for path in paths):
        raise ValueError("a path outside the table")
    return entry


def _write(path: str, facts: dict[str, Any]) -> str:
    Path(path).write_text(json.dumps({"format": FORMAT, **facts}))
    sync(path)
    return path


def _lineage(folder: str) -> list[str]:
    """`a=1` and `a=1/b=2`, for the latter."""
    return list(accumulate(folder.split("/"), joined))
