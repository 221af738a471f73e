"""What the functions of JSON and of CSV share: their schemas, their options, and what they do with bad records."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sqlrdd.builtins.collections.arguments import exactly
from sqlrdd.builtins.formats.options import Options
from sqlrdd.builtins.forms import Schema
from sqlrdd.builtins.registry import Rules
from sqlrdd.columns.nested import members_of, null_unless, struct_of
from sqlrdd.columns.python import to_python
from sqlrdd.datatypes import STRING, Array, DataType, Map, Struct
from sqlrdd.errors import nested
from sqlrdd.kernels import memory
from sqlrdd.kernels.gather import take
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Expr, Literal, Mode
from sqlrdd.settings.nested import CORRUPT_COLUMN


def a_sample(function: str, text: Expr, rules: Rules) -> str:
    if not isinstance(text, Literal) or text.value is None:
        raise nested.sample_not_constant(function, is_null=isinstance(text, Literal))
    exactly(function, text, STRING, rules)
    return str(text.value)


def a_schema(function: str, schema: Expr) -> DataType:
    if not isinstance(schema, Schema):
        raise nested.schema_not_constant(function)
    return schema.type


def options_of(function: str, options: Expr | None, rules: Rules) -> Options:
    if options is None:
        return Options({}, rules)
    if not isinstance(options, Literal) or not isinstance(options.type, Map) or options.value is None:
        raise nested.options_not_a_map(function, is_map=False)
    if options.type != Map(STRING, STRING):
        raise nested.options_not_a_map(function, is_map=True)
    return Options({key: value for key, value in options.value if value is not None}, rules)


def schema_text(type: DataType) -> str:
    """As `from_json` and `from_csv` read it."""
    match type:
        case Array(element):
            return f"ARRAY<{schema_text(element)}>"
        case Struct(fields):
            return f"STRUCT<{', '.join(f'{_quoted(field.name)}: {schema_text(field.type)}' for field in fields)}>"
    return type.sql


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else f"`{name.replace('`', '``')}`"


@dataclass(frozen=True)
class BadRecords:
    mode: Mode
    column: int | None
    """The field that gets their text."""

    @staticmethod
    def of(function: str, type: DataType, options: Options) -> BadRecords:
        mode = options.text("mode", "PERMISSIVE").upper()
        if mode == "DROPMALFORMED":  # Spark reads any other word as PERMISSIVE.
            raise nested.invalid_parse_mode(function, mode)
        name = options.text("columnNameOfCorruptRecord", CORRUPT_COLUMN.read(options.rules.conf))
        fields = type.fields if isinstance(type, Struct) else ()
        column = next((position for position, field in enumerate(fields) if field.name == name), None)
        if column is not None and fields[column].type != STRING:
            raise nested.invalid_corrupt_column(name)
        return BadRecords(Mode.ANSI if mode == "FAILFAST" else Mode.TRY, column)

    def type_to_read(self, type: DataType) -> DataType:
        if self.column is None or not isinstance(type, Struct):
            return type
        return Struct(type.fields[: self.column] + type.fields[self.column + 1 :])

    def settle(
        self, values: Vector, type: DataType, texts: Vector, faulty: memory.Array, reason: Callable[[int], str]
    ) -> Vector:
        """Values of `type`, from those of `type_to_read`."""
        if self.mode is Mode.ANSI and faulty.any():
            row = int(faulty.argmax())
            raise nested.malformed_record(to_python(take(texts, np.array([row])), STRING, "replace")[0], reason(row))
        if self.column is None:
            return values
        members = members_of(values, self.type_to_read(type))
        members.insert(self.column, null_unless(texts, faulty))
        return struct_of(members, len(values), None, type)
