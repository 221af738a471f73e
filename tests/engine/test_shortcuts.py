"""Plans that only large tables get, against plain Python or a spelling that does not get them."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from engine.test_stages import tasks_of

ROWS = 240_000


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("shortcuts")

    def some_null(values):
        return pa.array(values, mask=rng.random(ROWS) < 0.02)

    columns = {
        "id": np.arange(ROWS) // 2 - 1000,
        "key": some_null(rng.integers(-500, 110_000, ROWS)),
        "shop": some_null(rng.integers(0, 300, ROWS)),
        "kind": some_null(rng.choice(["a", "b", "a long name"], ROWS)),
        "tag": some_null(np.char.add("the same start ", rng.integers(0, 5000, ROWS).astype(str))),
        "small": some_null(rng.integers(-9, 9, ROWS)),
        "huge": some_null(rng.integers(-(2**63), 2**63 - 1, ROWS)),
        "real": some_null(rng.choice([np.nan, -0.0, 0.0, np.inf, -np.inf, *rng.normal(size=999)], ROWS)),
    }
    pq.write_table(pa.table(columns), folder / "t.parquet", row_group_size=30_000)
    return str(folder / "t.parquet"), pa.table(columns)


@pytest.fixture
def loaded(spark, file):
    spark.read.parquet(file[0]).createOrReplaceTempView("t")
    return spark, file[1]


def rows_of(spark, query):
    return sorted(map(str, spark.sql(query).collect()))


@pytest.mark.parametrize("function", ["rank", "dense_rank", "row_number"])
@pytest.mark.parametrize(
    "order", ["small", "huge DESC NULLS FIRST", "real DESC", "real NULLS LAST", "tag", "kind DESC"]
)
def test_leaders_lose_no_row_that_a_rank_filter_wants(loaded, function, order):
    spark, _ = loaded
    ranked = f"SELECT shop, id, {function}() OVER (PARTITION BY shop ORDER BY {order}, id DIV 999) r FROM t"
    query = f"SELECT shop, r, count(*) FROM ({ranked}) WHERE {{}} <= 3 GROUP BY ALL"
    assert "Leaders 3" in spark.sql(f"EXPLAIN {query.format('r')}").first()[0]
    assert rows_of(spark, query.format("r")) == rows_of(spark, query.format("abs(r)"))


def test_partition_totals_are_joined_back(loaded):
    spark, _ = loaded
    totals = "SELECT *, sum(small) OVER w s, count(key) OVER w n, max(tag) OVER w m FROM t WINDOW w AS ({})"
    query = f"SELECT sum(hash(id, s, n, m)), count(*) FROM ({totals})"
    whole = "PARTITION BY shop, kind ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
    assert "Window" not in spark.sql("EXPLAIN " + query.format("PARTITION BY shop, kind")).first()[0]
    assert rows_of(spark, query.format("PARTITION BY shop, kind")) == rows_of(spark, query.format(whole))


@pytest.mark.parametrize("key", ["id", "key", "shop"])
def test_groups_of_dense_keys_have_exact_sums_and_distinct_counts(loaded, key):
    spark, table = loaded
    expected = {}
    for group, huge, small, kind in zip(
        *table.select([key, "huge", "small", "kind"]).to_pydict().values(), strict=True
    ):
        for seen, value in zip(expected.setdefault(group, ([], [], [])), (huge, small, kind), strict=True):
            seen += [value] * (value is not None)
    found = spark.sql(
        f"SELECT {key}, sum(CAST(huge AS DECIMAL(19))), count(DISTINCT small), count(DISTINCT kind) FROM t GROUP BY 1"
    ).collect()
    assert len(found) == len(expected)
    assert {row[0]: row[1:] for row in found} == {
        group: (sum(huge) if huge else None, len(set(small)), len(set(kind)))
        for group, (huge, small, kind) in expected.items()
    }
    plain = spark.sql(f"SELECT {key}, sum(small), try_sum(huge) FROM t GROUP BY 1").collect()
    assert {row[0]: row[1:] for row in plain} == {
        group: (sum(small) if small else None, sum(huge) if huge and -(2**63) <= sum(huge) < 2**63 else None)
        for group, (huge, small, _) in expected.items()
    }


@pytest.mark.parametrize("order", ["huge", "small DESC, huge", "tag NULLS LAST, huge DESC", "key DESC, huge"])
@pytest.mark.parametrize("source", ["t", "(SELECT /*+ REPARTITION(3) */ * FROM t)"])
def test_a_whole_table_is_sorted_and_ranked_in_ranges(loaded, order, source):
    spark, table = loaded
    keys = [term.split() for term in order.split(", ")]
    directions = [
        (key[0], "descending" if "DESC" in key else "ascending", "at_end" if key[1:] else "at_start") for key in keys
    ]
    columns = ", ".join(key[0] for key in keys)
    expected = list(zip(*table.sort_by(directions).select(columns.split(", ")).to_pydict().values(), strict=True))
    for start, count in (140_000, 3), (1, 200_000), (ROWS - 2, 5), (ROWS, 1):
        query = f"SELECT {columns} FROM {source} ORDER BY {order} LIMIT {count} OFFSET {start}"
        assert spark.sql(query).collect() == expected[start : start + count]
    places = {}
    for place, row in enumerate(expected, 1):
        places[row] = places.get(row, [place])[0], place / ROWS
    ranks = f"SELECT {columns}, rank() OVER w, cume_dist() OVER w FROM {source} WINDOW w AS (ORDER BY {order})"
    assert {row[:-2]: row[-2:] for row in spark.sql(ranks).collect()} == places


@pytest.mark.parametrize(
    "sets", ["ROLLUP (shop, kind, key)", "CUBE (key, tag)", "GROUPING SETS ((key, tag), (shop), (shop), (tag), ())"]
)
@pytest.mark.parametrize("where", ["true", "hash(id) = 0 OR id < -1000 OR abs(id) < 0"])
def test_each_grouping_set_of_many_groups_comes_from_a_finer_one(loaded, new_session, file, sets, where):
    (spark, _), plain = loaded, new_session({"sqlrdd.optimizer.enabled": "false"})
    plain.read.parquet(file[0]).createOrReplaceTempView("t")
    groups = (
        f"SELECT key, grouping_id() g, count(small) n, sum(small) s, min(tag) m FROM t WHERE {where} GROUP BY {sets}"
    )
    query = f"SELECT g, count(*), sum(hash(key, n, s, m)) FROM ({groups}) GROUP BY g"
    assert where != "true" or "Reused" in spark.sql(f"EXPLAIN {query}").first()[0]
    assert rows_of(spark, query) == rows_of(plain, query)


@pytest.mark.parametrize(
    "column, values",
    [("kind", ["= 'a'", "= 'b'", "IS NULL", "= 'c'", "> 'a'"]), ("small", ["< 0", "= 1", "= 2", "IN (1, 3)", "= 99"])],
)
def test_a_pivot_chooses_among_totals(loaded, column, values):
    spark, _ = loaded
    forms = [
        "sum(CASE WHEN {} THEN key END)",
        "sum(CASE WHEN {} THEN small ELSE 0 END)",
        "count(CASE WHEN {} THEN huge END)",
        "min(CASE WHEN {} THEN tag END)",
    ]
    totals = ", ".join(form.format(f"{column} {value}") for form in forms for value in values)
    query = f"SELECT shop, count(*), max(real), {totals} FROM t WHERE id < 9000 GROUP BY shop"
    assert spark.sql(f"EXPLAIN {query.replace('WHERE id < 9000', '')}").first()[0].count("HashAggregate") == 2
    for sql in query, query.replace("WHERE id < 9000", ""), query.replace("id < 9000", "abs(key) < 600"):
        spark.conf.set("sqlrdd.optimizer.enabled", "true")
        found = rows_of(spark, sql)
        spark.conf.set("sqlrdd.optimizer.enabled", "false")
        assert found == rows_of(spark, sql)


def test_string_keys_survive_a_shuffle_in_their_dictionary(loaded):
    spark, table = loaded
    expected = Counter(zip(*table.select(["tag", "kind", "small"]).to_pydict().values(), strict=True))
    found = spark.sql("SELECT tag, kind, small, count(*) FROM t GROUP BY ALL").collect()
    assert len(found) == len(expected) and {row[:3]: row[3] for row in found} == expected


def test_a_large_result_is_the_callers_to_keep_and_change(loaded):
    spark, table = loaded
    arrow, frame = spark.table("t").select("id", "tag", "huge").toArrow(), spark.table("t").select("id").toPandas()
    [array] = spark.sparkContext.parallelize([ROWS], 1).map(np.arange).collect()
    spark.stop()
    frame.loc[0, "id"] = array[0] = 7
    assert arrow == table.select(["id", "tag", "huge"]).cast(arrow.schema)
    assert (frame["id"][:2].tolist(), array[:2].tolist()) == ([7, -1000], [7, 1])


@pytest.mark.parametrize("layout", ["sorted", "nearly", "backwards", "files", "hot", "null"])
def test_rows_in_the_order_of_a_key_are_grouped_where_they_lie(spark, tmp_path, layout):
    rng = np.random.default_rng(1)
    keys = np.sort(rng.integers(-(2**17), 2**19, 2 * ROWS))
    keys += rng.integers(0, 3000, len(keys)) * (layout == "nearly")
    keys[: ROWS * 3 // 2 if layout == "hot" else 0] = keys[0]
    keys = keys[::-1] if layout == "backwards" else keys
    table = pa.table({"k": pa.array(keys, mask=(keys % 50_000 < 9) & (layout == "null")), "v": np.arange(len(keys))})
    for name, start in zip(
        "cab", range(0, len(keys), len(keys) // 3 if layout == "files" else len(keys)), strict=False
    ):
        part = table.slice(start, len(keys) // 3 if layout == "files" else None)
        pq.write_table(part, tmp_path / f"{name}.parquet", row_group_size=20_011)
    spark.read.parquet(str(tmp_path / "*.parquet")).createOrReplaceTempView("t")
    tracker = spark.sparkContext.statusTracker()
    before = tracker.getApplicationInfo().metrics.shuffleRecordsWritten

    found = spark.sql("SELECT k, sum(v) AS v_sum FROM t GROUP BY k").toArrow()
    assert found.sort_by("k").to_pydict() == table.group_by("k").aggregate([("v", "sum")]).sort_by("k").to_pydict()
    assert (tracker.getApplicationInfo().metrics.shuffleRecordsWritten > before) == (layout in ("hot", "null"))
    counts = "SELECT k, v, count(*) OVER (PARTITION BY {} ORDER BY v) AS n FROM t WHERE v % 7 > 0"
    assert spark.sql(counts.format("k")).toArrow().sort_by("v") == spark.sql(counts.format("-k")).toArrow().sort_by("v")


def test_a_pivot_tells_the_two_zeros_apart(spark, tmp_path):
    pq.write_table(pa.table({"k": [1] * 9000, "x": [0.0, -0.0, -0.0] * 3000}), tmp_path / "zeros.parquet")
    counts = ", ".join(f"count(CASE WHEN string(x) = '{text}' THEN k END)" for text in ("0.0", "-0.0", "1.0", "2.0"))
    found = spark.sql(f"SELECT {counts} FROM parquet.`{tmp_path}/zeros.parquet` GROUP BY k").collect()
    assert found == [(3000, 6000, 0, 0)]


def test_the_collected_values_of_a_few_groups_are_worked_on_by_the_executors(spark):
    sql = "SELECT id % 8 AS k, mode(id % 1001 * (id % 5), true) FROM range(2000000) GROUP BY k"
    rows, stages = tasks_of(spark, sql)
    counts = [Counter(id % 1001 * (id % 5) for id in range(k, 2_000_000, 8)) for k in range(8)]
    assert sorted(rows) == [(k, min(own, key=lambda value: (-own[value], value))) for k, own in enumerate(counts)]
    assert len({task.pid for task in stages[-1]}) == 2
