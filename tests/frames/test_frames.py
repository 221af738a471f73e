"""What recorded answers cannot show: caches, long chains, display and the catalog."""

import pytest

from sqlrdd.errors import AnalysisException, PySparkException
from sqlrdd.sql import HiveContext, Observation
from sqlrdd.sql import functions as F


def values(df):
    return sorted(row[0] for row in df.collect())


@pytest.fixture
def counted(spark):
    """Three rows, and how many have been computed so far."""
    computed = spark.sparkContext.accumulator(0)
    rows = spark.sparkContext.parallelize(range(3), 2).map(lambda n: (computed.add(1), (n,))[1])
    return spark.createDataFrame(rows, "n int"), computed


def test_a_cache_is_computed_once_until_it_is_dropped(spark, counted):
    df, computed = counted
    doubled = df.cache().select(df.n * 2)
    assert computed.value == 0
    assert (values(df), values(doubled), df.join(df, "n").count(), computed.value) == ([0, 1, 2], [0, 2, 4], 3, 3)
    spark.catalog.clearCache()
    assert (df.is_cached, values(doubled), computed.value) == (False, [0, 2, 4], 6)


def test_a_cache_follows_its_table_and_a_checkpoint_does_not(spark):
    spark.sql("CREATE TABLE t USING parquet AS SELECT 1 AS n")
    total = spark.table("t").agg(F.sum("n").alias("n"))
    before, cached = total.localCheckpoint(), total.cache().select(F.col("n") + 10).cache()
    assert values(cached) == [11]
    spark.sql("INSERT INTO t VALUES (2)")
    assert (values(cached), values(before)) == ([13], [1])


def test_a_lazy_checkpoint_is_written_by_the_first_action(spark, counted, tmp_path):
    df, computed = counted
    spark.sparkContext.setCheckpointDir(str(tmp_path / "checkpoints"))
    saved = df.checkpoint(eager=False)
    assert computed.value == 0
    assert (values(saved), values(saved.filter(df.n > 0)), computed.value) == ([0, 1, 2], [1, 2], 3)
    assert any(path.is_file() for path in (tmp_path / "checkpoints").rglob("*"))


def test_an_observation_is_of_the_rows_that_were_written(spark):
    spark.sql("CREATE TABLE t USING parquet AS SELECT 1 AS n")
    spark.table("t").observe(seen := Observation(), F.count("*").alias("rows")).write.insertInto("t")
    assert (seen.get, spark.table("t").count()) == ({"rows": 1}, 2)


def test_a_chain_of_columns_that_read_one_another_stays_small(spark):
    df = spark.range(2).toDF("c0")
    for n in range(1, 1001):
        df = df.withColumn(f"c{n}", F.col(f"c{n - 1}") + 1)
    assert sum(len(node.output) for node in df._relation.plan.walk()) < 60_000  # Half a million if each adds a node.
    assert values(df.select("c1000")) == [1000, 1001]


def test_a_draw_is_not_repeated_by_the_columns_that_read_it(spark):
    wide = spark.range(50).withColumns({f"c{n}": F.lit(n) for n in range(150)})
    df = wide.withColumn("draw", F.expr("rand()")).withColumn("same", F.col("draw") * 1)
    assert df.filter("draw != same").isEmpty()


def test_a_self_join_gives_its_own_columns_apart(spark):
    df = spark.range(3)
    pairs = df.alias("a").join(df.alias("b"), F.col("a.id") + 1 == F.col("b.id"))
    assert (values(pairs.select(pairs[0])), values(pairs.select(pairs["b.id"]))) == ([0, 1], [1, 2])
    with pytest.raises(AnalysisException, match="both sides of a join"):
        pairs.select(df.id)


def test_random_parts_share_out_the_rows(spark):
    parts = spark.range(1000).repartition(3).randomSplit([1.0, 2.0, 1.0])
    assert sorted(n for part in parts for n in values(part)) == list(range(1000))


def test_sampling_with_replacement_has_the_right_mean_and_repeats(spark):
    drawn = values(spark.range(10_000).sample(True, 2.0, 1))
    assert 19_000 < len(drawn) < 21_000
    assert 8_400 < len(set(drawn)) < 8_900  # All but 1 / e² of them.


