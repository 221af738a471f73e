"""Reads Parquet: a file's footer once, and then one column of one row group at a time."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from sqlrdd import datatypes as types
from sqlrdd.columns.arrow import from_arrow, nulls, sql_type
from sqlrdd.datatypes import DataType, Field
from sqlrdd.errors import execution
from sqlrdd.kernels.gather import narrowed, repeated, stored_as
from sqlrdd.kernels.memory import INT8, INT64, narrowest
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.table import DataFile

SPARK_SCHEMA_KEY = b"org.apache.spark.sql.parquet.row.metadata"

_DICTIONARY_SHARE = 0.25  # Strings stay encoded if at most this share of them is distinct.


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
        intervals = _spark_intervals(self._metadata.metadata or {})
        self.fields = tuple(
            Field(field.name, intervals.get(field.name) or self._type_of(field.name, field.type)) for field in schema
        )
        self._by_name: dict[str, list[Field]] = {}
        for field in self.fields:
            self._by_name.setdefault(field.name.lower(), []).append(field)
        self.chunks = cache(self._chunks)
        self.summary = cache(self._summary)

    def _type_of(self, name: str, type: Any) -> DataType:
        is_int96 = self._metadata.schema.column(self._leaves[name][0]).physical_type == "INT96"
        return types.TIMESTAMP if is_int96 and pa.types.is_timestamp(type) else sql_type(type)

    @contextmanager
    def _open(self, **options: Any) -> Iterator[Any]:
        file = self.file
        try:
            with _same_file(file) as source:
                yield pq.ParquetFile(source, coerce_int96_timestamp_unit="us", pre_buffer=False, **options)
        except (OSError, pa.ArrowException) as cause:
            raise execution.unreadable_file(file.path, cause) from None

    def _stored(self, wanted: Field) -> Field | None:
        """The file's column of that name, in any letter case. A file that is older than a column lacks it."""
        match self._by_name.get(wanted.name.lower(), []):
            case []:
                return None
            case [stored] if _reads_as(stored.type, wanted.type):
                return stored
            case [stored]:
                raise execution.column_type_mismatch(self.file.path, stored.name, stored.type.sql, wanted.type.sql)
        raise execution.ambiguous_file_column(self.file.path, wanted.name)

    def _chunks(self, wanted: Field) -> list[Chunk]:
        if not (stored := self._stored(wanted)):
            return [Chunk(None, rows, 1) for rows in self.row_counts]
        if isinstance(stored.type, types.Nested) or _scale(stored.type) != _scale(wanted.type):
            return [Chunk(None, None, rows) for rows in self.row_counts]
        [leaf] = self._leaves[stored.name]
        groups = map(self._metadata.row_group, range(len(self.row_counts)))
        return [_describe(group.column(leaf), stored.type) for group in groups]

    def _summary(self, wanted: Field) -> Chunk:
        return merged(self.chunks(wanted))

    def read(self, row_group: int, wanted: Field) -> Vector:
        rows = self.row_counts[row_group]
        if not (stored := self._stored(wanted)):
            return repeated(nulls(wanted.type, 1), rows)
        leaves = self._leaves[stored.name]
        is_text = wanted.type in (types.STRING, types.BINARY)
        encoded = is_text and self.chunks(wanted)[row_group].distinct <= _DICTIONARY_SHARE * rows
        with self._open(metadata=self._metadata, read_dictionary=leaves if encoded else None) as parquet:
            [array] = parquet.reader.read_row_group(row_group, column_indices=leaves, use_threads=False).columns
            if pa.types.is_timestamp(array.type) and array.type.unit == "ns":
                array = array.cast(pa.timestamp("us", array.type.tz), safe=False)
            vector = from_arrow(array, wanted.type)
        if vector.rows is not None:
            vector.rows = narrowed(vector.rows)
        elif wanted.type.bounds:
            # One width for the whole file, so that one kernel serves all its row groups.
            bounds = self.summary(wanted).bounds
            values = stored_as(vector.values, INT64) if _fits_a_word(wanted.type) else vector.values
            vector.values = narrowed(values, narrowest(*bounds) if bounds else INT8)
        return vector


