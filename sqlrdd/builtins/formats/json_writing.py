"""Writes JSON text, from typed values or from parsed documents."""

from __future__ import annotations

import base64
from functools import partial

import numpy as np

from sqlrdd import datatypes as types
from sqlrdd.builtins.formats.json_grammar import Kind
from sqlrdd.builtins.formats.json_options import JsonOptions
from sqlrdd.builtins.formats.json_strings import ASTRAL, NO_OTHERS, NON_ASCII, quoted, write_quoted
from sqlrdd.builtins.formats.json_tape import Tape
from sqlrdd.builtins.text.values import write_value
from sqlrdd.builtins.text_casts import read_texts, write_texts
from sqlrdd.columns.lists import sorted_order
from sqlrdd.columns.nested import Lists, counted, element_type, members_of, null_unless, offsets_of, overlaid
from sqlrdd.columns.python import from_python, map_values, to_python
from sqlrdd.columns.texts import Brackets, constant_texts, joined_columns, joined_lists, or_else
from sqlrdd.datatypes import DOUBLE, STRING, DataType
from sqlrdd.kernels.gather import flat, gather, take, validity
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import Array, Buffer
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Vector
from sqlrdd.kernels.writer import Writer, written

_PLAIN_SCALE = 6  # Past it, Java may write a decimal with an exponent.


def json_texts(vector: Vector, type: DataType, options: JsonOptions) -> Vector:
    """Each value as JSON; NULL stays NULL."""
    return _Writing(options).values(vector, type, "\n")


def _floats(numbers: Vector, type: DataType) -> Vector:
    """JSON has no words for NaN and the infinities, so they are written as strings."""
    texts, odd = write_texts(numbers := flat(numbers), type, "UTC"), np.flatnonzero(~np.isfinite(numbers.values))
    return overlaid(texts, odd, quoted(take(texts, odd))) if len(odd) else texts


class _Writing:
    def __init__(self, options: JsonOptions) -> None:
        self.options = options
        self.quoted = partial(quoted, escaped_from=NON_ASCII if options.only_ascii else NO_OTHERS)
        self.colon = " : " if options.pretty else ":"

    def values(self, vector: Vector, type: DataType, margin: str) -> Vector:
        """`margin` starts a line at this depth, if the text is to be pretty."""
        match type:
            case types.Struct():
                return self._structs(vector, type, margin)
            case types.Map():
                return self._maps(Lists.of(vector, type), type, margin)
            case types.Array(element):
                lists, space = Lists.of(vector, type), " " * self.options.pretty
                items = lists.holding(self.values(lists.elements, element, margin))
                separators, fillers = constant_texts(f",{space}", len(lists)), constant_texts("null", len(lists))
                return joined_lists(items, separators, fillers, Brackets(f"[{space}", f"{space}]", f"[{space}]"))
            case types.NULL:
                return from_python([None] * len(vector), STRING)
            case types.Floating():
                return _floats(vector, type)
            case types.Decimal(_, scale) if scale > _PLAIN_SCALE:
                return write_texts(vector, type, "UTC", legacy=True)
            case types.Integral() | types.Decimal() | types.BOOLEAN:
                return write_texts(vector, type, "UTC")
            case types.BINARY:
                return self.quoted(map_values(base64.b64encode, [vector], [type], STRING))
            case types.STRING:
                return self.quoted(vector)
        return self.quoted(
            self.options.times.write(vector, type) if type in types.DATETIMES else write_texts(vector, type, "UTC")
        )

    def _braces(self, margin: str) -> tuple[str, Brackets]:
        if not self.options.pretty:
            return ",", Brackets("{", "}")
        return f",{margin}  ", Brackets(f"{{{margin}  ", f"{margin}}}", "{ }")

    def _structs(self, structs: Vector, type: types.Struct, margin: str) -> Vector:
        members = list(zip(type.fields, members_of(structs, type), strict=True))
        if self.options.sorts_keys:
            members.sort(key=lambda member: member[0].name)
        keys = to_python(self.quoted(from_python([field.name for field, _ in members], STRING)), STRING)
        texts = [self.values(member, field.type, f"{margin}  ") for field, member in members]
        columns = texts if self.options.omits_nulls else [or_else(column, "null") for column in texts]
        objects = joined_columns(columns, len(structs), [key + self.colon for key in keys], *self._braces(margin))
        return null_unless(objects, validity(structs))

    def _maps(self, maps: Lists, type: types.Map, margin: str) -> Vector:
        keys, values = members_of(maps.elements, element_type(type))
        keys = _key_texts(keys, type.key)
        texts = [self.quoted(keys), or_else(self.values(values, type.value, f"{margin}  "), "null")]
        entries = joined_columns(texts, len(keys), ["", ""], self.colon, Brackets())
        if self.options.sorts_keys:
            entries = take(entries, sorted_order(maps.holding(keys), descending=False, nulls_first=True))
        separator, braces = self._braces(margin)
        return joined_lists(maps.holding(entries), constant_texts(separator, len(maps)), around=braces)


