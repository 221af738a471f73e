"""Hive's delimited text. Each level of nesting has its own separator, and nothing is quoted."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow.compute as pc

from sqlrdd import datatypes as types
from sqlrdd.builtins.formats.csv_cells import Dialect, Records, split_texts
from sqlrdd.builtins.formats.csv_values import filled
from sqlrdd.builtins.formats.joining import is_text, joined_texts, text_bytes, text_lengths
from sqlrdd.builtins.text_casts import read_texts, write_texts
from sqlrdd.columns import nested
from sqlrdd.columns.arrow import from_arrow, nulls, to_arrow
from sqlrdd.columns.nested import null_unless, present
from sqlrdd.columns.python import map_values
from sqlrdd.datatypes import BINARY, DATE, NULL, STRING, TIMESTAMP, DataType, Field
from sqlrdd.errors import storage as errors
from sqlrdd.kernels.gather import flat
from sqlrdd.kernels.memory import BOOL, INT32, Array
from sqlrdd.kernels.vector import Strings, Vector
from sqlrdd.plan.table import DataFile
from sqlrdd.settings.setting import Conf
from sqlrdd.settings.sql import TIME_ZONE
from sqlrdd.warehouse.formats.base import Piece, Rows
from sqlrdd.warehouse.formats.csv import overlong
from sqlrdd.warehouse.formats.lines import Lines, TextFormat
from sqlrdd.warehouse.formats.values import FileTimes, wrong_value

_LEVELS = 8
_LINE_BREAKS = {"\n": "n", "\r": "r"}


def _delimiter(text: str) -> bytes:
    """Hive reads a small number as a character's code."""
    if re.fullmatch(r"[0-9]{1,3}", text) and int(text) < 128:
        return bytes([int(text)])
    if not text or "\n" in text:
        raise ValueError("a character other than a line break")
    return text.encode()


def _line_feed(text: str) -> None:
    if text not in ("\n", "10"):
        raise ValueError("a line feed, the only line end that Hive has")


