"""What a Scan needs to know of a table. The warehouse provides it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlrdd.datatypes import DataType, Field

if TYPE_CHECKING:
    from sqlrdd.catalog.records import Statistics
    from sqlrdd.warehouse.formats.base import FileFormat


class Partitions(NamedTuple):
    folders: Sequence[str]
    values: Sequence[Sequence[Any]]
    """For each partition column, its value in each folder, held as in a Literal."""

    def chosen(self, rows: Iterable[int] | None = None) -> dict[str, tuple[Any, ...]]:
        rows = range(len(self.folders)) if rows is None else rows
        return {self.folders[row]: tuple([column[row] for column in self.values]) for row in rows}


class DataFile(NamedTuple):
    """The first three fields are its identity: if any differs, so may the contents."""

    path: str
    size: int
    modified_ns: int
    partition: tuple[Any, ...] = ()
    elsewhere: tuple[str, ...] = ()
    """Where the file is before a commit has put it in its table, and after one has removed it."""


class Table(ABC):
    """Asked anew for each run of a query, so that a view or a DataFrame sees the table as it is now."""

    name: str
    format: FileFormat
    data_columns: tuple[Field, ...]
    partition_columns: tuple[Field, ...]
    backfills: Mapping[str, Any] = MappingProxyType({})
    """What columns hold in the files that lack them, if not NULL."""
    padded: Mapping[str, DataType] = MappingProxyType({})
    """The declared types of the columns that have a CHAR in them."""
    statistics: Statistics | None = None

    @abstractmethod
    def partitions(self) -> Partitions:
        """A table without partition columns has one partition, with no values."""

    @abstractmethod
    def files(self, partitions: Mapping[str, tuple[Any, ...]]) -> Sequence[DataFile]: ...
