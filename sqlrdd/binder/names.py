"""The name that Spark gives to a column with no alias."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sqlrdd.binder.calls import field_name, in_order
from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.routines import find_python
from sqlrdd.binder.titles import title
from sqlrdd.binder.windows import usual_frame, window_of
from sqlrdd.builtins.registry import FUNCTIONS
from sqlrdd.builtins.text.datetimes import read_literal
from sqlrdd.builtins.text.values import write_value
from sqlrdd.datatypes import BINARY, DATETIMES, Nested
from sqlrdd.syntax import expressions as syntax
from sqlrdd.syntax.base import Expression


def column_name(node: Expression, binder: ExpressionBinder) -> str:
    """`binder` has bound `node`."""
    inner = node
    while uncast := _cast_value(inner):
        inner = uncast
    noted = binder.spellings.get(id(inner), "")
    is_cast_field = inner is not node and "." in noted and "(" not in noted
    if isinstance(inner, syntax.Column) and not noted.endswith("()") and not is_cast_field:
        return inner.name[-1]
    return inner.name if isinstance(inner, syntax.Named) else _Speller(binder).spell(node)


def _cast_value(node: Expression) -> Expression | None:
    if isinstance(node, syntax.Function) and node.name in FUNCTIONS and FUNCTIONS[node.name].casts_to:
        return node.args[0]
    return node.child if isinstance(node, syntax.Cast) else None


def _balanced(word: str, terms: Sequence[str]) -> str:
    half = (len(terms) + 1) // 2
    return f"({_balanced(word, terms[:half])} {word} {_balanced(word, terms[half:])})" if terms[1:] else terms[0]


class _Speller:
    def __init__(self, binder: ExpressionBinder) -> None:
        self._binder, self._rules = binder, binder.rules

    def listed(self, nodes: Iterable[Expression]) -> str:
        return ", ".join([self.spell(node) for node in nodes])

    def spell(self, node: Expression) -> str:
        noted = self._binder.spellings.get(id(node))
        match node:
            case syntax.Column(name):
                return noted or name[-1]
            case syntax.Named(child, alias):
                return f"{self.spell(child)} AS {alias}"
            case syntax.Constant():
                return self._constant(node)
            case syntax.TypedText(text, type):
                value = read_literal(text, type, self._rules.time_zone, self._rules.now)
                return f"{type.sql.partition('(')[0]} '{write_value(value, type, self._rules.time_zone)}'"
            case syntax.Function(_, args) if noted:
                return noted.format(*map(self.spell, args))
            case syntax.Function():
                return self._call(node)
            case syntax.Over():
                return self._over(node)
            case syntax.And(terms) | syntax.Or(terms):
                return _balanced("AND" if isinstance(node, syntax.And) else "OR", list(map(self.spell, terms)))
            case syntax.Cast(child, type) if isinstance(type, Nested):
                return self.spell(child)
            case syntax.Cast(child, type, tolerant):
                return f"{'TRY_CAST' if tolerant else 'CAST'}({self.spell(child)} AS {type.sql})"
            case syntax.Case():
                return self._case(node)
            case syntax.InList(child, items):
                return f"({self.spell(child)} IN ({self.listed(items)}))"
            case syntax.InQuery(child):
                return f"({self.spell(child)} IN (listquery({noted})))"
            case syntax.Row(items):
                pairs = [f"{field_name(item, at)}, {self.spell(item)}" for at, item in enumerate(items)]
                return f"named_struct({', '.join(pairs)})"
            case syntax.Subscript(child, key):
                return (noted or "{}[{}]").format(self.spell(child), self.spell(key))
            case syntax.Field(child, field):
                return (noted or "{}.{}").format(self.spell(child), field)
            case syntax.Lambda(parameters, body):
                return f"lambdafunction({self.spell(body)}{', namedlambdavariable()' * len(parameters)})"
            case syntax.Custom():
                return node.spell(self.spell)
            case syntax.NamedArgument(child):
                return self.spell(child)
            case syntax.Exists() | syntax.ScalarQuery():
                return f"{'exists' if isinstance(node, syntax.Exists) else 'scalarsubquery'}({noted})"
            case syntax.Ordering(child, descending, nulls_first):
                return (
                    f"{self.spell(child)} {'DESC' if descending else 'ASC'} NULLS {'FIRST' if nulls_first else 'LAST'}"
                )
        return "1" if noted is None else noted

    def _constant(self, node: syntax.Constant) -> str:
        if node.value is None:
            return "NULL"
        if node.type == BINARY:
            return f"X'{node.value.hex().upper()}'"
        text = write_value(node.value, node.type, self._rules.time_zone)
        return f"{node.type.sql} '{text}'" if node.type in DATETIMES else text

    def _case(self, node: syntax.Case) -> str:
        text, subject = "CASE", node.subject and self.spell(node.subject)
        for test, result in node.branches:
            condition = f"({subject} = {self.spell(test)})" if node.subject else self.spell(test)
            text += f" WHEN {condition} THEN {self.spell(result)}"
        return f"{text} ELSE {self.spell(node.otherwise)} END" if node.otherwise else f"{text} END"

    def _call(self, node: syntax.Function) -> str:
        if python := find_python(node, self._binder.context):
            keywords = [f"{arg.name} => " if isinstance(arg, syntax.NamedArgument) else "" for arg in node.args]
            return f"{python.name}({', '.join(map(str.__add__, keywords, map(self.spell, node.args)))})"
        name, declared = node.name.lower(), FUNCTIONS.get(node.name.lower())
        if declared and declared.casts_to:
            return self.spell(node.args[0])
        args = [self.spell(arg) for arg in (in_order(node, declared) if declared else node.args)]
        text = title(name, [f"DISTINCT {args[0]}", *args[1:]] if node.distinct else args)
        if name == "nth_value" and node.ignores_nulls:
            text += " ignore nulls"
        if node.within_group:
            keys = [
                f"{self.spell(key.child)}{' DESC' * (key.descending != (name == 'mode'))}" for key in node.within_group
            ]
            order = self.listed(node.within_group) if name in ("listagg", "string_agg") else ", ".join(keys)
            text += f" WITHIN GROUP (ORDER BY {order})"
        return f"{text} FILTER (WHERE {self.spell(node.filter)})" if node.filter else text

    def _over(self, node: syntax.Over) -> str:
        window, function = window_of(node, self._binder), node.function
        frame = window.frame or usual_frame(function.name, window)
        start, end = self._edge(frame.start), self._edge(frame.end)
        if function.name in ("lag", "lead"):
            rows = self._binder.constant(function.args[1], "The offset").value if function.args[1:] else 1
            start = end = f"{-rows if function.name == 'lag' else rows} FOLLOWING"
        parts = [f"PARTITION BY {self.listed(window.partition)}"] * bool(window.partition)
        parts += [f"ORDER BY {self.listed(window.order)}"] * bool(window.order)
        parts.append(f"{'ROWS' if frame.by_rows else 'RANGE'} BETWEEN {start} AND {end}")
        return f"{self._call(function)} OVER ({' '.join(parts)})"

    def _edge(self, edge: syntax.Edge) -> str:
        if not edge.direction:
            return "CURRENT ROW"
        distance = self.spell(edge.distance) if edge.distance else "UNBOUNDED"
        return f"{distance} {'PRECEDING' if edge.direction < 0 else 'FOLLOWING'}"
