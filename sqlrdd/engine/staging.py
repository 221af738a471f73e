"""The job that turns a query's rows into staged files."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from sqlrdd.binder.assignments import store
from sqlrdd.builtins.functions import call, rules_of
from sqlrdd.catalog.records import Column, TableRecord
from sqlrdd.datatypes import INT
from sqlrdd.plan.expressions import Alias, Attribute, Expr, Literal, SortKey, passed
from sqlrdd.plan.nodes import Plan, Project, Sort
from sqlrdd.settings import warehouse as settings
from sqlrdd.settings.setting import Conf
from sqlrdd.warehouse.folders import StoredFile
from sqlrdd.warehouse.formats import HIVE
from sqlrdd.warehouse.formats.base import FileFormat
from sqlrdd.warehouse.tables import CatalogTable
from sqlrdd.warehouse.warehouse import Stage

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session


def stored(expr: Expr, column: Column, conf: Conf) -> Expr:
    value = store(expr, column.field, conf)
    if column.type == value.type:
        return value
    from sqlrdd.warehouse.lengths import fit

    return fit(value, column.type, column.name)


def overwrite_mode(format: FileFormat, conf: Conf) -> str:
    setting = settings.PARTITION_OVERWRITE_MODE
    return format.option("partitionOverwriteMode", setting.read(conf), setting.parse)


def table_stager(session: Session, table: CatalogTable, plan: Plan, sources: Mapping[str, Expr]) -> Stage:
    return stager(session, table.record, table.format, plan, sources)


def stager(session: Session, layout: TableRecord, format: FileFormat, plan: Plan, sources: Mapping[str, Expr]) -> Stage:
    """`sources` has, under each column's name in lower case, what fills it. A path's `layout` has no id."""
    from sqlrdd.warehouse.writer import WriteTask

    rules, limit = rules_of(session.conf), settings.MAX_RECORDS_PER_FILE
    most_rows = format.option("maxRecordsPerFile", limit.read(session.conf), limit.parse)
    values = [Alias.new(stored(sources[c.name.lower()], c, session.conf), c.name) for c in layout.columns]
    plan, bucket = Project(plan, tuple(values)), None
    columns, split = plan.output, len(layout.data_columns)
    if buckets := layout.buckets:
        named = {column.name: column for column in columns}
        keys: list[Expr] = [named[name] for name in buckets.columns]
        bucket = Alias.new(call("pmod", [_hash(keys, layout, session.conf), Literal(buckets.number, INT)], rules), "")
        plan = Project(plan, (*passed(columns), bucket))
        if order := tuple(SortKey(named[name], False, True) for name in buckets.sorted_by):
            plan = Sort(plan, order, within_partitions=True)
    number: Attribute | None = bucket.attribute if bucket else None

    def stage(staging: str) -> list[StoredFile]:
        hive = layout.provider == HIVE
        task = WriteTask(staging, format, columns[:split], columns[split:], number, hive, rules.time_zone, most_rows)
        files = [file for files in session.query(plan).run_batches(task) for file in files]
        return files if files or layout.id or layout.partition_count else task.empty_file()

    return stage


def _hash(keys: list[Expr], layout: TableRecord, conf: Conf) -> Expr:
    if layout.provider != HIVE:
        return call("hash", keys, rules_of(conf))
    from sqlrdd.warehouse.hive_hash import hive_hash

    return hive_hash(keys)
