"""From sqlglot's expression nodes to ours. A node or an argument that is not known here is refused."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from sqlglot import exp

from sqlrdd.datatypes import BOOLEAN, NULL, STRING
from sqlrdd.errors import ParseException, parsing
from sqlrdd.errors.general import unsupported
from sqlrdd.errors.span import Span
from sqlrdd.parser.marking import CALL_MARK
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression, QualifiedName, Query, Syntax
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
}
"""Each operator's name, and how tightly it binds in Spark."""

_COMPARISONS: dict[type, str] = {
    exp.EQ: "=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "<=>",
}
_NEGATED_COMPARISONS: dict[type, str] = {exp.NEQ: "=", exp.NullSafeNEQ: "<=>"}
_PATTERNS: dict[type, str] = {exp.Like: "like", exp.ILike: "ilike", exp.RegexpLike: "rlike"}
_UNIT_FUNCTIONS = {"extract": "extract"}
_UNIT_FUNCTIONS |= dict.fromkeys(("timestampadd", "dateadd", "date_add"), "timestampadd")
_UNIT_FUNCTIONS |= dict.fromkeys(("timestampdiff", "datediff", "date_diff", "timediff"), "timestampdiff")


def covering(parts: Iterable[Syntax | Span | None]) -> Span | None:
    spans = [span for part in parts if (span := part.span if isinstance(part, Syntax) else part)]
    return Span(spans[0].text, spans[0].start, max(spans[0].end, spans[-1].end)) if spans else None


def _call(name: str, *args: Expression) -> Function:
    return Function(name, args, span=covering(args))


