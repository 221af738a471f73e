"""What a table's definition says of the columns that a query takes from it unchanged."""

from __future__ import annotations

from collections.abc import Mapping

from sqlrdd.catalog.lengths import Limited, unlimited
from sqlrdd.catalog.records import Column
from sqlrdd.datatypes import STRING
from sqlrdd.plan.expressions import Attribute, Call, Expr, InSet, Literal
from sqlrdd.plan.nodes import Aggregate, Plan, Project, Scan
from sqlrdd.plan.subqueries import Subquery
from sqlrdd.warehouse.tables import CatalogTable

_COMPARISONS = ("=", "<", "<=", ">", ">=", "<=>")


def _origins(plan: Plan, found: dict[int, Column]) -> dict[int, Column]:
    for child in plan.children:
        _origins(child, found)
    if isinstance(plan, Scan) and isinstance(plan.table, CatalogTable):
        found |= {each.id: column for each in plan.output if (column := plan.table.record.column(each.name))}
    for alias in plan.columns if isinstance(plan, Project) else plan.keys if isinstance(plan, Aggregate) else ():
        if isinstance(alias.child, Attribute) and alias.child.id in found:
            found[alias.attribute.id] = found[alias.child.id]
    return found


def columns_of(plan: Plan) -> list[Column]:
    """Its output, with the comments and the lengths that it had in its tables."""
    origins, columns = _origins(plan, {}), []
    for column in plan.output:
        origin = origins.get(column.id, Column("", column.type))
        type = origin.type if unlimited(origin.type) == column.type else column.type
        columns.append(Column(column.name, type, origin.comment))
    return columns


def with_padded_comparisons(plan: Plan, outer: Mapping[int, Column] | None = None) -> Plan:
    """Where a CHAR column is compared with a literal or with another, the shorter side is padded."""
    from sqlrdd.warehouse.lengths import fit

    origins = _origins(plan, dict(outer or {}))

    def width(expr: Expr) -> int | None:
        if isinstance(expr, Literal) and expr.type == STRING:
            return len(expr.value or "")
        origin = origins.get(expr.id) if isinstance(expr, Attribute) else None
        return origin.type.length if origin and isinstance(origin.type, Limited) and origin.type.padded else None

    def padded(expr: Expr, length: int) -> Expr:
        if isinstance(expr, Literal):
            return expr if expr.value is None else Literal(expr.value.ljust(length), STRING)
        return expr if width(expr) == length else fit(expr, Limited(length, padded=True))

    def pad(expr: Expr) -> Expr | None:
        match expr:
            case Subquery():
                return expr.replace(plan=with_padded_comparisons(expr.plan, origins))
            case Call(operation, [a, b], options=()) if operation.name in _COMPARISONS and Attribute in (
                type(a),
                type(b),
            ):
                if (left := width(a)) is not None and (right := width(b)) is not None:
                    return expr.replace(args=tuple(padded(side, max(left, right)) for side in (a, b)))
            case InSet(Attribute() as column, values) if (own := width(column)) is not None:
                length = max([own, *[len(value or "") for value in values]])
                return InSet(padded(column, length), tuple(v if v is None else v.ljust(length) for v in values))
        return None

    return plan.transform(lambda node: node.map_expressions(lambda expr: expr.transform(pad)))
