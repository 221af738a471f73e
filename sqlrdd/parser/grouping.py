"""The grammar of GROUP BY."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from sqlrdd.errors.general import unsupported
from sqlrdd.parser.reader import Reader
from sqlrdd.syntax.base import Expression
from sqlrdd.syntax.queries import GroupBy

MAX_GROUPING_SETS = 4096

Keys = tuple[Expression, ...]


def read_group_by(reader: Reader) -> GroupBy:
    """What follows GROUP BY."""
    cursor, start = reader.cursor, reader.cursor.position
    items = cursor.separated(lambda: _shorthand(reader) or (reader.expression(),))
    plain: list[Keys] = [item for item in items if isinstance(item, tuple)]
    if len(plain) == len(items):
        word = cursor.accept("WITH ROLLUP", "WITH CUBE")
        sets = _expanded(reader, word.split()[1], plain) if word else _shorthand(reader)
        return GroupBy(_flat([*plain, *(sets or ())]), tuple(sets) if sets else None, span=cursor.span(start))
    sets, factors = [()], [item if isinstance(item, list) else [item] for item in items]
    for choices in factors:
        _check_count(reader, len(sets) * len(choices))
        sets = [chosen + choice for chosen in sets for choice in choices]
    return GroupBy(_flat(map(_flat, factors)), tuple(sets), span=cursor.span(start))


def _shorthand(reader: Reader) -> list[Keys] | None:
    """The sets of ROLLUP, CUBE or GROUPING SETS, if one comes next."""
    cursor = reader.cursor
    if cursor.word() in ("ROLLUP", "CUBE") and cursor.word(1) == "(":
        word = cursor.expect("ROLLUP", "CUBE")
        groups = cursor.parenthesized(lambda: _set(reader))
        if not all(groups):
            raise cursor.error(f"{word} takes no empty list")
        return _expanded(reader, word, list(groups))
    if not cursor.accept("GROUPING SETS"):
        return None
    with reader:
        members = cursor.parenthesized(lambda: _shorthand(reader) or [_set(reader)])
    return [chosen for sets in members for chosen in sets]


def _set(reader: Reader) -> Keys:
    cursor = reader.cursor
    if cursor.accept("( )"):
        return ()
    if cursor.word() == "(" and not reader.at_query(1) and cursor.word(cursor.closing() + 1) in (",", ")"):
        return cursor.parenthesized(reader.expression)
    return (reader.expression(),)


def _expanded(reader: Reader, word: str, groups: list[Keys]) -> list[Keys]:
    if word == "ROLLUP":
        return [_flat(groups[:count]) for count in range(len(groups), -1, -1)]
    _check_count(reader, 2 ** len(groups))
    return [_flat(chosen) for chosen in itertools.product(*[(group, ()) for group in groups])]


def _flat(groups: Iterable[Keys]) -> Keys:
    return tuple(itertools.chain(*groups))


def _check_count(reader: Reader, count: int) -> None:
    if count > MAX_GROUPING_SETS:
        raise unsupported(f"A GROUP BY with more than {MAX_GROUPING_SETS} grouping sets", reader.cursor.span())
