"""The layout of `DataFrame.show`, which is Spark's to the character."""

from __future__ import annotations

import re
from collections.abc import Sequence

_NARROWEST = 3
_ESCAPES = str.maketrans({"\n": r"\n", "\r": r"\r", "\t": r"\t", "\f": r"\f", "\b": r"\b", "\v": r"\v", "\a": r"\a"})
# What Spark counts as two columns wide.
_WIDE = re.compile(
    "[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6]"
)


def shown(names: Sequence[str], rows: Sequence[Sequence[str]], n: int, truncate: int, vertical: bool) -> str:
    """`rows` has one more than `n` if the query has."""
    header = [name.translate(_ESCAPES) for name in names]
    cells = [[_cut(cell.translate(_ESCAPES), truncate) for cell in row] for row in rows[:n]]
    if vertical and not cells:
        return "(0 rows)"
    text = _records(header, cells) if vertical else _table(header, cells, flush_right=truncate > 0)
    return text + f"only showing top {n} row{'s' * (n != 1)}" * (len(rows) > n)


def as_html(names: Sequence[str], rows: Sequence[Sequence[str]], n: int, truncate: int) -> str:
    from html import escape

    def line(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell.translate(_ESCAPES))}</{tag}>' for cell in cells)}</tr>\n"

    body = "".join(line("td", [_cut(cell, truncate) for cell in row]) for row in rows[:n])
    more = f"only showing top {n} row{'s' * (n != 1)}\n" * (len(rows) > n)
    return f"<table border='1'>\n{line('th', names)}{body}</table>\n{more}"


def _units(text: str) -> bytes:
    """Spark measures text in UTF-16 units."""
    return text.encode("utf-16-le")


def _cut(cell: str, most: int) -> str:
    if most <= 0 or len(_units(cell)) <= 2 * most:
        return cell
    kept, dots = (most, "") if most < 4 else (most - 3, "...")
    return _units(cell)[: 2 * kept].decode("utf-16-le", "replace").replace("\ufffd", "?") + dots


def _width(cell: str) -> int:
    return len(_units(cell)) // 2 + len(_WIDE.findall(cell))


def _widest(cells: Sequence[str]) -> int:
    return max([_NARROWEST, *map(_width, cells)])


def _padded(cell: str, width: int, flush_right: bool = False) -> str:
    space = " " * (width - _width(cell))
    return space + cell if flush_right else cell + space


def _table(header: list[str], rows: list[list[str]], flush_right: bool) -> str:
    widths = [_widest(column) for column in zip(header, *rows, strict=True)]
    rule = f"+{'+'.join('-' * width for width in widths)}+\n"
    first, *others = [
        f"|{'|'.join(_padded(cell, width, flush_right) for cell, width in zip(row, widths, strict=True))}|\n"
        for row in [header, *rows]
    ]
    return rule + first + rule + "".join(others) + rule


def _records(header: list[str], rows: list[list[str]]) -> str:
    left, right = _widest(header), _widest([cell for row in rows for cell in row])
    lines = []
    for number, row in enumerate(rows):
        lines.append(f"-RECORD {number}".ljust(left + right + 5, "-"))
        lines += [f" {_padded(name, left)} | {_padded(cell, right)} " for name, cell in zip(header, row, strict=True)]
    return "".join(f"{line}\n" for line in lines)
