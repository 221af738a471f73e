"""LIKE."""

from __future__ import annotations

import builtins
from functools import lru_cache

import numpy as np

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.comparison import equal
from sqlrdd.builtins.operations import Site, emitted, on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, constant
from sqlrdd.builtins.strings.sifting import holding, sifted
from sqlrdd.builtins.texts import value_at
from sqlrdd.columns.nested import both
from sqlrdd.columns.texts import padded
from sqlrdd.datatypes import BOOLEAN, STRING
from sqlrdd.errors import evaluation
from sqlrdd.kernels.gather import repeated, validity
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, BYTES, Array, Buffer, Text
from sqlrdd.kernels.utf8 import character_at
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Column, Texts, Vector
from sqlrdd.plan.expressions import Call, Expr, Literal, Mode


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _has_parts(text: Text, first: Text | None, last: Text | None, between: Texts | None = None) -> Bool:
    """Whether `text` starts with `first`, ends with `last`, and has the others in order between them."""
    code = text.code
    start = code.word(0) if first is None else first.length
    end = text.length if last is None else text.length - last.length
    matches = code.variable((start <= end) & (end <= text.length))
    for part, at in (first, code.word(0)), (last, end):
        if part is not None:
            with code.when(matches.value):
                matches.value = text.part(at, part.length) == part
    if between:
        passed, rest = code.variable(start), text.part(code.word(0), end)
        with code.loop(between.offsets.length - 1) as number, code.when(matches.value):
            passed.value = rest.find(between[number], passed.value) + between[number].length
            matches.value = passed.value <= end
    return matches.value


@emitted("like")
def has_ends(site: Site, text: Text, *ends: Text) -> Bool:
    """The options say whether a first part is among the `ends`, and whether a last one is."""
    has_first, has_last = site.call.options
    return _has_parts(text, ends[0] if has_first else None, ends[-1] if has_last else None)


@kernel
def _search_parts(code: Kernel, texts: Column, length: Word, ends: Texts | None, between: Texts) -> Buffer:
    verdicts = code.new_buffer(BOOL, length)
    first, last = (ends[code.word(at)] if ends else None for at in (0, 1))
    with code.loop(length) as row:
        verdicts[row] = _has_parts(texts[row].value, first, last, between)
    return verdicts


@on_vectors("like")
def has_parts(call: Call, length: int, texts: Vector) -> Vector:
    """The options are the texts before, between and after the `%`s."""
    first, *between, last = map(_encoded, call.options)
    ends = padded([first, last]) if first or last else None
    if not ends and len(between) == 1:
        return Vector(holding(texts, between[0]), validity(texts))
    verdicts = sifted(texts, max(between, key=len), lambda some: _search_parts(some, len(some), ends, padded(between)))
    return Vector(verdicts, validity(texts))


@lru_cache(maxsize=1024)
def _pieces(pattern: str, escape: str) -> list[list[str | None]]:
    """The characters between one `%` and the next. None stands for `_`."""
    pieces: list[list[str | None]] = [[]]
    for character in (characters := iter(pattern)):
        if character == escape:
            if (escaped := next(characters, None)) not in ("%", "_", escape):
                raise evaluation.invalid_like_pattern(pattern, escape)
            pieces[-1].append(escaped)
        elif character == "%":
            pieces.append([])
        else:
            pieces[-1].append(None if character == "_" else character)
    return pieces


def _fits(text: Text, pattern: Text, escape: Text) -> Bool:
    """On a mismatch only the last `%` takes one more character, so matching cannot take exponential time."""
    code = text.code
    at, step, retry_at, retry_step = (code.variable(code.word(0)) for _ in range(4))
    fits = code.variable(code.truth(False))
    with code.repeat() as stop_if:
        fits.value = (step.value == pattern.length) & (at.value == text.length)
        fits.value |= (retry_step.value == pattern.length) & (retry_step.value != 0)
        stop_if(fits.value)
        escaped = _escapes(pattern, step.value, escape)
        step.value += escaped.choose(escape.length, code.word(0))
        wanted, goes_on = pattern.byte_or_zero(step.value), code.variable(step.value < pattern.length)
        step.value += 1
        with code.when(is_any := ~escaped & (wanted == ord("%"))):
            retry_at.value, retry_step.value = at.value, step.value
        with code.when(~is_any):
            stop_if(at.value >= text.length)
            with code.when(is_one := ~escaped & (wanted == ord("_"))):
                at.value += character_at(text, at.value).length
            with code.when(~is_one):
                goes_on.value &= text[at.value] == wanted
                at.value += 1
        with code.when(~goes_on.value):
            stop_if(retry_step.value == 0)
            retry_at.value += character_at(text, retry_at.value).length
            with code.when(retry_step.value < pattern.length):
                following = pattern.part(retry_step.value, code.word(1))
                with code.when(~following[code.word(0)].among("%_") & ~_escapes(pattern, retry_step.value, escape)):
                    retry_at.value = text.find(following, retry_at.value)
            at.value, step.value = retry_at.value, retry_step.value
            stop_if(at.value > text.length)
    return fits.value


