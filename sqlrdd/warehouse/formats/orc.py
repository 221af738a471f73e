"""ORC, a stripe at a time. As in Spark, an attribute of a column names the SQL type that it stands for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import orc

from sqlrdd import datatypes as types
from sqlrdd.builtins.datetimes.zones import instants, local_times
from sqlrdd.builtins.text.intervals import SECOND
from sqlrdd.catalog.schema_json import type_from_json
from sqlrdd.columns.arrow import arrow_type, from_arrow, sql_type, to_arrow
from sqlrdd.datatypes import DataType, Field
from sqlrdd.errors import storage as errors
from sqlrdd.errors.general import unsupported
from sqlrdd.kernels.memory import INT64, Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.table import DataFile
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.sql import local_zone
from sqlrdd.settings.warehouse import ORC_CODEC, ORC_MERGE_SCHEMA
from sqlrdd.warehouse.formats.base import FileFormat, FileWriter, Piece, Rows
from sqlrdd.warehouse.formats.evolution import StoredColumns, merged_schema, respelled
from sqlrdd.warehouse.formats.old_times import from_julian, to_julian, with_times
from sqlrdd.warehouse.snapshots import for_files, opened

_SQL_TYPE = b"spark.sql.catalyst.type"
_ORC_EPOCH = 1_420_070_400 * SECOND
_STRIPE_BYTES = 16 << 20


class Orc(FileFormat):
    name = "ORC"
    known = "mergeSchema orc.compress"

    def __init__(self, options: Mapping[str, str], conf: Conf) -> None:
        super().__init__(options, conf)
        codec = self.option("orc.compress", ORC_CODEC.read(conf), ORC_CODEC.parse)
        self._codec = self.option("compression", codec, ORC_CODEC.parse).replace("none", "uncompressed")
        self.suffix = ".orc" if self._codec == "uncompressed" else f".{self._codec}.orc"
        self._merge = self.flag("mergeSchema", ORC_MERGE_SCHEMA.read(conf))

    def holds(self, type: DataType) -> bool:
        return type != types.NULL and super().holds(type)

    def infer(self, files: Sequence[DataFile]) -> Sequence[Field]:
        def fields(file: DataFile) -> list[Field]:
            with _open(file) as source:
                return list(map(_field_of, source.schema))

        return merged_schema(for_files(lambda file: (file.path, fields(file)), files if self._merge else files[:1]))

    def pieces(self, file: DataFile) -> Sequence[Piece]:
        with _open(file) as source:
            return [
                Piece(file, stripe, stripe + 1, source.nrows / source.nstripes) for stripe in range(source.nstripes)
            ]

    def read(self, piece: Piece, columns: Sequence[Field], wanted: Sequence[Field]) -> Iterator[Rows]:
        with _open(piece.file) as source:
            schema = source.schema
            fields = list(map(_field_of, schema))
            if all(name.startswith("_col") for name in schema.names):  # Hive once numbered the columns.
                fields = [Field(column.name, field.type) for column, field in zip(columns, fields, strict=False)]
            stored = StoredColumns(piece.file.path, fields)
            found = {column: schema[fields.index(own)] for column in wanted if (own := stored.find(column))}
            length, arrays = _read_stripe(source, piece, list(found.values()) or [schema[0]])
            vectors = {
                column: from_arrow(
                    respelled(pa.chunked_array([from_julian(array, local_zone())]), column.type), column.type
                )
                for column, array in zip(found, arrays, strict=False)
            }
        yield Rows(length, vectors.get)

    def writer(self, sink: Any, columns: Sequence[Field]) -> FileWriter:
        return _Writer(sink, columns, self._codec)


@contextmanager
def _open(file: DataFile) -> Iterator[Any]:
    try:
        with opened(file) as source:
            yield orc.ORCFile(source)
    except (OSError, pa.ArrowException) as cause:
        raise errors.unreadable_file(file.path, "ORC", cause) from None


def _read_stripe(source: Any, piece: Piece, fields: list[Any]) -> tuple[int, list[Any]]:
    names = [field.name for field in fields]
    try:
        stripe = source.read_stripe(piece.start, names)
        return stripe.num_rows, [with_times(_from_nanoseconds, stripe[name]) for name in names]
    except pa.ArrowInvalid as error:
        if "nanosecond" not in str(error):
            raise
    from sqlrdd.warehouse.formats.orc_times import read_halves

    with opened(piece.file) as file:
        seconds, fractions, zone = read_halves(file, piece.start, names)
    halves = [(fractions[name].combine_chunks(), seconds[name].combine_chunks()) for name in names]
    return seconds.num_rows, [with_times(partial(_from_halves, zone), *pair) for pair in halves]


def _field_of(field: Any) -> Field:
    named = (field.metadata or {}).get(_SQL_TYPE, b"").decode()
    if named == "timestamp_ntz" or named.startswith("interval "):
        return Field(field.name, type_from_json(named))
    if pa.types.is_timestamp(field.type):
        return Field(field.name, types.TIMESTAMP)
    type = sql_type(field.type)
    return Field(
        field.name, types.with_parts(type, [_field_of(f).type for f in parts]) if (parts := _parts(field)) else type
    )


def _parts(field: Any) -> list[Any]:
    type = field.type
    return [type.key_field, type.item_field] if pa.types.is_map(type) else list(map(type.field, range(type.num_fields)))


def _stored_field(name: str, type: DataType, nullable: bool = True) -> Any:
    match type:
        case types.Array(element):
            stored = pa.list_(_stored_field("element", element))
        case types.Map(key, value):
            stored = pa.map_(_stored_field("key", key, False), _stored_field("value", value))
        case types.Struct(fields):
            stored = pa.struct([_stored_field(field.name, field.type) for field in fields])
        case _:
            as_number = type == types.TIMESTAMP_NTZ or isinstance(type, types.DayTimeInterval)
            return pa.field(name, pa.int64() if as_number else arrow_type(type), nullable, {_SQL_TYPE: str(type)})
    return pa.field(name, stored, nullable)


def _placed(micros: Array, like: Any) -> Any:
    """A timestamp without a zone is, to Spark, a time on the machine's clock."""
    valid = from_arrow(like.view(pa.int64()), types.LONG).valid
    return to_arrow(Vector(micros if like.type.tz else instants(micros, local_zone()), valid), types.TIMESTAMP)