class HiveText(TextFormat):
    name = "Hive text"
    known = """field.delim colelction.delim collection.delim mapkey.delim escape.delim line.delim serialization.format
        serialization.null.format serialization.encoding skip.header.line.count skip.footer.line.count mode"""
    fixed = {"serialization.last.column.takes.rest": "false", "timestamp.formats": ""}  # noqa: RUF012

    def __init__(self, options: Mapping[str, str], conf: Conf) -> None:
        super().__init__(options, conf)
        self._separators = [bytes([level + 1]) for level in range(_LEVELS)]
        named = ("serialization.format", "field.delim"), ("collection.delim", "colelction.delim"), ("mapkey.delim",)
        for level, keys in enumerate(named):
            for key in keys:
                self._separators[level] = self.option(key, self._separators[level], _delimiter)
        self.option("line.delim", None, _line_feed)
        self._escape = self.option("escape.delim", b"", _delimiter)[:1]
        self._null = options.get("serialization.null.format", "\\N").encode()
        self._zone = TIME_ZONE.read(conf)

    def holds(self, type: DataType) -> bool:
        return _depth(type) < _LEVELS and super().holds(type)

    def infer(self, files: Sequence[DataFile]) -> Sequence[Field]:
        return ()

    def read(self, piece: Piece, columns: Sequence[Field], wanted: Sequence[Field]) -> Iterator[Rows]:
        stored = [column for column in columns if column != self.corrupt_column(columns)]
        least = len(stored) - sum(column.name in self.optional for column in stored)
        for lines in self.lines(piece):
            if least > 1 and not (lengths := text_lengths(lines.texts)).all():
                lines = lines.only(np.flatnonzero(lengths))
            records = self._split(lines.texts, 0)
            broken = (records.widths < least) | overlong(records, len(stored))
            if self.is_strict(columns):
                if broken.any():
                    row, separator = broken.argmax(), self._separators[0].decode()
                    reason = f"it has {records.widths[row]} values separated by {separator!r}, and not {len(stored)}"
                    raise self.fault(piece.file, lines.starts[row], f"{reason}. Check FIELDS TERMINATED BY")
                yield Rows(len(broken), partial(self._strictly, piece.file, lines, records, stored))
                continue
            vectors: dict[Field, Vector | None] = {}
            for at, column in enumerate(stored):
                vectors[column], bad = self._values(records.column(at)[0], column.type, 1)
                broken |= bad
            yield self.tolerated(vectors, broken, records.texts, columns)

    def _strictly(
        self, file: DataFile, lines: Lines, records: Records, columns: list[Field], column: Field
    ) -> Vector | None:
        if (position := columns.index(column)) >= records.widths.max():
            return None
        values, bad = self._values(texts := records.column(position)[0], column.type, 1)
        if bad.any():
            row = int(bad.argmax())
            reason = wrong_value(texts, row, column, "the property skip.header.line.count", "NULL DEFINED AS")
            raise self.fault(file, lines.starts[row], reason, column.name)
        return values

    def _split(self, texts: Vector, level: int) -> Records:
        return split_texts(
            texts, Dialect(self._separators[level], escape=next(iter(self._escape), None), line_ends=b"")
        )

    def _values(self, texts: Vector, type: DataType, level: int) -> tuple[Vector, Array]:
        """The values, and which texts are not values of the type."""
        texts = null_unless(texts, ~is_text(texts, self._null))
        if isinstance(type, types.Struct):
            return self._structs(texts, type, level)
        if isinstance(type, types.Array | types.Map):
            return self._collections(texts, type, level)
        texts = self._unescaped(texts)
        if type == STRING:
            return texts, np.zeros(len(texts), BOOL)
        if type == BINARY:
            return map_values(_from_base64, [texts], [BINARY], BINARY), np.zeros(len(texts), BOOL)
        if type in (DATE, TIMESTAMP):
            values = FileTimes((None, None, None), self._zone, False).read(texts, type)
        else:
            values = nulls(type, len(texts)) if type == NULL else read_texts(texts, type, self._zone)
        return values, (text_lengths(texts) > 0) & ~present(values)

    def _structs(self, texts: Vector, type: types.Struct, level: int) -> tuple[Vector, Array]:
        records = self._split(texts, level)
        read = [self._values(records.column(at)[0], field.type, level + 1) for at, field in enumerate(type.fields)]
        bad = np.any([overlong(records, len(read)), *(bad for _, bad in read)], axis=0)
        return nested.struct_of([values for values, _ in read], len(texts), present(texts), type), bad

    def _collections(self, texts: Vector, type: types.Array | types.Map, level: int) -> tuple[Vector, Array]:
        records = self._split(texts, level)
        offsets = nested.offsets_of(counts := records.widths * (text_lengths(texts) > 0))
        items = flat(Vector(records.cells, None, 2 * nested.counted(records.firsts, offsets)))
        if isinstance(type, types.Array):
            elements, bad = self._values(items, type.element, level + 1)
        else:  # The value runs to the entry's end, whatever separators it holds.
            pairs = self._split(items, level + 1)
            spans, has_value = pairs.cells.offsets, pairs.widths > 1
            rest = pairs._replace(starts=spans[2 * (pairs.firsts + has_value)]).texts()
            keys, bad_keys = self._values(pairs.column(0)[0], type.key, level + 2)
            values, bad = self._values(null_unless(rest, has_value), type.value, level + 2)
            if (bad := bad | bad_keys | ~present(keys)).any():
                return self._without_bad(texts, type, level, np.repeat(np.arange(len(texts)), counts)[bad])
            elements = nested.struct_of([keys, values], len(items), None, nested.element_type(type))
        return nested.array_of(offsets, elements, present(texts), type), np.diff(nested.offsets_of(bad)[offsets]) > 0

    def _without_bad(self, texts: Vector, type: types.Map, level: int, rows: Array) -> tuple[Vector, Array]:
        """A map cannot have a NULL key, so one with a bad entry is NULL as a whole."""
        bad = np.zeros(len(texts), BOOL)
        bad[rows] = True
        return self._collections(null_unless(texts, ~bad), type, level)[0], bad

    def _unescaped(self, texts: Vector) -> Vector:
        if not self._escape or self._escape not in text_bytes(texts):
            return texts
        escape, array = re.escape(self._escape.decode()), to_arrow(texts, BINARY)
        # A byte that UTF-8 never has marks each escaped one, so that an escaped escape does not escape in its turn.
        array = pc.replace_substring_regex(array, f"(?s){escape}(.)".encode(), b"\xff\\1")
        for line_break, letter in _LINE_BREAKS.items():
            array = pc.replace_substring(array, b"\xff" + letter.encode(), line_break)
        return from_arrow(pc.replace_substring(array, b"\xff", b""), BINARY)

    def written(self, vectors: Sequence[Vector], length: int, columns: Sequence[Field]) -> Vector:
        cells = [self._texts(vector, column.type, 1, column) for vector, column in zip(vectors, columns, strict=True)]
        return joined_texts(cells, self._separators[0])

    def _texts(self, vector: Vector, type: DataType, level: int, column: Field) -> Vector:
        if isinstance(type, types.Struct):
            members = zip(nested.members_of(vector, type), type.fields, strict=True)
            texts = joined_texts(
                [self._texts(m, f.type, level + 1, column) for m, f in members], self._separators[level]
            )
        elif isinstance(type, types.Array | types.Map):
            offsets, elements = nested.elements_of(vector, type)
            items = self._items(elements, type, level + 1, column)
            ended = joined_texts([items], b"", self._separators[level]).values
            starts, ends = ended.offsets[offsets[:-1]], ended.offsets[offsets[1:]]
            spans = np.stack([starts, np.maximum(ends - len(self._separators[level]), starts)], axis=1).ravel()
            texts = flat(Vector(Strings(spans, ended.data), None, np.arange(0, len(spans), 2, dtype=INT32)))
        elif type == BINARY:
            texts = self._escaped(map_values(base64.b64encode, [vector], [BINARY], BINARY), level, column)
        else:
            plain = nulls(STRING, len(vector)) if type == NULL else write_texts(vector, type, self._zone)
            texts = self._escaped(plain, level, column)
        return filled(texts, ~present(vector), self._null)

    def _items(self, elements: Vector, type: types.Array | types.Map, level: int, column: Field) -> Vector:
        """A map's value may hold the separator that ends its key, as `url:http://a` does."""
        if isinstance(type, types.Array):
            return self._texts(elements, type.element, level, column)
        keys, values = nested.members_of(elements, nested.element_type(type))
        values = self._texts(values, type.value, level + isinstance(type.value, types.Nested), column)
        return joined_texts([self._texts(keys, type.key, level + 1, column), values], self._separators[level])

    def _escaped(self, texts: Vector, level: int, column: Field) -> Vector:
        """Only the separators of the levels around a value could split it."""
        marks = [*self._separators[:level], b"\n", b"\r", *filter(None, [self._escape])]
        content = text_bytes(texts)
        if any(mark in content for mark in marks):
            array = to_arrow(texts, BINARY)
            if not self._escape and any(pc.any(pc.match_substring(array, mark)).as_py() for mark in marks):
                raise errors.value_splits_row(
                    f"Create the table with ESCAPED BY, or change the value of `{column.name}`"
                )
            for mark in reversed(marks) if self._escape else ():
                spelled = _LINE_BREAKS.get(mark.decode(), mark.decode()).encode()
                array = pc.replace_substring(array, mark, self._escape + spelled)
            texts = from_arrow(array, BINARY)
        if self._null == b"\\N" and is_text(texts, self._null).any():
            raise errors.value_reads_as_null(column.name, self._null.decode())
        return texts


def _depth(type: DataType) -> int:
    return (1 + isinstance(type, types.Map) + max(map(_depth, parts))) if (parts := types.parts_of(type)) else 0


def _from_base64(text: bytes) -> bytes:
    """As in Hive, what is not Base64 is taken as it is."""
    with suppress(ValueError):
        return base64.b64decode(text, validate=True)
    return text