def _escapes(pattern: Text, offset: Word, escape: Text) -> Bool:
    code = pattern.code
    found = code.variable(pattern.byte_or_zero(offset) == escape[code.word(0)])
    with code.when(found.value, rarely=True):
        found.value = pattern.has_at(offset, escape)
    return found.value


@kernel
def _match(code: Kernel, texts: Column, length: Word, patterns: Column, escape: Buffer) -> Buffer:
    verdicts = code.new_buffer(BOOL, length)
    with code.loop(length) as row:
        verdicts[row] = _fits(texts[row].value, patterns[row].value, Text(escape, code.word(0), escape.length))
    return verdicts


@kernel
def _first_unsound(code: Kernel, patterns: Column, wanted: Buffer, marker: Buffer) -> Word:
    """The first row in whose pattern an escape is followed by something that needs none; else the number of rows."""
    escape = Text(marker, code.word(0), marker.length)
    found = code.variable(wanted.length)
    with code.loop(wanted.length) as row, code.when(wanted[row]):
        pattern, at = patterns[row].value, code.variable(code.word(0))
        with code.repeat() as stop_if:
            stop_if((place := pattern.find(escape, at.value)) > pattern.length)
            twice = pattern.has_at(after := place + escape.length, escape)
            found.value = (twice | pattern.byte_or_zero(after).among("%_")).choose(found.value, found.value.least(row))
            at.value = after + twice.choose(escape.length, code.word(0))
    first: Word = found.value
    return first


@on_vectors("like", fallible=True)
def matches(call: Call, length: int, texts: Vector, patterns: Vector) -> Vector:
    [escape], pattern, valid = call.options, call.args[1], both(validity(texts), validity(patterns))
    marker = np.frombuffer(_encoded(escape), BYTES)
    if isinstance(pattern, Literal) and pattern.value is not None:
        runs = "\0".join("".join(each or "\0" for each in piece) for piece in _pieces(pattern.value, escape))

        def test(some: Vector) -> Array:
            verdicts: Array = _match(some, len(some), repeated(patterns, len(some)), marker)
            return verdicts

        return Vector(sifted(texts, _encoded(max(runs.split("\0"), key=len)), test), valid)
    if (row := _first_unsound(patterns, np.ones(length, BOOL) if valid is None else valid, marker)) < length:
        raise evaluation.invalid_like_pattern(value_at(patterns, row), escape)
    return Vector(_match(texts, length, patterns, marker), valid)


@function("like", constants=[1, 2])
def like(rules: Rules, str: Expr, pattern: Expr, escapeChar: Expr | None = None) -> Expr:
    r"""Whether `str` matches `pattern`, in which `%` stands for any text and `_` for any one character.

    > SELECT 'sqlrdd' LIKE 's_l%', '50%' LIKE '%!%' ESCAPE '!', 'a' LIKE 'A'
    true | true | false
    """
    text, pattern = (implicitly("like", operand, STRING, rules) for operand in (str, pattern))
    escape = constant(escapeChar, "like", "escapeChar", builtins.str) if escapeChar else "\\"
    if escape is None or len(escape) != 1:
        raise evaluation.invalid_argument("like", "The escape must be one character")
    if isinstance(pattern, Literal) and pattern.value is not None:
        pieces = _pieces(pattern.value, escape)
        if not any(None in piece for piece in pieces):
            parts = [Literal("".join(filter(None, piece)), STRING) for piece in pieces]
            if len(parts) == 1:
                return Call(equal, (text, parts[0]), BOOLEAN, options=("like",))  # Unlike `=`, it pads no CHAR.
            if between := [part.value for part in parts[1:-1] if part.value]:
                return Call(has_parts, (text,), BOOLEAN, options=(parts[0].value, *between, parts[-1].value))
            anchors = bool(pieces[0]), bool(pieces[-1])
            return Call(has_ends, (text, *[part for part in parts if part.value]), BOOLEAN, options=anchors)
        return Call(matches, (text, pattern), BOOLEAN, Mode.TRY, (escape,))  # Its pattern is known to be sound.
    return Call(matches, (text, pattern), BOOLEAN, options=(escape,))


@function("ilike", constants=[1, 2])
def ilike(rules: Rules, str: Expr, pattern: Expr, escapeChar: Expr | None = None) -> Expr:
    """As `like`, whatever the case of the letters.

    > SELECT 'Été' ILIKE 'éT_'
    true
    """
    known = isinstance(pattern, Literal) and isinstance(pattern.value, builtins.str)
    lowered = (
        Literal(pattern.value.lower(), STRING)
        if isinstance(pattern, Literal) and known
        else calling("lower", rules, pattern)
    )
    return like(rules, calling("lower", rules, str), lowered, escapeChar)
