"""JSON files: a document on each line, or with `multiLine` one in each file."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from sqlrdd import datatypes as types
from sqlrdd.builtins.formats import json_schema
from sqlrdd.builtins.formats.joining import text_lengths
from sqlrdd.builtins.formats.json_options import JsonOptions
from sqlrdd.builtins.formats.json_reading import Read, read_json
from sqlrdd.builtins.formats.json_tape import parse
from sqlrdd.builtins.formats.json_writing import json_texts
from sqlrdd.columns.nested import member, struct_of
from sqlrdd.datatypes import NULL, STRING, DataType, Field, Struct
from sqlrdd.errors import PySparkException
from sqlrdd.errors.general import unsupported
from sqlrdd.kernels.gather import take
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.table import DataFile
from sqlrdd.settings.setting import Conf
from sqlrdd.warehouse.formats.base import Piece, Rows
from sqlrdd.warehouse.formats.lines import Lines, TextFormat, whole
from sqlrdd.warehouse.formats.values import FileTimes, text_options


class Json(TextFormat):
    name, extension = "JSON", ".json"
    known = """multiLine lineSep encoding charset mode columnNameOfCorruptRecord samplingRatio timeZone locale
        dateFormat timestampFormat timestampNTZFormat enableDateTimeParsingFallback primitivesAsString prefersDecimal
        inferTimestamp dropFieldIfAllNull ignoreNullFields allowComments allowUnquotedFieldNames allowSingleQuotes
        allowNumericLeadingZeros allowNonNumericNumbers allowBackslashEscapingAnyCharacter allowUnquotedControlChars
        sortKeys writeNonAsciiCharacterAsCodePoint"""
    fixed = {"pretty": "false", "ignore.malformed.json": "false"}  # noqa: RUF012

    def __init__(self, options: Mapping[str, str], conf: Conf) -> None:
        super().__init__(options, conf)
        own = JsonOptions.of(text_options(options, conf))
        self._json = replace(own, times=FileTimes.like(own.times))
        self.whole_files = self.flag("multiLine")

    def infer(self, files: Sequence[DataFile]) -> Sequence[Field]:
        found: DataType = NULL
        for file in files:
            for lines in self._documents(whole(file)):
                documents = parse(lines.texts, self._json.dialect, ignores_tail=False)
                found = json_schema.merged(found, json_schema.infer_rows(documents, self._json))
                if (documents.breaks >= 0).any() or found == Struct(()):
                    read = read_json(lines.texts, Struct(()), self._json, from_file=True)
                    if read.faulty.any() and self.is_strict(()):
                        raise self._fault(file, lines, read)
                    if read.faulty.any() and self.mode == "permissive":
                        found = json_schema.merged(found, Struct((Field(self.corrupt_name, STRING),)))
        finished = json_schema.finished(_case_blind(found), self._json)
        return finished.fields if isinstance(finished, Struct) else ()

    def read(self, piece: Piece, columns: Sequence[Field], wanted: Sequence[Field]) -> Iterator[Rows]:
        corrupt, strict = self.corrupt_column(columns), self.is_strict(columns)
        judged = columns if self.mode == "dropmalformed" or corrupt in wanted else wanted
        type = Struct(tuple(column for column in judged if column != corrupt))
        for column in type.fields:
            if types.holds(column.type, lambda part: isinstance(part, types.Map) and part.key != STRING):
                raise unsupported(f"Reading from JSON the keys of `{column.name}` as anything but strings")
        for lines in self._documents(piece):
            read = read_json(lines.texts, type, self._json, from_file=True, any_case=True)
            if strict and read.faulty.any():
                raise self._fault(piece.file, lines, read)
            vectors: dict[Field, Vector | None] = {c: member(read.values, type, at) for at, c in enumerate(type.fields)}
            if defaulted := [column for column in type.fields if column.name in self.backfilled]:
                found = json_schema.infer_rows(parse(lines.texts, self._json.dialect, ignores_tail=False), self._json)
                keys = {field.name.lower() for field in found.fields} if isinstance(found, Struct) else set()
                vectors |= dict.fromkeys(column for column in defaulted if column.name.lower() not in keys)
            yield self.tolerated(vectors, read.faulty, partial(take, lines.texts, read.sources), columns)

    def _documents(self, piece: Piece) -> Iterator[Lines]:
        """Unless `multiLine` says which it is, a file whose first line only opens a document is one document."""
        if "multiline" in self.options or not self._is_one_document(piece.file):
            return self.lines(piece)
        at_once = copy.copy(self)
        at_once.whole_files = True
        return at_once.lines(whole(piece.file)) if piece.start == 0 else iter(())

    def _is_one_document(self, file: DataFile) -> bool:
        window = next(self.windows(whole(file), self.extent(file), size=256), None)
        return bool(
            window and window.data.lstrip().partition(b"\n")[0].translate(None, b" \t\r") in (b"[", b"{", b"[{")
        )

    def _fault(self, file: DataFile, lines: Lines, read: Read) -> PySparkException:
        row = int(read.faulty.argmax())
        offset, reason = read.explain(row)
        if not self.whole_files and offset >= text_lengths(lines.texts)[read.sources[row]]:
            reason += ". If a document takes several lines, set the option `multiLine`"
        return self.fault(file, int(lines.starts[read.sources[row]]) + offset, reason)

    def written(self, vectors: Sequence[Vector], length: int, columns: Sequence[Field]) -> Vector:
        type = Struct(tuple(columns))
        options = replace(self._json, omits_nulls=False) if self.backfilled else self._json  # Else NULL is the default.
        return json_texts(struct_of(vectors, length, None, type), type, options)


def _case_blind(type: DataType) -> DataType:
    """With one field for keys that differ only in letter case. Its name is the last in order, so in lower case."""
    if isinstance(type, Struct):
        fields: dict[str, Field] = {}
        for field in type.fields:
            known = fields.get(field.name.lower(), field)
            fields[field.name.lower()] = Field(field.name, json_schema.merged(known.type, field.type))
        type = Struct(tuple(sorted(fields.values(), key=lambda field: field.name)))
    return types.with_parts(type, list(map(_case_blind, types.parts_of(type)))) if types.parts_of(type) else type


class HiveJson(Json):
    extension, known = "", "mode"

    def __init__(self, options: Mapping[str, str], conf: Conf) -> None:
        super().__init__(options, conf)
        self._json = replace(self._json, omits_nulls=False)
