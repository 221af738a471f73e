"""The functions with a regular expression.

Each is defined for one row by Python's engine. Kernels take a large batch, if the pattern suits an automaton.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, constant_number
from sqlrdd.builtins.strings.sifting import holding, sifted
from sqlrdd.builtins.texts import by_distinct_text, encoded, is_well_formed
from sqlrdd.columns.nested import Lists, null_unless, present
from sqlrdd.columns.python import map_values
from sqlrdd.columns.texts import character_counts
from sqlrdd.datatypes import BOOLEAN, INT, STRING, Array, DataType
from sqlrdd.errors import PySparkException, evaluation
from sqlrdd.kernels.gather import take_all, validity
from sqlrdd.kernels.memory import BOOL, INT32
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr, Literal, Mode
from sqlrdd.plan.lambdas import let
from sqlrdd.plan.operation import Operation

if TYPE_CHECKING:
    from sqlrdd.builtins.regex.matching import Matches
    from sqlrdd.builtins.regex.translation import Regex

_WORTH_TABLES = 256  # Rows.
_ALL = 1 << 62
_ZERO, _ONE, _NO_LIMIT = (Literal(number, INT) for number in (0, 1, -1))


def _regex(pattern: str) -> Regex:
    from sqlrdd.builtins.regex.translation import regex_of

    return regex_of(pattern)


def _run(
    call: Call, vectors: tuple[Vector, ...], one_row: Callable[..., Any], batch: Callable[..., Vector | None]
) -> Vector:
    """Both get the text, the regex and the other arguments. `batch` need not mind NULLs, and may decline with None."""
    types, constants = (
        [arg.type for arg in call.args],
        [arg.value if isinstance(arg, Literal) else None for arg in call.args],
    )

    def by_rows(*some: Vector) -> Vector:
        return map_values(lambda text, pattern, *rest: one_row(text, _regex(pattern), *rest), some, types, call.type)

    def with_pattern(pattern: str | None, texts: Vector, *rest: Vector) -> Vector:
        if pattern is not None and len(texts) >= _WORTH_TABLES and present(texts).any():
            regex = _regex(pattern)
            suits = regex.literal or (regex.automaton and is_well_formed(texts))
            if suits and (result := batch(texts, regex, *constants[2:])) is not None:
                return null_unless(result, validity(texts))
        return by_rows(texts, *rest)

    if None in constants[2:]:
        return by_rows(*vectors)
    if isinstance(call.args[1], Literal):
        return with_pattern(constants[1], *vectors)
    if not 0 < _WORTH_TABLES * len(encoded(vectors[1])[0]) <= len(vectors[0]):
        return by_rows(*vectors)
    return by_distinct_text(
        vectors[1], lambda pattern, rows: with_pattern(pattern, *take_all(vectors, rows)), call.type
    )


def _matches(
    texts: Vector, regex: Regex, groups: Sequence[int] = (), most: int = _ALL, **bounds: int
) -> Matches | None:
    from sqlrdd.builtins.regex.matching import find_matches

    if not all(0 <= group <= regex.compiled.groups for group in groups):
        return None  # An error, but only if some row matches.
    if regex.literal:
        return find_matches(texts, regex.literal.encode(), groups, most, **bounds)
    assert regex.automaton
    return None if regex.automaton.steps is None else find_matches(texts, regex.automaton, groups, most, **bounds)


def _bind(operation: Operation, returns: DataType, rules: Rules, *args: tuple[Expr, DataType]) -> Expr:
    typed = tuple(implicitly(operation.name, arg, type, rules) for arg, type in args)
    certain = operation is found and isinstance(typed[1], Literal) and _is_well_formed(typed[1].value)
    return Call(operation, typed, returns, Mode.TRY if certain else Mode.ANSI)


def _is_well_formed(pattern: str | None) -> bool:
    """A test that cannot fail may be moved, and fused with others."""
    try:
        return bool(_regex(pattern or ""))
    except PySparkException:
        return False


@on_vectors("rlike", fallible=True)
def found(call: Call, length: int, *vectors: Vector) -> Vector:
    def batch(texts: Vector, regex: Regex) -> Vector:
        from sqlrdd.builtins.regex.matching import has_match

        if regex.literal:
            return Vector(holding(texts, regex.literal.encode()))
        automaton = regex.automaton
        assert automaton
        return Vector(sifted(texts, regex.required.encode(), lambda some: has_match(some, automaton)))

    return _run(call, vectors, lambda text, regex: bool(regex.compiled.search(text)), batch)


@function("rlike", "regexp", "regexp_like")
def rlike(rules: Rules, str: Expr, regexp: Expr) -> Expr:
    r"""Whether the regular expression matches anywhere in `str`.

    > SELECT 'room 101' RLIKE r'\d{3}$', regexp_like('Cat', '^(?i)c[a-z&&[^b]]'), 'ab' RLIKE 'a(?!b)'
    true | true | false
    """
    return _bind(found, BOOLEAN, rules, (str, STRING), (regexp, STRING))


def _group(match: re.Match[str], number: int) -> str:
    if not 0 <= number <= match.re.groups:
        raise evaluation.no_such_group(number, match.re.groups)
    return match[number] or ""


@on_vectors("regexp_extract", fallible=True)
def extracted(call: Call, length: int, *vectors: Vector) -> Vector:
    def one_row(text: str, regex: Regex, number: int) -> str:
        return _group(match, number) if (match := regex.compiled.search(text)) else ""

    def batch(texts: Vector, regex: Regex, number: int) -> Vector | None:
        return (matches := _matches(texts, regex, [number], most=1)) and matches.part(1, matches.offsets[:-1])

    return _run(call, vectors, one_row, batch)


@function("regexp_extract")
def regexp_extract(rules: Rules, str: Expr, pattern: Expr, idx: Expr = _ONE) -> Expr:
    r"""Group `idx` of the first match: by default group 1, and for 0 all of it. Empty if nothing matches.

    > SELECT regexp_extract('size=12kb', r'(\d+)(\w+)', 2), length(regexp_extract('none', r'(\d+)'))
    kb | 0
    """
    return _bind(extracted, STRING, rules, (str, STRING), (pattern, STRING), (idx, INT))


@function("regexp_substr")
def regexp_substr(rules: Rules, str: Expr, regexp: Expr) -> Expr:
    r"""The first match; NULL if there is none, or it is empty.

    > SELECT regexp_substr('size=12kb', r'\d+'), regexp_substr('none', r'\d+')
    12 | NULL
    """
    return let(
        [regexp_extract(rules, str, regexp, _ZERO)], lambda text: calling("nullif", rules, text, Literal("", STRING))
    )


@on_vectors("regexp_extract_all", fallible=True)
def all_extracted(call: Call, length: int, *vectors: Vector) -> Vector:
    def batch(texts: Vector, regex: Regex, number: int) -> Vector | None:
        if not (matches := _matches(texts, regex, [number])):
            return None
        is_match = np.ones(len(matches.records), BOOL)
        is_match[matches.offsets[1:] - 1] = False
        offsets = matches.offsets - np.arange(len(matches.offsets))
        return Lists(offsets, matches.part(1, np.flatnonzero(is_match))).vector(call.type)

    return _run(call, vectors, lambda text, regex, number: tuple(_group(m, number) for m in regex.matches(text)), batch)


@function("regexp_extract_all")
def regexp_extract_all(rules: Rules, str: Expr, regexp: Expr, idx: Expr = _ONE) -> Expr:
    r"""Group `idx` of every match.

    > SELECT regexp_extract_all('a=1, b=22', r'(\w)=(\d+)', 2)
    [1, 22]
    """
    return _bind(all_extracted, Array(STRING), rules, (str, STRING), (regexp, STRING), (idx, INT))


@on_vectors("regexp_count", fallible=True)
def counted(call: Call, length: int, *vectors: Vector) -> Vector:
    def batch(texts: Vector, regex: Regex) -> Vector | None:
        return (matches := _matches(texts, regex)) and Vector(matches.counts.astype(INT32))

    return _run(call, vectors, lambda text, regex: sum(1 for _ in regex.matches(text)), batch)


@function("regexp_count")
def regexp_count(rules: Rules, str: Expr, regexp: Expr) -> Expr:
    """How many matches there are.

    > SELECT regexp_count('banana', 'an|b')
    3
    """
    return _bind(counted, INT, rules, (str, STRING), (regexp, STRING))


@on_vectors("regexp_instr", fallible=True)
def located(call: Call, length: int, *vectors: Vector) -> Vector:
    def one_row(text: str, regex: Regex, unused: int) -> int:
        match = regex.compiled.search(text)
        return match.start() + 1 if match else 0

    def batch(texts: Vector, regex: Regex, unused: int) -> Vector | None:
        if not (matches := _matches(texts, regex, most=1)):
            return None
        return Vector((character_counts(matches.part(0, matches.offsets[:-1])) + 1) * (matches.counts > 0))

    return _run(call, vectors, one_row, batch)


@function("regexp_instr")
def regexp_instr(rules: Rules, str: Expr, regexp: Expr, idx: Expr = _ZERO) -> Expr:
    r"""Where the first match starts; 0 if there is none. As in Spark, `idx` makes no difference.

    > SELECT regexp_instr('size=12kb', r'\d')
    6
    """
    return _bind(located, INT, rules, (str, STRING), (regexp, STRING), (idx, INT))


@lru_cache(maxsize=1024)
def _template(replacement: str, regex: Regex) -> list[str | int] | None:
    """The texts and the numbers of groups in a replacement; None if it is malformed."""
    parts: list[str | int] = []
    for escaped, digits, name, plain, stray in re.findall(
        r"(?s)\\(.)|\$([0-9]+)|\$\{(\w+)\}|([^\\$]+)|(.)", replacement
    ):
        size = 1
        while size < len(digits) and int(digits[: size + 1]) <= regex.compiled.groups:
            size += 1
        if stray or (name and name not in regex.group_names) or int(digits[:size] or 0) > regex.compiled.groups:
            return None
        parts += [int(digits[:size]), digits[size:]] if digits else [regex.group_names.get(name, escaped + plain)]
    return parts


@on_vectors("regexp_replace", fallible=True)
def replaced(call: Call, length: int, *vectors: Vector) -> Vector:
    def one_row(text: str, regex: Regex, replacement: str, position: int) -> str:
        if position > max(len(text), 1):
            return text
        pieces, rest, end = [text[: position - 1]], text[position - 1 :], 0
        for match in regex.matches(rest):
            if (template := _template(replacement, regex)) is None:
                raise evaluation.invalid_replacement(replacement)
            pieces += (
                rest[end : match.start()],
                *[part if isinstance(part, str) else match[part] or "" for part in template],
            )
            end = match.end()
        return "".join(pieces) + rest[end:]

    def batch(texts: Vector, regex: Regex, replacement: str, position: int) -> Vector | None:
        if (template := _template(replacement, regex)) is None or position != 1:
            return None
        matches = _matches(texts, regex, [part for part in template if isinstance(part, int)])
        return matches and matches.replaced(template)

    return _run(call, vectors, one_row, batch)


@function("regexp_replace", constants=[3])
def regexp_replace(rules: Rules, string: Expr, pattern: Expr, replacement: Expr, position: Expr = _ONE) -> Expr:
    r"""Every match from `position` on is replaced. In `replacement`, `$1` and `${name}` stand for groups.

    > SELECT regexp_replace('31.01.2024', r'(\d+)\.(\d+)\.(\d+)', '$3-$2-$1'), regexp_replace('aaa', 'a', 'b', 2)
    2024-01-31 | abb
    """
    if (start := constant_number(position, "regexp_replace", "position", rules)) is not None and start < 1:
        raise evaluation.invalid_constant("regexp_replace", "The position must be positive")
    return _bind(replaced, STRING, rules, (string, STRING), (pattern, STRING), (replacement, STRING), (position, INT))


@on_vectors("split", fallible=True)
def parts(call: Call, length: int, *vectors: Vector) -> Vector:
    def one_row(text: str, regex: Regex, limit: int) -> tuple[str, ...]:
        last = len(text) if regex.literal == "" else None
        cuts = (match.span() for match in regex.matches(text) if match.end() not in (0, last))
        edges = [0, *[edge for cut in islice(cuts, limit - 1 if limit > 0 else None) for edge in cut], len(text)]
        return tuple(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))

    def batch(texts: Vector, regex: Regex, limit: int) -> Vector | None:
        most = limit - 1 if limit > 0 else _ALL
        matches = _matches(texts, regex, most=most, least_end=1, spare=int(regex.literal == ""))
        return matches and Lists(matches.offsets, matches.part(0)).vector(call.type)

    return _run(call, vectors, one_row, batch)


@function("split")
def split(rules: Rules, str: Expr, pattern: Expr, limit: Expr = _NO_LIMIT) -> Expr:
    """The parts between the matches. If `limit` is positive, there are at most that many, and the last has the rest.

    > SELECT split('a, b,c', ', ?'), split('a:b:c', ':', 2), split('abc', '')
    [a, b, c] | [a, b:c] | [a, b, c]
    """
    return _bind(parts, Array(STRING), rules, (str, STRING), (pattern, STRING), (limit, INT))
