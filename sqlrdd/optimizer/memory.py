"""Remembers optimized plans, for queries that are run again. Results are never remembered.

A remembered plan is given the new query's tables and lists their files anew, so it is right whatever has become of
them. It is dropped if the files are others, since their statistics chose it.
"""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import NamedTuple

from sqlrdd.optimizer.optimizer import optimize
from sqlrdd.optimizer.partitions import list_files
from sqlrdd.optimizer.statistics import Estimator
from sqlrdd.plan.expressions import Alias
from sqlrdd.plan.fingerprint import fingerprint
from sqlrdd.plan.nodes import External, Join, Plan, Project, Scan
from sqlrdd.plan.table import Table

_MOST_PLANS = 256
_MOST_PARTS = 50_000
_MOST_FILES = 2_000


class _Entry(NamedTuple):
    optimized: Plan
    tables: list[Table]
    estimate: Estimator


_entries: OrderedDict[Hashable, _Entry] = OrderedDict()
_lock = threading.Lock()


def optimize_or_recall(plan: Plan) -> tuple[Plan, Estimator]:
    """The optimized plan, and what is already known of its sizes."""
    kinds = {type(node) for node in plan.walk()}
    if Join not in kinds or Scan not in kinds or External in kinds:  # Quick to optimize, or too much to hold on to.
        return optimize(plan, set()), Estimator()
    shape, tables = fingerprint(plan, exact=True)
    with _lock:
        entry = _entries.pop(shape, None)
    if not entry or not _still_holds(entry, tables):
        entry = _Entry(optimize(plan, set()), tables, Estimator())
    if len(shape) <= _MOST_PARTS and sum(len(scan.files or ()) for scan in _scans(entry.optimized)) <= _MOST_FILES:
        with _lock:
            _entries[shape] = entry
            if len(_entries) > _MOST_PLANS:
                _entries.popitem(last=False)
    optimized = _reading(entry, tables)
    estimate = entry.estimate.copy_knowing(optimized) if optimized is entry.optimized else Estimator()
    if optimized.output != plan.output:
        optimized = Project(optimized, tuple(map(Alias, optimized.output, plan.output)))
    return optimized, estimate


def _scans(plan: Plan) -> list[Scan]:
    return [node for node in plan.walk() if isinstance(node, Scan)]


def _still_holds(entry: _Entry, tables: list[Table]) -> bool:
    listed = _scans(list_files(_reading(entry, tables)))
    return all(new.files == old.files for new, old in zip(listed, _scans(entry.optimized), strict=True))


def _reading(entry: _Entry, tables: list[Table]) -> Plan:
    current = {id(old): new for old, new in zip(entry.tables, tables, strict=True) if old is not new}
    if not current:
        return entry.optimized
    return entry.optimized.transform(
        lambda node: node.replace(table=current.get(id(node.table), node.table)) if isinstance(node, Scan) else None
    )
