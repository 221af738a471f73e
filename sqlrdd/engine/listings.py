"""SHOW and DESCRIBE, with Spark's columns."""

from __future__ import annotations

import getpass
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from fnmatch import fnmatchcase

from sqlrdd.builtins.registry import FUNCTIONS
from sqlrdd.datatypes import BOOLEAN, STRING, Field
from sqlrdd.engine.names import CATALOG, Names
from sqlrdd.engine.writes import static_values
from sqlrdd.errors import api, evaluation
from sqlrdd.plan.expressions import Attribute, Literal
from sqlrdd.plan.nodes import Plan, Values
from sqlrdd.plan.table import Table
from sqlrdd.syntax import commands
from sqlrdd.syntax.base import Command
from sqlrdd.warehouse.partitions import folder_of, split_folder, values_of
from sqlrdd.warehouse.tables import CatalogTable

Rows = list[Sequence[str | None]]

NO_ROWS = Values((), ())

_DESCRIPTION = "col_name data_type comment"
_NULLABLE = ("comment", "info_value", "plan")


def result(names: str, rows: Iterable[Sequence[object]]) -> Plan:
    """A command's rows. Its columns are text, but for `isTemporary`."""
    output = tuple(
        Attribute.new(name, BOOLEAN if name == "isTemporary" else STRING, name in _NULLABLE) for name in names.split()
    )
    types = [column.type for column in output]
    return Values(tuple(tuple(map(Literal, row, types)) for row in rows), output)


def answer(names: Names, command: Command) -> Plan | None:
    match command:
        case commands.ShowDatabases(pattern):
            return result("namespace", zip(_matching(names.metastore.database_names(), pattern)))
        case commands.ShowTables(database, pattern):
            name = names.database(database).name
            tables = [(name, table, False) for table in _matching(names.metastore.table_names(name), pattern)]
            return result("namespace tableName isTemporary", tables + _views(names, pattern))
        case commands.ShowViews(database, pattern):
            names.database(database)
            return result("namespace viewName isTemporary", _views(names, pattern))
        case commands.ShowColumns(table):
            return result("col_name", [[column.name] for column in _columns(names.resolve(table, None))])
        case commands.ShowPartitions():
            return result("partition", zip(_partitions(names, command)))
        case commands.ShowFunctions(pattern):
            return result("function", zip(_matching(FUNCTIONS, pattern)))
        case commands.DescribeTable(name_parts, extended):
            found = names.resolve(name_parts, None)
            rows = _describe_table(found, extended) if isinstance(found, CatalogTable) else _describe(_columns(found))
            return result(_DESCRIPTION, rows)
        case commands.DescribeQuery(query):
            return result(_DESCRIPTION, _describe(_columns(names.bind(query))))
        case commands.DescribeDatabase():
            return result("info_name info_value", _describe_database(names, command))
        case commands.DescribeFunction(name, extended):
            return result("function_desc", zip(_describe_function(name, extended)))
    return None


def _matching(names: Iterable[str], pattern: str | None) -> list[str]:
    choices = [choice.replace(".", "?") for choice in ("*" if pattern is None else pattern).strip().lower().split("|")]
    return sorted(name for name in names if any(fnmatchcase(name, choice) for choice in choices))


def _views(names: Names, pattern: str | None) -> list[tuple[str, str, bool]]:
    return [("", view, True) for view in _matching(names.views, pattern)]


def _columns(source: Table | Plan) -> Sequence[Field | Attribute]:
    return source.output if isinstance(source, Plan) else source.data_columns + source.partition_columns


def _partitions(names: Names, command: commands.ShowPartitions) -> list[str]:
    table = names.table(command.table, None)
    if not (columns := table.partition_columns):
        raise api.no_partitions_to_show(table.name)
    wanted = static_values(names, table, command.partition)
    if len(wanted) < len(command.partition):
        raise api.invalid_partition_spec("Give each column of PARTITION a value")
    found = set()
    for folder in table.folders():
        values = values_of(folder, columns, table.zone, table.record.location)
        if all(values[position] == literal.value for position, literal in wanted.items()):
            found.add(folder_of(columns, [text for _, text in split_folder(folder)]))
    return sorted(found)


def _describe(columns: Iterable[Field | Attribute], comments: Mapping[str, str] | None = None) -> Rows:
    return [(column.name, str(column.type), (comments or {}).get(column.name)) for column in columns]


def _describe_table(table: CatalogTable, extended: bool) -> Rows:
    record = table.record
    rows = _describe(record.columns, record.column_comments)
    if record.partition_columns:
        rows += [("# Partition Information", "", ""), ("# col_name", "data_type", "comment")]
        rows += _describe(record.partition_columns, record.column_comments)
    if not extended:
        return rows
    details = {
        "Catalog": CATALOG,
        "Database": record.database,
        "Table": record.name,
        "Created Time": f"{datetime.fromtimestamp(record.created, table.zone):%a %b %d %H:%M:%S %Z %Y}",
        "Last Access": "UNKNOWN",
        "Created By": "sqlrdd",
        "Type": "MANAGED" if record.managed else "EXTERNAL",
        "Provider": record.provider,
        "Comment": record.comment,
        "Table Properties": _bracketed(record.properties),
        "Location": f"file:{record.location}",
        "Storage Properties": _bracketed(record.options),
        "Partition Provider": "Catalog" if record.partition_columns else None,
    }
    rows += [("", "", ""), ("# Detailed Table Information", "", "")]
    return rows + [(name, value, "") for name, value in details.items() if value is not None]


def _bracketed(properties: Mapping[str, str]) -> str | None:
    return f"[{', '.join(f'{key}={value}' for key, value in redacted(properties))}]" if properties else None


def redacted(properties: Mapping[str, str]) -> list[tuple[str, str]]:
    """As Spark does, hide the values that may be secrets."""
    secret = re.compile("secret|password|token|access[.]?key", re.IGNORECASE).search
    return sorted((key, "*********(redacted)" if secret(key) else value) for key, value in properties.items())


def _describe_database(names: Names, command: commands.DescribeDatabase) -> Rows:
    database = names.database(command.name)
    rows: Rows = [
        ("Catalog Name", CATALOG),
        ("Namespace Name", database.name),
        ("Comment", database.comment or ""),
        ("Location", f"file:{database.location}"),
        ("Owner", getpass.getuser()),
    ]
    if command.extended:
        pairs = ", ".join(f"({key},{value})" for key, value in redacted(database.properties))
        rows.append(("Properties", pairs and f"({pairs})"))
    return rows


def _describe_function(name: str, extended: bool) -> list[str]:
    if name not in FUNCTIONS:
        raise evaluation.unknown_function(name, FUNCTIONS)
    usage, prompt, examples = FUNCTIONS[name].doc.partition("> SELECT")
    lines = [f"Function: {name}", f"Usage: {' '.join(usage.split())}"]
    return [*lines, f"Extended Usage:\n{prompt}{examples}"] if extended else lines
