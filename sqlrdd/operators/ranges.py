"""Shuffles rows by ranges of their sort keys, which a sample cuts into equal parts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from sqlrdd.columns.batch import Batch
from sqlrdd.columns.ordinals import among
from sqlrdd.columns.sorting import Key, sort_order
from sqlrdd.kernels.gather import positions
from sqlrdd.kernels.hashing import rows_by_number
from sqlrdd.kernels.memory import INT32, Array
from sqlrdd.operators.exchange import Exchange, exchange
from sqlrdd.operators.run import Run
from sqlrdd.operators.stream import Stream
from sqlrdd.plan.expressions import SortKey

_SAMPLES_PER_REDUCER = 200
_UNEVENNESS = 1.5


class Order:
    def __init__(self, run: Run, keys: Sequence[SortKey]) -> None:
        self.evaluator = run.evaluator([key.child for key in keys])
        self.directions = [(key.descending, key.nulls_first) for key in keys]

    def values(self, batch: Batch) -> Batch:
        """The keys alone, numbered from 0."""
        return Batch(dict(enumerate(self.evaluator(batch))), batch.length)

    def keys(self, values: Batch) -> list[Key]:
        return [Key(values.columns[index], *direction) for index, direction in enumerate(self.directions)]

    def of(self, values: Batch) -> Array:
        return sort_order(self.keys(values), values.length)


def range_exchange(
    run: Run, stream: Stream, order: Order, needs: tuple[int, int], reducers: int | None = None
) -> Exchange:
    """Equal keys go to one reducer, which `needs` so many times its rows' size, and so many more bytes for each row.

    Unless the stream is cheap, it is stored first, so that sampling does not compute it a second time.
    """
    stored = None if stream.is_cheap and not reducers else exchange(run, stream)
    if stored and stored.rows < (2 if reducers else max(run.small_rows, 2)):
        return stored
    stream = stored.by_map() if stored else stream
    stride = max(
        (stored.rows if stored else int(stream.work))
        // (_SAMPLES_PER_REDUCER * (reducers or run.reducers_for(stored.rows if stored else stream.work))),
        1,
    )
    parts = run.result_stage(stream, partial(_sample, order, stride))
    rows = sum(count for _, count, _ in parts)
    size = stored.bytes if stored else sum(size for _, _, size in parts)
    reducers = reducers or (
        run.reducers_for(rows, _UNEVENNESS * (needs[0] * size + needs[1] * rows)) if rows >= run.small_rows else 1
    )
    if reducers == 1 or not rows:
        return stored or exchange(run, stream)
    sample = Batch.concat([keys for keys, _, _ in parts])
    bounds = sample.take(order.of(sample)[(np.arange(1, reducers) * sample.length - 1) // reducers]).compacted()
    return exchange(run, stream, reducers, partial(_by_range, order, bounds))


def _sample(order: Order, stride: int, batches: Iterator[Batch]) -> Iterator[tuple[Batch, int, float]]:
    """Some keys of each batch, its rows, and about its size."""
    for batch in batches:
        few = batch.take(np.arange(0, batch.length, stride, dtype=INT32)).compacted()
        yield order.values(few).compacted(), batch.length, few.nbytes * batch.length / few.length


def _by_range(order: Order, bounds: Batch, batch: Batch) -> list[Array]:
    """A row equal to a bound comes before it. Where the first key cannot tell, the bounds are sorted in."""
    values = order.values(batch)
    reducers, tied = among(order.keys(values)[0], order.keys(bounds)[0])
    if (unsure := values.take(rows := positions(tied))).length:
        sequence = order.of(Batch.concat([unsure, bounds]))
        is_row = sequence < unsure.length
        reducers[sequence[is_row] if rows is None else rows[sequence[is_row]]] = np.cumsum(~is_row)[is_row]
    return rows_by_number(reducers, bounds.length + 1)
