"""Where each row of a sorted partition stands, and which rows its frame has."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sqlrdd.columns.sorting import run_starts
from sqlrdd.kernels.gather import gather
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import INT32, Array, Buffer
from sqlrdd.kernels.vector import Column, Vector
from sqlrdd.plan.expressions import SortKey
from sqlrdd.plan.windows import Measure


class Runs:
    """Neighbouring rows that agree on some keys."""

    def __init__(self, keys: Sequence[Vector], length: int, within: Runs | None = None) -> None:
        self.marks: Array = run_starts(keys, length) | (within.marks if within else False)
        """Whether each row is the first of its run."""

    @cached_property
    def numbers(self) -> Array:
        numbers: Array = np.cumsum(self.marks, dtype=INT32) - 1
        return numbers

    @cached_property
    def cuts(self) -> Array:
        """Run i has the rows from `cuts[i]` up to `cuts[i + 1]`."""
        return np.append(np.flatnonzero(self.marks), len(self.marks)).astype(INT32)

    @cached_property
    def starts(self) -> Array:
        return np.repeat(self.cuts[:-1], np.diff(self.cuts))

    @cached_property
    def ends(self) -> Array:
        return np.repeat(self.cuts[1:], np.diff(self.cuts))


@kernel
def reach(
    code: Kernel,
    keys: Column,
    limits: Column,
    starts: Buffer,
    ends: Buffer,
    peers: Buffer,
    facts: tuple[bool, bool, bool],
) -> Buffer:
    """The first row past each row's limit. Limits are in order as the keys are, so one cursor finds them all."""
    descending, nulls_first, inclusive = facts
    edges, cursor = code.new_buffer(INT32, starts.length), code.variable(code.word(0))
    with code.loop(starts.length) as row:
        limit = limits[row]
        cursor.value = (starts.word(row) > cursor.value).choose(starts.word(row), cursor.value)
        with code.when(limit.valid), code.repeat() as stop_if:
            stop_if(cursor.value >= ends.word(row))
            key = keys[cursor.value]
            low, high = (limit.value, key.value) if descending else (key.value, limit.value)
            stop_if(~key.valid.choose(low <= high if inclusive else low < high, code.truth(nulls_first)))
            cursor.value += 1
        edges[row] = limit.valid.choose(cursor.value, peers.word(row))
    return edges


class Places:
    """An edge is a row number: that of a frame's first row, or of the one after its last."""

    def __init__(self, partition: Sequence[Vector], order: Sequence[Vector], length: int) -> None:
        self.partitions, self._order, self.length = Runs(partition, length), order, length

    @cached_property
    def peers(self) -> Runs:
        return Runs(self._order, self.length, self.partitions)

    def measure(self, measure: Measure) -> Array:
        first = self.partitions.starts
        place: Array
        match measure:
            case Measure.ROW:
                place = np.arange(self.length, dtype=INT32) - first
            case Measure.FIRST_PEER:
                place = self.peers.starts - first
            case Measure.LAST_PEER:
                place = self.peers.ends - 1 - first
            case Measure.PEER_GROUP:
                place = self.peers.numbers - gather(self.peers.numbers, first)
            case Measure.PARTITION_SIZE:
                place = self.partitions.ends - first
        return place

    def edge_of(self, runs: Runs, is_end: bool) -> Array:
        return runs.ends if is_end else runs.starts

    def rows_away(self, offset: int, is_end: bool) -> Array:
        offset = max(-self.length, min(offset + is_end, self.length))
        edges: Array = np.arange(offset, offset + self.length).clip(self.partitions.starts, self.partitions.ends)
        return edges.astype(INT32)

    def reaching(self, keys: Vector, limits: Vector, order: SortKey, is_end: bool) -> Array:
        within, facts = self.partitions, (order.descending, order.nulls_first, is_end)
        edges: Array = reach(keys, limits, within.starts, within.ends, self.edge_of(self.peers, is_end), facts)
        return edges
