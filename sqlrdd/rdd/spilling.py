"""Combining, grouping and sorting one partition's pairs, in memory while they fit and else through a spill file."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from operator import iconcat, itemgetter
from typing import Any

from sqlrdd.rdd.records import Place, SpillFile, batches_to_hold, footprint, memory_share, sized_batches
from sqlrdd.rdd.shuffle import Pair, as_pair, pairs_in, scattered
from sqlrdd.rdd.task_context import TaskContext

Merge = Callable[[Any, Any], Any]
Table = dict[Any, Any]
Groups = Mapping[Any, Collection[Any]]

_BUCKETS = 64
_MOST_LEVELS = 4
_FIRST_CHECK = 64
_RECORDS_PER_CHECK = 1 << 15
_SAMPLED_ENTRIES = 16
_BYTES_PER_ENTRY = 64
_SPILLED_BATCHES_IN_MEMORY = 256


class ResultIterable[T]:
    """The values of one key. It has a length and can be iterated any number of times."""

    __slots__ = ("data",)

    def __init__(self, data: Collection[T]) -> None:
        self.data = data

    def __iter__(self) -> Iterator[T]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return ResultIterable, (self.data,)


# Combining


def partly_combined(pairs: Iterator[Pair], create: Callable[[Any], Any] | None, merge: Merge) -> Iterator[Pair]:
    """For the map side, which needs no spill: a key may come again after memory has filled."""
    return chain.from_iterable(table.items() for table, _ in _tables(pairs, create, merge))


def combined(pairs: Iterator[Pair], merge: Merge) -> Iterator[Pair]:
    return chain.from_iterable(table.items() for table in _disjoint_tables(pairs, merge, 0))


def _tables(pairs: Iterator[Pair], create: Callable[[Any], Any] | None, merge: Merge) -> Iterator[tuple[Table, bool]]:
    """Combines pairs until memory is full, over and over. The last table comes with True."""
    task = TaskContext.running()
    table: Table = {}
    key, seen, share = None, 0, memory_share(task)
    for first in pairs:
        size = _table_bytes(table, key) if len(table) > 1 else 1
        if not task.memory.admits(size, share):
            yield table, False
            table.clear()
            seen = 0
        # Measuring walks the table, so it waits until half of the room that is left could have gone.
        half_the_room = seen * (share - size) // size // 2
        step = max(_FIRST_CHECK, min(half_the_room, seen, max(_RECORDS_PER_CHECK, 8 * len(table))), len(table) // 8)
        seen += step
        for some in [as_pair(first)], islice(pairs, step):
            for key, value in some:
                if key in table:
                    table[key] = merge(table[key], value)
                else:
                    table[key] = value if create is None else create(value)
    yield table, True


def _table_bytes(table: Table, latest: Any) -> int:
    """The largest entry of the sample counts once. A key that has most of the data is likely to be the `latest`."""
    sample = {*islice(table, 0, None, -(-len(table) // _SAMPLED_ENTRIES)), latest}
    *usual, largest = sorted([footprint(key) + footprint(table[key]) for key in sample])
    return (sum(usual) // len(usual) + _BYTES_PER_ENTRY) * len(table) + largest


def _disjoint_tables(pairs: Iterator[Pair], merge: Merge, level: int) -> Iterator[Table]:
    """Each key is in one table. What does not fit is split by hash on disk, and each part is combined in its turn."""
    spill: SpillFile | None = None
    buckets: defaultdict[int, list[Place]] = defaultdict(list)
    for table, last in _tables(pairs, None, merge):
        if last and not spill:
            yield table
            return
        spill = spill or SpillFile(TaskContext.running())
        for bucket, columns in scattered(table.items(), lambda keys: _buckets_of(keys, level), _BUCKETS):
            buckets[bucket].append(spill.write(columns))
        table.clear()
    assert spill
    for places in buckets.values():
        part = pairs_in(map(spill.read, places))
        yield from (
            _disjoint_tables(part, merge, level + 1) if level < _MOST_LEVELS else [combined_in_memory(part, merge)]
        )


def _buckets_of(keys: Sequence[Any], level: int) -> list[int]:
    return [hash((key, level)) >> 8 * level + 8 & _BUCKETS - 1 for key in keys]


def combined_in_memory(pairs: Iterable[Pair], merge: Merge) -> Table:
    table: Table = {}
    for key, value in pairs:
        table[key] = merge(table[key], value) if key in table else value
    return table


# Grouping


def grouped(sides: Sequence[Iterator[Pair]]) -> Iterator[Sequence[Groups]]:
    """Each side's values by key: all at once if they fit, or else for some of the keys at a time."""
    fills = _fills(sides)
    groups, last = next(fills)
    if last:
        yield groups
        return
    spill = SpillFile(TaskContext.running())
    pieces = (piece for fill, _ in chain([(groups, last)], fills) for piece in _pieces(fill, spill))
    for table in _disjoint_tables(pieces, iconcat, 0):
        yield [_assembled(table, side, spill) for side in range(len(sides))]


