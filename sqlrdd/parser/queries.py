"""The frame around SELECTs: WITH, set operations, sorting and pipe steps.

sqlglot would give INTERSECT no precedence, take the last clauses in any order and merge pipe steps. So a query is cut
into pieces here, and that parser gets each SELECT and each expression.
"""

from __future__ import annotations

from collections.abc import Callable

from sqlglot import exp

from sqlrdd.errors import parsing
from sqlrdd.parser import relations
from sqlrdd.parser.calls import read_windows
from sqlrdd.parser.expressions import Translator
from sqlrdd.parser.literals import read_whole_number
from sqlrdd.parser.marking import Marker
from sqlrdd.parser.reader import ARRANGING_WORDS, JOIN_WORDS, SET_OPERATORS, Reader
from sqlrdd.parser.selects import read_from, read_select
from sqlrdd.parser.tokens import Cursor
from sqlrdd.syntax import queries as syntax
from sqlrdd.syntax.base import Expression, Query
from sqlrdd.syntax.expressions import Named, Ordering, Star


def read_query(cursor: Cursor, source: Query | None = None) -> Query:
    """With a `source`, a SELECT that has no FROM of its own, as in `FROM t INSERT INTO u SELECT a`."""
    reader = _QueryReader(cursor)
    return reader.arranged(read_select(reader, source)) if source else reader.query()


def read_source(cursor: Cursor) -> Query:
    """What follows FROM."""
    return read_from(_QueryReader(cursor))


def read_with(cursor: Cursor) -> Callable[[Query], Query]:
    """What puts a query under the WITH clause that comes next, if one does."""
    return _QueryReader(cursor).with_clause()


def read_expression(cursor: Cursor) -> Expression:
    """It ends before the first token that cannot continue it."""
    return _QueryReader(cursor).expression()


def read_named_expression(cursor: Cursor) -> Expression:
    return _QueryReader(cursor).named_expression()


def reader_of(cursor: Cursor) -> Reader:
    return _QueryReader(cursor)


def _all_of(source: Query) -> Query:
    return syntax.Select((Star(),), source, span=source.span)


