"""Infers a type from JSON documents. The types of parts of the data are `merged`, and the result is then `finished`."""

from __future__ import annotations

import decimal
import re
from collections.abc import Iterable
from functools import reduce

import numpy as np

from sqlrdd.builtins.coercion import as_decimal
from sqlrdd.builtins.formats.json_grammar import Kind
from sqlrdd.builtins.formats.json_options import JsonOptions
from sqlrdd.builtins.formats.json_tape import Documents, Tape
from sqlrdd.columns.nested import offsets_of, present
from sqlrdd.columns.python import to_python
from sqlrdd.datatypes import (
    BOOLEAN,
    DOUBLE,
    LONG,
    MAX_PRECISION,
    NULL,
    STRING,
    TIMESTAMP,
    Array,
    DataType,
    Decimal,
    Field,
    Numeric,
    Struct,
    signed_range,
)
from sqlrdd.kernels import memory

_DECIMAL = re.compile(r"[+-]?[0-9][0-9,]*(\.[0-9]+)?")
_SURELY_LONG = 18  # Digits.


def infer_rows(documents: Documents, options: JsonOptions) -> DataType:
    """The struct of the documents that are objects, and of the objects in those that are arrays."""
    tape = documents.tape
    nodes = np.concatenate([documents.roots, tape.children(documents.roots, Kind.ARRAY).elements.values])
    return _struct(tape, nodes, options)


def infer(tape: Tape, nodes: memory.Array, options: JsonOptions) -> DataType:
    """The type that holds all these values. It is NULL where they say nothing."""
    kinds = tape.kinds_of(nodes)
    found = np.flatnonzero(np.bincount(kinds)).tolist()
    return _all_merged(_of_kind(tape, nodes[kinds == kind], Kind(kind), options) for kind in found)


def _all_merged(types: Iterable[DataType]) -> DataType:
    return reduce(merged, [NULL, *types])


def _of_kind(tape: Tape, nodes: memory.Array, kind: Kind, options: JsonOptions) -> DataType:
    sizes = tape.ends[nodes] - tape.starts[nodes]
    match kind:
        case Kind.NULL:
            return NULL
        case Kind.OBJECT:
            return _struct(tape, nodes, options)
        case Kind.ARRAY:
            return Array(infer(tape, tape.children(nodes, kind).elements.values, options))
        case Kind.STRING | Kind.ESCAPED_STRING:
            return _of_strings(tape, nodes[sizes > 0], options)
        case _ if options.primitives_as_string:
            return STRING
        case Kind.INTEGER | Kind.PADDED_INTEGER:
            long = _distinct_texts(tape, nodes[sizes > _SURELY_LONG])
            return _all_merged([*map(_of_integer, long), LONG if (sizes <= _SURELY_LONG).any() else NULL])
        case Kind.REAL if options.prefers_decimal:
            return _all_merged(map(_of_digits, _distinct_texts(tape, nodes)))
    return BOOLEAN if kind in (Kind.FALSE, Kind.TRUE) else DOUBLE


def _distinct_texts(tape: Tape, nodes: memory.Array) -> set[str]:
    return set(to_python(tape.texts(nodes), STRING))


def _of_strings(tape: Tape, nodes: memory.Array, options: JsonOptions) -> DataType:
    if not len(nodes):
        return NULL
    if options.prefers_decimal and all(map(_DECIMAL.fullmatch, texts := _distinct_texts(tape, nodes))):
        return _all_merged([_of_digits(text.replace(",", "").lstrip("+")) for text in texts])
    if options.infers_timestamps and present(options.times.read(tape.texts(nodes), TIMESTAMP)).all():
        return TIMESTAMP
    return STRING


def _of_integer(text: str) -> DataType:
    least, most = signed_range(64)
    return LONG if least <= decimal.Decimal(text) <= most else _of_digits(text)


def _of_digits(text: str) -> DataType:
    mantissa, _, power = text.lower().partition("e")
    whole, _, fraction = mantissa.lstrip("-").partition(".")
    digits, scale = len((whole + fraction).lstrip("0")) or 1, len(fraction) - int(power[:9] or 0)
    precision = max(digits, scale) - min(scale, 0)
    return Decimal(precision, max(scale, 0)) if precision <= MAX_PRECISION else DOUBLE


def _struct(tape: Tape, nodes: memory.Array, options: JsonOptions) -> Struct:
    members = tape.children(nodes, Kind.OBJECT).elements.values
    keys, numbers = tape.keys(members)
    groups = np.split(members[np.argsort(numbers, kind="stable")], offsets_of(np.bincount(numbers))[1:-1])
    return _sorted({key: infer(tape, own, options) for key, own in zip(keys, groups, strict=False)})


def _sorted(fields: dict[str, DataType]) -> Struct:
    return Struct(tuple(Field(name, fields[name]) for name in sorted(fields)))


def merged(a: DataType, b: DataType) -> DataType:
    """The type that holds the values of both. STRING holds any."""
    if a == b or NULL in (a, b):
        return b if a == NULL else a
    if isinstance(a, Struct) and isinstance(b, Struct):
        fields = {field.name: field.type for field in a.fields}
        return _sorted(fields | {field.name: merged(fields.get(field.name, NULL), field.type) for field in b.fields})
    if isinstance(a, Array) and isinstance(b, Array):
        return Array(merged(a.element, b.element))
    if not (isinstance(a, Numeric) and isinstance(b, Numeric)):
        return STRING
    if DOUBLE in (a, b):
        return DOUBLE
    sides = as_decimal(a), as_decimal(b)
    whole, scale = max(side.precision - side.scale for side in sides), max(side.scale for side in sides)
    return Decimal(whole + scale, scale) if whole + scale <= MAX_PRECISION else DOUBLE


def finished(type: DataType, options: JsonOptions) -> DataType | None:
    """With STRING for what was only ever null, and without empty structs. None if nothing is left."""
    match type:
        case Struct(fields):
            kept = [Field(field.name, own) for field in fields if field.name and (own := finished(field.type, options))]
            return Struct(tuple(kept)) if kept else None
        case Array(element):
            return Array(own) if (own := finished(element, options)) else None
    return type if type != NULL else None if options.drops_null_fields else STRING
