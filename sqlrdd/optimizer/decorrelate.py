"""Turns "for each outer row, run this query" into a join of two plans that do not read each other.

Correlated predicates become the join's condition where they can be lifted that far. What remains is computed for all
values of the outer columns at once, which it carries along as extra columns, as in Neumann and Kemper's "Unnesting
Arbitrary Queries".
"""

from __future__ import annotations

from sqlrdd.builtins.comparison import at_least, equal, less, same, test
from sqlrdd.datatypes import LONG, Map
from sqlrdd.errors.general import unsupported
from sqlrdd.optimizer.facts import as_key_pair
from sqlrdd.optimizer.rules import split
from sqlrdd.plan.expressions import (
    Alias,
    Attribute,
    Call,
    Coalesce,
    Expr,
    Fold,
    Ids,
    Literal,
    Reduce,
    all_of,
    conjuncts,
    passed,
    reads_of,
)
from sqlrdd.plan.nodes import (
    Aggregate,
    Columns,
    Expand,
    Filter,
    Generate,
    Join,
    Kind,
    Limit,
    MapBatches,
    Plan,
    Project,
    Repartition,
    Sort,
    Union,
    Window,
    filtered,
    projected,
)
from sqlrdd.plan.subqueries import renewed
from sqlrdd.plan.windows import Measure, Place


def join_correlated(
    outer: Plan, query: Plan, kind: Kind, mark: Attribute | None = None, may_lose_empty_groups: bool = False
) -> Join:
    """With `may_lose_empty_groups`, `query` is an aggregate without keys whose row for no input the caller supplies."""
    outer, query = _without_outer_maps(outer, query)
    query, terms = _lift_predicates(query, outer.ids)
    if columns := tuple(column for column in dict.fromkeys(outer.output) if column.id in query.outer_reads):
        carrier = _Carrier(outer, columns)
        query, carried = carrier.grouped(query) if may_lose_empty_groups else carrier.carry(query)
        # A value that came through an equality is never NULL, and a plain key makes the faster join.
        terms += [test(same if carrier.uses_domain else equal, *pair) for pair in zip(columns, carried, strict=True)]
    return Join(outer, query, kind, all_of(terms), mark)


def zero_for_no_rows(aggregate: Aggregate) -> dict[int, Expr]:
    """Where an outer join finds no group, NULL is right for every reduction but a count or a collection."""
    empty = {Fold.COUNT: 0, Fold.COLLECT: (), Fold.CONCAT: ()}
    return {
        column.attribute.id: Coalesce((column.attribute, Literal(empty[column.child.fold], column.type)))
        for column in aggregate.reductions
        if isinstance(column.child, Reduce) and column.child.fold in empty
    }


def _without_outer_maps(outer: Plan, query: Plan) -> tuple[Plan, Plan]:
    """A map cannot be a join key, so what `query` takes from an outer one is computed beside it."""
    maps = reads_of(column for column in outer.output if isinstance(column.type, Map)) & query.outer_reads
    taken: dict[Expr, Alias] = {}

    def replace(expr: Expr) -> Expr:
        if expr.reads.isdisjoint(maps):
            return expr
        if isinstance(expr, Call) and expr.reads <= outer.ids and expr.deterministic and not isinstance(expr.type, Map):
            return taken.setdefault(expr, Alias.new(expr, "outer")).attribute
        return expr.map_children(replace)

    if not maps:
        return outer, query
    query = query.transform(lambda node: node.map_expressions(replace))
    return Project(outer, (*passed(outer.output), *taken.values())), query


def _lift_predicates(plan: Plan, outer: Ids) -> tuple[Plan, list[Expr]]:
    """`plan` without the terms on `outer` that could as well be tested above it, and those terms."""
    if plan.outer_reads.isdisjoint(outer):
        return plan, []
    match plan:
        case Filter(child, condition) if condition.deterministic:
            child, below = _lift_predicates(child, outer)
            lifted, kept = split(conjuncts(condition), by=lambda term: not term.reads.isdisjoint(outer))
            return filtered(child, kept), below + lifted
        case Project(child, columns) if not any(column.fallible for column in columns):
            child, terms = _lift_predicates(child, outer)
            needed = reads_of(terms) - plan.ids
            return Project(child, columns + passed(column for column in child.output if column.id in needed)), terms
        case Sort(child) | Repartition(child):
            return _lift_predicates(child, outer)
        case Generate(child):
            child, terms = _lift_predicates(child, outer)
            return plan.replace(child=child), terms
        case Join(left, right, Kind.INNER, condition) if condition.deterministic:
            (left, from_left), (right, from_right) = _lift_predicates(left, outer), _lift_predicates(right, outer)
            lifted, kept = split(conjuncts(condition), by=lambda term: not term.reads.isdisjoint(outer))
            return Join(left, right, Kind.INNER, all_of(kept)), from_left + from_right + lifted
        case Join(left, _, kind) if kind not in (Kind.RIGHT, Kind.FULL):
            left, terms = _lift_predicates(left, outer)
            return plan.replace(left=left), terms
    return plan, []


