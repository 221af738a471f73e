"""Reads Parquet: a file's footer once, and then one column of one row group at a time."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from sqlrdd import datatypes as types
from sqlrdd.catalog.lengths import unlimited
from sqlrdd.catalog.schema_json import fields_from_json
from sqlrdd.columns.arrow import from_arrow, nulls, sql_type
from sqlrdd.datatypes import DataType, Field
from sqlrdd.errors import PySparkException
from sqlrdd.errors import storage as errors
from sqlrdd.kernels.gather import narrowed, repeated, stored_as
from sqlrdd.kernels.memory import INT8, INT64, DType, narrowest
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.table import DataFile
from sqlrdd.warehouse import parquet_pages as pages
from sqlrdd.warehouse.formats.evolution import StoredColumns, respelled
from sqlrdd.warehouse.formats.old_times import from_julian
from sqlrdd.warehouse.snapshots import opened

SPARK_SCHEMA_KEY = b"org.apache.spark.sql.parquet.row.metadata"

_SPARK_VERSION = b"org.apache.spark.version"


class Chunk(NamedTuple):
    """What the footer tells of one column of a row group, or of a whole file."""

    bounds: tuple[Any, Any] | None
    """The least and the greatest value, held as in a Literal. Never for floats, where a NaN may hide."""
    nulls: int | None
    distinct: float
    """A guess, from the size of the encoded data."""


class Footer:
    def __init__(self, file: DataFile) -> None:
        self.file = file
        with self._open() as parquet:
            self._metadata = parquet.metadata
            schema, paths = parquet.schema_arrow, parquet.reader.column_paths
        self.row_counts = [self._metadata.row_group(index).num_rows for index in range(self._metadata.num_row_groups)]
        self._leaves: dict[str, list[int]] = {}
        for index, path in enumerate(paths):
            self._leaves.setdefault(path[0], []).append(index)
        self.fields = _spark_fields(self._metadata.metadata or {}, schema) or tuple(
            Field(field.name, self._type_of(field.name, field.type)) for field in schema
        )
        notes = self._metadata.metadata or {}
        self._is_julian = b"org.apache.spark.legacyDateTime" in notes or notes.get(_SPARK_VERSION, b"3") < b"3"
        self._writers_zone = notes.get(b"org.apache.spark.timeZone", b"").decode() or None
        self.stored = StoredColumns(file.path, self.fields).find
        self.chunks = cache(self._chunks)
        self.summary = cache(self._summary)
        self._plain_leaf = cache(self._find_plain_leaf)

    def _type_of(self, name: str, type: Any) -> DataType:
        is_int96 = self._metadata.schema.column(self._leaves[name][0]).physical_type == "INT96"
        return types.TIMESTAMP if is_int96 and pa.types.is_timestamp(type) else sql_type(type)

    @contextmanager
    def _source(self) -> Iterator[Any]:
        try:
            with opened(self.file) as source:
                yield source
        except (OSError, pa.ArrowException) as cause:
            raise errors.unreadable_file(self.file.path, "Parquet", cause) from None

    @contextmanager
    def _open(self, **options: Any) -> Iterator[Any]:
        with self._source() as source:
            yield pq.ParquetFile(source, coerce_int96_timestamp_unit="us", pre_buffer=False, **options)

    def _chunks(self, wanted: Field) -> list[Chunk]:
        if not (stored := self.stored(wanted)):
            return [Chunk(None, rows, 1) for rows in self.row_counts]
        rebased = self._is_julian and stored.type in types.DATETIMES
        if rebased or isinstance(stored.type, types.Nested) or _scale(stored.type) != _scale(wanted.type):
            return [Chunk(None, None, rows) for rows in self.row_counts]
        [leaf] = self._leaves[stored.name]
        groups = map(self._metadata.row_group, range(len(self.row_counts)))
        return [_describe(group.column(leaf), stored.type) for group in groups]

    def _summary(self, wanted: Field) -> Chunk:
        return merged(self.chunks(wanted))

    def read(self, row_group: int, wanted: Field) -> Vector:
        if not (stored := self.stored(wanted)):
            return repeated(nulls(wanted.type, 1), self.row_counts[row_group])
        with suppress(pages.Irregular):
            return self._decode(row_group, wanted)
        return self._read_with_arrow(row_group, stored, wanted)

    def _width(self, wanted: Field) -> DType:
        """One for the whole file, so that one kernel serves all its row groups."""
        bounds = wanted.type.bounds and self.summary(wanted).bounds
        return narrowest(*bounds) if bounds else INT8

    def _find_plain_leaf(self, wanted: Field) -> tuple[int, bool] | None:
        """The column, and whether it is optional, if its stored numbers or bytes are the wanted values themselves."""
        stored = self.stored(wanted)
        if not stored or isinstance(stored.type, types.Nested) or (self._is_julian and stored.type in types.DATETIMES):
            return None
        [leaf] = self._leaves[stored.name]
        column = self._metadata.schema.column(leaf)
        logical = str(column.logical_type)
        is_text = stored.type in (types.STRING, types.BINARY)
        widens = isinstance(wanted.type, types.Decimal) and _scale(stored.type) == _scale(wanted.type)
        as_it_is = (
            (stored.type == wanted.type or (widens and isinstance(stored.type, types.Decimal)))
            and stored.type != types.NULL
            and column.physical_type in pages.PHYSICAL_TYPES
            and is_text == (column.physical_type == "BYTE_ARRAY")
            and not isinstance(stored.type, types.Interval)
            and "isSigned=false" not in logical
            and ("timeUnit" not in logical or "microseconds" in logical)
        )
        return (leaf, column.max_definition_level > 0) if as_it_is else None

    def _decode(self, row_group: int, wanted: Field) -> Vector:
        if not (found := self._plain_leaf(wanted)):
            raise pages.Irregular
        leaf, optional = found
        column = self._metadata.row_group(row_group).column(leaf)
        start = min(column.dictionary_page_offset or column.data_page_offset, column.data_page_offset or self.file.size)
        size, rows = column.total_compressed_size, self.row_counts[row_group]
        if (
            column.compression not in pages.CODECS
            or not pages.ENCODINGS.issuperset(column.encodings)
            or column.num_values != rows
            or not 0 < start < start + size <= self.file.size
        ):
            raise pages.Irregular
        with self._source() as source:
            chunk = source.read_at(size, start)
        layout = pages.Layout(column.physical_type, column.compression, optional, self._width(wanted))
        return pages.decode(chunk, rows, layout)

    def _read_with_arrow(self, row_group: int, stored: Field, wanted: Field) -> Vector:
        leaves = self._leaves[stored.name]
        with self._open(metadata=self._metadata) as parquet:
            [array] = parquet.reader.read_row_group(row_group, column_indices=leaves, use_threads=False).columns
            if len(array) != self.row_counts[row_group]:
                raise OSError(f"Its column {stored.name} has {len(array)} of {self.row_counts[row_group]} rows")
            if pa.types.is_dictionary(array.type):
                array.validate(full=True)  # Arrow's reader does not check the codes.
            if pa.types.is_timestamp(array.type) and array.type.unit == "ns":
                array = array.cast(pa.timestamp("us", array.type.tz), safe=False)
            if self._is_julian:
                array = pa.chunked_array([from_julian(chunk, self._writers_zone) for chunk in array.chunks])
            vector = from_arrow(respelled(array, wanted.type) if array.type.num_fields else array, wanted.type)
        if vector.rows is not None:
            vector.rows = narrowed(vector.rows)
        elif wanted.type.bounds:
            values = stored_as(vector.values, INT64) if _fits_a_word(wanted.type) else vector.values
            vector.values = narrowed(values, self._width(wanted))
        return vector


footer = lru_cache(maxsize=4096)(Footer)


def merged(chunks: list[Chunk]) -> Chunk:
    """The sum of distinct counts assumes that chunks share no values, unless a chunk's count says there are few."""
    ranges = [chunk.bounds for chunk in chunks if chunk.bounds]
    counts = [chunk.nulls for chunk in chunks if chunk.nulls is not None]
    bounds = (min(low for low, _ in ranges), max(high for _, high in ranges)) if ranges else None
    nulls = sum(counts) if len(counts) == len(chunks) else None
    alike = len(set(ranges)) <= 1 < len(ranges)
    distinct = max(chunk.distinct for chunk in chunks) if alike else sum(chunk.distinct for chunk in chunks)
    return Chunk(bounds if len(ranges) == len(chunks) else None, nulls, distinct)


