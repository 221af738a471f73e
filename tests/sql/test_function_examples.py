import re

import numpy as np
import pytest
from sqltest import our_rows

from sqlrdd.builtins.registry import FUNCTIONS
from sqlrdd.columns.batch import Batch
from sqlrdd.columns.python import from_python, to_python
from sqlrdd.errors import PySparkException
from sqlrdd.evaluator.constants import constant_value
from sqlrdd.evaluator.evaluator import Evaluator
from sqlrdd.kernels.gather import flat, take
from sqlrdd.plan.expressions import Attribute, Literal
from sqlrdd.plan.nodes import Project

DOCS = {declared.doc: name for name, declared in sorted(FUNCTIONS.items(), reverse=True)}
ROWS = 300  # Enough for the kernels that small batches do without.


def examples_in(doc):
    return re.findall(r"^> (.*)\n((?:[^>\n].*\n?)*)", doc, re.MULTILINE)


@pytest.mark.parametrize("doc", DOCS, ids=DOCS.values())
def test_examples(doc, spark):
    assert examples_in(doc)
    for sql, answer in examples_in(doc):
        assert our_rows(spark, sql)[1:] == answer.splitlines()


SCALAR_EXAMPLES = {
    sql: name for doc, name in DOCS.items() if not FUNCTIONS[name].aggregate for sql, _ in examples_in(doc)
}


def replaced(expr, replacements):
    return expr.transform(lambda part: replacements.get(part) if isinstance(part, Literal) else None)


def outcome(expr):
    try:
        return repr(constant_value(expr))
    except PySparkException:
        return None


@pytest.mark.parametrize("layout", ["first flat and fused", "all as dictionaries"])
@pytest.mark.parametrize("sql", SCALAR_EXAMPLES, ids=SCALAR_EXAMPLES.values())
def test_examples_on_columns(sql, layout, spark):
    """With columns in place of its literals, each NULL in some rows, an example gives what the constants do."""
    plan, fused = spark.sql(sql)._plan, "fused" in layout
    exprs = [column.child for column in plan.columns] if isinstance(plan, Project) else []
    if not (constants := [expr for expr in exprs if expr.deterministic and not expr.reads]):
        pytest.skip("the example is random, or reads columns already")
    for expr in constants:
        literals = list(dict.fromkeys(part for part in expr.walk() if isinstance(part, Literal)))[: 1 if fused else 6]
        columns = {literal: Attribute.new("x", literal.type) for literal in literals}
        answers = {None: outcome(expr)}
        answers |= {literal: outcome(replaced(expr, {literal: Literal(None, literal.type)})) for literal in literals}
        nulled = [literal for literal, answer in answers.items() if answer] * ROWS
        del nulled[ROWS:]
        vectors = {}
        for literal, column in columns.items():
            entries = from_python([None, literal.value], literal.type)
            vector = take(entries, np.array([each is not literal for each in nulled], np.int32))
            vectors[column.id] = flat(vector) if fused else vector
        [result] = Evaluator([replaced(expr, columns)], 0 if fused else ROWS + 1)(Batch(vectors, ROWS))
        assert list(map(repr, to_python(result, expr.type))) == [answers[literal] for literal in nulled]
