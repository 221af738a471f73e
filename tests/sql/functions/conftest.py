import pytest

from sqlrdd.builtins.functions import call
from sqlrdd.builtins.registry import Rules
from sqlrdd.columns.batch import Batch
from sqlrdd.columns.python import from_python, to_python
from sqlrdd.datatypes import DOUBLE, INT, STRING
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.plan.expressions import Attribute, Literal


@pytest.fixture
def compute():
    """`compute(name, *arguments)` on one batch. A column is a (type, values) pair; anything else is a constant."""

    def run(name, *arguments, zone="UTC"):
        args, vectors = [], {}
        for argument in arguments:
            if isinstance(argument, tuple):
                type, values = argument
                args.append(Attribute.new("x", type))
                vectors[args[-1].id] = from_python(values, type)
            else:
                args.append(Literal(argument, {int: INT, float: DOUBLE, str: STRING}[argument.__class__]))
        expr = call(name, args, Rules(time_zone=zone))
        return to_python(Evaluator([expr], 0)(Batch(vectors, len(values)))[0], expr.type)

    return run
