"""What the parts of the query grammar need of one another."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

from sqlglot import TokenType

from sqlrdd.errors import parsing
from sqlrdd.parser.tokens import MAX_NESTING, Cursor
from sqlrdd.syntax.base import Expression, Query
from sqlrdd.syntax.expressions import Column, MultiNamed, Named, Ordering

SET_OPERATORS = ("UNION", "EXCEPT", "MINUS", "INTERSECT")
JOIN_WORDS = ("JOIN", "NATURAL", "INNER", "CROSS", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
ARRANGING_WORDS = ("ORDER", "SORT", "CLUSTER", "DISTRIBUTE", "WINDOW", "LIMIT", "OFFSET")

_PIPE_STEPS = {"SELECT", "EXTEND", "SET", "DROP", "AS", "WHERE", "AGGREGATE", "PIVOT", "UNPIVOT", "TABLESAMPLE"}
_PIPE_STEPS.update(SET_OPERATORS, JOIN_WORDS, ARRANGING_WORDS)
_NO_TABLE_ALIAS = {"LATERAL", "ON", "USING", *SET_OPERATORS, *JOIN_WORDS}
_CLAUSE_STARTS = {"SELECT", "FROM", "WHERE", "GROUP", "HAVING", "QUALIFY", "PIVOT", "UNPIVOT", "TABLESAMPLE", "INSERT"}
_CLAUSE_STARTS.update(["FOR", "INTO", "ASOF", "BIN", "NEAREST"], _NO_TABLE_ALIAS, ARRANGING_WORDS)
_AFTER_NAME = {",", ")", "|>", "FROM", "WHERE", "JOIN", "ON", "UNION", "LIMIT"}


class Reader(ABC):
    """In Spark nearly any word can be a name, so what follows a word decides whether it is a keyword."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor, self._depth = cursor, 0

    @abstractmethod
    def expression(self) -> Expression: ...

    @abstractmethod
    def operand(self) -> Expression:
        """An expression with no operator."""

    @abstractmethod
    def query(self) -> Query: ...

    def __enter__(self) -> None:
        """One more level of nesting."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise parsing.nested_too_deeply(MAX_NESTING, self.cursor.span())

    def __exit__(self, *error: object) -> None:
        self._depth -= 1

    def at_lone_name(self, ahead: int = 0) -> bool:
        """Whether what follows the word could not continue anything that it might begin as a keyword."""
        cursor, following = self.cursor, self.cursor.word(ahead + 1)
        if following in ("GROUP", "ORDER"):
            return cursor.word(ahead + 2) == "BY"
        return following in _AFTER_NAME or cursor.kind(ahead + 1) is TokenType.SENTINEL

    def at_pipe(self, ahead: int = 0) -> bool:
        word = self.cursor.word(ahead)
        return word == "|>" or (word == "|" and self.cursor.word(ahead + 1) in _PIPE_STEPS)

    def at_query(self, ahead: int = 0) -> bool:
        """`(SELECT 1)` alone is not counted, since it may as well be a value or a table."""
        cursor = self.cursor
        if cursor.word(ahead) == "(":
            after = cursor.closing(ahead) + 1
            continues = cursor.word(after) in SET_OPERATORS + ARRANGING_WORDS or self.at_pipe(after)
            while cursor.word(ahead) == "(":
                ahead += 1
            return continues and not self.at_lone_name(after) and self.at_query(ahead)
        if cursor.word(ahead) == "VALUES" and cursor.kind(ahead + 1) in (TokenType.VAR, TokenType.NUMBER):
            return cursor.word(ahead + 1) not in ("AS", "IS", "IN", "AND", "OR", "NOT", "LIKE", "BETWEEN")
        if cursor.word(ahead) == "VALUES":
            return cursor.word(ahead + 1) in ("(", "", "-", "+", ":", "?")
        if cursor.word(ahead) in ("TABLE", "WITH"):
            return cursor.at_name(ahead + 1)
        return cursor.word(ahead) in ("SELECT", "FROM") and cursor.word(ahead + 1) not in (",", ")")

    def subquery(self) -> Query:
        self.cursor.expect("(")
        query = self.query()
        self.cursor.expect(")")
        return query

    def alias(self, of_table: bool = False) -> str | None:
        cursor, word = self.cursor, self.cursor.word()
        if word == "AS" and cursor.at_name(1):
            cursor.take()
        elif not cursor.at_name() or (word in _CLAUSE_STARTS and not self.at_lone_name()):
            return None
        barred = word in _NO_TABLE_ALIAS if of_table else word in SET_OPERATORS and cursor.word(1) == "FROM"
        return None if barred else cursor.name()

    def naming(self) -> Callable[[Expression], Expression] | None:
        """What gives an expression the alias, or the list of them, that comes next."""
        cursor = self.cursor
        if cursor.at("AS (") or (cursor.word() == "(" and cursor.at_name(1) and cursor.word(2) in (",", ")")):
            cursor.accept("AS")
            names = cursor.parenthesized(cursor.name)
            return lambda child: MultiNamed(child, names, span=child.span)
        name = self.alias()
        return None if name is None else lambda child: Named(child, name, span=child.span)

    def named_expression(self) -> Expression:
        expression, naming = self.expression(), self.naming()
        return naming(expression) if naming else expression

    def column(self) -> Column:
        start = self.cursor.position
        return Column(self.cursor.qualified_name(), span=self.cursor.span(start))

    def ordering(self) -> Ordering:
        child = self.expression()
        descending = self.cursor.accept("ASC", "DESC") == "DESC"
        nulls = self.cursor.accept("NULLS FIRST", "NULLS LAST")
        return Ordering(child, descending, nulls == "NULLS FIRST" if nulls else not descending, span=child.span)
