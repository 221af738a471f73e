"""Remembers optimized plans, for queries that come again with the same or other constants. Never results.

A remembered plan is given the new query's tables and constants, and lists their files anew, so it is right whatever has
become of them. It is dropped if the files are others, or if a filter is now expected to keep far more or fewer rows.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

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
    if not template or template.reads_external or len(template.key) > _MOST_PARTS:  # Too much to hold on to.
        return Optimized.of(optimize(plan, set()))
    entry, spans = _entries.get(template.key), list(template.spans)
    if not entry or not (optimized := _Filler(entry, template).if_it_holds()):
        with located(spans), noting_settled() as settled:
            generic = Optimized.of(optimize(template.generic(), set()))
        entry = _Entry(
            generic, template.tables, list(template.constants), settled, list(dict(_listings(generic.plan)).values())
        )
        if sum(len(_files(listing)) for listing in entry.listings) <= _MOST_FILES:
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
        self._estimate = entry.generic.estimate.copy_knowing(entry.generic.plan)
        self._is_misjudged = False
        self._made: dict[int, Plan] = {}

    def if_it_holds(self) -> Optimized | None:
        if not self._entry.settled.isdisjoint(self._constants):
            return None
        optimized = self.filled()
        listings = [self._made.get(id(listing), listing) for listing in self._entry.listings]
        holds = not self._is_misjudged and all(_files(list_files(each)) == _files(each) for each in listings)
        return optimized if holds else None

    def filled(self) -> Optimized:
        generic, made = self._entry.generic, self._made
        if not self._constants and not self._tables:
            return generic._replace(estimate=self._estimate)
        plan = self._node(generic.plan)
        if self._tables:  # Aggregates that were twins may not be with these.
            return Optimized(plan, self._estimate, repeated_aggregates(plan))
        return Optimized(plan, self._estimate, {id(made[at]): made[id(it)] for at, it in generic.repeated.items()})

    def _node(self, generic: Plan) -> Plan:
        node = generic.map_children(self._node)
        if isinstance(node, Scan) and id(node.table) in self._tables:
            node = node.replace(table=self._tables[id(node.table)])
        elif generic.has_parameters and self._constants:
            node = node.map_expressions(self._expression)
            if isinstance(node, Filter) and node is not generic:
                below = self._estimate(node.child)
                change = max(below.rows * below.share(conjuncts(node.condition)), 1) / self._estimate(generic).rows
                self._is_misjudged |= max(change, 1 / change) > _TOLERATED_CHANGE
        if node is not generic:
            self._estimate.treat_alike(node, generic)
        self._made[id(generic)] = node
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
