"""Percentiles and moments of many rows, against NumPy."""

import numpy as np
import pyarrow as pa
import pytest

from sqlrdd.builtins.aggregates.selection import of_ranks

RANDOM = np.random.default_rng(8)
ROWS = 30_000
COLUMNS = {
    "spread": RANDOM.normal(size=ROWS),
    "far_from_zero": 1e9 + RANDOM.integers(0, 1000, ROWS),
    "outlier_first": np.append([1e12] * 3, RANDOM.random(ROWS - 3) + 0.1),
    "few_values": RANDOM.integers(0, 3, ROWS).astype(float),
    "sorted": np.arange(ROWS, dtype=float),
}


@pytest.mark.parametrize("kinds", [1, 3, 10**6])
def test_selection_finds_what_sorting_does(kinds):
    offsets = np.cumsum([0, 1, 2, 5000, *RANDOM.integers(1, 60, 300)])
    values = RANDOM.integers(0, kinds, offsets[-1]).astype(float)
    values[RANDOM.random(len(values)) < 0.05] = np.nan
    ranks = (RANDOM.random((len(offsets) - 1, 7)) * np.diff(offsets)[:, None]).astype(int)
    expected = [np.sort(own)[at] for own, at in zip(np.split(values, offsets[1:-1]), ranks, strict=True)]
    np.testing.assert_array_equal(of_ranks(values, offsets, ranks), expected)


@pytest.mark.parametrize("groups", [1, 3, 2500])
@pytest.mark.parametrize("name", COLUMNS)
def test_statistics_by_group(name, groups, spark):
    x, keys = COLUMNS[name], np.arange(ROWS) % groups
    y, missing = RANDOM.normal(size=ROWS) + x % 7, RANDOM.random(ROWS) < 0.1
    frame = spark.createDataFrame(pa.table({"k": keys, "x": x, "y": pa.array(y, mask=missing)}))
    results = "var_samp(x), covar_pop(y, x), regr_syy(y, x), kurtosis(y), median(x), percentile(x, array(0.9, 0.1))[1]"
    rows = spark.sql(f"SELECT {results}, stddev(0.1D + k) FROM {{t}} GROUP BY k ORDER BY k", t=frame).collect()
    assert len(rows) == groups
    for key, row in enumerate(rows[:50]):
        own, paired = x[keys == key], (keys == key) & ~missing
        dx, dy = x[paired] - x[paired].mean(), y[paired] - y[paired].mean()
        moments = own.var(ddof=1), (dx * dy).mean(), (dy**2).sum(), (dy**4).mean() / dy.var() ** 2 - 3
        assert row[:6] == pytest.approx((*moments, *np.percentile(own, [50, 10])), rel=1e-9, abs=1e-6)
        assert row[6] == 0
