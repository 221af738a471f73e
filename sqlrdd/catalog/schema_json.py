"""Types in Spark's JSON notation, which the metastore, Parquet footers and the Python API all use."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from sqlrdd import datatypes as types
from sqlrdd.catalog.lengths import Limited
from sqlrdd.datatypes import DataType, Field
from sqlrdd.errors.general import unsupported

_NAMED: dict[str, DataType] = {
    "void": types.NULL,
    "boolean": types.BOOLEAN,
    "byte": types.BYTE,
    "short": types.SHORT,
    "integer": types.INT,
    "long": types.LONG,
    "float": types.FLOAT,
    "double": types.DOUBLE,
    "string": types.STRING,
    "binary": types.BINARY,
    "date": types.DATE,
    "timestamp": types.TIMESTAMP,
    "timestamp_ntz": types.TIMESTAMP_NTZ,
    "time(6)": types.TIME,
    "interval": types.CALENDAR_INTERVAL,
}
_NAMES = {type: name for name, type in _NAMED.items()}


def type_to_json(type: DataType) -> Any:
    match type:
        case types.Array(element):
            return {"type": "array", "elementType": type_to_json(element), "containsNull": True}
        case types.Map(key, value):
            parts = {"keyType": type_to_json(key), "valueType": type_to_json(value)}
            return {"type": "map", **parts, "valueContainsNull": True}
        case types.Struct(fields):
            return fields_to_json(fields, {})
    return _NAMES.get(type) or str(type)


def fields_to_json(fields: Iterable[Field], comments: Mapping[str, str]) -> dict[str, Any]:
    return {
        "type": "struct",
        "fields": [
            {
                "name": field.name,
                "type": type_to_json(field.type),
                "nullable": field.nullable,
                "metadata": {"comment": comments[field.name]} if field.name in comments else {},
            }
            for field in fields
        ],
    }


def type_from_json(json: Any) -> DataType:
    match json:
        case {"type": "array"}:
            return types.Array(type_from_json(json["elementType"]))
        case {"type": "map"}:
            return types.Map(type_from_json(json["keyType"]), type_from_json(json["valueType"]))
        case {"type": "struct"}:
            return types.Struct(fields_from_json(json))
        case str() if json in _NAMED:
            return _NAMED[json]
        case str() if decimal := re.fullmatch(r"decimal\((\d+),\s*(\d+)\)", json):
            return types.Decimal(int(decimal[1]), int(decimal[2]))
        case str() if limited := re.fullmatch(r"(var)?char\((\d+)\)", json):
            return Limited(int(limited[2]), padded=not limited[1])
        case str() if interval := re.fullmatch(r"interval (\w+)(?: to (\w+))?", json):
            kind = types.YearMonthInterval if interval[1] in ("year", "month") else types.DayTimeInterval
            return kind(interval[1], interval[2] or interval[1])
    raise unsupported(f"The type {json}")


def fields_from_json(json: Any) -> tuple[Field, ...]:
    return tuple(Field(field["name"], type_from_json(field["type"]), field["nullable"]) for field in json["fields"])


def as_stored(type: DataType) -> DataType:
    """`type` with every nested field nullable, since nothing keeps NULL out of a table's files."""
    match type:
        case types.Array(element):
            return types.Array(as_stored(element))
        case types.Map(key, value):
            return types.Map(as_stored(key), as_stored(value))
        case types.Struct(fields):
            return types.Struct(tuple(Field(field.name, as_stored(field.type)) for field in fields))
    return type
