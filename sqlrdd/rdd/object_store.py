"""The block store of a cluster: Ray objects, which executors put and get. The driver holds only their names.

A map task puts its blocks in bundles, each for a range of reducers, so the number of objects follows the size of a
shuffle and not its maps times its reducers. Ray spills objects to disk, and frees them once nobody holds their names.
"""

from __future__ import annotations

import pickle
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, count, groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from sqlrdd.executors import ray_cluster
from sqlrdd.executors.ray_cluster import Lost, Ref
from sqlrdd.rdd.application import Application
from sqlrdd.rdd.blocks import NO_CHECKSUM, Block, FetchFailure, MapOutput, StoredBlock, checksum_of
from sqlrdd.rdd.dependencies import Closure, StageWork
from sqlrdd.rdd.records import batches
from sqlrdd.rdd.serialization import dumps_records
from sqlrdd.rdd.storage import StorageLevel
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.scheduler.messages import Attempt

_BUNDLE_BYTES = 4 << 20
_MOST_HELD = 64 << 20
_MOST_FETCHED_TOGETHER = 256
_ALIGNMENT = 64
_LEAST_ALIGNED = 2048  # Ray aligns smaller buffers to only 8 bytes.
_WORDS_PER_BLOCK = 4

_Held = tuple[int, int, int, list[memoryview]]
"""A block's reducer, rows, length and buffers."""


class Bundle(NamedTuple):
    """An object that starts with a count of blocks and, for each, its reducer, offset, length and rows."""

    first: int
    last: int
    size: int
    ref: Ref


