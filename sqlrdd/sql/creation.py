"""`createDataFrame`: Python objects, RDDs of them, and pandas, NumPy or Arrow tables, as plans."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from sqlrdd import datatypes as types
from sqlrdd.columns.arrow import sql_type, to_arrow
from sqlrdd.columns.batch import BATCH_ROWS
from sqlrdd.columns.python import to_python
from sqlrdd.datatypes import DataType, Field, Struct
from sqlrdd.errors import core as errors
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Attribute, Literal
from sqlrdd.plan.nodes import Columns, External, Plan, Range, Values
from sqlrdd.rdd.context import SparkContext
from sqlrdd.rdd.rdd import RDD
from sqlrdd.sql.inference import row_type, type_of
from sqlrdd.sql.objects import Converter
from sqlrdd.sql.tables import Arrow, Pandas, is_pandas_frame, with_times

_MOST_INLINE_VALUES = 2000
_ROWS_PER_BATCH = BATCH_ROWS // 4
_ROWS_TO_INFER_FROM = 100

Part = tuple[Sequence[Vector], int]
"""Some rows, as their columns and their number."""


def range_plan(start: int, end: int, step: int, partitions: int | None) -> Plan:
    low, high = types.signed_range(64)
    for name, number in ("start", start), ("end", end), ("step", step):
        if not low <= int(number) <= high or (name == "step" and not int(step)):
            raise errors.invalid_argument(name, number, "a BIGINT other than 0" if name == "step" else "a BIGINT")
    count = None if partitions is None else errors.checked_count("numPartitions", partitions)
    return Range(range(int(start), int(end), int(step)), (Attribute.new("id", types.LONG, nullable=False),), count)


def plan_of(
    context: SparkContext, data: Any, schema: DataType | Sequence[str], ratio: float | None, strict: bool, zone: str
) -> Plan:
    """`schema` is a type, or else names for the first columns."""
    declared, names = (schema, ()) if isinstance(schema, DataType) else (None, schema)
    if table := _as_table(data, zone):
        return _of_table(context, *table, declared, names)
    if not isinstance(data, RDD):
        if not isinstance(data, Iterable) or isinstance(data, str | dict) or hasattr(type(data), "sparkSession"):
            raise errors.wrong_argument_type("data", data, "a list of rows, an RDD, or a pandas or Arrow table")
        data = data if isinstance(data, list) else list(data)
    if declared is None:
        struct = row_type(_sample(data, ratio) if isinstance(data, RDD) else data)
    elif (struct := _as_struct(declared)) is not declared:
        data = data.mapPartitions(zip) if isinstance(data, RDD) else list(zip(data))
    output, converter = _output(struct.fields, names), Converter(by_name=declared is None, lenient=not strict)
    if isinstance(data, RDD):
        return _external("RDD", data.mapPartitions(partial(_record_batches, converter, struct)), output)
    chunks = (data[start:end] for start, end in _cuts(context, len(data), output))
    return _local(context, [(converter.columns(chunk, struct), len(chunk)) for chunk in chunks], output)


def _as_struct(type: DataType) -> Struct:
    return type if isinstance(type, Struct) else Struct((Field("value", type),))


def _sample(rdd: RDD[Any], ratio: float | None) -> list[Any]:
    return rdd.take(_ROWS_TO_INFER_FROM) if ratio is None else rdd.sample(False, ratio).collect() or rdd.take(1)


def _output(fields: Sequence[Field], names: Sequence[str]) -> Columns:
    if len(names) > len(fields):
        raise errors.wrong_row_length("`schema`", len(names), len(fields))
    named = [*(replace(field, name=name) for field, name in zip(fields, names, strict=False)), *fields[len(names) :]]
    return tuple(Attribute.new(field.name, field.type, field.nullable) for field in named)


def _as_table(data: Any, zone: str) -> tuple[Arrow, Any] | None:
    if is_pandas_frame(data):
        return Pandas(zone), data
    if isinstance(data, np.ndarray) and data.dtype != object and not data.dtype.names:
        if data.ndim not in (1, 2):
            raise errors.invalid_argument("data", data.shape, "an array of one or two dimensions")
        columns = [data] if data.ndim == 1 else list(data.T)
        names = ["value"] if len(columns) == 1 else [f"_{at + 1}" for at in range(len(columns))]
        return Arrow(zone), pa.table(columns, names)
    is_column = hasattr(type(data), "dtype") or isinstance(data, pa.ChunkedArray)
    if hasattr(type(data), "__arrow_c_stream__") and not is_column and not hasattr(data, "sparkSession"):
        return Arrow(zone), data if isinstance(data, pa.Table) else pa.table(data)
    return None


def _of_table(
    context: SparkContext, library: Arrow, table: Any, declared: DataType | None, names: Sequence[str]
) -> Plan:
    """Columns go by position, unless Arrow's have the schema's names. A time with no zone is in the session's."""
    labels, columns = list(map(str, library.labels(table))), library.columns(table)
    if declared:
        struct = _as_struct(declared)
    else:
        nullable = [True] * len(labels) if isinstance(library, Pandas) else [field.nullable for field in table.schema]
        struct = Struct(tuple(map(Field, labels, map(_column_type, labels, columns), nullable)))
    wanted = [field.name for field in struct.fields]
    if not isinstance(library, Pandas) and labels != wanted and sorted(labels) == sorted(set(wanted)):
        columns = [columns[labels.index(name)] for name in wanted]
    if len(struct.fields) != len(columns):
        raise errors.wrong_row_length("`schema`", len(struct.fields), len(columns))
    output, parts = _output(struct.fields, names), list[Part]()
    for start, end in _cuts(context, len(table), output):
        pieces = [column.iloc[start:end] if isinstance(library, Pandas) else column[start:end] for column in columns]
        parts.append((library.in_order(pieces, struct), end - start))
    return _local(context, parts, output)


