"""The statements that are not queries. A database's name is qualified too, since it may start with a catalog's."""

from __future__ import annotations

from sqlrdd.datatypes import DataType
from sqlrdd.syntax.base import Command, Expression, QualifiedName, Query, Statement, Syntax

Properties = tuple[tuple[str, str], ...]


class ColumnDefinition(Syntax):
    name: str
    type: DataType
    nullable: bool = True
    comment: str | None = None


class PartitionValue(Syntax):
    """One item of `PARTITION (day = '2024-01-31', region)`. With no `value` it is dynamic. Its span is the value's."""

    column: str
    value: Expression | None = None


class CreateDatabase(Command):
    name: QualifiedName
    if_not_exists: bool = False
    comment: str | None = None
    location: str | None = None
    properties: Properties = ()


class DropDatabase(Command):
    name: QualifiedName
    if_exists: bool = False
    cascade: bool = False


class Use(Command):
    database: QualifiedName


class CreateTable(Command):
    """`PARTITIONED BY (day DATE)` adds `day` to the end of `columns`, so `partitioned_by` only ever holds names.

    `using` and `stored_as` are in lower case, and at most one is set.
    """

    name: QualifiedName
    columns: tuple[ColumnDefinition, ...] = ()
    partitioned_by: tuple[str, ...] = ()
    if_not_exists: bool = False
    external: bool = False
    using: str | None = None
    stored_as: str | None = None
    options: Properties = ()
    location: str | None = None
    comment: str | None = None
    properties: Properties = ()
    query: Query | None = None


class DropTable(Command):
    name: QualifiedName
    if_exists: bool = False
    purge: bool = False


class CreateTemporaryView(Command):
    name: QualifiedName
    query: Query
    columns: tuple[str, ...] = ()
    replacing: bool = False


class DropView(Command):
    name: QualifiedName
    if_exists: bool = False


class Insert(Command):
    """A WITH clause before INSERT is part of `query`."""

    table: QualifiedName
    query: Query
    overwrite: bool = False
    partition: tuple[PartitionValue, ...] = ()
    columns: tuple[str, ...] = ()
    by_name: bool = False


class RepairTable(Command):
    table: QualifiedName
    add: bool = True
    drop: bool = False


class ShowDatabases(Command):
    """In this and the other patterns, `*` is any text and `|` separates choices."""

    pattern: str | None = None


class ShowTables(Command):
    database: QualifiedName | None = None
    pattern: str | None = None


class ShowViews(Command):
    database: QualifiedName | None = None
    pattern: str | None = None


class ShowColumns(Command):
    table: QualifiedName


class ShowPartitions(Command):
    table: QualifiedName
    partition: tuple[PartitionValue, ...] = ()


class ShowFunctions(Command):
    pattern: str | None = None


class DescribeTable(Command):
    table: QualifiedName
    extended: bool = False


class DescribeDatabase(Command):
    name: QualifiedName
    extended: bool = False


class DescribeQuery(Command):
    query: Query


class DescribeFunction(Command):
    name: str
    extended: bool = False


class Set(Command):
    """With no `value` it shows one setting; with no `key`, all. SET TIME ZONE is a Set of the zone's key."""

    key: str | None = None
    value: str | None = None


class Reset(Command):
    """With no `key`, every setting."""

    key: str | None = None


class Explain(Command):
    statement: Statement
    extended: bool = False