footer = lru_cache(maxsize=4096)(Footer)


def read_fields(file: DataFile) -> tuple[Field, ...]:
    return footer(file).fields


def merged(chunks: list[Chunk]) -> Chunk:
    """The sum of distinct counts assumes that chunks share no values, unless a chunk's count says there are few."""
    ranges = [chunk.bounds for chunk in chunks if chunk.bounds]
    counts = [chunk.nulls for chunk in chunks if chunk.nulls is not None]
    bounds = (min(low for low, _ in ranges), max(high for _, high in ranges)) if ranges else None
    nulls = sum(counts) if len(counts) == len(chunks) else None
    alike = len(set(ranges)) <= 1 < len(ranges)
    distinct = max(chunk.distinct for chunk in chunks) if alike else sum(chunk.distinct for chunk in chunks)
    return Chunk(bounds if len(ranges) == len(chunks) else None, nulls, distinct)


def _same_file(file: DataFile) -> Any:
    for path in filter(None, (file.path, file.retired_path)):
        try:
            source = pa.OSFile(path)
        except FileNotFoundError:
            continue
        status = os.fstat(source.fileno())
        if (status.st_size, status.st_mtime_ns) == (file.size, file.modified_ns):
            return source
        source.close()
    raise execution.vanished_file(file.path)


def _spark_intervals(metadata: dict[bytes, bytes]) -> dict[str, DataType]:
    """Spark stores intervals as plain integers, and names their types only in its own copy of the schema."""
    intervals: dict[str, DataType] = {}
    if b'"interval ' in (schema := metadata.get(SPARK_SCHEMA_KEY, b"")):
        for field in json.loads(schema)["fields"]:
            if str(field["type"]).startswith("interval "):
                _, start, *rest = field["type"].split()
                kind = types.YearMonthInterval if start in ("year", "month") else types.DayTimeInterval
                intervals[field["name"]] = kind(start, rest[-1] if rest else start)
    return intervals


def _scale(type: DataType) -> int:
    return type.scale if isinstance(type, types.Decimal) else 0


def _fits_a_word(type: DataType) -> bool:
    return isinstance(type, types.Decimal) and type.precision <= 18


def _reads_as(stored: DataType, wanted: DataType) -> bool:
    """Whether every stored value has an exact counterpart."""
    match stored, wanted:
        case types.Integral(bits=narrow), types.Integral(bits=wide):
            return narrow <= wide
        case types.Decimal(), types.Decimal():
            return stored.scale <= wanted.scale and stored.precision - stored.scale <= wanted.precision - wanted.scale
        case types.Array(), types.Array():
            return _reads_as(stored.element, wanted.element)
        case types.Map(), types.Map():
            return _reads_as(stored.key, wanted.key) and _reads_as(stored.value, wanted.value)
        case types.Struct(), types.Struct():
            members = {field.name: field.type for field in stored.fields}
            spellings = {name.lower(): name for name in members}
            return all(
                spellings.get(field.name.lower(), field.name) == field.name
                and _reads_as(members.get(field.name, types.NULL), field.type)
                for field in wanted.fields
            )
    return (
        stored in (wanted, types.NULL)
        or (stored in (types.BYTE, types.SHORT, types.INT, types.FLOAT) and wanted == types.DOUBLE)
        or {stored, wanted} in ({types.STRING, types.BINARY}, {types.TIMESTAMP, types.TIMESTAMP_NTZ})
        or (isinstance(stored, types.Interval) and stored.__class__ is wanted.__class__)
    )


def _describe(column: Any, type: DataType) -> Chunk:
    statistics = column.statistics
    bounds = _bounds(statistics, type) if statistics and statistics.has_min_max else None
    distinct = column.num_values
    if column.has_dictionary_page:
        width = 4 + len(bounds[0]) if bounds and type == types.STRING else 4 if column.physical_type == "INT32" else 8
        distinct = _dictionary_size(column.total_uncompressed_size, column.num_values, width)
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
