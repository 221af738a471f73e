"""Files, folders and globs read in place, with the columns that their contents and their folders' names give."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from sqlrdd.datatypes import STRING, Field
from sqlrdd.errors import storage as errors
from sqlrdd.plan.table import DataFile, Partitions, Table
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.warehouse import INFER_PARTITION_TYPES
from sqlrdd.storage import filesystem
from sqlrdd.storage.base import Status
from sqlrdd.storage.names import HIDDEN_FOLDER, fits, matches
from sqlrdd.warehouse.folders import any_folder, is_partition, is_within, joined, list_files
from sqlrdd.warehouse.formats.base import FileFormat
from sqlrdd.warehouse.partitions import infer_type, session_zone, split_folder, values_of
from sqlrdd.warehouse.snapshots import Snapshot, remembered


class Folder(NamedTuple):
    """The files in `root/partition`. `root` is a path that the user gave, or that a glob matched."""

    root: str
    partition: str
    files: list[DataFile]


_PART_OF_A_WRITE = re.compile(r"part-\d+-?([^-.]*)")


class PathTable(Table):
    """Its columns are settled when it is made; its files are not. Without `columns`, the files give them."""

    def __init__(self, paths: Sequence[str], format: FileFormat, conf: Conf, columns: Sequence[Field] = ()) -> None:
        self.paths = tuple(map(filesystem.absolute, paths))
        self.name, self.format, self._zone = ", ".join(self.paths), format, session_zone(conf)
        self._recursive = format.flag("recursiveFileLookup")
        self._pattern = format.options.get("pathglobfilter")
        self._base = format.option("basePath", None, filesystem.absolute)
        folders = self._folders()
        given = {column.name.lower(): column for column in columns}
        found = _partition_columns(folders, INFER_PARTITION_TYPES.read(conf))
        self.partition_columns = tuple(given.get(column.name.lower(), column) for column in found)
        if not (columns := columns or format.infer([file for folder in folders for file in folder.files])):
            raise errors.no_schema(format.name, self.name)
        taken = {column.name.lower() for column in self.partition_columns}
        self.data_columns = tuple(column for column in columns if column.name.lower() not in taken)
        format.check_columns(self.data_columns)

    def partitions(self) -> Partitions:
        if not self.partition_columns:
            return Partitions([""], [])
        folders = {folder.partition: folder.root for folder in self._folders()}
        for partition, root in folders.items():
            if _keys(partition) != [column.name.lower() for column in self.partition_columns]:
                raise errors.partition_folders_conflict(self.name, joined(root, partition))
        return Partitions(list(folders), values_of(folders, self.partition_columns, self._zone, self.name))

    def files(self, partitions: Mapping[str, tuple[Any, ...]]) -> Sequence[DataFile]:
        if not self.partition_columns:
            return _largest_first([file for folder in self._folders() for file in folder.files])
        wanted = (folder for folder in self._folders() if folder.partition in partitions)
        return [file._replace(partition=partitions[folder.partition]) for folder in wanted for file in folder.files]

    def _folders(self) -> list[Folder]:
        key = self.paths, self._recursive, self._pattern, self._base
        return remembered(
            key, lambda: [self._narrowed(f) for found in self._matches() for f in self._folders_at(*found)]
        )

    def _matches(self) -> Iterator[tuple[str, Status]]:
        return chain.from_iterable(filesystem.each(matching_paths, self.paths, max(self.paths, default="")))

    def _narrowed(self, folder: Folder) -> Folder:
        if self._pattern:
            files = [file for file in folder.files if fits(os.path.basename(file.path), self._pattern)]
            folder = folder._replace(files=files)
        if self._recursive:
            return folder._replace(partition="")
        if not self._base:
            return folder
        if not is_within(folder.root, self._base):
            raise errors.invalid_option("basePath", self._base, f"a folder that holds {folder.root}")
        between = joined(folder.root, folder.partition)[len(self._base) + 1 :].split("/")
        return Folder(self._base, "/".join(filter(is_partition, between)), folder.files)

    def _folders_at(self, path: str, status: Status) -> Iterator[Folder]:
        if not status.is_folder:
            yield Folder(os.path.dirname(path), "", [DataFile(path, *status[2:])] if status.size else [])
        else:
            root = log_folder(path)
            snapshot, inside = Snapshot.of(root), path[len(root) + 1 :]
            enter = any_folder if self._recursive else is_partition
            found: dict[str, list[DataFile]] = {}
            for file in snapshot.files(list_files(path, inside, enter)):
                below = file.folder[len(inside) :].lstrip("/")
                if (not inside or is_within(file.folder, inside)) and all(map(enter, filter(None, below.split("/")))):
                    found.setdefault(below, []).append(snapshot.data_file(file, (), {}))
            yield from (Folder(path, partition, files) for partition, files in found.items())


def _keys(partition: str) -> list[str]:
    return [name.lower() for name, _ in split_folder(partition)]


def _partition_columns(folders: Sequence[Folder], infer: bool) -> tuple[Field, ...]:
    for folder in folders[1:]:
        if _keys(folder.partition) != _keys(folders[0].partition):
            raise errors.partition_folders_conflict(joined(*folders[0][:2]), joined(*folder[:2]))
    columns = zip(*(split_folder(folder.partition) for folder in folders), strict=True)
    return tuple(Field(parts[0][0], infer_type(text for _, text in parts) if infer else STRING) for parts in columns)


def log_folder(path: str) -> str:
    """Where the log that covers `path` would be: above it, if `path` is a partition of a table."""
    while is_partition(os.path.basename(path)) and not filesystem.exists(f"{path}/{HIDDEN_FOLDER}"):
        path = os.path.dirname(path)
    return path


def matching_paths(pattern: str) -> list[tuple[str, Status]]:
    if not (found := matches(pattern)):
        raise errors.path_not_found(pattern)
    return found


def _largest_first(files: list[DataFile]) -> list[DataFile]:
    """As Spark reads them, except that the parts of one write stay in their order, so sorted rows stay sorted."""
    writes: dict[str, list[DataFile]] = {}
    for file in files:
        part = _PART_OF_A_WRITE.match(os.path.basename(file.path))
        writes.setdefault(part[1] if part else file.path, []).append(file)
    ordered = sorted(writes.values(), key=lambda parts: -max(file.size for file in parts))
    return [file for parts in ordered for file in parts]
