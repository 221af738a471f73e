"""A table's partitions in a Hive Metastore, under the names of their folders."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from typing import Any

from sqlrdd.catalog.records import Statistics, TableRecord, hadoop_path
from sqlrdd.datatypes import Field
from sqlrdd.errors import PySparkException
from sqlrdd.errors import metastores as errors
from sqlrdd.errors.general import unsupported
from sqlrdd.hive.client import Client, wire
from sqlrdd.hive.parameters import statistics_as, statistics_in, without_counts
from sqlrdd.hive.reading import options_of, serde_of
from sqlrdd.storage.filesystem import absolute
from sqlrdd.warehouse.folders import is_within, joined
from sqlrdd.warehouse.formats import table_format
from sqlrdd.warehouse.partitions import NULL_VALUE, find_folders, folder_of, split_folder

_LONGEST_NAME, _LONGEST_VALUE = 767, 256


def check_lengths(folders: Iterable[str]) -> None:
    for folder in folders:
        if len(folder) > _LONGEST_NAME or any(len(value) > _LONGEST_VALUE for value in _values_in(folder)):
            raise errors.partition_too_long(folder, _LONGEST_NAME, _LONGEST_VALUE)


class HivePartitions:
    """Hive names a partition as its folder would be if the columns were in lower case."""

    def __init__(self, client: Client, record: TableRecord) -> None:
        self._client, self._record, self._columns = client, record, record.partition_columns
        self._keys = tuple(Field(column.name.lower(), column.type) for column in self._columns)

    def folders(self) -> list[str]:
        if not self._columns:
            return []
        if self._record.unregistered:
            return sorted(find_folders(self._record.location, self._columns))
        names = sorted(self._client.partition_names(self._record))
        if [key.name for key in self._keys] == [column.name for column in self._columns]:
            return names
        return [folder_of(self._columns, _values_in(name)) for name in names]

    def places(self, folders: Iterable[str]) -> dict[str, str | None]:
        """For those of `folders` that are registered, the place that each has been given instead, if any."""
        if self._record.unregistered:
            return dict.fromkeys(folders)
        found = {}
        for folder, partition in self._fetch(folders):
            try:
                self._check_format(partition)
                place = absolute(partition.storage.location or "")
            except PySparkException as error:
                raise errors.cannot_serve(self._record.qualified_name, f"Partition {folder}: {error.message}") from None
            found[folder] = None if place == joined(self._record.location, folder) else place
        return found

    def change(self, storage: Any, added: Mapping[str, str | None], dropped: Iterable[str]) -> None:
        """New partitions get the table's `storage`."""
        if self._record.unregistered:
            return
        record, wanted = self._record, self._names(added)
        self._client.drop_partitions(record, [name for name in self._names(dropped) if name not in wanted])
        places = {folder: added[folder] or joined(record.location, folder) for folder in wanted.values()}

        def move(folder: str, partition: Any) -> None:
            wanted.pop(folder_of(self._keys, partition.values))
            if folder in places and absolute(partition.storage.location) != places[folder]:
                partition.storage.location = hadoop_path(places[folder])

        self.edit(list(places), move)
        new = []
        for folder in wanted.values():
            (own := copy(storage)).location = hadoop_path(places[folder])
            new.append(wire.Partition(_values_in(folder), record.database, record.name, 0, 0, own, {}))
        self._client.add_partitions(record, new)

    def follow(self, old_location: str) -> None:
        """The table's folder has been moved from there."""

        def move(folder: str, partition: Any) -> None:
            if is_within(place := absolute(partition.storage.location), old_location):
                partition.storage.location = hadoop_path(self._record.location + place.removeprefix(old_location))

        self.edit(self.folders(), move)

    def statistics(self, folder: str) -> Statistics | None:
        return next((statistics_in(partition.parameters or {}) for _, partition in self._fetch([folder])), None)

    def set_statistics(self, found: Mapping[str, Statistics | None]) -> None:
        def count(folder: str, partition: Any) -> None:
            statistics = found.get(folder)
            partition.parameters = without_counts(partition.parameters or {})
            partition.parameters |= statistics_as(statistics) if statistics else {}

        self.edit(found, count)

    def edit(self, folders: Iterable[str], change: Callable[[str, Any], None]) -> None:
        changed = []
        for folder, partition in self._fetch(folders):
            before = repr(partition)
            change(folder, partition)
            changed += [partition] * (repr(partition) != before)
        self._client.alter_partitions(self._record, changed)

    def _fetch(self, folders: Iterable[str]) -> Iterator[tuple[str, Any]]:
        for partition in self._client.partitions(self._record, list(self._names(folders))):
            yield folder_of(self._columns, partition.values), partition

    def _names(self, folders: Iterable[str]) -> dict[str, str]:
        """Each folder by Hive's name for it. One that is laid out by other columns is from an earlier definition."""
        keys = [key.name for key in self._keys]
        fitting = (each for each in folders if each and [name.lower() for name, _ in split_folder(each)] == keys)
        return {folder_of(self._keys, _values_in(folder)): folder for folder in fitting}

    def _check_format(self, partition: Any) -> None:
        """Hive reads each partition in its own format. Spark's data sources go by the table's."""
        record, storage = self._record, partition.storage
        if not record.serde:
            return
        if (serde := serde_of(storage)) != record.serde:
            raise unsupported(f"A partition stored as {serde}, in a table stored as {record.serde},")
        if serde not in ("parquet", "orc") and (options := options_of(storage)) != record.options:
            for key in table_format(record, {}).known.lower().split():
                spelled = ({k.lower(): v for k, v in each.items()}.get(key) for each in (options, record.options))
                if len(set(spelled)) > 1:
                    raise unsupported(f"A partition whose {key} differs from its table's")


def _values_in(folder: str) -> list[str]:
    return [text or NULL_VALUE for _, text in split_folder(folder)]
