"""Spark SQL's types, as values.

Every type but the floats, strings and nested ones is held as an integer: a decimal as its unscaled digits, a date as
days and a timestamp as microseconds since 1970, an interval as months or microseconds.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

MAX_PRECISION = 38


def signed_range(bits: int) -> tuple[int, int]:
    return -(1 << bits - 1), (1 << bits - 1) - 1


class DataType:
    """`str()` gives the name that schemas show, such as `decimal(10,2)`."""

    @property
    def sql(self) -> str:
        return str(self).upper()

    @cached_property
    def text(self) -> str:
        return str(self)

    @property
    def bounds(self) -> tuple[int, int] | None:
        """The least and the greatest value, if the type is held as an integer."""
        return None

    @cached_property
    def fixed_width(self) -> bool:
        return self.bounds is not None or self in (BOOLEAN, FLOAT, DOUBLE, NULL)


@dataclass(frozen=True)
class Atomic(DataType):
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Counted(Atomic):
    """A whole number of some unit."""

    bits: int

    @property
    def bounds(self) -> tuple[int, int]:
        return signed_range(self.bits)


class Integral(Counted):
    """TINYINT, SMALLINT, INT or BIGINT."""


class Floating(Atomic):
    """FLOAT or DOUBLE."""


@dataclass(frozen=True)
class Decimal(DataType):
    precision: int
    scale: int

    def __str__(self) -> str:
        return f"decimal({self.precision},{self.scale})"

    @property
    def bounds(self) -> tuple[int, int]:
        return 1 - 10**self.precision, 10**self.precision - 1


@dataclass(frozen=True)
class Interval(DataType):
    """`start` and `end` are lower-case units, such as "day" and "second"."""

    start: str
    end: str

    def __str__(self) -> str:
        return f"interval {self.start}" if self.start == self.end else f"interval {self.start} to {self.end}"


class YearMonthInterval(Interval):
    @property
    def bounds(self) -> tuple[int, int]:
        return signed_range(32)


class DayTimeInterval(Interval):
    @property
    def bounds(self) -> tuple[int, int]:
        return signed_range(64)


@dataclass(frozen=True)
class Field:
    name: str
    type: DataType
    nullable: bool = field(default=True, compare=False)


@dataclass(frozen=True)
class Array(DataType):
    element: DataType

    def __str__(self) -> str:
        return f"array<{self.element}>"


@dataclass(frozen=True)
class Map(DataType):
    key: DataType
    value: DataType

    def __str__(self) -> str:
        return f"map<{self.key},{self.value}>"


@dataclass(frozen=True)
class Struct(DataType):
    fields: tuple[Field, ...]

    def __str__(self) -> str:
        return f"struct<{','.join(f'{member.name}:{member.type}' for member in self.fields)}>"


NULL = Atomic("void")
BOOLEAN = Atomic("boolean")
BYTE = Integral("tinyint", 8)
SHORT = Integral("smallint", 16)
INT = Integral("int", 32)
LONG = Integral("bigint", 64)
FLOAT = Floating("float")
DOUBLE = Floating("double")
STRING = Atomic("string")
BINARY = Atomic("binary")
DATE = Counted("date", 32)
TIMESTAMP = Counted("timestamp", 64)
TIMESTAMP_NTZ = Counted("timestamp_ntz", 64)
TIME = Counted("time(6)", 64)
"""Microseconds since midnight."""
CALENDAR_INTERVAL = Counted("interval", 128)
"""Months, days and microseconds, packed into one integer."""
DATETIMES: tuple[DataType, ...] = DATE, TIMESTAMP_NTZ, TIMESTAMP
"""Each widens to the next."""

Numeric = Integral | Floating | Decimal
Nested = Array | Map | Struct


def parts_of(type: DataType) -> list[DataType]:
    """The types directly inside a nested one."""
    match type:
        case Array(element):
            return [element]
        case Map(key, value):
            return [key, value]
        case Struct(fields):
            return [member.type for member in fields]
    return []


def with_parts(type: DataType, parts: list[DataType]) -> DataType:
    if isinstance(type, Struct):
        return Struct(tuple(replace(member, type=part) for member, part in zip(type.fields, parts, strict=True)))
    return Array(*parts) if isinstance(type, Array) else Map(*parts)


def holds(type: DataType, wanted: Callable[[DataType], bool]) -> bool:
    """Whether `type`, or a type at any depth inside it, is wanted."""
    return wanted(type) or any(holds(part, wanted) for part in parts_of(type))


def is_orderable(type: DataType) -> bool:
    return not holds(type, lambda part: isinstance(part, Map) or part == CALENDAR_INTERVAL)


def nameless(type: DataType) -> DataType:
    """Types that differ only in the names of their fields give the same."""
    parts = list(map(nameless, parts_of(type)))
    if isinstance(type, Struct):
        return Struct(tuple(Field("", part) for part in parts))
    return with_parts(type, parts) if parts else type
