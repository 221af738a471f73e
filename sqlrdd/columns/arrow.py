"""Between Spark's types and vectors on one side, and Arrow's types and arrays on the other.

Arrays are built from buffers throughout: `pa.array` and `to_numpy` would import pandas, where it is installed.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from sqlrdd import datatypes as types
from sqlrdd.datatypes import DataType
from sqlrdd.errors.general import unsupported
from sqlrdd.kernels import memory
from sqlrdd.kernels.gather import flat, stored_as
from sqlrdd.kernels.memory import BOOL, BYTES, INT8, INT64, INT128, Array, DType
from sqlrdd.kernels.vector import Strings, Vector

_ARROW_TYPES: dict[DataType, Any] = {
    types.NULL: pa.null(),
    types.BOOLEAN: pa.bool_(),
    types.BYTE: pa.int8(),
    types.SHORT: pa.int16(),
    types.INT: pa.int32(),
    types.LONG: pa.int64(),
    types.FLOAT: pa.float32(),
    types.DOUBLE: pa.float64(),
    types.STRING: pa.large_string(),
    types.BINARY: pa.large_binary(),
    types.DATE: pa.date32(),
    types.TIMESTAMP: pa.timestamp("us", "UTC"),
    types.TIMESTAMP_NTZ: pa.timestamp("us"),
    types.TIME: pa.time64("us"),
}
_SQL_TYPES: dict[Any, DataType] = {arrow: sql for sql, arrow in _ARROW_TYPES.items()} | {
    pa.uint8(): types.SHORT,
    pa.uint16(): types.INT,
    pa.uint32(): types.LONG,
    pa.uint64(): types.Decimal(20, 0),
    pa.float16(): types.FLOAT,
    pa.string(): types.STRING,
    pa.string_view(): types.STRING,
    pa.binary(): types.BINARY,
    pa.binary_view(): types.BINARY,
    pa.date64(): types.DATE,
}
_DTYPES: dict[DataType, DType] = {
    types.NULL: INT8,
    types.BOOLEAN: BOOL,
    types.FLOAT: memory.FLOAT32,
    types.DOUBLE: memory.FLOAT64,
}


@lru_cache(maxsize=1024)
def arrow_type(type: DataType) -> Any:
    match type:
        case types.Decimal(precision, scale):
            return pa.decimal128(precision, scale)
        case types.YearMonthInterval():
            return pa.int32()
        case types.DayTimeInterval():
            return pa.duration("us")
        case types.CALENDAR_INTERVAL:
            return pa.binary(16)
        case types.Array(element):
            return pa.list_(pa.field("element", arrow_type(element)))
        case types.Map(key, value):  # Arrow has no keys of its null type. Such a map is always empty.
            return pa.map_(pa.int8() if key == types.NULL else arrow_type(key), arrow_type(value))
        case types.Struct(fields):
            return pa.struct([(field.name, arrow_type(field.type)) for field in fields])
    return _ARROW_TYPES[type]


def sql_type(type: Any) -> DataType:
    if known := _SQL_TYPES.get(type):
        return known
    if pa.types.is_decimal(type) and 0 <= type.scale <= type.precision <= types.MAX_PRECISION:
        return types.Decimal(type.precision, type.scale)
    if pa.types.is_timestamp(type):
        return types.TIMESTAMP if type.tz else types.TIMESTAMP_NTZ
    if pa.types.is_duration(type):
        return types.DayTimeInterval("day", "second")
    if pa.types.is_fixed_size_binary(type):
        return types.BINARY
    if pa.types.is_dictionary(type):
        return sql_type(type.value_type)
    if pa.types.is_map(type):
        return types.Map(sql_type(type.key_type), sql_type(type.item_type))
    if pa.types.is_list(type) or pa.types.is_large_list(type) or pa.types.is_fixed_size_list(type):
        return types.Array(sql_type(type.value_type))
    if pa.types.is_struct(type):
        return types.Struct(tuple(types.Field(field.name, sql_type(field.type), field.nullable) for field in type))
    if isinstance(type, pa.BaseExtensionType):
        return sql_type(type.storage_type)
    raise unsupported(f"A column of type {type}")


def full_dtype(type: DataType) -> DType:
    """The dtype that holds every value of a fixed-width type."""
    return memory.narrowest(*type.bounds) if type.bounds else _DTYPES[type]


def _arrow_dtype(type: DataType) -> DType:
    return INT128 if isinstance(type, types.Decimal) else full_dtype(type)


def bitmap(mask: Array | None) -> Any:
    return None if mask is None else pa.py_buffer(np.packbits(mask, bitorder="little"))


def _mask(packed: Any, array: Any) -> Array:
    bits = np.unpackbits(np.frombuffer(packed, BYTES), count=array.offset + len(array), bitorder="little")
    return bits[array.offset :].view(BOOL)


def to_arrow(vector: Vector, type: DataType) -> Any:
    if type == types.NULL:
        return pa.nulls(len(vector))
    vector = flat(vector)
    values = vector.values
    if isinstance(values, pa.Array):
        return values if vector.valid is None else _with_nulls(values, vector.valid)
    if isinstance(values, Strings):
        buffers = [pa.py_buffer(values.offsets), pa.py_buffer(values.data)]
    else:
        buffers = [bitmap(values) if type == types.BOOLEAN else pa.py_buffer(stored_as(values, _arrow_dtype(type)))]
    return pa.Array.from_buffers(arrow_type(type), len(vector), [bitmap(vector.valid), *buffers])


def as_type(array: Any, wanted: Any) -> Any:
    """A cast that leaves Arrow's compute module unloaded for the commonest case: loading it takes a while."""
    if array.type == wanted:
        return array
    if wanted in (pa.string(), pa.binary()) and array.type in (pa.large_string(), pa.large_binary()):
        valid, offsets, data = array.buffers()
        if data is not None and data.size < 2**31:
            narrow = pa.py_buffer(np.frombuffer(offsets, INT64, array.offset + len(array) + 1).astype(np.int32))
            return pa.Array.from_buffers(wanted, len(array), [valid, narrow, data], offset=array.offset)
    return array.cast(wanted)


