"""One SELECT, with its FROM: how it is marked for sqlglot's parser, and translated from that parser's tree."""

from __future__ import annotations

from functools import partial

from sqlglot import TokenType as T
from sqlglot import exp

from sqlrdd.errors import parsing
from sqlrdd.parser import relations
from sqlrdd.parser.calls import read_windows
from sqlrdd.parser.expressions import Translator
from sqlrdd.parser.grouping import read_group_by
from sqlrdd.parser.marking import Marker
from sqlrdd.parser.reader import JOIN_WORDS, Reader
from sqlrdd.plan.nodes import Kind
from sqlrdd.syntax import queries as syntax
from sqlrdd.syntax.base import Query

_JOIN_KINDS = {
    "": Kind.INNER,
    "INNER": Kind.INNER,
    "CROSS": Kind.INNER,
    **{f"{side.name}{outer}": side for side in (Kind.LEFT, Kind.RIGHT, Kind.FULL) for outer in ("", " OUTER")},
    **{f"{left}{kind.name}": kind for kind in (Kind.SEMI, Kind.ANTI) for left in ("", "LEFT ")},
}
_JOINS = {f"{words} JOIN".strip(): kind for words, kind in _JOIN_KINDS.items()}


def read_select(reader: Reader, source: Query | None = None) -> Query:
    """With a `source`, the SELECT has no FROM of its own."""
    cursor, marker, start = reader.cursor, _FromMarker(reader), reader.cursor.position
    cursor.refuse("MAP", "REDUCE", "SELECT TRANSFORM") if _at_script(reader) else cursor.expect("SELECT")
    marker.add(T.SELECT)
    hints = relations.read_hints(reader)
    if not reader.at_lone_name():
        marker.keyword("DISTINCT") or cursor.accept("ALL")
    marker.listed(marker.named_expression)
    if source:
        marker.start_from(source)
        marker.steps()
    elif marker.keyword("FROM"):
        marker.relations()
    if marker.keyword("WHERE"):
        marker.expression()
    group_by = read_group_by(reader) if cursor.accept("GROUP BY") else None
    if marker.keyword("HAVING"):
        marker.expression()
    windows = read_windows(reader)
    if marker.keyword("QUALIFY"):
        marker.expression()
    select = _SelectTranslator(marker, start).select().replace(group_by=group_by, hints=hints)
    return syntax.WithWindows(windows, select) if windows else select


def read_from(reader: Reader, left: Query | None = None) -> Query:
    """What follows FROM; or else one join with `left`."""
    marker, start = _FromMarker(reader), reader.cursor.position
    marker.add(T.SELECT, T.STAR)
    if left:
        marker.start_from(left)
        marker.join()
    else:
        marker.add(T.FROM)
        marker.relations()
    translator = _SelectTranslator(marker, start)
    return translator.source(translator.parsed(exp.Select))


def _at_script(reader: Reader) -> bool:
    cursor = reader.cursor
    if cursor.at("SELECT TRANSFORM ("):
        return cursor.word(cursor.closing(2) + 1) in ("USING", "ROW", "RECORDWRITER")
    return cursor.word() in ("MAP", "REDUCE")


class _FromMarker(Marker):
    """A table stands in for a Query. After JOIN it stands for a function of the query so far, and of the join."""

    def start_from(self, source: Query) -> None:
        self.add(T.FROM)
        self.stand_in(source, T.IDENTIFIER)

    def relations(self) -> None:
        self.cursor.accept("LATERAL")
        self.stand_in(self._primary(), T.IDENTIFIER)
        while True:
            self.steps()
            if self.cursor.accept(","):
                self._joined(Kind.INNER)
                self.add(T.ON, T.TRUE)
            elif self.cursor.word() in JOIN_WORDS:
                self.join()
            else:
                return

    def steps(self) -> None:
        """PIVOT and its like apply to all that stands before them, as a join does."""
        while step := relations.read_step(self.reader):
            self.add(T.JOIN)
            self.stand_in(step, T.IDENTIFIER)
            self.add(T.ON, T.TRUE)

    def join(self) -> None:
        cursor, start = self.cursor, self.cursor.position
        natural = bool(cursor.accept("NATURAL"))
        cursor.refuse("ASOF JOIN", "INNER ASOF JOIN", "LEFT ASOF JOIN", "LEFT OUTER ASOF JOIN")
        if not (words := cursor.accept(*_JOINS)):
            raise cursor.error("this is no kind of join")
        kind, span = _JOINS[words], cursor.span(start)
        lateral = self._joined(kind, natural)
        cursor.refuse("NEAREST BY", "APPROX NEAREST", "EXACT NEAREST")
        criterion = cursor.word() if cursor.word() == "ON" or cursor.at("USING (") else ""
        if natural and (criterion or kind in (Kind.SEMI, Kind.ANTI) or words == "CROSS JOIN"):
            raise parsing.invalid_join("NATURAL takes no ON, USING, CROSS, SEMI or ANTI", span)
        if lateral and (natural or criterion == "USING" or kind not in (Kind.INNER, Kind.LEFT)):
            raise parsing.invalid_lateral_join(span)
        if criterion and self.keyword("ON"):
            self.expression()
        elif criterion and self.keyword("USING"):
            self.add(T.L_PAREN)
            self.stand_in(cursor.parenthesized(cursor.name), T.IDENTIFIER)
            self.add(T.R_PAREN)
        else:  # Without a condition, the parser's time would double with each join.
            self.add(T.ON, T.TRUE)

    def _joined(self, kind: Kind, natural: bool = False) -> bool:
        cursor = self.cursor
        if (lateral := bool(cursor.accept("LATERAL"))) and "(" not in (cursor.word(), cursor.word(1), cursor.word(3)):
            raise parsing.invalid_statement("LATERAL takes a subquery or a table function", cursor.span())
        right = self._primary()
        self.add(T.JOIN)
        join = partial(syntax.Join, right=right, kind=kind, natural=natural, lateral=lateral, span=right.span)
        self.stand_in(join, T.IDENTIFIER)
        return lateral

    def _primary(self) -> Query:
        cursor, reader = self.cursor, self.reader
        if cursor.word() != "(":
            return relations.read_table(reader)
        if reader.at_query(1):
            return relations.read_sample_and_alias(reader, reader.subquery(), anonymous=True)
        cursor.take()
        with reader:
            joined = read_from(reader)
        cursor.expect(")")
        return relations.read_sample_and_alias(reader, joined)


class _SelectTranslator(Translator):
    def select(self) -> syntax.Select:
        node = self.parsed(exp.Select)
        clauses = self.parts(node, "expressions", "from_", "distinct", "joins", "where", "having", "qualify")
        items, source = self.expressions(clauses[0]), self.source(node) if clauses[1] else None
        where, having, qualify = (clause and self.expression(clause.this) for clause in clauses[4:])
        return syntax.Select(items, source, where, None, having, bool(clauses[2]), qualify, span=items[0].span)

    def source(self, select: exp.Expr) -> Query:
        source: Query = self.stood_for(select.args["from_"].this.this)
        for join in select.args.get("joins") or ():
            table, on, using = self.parts(join, "this", "on", "using")
            step = self.stood_for(*self.parts(table, "this"))
            if using:
                source = step(source, using=self.stood_for(using[0]))
            else:
                source = step(source) if isinstance(on, exp.Boolean) else step(source, condition=self.expression(on))
        return source
