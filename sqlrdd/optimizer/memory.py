"""Remembers optimized plans, for queries that come again with the same or other constants. Never results.

A remembered plan is given the new query's tables and constants, and lists their files anew, so it is right whatever has
become of them. It is dropped if the files are others, or if a filter is now expected to keep far more or fewer rows.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from sqlrdd.assumptions import noting_assumptions
from sqlrdd.errors.span import Span
from sqlrdd.optimizer.optimizer import optimize
from sqlrdd.optimizer.partitions import list_files
from sqlrdd.optimizer.pushdown import push_limit_through_project
from sqlrdd.optimizer.statistics import Estimator
from sqlrdd.optimizer.templates import Template, located
from sqlrdd.optimizer.twins import repeated_aggregates
from sqlrdd.plan.expressions import Alias, Expr, Literal, conjuncts
from sqlrdd.plan.nodes import Filter, Limit, Plan, Project, Scan
from sqlrdd.plan.parameters import InParameter, Parameter, noting_settled
from sqlrdd.plan.table import Table
from sqlrdd.recent import Recent

_MOST_PARTS = 50_000
_MOST_FILES = 2_000
_TOLERATED_CHANGE = 2


class Optimized(NamedTuple):
    """A plan, and what choosing its operators takes."""

    plan: Plan
    estimate: Estimator
    repeated: dict[int, Plan]
    spans: Sequence[Span] = ()
    """What `located` needs for its errors."""

    @staticmethod
    def of(plan: Plan) -> Optimized:
        return Optimized(plan, Estimator(), repeated_aggregates(plan))


class _Entry(NamedTuple):
    generic: Optimized
    tables: list[Table]
    constants: list[Literal]
    settled: set[Literal]
    """Those of its constants that must not change."""
    listings: list[Plan]


_entries = Recent[Hashable, _Entry](256)


def optimize_or_recall(plan: Plan) -> Optimized:
    if isinstance(plan, Limit):
        rows = optimize_or_recall(plan.child)
        return rows._replace(plan=_sunk(plan.replace(child=rows.plan)))
    template = Template(plan) if any(isinstance(node, Scan) for node in plan.walk()) else None
    if not template or template.holds_user_objects or len(template.key) > _MOST_PARTS:  # Too much to hold on to.
        return Optimized.of(optimize(plan, set()))
    entry, spans = _entries.get(template.key), list(template.spans)
    if not entry or not (optimized := _Filler(entry, template).if_it_holds()):
        with located(spans), noting_settled() as settled, noting_assumptions() as assumptions:
            generic = Optimized.of(optimize(template.generic(), set()))
        listings = list(dict(_listings(generic.plan)).values())
        entry = _Entry(generic, template.tables, list(template.constants), settled, listings)
        if assumptions.can_last and sum(len(_files(listing)) for listing in listings) <= _MOST_FILES:
            _entries.put(template.key, entry)
        optimized = _Filler(entry, template).filled()
    if (rows_plan := optimized.plan).output != plan.output:
        rows_plan = Project(rows_plan, tuple(map(Alias, rows_plan.output, plan.output)))
    return optimized._replace(plan=rows_plan, spans=spans)


def _sunk(limit: Limit) -> Plan:
    above = push_limit_through_project(limit)
    return above.map_children(lambda child: _sunk(child) if isinstance(child, Limit) else child) if above else limit


class _Filler:
    """Makes a query's own plan of a generic one."""

    def __init__(self, entry: _Entry, template: Template) -> None:
        self._entry = entry
        self._constants = {old: new for old, new in zip(entry.constants, template.constants, strict=True) if old != new}
        self._tables = {id(old): new for old, new in zip(entry.tables, template.tables, strict=True) if old is not new}
        self._made: dict[int, tuple[Plan, Plan]] = {}
        """By the `id` of each generic node that had to change: that, and its replacement."""
        self._plan = self._node(entry.generic.plan) if self._constants or self._tables else entry.generic.plan

    def if_it_holds(self) -> Optimized | None:
        """The files come first: an estimate may read them."""
        holds = (
            self._entry.settled.isdisjoint(self._constants)
            and all(_files(list_files(each)) == _files(each) for each in map(self._own, self._entry.listings))
            and not any(self._is_misjudged(*pair) for pair in self._made.values())
        )
        return self.filled() if holds else None

    def filled(self) -> Optimized:
        generic = self._entry.generic
        estimate = generic.estimate.copy_knowing(generic.plan)
        for old, new in self._made.values():
            estimate.treat_alike(new, old)
        if self._tables:  # Aggregates that were twins may not be with these.
            return Optimized(self._plan, estimate, repeated_aggregates(self._plan))
        ids = {at: id(new) for at, (_, new) in self._made.items()}
        return Optimized(self._plan, estimate, {ids.get(at, at): self._own(it) for at, it in generic.repeated.items()})

    def _own(self, generic: Plan) -> Plan:
        return self._made[id(generic)][1] if id(generic) in self._made else generic

    def _is_misjudged(self, old: Plan, new: Plan) -> bool:
        if not (isinstance(old, Filter) and isinstance(new, Filter)) or new.condition is old.condition:
            return False
        estimate = self._entry.generic.estimate
        below = estimate(old.child)
        change = max(below.rows * below.share(conjuncts(new.condition)), 1) / estimate(old).rows
        return max(change, 1 / change) > _TOLERATED_CHANGE

    def _node(self, generic: Plan) -> Plan:
        node = generic.map_children(self._node)
        if isinstance(node, Scan) and id(node.table) in self._tables:
            node = node.replace(table=self._tables[id(node.table)])
        elif generic.has_parameters and self._constants:
            node = node.map_expressions(self._expression)
        if node is not generic:
            self._made[id(generic)] = generic, node
        return node

    def _expression(self, generic: Expr) -> Expr:
        if not generic.has_parameters:
            return generic
        expr = generic.map_children(self._expression)
        if isinstance(expr, Parameter | InParameter) and (constant := self._constants.get(expr.constant)):
            return expr.filled(constant)
        return expr


def _listings(plan: Plan) -> Iterator[tuple[int, Plan]]:
    """Scans, with the filters that chose their partitions. Under one number, those that must find the same files."""
    if isinstance(scan := plan.child if isinstance(plan, Filter) else plan, Scan):
        yield (id(plan), plan) if scan.table.partition_columns else (id(scan.table), scan)
    else:
        for child in plan.children:
            yield from _listings(child)


def _files(listing: Plan) -> tuple[object, ...]:
    return next(node.files or () for node in listing.walk() if isinstance(node, Scan))
