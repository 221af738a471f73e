"""From sqlglot's expression nodes to ours. A node or an argument that is not known here is refused."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from sqlglot import ParseError, exp

from sqlrdd.datatypes import NULL
from sqlrdd.errors import ParseException, parsing
from sqlrdd.errors.span import Span
from sqlrdd.parser.marking import Marker
from sqlrdd.parser.tokens import DIALECT
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression, Syntax
from sqlrdd.syntax.expressions import Constant, Function

_OPERATORS: dict[type, tuple[str, int]] = {
    exp.Mul: ("*", 6),
    exp.Div: ("/", 6),
    exp.Mod: ("%", 6),
    exp.IntDiv: ("div", 6),
    exp.Add: ("+", 5),
    exp.Sub: ("-", 5),
    exp.DPipe: ("||", 5),
    exp.BitwiseLeftShift: ("<<", 4),
    exp.BitwiseRightShift: (">>", 4),
    exp.Coalesce: (">>>", 4),
    exp.BitwiseAnd: ("&", 3),
    exp.BitwiseXor: ("^", 2),
    exp.BitwiseOr: ("|", 1),
    exp.EQ: ("=", 0),
    exp.NEQ: ("!=", 0),
    exp.LT: ("<", 0),
    exp.LTE: ("<=", 0),
    exp.GT: (">", 0),
    exp.GTE: (">=", 0),
    exp.NullSafeEQ: ("<=>", 0),
}
"""Each operator's name, and how tightly it binds in Spark."""

_PATTERNS: dict[type, str] = {exp.Like: "like", exp.ILike: "ilike", exp.RegexpLike: "rlike"}


def covering(parts: Iterable[Syntax | None]) -> Span | None:
    spans = [part.span for part in parts if part and part.span]
    return Span(spans[0].text, spans[0].start, max(spans[0].end, spans[-1].end)) if spans else None


def _call(name: str, *args: Expression) -> Function:
    return Function(name, args, span=covering(args))


class Translator:
    """For what `marker` has read since the token at `start`."""

    def __init__(self, marker: Marker, start: int) -> None:
        self._tokens, self._stand_ins, self._span = marker.tokens, marker.stand_ins, marker.cursor.span(start)

    def parsed(self, into: type[exp.Expr]) -> exp.Expr:
        try:
            [node] = DIALECT.parser().parse_into(into, self._tokens, "")
        except ParseError:
            node = None
        if node is None:
            raise self.refusal()
        return node

    def refusal(self) -> ParseException:
        return parsing.syntax_error(self._span)

    def parts(self, node: exp.Expr, *known: str) -> list[Any]:
        """The `known` arguments of `node`, which must have no others."""
        if any(value and key not in known for key, value in node.args.items()):
            raise self.refusal()
        return [node.args.get(key) for key in known]

    def stood_for(self, node: exp.Expr) -> Any:
        return self._stand_ins[int(node.this)]

    def expressions(self, nodes: Iterable[exp.Expr] | None) -> tuple[Expression, ...]:
        return tuple([self.expression(node) for node in nodes or ()])

    def expression(self, node: exp.Expr) -> Expression:
        kind, found = type(node), None
        if kind is exp.Literal:
            found = self.stood_for(node)
        elif kind is exp.Anonymous:
            found = self.stood_for(node.this)(*self.expressions(node.expressions))
        if isinstance(found, Expression):
            return found
        if kind in _OPERATORS:
            return self._operators(node)
        if kind in _PATTERNS or kind is exp.Escape:
            return self._pattern(node)
        match node:
            case exp.And() | exp.Or():
                terms = self.expressions(node.flatten(unnest=False))
                return (syntax.And if kind is exp.And else syntax.Or)(terms, span=covering(terms))
            case exp.Paren():
                return self.expression(*self.parts(node, "this"))
            case exp.Not(this=exp.Is() as test):
                return self._is(test, negated=True)
            case exp.Not():
                return _call("not", self.expression(node.this))
            case exp.Is():
                return self._is(node, negated=False)
            case exp.NullSafeNEQ():
                return _call("not", _call("<=>", *self.expressions(self.parts(node, "this", "expression"))))
            case exp.Between():
                return _call("between", *self.expressions(self.parts(node, "this", "low", "high")))
            case exp.In():
                return self._in(node)
            case exp.Case():
                return self._case(node)
        raise self.refusal()

    def _operators(self, node: exp.Expr) -> Expression:
        """sqlglot's precedence is not Spark's, so the operators are read in order and grouped again."""
        operands: list[Expression] = []
        waiting: list[tuple[str, int]] = []

        def reduce(tightness: int) -> None:
            while waiting and waiting[-1][1] >= tightness:
                operands[-2:] = [_call(waiting.pop()[0], *operands[-2:])]

        pending: list[exp.Expr | tuple[str, int]] = [node]
        while pending:
            item = pending.pop()
            if isinstance(item, tuple):
                reduce(item[1])
                waiting.append(item)
            elif type(item) in _OPERATORS:
                pending += [item.expression or item.expressions[0], _OPERATORS[type(item)], item.this]
            else:
                operands.append(self.expression(item))
        reduce(0)
        return operands[0]

    def _is(self, node: exp.Expr, negated: bool) -> Expression:
        child, truth = self.expressions(self.parts(node, "this", "expression"))
        if truth == Constant(None, NULL):
            return _call("isnotnull" if negated else "isnull", child)
        return _call("not", _call("<=>", child, truth)) if negated else _call("<=>", child, truth)

    def _in(self, node: exp.Expr) -> Expression:
        this, listed = self.parts(node, "this", "expressions")
        child, choices = self.expressions([this, *listed])
        if isinstance(choices, syntax.ScalarQuery):
            return syntax.InQuery(child, choices.query, span=child.span)
        assert isinstance(choices, syntax.Row)
        return syntax.InList(child, choices.items, span=covering([child, choices]))

    def _case(self, node: exp.Expr) -> Expression:
        subject, whens, otherwise = self.parts(node, "this", "ifs", "default")
        branches = tuple((self.expression(when.this), self.expression(when.args["true"])) for when in whens)
        otherwise, subject = otherwise and self.expression(otherwise), subject and self.expression(subject)
        return syntax.Case(branches, otherwise, subject, span=covering([subject, *branches[0], otherwise]))

    def _pattern(self, node: exp.Expr) -> Expression:
        escape: tuple[Expression, ...] = ()
        if isinstance(node, exp.Escape):
            node, escape = node.this, (self.expression(node.expression),)
        this, other, negated = self.parts(node, "this", "expression", "negate")
        child, pattern = self.expression(this), self.expression(other)

        def test(pattern: Expression) -> Expression:
            matches = _call(_PATTERNS[type(node)], child, pattern, *escape)
            return _call("not", matches) if negated else matches

        if not isinstance(pattern, Function) or pattern.name not in ("any", "some", "all"):
            return test(pattern)
        if not pattern.args:
            raise parsing.syntax_error(pattern.span, "expected at least one pattern")
        connect = syntax.And if pattern.name == "all" else syntax.Or
        return connect(tuple(map(test, pattern.args)), span=covering([child, pattern]))
