"""LIKE."""

from __future__ import annotations

import builtins
import re
from contextlib import suppress
from functools import lru_cache

import pyarrow as pa

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.comparison import equal
from sqlrdd.builtins.operations import Site, emitted, on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, constant
from sqlrdd.columns.arrow import from_arrow, to_arrow
from sqlrdd.columns.python import map_values
from sqlrdd.datatypes import BOOLEAN, STRING
from sqlrdd.errors import evaluation
from sqlrdd.kernels.memory import Text
from sqlrdd.kernels.values import Bool
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr, Literal, Mode

_WORTH_RE2 = 256  # Rows.


@emitted("like")
def has_parts(site: Site, text: Text, *parts: Text) -> Bool:
    """Whether `text` starts with the first part, ends with the last, and has the non-empty others between, in order.

    The options say whether there is such a first part, and such a last one.
    """
    code, (anchored_start, anchored_end) = site.code, site.call.options
    matches, start = code.variable(code.truth(True)), code.variable(code.word(0))
    for index, part in enumerate(parts):
        matches.value &= start.value + part.length <= text.length
        with code.when(matches.value):
            if index == 0 and anchored_start:
                matches.value = text.part(code.word(0), part.length) == part
                start.value = part.length
            elif index == len(parts) - 1 and anchored_end:
                matches.value = text.part(text.length - part.length, part.length) == part
            else:
                start.value = text.find(part, start.value) + part.length
                matches.value = start.value <= text.length
    return matches.value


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


@lru_cache(maxsize=1024)
def _as_regex(pattern: str, escape: str) -> re.Pattern[str]:
    """Each piece takes the first place that it fits and never gives it up, so matching cannot take exponential time."""
    first, *others = ("".join(re.escape(c) if c else "." for c in piece) for piece in _pieces(pattern, escape))
    return re.compile(
        first + "".join(f"(?>.*?{piece})" for piece in others[:-1]) + "".join(f".*{piece}" for piece in others[-1:]),
        re.DOTALL,
    )


@on_vectors("like", fallible=True)
def matches(call: Call, length: int, texts: Vector, patterns: Vector) -> Vector:
    [escape], pattern = call.options, call.args[1]
    if length >= _WORTH_RE2 and isinstance(pattern, Literal) and pattern.value is not None:
        import pyarrow.compute as pc

        pieces = (
            "".join(f"\\x{{{ord(c):x}}}" if c else "." for c in piece) for piece in _pieces(pattern.value, escape)
        )
        with suppress(pa.ArrowInvalid):  # The pattern is too large for RE2, or a text is not UTF-8.
            (array := to_arrow(texts, STRING)).validate(full=True)
            return from_arrow(pc.match_substring_regex(array, f"(?s)^{'.*'.join(pieces)}\\z"), BOOLEAN)
    return map_values(
        lambda text, pattern: bool(_as_regex(pattern, escape).fullmatch(text)), [texts, patterns], [STRING] * 2, BOOLEAN
    )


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
            anchors = bool(pieces[0]), bool(pieces[-1])
            return Call(has_parts, (text, *[part for part in parts if part.value]), BOOLEAN, options=anchors)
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
