"""Expressions that hold a query. A correlated one simply reads columns of the enclosing plan."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from sqlrdd.datatypes import DataType
from sqlrdd.plan.expressions import Attribute, Expr, Ids, Literal, Predicate, reads_of
from sqlrdd.plan.nodes import Plan, Scan
from sqlrdd.plan.tree import Node, derived


class Subquery(Expr):
    """Allowed in a Filter, a Project, an Aggregate's keys and arguments, a Sort and a Join's condition."""

    plan: Plan

    points_into_text = True

    @derived
    def reads(self) -> Ids:
        return self.plan.outer_reads | reads_of(self.children)

    @derived
    def deterministic(self) -> bool:
        return all(part.deterministic for node in self.plan.walk() for part in (*node.expressions, *self.children))

    def substitute(self, columns: Mapping[int, Expr]) -> Expr:
        if self.reads.isdisjoint(columns):
            return self
        plan = self.plan.transform(lambda node: node.substitute(columns))
        return self.replace(plan=plan).map_children(lambda child: child.substitute(columns))


class ScalarSubquery(Subquery):
    """The value in the only row of a one-column `plan`: NULL if there is no row, an error if there are more."""

    @property
    def type(self) -> DataType:
        return self.plan.output[0].type

    @derived
    def nullable(self) -> bool:
        return True


class Exists(Subquery, Predicate):
    pass


class InSubquery(Subquery, Predicate):
    """`(values) IN (plan)`. The values already have the types of the plan's columns."""

    values: tuple[Expr, ...]

    @derived
    def nullable(self) -> bool:
        return any(part.nullable for part in (*self.values, *self.plan.output))


def transform_expressions(plan: Plan, change: Callable[[Expr], Expr | None]) -> Plan:
    """Apply `change` to every node of every expression, those of subqueries too. `None` means no change."""

    def step(expr: Expr) -> Expr | None:
        return (
            expr.replace(plan=transform_expressions(expr.plan, change)) if isinstance(expr, Subquery) else change(expr)
        )

    return plan.transform(lambda node: node.map_expressions(lambda expr: expr.transform(step)))


def renewed(plan: Plan) -> Plan:
    """A copy of `plan` whose columns have new ids, so that both can stand in one query. Outer columns keep theirs."""
    if isinstance(plan, Scan):  # The commonest, as a view of files is.
        return plan.replace(output=Attribute.all_new(plan.output))
    outer = plan.outer_reads
    fresh: dict[int, int] = {}

    def copy(value: Any) -> Any:
        if (kind := type(value)) is Attribute:
            if value.id in outer:
                return value
            if (id := fresh.get(value.id)) is None:
                fresh[value.id] = (column := value.renewed()).id
                return column
            return Attribute(id, value.name, value.type, value.nullable)
        if kind is tuple:
            return tuple([copy(part) for part in value])
        if isinstance(value, Node) and not isinstance(value, Literal):
            return kind(*[copy(part) for part in value.__reduce__()[1]])
        return value

    copied: Plan = copy(plan)
    return copied
