"""Columns of text, drawn as an aligned table. Widths are in a terminal's cells, of which a CJK character takes two."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat

Texts = list[str]

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f]")
_NARROWEST = 12
_FRAME = len("│  ")


def printable(text: str) -> str:
    """Data must not send commands to the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def table_lines(names: Texts, to_right: Sequence[bool], pieces: Iterable[list[Texts]]) -> Iterator[str]:
    """Each piece is some rows, column by column. The first sets the widths, and a later one may add to them."""
    names = list(map(printable, names))
    widths, started = list(map(_width, names)), False

    def head() -> list[str]:
        return [rule(*"┌┬┐"), *rows([[name] for name in names]), rule(*"├┼┤")]

    def rule(left: str, middle: str, right: str) -> str:
        return left + middle.join("─" * (width + 2) for width in widths) + right

    def rows(columns: list[Texts]) -> Iterator[str]:
        return map("│ {} │".format, map(" │ ".join, zip(*map(_padded, columns, widths, to_right), strict=True)))

    for piece in pieces:
        columns = list(map(_all_printable, piece))
        widths = list(map(max, widths, map(_widest, columns)))
        yield from [] if started else head()
        yield from rows(columns)
        started = True
    yield from [] if started else head()
    yield rule(*"└┴┘")


def fitted(columns: list[Texts], room: int) -> list[Texts]:
    """For a table that is `room` wide: the widest columns are cut, and if that is not enough the last are left out."""
    columns = list(map(_all_printable, columns))
    widths = list(map(_widest, columns))

    def fits(most: int) -> bool:
        return sum(min(width, most) + _FRAME for width in widths) < room

    while len(widths) > 1 and not fits(_NARROWEST):
        widths.pop()
    most = next(filter(fits, range(room, 0, -1)), 1)
    return [[_cut(text, most) for text in column] for column in columns[: len(widths)]]


def _all_printable(column: Texts) -> Texts:
    return list(map(printable, column)) if _CONTROL.search("".join(column)) else column


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _widest(column: Texts) -> int:
    return max(map(len if all(map(str.isascii, column)) else _width, column), default=0)


def _padded(column: Texts, width: int, to_right: bool) -> Iterator[str]:
    is_plain = all(map(str.isascii, column))
    lengths = repeat(width) if is_plain else (width + len(text) - _width(text) for text in column)
    return map(str.rjust if to_right else str.ljust, column, lengths)


def _cut(text: str, width: int) -> str:
    if _width(text) <= width:
        return text
    from rich.cells import set_cell_size

    return set_cell_size(text, width - 1) + "…"
