"""Runs the UDFs that are expressions: those of a row, of a batch of rows, and of a group."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat, starmap
from typing import Any

import numpy as np

from sqlrdd.builtins.operations import on_vectors
from sqlrdd.columns import nested
from sqlrdd.columns.arrow import nulls
from sqlrdd.datatypes import DataType, parts_of
from sqlrdd.errors import python as errors
from sqlrdd.kernels.gather import concat, take
from sqlrdd.kernels.memory import INT32
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Call
from sqlrdd.rdd.task_context import TaskContext
from sqlrdd.sql.conversion import objects_of
from sqlrdd.sql.objects import Converter
from sqlrdd.sql.tables import Arrow, even_cuts
from sqlrdd.sql.user_code.shipping import ForEachTask, Shipped, with_keywords

_OBJECTS_AT_A_TIME = 1 << 13


@on_vectors("udf", fallible=True, strict=False, nullable=True, user_code=True)
def udf_call(call: Call, length: int, *vectors: Vector) -> Vector:
    """Its option is a Runner."""
    runner: Runner = call.options[0]
    return runner.run(vectors, [arg.type for arg in call.args], length, call.type) if length else nulls(call.type, 0)


@on_vectors("udf", fallible=True, strict=False, nullable=True, user_code=True, deterministic=False)
def nondeterministic_udf_call(call: Call, length: int, *vectors: Vector) -> Vector:
    result: Vector = udf_call.implementation(call, length, *vectors)
    return result


@dataclass(frozen=True)
class Runner:
    code: Shipped
    keywords: tuple[str, ...]
    """The names of the last arguments."""
    library: Arrow
    most_rows: int
    _state: ForEachTask = field(default_factory=ForEachTask, compare=False)

    @property
    def name(self) -> str:
        return self.code.name

    def run(self, vectors: Sequence[Vector], types: Sequence[DataType], length: int, result: DataType) -> Vector:
        raise NotImplementedError

    def _function(self) -> Any:
        return self._state.get(lambda: with_keywords(self.code.load(), self.keywords))

    def _pieces(self, vectors: Sequence[Vector], types: Sequence[DataType], cuts: Sequence[int]) -> Iterator[Any]:
        """The arguments for each stretch of rows."""
        columns = enumerate(zip(vectors, types, strict=True))
        return zip(*[self.library.cut_column(*column, f"_{at}", cuts) for at, column in columns], strict=True)

    def _vector(self, column: Any, result: DataType) -> Vector:
        self.code.check(column, self.library.is_column(column), self.library.column_name)
        with self.code.converting():
            return self.library.vector(column, result, "result")

    def _check_length(self, given: int, wanted: int) -> None:
        if given != wanted:
            raise errors.wrong_result_length(self.name, given, wanted)


class OfRows(Runner):
    def run(self, vectors: Sequence[Vector], types: Sequence[DataType], length: int, result: DataType) -> Vector:
        function, parts = self._function(), []
        for start in range(0, length, _OBJECTS_AT_A_TIME):  # Few enough to stay in the processor's cache.
            rows = np.arange(start, min(start + _OBJECTS_AT_A_TIME, length), dtype=INT32)
            columns = [objects_of(take(vector, rows), type) for vector, type in zip(vectors, types, strict=True)]
            values = self._values(function, columns, len(rows))
            with self.code.converting():
                parts.append(Converter(lenient=True).vector(values, result, "result"))
        return concat(parts)

    def _values(self, function: Callable[..., Any], columns: list[list[Any]], count: int) -> list[Any]:
        values: list[Any] = []
        with self.code.running():
            try:
                values.extend(map(function, *columns) if columns else starmap(function, repeat((), count)))
                if len(values) < count:
                    raise RuntimeError("the function raised StopIteration")
            except Exception as error:
                error.add_note(f"Its arguments were ({', '.join(f'{each[len(values)]!r:.100}' for each in columns)}).")
                raise
        return values


class OfColumns(Runner):
    def run(self, vectors: Sequence[Vector], types: Sequence[DataType], length: int, result: DataType) -> Vector:
        function, parts = self._function(), []
        for arguments in self._pieces(vectors, types, even_cuts(length, self.most_rows)):
            wanted = len(arguments[0])
            with self.code.running():
                column = function(*arguments)
            parts.append(self._vector(column, result))
            self._check_length(len(parts[-1]), wanted)
        return concat(parts)


class OfIterator(Runner):
    def run(self, vectors: Sequence[Vector], types: Sequence[DataType], length: int, result: DataType) -> Vector:
        pieces = _unwrapped(self._pieces(vectors, types, even_cuts(length, self.most_rows)))
        parts, count = [], 0
        invocation: _Invocation = self._state.get(lambda: _Invocation(self.code))
        for column in invocation.fed(pieces):
            parts.append(self._vector(column, result))
            if (count := count + len(parts[-1])) >= length and not invocation.is_out_of_input:
                break
        self._check_length(count, length)
        return concat(parts)


class _Invocation:
    """An iterator function, which is paused between a task's batches so that it sets itself up only once.

    One that asks for input ahead of its results is told that there is no more, and starts anew with the next batch.
    """

    def __init__(self, code: Shipped) -> None:
        self._code, self._function = code, code.load()
        self._waiting: Iterator[Any] = iter(())
        self._results: Iterator[Any] = iter(())
        self.is_out_of_input = True
        TaskContext.running().when_done.append(self._finish)

    def fed(self, pieces: Iterator[Any]) -> Iterator[Any]:
        self._waiting = pieces
        if self.is_out_of_input:
            self.is_out_of_input, self._results = False, results_of(self._code, self._function, self._inputs())
        return self._results

    def _inputs(self) -> Iterator[Any]:
        while (piece := next(self._waiting, None)) is not None:
            yield piece
        self.is_out_of_input = True

    def _finish(self) -> None:
        if surplus := sum(map(len, self._results)):
            raise errors.wrong_result_length(self._code.name, surplus, 0)


def results_of(code: Shipped, function: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
    """Of a function that yields them, or returns a list of them."""
    with code.running():
        results = function(*arguments)
        code.check(results, isinstance(results, Iterator | list | tuple), "an iterator")
        yield from results


def _unwrapped(pieces: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    return (piece if len(piece) > 1 else piece[0] for piece in pieces)


class OfGroups(Runner):
    """Its one argument holds each group's rows, as an array of structs."""

    def run(self, vectors: Sequence[Vector], types: Sequence[DataType], length: int, result: DataType) -> Vector:
        [groups], row = vectors, nested.element_type(types[0])
        numbers = None
        if groups.rows is not None:  # The rows of a window often share their frames.
            distinct, numbers = np.unique(groups.rows, return_inverse=True)
            groups = take(groups.entries, distinct)
        offsets, rows = nested.elements_of(groups, types[0])
        function, columns, values = self._function(), nested.members_of(rows, row), []
        for arguments in self._pieces(columns, parts_of(row), offsets.tolist()):
            with self.code.running():
                values.append(self._value(function, arguments))
        with self.code.converting():
            vector = self.library.of_values(values, result, "result")
        return vector if numbers is None else take(vector, numbers.astype(INT32))

    def _value(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        return function(*arguments)


class OfGroupIterator(OfGroups):
    def _value(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        cuts = even_cuts(len(arguments[0]), self.most_rows)
        return function(_unwrapped(zip(*[self.library.cut(column, cuts) for column in arguments], strict=True)))
