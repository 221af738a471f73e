"""Lists each table's files, skipping the partitions that a filter rules out."""

from __future__ import annotations

from collections.abc import Sequence

from sqlrdd.columns.batch import Batch
from sqlrdd.columns.python import from_python
from sqlrdd.errors import PySparkException
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.plan.expressions import Expr, all_of, conjuncts
from sqlrdd.plan.nodes import Filter, Plan, Scan
from sqlrdd.plan.table import Partition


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
    if partitions and (terms := [term for term in terms if term.deterministic and term.reads <= ids]):
        values = {c.id: from_python([p.values[index] for p in partitions], c.type) for c, index in columns.items()}
        partitions = _passing(partitions, Batch(values, len(partitions)), all_of(terms))
    return scan.replace(files=tuple(scan.table.files(partitions)))


def _passing(partitions: Sequence[Partition], values: Batch, condition: Expr) -> Sequence[Partition]:
    try:
        rows = Evaluator([condition], fuse_from=values.length + 1).passing(values)
    except PySparkException:
        return partitions  # The filter above raises it again, if a row gets that far.
    return partitions if rows is None else [partitions[row] for row in rows]
