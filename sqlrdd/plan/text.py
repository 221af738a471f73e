"""Plans and expressions as EXPLAIN shows them."""

from __future__ import annotations

import datetime
import decimal
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from sqlrdd import datatypes as types
from sqlrdd.errors.secrets import without_secrets
from sqlrdd.plan import expressions as e
from sqlrdd.plan import nodes as n
from sqlrdd.plan import subqueries as s
from sqlrdd.plan import windows as w

_MOST_LISTED = 25
_ID = "\0"  # Stands before each column id until they are renumbered, since a name or a string may hold a `#`.


def plan_text(plan: n.Plan) -> str:
    return tree_text(plan, lambda node: (_line(node), (*_subqueries(node), *node.children)))


def tree_text[T](root: T, describe: Callable[[T], tuple[str, Sequence[T]]]) -> str:
    """One line for each node. Column ids count from 1, so that the same query always reads the same."""

    def lines(node: T, first: str, later: str) -> Iterator[str]:
        line, children = describe(node)
        yield first + line
        for index, child in enumerate(children, 1):
            branch, stem = ("└─ ", "   ") if index == len(children) else ("├─ ", "│  ")
            yield from lines(child, later + branch, later + stem)

    text = "\n".join(lines(root, "", ""))
    numbers = {id: number for number, id in enumerate(sorted(set(map(int, re.findall(rf"{_ID}(\d+)", text)))), 1)}
    return without_secrets(re.sub(rf"{_ID}(\d+)", lambda found: f"#{numbers[int(found[1])]}", text))


def _subqueries(plan: n.Plan) -> list[n.Plan]:
    return [part.plan for expr in plan.expressions for part in expr.walk() if isinstance(part, s.Subquery)]


def _line(plan: n.Plan) -> str:
    match plan:
        case n.Scan(table, output):
            details = f"{table.name} {listed(output)}"
        case n.Range(numbers, output):
            details = f"{listed(output)} from {numbers.start} to {numbers.stop} by {numbers.step}"
        case n.External(name, _, output):
            details = f"{name} {listed(output)}"
        case n.Values() | n.Union() | n.Expand():
            details = listed(plan.output)
        case n.Aggregate(_, keys, reductions):
            details = grouping_text(keys, reductions)
        case n.Window(_, partition, order, columns):
            details = window_text(columns, partition, order)
        case n.Generate(_, array, element, _, outer):
            details = f"{'OUTER ' * outer}{sql(element)} in {sql(array)}"
        case n.MapBatches(_, name, arguments, _, made):
            details = f"{name}({listed(arguments)}) AS {listed(made)}"
        case n.Recursion(name=name) | n.PreviousRound(name):
            details = f"{name} {listed(plan.output)}"
        case n.Limit(_, count, offset):
            details = limit_text(count, offset)
        case n.Join(_, _, kind, condition, mark):
            details = kind.value + (f" {sql(mark)}" if mark else "")
            details += f" on {sql(condition)}" if condition != e.TRUE else ""
        case _:
            details = listed(plan.expressions)
    return f"{type(plan).__name__} {details}".rstrip()


def grouping_text(keys: Sequence[e.Expr], reductions: Sequence[e.Expr]) -> str:
    return (listed(reductions) + (f" by {listed(keys)}" if keys else "")).lstrip()


def window_text(columns: Sequence[e.Expr], partition: Sequence[e.Expr], order: Sequence[e.Expr]) -> str:
    return grouping_text(columns, partition) + (f" in order of {listed(order)}" if order else "")


def limit_text(count: int | None, offset: int) -> str:
    return ("ALL" if count is None else str(count)) + (f" offset {offset}" if offset else "")


def listed(exprs: Iterable[e.Expr]) -> str:
    items = list(exprs)
    more = [f"and {len(items) - _MOST_LISTED} more"] if len(items) > _MOST_LISTED else []
    return ", ".join([*map(sql, items[:_MOST_LISTED]), *more])


def sql(expr: e.Expr) -> str:
    match expr:
        case e.Attribute(id, name):
            return f"{name}{_ID}{id}"
        case e.Literal(value, type):
            return _literal(value, type)
        case e.Alias(child, attribute):
            return sql(child) if expr.passes_through else f"{sql(child)} AS {sql(attribute)}"
        case e.SortKey(child, descending, nulls_first):
            nulls = f" NULLS {'FIRST' if nulls_first else 'LAST'}" if nulls_first == descending else ""
            return f"{sql(child)}{' DESC' * descending}{nulls}"
        case e.Call(operation, args, options=options) if operation.user_code:
            return f"{options[0].name}({listed(args)})"
        case e.Call(operation, args, type):
            return _call(operation.name, args, type)
        case e.And(terms) | e.Or(terms):
            word = " AND " if isinstance(expr, e.And) else " OR "
            return word.join(f"({sql(term)})" if isinstance(term, e.And | e.Or) else sql(term) for term in terms)
        case e.InSet(child, values):
            return f"{_operand(child)} IN ({listed(e.Literal(value, child.type) for value in values)})"
        case e.Case(branches, otherwise):
            whens = " ".join(f"WHEN {sql(condition)} THEN {sql(result)}" for condition, result in branches)
            return f"CASE {whens} ELSE {sql(otherwise)} END"
        case w.Place(measure):
            return f"{measure.value}()"
        case w.Rows(offset):
            return f"rows({offset})"
        case e.Reduce(fold, child, _, distinct):
            return f"{fold.value}({'DISTINCT ' * distinct}{sql(child)})"
    return f"{expr.__class__.__name__.lower()}({listed(expr.children)})"


def _call(name: str, args: tuple[e.Expr, ...], type: types.DataType) -> str:
    match name, args:
        case "cast", [value]:
            return f"CAST({sql(value)} AS {type.sql})"
        case "isnull", [value]:
            return f"{_operand(value)} IS NULL"
        case "NOT", [value]:
            return f"NOT {_operand(value)}"
        case _, [left, right] if not name[0].isalpha():
            return f"{_operand(left)} {name} {_operand(right)}"
    return f"{name}({listed(args)})"


def _operand(expr: e.Expr) -> str:
    infix = isinstance(expr, e.Call) and (not expr.operation.name[0].isalpha() or expr.operation.name == "isnull")
    return f"({sql(expr)})" if infix or isinstance(expr, e.And | e.Or | e.InSet) else sql(expr)


def _literal(value: Any, type: types.DataType) -> str:
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "true", False: "false"}[value]
    if isinstance(type, types.Decimal):
        return f"{decimal.Decimal(f'{value}e-{type.scale}'):f}"
    if type == types.DATE and 0 < (ordinal := value + 719163) <= datetime.date.max.toordinal():
        return f"DATE '{datetime.date.fromordinal(ordinal)}'"
    return repr(value) if isinstance(type, types.Numeric) or not type.bounds else f"{type.sql}({value})"
