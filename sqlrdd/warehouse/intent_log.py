"""Atomic changes to a folder of data files. docs/warehouse.md describes the format.

A writer stages its new files in a hidden folder, then creates the next numbered entry, which lists what to add and
remove. That is the commit, and it fails if the entry exists. Carrying it out moves the added files into the folder and
the removed ones to the hidden shelf, so it can be done again by whoever writes next, and a reader knows every place
where a file can be.

Writers take turns by a lock. In a store that can lapse, so no step here does harm if a stalled writer takes it late:
there, a file only ever moves onward, and one that comes back from the shelf is a copy with a new name.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from itertools import accumulate, compress
from typing import Any, NamedTuple

from sqlrdd.catalog.definitions import defined_by
from sqlrdd.catalog.metastore import Metastore
from sqlrdd.catalog.records import TableRecord
from sqlrdd.errors import PySparkException
from sqlrdd.errors import storage as errors
from sqlrdd.storage import filesystem
from sqlrdd.storage.names import HIDDEN_FOLDER, entry_path, head_path
from sqlrdd.warehouse.folders import StoredFile, joined, place_of
from sqlrdd.warehouse.staged import new_id, staged_path, time_of, written_at

FORMAT = 1
DROP, RESTORE = "DROP TABLE", "RESTORE"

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
    staging: str = ""
    """The id of the write that staged the added files. Without one, they come back from the shelf."""

    @property
    def folders(self) -> set[str]:
        return {file.folder for file in self.added + self.removed}.union(self.added_partitions, self.dropped_partitions)


class Head(NamedTuple):
    """The entries up to `finished` have been carried out, and those up to `expired` deleted."""

    finished: int = 0
    expired: int = 0
    contested: Mapping[str, int] = {}
    """In a store, the added files that more than one writer may be copying into place, with their entries' numbers."""
    ghosts: Mapping[str, int] = {}
    """Those of them that have since been removed. A late copy can put one back, but it is never data again."""

    def contesting(self, version: int, entry: Entry) -> Head:
        added = {file.path: version for file in entry.added if self.finished < version}
        return self._replace(contested={**self.contested, **added})

    def finishing(self, version: int, entry: Entry) -> Head:
        gone = {file.path: version for file in entry.removed if file.path in self.contested}
        return self._replace(finished=max(self.finished, version), ghosts={**self.ghosts, **gone})

    def expiring(self, version: int) -> Head:
        contested, ghosts = ({path: at for path, at in each.items() if at > version} for each in self[2:])
        return Head(self.finished, max(self.expired, version), contested, ghosts)


def register(metastore: Metastore, entry: Entry, is_due: Callable[[], bool] = lambda: True) -> None:
    """Make an entry's changes to the metastore. Doing so again changes nothing."""

    def redefined(old: TableRecord) -> TableRecord:
        identity = {name: getattr(old, name) for name in ("id", "database", "name", "location", "pending")}
        return defined_by(entry.definitions[1], **identity)

    if entry.table and (entry.added or entry.removed):
        metastore.note_write(entry.table, {file.folder for file in entry.added + entry.removed})
    if entry.table and (entry.added_partitions or entry.dropped_partitions or entry.definitions):
        with metastore.transaction():
            if not is_due():
                return
            added = {folder: entry.places.get(folder) for folder in entry.added_partitions}
            metastore.change_partitions(entry.table, added, entry.dropped_partitions)
            if entry.definitions and (table := metastore.with_id(entry.table)):
                metastore.alter_table(table, redefined)


