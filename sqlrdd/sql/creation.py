"""`createDataFrame`: Python objects, RDDs of them, and pandas or Arrow tables, as plans."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from sqlrdd import datatypes as types
from sqlrdd.catalog.schema_json import type_from_json
from sqlrdd.columns.arrow import arrow_type, sql_type, to_arrow
from sqlrdd.columns.python import from_python
from sqlrdd.datatypes import DataType, Field, Struct
from sqlrdd.errors import ParseException
from sqlrdd.errors import core as errors
from sqlrdd.parser.statements import parse_schema, parse_type
from sqlrdd.plan.expressions import Attribute, Literal
from sqlrdd.plan.nodes import Columns, External, Plan, Range, Values
from sqlrdd.rdd.context import SparkContext
from sqlrdd.rdd.rdd import RDD
from sqlrdd.sql import types as public
from sqlrdd.sql.objects import columns_of, row_type

_MOST_INLINE_VALUES = 2000
_ROWS_PER_BATCH = 1 << 15
_ROWS_TO_INFER_FROM = 100


def range_plan(start: int, end: int, step: int, partitions: int | None) -> Plan:
    low, high = types.signed_range(64)
    for name, number in ("start", start), ("end", end), ("step", step):
        if not low <= int(number) <= high or (name == "step" and not int(step)):
            raise errors.invalid_argument(name, number, "a BIGINT other than 0" if name == "step" else "a BIGINT")
    count = None if partitions is None else errors.checked_count("numPartitions", partitions)
    return Range(range(int(start), int(end), int(step)), (Attribute.new("id", types.LONG, nullable=False),), count)


def plan_of(context: SparkContext, data: Any, schema: Any, sampling_ratio: float | None, zone: Any) -> Plan:
    """`schema` is a type, the text of one, a list of names, or None."""
    names = schema if isinstance(schema, list | tuple) else ()
    declared = None if schema is None or names is schema else _declared_type(schema)
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
        data = pa.Table.from_pandas(data, preserve_index=False)
    if isinstance(data, pa.Table):
        if declared is None:
            return _of_table(context, data, names, zone)
        data = zip(*(column.to_pylist() for column in data.columns), strict=True)
    if not isinstance(data, RDD):
        if not isinstance(data, Iterable) or isinstance(data, str | dict):
            raise errors.wrong_argument_type("data", data, "a list of rows, an RDD, or a pandas or Arrow table")
        data = list(data)
    if declared is None:
        struct = row_type(_sample(data, sampling_ratio) if isinstance(data, RDD) else data)
    elif isinstance(declared, Struct):
        struct = declared
    else:
        struct = Struct((Field("value", declared),))
        data = data.mapPartitions(zip) if isinstance(data, RDD) else list(zip(data))
    output, by_name = _output(struct.fields, names), declared is None
    if isinstance(data, RDD):
        return _external("RDD", data.mapPartitions(partial(_record_batches, struct, by_name)), output)
    if 0 < len(data) * len(output) <= _MOST_INLINE_VALUES or not data:
        rows = zip(*columns_of(data, struct, by_name), strict=True)
        return Values(tuple(tuple(map(Literal, row, types.parts_of(struct))) for row in rows), output)
    return _of_batches(context, list(_record_batches(struct, by_name, iter(data))), output)


def _declared_type(schema: Any) -> DataType:
    if isinstance(schema, public.DataType):
        return type_from_json(schema.jsonValue())
    if not isinstance(schema, str):
        raise errors.wrong_argument_type("schema", schema, "a type, the text of one, or a list of names")
    try:
        return parse_type(schema)
    except ParseException:
        return Struct(tuple(Field(column.name, column.type, column.nullable) for column in parse_schema(schema)))


def _sample(rdd: RDD[Any], ratio: float | None) -> list[Any]:
    return rdd.take(_ROWS_TO_INFER_FROM) if ratio is None else rdd.sample(False, ratio).collect() or rdd.take(1)


def _output(fields: Sequence[Field], names: Sequence[str]) -> Columns:
    if len(names) > len(fields):
        raise errors.wrong_row_length("`schema`", len(names), len(fields))
    named = [*(replace(field, name=name) for field, name in zip(fields, names, strict=False)), *fields[len(names) :]]
    return tuple(Attribute.new(field.name, field.type, field.nullable) for field in named)


def _record_batches(struct: Struct, by_name: bool, rows: Iterator[Any]) -> Iterator[Any]:
    while batch := list(islice(rows, _ROWS_PER_BATCH)):
        columns = zip(columns_of(batch, struct, by_name), types.parts_of(struct), strict=True)
        arrays = [to_arrow(from_python(values, type), type) for values, type in columns]
        record = pa.RecordBatch.from_arrays([*arrays, pa.nulls(len(batch))], [""] * (len(arrays) + 1))
        yield record.select(range(len(arrays)))  # It keeps its length even with no column.


def _of_table(context: SparkContext, table: Any, names: Sequence[str], zone: Any) -> Plan:
    """As in PySpark, a time with no zone is in the session's."""
    import pyarrow.compute as pc

    fields, columns = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_timestamp(column.type) and column.type.tz is None:
            zone_name = getattr(zone, "key", None) or f"{datetime.now(zone):%z}"
            column = pc.assume_timezone(column, zone_name, ambiguous="earliest", nonexistent="latest")
        fields.append(Field(name, sql_type(column.type)))
        columns.append(column.cast(arrow_type(fields[-1].type), safe=not pa.types.is_timestamp(column.type)))
    slices = pa.Table.from_arrays(columns, table.column_names).to_batches(_ROWS_PER_BATCH)
    # A slice would be pickled with all of the table that it is cut from.
    return _of_batches(context, [pa.concat_batches([each]) for each in slices], _output(fields, names))


def _of_batches(context: SparkContext, batches: list[Any], output: Columns) -> Plan:
    return _external("rows", context.parallelize(batches, max(1, min(len(batches), context.executors))), output)


def _external(name: str, batches: RDD[Any], output: Columns) -> Plan:
    batches.seal()
    return External(name, lambda _: batches, output)
