"""Paths, tables and RDDs on S3."""
# ruff: noqa: F401, F811

import gzip
import io
import logging
import random
import traceback
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from boto3.s3.transfer import TransferConfig
from botocore.client import BaseClient
from botocore.exceptions import ClientError
from cluster.s3_server import bucket, s3_server
from pyarrow import fs
from sql.test_files import HERE, check
from sqltest import read_cases
from warehouse.conftest import fails

from sqlrdd.errors import PySparkException
from sqlrdd.storage import arrow, filesystem, leases, s3
from sqlrdd.warehouse.parquet import footer
from sqlrdd.warehouse.snapshots import opened

ROWS = "SELECT id, concat('a b+', id % 3) AS p FROM range(100)"


@pytest.fixture
def spark(new_session, bucket, tmp_path):
    places = {"spark.sql.warehouse.dir": f"{bucket.url}/w", "sqlrdd.metastore": str(tmp_path / "metastore.db")}
    return new_session(bucket.s3.conf | places)


@pytest.fixture
def requests(monkeypatch):
    """Those that the driver has made, as (operation, arguments)."""
    call, made = BaseClient._make_api_call, []
    monkeypatch.setattr(
        BaseClient, "_make_api_call", lambda client, *request: made.append(request) or call(client, *request)
    )
    return made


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


@pytest.mark.parametrize("name", ["basics", "history", "partitions"])
def test_statements_answer_as_on_local_files(name, spark):
    for case in read_cases(HERE / f"tables/{name}.test"):
        if "(other INT)" not in case.sql and "newer" not in case.sql:  # On S3, that would end the history.
            check(spark, case)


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
    assert all(key.endswith((".json", ".lease")) for key in bucket.names())


@pytest.mark.parametrize("codec", [None, "GzipCodec", "BZip2Codec", "DefaultCodec", "ZStandardCodec"])
def test_lines_of_an_rdd_read_back(codec, spark, bucket):
    context, lines = spark.sparkContext, [f"line {number}" for number in range(30_000)]
    context.parallelize(lines, 2).saveAsTextFile(f"{bucket.url}/out", codec)
    assert context.textFile(f"{bucket.url}/out", 5).collect() == lines
    assert [key.partition(".")[0] for key in bucket.names()] == ["out/_SUCCESS", "out/part-00000", "out/part-00001"]


def test_other_files_of_rdds_read_back(spark, bucket, fails):
    context, url, pairs = spark.sparkContext, bucket.url, [(number, str(number)) for number in range(20_000)]
    context.parallelize(pairs, 2).saveAsSequenceFile(f"{url}/pairs")
    context.parallelize(pairs, 2).saveAsPickleFile(f"{url}/pickles")
    assert context.sequenceFile(f"{url}/pairs", minSplits=5).collect() == pairs
    assert context.pickleFile(f"{url}/pickles").collect() == pairs
    bucket.put("in/a", b"abcd")
    bucket.put("in/empty", b"")
    assert context.wholeTextFiles(f"{url}/in").collect() == [(f"{url}/in/a", "abcd"), (f"{url}/in/empty", "")]
    assert context.binaryRecords(f"{url}/in/a", 2).collect() == [b"ab", b"cd"]
    assert context.textFile(f"{url}/in/*,{url}/in/a").collect() == ["abcd", "abcd"]
    context.setCheckpointDir(f"{url}/checkpoints")
    (kept := context.parallelize(pairs, 2)).checkpoint()
    assert kept.count() == len(pairs) and kept.getCheckpointFile().startswith(url) and kept.collect() == pairs
    context.setCheckpointDir(context.scratch_folder)
    fails(lambda: kept.saveAsTextFile(f"{url}/in"), "PATH_ALREADY_EXISTS")
    fails(lambda: context.textFile(f"{url}/none").count(), "PATH_NOT_FOUND")


def test_a_save_that_was_cut_short_is_not_read_and_can_be_repeated(spark, bucket, fails, monkeypatch):
    context, path, move = spark.sparkContext, f"{bucket.url}/out", filesystem.move_files
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):

        def interrupted(moves):
            move(moves[1:])
            raise KeyboardInterrupt

        patch.setattr(filesystem, "move_files", interrupted)
        context.parallelize("abc", 3).saveAsTextFile(path)
    fails(lambda: context.textFile(f"{path}/part-*").count(), "INCOMPLETE_OUTPUT", path)
    fails(lambda: spark.read.text(path), "INCOMPLETE_OUTPUT", path)
    context.parallelize("z", 1).saveAsTextFile(path)
    assert context.textFile(path).collect() == ["z"]


