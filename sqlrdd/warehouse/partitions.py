"""Between partition values and the `key=value` folders that hold their rows."""

from __future__ import annotations

import decimal
import re
import struct
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from sqlrdd import datatypes as types
from sqlrdd.datatypes import DataType, Field
from sqlrdd.errors import storage as errors
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.sql import TIME_ZONE, zone_named
from sqlrdd.storage import filesystem
from sqlrdd.storage.base import Lister
from sqlrdd.storage.names import visible_entries
from sqlrdd.warehouse.folders import joined

NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"

# The characters that Hive and Spark escape, and NUL, which no file name can hold.
_ESCAPES = {code: f"%{code:02X}" for code in (*range(32), 127, *b"\"#%'*/:=?\\{[]^")}
_UNNAMEABLE = types.BINARY, types.NULL, types.TIME, types.CALENDAR_INTERVAL
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_DAY = _EPOCH.toordinal()
_EXACT = decimal.Context(prec=2 * types.MAX_PRECISION, rounding=decimal.ROUND_HALF_UP)
_NAN = float("nan")  # One object, so that tuples which hold it are equal.
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,37}")
_FRACTION = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+(E-?[0-9]+)?|NaN|-?Infinity")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,6})?)?")


def session_zone(conf: Conf) -> tzinfo:
    """The zone of the timestamps in folders' names."""
    zone = zone_named(TIME_ZONE.read(conf))
    assert zone
    return zone


def can_partition_by(type: DataType) -> bool:
    return not isinstance(type, types.Nested | types.Interval) and type not in _UNNAMEABLE


def folder_of(columns: Sequence[Field], texts: Iterable[str | None]) -> str:
    """Each part has a `=` and no `/`, so no value leads out of the table's folder."""
    pairs = zip(columns, texts, strict=True)
    return "/".join(f"{c.name.translate(_ESCAPES)}={(text or NULL_VALUE).translate(_ESCAPES)}" for c, text in pairs)


def split_folder(folder: str) -> list[tuple[str, str | None]]:
    """Each partition column's name, and its value as text."""
    parts = (part.partition("=") for part in folder.split("/") if part)
    return [(unquote(name), None if text in ("", NULL_VALUE) else unquote(text)) for name, _, text in parts]


def values_of(folders: Collection[str], columns: Sequence[Field], zone: tzinfo, root: str) -> list[list[Any]]:
    """For each column, its value in each folder, held as in a Literal. `h=7` and `h=07` have the same."""
    return list(_values_of("/".join(folders), tuple(columns), zone, root))


@lru_cache(maxsize=16)
def _values_of(folders: str, columns: tuple[Field, ...], zone: tzinfo, root: str) -> list[list[Any]]:
    parts, found = folders.split("/") if folders else [], []
    for at, column in enumerate(columns):
        own, parse = parts[at :: len(columns)], _parser(column.type, zone)
        values: dict[str, Any] = dict.fromkeys(own)
        for part in values:
            if (text := part.partition("=")[2]) not in ("", NULL_VALUE):
                try:
                    values[part] = parse(unquote(text) if "%" in text else text)
                except ValueError, ArithmeticError:
                    place = joined(root, "/".join(parts[own.index(part) * len(columns) :][: len(columns)]))
                    raise errors.invalid_partition_value(unquote(text), column.name, column.type.sql, place) from None
        found.append(list(map(values.__getitem__, own)))
    return found


def find_folders(root: str, columns: Sequence[Field], under: str = "", lister: Lister | None = None) -> Iterator[str]:
    """The folders in `root` that are laid out as partitions by `columns`."""
    if not columns:
        yield under
        return
    lister = lister or (filesystem.lister(root) if len(columns) > 1 else filesystem.entries)
    for entry in visible_entries(joined(root, under), lister):
        if entry.is_folder and "=" in entry.name and split_folder(entry.name)[0][0].lower() == columns[0].name.lower():
            yield from find_folders(root, columns[1:], joined(under, entry.name), lister)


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
        list(map(_parser(type, UTC), texts))
    except ValueError:
        return False
    return True


def _parser(type: DataType, zone: tzinfo) -> Callable[[str], Any]:
    low, high = type.bounds or (0, 0)

    def number(text: str) -> int:
        if isinstance(type, types.Decimal):
            value = int(decimal.Decimal(text).scaleb(type.scale, _EXACT).quantize(1, context=_EXACT))
        else:
            value = int(text)
        if "_" in text or not low <= value <= high:
            raise ValueError(text)
        return value

    def real(text: str) -> float:
        value = float(text)
        return (
            _NAN if value != value else struct.unpack("f", struct.pack("f", value))[0] if type == types.FLOAT else value
        )

    def day(text: str) -> int:
        year, month, day = text.split("-")
        return date(int(year), int(month), int(day)).toordinal() - _EPOCH_DAY

    def moment(text: str) -> int:
        written = datetime.fromisoformat(text)
        placed = written.replace(tzinfo=(written.tzinfo or zone) if type == types.TIMESTAMP else UTC)
        return (placed - _EPOCH) // timedelta(microseconds=1)

    parsers: dict[DataType, Callable[[str], Any]] = {
        types.STRING: str,
        types.BOOLEAN: lambda text: bool(("false", "true").index(text.lower())),
        types.FLOAT: real,
        types.DOUBLE: real,
        types.DATE: day,
        types.TIMESTAMP: moment,
        types.TIMESTAMP_NTZ: moment,
    }
    return parsers.get(type, number)
