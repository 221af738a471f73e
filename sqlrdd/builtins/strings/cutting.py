"""Measuring strings, and taking parts of them."""

from __future__ import annotations

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.operations import Site, emitted, written
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import TEXT, scalar, text_type
from sqlrdd.datatypes import BINARY, INT, STRING, DataType
from sqlrdd.errors import evaluation
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.memory import Text
from sqlrdd.kernels.utf8 import character_at, character_before, count_characters, skip_characters
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.writer import Writer
from sqlrdd.plan.expressions import Call, Expr, Literal

LONGEST = 2**31 - 1


def as_count(word: Word) -> Int:
    return Int.from_word(word).assuming(0, LONGEST)


def size_of(text: Text, type: DataType) -> Int:
    return as_count(text.length if type == BINARY else count_characters(text))


def part_of(text: Text, type: DataType, skipped: Int | None, count: Int | None) -> Text:
    """What is left of `count` characters after the first `skipped`. A negative number counts as 0."""

    def advance(start: Word, steps: Int) -> Word:
        most = steps.clamped(0, LONGEST).word
        return (start + most).least(text.length) if type == BINARY else skip_characters(text, start, most)

    start = text.code.word(0) if skipped is None else advance(text.code.word(0), skipped)
    return text.between(start, text.length if count is None else advance(start, count))


def substring_of(text: Text, type: DataType, position: Int, count: Int) -> Text:
    start = text.code.variable((position - 1).clamped(0, LONGEST).spanning(-LONGEST - 1, LONGEST))
    with text.code.when(position < 0):
        start.value = size_of(text, type) + position
    skipped = start.value.clamped(0, LONGEST)
    return part_of(text, type, skipped, start.value + count - skipped)


@scalar(TEXT, returns=INT, aliases="len char_length character_length")
@emitted()
def length(site: Site, col: Text) -> Int:
    """The number of characters, trailing spaces included.

    > SELECT length('naïve '), length(X'C3AF')
    6 | 2
    """
    return size_of(col, site.call.args[0].type)


@scalar(TEXT, returns=INT)
@emitted()
def octet_length(site: Site, col: Text) -> Int:
    """The number of bytes.

    > SELECT octet_length('naïve')
    6
    """
    return as_count(col.length)


@scalar(TEXT, returns=INT)
@emitted()
def bit_length(site: Site, col: Text) -> Int:
    """The number of bits.

    > SELECT bit_length('naïve')
    48
    """
    return (as_count(col.length) * 8).wrapped(32)


@scalar(TEXT, INT, INT, returns=TEXT, aliases="substr")
@written()
def substring(site: Site, out: Writer, str: Text, pos: Int, len: Int = LONGEST) -> None:  # type: ignore[assignment]
    """`len` characters from `pos`, or all the rest. A negative `pos` counts from the end.

    > SELECT substring('warehouse', 5), substring('warehouse', -5, 2), substring('naïve' FROM 3 FOR 1)
    house | ho | ï
    """
    out.text(substring_of(str, site.call.type, pos, len))


@scalar(TEXT, INT, returns=TEXT)
@written()
def left(site: Site, out: Writer, str: Text, len: Int) -> None:
    """The first `len` characters.

    > SELECT left('warehouse', 4), left('ab', 5)
    ware | ab
    """
    out.text(part_of(str, site.call.type, None, len))


@scalar(STRING, INT, returns=STRING)
@written()
def right(site: Site, out: Writer, str: Text, len: Int) -> None:
    """The last `len` characters.

    > SELECT right('warehouse', 5), right('ab', 5)
    house | ab
    """
    out.text(part_of(str, STRING, size_of(str, STRING) - len, None))


@written("trim")
def trimmed(site: Site, out: Writer, text: Text, unwanted: Text | None = None) -> None:
    """The options say whether to trim the start, and the end."""
    code, (at_start, at_end) = site.code, site.call.options
    start, end = code.variable(code.word(0)), code.variable(text.length)

    def stays(character: Text) -> Bool:
        if unwanted is None:
            return character[code.word(0)] != ord(" ")
        return unwanted.find(character, code.word(0)) > unwanted.length

    if at_start:
        with code.repeat() as stop_if:
            stop_if(start.value >= end.value)
            first = text.part(start.value, code.word(1)) if unwanted is None else character_at(text, start.value)
            stop_if(stays(first))
            start.value += first.length
    if at_end:
        with code.repeat() as stop_if:
            stop_if(start.value >= end.value)
            last = text.part(end.value - 1, code.word(1)) if unwanted is None else character_before(text, end.value)
            stop_if(stays(last))
            end.value -= last.length
    out.text(text.between(start.value, end.value))


def _trim(name: str, rules: Rules, first: Expr, second: Expr | None, at_start: bool, at_end: bool) -> Expr:
    operands = tuple(implicitly(name, arg, STRING, rules) for arg in ((second, first) if second else (first,)))
    return Call(trimmed, operands, STRING, options=(at_start, at_end))


@function("trim")
def trim(rules: Rules, trim: Expr, col: Expr | None = None) -> Expr:
    """A string without spaces at either end. With two arguments, `col` without any of the characters of `trim` there.

    > SELECT trim('  a b '), trim(BOTH '-+' FROM '+-a-b-')
    a b | a-b
    """
    return _trim("trim", rules, trim, col, True, True)


