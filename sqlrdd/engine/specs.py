"""The values in a PARTITION clause."""

from __future__ import annotations

from collections.abc import Sequence

from sqlrdd.binder.assignments import bind_constant
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.functions import rules_of
from sqlrdd.datatypes import STRING, DataType, Numeric
from sqlrdd.engine.names import Names
from sqlrdd.engine.staging import stored
from sqlrdd.errors import api as errors
from sqlrdd.evaluator.constants import constant_value
from sqlrdd.plan.expressions import Literal
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.sql import ANSI
from sqlrdd.syntax.commands import PartitionValue
from sqlrdd.warehouse.partitions import NULL_VALUE, folder_of
from sqlrdd.warehouse.tables import CatalogTable, Spec


def spec_of(names: Names, table: CatalogTable, clause: Sequence[PartitionValue]) -> Spec:
    columns = table.record.columns[len(table.data_columns) :]
    positions = {column.name.lower(): at for at, column in enumerate(columns)}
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
        value = Literal(None, type) if text.value == NULL_VALUE else _cast(text, type, names.conf)
        values[at] = constant_value(stored(value, columns[at], names.conf))
    return values


def whole_spec_of(names: Names, table: CatalogTable, clause: Sequence[PartitionValue]) -> Spec:
    if len(spec := spec_of(names, table, clause)) < len(table.partition_columns):
        listed = ", ".join(column.name for column in table.partition_columns)
        raise errors.invalid_partition_spec(f"PARTITION must give a value to every partition column: {listed}")
    return spec


def folder_for(table: CatalogTable, spec: Spec, conf: Conf) -> str:
    columns = table.partition_columns
    return folder_of(columns, [_cast(Literal(spec[at], c.type), STRING, conf).value for at, c in enumerate(columns)])


def _cast(literal: Literal, type: DataType, conf: Conf) -> Literal:
    return Literal(constant_value(cast(literal, type, rules_of({**conf, ANSI.key: "true"}))), type)
