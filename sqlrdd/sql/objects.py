"""Python objects as the engine's vectors. Common classes are converted with no Python call for each value."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence, Set, ValuesView
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import chain, compress, repeat
from operator import attrgetter, floordiv, is_not, sub
from types import NoneType
from typing import Any

import numpy as np

from sqlrdd import datatypes as types
from sqlrdd.columns import nested
from sqlrdd.columns.arrow import full_dtype, nulls
from sqlrdd.columns.python import from_python, to_python
from sqlrdd.datatypes import DataType, Struct
from sqlrdd.errors import core as errors
from sqlrdd.kernels.memory import BOOL, BYTES, INT64, Array
from sqlrdd.kernels.vector import Strings, Vector
from sqlrdd.plan.expressions import Literal
from sqlrdd.sql.inference import LISTS, MISSING, first_of, members, type_of

_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
EXACT = Context(prec=4 * types.MAX_PRECISION, rounding=ROUND_HALF_UP)

_NUMBERS: Any = int, float, Decimal, np.integer, np.floating
_NUMPY_TIMES = {np.datetime64: "datetime64[us]", np.timedelta64: "timedelta64[us]"}


def literal(value: Any, name: str) -> Literal:
    """Unlike a column's, its type is no wider than the value needs."""
    sql_type: DataType
    if value is None:
        return Literal(None, types.NULL)
    if type(value) is int and -(2**31) <= value < 2**31:
        return Literal(value, types.INT)
    if type(value) in (float, bool) or (type(value) is str and value.isascii()):
        return Literal(value, type_of([value], name))
    if isinstance(value, Decimal) and isinstance(exponent := value.as_tuple().exponent, int):
        scale = min(max(-exponent, 0), types.MAX_PRECISION)
        sql_type = types.Decimal(min(max(value.adjusted() + 1 + scale, scale, 1), types.MAX_PRECISION), scale)
    else:
        sql_type = type_of([value], name)
    return Literal(to_python(Converter().vector([value], sql_type, name), sql_type)[0], sql_type)


