"""Paths, tables and RDDs on S3."""
# ruff: noqa: F401, F811

import pytest
from cluster.s3_server import bucket, s3_server

ROWS = "SELECT id, concat('a b+', id % 3) AS p FROM range(100)"


@pytest.fixture
def spark(new_session, bucket, tmp_path):
    places = {"spark.sql.warehouse.dir": f"{bucket.url}/w", "sqlrdd.metastore": str(tmp_path / "metastore.db")}
    return new_session(bucket.s3.conf | places)


def rows(frame):
    return sorted(map(tuple, frame.collect()))


@pytest.mark.parametrize(
    ("format", "codec"), [("parquet", "zstd"), ("orc", "zlib"), ("csv", "none"), ("csv", "snappy"), ("json", "gzip")]
)
def test_a_path_reads_back(format, codec, spark, bucket):
    frame, path = spark.sql(ROWS), f"{bucket.url}/out"
    frame.write.partitionBy("p").save(path.replace("s3:", "s3a:"), format, compression=codec)
    assert rows(spark.read.load(path, format, "id BIGINT")) == rows(frame)
    assert spark.read.load(f"{path}/p=*{{0,1}}/part-*", format).count() == 67
    assert [key.split("/")[1] for key in bucket.names("out/p")] == ["p=a b+0", "p=a b+1", "p=a b+2"]


def test_a_table_lives_its_life(spark, bucket):
    spark.sql(f"CREATE TABLE t PARTITIONED BY (p) AS {ROWS}")
    spark.sql("INSERT OVERWRITE t PARTITION (p = 'a b+0') VALUES (1000)")
    assert rows(spark.sql("SELECT count(*), max(id) FROM t")) == [(67, 1000)]
    spark.sql("RESTORE TABLE t")
    assert rows(spark.table("t")) == rows(spark.sql(ROWS))
    spark.sql("DROP TABLE t")
    assert not bucket.names("w/t/p")
    spark.sql("CREATE TABLE t AS SELECT 'second' AS x")
    assert [row.operation for row in spark.sql("SHOW HISTORY t").collect()] == ["CREATE TABLE"]
    spark.sql("ALTER TABLE t RENAME TO u")
    spark.sql("RESTORE TABLE t")
    assert rows(spark.table("t")) == rows(spark.sql(ROWS))
    assert rows(spark.table("u")) == [("second",)]
    spark.sql("DROP TABLE t PURGE")
    spark.sql("DROP TABLE u PURGE")
    assert all(key.endswith((".json", ".lease")) for key in bucket.names() if not key.startswith("w/t/_sqlrdd/shelf"))


@pytest.mark.parametrize("codec", [None, "GzipCodec", "BZip2Codec", "DefaultCodec", "ZStandardCodec"])
def test_lines_of_an_rdd_read_back(codec, spark, bucket):
    context, lines = spark.sparkContext, [f"line {number}" for number in range(30_000)]
    context.parallelize(lines, 2).saveAsTextFile(f"{bucket.url}/out", codec)
    assert context.textFile(f"{bucket.url}/out", 5).collect() == lines
    assert [key.partition(".")[0] for key in bucket.names()] == ["out/_SUCCESS", "out/part-00000", "out/part-00001"]
