"""Changing and examining single characters."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.operations import Site, emitted, on_vectors, written
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import constant, scalar, setting
from sqlrdd.builtins.texts import changed_together, is_ascii, is_well_formed, packed
from sqlrdd.columns.nested import overlaid
from sqlrdd.columns.texts import character_counts, sizes_of
from sqlrdd.datatypes import BOOLEAN, INT, NULL, STRING
from sqlrdd.errors import evaluation
from sqlrdd.kernels.gather import take
from sqlrdd.kernels.integers import Int
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, BYTES, INT32, Array, Buffer, Text
from sqlrdd.kernels.utf8 import CASELESS_FROM, character_at, code_point, each_beyond_ascii
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Strings, Texts, Vector
from sqlrdd.kernels.writer import Writer
from sqlrdd.plan.expressions import Call, Expr, Literal

_WORTH_A_TABLE = 4096  # Rows.
_CASE_BIT = np.uint8(0x20)
_UPPER, _LOWER, _DIGIT, _KEPT = (Literal(mark, STRING) for mark in ("X", "x", "n", None))
_SOUNDS = b"01230127022455012623017202"  # Of A to Z. A vowel is 0, and 7 is a letter that does not even separate.


def _is_letter(data: Array, first: str) -> Array:
    """Which bytes lie in the alphabet that starts with `first`."""
    found: Array = data - np.uint8(ord(first)) < 26
    return found


@kernel
def _flip_alphabet(code: Kernel, data: Buffer, first: Word) -> Buffer:
    flipped = code.new_buffer(BYTES, data.length)
    with code.loop(data.length) as at:
        flipped[at] = data[at] ^ ((data[at] - first) & 0xFF < 26).word << 5
    return flipped


@cache
def _partners(change: Callable[[str], str]) -> Array:
    """What each character below U+10000 becomes; 0 unless that is always one character of as many bytes."""
    partners = np.arange(0x10000, dtype=np.uint16)
    for point in range(0x80, len(partners)):
        if (changed := change(character := chr(point))) != character:
            is_simple = len(changed) == 1 and len(changed.encode()) == len(character.encode()) and character != "Σ"
            partners[point] = ord(changed) if is_simple else 0
    return partners


@kernel
def _change_others(code: Kernel, texts: Texts, partners: Buffer, changed: Buffer, hard: Buffer) -> None:
    """Overwrites the characters beyond ASCII, and marks the rows in which that is not enough."""
    with code.loop(hard.length) as row, each_beyond_ascii(texts[row]) as character:
        point, size = code_point(character), character.length
        partner = partners[point & 0xFFFF]
        hard[row] |= (size < 4).choose(partner == 0, point < CASELESS_FROM)
        with code.when((size < 4) & (partner != point)):
            changed[character.start] = (size == 2).choose(partner >> 6 | 0xC0, partner >> 12 | 0xE0)
            with code.loop(size - 1) as place:
                changed[character.start + size - place - 1] = partner >> place * 6 & 0x3F | 0x80


def _recased(texts: Vector, first: str, change: Callable[[str], str]) -> Vector:
    """`change` flips the case of the alphabet that starts with `first`. Kernels do all that keeps a string's size."""
    offsets, data = (texts := packed(texts)).values.parts()
    changed, hard = _flip_alphabet(data, ord(first)), np.zeros(len(texts), BOOL)
    if not is_ascii(texts):
        if len(texts) < _WORTH_A_TABLE or not is_well_formed(texts):
            return changed_together(change, texts)
        _change_others(texts.values, _partners(change), changed, hard)
    return _amended(Vector(Strings(offsets, changed), texts.valid), hard, texts, change)


def _amended(result: Vector, hard: Array, texts: Vector, change: Callable[[str], str]) -> Vector:
    """`result`, with `change` of the texts in the `hard` rows."""
    rows = np.flatnonzero(hard).astype(INT32)
    return overlaid(result, rows, changed_together(change, take(texts, rows))) if len(rows) else result


@scalar(STRING, returns=STRING, aliases="ucase")
@on_vectors()
def upper(call: Call, length: int, col: Vector) -> Vector:
    """In capitals.

    > SELECT upper('sql'), upper('straße')
    SQL | STRASSE
    """
    return _recased(col, "a", str.upper)


@scalar(STRING, returns=STRING, aliases="lcase")
@on_vectors()
def lower(call: Call, length: int, col: Vector) -> Vector:
    """In small letters.

    > SELECT lower('SQL'), lower('ÉTÉ')
    sql | été
    """
    return _recased(col, "A", str.lower)


@scalar(STRING, returns=STRING)
@on_vectors()
def initcap(call: Call, length: int, col: Vector) -> Vector:
    """In small letters, but for the first of the string and each after a space.

    > SELECT initcap('new YORK'), initcap('émile zola-roy')
    New York | Émile Zola-roy
    """
    offsets, data = (col := packed(col)).values.parts()
    first = np.append(True, data == ord(" "))
    first[offsets] = True
    flipped = _is_letter(data, "a") & first[:-1] | _is_letter(data, "A") & ~first[:-1]
    result = Vector(Strings(offsets, data ^ flipped.view(BYTES) * _CASE_BIT), col.valid)
    if is_ascii(col):
        return result
    words = re.compile("[^ \0]+" if data.all() else "[^ ]+")
    hard = character_counts(col) != sizes_of(col)
    return _amended(result, hard, col, lambda text: words.sub(lambda word: word[0].capitalize(), text))


