"""The methods of DataFrame that hand its rows to Python, pandas and Arrow."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, cast

import pyarrow as pa

from sqlrdd.collector import without_collection
from sqlrdd.columns.arrow import as_type, from_arrow
from sqlrdd.engine.guard import own_errors
from sqlrdd.settings.sql import TIME_ZONE
from sqlrdd.sql.conversion import rows_of_batches, to_tuples
from sqlrdd.sql.row import Row
from sqlrdd.sql.tables import Arrow, Pandas, Use, import_pandas
from sqlrdd.warehouse.snapshots import consistent_reads

if TYPE_CHECKING:
    from sqlrdd.sql.dataframe import DataFrame

_ROWS_AT_A_TIME = 1 << 13
_ARROW = Arrow("UTC")


class Exporting:
    def collect(self) -> list[Row]:
        frame = cast("DataFrame", self)
        batches = _all_batches(frame)
        with own_errors(), without_collection():
            return list(rows_of_batches(frame._fields, iter(batches)))

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Row]:
        """Each partition is computed when it is reached or, with `prefetchPartitions`, one ahead."""
        frame = cast("DataFrame", self)
        return rows_of_batches(frame._fields, _pieces(frame, prefetchPartitions))

    def toArrow(self) -> Any:
        """All the rows, as a `pyarrow.Table`."""
        frame = cast("DataFrame", self)
        with own_errors():
            schema = _ARROW.schema(frame._fields)
            return pa.Table.from_batches([_public(batch, schema) for batch in _all_batches(frame)], schema)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Arrow's stream protocol, by which Polars, DuckDB and others read a few partitions at a time."""
        frame = cast("DataFrame", self)
        together, schema = frame.sparkSession.sparkContext.executors, _ARROW.schema(frame._fields)
        batches = (_public(batch, schema) for batch in frame._engine.query(frame._plan).stream(together))
        return pa.RecordBatchReader.from_batches(schema, batches).__arrow_c_stream__(requested_schema)

    def toPandas(self) -> Any:
        """Timestamps become times of the session's zone, without it."""
        frame = cast("DataFrame", self)
        import_pandas("toPandas")
        batches, fields = _all_batches(frame), frame._fields
        with own_errors():
            columns = [
                pa.chunked_array([batch.column(at) for batch in batches]) if batches else pa.nulls(0)
                for at in range(len(fields))
            ]
            vectors = list(map(from_arrow, columns, [field.type for field in fields]))
            return Pandas(TIME_ZONE.read(frame._engine.conf), Use.RESULT).table(fields, vectors, sum(map(len, batches)))


def streamed_tuples(frame: DataFrame) -> Iterator[tuple[Any, ...]]:
    return chain.from_iterable(map(partial(to_tuples, frame._fields), _pieces(frame, prefetch=False)))


def _pieces(frame: DataFrame, prefetch: bool) -> Iterator[Any]:
    batches = frame._engine.query(frame._plan).stream(1, prefetch)
    return (batch.slice(at, _ROWS_AT_A_TIME) for batch in batches for at in range(0, batch.num_rows, _ROWS_AT_A_TIME))


def _all_batches(frame: DataFrame) -> list[Any]:
    with own_errors(), consistent_reads():
        return [batch for partition in frame._engine.query(frame._plan).run(list) for batch in partition]


def _public(batch: Any, schema: Any) -> Any:
    """With PySpark's Arrow types in place of the engine's."""
    columns = list(map(as_type, batch.columns, schema.types))
    return pa.RecordBatch.from_arrays(columns, schema=schema) if columns else batch
