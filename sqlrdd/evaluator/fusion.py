"""Turns a tree of fixed-width expressions into one loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from typing import Any

from sqlrdd.builtins.operations import Site
from sqlrdd.datatypes import DataType
from sqlrdd.kernels.code import Code
from sqlrdd.kernels.jit import Kernel, kernel
from sqlrdd.kernels.memory import BOOL, Buffer, dtype_of
from sqlrdd.kernels.values import Bool, Word
from sqlrdd.kernels.vector import Column, Nullable
from sqlrdd.plan.expressions import And, Call, Case, Coalesce, Expr, Or


class Slot(Expr):
    """In a shape, where the kernel's input number `index` goes. A constant is read once, before the loop."""

    index: int
    type: DataType
    constant: bool


class Shapes:
    """Expressions over slots. Equal ones are one object, so that finding their kernel takes no tree comparison."""

    def __init__(self, exprs: tuple[Expr, ...]) -> None:
        self.exprs = exprs

    def emitter(self, code: Code, inputs: Sequence[Column]) -> Callable[[Word], list[Nullable[Any]]]:
        """Call this before the loop, and what it returns inside, to get each expression's value in a row."""
        slots = dict.fromkeys(part for expr in self.exprs for part in expr.walk() if isinstance(part, Slot))
        constants = {slot: read_slot(slot, inputs, code.word(0)) for slot in slots if slot.constant}

        def values(row: Word) -> list[Nullable[Any]]:
            emitter = _Emitter(code, {slot: constants.get(slot) or read_slot(slot, inputs, row) for slot in slots})
            return [emitter.emit(expr, code.truth(True)) for expr in self.exprs]

        return values


shapes = lru_cache(maxsize=512)(Shapes)


def read_slot(slot: Slot, inputs: Sequence[Column], row: Word) -> Nullable[Any]:
    read = inputs[slot.index][row]
    return Nullable(read.value.assuming(*slot.type.bounds), read.valid) if slot.type.bounds else read


class _Emitter:
    """Emits without branches: every operand is computed, but fails only in the rows that `reached` it."""

    def __init__(self, code: Code, inputs: dict[Expr, Nullable[Any]]) -> None:
        self.code, self.known = code, inputs

    def emit(self, expr: Expr, reached: Bool) -> Nullable[Any]:
        if (result := self.known.get(expr)) is None:
            result = self._compute(expr, reached)
            if reached.known or not expr.fallible:
                self.known[expr] = result
        return result

    def _compute(self, expr: Expr, reached: Bool) -> Nullable[Any]:
        match expr:
            case Call(operation, args):
                return self._call(expr, operation.strict, args, reached)
            case And(terms):
                return self._connective(terms, reached, decisive=False)
            case Or(terms):
                return self._connective(terms, reached, decisive=True)
            case Case(branches, otherwise):
                choices = []
                for condition, result in branches:
                    chosen = self.emit(condition, reached).is_true
                    choices.append((chosen, self.emit(result, reached & chosen)))
                    reached &= ~chosen
                return _first_chosen(choices, self.emit(otherwise, reached))
            case Coalesce(args):
                choices = []
                for arg in args[:-1]:
                    value = self.emit(arg, reached)
                    choices.append((value.valid, value))
                    reached &= ~value.valid
                return _first_chosen(choices, self.emit(args[-1], reached))
        raise TypeError(f"cannot emit {expr}")

    def _call(self, call: Call, strict: bool, args: tuple[Expr, ...], reached: Bool) -> Nullable[Any]:
        valid = self.code.truth(True)
        operands = []
        for arg in args:  # As in Spark, an argument after a NULL one is not reached.
            operand = self.emit(arg, reached & valid)
            operands.append(operand.value if strict else operand)
            valid = valid & operand.valid if strict else valid
        site = Site(self.code, call, reached, valid)
        value = call.operation.implementation(site, *operands)
        return Nullable(value, site.valid)

    def _connective(self, terms: tuple[Expr, ...], reached: Bool, decisive: bool) -> Nullable[Bool]:
        decided, all_valid = self.code.truth(False), self.code.truth(True)
        for term in terms:
            truth = self.emit(term, reached & ~decided if term.fallible else reached)
            decided |= truth.is_true if decisive else truth.is_false
            all_valid &= truth.valid
        return Nullable(decided if decisive else ~decided, decided | all_valid)


def _first_chosen(choices: list[tuple[Bool, Nullable[Any]]], otherwise: Nullable[Any]) -> Nullable[Any]:
    def prefer(later: Nullable[Any], choice: tuple[Bool, Nullable[Any]]) -> Nullable[Any]:
        chosen, result = choice
        return Nullable(chosen.choose(result.value, later.value), chosen.choose(result.valid, later.valid))

    return reduce(prefer, reversed(choices), otherwise)


@kernel
def compute(code: Kernel, shapes: Shapes, inputs: list[Column], length: Word) -> tuple[Buffer | None, ...]:
    """The values and the validity of each shape, in turn. An integer is stored as narrowly as its range allows."""
    values_at = shapes.emitter(code, inputs)
    outputs: list[Buffer | None] = []
    with code.loop(length) as row:
        for result in values_at(row):
            values = code.new_buffer(dtype_of(result.value), length)
            valid = None if result.valid.known else code.new_buffer(BOOL, length)
            Column(values, valid, None)[row] = result
            outputs += values, valid
    return tuple(outputs)