class _QueryReader(Reader):
    def expression(self) -> Expression:
        return self._marked(Marker.expression)

    def operand(self) -> Expression:
        return self._marked(Marker.operand)

    def _marked(self, mark: Callable[[Marker], None]) -> Expression:
        marker, start = Marker(self), self.cursor.position
        mark(marker)
        if len(marker.tokens) == 1:
            lone: Expression = marker.stand_ins[-1]
            return lone
        translator = Translator(marker, start)
        return translator.expression(translator.parsed(exp.Expr))

    def query(self) -> Query:
        with self:
            defining = self.with_clause()
            query = self.arranged(self._unions(self._intersections()))
            while self.at_pipe():
                self.cursor.take()
                query = self.arranged(self._unions(self._piped(query)))
            return defining(query)

    def with_clause(self) -> Callable[[Query], Query]:
        cursor = self.cursor
        if not cursor.accept("WITH"):
            return lambda body: body
        recursive = cursor.at_name(1) and cursor.word(1) != "AS" and bool(cursor.accept("RECURSIVE"))
        definitions = cursor.separated(lambda: self._definition(recursive))
        return lambda body: syntax.With(definitions, body, recursive, span=body.span)

    def _definition(self, recursive: bool) -> syntax.Definition:
        cursor, most_rounds = self.cursor, None
        span, name = cursor.span(), cursor.name()
        has_columns = cursor.word() == "(" and cursor.word(2) in (",", ")")
        columns = cursor.parenthesized(cursor.name) if has_columns else ()
        if cursor.accept("MAX RECURSION LEVEL"):
            if not recursive:
                raise parsing.invalid_statement("MAX RECURSION LEVEL needs WITH RECURSIVE", span)
            most_rounds = read_whole_number(cursor)
        cursor.accept("AS")
        return syntax.Definition(name, self.subquery(), columns, most_rounds, span=span)

    def _primary(self) -> Query:
        cursor, start = self.cursor, self.cursor.position
        if cursor.word() == "(":
            return self.subquery()
        if cursor.word() == "VALUES":
            return relations.read_values(self)
        if cursor.accept("TABLE"):
            return syntax.TableName(cursor.qualified_name(), span=cursor.span(start))
        if not cursor.accept("FROM"):
            return read_select(self)
        source, selects = read_from(self), []
        while cursor.word() in ("SELECT", "MAP", "REDUCE"):
            selects.append(self.arranged(read_select(self, source)))
        return syntax.Union(tuple(selects), False) if len(selects) > 1 else selects[0] if selects else source

    def _set_operator(self) -> tuple[str, bool]:
        return self.cursor.expect(*SET_OPERATORS), self.cursor.accept("ALL", "DISTINCT") != "ALL"

    def _intersections(self) -> Query:
        query = self._primary()
        while self.cursor.word() == "INTERSECT":
            query = self._combined(query, self._primary)
        return query

    def _combined(self, left: Query, operand: Callable[[], Query]) -> Query:
        span, (word, distinct), right = self.cursor.span(), self._set_operator(), operand()
        if word == "UNION":
            return syntax.Union((left, right), distinct, span=span)
        return (syntax.Intersect if word == "INTERSECT" else syntax.Except)(left, right, distinct, span=span)

    def _unions(self, query: Query) -> Query:
        """A run of like unions is one node."""
        cursor = self.cursor
        while cursor.word() in SET_OPERATORS:
            query = self._combined(query, self._intersections)
            if isinstance(query, syntax.Union):
                inputs = list(query.inputs)
                while cursor.word() == "UNION" and (cursor.word(1) != "ALL") == query.distinct:
                    self._set_operator()
                    inputs.append(self._intersections())
                query = query.replace(inputs=tuple(inputs))
        return query

    def arranged(self, query: Query) -> Query:
        """`query` under the clauses from ORDER BY to OFFSET."""
        cursor, start = self.cursor, self.cursor.position
        if cursor.word() not in ARRANGING_WORDS:
            return query
        order = cursor.separated(self.ordering) if cursor.accept("ORDER BY") else ()
        clusters = cursor.separated(self.expression) if cursor.accept("CLUSTER BY") else ()
        distribution = cursor.separated(self.expression) if cursor.accept("DISTRIBUTE BY") else ()
        local = cursor.separated(self.ordering) if cursor.accept("SORT BY") else ()
        if sum(map(bool, [order, clusters, distribution or local])) > 1:
            raise parsing.mixed_sorting(cursor.span(start))
        local = local or tuple(Ordering(key, span=key.span) for key in clusters)
        if order or local or distribution:
            query = syntax.Arrange(query, order or local, not order, distribution or clusters, span=query.span)
        if windows := read_windows(self):
            query = syntax.WithWindows(windows, query, span=query.span)
        count = self.expression() if cursor.accept("LIMIT") and not cursor.accept("ALL") else None
        offset = self.expression() if cursor.accept("OFFSET") else None
        return syntax.Limit(query, count, offset, span=query.span) if count or offset else query

    def _piped(self, query: Query) -> Query:
        cursor, word, span = self.cursor, self.cursor.word(), self.cursor.span()
        if word == "SELECT":
            return read_select(self, query)
        if word in JOIN_WORDS:
            return read_from(self, query)
        if word in SET_OPERATORS:
            return self._combined(query, self._primary)
        if word in ARRANGING_WORDS and word != "WINDOW":
            return self.arranged(_all_of(query))
        if word == "TABLESAMPLE":
            return relations.read_sample(self, query)
        if word != "LATERAL" and (step := relations.read_step(self)):
            return step(query)
        match cursor.expect("WHERE", "EXTEND", "SET", "DROP", "AS", "AGGREGATE"):
            case "WHERE":
                return syntax.Where(query, self.expression(), span=span)
            case "EXTEND":
                return syntax.Extend(query, cursor.separated(self.named_expression), span=span)
            case "DROP":
                return syntax.Select((Star((), cursor.separated(self.column)),), query, span=span)
            case "AS":
                return syntax.Aliased(query, cursor.name(), span=span)
            case "SET":
                for item in cursor.separated(self._assignment):
                    query = syntax.Assign(query, item, span=item.span)
                return query
        aggregates = () if cursor.at("GROUP BY") else cursor.separated(self.named_expression)
        keys = cursor.separated(self.named_expression) if cursor.accept("GROUP BY") else ()
        return syntax.Summarize(query, aggregates, syntax.GroupBy(keys), span=span)

    def _assignment(self) -> Named:
        span, name = self.cursor.span(), self.cursor.name()
        self.cursor.expect("=")
        return Named(self.expression(), name, span=span)
