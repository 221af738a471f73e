"""The plans of `mapInPandas`, `applyInPandas` and their kin."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from sqlrdd.binder.calls import check_comparable
from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.scope import Context, Relation
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.coercion import common_type
from sqlrdd.datatypes import BYTE, Struct
from sqlrdd.errors import api
from sqlrdd.errors import python as errors
from sqlrdd.plan.expressions import Alias, Attribute, Expr, Literal
from sqlrdd.plan.nodes import Columns, MapBatches, Plan, Project, Union
from sqlrdd.settings.python import RECORDS_PER_BATCH
from sqlrdd.sql import hints
from sqlrdd.sql.frame import copy_of
from sqlrdd.sql.schemas import declared_struct, struct_of
from sqlrdd.sql.tables import Arrow, Pandas, Use, import_pandas
from sqlrdd.sql.user_code.partitions import OfEachGroup, OfPartition, in_groups, markers
from sqlrdd.sql.user_code.shipping import Shipped, name_of

if TYPE_CHECKING:
    from sqlrdd.sql.dataframe import DataFrame
    from sqlrdd.sql.group import GroupedData

Function = Callable[..., Any]


def _shipped(frame: DataFrame, library: type[Arrow], function: Function) -> Shipped:
    if not callable(function):
        raise api.wrong_type("func", function, "a function")
    if library is Pandas:
        import_pandas("A function of pandas DataFrames")
    return Shipped(name_of(function), function, frame.sparkSession.sparkContext)


def _new_columns(result: Struct) -> Columns:
    return tuple(Attribute.new(field.name, field.type, field.nullable) for field in result.fields)


def of_partitions(frame: DataFrame, library: type[Arrow], function: Function, schema: Any, barrier: bool) -> DataFrame:
    code, result = _shipped(frame, library, function), declared_struct(schema)

    def mapped(source: Relation, context: Context) -> Relation:
        columns, zone = source.scope.columns, context.rules.time_zone
        tables = Pandas(zone, Use.MAP) if library is Pandas else Arrow(zone)
        runner = OfPartition(code, tables, RECORDS_PER_BATCH.read(context.conf), result, struct_of(columns).fields)
        return Relation.of(MapBatches(source.plan, code.name, columns, runner, _new_columns(result), barrier=barrier))

    return frame._step(mapped)


def of_groups(sides: Sequence[GroupedData], library: type[Arrow], function: Function, schema: Any) -> DataFrame:
    """With two sides, a cogroup."""
    frame, *others = [side._df for side in sides]
    code, result = _shipped(frame, library, function), declared_struct(schema)
    if any(side._sets or side._pivot for side in sides):
        raise api.not_implemented("A function of the groups of rollup, cube or pivot")
    count = sum(each.kind <= each.POSITIONAL_OR_KEYWORD for each in hints.parameters_of(function))
    if count not in (len(sides), len(sides) + 1):
        raise errors.invalid_udf(code.name, f"must take {'two tables' if others else 'a table'}, perhaps after the key")
    iterates = not others and hints.is_iterator(hints.hints_of(function)[0][count - 1])

    def applied(context: Context) -> Relation:
        sources = [frame._relation_in(context), *(copy_of(other._relation_in(context)) for other in others)]
        binders = [ExpressionBinder(context, source.scope, "GROUP BY") for source in sources]
        keys = _alike(
            [list(map(binder.bind, side._keys)) for binder, side in zip(binders, sides, strict=True)], context
        )
        plan = _side_by_side(sources, keys)
        key_columns = plan.output[len(plan.output) - len(keys[0]) :]
        marks = markers(key_columns)
        runner = OfEachGroup(
            code,
            library(context.rules.time_zone),
            RECORDS_PER_BATCH.read(context.conf),
            result,
            tuple(struct_of(source.scope.columns).fields for source in sources),
            tuple(key.type for key in key_columns),
            tuple(mark.type for mark in marks),
            takes_key=count > len(sides),
            iterates=iterates,
        )
        grouped = in_groups(plan, key_columns)
        return Relation.of(MapBatches(grouped, code.name, (*plan.output, *marks), runner, _new_columns(result)))

    return frame._derive(applied, *others)


def _alike(keys: list[list[Expr]], context: Context) -> list[list[Expr]]:
    """Each side's keys, in the types that all sides have in common."""
    types = [common_type([key.type for key in each], context.rules) for each in zip(*keys, strict=False)]
    known = [type for type in types if type]
    if any(len(side) != len(known) for side in keys):
        raise errors.cogroup_keys_differ(*[[key.type.sql for key in side] for side in keys])
    for type in known:
        check_comparable(type, "GROUP BY", None)
    return [[cast(key, type, context.rules) for key, type in zip(side, known, strict=True)] for side in keys]


def _side_by_side(sources: Sequence[Relation], keys: Sequence[Sequence[Expr]]) -> Plan:
    """The rows of all sides: with the columns of each, NULL but for a row's own; the side's number; and the keys."""
    parts = []
    for number, source in enumerate(sources):
        named = [
            Alias.new(column if other is source else Literal(None, column.type), column.name)
            for other in sources
            for column in other.scope.columns
        ]
        named += [Alias.new(Literal(number, BYTE), "side"), *(Alias.new(key, "key") for key in keys[number])]
        parts.append(Project(source.plan, tuple(named)))
    output = tuple(Attribute.new(column.name, column.type) for column in parts[0].output)
    return Union(tuple(parts), output) if len(parts) > 1 else parts[0]