class IntentLog:
    def __init__(self, root: str) -> None:
        self.root, self.is_remote = root, filesystem.is_remote(root)
        self._hidden = f"{root}/{HIDDEN_FOLDER}"
        self._head_path = head_path(root)
        self._version = 0
        """The last commit that the holder of the lock knows of."""
        self._ghosts: Mapping[str, int] = {}
        self._committed: set[str] = set()
        """The staging folders whose files an entry may still need."""

    @property
    def exists(self) -> bool:
        return filesystem.exists(self._head_path) or filesystem.exists(f"{self._hidden}/log")

    def head(self) -> Head:
        return self._head_from(filesystem.read(self._head_path))

    def entries_after(self, version: int) -> list[Entry]:
        entries: list[Entry] = []
        while entry := self._entry(version + len(entries) + 1):
            entries.append(entry)
        return entries

    def entries_of(self, table_id: str) -> list[Entry]:
        return [entry for entry in self.entries_after(self.head().expired) if entry.table == table_id]

    def lasting(self, file: StoredFile) -> StoredFile:
        """Its identity wherever it is moved. A move in a store changes its time, so ours have that of their write."""
        if self.is_remote and (began := written_at(file.name)) is not None:
            return file._replace(modified_ns=began)
        return file

    def shelf_path(self, file: StoredFile) -> str:
        identity = os.fsencode(f"{file.path}\0{file.size}\0{self.lasting(file).modified_ns}")
        return f"{self._hidden}/shelf/{blake2b(identity, digest_size=16).hexdigest()}"

    def origin_of(self, file: StoredFile, entry: Entry) -> str:
        """Where an added file is until the entry is carried out."""
        return staged_path(self._staging_path(entry.staging), file.path) if entry.staging else self.shelf_path(file)

    def path_of(self, file: StoredFile, entry: Entry) -> str:
        return joined(place_of(self.root, file.folder, entry.places), file.name)

    @contextmanager
    def staging(self, write_id: str | None = None) -> Iterator[str]:
        """A folder for one write's files. What is left in it, such as failed attempts' files, is deleted."""
        filesystem.make_folder(folder := self._staging_path(write_id or new_id()))
        try:
            with filesystem.lock(folder):
                yield folder
        finally:
            if folder not in self._committed:
                with suppress(OSError, PySparkException):
                    filesystem.delete(folder)

    @contextmanager
    def locked(self, metastore: Metastore) -> Iterator[None]:
        """Keep other writers out, with every entry carried out."""
        while True:
            filesystem.make_folder(self._hidden)
            with filesystem.lock(self._hidden) as held:
                if held:  # Else the folder was moved during the wait.
                    self._catch_up(metastore)
                    yield
                    return

    def commit(self, entry: Entry, staging: str | None, metastore: Metastore) -> None:
        """Only while `locked`. The added files are in `staging`, or else on the shelf."""
        removed = tuple(self.lasting(file) for file in entry.removed if file.path not in self._ghosts)
        entry = replace(entry, removed=removed, staging=os.path.basename(staging or ""))
        self._prepare(entry, staging)
        self._committed.add(staging or "")
        if not self._create(entry):
            self._committed.clear()
            raise errors.lost_turn(self.root)
        try:
            filesystem.sync(f"{self._hidden}/log")
            # Its number may have been free only because an older entry had been deleted.
            if not (is_late := self.is_remote and self.head().expired > self._version):
                self._finish(entry, metastore)
        except (OSError, PySparkException) as cause:
            raise errors.commit_unfinished(self.root, cause) from cause
        if is_late:
            raise errors.commit_uncertain(self.root, "it stalled for longer than the log is kept")
        self._committed.clear()

    def purge(self, metastore: Metastore) -> None:
        """Only while `locked`. Deletes expired entries, the files that they removed, and what dead writers staged."""
        now, head = time.time(), self.head()
        expired, unwanted = head.expired, set[StoredFile]()
        while (entry := self._entry(expired + 1)) and entry.expires < now and expired < head.finished:
            unwanted.update(entry.removed)
            expired += 1
        if expired > head.expired:
            self._change_head(Head.expiring, expired)
            if unwanted:  # But for those that were restored, and removed again since.
                self.delete_shelved(unwanted.difference(*[later.removed for later in self.entries_after(expired)]))
            filesystem.delete_files(self._entry_path(version + 1) for version in range(head.expired, expired))
        metastore.note_trash(self.root, entry.expires if entry else None)
        for staged in filesystem.entries(f"{self._hidden}/staging"):
            if (staged.modified_ns or time_of(staged.name)) < time.time_ns() - _TIME_TO_LOCK_NS:
                with filesystem.lock(folder := self._staging_path(staged.name), wait=False) as abandoned:
                    if abandoned and all(each.staging != staged.name for each in self.entries_after(self._version)):
                        filesystem.delete(folder)

    def remove_if_unused(self) -> None:
        """Leave no trace of a first write that failed."""
        filesystem.remove_if_empty(f"{self._hidden}/staging", self._hidden, self.root)

    def delete_shelved(self, files: Iterable[StoredFile]) -> None:
        filesystem.delete_files(map(self.shelf_path, files))

    def _catch_up(self, metastore: Metastore) -> None:
        head = self.head()
        self._version = head.finished
        for version, entry in enumerate(unfinished := self.entries_after(head.finished), head.finished + 1):
            if self.is_remote and self._change_head(Head.contesting, version, entry).finished >= version:
                self._version = version
            else:
                self._finish(entry, metastore)
        self._ghosts = (self.head() if unfinished else head).ghosts
        filesystem.delete_files(joined(self.root, path) for path in self._ghosts)

    def _prepare(self, entry: Entry, staging: str | None) -> None:
        """Whatever can be refused, such as a name that is too long, must be refused before the commit."""
        filesystem.make_folder(log := f"{self._hidden}/log")
        for folder in {file.folder for file in entry.added}.union(set(entry.added_partitions) - set(entry.places)):
            filesystem.make_folder(place_of(self.root, folder, entry.places))
        for folder in {file.folder for file in entry.added + entry.removed}:
            filesystem.check_movable(log, place_of(self.root, folder, entry.places))
        if staging and entry.added:
            sizes = {f"{staging}/{found.name}": found.size for found in filesystem.entries(staging)}
            for file in entry.added:
                if sizes.get(staged := staged_path(staging, file.path)) != file.size:
                    raise errors.staged_file_missing(staged)
            filesystem.sync(staging)
            filesystem.sync(os.path.dirname(staging))

    def _create(self, entry: Entry) -> bool:
        try:
            return filesystem.write_new(self._entry_path(self._version + 1), _encoded(vars(entry)))
        except OSError as cause:
            if self.is_remote:  # The request may have arrived, or may yet.
                raise errors.commit_uncertain(self.root, cause.strerror) from None
            self._committed.clear()
            raise

    def _finish(self, entry: Entry, metastore: Metastore) -> None:
        version = self._version + 1
        if entry.places and not metastore.with_id(entry.table, None):
            raise errors.damaged_log(self._entry_path(version))  # A stranger's log must not lead out of its folder.
        filesystem.move_files([(self.origin_of(file, entry), self.path_of(file, entry)) for file in entry.added])
        self._remove(entry)
        changed = {file.folder for file in entry.added + entry.removed}
        for folder in {parent for each in changed for parent in ["", *_lineage(each)]}:
            with suppress(FileNotFoundError):
                filesystem.sync(place_of(self.root, folder, entry.places))
        for folder in entry.dropped_partitions:
            filesystem.remove_if_empty(*[joined(self.root, parent) for parent in reversed(_lineage(folder))])
        register(metastore, entry, lambda: self.head().finished < version)
        head, self._version = self._change_head(Head.finishing, version, entry), version
        if head.finished >= version:  # Others have gone ahead, and a late copy may have put back what they removed.
            for later in self.entries_after(max(version, head.expired)):
                self._remove(later)

    def _remove(self, entry: Entry) -> None:
        def is_in_place(file: StoredFile) -> bool:
            """Once it has been moved, another engine may reuse its name."""
            if self.is_remote and written_at(file.name) is not None:
                return True
            status = filesystem.status(self.path_of(file, entry))
            return status is not None and status[2:] == file[1:]

        files = list(compress(entry.removed, filesystem.each(is_in_place, entry.removed, self.root)))
        if entry.expires < entry.time:
            filesystem.delete_files(self.path_of(file, entry) for file in files)
        else:
            filesystem.move_files([(self.path_of(file, entry), self.shelf_path(file)) for file in files])

    def _change_head(self, change: Callable[..., Head], *arguments: object) -> Head:
        """Gives the head as it was."""
        old = Head()

        def changed(text: bytes | None) -> bytes:
            nonlocal old
            old = self._head_from(text)
            return _encoded(change(old, *arguments)._asdict())

        filesystem.update(self._head_path, changed)
        return old

    def _head_from(self, text: bytes | None) -> Head:
        return _decoded(self._head_path, text, _head_of) or Head()

    def _staging_path(self, write_id: str) -> str:
        return f"{self._hidden}/staging/{write_id}"

    def _entry_path(self, version: int) -> str:
        return entry_path(self.root, version)

    def _entry(self, version: int) -> Entry | None:
        path = self._entry_path(version)
        entry: Entry | None = _decoded(path, filesystem.read(path), _entry_from)
        return entry


