"""Between the cells of CSV and typed values."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from sqlrdd.builtins.formats.csv_cells import Dialect, Records
from sqlrdd.builtins.formats.csv_options import CsvOptions
from sqlrdd.builtins.formats.joining import is_text, joined_texts, text_bytes, text_lengths
from sqlrdd.builtins.text_casts import read_texts, write_texts
from sqlrdd.columns.arrow import from_arrow, nulls, to_arrow
from sqlrdd.columns.nested import null_unless, overlaid, present
from sqlrdd.columns.python import from_python
from sqlrdd.datatypes import (
    BINARY,
    BOOLEAN,
    DATE,
    DATETIMES,
    DOUBLE,
    INT,
    LONG,
    MAX_PRECISION,
    NULL,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    DataType,
    Decimal,
    Floating,
    Integral,
    Numeric,
)
from sqlrdd.errors.storage import value_splits_row
from sqlrdd.kernels.gather import flat, repeated, take
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import Array, Buffer
from sqlrdd.kernels.values import Word
from sqlrdd.kernels.vector import Column, Vector
from sqlrdd.kernels.writer import Writer, written

_GROUPED_DIGITS = r"^\s*[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?\s*$"
_NON_FINITE = (float("nan"), float("inf"), float("-inf"))


def cells_of(records: Records, position: int, options: CsvOptions, keeps_empty: bool = False) -> Vector:
    """A column's texts, with its NULLs. With `keeps_empty`, `""` is the empty string even where nothing is NULL."""
    texts, quoted = records.column(position)
    empty = text_lengths(texts) == 0
    missing = empty & ~quoted if keeps_empty or options.null or options.empty else empty
    texts = null_unless(texts, ~(missing | is_text(texts, options.null)) if options.null else ~missing)
    return filled(texts, empty & quoted, options.empty) if options.empty else texts


def filled(texts: Vector, where: Array, text: bytes) -> Vector:
    rows = np.flatnonzero(where)
    return overlaid(texts, rows, repeated(from_python([text], BINARY), len(rows))) if len(rows) else texts


def read_cells(cells: Vector, type: DataType, options: CsvOptions, whole_points: bool = False) -> tuple[Vector, Array]:
    """The values, and which cells are not values of the type. With `whole_points`, 7.0 is an integer."""
    if type in (STRING, BINARY):
        return cells, np.zeros(len(cells), bool)
    values = _read(cells, type, options)
    if not (bad := present(cells) & ~present(values)).any():
        return values, bad
    import pyarrow.compute as pc

    rows = np.flatnonzero(bad)
    rest = to_arrow(take(cells, rows), STRING)
    bad[rows] = ~from_arrow(pc.match_substring_regex(rest, r"^\s*$"), BOOLEAN).values
    if isinstance(type, Decimal) and options.dialect.separator != b";":  # There, 1,234 may well be 1.234.
        grouped = from_arrow(pc.match_substring_regex(rest, _GROUPED_DIGITS), BOOLEAN).values
        plain = null_unless(from_arrow(pc.replace_substring(rest, ",", ""), STRING), grouped)
        values = overlaid(values, rows, read_texts(plain, type, options.times.zone))
    if isinstance(type, Integral) and whole_points:
        whole = from_arrow(pc.replace_substring_regex(rest, r"(\d)\.0*\s*$", r"\1"), STRING)
        values = overlaid(values, rows, read_texts(whole, type, options.times.zone))
    return values, bad & ~present(values)


def _read(cells: Vector, type: DataType, options: CsvOptions) -> Vector:
    if type == NULL:
        return nulls(type, len(cells))
    if type in DATETIMES:
        return options.times.read(cells, type)
    values = read_texts(cells, type, options.times.zone)
    if type == BOOLEAN:  # A cast also reads `y` and `1`.
        return null_unless(values, text_lengths(cells) >= len("true"))
    for word, value in zip(options.non_finite if isinstance(type, Floating) else (), _NON_FINITE, strict=False):
        if word and len(rows := np.flatnonzero(is_text(cells, word))):
            values = overlaid(values, rows, from_python([value] * len(rows), type))
    return values


def infer_cells(cells: Vector, options: CsvOptions, keeps_zeros: bool = False) -> DataType:
    """NULL if there is no value. With `keeps_zeros`, a number such as 007 is text."""
    cells = flat(take(cells, np.flatnonzero(text_lengths(cells))))
    if not len(cells):
        return NULL
    lengths, (offsets, data) = text_lengths(cells), cells.values.parts()

    def byte_at(offset: Array | int) -> Array:
        found: Array = np.where(offset < lengths, data[np.minimum(offsets[:-1] + offset, len(data) - 1)], 0)
        return found

    def holds(type: DataType) -> bool:
        sample = take(cells, np.arange(min(len(cells), 8)))  # Most types that fail do so at once.
        return all(present(_read(some, type, options)).all() for some in (sample, cells))

    signs = np.isin(byte_at(0), (ord("-"), ord("+"))).astype(np.int8)
    padded = keeps_zeros and ((byte_at(signs) == ord("0")) & (byte_at(signs + 1) - ord("0") < 10)).any()
    candidates: list[DataType] = [] if padded else [INT, LONG]
    if not padded and (digits := int((lengths - signs).max())) <= MAX_PRECISION:
        whole = digits > 18 and not text_bytes(cells).translate(None, b"+-0123456789")
        candidates += [Decimal(digits, 0)] if whole else []
    candidates += [] if padded else [DOUBLE]
    patterns, is_iso = options.times.pattern, bool((byte_at(4) == ord("-")).all())
    if options.prefers_date and (patterns(DATE) or (is_iso and lengths.max() <= len("2000-01-01"))):
        candidates.append(DATE)
    candidates += [TIMESTAMP_NTZ] if patterns(TIMESTAMP_NTZ) else []
    candidates += [TIMESTAMP] if patterns(TIMESTAMP) or is_iso else []
    return next(filter(holds, [*candidates, BOOLEAN]), STRING)


