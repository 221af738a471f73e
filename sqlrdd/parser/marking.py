"""Prepares a query's tokens for sqlglot's parser.

That parser is built to transpile: it renames calls, drops arguments, rewrites literals and forgives much that Spark
rejects. So it is handed only the skeleton of a query. Every name is quoted and every call's name marked, so that it
recognises neither; literals and types are read here and passed as numbered stand-ins; and the checks of order and
completeness that it lacks are made on the way.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from sqlglot import Token
from sqlglot import TokenType as T

from sqlrdd.datatypes import BOOLEAN
from sqlrdd.errors import parsing
from sqlrdd.parser.literals import read_literal
from sqlrdd.parser.tokens import MAX_NESTING, Cursor
from sqlrdd.parser.types import read_type
from sqlrdd.syntax.base import Expression
from sqlrdd.syntax.expressions import Constant

CALL_MARK = "\0"


class Clause(IntEnum):
    NONE = 0
    SELECT = 1
    FROM = 2
    WHERE = 3
    GROUP_BY = 4
    HAVING = 5
    ORDER_BY = 6
    LIMIT = 7
    OFFSET = 8


def _keywords(words: str) -> dict[str, T]:
    return {word: T[word] for word in words.split()}


# After an operand, these words want another one...
_INFIX = _keywords("AND OR IN IS BETWEEN LIKE ILIKE RLIKE ESCAPE DIV WHEN THEN ELSE ON USING JOIN UNION INTERSECT")
_INFIX |= {"AS": T.ALIAS, "REGEXP": T.RLIKE, "EXCEPT": T.EXCEPT, "MINUS": T.EXCEPT}
# ...and these do not.
_JOIN_WORDS = _keywords("NATURAL INNER CROSS LEFT RIGHT FULL OUTER SEMI ANTI")
_POSTFIX = _keywords("NOT ASC DESC END") | _JOIN_WORDS
_PREFIX = _keywords("NOT CASE WHEN DISTINCT WITH")
_RESERVED = {"FROM", "WHERE", "THEN", "ELSE", "AS", "JOIN", "UNION"}
_CLAUSES = {clause.name.partition("_")[0]: clause for clause in Clause if clause > Clause.SELECT}
_SET_OPERATORS = (T.UNION, T.INTERSECT, T.EXCEPT)
_OPERATORS = {T.PLUS, T.DASH, T.STAR, T.SLASH, T.MOD, T.AMP, T.PIPE, T.CARET, T.DPIPE, T.DOT}
_OPERATORS |= {T.EQ, T.NEQ, T.NULLSAFE_EQ, T.LT, T.LTE, T.GT, T.GTE}

_SEPARATING_WORDS = {
    "EXTRACT": ("FROM",),
    "SUBSTRING": ("FROM", "FOR"),
    "SUBSTR": ("FROM", "FOR"),
    "POSITION": ("IN",),
    "OVERLAY": ("PLACING", "FROM", "FOR"),
    "TRIM": ("FROM",),
}
_TRIMS = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}

_LACKING_SYMBOLS = {
    T.L_BRACKET: "A subscript",
    T.ARROW: "A lambda",
    T.FARROW: "A named argument",
    T.PIPE_GT: "Pipe syntax",
    T.HINT: "A hint",
    T.COLON: "A parameter marker or a path after `:`",
    T.PLACEHOLDER: "A parameter marker",
}
_LACKING_AFTER_OPERAND = {
    "OVER": "A window function",
    "WINDOW": "A named window",
    "QUALIFY": "QUALIFY",
    "LATERAL": "LATERAL VIEW",
    "PIVOT": "PIVOT",
    "UNPIVOT": "UNPIVOT",
    "TABLESAMPLE": "TABLESAMPLE",
    "SORT": "SORT BY",
    "DISTRIBUTE": "DISTRIBUTE BY",
    "CLUSTER": "CLUSTER BY",
    "WITHIN": "WITHIN GROUP",
    "COLLATE": "COLLATE",
    "INSERT": "A multi-table INSERT",
}
_AFTER_ALIAS = {",", ")", "FROM", "WHERE", "JOIN", "ON", "ORDER", "LIMIT", "UNION"}


@dataclass
class _Level:
    """What is known within one pair of parentheses, or one CASE."""

    call: Token | None = None
    separators: tuple[str, ...] = ()
    clause: Clause = Clause.NONE
    is_case: bool = False
    awaited: T | None = None
    """The AND of a BETWEEN, or the THEN of a WHEN."""
    bare_join: bool = False
    in_values: bool = False
    """Whether a comma separates rows, and not tables."""


class Marker:
    """`tokens` are for sqlglot. A NUMBER among them is a position in `stand_ins`."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.tokens: list[Token] = []
        self.stand_ins: list[Expression] = []
        self.levels = [_Level()]
        self.after_operand = False

    def read_to_end(self) -> None:
        while not self.cursor.done:
            self.step()
        if not self.after_operand or len(self.levels) > 1 or self.levels[0].awaited:
            raise self.cursor.error()

    def step(self) -> None:
        cursor = self.cursor
        if cursor.kind() in _LACKING_SYMBOLS:
            if cursor.kind() is T.L_BRACKET and not self.after_operand:
                raise cursor.error()
            raise cursor.unsupported(_LACKING_SYMBOLS[cursor.kind()])
        if cursor.word() in self.levels[-1].separators and self.previous is not T.DISTINCT:
            self._separator()
        elif cursor.kind() is T.IDENTIFIER or (cursor.kind() is T.VAR and self._only_a_name_fits()):
            self._name()
        elif not self.after_operand and (literal := read_literal(cursor)):
            self._literal(literal)
        elif cursor.kind() is not T.VAR:
            self._symbol()
        elif not (self._word_after_operand() if self.after_operand else self._word_before_operand()):
            self._name()

    @property
    def previous(self) -> T | None:
        return self.tokens[-1].token_type if self.tokens else None

    def _add(self, kind: T, text: str = "") -> None:
        """Add a token that is not in the text."""
        place = self.cursor.token
        self.tokens.append(Token(kind, text or kind.name, place.line, place.col, place.start, place.end))

    def _pass(self, kind: T, ends_operand: bool = False, words: int = 1) -> bool:
        token = self.cursor.token
        token.token_type, token.comments = kind, []
        self.tokens.append(token)
        self.cursor.position += words
        self.after_operand = ends_operand
        return True

    def _stand_in(self, value: Expression, kind: T = T.NUMBER) -> None:
        self._add(kind, str(len(self.stand_ins)))
        self.stand_ins.append(value)
        self.after_operand = True

    def _literal(self, literal: Expression) -> None:
        if self.previous in (T.ALIAS, T.DOT):
            raise parsing.syntax_error(literal.span, "expected a name")
        self._stand_in(literal, T.STRING if self.previous is T.ESCAPE else T.NUMBER)

    def _type(self) -> None:
        """A type stands in as a NULL of that type."""
        start = self.cursor.position
        self._stand_in(Constant(None, read_type(self.cursor), span=self.cursor.span(start)))

    def _only_a_name_fits(self) -> bool:
        cursor = self.cursor
        if self.previous in (T.DOT, T.ALIAS):
            return True
        return cursor.word(1) == "." and cursor.touches_next() and not cursor.word()[0].isdigit()

    def _name(self) -> None:
        cursor = self.cursor
        if cursor.word(1) != "(" or self.after_operand or self.previous is T.ALIAS:
            self.levels[-1].in_values = False
            self._pass(T.IDENTIFIER, ends_operand=True)
            return
        if cursor.word() == "IDENTIFIER":
            raise cursor.unsupported("IDENTIFIER()")
        call, word = cursor.token, cursor.word()
        self._pass(T.IDENTIFIER)
        self._open(_Level(call, _SEPARATING_WORDS.get(word, ())), T.L_PAREN)
        if word == "TRIM" and cursor.word(1) not in (")", ",") and (side := cursor.accept(*_TRIMS)):
            call.text = _TRIMS[side]
        call.text += CALL_MARK

    def _separator(self) -> None:
        """The FROM of `substring(a FROM 2)` and its like are commas."""
        level = self.levels[-1]
        if self.cursor.word() != level.separators[0] or not (self.after_operand or self.previous is T.L_PAREN):
            raise self.cursor.error()
        level.separators = level.separators[1:]
        if self.after_operand:
            self._pass(T.COMMA)
        else:
            self.cursor.take()

    def _open(self, level: _Level, kind: T) -> bool:
        if len(self.levels) > MAX_NESTING:
            raise parsing.nested_too_deeply(MAX_NESTING, self.cursor.span())
        self.levels.append(level)
        return self._pass(kind)

    def _close(self, kind: T) -> bool:
        level = self.levels.pop()
        complete = self.after_operand or self.previous is T.L_PAREN
        if not self.levels or not complete or level.awaited or level.is_case != (kind is T.END):
            raise self.cursor.error()
        return self._pass(kind, ends_operand=True)

    def _symbol(self) -> None:
        cursor, kind = self.cursor, self.cursor.kind()
        if kind is T.L_PAREN:
            self._open(_Level(), kind)
        elif kind is T.R_PAREN:
            self._close(kind)
        elif self.after_operand:
            self._infix_symbol(kind)
        elif kind is T.PLUS:  # The parser drops a unary plus, but keeps two bitwise NOTs, which mean the same.
            self._add(T.TILDE)
            self._pass(T.TILDE)
        elif kind in (T.DASH, T.TILDE, T.NOT, T.STAR):
            self._pass(kind, ends_operand=kind is T.STAR)
        else:
            raise cursor.error()

    def _infix_symbol(self, kind: T) -> None:
        cursor, level = self.cursor, self.levels[-1]
        if kind is T.COMMA and level.clause < Clause.LIMIT and not level.awaited:
            if not level.in_values:
                self._end_join()
            self._pass(kind)
        elif kind is T.DCOLON:  # The parser wants a type here: the stand-in rides as a decimal's precision.
            self._pass(kind)
            self._add(T.DECIMAL)
            self._add(T.L_PAREN)
            self._type()
            self._add(T.R_PAREN)
        elif kind is T.GT and cursor.text.startswith(
            ">>>", cursor.token.start
        ):  # The parser lacks `>>>`, and Spark lacks `??`.
            self._pass(T.DQMARK, words=3)
        elif kind in (T.LT, T.GT) and cursor.kind(1) is kind and cursor.touches_next():
            self._pass(kind)
            self._pass(kind)
        elif kind in _OPERATORS:
            self._pass(kind)
        else:
            raise cursor.error()

    def _word_before_operand(self) -> bool:
        """Pass the next word if it is a keyword here."""
        cursor, word, level = self.cursor, self.cursor.word(), self.levels[-1]
        if self._query_start():
            return True
        if word == "FROM" and self.previous is T.DISTINCT and self.tokens[-2].token_type in (T.IS, T.NOT):
            return self._pass(T.FROM)
        if word in ("FROM", "WHERE") and self.previous in (None, T.L_PAREN):
            return self._clause(_CLAUSES[word])
        if word == "CASE" and cursor.word(1) not in _AFTER_ALIAS:
            return self._open(_Level(is_case=True), T.CASE)
        if word == "WHEN":
            level.awaited = T.THEN
        if word == "WITH" and cursor.word(1) == "RECURSIVE":
            raise cursor.unsupported("WITH RECURSIVE")
        if word in _PREFIX:
            return self._pass(_PREFIX[word])
        if word == "ALL" and self.previous in (T.SELECT, T.L_PAREN, *_SET_OPERATORS):
            return cursor.word(1) not in _AFTER_ALIAS and self._pass(T.ALL)
        if word == "EXISTS" and cursor.word(1) == "(" and cursor.word(2) in ("SELECT", "WITH", "VALUES", "("):
            return self._pass(T.EXISTS)
        if word == "UNKNOWN" and T.IS in [token.token_type for token in self.tokens[-2:]]:
            self._stand_in(Constant(None, BOOLEAN, span=cursor.span()))
            return bool(cursor.take())
        if cursor.at("GROUPING SETS"):
            return self._pass(T.GROUPING_SETS, words=2)
        if word == "LATERAL" and self.previous in (T.FROM, T.COMMA, T.JOIN) and level.clause is Clause.FROM:
            raise cursor.unsupported("LATERAL")
        if word in _RESERVED:
            raise cursor.error()
        return False

    def _query_start(self) -> bool:
        cursor, word, level = self.cursor, self.cursor.word(), self.levels[-1]
        if word == "SELECT":
            level.clause = max(level.clause, Clause.SELECT)
            return self._pass(T.SELECT)
        if word == "VALUES" and level.clause in (Clause.NONE, Clause.FROM) and not level.call:
            level.in_values = cursor.word(1) not in _AFTER_ALIAS
            return level.in_values and self._pass(T.VALUES)
        if word == "TABLE" and level.clause is Clause.NONE and cursor.at_name(1):
            self._add(T.SELECT)
            self._add(T.STAR)
            level.clause = Clause.FROM
            return self._pass(T.FROM)
        return False

    def _word_after_operand(self) -> bool:
        """Pass the next word if it is a keyword here."""
        cursor, word, level = self.cursor, self.cursor.word(), self.levels[-1]
        could_be_alias = cursor.word(1) in _AFTER_ALIAS or cursor.kind(1) is T.SENTINEL
        if word in _CLAUSES and (word in _RESERVED or not could_be_alias):
            return self._clause(_CLAUSES[word])
        if word == "AS" and level.call and level.call.text.upper().rstrip(CALL_MARK) in ("CAST", "TRY_CAST"):
            level.call.text = f"{level.call.text.rstrip(CALL_MARK)} as{CALL_MARK}"
            self._pass(T.COMMA)
            self._type()
            return cursor.at(")") or bool(cursor.expect(")"))
        if word in _INFIX:
            return self._infix_word(_INFIX[word])
        if word == "END" and level.is_case:
            return self._close(T.END)
        if word == "CROSS" and cursor.word(1) == "JOIN":  # Leaves CROSS to mean a comma.
            return bool(cursor.take())
        if word in _POSTFIX and word != "END":
            return self._pass(_POSTFIX[word], ends_operand=True)
        if word == "FILTER" and cursor.at("FILTER ( WHERE"):
            return self._pass(T.FILTER)
        if word in ("NULLS", "IGNORE", "RESPECT") and cursor.word(1) in ("FIRST", "LAST", "NULLS"):
            return self._pass(T.VAR) and self._pass(T.VAR, ends_operand=True)
        if word == "WITH" and cursor.word(1) in ("ROLLUP", "CUBE"):
            return self._pass(T.WITH) and self._pass(T[cursor.word()], ends_operand=True)
        if word == "GROUPING" and cursor.word(1) == "SETS":
            return self._pass(T.GROUPING_SETS, words=2)
        if word in _LACKING_AFTER_OPERAND and not could_be_alias:
            raise cursor.unsupported(_LACKING_AFTER_OPERAND[word])
        return self._query_start()

    def _infix_word(self, kind: T) -> bool:
        cursor, level = self.cursor, self.levels[-1]
        if kind is level.awaited:
            level.awaited = None
        elif level.awaited is T.AND and kind is not T.DIV:
            raise cursor.error("expected AND")
        elif kind is T.BETWEEN and level.awaited is None:
            level.awaited = T.AND
        elif kind in (T.WHEN, T.ELSE):
            if level.awaited:
                raise cursor.error("expected THEN")
            level.awaited = T.THEN if kind is T.WHEN else None
        elif kind in (T.ON, T.USING):
            if kind is T.USING and cursor.word(1) != "(":
                raise cursor.unsupported("TRANSFORM") if level.clause is Clause.SELECT else cursor.error()
            level.bare_join = False
        elif kind is T.JOIN:
            if level.clause not in (Clause.NONE, Clause.FROM):
                raise cursor.error()
            self._end_join()
            level.bare_join = not any(token.token_type is T.NATURAL for token in self.tokens[self._join_start() :])
        elif kind is T.EXCEPT and self.previous is T.STAR:
            if cursor.word(1) != "(":
                raise cursor.error("put the columns in parentheses")
        elif kind in _SET_OPERATORS:
            if level.clause >= Clause.ORDER_BY:
                raise cursor.error("put the query before it in parentheses")
            level.clause, level.bare_join = Clause.NONE, False
        return self._pass(kind)

    def _clause(self, clause: Clause) -> bool:
        level, words = self.levels[-1], clause.name.split("_")
        if clause <= level.clause or level.awaited or not self.cursor.at(" ".join(words)):
            raise self.cursor.error()
        level.clause, level.bare_join = clause, False
        return self._pass(T[clause.name], words=len(words))

    def _join_start(self) -> int:
        start = len(self.tokens)
        while self.tokens[start - 1].token_type in _JOIN_WORDS.values():
            start -= 1
        return start

    def _end_join(self) -> None:
        """Give ON TRUE to a join with no condition: the parser's time would double with each such join."""
        if self.levels[-1].bare_join:
            start = self._join_start()
            self.tokens[start:start] = [Token(T.ON, "ON"), Token(T.TRUE, "TRUE")]
            self.levels[-1].bare_join = False
