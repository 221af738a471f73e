"""Between PySpark's classes of types and the engine's own."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from sqlrdd import datatypes as types
from sqlrdd.catalog.lengths import unlimited
from sqlrdd.catalog.schema_json import type_from_json, type_to_json
from sqlrdd.datatypes import DataType, Field, Struct
from sqlrdd.errors import ParseException
from sqlrdd.errors import api as errors
from sqlrdd.parser.statements import parse_schema, parse_type, whole
from sqlrdd.parser.types import read_type
from sqlrdd.plan.expressions import Attribute
from sqlrdd.sql import types as public


def parsed(ddl: str) -> public.DataType:
    """Of `array<int>`, or of `id INT, name STRING`."""
    try:
        return public_type(whole(ddl, lambda cursor: read_type(cursor, stored=True)))
    except ParseException:
        if re.fullmatch(r"\s*\w*\s*([<(].*)?", ddl, re.DOTALL):  # Its first word cannot be a column's name.
            raise
    schema = public.StructType()
    for column in parse_schema(ddl):
        comment = {} if column.comment is None else {"comment": column.comment}
        schema.add(column.name, public_type(column.declared), column.nullable, comment)
    return schema


def declared_type(given: Any, name: str) -> public.DataType:
    """`given` is the argument `name`: a type or the text of one."""
    if not isinstance(given, public.DataType | str):
        raise errors.wrong_type(name, given, "a DataType or a str")
    return parsed(given) if isinstance(given, str) else given


def declared_struct(given: Any, name: str = "schema") -> Struct:
    if not isinstance(struct := engine_type(given, name), Struct):
        raise errors.wrong_type(name, given, "a StructType, or text such as 'id INT, name STRING'")
    return struct


def engine_type(given: public.DataType | str, name: str = "dataType") -> DataType:
    """CHAR and VARCHAR become STRING."""
    match type := declared_type(given, name):
        case public.StructType():
            return Struct(tuple(Field(each.name, engine_type(each.dataType), each.nullable) for each in type))
        case public.ArrayType():
            return types.Array(engine_type(type.elementType))
        case public.MapType():
            return types.Map(engine_type(type.keyType), engine_type(type.valueType))
        case public.TimeType() | public.CalendarIntervalType() | public.DecimalType():
            return parse_type(type.simpleString())
    return unlimited(type_from_json(type.jsonValue()))


def public_type(type: DataType) -> public.DataType:
    return public.from_json(type_to_json(type))


def schema_of(columns: Iterable[Attribute | Field]) -> public.StructType:
    return public.StructType([public.StructField(c.name, public_type(c.type), c.nullable) for c in columns])


def struct_of(columns: Iterable[Attribute | Field]) -> Struct:
    return Struct(tuple(Field(column.name, column.type, column.nullable) for column in columns))
