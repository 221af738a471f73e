"""Remembers optimized plans, for queries that are run again. Results are never remembered.

A remembered plan is given the new query's tables and lists their files anew, so it is right whatever has become of
them. It is dropped if the files are others, since their statistics chose it.
"""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from sqlrdd.optimizer.optimizer import optimize
from sqlrdd.optimizer.partitions import list_files
from sqlrdd.optimizer.statistics import Estimator
from sqlrdd.optimizer.twins import repeated_aggregates
from sqlrdd.plan.expressions import Alias
from sqlrdd.plan.fingerprint import fingerprint
from sqlrdd.plan.nodes import External, Filter, Join, Plan, Project, Scan
from sqlrdd.plan.table import Table

_MOST_PLANS = 256
_MOST_PARTS = 50_000
_MOST_FILES = 2_000


class Optimized(NamedTuple):
    """A plan, and what choosing its operators takes."""

    plan: Plan
    estimate: Estimator
    repeated: dict[int, Plan]

    @staticmethod
    def of(plan: Plan) -> Optimized:
        return Optimized(plan, Estimator(), repeated_aggregates(plan))


class _Entry(NamedTuple):
    optimized: Optimized
    tables: list[Table]
    listings: list[Plan]
    """Scans, with the filters that chose their partitions."""


_entries: OrderedDict[Hashable, _Entry] = OrderedDict()
_lock = threading.Lock()


def optimize_or_recall(plan: Plan) -> Optimized:
    kinds = {type(node) for node in plan.walk()}
    if Join not in kinds or Scan not in kinds or External in kinds:  # Quick to optimize, or too much to hold on to.
        return Optimized.of(optimize(plan, set()))
    shape, tables = fingerprint(plan, exact=True)
    with _lock:
        entry = _entries.pop(shape, None)
    if not entry or not _still_holds(entry, tables):
        optimized = optimize(plan, set())
        entry = _Entry(Optimized.of(optimized), tables, list(dict(_listings(optimized)).values()))
    if len(shape) <= _MOST_PARTS and sum(len(_files(listing)) for listing in entry.listings) <= _MOST_FILES:
        with _lock:
            _entries[shape] = entry
            if len(_entries) > _MOST_PLANS:
                _entries.popitem(last=False)
    optimized, estimate, repeated = entry.optimized
    if (current := _reading(optimized, entry.tables, tables)) is not optimized:
        optimized, estimate, repeated = Optimized.of(current)
    estimate = estimate.copy_knowing(optimized)
    if optimized.output != plan.output:
        optimized = Project(optimized, tuple(map(Alias, optimized.output, plan.output)))
    return Optimized(optimized, estimate, repeated)


def _listings(plan: Plan) -> Iterator[tuple[int, Plan]]:
    """Under one number, those that must find the same files."""
    if isinstance(scan := plan.child if isinstance(plan, Filter) else plan, Scan):
        yield id(plan if scan.table.partition_columns else scan.table), plan
    else:
        for child in plan.children:
            yield from _listings(child)


def _files(listing: Plan) -> tuple[object, ...]:
    return next(node.files or () for node in listing.walk() if isinstance(node, Scan))


def _still_holds(entry: _Entry, tables: list[Table]) -> bool:
    return all(_files(list_files(_reading(each, entry.tables, tables))) == _files(each) for each in entry.listings)


def _reading(plan: Plan, old_tables: list[Table], tables: list[Table]) -> Plan:
    current = {id(old): new for old, new in zip(old_tables, tables, strict=True) if old is not new}
    if not current:
        return plan
    return plan.transform(
        lambda node: node.replace(table=current.get(id(node.table), node.table)) if isinstance(node, Scan) else None
    )