def _column_type(name: str, column: Any) -> DataType:
    try:
        array = column if isinstance(column, pa.ChunkedArray) else pa.array(column, from_pandas=True)
    except pa.ArrowException, OverflowError:
        return type_of(column.dropna().tolist(), name)
    return types.TIME if pa.types.is_time(array.type) else with_times(sql_type(array.type), types.TIMESTAMP)


def _is_small(rows: int, output: Columns) -> bool:
    return rows * max(len(output), 1) <= _MOST_INLINE_VALUES


def _cuts(context: SparkContext, rows: int, output: Columns) -> list[tuple[int, int]]:
    """As many batches for each executor."""
    if _is_small(rows, output):
        return [(0, rows)]
    count = min(rows, context.executors * -(-rows // (_ROWS_PER_BATCH * context.executors)))
    return [(rows * at // count, rows * (at + 1) // count) for at in range(count)]


def _local(context: SparkContext, parts: Sequence[Part], output: Columns) -> Plan:
    column_types = [column.type for column in output]
    if _is_small(sum(length for _, length in parts), output):
        [(vectors, length)] = parts
        rows = zip(*map(to_python, vectors, column_types), strict=True) if output else [()] * length
        return Values(tuple(tuple(map(Literal, row, column_types)) for row in rows), output)
    # A slice would be pickled with all of the table that it is cut from.
    batches = [pa.concat_batches([_record(column_types, *part)]) for part in parts]
    return _external("rows", context.parallelize(batches, min(len(batches), context.executors)), output)


def _record(column_types: Sequence[DataType], vectors: Sequence[Vector], length: int) -> Any:
    arrays = [*map(to_arrow, vectors, column_types), pa.nulls(length)]  # It keeps its length even with no column.
    return pa.RecordBatch.from_arrays(arrays, [""] * len(arrays)).select(range(len(vectors)))


def _record_batches(converter: Converter, struct: Struct, rows: Iterator[Any]) -> Iterator[Any]:
    while chunk := list(islice(rows, _ROWS_PER_BATCH)):
        yield _record(types.parts_of(struct), converter.columns(chunk, struct), len(chunk))


def _external(name: str, batches: RDD[Any], output: Columns) -> Plan:
    batches.seal()
    return External(name, lambda _: batches, output)