class ExpressionTranslator(ABC):
    def __init__(self, text: str, stand_ins: Sequence[Expression]) -> None:
        self.text, self.stand_ins = text, stand_ins

    @abstractmethod
    def query(self, node: exp.Expr) -> Query: ...

    def span(self, node: exp.Expr) -> Span | None:
        """Where the first name or literal in `node` stands."""
        for part in node.dfs():
            if isinstance(part, exp.Literal):
                return self.stand_ins[int(part.this)].span
            if "start" in part.meta:
                return Span(self.text, part.meta["start"], part.meta["end"] + 1)
        return None

    def refusal(self, node: exp.Expr, advice: str = "") -> ParseException:
        return parsing.syntax_error(self.span(node) or Span(self.text, 0, len(self.text)), advice)

    def parts(self, node: exp.Expr, *known: str) -> list[Any]:
        """The `known` arguments of `node`, which must have no others."""
        for key, value in node.args.items():
            if value and key not in known:
                raise self.refusal(value if isinstance(value, exp.Expr) else node)
        return [node.args.get(key) for key in known]

    def name(self, node: exp.Expr) -> str:
        if not isinstance(node, exp.Identifier):
            raise self.refusal(node, "expected a name")
        return str(node.this).removesuffix(CALL_MARK)

    def dotted(self, parts: Sequence[exp.Expr | None]) -> tuple[QualifiedName, Span | None]:
        present = [part for part in parts if part]
        return tuple(map(self.name, present)), covering(map(self.span, present))

    def expressions(self, nodes: Iterable[exp.Expr] | None) -> tuple[Expression, ...]:
        return tuple([self.expression(node) for node in nodes or ()])

    def named(self, node: exp.Expr) -> Expression:
        if isinstance(node, exp.Aliases):
            raise unsupported("A list of aliases", self.span(node))
        if not isinstance(node, exp.Alias):
            return self.expression(node)
        child, alias = self.parts(node, "this", "alias")
        expression = self.expression(child)
        return syntax.Named(expression, self.name(alias), span=expression.span)

    def expression(self, node: exp.Expr) -> Expression:
        kind = type(node)
        if kind is exp.Literal:
            return self.stand_ins[int(node.this)]
        if kind in (exp.Column, exp.Star):
            return self._column(node)
        if kind in _OPERATORS:
            return self._arithmetic(node)
        if kind in _COMPARISONS:
            return _call(_COMPARISONS[kind], *self._operands(node))
        if kind in _NEGATED_COMPARISONS:
            return _call("not", _call(_NEGATED_COMPARISONS[kind], *self._operands(node)))
        if kind in (exp.Anonymous, exp.Filter, exp.IgnoreNulls, exp.RespectNulls):
            return self.function(node)
        if kind in _PATTERNS or kind is exp.Escape:
            return self._pattern(node)
        match node:
            case exp.And() | exp.Or():
                terms = self.expressions(node.flatten(unnest=False))
                return (syntax.And if kind is exp.And else syntax.Or)(terms, span=covering(terms))
            case exp.Paren():
                return self.expression(*self.parts(node, "this"))
            case exp.Not():
                return _call("not", self.expression(node.this))
            case exp.Neg():
                return _call("-", self.expression(node.this))
            case exp.BitwiseNot(this=exp.BitwiseNot() as inner):
                return _call("+", self.expression(inner.this))
            case exp.BitwiseNot():
                return _call("~", self.expression(node.this))
            case exp.Is():
                return self._is(node)
            case exp.Between():
                return _call("between", *self.expressions(self.parts(node, "this", "low", "high")))
            case exp.In():
                return self._in(node)
            case exp.Case():
                return self._case(node)
            case exp.Cast():
                child = self.expression(node.this)
                return self._cast(child, self.expression(node.to.expressions[0].this), False, child.span)
            case exp.Tuple():
                items = tuple(map(self.named, node.expressions))
                return syntax.Row(items, span=covering(items))
            case exp.Exists():
                return syntax.Exists(self.query(*self.parts(node, "this")), span=self.span(node))
            case exp.Subquery():
                return syntax.ScalarQuery(self.query(node), span=self.span(node))
            case exp.Dot():
                raise unsupported("A field of a struct, or a function in a database,", self.span(node))
        raise self.refusal(node.args["alias"] if kind is exp.Alias else node)

    def _operands(self, node: exp.Expr) -> tuple[Expression, ...]:
        return self.expressions(self.parts(node, "this", "expression"))

    def _column(self, node: exp.Expr) -> Expression:
        *qualifier, last = self.parts(node, "catalog", "db", "table", "this") if type(node) is exp.Column else [node]
        if isinstance(last, exp.Star):
            name, span = self.dotted(qualifier)
            excluded = self.expressions(*self.parts(last, "except_"))
            columns = tuple(column for column in excluded if isinstance(column, syntax.Column))
            if len(columns) < len(excluded):
                raise self.refusal(last, "EXCEPT takes names of columns")
            return syntax.Star(name, columns, span=covering([span, self.span(last)]))
        if isinstance(last, exp.Anonymous):
            raise unsupported("A function in a database", self.span(node))
        name, span = self.dotted([*qualifier, last])
        return syntax.Column(name, span=span)

    def _arithmetic(self, node: exp.Expr) -> Expression:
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

    def _is(self, node: exp.Expr) -> Expression:
        child, other = self._operands(node)
        if isinstance(other, Constant) and other.type in (NULL, BOOLEAN):
            return _call("<=>", child, other) if other.type == BOOLEAN else _call("isnull", child)
        raise parsing.syntax_error(other.span, "expected NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM")

    def _in(self, node: exp.Expr) -> Expression:
        this, listed, query = self.parts(node, "this", "expressions", "query")
        child = self.expression(this)
        if query:
            return syntax.InQuery(child, self.query(query), span=child.span)
        if not listed:
            raise self.refusal(node, "IN needs at least one value")
        if len(listed) == 1 and isinstance(listed[0], exp.Values):
            return syntax.InQuery(child, self.query(listed[0]), span=child.span)
        items = self.expressions(listed)
        return syntax.InList(child, items, span=covering([child, items[-1]]))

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

    def _cast(self, child: Expression, target: Expression, tolerant: bool, span: Span | None) -> Expression:
        assert isinstance(target, Constant)
        return syntax.Cast(child, target.type, tolerant, span=covering([span, target]))

    def function(self, node: exp.Expr) -> Expression:
        condition, skips_nulls = None, None
        while not isinstance(node, exp.Anonymous):
            if isinstance(node, exp.Filter):
                condition = self.expression(node.expression.this)
            elif isinstance(node, exp.IgnoreNulls | exp.RespectNulls):
                skips_nulls = isinstance(node, exp.IgnoreNulls)
            else:
                raise self.refusal(node)
            node = node.this
        name, nodes = self.name(node.this).lower(), node.expressions
        if len(nodes) == 1 and isinstance(nodes[0], exp.IgnoreNulls | exp.RespectNulls):
            skips_nulls, nodes = isinstance(nodes[0], exp.IgnoreNulls), [nodes[0].this]
        distinct = len(nodes) == 1 and isinstance(nodes[0], exp.Distinct)
        nodes = self.parts(nodes[0], "expressions")[0] if distinct else nodes
        args = tuple(map(self.named, nodes)) if name == "struct" else self.expressions(nodes)
        span = covering([self.span(node), *args[-1:]])
        if span and self.text.startswith(")", span.end):
            span = Span(self.text, span.start, span.end + 1)

        if name in ("cast as", "try_cast as"):
            if len(args) != 2 or distinct or condition or skips_nulls is not None:
                raise parsing.syntax_error(span)
            return self._cast(args[0], args[1], name != "cast as", span)
        if skips_nulls is not None:
            if name not in ("first", "last", "first_value", "last_value", "any_value") or len(args) != 1:
                raise unsupported(f"IGNORE NULLS or RESPECT NULLS on this call of `{name}`", span)
            args += (Constant(skips_nulls, BOOLEAN),)
        takes_unit = name in _UNIT_FUNCTIONS and len(args) == (2 if name == "extract" else 3)
        if takes_unit and isinstance(unit := args[0], syntax.Column):
            name, args = _UNIT_FUNCTIONS[name], (Constant(".".join(unit.name), STRING, span=unit.span), *args[1:])
        return Function(name, args, distinct, condition, span=span)
