"""Numbering and filtering keys, on batches that are large enough for every short cut."""

from itertools import combinations_with_replacement

import numpy as np
import pytest

from sqlrdd.columns.python import from_python, to_python
from sqlrdd.datatypes import LONG, STRING
from sqlrdd.kernels import key_table
from sqlrdd.kernels.gather import positions_within, take
from sqlrdd.kernels.grouping import Grouping
from sqlrdd.kernels.key_filter import KeyFilter
from sqlrdd.kernels.spans import bounds_of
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


@pytest.mark.parametrize("seed", range(24))
def test_integer_keys_keep_their_groups_as_their_ranges_drift_jump_and_widen(seed):
    rng, types = np.random.default_rng(seed), [LONG] * (1 + seed % 3)
    grouping, expected, lows = Grouping(rng.choice([0, 10**6])), {}, [0] * len(types)
    for _ in range(8):
        steps = [0, 0, 20, 300, -600] if seed < 12 else [0, 20, 9000, 2**30]
        lows = [(low + int(rng.choice(steps))) % (2**31 - 10**4) for low in lows]
        keys = [numbers(rng, low, low + int(rng.choice([2, 30, 9000 // len(types) ** 5]))) for low in lows]
        keys = keys if seed % 2 else [Vector(key.values) for key in keys]
        rows = zip(*map(to_python, keys, types), strict=True)
        assert grouping.number(keys, ROWS).tolist() == [expected.setdefault(row, len(expected)) for row in rows]
    assert list(zip(*map(to_python, grouping.keys(), types), strict=True)) == list(expected)


def test_keys_that_are_packed_into_a_word_match_none_outside_their_spans():
    table, edges = key_table.KeyTable(), [None, -(2**63), -(2**31), -1, 0, 5, 6, 2**31, 2**32 + 5, 2**63 - 1]
    stored = [(5, 6), (None, 0), (6, None), (0, 5)]
    table.number([from_python(column, LONG) for column in zip(*stored, strict=True)], len(stored))
    table.trim()
    sought = [(a, b) for a in edges for b in edges]
    found = table.find([from_python(column, LONG) for column in zip(*sought, strict=True)], len(sought))
    assert found.tolist() == [stored.index(pair) if pair in stored else -1 for pair in sought]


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
    keys_filter, among = KeyFilter.build(from_python(list(members), LONG)), np.arange(1, ROWS, 3, dtype=np.int32)
    for vector in keys, take(keys, np.arange(ROWS, dtype=np.int32)[::-1].copy()):
        expected = [row for row, key in enumerate(to_python(vector, LONG)) if key in members]
        assert keys_filter.passing(vector).tolist() == expected
        assert keys_filter.passing(vector, among).tolist() == [row for row in expected if row % 3 == 1]


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64])
@pytest.mark.parametrize("length", [1, 63, 64, 1000])
def test_ranges_reach_the_ends_of_a_type(dtype, length):
    rng, least, most = np.random.default_rng(length), np.iinfo(dtype).min, np.iinfo(dtype).max
    edges = [least, least + 1, -1, 0, 1, most - 1, most]
    keys = Vector(rng.choice(np.array(edges, dtype), length), np.append(False, rng.random(length - 1) > 0.1))
    present = {row: key for row, key in enumerate(to_python(keys, LONG)) if key is not None}
    assert bounds_of(keys) == [min(present.values(), default=most), max(present.values(), default=least)]
    for low, high in combinations_with_replacement(edges, 2):
        assert positions_within(keys, low, high).tolist() == [row for row, key in present.items() if low <= key <= high]
