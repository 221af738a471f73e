"""Joins that make use of the order in which a table is stored, against plain Python."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from engine.test_stages import records_read, tasks_of

from sqlrdd.operators import join
from sqlrdd.operators.range_join import RangeJoin

ROWS = 30_000


def view(spark, path, columns, **options):
    pq.write_table(pa.table(columns), path, **options)
    spark.read.parquet(str(path)).createOrReplaceTempView(path.stem)
    return list(zip(*pa.table(columns).to_pydict().values(), strict=True))


def plainly_joined(left, right, kind):
    by_key = defaultdict(list)
    for row in right:
        by_key[row[0]].append(row)
    found = {row: [other for other in by_key[row[0]] if row[0] is not None and (row[1] + other[1]) % 3] for row in left}
    if kind in ("SEMI", "ANTI"):
        return [row for row in left if bool(found[row]) == (kind == "SEMI")]
    pairs = [row + other for row in left for other in found[row]]
    pairs += [(*row, None, None) for row in left if not found[row] and kind in ("LEFT", "FULL")]
    used = {other for others in found.values() for other in others}
    return pairs + [(None, None, *row) for row in right if row not in used and kind in ("RIGHT", "FULL")]


@pytest.mark.parametrize("kind", ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
@pytest.mark.parametrize("sides", [("few", "many"), ("many", "few")], ids=" ".join)
def test_each_task_joins_its_own_range(new_session, tmp_path, monkeypatch, kind, sides):
    spark, rng, ranged = new_session({"sqlrdd.driver.maxRows": "100"}), np.random.default_rng(4), []
    monkeypatch.setattr(join, "_TOO_MANY_FOR_EACH", 100)
    monkeypatch.setattr(RangeJoin, "pairs", lambda *args, pairs=RangeJoin.pairs: ranged.append(1) or pairs(*args))
    ordered = np.sort(rng.integers(-5000, 9000, ROWS)) + rng.integers(0, 40, ROWS)
    strays = np.r_[rng.integers(-7000, 11_000, 4998), -(2**63), 2**63 - 1]
    rows = {
        "many": view(spark, tmp_path / "many.parquet", {"k": ordered, "v": range(ROWS)}, row_group_size=1009),
        "few": view(spark, tmp_path / "few.parquet", {"k": pa.array(strays, mask=strays % 50 == 0), "v": range(5000)}),
    }
    filtered = {"few": "(SELECT * FROM few WHERE v >= 0)", "many": "many"}
    left, right = map(filtered.get, sides)
    frame = spark.sql(f"SELECT * FROM {left} a {kind} JOIN {right} b ON a.k = b.k AND (a.v + b.v) % 3 > 0")
    expected = plainly_joined(*map(rows.get, sides), kind)
    assert Counter(map(tuple, frame.collect())) == Counter(expected)
    assert ranged
    for at in range(0, len(frame.columns), 2):
        counts = frame.groupBy(frame[at]).count().collect()
        assert dict(counts) == Counter(row[at] for row in expected) and len(counts) == len(dict(counts))


def test_the_row_groups_that_a_join_wants_are_shared_among_tasks(new_session, tmp_path):
    spark = new_session({"sqlrdd.driver.maxRows": "1000"})
    view(spark, tmp_path / "sales.parquet", {"day": np.arange(10 * ROWS) // 1000}, row_group_size=10_000)
    view(spark, tmp_path / "days.parquet", {"day": range(300), "month": np.arange(300) // 40})
    rows, stages = tasks_of(spark, "SELECT count(*) FROM sales JOIN days USING (day) WHERE month = 1")
    assert rows == [(40_000,)]
    read = [[task.metrics.recordsRead // 10_000 for task in tasks] for tasks in stages]
    assert max(read, key=sum) == [2, 2]


@pytest.mark.parametrize("value", ["id % 5", "concat('p', id % 5)", "date_add(DATE '2020-01-01', int(id % 5))"])
def test_a_join_reads_no_row_of_a_partition_that_it_does_not_want(spark, value):
    spark.sql(
        f"CREATE TABLE t USING parquet PARTITIONED BY (p) AS SELECT id, if(id < 9, NULL, {value}) p FROM range(999)"
    )
    sql = f"SELECT count(*) FROM t JOIN (SELECT {value} AS p FROM range(1, 3)) USING (p)"
    wanted = sum(id % 5 in (1, 2) for id in range(9, 999))
    assert spark.sql(sql).collect() == [(wanted,)]
    assert wanted <= records_read(spark, sql) < wanted + 9
    assert spark.sql(sql.replace("JOIN", "LEFT JOIN")).collect() == [(999,)]


def test_one_large_row_group_is_shared_among_tasks_in_order(spark, tmp_path):
    pq.write_table(pa.table({"id": np.arange(700_001)}), tmp_path / "t.parquet")
    spark.read.parquet(str(tmp_path / "t.parquet")).createOrReplaceTempView("t")
    rows, [tasks] = tasks_of(spark, "SELECT id FROM t WHERE hex(id) LIKE '%00'")
    assert rows == [(id,) for id in range(256, 700_001, 256)]
    assert len(tasks) == 2 and sum(task.metrics.recordsRead for task in tasks) == 700_001
