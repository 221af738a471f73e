"""Measuring, cutting and joining strings. Positions count characters, from 1; in BINARY values, bytes."""

from __future__ import annotations

from typing import Any

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.operations import Site, emitted, written
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.datatypes import BINARY, INT, STRING, DataType
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.memory import Text
from sqlrdd.kernels.utf8 import count_characters, skip_characters
from sqlrdd.kernels.writer import Writer
from sqlrdd.plan.expressions import Call, Expr, Literal

LONGEST = 2**31 - 1


def text_or_bytes(name: str, col: Expr, rules: Rules) -> Expr:
    return col if col.type == BINARY else implicitly(name, col, STRING, rules)


def size_of(text: Text, type: DataType) -> Int:
    return Int.from_word(text.length if type == BINARY else count_characters(text)).assuming(0, LONGEST)


def part_of(text: Text, type: DataType, skipped: Int, count: Int) -> Text:
    """What is left of `count` characters after the first `skipped`. Neither may be negative."""

    def advance(start: Any, steps: Int) -> Any:
        if type != BINARY:
            return skip_characters(text, start, steps.word)
        return (steps.word < text.length - start).choose(start + steps.word, text.length)

    start = advance(text.code.word(0), skipped)
    return text.part(start, advance(start, count) - start)


@emitted("length")
def measure(site: Site, text: Text) -> Int:
    return size_of(text, site.call.args[0].type)


@function("length", "len", "char_length", "character_length")
def length(rules: Rules, col: Expr) -> Expr:
    """The number of characters, trailing spaces included.

    > SELECT length('naïve '), length(X'C3AF')
    6 | 2
    """
    return Call(measure, (text_or_bytes("length", col, rules),), INT)


@written("substring")
def cut(site: Site, out: Writer, text: Text, position: Int, count: Int) -> None:
    code, type = site.code, site.call.type
    start = code.variable((position - 1).clamped(0, LONGEST).spanning(-LONGEST - 1, LONGEST))
    with code.when(position < 0):
        start.value = size_of(text, type) + position
    skipped = start.value.clamped(0, LONGEST)
    out.text(part_of(text, type, skipped, (start.value + count - skipped).clamped(0, LONGEST)))


@function("substring", "substr")
def substring(rules: Rules, str: Expr, pos: Expr, len: Expr | None = None) -> Expr:
    """`len` characters from `pos`, or all the rest. A negative `pos` counts from the end.

    > SELECT substring('warehouse', 5), substring('warehouse', -5, 2), substring('naïve' FROM 3 FOR 1)
    house | ho | ï
    """
    text = text_or_bytes("substring", str, rules)
    numbers = [implicitly("substring", number, INT, rules) for number in (pos, len or Literal(LONGEST, INT))]
    return Call(cut, (text, *numbers), text.type)


@written("concat")
def joined(site: Site, out: Writer, *texts: Text) -> None:
    for text in texts:
        out.text(text)


@function("concat", "||")
def concat(rules: Rules, *cols: Expr) -> Expr:
    """The arguments one after another; NULL if any is.

    > SELECT concat('a', 1, 'b'), 'a' || NULL
    a1b | NULL
    """
    type = BINARY if cols and all(col.type == BINARY for col in cols) else STRING
    return Call(joined, tuple(implicitly("concat", col, type, rules) for col in cols), type)