def _decoded(path: str, text: bytes | None, build: Callable[[dict[str, Any]], Any]) -> Any:
    if text is None:
        return None
    try:
        facts = json.loads(text)
        if (version := facts.pop("format")) > FORMAT:
            raise errors.newer_format(path, version, FORMAT)
        return build(facts)
    except ValueError, TypeError, KeyError, AttributeError:
        raise errors.damaged_log(path) from None


def _entry_from(facts: dict[str, Any]) -> Entry:
    files = {key: tuple(StoredFile(*file) for file in facts[key]) for key in ("added", "removed")}
    lists = {key: tuple(facts[key]) for key in ("added_partitions", "dropped_partitions", "definitions")}
    fields: dict[str, Any] = {**facts, **files, **lists}
    entry = Entry(**fields)
    _check_inside(entry.folders.union([entry.staging], (file.name for file in entry.added + entry.removed)))
    return entry


def _head_of(facts: dict[str, Any]) -> Head:
    _check_inside((head := Head(**facts)).ghosts)
    return head


def _check_inside(paths: Iterable[str]) -> None:
    if any(".." in path.split("/") for path in paths):
        raise ValueError("a path outside the table")


def _encoded(facts: dict[str, Any]) -> bytes:
    return json.dumps({"format": FORMAT, **facts}).encode()


def _lineage(folder: str) -> list[str]:
    """`a=1` and `a=1/b=2`, for the latter."""
    return list(accumulate(folder.split("/"), joined))
