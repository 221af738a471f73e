"""Runs the functions that make tables of tables: of a partition's batches, or of each group."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np

from sqlrdd.builtins.collections.parts import order_key
from sqlrdd.columns.batch import Batch, coalesced
from sqlrdd.columns.keys import comparable
from sqlrdd.columns.sorting import run_starts
from sqlrdd.datatypes import DataType, Field, Nested, Struct
from sqlrdd.kernels.gather import flat, positions, take
from sqlrdd.kernels.memory import INT32
from sqlrdd.plan.expressions import Expr, SortKey
from sqlrdd.plan.nodes import Plan, Repartition, Sort
from sqlrdd.sql.tables import Arrow, even_cuts
from sqlrdd.sql.user_code.calls import results_of
from sqlrdd.sql.user_code.shipping import Shipped

Made = Iterator[tuple[Batch, Any]]


def in_groups(plan: Plan, keys: Sequence[Expr], order: Sequence[SortKey] = ()) -> Plan:
    """The rows of each group next to one another, in one partition. With no keys, all rows are one group."""
    plan = Repartition(plan, tuple(keys), None if keys else 1)
    order = [*(SortKey(key, False, True) for key in keys), *order]
    return Sort(plan, tuple(order), within_partitions=True) if order else plan


def markers(keys: Sequence[Expr]) -> list[Expr]:
    """Flat values that change where the keys do."""
    return [order_key(key) if isinstance(key.type, Nested) else key for key in keys]


def whole_groups(batches: Iterator[Batch], marks: Sequence[DataType]) -> Iterator[tuple[Batch, list[int]]]:
    """Batches that split no group, and where their groups start and end. Their last columns are the `markers`."""

    def cuts(batch: Batch) -> list[int]:
        keys = [comparable(batch.columns[at], type) for at, type in enumerate(marks, len(batch.columns) - len(marks))]
        return [*np.flatnonzero(run_starts(keys, batch.length)).tolist(), batch.length]

    held: list[Batch] = []
    for batch in batches:
        if last := cuts(batch)[-2]:
            yield (whole := Batch.concat([*held, batch.slice(0, last)])), cuts(whole)
            held = []
        held.append(batch.slice(last, batch.length))
    if held:
        yield (whole := Batch.concat(held)), cuts(whole)


@dataclass(frozen=True)
class TableRunner:
    code: Shipped
    library: Arrow
    most_rows: int
    result: Struct

    def batch(self, table: Any) -> Batch:
        """A table with no rows needs no columns either."""
        self.code.check(table, self.library.is_table(table), self.library.table_name)
        if not len(table) and not self.library.labels(table):
            return Batch({}, 0)
        with self.code.converting():
            return Batch(dict(enumerate(self._vectors(table))), len(table))

    def _vectors(self, table: Any) -> list[Any]:
        return self.library.vectors(table, self.result)


@dataclass(frozen=True)
class OfPartition(TableRunner):
    fields: tuple[Field, ...]

    def __call__(self, batches: Iterator[Batch]) -> Made:
        tables = chain.from_iterable(
            self.library.cut_table(self.fields, list(batch.columns.values()), even_cuts(batch.length, self.most_rows))
            for batch in batches
        )
        made = map(self.batch, results_of(self.code, self.code.load(), tables))
        return ((batch, None) for batch in made if batch.length)

    def _vectors(self, table: Any) -> list[Any]:
        """As in PySpark, further columns are left out, and those of Arrow may have other names."""
        labels, columns = self.library.labels(table), self.library.columns(table)
        names = [field.name for field in self.result.fields]
        if len(labels) > len(names) and set(names) <= set(labels):
            return self.library.in_order([columns[labels.index(name)] for name in names], self.result)
        if type(self.library) is Arrow and len(labels) == len(names) and set(labels) != set(names):
            return self.library.in_order(columns, self.result)
        return super()._vectors(table)


@dataclass(frozen=True)
class OfEachGroup(TableRunner):
    """A batch has the columns of each of `sides`, which side a row is of, the `keys`, and their markers."""

    sides: tuple[tuple[Field, ...], ...]
    keys: tuple[DataType, ...]
    marks: tuple[DataType, ...]
    takes_key: bool
    iterates: bool

    def __call__(self, batches: Iterator[Batch]) -> Made:
        return zip(coalesced(batch for batch in map(self.batch, self._tables(batches)) if batch.length), repeat(None))

    def _tables(self, batches: Iterator[Batch]) -> Iterator[Any]:
        function = self.code.load()
        for batch, cuts in whole_groups(batches, self.marks):
            for arguments in self._arguments(batch, cuts):
                if self.iterates:
                    *key, table = arguments
                    pieces = self.library.cut(table, even_cuts(len(table), self.most_rows))
                    yield from results_of(self.code, function, *key, pieces)
                else:
                    with self.code.running():
                        table = function(*arguments)
                    yield table

    def _arguments(self, batch: Batch, cuts: list[int]) -> Iterator[tuple[Any, ...]]:
        columns = iter(batch.columns.values())
        owned = [[next(columns) for _ in fields] for fields in self.sides]
        owners, arguments = flat(next(columns)).values, list[Iterator[Any]]()
        if self.takes_key:
            firsts = np.array(cuts[:-1], INT32)
            keys = [self.library.items(take(next(columns), firsts), type) for type in self.keys]
            arguments.append(zip(*keys, strict=True) if keys else repeat((), len(firsts)))
        for side, (fields, vectors) in enumerate(zip(self.sides, owned, strict=True)):
            rows, own_cuts = positions(owners == side), cuts
            if rows is not None:
                vectors, own_cuts = [take(vector, rows) for vector in vectors], np.searchsorted(rows, cuts).tolist()
            tables = self.library.cut_table(fields, vectors, own_cuts)
            arguments.append(tables if self.iterates else map(self.library.whole, tables))
        return zip(*arguments, strict=True)
