"""What is on the disk: names, sizes and damage; the trash; and the paths of `read` and `write`."""

import os
import resource
import time

import pyarrow.parquet as pq
import pytest

from sqlrdd.warehouse import writer
from sqlrdd.warehouse.formats import orc


def data_files(folder):
    return sorted(path for path in folder.rglob("part-*") if "_sqlrdd" not in str(path))


def test_no_name_or_value_leads_out_of_a_table(spark, rows, fails, tmp_path):
    fails(lambda: spark.sql("CREATE TABLE `../t` (x INT)"), "INVALID_SCHEMA_OR_RELATION_NAME")
    fails(lambda: spark.sql("CREATE DATABASE `../d`"), "INVALID_SCHEMA_OR_RELATION_NAME")
    spark.sql("CREATE TABLE t (x INT, `../p` STRING) PARTITIONED BY (`../p`)")
    fails(lambda: spark.sql("ALTER TABLE t RENAME TO `../u`"), "INVALID_SCHEMA_OR_RELATION_NAME")
    values = ["..", "../../x", "/etc", "a\nb", "%2F", "_x"]
    spark.createDataFrame([(1, value) for value in values], "x INT, p STRING").write.insertInto("t")
    assert {path.parent.parent for path in data_files(tmp_path)} == {tmp_path / "warehouse/t"}
    assert set(rows(spark, "TABLE t")) == {(1, value) for value in values}
    fails(lambda: spark.sql("INSERT INTO t SELECT 1, repeat('x', 300)"), "FILE_SYSTEM_FAILED", "too long")
    assert spark.table("t").count() == len(values)


def test_a_partition_column_may_start_like_a_hidden_file(spark, rows):
    spark.sql("CREATE TABLE t PARTITIONED BY (_p, `.q`) AS SELECT 1 AS x, 2 AS _p, 3 AS `.q`")
    assert rows(spark, "TABLE t") == [(1, 2, 3)]


def test_many_partitions_get_one_file_each_in_little_memory(new_session, tmp_path, monkeypatch, rows):
    monkeypatch.setattr(writer, "MAX_WAITING_BYTES", 100_000)
    monkeypatch.setattr(writer, "MAX_OPEN_FILES", 4)
    monkeypatch.setattr(writer, "ROW_GROUP_ROWS", 1000)
    spark = new_session({"sqlrdd.driver.maxRows": "1000000"})
    spark.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT id, string(id) AS s, id % 150 AS p FROM range(400000)")
    assert len(files := data_files(tmp_path)) == 150
    assert pq.ParquetFile(files[0]).read()["id"].to_pylist() == list(range(0, 400000, 150))
    assert rows(spark, "SELECT count(*) FROM t WHERE id % 150 = p AND s = string(id)") == [(400000,)]


def test_files_keep_to_their_limits_and_their_order(spark, tmp_path):
    spark.sql("SELECT id FROM range(250000) ORDER BY id DESC").write.save(tmp_path / "out", maxRecordsPerFile=30000)
    assert max(pq.read_metadata(file).num_rows for file in data_files(tmp_path)) == 30000
    assert spark.read.load(tmp_path / "out").toArrow()["id"].to_pylist() == list(range(249999, -1, -1))


def test_a_filtered_value_does_not_reach_the_file(spark, tmp_path):
    spark.sql("CREATE TABLE t AS SELECT if(id % 2 = 0, 'public', 'hidden') AS s FROM range(1000)")
    spark.sql("SELECT * FROM t WHERE s = 'public'").write.parquet(tmp_path / "out", compression="none")
    assert b"hidden" not in data_files(tmp_path / "out")[0].read_bytes()


