"""Turns each element of an array into a row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from sqlrdd.columns.batch import Batch
from sqlrdd.columns.nested import Lists, picked
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.gather import gather
from sqlrdd.kernels.memory import INT32
from sqlrdd.kernels.vector import Vector
from sqlrdd.operators.operator import Input, JoinFilters, Operator
from sqlrdd.operators.run import Run
from sqlrdd.operators.stream import Stream
from sqlrdd.plan.expressions import Attribute, Expr
from sqlrdd.plan.text import sql
from sqlrdd.rdd.task_context import TaskContext


@dataclass
class Generate(Operator):
    child: Operator
    array: Expr
    element: Attribute
    position: Attribute | None
    outer: bool

    def lower(self, run: Run, filters: JoinFilters) -> Stream:
        stream = self.child.lower(run, [each for each in filters if each.column in self.child.ids])
        step = partial(_generate, run.evaluator([self.array]), self.element, self.position, self.outer, self.ids)
        return stream.then(step, split_by=stream.split_by)

    def describe(self, run: Run) -> tuple[str, list[Input]]:
        return f"Generate {'OUTER ' * self.outer}{sql(self.element)} in {sql(self.array)}", [Input(self.child)]


def _generate(
    arrays: Evaluator,
    element: Attribute,
    position: Attribute | None,
    outer: bool,
    output: list[int],
    batches: Iterator[Batch],
    task: TaskContext,
) -> Iterator[Batch]:
    for batch in chain.from_iterable(map(arrays.pieces, batches)):
        lists = Lists.of(arrays(batch)[0], arrays.exprs[0].type)
        new, owners = {element.id: lists.elements}, lists.owners
        if position:
            new[position.id] = Vector(lists.positions)
        if outer and not lists.lengths.all():
            owners = np.repeat(np.arange(batch.length, dtype=INT32), np.maximum(lists.lengths, 1))
            real = gather(lists.lengths, owners) > 0
            new = {c.id: picked(new[c.id], c.type, np.cumsum(real) - 1, real) for c in (element, position) if c}
        carried = batch.only(id for id in output if id not in new).take(owners)
        yield from carried.beside(Batch(new, len(owners))).only(output).pieces()
