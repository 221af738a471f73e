"""Puts a scan's tests in order, by how many rows each has dropped so far and at what cost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from sqlrdd.columns.batch import BATCH_ROWS, Batch
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.key_filter import KeyFilter
from sqlrdd.kernels.memory import Array
from sqlrdd.operators.sieve import Test
from sqlrdd.warehouse.parquet import Chunk

_WORTHWHILE_SHARE = 0.6  # A join's filter that lets more rows through is dropped: the join tests them all again.
_COST_OF_COMPARING, _COST_OF_A_SELECTION = 0.4, 3  # For a row, where looking up its bit costs 1.


@dataclass
class KeyTest:
    """A join's filter."""

    column: int
    keys: KeyFilter

    def by_bits(self, batch: Batch, among: Array | None) -> Array | None:
        return self.keys.passing(batch.columns[self.column], among)

    def by_bounds(self, batch: Batch, among: Array | None) -> Array | None:
        """Only a whole column is quicker to compare than to look up."""
        return self.keys.within_bounds(batch.columns[self.column]) if among is None else among

    def misses(self, chunk: Chunk) -> bool:
        return bool(chunk.bounds and not self.keys.share_of(*chunk.bounds))


class _Tried:
    """A test that cannot fail, and how much use it has been in this task."""

    def __init__(self, test: Test, cost: float, needed: bool = False) -> None:
        self._test, self._cost, self._needed = test, cost, needed
        self._tested, self._passed = BATCH_ROWS // 16, 0  # It seems good until it has been tried on enough rows.
        self.is_useful, self.rank = True, cost

    def __call__(self, batch: Batch, among: Array | None) -> Array | None:
        rows = self._test(batch, among)
        self._tested += batch.length if among is None else len(among)
        self._passed += batch.length if rows is None else len(rows)
        share = self._passed / self._tested
        self.is_useful = self._needed or share < _WORTHWHILE_SHARE
        self.rank = self._cost + _COST_OF_A_SELECTION * share  # The next test has to pick out the rows that are left.
        return rows


def ranked(cheap: Sequence[Evaluator], keys: Sequence[KeyTest]) -> Iterator[list[Test]]:
    """The tests for each batch in turn."""
    tests = [_Tried(test.passing, _COST_OF_COMPARING, needed=True) for test in cheap]
    for key in keys:
        if key.keys.bounds and not key.keys.gapless:
            tests.append(_Tried(key.by_bounds, _COST_OF_COMPARING))
        tests.append(_Tried(key.by_bits, _COST_OF_COMPARING if key.keys.gapless else 1))
    while True:
        tests = sorted([test for test in tests if test.is_useful], key=attrgetter("rank"))
        yield [*tests]
