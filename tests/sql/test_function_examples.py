import re

import pytest
from sqltest import our_rows

from sqlrdd.builtins.functions import FUNCTIONS

DOCS = {declared.doc: name for name, declared in reversed(FUNCTIONS.items())}


@pytest.mark.parametrize("doc", DOCS, ids=DOCS.values())
def test_examples(doc, spark):
    examples = re.findall(r"^> (.*)\n((?:[^>\n].*\n?)*)", doc, re.MULTILINE)
    assert examples
    for sql, answer in examples:
        assert our_rows(spark, sql)[1:] == answer.splitlines()
