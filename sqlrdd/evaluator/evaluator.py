"""Compiles expressions into functions from a batch to vectors."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from sqlrdd import datatypes as types
from sqlrdd.builtins.comparison import equal, test
from sqlrdd.columns.arrow import full_dtype
from sqlrdd.columns.batch import Batch
from sqlrdd.columns.keys import comparable
from sqlrdd.columns.python import from_python
from sqlrdd.columns.texts import padded
from sqlrdd.datatypes import Nested
from sqlrdd.errors import PySparkException
from sqlrdd.evaluator.branches import Compute, lazy_operands, pick_branches, rows_where_true
from sqlrdd.evaluator.calls import apply
from sqlrdd.evaluator.fusion import Shapes, Slot, compute, shapes
from sqlrdd.evaluator.lambdas import compile_scoped
from sqlrdd.evaluator.sharing import share
from sqlrdd.kernels.gather import concat, flat, narrowed_to, repeated, same_values, stored_as, take, validity
from sqlrdd.kernels.join_table import JoinTable
from sqlrdd.kernels.memory import INT64, INT128, Array
from sqlrdd.kernels.vector import Strings, Vector
from sqlrdd.plan.expressions import (
    FALSE,
    And,
    Attribute,
    Call,
    Case,
    Coalesce,
    Expr,
    Ids,
    InSet,
    Literal,
    Or,
    any_of,
    reads_of,
)
from sqlrdd.plan.lambdas import Scoped
from sqlrdd.plan.operation import Form
from sqlrdd.plan.tree import derived
from sqlrdd.rdd.serialization import Sealed
from sqlrdd.rdd.task_context import TaskContext

_MOST_COMPARED = 8  # A longer IN list becomes a hash table.
_MOST_ELEMENTS, _SMALL_FAN_OUT, _GUESSED_FAN_OUT = 1 << 22, 32, 1024
_MOST_REMEMBERED, _LARGEST_REMEMBERED = 4096, 500
_MOST_OPERANDS = 32  # A longer AND or OR is computed in parts, so that no kernel takes long to compile.


class Evaluator:
    """Batches of at least `fuse_from` rows run through fused kernels, which are particular to the expressions.

    Until one comes, smaller ones run through a chain of one-operator kernels, which all queries share.
    """

    def __init__(self, exprs: Sequence[Expr], fuse_from: int) -> None:
        self.exprs, self._fuse_from = exprs, fuse_from
        self._columns = [expr.id for expr in exprs if type(expr) is Attribute]
        self._has_fused = False
        self._computes = len(self._columns) < len(exprs)

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluator, (self.exprs, self._fuse_from)

    def of(self, exprs: Sequence[Expr]) -> Evaluator:
        """Of other expressions, with the same settings."""
        return Evaluator(exprs, self._fuse_from)

    @derived
    def reads(self) -> Ids:
        return reads_of(self.exprs)

    @derived
    def _parts(self) -> tuple[list[tuple[int, Evaluator]], list[Expr]]:
        shared, exprs = share([expr.transform(_in_small_steps) for expr in self.exprs])
        return [(column.attribute.id, self.of([column.child])) for column in shared], exprs

    @property
    def _exprs(self) -> list[Expr]:
        return self._parts[1]

    def _with_shared(self, batch: Batch) -> Batch:
        if shared := self._parts[0]:
            batch = Batch(dict(batch.columns), batch.length)
            for id, evaluator in shared:
                [batch.columns[id]] = evaluator(batch)
        return batch

    @derived
    def _fused(self) -> Callable[[Batch], list[Vector]]:
        together = Fusion([expr for expr in dict.fromkeys(self._exprs) if _fuses(expr)])
        apart = {expr: _compile(expr, fuse=True) for expr in self._exprs if not _fuses(expr)}
        steps = [apart.get(expr) or together.exprs.index(expr) for expr in self._exprs]

        def run(batch: Batch) -> list[Vector]:
            computed = together(batch) if together.exprs else []
            return [computed[step] if isinstance(step, int) else step(batch) for step in steps]

        return run

    @derived
    def _unfused(self) -> list[Compute]:
        return [_compile(expr, fuse=False) for expr in self._exprs]

    @derived
    def _fusion(self) -> Fusion:
        return Fusion(self._exprs)

    @derived
    def _most_rows(self) -> int:
        fan_out = max(_fan_out(part) for expr in [FALSE, *self.exprs] for part in expr.walk())
        return max(_MOST_ELEMENTS // fan_out, 1) if fan_out > _SMALL_FAN_OUT else sys.maxsize

    def pieces(self, batch: Batch) -> list[Batch]:
        """The batch, cut up if each row may make many elements."""
        if batch.length <= (rows := self._most_rows):
            return [batch]
        return [batch.slice(start, start + rows) for start in range(0, batch.length, rows)]

    def __call__(self, batch: Batch) -> list[Vector]:
        if not self._computes:
            return [batch.columns[id] for id in self._columns]
        if batch.length > self._most_rows:
            return list(map(concat, zip(*map(self, self.pieces(batch.only(self.reads))), strict=True)))
        batch = self._with_shared(batch)
        if not self._is_worth_fusing(batch):
            return [step(batch) for step in self._unfused]
        return self._located(self._fused, batch)  # type: ignore[no-any-return]

    def passing(self, batch: Batch, among: Array | None = None) -> Array | None:
        """The rows in which the only expression is true, out of those `among`. None is all rows."""
        return narrowed_to(among, rows_where_true(self(batch.take(among, self.reads))[0]))

    def feed(self, batch: Batch, consume: Callable[[Shapes, list[Vector]], None]) -> None:
        """Let a kernel of `consume` compute the expressions in its own loop, without storing them."""
        if not self._is_worth_fusing(batch) or batch.length > self._most_rows:
            slots = tuple(Slot(index, expr.type, False) for index, expr in enumerate(self._exprs))
            consume(shapes(slots), [_canonical(vector, slot) for vector, slot in zip(self(batch), slots, strict=True)])
        else:
            self._located(
                lambda batch: consume(self._fusion.shapes, self._fusion.inputs(batch)), self._with_shared(batch)
            )

    def _is_worth_fusing(self, batch: Batch) -> bool:
        return self._has_fused or batch.length >= self._fuse_from

    def _located(self, run: Callable[[Batch], Any], batch: Batch) -> Any:
        """A fused kernel does not know which operator failed; running them one by one finds its place in the SQL."""
        self._has_fused = True
        try:
            return run(batch)
        except PySparkException:
            for step in self._unfused:
                step(batch)
            raise


def evaluator_of(exprs: Sequence[Expr], fuse_from: int) -> Evaluator:
    """A remembered plan, or a query's next stage, finds its expressions already taken apart."""
    size = sum([expr.size if expr.deterministic and not expr.calls_python else math.inf for expr in exprs])
    if size > _LARGEST_REMEMBERED:
        return Evaluator(exprs, fuse_from)
    return _remembered(tuple(exprs), fuse_from, tuple([expr.details for expr in exprs]))


