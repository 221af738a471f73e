"""PySpark's classes of types. The engine has its own, in `sqlrdd.datatypes`; Spark's JSON notation joins the two."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from sqlrdd.errors import api as errors
from sqlrdd.sql import lacking
from sqlrdd.sql.row import Row

__all__ = [
    "ArrayType",
    "BinaryType",
    "BooleanType",
    "ByteType",
    "CalendarIntervalType",
    "CharType",
    "DataType",
    "DateType",
    "DayTimeIntervalType",
    "DecimalType",
    "DoubleType",
    "FloatType",
    "IntegerType",
    "LongType",
    "MapType",
    "NullType",
    "Row",
    "ShortType",
    "StringType",
    "StructField",
    "StructType",
    "TimeType",
    "TimestampNTZType",
    "TimestampType",
    "VarcharType",
    "YearMonthIntervalType",
]

_SQL_NAMES = {"byte": "tinyint", "short": "smallint", "integer": "int", "long": "bigint"}


def __getattr__(name: str) -> Any:
    raise lacking.in_module(__name__, name)


class DataType:
    """Two types are equal if their JSON forms are."""

    @classmethod
    def typeName(cls) -> str:
        return cls.__name__.removesuffix("Type").lower()

    def simpleString(self) -> str:
        return _SQL_NAMES.get(self.typeName(), self.typeName())

    def jsonValue(self) -> Any:
        return self.typeName()

    def json(self) -> str:
        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    @classmethod
    def fromDDL(cls, ddl: str) -> DataType:
        """Of `array<int>`, or of `id INT, name STRING`."""
        from sqlrdd.sql.schemas import parsed

        return parsed(ddl)

    def toNullable(self) -> Self:
        """The same type, with NULL allowed at every depth."""
        return self

    def _ddl(self) -> str:
        return self.simpleString().upper()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DataType) and self.jsonValue() == other.jsonValue()

    def __hash__(self) -> int:
        return hash(self.simpleString())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"

    def _branches(self) -> list[tuple[str, DataType, str]]:
        """For `treeString`: each part's name, its type, and what is said of its NULLs."""
        return []


class NullType(DataType):
    @classmethod
    def typeName(cls) -> str:
        return "void"


class AtomicType(DataType): ...


class NumericType(AtomicType): ...


class IntegralType(NumericType): ...


class FractionalType(NumericType): ...


class BooleanType(AtomicType): ...


class StringType(AtomicType):
    collation = "UTF8_BINARY"

    def __init__(self, collation: str = "UTF8_BINARY") -> None:
        if collation.upper() != self.collation:
            raise errors.not_implemented(f"The collation {collation}")


@dataclass(eq=False, repr=False)
class _LimitedType(AtomicType):
    length: int

    def simpleString(self) -> str:
        return f"{self.typeName()}({self.length})"

    jsonValue = simpleString


class CharType(_LimitedType): ...


class VarcharType(_LimitedType): ...


class BinaryType(AtomicType): ...


class DatetimeType(AtomicType): ...


class DateType(DatetimeType): ...


@dataclass(eq=False, repr=False)
class TimeType(DatetimeType):
    precision: int = 6

    def simpleString(self) -> str:
        return f"time({self.precision})"

    jsonValue = simpleString


class CalendarIntervalType(DataType):
    @classmethod
    def typeName(cls) -> str:
        return "interval"


class TimestampType(DatetimeType): ...


class TimestampNTZType(DatetimeType):
    @classmethod
    def typeName(cls) -> str:
        return "timestamp_ntz"


class ByteType(IntegralType): ...


class ShortType(IntegralType): ...


class IntegerType(IntegralType): ...


class LongType(IntegralType): ...


class FloatType(FractionalType): ...


class DoubleType(FractionalType): ...


@dataclass(eq=False, repr=False)
class DecimalType(FractionalType):
    precision: int = 10
    scale: int = 0

    def simpleString(self) -> str:
        return f"decimal({self.precision},{self.scale})"

    jsonValue = simpleString

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"


