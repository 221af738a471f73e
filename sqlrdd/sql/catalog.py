"""`SparkSession.catalog`: the commands of SQL's catalog, as methods."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlrdd.builtins.registry import FUNCTIONS
from sqlrdd.catalog.records import TableRecord, hadoop_path
from sqlrdd.catalog.schema_json import fields_from_json
from sqlrdd.engine.listings import is_temporary, matching
from sqlrdd.engine.names import CATALOG, GLOBAL_TEMP
from sqlrdd.errors import frames
from sqlrdd.parser.statements import parse_name
from sqlrdd.rdd.storage import StorageLevel
from sqlrdd.settings.warehouse import DEFAULT_FORMAT
from sqlrdd.sql.arguments import checked_text
from sqlrdd.sql.caching import clear_caches
from sqlrdd.sql.conf import as_text
from sqlrdd.sql.dataframe import DataFrame
from sqlrdd.syntax import commands
from sqlrdd.syntax.base import Command, QualifiedName
from sqlrdd.syntax.queries import TableName

if TYPE_CHECKING:
    from sqlrdd.sql.row import Row
    from sqlrdd.sql.session import SparkSession
    from sqlrdd.sql.types import StructType


class CatalogMetadata(NamedTuple):
    name: str
    description: str | None


class Database(NamedTuple):
    name: str
    catalog: str | None
    description: str | None
    locationUri: str


class Table(NamedTuple):
    name: str
    catalog: str | None
    namespace: list[str] | None
    description: str | None
    tableType: str
    isTemporary: bool

    @property
    def database(self) -> str | None:
        return self.namespace[0] if self.namespace else None


class Column(NamedTuple):
    name: str
    description: str | None
    dataType: str
    nullable: bool
    isPartition: bool
    isBucket: bool
    isCluster: bool


class Function(NamedTuple):
    name: str
    catalog: str | None
    namespace: list[str] | None
    description: str | None
    className: str
    isTemporary: bool


class TablePartition(NamedTuple):
    partition: str


def _name(name: str, dbName: str | None = None) -> QualifiedName:
    return (*(parse_name(dbName) if dbName else ()), *parse_name(checked_text("name", name)))


def _table(record: TableRecord) -> Table:
    if is_temporary(record):
        return Table(record.name, None, [record.database] if record.database else [], record.comment, "TEMPORARY", True)
    return Table(record.name, CATALOG, [record.database], record.comment, record.kind.value, False)


class Catalog:
    def __init__(self, sparkSession: SparkSession) -> None:
        self._session, self._engine, self._names = sparkSession, sparkSession._engine, sparkSession._engine.names

    def _run(self, command: Command) -> None:
        self._engine.execute(command)

    def _rows(self, command: Command) -> list[Row]:
        return DataFrame(self._session, self._engine.execute(command)).collect()

    def currentCatalog(self) -> str:
        return CATALOG

    def setCurrentCatalog(self, catalogName: str) -> None:
        if checked_text("catalogName", catalogName).lower() != CATALOG:
            raise frames.unknown_catalog(catalogName, CATALOG)

    def listCatalogs(self, pattern: str | None = None) -> list[CatalogMetadata]:
        return [CatalogMetadata(name, None) for name in matching([CATALOG], pattern)]

    def currentDatabase(self) -> str:
        return self._names.current_database

    def setCurrentDatabase(self, dbName: str) -> None:
        self._run(commands.Use(_name(dbName)))

    def createDatabase(
        self, dbName: str, ifNotExists: bool = False, properties: Mapping[str, str] | None = None
    ) -> None:
        facts = dict(properties or {})
        comment, location = facts.pop("comment", None), facts.pop("location", None)
        self._run(commands.CreateDatabase(_name(dbName), ifNotExists, comment, location, tuple(facts.items())))

    def dropDatabase(self, dbName: str, ifExists: bool = False, cascade: bool = False) -> None:
        self._run(commands.DropDatabase(_name(dbName), ifExists, cascade))

    def listDatabases(self, pattern: str | None = None) -> list[Database]:
        return [self._database((name,)) for name in matching(self._names.metastore.database_names(), pattern)]

    def getDatabase(self, dbName: str) -> Database:
        return self._database(_name(dbName))

    def _database(self, name: QualifiedName) -> Database:
        found = self._names.database(name)
        return Database(found.name, CATALOG, found.comment or "", hadoop_path(found.location))

    def databaseExists(self, dbName: str) -> bool:
        return self._names.database_name(_name(dbName)) in self._names.metastore.database_names()

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        return self._tables(commands.ShowTables(_name(dbName) if dbName else None, pattern))

    def listViews(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        return self._tables(commands.ShowViews(_name(dbName) if dbName else None, pattern))

    def _tables(self, listing: commands.ShowTables) -> list[Table]:
        return [_table(self._names.record(tuple(filter(None, row[:2])))) for row in self._rows(listing)]

    def getTable(self, tableName: str) -> Table:
        return _table(self._names.record(_name(tableName)))

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        name = _name(tableName, dbName)
        return bool(self._names.temporary(name) or self._names.find_stored(name))

    def listColumns(self, tableName: str, dbName: str | None = None) -> list[Column]:
        record = self._names.record(name := _name(tableName, dbName))
        fields = DataFrame._of(self._session, TableName(name))._fields
        first_partition, bucketed = (
            len(record.columns) - record.partition_count,
            record.buckets.columns if record.buckets else (),
        )
        return [
            Column(c.name, c.comment, str(c.type), field.nullable, at >= first_partition, c.name in bucketed, False)
            for at, (c, field) in enumerate(zip(record.columns, fields, strict=False))
        ]

    def listPartitions(self, tableName: str) -> list[TablePartition]:
        return [TablePartition(*row) for row in self._rows(commands.ShowPartitions(_name(tableName)))]

    def getTableProperties(self, tableName: str) -> dict[str, str]:
        return {row[0]: row[1] for row in self._rows(commands.ShowProperties(_name(tableName)))}

    def getCreateTableString(self, tableName: str, asSerde: bool = False) -> str:
        return str(self._rows(commands.ShowCreateTable(_name(tableName), asSerde))[0][0])

    def createTable(
        self,
        tableName: str,
        path: str | None = None,
        source: str | None = None,
        schema: StructType | None = None,
        description: str | None = None,
        **options: Any,
    ) -> DataFrame:
        """With a `path` it is external, and without a `schema` it has that of the files there."""
        fields = zip(fields_from_json(schema.jsonValue()), schema.fields, strict=True) if schema else ()
        columns = [commands.ColumnDefinition(f.name, f.type, comment=own.metadata.get("comment")) for f, own in fields]
        given = tuple([(key, as_text(value)) for key, value in options.items()])
        storage = commands.Storage(source or DEFAULT_FORMAT.read(self._engine.conf), options=given, location=path)
        self._run(commands.CreateTable(_name(tableName), storage, tuple(columns), comment=description))
        return self._session.table(tableName)

    createExternalTable = createTable

    def dropTable(self, tableName: str, ifExists: bool = False, purge: bool = False) -> None:
        self._run(commands.DropTable(_name(tableName), ifExists, purge))

    def dropView(self, viewName: str, ifExists: bool = False) -> None:
        self._run(commands.DropView(_name(viewName), ifExists))

    def dropTempView(self, viewName: str) -> bool:
        """Whether there was one."""
        return self._drop_temporary((checked_text("viewName", viewName),))

    def dropGlobalTempView(self, viewName: str) -> bool:
        return self._drop_temporary((GLOBAL_TEMP, checked_text("viewName", viewName)))

    def _drop_temporary(self, name: QualifiedName) -> bool:
        if view := self._names.temporary(name):
            self._names.drop_temporary(view)
        return view is not None

    def truncateTable(self, tableName: str) -> None:
        self._run(commands.Truncate(_name(tableName)))

    def analyzeTable(self, tableName: str, noScan: bool = False) -> None:
        self._run(commands.AnalyzeTable(_name(tableName), scan=not noScan))

    def recoverPartitions(self, tableName: str) -> None:
        self._run(commands.RepairTable(_name(tableName)))

    def listFunctions(self, dbName: str | None = None, pattern: str | None = None) -> list[Function]:
        listed = self._rows(commands.ShowFunctions(_name(dbName) if dbName else None, pattern))
        return [found for (name,) in listed if (found := self._function(tuple(name.split("."))))]

    def functionExists(self, functionName: str, dbName: str | None = None) -> bool:
        return self._function(_name(functionName, dbName)) is not None

    def getFunction(self, functionName: str) -> Function:
        if not (found := self._function(_name(functionName))):
            raise frames.unknown_routine(functionName)
        return found

    def _function(self, parts: QualifiedName) -> Function | None:
        """No function has a class of the JVM, so `className` is empty."""
        database, name = self._names.table_name(parts)
        if len(parts) == 1 and (name in self._names.declarations.functions or name in FUNCTIONS):
            summary = None if name in self._names.declarations.functions else FUNCTIONS[name].doc.partition("\n\n")[0]
            return Function(name, None, None, summary, "", True)
        stored = self._names.metastore.find_function(database, name)
        return Function(name, CATALOG, [database], None, "", False) if stored else None

    def registerFunction(self, name: str, f: Any, returnType: Any = None) -> Any:
        session: Any = self._session
        return session.udf.register(name, f, returnType)

    def isCached(self, tableName: str) -> bool:
        return self._names.record(_name(tableName)).qualified_name in self._names.cached

    def cacheTable(self, tableName: str, storageLevel: StorageLevel | None = None) -> None:
        """As CACHE LAZY TABLE, in which the column cache chooses where rows are kept."""
        self._run(commands.Cache(_name(tableName), lazy=True))

    def uncacheTable(self, tableName: str) -> None:
        self._run(commands.Uncache(_name(tableName)))

    def clearCache(self) -> None:
        self._run(commands.Uncache())
        clear_caches(self._engine.context)

    def refreshTable(self, tableName: str) -> None:
        self._run(commands.Refresh(_name(tableName)))

    def refreshByPath(self, path: str) -> None:
        """There is nothing to refresh: every query lists its files anew."""
        checked_text("path", path)
