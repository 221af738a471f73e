"""The kernel that reads numbers, against the Python that defines their spellings and takes small batches."""

import random

import pytest

from sqlrdd import datatypes as types
from sqlrdd.builtins.text_casts import read_texts
from sqlrdd.columns.python import from_python, to_python


@pytest.mark.parametrize("type", [types.BYTE, types.LONG, types.Decimal(4, 1), types.DOUBLE], ids=str)
@pytest.mark.parametrize("legacy", [False, True])
def test_a_large_batch_reads_as_small_ones_do(type, legacy):
    def read(texts):
        return to_python(read_texts(from_python(texts, types.STRING), type, "UTC", legacy), type)

    rng = random.Random(1)
    texts = ["".join(rng.choices("0011559+-. eE\t\u0663d", k=rng.randint(0, 6))) for _ in range(5000)]
    texts += ["0" * 90 + "1", "9" * 30, "1." + "0" * 90]
    assert read(texts) == [value for start in range(0, len(texts), 200) for value in read(texts[start : start + 200])]
