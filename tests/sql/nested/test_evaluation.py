"""How the evaluator shares work between expressions, and bounds what one batch makes."""

import numpy as np

from sqlrdd.builtins.functions import call
from sqlrdd.builtins.registry import Rules
from sqlrdd.columns.batch import Batch
from sqlrdd.datatypes import LONG
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.vector import Vector
from sqlrdd.plan.expressions import Attribute, Call, Literal
from sqlrdd.plan.operation import Form, Operation

NUMBER = Attribute.new("n", LONG)


def watched(argument, lengths):
    """`argument`, noting the length of each vector of it."""

    def note(call, length, vector):
        lengths.append(length)
        return vector

    return Call(Operation("watched", Form.VECTORS, note), (argument,), argument.type)


def test_a_repeated_call_runs_once():
    repeated = watched(NUMBER, lengths := [])
    exprs = [call("+", [repeated, Literal(amount, LONG)], Rules()) for amount in (1, 2)]
    results = Evaluator(exprs, fuse_from=0)(Batch({NUMBER.id: Vector(np.arange(3))}, 3))
    assert [result.values.tolist() for result in results] == [[1, 2, 3], [2, 3, 4]]
    assert lengths == [3]


def test_shared_columns_leave_the_drivers_alone_in_a_new_executor(command):
    query = "SELECT string(id * 7), length(string(id * 7)), id * 3 FROM range(5, 7)"
    assert command("-S", "--conf", "sqlrdd.driver.maxRows=0", "-e", query).stdout == "35\t2\t15\n42\t2\t18\n"


def test_sequences_are_made_a_few_rows_at_a_time():
    numbers = watched(call("sequence", [NUMBER, NUMBER], Rules()), lengths := [])
    [greatest] = Evaluator([call("array_max", [numbers], Rules())], 0)(
        Batch({NUMBER.id: Vector(np.arange(50_000))}, 50_000)
    )
    assert greatest.values.tolist() == list(range(50_000))
    assert max(lengths) < 5000
