"""Writes vectors as Parquet's row groups, in the layout that Spark writes."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sqlrdd.catalog.schema_json import fields_to_json
from sqlrdd.columns.arrow import arrow_type, to_arrow
from sqlrdd.datatypes import Field
from sqlrdd.kernels.vector import Vector
from sqlrdd.warehouse.parquet import SPARK_SCHEMA_KEY


class ParquetWriter:
    def __init__(self, sink: Any, columns: Sequence[Field], codec: str) -> None:
        self._columns = columns
        self._schema = pa.schema([(column.name, arrow_type(column.type)) for column in columns])
        self._file = pq.ParquetWriter(
            sink, self._schema, compression=codec, store_decimal_as_integer=True, store_schema=False
        )
        # Only this tells an interval from an integer.
        self._file.add_key_value_metadata({SPARK_SCHEMA_KEY: json.dumps(fields_to_json(columns, {}))})

    def write(self, columns: Sequence[Vector], length: int) -> None:
        arrays = [to_arrow(vector, column.type) for vector, column in zip(columns, self._columns, strict=True)]
        self._file.write_table(pa.Table.from_arrays(arrays, schema=self._schema), row_group_size=length)

    def close(self) -> None:
        self._file.close()
