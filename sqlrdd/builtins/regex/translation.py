"""Reads a pattern in Java's syntax. It is spelled for Python's engine, and becomes a tree for the automaton."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

from sqlrdd.builtins.regex import sets
from sqlrdd.builtins.regex.sets import ESCAPES, LINE_ENDS, Characters
from sqlrdd.builtins.regex.trees import Anchor, Choice, Group, Repeat, Tree, spelling
from sqlrdd.errors import evaluation
from sqlrdd.errors.general import unsupported

if TYPE_CHECKING:
    from sqlrdd.builtins.regex.automaton import Automaton

_DEEPEST = 100
_EMPTY = Choice(((),))
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_CODE = r"0([0-3][0-7]{2}|[0-7]{1,2})|x([0-9a-fA-F]{2}|\{[0-9a-fA-F]{1,6}\})|u([0-9a-fA-F]{4})|c(.)"
_INSIDE_CRLF = r"(?!(?<=\r)\n)"


class Kind(Enum):
    OPENING = auto()
    CLOSING = auto()
    OR = auto()
    IRREGULAR = auto()  # Lookaround, a backreference, or something that forbids backtracking.


@dataclass(frozen=True)
class Token:
    python: str
    meaning: Kind | Tree
    """A group's opening and a quantifier are trees whose bodies are still empty."""


class Regex:
    def __init__(self, pattern: str) -> None:
        parser = _Parser(pattern)
        tokens, self.group_names = parser.parse(), parser.group_names
        try:
            self.compiled = re.compile("".join(token.python for token in tokens))
        except (re.error, OverflowError) as error:
            if "look-behind" in str(error):
                raise unsupported(f"The lookbehind of varying length in '{pattern}'") from None
            raise evaluation.invalid_regex(pattern, getattr(error, "msg", "a count is too large")) from None
        meanings = [token.meaning for token in tokens]
        self._tree = None if Kind.IRREGULAR in meanings else _choice(iter(meanings))
        self._spelling = spelling(self._tree) if self._tree else [None]

    @cached_property
    def automaton(self) -> Automaton | None:
        from sqlrdd.builtins.regex.automaton import Automaton, TooLarge

        try:
            return Automaton(self._tree) if self._tree else None
        except TooLarge:
            return None

    @cached_property
    def required(self) -> str:
        """The longest text that every match is known to hold."""
        runs = ("".join(filter(None, run)) for _, run in groupby(self._spelling, bool))
        return max(runs, key=len, default="")

    @property
    def literal(self) -> str | None:
        """The only text that it matches, if it is as plain as that."""
        return None if None in self._spelling or self.compiled.groups else self.required

    def matches(self, text: str) -> Iterator[re.Match[str]]:
        """After an empty match Java moves on, where Python would first try for a longer one."""
        start = 0
        while start <= len(text) and (found := self.compiled.search(text, start)):
            yield found
            start = found.end() + (found.end() == found.start())


regex_of = lru_cache(maxsize=1024)(Regex)


def _choice(meanings: Iterator[Kind | Tree]) -> Choice:
    """Up to the closing parenthesis. Python has checked the syntax."""
    ways: list[list[Tree]] = [[]]
    for meaning in meanings:
        match meaning:
            case Kind.CLOSING:
                break
            case Kind.OR:
                ways.append([])
            case Kind():
                ways[-1].append(_choice(meanings))
            case Group():
                ways[-1].append(replace(meaning, body=_choice(meanings)))
            case Repeat():
                ways[-1].append(replace(meaning, body=ways[-1].pop()))
            case _:
                ways[-1].append(meaning)
    return Choice(tuple(map(tuple, ways)))


def _set_token(characters: Characters) -> Token:
    return Token(characters.written(), characters)


def _without_quotes(pattern: str) -> str:
    def escaped(found: re.Match[str]) -> str:
        return found[0] if found[1] is None else "".join(rf"\x{{{ord(each):x}}}" for each in found[1])

    return re.sub(r"\\Q(.*?)(?:\\E|\Z)|\\.", escaped, pattern, flags=re.DOTALL)


