"""ORC, a stripe at a time. As in Spark, an attribute of a column names the SQL type that it stands for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import orc

from sqlrdd import datatypes as types
from sqlrdd.builtins.zones import instants
from sqlrdd.catalog.schema_json import type_from_json
from sqlrdd.columns.arrow import arrow_type, from_arrow, sql_type, to_arrow
from sqlrdd.datatypes import DataType, Field
from sqlrdd.errors import storage as errors
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.table import DataFile
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.sql import local_zone
from sqlrdd.settings.warehouse import ORC_CODEC, ORC_MERGE_SCHEMA
from sqlrdd.warehouse.formats.base import FileFormat, FileWriter, Piece, Rows
from sqlrdd.warehouse.formats.evolution import StoredColumns, merged_schema, respelled
from sqlrdd.warehouse.snapshots import opened

_SQL_TYPE = b"spark.sql.catalyst.type"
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

        return merged_schema((file.path, fields(file)) for file in (files if self._merge else files[:1]))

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
            stripe = source.read_stripe(piece.start, [field.name for field in found.values()] or schema.names[:1])

            def decode(column: Field) -> Vector | None:
                if not (field := found.get(column)):
                    return None
                array = _with_leaves(stripe[field.name], field, _in_microseconds)
                return from_arrow(respelled(pa.chunked_array([array]), column.type), column.type)

            vectors = {column: decode(column) for column in wanted}
        yield Rows(stripe.num_rows, vectors.get)

    def writer(self, sink: Any, columns: Sequence[Field]) -> FileWriter:
        return _Writer(sink, columns, self._codec)


@contextmanager
def _open(file: DataFile) -> Iterator[Any]:
    try:
        with opened(file) as source:
            yield orc.ORCFile(source)
    except (OSError, pa.ArrowException) as cause:
        raise errors.unreadable_file(file.path, "ORC", cause) from None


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


def _with_leaves(array: Any, field: Any, change: Callable[[Any, Any], Any]) -> Any:
    if not (parts := _parts(field)):
        return change(array, field)
    if "timestamp" not in str(field.type):
        return array
    mask = array.is_null()
    if pa.types.is_struct(field.type):
        members = [_with_leaves(array.field(at), part, change) for at, part in enumerate(parts)]
        return pa.StructArray.from_arrays(members, [part.name for part in parts], mask=mask)
    if pa.types.is_map(field.type):
        keys, items = _with_leaves(array.keys, parts[0], change), _with_leaves(array.items, parts[1], change)
        return pa.MapArray.from_arrays(array.offsets, keys, items, mask=mask)
    return pa.ListArray.from_arrays(array.offsets, _with_leaves(array.values, parts[0], change), mask=mask)


def _in_microseconds(array: Any, field: Any) -> Any:
    """Arrow gives nanoseconds, which wrap around outside the years 1677 to 2262.

    Spark and sqlrdd write whole microseconds, so the last three digits tell how many times they have wrapped.
    """
    if not pa.types.is_timestamp(array.type):
        return array
    read = from_arrow(array.view(pa.int64()), types.LONG)
    micros, rest = np.divmod(read.values.astype(np.int64), 1000)
    if _SQL_TYPE in (field.metadata or {}) and rest.any():
        turns = np.zeros(1000, np.int64)
        turns[np.arange(-62, 63) * -(2**64 % 1000) % 1000] = np.arange(-62, 63)
        micros += turns[rest] * (2**64 // 1000) + (rest + turns[rest] * (2**64 % 1000)) // 1000
    # A timestamp without a zone is, to Spark, a time on the machine's clock.
    return to_arrow(Vector(micros if array.type.tz else instants(micros, local_zone()), read.valid), types.TIMESTAMP)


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
        self._file.write(pa.Table.from_arrays(arrays, schema=self._schema))

    def close(self) -> None:
        self._file.close()