def _fills(sides: Sequence[Iterator[Pair]]) -> Iterator[tuple[list[Table], bool]]:
    """Groups pairs until memory is full, and goes on once the tables are emptied. The last fill comes with True."""
    task = TaskContext.running()
    groups: list[Table] = [{} for _ in sides]
    held, share = 0, memory_share(task)
    for table, pairs in zip(groups, sides, strict=True):
        for batch, size in batches_to_hold(pairs, share):
            batch[0] = as_pair(batch[0])
            for key, value in batch:
                if key in table:
                    table[key].append(value)
                else:
                    table[key] = [value]
            if not task.memory.admits(held := held + size, share):
                yield groups, False
                held = 0
    yield groups, True


def _pieces(groups: list[Table], spill: SpillFile) -> Iterator[Pair]:
    """Empties `groups` into pairs of a key and [(side, length, values)]. Many values stay on disk, as their places."""
    large = memory_share(TaskContext.running()) // _SPILLED_BATCHES_IN_MEMORY
    for side, table in enumerate(groups):
        for key, values in table.items():
            if len(values) > 1 and len(values) * footprint(values[0]) > large:
                yield key, [(side, len(batch), spill.write(batch)) for batch, _ in sized_batches(values)]
            else:
                yield key, [(side, len(values), values)]
        table.clear()


def _assembled(table: Table, side: int, spill: SpillFile) -> Groups:
    groups: dict[Any, Collection[Any]] = {}
    for key, pieces in table.items():
        if own := [(length, values) for owner, length, values in pieces if owner == side]:
            in_memory = all(isinstance(values, list) for _, values in own)
            groups[key] = [value for _, values in own for value in values] if in_memory else _Spilled(own, spill)
    return groups


class _Spilled(Collection[Any]):
    """The values of a key that has too many to hold."""

    def __init__(self, pieces: list[tuple[int, list[Any] | Place]], spill: SpillFile) -> None:
        self._pieces, self._spill = pieces, spill

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(p if isinstance(p, list) else self._spill.read(p) for _, p in self._pieces)

    def __len__(self) -> int:
        return sum(length for length, _ in self._pieces)

    def __contains__(self, value: object) -> bool:
        return value in iter(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)


# Sorting


def sorted_by_key(pairs: Iterator[Pair], keyfunc: Callable[[Any], Any] | None, ascending: bool) -> Iterator[Pair]:
    """Stable. Each time memory fills, a sorted run goes to disk, and at the end the runs are merged."""
    task = TaskContext.running()
    key: Callable[[Pair], Any] = (lambda pair: keyfunc(pair[0])) if keyfunc else itemgetter(0)
    run: list[Pair] = []
    runs: list[Iterator[Pair]] = []
    spill, held, share = None, 0, memory_share(task)
    for batch, size in batches_to_hold(pairs, share):
        run += batch
        if not task.memory.admits(held := held + size, share):
            spill = spill or SpillFile(task)
            run.sort(key=key, reverse=not ascending)
            places = [spill.write(part) for part, _ in sized_batches(run, share // _SPILLED_BATCHES_IN_MEMORY)]
            runs.append(chain.from_iterable(map(spill.read, places)))
            run, held = [], 0
    run.sort(key=key, reverse=not ascending)
    return iter(heapq.merge(*runs, run, key=key, reverse=not ascending) if runs else run)
