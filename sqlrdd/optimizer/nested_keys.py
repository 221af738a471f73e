"""Kernels compare only flat values, so a nested key is replaced by its order-preserving encoding."""

from __future__ import annotations

from sqlrdd.builtins.collections.parts import order_key
from sqlrdd.builtins.comparison import equal, same
from sqlrdd.datatypes import Nested
from sqlrdd.plan.expressions import Alias, Call, Expr, Fold, Reduce, SortKey
from sqlrdd.plan.nodes import Aggregate, Plan, Repartition, Window, projected


def encode_nested_keys(plan: Plan) -> Plan:
    columns = (column for node in plan.walk() for part in node.expressions for column in part.walk())
    return plan.transform(_encoded) if any(isinstance(part.type, Nested) for part in columns) else plan


def _encoded(plan: Plan) -> Plan:
    match plan := plan.map_expressions(lambda expr: expr.transform(_compared)):
        case Aggregate(child, keys, reductions) if nested := [key for key in keys if isinstance(key.type, Nested)]:
            keys = tuple(Alias.new(order_key(key.child), "key") if key in nested else key for key in keys)
            originals = tuple(Alias(Reduce(Fold.FIRST, key.child, key.type), key.attribute) for key in nested)
            return projected(Aggregate(child, keys, originals + reductions), plan.output)
        case Window(_, partition):
            return plan.replace(partition=tuple(map(order_key, partition)))
        case Repartition(_, values):
            return plan.replace(keys=tuple(map(order_key, values)))
    return plan


def _compared(expr: Expr) -> Expr | None:
    is_comparison = isinstance(expr, SortKey) or (isinstance(expr, Call) and expr.operation in (equal, same))
    return expr.map_children(order_key) if is_comparison else None