def test_requests_are_few(spark, bucket, requests):
    spark.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id % 12 AS p FROM range(1200)")
    made = Counter(operation for operation, _ in requests)
    assert made["CopyObject"] == 12 and not made["HeadObject"]
    requests.clear()
    assert rows(spark.sql("SELECT sum(id) FROM t")) == [(719_400,)]
    data = [arguments for _, arguments in requests if arguments.get("Key", "").endswith(".parquet")]
    assert len(data) == 2 * 12 and all("Range" in arguments for arguments in data)  # The footer, and the column.
    assert Counter(operation for operation, _ in requests)["ListObjectsV2"] == 1
    assert len(requests) - len(data) <= 5


def test_a_column_is_read_without_the_others(spark, bucket, requests):
    spark.sql("SELECT id, rand(1) AS wide FROM range(0, 100000, 1, 1)").write.parquet(f"{bucket.url}/out")
    requests.clear()
    assert rows(spark.sql(f"SELECT count(DISTINCT id) FROM parquet.`{bucket.url}/out`")) == [(100_000,)]
    ranges = [arguments["Range"][6:].split("-") for _, arguments in requests if "Range" in arguments]
    assert 0 < sum(int(last) - int(first) for first, last in ranges) < 800_000


def test_a_listing_of_many_pages_is_whole(spark, bucket, monkeypatch):
    spark.sql(f"CREATE TABLE t (x INT, P STRING, q INT) USING csv PARTITIONED BY (P, q) LOCATION '{bucket.url}/a'")
    spark.sql(f"CREATE TABLE u (x INT, p STRING) USING csv PARTITIONED BY (p) LOCATION '{bucket.url}/b'")
    for _ in range(3):
        spark.sql("INSERT OVERWRITE t SELECT id, 'é%/+ x', id FROM range(5)")
        spark.sql("INSERT OVERWRITE u SELECT id, concat('é%/+ ', id) FROM range(5)")
    call = BaseClient._make_api_call

    def in_small_pages(client, operation, arguments):
        return call(client, operation, {**arguments, "MaxKeys": 2} if operation == "ListObjectsV2" else arguments)

    monkeypatch.setattr(BaseClient, "_make_api_call", in_small_pages)
    assert rows(spark.table("t")) == [(x, "é%/+ x", x) for x in range(5)]
    assert rows(spark.table("u")) == [(x, f"é%/+ {x}") for x in range(5)]
    assert spark.read.csv(f"{bucket.url}/b").count() == 5


def parquet_of(value):
    pq.write_table(pa.table({"x": [value]}), file := io.BytesIO())
    return file.getvalue()


def test_files_of_other_programs_are_read_anew_and_restored(spark, bucket):
    bucket.put("t/", b"")
    bucket.put("t.other", b"x")
    bucket.put("t/data.parquet", parquet_of(1))
    spark.sql(f"CREATE TABLE t USING parquet LOCATION '{bucket.url}/t'")
    assert rows(spark.table("t")) == [(1,)]
    bucket.put("t/data.parquet", parquet_of(2))  # Of the same size, and perhaps in the same second.
    assert rows(spark.table("t")) == [(2,)]
    for _ in range(2):
        spark.sql("INSERT OVERWRITE t VALUES (3)")
        assert rows(spark.table("t")) == [(3,)]
        spark.sql("RESTORE TABLE t")
        assert rows(spark.table("t")) == [(2,)]


def test_files_are_loaded_from_here_and_from_there(spark, bucket, tmp_path):
    (tmp_path / "here.txt").write_text("1\n")
    bucket.put("in/there.gz", gzip.compress(b"2\n"))
    spark.sql("CREATE TABLE t (x INT) STORED AS TEXTFILE")
    spark.sql(f"LOAD DATA LOCAL INPATH '{tmp_path}/here.txt' INTO TABLE t")
    spark.sql(f"LOAD DATA INPATH '{bucket.url}/in' INTO TABLE t")
    assert rows(spark.table("t")) == [(1,), (2,)] and not bucket.names("in")


def test_a_renamed_table_keeps_its_folder_to_itself(spark):
    for day in range(3):
        spark.sql("CREATE TABLE next (x INT)")
        spark.sql(f"INSERT INTO next SELECT {day} WHERE {day} > 0")
        spark.sql(f"ALTER TABLE next RENAME TO day{day}")
    assert [rows(spark.table(f"day{day}")) for day in range(3)] == [[], [(1,)], [(2,)]]


