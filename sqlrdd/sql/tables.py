"""Between the engine's vectors and the columns and tables of Arrow and of pandas, as PySpark shows them."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from sqlrdd import datatypes as types
from sqlrdd.builtins.casts import cast
from sqlrdd.builtins.registry import Rules
from sqlrdd.columns import nested
from sqlrdd.columns.arrow import arrow_type, as_type, from_arrow, nulls, sql_type, to_arrow
from sqlrdd.columns.batch import BATCH_ROWS, Batch
from sqlrdd.datatypes import TIMESTAMP, TIMESTAMP_NTZ, DataType, Field, Struct
from sqlrdd.errors import PySparkException, api, core, python
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.gather import flat, sliced
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Attribute
from sqlrdd.settings.sql import zone_named
from sqlrdd.sql.objects import Converter, check_nulls

_NUMPY_TYPES: dict[Any, DataType] = {
    np.dtype(name): type for name, type in {"i8": types.LONG, "i4": types.INT, "f8": types.DOUBLE}.items()
}


_AS_OBJECTS = ("interval", "period")
"""Arrow would store these as their parts."""


def even_cuts(length: int, most: int) -> list[int]:
    return [*range(0, length, most), length]


def is_pandas_frame(value: object) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def import_pandas(for_what: str) -> Any:
    try:
        import pandas
    except ImportError:
        raise python.needs_pandas(for_what) from None
    return pandas


@lru_cache(maxsize=256)
def _caster(source: DataType, target: DataType, zone: str) -> Evaluator:
    return Evaluator([cast(Attribute(0, "", source), target, Rules(time_zone=zone))], BATCH_ROWS + 1)


def _cast(vector: Vector, source: DataType, target: DataType, zone: str) -> Vector:
    return vector if source == target else _caster(source, target, zone)(Batch({0: vector}, len(vector)))[0]


def with_times(type: DataType, times: DataType) -> DataType:
    """`type` with that kind of timestamp for both kinds, at any depth."""
    if isinstance(type, types.Nested):
        return types.with_parts(type, [with_times(part, times) for part in types.parts_of(type)])
    return times if type in (TIMESTAMP, TIMESTAMP_NTZ) else type


def _placed(given: Sequence[Any], struct: Struct) -> Sequence[int]:
    """Where each field is among columns of those labels: by name if they have names, and else by position."""
    given, wanted = list(given), [field.name for field in struct.fields]
    if given == wanted or (len(given) == len(wanted) and not any(isinstance(label, str) for label in given)):
        return range(len(wanted))
    if len(given) != len(set(wanted)) or set(given) != set(wanted):
        raise python.other_columns(given, wanted)
    return list(map(given.index, wanted))


@dataclass(frozen=True)
class Arrow:
    """`zone` is that of the times which come with none, and the one that timestamps are shown in."""

    zone: str
    column_name: ClassVar[str] = "a pyarrow.Array"
    table_name: ClassVar[str] = "a pyarrow.Table or RecordBatch"

    # From the engine

    def type(self, type: DataType) -> Any:
        match type:
            case types.STRING | types.BINARY:
                return pa.string() if type == types.STRING else pa.binary()
            case types.TIMESTAMP:
                zone = zone_named(self.zone)
                return pa.timestamp("us", zone if zone and not hasattr(zone, "key") else self.zone)
            case types.Array(element):
                return pa.list_(pa.field("element", self.type(element)))
            case types.Map(key, value) if key != types.NULL:
                return pa.map_(self.type(key), self.type(value))
            case types.Struct(fields):
                return pa.struct([(field.name, self.type(field.type)) for field in fields])
        return arrow_type(type)

    def schema(self, fields: Sequence[Field]) -> Any:
        return pa.schema([pa.field(f.name, self.type(f.type), f.nullable or f.type == types.NULL) for f in fields])

    def column(self, vector: Vector, type: DataType, name: str) -> Any:
        return as_type(to_arrow(vector, type), self.type(type))

    def table(self, fields: Sequence[Field], vectors: Sequence[Vector], length: int) -> Any:
        if not fields:
            return pa.RecordBatch.from_arrays([pa.nulls(length)], [""]).select([])
        columns = [self.column(vector, field.type, "") for vector, field in zip(vectors, fields, strict=True)]
        return pa.RecordBatch.from_arrays(columns, schema=self.schema(fields))

    def whole(self, table: Any) -> Any:
        """What a function of a whole group gets."""
        return pa.Table.from_batches([table])

    def cut(self, data: Any, cuts: Sequence[int]) -> Iterator[Any]:
        """The parts of a column or a table that lie between `cuts`."""
        return (data.slice(start, end - start) for start, end in pairwise(cuts))

    def _cuts_alike(self, vector: Vector, type: DataType) -> bool:
        """Whether converting it and then cutting gives what cutting and then converting would. That is faster."""
        return True

    def cut_column(self, vector: Vector, type: DataType, name: str, cuts: Sequence[int]) -> Iterator[Any]:
        if self._cuts_alike(vector, type):
            return self.cut(self.column(vector, type, name), cuts)
        return (self.column(sliced(vector, start, end), type, name) for start, end in pairwise(cuts))

    def cut_table(self, fields: Sequence[Field], vectors: Sequence[Vector], cuts: Sequence[int]) -> Iterator[Any]:
        if all(map(self._cuts_alike, vectors, [field.type for field in fields])):
            return self.cut(self.table(fields, vectors, cuts[-1]), cuts)
        return (
            self.table(fields, [sliced(v, start, end) for v in vectors], end - start) for start, end in pairwise(cuts)
        )

    def items(self, vector: Vector, type: DataType) -> Sequence[Any]:
        return list(self.column(vector, type, ""))

    # To the engine

    def is_column(self, value: object) -> bool:
        return isinstance(value, pa.Array | pa.ChunkedArray)

    def is_table(self, value: object) -> bool:
        return isinstance(value, pa.Table | pa.RecordBatch)

    def labels(self, table: Any) -> list[Any]:
        return list(table.column_names)

    def columns(self, table: Any) -> list[Any]:
        return list(table.columns)

    def vectors(self, table: Any, struct: Struct, path: str = "") -> list[Vector]:
        columns = self.columns(table)
        return self.in_order([columns[at] for at in _placed(self.labels(table), struct)], struct, path)

    def in_order(self, columns: Sequence[Any], struct: Struct, path: str = "") -> list[Vector]:
        vectors = []
        for column, field in zip(columns, struct.fields, strict=True):
            vectors.append(self.vector(column, field.type, path + field.name))
            check_nulls(vectors[-1], field, path)
        return vectors

    def of_values(self, values: Sequence[Any], type: DataType, path: str) -> Vector:
        values = [value.as_py(maps_as_pydicts="lossy") if isinstance(value, pa.Scalar) else value for value in values]
        return Converter(lenient=True).vector(values, type, path)

    def vector(self, column: Any, type: DataType, path: str) -> Vector:
        """No value changes on the way, except that it may be rounded to the type's digits."""
        array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        array = array.storage if isinstance(array, pa.ExtensionArray) else array
        array = array.dictionary_decode() if isinstance(array, pa.DictionaryArray) else array
        if array.null_count == len(array):
            return nulls(type, len(array))
        source = None
        with suppress(PySparkException):
            source = sql_type(array.type)
        if isinstance(type, types.Nested) and source.__class__ is type.__class__:
            return self._nested(array, type, path)
        if source in (TIMESTAMP, TIMESTAMP_NTZ) and type in types.DATETIMES and source:
            return _cast(from_arrow(_in_microseconds(array), source), source, type, self.zone)
        if isinstance(source, types.DayTimeInterval) and isinstance(type, types.DayTimeInterval):
            return from_arrow(_in_microseconds(array), type)
        if source == type or (isinstance(source, types.Numeric) and isinstance(type, types.Integral | types.Floating)):
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):  # The slower way names the value.
                return from_arrow(array, type)
        return Converter(lenient=True).vector(array.to_pylist(), type, path)

    def _nested(self, array: Any, type: DataType, path: str) -> Vector:
        valid = from_arrow(array.is_valid(), types.BOOLEAN).values if array.null_count else None
        if isinstance(type, Struct):
            columns, members = array.flatten(), []
            for at, field in zip(_placed(array.type.names, type), type.fields, strict=True):
                members.append(Arrow.vector(self, columns[at], field.type, f"{path}.{field.name}"))
                check_nulls(members[-1], field, f"{path}.", valid)
            return nested.struct_of(members, len(array), valid, type)
        if isinstance(type, types.Map):
            entry = pa.struct([("key", array.type.key_type), ("value", array.type.item_type)])
            array = array.cast(pa.map_(array.type.key_type, array.type.item_type)).cast(pa.list_(entry))
        lengths = from_arrow(array.value_lengths(), types.LONG).values
        elements = Arrow.vector(self, array.flatten(), nested.element_type(type), f"{path}.element")
        return nested.array_of(nested.offsets_of(lengths if valid is None else lengths * valid), elements, valid, type)