def _key_texts(keys: Vector, type: DataType) -> Vector:
    if type == STRING:
        return keys
    if isinstance(type, types.Numeric):
        return write_texts(keys, type, "UTC")
    return map_values(partial(_key_text, type=type), [keys], [type], STRING)


def _key_text(key: object, type: DataType) -> str:
    """Spark shows a key as it holds it: a date as its number of days."""
    if key is None:
        return "null"
    if isinstance(key, tuple):
        parts = types.parts_of(type) * (1 if isinstance(type, types.Struct) else len(key))
        return f"[{','.join(map(_key_text, key, parts))}]"
    return str(key) if type.bounds and not isinstance(type, types.Decimal) else write_value(key, type, "UTC")


def _spelled(tape: Tape, tokens: Array, kinds: Array) -> Vector:
    """Each token's text, with numbers as Java writes them."""
    texts = tape.texts(tokens)
    if len(rows := np.flatnonzero((kinds == Kind.REAL) | (kinds == Kind.NON_FINITE))):
        texts = overlaid(texts, rows, _floats(read_texts(take(texts, rows), DOUBLE, "UTC"), DOUBLE))
    if len(rows := np.flatnonzero(kinds == Kind.PADDED_INTEGER)):
        texts = overlaid(texts, rows, map_values(_unpadded, [take(texts, rows)], [STRING], STRING))
    return texts


def _unpadded(integer: str) -> str:
    digits = integer.lstrip("-0")
    return "-" * integer.startswith("-") + digits if digits else "0"


@kernel
def _render(
    code: Kernel, offsets: Buffer, data: Buffer, length: Word, bounds: Buffer, kinds: Buffer, texts: Column
) -> Word:
    out = Writer(data)
    with code.loop(length) as row:
        start, after_value = bounds.word(row), code.variable(code.truth(False))
        with code.loop(bounds.word(row + 1) - start) as position:
            kind, text = kinds[start + position], texts[start + position].value
            is_key, in_quotes = kind.within(Kind.ESCAPED_KEY, Kind.BARE_KEY), kind.within(Kind.STRING, Kind.BARE_KEY)
            with code.when(after_value.value & (kind < Kind.END_OBJECT)):
                out.literal(",")
            with code.when(in_quotes):
                write_quoted(ASTRAL, out, text)
            with code.when(kind < Kind.STRING):
                out.text(text)
            with code.when(kind >= Kind.OBJECT):
                out.choice("{[}]", kind - Kind.OBJECT)
            with code.when(is_key):
                out.literal(":")
            after_value.value = ~kind.within(Kind.ESCAPED_KEY, Kind.ARRAY)
        offsets[row + 1] = out.size.value
    return out.size.value


def rendered(tape: Tape, nodes: Array) -> Vector:
    """The values as compact JSON. NULL for node 0."""
    bounds = offsets_of(gather(tape.afters, nodes) - nodes)
    kinds = tape.kinds_of(tokens := counted(nodes, bounds))
    texts = _spelled(tape, np.where(kinds < Kind.OBJECT, tokens, 0), kinds)
    room = len(texts.values.data) + 3 * len(tokens)
    return null_unless(Vector(written(_render, len(nodes), room, bounds, kinds, texts)), nodes != 0)


def as_strings(tape: Tape, nodes: Array) -> Vector:
    """As `rendered`, but a value that is a string is itself."""
    kinds = tape.kinds_of(nodes)
    texts = null_unless(_spelled(tape, np.where(kinds < Kind.OBJECT, nodes, 0), kinds), nodes != 0)
    rows = np.flatnonzero(kinds >= Kind.OBJECT)
    return overlaid(texts, rows, rendered(tape, nodes[rows])) if len(rows) else texts
