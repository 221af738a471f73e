"""The name that Spark gives to a column with no alias."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

from sqlrdd.builtins.registry import FUNCTIONS, Rules
from sqlrdd.builtins.text.values import write_value
from sqlrdd.datatypes import BINARY, DATE, TIMESTAMP, TIMESTAMP_NTZ
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression

_INFIX = {"+", "-", "*", "/", "%", "div", "&", "|", "^", "=", "<", "<=", ">", ">=", "<=>"}
_TEMPLATES = {
    ("-", 1): "(- {})",
    ("+", 1): "(+ {})",
    ("positive", 1): "(+ {})",
    ("~", 1): "~{}",
    ("not", 1): "(NOT {})",
    ("isnull", 1): "({} IS NULL)",
    ("isnotnull", 1): "({} IS NOT NULL)",
    ("||", 2): "concat({}, {})",
    ("like", 2): "{} LIKE {}",
    ("like", 3): "{} LIKE {} ESCAPE '{}'",
    ("if", 3): "(IF({}, {}, {}))",
    ("extract", 2): "extract({} FROM {})",
    ("round", 1): "round({}, 0)",
    ("bround", 1): "bround({}, 0)",
    ("substr", 2): "substr({}, {}, 2147483647)",
    ("substring", 2): "substring({}, {}, 2147483647)",
    ("trim", 2): "TRIM(BOTH {} FROM {})",
    ("ltrim", 2): "TRIM(LEADING {} FROM {})",
    ("rtrim", 2): "TRIM(TRAILING {} FROM {})",
    **{(shift, 2): f"({{}} {shift} {{}})" for shift in ("<<", ">>", ">>>")},
}
_IN_CAPITALS = "acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh cot csc degrees e exp expm1 floor hypot log"
_IN_CAPITALS += " log10 log1p log2 pi power radians rlike sec signum sin sinh sqrt tan tanh"


def column_name(node: Expression, rules: Rules) -> str:
    if isinstance(node, syntax.Cast) and isinstance(node.child, syntax.Column | syntax.Cast):
        inner: Expression = node
        while isinstance(inner, syntax.Cast):
            inner = inner.child
        node = inner if isinstance(inner, syntax.Column) else node
    return _Speller(rules).spell(node)


class _Speller:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    def listed(self, nodes: Iterable[Expression]) -> str:
        return ", ".join([self.spell(node) for node in nodes])

    def spell(self, node: Expression) -> str:
        match node:
            case syntax.Column(name):
                return name[-1]
            case syntax.Named(_, alias):
                return alias
            case syntax.Constant():
                return self._constant(node)
            case syntax.TypedText(text, type):
                return f"{type.sql} '{text}'"
            case syntax.Function():
                return self._call(node)
            case syntax.And(terms) | syntax.Or(terms):
                word = "AND" if isinstance(node, syntax.And) else "OR"
                return reduce(lambda left, right: f"({left} {word} {right})", map(self.spell, terms))
            case syntax.Cast(child, type, tolerant):
                return f"{'TRY_CAST' if tolerant else 'CAST'}({self.spell(child)} AS {type.sql})"
            case syntax.Case():
                return self._case(node)
            case syntax.InList(child, items):
                return f"({self.spell(child)} IN ({self.listed(items)}))"
            case syntax.InQuery(child):
                return f"({self.spell(child)} IN (listquery()))"
            case syntax.Row(items):
                return f"named_struct({self.listed(items)})"
            case syntax.Star():
                return "*"
        return "exists()" if isinstance(node, syntax.Exists) else "scalarsubquery()"

    def _constant(self, node: syntax.Constant) -> str:
        if node.value is None:
            return "NULL"
        if node.type == BINARY:
            return f"X'{node.value.hex().upper()}'"
        text = write_value(node.value, node.type, self.rules.time_zone)
        return f"{node.type.sql} '{text}'" if node.type in (DATE, TIMESTAMP, TIMESTAMP_NTZ) else text

    def _case(self, node: syntax.Case) -> str:
        text, subject = "CASE", node.subject and self.spell(node.subject)
        for test, result in node.branches:
            condition = f"({subject} = {self.spell(test)})" if node.subject else self.spell(test)
            text += f" WHEN {condition} THEN {self.spell(result)}"
        return f"{text} ELSE {self.spell(node.otherwise)} END" if node.otherwise else f"{text} END"

    def _call(self, node: syntax.Function) -> str:
        name, args = node.name.lower(), [self.spell(arg) for arg in node.args]
        if name == "not" and isinstance(inner := node.args[0], syntax.Function) and inner.name == "isnull":
            return args[0].removesuffix("NULL)") + "NOT NULL)"
        if template := _TEMPLATES.get((name, len(args))):
            return template.format(*args)
        if name in _INFIX:
            return f"({args[0]} {name} {args[1]})"
        if (declared := FUNCTIONS.get(name)) and declared.casts_to:
            return column_name(syntax.Cast(node.args[0], declared.casts_to), self.rules)
        args = ["1"] if name == "count" and args == ["*"] else args
        name = name.upper() if name in _IN_CAPITALS.split() else name
        text = f"{name}({'DISTINCT ' * node.distinct}{', '.join(args)})"
        return f"{text} FILTER (WHERE {self.spell(node.filter)})" if node.filter else text
