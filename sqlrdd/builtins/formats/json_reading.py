"""Turns JSON text into typed values."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sqlrdd import datatypes as types
from sqlrdd.builtins.formats.json_grammar import NON_FINITE_WORDS, Kind
from sqlrdd.builtins.formats.json_options import JsonOptions
from sqlrdd.builtins.formats.json_tape import MOST_NESTED, Documents, Tape, parse
from sqlrdd.builtins.formats.json_writing import as_strings, rendered
from sqlrdd.builtins.text.intervals import SECOND
from sqlrdd.builtins.text_casts import read_texts
from sqlrdd.columns.arrow import from_arrow, nulls, to_arrow
from sqlrdd.columns.nested import Lists, element_type, null_unless, overlaid, present, struct_of
from sqlrdd.columns.python import map_values, to_python
from sqlrdd.datatypes import BINARY, DATE, INT, LONG, STRING, TIMESTAMP, DataType
from sqlrdd.kernels.gather import flat, stored_as, take
from sqlrdd.kernels.memory import BOOL, INT8, INT64, Array
from sqlrdd.kernels.vector import Vector

_SHOWN = 60  # Characters of a value, in a message.


class Fault(NamedTuple):
    offset: int
    """In bytes, within its text."""
    reason: str


class Read(NamedTuple):
    """A part that does not suit its type is NULL, and so is an array or a map with such an element."""

    values: Vector
    """For a struct, all its fields are NULL where the text is not an object."""
    sources: Array
    """The text that each value came from. A blank or NULL text gives none."""
    faulty: Array
    """For each value, whether it or any part of it was broken or unsuitable."""
    explain: Callable[[int], Fault]
    """What is wrong with a faulty value."""


def read_json(
    texts: Vector, type: DataType, options: JsonOptions, from_file: bool = False, any_case: bool = False
) -> Read:
    """`type` is nested. With `any_case`, a key that no field has exactly may differ from one in letter case.

    In a text `from_file`, an array stands for a row of each of its elements, nothing may follow the first value, and
    what is read as a STRING though it is none keeps its spelling.
    """
    documents = parse(texts, options.dialect, ignores_tail=not from_file)
    tape, broken = documents.tape, documents.breaks >= 0
    sources = np.flatnonzero((documents.roots != 0) | broken)
    nodes = documents.roots[sources]
    if from_file and (listing := tape.kinds_of(nodes) == Kind.ARRAY).any():
        rows = tape.children(nodes, Kind.ARRAY)
        counts = np.where(listing, rows.lengths, 1)
        sources, nodes = np.repeat(sources, counts), np.repeat(nodes, counts)
        nodes[np.repeat(listing, counts)] = rows.elements.values
    reader = _Reader(tape, options, from_file, any_case)
    values, faulty = reader.roots(nodes, type)

    def explain(row: int) -> Fault:
        return _explain(texts, documents, int(sources[row]), reader, nodes[row : row + 1], type)

    return Read(values, sources, faulty, explain)


class _Values(NamedTuple):
    vector: Vector
    failed: Array
    """Where there was a value, but it gave none."""
    faulty: Array
    """Where it failed, or any part of it did."""


class _Reader:
    def __init__(self, tape: Tape, options: JsonOptions, verbatim: bool, any_case: bool) -> None:
        self.tape, self.options, self.verbatim, self.any_case = tape, options, verbatim, any_case

    def roots(self, nodes: Array, type: DataType) -> tuple[Vector, Array]:
        kinds = self.tape.kinds_of(nodes)
        match type:
            case types.Struct():
                members, faulty = self.fields(nodes, type)
                return struct_of(members, len(nodes), None, type), faulty | (kinds != Kind.OBJECT)
            case types.Array(types.Struct() as struct) if len(lone := np.flatnonzero(kinds == Kind.OBJECT)):
                arrays, _, faulty = self.values(nodes, type)
                structs, _, faulty[lone] = self.values(nodes[lone], struct)
                return overlaid(arrays, lone, Lists(np.arange(len(lone) + 1), structs).vector(type)), faulty | (
                    kinds == Kind.NULL
                )
        vector, _, faulty = self.values(nodes, type)
        return vector, faulty | (kinds == Kind.NULL)

    def values(self, nodes: Array, type: DataType) -> _Values:
        kinds = self.tape.kinds_of(nodes)
        if isinstance(type, types.Struct):
            members, faulty = self.fields(nodes, type)
            vector = struct_of(members, len(nodes), None if (valid := kinds == Kind.OBJECT).all() else valid, type)
        elif isinstance(type, types.Array | types.Map):
            vector, faulty = self._collections(nodes, type)
        else:
            vector, faulty = self._atoms(nodes, kinds, type), np.zeros(len(nodes), BOOL)
        failed = (kinds != Kind.NULL) & ~present(vector)
        return _Values(vector, failed, faulty | failed)

    def members(self, nodes: Array, type: types.Struct) -> list[Array]:
        """The nodes of each field."""
        names = list(dict.fromkeys(field.name for field in type.fields))
        found = dict(zip(names, table := self.tape.members(nodes, names), strict=True))
        if self.any_case and len(lacking := np.flatnonzero((table == 0).any(axis=0))):
            children = self.tape.children(nodes[lacking], Kind.OBJECT)
            keys, numbers = self.tape.keys(children.elements.values)
            by_lower = {name.lower(): name for name in names}
            for number, key in enumerate(keys):
                if key not in found and (name := by_lower.get(key.lower())):
                    rows = lacking[children.owners[chosen := numbers == number]]
                    found[name][rows] = np.where(
                        found[name][rows] == 0, children.elements.values[chosen], found[name][rows]
                    )
        return [found[field.name] for field in type.fields]

    def fields(self, nodes: Array, type: types.Struct) -> tuple[list[Vector], Array]:
        members, faulty = [], np.zeros(len(nodes), BOOL)
        for own, field in zip(self.members(nodes, type), type.fields, strict=True):
            values = self.values(own, field.type)
            members.append(values.vector)
            faulty |= values.faulty
        return members, faulty

    def _collections(self, nodes: Array, type: types.Array | types.Map) -> tuple[Vector, Array]:
        lists = self.tape.children(nodes, Kind.OBJECT if isinstance(type, types.Map) else Kind.ARRAY)
        children = lists.elements.values
        elements, failed, faulty = self.values(children, types.parts_of(type)[-1])
        if isinstance(type, types.Map):
            elements = struct_of([self.tape.texts(children - 1), elements], len(children), None, element_type(type))
        if not faulty.any():
            return lists.holding(elements).vector(type), np.zeros(len(nodes), BOOL)
        return lists.holding(elements).null_unless(lists.count(failed) == 0).vector(type), lists.count(faulty) > 0

    def _atoms(self, nodes: Array, kinds: Array, type: DataType) -> Vector:
        tape, zone = self.tape, self.options.times.zone
        if type == STRING:
            return null_unless(tape.texts(nodes) if self.verbatim else as_strings(tape, nodes), kinds != Kind.NULL)
        if type == types.BOOLEAN:
            return null_unless(Vector(kinds == Kind.TRUE), (kinds == Kind.TRUE) | (kinds == Kind.FALSE))
        result = nulls(type, len(nodes))
        for first, last, read in self._readers(type, zone):
            if (suits := (kinds >= first) & (kinds <= last)).any():
                values = read(null_unless(tape.texts(nodes * suits), suits))
                rows = np.flatnonzero(suits)
                result = values if not present(result).any() else overlaid(result, rows, take(values, rows))
        return result

    def _readers(self, type: DataType, zone: str) -> Sequence[tuple[Kind, Kind, Callable[[Vector], Vector]]]:
        """The ranges of kinds that a type is read from, each with the way to read their texts."""

        def cast(texts: Vector) -> Vector:
            return read_texts(texts, type, zone)

        def each(read: Callable[[str], object]) -> Callable[[Vector], Vector]:
            return lambda texts: map_values(read, [texts], [STRING], type)

        integers, strings = (Kind.INTEGER, Kind.PADDED_INTEGER), (Kind.STRING, Kind.ESCAPED_STRING)
        match type:
            case types.BYTE if not self.verbatim:
                return [(*integers, _as_byte)]
            case types.Integral():
                return [(*integers, cast)]
            case types.Floating():
                words = each(_NON_FINITE.get if self.options.dialect.non_finite else lambda text: None)
                plain = [(Kind.INTEGER, Kind.INTEGER, cast), (Kind.REAL, Kind.REAL, cast)]
                padded = each(lambda text: float(text) + 0.0)
                return [
                    *plain,
                    (Kind.PADDED_INTEGER, Kind.PADDED_INTEGER, padded),
                    (Kind.NON_FINITE, Kind.ESCAPED_STRING, words),
                ]
            case types.Decimal():
                return [(Kind.INTEGER, Kind.REAL, cast), (*strings, lambda texts: cast(_without_commas(texts)))]
            case types.BINARY:
                return [(*strings, each(_from_base64))]
            case types.NULL:
                return []
        if type not in types.DATETIMES:
            return [(*strings, cast)]
        times = (*strings, lambda texts: self._times(texts, type))
        return [times, (*integers, _from_seconds)] if type == TIMESTAMP else [times]

    def _times(self, texts: Vector, type: DataType) -> Vector:
        times = self.options.times.read(texts, type)
        if type == DATE and not self.options.times.pattern(type) and len(rows := np.flatnonzero(~present(times))):
            return overlaid(times, rows, read_texts(take(texts, rows), INT, "UTC"))  # Spark 1.5 wrote days as strings.
        return times


_NON_FINITE = {word: float(word) for word in NON_FINITE_WORDS}


def _without_commas(texts: Vector) -> Vector:
    import pyarrow.compute as pc

    return from_arrow(pc.replace_substring(to_arrow(texts, STRING), ",", ""), STRING)


def _from_base64(text: str) -> bytes | None:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        return None


def _as_byte(texts: Vector) -> Vector:
    """Spark's `from_json` takes numbers up to 255 as bytes, which wrap around."""
    numbers = flat(read_texts(texts, INT, "UTC"))
    values = stored_as(numbers.values, INT64)
    return null_unless(Vector(values.astype(INT8), numbers.valid), (values >= -128) & (values <= 255))


