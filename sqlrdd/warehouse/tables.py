"""Tables of the metastore, as scans see them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

from sqlrdd.catalog.metastore import Metastore
from sqlrdd.catalog.records import TableRecord
from sqlrdd.errors import storage as errors
from sqlrdd.plan.table import DataFile, Partition, Table
from sqlrdd.warehouse.folders import joined, list_files
from sqlrdd.warehouse.partitions import find_folders, values_of
from sqlrdd.warehouse.snapshots import Snapshot, remembered


@dataclass(eq=False)
class CatalogTable(Table):
    """The metastore says which partitions there are; the folders say which files. `zone` is that of their names."""

    record: TableRecord
    metastore: Metastore
    zone: tzinfo

    def __post_init__(self) -> None:
        self.name = self.record.qualified_name
        self.data_columns, self.partition_columns = self.record.data_columns, self.record.partition_columns

    def folders(self) -> list[str]:
        """The registered partitions' folders, relative to the table's."""
        snapshot = Snapshot.of(self.record.location)
        return snapshot.partition_folders(self.record.id, self.metastore.partition_folders(self.record))

    def partitions(self) -> Sequence[Partition]:
        if not self.partition_columns:
            return [Partition((), "")]
        return remembered((self.record.id, self.zone), self._list_partitions)

    def files(self, partitions: Sequence[Partition]) -> Sequence[DataFile]:
        root = self.record.location
        if not self.record.managed and os.path.isfile(root):
            status = os.stat(root)
            files = [DataFile(root, status.st_size, status.st_mtime_ns)]
        else:
            snapshot, values = Snapshot.of(root), {folder: values for values, folder in partitions}
            listed = snapshot.files(file for folder in values for file in list_files(root, folder))
            files = [snapshot.data_file(file, values[file.folder]) for file in listed if file.folder in values]
            undeclared = not (files or self.partition_columns or self.record.managed)
            if undeclared and (nested := next((f for f in list_files(root, "", nested=True) if f.folder), None)):
                raise errors.undeclared_partitions(self.name, joined(root, nested.folder))
        # Checked last: had the table been dropped before or during the listing, it would seem to have fewer rows.
        if not self.metastore.is_live(self.record):
            raise errors.table_was_dropped(self.name)
        return files

    def _list_partitions(self) -> list[Partition]:
        root, columns = self.record.location, self.partition_columns
        folders = self.folders()
        if not folders and not self.record.managed and (found := next(find_folders(root, columns), None)):
            import logging

            logging.getLogger("sqlrdd").warning(
                f"`{self.name}` has no registered partitions, so it has no rows. "
                f"To register folders such as {joined(root, found)}, run MSCK REPAIR TABLE {self.name}."
            )
        return [Partition(values_of(folder, columns, self.zone, root), folder) for folder in folders]
