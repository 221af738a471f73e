"""AND, OR, CASE and coalesce outside a fused loop: each operand sees only the rows that reach it."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from sqlrdd.columns.arrow import nulls
from sqlrdd.columns.batch import Batch
from sqlrdd.kernels.gather import concat, flat, positions, take, validity
from sqlrdd.kernels.memory import BOOL, INT32, Array
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import And, Call, Case, Coalesce, Expr, Literal, Or

Compute = Callable[[Batch], Vector]


def is_true(truths: Vector) -> Array:
    truths = flat(truths)
    mask: Array = truths.values if truths.valid is None else truths.values & truths.valid
    return mask


def rows_where_true(truths: Vector) -> Array | None:
    return positions(is_true(truths))


def lazy_operands(expr: Expr, compile: Callable[[Expr], Compute]) -> Callable[[Batch], list[Vector]]:
    """Computes the children of `expr`. One that can fail is NULL in the rows that do not reach it."""
    steps = [compile(child) for child in expr.children]
    if not any(child.fallible for child in expr.children[1:]) or (isinstance(expr, Call) and not expr.operation.strict):
        return lambda batch: [step(batch) for step in steps]
    return lambda batch: [operand for _, operand in _reach(expr, steps, batch)]


def pick_branches(expr: Expr, compile: Callable[[Expr], Compute]) -> Compute:
    """A CASE or a coalesce of a type that kernels cannot hold in a register."""
    steps = [compile(child) for child in expr.children]

    def run(batch: Batch) -> Vector:
        parts, rows, count = [], np.empty(batch.length, INT32), 0
        for index, (reached, operand) in enumerate(_reach(expr, steps, batch)):
            if not _is_condition(expr, index):  # A later argument of coalesce overwrites the NULLs of earlier ones.
                where = np.flatnonzero(reached).astype(INT32)
                constant = isinstance(expr.children[index], Literal)
                parts.append(operand.entries if constant else take(operand, where))
                rows[where] = count if constant else np.arange(count, count + len(where))
                count += len(parts[-1])
        return take(concat(parts), rows)

    return run


def _is_condition(expr: Expr, index: int) -> bool:
    return isinstance(expr, Case) and index % 2 == 0 and index < len(expr.children) - 1


def _reach(expr: Expr, steps: list[Compute], batch: Batch) -> Iterator[tuple[Array, Vector]]:
    """For each child in turn, the rows that reach it, and its value."""
    undecided = reached = np.ones(batch.length, BOOL)
    for index, (child, step) in enumerate(zip(expr.children, steps, strict=True)):
        operand = only_where(reached, child, step, batch) if child.fallible else step(batch)
        yield reached, operand
        valid = np.True_ if (mask := validity(operand)) is None else mask
        if _is_condition(expr, index):
            chosen = is_true(operand)
            reached, undecided = undecided & chosen, undecided & ~chosen
            continue
        match expr:
            case And():
                undecided = undecided & ~(valid & ~flat(operand).values)
            case Or():
                undecided = undecided & ~is_true(operand)
            case Coalesce():
                undecided = undecided & ~valid
            case Call():
                undecided = undecided & valid
        reached = undecided


def only_where(reached: Array, expr: Expr, step: Compute, batch: Batch) -> Vector:
    if (rows := positions(reached)) is None:
        return step(batch)
    computed = [step(batch.take(rows, expr.reads))] if len(rows) else []
    spread = np.full(batch.length, len(rows), INT32)
    spread[rows] = np.arange(len(rows))
    return take(concat([*computed, nulls(expr.type, 1)]), spread)