class _Carrier:
    def __init__(self, outer: Plan, columns: Columns) -> None:
        self._outer, self._columns = outer, columns
        self._ids = reads_of(columns)
        self.uses_domain = False

    def carry(self, plan: Plan) -> tuple[Plan, Columns]:
        """`plan` for all values of the outer columns, and the columns that say which values each row is for."""
        if plan.outer_reads.isdisjoint(self._ids):
            domain = self._domain()
            return Join(plan, domain, Kind.INNER), domain.output
        match plan:
            case Filter(child, condition):
                child, carried = self._bind_by_equality(plan) or self.carry(child)
                return Filter(child, condition.substitute(self._renaming(carried))), carried
            case Project(child, columns):
                child, carried = self.carry(child)
                return Project(child, columns + passed(carried)).substitute(self._renaming(carried)), carried
            case Expand(child, projections, output):
                child, below = self.carry(child)
                carried = tuple(column.renewed() for column in below)
                expand = Expand(child, tuple(projection + below for projection in projections), output + carried)
                return expand.substitute(self._renaming(below)), carried
            case Sort(child) | Repartition(child):
                return self.carry(child)
            case Generate(child) | MapBatches(child, lateral=True):
                child, carried = self.carry(child)
                return plan.replace(child=child).substitute(self._renaming(carried)), carried
            case Window(child, partition):
                child, carried = self.carry(child)
                window = plan.replace(child=child, partition=carried + partition)
                return window.substitute(self._renaming(carried)), carried
            case Limit():
                return self.carry(_by_row_numbers(plan))
            case Aggregate(_, keys):
                return self.grouped(plan) if keys else self._with_empty_groups(plan)
            case Union(inputs, output):
                carried = tuple(column.renewed() for column in self._columns)
                return Union(tuple(map(self._carry_last, inputs)), output + carried), carried
            case Join(kind=Kind.FULL):
                return self._carry_through_full_join(plan)
            case Join():
                return self._carry_through_join(plan)
        raise unsupported("An outer query's column in a recursive query, or in a table for a Python function")

    def grouped(self, aggregate: Plan) -> tuple[Plan, Columns]:
        assert isinstance(aggregate, Aggregate)
        child, carried = self.carry(aggregate.child)
        grouped = Aggregate(child, aggregate.keys + passed(carried), aggregate.reductions)
        return grouped.substitute(self._renaming(carried)), carried

    def _renaming(self, carried: Columns) -> dict[int, Expr]:
        return {column.id: stand_in for column, stand_in in zip(self._columns, carried, strict=True)}

    def _domain(self) -> Plan:
        if maps := [column for column in self._columns if isinstance(column.type, Map)]:
            raise unsupported(f"Reading the outer query's map `{maps[0].name}` in this part of a subquery")
        self.uses_domain = True
        return renewed(Aggregate(self._outer, passed(self._columns), ()))

    def _bind_by_equality(self, plan: Filter) -> tuple[Plan, Columns] | None:
        """Where each outer column must equal an inner value, that value can stand in for it: no domain is needed."""
        inner: dict[Expr, Expr] = {}
        for term in conjuncts(plan.condition):
            if (pair := as_key_pair(term, self._ids, plan.child.ids)) and not pair.nulls_match:
                inner.setdefault(pair.left, pair.right)
        if not plan.child.outer_reads.isdisjoint(self._ids) or any(column not in inner for column in self._columns):
            return None
        stand_ins = tuple(Alias.new(inner[column], column.name) for column in self._columns)
        return Project(plan.child, passed(plan.child.output) + stand_ins), tuple(a.attribute for a in stand_ins)

    def _with_empty_groups(self, aggregate: Aggregate) -> tuple[Plan, Columns]:
        inner = aggregate.replace(reductions=tuple(Alias.new(c.child, c.attribute.name) for c in aggregate.reductions))
        (groups, carried), domain = self.grouped(inner), self._domain()
        zeros = zero_for_no_rows(inner)
        values = [column.substitute(zeros) for column in inner.output]
        columns = (*map(Alias, values, aggregate.output), *passed(domain.output))
        return Project(Join(domain, groups, Kind.LEFT, _all_same(domain.output, carried)), columns), domain.output

    def _carry_last(self, plan: Plan) -> Plan:
        carrying, carried = self.carry(plan)
        return projected(carrying, plan.output + carried)

    def _carry_through_full_join(self, join: Join) -> tuple[Plan, Columns]:
        (left, ours), (right, theirs) = self.carry(join.left), self.carry(join.right)
        condition = all_of([_all_same(ours, theirs), join.condition.substitute(self._renaming(ours))])
        joined = join.replace(left=left, right=right, condition=condition)
        either = tuple(Alias.new(Coalesce(pair), pair[0].name) for pair in zip(ours, theirs, strict=True))
        return Project(joined, passed(joined.output) + either), tuple(column.attribute for column in either)

    def _carry_through_join(self, join: Join) -> tuple[Plan, Columns]:
        """The side whose rows are all kept carries the values; the other is matched on them if it depends on them."""
        flipped = join.kind is Kind.RIGHT or (join.kind is Kind.INNER and join.left.outer_reads.isdisjoint(self._ids))
        kept, other = (join.right, join.left) if flipped else (join.left, join.right)
        kept, carried = self.carry(kept)
        condition = join.condition.substitute(self._renaming(carried))
        if not other.outer_reads.isdisjoint(self._ids):
            other, also_carried = self.carry(other)
            condition = all_of([_all_same(carried, also_carried), condition])
        left, right = (other, kept) if flipped else (kept, other)
        return join.replace(left=left, right=right, condition=condition), carried


def _by_row_numbers(limit: Limit) -> Plan:
    """The same rows by way of a window, which can be taken for each outer row apart."""
    rows = limit.child
    if isinstance(rows, Project):
        return rows.replace(child=_by_row_numbers(limit.replace(child=rows.child)))
    rows, order = (rows.child, rows.keys) if isinstance(rows, Sort) else (rows, ())
    number = Alias.new(Place(Measure.ROW), "row")
    terms = [test(at_least, number.attribute, Literal(limit.offset, LONG))] if limit.offset else []
    if limit.count is not None:
        terms.append(test(less, number.attribute, Literal(limit.offset + limit.count, LONG)))
    return filtered(Window(rows, (), order, (number,)), terms)


def _all_same(left: Columns, right: Columns) -> Expr:
    return all_of(test(same, *pair) for pair in zip(left, right, strict=True))
