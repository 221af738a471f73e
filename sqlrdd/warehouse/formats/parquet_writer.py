"""Writes vectors as Parquet's row groups, in the layout that Spark writes."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sqlrdd.catalog.schema_json import fields_to_json
from sqlrdd.columns.arrow import arrow_type, bitmap, from_arrow, to_arrow
from sqlrdd.datatypes import BINARY, INT, NULL, STRING, DataType, Decimal, Field, Nested
from sqlrdd.kernels.gather import flat, gather, stored_as, take, validity
from sqlrdd.kernels.memory import INT32, INT64
from sqlrdd.kernels.vector import Vector
from sqlrdd.warehouse.parquet import SPARK_SCHEMA_KEY

_SAMPLED_ROWS = 8192
_MOST_DISTINCT_SHARE = 0.85  # Of such a sample: about 25,000 values in all.


class ParquetWriter:
    """The first row group shows which columns are worth a dictionary. Trying one in vain would triple their time."""

    def __init__(self, sink: Any, columns: Sequence[Field], codec: str) -> None:
        self._sink, self._columns, self._codec = sink, columns, codec
        self._types = [column.type for column in columns]
        self._file: Any = None

    def write(self, columns: Sequence[Vector], length: int) -> None:
        file = self._file or self._start(list(map(_repeats, columns, self._types)))
        arrays = list(map(_as_arrow, columns, self._types, file.schema.types))
        file.write_table(pa.Table.from_arrays(arrays, schema=file.schema), row_group_size=length)

    def close(self) -> None:
        (self._file or self._start([False] * len(self._columns))).close()

    def _start(self, repeating: list[bool]) -> Any:
        schema = pa.schema(
            [(c.name, _stored_type(c.type, repeats)) for c, repeats in zip(self._columns, repeating, strict=True)]
        )
        encoded = [
            path
            for field, repeats in zip(schema, repeating, strict=True)
            if repeats
            for path in _leaves(field.name, field.type)
        ]
        self._file = pq.ParquetWriter(
            self._sink,
            schema,
            compression=self._codec,
            use_dictionary=encoded,
            store_decimal_as_integer=True,
            store_schema=False,
            write_batch_size=8192,
        )
        # Only this tells an interval from an integer.
        self._file.add_key_value_metadata({SPARK_SCHEMA_KEY: json.dumps(fields_to_json(self._columns, {}))})
        return self._file


def _repeats(vector: Vector, type: DataType) -> bool:
    if isinstance(type, Nested) or type == NULL or 4 * len(vector.values) <= len(vector):
        return True
    sample = take(vector, np.arange(0, len(vector), len(vector) // _SAMPLED_ROWS + 1, dtype=INT32))
    return len(to_arrow(sample, type).dictionary_encode().dictionary) <= _MOST_DISTINCT_SHARE * len(sample)


def _leaves(path: str, type: Any) -> list[str]:
    inner = {pa.ListType: f"{path}.list", pa.MapType: path}.get(type.__class__, path)
    fields = [type.field(at) for at in range(type.num_fields)]
    names = ["key_value"] if pa.types.is_map(type) else [field.name for field in fields]
    return [leaf for name, f in zip(names, fields, strict=True) for leaf in _leaves(f"{inner}.{name}", f.type)] or [
        path
    ]


def _stored_type(type: DataType, repeats: bool) -> Any:
    if repeats and type in (STRING, BINARY):
        return pa.dictionary(pa.int32(), arrow_type(type))
    if isinstance(type, Decimal) and type.precision <= 18:
        return (pa.decimal32 if type.precision <= 9 else pa.decimal64)(type.precision, type.scale)
    return arrow_type(type)


def _as_arrow(vector: Vector, type: DataType, stored: Any) -> Any:
    if pa.types.is_dictionary(stored):
        return _as_dictionary(vector, type)
    if stored == arrow_type(type):
        return to_arrow(vector, type)
    vector = flat(vector)
    digits = stored_as(vector.values, INT32 if stored.byte_width == 4 else INT64)
    return pa.Array.from_buffers(stored, len(vector), [bitmap(vector.valid), pa.py_buffer(digits)])


def _as_dictionary(vector: Vector, type: DataType) -> Any:
    """Only the values that rows use are in it: one that a filter has dropped must not reach the file."""
    if vector.rows is None or not vector.is_dictionary:
        return to_arrow(vector, type).dictionary_encode()
    used = np.zeros(len(vector.values), bool)
    used[vector.rows] = True
    encoded = to_arrow(
        Vector(vector.values, used if vector.valid is None else used & vector.valid), type
    ).dictionary_encode()
    codes = to_arrow(Vector(gather(from_arrow(encoded.indices, INT).values, vector.rows), validity(vector)), INT)
    return pa.DictionaryArray.from_arrays(codes, encoded.dictionary, safe=False)