def test_what_a_dead_writer_staged_is_deleted(spark, bucket, monkeypatch):
    spark.sql("CREATE TABLE t (x INT)")
    for name in ("part.staged", "_sqlrdd.lease"):
        bucket.put(f"w/t/_sqlrdd/staging/{'1' * 32}/{name}", b"x")
    spark.sql("INSERT INTO t VALUES (1)")
    assert bucket.names("w/t/_sqlrdd/staging")
    monkeypatch.setattr(leases, "ABANDONED_SECONDS", -5)
    spark.sql("INSERT INTO t VALUES (1)")
    assert not bucket.names("w/t/_sqlrdd/staging")


def test_keys_in_the_drivers_environment_reach_executors(new_session, bucket, monkeypatch):
    options = {key.removeprefix("spark.hadoop.fs.s3a."): value for key, value in bucket.s3.conf.items()}
    spark = new_session()
    assert spark.sparkContext.parallelize([1, 2], 2).sum() == 3  # They have started without the variables.
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", options["access.key"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", options["secret.key"])
    spark.conf.set("fs.s3a.bucket.lake.endpoint", options["endpoint"])
    bucket.put("a.txt", b"1\n2\n")
    assert spark.sparkContext.textFile(f"{bucket.url}/a.txt").map(int).sum() == 3


@pytest.mark.parametrize(
    ("option", "words"),
    [("secret.key", "secret key is wrong"), ("access.key", "does not know"), ("session.token", "s3://lake")],
)
def test_a_wrong_key_is_named_but_not_shown(option, words, new_session, bucket, caplog):
    caplog.set_level(logging.DEBUG)
    spark = new_session(conf := bucket.s3.conf | {f"spark.hadoop.fs.s3a.{option}": f"wrong{len(option)}hidden"})
    with pytest.raises(PySparkException, match=words) as raised:
        spark.read.text(f"{bucket.url}/a").count()
    shown = "".join(traceback.format_exception(raised.value)) + caplog.text
    assert not [key for key, value in conf.items() if key.endswith(("key", "token")) and value in shown]


def test_what_cannot_work_says_why(new_session, spark, bucket, fails, free_port):
    fails(lambda: spark.read.csv("s3://no-such-bucket/a"), "FILE_SYSTEM_FAILED", "no such bucket")
    fails(lambda: spark.read.csv(f"{bucket.url}/none"), "PATH_NOT_FOUND", bucket.url)
    fails(lambda: spark.read.csv("s3a://id:se/cret@lake/a"), "INVALID_LOCATION", "cannot hold keys")
    fails(lambda: spark.read.csv("s3:///a"), "INVALID_LOCATION", "no bucket")
    fails(lambda: spark.range(1).write.csv(bucket.url, mode="overwrite"), "INVALID_LOCATION", "holds the warehouse")
    fails(lambda: spark.sql("SET spark.hadoop.fs.s3a.acl.default=PublicRead"), "UNSUPPORTED_SETTING", "acl.default")
    fails(lambda: spark.sql("SET fs.s3a.encryption.algorithm=CSE-KMS"), "INVALID_CONF_VALUE", "SSE-KMS")
    fails(lambda: new_session({"spark.sql.warehouse.dir": bucket.url}), "METASTORE_REQUIRED", "postgresql://")
    keyless = {key: value for key, value in bucket.s3.conf.items() if not key.endswith("key")}
    fails(lambda: new_session(keyless).read.csv(bucket.url), "FILE_SYSTEM_FAILED", "no keys")
    anonymous = keyless | {
        "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider"
    }
    fails(lambda: new_session(anonymous).read.csv(bucket.url), "FILE_SYSTEM_FAILED", "denied")
    nowhere = bucket.s3.conf | {"fs.s3a.endpoint": f"http://127.0.0.1:{free_port()}", "fs.s3a.attempts.maximum": "1"}
    fails(lambda: new_session(nowhere).read.csv(bucket.url), "FILE_SYSTEM_FAILED", "Could not connect")


def test_a_file_system_of_arrows_holds_a_table(new_session, tmp_path, monkeypatch):
    """Arrow's local one stands in for HDFS. Tasks as small as these run in the driver."""
    files = arrow.ArrowFiles(fs.LocalFileSystem(), str(tmp_path / "there"))
    monkeypatch.setattr(arrow, "arrow_files", lambda root: files)
    places = {"spark.sql.warehouse.dir": "hdfs://127.0.0.1:9/w", "sqlrdd.metastore": str(tmp_path / "metastore.db")}
    spark = new_session(places)
    spark.sql(f"CREATE TABLE t PARTITIONED BY (p) AS {ROWS}")
    spark.sql("TRUNCATE TABLE t")
    spark.sql("RESTORE TABLE t")
    spark.sql("DROP TABLE t")
    assert not [*tmp_path.glob("there/w/t/p=*/*")]
    spark.sql("RESTORE TABLE t")
    assert rows(spark.table("t")) == rows(spark.sql(ROWS))
    assert len([*tmp_path.glob("there/w/t/p=*/*.parquet")]) == 3


