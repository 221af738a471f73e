"""ALTER, and the changes that it can make."""

from __future__ import annotations

from sqlrdd.datatypes import DataType
from sqlrdd.syntax.base import Command, QualifiedName, Query, Syntax
from sqlrdd.syntax.commands import ColumnDefinition, PartitionValue, Properties

PartitionClause = tuple[PartitionValue, ...]


class Change(Syntax):
    pass


class AlterDatabase(Command):
    name: QualifiedName
    change: Change


class AlterTable(Command):
    name: QualifiedName
    change: Change
    is_view: bool = False


class Rename(Change):
    name: QualifiedName


class SetComment(Change):
    comment: str | None


class SetProperties(Change):
    properties: Properties


class UnsetProperties(Change):
    keys: tuple[str, ...]


class SetLocation(Change):
    location: str
    partition: PartitionClause = ()


class SetSerde(Change):
    serde: str | None
    properties: Properties


class SetQuery(Change):
    query: Query
    text: str


class SetSchemaMode(Change):
    mode: str


class AddColumns(Change):
    columns: tuple[ColumnDefinition, ...]


class AlterColumn(Change):
    """What is None stays as it is. An empty `default` drops it."""

    name: str
    type: DataType | None = None
    comment: str | None = None
    default: str | None = None


class AddPartitions(Change):
    partitions: tuple[tuple[PartitionClause, str | None], ...]
    """Each with its location, if it is given one."""
    if_not_exists: bool = False


class DropPartitions(Change):
    partitions: tuple[PartitionClause, ...]
    if_exists: bool = False
    purge: bool = False


class RenamePartition(Change):
    old: PartitionClause
    new: PartitionClause
