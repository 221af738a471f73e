"""From sqlglot's query nodes to ours. A clause that is not known here is refused."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from sqlglot import ParseError, exp

from sqlrdd.errors import parsing
from sqlrdd.errors.general import unsupported
from sqlrdd.errors.span import Span
from sqlrdd.parser.expressions import ExpressionTranslator
from sqlrdd.parser.marking import Marker
from sqlrdd.parser.tokens import DIALECT, Cursor
from sqlrdd.plan.nodes import Kind
from sqlrdd.syntax import queries as syntax
from sqlrdd.syntax.base import Expression, Query
from sqlrdd.syntax.expressions import Column, Function, Named, Ordering, Row

MAX_GROUPING_SETS = 4096

GroupingSets = list[tuple[Expression, ...]]

_AROUND = ("with_", "order", "limit", "offset", "alias", "joins")
"""The arguments that `QueryTranslator.query` reads on any node."""

_JOIN_KINDS = {
    "": Kind.INNER,
    "INNER": Kind.INNER,
    "CROSS": Kind.INNER,
    **{f"{side.name}{outer}": side for side in (Kind.LEFT, Kind.RIGHT, Kind.FULL) for outer in ("", " OUTER")},
    **{f"{left}{kind.name}": kind for kind in (Kind.SEMI, Kind.ANTI) for left in ("", "LEFT ")},
}


def read_query(cursor: Cursor) -> Query:
    """The query that the rest of the statement holds."""
    node, translator = _parse(cursor, None)
    return translator.query(node)


def read_named_expression(cursor: Cursor) -> Expression:
    node, translator = _parse(cursor, exp.Expr)
    return translator.named(node)


def _parse(cursor: Cursor, into: type[exp.Expr] | None) -> tuple[exp.Expr, QueryTranslator]:
    marker = Marker(cursor)
    marker.read_to_end()
    parser, tokens = DIALECT.parser(), marker.tokens
    try:
        [node] = parser.parse_into(into, tokens, cursor.text) if into else parser.parse(tokens, cursor.text)
    except ParseError as error:
        raise parsing.syntax_error(_place(error, marker)) from None
    if node is None:
        raise cursor.error()
    return node, QueryTranslator(cursor.text, marker.stand_ins)


def _place(error: ParseError, marker: Marker) -> Span | None:
    place = error.errors[0]["line"], error.errors[0]["col"]
    token = next((token for token in marker.tokens if (token.line, token.col) == place), None)
    return Span(marker.cursor.text, token.start, token.end + 1) if token else None


class QueryTranslator(ExpressionTranslator):
    def query(self, node: exp.Expr) -> Query:
        query, arguments = self._body(node), node.args
        if alias := arguments.get("alias"):
            query = self._aliased(query, alias)
        if not isinstance(node, exp.Select):
            query = self._joined(query, node)
        if order := arguments.get("order"):
            query = syntax.OrderBy(query, tuple(map(self._ordering, *self.parts(order, "expressions"))))
        count, offset = self._count(arguments.get("limit")), self._count(arguments.get("offset"))
        if isinstance(count, Column) and [part.lower() for part in count.name] == ["all"]:
            count = None
        if count or offset:
            query = syntax.Limit(query, count, offset)
        if with_ := arguments.get("with_"):
            query = syntax.With(tuple(map(self._definition, *self.parts(with_, "expressions"))), query)
        return query

    def _body(self, node: exp.Expr) -> Query:
        match node:
            case exp.Select():
                return self._select(node)
            case exp.Subquery():
                return self.query(self.parts(node, "this", *_AROUND)[0])
            case exp.Table():
                return self._table(node)
            case exp.Values():
                return self._values(node)
            case exp.Union():
                return self._union(node)
            case exp.Intersect() | exp.Except():
                left, right, distinct, *_ = self.parts(node, "this", "expression", "distinct", *_AROUND)
                if not distinct:
                    raise unsupported(f"{node.key.upper()} ALL", self.span(right))
                operation = syntax.Intersect if isinstance(node, exp.Intersect) else syntax.Except
                return operation(self.query(left), self.query(right), span=self.span(right))
        raise self.refusal(node, "expected a query")

    def _select(self, node: exp.Expr) -> Query:
        clauses = self.parts(node, "expressions", "from_", "where", "group", "having", "distinct", *_AROUND)
        listed, from_, where, group, having, distinct, *_ = clauses
        if not listed or (node.args.get("joins") and not from_):
            raise self.refusal(node)
        if distinct:
            self.parts(distinct)
        items = tuple(map(self.named, listed))
        return syntax.Select(
            items,
            from_ and self._joined(self.query(from_.this), node),
            where and self.expression(where.this),
            group and self._group_by(group),
            having and self.expression(having.this),
            bool(distinct),
            span=items[0].span,
        )

    def _table(self, node: exp.Expr) -> Query:
        *qualifier, this = self.parts(node, *_AROUND, "catalog", "db", "this")[len(_AROUND) :]
        if isinstance(this, exp.Values | exp.Subquery | exp.Table):
            return self.query(this)
        if isinstance(this, exp.Anonymous) and not any(qualifier):
            call = self.function(this)
            if not isinstance(call, Function) or call.distinct:
                raise self.refusal(this)
            return syntax.TableFunction(call.name, call.args, span=call.span)
        name, span = self.dotted([*qualifier, this])
        return syntax.TableName(name, span=span)

    def _values(self, node: exp.Expr) -> Query:
        tuples = self.parts(node, "expressions", *_AROUND)[0]
        last = tuples[-1].expressions
        if len(last) == 1 and isinstance(last[0], exp.Alias):  # sqlglot hangs the `t` of `VALUES 1, 2 t` on the 2.
            name, alias = last[0].args["alias"], node.args.get("alias")
            if alias and alias.this:
                raise self.refusal(name)
            node.set("alias", exp.TableAlias(this=name, columns=alias and alias.columns))
            last[0] = last[0].this
        rows = tuple([tuple(map(self.named, row.expressions)) for row in tuples])
        if not all(rows):
            raise self.refusal(node, "a row needs at least one value")
        return syntax.Values(rows, span=rows[0][0].span)

    def _union(self, node: exp.Expr) -> Query:
        """A chain of unions is one node. Under a UNION DISTINCT, a UNION ALL might as well be distinct."""
        distinct, inputs = bool(node.args.get("distinct")), []
        while True:
            node, right, *_ = self.parts(node, "this", "expression", "distinct", *_AROUND)
            inputs.append(self.query(right))
            plain = isinstance(node, exp.Union) and not any(map(node.args.get, _AROUND))
            if not plain or (node.args.get("distinct") and not distinct):
                return syntax.Union((self.query(node), *reversed(inputs)), distinct, span=inputs[0].span)

    def _aliased(self, query: Query, alias: exp.Expr) -> syntax.Aliased:
        name, columns = self.parts(alias, "this", "columns")
        if not name:
            raise self.refusal(alias)
        return syntax.Aliased(query, self.name(name), tuple(map(self.name, columns or ())), span=self.span(name))

    def _definition(self, node: exp.Expr) -> syntax.Aliased:
        query, alias = self.parts(node, "this", "alias")
        return self._aliased(self.query(query), alias)

    def _joined(self, left: Query, node: exp.Expr) -> Query:
        for join in node.args.get("joins") or ():
            this, on, using, method, *words = self.parts(join, "this", "on", "using", "method", "side", "kind")
            kind, right = _JOIN_KINDS.get(" ".join(filter(None, words))), self.query(this)
            condition = self.expression(on) if on and not isinstance(on, exp.Boolean) else None
            if kind is None or (words[1] == "CROSS" and (condition or using)):
                raise self.refusal(this, "this is no kind of join")
            if method and (condition or using or kind in (Kind.SEMI, Kind.ANTI)):
                raise parsing.invalid_statement("NATURAL takes no ON, USING, SEMI or ANTI", right.span)
            names = tuple(map(self.name, using or ()))
            left = syntax.Join(left, right, kind, condition, names, bool(method), span=right.span)
        return left

    def _ordering(self, node: exp.Expr) -> Ordering:
        this, descending, nulls_first = self.parts(node, "this", "desc", "nulls_first")
        child = self.expression(this)
        return Ordering(child, bool(descending), bool(nulls_first), span=child.span)

    def _count(self, node: exp.Expr | None) -> Expression | None:
        return self.expression(*self.parts(node, "expression")) if node else None

    def _group_by(self, node: exp.Expr) -> syntax.GroupBy:
        listed, rollup, cube, trailing = self.parts(node, "expressions", "rollup", "cube", "grouping_sets")
        items = [item if isinstance(item, exp.GroupingSets) else self.expression(item) for item in listed or ()]
        plain = tuple(item for item in items if isinstance(item, Expression) and not _is_shorthand(item))
        span = self.span(node)
        if rollup or cube or (trailing and plain):
            if len(plain) < len(items):
                raise self.refusal(node, "ROLLUP, CUBE and GROUPING SETS cannot be mixed this way")
            sets = self._sets(trailing[0] if trailing else Function("rollup" if rollup else "cube", plain, span=span))
        elif len(plain) < len(items) or trailing:
            sets, plain = [()], ()
            for item in items + (trailing or []):
                choices = self._sets(item)
                _check_set_count(len(sets) * len(choices), span)
                sets = [chosen + choice for chosen in sets for choice in choices]
        else:
            return syntax.GroupBy(tuple(key for key in plain if key != Row(())), span=span)
        keys = tuple(itertools.chain(*map(_members, plain) if plain else sets))
        return syntax.GroupBy(keys, tuple(sets), span=span)

    def _sets(self, item: exp.Expr | Expression) -> GroupingSets:
        if isinstance(item, exp.GroupingSets):
            return [chosen for member in item.expressions for chosen in self._sets(member)]
        key = item if isinstance(item, Expression) else self.expression(item)
        if not isinstance(key, Function) or not _is_shorthand(key):
            return [_members(key)]
        groups = [_members(arg) for arg in key.args]
        if not groups or not all(groups):
            raise parsing.syntax_error(key.span, f"{key.name.upper()} takes no empty list")
        if key.name == "rollup":
            return [_flat(groups[:count]) for count in range(len(groups), -1, -1)]
        _check_set_count(2 ** len(groups), key.span)
        return [_flat(chosen) for chosen in itertools.product(*[(group, ()) for group in groups])]


def _is_shorthand(key: Expression) -> bool:
    return isinstance(key, Function) and key.name in ("rollup", "cube")


def _members(key: Expression) -> tuple[Expression, ...]:
    members = key.items if isinstance(key, Row) else (key,)
    if named := next((member for member in members if isinstance(member, Named)), None):
        raise parsing.syntax_error(named.span, "a key takes no alias")
    return members


def _flat(groups: Sequence[tuple[Expression, ...]]) -> tuple[Expression, ...]:
    return tuple(itertools.chain(*groups))


def _check_set_count(count: int, span: Span | None) -> None:
    if count > MAX_GROUPING_SETS:
        raise unsupported(f"A GROUP BY with more than {MAX_GROUPING_SETS} grouping sets", span)
