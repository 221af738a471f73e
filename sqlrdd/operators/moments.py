"""GROUP BY's state for variance, correlation and regression."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from sqlrdd.builtins.aggregates.moments import single_pair
from sqlrdd.columns.batch import Batch
from sqlrdd.columns.nested import both
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.gather import flat, validity
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import FLOAT64, INT32, Array, Buffer
from sqlrdd.kernels.values import Float, Word
from sqlrdd.kernels.vector import Vector
from sqlrdd.operators import folds
from sqlrdd.operators.accumulators import Single, zero_extended
from sqlrdd.plan.expressions import MOMENTS, Call

_WIDTH, _SUMS = len(MOMENTS.fields), 8
_WORTH_SUMMING, _ROWS_PER_GROUP = 4096, 16
_MOST_CANCELLED = 1000


@kernel
def _merge(code: Kernel, inputs: list[Buffer], valid: Buffer | None, groups: Buffer, totals: Buffer) -> None:
    """The inputs are moments, or else the one or two numbers of a pair."""
    with code.loop(groups.length) as row, code.when(valid[row] if valid else code.truth(True)):
        values, own = [each[row] for each in inputs], totals.part(groups.word(row) * _WIDTH, code.word(_WIDTH))
        if len(values) < _WIDTH:
            x, y = values[0], values[-1]
            values = [Float.constant(code, 1.0), x, y, x * 0.0 * y, x * 0.0, y * 0.0]
        for at, value in enumerate(folds.merged_moments([own[at] for at in range(_WIDTH)], values)):
            own[at] = value


@kernel
def _sum(code: Kernel, inputs: list[Buffer], valid: Buffer | None, groups: Buffer | None, sums: Buffer) -> None:
    """For each group: its first pair, its count, and sums of the distances from that pair and of their products."""
    with code.loop(inputs[0].length) as row, code.when(valid[row] if valid else code.truth(True)):
        group: Word = groups.word(row) if groups else code.word(0)
        x, y, own = inputs[0][row], inputs[-1][row], sums.part(group * _SUMS, code.word(_SUMS))
        with code.when(own[2].bits == 0, rarely=True):
            own[0], own[1] = x, y
        dx, dy = x - own[0], y - own[1]
        terms = {2: 1.0, 3: dx, 6: dx * dx} | ({4: dy, 5: dx * dy, 7: dy * dy} if inputs[1:] else {})
        for at, term in terms.items():
            own[at] += term


class Moments(Single):
    _totals: Array = np.empty(0, FLOAT64)
    """The fields of MOMENTS, group after group."""

    def grow(self, groups: int) -> None:
        self._totals = zero_extended(self._totals, self._groups * _WIDTH, groups * _WIDTH)
        self._groups, self.nbytes = groups, self._totals.nbytes

    @cached_property
    def _pair(self) -> Evaluator | None:
        """Computes a pair's numbers, which need not become moments one by one."""
        child = self._reduction.child
        is_pair = isinstance(child, Call) and child.operation is single_pair
        return self._argument.of(list(dict.fromkeys(child.children))) if is_pair else None

    def add(self, batch: Batch, groups: Array | None) -> None:
        if not self._pair:
            return super().add(batch, groups)
        pair = list(map(flat, self._pair(batch)))
        numbers, valid = [each.values for each in pair], both(pair[0].valid, pair[-1].valid)
        if batch.length < max(_WORTH_SUMMING, _ROWS_PER_GROUP * self._groups) or not self._summed(
            numbers, valid, groups
        ):
            _merge(numbers, valid, np.zeros(batch.length, INT32) if groups is None else groups, self._totals)
        return None

    def _summed(self, numbers: list[Array], valid: Array | None, groups: Array | None) -> bool:
        """Adds a batch with no division for each row, unless that would lose digits to an outlying first pair."""
        _sum(numbers, valid, groups, sums := np.zeros(self._groups * _SUMS, FLOAT64))
        present = np.flatnonzero(sums[2::_SUMS]).astype(INT32)
        x, y, count, dx, dy, xy, xx, yy = sums.reshape(-1, _SUMS)[present].T.copy()
        if len(numbers) == 1:
            dy, xy, yy = dx, xx, xx
        with np.errstate(all="ignore"):
            spreads = [xy - dx * dy / count, xx - dx * dx / count, yy - dy * dy / count]
            sound = np.isfinite(spreads).all() and np.all([xx, yy] <= _MOST_CANCELLED * np.array(spreads[1:]))
        if sound:
            _merge([count, x + dx / count, y + dy / count, *spreads], None, present, self._totals)
        return bool(sound)

    def _add(self, values: Vector, groups: Array) -> None:
        _merge(folds.moment_arrays(values), validity(values), groups, self._totals)

    def results(self) -> list[Vector]:
        totals = list(self._totals[: self._groups * _WIDTH].reshape(-1, _WIDTH).T.copy())
        return [folds.moments_of(totals, totals[0] > 0)]