def _from_seconds(texts: Vector) -> Vector:
    seconds = flat(read_texts(texts, LONG, "UTC"))
    values = stored_as(seconds.values, INT64)
    return null_unless(Vector(values * SECOND, seconds.valid), abs(values) <= (2**63 - 1) // SECOND)


def _explain(texts: Vector, documents: Documents, source: int, reader: _Reader, node: Array, type: DataType) -> Fault:
    """Goes down from a faulty value to the first part of it that is at fault."""
    tape, [text] = documents.tape, to_python(take(texts, np.array([source])), BINARY)
    if (offset := int(documents.breaks[source])) >= 0:
        if text.count(b"[", 0, offset) + text.count(b"{", 0, offset) > MOST_NESTED and text[offset - 1] in b"[{":
            return Fault(offset, f"it is nested more than {MOST_NESTED} deep")
        rest = text[offset : offset + _SHOWN].decode(errors="replace")
        return Fault(offset, f"it stops being JSON at {rest!r}" if rest else "it ends before its JSON does")
    path = ""
    while True:
        kind = tape.kinds[node[0]]
        if isinstance(type, types.Struct) and kind == Kind.OBJECT:
            parts = [
                (f".{field.name}", own, field.type)
                for field, own in zip(type.fields, reader.members(node, type), strict=True)
            ]
            step, node, type = next(part for part in parts if reader.values(*part[1:]).faulty[0])
        elif (isinstance(type, types.Array) and kind == Kind.ARRAY) or (
            isinstance(type, types.Map) and kind == Kind.OBJECT
        ):
            children, type = tape.children(node, Kind(kind)).elements.values, types.parts_of(type)[-1]
            node = children[(position := reader.values(children, type).faulty.argmax()) : position + 1]
            step = (
                f"[{position}]" if kind == Kind.ARRAY else f".{to_python(tape.texts(node - 1), STRING, 'replace')[0]}"
            )
        elif (
            isinstance(type, types.Array)
            and isinstance(type.element, types.Struct)
            and kind == Kind.OBJECT
            and not path
        ):
            step, type = "", type.element
        else:
            break
        path += step
    [value] = to_python(rendered(tape, node), STRING, errors="replace")
    offset = len(text) - len(text.lstrip()) + int(tape.starts[node[0]] - tape.starts[documents.roots[source]])
    what = f"`{path.removeprefix('.')}` is" if path else "it is"
    wanted = "an object" if isinstance(type, types.Struct | types.Map) else f"of type {type.sql}"
    return Fault(offset, f"{what} {value[:_SHOWN]}, which is not {wanted}")
