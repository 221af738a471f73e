"""ANALYZE: counts a table's rows and values with a query, and keeps the figures for the optimizer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sqlrdd.catalog.records import ColumnStatistics, Kind, Statistics, TableRecord
from sqlrdd.columns.arrow import from_arrow, full_dtype
from sqlrdd.columns.python import to_python
from sqlrdd.datatypes import BINARY, INT, STRING, Decimal, Field, Nested
from sqlrdd.engine.names import scan_of
from sqlrdd.engine.specs import spec_of
from sqlrdd.errors import api, storage
from sqlrdd.syntax import commands
from sqlrdd.syntax.base import Expression
from sqlrdd.syntax.expressions import Column, Constant, Function
from sqlrdd.syntax.queries import Bound, GroupBy, Select
from sqlrdd.warehouse.tables import CatalogTable, Spec

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session

_COUNT = Function("count", (Constant(1, INT),))
_USUAL_LENGTHS = {STRING: 20, BINARY: 100}


def analyze_tables(session: Session, command: commands.AnalyzeTables) -> None:
    for table in session.names.metastore.tables(session.names.database(command.database).name):
        if table.kind is not Kind.VIEW and not table.refusal:
            analyze(session, commands.AnalyzeTable((table.database, table.name), scan=command.scan))


def analyze(session: Session, command: commands.AnalyzeTable) -> None:
    table = session.names.table(command.table)
    spec = spec_of(session.names, table, command.partition)
    if command.partition and command.columns == ():
        _analyze_partitions(session, table, spec, command.scan)
        return
    size, rows, found = sum(file.size for file in table.files(table.partitions().chosen())), None, {}
    if command.scan:
        [[rows]] = _rows(session, table, [_COUNT])
        found = {
            field.name: _of_column(session, table, field, rows) for field in _chosen(table.record, command.columns)
        }

    def updated(now: TableRecord) -> TableRecord:
        old = now.statistics if now.statistics and now.statistics.bytes == size else Statistics(size, None, {})
        return replace(now, statistics=Statistics(size, old.rows if rows is None else rows, {**old.columns, **found}))

    session.names.metastore.alter_table(table.record, updated)


def _chosen(table: TableRecord, names: Sequence[str] | None) -> list[Field]:
    fields = []
    for name in [column.name for column in table.columns] if names is None else names:
        if not (column := table.column(name)):
            raise api.column_not_found(table.qualified_name, name)
        if isinstance(column.type, Nested):
            raise api.no_statistics_for_type(column.name, column.type.sql)
        fields.append(column.field)
    return fields


def _rows(session: Session, table: CatalogTable, items: Sequence[Expression], *keys: Expression) -> list[Sequence[Any]]:
    plan = session.names.bind(Select((*keys, *items), Bound(scan_of(table)), group_by=GroupBy(keys) if keys else None))
    arrays = zip(session.query(plan).to_arrow().columns, plan.output, strict=True)
    return list(zip(*(to_python(from_arrow(array, column.type), column.type) for array, column in arrays), strict=True))


def _of_column(session: Session, table: CatalogTable, field: Field, rows: int) -> ColumnStatistics:
    column, type = Column((field.name,)), field.type
    items = [Function("count", (column,)), Function("count", (column,), distinct=True)]
    if type in _USUAL_LENGTHS:
        length = Function("length", (column,))
        [[present, distinct, total, longest]] = _rows(
            session, table, [*items, Function("sum", (length,)), Function("max", (length,))]
        )
        lengths = (-(-total // present), longest) if present else (_USUAL_LENGTHS[type],) * 2
        return ColumnStatistics(None, None, rows - present, distinct, *lengths)
    [[present, distinct, low, high]] = _rows(
        session, table, [*items, Function("min", (column,)), Function("max", (column,))]
    )
    size = max(full_dtype(type).itemsize, 8 * isinstance(type, Decimal))
    return ColumnStatistics(low, high, rows - present, distinct, size, size)


def _analyze_partitions(session: Session, table: CatalogTable, spec: Spec, scan: bool) -> None:
    folders = table.matching(spec, table.places())
    if not folders and len(spec) == len(table.partition_columns):
        raise storage.partition_not_found(table.name, table.describe(spec))
    keys = [Column((column.name,)) for column in table.partition_columns]
    counts = {tuple(values): count for *values, count in _rows(session, table, [_COUNT], *keys)} if scan else None
    found = {}
    for folder, values in zip(folders, table.values_in(folders), strict=True):
        size = sum(file.size for file in table.files({folder: values}))
        found[folder] = Statistics(size, None if counts is None else counts.get(values, 0), {})
    session.names.metastore.set_partition_statistics(table.record, found)
