"""The unit of work: some thousands of rows, column by column."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from sqlrdd.kernels.gather import compact, join_up, sliced, take_all
from sqlrdd.kernels.memory import Array
from sqlrdd.kernels.vector import Vector

BATCH_ROWS = 1 << 17


class Batch:
    """`columns` are keyed by column id. There may be none, which is why the length is kept apart."""

    __slots__ = ("columns", "length")

    def __init__(self, columns: dict[int, Vector], length: int) -> None:
        self.columns, self.length = columns, length

    @property
    def nbytes(self) -> int:
        return sum(vector.nbytes for vector in self.columns.values())

    def only(self, ids: Iterable[int]) -> Batch:
        return Batch({id: self.columns[id] for id in ids}, self.length)

    def beside(self, other: Batch) -> Batch:
        return Batch(self.columns | other.columns, self.length)

    def take(self, rows: Array | None, ids: Collection[int] | None = None) -> Batch:
        """Those rows of those columns. None is all."""
        if rows is None:
            return self if ids is None else self.only(ids)
        ids = self.columns if ids is None else ids
        return Batch(dict(zip(ids, take_all(map(self.columns.__getitem__, ids), rows), strict=False)), len(rows))

    def slice(self, start: int, end: int) -> Batch:
        end = min(end, self.length)
        if end - start == self.length:
            return self
        return Batch({id: sliced(vector, start, end) for id, vector in self.columns.items()}, end - start)

    def pieces(self) -> Iterator[Batch]:
        return (self.slice(start, start + BATCH_ROWS) for start in range(0, self.length, BATCH_ROWS))

    def compacted(self) -> Batch:
        return Batch({id: compact(vector) for id, vector in self.columns.items()}, self.length)

    @staticmethod
    def concat(batches: Sequence[Batch]) -> Batch:
        ids = list(batches[0].columns)
        columns = join_up([batch.columns[id] for batch in batches] for id in ids)
        return Batch(dict(zip(ids, columns, strict=True)), sum(batch.length for batch in batches))


def coalesced(batches: Iterable[Batch], rows: int = BATCH_ROWS // 4) -> Iterator[Batch]:
    """The same rows, with runs of small batches joined up until they have that many."""
    waiting: list[Batch] = []
    count = 0
    for batch in batches:
        waiting.append(batch)
        if (count := count + batch.length) >= rows:
            yield Batch.concat(waiting) if len(waiting) > 1 else batch
            waiting, count = [], 0
    if waiting:
        yield Batch.concat(waiting) if len(waiting) > 1 else waiting[0]
