"""Atomic changes to a folder of data files. docs/warehouse.md describes the format.

A writer puts its new files on the hidden shelf, then creates one numbered entry that lists what to add and remove.
That is the commit. Carrying it out only moves files between the shelf and the folder, so it can be done again by
whoever writes next. A file's place on the shelf follows from its identity, so a reader always knows both places.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import accumulate
from typing import Any, NamedTuple

from sqlrdd.catalog.definitions import defined_by
from sqlrdd.catalog.metastore import Metastore
from sqlrdd.catalog.records import TableRecord
from sqlrdd.errors import PySparkException
from sqlrdd.errors import storage as errors
from sqlrdd.warehouse import filesystem
from sqlrdd.warehouse.folders import StoredFile, joined, place_of

FORMAT = 1
HIDDEN_FOLDER = "_sqlrdd"
RESTORE = "RESTORE"

_TIME_TO_LOCK_NS = 60 * 10**9


@dataclass(frozen=True)
class Entry:
    """One commit. Its partitions are folders to register for, or remove from, the table whose id is `table`."""

    operation: str
    table: str
    time: float
    expires: float
    """When it may be forgotten, and the files that it removed deleted."""
    added: tuple[StoredFile, ...] = ()
    removed: tuple[StoredFile, ...] = ()
    added_partitions: tuple[str, ...] = ()
    dropped_partitions: tuple[str, ...] = ()
    places: Mapping[str, str] = field(default_factory=dict)
    """For those of its partitions that are not in the table's folder."""
    definitions: tuple[dict[str, Any], ...] = ()
    """If it redefines the table, the old definition and the new."""

    @property
    def folders(self) -> set[str]:
        return {file.folder for file in self.added + self.removed}.union(self.added_partitions, self.dropped_partitions)


class Head(NamedTuple):
    """The entries up to `finished` have been carried out, and those up to `expired` deleted."""

    finished: int = 0
    expired: int = 0


def new_id() -> str:
    return os.urandom(16).hex()


def staged_path(staging: str, file: str) -> str:
    """The name lacks the file's suffix, so that another engine's `**/*.parquet` does not find it."""
    return f"{staging}/{os.path.basename(file)}.staged"


def staged_file(staging: str, file: str) -> StoredFile:
    status = filesystem.status(staged := staged_path(staging, file))
    if not status:
        raise errors.vanished_file(staged)
    return StoredFile(file, status.size, status.modified_ns)


def register(metastore: Metastore, entry: Entry) -> None:
    """Make an entry's changes to the metastore. Doing so again changes nothing."""

    def redefined(old: TableRecord) -> TableRecord:
        identity = {name: getattr(old, name) for name in ("id", "database", "name", "location", "pending")}
        return defined_by(entry.definitions[1], **identity)

    if entry.table and (entry.added or entry.removed):
        metastore.note_write(entry.table, {file.folder for file in entry.added + entry.removed})
    if entry.table and (entry.added_partitions or entry.dropped_partitions or entry.definitions):
        with metastore.transaction():
            added = {folder: entry.places.get(folder) for folder in entry.added_partitions}
            metastore.change_partitions(entry.table, added, entry.dropped_partitions)
            if entry.definitions and (table := metastore.with_id(entry.table)):
                metastore.alter_table(table, redefined)


