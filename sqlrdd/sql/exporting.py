"""The methods of DataFrame that hand its rows to Python, pandas and Arrow."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

import pyarrow as pa

from sqlrdd.collector import without_collection
from sqlrdd.columns.arrow import from_arrow
from sqlrdd.engine.guard import own_errors
from sqlrdd.settings.sql import TIME_ZONE
from sqlrdd.sql.conversion import rows_of_batches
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
        batches = frame._engine.query(frame._plan).stream(1, prefetchPartitions)
        pieces = (b.slice(at, _ROWS_AT_A_TIME) for b in batches for at in range(0, b.num_rows, _ROWS_AT_A_TIME))
        return rows_of_batches(frame._fields, pieces)

    def toArrow(self) -> Any:
        """All the rows, as a `pyarrow.Table`."""
        frame = cast("DataFrame", self)
        with own_errors():
            batches = [_public(frame, batch) for batch in _all_batches(frame)]
            return pa.Table.from_batches(batches, _ARROW.schema(frame._fields))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Arrow's stream protocol, by which Polars, DuckDB and others read a few partitions at a time."""
        frame = cast("DataFrame", self)
        together = frame.sparkSession.sparkContext.executors
        batches = (_public(frame, batch) for batch in frame._engine.query(frame._plan).stream(together))
        reader = pa.RecordBatchReader.from_batches(_ARROW.schema(frame._fields), batches)
        return reader.__arrow_c_stream__(requested_schema)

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


def _all_batches(frame: DataFrame) -> list[Any]:
    with own_errors(), consistent_reads():
        return [batch for partition in frame._engine.query(frame._plan).run(list) for batch in partition]


def _public(frame: DataFrame, batch: Any) -> Any:
    fields = frame._fields
    return _ARROW.table(fields, list(map(from_arrow, batch.columns, [f.type for f in fields])), batch.num_rows)
