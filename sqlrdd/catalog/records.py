"""What the metastore holds. Names are in lower case, and locations are absolute paths."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from sqlrdd.datatypes import Field

DEFAULT_DATABASE = "default"


class Database(NamedTuple):
    name: str
    location: str
    comment: str | None
    properties: Mapping[str, str]


class State(StrEnum):
    """Only a live table can be named. A crash in one of the two passing states is cleared up to DROPPED."""

    CREATING = "creating"
    LIVE = "live"
    DROPPING = "dropping"
    DROPPED = "dropped"


class TableRecord(NamedTuple):
    id: str
    """Tells a table from an earlier one of its name."""
    database: str
    name: str
    location: str
    managed: bool
    provider: str
    """`hive` for STORED AS, whose format is then the option `fileformat`; else the format after USING."""
    data_columns: tuple[Field, ...]
    partition_columns: tuple[Field, ...]
    column_comments: Mapping[str, str]
    comment: str | None
    options: Mapping[str, str]
    properties: Mapping[str, str]
    created: int
    """In seconds since 1970."""

    @property
    def qualified_name(self) -> str:
        return f"{self.database}.{self.name}"

    @property
    def columns(self) -> tuple[Field, ...]:
        return self.data_columns + self.partition_columns
