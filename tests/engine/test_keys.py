"""Numbering and filtering keys, on batches that are large enough for every short cut."""

import numpy as np
import pytest

from sqlrdd.columns.python import from_python, to_python
from sqlrdd.datatypes import LONG, STRING
from sqlrdd.kernels import key_table
from sqlrdd.kernels.gather import take
from sqlrdd.kernels.grouping import Grouping
from sqlrdd.kernels.key_filter import KeyFilter
from sqlrdd.kernels.vector import Vector

ROWS = 20_000


def numbers(rng, low, high):
    values = rng.integers(low, high, ROWS).astype(rng.choice([np.int32, np.int64]))
    return Vector(values, rng.random(ROWS) > 0.05 if rng.random() < 0.5 else None)


@pytest.mark.parametrize("seed", range(8))
def test_groups_are_numbered_by_first_appearance_whatever_the_layout(seed):
    rng, types = np.random.default_rng(seed), [STRING, LONG, LONG]
    grouping, expected = Grouping(), {}
    names = sizes = None
    for _ in range(6):
        if names is None or rng.random() < 0.4:
            names = from_python([None, *[f"n{each}" for each in rng.integers(0, 30, 49)]], STRING)
            sizes = from_python(rng.integers(0, 3, 50).tolist(), LONG)
        joined, low = rng.integers(0, 50, ROWS).astype(np.int32), int(rng.choice([0, 3, 10**6]))
        keys = [take(names, joined), take(sizes, joined), numbers(rng, low, low + int(rng.choice([2, 40, 10**8])))]
        rows = zip(*map(to_python, keys, types), strict=True)
        assert grouping.number(keys, ROWS).tolist() == [expected.setdefault(row, len(expected)) for row in rows]
    assert list(zip(*map(to_python, grouping.keys(), types), strict=True)) == list(expected)


def test_keys_with_equal_hashes_stay_apart(monkeypatch):
    real = key_table.hashes_of
    monkeypatch.setattr(key_table, "hashes_of", lambda keys, length: real(keys, length) & np.uint64(7 << 61))
    table, expected = key_table.KeyTable(), {}
    for words in [str(n % 13) for n in range(40)], [str(n % 29) for n in range(50)]:
        numbered = table.number([from_python(words, STRING)], len(words))
        assert numbered.tolist() == [expected.setdefault(word, len(expected)) for word in words]
    sought = [str(n) for n in range(60)]
    assert table.find([from_python(sought, STRING)], 60).tolist() == [expected.get(word, -1) for word in sought]


@pytest.mark.parametrize("members", [range(10, 30), range(10, 300, 7), range(0, 1000, 3), [2**40, 2**40 + 1], []])
def test_an_exact_filter_passes_just_its_keys(members):
    keys = numbers(np.random.default_rng(len(members)), 0, 1000)
    passing = KeyFilter.build(from_python(list(members), LONG)).passing(keys)
    assert passing.tolist() == [row for row, key in enumerate(to_python(keys, LONG)) if key in members]
