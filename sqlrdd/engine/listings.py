"""SHOW, with Spark's columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from sqlrdd.builtins.registry import FUNCTIONS
from sqlrdd.catalog.records import Kind, TableRecord
from sqlrdd.engine import descriptions
from sqlrdd.engine.alterations import path_named
from sqlrdd.engine.create_statements import create_statement
from sqlrdd.engine.names import CATALOG, GLOBAL_TEMP, Names
from sqlrdd.engine.results import redacted, result
from sqlrdd.engine.specs import spec_of
from sqlrdd.errors import api
from sqlrdd.plan.nodes import Plan
from sqlrdd.syntax import commands as syntax
from sqlrdd.syntax.base import QualifiedName
from sqlrdd.warehouse.history import history
from sqlrdd.warehouse.partitions import folder_of, split_folder
from sqlrdd.warehouse.warehouse import Warehouse


def show(names: Names, warehouse: Warehouse, command: syntax.Show) -> Plan:
    match command:
        case syntax.ShowCatalogs(pattern):
            return result("catalog", zip(matching([CATALOG], pattern)))
        case syntax.ShowCurrentDatabase():
            return result("catalog namespace", [(CATALOG, names.current_database)])
        case syntax.ShowDatabases(within, pattern):
            if within and [part.lower() for part in within] != [CATALOG]:
                return result("namespace", zip(matching([names.database(within).name], pattern)))
            return result("namespace", zip(matching(names.metastore.database_names(), pattern)))
        case syntax.ShowTables(database, pattern):
            only_views = isinstance(command, syntax.ShowViews)
            tables = [each for each in _tables(names, database, pattern) if each.kind is Kind.VIEW or not only_views]
            return result(f"namespace {'view' if only_views else 'table'}Name isTemporary", map(_named, tables))
        case syntax.ShowTableDetails():
            return result("namespace tableName isTemporary information", _details(names, command))
        case syntax.ShowColumns(table):
            return result("col_name", [[column.name] for column in descriptions.record_of(names, table).columns])
        case syntax.ShowPartitions():
            return result("partition", zip(_partitions(names, command)))
        case syntax.ShowProperties(table, key):
            return result("key value", _properties(names.record(table), key))
        case syntax.ShowCreateTable(table, as_serde):
            if is_temporary(record := names.record(table)):
                raise api.view_is_temporary(record.name)
            return result("createtab_stmt", [[create_statement(record, as_serde)]])
        case syntax.ShowHistory(table):
            return result("version timestamp operation files_added files_removed", _history(names, warehouse, table))
    assert isinstance(command, syntax.ShowFunctions)
    return result("function", zip(_functions(names, command)))


def _functions(names: Names, command: syntax.ShowFunctions) -> list[str]:
    database = names.database(command.database).name
    found = matching(FUNCTIONS, command.pattern) if command.built_in else []
    if command.declared:
        found += matching(names.declarations.functions, command.pattern)
        stored = matching(names.metastore.function_names(database), command.pattern)
        found += [f"{CATALOG}.{database}.{name}" for name in stored]
    return sorted(set(found))


def matching(names: Iterable[str], pattern: str | None) -> list[str]:
    choices = [choice.replace(".", "?") for choice in ("*" if pattern is None else pattern).strip().lower().split("|")]
    return sorted(name for name in names if any(fnmatchcase(name, choice) for choice in choices))


def is_temporary(table: TableRecord) -> bool:
    return table.database in ("", GLOBAL_TEMP)


def _named(table: TableRecord) -> tuple[str, str, bool]:
    return table.database, table.name, is_temporary(table)


def _tables(names: Names, database: QualifiedName | None, pattern: str | None) -> list[TableRecord]:
    if names.database_name(database) == GLOBAL_TEMP:
        stored = {name: view.record for name, view in names.global_views.items()}
    else:
        stored = {table.name: table for table in names.metastore.tables(names.database(database).name)}
    temporary = [names.views[name].record for name in matching(names.views, pattern)]
    return [stored[name] for name in matching(stored, pattern)] + temporary


def _details(names: Names, command: syntax.ShowTableDetails) -> list[Sequence[object]]:
    if command.partition:
        table = names.table((names.database(command.database).name, command.pattern))
        facts = descriptions.partition_facts(names, table, command.partition)
        return [(*_named(table.record), "".join(f"{name}: {fact}\n" for name, fact in facts.items()))]
    tables = _tables(names, command.database, command.pattern)
    return [(*_named(table), descriptions.information(table, names.conf)) for table in tables]


def _partitions(names: Names, command: syntax.ShowPartitions) -> list[str]:
    table = names.table(command.table)
    if not (columns := table.partition_columns):
        raise api.no_partitions_to_show(table.name)
    folders = table.matching(spec_of(names, table, command.partition), table.places())
    return sorted({folder_of(columns, [text for _, text in split_folder(folder)]) for folder in folders})


def _properties(table: TableRecord, key: str | None) -> list[tuple[str, str]]:
    options = {f"option.{name}": value for name, value in table.options.items() if not table.serde}
    if key is None or is_temporary(table):
        return redacted({**options, **table.properties})
    shown = dict(redacted({**options, **table.properties, **({"comment": table.comment} if table.comment else {})}))
    return [(key, shown.get(key, f"Table {CATALOG}.{table.qualified_name} does not have property: {key}"))]


def _history(names: Names, warehouse: Warehouse, name: QualifiedName) -> list[Sequence[object]]:
    """Newest first. For a table that was dropped, the drop too."""
    rows: list[Sequence[object]] = []
    root = path_named(name)
    if not root and not names.find_stored(name) and (dropped := names.metastore.last_dropped(*names.table_name(name))):
        table, moment = dropped
        root = warehouse.trash_of(table) if table.managed else table.location
        rows.append((None, int(moment * 1e6), f"DROP {'VIEW' if table.view else 'TABLE'}", 0, 0))
    elif not root:
        root = names.table(name).record.location
    for version, entry in reversed(history(root).items()) if root else ():
        rows.append((version, int(entry.time * 1e6), entry.operation, len(entry.added), len(entry.removed)))
    return rows
