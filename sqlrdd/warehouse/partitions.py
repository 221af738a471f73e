"""Between partition values and the `key=value` folders that hold their rows."""

from __future__ import annotations

import decimal
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from sqlrdd import datatypes as types
from sqlrdd.datatypes import DataType, Field
from sqlrdd.errors import storage as errors
from sqlrdd.warehouse.folders import joined, visible_entries

NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"

# The characters that Hive and Spark escape, and NUL, which no file name can hold.
_ESCAPES = {code: f"%{code:02X}" for code in (*range(32), 127, *b"\"#%'*/:=?\\{[]^")}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXACT = decimal.Context(prec=2 * types.MAX_PRECISION, rounding=decimal.ROUND_HALF_UP)
_NAN = float("nan")  # One object, so that tuples which hold it are equal.
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,37}")
_FRACTION = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+(E-?[0-9]+)?|NaN|-?Infinity")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,6})?)?")


def can_partition_by(type: DataType) -> bool:
    return not isinstance(type, types.Nested | types.Interval) and type not in (types.BINARY, types.NULL)


def folder_of(columns: Sequence[Field], texts: Iterable[str | None]) -> str:
    """Each part has a `=` and no `/`, so no value leads out of the table's folder."""
    pairs = zip(columns, texts, strict=True)
    return "/".join(f"{c.name.translate(_ESCAPES)}={(text or NULL_VALUE).translate(_ESCAPES)}" for c, text in pairs)


def split_folder(folder: str) -> list[tuple[str, str | None]]:
    """Each partition column's name, and its value as text."""
    parts = (part.partition("=") for part in folder.split("/") if part)
    return [(unquote(name), None if text in ("", NULL_VALUE) else unquote(text)) for name, _, text in parts]


def values_of(folder: str, columns: Sequence[Field], zone: tzinfo, root: str) -> tuple[Any, ...]:
    """Held as in a Literal. Folders with different names, such as `h=7` and `h=07`, can have the same values."""
    values = []
    for column, (_, text) in zip(columns, split_folder(folder), strict=True):
        try:
            values.append(None if text is None else _parse(text, column.type, zone))
        except (ValueError, ArithmeticError):
            place = joined(root, folder)
            raise errors.invalid_partition_value(str(text), column.name, column.type.sql, place) from None
    return tuple(values)


def find_folders(root: str, columns: Sequence[Field], under: str = "") -> Iterator[str]:
    """The folders in `root` that are laid out as partitions by `columns`."""
    if not columns:
        yield under
        return
    for entry in visible_entries(joined(root, under)):
        if entry.is_dir() and "=" in entry.name and split_folder(entry.name)[0][0].lower() == columns[0].name.lower():
            yield from find_folders(root, columns[1:], joined(under, entry.name))


def infer_type(texts: Iterable[str | None]) -> DataType:
    """The narrowest type that loses nothing of any value: `007` is text."""
    present = {text for text in texts if text is not None}
    if not present:
        return types.NULL
    if all(map(_WHOLE.fullmatch, present)):
        digits = max(len(text.lstrip("-")) for text in present)
        return next(type for type in (types.INT, types.LONG, types.Decimal(digits, 0)) if _holds(type, present))
    if all(_FRACTION.fullmatch(text) or (_WHOLE.fullmatch(text) and _holds(types.INT, [text])) for text in present):
        return types.DOUBLE
    for pattern, type in (_DAY, types.DATE), (_MOMENT, types.TIMESTAMP):
        if all(map(pattern.fullmatch, present)) and _holds(type, present):
            return type
    return types.STRING


def _holds(type: DataType, texts: Iterable[str]) -> bool:
    try:
        for text in texts:
            _parse(text, type, UTC)
    except ValueError:
        return False
    return True


@lru_cache(maxsize=1 << 16)
def _parse(text: str, type: DataType, zone: tzinfo) -> Any:
    match type:
        case types.STRING:
            return text
        case types.BOOLEAN:
            return bool(("false", "true").index(text.lower()))
        case types.Floating():
            real = float(text)
            return (
                _NAN if real != real else struct.unpack("f", struct.pack("f", real))[0] if type == types.FLOAT else real
            )
        case types.DATE:
            year, month, day = map(int, text.split("-"))
            return (date(year, month, day) - _EPOCH.date()).days
        case types.TIMESTAMP | types.TIMESTAMP_NTZ:
            moment = datetime.fromisoformat(text)
            moment = moment.replace(tzinfo=(moment.tzinfo or zone) if type == types.TIMESTAMP else UTC)
            return (moment - _EPOCH) // timedelta(microseconds=1)
        case types.Decimal(_, scale):
            number = int(decimal.Decimal(text).scaleb(scale, _EXACT).quantize(1, context=_EXACT))
        case _:
            number = int(text)
    if "_" in text or not type.bounds or not type.bounds[0] <= number <= type.bounds[1]:
        raise ValueError(text)
    return number
