"""Functions that read and write JSON text."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sqlrdd.builtins.collections.arguments import exactly
from sqlrdd.builtins.collections.parts import make_array
from sqlrdd.builtins.collections.records import BadRecords, a_sample, a_schema, options_of, schema_text
from sqlrdd.builtins.formats.json_grammar import Dialect, Kind
from sqlrdd.builtins.formats.json_options import JsonOptions
from sqlrdd.builtins.formats.json_paths import follow, read_path
from sqlrdd.builtins.formats.json_reading import read_json
from sqlrdd.builtins.formats.json_schema import finished, infer
from sqlrdd.builtins.formats.json_tape import Documents, Tape, parse
from sqlrdd.builtins.formats.json_writing import as_strings, json_texts
from sqlrdd.builtins.forms import Generated
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.columns.lists import search
from sqlrdd.columns.nested import picked, present, struct_of
from sqlrdd.columns.python import from_python
from sqlrdd.datatypes import INT, NULL, STRING, Array, DataType, Field, Map, Nested, Struct, holds
from sqlrdd.errors import nested
from sqlrdd.kernels.gather import flat, take
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr, Literal

_last_parsed: dict[tuple[int, ...], tuple[Any, ...]] = {}


def _parsed(texts: Vector) -> Documents:
    """Queries take many paths from one column, so its tokens are kept for as long as its batch lives."""
    offsets, *others = texts.values.offsets, texts.values.data, texts.valid, texts.rows
    key = id(offsets), *map(id, others)
    if (kept := _last_parsed.get(key)) is None:
        kept = (
            parse(texts, Dialect(control_characters=True)),
            others,
            weakref.ref(offsets, lambda _: _last_parsed.pop(key, None)),
        )
        _last_parsed.clear()
        _last_parsed[key] = kept
    documents: Documents = kept[0]
    return documents


@on_vectors("get_json_object", nullable=True)
def at_path(call: Call, length: int, texts: Vector) -> Vector:
    tape, roots, _ = _parsed(texts)
    return follow(tape, roots, *call.options)


@function("get_json_object", constants=[1], settings=[1])
def get_json_object(rules: Rules, col: Expr, path: Expr) -> Expr:
    """The part of a JSON text at a path of `.key`, `['key']`, `[index]` and `[*]` steps from `$`, or else NULL.

    > SELECT get_json_object('{"cart": [{"item": "tea"}, {"item": "cake"}]}', '$.cart[1].item')
    cake
    """
    assert isinstance(path, Literal)
    col, steps = exactly("get_json_object", col, STRING, rules), read_path(path.value or "")
    return Literal(None, STRING) if steps is None else Call(at_path, (col,), STRING, options=(steps,))


@on_vectors("json_tuple", strict=False, nullable=False)
def at_keys(call: Call, length: int, texts: Vector, *names: Vector) -> Vector:
    tape, roots, _ = _parsed(texts)
    constants = [name.value for name in call.args[1:] if isinstance(name, Literal) and name.value is not None]
    found = (
        tape.members(roots, constants, skips_null=True)
        if len({*constants}) == len(names)
        else _searched(tape, roots, names)
    )
    return struct_of([as_strings(tape, nodes) for nodes in found], length, None, call.type)


def _searched(tape: Tape, roots: Any, names: Sequence[Vector]) -> Iterator[Any]:
    """As `Tape.members`, for names that may differ from row to row."""
    members = tape.children(roots, Kind.OBJECT)
    members = members.kept(tape.kinds_of(members.elements.values) != Kind.NULL).spans.reversed()
    nodes = np.append(flat(members.elements).values, np.int32(0))
    keys = members.holding(tape.texts(nodes[:-1] - 1)).spans
    for name in names:
        places, _ = search(keys, name)
        yield nodes[np.where((places > 0) & present(name), keys.starts + places - 1, -1)]


@function("json_tuple")
def json_tuple(rules: Rules, col: Expr, field: Expr, *fields: Expr) -> Expr:
    """One row, with the values that a JSON object has for these keys as the columns c0, c1 and so on.

    > SELECT json_tuple('{"item": "tea", "sizes": [1, 2]}', 'sizes', 'price')
    [1,2] | NULL
    """
    for argument in (args := (col, field, *fields)):
        if argument.type != STRING:
            raise nested.not_a_string("json_tuple", argument.type.sql)
    names = tuple(f"c{position}" for position in range(len(args) - 1))
    type = Struct(tuple(Field(name, STRING) for name in names))
    return Generated(make_array([Call(at_keys, args, type)], type), names, unpacked=True)


@on_vectors("json_array_length", nullable=True)
def elements_counted(call: Call, length: int, texts: Vector) -> Vector:
    tape, roots, _ = _parsed(texts)
    arrays = tape.children(roots, Kind.ARRAY)
    return Vector(arrays.lengths.astype(np.int32), arrays.valid)


@function("json_array_length")
def json_array_length(rules: Rules, col: Expr) -> Expr:
    """How many elements a JSON array has; NULL for any other text.

    > SELECT json_array_length('[[1, 2], {}, null]'), json_array_length('{}')
    3 | NULL
    """
    return Call(elements_counted, (exactly("json_array_length", col, STRING, rules),), INT)


@on_vectors("json_object_keys", nullable=True)
def keys_listed(call: Call, length: int, texts: Vector) -> Vector:
    tape, roots, _ = _parsed(texts)
    members = tape.children(roots, Kind.OBJECT)
    return members.holding(tape.texts(members.elements.values - 1)).vector(call.type)


@function("json_object_keys")
def json_object_keys(rules: Rules, col: Expr) -> Expr:
    """The keys of a JSON object, in their order; NULL for any other text.

    > SELECT json_object_keys('{"item": "tea", "size": {"ml": 200}}')
    [item, size]
    """
    return Call(keys_listed, (exactly("json_object_keys", col, STRING, rules),), Array(STRING))


@on_vectors("from_json", fallible=True, nullable=True)
def parsed(call: Call, length: int, texts: Vector) -> Vector:
    options, bad = call.options
    read = read_json(texts, bad.type_to_read(call.type), options)
    values: Vector = bad.settle(
        read.values, call.type, take(texts, read.sources), read.faulty, lambda row: read.explain(row).reason
    )
    if len(values) == length:
        return values
    rows = np.full(length, -1)
    rows[read.sources] = np.arange(len(values))
    return picked(values, call.type, rows, rows >= 0)


@function("from_json", constants=[1, 2], schema=1)
def from_json(rules: Rules, col: Expr, schema: Expr, options: Expr | None = None) -> Expr:
    """The struct, array or map that a JSON text holds. What does not suit the schema is NULL, unless mode is FAILFAST.

    > SELECT from_json('{"item": "tea", "sizes": [1, 2], "price": "?"}', 'item STRING, sizes ARRAY<INT>, price INT')
    {tea, [1, 2], null}
    """
    type, given = a_schema("from_json", schema), options_of("from_json", options, rules)
    if not isinstance(type, Nested):
        raise nested.unsuitable_schema("from_json", type.sql, "it reads a STRUCT, an ARRAY or a MAP")
    if holds(type, lambda part: isinstance(part, Map) and part.key != STRING):
        raise nested.unsuitable_schema("from_json", type.sql, "the keys of a JSON object are STRINGs")
    bad = BadRecords.of("from_json", type, given)
    return Call(parsed, (exactly("from_json", col, STRING, rules),), type, bad.mode, (JsonOptions.of(given), bad))


@function("schema_of_json", constants=[0, 1])
def schema_of_json(rules: Rules, json: Expr, options: Expr | None = None) -> Expr:
    """The schema of a constant JSON text, as `from_json` takes it.

    > SELECT schema_of_json('{"sizes": [1, 2.5], "item": null}')
    STRUCT<item: STRING, sizes: ARRAY<DOUBLE>>
    """
    settings = JsonOptions.of(options_of("schema_of_json", options, rules))
    tape, roots, breaks = parse(
        from_python([text := a_sample("schema_of_json", json, rules)], STRING), settings.dialect
    )
    if breaks[0] >= 0:
        raise nested.malformed_record(text, f"it stops being JSON after {breaks[0]} bytes")
    match type := infer(tape, roots, settings):
        case Struct():
            empty: DataType = Struct(())
        case Array(Struct()):
            empty = Array(Struct(()))
        case _:
            empty = STRING
    return Literal(schema_text(finished(type, settings) or empty), STRING)


@on_vectors("to_json", nullable=True)
def as_json(call: Call, length: int, values: Vector) -> Vector:
    return json_texts(values, call.args[0].type, *call.options)


@function("to_json", constants=[1])
def to_json(rules: Rules, col: Expr, options: Expr | None = None) -> Expr:
    """A struct, an array or a map as JSON text. Fields that are NULL are left out.

    > SELECT to_json(named_struct('item', 'tea', 'price', NULL, 'since', DATE '2020-05-01'))
    {"item":"tea","since":"2020-05-01"}
    """
    if not isinstance(col.type, Nested) and col.type != NULL:
        raise nested.unsuitable_schema("to_json", col.type.sql, "it writes a STRUCT, an ARRAY or a MAP")
    return Call(as_json, (col,), STRING, options=(JsonOptions.of(options_of("to_json", options, rules)),))