def test_a_listed_file_is_read_after_an_overwrite_but_not_after_a_change(spark, bucket, fails):
    bucket.put("t/data.parquet", parquet_of(1))
    spark.sql(f"CREATE TABLE t (x BIGINT) USING parquet LOCATION '{bucket.url}/t'")
    table = spark._engine.names.table(("t",))
    [changed] = table.files({"": ()})
    bucket.put("t/data.parquet", parquet_of(2))
    [removed] = table.files({"": ()})
    spark.sql("INSERT OVERWRITE t VALUES (3)")
    assert pq.read_table(opened(removed))["x"].to_pylist() == [2]
    fails(lambda: footer(changed), "FAILED_READ_FILE", "removed or rewritten")


def test_a_large_file_is_sent_and_copied_in_parts(new_session, bucket, requests, monkeypatch):
    monkeypatch.setattr(s3, "_TRANSFER", TransferConfig(5 << 20, multipart_chunksize=5 << 20, use_threads=False))
    call, data = BaseClient._make_api_call, random.Random(1).randbytes(11 << 20)

    def refusing_to_copy(client, operation, arguments):
        if operation == "CopyObject":
            raise ClientError({"Error": {"Code": "InvalidRequest"}, "ResponseMetadata": {"HTTPStatusCode": 400}}, "")
        return call(client, operation, arguments)

    monkeypatch.setattr(BaseClient, "_make_api_call", refusing_to_copy)
    new_session(bucket.s3.conf)
    with filesystem.writer(f"{bucket.url}/a") as file:
        file.write(data)
    filesystem.move_files([(f"{bucket.url}/a", f"{bucket.url}/b")])
    made = Counter(operation for operation, _ in requests)
    assert made["UploadPart"] == made["UploadPartCopy"] == 3
    assert bucket.names() == ["b"] and bucket.get("b") == data


def test_every_new_object_is_encrypted_if_asked(spark, monkeypatch):
    call, asked = BaseClient._make_api_call, set()

    def noting(client, operation, arguments):
        """This server has no key service."""
        plain = {
            name: value for name, value in arguments.items() if name not in ("ServerSideEncryption", "SSEKMSKeyId")
        }
        if operation in ("PutObject", "CopyObject"):
            asked.add((arguments.get("ServerSideEncryption"), arguments.get("SSEKMSKeyId")))
        return call(client, operation, plain)

    monkeypatch.setattr(BaseClient, "_make_api_call", noting)
    spark.conf.set("fs.s3a.server-side-encryption-algorithm", "SSE-KMS")
    spark.conf.set("fs.s3a.encryption.key", "alias/lake")
    spark.sql("CREATE TABLE t AS SELECT 1 AS x")
    assert asked == {("aws:kms", "alias/lake")}


def test_lines_to_parse_are_kept_where_a_cluster_finds_them(spark, bucket, monkeypatch):
    lines = spark.sparkContext.parallelize(['{"x": 1}'])
    with monkeypatch.context() as patch:
        patch.setattr(spark.sparkContext, "on_cluster", True)
        frame = spark.read.json(lines)
    assert rows(frame) == [(1,)]
    assert len(bucket.names("w/_sqlrdd.scratch/")) == 1


def test_keys_that_may_list_only_one_folder_read_it(spark, bucket, monkeypatch):
    call = BaseClient._make_api_call

    def restricted(client, operation, arguments):
        if operation == "ListObjectsV2" and not arguments["Prefix"].startswith(f"{bucket.prefix}/mine/"):
            raise ClientError({"Error": {"Code": "AccessDenied"}, "ResponseMetadata": {"HTTPStatusCode": 403}}, "")
        return call(client, operation, arguments)

    bucket.put("mine/a.txt", b"mine")
    bucket.put("public.txt", b"public")
    monkeypatch.setattr(BaseClient, "_make_api_call", restricted)
    paths = [f"{bucket.url}/mine", f"{bucket.url}/public.txt"]
    assert rows(spark.read.text(paths)) == [("mine",), ("public",)]
    assert spark.sparkContext.textFile(",".join(paths)).collect() == ["mine", "public"]
