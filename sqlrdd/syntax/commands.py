"""The statements that are not queries. A database's name is qualified too, since it may start with a catalog's."""

from __future__ import annotations

from enum import Enum, auto

from sqlrdd.catalog.lengths import unlimited
from sqlrdd.catalog.records import Buckets
from sqlrdd.datatypes import DataType
from sqlrdd.syntax.base import Command, Expression, QualifiedName, Query, Statement, Syntax

Properties = tuple[tuple[str, str], ...]


class ColumnDefinition(Syntax):
    name: str
    declared: DataType
    nullable: bool = True
    comment: str | None = None
    default: str | None = None
    """An expression's text."""

    @property
    def type(self) -> DataType:
        """With STRING for CHAR and VARCHAR."""
        return unlimited(self.declared)


class Storage(Syntax):
    """How and where a table's files are kept. `serde` is a class's name, or `delimited`."""

    using: str | None = None
    stored_as: str | None = None
    serde: str | None = None
    options: Properties = ()
    location: str | None = None


class Lifetime(Enum):
    SESSION = auto()
    APPLICATION = auto()
    LASTING = auto()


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
    """`PARTITIONED BY (day DATE)` adds `day` to the end of `columns`, so `partitioned_by` only ever holds names."""

    name: QualifiedName
    storage: Storage
    columns: tuple[ColumnDefinition, ...] = ()
    partitioned_by: tuple[str, ...] = ()
    buckets: Buckets | None = None
    comment: str | None = None
    properties: Properties = ()
    query: Query | None = None
    like: QualifiedName | None = None
    external: bool = False
    if_not_exists: bool = False
    replacing: bool = False
    must_exist: bool = False


class DropTable(Command):
    name: QualifiedName
    if_exists: bool = False
    purge: bool = False


class CreateView(Command):
    name: QualifiedName
    lifetime: Lifetime
    query: Query
    text: str
    columns: tuple[tuple[str, str | None], ...] = ()
    """Names and comments."""
    comment: str | None = None
    properties: Properties = ()
    schema_mode: str | None = None
    if_not_exists: bool = False
    replacing: bool = False


class CreateFileView(Command):
    """CREATE TEMPORARY VIEW ... USING."""

    name: QualifiedName
    lifetime: Lifetime
    columns: tuple[ColumnDefinition, ...]
    using: str
    options: Properties = ()
    replacing: bool = False


class DropView(Command):
    name: QualifiedName
    if_exists: bool = False


class Insert(Syntax):
    """A WITH or a FROM before INSERT is part of `query`."""

    table: QualifiedName
    query: Query
    overwrite: bool = False
    partition: tuple[PartitionValue, ...] = ()
    columns: tuple[str, ...] = ()
    by_name: bool = False
    if_not_exists: bool = False


class InsertDirectory(Syntax):
    storage: Storage
    query: Query


class Inserts(Command):
    inserts: tuple[Insert | InsertDirectory, ...]


class LoadData(Command):
    table: QualifiedName
    path: str
    local: bool = False
    overwrite: bool = False
    partition: tuple[PartitionValue, ...] = ()


class Truncate(Command):
    table: QualifiedName
    partition: tuple[PartitionValue, ...] = ()


class Restore(Command):
    table: QualifiedName
    version: int | None = None
    moment: Expression | None = None


class RepairTable(Command):
    table: QualifiedName
    add: bool = True
    drop: bool = False


class AnalyzeTable(Command):
    table: QualifiedName
    partition: tuple[PartitionValue, ...] = ()
    scan: bool = True
    columns: tuple[str, ...] | None = ()
    """None: all."""


class AnalyzeTables(Command):
    database: QualifiedName | None
    scan: bool = True


class Cache(Command):
    table: QualifiedName
    lazy: bool = False
    view: CreateView | None = None


class Uncache(Command):
    """With no `table`, CLEAR CACHE."""

    table: QualifiedName | None = None
    if_exists: bool = False


class Refresh(Command):
    """Of a table, or else of a path."""

    table: QualifiedName | None = None


class Show(Command):
    """In a pattern, `*` is any text and `|` separates choices."""


class Describe(Command):
    pass


class ShowCatalogs(Show):
    pattern: str | None = None


class ShowCurrentDatabase(Show):
    pass


class ShowDatabases(Show):
    within: QualifiedName | None = None
    pattern: str | None = None


class ShowTables(Show):
    database: QualifiedName | None = None
    pattern: str | None = None


class ShowViews(ShowTables):
    pass


class ShowTableDetails(Show):
    database: QualifiedName | None
    pattern: str
    partition: tuple[PartitionValue, ...] = ()


class ShowColumns(Show):
    table: QualifiedName


class ShowPartitions(Show):
    table: QualifiedName
    partition: tuple[PartitionValue, ...] = ()


class ShowProperties(Show):
    table: QualifiedName
    key: str | None = None


class ShowCreateTable(Show):
    table: QualifiedName
    as_serde: bool = False


class ShowHistory(Show):
    table: QualifiedName


class ShowFunctions(Show):
    database: QualifiedName | None = None
    pattern: str | None = None
    built_in: bool = True
    declared: bool = True


class DescribeTable(Describe):
    table: QualifiedName
    extended: bool = False
    partition: tuple[PartitionValue, ...] = ()
    as_json: bool = False


class DescribeColumn(Describe):
    table: QualifiedName
    column: str
    extended: bool = False


class DescribeDatabase(Describe):
    name: QualifiedName
    extended: bool = False


class DescribeQuery(Describe):
    query: Query


class DescribeFunction(Describe):
    name: QualifiedName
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
    analyze: bool = False