class AnsiIntervalType(AtomicType):
    _units: ClassVar[tuple[str, ...]]

    def __init__(self, startField: int | None = None, endField: int | None = None) -> None:
        self.startField = startField or 0
        self.endField = endField if endField is not None else len(self._units) - 1 if startField is None else startField

    def simpleString(self) -> str:
        return f"interval {' to '.join(dict.fromkeys([self._units[self.startField], self._units[self.endField]]))}"

    jsonValue = simpleString


class DayTimeIntervalType(AnsiIntervalType):
    DAY, HOUR, MINUTE, SECOND = range(4)
    _units = ("day", "hour", "minute", "second")


class YearMonthIntervalType(AnsiIntervalType):
    YEAR, MONTH = range(2)
    _units = ("year", "month")


@dataclass(eq=False, repr=False)
class ArrayType(DataType):
    elementType: DataType
    containsNull: bool = True

    def __post_init__(self) -> None:
        _check_type("elementType", self.elementType)

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> Self:
        return cls(from_json(json["elementType"]), json["containsNull"])

    def toNullable(self) -> Self:
        return replace(self, elementType=self.elementType.toNullable(), containsNull=True)

    def _ddl(self) -> str:
        return f"ARRAY<{self.elementType._ddl()}>"

    def simpleString(self) -> str:
        return f"array<{self.elementType.simpleString()}>"

    def jsonValue(self) -> Any:
        return {"type": "array", "elementType": self.elementType.jsonValue(), "containsNull": self.containsNull}

    def _branches(self) -> list[tuple[str, DataType, str]]:
        return [("element", self.elementType, f" (containsNull = {json.dumps(self.containsNull)})")]


@dataclass(eq=False, repr=False)
class MapType(DataType):
    keyType: DataType
    valueType: DataType
    valueContainsNull: bool = True

    def __post_init__(self) -> None:
        _check_type("keyType", self.keyType)
        _check_type("valueType", self.valueType)

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> Self:
        return cls(from_json(json["keyType"]), from_json(json["valueType"]), json["valueContainsNull"])

    def toNullable(self) -> Self:
        return type(self)(self.keyType.toNullable(), self.valueType.toNullable())

    def _ddl(self) -> str:
        return f"MAP<{self.keyType._ddl()}, {self.valueType._ddl()}>"

    def simpleString(self) -> str:
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"

    def jsonValue(self) -> Any:
        parts = {"keyType": self.keyType.jsonValue(), "valueType": self.valueType.jsonValue()}
        return {"type": "map", **parts, "valueContainsNull": self.valueContainsNull}

    def _branches(self) -> list[tuple[str, DataType, str]]:
        nulls = f" (valueContainsNull = {json.dumps(self.valueContainsNull)})"
        return [("key", self.keyType, ""), ("value", self.valueType, nulls)]


class StructField(DataType):
    def __init__(
        self, name: str, dataType: DataType, nullable: bool = True, metadata: dict[str, Any] | None = None
    ) -> None:
        if not isinstance(name, str):
            raise errors.wrong_type("name", name, "a str")
        _check_type("dataType", dataType)
        self.name, self.dataType, self.nullable, self.metadata = name, dataType, nullable, metadata or {}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> Self:
        return cls(json["name"], from_json(json["type"]), json.get("nullable", True), json.get("metadata"))

    def toNullable(self) -> Self:
        return type(self)(self.name, self.dataType.toNullable(), True, self.metadata)

    def _ddl(self, separator: str = ": ") -> str:
        name = self.name if re.fullmatch(r"[a-zA-Z_]\w*", self.name, re.ASCII) else f"`{self.name.replace('`', '``')}`"
        text = f"{name}{separator}{self.dataType._ddl()}{' NOT NULL' * (not self.nullable)}"
        if "comment" in self.metadata:
            text += " COMMENT '" + re.sub(r"['\\]", r"\\\g<0>", self.metadata["comment"]) + "'"
        return text

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"

    def jsonValue(self) -> Any:
        type = self.dataType.jsonValue()
        return {"name": self.name, "type": type, "nullable": self.nullable, "metadata": self.metadata}

    def __repr__(self) -> str:
        return f"StructField({self.name!r}, {self.dataType!r}, {self.nullable})"