def _beyond(integers: Vector, limit: int) -> bool:
    values = flat(integers).values[nested.present(integers)].astype(np.int64)
    return bool(((values > limit) | (values < -limit)).any())


def _in_microseconds(array: Any) -> Any:
    wanted = pa.duration("us") if pa.types.is_duration(array.type) else pa.timestamp("us", array.type.tz)
    return array if array.type == wanted else array.cast(wanted, safe=array.type.unit != "ns")


class Use(Enum):
    """PySpark's dtypes depend on their use. Integers beside a NULL become floats, here only if that is exact."""

    UDF = auto()  # Timestamps are in nanoseconds.
    MAP = auto()  # Integers beside a NULL get pandas' nullable dtypes.
    RESULT = auto()  # Even in arrays, integers beside a NULL become floats.


@dataclass(frozen=True)
class Pandas(Arrow):
    """Timestamps are times of `zone`, without it. As a column, a struct is a DataFrame; in a table, dictionaries."""

    use: Use = Use.UDF

    column_name = "a pandas.Series"
    table_name = "a pandas.DataFrame"

    def series(self, vector: Vector, type: DataType, name: str | None = None) -> Any:
        if types.holds(type, lambda part: isinstance(part, types.YearMonthInterval) or part == types.CALENDAR_INTERVAL):
            raise api.no_python_value(type.sql)
        local = with_times(type, TIMESTAMP_NTZ)
        array = to_arrow(vector := _cast(vector, type, local, self.zone), local)
        if isinstance(type, types.Integral) and array.null_count and (self.use is Use.MAP or _beyond(vector, 2**53)):
            dtype = import_pandas("A pandas Series").api.types.pandas_dtype(f"Int{type.bits}")
            series = array.to_pandas(types_mapper=lambda _: dtype)
        else:
            series = array.to_pandas(
                maps_as_pydicts="lossy",
                integer_object_nulls=isinstance(type, types.Nested) and self.use is not Use.RESULT,
                coerce_temporal_nanoseconds=self._in_nanoseconds(vector, local),
            )
        series.name = name
        return series.copy() if series.dtype.kind != "O" else series  # Arrow's memory is read-only.

    def _in_nanoseconds(self, vector: Vector, type: DataType) -> bool:
        return self.use is Use.UDF and type == TIMESTAMP_NTZ and not _beyond(vector, 2**63 // 1000)

    def column(self, vector: Vector, type: DataType, name: str) -> Any:
        if isinstance(type, Struct):
            return self.table(type.fields, nested.members_of(vector, type), len(vector))
        return self.series(vector, type, name)

    def table(self, fields: Sequence[Field], vectors: Sequence[Vector], length: int) -> Any:
        pandas = import_pandas("A pandas DataFrame")
        columns = dict(enumerate(map(self.series, vectors, [field.type for field in fields])))
        frame = pandas.DataFrame(columns, index=pandas.RangeIndex(length), copy=False)
        frame.columns = [field.name for field in fields]
        return frame

    def whole(self, table: Any) -> Any:
        return table

    def cut(self, data: Any, cuts: Sequence[int]) -> Iterator[Any]:
        data, index = data.copy(), import_pandas("A pandas UDF").RangeIndex  # The copy has fewer blocks to cut.
        for start, end in pairwise(cuts):
            part = data.iloc[start:end].copy()
            part.index = index(end - start)
            yield part

    def _cuts_alike(self, vector: Vector, type: DataType) -> bool:
        """A NULL changes the dtype of integers and booleans, and a far date that of timestamps."""
        if isinstance(type, types.Nested):
            return False
        if type in (TIMESTAMP, TIMESTAMP_NTZ):
            return not _beyond(vector, 2**63 // 1001)
        return vector.valid is None or not (isinstance(type, types.Integral) or type == types.BOOLEAN)

    def items(self, vector: Vector, type: DataType) -> Sequence[Any]:
        series = self.series(vector, type)
        return list(series.to_numpy() if series.dtype.kind in "biuf" else series)

    def is_column(self, value: object) -> bool:
        pandas = import_pandas("A pandas UDF")
        return isinstance(value, pandas.Series | pandas.DataFrame | np.ndarray) and value.ndim > 0

    def is_table(self, value: object) -> bool:
        return is_pandas_frame(value)

    def labels(self, table: Any) -> list[Any]:
        return list(table.columns)

    def columns(self, table: Any) -> list[Any]:
        return [column for _, column in table.items()]

    def of_values(self, values: Sequence[Any], type: DataType, path: str) -> Vector:
        return Converter(lenient=True, pandas_zone=zone_named(self.zone)).vector(values, type, path)

    def vector(self, column: Any, type: DataType, path: str) -> Vector:
        if self.is_table(column):
            if not isinstance(type, Struct):
                raise core.cannot_accept(path, self.labels(column), f"{type.sql}: it is a DataFrame's columns")
            return nested.struct_of(self.vectors(column, type, f"{path}."), len(column), None, type)
        if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
            column = np.asarray(column).copy()  # Its owner may go on to change it.
            if column.ndim == 1 and _NUMPY_TYPES.get(column.dtype) == type:
                missing = np.isnan(column) if type == types.DOUBLE else None
                return Vector(column, ~missing if missing is not None and missing.any() else None)
        if (
            column.dtype != object
            and getattr(column.dtype, "categories", column).dtype.name.partition("[")[0] not in _AS_OBJECTS
        ):
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
                return super().vector(pa.array(column.copy(), from_pandas=True), type, path)
        return self.of_values(column.tolist(), type, path)
