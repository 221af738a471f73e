"""Runs UDTFs: an object for each partition, whose `eval` makes rows of each row."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice, pairwise, repeat
from operator import itemgetter
from typing import Any

import numpy as np

from sqlrdd.columns import nested
from sqlrdd.columns.batch import Batch
from sqlrdd.datatypes import DataType, Struct
from sqlrdd.kernels.memory import INT32
from sqlrdd.sql.conversion import objects_of
from sqlrdd.sql.hints import parameters_of
from sqlrdd.sql.objects import Converter
from sqlrdd.sql.tables import even_cuts
from sqlrdd.sql.user_code.partitions import Made, TableRunner, whole_groups
from sqlrdd.sql.user_code.shipping import Shipped, with_keywords

_ROWS_AT_A_TIME = 1 << 13

Numbered = Iterator[tuple[int, Any]]
"""Each with the input row that it belongs to."""


class SkipRestOfInputTableException(Exception):
    """Raised by `eval` to pass over the rest of its partition, and go on with `terminate`."""


class _Instance:
    def __init__(self, code: Shipped, handler: Any, analysis: Any, keywords: Sequence[str]) -> None:
        with code.running():
            self._object = handler(analysis) if analysis and parameters_of(handler) else handler()
        self._code, self._eval = code, with_keywords(self._object.eval, keywords)
        self._latest, self.is_skipping = 0, False

    def eval(self, calls: Numbered) -> Numbered:
        with self._code.running():
            try:
                for self._latest, arguments in calls:
                    yield from self._numbered(self._eval(*arguments))
            except SkipRestOfInputTableException:
                self.is_skipping = True

    def terminate(self) -> Numbered:
        with self._code.running():
            yield from self._numbered(self._object.terminate() if hasattr(self._object, "terminate") else None)

    def _numbered(self, rows: Any) -> Iterable[tuple[int, Any]]:
        if rows is None:
            return ()
        self._code.check(rows, isinstance(rows, Iterable), "an iterator of rows")
        return zip(repeat(self._latest), rows)

    def close(self) -> None:
        if hasattr(self._object, "cleanup"):
            with self._code.running():
                self._object.cleanup()


@dataclass(frozen=True)
class OfTableRows(TableRunner):
    """`code` holds the class and what its `analyze` gave. A batch has the arguments, and then the `marks` of keys."""

    arguments: tuple[DataType, ...]
    keywords: tuple[str, ...]
    table: int | None
    """The position of the argument that is a table's row."""
    marks: tuple[DataType, ...]

    def __call__(self, batches: Iterator[Batch]) -> Made:
        loaded = self.code.load()
        if self.marks:
            for batch, cuts in whole_groups(batches, self.marks):
                yield from self._batches(chain.from_iterable(self._group(loaded, c) for c in self._calls(batch, cuts)))
        elif first := next(batches, None):
            with closing(_Instance(self.code, loaded[0], loaded[1], self.keywords)) as instance:
                for batch in chain([first], batches):
                    yield from self._batches(instance.eval(next(self._calls(batch, [0, batch.length]))))
                    if instance.is_skipping:
                        break
                yield from self._batches(instance.terminate())

    def _group(self, loaded: Any, calls: Numbered) -> Numbered:
        with closing(_Instance(self.code, loaded[0], loaded[1], self.keywords)) as instance:
            yield from instance.eval(calls)
            yield from instance.terminate()

    def _calls(self, batch: Batch, cuts: Sequence[int]) -> Iterator[Numbered]:
        """The arguments of `eval`, for each group."""
        columns = [objects_of(batch.columns[at], type) for at, type in enumerate(self.arguments)]
        rows = list(zip(*columns, strict=True)) if columns else [()] * batch.length
        return (enumerate(rows[start:end], start) for start, end in pairwise(cuts))

    def _batches(self, made: Numbered) -> Made:
        # A list is copied, since the function may go on to change it.
        made = ((at, tuple(row) if type(row) is list else row) for at, row in made)
        while chunk := list(islice(made, _ROWS_AT_A_TIME)):
            with self.code.converting():
                vectors = Converter(lenient=True).columns(list(map(itemgetter(1), chunk)), self.result)
            yield Batch(dict(enumerate(vectors)), len(chunk)), np.fromiter(map(itemgetter(0), chunk), INT32, len(chunk))


class OfTableBatches(OfTableRows):
    """`eval` gets Arrow arrays, and a record batch for a table. Without a table, it gets one row at a time."""

    def _calls(self, batch: Batch, cuts: Sequence[int]) -> Iterator[Numbered]:
        columns = [
            self.library.table(type.fields, nested.members_of(batch.columns[at], type), batch.length)
            if at == self.table and isinstance(type, Struct)
            else self.library.column(batch.columns[at], type, "")
            for at, type in enumerate(self.arguments)
        ]
        for start, end in pairwise(cuts):
            pieces = pairwise(start + at for at in even_cuts(end - start, 1 if self.table is None else self.most_rows))
            yield ((first, [column[first:after] for column in columns]) for first, after in pieces)

    def _batches(self, made: Numbered) -> Made:
        for at, table in made:
            if (batch := self.batch(table)).length:
                yield batch, np.full(batch.length, at, INT32)