class StructType(DataType):
    def __init__(self, fields: list[StructField] | None = None) -> None:
        self.fields = list(fields or [])
        for field in self.fields:
            if not isinstance(field, StructField):
                raise errors.wrong_type("fields", field, "a list of StructFields")

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructType:
        return cls(list(map(StructField.fromJson, json["fields"])))

    def toNullable(self) -> Self:
        return type(self)([field.toNullable() for field in self.fields])

    def toDDL(self) -> str:
        return ",".join(field._ddl(" ") for field in self.fields)

    def _ddl(self) -> str:
        return f"STRUCT<{', '.join(field._ddl() for field in self.fields)}>"

    def add(
        self,
        field: str | StructField,
        data_type: str | DataType | None = None,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> StructType:
        if not isinstance(field, StructField):
            if data_type is None:
                raise errors.wrong_type("data_type", data_type, "a type, since `field` is only a name")
            type = from_json(data_type) if isinstance(data_type, str) else data_type
            field = StructField(field, type, nullable, metadata)
        self.fields.append(field)
        return self

    def fieldNames(self) -> list[str]:
        return [field.name for field in self.fields]

    names = property(fieldNames)

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, str):
            return {field.name: field for field in reversed(self.fields)}[key]
        return StructType(self.fields[key]) if isinstance(key, slice) else self.fields[key]

    def simpleString(self) -> str:
        return f"struct<{','.join(field.simpleString() for field in self.fields)}>"

    def jsonValue(self) -> Any:
        return {"type": "struct", "fields": [field.jsonValue() for field in self.fields]}

    def treeString(self, maxDepth: int = 2**31 - 1) -> str:
        return "".join(f"{line}\n" for line in ["root", *_tree(self, " |", maxDepth if maxDepth > 0 else 2**31)])

    def _branches(self) -> list[tuple[str, DataType, str]]:
        return [(field.name, field.dataType, f" (nullable = {json.dumps(field.nullable)})") for field in self.fields]


def _tree(type: DataType, indent: str, depth: int) -> Iterator[str]:
    for name, part, nulls in type._branches() if depth else ():
        shown = part.jsonValue() if isinstance(part, AtomicType) else part.typeName()
        yield f"{indent}-- {name}: {shown}{nulls}"
        yield from _tree(part, f"{indent}    |", depth - 1)


def _check_type(name: str, given: object) -> None:
    if not isinstance(given, DataType):
        raise errors.wrong_type(name, given, "an instance of a DataType, such as StringType()")


def _parse_datatype_string(s: str) -> DataType:
    """Private in PySpark, and yet what many jobs call."""
    return DataType.fromDDL(s)


def _parse_datatype_json_string(json_string: str) -> DataType:
    return from_json(json.loads(json_string))


def from_json(json: Any) -> DataType:
    match json:
        case {"type": "array"}:
            return ArrayType.fromJson(json)
        case {"type": "map"}:
            return MapType.fromJson(json)
        case {"type": "struct"}:
            return StructType.fromJson(json)
        case str() if json in _PLAIN:
            return _PLAIN[json]()
        case str() if decimal := re.fullmatch(r"decimal\((\d+),\s*(\d+)\)", json):
            return DecimalType(int(decimal[1]), int(decimal[2]))
        case str() if sized := re.fullmatch(r"(char|varchar|time)\((\d+)\)", json):
            return _SIZED[sized[1]](int(sized[2]))
        case str() if json.startswith("interval "):
            units = json.split()[1::2]
            for kind in DayTimeIntervalType, YearMonthIntervalType:
                if set(units) <= set(kind._units):
                    return kind(*map(kind._units.index, units))
    raise errors.not_implemented(f"The type {json}")


_PLAIN: dict[str, type[DataType]] = {
    kind.typeName(): kind
    for kind in (
        *(NullType, BooleanType, StringType, BinaryType, DateType, TimestampType, TimestampNTZType),
        *(ByteType, ShortType, IntegerType, LongType, FloatType, DoubleType, DecimalType, CalendarIntervalType),
    )
}
_SIZED: dict[str, Callable[[int], DataType]] = {"char": CharType, "varchar": VarcharType, "time": TimeType}
