"""Tables of the metastore, as scans see them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlrdd.catalog.lengths import Limited, has_padding
from sqlrdd.catalog.metastore import Metastore
from sqlrdd.catalog.records import TableRecord
from sqlrdd.errors import storage as errors
from sqlrdd.plan.table import DataFile, Partitions, Table
from sqlrdd.settings.setting import Conf
from sqlrdd.storage import filesystem
from sqlrdd.warehouse.folders import Places, any_folder, joined, list_files, list_partitions
from sqlrdd.warehouse.formats import table_format
from sqlrdd.warehouse.partitions import find_folders, session_zone, values_of
from sqlrdd.warehouse.snapshots import Snapshot, remembered
from sqlrdd.warehouse.warehouse import check_current, settled

Spec = Mapping[int, Any]
"""Values of partition columns, by their positions among those, held as in a Literal."""


class CatalogTable(Table):
    """The metastore says which partitions there are; the folders say which files."""

    def __init__(self, record: TableRecord, metastore: Metastore, conf: Conf) -> None:
        self.record, self.metastore, self.zone = record, metastore, session_zone(conf)
        self.name, self.format = record.qualified_name, table_format(record, conf)
        self.data_columns, self.partition_columns = record.data_columns, record.partition_columns
        self.backfills = {column.name: column.backfill for column in record.columns if column.backfill is not None}
        self.padded = {column.name: column.type for column in record.columns if has_padding(column.type)}
        self.statistics = record.statistics

    def places(self) -> Places:
        """The registered partitions. A Hive Metastore is asked for the places only of those that are read."""
        return remembered(self.record.id, self._read_places)

    def values_in(self, folders: Collection[str]) -> list[tuple[Any, ...]]:
        return list(zip(*self._values(folders), strict=True))

    def matching(self, spec: Spec, folders: Collection[str]) -> list[str]:
        columns = self._values(folders)
        return [name for row, name in enumerate(folders) if all(columns[at][row] == spec[at] for at in spec)]

    def describe(self, spec: Spec) -> str:
        from sqlrdd.builtins.text.values import write_value

        pairs = ((self.partition_columns[at], value) for at, value in sorted(spec.items()))
        return "/".join(f"{c.name}={'NULL' if v is None else write_value(v, c.type, str(self.zone))}" for c, v in pairs)

    def partitions(self) -> Partitions:
        if not self.partition_columns:
            return Partitions([""], [])
        folders, root = list(self.places()), self.record.location
        if not folders and not self.record.managed and (found := next(find_folders(root, self.partition_columns), "")):
            import logging

            logging.getLogger("sqlrdd").warning(
                f"`{self.name}` has no registered partitions, so it has no rows. "
                f"To register folders such as {joined(root, found)}, run MSCK REPAIR TABLE {self.name}."
            )
        return Partitions(folders, self._values(folders))

    def files(self, partitions: Mapping[str, tuple[Any, ...]]) -> Sequence[DataFile]:
        root, places = self.record.location, self.places() if self.partition_columns else {}
        if located := self.metastore.partition_places(self.record, partitions):
            places = {**places, **located}
        if not self.record.managed and (status := filesystem.status(root)) and not status.is_folder:
            files = [DataFile(root, status.size, status.modified_ns)] if status.size else []
        else:
            snapshot = Snapshot.of(root)
            listing = list_partitions(root, partitions, places)
            wanted = (file for file in snapshot.files(listing) if file.folder in partitions)
            files = [snapshot.data_file(file, partitions[file.folder], places) for file in wanted]
            undeclared = not (files or self.partition_columns or self.record.managed)
            if undeclared and (nested := next((f for f in list_files(root, "", any_folder) if f.folder), None)):
                raise errors.undeclared_partitions(self.name, joined(root, nested.folder))
        self._check_current()  # Had the table been dropped during the listing, it would seem to have fewer rows.
        return files

    def _check_current(self) -> None:
        check_current(settled(self.metastore, self.metastore.with_id(self.record.id)), self.record)

    def _read_places(self) -> Places:
        snapshot = Snapshot.of(self.record.location)
        places = snapshot.partitions(self.record.id, self.metastore.partition_folders(self.record))
        self._check_current()
        return places

    def _values(self, folders: Collection[str]) -> list[list[Any]]:
        columns = values_of(folders, self.partition_columns, self.zone, self.record.location)
        for at, column in enumerate(self.partition_columns):
            if isinstance(type := self.padded.get(column.name), Limited):
                columns[at] = [value and value.ljust(type.length) for value in columns[at]]
        return columns