class _Parser:
    def __init__(self, pattern: str) -> None:
        self._pattern, self._text, self._at = pattern, _without_quotes(pattern), 0
        self._flags: list[frozenset[str]] = [frozenset()]
        """For each open group."""
        self._alternations: list[str | None] = [None]
        """What `|` becomes there. Python's lookbehind has one length, so each alternative gets its own."""
        self._groups = 0
        self.group_names: dict[str, int] = {}

    def _take(self, syntax: str) -> re.Match[str] | None:
        if found := re.compile(syntax, re.DOTALL).match(self._text, self._at):
            self._at = found.end()
        return found

    def _error(self, reason: str) -> Exception:
        return evaluation.invalid_regex(self._pattern, reason)

    def _has(self, flag: str) -> bool:
        return flag in self._flags[-1]

    def _next(self) -> str | None:
        if self._has("x"):
            self._take(r"(?:[ \t-\r]|#[^\n]*)*")
        return (found := self._take(".")) and found[0]

    def parse(self) -> list[Token]:
        tokens = []
        while (character := self._next()) is not None:
            if token := self._token(character):
                tokens.append(token)
        return tokens

    def _token(self, character: str) -> Token | None:
        if character == "(":
            return self._group()
        if character == ")":
            if len(self._flags) == 1:
                raise self._error("a `)` closes nothing")
            self._flags.pop()
            return Token("))" if self._alternations.pop() else ")", Kind.CLOSING)
        if character == "|":
            return Token(self._alternations[-1] or "|", Kind.OR)
        if character in "*+?{":
            return self._quantifier(character)
        if character in "^$":
            return self._anchor(character)
        if character == ".":
            return _set_token(~(Characters() if self._has("s") else self._line_ends))
        if character == "[":
            return _set_token(self._class(1))
        if character == "\\" and (token := self._special_escape()):
            return token
        return _set_token(self._folded(self._escape() if character == "\\" else Characters.spelled(character)))

    @property
    def _line_ends(self) -> Characters:
        return Characters.spelled("\n") if self._has("d") else LINE_ENDS

    def _folded(self, characters: Characters) -> Characters:
        """Large sets are negations, which are closed under case already or made from sets that were."""
        if not self._has("i") or sum(last - first for first, last in characters.ranges) > 0x80000:
            return characters
        return characters.in_any_case(self._has("u"))

    def _group(self) -> Token | None:
        if len(self._flags) > _DEEPEST:
            raise unsupported(f"A regular expression nested more than {_DEEPEST} deep")
        flags = self._flags[-1]
        if changes := self._take(r"\?([idmsuxU]*)(?:-([idmsuxU]*))?([:)])"):
            if "U" in changes[1]:
                raise unsupported("The flag U in a regular expression")
            flags = flags.union(changes[1]).difference(changes[2] or "")
            if changes[3] == ")":
                self._flags[-1] = flags
                return None
        self._flags.append(flags)
        behind = None if changes else self._take(r"\?<[=!]")
        self._alternations.append(behind and (")|(?<=" if behind[0] == "?<=" else ")(?<!"))
        if behind:
            return Token(f"(?:({behind[0]}", Kind.IRREGULAR)
        if changes:
            return Token("(?:", Kind.OPENING)
        if special := self._take(r"\?[=!>]"):
            return Token(f"({special[0]}", Kind.IRREGULAR)
        self._groups += 1
        if name := self._take(r"\?<([a-zA-Z][a-zA-Z0-9]*)>"):
            if self.group_names.setdefault(name[1], self._groups) != self._groups:
                raise self._error(f"two groups are called `{name[1]}`")
        elif self._take(r"\?"):
            raise self._error("`(?` starts no known kind of group")
        return Token("(", Group(self._groups, _EMPTY))

    def _quantifier(self, text: str) -> Token:
        least, most = int(text == "+"), 1 if text == "?" else None
        if text == "{":
            if not (found := self._take(r"([0-9]{1,10})(?:,([0-9]{0,10}))?\}")):
                raise self._error("`{` starts no count")
            text, least, most = text + found[0], int(found[1]), None if found[2] == "" else int(found[2] or found[1])
        manner = ((found := self._take("[?+]?")) and found[0]) or ""
        return Token(text + manner, Kind.IRREGULAR if manner == "+" else Repeat(least, most, manner == "?", _EMPTY))

    def _anchor(self, name: str) -> Token:
        ends = self._line_ends.written()
        if self._has("m") and name in "^$":
            test = (rf"(?:\A|(?<={ends}))(?=[\s\S])" if name == "^" else rf"(?={ends}|\Z)") + _INSIDE_CRLF
        elif name in "$Z":
            test = r"(?=\n?\Z)" if self._has("d") else rf"(?=(?:\r\n|{ends})?\Z){_INSIDE_CRLF}"
        else:
            test = {"z": r"\Z", "b": r"\b", "B": r"(?!\b)"}.get(name, r"\A")
        return Token(f"(?:{test})", Anchor(test))

    def _special_escape(self) -> Token | None:
        """One that stands for no set of characters."""
        if anchor := self._take("[AzZbB]"):
            return self._anchor(anchor[0])
        if self._take("R"):
            pair = Characters.spelled("\r"), Characters.spelled("\n")
            return Token(rf"(?:\r\n|{ESCAPES['v'].written()})", Choice((pair, (ESCAPES["v"],))))
        if lacking := self._take("[GXN]"):
            raise unsupported(f"`\\{lacking[0]}` in a regular expression")
        if name := self._take(r"k<(\w+)>"):
            if not (number := self.group_names.get(name[1], 0)):
                raise self._error(f"no group is called `{name[1]}`")
        elif digit := self._take("[1-9]"):
            number = int(digit[0])
            while (more := self._text[self._at : self._at + 1]).isdecimal() and number * 10 + int(more) <= self._groups:
                number, self._at = number * 10 + int(more), self._at + 1
        else:
            return None
        return Token("(?!)" if number > self._groups else f"(?{'i' * self._has('i')}:\\{number})", Kind.IRREGULAR)

    def _escape(self) -> Characters:
        if pair := self._take(r"(?i)u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})"):
            return Characters.spelled(bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be"))
        if code := self._take(_CODE):
            octal, short, long, control = code.groups()
            point = int(octal, 8) if octal else ord(control) ^ 64 if control else int((short or long).strip("{}"), 16)
            return Characters(((point, point),))
        if name := self._take(r"([pP])(?:\{([^}]*)\}|(.))"):
            if not (found := sets.named(name[2] or name[3] or "", any_case=self._has("i"))):
                raise unsupported(f"The class `\\{name[0]}` in a regular expression")
            return ~found if name[1] == "P" else found
        if not (escaped := self._take(".")):
            raise self._error("it ends in a backslash")
        if (letter := escaped[0]).lower() in ESCAPES:
            return ESCAPES[letter] if letter.islower() else ~ESCAPES[letter.lower()]
        if letter.isascii() and letter.isalnum() and letter not in _CONTROLS:
            raise self._error(f"`\\{letter}` means nothing")
        return Characters.spelled(_CONTROLS.get(letter, letter))

    def _class(self, depth: int) -> Characters:
        """What follows a `[`: unions, with `&&` between those that are intersected."""
        if depth > _DEEPEST:
            raise unsupported(f"A regular expression nested more than {_DEEPEST} deep")
        negated, start = self._take(r"\^"), self._at
        unions: list[list[Characters]] = [[]]
        while (character := self._next()) != "]" or self._at == start + 1:
            if character is None:
                raise self._error("a `[` is not closed")
            if character == "&" and self._take("&"):
                unions.append([])
            else:
                unions[-1].append(self._class(depth + 1) if character == "[" else self._folded(self._range(character)))
        whole = ~Characters()
        for members in filter(None, unions):
            whole &= Characters.of(run for member in members for run in member.ranges)
        return ~whole if negated else whole

    def _range(self, character: str) -> Characters:
        first = self._escape() if character == "\\" else Characters.spelled(character)
        if first.single is None or not (end := self._take(r"-([^\[\]])")):
            return first
        last = (self._escape() if end[1] == "\\" else Characters.spelled(end[1])).single
        if last is None or last < first.single:
            raise self._error("a range in `[...]` runs backwards")
        return Characters(((first.single, last),))