def test_nearest_by_join(spark):
    points, marks = spark.range(0, 20, 10).toDF("p"), spark.range(1, 12, 4).toDF("m")
    nearest = points.nearestByJoin(marks, F.abs(points.p - marks.m), 2, "exact", "distance")
    assert sorted(map(tuple, nearest.collect())) == [(0, 1), (0, 5), (10, 5), (10, 9)]


def test_html_keeps_text_as_text(spark):
    df = spark.range(3).select(F.lit("<b>&").alias("<i>"))
    spark.conf.set("spark.sql.repl.eagerEval.maxNumRows", 1)
    table = "<table border='1'>\n<tr><th>&lt;i&gt;</th></tr>\n<tr><td>&lt;b&gt;&amp;</td></tr>\n</table>\n"
    assert df._repr_html_() == table + "only showing top 1 row\n"
    spark.conf.set("spark.sql.repl.eagerEval.enabled", False)
    assert df._repr_html_() is None


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda df: df.withColumn("x", F.col("di")), "no column `di`"),
        (lambda df: df.withColumn("x", F.sum("id")), "aggregate function cannot stand in withColumn"),
        (lambda df: df.toDF("a.b").select("a.b"), "needs backquotes"),
        (lambda df: df.select(df.id.desc()), "only sorting"),
        (lambda df: df.select(max(df.id)), "Python's own"),
        (lambda df: df.filter(df.id > 0 and df.id < 2), "Write & for and"),
        (lambda df: F.upper(), r"upper\(\): missing"),
        (lambda df: F.col("a`b"), "not a column's name"),
        (lambda df: df.repartition(0), "above zero"),
        (lambda df: df.sample(1.5), "from 0 to 1"),
        (lambda df: df.zip(df.filter("id > 0")), "Use a join"),
    ],
)
def test_a_mistake_is_raised_by_its_own_call(spark, mistake, message):
    with pytest.raises(PySparkException, match=message):
        mistake(spark.range(2))


def test_the_catalog_lists_what_it_makes(spark):
    catalog = spark.catalog
    catalog.createDatabase("shop")
    catalog.setCurrentDatabase("shop")
    spark.sql("CREATE TABLE sales (n INT COMMENT 'units', day DATE) USING parquet PARTITIONED BY (day)")
    catalog.createTable("ids", schema=spark.range(1).schema, description="keys")
    spark.range(1).createTempView("recent")
    assert [(t.name, t.database, t.description, t.tableType) for t in catalog.listTables()] == [
        ("ids", "shop", "keys", "MANAGED"),
        ("sales", "shop", None, "MANAGED"),
        ("recent", None, None, "TEMPORARY"),
    ]
    assert [(c.name, c.description, c.isPartition) for c in catalog.listColumns("sales")] == [
        ("n", "units", False),
        ("day", None, True),
    ]
    assert [catalog.tableExists(name) for name in ("shop.sales", "default.sales", "nowhere.sales")] == [
        True,
        False,
        False,
    ]
    assert [catalog.dropTempView(name) for name in ("recent", "recent", "sales")] == [True, False, False]
    assert HiveContext(spark.sparkContext, spark).tableNames() == ["ids", "sales"]


def test_clustered_files_are_sorted(spark, tmp_path):
    writer = spark.range(5, 0, -1, 1).write.clusterBy("id")
    writer.parquet(str(tmp_path / "ids"))
    assert [row.id for row in spark.read.parquet(str(tmp_path / "ids")).collect()] == [1, 2, 3, 4, 5]
    with pytest.raises(NotImplementedError, match="clusterBy for a table"):
        writer.saveAsTable("ids")


def test_json_is_read_from_a_column_of_text(spark):
    lines = spark.createDataFrame([('{"n": 1}',), (None,), ('{"n": 2}',)], "line string")
    assert values(spark.read.json(lines)) == [1, 2]


def test_a_char_column_is_compared_padded(spark):
    spark.sql("CREATE TABLE codes (code CHAR(3)) USING parquet")
    spark.sql("INSERT INTO codes VALUES ('a')")
    assert values(spark.table("codes").filter(F.col("code") == "a")) == ["a  "]
    assert values(spark.sql("SELECT code = 'a' FROM codes")) == [True]