def _spark_fields(metadata: dict[bytes, bytes], schema: Any) -> tuple[Field, ...] | None:
    """Only Spark's own copy of the schema tells an interval from an integer, or has a nested INT96's zone."""
    text = metadata.get(SPARK_SCHEMA_KEY, b"")
    if b'"interval ' not in text and not (b'"timestamp"' in text and any(field.type.num_fields for field in schema)):
        return None
    with suppress(ValueError, LookupError, TypeError, PySparkException):
        fields = fields_from_json(json.loads(text))
        if [field.name for field in fields] == schema.names:  # Else another program has rewritten the file.
            return tuple(Field(field.name, unlimited(field.type)) for field in fields)
    return None


def _scale(type: DataType) -> int:
    return type.scale if isinstance(type, types.Decimal) else 0


def _fits_a_word(type: DataType) -> bool:
    return isinstance(type, types.Decimal) and type.precision <= 18


def _describe(column: Any, type: DataType) -> Chunk:
    statistics = column.statistics
    bounds = _bounds(statistics, type) if statistics and statistics.has_min_max else None
    distinct = column.num_values
    if column.has_dictionary_page:
        width = 4 + len(bounds[0]) if bounds and type == types.STRING else 4 if column.physical_type == "INT32" else 8
        distinct = _dictionary_size(column.total_uncompressed_size, column.num_values, width)
        # Codes in long runs take next to no room, but the dictionary's own page still does.
        page = column.data_page_offset - (column.dictionary_page_offset or column.data_page_offset)
        distinct = min(max(distinct, (page - 16) / width), column.num_values)
    return Chunk(bounds, statistics.null_count if statistics and statistics.has_null_count else None, distinct)


def _bounds(statistics: Any, type: DataType) -> tuple[Any, Any] | None:
    low, high = statistics.min_raw, statistics.max_raw
    if type == types.STRING:
        try:
            return low.decode(), high.decode()
        except UnicodeDecodeError:
            return None
    if isinstance(type, types.Decimal) and isinstance(low, bytes):
        return int.from_bytes(low, signed=True), int.from_bytes(high, signed=True)
    logical = str(statistics.logical_type)
    if not type.bounds or "isSigned=false" in logical or isinstance(type, types.Interval) or isinstance(low, bytes):
        return None
    if type in (types.TIMESTAMP, types.TIMESTAMP_NTZ) and "microseconds" not in logical:
        return None
    return low, high


def _dictionary_size(size: int, rows: int, width: int) -> float:
    """The n for which n values of that width, and a code of log2(n) bits for each row, take `size` bytes."""
    for bits in range(1, rows.bit_length() + 1):
        if (entries := (size - rows * bits / 8) / width) <= 1.5 * 2**bits:
            return min(max(entries, 0.75 * 2**bits if entries > 0 else 2 ** (bits - 1)), rows)
    return rows