def merged(a: DataType, b: DataType) -> DataType:
    """The type for cells of which some were found to be of one type, and the rest of the other."""
    if a == b or NULL in (a, b):
        return b if a == NULL else a
    if {a, b} == {DATE, TIMESTAMP}:
        return TIMESTAMP
    if not (isinstance(a, Numeric) and isinstance(b, Numeric)):
        return STRING
    digits = [type.precision for type in (a, b) if isinstance(type, Decimal)]
    return DOUBLE if DOUBLE in (a, b) else Decimal(max(digits), 0) if digits else LONG


def csv_lines(columns: Sequence[Vector], types: Sequence[DataType], options: CsvOptions) -> Vector:
    """Each row as a line, without its end."""
    cells = []
    for position, (vector, type) in enumerate(zip(columns, types, strict=True)):
        texts = _written(vector, type, options)
        if options.null or options.quotes_all:
            texts = filled(texts, ~present(texts), options.null)
        cells.append(_quoted(texts, options, is_first=position == 0))
    return joined_texts(cells, options.dialect.separator)


def _written(vector: Vector, type: DataType, options: CsvOptions) -> Vector:
    if type == NULL:
        return nulls(STRING, len(vector))
    if type in DATETIMES:
        return options.times.write(vector, type)
    texts, dialect = write_texts(vector, type, options.times.zone), options.dialect
    if type == STRING and (dialect.trims_left or dialect.trims_right):
        import pyarrow.compute as pc

        trim = pc.ascii_ltrim if not dialect.trims_right else pc.ascii_trim if dialect.trims_left else pc.ascii_rtrim
        texts = from_arrow(trim(to_arrow(texts, STRING), bytes(range(33)).decode()), STRING)
    return texts


def _quoted(texts: Vector, options: CsvOptions, is_first: bool) -> Vector:
    dialect, empty = options.dialect, present(texts) & (text_lengths(texts) == 0)
    if options.empty is not None:
        texts = null_unless(texts, ~empty) if not options.empty else filled(texts, empty, options.empty)
    comment = bytes([dialect.comment or ord("#")]) if is_first else b""
    special = dialect.separator[:1] + b"\n\r" + (b"" if dialect.quote is None else bytes([dialect.quote]))
    content = text_bytes(texts)
    if dialect.quote is None:
        if dialect.separator in content or b"\n" in content or b"\r" in content:
            _refuse_unquotable(texts, dialect)
        return texts
    if not (options.quotes_all or empty.any() or any(byte in content for byte in special + comment)):
        return texts
    room = int(text_lengths(texts).sum()) + 4 * len(texts)
    strings = written(_quote, len(texts), room, texts, dialect, special, comment, int(options.quotes_all))
    return Vector(strings)


def _refuse_unquotable(texts: Vector, dialect: Dialect) -> None:
    used = text_bytes(flat(take(texts, np.flatnonzero(present(texts)))))
    if dialect.separator in used or b"\n" in used or b"\r" in used:
        raise value_splits_row("Give the option `quote` a character")


@kernel
def _quote(
    code: Kernel,
    offsets: Buffer,
    data: Buffer,
    length: Word,
    texts: Column,
    dialect: Dialect,
    special: bytes,
    comment: bytes,
    always: Word,
) -> Word:
    out, quote = Writer(data), dialect.quote
    assert quote is not None
    escape = quote if dialect.escape is None else dialect.escape
    with code.loop(length) as row:
        with code.when((cell := texts[row]).valid):
            text = cell.value
            needed = code.variable((always != 0) | (text.length == 0))
            with code.loop(text.length) as offset:
                tests = [text[offset] == byte for byte in special] + [
                    (offset == 0) & (text[offset] == b) for b in comment
                ]
                needed.value |= reduce(lambda a, b: a | b, tests)
            with code.when(~needed.value):
                out.text(text)
            with code.when(needed.value):
                out.byte(quote)
                with code.loop(text.length) as offset:
                    with code.when((text[offset] == quote) | (text[offset] == escape)):
                        out.byte(escape)
                    out.byte(text[offset])
                out.byte(quote)
        offsets[row + 1] = out.size.value
    return out.size.value
