"""INSERT: which of a query's columns fill which of a table's, and the job that writes them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sqlrdd.binder.assignments import bind_constant, store
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.functions import rules_of
from sqlrdd.datatypes import STRING, DataType, Field, Numeric
from sqlrdd.engine.names import Names, require_distinct
from sqlrdd.errors import api as errors
from sqlrdd.evaluator.constants import constant_value
from sqlrdd.plan.expressions import Alias, Expr, Literal
from sqlrdd.plan.nodes import Plan, Project
from sqlrdd.settings import warehouse as settings
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.sql import ANSI
from sqlrdd.syntax.commands import Insert, PartitionValue
from sqlrdd.warehouse.folders import StoredFile
from sqlrdd.warehouse.partitions import folder_of
from sqlrdd.warehouse.tables import CatalogTable
from sqlrdd.warehouse.warehouse import Overwrite, Stage

if TYPE_CHECKING:
    from sqlrdd.engine.session import Session

TABLE_OPTIONS = {
    "parquet.compression": settings.COMPRESSION.key,
    "compression": settings.COMPRESSION.key,
    "partitionoverwritemode": settings.PARTITION_OVERWRITE_MODE.key,
    "mergeschema": settings.MERGE_SCHEMA.key,
}
"""The setting that each of a table's options overrides. A later one wins."""


def table_conf(conf: Conf, options: Mapping[str, str], properties: Mapping[str, str]) -> Conf:
    given = {key.lower(): value for key, value in properties.items() if key.lower() == "parquet.compression"}
    given |= options
    return {**conf, **{key: given[option] for option, key in TABLE_OPTIONS.items() if option in given}}


def insert(session: Session, command: Insert) -> None:
    table = session.names.table(command.table, None)
    record = table.record
    static = static_values(session.names, table, command.partition)
    conf = table_conf(session.conf, record.options, record.properties)
    _check_partition_clause(table, command.partition, static, conf)

    plan = session.names.bind(command.query)
    sources: dict[str, Expr] = {table.partition_columns[at].name.lower(): value for at, value in static.items()}
    open_columns = [column for column in record.columns if column.name.lower() not in sources]
    sources |= zip(_targets(table, command, plan, open_columns), plan.output, strict=True)

    folder = overwrite = None
    if static and len(static) == len(table.partition_columns):
        folder = folder_of(table.partition_columns, [_cast(static[at], STRING, conf).value for at in sorted(static)])
    if command.overwrite:
        mode = "dynamic" if record.provider == "hive" else settings.PARTITION_OVERWRITE_MODE.read(conf)
        overwrite = Overwrite({at: literal.value for at, literal in static.items()}, mode)
    session.warehouse.insert(table, stager(session, table, plan, sources), folder, overwrite)


def stager(session: Session, table: CatalogTable, plan: Plan, sources: Mapping[str, Expr]) -> Stage:
    """`sources` has, under a column's name in lower case, what fills it. The other columns are NULL."""
    from sqlrdd.warehouse.writer import WriteTask

    def stored(column: Field) -> Expr:
        return store(sources.get(column.name.lower(), Literal(None, column.type)), column, session.conf)

    record, rules = table.record, rules_of(session.conf)
    columns = [Alias.new(stored(column), column.name) for column in record.data_columns]
    columns += [Alias.new(cast(stored(column), STRING, rules), column.name) for column in record.partition_columns]
    codec = settings.COMPRESSION.read(table_conf(session.conf, record.options, record.properties))

    def stage(staging: str) -> list[StoredFile]:
        task = WriteTask(staging, record.data_columns, record.partition_columns, codec)
        return [file for files in session.query(Project(plan, tuple(columns))).run(task) for file in files]

    return stage


def static_values(names: Names, table: CatalogTable, clause: Sequence[PartitionValue]) -> dict[int, Literal]:
    """The values in a PARTITION clause, by their columns' positions among the partition columns."""
    positions = {column.name.lower(): at for at, column in enumerate(table.partition_columns)}
    values = {}
    for item in clause:
        if (at := positions.get(item.column.lower())) is None:
            raise errors.not_a_partition_column(table.name, item.column, item.span)
        if item.value is None:
            continue
        given, type = bind_constant(item.value, names, names.conf), table.partition_columns[at].type
        text = _cast(given, STRING, names.conf)
        if text.value == "":
            raise errors.invalid_partition_spec("A partition value cannot be empty", item.span)
        written = item.span.text[item.span.start : item.span.end] if item.span else text.value
        if type == STRING and isinstance(given.type, Numeric) and written != text.value:
            reason = f"`{item.column}` is a string, and {written} would become '{text.value}'. Quote the value"
            raise errors.invalid_partition_spec(reason, item.span)
        values[at] = _cast(text, type, names.conf)
    return values


def _cast(literal: Literal, type: DataType, conf: Conf) -> Literal:
    return Literal(constant_value(cast(literal, type, rules_of({**conf, ANSI.key: "true"}))), type)


def _check_partition_clause(
    table: CatalogTable, clause: Sequence[PartitionValue], static: Mapping[int, Literal], conf: Conf
) -> None:
    order = ", ".join(column.name for column in table.partition_columns)
    if clause and len(clause) < len(table.partition_columns):
        raise errors.invalid_partition_spec(f"PARTITION must name every partition column: {order}")
    if sorted(static) != list(range(len(static))):
        raise errors.invalid_partition_spec(f"The partition columns with values must be the first of {order}")
    strict = table.record.provider == "hive" and settings.HIVE_PARTITION_MODE.read(conf) == "strict"
    if strict and table.partition_columns and not static:
        raise errors.invalid_partition_spec(f"{settings.HIVE_PARTITION_MODE.key} is strict: give PARTITION a value")


def _targets(table: CatalogTable, command: Insert, plan: Plan, open_columns: Sequence[Field]) -> list[str]:
    """For each of the query's columns, the one that it fills, in lower case."""
    given = [column.name for column in plan.output]
    fillable = [column.name.lower() for column in open_columns]
    targets = [name.lower() for name in command.columns or (given if command.by_name else fillable)]
    require_distinct(targets)
    known = [column.name.lower() for column in table.record.columns]
    for name in set(targets).difference(fillable):
        if command.columns and name not in known:
            raise errors.unknown_insert_column(table.name, name, known)
        raise errors.extra_insert_column(table.name, name)
    if len(targets) != len(given):
        raise errors.insert_arity(table.name, targets, given)
    lowered = [name.lower() for name in given]
    if not command.columns and lowered != targets and set(lowered) == set(targets):
        raise errors.insert_order(table.name, targets, given)
    return targets