@on_vectors("translate")
def translated(call: Call, length: int, texts: Vector) -> Vector:
    matching, replacements = call.options
    table = {ord(old): replacements[at : at + 1].strip("\0") or None for at, old in [*enumerate(matching)][::-1]}
    return changed_together(lambda text: text.translate(table), texts)


@function("translate", settings=[1, 2])
def translate(rules: Rules, srcCol: Expr, matching: Expr, replace: Expr) -> Expr:
    """Each character of `matching` becomes the one at its position in `replace`, or goes if there is none.

    > SELECT translate('1.234,5', ',.', '.'), translate('été', 'é', 'e')
    1234.5 | ete
    """
    text, options = implicitly("translate", srcCol, STRING, rules), (setting(matching), setting(replace))
    return Literal(None, STRING) if None in options else Call(translated, (text,), STRING, options=options)


class _Masks(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __init__(
        self, upper: str | None, lower: str | None, digit: str | None, other: str | None, keeps_nul: bool
    ) -> None:
        super().__init__({0: "\0"} if keeps_nul else {})
        self._marks, self._other = {"Lu": upper, "Ll": lower, "Nd": digit}, other

    def __missing__(self, point: int) -> str:
        mark = self._marks.get(unicodedata.category(chr(point)), self._other)
        return self.setdefault(point, mark or chr(point))


_masks = lru_cache(maxsize=64)(_Masks)


@on_vectors("mask")
def masked(call: Call, length: int, texts: Vector) -> Vector:
    table = _masks(*call.options, keeps_nul=bool(packed(texts).values.data.all()))
    return changed_together(lambda text: text.translate(table), texts)


@function("mask", constants=[1, 2, 3, 4])
def mask(
    rules: Rules,
    col: Expr,
    upperChar: Expr = _UPPER,
    lowerChar: Expr = _LOWER,
    digitChar: Expr = _DIGIT,
    otherChar: Expr = _KEPT,
) -> Expr:
    """Hides capitals, small letters, digits and the rest: by default as X, x, n and themselves. NULL keeps a kind.

    > SELECT mask('Ab-12'), mask('Ab-12', NULL, '*', '0', '_')
    Xx-nn | A*_00
    """
    if col.type not in (STRING, NULL):
        raise evaluation.wrong_argument_type("mask", STRING.sql, col.type.sql)
    given = {"upperChar": upperChar, "lowerChar": lowerChar, "digitChar": digitChar, "otherChar": otherChar}
    marks = tuple(constant(mark, "mask", name, str) for name, mark in given.items())
    if any(mark is not None and len(mark) != 1 for mark in marks):
        raise evaluation.invalid_constant("mask", "A mask is one character", "DATATYPE_MISMATCH.INPUT_SIZE_NOT_ONE")
    return Call(masked, (implicitly("mask", col, STRING, rules),), STRING, options=marks)


@scalar(STRING, returns=INT)
@emitted()
def ascii(site: Site, col: Text) -> Int:
    """The code point of the first character; 0 if there is none.

    > SELECT ascii('abc'), ascii('€'), ascii('')
    97 | 8364 | 0
    """
    point = site.code.variable(site.code.word(0))
    with site.code.when(col.length > 0):
        point.value = code_point(character_at(col, site.code.word(0)))
    return Int.from_word(point.value).wrapped(32)


@scalar(STRING, returns=STRING)
@written()
def soundex(site: Site, out: Writer, col: Text) -> None:
    """A code that English names share if they sound alike. A string that starts with no letter stays as it is.

    > SELECT soundex('Robert'), soundex('rupert'), soundex('Lee'), soundex('42')
    R163 | R163 | L000 | 42
    """
    code, sounds = site.code, Text.constant(site.code, _SOUNDS)
    first = col.byte_or_zero(code.word(0)) & ~0x20
    with code.when(~first.within("A", "Z")):
        out.text(col)
    with code.when(first.within("A", "Z")):
        out.byte(first)
        last, lacking = code.variable(sounds[first - ord("A")]), code.variable(code.word(3))
        with code.loop(col.length - 1) as offset:
            sound = sounds.byte_or_zero((col[offset + 1] & ~0x20) - ord("A"))
            with code.when(sound.within("1", "6") & (sound != last.value) & (lacking.value > 0)):
                out.byte(sound)
                lacking.value -= 1
            last.value = (sound == ord("7")).choose(last.value, sound)
        with code.loop(lacking.value):
            out.literal("0")


@scalar(STRING, returns=BOOLEAN)
@emitted()
def luhn_check(site: Site, col: Text) -> Bool:
    """Whether a string of digits ends in its Luhn check digit, as card numbers do.

    > SELECT luhn_check('4242424242424242'), luhn_check('4242424242424243'), luhn_check('42 42')
    true | false | false
    """
    code = site.code
    total, digits_only = code.variable(code.word(0)), code.variable(col.length > 0)
    with code.loop(col.length) as place:
        digit = col[col.length - place - 1] - ord("0")
        digits_only.value &= digit < 10
        total.value += (place & 1 == 0).choose(digit, digit * 2 - (digit > 4).word * 9)
    return digits_only.value & (Int.from_word(total.value) % 10 == 0)
