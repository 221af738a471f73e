"""Prepares an expression's tokens for sqlglot's parser.

That parser is built to transpile: it renames calls, drops arguments, rewrites literals and forgives much that Spark
rejects. So it is handed a skeleton, which is checked on the way. Names, literals and subqueries are numbered stand-ins,
and whatever it would misread is a call of a numbered builder.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from sqlglot import Token
from sqlglot import TokenType as T

from sqlrdd.datatypes import BOOLEAN, NULL, STRING
from sqlrdd.errors import parsing
from sqlrdd.parser.calls import read_call_suffix, read_table_argument
from sqlrdd.parser.literals import read_literal
from sqlrdd.parser.reader import Reader
from sqlrdd.parser.types import read_type
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression, QualifiedName
from sqlrdd.syntax.expressions import Constant, Function

_ARITHMETIC = {T.PLUS, T.DASH, T.STAR, T.SLASH, T.MOD, T.AMP, T.PIPE, T.CARET, T.DPIPE}
_COMPARISONS = {T.EQ, T.NEQ, T.NULLSAFE_EQ, T.LT, T.LTE, T.GT, T.GTE}
_PREDICATES = {word: T[word] for word in ("IN", "IS", "BETWEEN", "LIKE", "ILIKE", "RLIKE")} | {"REGEXP": T.RLIKE}
_TRUTHS = {"NULL": Constant(None, NULL), "UNKNOWN": Constant(None, BOOLEAN)}
_TRUTHS |= {"TRUE": Constant(True, BOOLEAN), "FALSE": Constant(False, BOOLEAN)}
_RESERVED = {"SELECT", "FROM", "WHERE", "WHEN", "THEN", "ELSE", "AS", "JOIN", "UNION"}
_SEPARATORS = {"substring": ("FROM", "FOR"), "substr": ("FROM", "FOR"), "overlay": ("PLACING", "FROM", "FOR")}
_SEPARATORS |= {"extract": ("FROM",), "trim": ("FROM",), "position": ("IN",)}
_TRIMS = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}


class Marker:
    """`tokens` are for sqlglot. The text of each NUMBER, STRING and IDENTIFIER is a position in `stand_ins`."""

    def __init__(self, reader: Reader) -> None:
        self.reader, self.cursor = reader, reader.cursor
        self.tokens: list[Token] = []
        self.stand_ins: list[Any] = []

    def add(self, *kinds: T) -> None:
        self.tokens += [Token(kind, kind.name) for kind in kinds]

    def stand_in(self, value: object, kind: T = T.NUMBER) -> None:
        self.tokens.append(Token(kind, str(len(self.stand_ins))))
        self.stand_ins.append(value)

    def keyword(self, word: str, kind: T | None = None) -> bool:
        """Pass `word` on, if it comes next."""
        if self.cursor.word() != word:
            return False
        self.cursor.take()
        self.add(kind or T[word])
        return True

    def listed(self, item: Callable[[], object]) -> None:
        item()
        while self.keyword(",", T.COMMA):
            item()

    def wrap(self, first: int, build: Callable[..., Expression]) -> None:
        """Make the expressions from token `first` on the arguments of `build`."""
        arguments, self.tokens[first:] = self.tokens[first:], []
        if all(token.token_type in (T.NUMBER, T.COMMA) for token in arguments):  # There is nothing in them to parse.
            self.stand_in(build(*[self.stand_ins[int(token.text)] for token in arguments[::2]]))
        else:
            self.stand_in(build, T.IDENTIFIER)
            self.tokens += [Token(T.L_PAREN, "("), *arguments, Token(T.R_PAREN, ")")]

    def expression(self) -> None:
        cursor, reader = self.cursor, self.reader
        with reader:
            while True:
                self._negated()
                if cursor.word() not in ("AND", "OR") or reader.at_lone_name():
                    return
                self.keyword(cursor.word())

    def named_expression(self) -> None:
        first = len(self.tokens)
        self.expression()
        if naming := self.reader.naming():
            self.wrap(first, naming)

    def _negated(self) -> None:
        if self.cursor.word() in ("NOT", "!") and not self.reader.at_lone_name():
            self.keyword(self.cursor.word(), T.NOT)
            with self.reader:
                self._negated()
        else:
            self._predicated()

    def _predicated(self) -> None:
        cursor, first = self.cursor, len(self.tokens)
        self._value()
        negated = cursor.word() == "NOT"
        kind = _PREDICATES.get(cursor.word(negated))
        if not kind or self.reader.at_lone_name(negated) or (negated and kind is T.IS):
            return
        self._enclose(first)
        cursor.position += negated + 1
        self.add(*[T.NOT] * negated, kind)
        if kind is T.IS:
            self._is()
        elif kind is T.IN:
            self.add(T.L_PAREN)
            self._choices()
            self.add(T.R_PAREN)
        elif kind is T.BETWEEN:
            self._enclosed_value()
            cursor.expect("AND")
            self.add(T.AND)
            self._enclosed_value()
        else:
            self._enclosed_value()
            if kind is not T.RLIKE and not self.reader.at_lone_name() and self.keyword("ESCAPE"):
                self.stand_in(Constant(cursor.string(), STRING), T.STRING)

    def _enclose(self, first: int) -> None:
        """In Spark a comparison binds tighter than IS, IN and LIKE, and in sqlglot looser."""
        if any(token.token_type in _COMPARISONS for token in self.tokens[first:]):
            self.tokens.insert(first, Token(T.L_PAREN, "("))
            self.add(T.R_PAREN)

    def _enclosed_value(self) -> None:
        first = len(self.tokens)
        self._value()
        self._enclose(first)

    def _is(self) -> None:
        self.keyword("NOT")
        if (word := self.cursor.expect(*_TRUTHS, "DISTINCT FROM")) in _TRUTHS:
            self.stand_in(_TRUTHS[word])
        else:
            self.add(T.DISTINCT, T.FROM)
            self._enclosed_value()

    def _choices(self) -> None:
        """What IN looks among: a ScalarQuery, or a Row."""
        cursor, start, first = self.cursor, self.cursor.position, len(self.tokens)
        if cursor.word() == "(" and self.reader.at_query(1):
            self.operand()
            return
        if cursor.at("( )"):
            raise parsing.invalid_statement("IN needs at least one value", cursor.span())
        cursor.expect("(")
        self.listed(self.expression)
        cursor.expect(")")
        span = cursor.span(start)
        self.wrap(first, lambda *items: syntax.Row(items, span=span))

    def _value(self) -> None:
        self._signed()
        while self._operator():
            self._signed()

    def _operator(self) -> bool:
        cursor, kind = self.cursor, self.cursor.kind()
        if kind is T.GT and cursor.text.startswith(">>>", cursor.token.start):
            cursor.position += 3
            self.add(T.DQMARK)  # sqlglot lacks `>>>`, and Spark lacks `??`.
        elif kind in (T.LT, T.GT) and cursor.kind(1) is kind and cursor.touches_next():
            cursor.position += 2
            self.add(kind, kind)
        elif (kind in _ARITHMETIC or kind in _COMPARISONS) and not self.reader.at_pipe():
            cursor.take()
            self.add(kind)
        else:
            return cursor.word() == "DIV" and not self.reader.at_lone_name() and self.keyword("DIV")
        return True

    def _signed(self) -> None:
        cursor, first = self.cursor, len(self.tokens)
        if literal := read_literal(cursor):
            self.stand_in(literal)
        elif cursor.word() in ("-", "+", "~"):  # sqlglot would drop a plus.
            span, sign = cursor.span(), cursor.take().text
            with self.reader:
                self._signed()
            self.wrap(first, lambda child: Function(sign, (child,), span=span))
        else:
            self.operand()
        while cursor.word() in ("[", ".", "::", ":", "COLLATE") and self._postfix(first):
            pass

    def _postfix(self, first: int) -> bool:
        cursor, start = self.cursor, self.cursor.position
        if self.keyword("[", T.COMMA):
            self._value()
            cursor.expect("]")
            self.wrap(first, partial(syntax.Subscript, span=cursor.span(start)))
        elif cursor.accept("."):
            self.wrap(first, partial(syntax.Field, name=cursor.name(), span=cursor.span(start)))
        elif cursor.accept("::"):
            self.wrap(first, partial(syntax.Cast, type=read_type(cursor), span=cursor.span(start)))
        elif self.reader.at_lone_name():
            return False
        else:
            raise cursor.unsupported("A path into a VARIANT" if cursor.word() == ":" else "COLLATE")
        return True

    def operand(self) -> None:
        cursor, reader = self.cursor, self.reader
        start, word = cursor.position, cursor.word()
        if word == "(" and reader.at_query(1):
            self.stand_in(syntax.ScalarQuery(reader.subquery(), span=cursor.span(start)))
        elif word == "(":
            self._parenthesized()
        elif word == "EXISTS" and cursor.word(1) == "(" and self._at_wrapped_query():
            cursor.take()
            self.stand_in(syntax.Exists(reader.subquery(), span=cursor.span(start)))
        elif word == "CASE" and not reader.at_lone_name() and cursor.word(1) not in (".", "=", "AS"):
            self._case()
        elif word == "*":
            self._star((), start)
        elif not cursor.at_name() or (word in _RESERVED and self._before_operand()):
            raise cursor.error("expected a value")
        else:
            self._name()

    def _at_wrapped_query(self) -> bool:
        ahead = 2
        while self.cursor.word(ahead) == "(":
            ahead += 1
        return self.reader.at_query(ahead)

    def _before_operand(self) -> bool:
        following = self.cursor.word(1)
        return not self.reader.at_lone_name() and following != "AS" and (following in "(*" or following[0].isalnum())

    def _parenthesized(self) -> None:
        cursor, start, first = self.cursor, self.cursor.position, len(self.tokens)
        cursor.take()
        self.expression()
        if cursor.accept(")"):
            if len(self.tokens) > first + 1:
                self.tokens.insert(first, Token(T.L_PAREN, "("))
                self.add(T.R_PAREN)
            return
        if naming := self.reader.naming():
            self.wrap(first, naming)
        if not self.keyword(",", T.COMMA):
            raise cursor.error("expected )")
        self.listed(self.named_expression)
        cursor.expect(")")
        span = cursor.span(start)
        self.wrap(first, lambda *items: syntax.Row(items, span=span))

    def _case(self) -> None:
        cursor = self.cursor
        self.keyword("CASE")
        if cursor.word() != "WHEN":
            self.expression()
        while True:
            for word in ("WHEN", "THEN"):
                self.add(T[cursor.expect(word)])
                self.expression()
            if cursor.word() != "WHEN":
                break
        if self.keyword("ELSE"):
            self.expression()
        self.add(T[cursor.expect("END")])

    def _star(self, qualifier: QualifiedName, start: int) -> None:
        cursor, excluded = self.cursor, tuple[syntax.Column, ...]()
        cursor.take()
        if cursor.at("EXCEPT (") and not self._at_wrapped_query():
            cursor.take()
            excluded = cursor.parenthesized(self.reader.column)
        self.stand_in(syntax.Star(qualifier, excluded, span=cursor.span(start)))

    def _name(self) -> None:
        cursor, start = self.cursor, self.cursor.position
        parts = [cursor.name()]
        while cursor.word() == ".":
            cursor.take()
            if cursor.word() == "*":
                self._star(tuple(parts), start)
                return
            parts.append(cursor.name())
        if cursor.word() == "(":
            self._call(Function(parts[-1].lower(), (), qualifier=tuple(parts[:-1])), start)
        else:
            self.stand_in(syntax.Column(tuple(parts), cursor.kind(-1) is T.IDENTIFIER, span=cursor.span(start)))

    def _call(self, call: Function, start: int) -> None:
        cursor, first = self.cursor, len(self.tokens)
        cursor.take()
        if call.name in ("cast", "try_cast"):
            self.expression()
            cursor.expect("AS")
            type, tolerant = read_type(cursor), call.name != "cast"
            cursor.expect(")")
            self.wrap(first, partial(syntax.Cast, type=type, tolerant=tolerant, span=cursor.span(start)))
            return
        if cursor.word() in ("DISTINCT", "ALL") and not self.reader.at_lone_name():
            call = call.replace(distinct=cursor.expect("DISTINCT", "ALL") == "DISTINCT")
        if call.name in _SEPARATORS and cursor.word() != ")":
            call = self._separated_by_words(call)
        elif cursor.word() != ")":
            self.listed(self.named_expression if call.name == "struct" else self._argument)
        self.wrap(first, read_call_suffix(self.reader, call, start))

    def _separated_by_words(self, call: Function) -> Function:
        """`substring(a FROM 2 FOR 3)` and its like, which may have commas instead."""
        cursor, words = self.cursor, _SEPARATORS[call.name]
        if call.name == "trim" and cursor.word(1) not in (")", ",") and (side := cursor.accept(*_TRIMS)):
            call = call.replace(name=_TRIMS[side])
        if not (call.name.endswith("trim") and cursor.accept("FROM")):
            self._value() if call.name == "position" else self._argument()
            if self.keyword(",", T.COMMA):
                self.listed(self._argument)
            while words and self.keyword(words[0], T.COMMA):
                self._value()
                call, words = call.replace(name=call.name.replace("position", "locate")), words[1:]
        else:
            self._value()
        return call

    def _argument(self) -> None:
        cursor, start, first = self.cursor, self.cursor.position, len(self.tokens)
        if cursor.word(1) == "=>":
            name = cursor.name()
            cursor.take()
            span = cursor.span(start)
            self._argument()
            self.wrap(first, partial(syntax.NamedArgument, name=name, span=span))
        elif cursor.word(cursor.closing() + 1 if cursor.word() == "(" else 1) == "->":
            names = cursor.parenthesized(cursor.name) if cursor.word() == "(" else (cursor.name(),)
            cursor.take()
            span = cursor.span(start)
            self.expression()
            self.wrap(first, partial(syntax.Lambda, names, span=span))
        elif cursor.word() == "TABLE" and (cursor.word(1) == "(" or cursor.at_name(1)):
            self.stand_in(read_table_argument(self.reader))
        else:
            self.expression()