class IntentLog:
    def __init__(self, root: str) -> None:
        self.root = root
        self._hidden = f"{root}/{HIDDEN_FOLDER}"

    @property
    def exists(self) -> bool:
        return filesystem.exists(f"{self._hidden}/log")

    def head(self) -> Head:
        return _read(f"{self._hidden}/head.json", lambda facts: Head(**facts)) or Head()

    def entries_after(self, version: int) -> list[Entry]:
        entries: list[Entry] = []
        while entry := self._entry(version + len(entries) + 1):
            entries.append(entry)
        return entries

    def shelf_path(self, file: StoredFile) -> str:
        identity = os.fsencode(f"{file.path}\0{file.size}\0{file.modified_ns}")
        return f"{self._hidden}/shelf/{blake2b(identity, digest_size=16).hexdigest()}"

    def path_of(self, file: StoredFile, entry: Entry) -> str:
        return joined(place_of(self.root, file.folder, entry.places), file.name)

    @contextmanager
    def staging(self, write_id: str | None = None) -> Iterator[str]:
        """A folder for one write's files. What is left in it, such as failed attempts' files, is deleted."""
        filesystem.make_folder(folder := f"{self._hidden}/staging/{write_id or new_id()}")
        try:
            with filesystem.lock(folder):
                yield folder
        finally:
            self._discard(folder)

    @contextmanager
    def locked(self, metastore: Metastore) -> Iterator[None]:
        """Keep other writers out, with every entry carried out."""
        while True:
            filesystem.make_folder(self._hidden)
            with filesystem.lock(self._hidden) as held:
                if held:  # Else the folder was moved during the wait.
                    self._finish(metastore)
                    yield
                    return

    def commit(self, entry: Entry, staging: str, metastore: Metastore) -> None:
        """Only while `locked`. The added files are in `staging`; those of a RESTORE are on the shelf already."""
        shelf, log = f"{self._hidden}/shelf", f"{self._hidden}/log"
        filesystem.make_folder(shelf)
        filesystem.make_folder(log)
        # Whatever can be refused, such as a name that is too long, must be refused before the commit.
        for folder in {file.folder for file in entry.added}.union(set(entry.added_partitions) - set(entry.places)):
            filesystem.make_folder(place_of(self.root, folder, entry.places))
        for folder in {file.folder for file in entry.added + entry.removed}:
            filesystem.check_movable(shelf, place_of(self.root, folder, entry.places))
        draft = _write(f"{staging}/entry.json", vars(entry))
        for file in entry.added if entry.operation != RESTORE else ():
            filesystem.move(staged_path(staging, file.path), self.shelf_path(file))
        filesystem.sync(shelf)
        filesystem.move(draft, self._entry_path(self.head().finished + 1))
        try:
            filesystem.sync(log)
            self._finish(metastore)
        except (OSError, PySparkException) as cause:
            raise errors.commit_unfinished(self.root, cause) from cause

    def purge(self, metastore: Metastore) -> None:
        """Only while `locked`. Deletes expired entries, the files that they removed, and what dead writers staged."""
        now, head = time.time(), self.head()
        expired, unwanted = head.expired, set[StoredFile]()
        while (entry := self._entry(expired + 1)) and entry.expires < now:
            unwanted.update(entry.removed)
            expired += 1
        if expired > head.expired:
            self._move_head(head._replace(expired=expired))
            if unwanted:  # But for those that were restored, and removed again since.
                self.delete_shelved(unwanted.difference(*[later.removed for later in self.entries_after(expired)]))
            for version in range(head.expired, expired):
                filesystem.delete(self._entry_path(version + 1))
        metastore.note_trash(self.root, entry.expires if entry else None)
        for staged in filesystem.entries(f"{self._hidden}/staging"):
            if staged.modified_ns < time.time_ns() - _TIME_TO_LOCK_NS:
                with filesystem.lock(folder := f"{self._hidden}/staging/{staged.name}", wait=False) as abandoned:
                    if abandoned:
                        self._discard(folder)

    def remove_if_unused(self) -> None:
        """Leave no trace of a first write that failed."""
        filesystem.remove_if_empty(f"{self._hidden}/staging", self._hidden, self.root)

    def _finish(self, metastore: Metastore) -> None:
        head = self.head()
        for version, entry in enumerate(self.entries_after(head.finished), head.finished + 1):
            if entry.places and not metastore.with_id(entry.table, None):
                raise errors.damaged_log(self._entry_path(version))  # A stranger's log must not lead out of its folder.
            self._carry_out(entry)
            register(metastore, entry)
            self._move_head(head._replace(finished=version))

    def _carry_out(self, entry: Entry) -> None:
        for file in entry.added:
            if filesystem.exists(shelved := self.shelf_path(file)):
                filesystem.make_folder(place_of(self.root, file.folder, entry.places))
                filesystem.move(shelved, self.path_of(file, entry))
        for file in entry.removed:
            status = filesystem.status(path := self.path_of(file, entry))
            if (
                status and status[2:] == file[1:]
            ):  # Else it has been moved, and another engine may have reused its name.
                filesystem.move(path, self.shelf_path(file))
        changed = {file.folder for file in entry.added + entry.removed}
        for folder in {parent for each in changed for parent in ["", *_lineage(each)]}:
            with suppress(FileNotFoundError):
                filesystem.sync(place_of(self.root, folder, entry.places))
        for folder in entry.dropped_partitions:
            filesystem.remove_if_empty(*[joined(self.root, parent) for parent in reversed(_lineage(folder))])

    def _discard(self, staging: str) -> None:
        with suppress(PySparkException, OSError):  # A draft that was cut short has shelved nothing.
            if (draft := _read(f"{staging}/entry.json", _entry_from)) and draft.operation != RESTORE:
                self.delete_shelved(draft.added)
        with suppress(OSError):
            filesystem.delete(staging)

    def delete_shelved(self, files: Iterable[StoredFile]) -> None:
        for file in files:
            filesystem.delete(self.shelf_path(file))

    def _move_head(self, head: Head) -> None:
        filesystem.move(_write(f"{self._hidden}/head.next", head._asdict()), f"{self._hidden}/head.json")

    def _entry_path(self, version: int) -> str:
        return f"{self._hidden}/log/{version:020}.json"

    def _entry(self, version: int) -> Entry | None:
        entry: Entry | None = _read(self._entry_path(version), _entry_from)
        return entry


def _read(path: str, build: Callable[[dict[str, Any]], Any]) -> Any:
    if (text := filesystem.read(path)) is None:
        return None
    try:
        facts = json.loads(text)
        if (version := facts.pop("format")) > FORMAT:
            raise errors.newer_format(path, version, FORMAT)
        return build(facts)
    except (ValueError, TypeError, KeyError, AttributeError):
        raise errors.damaged_log(path) from None


def _entry_from(facts: dict[str, Any]) -> Entry:
    files = {key: tuple(StoredFile(*file) for file in facts[key]) for key in ("added", "removed")}
    lists = {key: tuple(facts[key]) for key in ("added_partitions", "dropped_partitions", "definitions")}
    fields: dict[str, Any] = {**facts, **files, **lists}
    entry = Entry(**fields)
    if any(".." in path.split("/") for path in entry.folders.union(file.name for file in entry.added + entry.removed)):
        raise ValueError("a path outside the table")
    return entry


def _write(path: str, facts: dict[str, Any]) -> str:
    filesystem.write(path, json.dumps({"format": FORMAT, **facts}).encode())
    return path


def _lineage(folder: str) -> list[str]:
    """`a=1` and `a=1/b=2`, for the latter."""
    return list(accumulate(folder.split("/"), joined))