@pytest.mark.parametrize(
    "storage", ["parquet", "orc", "csv OPTIONS (compression 'gzip')", "json OPTIONS (compression 'lz4')"]
)
def test_a_damaged_file_is_named(storage, spark, fails, tmp_path):
    spark.sql(f"CREATE TABLE t USING {storage} AS SELECT id FROM range(1000)")
    [file] = data_files(tmp_path)
    content = file.read_bytes()
    for damaged in content[: len(content) // 2], content[:10] + b"\xff" * (len(content) - 10):
        file.write_bytes(damaged)
        fails(lambda: spark.sql("INSERT OVERWRITE t SELECT id + 1 FROM t"), "FAILED_READ_FILE", file)
    assert data_files(tmp_path) == [file]


@pytest.mark.parametrize("format", ["parquet", "orc", "csv"])
def test_a_running_query_outlives_an_overwrite_but_not_a_deletion(format, spark, fails, tmp_path):
    spark.sql(f"CREATE TABLE t USING {format} AS SELECT 1 AS x")
    planned = spark.table("t").rdd
    spark.sql("INSERT OVERWRITE t SELECT 2")
    assert planned.collect() == [(1,)]
    planned, [file] = spark.table("t").rdd, data_files(tmp_path)
    file.unlink()
    fails(planned.collect, "FAILED_READ_FILE", file)


@pytest.mark.parametrize("format", ["parquet", "orc", "csv"])
def test_a_write_that_finds_no_room_names_its_file(format, spark, rows, fails, tmp_path):
    spark.sql(f"CREATE TABLE t USING {format} AS SELECT 'old' AS s")
    overwrite = "INSERT OVERWRITE t SELECT sha2(string(id), 256) FROM range(50000)"
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        fails(lambda: spark.sql(overwrite), "FILE_SYSTEM_FAILED", tmp_path / "warehouse/t", "File too large")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert rows(spark, "TABLE t") == [("old",)]


def test_expired_trash_is_purged_by_a_write_to_any_table(spark, rows, fails, tmp_path, monkeypatch):
    def after(days):
        monkeypatch.setattr(time, "time", lambda: began + days * 86400)

    began = time.time()
    for name in "kept", "dropped", "other":
        spark.sql(f"CREATE TABLE {name} AS SELECT 1 AS x")
    spark.sql("INSERT OVERWRITE kept SELECT 2")
    spark.sql("DROP TABLE dropped")
    after(5)
    spark.sql("RESTORE TABLE kept")
    spark.sql("INSERT OVERWRITE kept SELECT 3")
    after(8)
    spark.sql("INSERT INTO other SELECT 2")
    fails(lambda: spark.sql("RESTORE TABLE dropped"), "TABLE_OR_VIEW_NOT_FOUND")
    fails(lambda: spark.sql("RESTORE TABLE kept TO VERSION AS OF 1"), "VERSION_NOT_FOUND")
    spark.sql("RESTORE TABLE kept TO VERSION AS OF 3")
    assert rows(spark, "TABLE kept") == [(1,)]
    after(16)
    spark.sql("INSERT INTO other SELECT 3")
    assert not [*tmp_path.glob("warehouse/kept/_sqlrdd/shelf/*"), *tmp_path.glob("warehouse/_sqlrdd.dropped/*")]


def test_a_dead_writers_files_are_purged(spark, tmp_path):
    spark.sql("CREATE TABLE t (x INT)")
    (left := tmp_path / "warehouse/t/_sqlrdd/staging/dead").mkdir()
    os.utime(left, (0, 0))
    spark.sql("INSERT INTO t VALUES (1)")
    assert not left.exists()


def test_a_path_has_modes_and_a_history(spark, rows, fails, tmp_path):
    def write(values, **options):
        spark.sql(f"SELECT * FROM VALUES {values} t(x, p)").write.save(out, "orc", partitionBy="p", **options)
        return rows(spark.read.orc(out))

    out = tmp_path / "out"
    assert write("(1, 'a'), (2, 'b')") == write("(3, 'a')", mode="ignore") == [(1, "a"), (2, "b")]
    fails(lambda: write("(3, 'a')"), "PATH_ALREADY_EXISTS")
    assert write("(3, 'a')", mode="overwrite", partitionOverwriteMode="dynamic") == [(2, "b"), (3, "a")]
    assert write("(4, 'c')", mode="overwrite") == [(4, "c")]
    assert {path.name for path in out.iterdir()} == {"_SUCCESS", "_sqlrdd", "p=c"}
    spark.sql(f"RESTORE TABLE orc.`{out}`")
    assert write("(5, 'b')", mode="append") == [(2, "b"), (3, "a"), (5, "b")]
    assert rows(spark.read.orc(out / "p=a")) == [(3,)]
    assert rows(spark.read.orc(f"{out}/p={{a,z}}", basePath=out)) == [(3, "a")]
    assert rows(spark.read.orc(out, recursiveFileLookup=True, pathGlobFilter="*.orc")) == [(2,), (3,), (5,)]
    fails(lambda: spark.range(1).write.save(tmp_path, mode="overwrite"), "INVALID_LOCATION")


def test_no_rows_still_have_their_columns(spark, tmp_path):
    for format in "parquet", "orc", "csv":
        spark.sql("SELECT 'a' AS s WHERE false").write.save(tmp_path / format, format, header=True)
        assert spark.read.load(tmp_path / format, format, header=True).dtypes == [("s", "string")]


def test_options_are_checked(spark, fails, tmp_path):
    (path := tmp_path / "a.csv").write_text("1\n")
    fails(lambda: spark.read.csv(path, heder=True), "UNKNOWN_OPTION", "header")
    fails(lambda: spark.read.csv(path, mode="lenient"), "INVALID_OPTION_VALUE", "permissive")
    fails(lambda: spark.read.csv(path, ignoreCorruptFiles=True), "UNSUPPORTED_FEATURE")
    fails(lambda: spark.read.load(path, "avro"), "UNSUPPORTED_FEATURE")
    fails(lambda: spark.range(1).write.text(tmp_path / "out"), "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE")


def test_an_rdd_of_lines_is_read_like_a_file(spark, rows):
    assert rows(spark.read.json(spark.sparkContext.parallelize(['{"a": 1}', '{"a": 2}']))) == [(1,), (2,)]


def test_load_data_copies_local_files_and_moves_others(spark, rows, fails, tmp_path):
    (path := tmp_path / "a.txt").write_text("1\n")
    spark.sql("CREATE TABLE t (x INT) STORED AS TEXTFILE")
    spark.sql("CREATE TABLE p (x INT) STORED AS PARQUET")
    fails(lambda: spark.sql(f"LOAD DATA INPATH '{path}' INTO TABLE p"), "FAILED_READ_FILE", path)
    spark.sql(f"LOAD DATA LOCAL INPATH '{tmp_path}/*.txt' INTO TABLE t")
    spark.sql(f"LOAD DATA INPATH '{path}' INTO TABLE t")
    assert rows(spark, "TABLE t") == [(1,), (1,)] and not path.exists()


def test_analyze_corrects_the_optimizers_guess(spark):
    spark.sql("CREATE TABLE t USING csv OPTIONS (compression 'gzip') AS SELECT id % 7 AS k FROM range(50000)")
    spark.sql("ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS k")
    plan = spark.sql("EXPLAIN SELECT DISTINCT k FROM t").first()[0]
    assert "~50,000 rows" in plan and "~7 rows" in plan


@pytest.mark.parametrize("codec", ["none", "zlib", "snappy", "lz4", "zstd"])
def test_orc_has_timestamps_of_any_year(codec, spark, monkeypatch):
    monkeypatch.setattr(orc, "_STRIPE_BYTES", 20_000)
    time = "timestamp_micros((id - 2000) * bigint(3e13 + if(id < 2000, 0, 12345)))"
    times = f"SELECT id, if(id % 5 = 0, NULL, {time}) AS t FROM range(9000)"
    spark.sql(f"CREATE TABLE t USING orc OPTIONS (compression '{codec}') AS SELECT *, array(t) AS a FROM ({times})")
    assert spark.sql(f"SELECT *, array(t) FROM ({times}) EXCEPT ALL TABLE t").count() == 0
