"""Decides from a row group's statistics that no row in it can pass a filter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sqlrdd.builtins.comparison import at_least, at_most, equal, greater, is_null, less, negation
from sqlrdd.datatypes import STRING
from sqlrdd.optimizer.facts import as_comparison, stored_column
from sqlrdd.plan.expressions import And, Attribute, Call, Expr, InSet, Or
from sqlrdd.warehouse.parquet import Chunk

Chunks = Callable[[Attribute], list[Chunk] | None]
"""A column's chunks in one file; None for a column that is not stored in it."""

_OVERLAPS: dict[object, Callable[[Any, Any, Any], bool]] = {
    equal: lambda low, high, value: low <= value <= high,
    less: lambda low, high, value: low < value,
    at_most: lambda low, high, value: low <= value,
    greater: lambda low, high, value: high > value,
    at_least: lambda low, high, value: high >= value,
}


def ruled_out(condition: Expr, chunks: Chunks, row_counts: list[int]) -> set[int]:
    """The row groups in which `condition` is true for no row."""

    def where(column: Attribute | None, impossible: Callable[[Chunk, int], bool]) -> set[int]:
        known = column and chunks(column)
        return {index for index, chunk in enumerate(known or []) if impossible(chunk, row_counts[index])}

    def outside(column: Attribute | None, overlaps: Callable[[Any, Any], bool]) -> set[int]:
        if not column or not (column.type.bounds or column.type == STRING):
            return set()
        return where(
            column, lambda chunk, rows: chunk.nulls == rows or bool(chunk.bounds and not overlaps(*chunk.bounds))
        )

    if test := as_comparison(condition):
        return outside(test.column, lambda low, high: _OVERLAPS[test.operation](low, high, test.value))
    match condition:
        case And(terms):
            return set().union(*[ruled_out(term, chunks, row_counts) for term in terms])
        case Or(terms):
            return set.intersection(*[ruled_out(term, chunks, row_counts) for term in terms])
        case InSet(child, values):
            listed = [value for value in values if value is not None]
            return outside(stored_column(child), lambda low, high: any(low <= value <= high for value in listed))
        case Call(operation, [value]) if operation is is_null:
            return where(stored_column(value), lambda chunk, rows: chunk.nulls == 0)
        case Call(outer, [Call(inner, [value])]) if outer is negation and inner is is_null:
            return where(stored_column(value), lambda chunk, rows: chunk.nulls == rows)
    return set()