@function("ltrim")
def ltrim(rules: Rules, trim: Expr, col: Expr | None = None) -> Expr:
    """As `trim`, but only at the start.

    > SELECT ltrim('  a ') || '.', trim(LEADING '0' FROM '0070')
    a . | 70
    """
    return _trim("ltrim", rules, trim, col, True, False)


@function("rtrim")
def rtrim(rules: Rules, trim: Expr, col: Expr | None = None) -> Expr:
    """As `trim`, but only at the end.

    > SELECT '.' || rtrim(' a  '), trim(TRAILING '0' FROM '0070')
    . a | 007
    """
    return _trim("rtrim", rules, trim, col, False, True)


@function("btrim")
def btrim(rules: Rules, str: Expr, trim: Expr | None = None) -> Expr:
    """`str` without spaces, or without the characters of `trim`, at either end.

    > SELECT btrim(' a '), btrim('«a»', '»«')
    a | a
    """
    return _trim("btrim", rules, trim or str, trim and str, True, True)


@scalar(STRING, STRING, INT, returns=STRING)
@written()
def substring_index(site: Site, out: Writer, str: Text, delim: Text, count: Int) -> None:
    """What lies before the `count`th `delim`; for a negative `count`, what lies after that one from the end.

    > SELECT substring_index('a.b.c', '.', 2), substring_index('a.b.c', '.', -1), substring_index('a.b', '.', 5)
    a.b | c | a.b
    """
    code = site.code
    with code.when((count != 0) & (delim.length > 0)):
        found = nth_place(str, delim, count > 0, (count > 0).choose(code.word(0), str.length), abs(count).word)
        start = ((count < 0) & (found <= str.length)).choose(found + delim.length, code.word(0))
        out.text(str.between(start, (count > 0).choose(found.least(str.length), str.length)))


def nth_place(text: Text, needle: Text, forward: Bool, start: Word, count: Word) -> Word:
    """The offset of the `count`th `needle` from `start` on, or before it; past the end if there are too few.

    `needle` is not empty. Its places may overlap.
    """
    code = text.code
    found, left = code.variable(start - forward.word), code.variable(count)
    with code.repeat() as stop_if:
        with code.when(forward):
            found.value = text.find(needle, found.value + 1)
        with code.when(~forward):
            found.value = text.find_last(needle, found.value)
        left.value -= 1
        stop_if((left.value == 0) | (found.value > text.length))
    return found.value


@scalar(STRING, STRING, INT, returns=STRING, always_raises=True)
@written(fallible=True)
def split_part(site: Site, out: Writer, src: Text, delimiter: Text, partNum: Int) -> None:
    """One of the parts between delimiters, counted from the end if negative. Empty if there are too few.

    > SELECT split_part('a, b, c', ', ', 2), split_part('a,b,c', ',', -1), length(split_part('a,b', ',', 3))
    b | c | 0
    """
    code = site.code
    site.fail_if(partNum == 0, evaluation.part_zero)

    def walk(parts: Word) -> tuple[Word, Text]:
        """How many parts were passed, at most `parts`, and the last of them."""
        start, end, passed = (code.variable(code.word(0)) for _ in range(3))
        with code.repeat() as stop_if:
            end.value = src.length + 1
            with code.when(delimiter.length > 0):
                end.value = src.find(delimiter, start.value)
            passed.value += 1
            stop_if((passed.value == parts) | (end.value > src.length))
            start.value = end.value + delimiter.length
        return passed.value, src.between(start.value, end.value.least(src.length))

    wanted = code.variable(partNum.word)
    with code.when(partNum < 0):
        wanted.value += walk(code.word(0))[0] + 1
    passed, part = walk(wanted.value)
    with code.when(passed == wanted.value):
        out.text(part)


@written("overlay")
def overlaid(site: Site, out: Writer, text: Text, replacement: Text, position: Int, count: Int) -> None:
    type, most = site.call.type, Int.constant(site.code, LONGEST)
    out.text(part_of(text, type, None, position - 1))
    out.text(replacement)
    out.text(
        substring_of(
            text,
            type,
            (position + (count >= 0).choose(count, size_of(replacement, type))).clamped(-LONGEST, LONGEST),
            most,
        )
    )


@function("overlay")
def overlay(rules: Rules, src: Expr, replace: Expr, pos: Expr, len: Expr | None = None) -> Expr:
    """`src` with `replace` in place of `len` characters from `pos`; by default, as many as `replace` has.

    > SELECT overlay('2024-01-31' PLACING '12' FROM 6), overlay('ac', 'b', 2, 0)
    2024-12-31 | abc
    """
    if {src.type, replace.type} == {STRING, BINARY}:
        raise evaluation.types_differ("overlay", [src.type.sql, replace.type.sql])
    type = text_type([src, replace])
    typed = zip((src, replace, pos, len or Literal(-1, INT)), (type, type, INT, INT), strict=True)
    return Call(overlaid, tuple(implicitly("overlay", arg, wanted, rules) for arg, wanted in typed), type)
