"""Functions that read and write one line of CSV."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from sqlrdd.builtins.collections.arguments import exactly
from sqlrdd.builtins.collections.records import BadRecords, a_sample, a_schema, options_of, schema_text
from sqlrdd.builtins.formats.csv_cells import split_texts
from sqlrdd.builtins.formats.csv_options import CsvOptions
from sqlrdd.builtins.formats.csv_values import cells_of, csv_lines, infer_cells, read_cells
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.text.values import write_value
from sqlrdd.builtins.text_casts import write_texts
from sqlrdd.columns.nested import members_of, null_unless, present, struct_of
from sqlrdd.columns.python import from_python, map_values, to_python
from sqlrdd.columns.texts import sizes_of
from sqlrdd.datatypes import (
    BINARY,
    BOOLEAN,
    DOUBLE,
    NULL,
    STRING,
    DataType,
    Decimal,
    Field,
    Floating,
    Integral,
    Map,
    Nested,
    Struct,
    parts_of,
)
from sqlrdd.errors import evaluation, nested
from sqlrdd.kernels.gather import flat, take, validity
from sqlrdd.kernels.memory import Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr, Literal


def _has_stray_blanks(cells: Vector, type: DataType) -> Array:
    """Spark reads ` 1` as a DOUBLE, but not as an INT."""
    offsets, data = flat(cells).values.parts()
    if not (isinstance(type, Integral | Decimal) or type == BOOLEAN) or not len(data):
        return np.zeros(len(cells), bool)
    first, last = (data.take(at, mode="clip") for at in (offsets[:-1], offsets[1:] - 1))
    padded: Array = present(cells) & (np.minimum(first, last) <= ord(" "))
    return padded


def _is_misspelled(cells: Vector, values: Vector, options: CsvOptions) -> Array:
    """A cast also reads `nan` and `inf`."""
    words = {*options.non_finite, b"NaN", b"Inf", b"-Inf", b"Infinity", b"+Infinity", b"-Infinity"}
    wrong = ~np.isfinite(flat(values).values) & present(values)
    texts = to_python(take(cells, np.flatnonzero(wrong)), BINARY)
    wrong[wrong] = [text.strip() not in words and text.lstrip(b"+- ")[:1].isalpha() for text in texts]
    return np.asarray(wrong)


@on_vectors("from_csv", fallible=True)
def parsed(call: Call, length: int, texts: Vector) -> Vector:
    options, bad = call.options
    type, records = bad.type_to_read(call.type), split_texts(texts, options.dialect)
    misshapen = (records.widths != len(type.fields)) & present(texts) & (sizes_of(texts) > 0)
    members, unreadable = [], []
    for position, field in enumerate(type.fields):
        values, failed = read_cells(cells := cells_of(records, position, options), field.type, options)
        failed |= (
            _is_misspelled(cells, values, options)
            if isinstance(field.type, Floating)
            else _has_stray_blanks(cells, field.type)
        )
        members.append(null_unless(values, ~failed))
        unreadable.append(failed)

    def reason(row: int) -> str:
        if misshapen[row]:
            return f"it has {records.widths[row]} cells, and the schema {len(type.fields)}"
        field = next(field for field, failed in zip(type.fields, unreadable, strict=True) if failed[row])
        return f"`{field.name}` is not of type {field.type.sql}"

    faulty = np.logical_or.reduce([misshapen, *unreadable])
    structs = bad.settle(struct_of(members, length, None, type), call.type, texts, faulty, reason)
    return null_unless(structs, validity(texts))


@function("from_csv", constants=[1, 2], schema=1)
def from_csv(rules: Rules, col: Expr, schema: Expr, options: Expr | None = None) -> Expr:
    """The struct that a line of CSV holds. What does not suit the schema is NULL, unless mode is FAILFAST.

    > SELECT from_csv('"tea; green";2;?', 'item STRING, size INT, price INT', map('sep', ';'))
    {tea; green, 2, null}
    """
    type, given = a_schema("from_csv", schema), options_of("from_csv", options, rules)
    if not isinstance(type, Struct):
        raise nested.schema_not_a_struct("from_csv", type.sql)
    for field in type.fields:
        if isinstance(field.type, Nested):
            raise nested.nested_cell(field.name, field.type.sql)
    bad = BadRecords.of("from_csv", type, given)
    return Call(parsed, (exactly("from_csv", col, STRING, rules),), type, bad.mode, (CsvOptions.of(given), bad))


@function("schema_of_csv", constants=[0, 1])
def schema_of_csv(rules: Rules, csv: Expr, options: Expr | None = None) -> Expr:
    """The schema of a constant line of CSV, as `from_csv` takes it.

    > SELECT schema_of_csv('tea,2.5,2020-05-01')
    STRUCT<_c0: STRING, _c1: DOUBLE, _c2: DATE>
    """
    settings = CsvOptions.of(options_of("schema_of_csv", options, rules))
    records = split_texts(from_python([a_sample("schema_of_csv", csv, rules)], STRING), settings.dialect)
    fields = []
    for position in range(records.widths[0]):
        type = infer_cells(cell := cells_of(records, position, settings), settings)
        if _has_stray_blanks(cell, type)[0]:
            type = STRING if type == BOOLEAN else DOUBLE
        fields.append(Field(f"_c{position}", STRING if type == NULL else type))
    return Literal(schema_text(Struct(tuple(fields))), STRING)


def _shown(value: Any, type: DataType, options: CsvOptions) -> str:
    """Bytes or a nested value, in one cell."""

    def after(mark: str, part: Any, part_type: DataType) -> str:
        text = _shown(part, part_type, options)
        return f"{mark} {text}" if mark and (text or part is not None) else mark + text

    if value is None:
        return options.null.decode()
    if type == BINARY:
        return f"[{value.hex(' ').upper()}]"
    if isinstance(type, Map):
        entries = (_shown(key, type.key, options) + after(" ->", item, type.value) for key, item in value)
        return f"{{{', '.join(entries)}}}"
    if not isinstance(type, Nested):
        return write_value(value, type, options.times.zone)
    types = parts_of(type) * (1 if isinstance(type, Struct) else len(value))
    items = "".join(after("," * (at > 0), *pair) for at, pair in enumerate(zip(value, types, strict=True)))
    return f"{{{items}}}" if isinstance(type, Struct) else f"[{items}]"


@on_vectors("to_csv", nullable=True)
def as_csv(call: Call, length: int, structs: Vector) -> Vector:
    [options], types = call.options, parts_of(call.args[0].type)
    members = members_of(structs, call.args[0].type)
    for at, type in enumerate(types):
        if isinstance(type, Nested) or type == BINARY:
            members[at] = map_values(partial(_shown, type=type, options=options), [members[at]], [type], STRING)
            types[at] = STRING
        elif isinstance(type, Decimal):
            members[at], types[at] = write_texts(members[at], type, "UTC", legacy=True), STRING
    lines = csv_lines(members, types, options)
    return null_unless(lines, present(structs) & (sizes_of(lines) > 0))


@function("to_csv", constants=[1])
def to_csv(rules: Rules, col: Expr, options: Expr | None = None) -> Expr:
    """A struct as a line of CSV.

    > SELECT to_csv(('tea, green', NULL, 2))
    "tea, green",,2
    """
    settings = CsvOptions.of(options_of("to_csv", options, rules), trims=True)
    if not isinstance(col.type, Struct) and col.type != NULL:
        raise evaluation.wrong_argument_type("to_csv", "a STRUCT", col.type.sql)
    return Call(as_csv, (col,), STRING, options=(settings,)) if parts_of(col.type) else Literal(None, STRING)
