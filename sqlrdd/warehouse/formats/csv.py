"""CSV files. What no option settles is as RFC 4180 says, or as the start of each file shows."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from sqlrdd.builtins.formats.csv_cells import Dialect, Flaw, Records, split_lines
from sqlrdd.builtins.formats.csv_options import CsvOptions
from sqlrdd.builtins.formats.csv_values import cells_of, csv_lines, infer_cells, merged, read_cells
from sqlrdd.columns.python import from_python
from sqlrdd.datatypes import DATETIMES, NULL, STRING, DataType, Field, Nested
from sqlrdd.errors import storage as errors
from sqlrdd.kernels.memory import Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.table import DataFile
from sqlrdd.settings.setting import Conf, flag
from sqlrdd.warehouse.formats import csv_heads as heads
from sqlrdd.warehouse.formats.base import Piece, Rows
from sqlrdd.warehouse.formats.lines import HEAD_BYTES, TextFormat, Window, whole
from sqlrdd.warehouse.formats.values import FileTimes, text_options, wrong_value

_EXCELS_HINT = re.compile(rb'"?sep=([^\r\n])"?\r?\n', re.IGNORECASE)
_MOST_TITLE_LINES = 10
_RECORDS_IN_STEP = 8
_FLAWS = {
    Flaw.STRAY_QUOTE: "text follows a closing quote. If quotes are escaped in another way, give the option `escape`",
    Flaw.OPEN_QUOTE: "a quote is not closed",
    Flaw.ENDLESS_QUOTE: "a quote is not closed",
}


class _Head(NamedTuple):
    dialect: Dialect
    names: list[str] | None
    width: int
    extent: range
    """The offsets of its rows."""


class Csv(TextFormat):
    name, extension = "CSV", ".csv"
    known = """sep delimiter quote escape comment header inferSchema enforceSchema nullValue emptyValue nanValue
        positiveInf negativeInf dateFormat timestampFormat timestampNTZFormat timeZone locale preferDate quoteAll
        escapeQuotes ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace multiLine lineSep encoding charset mode skipRows
        columnNameOfCorruptRecord charToEscapeQuoteEscaping unescapedQuoteHandling enableDateTimeParsingFallback
        samplingRatio maxColumns maxCharsPerColumn"""
    fixed = {"singlevariantcolumn": ""}  # noqa: RUF012

    def __init__(self, options: Mapping[str, str], conf: Conf) -> None:
        super().__init__(options, conf)
        own = CsvOptions.of(text_options(options, conf))
        self.csv = replace(own, times=FileTimes.like(own.times))
        self._header, self._infers = self.flag("header"), self.flag("inferSchema")
        self._enforces = self.option("enforceSchema", None, flag)
        self._multi_line = self.option("multiLine", None, flag)
        if self.line_end not in (None, b"\r\n") and len(self.line_end or "") > 1:
            raise errors.invalid_option("lineSep", options["linesep"], "one ASCII character, or CR LF")
        self._dialect = replace(
            own.dialect,
            doubles_quotes=own.dialect.doubles_quotes or "escape" not in options,
            line_ends=b"\n\r" if self.line_end in (None, b"\n", b"\r\n") else self.line_end or b"",
            multi_line=self._multi_line is not False,
        )
        self._first_header: list[str] | None = None

    def holds(self, type: DataType) -> bool:
        return not isinstance(type, Nested) and super().holds(type)

    def is_splittable(self, file: DataFile) -> bool:
        return not self._multi_line and super().is_splittable(file)

    def infer(self, files: Sequence[DataFile]) -> Sequence[Field]:
        found: dict[str, Field] = {}
        for file in files if self._header or self._infers else files[:1]:
            head = self._head(file, ())
            names = head.names or [f"_c{at}" for at in range(head.width)]
            types: list[DataType] = [NULL] * len(names)
            for _, records in self._records(whole(file), head) if self._infers else ():
                for at in (at for at, type in enumerate(types) if type != STRING):
                    types[at] = merged(types[at], infer_cells(cells_of(records, at, self.csv), self.csv, True))
            for key, name, type in zip(heads.folded(names), names, types, strict=True):
                known = found.get(key, Field(name, NULL))
                found[key] = Field(known.name, merged(known.type, type))
        self.optional = frozenset(field.name for field in found.values() if self._header)
        return [Field(field.name, STRING if field.type == NULL else field.type) for field in found.values()]

    def reading(self, files: Sequence[DataFile], columns: Sequence[Field]) -> Self:
        """Where the schema renames the columns, the first file's header says which name is which."""
        reading = copy.copy(self)
        if self._header and len(files) > 1:
            reading._first_header = self._head(files[0], columns).names
        return reading

    def read(self, piece: Piece, columns: Sequence[Field], wanted: Sequence[Field]) -> Iterator[Rows]:
        file, stored = piece.file, [column for column in columns if column != self.corrupt_column(columns)]
        head = self._head(file, stored)
        positions = self._positions(file, head, stored)
        most = head.width if head.names else len(stored)
        least = head.width if head.names else most - sum(column.name in self.optional for column in stored)
        csv = replace(self.csv, dialect=head.dialect)
        for window, records in self._records(piece, head, single=most == 1):
            broken = (records.flaws != Flaw.NONE) | (records.widths < least) | overlong(records, most)
            if piece.end < file.size and (records.flaws == Flaw.ENDLESS_QUOTE).any():
                line = self.line_at(file, window.offset + records.starts[records.flaws.argmax()])
                raise errors.cannot_split(file.path, line)
            if self.is_strict(columns):
                if broken.any():
                    row = int(broken.argmax())
                    raise self.fault(file, window.offset + records.starts[row], self._flaw(records, row, head, most))
                yield Rows(len(broken), partial(self._strictly, file, window.offset, records, positions, csv))
                continue
            vectors: dict[Field, Vector | None] = {}
            for column in stored if self.mode == "dropmalformed" or len(stored) < len(columns) else wanted:
                if (position := positions.get(column)) is not None:
                    vectors[column], bad = read_cells(self._cells(records, position), column.type, csv)
                    broken |= bad
            yield self.tolerated(vectors, broken, records.texts, columns)

    def _cells(self, records: Records, position: int) -> Vector:
        return cells_of(records, position, self.csv, keeps_empty=True)

    def _strictly(
        self,
        file: DataFile,
        offset: int,
        records: Records,
        positions: Mapping[Field, int | None],
        csv: CsvOptions,
        column: Field,
    ) -> Vector | None:
        if (position := positions.get(column)) is None or position >= records.widths.max():
            return None
        values, bad = read_cells(cells := self._cells(records, position), column.type, csv, whole_points=True)
        if bad.any():
            row = int(bad.argmax())
            option = f"{column.type.sql.lower().replace('_ntz', 'NTZ')}Format" if column.type in DATETIMES else ""
            reason = wrong_value(cells, row, column, "the option `header`", "the option `nullValue`", option)
            raise self.fault(file, offset + records.starts[row], reason, column.name)
        return values

    def _flaw(self, records: Records, row: int, head: _Head, width: int) -> str:
        if flaw := _FLAWS.get(records.flaws[row]):
            return flaw
        separator = head.dialect.separator.decode()
        reason = f"it has {records.widths[row]} values separated by {separator!r}, and not {width}"
        if head.names and width == 1:
            return f"{reason}. If a title stands above the header, pass over it with the option `skipRows`"
        return f"{reason}. Check the option `sep`, and that values which hold the separator are in quotes"

    def _records(self, piece: Piece, head: _Head, single: bool = False) -> Iterator[tuple[Window, Records]]:
        """In a `single` column that was written with nothing for NULL, a blank line is a row."""
        is_tidy = heads.is_from_spark(piece.file.path)
        for window in self.windows(piece, head.extent, partial(self._record_start, head)):
            records, window.used = split_lines(window.data, window.final, head.dialect)
            records = heads.significant(records, keeps_blanks=single and is_tidy)
            if len((records := records if is_tidy or self.mode else heads.without_empty_rows(records)).widths):
                yield window, records

    def _record_start(self, head: _Head, file: DataFile, offset: int) -> int:
        """A line may start inside quotes, but a reading that starts there soon falls into step with the true one.

        The piece before ends at this place, and fails if it is then inside quotes, so a wrong guess misreads nothing.
        """
        start = self.line_start(file, offset)
        text = next(self.text(file, start, file.size, HEAD_BYTES), b"")
        if not head.dialect.multi_line or head.dialect.quote is None or head.dialect.quote not in text:
            return start
        records, used = split_lines(text, start + len(text) == file.size, head.dialect)
        in_step = 0
        for begins, flaw, width in zip(records.starts, records.flaws, records.widths, strict=True):
            if in_step == _RECORDS_IN_STEP:
                return start + int(begins)
            in_step = in_step + 1 if not flaw and width == head.width else 0
        return start + used

    def _head(self, file: DataFile, columns: Sequence[Field]) -> _Head:
        dialect, extent = self._dialect, self.extent(file)
        for window in self.windows(whole(file), extent, size=HEAD_BYTES):
            text, offset, dialect = window.data, window.offset, self._dialect
            guesses = not heads.is_from_spark(file.path)
            has_separator = bool(self.options.keys() & {"sep", "delimiter"})
            if guesses and (hint := _EXCELS_HINT.match(text)):
                dialect = dialect if has_separator else replace(dialect, separator=hint[1])
                text, offset = text[hint.end() :], offset + hint.end()
            elif guesses and not has_separator:
                dialect = heads.with_separator(dialect, text, window.final, self._header, len(columns))
            if guesses and "escape" not in self.options:
                dialect = heads.with_escape(dialect, text, window.final)
            records = heads.significant(split_lines(text, window.final, dialect)[0])
            if len(records.widths) > 1 or (window.final and len(records.widths)):
                if not self._header:
                    return _Head(dialect, None, int(records.widths[0]), range(offset, extent.stop))
                row = self._header_row(file, records, offset, columns) if guesses else 0
                names = records.row(row)
                if guesses and heads.is_spaced(names) and "ignoreleadingwhitespace" not in self.options:
                    dialect = replace(dialect, trims_left=True)
                    names = heads.significant(split_lines(text, window.final, dialect)[0]).row(row)
                end = int(records.ends[row])
                after = offset + end + 1 + text.startswith(b"\r\n", end)
                return _Head(dialect, heads.column_names(names), len(names), range(after, extent.stop))
        return _Head(dialect, None, 0, extent)

    def _header_row(self, file: DataFile, records: Records, offset: int, columns: Sequence[Field]) -> int:
        """Titles above the header are passed over if the schema's names show where it is."""
        rows = [records.row(row) for row in range(min(len(records.widths), _MOST_TITLE_LINES))]
        first = next((at for at, row in enumerate(rows) if any(row)), 0)
        for at, row in enumerate(rows):
            if columns and set(heads.folded(row)) >= set(heads.folded([column.name for column in columns])):
                return at
            if sum(map(bool, row)) > 1:
                break
        usual, title = heads.usual_width(records), rows[first]
        if records.flaws[first]:
            raise self.fault(file, offset + records.starts[first], _FLAWS[records.flaws[first]])
        if title[0] and not any(title[1:]) and (len(title) > 2 or (len(title) < usual and not self.mode)):
            raise errors.title_line(file.path, self.line_at(file, offset + records.starts[first]), title[0])
        return first

    def _positions(self, file: DataFile, head: _Head, columns: Sequence[Field]) -> dict[Field, int | None]:
        names, found = [column.name for column in columns], list[int | None](range(len(columns)))
        if head.names and self._enforces is False and heads.folded(head.names) != heads.folded(names):
            raise errors.header_mismatch(file.path, head.names, names)
        if head.names and self._enforces is None:
            first = self._first_header or []
            renamed = len(first) == len(names) and not set(heads.folded(first)) <= set(heads.folded(names))
            if not (matched := heads.positions_in(head.names, first if renamed else names)) or (
                renamed and not heads.positions_in(first, names)
            ):
                raise errors.header_mismatch(file.path, head.names, names)
            found = matched
            if any(at is None and name not in self.optional for at, name in zip(found, names, strict=True)):
                raise errors.header_mismatch(file.path, head.names, names)
        return dict(zip(columns, found, strict=True))

    def header(self, columns: Sequence[Field]) -> Vector | None:
        names = [from_python([column.name], STRING) for column in columns]
        return csv_lines(names, [STRING] * len(names), self.csv) if self._header else None

    def written(self, vectors: Sequence[Vector], length: int, columns: Sequence[Field]) -> Vector:
        return csv_lines(vectors, [column.type for column in columns], self.csv)


def overlong(records: Records, width: int) -> Array:
    """Separators at the end of a line, with nothing after them, are no fault."""
    found = records.widths > width
    if found.any():
        rows = np.flatnonzero(found)
        filled = np.append(0, np.cumsum(np.diff(records.cells.offsets)[::2] > 0))
        found[rows] = filled[records.firsts[rows] + records.widths[rows]] > filled[records.firsts[rows] + width]
    return found


class OpenCsv(Csv):
    """Hive's OpenCSVSerde. Every cell is a string, and an empty one is not NULL."""

    extension, known = "", "separatorChar quoteChar escapeChar skip.header.line.count skip.footer.line.count mode"

    def __init__(self, options: Mapping[str, str], conf: Conf) -> None:
        own = {"sep": options.get("separatorchar", ","), "quote": options.get("quotechar", '"')}
        super().__init__({**options, **own, "escape": options.get("escapechar", "\\"), "header": "false"}, conf)
        self._dialect, self.options = replace(self._dialect, doubles_quotes=True), {**options, "sep": "", "escape": ""}
        self.csv = replace(self.csv, quotes_all=True)

    def _cells(self, records: Records, position: int) -> Vector:
        return records.column(position)[0]
