"""Window frames and statistics against plain Python."""

import random
import statistics

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 300
OFFSETS = {"UNBOUNDED PRECEDING": -ROWS, "3 PRECEDING": -3, "1 PRECEDING": -1, "CURRENT ROW": 0}
OFFSETS |= {"2 FOLLOWING": 2, "40 FOLLOWING": 40, "UNBOUNDED FOLLOWING": ROWS}


@pytest.fixture
def rows(spark, tmp_path):
    rng = random.Random(1)
    rows = [
        {"id": id, "p": rng.choice("abc"), "k": rng.randrange(60), "v": rng.choice([None, *range(10**9, 10**9 + 9)])}
        for id in range(ROWS)
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "t.parquet", row_group_size=70)
    spark.read.parquet(tmp_path / "t.parquet").createOrReplaceTempView("t")
    return rows


@pytest.mark.parametrize("seed", range(12))
def test_frames(seed, spark, rows):
    rng = random.Random(seed)
    start, end = sorted(rng.sample(list(OFFSETS), 2), key=OFFSETS.get)
    by_value, sign = seed % 2, rng.choice([1, -1])
    order = f"k {'DESC' * (sign < 0)}{' RANGE' if by_value else ', id ROWS'}"
    found = spark.sql(f"""
        SELECT count(v) OVER w, sum(v) OVER w, min(v) OVER w, max(CAST(v AS STRING)) OVER w, var_pop(v) OVER w,
               sort_array(collect_set(v) OVER w)
        FROM t WINDOW w AS (PARTITION BY p ORDER BY {order} BETWEEN {start} AND {end}) ORDER BY id""").collect()
    for row, got in zip(rows, found, strict=True):
        peers = sorted((each for each in rows if each["p"] == row["p"]), key=lambda each: sign * each["k"])
        places = [sign * each["k"] if by_value else at for at, each in enumerate(peers)]
        distances = [place - places[peers.index(row)] for place in places]
        frame = [each["v"] for each, far in zip(peers, distances, strict=True) if OFFSETS[start] <= far <= OFFSETS[end]]
        if values := [value for value in frame if value is not None]:
            variance = pytest.approx(statistics.pvariance(values), rel=1e-6)
            assert tuple(got) == (
                len(values),
                sum(values),
                min(values),
                str(max(values)),
                variance,
                sorted(set(values)),
            )
        else:
            assert tuple(got) == (0, None, None, None, None, [])


def test_statistics_merge_across_partitions(new_session, tmp_path, rows):
    spark = new_session({"sqlrdd.driver.maxRows": "0"})
    found = spark.sql(f"""
        SELECT p, stddev(v), corr(k, v), median(v), max_by(k, id), first(id), collect_list(v)
        FROM parquet.`{tmp_path}/t.parquet` GROUP BY p""").collect()
    assert len(found) == 3
    for key, *got in found:
        group = [row for row in rows if row["p"] == key]
        ks, vs = zip(*[(row["k"], row["v"]) for row in group if row["v"] is not None], strict=True)
        spread = pytest.approx([statistics.stdev(vs), statistics.correlation(ks, vs)], rel=1e-5)
        assert got[:2] == spread
        assert got[2:] == [statistics.median(vs), group[-1]["k"], group[0]["id"], list(vs)]