class _Remembered(Evaluator):
    @derived
    def _sealed(self) -> Sealed:
        return Sealed(Evaluator(self.exprs, self._fuse_from))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._sealed.__reduce__()


@lru_cache(maxsize=_MOST_REMEMBERED)
def _remembered(exprs: tuple[Expr, ...], fuse_from: int, details: object) -> Evaluator:
    return _Remembered(exprs, fuse_from)


class Fusion:
    """Expressions split into the shapes of one kernel, and the inputs that are computed apart."""

    def __init__(self, exprs: list[Expr]) -> None:
        self.exprs = exprs
        self._slots: dict[object, Slot] = {}
        self._inputs: list[Compute] = []
        self.shapes = shapes(tuple(map(self._shape, exprs)))

    def _shape(self, expr: Expr) -> Expr:
        if _fuses(expr):
            return expr.map_children(self._shape)
        identity = expr if expr.deterministic else object()
        if identity not in self._slots:
            self._slots[identity] = Slot(len(self._inputs), expr.type, isinstance(expr, Literal))
            self._inputs.append(_operand(expr, fuse=True))
        return self._slots[identity]

    def inputs(self, batch: Batch) -> list[Vector]:
        return [step(batch) for step in self._inputs]

    def __call__(self, batch: Batch) -> list[Vector]:
        outputs = compute(self.shapes, self.inputs(batch), batch.length)
        return list(map(Vector, outputs[0::2], outputs[1::2]))


def _in_small_steps(expr: Expr) -> Expr | None:
    match expr:
        case InSet(child) if isinstance(child.type, Nested):
            return None
        case InSet(child, values) if len(values) <= _MOST_COMPARED and child.deterministic:
            return any_of(test(equal, child, Literal(value, child.type)) for value in values)
        case And(terms) | Or(terms) if len(terms) > _MOST_OPERANDS:
            starts = range(0, len(terms), _MOST_OPERANDS)
            parts = type(expr)(tuple(type(expr)(terms[start : start + _MOST_OPERANDS]) for start in starts))
            return _in_small_steps(parts) or parts
    return None


def _fan_out(expr: Expr) -> int:
    """How many elements `expr` may make for each row, out of next to no data."""
    match expr:
        case Literal(tuple(elements), types.Array() | types.Map()):
            return len(elements)
        case Call(operation) if operation.name in ("sequence", "array_repeat"):
            return _GUESSED_FAN_OUT
    return 0


def _is_emitted(expr: Expr) -> bool:
    if isinstance(expr, Call):
        return expr.operation.form is Form.EMITTER
    return isinstance(expr, And | Or | Case | Coalesce) and expr.type.fixed_width


def _suits_a_loop(expr: Expr) -> bool:
    """A function of one string column does not: it may be able to run on the dictionary."""
    return _is_emitted(expr) and not _is_of_one_string(expr) and len(expr.children) <= _MOST_OPERANDS


