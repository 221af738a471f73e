"""What a Scan needs to know of a table. The warehouse provides it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlrdd.datatypes import Field


class Partition(NamedTuple):
    values: tuple[Any, ...]
    """One for each partition column, held as in a Literal."""
    location: str


class DataFile(NamedTuple):
    """A Parquet file. The first three fields are its identity: if any differs, so may the contents."""

    path: str
    size: int
    modified_ns: int
    partition: tuple[Any, ...] = ()
    retired_path: str | None = None
    """Where to look for the file if a commit removes it from its table while it is being read."""


class Table(ABC):
    """Asked anew for each run of a query, so that a view or a DataFrame sees the table as it is now."""

    name: str
    data_columns: tuple[Field, ...]
    partition_columns: tuple[Field, ...]

    @abstractmethod
    def partitions(self) -> Sequence[Partition]:
        """A table without partition columns has one partition, with no values."""

    @abstractmethod
    def files(self, partitions: Sequence[Partition]) -> Sequence[DataFile]: ...
