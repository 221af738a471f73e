import random

import numpy as np
import pytest

from sqlrdd.builtins.functions import call
from sqlrdd.builtins.registry import Rules
from sqlrdd.columns.arrow import from_arrow, to_arrow
from sqlrdd.columns.batch import Batch
from sqlrdd.columns.python import from_python, to_python
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.gather import take
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Attribute, Expr


def stored(values, type, chance):
    """A vector of `values`, in one of the layouts that operators leave behind."""
    others = [value for value in values if value is not None] or [None]
    match chance.choice(["plain", "selected", "sparse", "sliced", "masked", "dictionary"]):
        case "selected":
            order = chance.sample(range(len(values)), len(values))
            return take(from_python([*(values[at] for at in order), others[0]], type), np.argsort(order))
        case "sparse":
            return take(from_python(values + [None] * 20 * len(values), type), np.arange(len(values), dtype=np.int32))
        case "sliced":
            padded = to_arrow(from_python([*others[:3], *values, others[-1]], type), type)
            return from_arrow(padded.slice(len(others[:3]), len(values)), type)
        case "masked":
            full = from_python([chance.choice(others) if value is None else value for value in values], type)
            return Vector(full.values, np.array([value is not None for value in values], bool))
        case "dictionary":
            entries = {repr(value): value for value in values}
            codes = {text: code for code, text in enumerate(entries)}
            return take(from_python(list(entries.values()), type), np.array([codes[repr(v)] for v in values], np.int32))
    return from_python(values, type)


@pytest.fixture(params=range(4))
def chance(request):
    return random.Random(request.param)


@pytest.fixture
def compute(chance):
    """`compute(name, *arguments)`. An argument is an expression, or a column as (values, type)."""

    def run(name, *arguments):
        columns = {at: argument for at, argument in enumerate(arguments) if not isinstance(argument, Expr)}
        args = [Attribute.new("c", arg[1]) if at in columns else arg for at, arg in enumerate(arguments)]
        vectors = {args[at].id: stored(*column, chance) for at, column in columns.items()}
        expr = name(*args) if callable(name) else call(name, args, Rules())
        evaluator = Evaluator([expr], fuse_from=chance.choice([0, 10**6]))
        [length] = set(map(len, vectors.values()))
        assert len(evaluator(Batch(vectors, length).take(np.empty(0, np.int32)))[0]) == 0
        return to_python(evaluator(Batch(vectors, length))[0], expr.type)

    return run
