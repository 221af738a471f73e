"""Applies a filter term by term, each to the rows that the earlier ones let through."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from sqlrdd.columns.batch import Batch
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.memory import Array
from sqlrdd.operators.run import Run
from sqlrdd.plan.expressions import Expr, all_of, conjuncts

Test = Callable[[Batch, Array | None], Array | None]
"""Of some rows of a batch, those that pass. None is all rows."""


def tests_of(run: Run, condition: Expr) -> tuple[list[Evaluator], list[Evaluator]]:
    """The cheap terms that cannot fail, fused into one test; and the others, which keep their order."""
    terms = conjuncts(condition)
    cheap = [term for term in terms if _on_numbers(term) and not term.fallible and term.deterministic]
    others: list[Expr] = []
    for on_numbers, neighbours in groupby([term for term in terms if term not in cheap], key=_on_numbers):
        run_of_terms = list(neighbours)
        others += [all_of(run_of_terms)] if on_numbers else run_of_terms
    return [run.evaluator([all_of(cheap)])] if cheap else [], [run.evaluator([term]) for term in others]


def _on_numbers(term: Expr) -> bool:
    return all(part.type.fixed_width for part in term.walk())


def sift(batch: Batch, tests: Iterable[Test], output: Sequence[int], rows: Array | None = None) -> Batch:
    for test in tests:
        if rows is None or len(rows):
            rows = test(batch, rows)
    return batch.take(rows, output) if rows is None or len(rows) else Batch({}, 0)