def _numbers(array: Any) -> Array:
    numbers: Array = from_arrow(array.view(pa.int64()), types.LONG).values.astype(INT64)
    return numbers


def _from_nanoseconds(array: Any) -> Any:
    return _placed(_numbers(array) // 1000, array)


def _from_halves(zone: str, fractions: Any, seconds: Any) -> Any:
    zone = "UTC" if fractions.type.tz else zone
    whole, part = (
        _numbers(seconds) * SECOND + instants(np.array([_ORC_EPOCH]), zone),
        _numbers(fractions) // 1000 - _ORC_EPOCH,
    )
    micros = whole + part - SECOND * ((whole < 0) & (part >= 1000))  # Writers round the seconds towards 1970.
    return _placed(local_times(micros, zone), fractions)


def _check_writable(times: Any) -> Any:
    """Arrow would give such a time a negative fraction, which Spark and Hive cannot read."""
    micros = _numbers(times.drop_null())
    if (micros[micros < 0] % SECOND).any():
        raise unsupported("Writing to ORC a TIMESTAMP before 1970 with a fraction of a second (Parquet can hold it)")
    return times


class _Writer:
    def __init__(self, sink: Any, columns: Sequence[Field], codec: str) -> None:
        self._types = [column.type for column in columns]
        self._schema = pa.schema([_stored_field(column.name, column.type) for column in columns])
        self._file = orc.ORCWriter(
            sink, compression=codec, stripe_size=_STRIPE_BYTES, dictionary_key_size_threshold=0.8
        )
        self._file.write(self._schema.empty_table())

    def write(self, columns: Sequence[Vector], length: int) -> None:
        arrays = list(map(pa.Array.cast, map(to_arrow, columns, self._types), self._schema.types))
        arrays = [to_julian(array, local_zone()).cast(array.type) for array in arrays]
        for array in arrays:
            with_times(_check_writable, array)
        self._file.write(pa.Table.from_arrays(arrays, schema=self._schema))

    def close(self) -> None:
        self._file.close()
