"""Follows a path such as `$.orders[*].total` into JSON documents, with Hive's rules for what a wildcard gives."""

from __future__ import annotations

import re
from enum import Enum, auto
from types import EllipsisType

import numpy as np

from sqlrdd.builtins.formats.json_grammar import Kind
from sqlrdd.builtins.formats.json_tape import Tape
from sqlrdd.builtins.formats.json_writing import as_strings, rendered
from sqlrdd.columns.nested import Lists, null_unless, overlaid
from sqlrdd.columns.texts import Brackets, constant_texts, joined_lists
from sqlrdd.kernels.gather import take
from sqlrdd.kernels.memory import Array
from sqlrdd.kernels.vector import Vector

Path = tuple[str | int | EllipsisType, ...]
"""Keys and indexes, and `...` for `[*]`."""

_STEP = re.compile(r"\[(\*)\]|\[([0-9]{1,18})\]|\.\s*([^.\[\s][^.\[]*)|\['\s*([^'?\s][^'?]*)'\]")
_BRACKETS = Brackets("[", "]")


class _Style(Enum):
    RAW = auto()  # A string goes without its quotes.
    QUOTED = auto()
    FLAT = auto()  # An array goes without its brackets, and so do those in it.


def read_path(text: str) -> Path | None:
    """None for a path that matches nothing."""
    steps: list[str | int | EllipsisType] = []
    at = 1
    while found := _STEP.match(text, at):
        if "*" in found.groups()[2:]:
            return None
        steps.append(... if found[1] else int(found[2]) if found[2] else found[3] or found[4])
        at = found.end()
    return tuple(steps) if text.startswith("$") and at == len(text) else None


def follow(tape: Tape, roots: Array, path: Path) -> Vector:
    return null_unless(*_follow(tape, roots, path, _Style.RAW))


def _follow(tape: Tape, nodes: Array, path: Path, style: _Style) -> tuple[Vector, Array]:
    """What is written for each node, or NULL; and whether anything matched. A wildcard may write `[]` for no match."""
    while path and path[0] is not ...:
        step, path = path[0], path[1:]
        if isinstance(step, int):
            nodes, style = tape.elements(nodes, step), _Style.QUOTED if path[:1] == (...,) else style
        else:
            [nodes] = tape.members(nodes, [str(step)], first=True, skips_null=True)
    if not path:
        return _flattened(tape, nodes) if style is _Style.FLAT else _whole(tape, nodes, style)
    if path[:2] == (..., ...):
        return _each(tape, nodes, path[2:], _Style.FLAT, _BRACKETS)
    if style is _Style.QUOTED:
        return _each(tape, nodes, path[1:], style, _BRACKETS)
    items, matches = _items(tape, nodes, path[1:], _Style.QUOTED if style is _Style.RAW else style)
    lone = np.flatnonzero(matches == 1)  # One match goes without brackets.
    texts = overlaid(_joined(items, _BRACKETS), lone, take(_joined(items, None), lone))
    return null_unless(texts, matches > 0), matches > 0


def _whole(tape: Tape, nodes: Array, style: _Style) -> tuple[Vector, Array]:
    return (as_strings if style is _Style.RAW else rendered)(tape, nodes), nodes != 0


def _flattened(tape: Tape, nodes: Array) -> tuple[Vector, Array]:
    is_array = tape.kinds_of(nodes) == Kind.ARRAY
    texts, matched = _whole(tape, nodes * ~is_array, _Style.QUOTED)
    if len(rows := np.flatnonzero(is_array)):
        inner, matched[rows] = _each(tape, nodes[rows], (), _Style.FLAT, None)
        texts = overlaid(texts, rows, null_unless(inner, matched[rows]))
    return texts, matched


def _items(tape: Tape, nodes: Array, path: Path, style: _Style) -> tuple[Lists, Array]:
    """What is written for each element of each array, and how many in each matched."""
    arrays = tape.children(nodes, Kind.ARRAY)
    texts, matched = _follow(tape, arrays.elements.values, path, style)
    return arrays.holding(texts), arrays.count(matched)


def _each(tape: Tape, nodes: Array, path: Path, style: _Style, around: Brackets | None) -> tuple[Vector, Array]:
    items, matches = _items(tape, nodes, path, style)
    return _joined(items, around), matches > 0


def _joined(items: Lists, around: Brackets | None) -> Vector:
    return joined_lists(items, constant_texts(",", len(items)), around=around)
