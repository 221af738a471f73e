"""sqlglot's tokens, and a cursor for the small grammars that read them directly."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import ClassVar

from sqlglot import Token, TokenError, TokenType
from sqlglot.dialects.spark import Spark

from sqlrdd.errors import ParseException, UnsupportedOperationException, parsing
from sqlrdd.errors.general import unsupported
from sqlrdd.errors.span import Span
from sqlrdd.syntax.base import QualifiedName

DIALECT = Spark()
STRINGS = (TokenType.STRING, TokenType.RAW_STRING)
MAX_NESTING = 200

_END = TokenType.SENTINEL
_NUMBERS = (TokenType.NUMBER, TokenType.HEX_STRING)
_NAME_WITH_DIGITS = re.compile(r"\d+[eE]|0[xX]\w*")
_UNTIL_FAULT = re.compile(r"""(?:--[^\n]*|/\*.*?\*/|'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*"|`[^`]*`|[^'"`])*+""", re.DOTALL)


class _Tokenizer(Spark.Tokenizer):
    """Knows no word as a keyword: in Spark nearly any word can be a name, so its place decides."""

    KEYWORDS: ClassVar[dict[str, TokenType]] = {
        "/*+": TokenType.HINT,
        "==": TokenType.EQ,
        "<=>": TokenType.NULLSAFE_EQ,
        "<>": TokenType.NEQ,
        "!=": TokenType.NEQ,
        "<=": TokenType.LTE,
        "!>": TokenType.LTE,
        ">=": TokenType.GTE,
        "!<": TokenType.GTE,
        "||": TokenType.DPIPE,
        "::": TokenType.DCOLON,
        "->": TokenType.ARROW,
        "=>": TokenType.FARROW,
        "|>": TokenType.PIPE_GT,
    }
    HEX_STRINGS: ClassVar[list[str | tuple[str, str]]] = [(x + quote, quote) for x in "xX" for quote in "'\""]
    NUMERIC_LITERALS: ClassVar[dict[str, str]] = {}
    TOKENS_PRECEDING_HINT: ClassVar[set[TokenType]] = {TokenType.VAR, TokenType.HINT}


def _tokenize(text: str) -> list[Token]:
    try:
        tokens = _Tokenizer(DIALECT).tokenize(text)
    except TokenError:
        sound = _UNTIL_FAULT.match(text)
        start = sound.end() if sound and sound.end() < len(text) else 0
        raise parsing.syntax_error(Span(text, start, len(text)), "a quote or comment is malformed or open") from None
    for token in tokens:  # `1e` and `0x1F` are names.
        if token.token_type in _NUMBERS and _NAME_WITH_DIGITS.fullmatch(text, token.start, token.end + 1):
            token.token_type, token.text = TokenType.VAR, text[token.start : token.end + 1]
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    return tokens


class Cursor:
    """A position in a statement. Words are asked for in upper case, and symbols as they are written."""

    _LOOKAHEAD = 8

    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0
        self.tokens = _tokenize(text) + [Token(_END, "", start=len(text), end=len(text) - 1)] * self._LOOKAHEAD
        quoted = (*STRINGS, TokenType.IDENTIFIER, TokenType.HEX_STRING, TokenType.NATIONAL_STRING)
        self.words = ["" if token.token_type in quoted else token.text.upper() for token in self.tokens]
        self._closers: dict[int, int] = {}
        self._paired = 0

    @property
    def token(self) -> Token:
        return self.tokens[self.position]

    @property
    def done(self) -> bool:
        return self.token.token_type is _END

    def kind(self, ahead: int = 0) -> TokenType:
        return self.tokens[self.position + ahead].token_type

    def word(self, ahead: int = 0) -> str:
        return self.words[self.position + ahead]

    def touches_next(self) -> bool:
        return self.token.end + 1 == self.tokens[self.position + 1].start

    def closing(self, ahead: int = 0) -> int:
        """How far ahead the parenthesis is that closes the one `ahead`."""
        if self._paired != len(self.words):
            self._paired, opened = len(self.words), []
            for position, word in enumerate(self.words):
                if word == "(":
                    opened.append(position)
                elif word == ")" and opened:
                    self._closers[opened.pop()] = position
            self._closers.update(dict.fromkeys(opened, len(self.words) - self._LOOKAHEAD))
        return self._closers[self.position + ahead] - self.position

    def take(self) -> Token:
        if self.done:
            raise self.error()
        self.position += 1
        return self.tokens[self.position - 1]

    def at(self, phrase: str) -> bool:
        if not phrase.startswith(self.words[self.position]):
            return False
        words = phrase.split()
        return self.words[self.position : self.position + len(words)] == words

    def accept(self, *phrases: str) -> str:
        """Step over the first of `phrases` that comes next, and return it; or return ''."""
        for phrase in phrases:
            if self.at(phrase):
                self.position += len(phrase.split())
                return phrase
        return ""

    def expect(self, *phrases: str) -> str:
        if found := self.accept(*phrases):
            return found
        raise self.error(f"expected {' or '.join(phrases)}")

    def refuse(self, *phrases: str) -> None:
        """Fail if one of `phrases`, which Spark allows here, comes next."""
        start = self.position
        if found := self.accept(*phrases):
            raise self.unsupported(found, start)

    def finish(self) -> None:
        if not self.done:
            raise self.error()

    def at_name(self, ahead: int = 0) -> bool:
        return self.kind(ahead) in (TokenType.VAR, TokenType.IDENTIFIER)

    def name(self) -> str:
        if not self.at_name():
            raise self.error("expected a name")
        return self.take().text

    def qualified_name(self) -> QualifiedName:
        return self.separated(self.name, by=".")

    def string(self) -> str:
        """Strings in a row are one string, and `'it''s'` holds a quote."""
        if self.kind() not in STRINGS:
            raise self.error("expected a quoted string")
        parts = []
        while self.kind() in STRINGS:
            quote = self.text[self.token.end]
            doubled = self.kind() is TokenType.STRING and self.text.startswith(quote, self.token.end + 1)
            parts.append(self.take().text + quote * doubled)
        return "".join(parts)

    def separated[T](self, item: Callable[[], T], by: str = ",") -> tuple[T, ...]:
        items = [item()]
        while self.accept(by):
            items.append(item())
        return tuple(items)

    def parenthesized[T](self, item: Callable[[], T]) -> tuple[T, ...]:
        self.expect("(")
        items = self.separated(item)
        self.expect(")")
        return items

    def span(self, start: int | None = None) -> Span:
        """From the token at position `start` to the last one taken; by default, the next token."""
        first, last = (
            (self.token, self.token) if start is None else (self.tokens[start], self.tokens[self.position - 1])
        )
        return Span(self.text, first.start, last.end + 1)

    def error(self, advice: str = "") -> ParseException:
        return parsing.syntax_error(self.span(), advice)

    def unsupported(self, what: str, start: int | None = None) -> UnsupportedOperationException:
        return unsupported(what, self.span(start))