class ObjectStore:
    """The scheduler's record of a map output holds the names of its bundles, so forgetting it deletes them."""

    def __init__(self, application: Application) -> None:
        # The same for every executor, so that a rerun cuts its bundles, and so orders its blocks, as the first run did.
        self._most_held = max(min(application.task_memory // 8, _MOST_HELD), 1)
        self._persisted: dict[str, dict[str, Sequence[Bundle]]] = {}
        self._numbers = count()

    def for_stage(
        self, work: StageWork, inputs: Mapping[int, Sequence[Sequence[Bundle]]], revisions: Mapping[int, int]
    ) -> ShuffleObjects:
        stores = [rdd._store.name for rdd in work.lineage if isinstance(rdd._store, PersistedObjects)]
        persisted = {name: dict(self._persisted.get(name, {})) for name in stores}
        return ShuffleObjects(inputs, revisions, persisted, self._most_held)

    def allowance(self) -> int:
        return 0

    def keep(self, attempt: Attempt, output: MapOutput | None, persisted: Sequence[StoredBlock]) -> None:
        for _, _, store, (block, bundles) in persisted:
            self._persisted.get(store, {})[block] = bundles

    def discard(self, attempts: Sequence[Attempt]) -> None:
        """Nothing holds their names any more."""

    def clear_after(self, attempt: Attempt) -> None:
        """Its objects have gone with it."""

    def persist(self, rdd: int, level: StorageLevel) -> tuple[PersistedObjects, Callable[[], None]]:
        name = f"rdd-{rdd}-{next(self._numbers)}"
        self._persisted[name] = {}
        return PersistedObjects(rdd, level, name), partial(self._persisted.__delitem__, name)


class ShuffleObjects:
    """The StageBlocks of a cluster. A task holds `most_held` bytes before it puts them, and fetches as many at once."""

    def __init__(
        self,
        inputs: Mapping[int, Sequence[Sequence[Bundle]]],
        revisions: Mapping[int, int],
        persisted: Mapping[str, dict[str, Sequence[Bundle]]],
        most_held: int,
    ) -> None:
        self._inputs, self.revisions, self.persisted, self._most_held = inputs, revisions, persisted, most_held
        self._kept: dict[Ref, memoryview] = {}
        self._kept_bytes = 0
        self._lost: set[Ref] = set()

    def write(
        self, blocks: Iterable[Block], closure: Closure, attempt: Attempt, application: Application, allowance: int
    ) -> MapOutput:
        described = []

        def noted() -> Iterator[_Held]:
            for reducer, rows, buffers in blocks:
                views = [memoryview(buffer) for buffer in buffers]
                length = sum(view.nbytes for view in views)
                described.append((reducer, rows, length, checksum_of(views) if closure.checksummed else NO_CHECKSUM))
                yield reducer, rows, length, views

        bundles = self.put(noted(), closure.reducers or 1)
        return MapOutput.of(bundles, sorted(described, key=itemgetter(0)))

    def read(self, shuffle: int, reducers: range, maps: range) -> Iterator[tuple[memoryview, int]]:
        outputs, start, stop = self._inputs[shuffle], reducers.start, reducers.stop
        wanted = (each for number in maps for each in outputs[number] if each.first < stop and each.last >= start)
        return self.get(wanted, reducers)

    def lost_outputs(self) -> list[tuple[int, int]]:
        return [
            (shuffle, number)
            for shuffle, outputs in self._inputs.items()
            for number, bundles in enumerate(outputs)
            if any(bundle.ref in self._lost for bundle in bundles)
        ]

    def release(self) -> None:
        """Ray can neither spill nor free an object that is in use."""
        self._kept, self._kept_bytes = {}, 0

    def put(self, blocks: Iterable[_Held], reducers: int) -> list[Bundle]:
        bundles: list[Bundle] = []
        for held, size in _in_lots(blocks, itemgetter(2), self._most_held):
            ranges = -(-size // _BUNDLE_BYTES)
            bundles += map(_put_bundle, _by_range(held, ranges, reducers))
        return bundles

    def get(self, bundles: Iterable[Bundle], reducers: range) -> Iterator[tuple[memoryview, int]]:
        least = self._most_held // _MOST_FETCHED_TOGETHER
        for lot, _ in _in_lots(bundles, lambda bundle: max(bundle.size, least), self._most_held):
            for data in self._fetch(lot):
                index = data[8 : 8 + 8 * _WORDS_PER_BLOCK * data[:8].cast("q")[0]].cast("q")
                owners = index[::_WORDS_PER_BLOCK]
                for block in range(bisect_left(owners, reducers.start), bisect_left(owners, reducers.stop)):
                    _, offset, length, rows = index[block * _WORDS_PER_BLOCK : (block + 1) * _WORDS_PER_BLOCK]
                    yield data[offset : offset + length], rows

    def _fetch(self, bundles: Sequence[Bundle]) -> list[memoryview]:
        """The latest are kept, since the next task's reducers are most often in the same bundles."""
        found = {bundle.ref: self._kept[bundle.ref] for bundle in bundles if bundle.ref in self._kept}
        if missing := [bundle.ref for bundle in bundles if bundle.ref not in found]:
            try:
                found |= zip(missing, (data.data for data in ray_cluster.get(missing)), strict=True)
            except Lost:
                self._lost.update(filter(_is_lost, missing))
                raise FetchFailure from None
            for ref in missing:
                self._kept[ref] = found[ref]
                self._kept_bytes += len(found[ref])
            while self._kept_bytes > 2 * self._most_held:
                self._kept_bytes -= len(self._kept.pop(next(iter(self._kept))))
        return [found[bundle.ref] for bundle in bundles]


class PersistedObjects:
    """A persisted RDD's partitions, which any executor can fetch. One that is lost is computed again."""

    def __init__(self, rdd: int, level: StorageLevel, name: str) -> None:
        self.rdd, self.level, self.name = rdd, level, name

    def records(
        self, partition: int, revision: int, task: TaskContext, compute: Callable[[], Iterable[Any]]
    ) -> Iterator[Any]:
        objects, block = task.blocks, f"{partition}-{revision}"
        assert isinstance(objects, ShuffleObjects)
        stored = objects.persisted.get(self.name, {})
        if block not in stored or any(_is_lost(bundle.ref) for bundle in stored[block]):
            pickles = map(dumps_records, batches(compute()))
            stored[block] = objects.put(((0, 0, len(data), [memoryview(data)]) for data in pickles), 1)
            task.persisted.append(StoredBlock(self.rdd, partition, self.name, (block, stored[block])))
        return chain.from_iterable(_unpickled(objects.get(stored[block], range(1)), task))


def _unpickled(blocks: Iterator[tuple[memoryview, int]], task: TaskContext) -> Iterator[Any]:
    try:
        for view, _ in blocks:
            yield pickle.loads(view)
    except FetchFailure:
        task.fetch_failed = True  # Lost while it was being read. The next attempt finds that out in time.
        raise


def _in_lots(items: Iterable[Any], weigh: Callable[[Any], int], enough: int) -> Iterator[tuple[list[Any], int]]:
    lot, size = [], 0
    for item in items:
        lot.append(item)
        if (size := size + weigh(item)) >= enough:
            yield lot, size
            lot, size = [], 0
    if lot:
        yield lot, size


def _by_range(blocks: Iterable[_Held], ranges: int, reducers: int) -> Iterator[list[_Held]]:
    ordered = sorted(blocks, key=itemgetter(0))
    return (list(some) for _, some in groupby(ordered, lambda block: block[0] * ranges // reducers))


def _put_bundle(blocks: Sequence[_Held]) -> Bundle:
    index = array("q", [len(blocks)])
    pieces: list[Any] = [index]
    end = index.itemsize * (1 + _WORDS_PER_BLOCK * len(blocks))
    for reducer, rows, length, views in blocks:
        padding = -end % _ALIGNMENT
        index.extend((reducer, end + padding, length, rows))
        pieces += [bytes(padding), *views]
        end += padding + length
    data = np.frombuffer(b"".join([*pieces, bytes(max(0, _LEAST_ALIGNED - end))]), np.uint8)
    return Bundle(blocks[0][0], blocks[-1][0], len(data), ray_cluster.put(data))


def _is_lost(ref: Ref) -> bool:
    try:
        ray_cluster.get([ref])
    except Lost:
        return True
    return False
