"""What the metastore holds. Names of databases and tables are in lower case, and locations are absolute paths."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from sqlrdd.catalog.lengths import unlimited
from sqlrdd.datatypes import DataType, Field
from sqlrdd.errors.metastores import cannot_serve

DEFAULT_DATABASE = "default"


class Database(NamedTuple):
    name: str
    location: str
    comment: str | None
    properties: Mapping[str, str]


class State(StrEnum):
    """Only a live table can be named. What a crash leaves in one of the two passing states is cleared away."""

    CREATING = "creating"
    LIVE = "live"
    DROPPING = "dropping"
    DROPPED = "dropped"


class Kind(StrEnum):
    MANAGED = "MANAGED"
    EXTERNAL = "EXTERNAL"
    VIEW = "VIEW"


class Column(NamedTuple):
    name: str
    type: DataType
    """As declared, with CHAR and VARCHAR."""
    comment: str | None = None
    default: str | None = None
    """SQL for what an INSERT stores if it has no value."""
    backfill: Any = None
    """The value in files that lack the column, held as in a Literal."""
    added: bool = False
    """Whether the table once lacked it, so that a line of text may end before it."""

    @property
    def field(self) -> Field:
        return Field(self.name, unlimited(self.type))


class Buckets(NamedTuple):
    number: int
    columns: tuple[str, ...]
    sorted_by: tuple[str, ...] = ()


class View(NamedTuple):
    """The query is bound at each use, with the current database and the settings that it was written under."""

    text: str
    database: str
    settings: Mapping[str, str]
    query_columns: tuple[str, ...]
    schema_mode: str
    """What happens when the query's types change: BINDING, COMPENSATION, TYPE EVOLUTION or EVOLUTION."""


class ColumnStatistics(NamedTuple):
    low: Any
    high: Any
    nulls: int
    distinct: int
    mean_length: int
    longest: int


class Statistics(NamedTuple):
    """What ANALYZE found. It can be out of date, so it only steers plans."""

    bytes: int
    rows: int | None
    columns: Mapping[str, ColumnStatistics]


@dataclass(frozen=True)
class TableRecord:
    """A table or a view."""

    id: str
    """Tells a table from an earlier one of its name."""
    database: str
    name: str
    kind: Kind
    columns: tuple[Column, ...]
    created: int
    """In seconds since 1970."""
    location: str = ""
    partition_count: int = 0
    """How many of the last columns name folders."""
    provider: str = ""
    """The format after USING, or `hive`."""
    serde: str = ""
    """For a Hive table, the short name of its files' format."""
    options: Mapping[str, str] = field(default_factory=dict)
    buckets: Buckets | None = None
    comment: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)
    view: View | None = None
    statistics: Statistics | None = None
    pending: str | None = None
    """Set while the files change together with this record: the folder that they are moving from, or ''."""
    unregistered: bool = False
    """Whether its partitions are whichever folders it has. Spark makes such tables in a Hive Metastore."""
    refusal: str | None = None
    """Why sqlrdd cannot serve this table of a Hive Metastore. It can only be listed."""

    @property
    def qualified_name(self) -> str:
        return f"{self.database}.{self.name}"

    @property
    def managed(self) -> bool:
        return self.kind is Kind.MANAGED

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        return tuple(column.field for column in self.columns)

    @property
    def data_columns(self) -> tuple[Field, ...]:
        return self.fields[: len(self.fields) - self.partition_count]

    @property
    def partition_columns(self) -> tuple[Field, ...]:
        return self.fields[len(self.fields) - self.partition_count :]

    def served(self) -> TableRecord:
        if self.refusal:
            raise cannot_serve(self.qualified_name, self.refusal)
        return self

    def column(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name.lower() == name.lower()), None)

    def stored_like(self, earlier: TableRecord) -> bool:
        """Whether a statement that was bound to `earlier` can still read and write this table's files."""
        return self.data_columns[: len(earlier.data_columns)] == earlier.data_columns and all(
            getattr(self, name) == getattr(earlier, name)
            for name in ("location", "partition_columns", "provider", "serde", "options", "buckets")
        )


def hadoop_path(location: str) -> str:
    """Hadoop would take a bare path for one on its default file system, and knows S3 as `s3a`."""
    return f"file:{location}" if location.startswith("/") else location.replace("s3://", "s3a://", 1)