@dataclass(frozen=True)
class Converter:
    by_name: bool = False
    """Whether a Row's values are matched to fields by their names."""
    lenient: bool = False
    """Whether a value of another class is taken where it means the same: 2.0 or '2' as an INT, but never 2.7."""
    pandas_zone: tzinfo | None = None
    """For values from pandas, where NaN is NULL: the zone of times that have none. Else that is the process's."""

    def columns(self, rows: Sequence[Any], struct: Struct, path: str = "", valid: Array | None = None) -> list[Vector]:
        vectors, names = [], [field.name for field in struct.fields]
        for field, values in zip(struct.fields, members(rows, names, self.by_name, path), strict=True):
            vectors.append(vector := self.vector(values, field.type, path + field.name))
            check_nulls(vector, field, path, valid)
        return vectors

    def vector(self, values: Sequence[Any], sql_type: DataType, path: str) -> Vector:
        """`path` names the values in errors."""
        kinds = set(map(type, values))
        if kinds & _NUMPY_TIMES.keys():
            values = [v.astype(_NUMPY_TIMES[type(v)]).item() if type(v) in _NUMPY_TIMES else v for v in values]
            kinds = set(map(type, values))
        if any(kind.__name__ in MISSING for kind in kinds):
            values = [None if type(value).__name__ in MISSING else value for value in values]
            kinds = set(map(type, values))
        if self.pandas_zone and any(issubclass(kind, float | np.floating) for kind in kinds):
            values = _without_missing(values)
            kinds = set(map(type, values))
        if kinds <= {NoneType}:
            return nulls(sql_type, len(values))
        valid = np.fromiter(map(is_not, values, repeat(None)), BOOL, len(values)) if NoneType in kinds else None
        if isinstance(sql_type, Struct):
            return nested.struct_of(self.columns(values, sql_type, f"{path}.", valid), len(values), valid, sql_type)
        present = values if valid is None else list(compress(values, valid.tobytes()))
        kinds.discard(NoneType)
        accepted = self._accepted(sql_type)
        for kind in kinds:
            if not issubclass(kind, accepted) or (kind is bool and isinstance(sql_type, types.Numeric)):
                raise errors.cannot_accept(path, first_of(kind, present), sql_type.sql)
        if isinstance(sql_type, types.Array | types.Map):
            return self._collections(present, valid, sql_type, path)
        if not sql_type.fixed_width:
            return Vector(_strings(present, valid, kinds, sql_type), valid)
        return Vector(_spread(self._numbers(present, kinds, sql_type, path), valid), valid)

    def _accepted(self, sql_type: DataType) -> Any:
        match sql_type:
            case types.STRING:
                return object
            case types.Integral() | types.Floating() | types.Decimal() if self.lenient:
                return (*_NUMBERS, str)
            case types.BOOLEAN if self.lenient:
                return (*_NUMBERS, np.bool_)
            case types.Array():
                return (*LISTS, tuple, range, deque, Set, ValuesView) if self.lenient else (*LISTS, tuple)
            case types.Map():
                return (Mapping, list) if self.pandas_zone else Mapping
        return _CLASSES.get(sql_type) or _CLASSES.get(type(sql_type), ())

    def _collections(self, values: Sequence[Any], valid: Array | None, sql_type: DataType, path: str) -> Vector:
        if isinstance(sql_type, types.Map):
            values = [value.items() if isinstance(value, Mapping) else value for value in values]
        offsets = nested.offsets_of(_spread(_lengths(values), valid))
        inner = path if isinstance(sql_type, types.Map) else f"{path}.element"
        elements = self.vector(list(chain.from_iterable(values)), nested.element_type(sql_type), inner)
        return nested.array_of(offsets, elements, valid, sql_type)

    def _numbers(self, values: Sequence[Any], kinds: set[type], sql_type: DataType, path: str) -> Array:
        if (held := _held_at_once(values, kinds, sql_type, self.pandas_zone)) is not None:
            with suppress(OverflowError), np.errstate(over="ignore"):
                return np.fromiter(held, full_dtype(sql_type), len(values))
        hold, numbers = _holder(sql_type, self.pandas_zone), list[Any]()
        try:
            numbers.extend(map(hold, values))
        except ValueError, ArithmeticError:
            raise errors.cannot_accept(path, values[len(numbers)], sql_type.sql) from None
        if (bounds := sql_type.bounds) and not bounds[0] <= min(numbers) <= max(numbers) <= bounds[1]:
            beyond = next(row for row, number in enumerate(numbers) if not bounds[0] <= number <= bounds[1])
            raise errors.value_out_of_range(path, values[beyond], sql_type.sql)
        stored: Array = from_python(numbers, sql_type).values
        return stored


_CLASSES: dict[Any, Any] = {
    types.BOOLEAN: (bool, np.bool_),
    types.Integral: (int, np.integer),
    types.Floating: (float, np.floating),
    types.Decimal: Decimal,
    types.BINARY: (bytes, bytearray),
    types.DATE: date,
    types.TIME: time,
    types.TIMESTAMP: datetime,
    types.TIMESTAMP_NTZ: datetime,
    types.DayTimeInterval: timedelta,
}


def check_nulls(vector: Vector, field: types.Field, path: str, wanted: Array | None = None) -> None:
    """`wanted` marks the rows whose struct is not itself NULL."""
    if not field.nullable and not nested.present(vector)[slice(None) if wanted is None else wanted].all():
        raise errors.field_not_nullable(path + field.name)


def _without_missing(values: Sequence[Any]) -> list[Any]:
    import pandas

    objects = np.fromiter(values, object, len(values))
    objects[pandas.isna(objects)] = None
    return list(objects.tolist())


def _lengths(values: Sequence[Any]) -> Array:
    return np.fromiter(map(len, values), INT64, len(values))


