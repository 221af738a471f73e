"""Binds generators and other table functions: in SELECT, in FROM and in LATERAL VIEW."""

from __future__ import annotations

from collections.abc import Sequence

from sqlrdd.binder import calls, routines
from sqlrdd.binder.constants import as_literal
from sqlrdd.binder.declarations import PythonFunction
from sqlrdd.binder.expressions import ExpressionBinder
from sqlrdd.binder.scope import Context, Entry, Item, Relation, Scope
from sqlrdd.binder.stages import Stages
from sqlrdd.builtins.casts import cast, implicitly
from sqlrdd.builtins.forms import Generated
from sqlrdd.builtins.registry import FUNCTIONS
from sqlrdd.datatypes import LONG, Array
from sqlrdd.errors import analysis, usage
from sqlrdd.plan.expressions import Alias, Attribute, Literal, passed
from sqlrdd.plan.nodes import ONE_ROW, Plan, Project, Range
from sqlrdd.syntax.base import Expression
from sqlrdd.syntax.expressions import Function
from sqlrdd.syntax.queries import LateralView


def generated_items(generated: Generated, names: Sequence[str], node: Expression, stages: Stages) -> list[Item]:
    if names and len(names) != len(generated.names):
        raise usage.wrong_generator_aliases(len(generated.names), len(names), node.span)
    pairs = zip(stages.generate(generated), names or generated.names, strict=True)
    return [Item.new(expr, name, node) for expr, name in pairs]


def _generating(plan: Plan, generated: Generated, names: Sequence[str], node: Function) -> tuple[Plan, list[Attribute]]:
    """`plan` with the generator's columns, and those columns."""
    items = generated_items(generated, names, node, stages := Stages())
    columns = [Alias(item.expr, item.entry.attribute) for item in items]
    return Project(stages.over(plan), (*passed(plan.output), *columns)), [column.attribute for column in columns]


def _generator(call: Function, binder: ExpressionBinder, outer: bool) -> Generated:
    if call.name in ("unnest", "unnest with ordinality"):
        return _unnest(call, binder).replace(outer=outer)
    known = call.name in FUNCTIONS or binder.clause == "LATERAL VIEW"
    if not known or not isinstance(generated := binder.bind(call, generating=True), Generated):
        raise usage.not_a_table_function(call.name, known, call.span)
    return generated.replace(outer=generated.outer or outer)


def _unnest(call: Function, binder: ExpressionBinder) -> Generated:
    """The arrays side by side, and perhaps the position from 1."""
    arrays = binder.expanded(call.args)
    if not arrays or not all(isinstance(array.type, Array) for array in arrays):
        raise usage.unnest_without_arrays(call.span)
    names = ["col"] if len(arrays) == 1 else [f"col{position}" for position in range(len(arrays))]
    arrays = [binder.call("coalesce", array, Literal((), array.type)) for array in arrays]
    if call.name.endswith("ordinality"):
        longest = binder.call("greatest", Literal(0, LONG), *[binder.call("size", array) for array in arrays])
        numbers = binder.call("sequence", Literal(1, LONG), binder.call("+", longest, Literal(1, LONG)))
        arrays.append(cast(binder.call("slice", numbers, Literal(1, LONG), longest), Array(LONG), binder.rules))
        names.append("ordinality")
    return Generated(binder.call("arrays_zip", *arrays), tuple(names), unpacked=True)


def bind_lateral_view(node: LateralView, source: Relation, context: Context) -> Relation:
    binder = ExpressionBinder(context, source.scope, "LATERAL VIEW")
    plan, columns = _generating(source.plan, _generator(node.call, binder, node.outer), node.columns, node.call)
    return Relation(plan, Scope([*source.scope.entries, *(Entry(column, (node.name.lower(),)) for column in columns)]))


def is_generator(call: Function, context: Context, outer: bool) -> bool:
    """One in Python cannot itself pad the rows that it makes nothing of."""
    routine = routines.find(call, context)
    return call.name != "range" and (routine is None or (isinstance(routine, PythonFunction) and not outer))


def bind_table_function(call: Function, context: Context, beside: Plan = ONE_ROW, outer: bool = False) -> Relation:
    """A generator runs for each row of `beside`, whose columns stay in the plan and are left out of the scope."""
    binder = ExpressionBinder(context, Scope(), "FROM")
    calls.refuse_clauses(call)
    if isinstance(routine := routines.find(call, context), PythonFunction):
        if not routine.table:
            raise usage.wrong_kind_of_function(routine.name, "scalar")
        made: Relation = routine.bind(call, binder, beside)
        return made
    if routine:
        return Relation.of(routines.call_table(routine, call, binder), (call.name,))
    if call.name == "range":
        return Relation.of(_range(call, binder))
    plan, columns = _generating(beside, _generator(call, binder, outer), (), call)
    return Relation(plan, Scope(map(Entry, columns)))


def _range(call: Function, binder: ExpressionBinder) -> Plan:
    args = [binder.constant(arg, "An argument of range()") for arg in call.args]
    values = [as_literal(implicitly("range", arg, LONG, binder.rules)).value for arg in args]
    bounds, partitions = values[:3], values[3] if len(values) == 4 else None
    if not 1 <= len(values) <= 4 or None in values or bounds[2:] == [0] or min(values[3:], default=1) < 1:
        raise analysis.invalid_range(call.span)
    return Range(range(*bounds), (Attribute.new("id", LONG, nullable=False),), partitions)
