"""Lists each table's files, skipping the partitions that a filter rules out."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from sqlrdd.columns.batch import Batch
from sqlrdd.columns.python import from_python
from sqlrdd.errors import PySparkException
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.plan.expressions import Expr, all_of, conjuncts
from sqlrdd.plan.nodes import Filter, Plan, Scan


def list_files(plan: Plan) -> Plan:
    match plan:
        case Filter(Scan() as scan, condition):
            return Filter(_listed(scan, conjuncts(condition)), condition)
        case Scan():
            return _listed(plan, ())
    return plan.map_children(list_files)


def _listed(scan: Scan, terms: Sequence[Expr]) -> Scan:
    partitions = scan.table.partitions()
    places = {field.name: index for index, field in enumerate(scan.table.partition_columns)}
    columns = {column: places[column.name] for column in scan.output if column.name in places}
    ids = {column.id for column in columns}
    rows = None
    terms = [term for term in terms if term.deterministic and term.reads <= ids and not term.calls_python]
    if partitions.folders and terms:
        condition = all_of(terms)
        values = {
            c.id: from_python(partitions.values[at], c.type) for c, at in columns.items() if c.id in condition.reads
        }
        with suppress(PySparkException):  # The filter above raises it again, if a row gets that far.
            batch = Batch(values, len(partitions.folders))
            rows = Evaluator([condition], fuse_from=batch.length + 1).passing(batch)
    return scan.replace(files=tuple(scan.table.files(partitions.chosen(None if rows is None else rows.tolist()))))