def _spread(present: Array, valid: Array | None) -> Array:
    """With zeros in the rows that are NULL."""
    if valid is None:
        return present
    every = np.zeros(len(valid), present.dtype)
    every[valid] = present
    return every


def _strings(values: Sequence[Any], valid: Array | None, kinds: set[type], sql_type: DataType) -> Strings:
    if sql_type == types.STRING and kinds != {str}:
        values = list(map(_as_text, values))
    if sql_type == types.STRING and (whole := "".join(values)).isascii():
        data = whole.encode()
    else:
        values = list(map(_encoded, values) if sql_type == types.STRING else values)
        data = b"".join(values)
    offsets = np.concatenate([[0], np.cumsum(_spread(_lengths(values), valid))])
    return Strings(offsets, np.frombuffer(data, BYTES))


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _as_text(value: Any) -> str:
    if isinstance(value, str):  # `str` of a member of an Enum would give its name.
        return value
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def _held_at_once(
    values: Sequence[Any], kinds: set[type], sql_type: DataType, zone: tzinfo | None
) -> Iterable[Any] | None:
    """The numbers that hold the values, where built-in functions alone can give them."""
    match sql_type:
        case types.BOOLEAN if kinds == {bool}:
            return values
        case types.Integral() if kinds == {int}:
            return values
        case types.Floating() if kinds <= {int, float, np.float64}:
            return values
        case types.DATE:
            return map(sub, map(date.toordinal, values), repeat(_EPOCH.toordinal()))
        case types.TIMESTAMP if kinds == {datetime} and not zone:
            with suppress(ValueError):  # The first and the last day that Python has.
                seconds = np.fromiter(map(datetime.timestamp, values), float, len(values))
                micros = np.fromiter(map(attrgetter("microsecond"), values), INT64, len(values))
                return list((np.rint(seconds - micros / 1e6).astype(INT64) * 10**6 + micros).tolist())
        case types.TIMESTAMP_NTZ if kinds == {datetime} and not any(map(attrgetter("tzinfo"), values)):
            return map(floordiv, map(sub, values, repeat(_EPOCH)), repeat(_MICROSECOND))
    return None


def _holder(sql_type: DataType, zone: tzinfo | None) -> Callable[[Any], Any]:
    """What makes one object a held value. It raises a ValueError for one that would change."""
    match sql_type:
        case types.BOOLEAN:
            return _truth
        case types.Integral():
            return _whole
        case types.Floating():
            return float
        case types.Decimal(precision, scale):
            return lambda value: _unscaled(value if type(value) is Decimal else Decimal(str(value)), precision, scale)
        case types.TIMESTAMP:
            return lambda value: _instant(value, zone)
        case types.TIMESTAMP_NTZ:
            return lambda value: (value.replace(tzinfo=None) - _EPOCH) // _MICROSECOND
        case types.TIME:
            return lambda value: (datetime.combine(_EPOCH, value, None) - _EPOCH) // _MICROSECOND
    return lambda value: value // _MICROSECOND


def _truth(value: Any) -> bool:
    if value not in (0, 1):
        raise ValueError(value)
    return bool(value)


def _whole(value: Any) -> int:
    if (number := int(value)) != value and not isinstance(value, str):
        raise ValueError(value)
    return number


def _instant(value: datetime, zone: tzinfo | None) -> int:
    local = datetime.combine(value.date(), value.timetz())
    if local.tzinfo is None:  # The process's offset is not known within a day of either end of the calendar.
        near = min(max(local, datetime(1, 1, 3)), datetime(9999, 12, 29))
        local = local.replace(tzinfo=zone or near.astimezone().tzinfo)
    return (local - _EPOCH.replace(tzinfo=UTC)) // _MICROSECOND


def _unscaled(value: Decimal, precision: int, scale: int) -> int:
    if not value.is_finite() or (value and value.adjusted() > precision):
        return int(10**precision)  # Out of range.
    return int(value.scaleb(scale, EXACT).to_integral_value(ROUND_HALF_UP))