def _fuses(expr: Expr) -> bool:
    """A loop's inputs are computed for all rows beforehand, so none that can fail may lie in a branch."""
    return _suits_a_loop(expr) and all(map(_fails_only_in_the_loop, expr.children[1:]))


def _fails_only_in_the_loop(expr: Expr) -> bool:
    return not expr.fallible or (_suits_a_loop(expr) and all(map(_fails_only_in_the_loop, expr.children)))


def _is_of_one_string(expr: Expr) -> bool:
    return (column := _wide_column(expr)) is not None and not isinstance(column.type, Nested)


def _wide_column(expr: Expr) -> Attribute | None:
    """The one column that `expr` is a function of, if that is not of fixed width."""
    if len(expr.reads) != 1 or not expr.deterministic or expr.calls_python:
        return None
    column = next(part for part in expr.walk() if isinstance(part, Attribute) and part.id in expr.reads)
    return None if column.type.fixed_width else column


def _operand(expr: Expr, fuse: bool) -> Compute:
    """As `_compile`, but a constant is left as one value."""
    if isinstance(expr, Literal):
        constant = from_python([expr.value], expr.type)
        if type(constant.values) is Strings:
            constant.values = padded([constant.values.data.tobytes()])
        return lambda batch: constant
    return _compile(expr, fuse)


def _compile(expr: Expr, fuse: bool) -> Compute:
    if isinstance(expr, Attribute):
        return lambda batch: batch.columns[expr.id]
    if isinstance(expr, Literal):
        constant = _operand(expr, fuse)
        return lambda batch: repeated(constant(batch), batch.length)
    if fuse and _fuses(expr):
        fusion = Fusion([expr])
        return lambda batch: fusion(batch)[0]
    step = _operator(expr, fuse)
    return _on_dictionary(column, step) if (column := _wide_column(expr)) else step


def _on_dictionary(column: Attribute, step: Compute) -> Compute:
    """The batches of a join, and often those of a file, have the same dictionary. So then have the results."""
    by_task = WeakKeyDictionary[TaskContext, list[tuple[Vector, Vector]]]()  # An evaluator outlives its data.

    def run(batch: Batch) -> Vector:
        vector, task = batch.columns[column.id], TaskContext.get()
        last = by_task.setdefault(task, []) if task else []
        for entries, results in last:
            if vector.rows is not None and same_values(vector, entries):
                return take(results, vector.rows)
        if vector.rows is not None and vector.is_dictionary:
            try:
                results = step(Batch({column.id: vector.entries}, len(vector.values)))
                last[:] = [(vector.entries, results)]
                return take(results, vector.rows)
            except PySparkException:
                pass  # Perhaps for an entry that no row uses.
        return step(batch)

    return run


def _operator(expr: Expr, fuse: bool) -> Compute:
    """The top node of `expr` by itself."""
    if isinstance(expr, Scoped):
        return compile_scoped(expr, lambda part: _compile(part, fuse))
    if isinstance(expr, InSet):
        return _membership(expr, _compile(expr.child, fuse))
    if isinstance(expr, Call) and expr.operation.form is not Form.EMITTER:
        return _whole_vectors(expr, [_compile(arg, fuse) for arg in expr.args])
    if not _is_emitted(expr):
        return pick_branches(expr, lambda operand: _compile(operand, fuse))

    slots = [Slot(index, child.type, isinstance(child, Literal)) for index, child in enumerate(expr.children)]
    supply = iter(slots)
    shape = shapes((expr.map_children(lambda child: next(supply)),))
    operands = lazy_operands(expr, lambda operand: _operand(operand, fuse))

    def run(batch: Batch) -> Vector:
        inputs = operands(batch) if fuse else list(map(_canonical, operands(batch), slots))
        try:
            return Vector(*compute(shape, inputs, batch.length))
        except PySparkException as error:
            raise error.at(expr.span if isinstance(expr, Call) else None) from None

    return run


def _canonical(vector: Vector, slot: Slot) -> Vector:
    """One layout for each type, so that one-operator kernels are few."""
    vector = flat(vector)
    if not slot.type.bounds or vector.values.dtype == INT128:
        return vector
    dtype = full_dtype(slot.type)
    return Vector(stored_as(vector.values, INT64 if dtype == INT128 else dtype), vector.valid)


def _whole_vectors(call: Call, operands: list[Compute]) -> Compute:
    def run(batch: Batch) -> Vector:
        vectors = [operand(batch) for operand in operands]
        try:
            return apply(call, batch.length, vectors)
        except PySparkException as error:
            raise error.at(call.span) from None

    return run


def _membership(expr: InSet, operand: Compute) -> Compute:
    type = expr.child.type
    table = JoinTable.build([comparable(from_python(expr.values, type), type)], len(expr.values))
    lists_null = None in expr.values

    def run(batch: Batch) -> Vector:
        vector = comparable(operand(batch), type)
        found = table.first_matches([vector], batch.length) >= 0
        return Vector(found, found if lists_null else validity(vector))

    return run
