"""Results as the Python objects that PySpark gives."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any

from sqlrdd import datatypes as types
from sqlrdd.datatypes import DataType, Field
from sqlrdd.engine.printing import held_values
from sqlrdd.errors import api as errors
from sqlrdd.sql.row import Row, named_row, named_rows

_EPOCH = datetime(1970, 1, 1)
_EPOCH_DAY = _EPOCH.toordinal()


def to_rows(fields: Sequence[Field], batch: Any) -> list[Row]:
    """`batch` is an Arrow record batch or table."""
    columns = [_objects(column, field.type) for column, field in zip(batch.columns, fields, strict=True)]
    rows = zip(*columns, strict=True) if columns else [()] * batch.num_rows
    return named_rows([field.name for field in fields], rows)


def rows_of_batches(fields: Sequence[Field], batches: Iterator[Any]) -> Iterator[Row]:
    return chain.from_iterable(to_rows(fields, batch) for batch in batches)


def to_pandas(fields: Sequence[Field], table: Any, zone: str) -> Any:
    """Timestamps become zoneless times of the session's zone, as in PySpark."""
    try:
        import pandas
    except ImportError:
        raise errors.pandas_missing() from None
    from sqlrdd.settings.sql import zone_named

    columns = {}
    for at, field in enumerate(fields):
        if isinstance(field.type, types.Map):
            columns[at] = pandas.Series(_objects(table.column(at), field.type), dtype=object)
        else:
            columns[at] = table.column(at).to_pandas(maps_as_pydicts="lossy")
        if field.type == types.TIMESTAMP:
            columns[at] = columns[at].dt.tz_convert(zone_named(zone)).dt.tz_localize(None)
    frame = pandas.DataFrame(columns, index=range(table.num_rows))
    return frame.set_axis([field.name for field in fields], axis="columns")


def _objects(column: Any, type: DataType) -> list[Any]:
    values = held_values(column, type)
    if (convert := _converter(type)) is _unchanged:
        return values
    try:
        return list(map(convert, values))
    except (OverflowError, ValueError, TypeError):  # A year past 9999, or a map's key that Python cannot hash.
        raise errors.no_python_value(type.sql) from None


def _unchanged(value: Any) -> Any:
    return value


def _converter(type: DataType) -> Callable[[Any], Any]:
    convert = _of_present(type)
    return convert if convert is _unchanged else lambda value: None if value is None else convert(value)


def _of_present(type: DataType) -> Callable[[Any], Any]:
    match type:
        case types.Decimal(_, scale):
            return lambda digits: Decimal(f"{digits}E-{scale}")
        case types.DATE:
            return lambda days: date.fromordinal(_EPOCH_DAY + days)
        case types.TIMESTAMP:
            # In the zone of the Python process, not of the session, as in PySpark.
            return lambda micros: datetime.fromtimestamp(micros // 10**6).replace(microsecond=micros % 10**6)
        case types.TIMESTAMP_NTZ:
            return lambda micros: _EPOCH + timedelta(microseconds=micros)
        case types.DayTimeInterval():
            return lambda micros: timedelta(microseconds=micros)
        case types.YearMonthInterval():
            return _refuse
        case types.Array(element):
            item = _converter(element)
            return lambda items: list(map(item, items))
        case types.Map():
            key, value = _converter(type.key), _converter(type.value)
            return lambda pairs: {key(k): value(v) for k, v in pairs}
        case types.Struct(fields):
            names, members = [field.name for field in fields], [_converter(field.type) for field in fields]
            return lambda values: named_row(names, [member(v) for member, v in zip(members, values, strict=True)])
    return _unchanged


def _refuse(value: Any) -> Any:
    raise ValueError(value)
