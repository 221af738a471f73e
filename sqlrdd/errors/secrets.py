"""Hides passwords and keys in whatever is shown to a person or written to a log."""

from __future__ import annotations

import re
from collections.abc import Iterator

REDACTED = "*********(redacted)"

SPARK_NAMES = "(?i)secret|password|token|access[.]?key"
_NAMES = "secret|passw(?:or)?d|token|authorization|(?:access|account|api|encryption|private)[._-]?key"
_QUOTED = r"""'(?P<single>(?:[^'\\]|\\.|'')*+)|"(?P<double>(?:[^"\\]|\\.|"")*+)"""
_NAME_END = r"[\w.#:-]{0,200}+"
_SHORTEST_REMEMBERED = 4

# Patterns are left as text, so that a start with nothing to hide compiles none.
_IN_URLS = (
    r"""://[^\s:/@'"]{0,200}+:(?![0-9]{1,5}(?:[/,'"\s]|$)(?![^\s'"/]*@))(?P<password>[^\s]{1,1000})@""",
    rf"""(?i)[?&;][\w.-]{{0,40}}?(?:{_NAMES}|signature|sig)=(?P<parameter>[^\s&;'"`]++)""",
)
_IN_SETTINGS = (
    rf"""(?i)(?:{_NAMES}){_NAME_END}=(?P<word>[^\s'"`=]\S*+)""",
    rf"(?is)(?:{_NAMES}){_NAME_END}['\"`]?\s*+=\s*+(?:{_QUOTED})",
)
_IN_SQL = (
    rf"(?i)\bSET\s++`?[\w.:-]{{0,200}}?(?:{_NAMES}){_NAME_END}`?\s*+=?\s*+(?P<value>`[^`]*+|[^;]++)",
    rf"(?is)(?:{_NAMES}){_NAME_END}['\"`]?\s++(?:{_QUOTED})",
)

_more_names: set[str] = set()
_known: set[str] = set()


def hide_names_like(pattern: str) -> None:
    """From now on, and in every session: an error does not know which one it came from."""
    _more_names.add(pattern)


def hide_value(value: str) -> None:
    """A secret that is about to be put where no name marks it as one."""
    if len(value) >= _SHORTEST_REMEMBERED:
        _known.add(value)


def is_secret(name: str) -> bool:
    return any(re.search(pattern, name) for pattern in (f"(?i){_NAMES}", *_more_names))


def shown_setting(key: str, value: str) -> str:
    if is_secret(key):
        return REDACTED
    return without_secrets(re.sub(r"(?s)^([\w+:]+://[^:/@]*:)[^/]*\s.*@", rf"\1{REDACTED}@", value, count=1))


def without_url_secrets(text: str) -> str:
    return _replaced(text, _IN_URLS) if "://" in text else text


def without_secrets(text: str) -> str:
    """For prose and plans: those in URLs, and after `name=`."""
    return _replaced(text, _IN_URLS + _IN_SETTINGS) if "=" in text or "@" in text or _known else text


def sql_without_secrets(text: str) -> str:
    return _replaced(text, _IN_URLS + _IN_SETTINGS + _IN_SQL)


def starred(sql: str) -> str:
    """With a star for each character of a secret, so that positions in it stay true."""
    return _replaced(sql, _IN_URLS + _IN_SETTINGS + _IN_SQL, keeping_length=True)


def _replaced(text: str, patterns: tuple[str, ...], keeping_length: bool = False) -> str:
    parts, position = list[str](), 0
    for start, end in sorted(_places(text, patterns), key=lambda place: (place[0], -place[1])):
        if end > position:
            stars = re.sub(".", "*", text[max(start, position) : end])
            parts += text[position:start], stars if keeping_length else REDACTED * (start >= position)
            position = end
    return "".join([*parts, text[position:]])


def _places(text: str, patterns: tuple[str, ...]) -> Iterator[tuple[int, int]]:
    names = "|".join([_NAMES, *(f"(?:{pattern.removeprefix('(?i)')})" for pattern in _more_names)])
    for pattern in patterns if "://" in text or re.search(names, text, re.IGNORECASE) else ():
        for found in re.finditer(pattern.replace(_NAMES, names), text):
            if found.lastgroup and found[found.lastgroup]:
                yield found.span(found.lastgroup)
    for value in list(_known):
        yield from (found.span() for found in re.finditer(re.escape(value), text))
