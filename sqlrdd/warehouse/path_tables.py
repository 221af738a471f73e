"""Files, folders and globs read in place, with the columns that their footers and folder names give."""

from __future__ import annotations

import glob
import os
import re
import stat
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from typing import NamedTuple

from sqlrdd import datatypes as types
from sqlrdd.catalog.schema_json import as_stored
from sqlrdd.datatypes import DataType, Field
from sqlrdd.errors import storage as errors
from sqlrdd.plan.table import DataFile, Partition, Table
from sqlrdd.warehouse.folders import is_hidden, joined, list_files, local_path
from sqlrdd.warehouse.intent_log import HIDDEN_FOLDER
from sqlrdd.warehouse.partitions import infer_type, split_folder, values_of
from sqlrdd.warehouse.snapshots import Snapshot, remembered


class Folder(NamedTuple):
    """The files in `root/partition`. `root` is a path that the user gave, or that a glob matched."""

    root: str
    partition: str
    files: list[DataFile]


class PathSource:
    """The files under some paths, listed anew for each query."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = tuple(local_path(path) for path in paths)
        self.name = ", ".join(self._paths)

    def folders(self) -> list[Folder]:
        return remembered(self._paths, lambda: [folder for path in self._paths for folder in _folders_at(path)])


class PathTable(Table):
    """Its columns are settled when it is made; its files are not."""

    def __init__(self, source: PathSource, data_columns: Sequence[Field], zone: tzinfo) -> None:
        self.name, self._source, self._zone = source.name, source, zone
        self.partition_columns = _partition_columns(source.folders())
        taken = {column.name.lower() for column in self.partition_columns}
        self.data_columns = tuple(column for column in data_columns if column.name.lower() not in taken)

    def partitions(self) -> Sequence[Partition]:
        if not self.partition_columns:
            return [Partition((), "")]
        columns, found = self.partition_columns, {}
        for root, partition, _ in self._source.folders():
            if _keys(partition) != [column.name.lower() for column in columns]:
                raise errors.partition_folders_conflict(self.name, joined(root, partition))
            found[partition] = Partition(values_of(partition, columns, self._zone, root), partition)
        return list(found.values())

    def files(self, partitions: Sequence[Partition]) -> Sequence[DataFile]:
        folders = self._source.folders()
        if not self.partition_columns:
            return [file for folder in folders for file in folder.files]
        values = {folder: values for values, folder in partitions}
        wanted = (folder for folder in folders if folder.partition in values)
        return [file._replace(partition=values[folder.partition]) for folder in wanted for file in folder.files]


def parquet_table(paths: Sequence[str], zone: tzinfo, merge_schemas: bool) -> PathTable:
    from sqlrdd.warehouse.parquet import read_fields

    source = PathSource(paths)
    files = [file for folder in source.folders() for file in folder.files]
    if not files:
        raise errors.no_schema(source.name)
    columns: dict[str, Field] = {}
    origins: dict[str, str] = {}
    for file in files if merge_schemas else files[:1]:
        for field in read_fields(file):
            key = field.name.lower()
            known = columns.get(key, field)
            origins.setdefault(key, file.path)
            if (type := _merged(known.type, field.type)) is None:
                raise errors.schemas_conflict(field.name, (origins[key], known.type.sql), (file.path, field.type.sql))
            columns[key] = Field(known.name, as_stored(type))
    return PathTable(source, list(columns.values()), zone)


def _merged(a: DataType, b: DataType) -> DataType | None:
    match a, b:
        case _ if a == b or b == types.NULL:
            return a
        case types.NULL, _:
            return b
        case types.Decimal(), types.Decimal() if a.scale == b.scale:
            return a if a.precision > b.precision else b
        case types.Array(), types.Array() if element := _merged(a.element, b.element):
            return types.Array(element)
        case types.Map(), types.Map() if a.key == b.key and (value := _merged(a.value, b.value)):
            return types.Map(a.key, value)
        case types.Struct(), types.Struct():
            fields = {field.name.lower(): field for field in a.fields}
            for field in b.fields:
                known = fields.get(field.name.lower(), field)
                if (type := _merged(known.type, field.type)) is None:
                    return None
                fields[field.name.lower()] = Field(known.name, type)
            return types.Struct(tuple(fields.values()))
    return None


def _keys(partition: str) -> list[str]:
    return [name.lower() for name, _ in split_folder(partition)]


def _partition_columns(folders: Sequence[Folder]) -> tuple[Field, ...]:
    for folder in folders[1:]:
        if _keys(folder.partition) != _keys(folders[0].partition):
            raise errors.partition_folders_conflict(joined(*folders[0][:2]), joined(*folder[:2]))
    columns = zip(*(split_folder(folder.partition) for folder in folders), strict=True)
    return tuple(Field(parts[0][0], infer_type(text for _, text in parts)) for parts in columns)


def _folders_at(path: str) -> Iterator[Folder]:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        for match in _matches(path):
            yield from _folders_at(match)
        return
    if not stat.S_ISDIR(status.st_mode):
        yield Folder(path, "", [DataFile(path, status.st_size, status.st_mtime_ns)] if status.st_size else [])
        return
    root = _table_folder(path)
    snapshot, inside = Snapshot.of(root), path[len(root) + 1 :]
    found: dict[str, list[DataFile]] = {}
    for file in snapshot.files(list_files(root, inside, nested=True)):
        if not inside or file.path.startswith(f"{inside}/"):
            found.setdefault(file.folder[len(inside) :].lstrip("/"), []).append(snapshot.data_file(file))
    yield from (Folder(path, partition, files) for partition, files in found.items())


def _table_folder(path: str) -> str:
    """Where the log that covers `path` would be: above it, if `path` is a partition of a table."""
    while "=" in os.path.basename(path) and not os.path.isdir(f"{path}/{HIDDEN_FOLDER}"):
        path = os.path.dirname(path)
    return path


def _matches(pattern: str) -> list[str]:
    """What a Hadoop glob matches: `*`, `?`, `[a-z]`, `[^a]` and `{a,b}`."""
    matches = set()
    for choice in _choices(pattern.replace("[^", "[!")) if re.search(r"[*?[{]", pattern) else ():
        for match in glob.glob(choice):
            pairs = zip(choice.split("/"), match.split("/"), strict=True)
            if os.path.exists(match) and not any(asked != name and is_hidden(name) for asked, name in pairs):
                matches.add(match)
    if not matches:
        raise errors.path_not_found(pattern)
    return sorted(matches)


def _choices(pattern: str) -> Iterator[str]:
    if braces := re.search(r"\{([^{}]*)\}", pattern):
        for choice in braces[1].split(","):
            yield from _choices(pattern[: braces.start()] + choice + pattern[braces.end() :])
    else:
        yield pattern