def _with_nulls(array: Any, valid: Array) -> Any:
    """A vector of nested values may have more NULLs than the Arrow array that stores them."""
    if array.null_count == len(valid) - np.count_nonzero(valid):
        return array
    return array.take(
        pa.Array.from_buffers(pa.int64(), len(valid), [bitmap(valid), pa.py_buffer(np.arange(len(valid)))])
    )


def from_arrow(array: Any, type: DataType) -> Vector:
    """`array` is cast to `type` if need be. A dictionary of strings stays one."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.cast(arrow_type(type)).combine_chunks()
    if type == types.NULL or not len(array):
        return nulls(type, len(array))
    if isinstance(array, pa.DictionaryArray) and type in (types.STRING, types.BINARY):
        return _from_dictionary(array, type)
    if array.type != (wanted := arrow_type(type)):
        array = array.cast(wanted)
    buffers, start, end = array.buffers(), array.offset, array.offset + len(array)
    valid = _mask(buffers[0], array) if array.null_count else None
    if type == types.BOOLEAN:
        return Vector(_mask(buffers[1], array), valid)
    if type.fixed_width:
        return Vector(np.frombuffer(buffers[1], _arrow_dtype(type), end)[start:], valid)
    if isinstance(type, types.Nested):
        return Vector(array, valid)
    offsets = np.frombuffer(buffers[1], INT64, end + 1)[start:]
    return Vector(Strings(offsets, np.frombuffer(buffers[2] or b"", BYTES, offsets[-1])), valid)


def _from_dictionary(array: Any, type: DataType) -> Vector:
    entries, codes = array.dictionary, from_arrow(array.indices, types.INT)
    rows = codes.values
    if codes.valid is not None:
        rows = np.where(codes.valid, rows, np.int32(len(entries)))
        entries = pa.concat_arrays([entries, pa.nulls(1, entries.type)])
    values = from_arrow(entries, type)
    return Vector(values.values, values.valid, rows)


def nulls(type: DataType, length: int) -> Vector:
    valid = np.zeros(length, BOOL) if length else None
    if type.fixed_width:
        return Vector(np.zeros(length, INT8 if type.bounds else full_dtype(type)), valid)
    if isinstance(type, types.Nested):
        return Vector(pa.nulls(length, arrow_type(type)), valid)
    return Vector(Strings(np.zeros(length + 1, INT64), np.empty(0, BYTES)), valid)
