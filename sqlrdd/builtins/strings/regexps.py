"""The functions with a regular expression.

Each is defined for one row by Python's engine. RE2 takes a large batch where it is sure to give the same.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from sqlrdd.builtins.casts import implicitly
from sqlrdd.builtins.operations import on_vectors
from sqlrdd.builtins.registry import Rules, function
from sqlrdd.builtins.signatures import calling, constant_number
from sqlrdd.builtins.texts import is_ascii, packed
from sqlrdd.columns.arrow import from_arrow, to_arrow
from sqlrdd.columns.nested import null_unless
from sqlrdd.columns.python import map_values
from sqlrdd.datatypes import BOOLEAN, INT, STRING, Array, DataType
from sqlrdd.errors import PySparkException, evaluation
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call, Expr, Literal, Mode
from sqlrdd.plan.lambdas import let
from sqlrdd.plan.operation import Operation

if TYPE_CHECKING:
    from sqlrdd.builtins.regex.translation import Regex

_WORTH_RE2 = 256  # Rows.
_ZERO, _ONE, _NO_LIMIT = (Literal(number, INT) for number in (0, 1, -1))


def _regex(pattern: str) -> Regex:
    from sqlrdd.builtins.regex.translation import regex_of

    return regex_of(pattern)


def _run(
    call: Call, vectors: tuple[Vector, ...], one_row: Callable[..., Any], batch: Callable[..., Any] | None
) -> Vector:
    """Both get the text, the regex and the other arguments; `batch` gets Arrow's functions first, and may give None."""
    constants = [arg.value if isinstance(arg, Literal) else None for arg in call.args[1:]]
    if (
        batch
        and len(vectors[0]) >= _WORTH_RE2
        and None not in constants
        and (regex := _regex(constants[0] or "")).suits_re2
    ):
        import pyarrow.compute as pc

        texts = packed(vectors[0])
        if not regex.needs_simple_text or (is_ascii(texts) and texts.values.data.min(initial=0xFF) > ord("\r")):
            try:
                (array := to_arrow(texts, STRING)).validate(full=True)
                if (result := batch(pc, array, regex, *constants[1:])) is not None:
                    return null_unless(from_arrow(result, call.type), texts.valid)
            except pa.ArrowInvalid:
                pass  # The pattern is too large for RE2, or a text is not UTF-8.

    def compute(text: str, pattern: str, *others: Any) -> Any:
        return one_row(text, _regex(pattern), *others)

    return map_values(compute, vectors, [arg.type for arg in call.args], call.type)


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
    return _run(
        call,
        vectors,
        lambda text, regex: bool(regex.compiled.search(text)),
        lambda pc, texts, regex: pc.match_substring_regex(texts, regex.for_re2()),
    )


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

    def batch(pc: Any, texts: Any, regex: Regex, number: int) -> Any:
        return pc.extract_regex(texts, regex.for_re2(number)).field(0) if 0 <= number <= regex.compiled.groups else None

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
    def batch(pc: Any, texts: Any, regex: Regex, number: int) -> Any:
        """Each group is put between NUL characters, so that it is every other part between those."""
        if (
            regex.may_match_nothing
            or not 0 <= number <= min(regex.compiled.groups, 9)
            or not packed(vectors[0]).values.data.all()
        ):
            return None
        marked = pc.split_pattern(pc.replace_substring_regex(texts, regex.for_re2(), f"\0\\{number}\0"), "\0")
        return pc.list_slice(marked, 1, step=2)

    return _run(call, vectors, lambda text, regex, number: tuple(_group(m, number) for m in regex.matches(text)), batch)


@function("regexp_extract_all")
def regexp_extract_all(rules: Rules, str: Expr, regexp: Expr, idx: Expr = _ONE) -> Expr:
    r"""Group `idx` of every match.

    > SELECT regexp_extract_all('a=1, b=22', r'(\w)=(\d+)', 2)
    [1, 22]
    """
    return _bind(all_extracted, Array(STRING), rules, (str, STRING), (regexp, STRING), (idx, INT))


def _cuts_cleanly(regex: Regex) -> bool:
    """Whether what follows a match can be searched as a text of its own."""
    return not (regex.anchored or regex.may_match_nothing)


@on_vectors("regexp_count", fallible=True)
def counted(call: Call, length: int, *vectors: Vector) -> Vector:
    return _run(
        call,
        vectors,
        lambda text, regex: sum(1 for _ in regex.matches(text)),
        lambda pc, texts, regex: pc.count_substring_regex(texts, regex.for_re2()) if _cuts_cleanly(regex) else None,
    )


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

    return _run(call, vectors, one_row, None)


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

    def batch(pc: Any, texts: Any, regex: Regex, replacement: str, position: int) -> Any:
        template = _template(replacement, regex)
        if template is None or position != 1 or regex.may_match_nothing or regex.compiled.groups > 9:
            return None
        rewrite = "".join(part.replace("\\", "\\\\") if isinstance(part, str) else f"\\{part}" for part in template)
        return pc.replace_substring_regex(texts, regex.for_re2(), rewrite)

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

    def batch(pc: Any, texts: Any, regex: Regex, limit: int) -> Any:
        most = limit - 1 if limit > 0 else None
        if regex.literal:
            return pc.split_pattern(texts, regex.literal, max_splits=most)
        return pc.split_pattern_regex(texts, regex.for_re2(), max_splits=most) if _cuts_cleanly(regex) else None

    return _run(call, vectors, one_row, batch)


@function("split")
def split(rules: Rules, str: Expr, pattern: Expr, limit: Expr = _NO_LIMIT) -> Expr:
    """The parts between the matches. If `limit` is positive, there are at most that many, and the last has the rest.

    > SELECT split('a, b,c', ', ?'), split('a:b:c', ':', 2), split('abc', '')
    [a, b, c] | [a, b:c] | [a, b, c]
    """
    return _bind(parts, Array(STRING), rules, (str, STRING), (pattern, STRING), (limit, INT))
