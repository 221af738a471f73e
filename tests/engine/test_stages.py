import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sqlrdd.errors import SparkRuntimeException

JOIN = """SELECT a.id % 7 AS k, count(*) FROM range(600000) a JOIN range(0, 600000, 2) b ON a.id = b.id
          GROUP BY k ORDER BY k"""


def tasks_of(spark, sql):
    """The query's rows, and for each of its stages the tasks that ran."""
    tracker = spark.sparkContext.statusTracker()
    before = set(tracker.getJobIdsForGroup())
    rows = spark.sql(sql).collect()
    jobs = set(tracker.getJobIdsForGroup()) - before
    stages = sorted({stage for job in jobs for stage in tracker.getJobInfo(job).stageIds})
    return rows, [tracker.getTaskInfos(stage) for stage in stages]


def test_shuffle_stages_run_in_several_executor_processes(new_session):
    spark = new_session({"spark.sql.autoBroadcastJoinThreshold": "-1"})
    rows, stages = tasks_of(spark, JOIN)
    assert rows == [(k, sum(1 for id in range(0, 600000, 2) if id % 7 == k)) for k in range(7)]

    def spread(metric):
        pids = [{task.pid for task in tasks if getattr(task.metrics, metric) > 50000} for tasks in stages]
        return [each for each in pids if len(each - {os.getpid()}) > 1]

    assert len(spread("shuffleRecordsWritten")) >= 2, "both sides are partitioned by several processes"
    assert spread("shuffleRecordsRead"), "and joined by several"


def test_explain_shows_where_rows_move(new_session):
    [[broadcast]] = new_session().sql(f"EXPLAIN {JOIN}").collect()
    [[shuffled]] = new_session({"spark.sql.autoBroadcastJoinThreshold": "-1"}).sql(f"EXPLAIN {JOIN}").collect()
    assert ": broadcast" in broadcast and ": broadcast" not in shuffled
    assert shuffled.count("shuffle by hash") == 3 and "shuffle by range" in shuffled


def records_read(spark, sql):
    return sum(task.metrics.recordsRead for tasks in tasks_of(spark, sql)[1] for task in tasks)


def test_filters_and_joins_skip_row_groups(spark, tmp_path):
    pq.write_table(pa.table({"id": range(10000)}), tmp_path / "t.parquet", row_group_size=1000)
    spark.read.parquet(tmp_path / "t.parquet").createOrReplaceTempView("t")
    assert records_read(spark, "SELECT * FROM t WHERE id BETWEEN 2500 AND 3500") == 2000
    assert records_read(spark, "SELECT * FROM t JOIN VALUES (7001L), (7002L) v(id) USING (id)") == 1000


def test_a_partition_filter_opens_no_other_partition(spark, tmp_path):
    spark.sql("CREATE TABLE t USING parquet PARTITIONED BY (p) AS SELECT id, id % 3 AS p FROM range(30)")
    [damaged] = (tmp_path / "warehouse/t/p=0").glob("*.parquet")
    damaged.write_bytes(b"not Parquet")
    assert spark.sql("SELECT count(*) FROM t WHERE p > 0").collect() == [(20,)]
    with pytest.raises(SparkRuntimeException, match=damaged.name):
        spark.sql("SELECT count(*) FROM t").collect()


def test_a_rewritten_file_is_not_served_from_the_cache(spark, tmp_path):
    for value in (1, 2):
        pq.write_table(pa.table({"x": [value]}), tmp_path / "t.parquet")
        assert spark.sql(f"SELECT x FROM parquet.`{tmp_path}/t.parquet`").collect() == [(value,)]


def test_an_aggregate_that_is_used_twice_is_computed_once(spark):
    spark.sql("CREATE TABLE t USING parquet AS SELECT id FROM range(100)")
    totals = "WITH g AS (SELECT id % 10 AS k, sum(id) AS s FROM t GROUP BY 1)"
    assert records_read(spark, f"{totals} SELECT * FROM g WHERE s = (SELECT max(s) FROM g)") == 100


def test_a_join_does_not_change_the_random_values_below_it(spark):
    spark.sql("CREATE TABLE t USING parquet AS SELECT id FROM range(1000)")
    spark.sql("CREATE TEMPORARY VIEW v AS SELECT id, rand(1) AS r, monotonically_increasing_id() AS n FROM t")
    joined = spark.sql("SELECT v.* FROM v JOIN VALUES (700L) k(id) USING (id)").collect()
    assert joined == [row for row in spark.sql("SELECT * FROM v").collect() if row.id == 700]


@pytest.mark.parametrize(
    "use",
    [
        lambda part, rest: part.join(part.sparkSession.range(0, 1_200_000, 2), "id").union(part.where("id % 2 = 1")),
        lambda part, rest: part.groupBy("id").count().select("id"),
        lambda part, rest: part.coalesce(1),
        lambda part, rest: rest.union(part).exceptAll(rest),
    ],
    ids=["join", "group", "coalesce", "union"],
)
def test_a_seeded_sample_is_the_same_whatever_is_done_with_it(spark, tmp_path, use):
    pq.write_table(pa.table({"id": range(1_200_000)}), tmp_path / "t.parquet", row_group_size=20_000)
    table = spark.read.parquet(tmp_path / "t.parquet")
    for part, rest in table.randomSplit([1.0, 1.0], 3), (table.sample(0.5, 7), table.sample(0.1, 8)):
        assert use(part, rest).toArrow().sort_by("id") == part.toArrow().sort_by("id")


def test_a_seeded_sample_is_the_same_a_partition_at_a_time(spark):
    sample = spark.range(4_000_000).sample(0.0001, 7)
    assert list(sample.toLocalIterator()) == sample.collect()


def test_a_join_with_an_empty_side_does_not_read_the_other(spark):
    spark.sql("CREATE TABLE t USING parquet AS SELECT id FROM range(1000)")
    few = "(SELECT id FROM range(0, 200000, 1, 2) WHERE hash(id) = 0 AND id < 0 GROUP BY id LIMIT 5)"
    assert records_read(spark, f"SELECT * FROM t JOIN {few} USING (id)") < records_read(
        spark, f"SELECT * FROM t LEFT JOIN {few} USING (id)"
    )
    assert spark.sql(f"SELECT count(*) FROM t ANTI JOIN {few} USING (id)").first()[0] == 1000
