"""TPC-H on two Ray nodes, with its tables on S3 and its catalog in PostgreSQL. SQLRDD_FULL=1 runs scale 1."""

import functools
import os
import subprocess
import sys
import threading
import time
from operator import add
from types import SimpleNamespace

import pytest
from cluster.postgres_server import running_postgres
from cluster.s3_server import BUCKET, Bucket, s3_server  # noqa: F401

from benchmarks.parts.queries import statements, tpc_queries
from sqlrdd import SparkContext, SparkListener
from sqlrdd.sql import SparkSession

SCALE = 1 if os.environ.get("SQLRDD_FULL") else 0.02
QUERIES = [f"q{number}" for number in range(1, 23)]
EVERY_STAGE_SHUFFLES = {} if SCALE == 1 else {"sqlrdd.driver.maxRows": "1000"}


@functools.cache
def texts():
    return tpc_queries(SimpleNamespace(sail=os.environ.get("SQLRDD_PEERS", sys.executable)), "tpch")


def answer(spark, query):
    """Rows that tie in a query's order may come either way."""
    return sorted((row for part in statements(texts()[query].spark) for row in spark.sql(part).collect()), key=repr)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tpch")
    subprocess.run(["tpcgen-cli", "tpch", "parquet", "-s", str(SCALE), "-o", folder], check=True)
    return sorted(folder.glob("*.parquet"))


@pytest.fixture(scope="module")
def expected(files, tmp_path_factory):
    """The answers on one machine, from local files."""
    if SparkContext._active_spark_context:
        SparkContext._active_spark_context.stop()
    with SparkContext("local[2]") as sc:
        spark = SparkSession(sc, {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))})
        for path in files:
            spark.read.parquet(str(path)).createTempView(path.stem)
        return {query: answer(spark, query) for query in QUERIES}


@pytest.fixture(scope="module")
def conf(s3_server):  # noqa: F811
    with running_postgres() as url:
        yield s3_server.conf | {"sqlrdd.metastore": url, "spark.sql.warehouse.dir": f"s3a://{BUCKET}/everything"}


@pytest.fixture(scope="module")
def spark(expected, files, conf, on_ray):
    sc = on_ray(conf | EVERY_STAGE_SHUFFLES)
    loader = SparkSession(sc)
    for path in files:
        loader.read.parquet(str(path)).write.saveAsTable(path.stem)
        path.unlink()
    yield SparkSession(sc)
    sc.stop()


class NodeKiller(SparkListener):
    """Kills a node once both have written to a shuffle, so that some of its blocks are lost before they are read."""

    def __init__(self, cluster):
        self._cluster, self._writers, self.killed = cluster, set(), threading.Event()

    def onTaskEnd(self, task):
        if task.metrics.shuffleRecordsWritten and not self.killed.is_set():
            self._writers.add(task.executorId)
            if len(self._writers) == 2:
                self._cluster.kill_worker(next(iter(self._cluster.workers)))
                self.killed.set()


def test_all_22_queries_agree_with_one_machine(spark, expected, s3_server):  # noqa: F811
    assert any(name.endswith(".parquet") for name in Bucket(s3_server, "everything").names("lineitem/"))
    assert [query for query in QUERIES if answer(spark, query) != expected[query]] == []


def test_they_and_an_rdd_job_still_do_when_a_node_is_killed(spark, expected, ray_cluster):
    sc, killer = spark.sparkContext, NodeKiller(ray_cluster)
    quantities = spark.table("partsupp").rdd.map(lambda row: (row.ps_suppkey % 50, row.ps_availqty))
    wanted = dict(spark.sql("SELECT ps_suppkey % 50, sum(ps_availqty) FROM partsupp GROUP BY 1").collect())
    try:
        sc.addSparkListener(killer)
        assert answer(spark, "q9") == expected["q9"]
        assert killer.killed.is_set()
        assert [query for query in QUERIES if answer(spark, query) != expected[query]] == []
    finally:
        if killer.killed.is_set():
            ray_cluster.add_worker()
    while len(sc.statusTracker().getExecutorInfos()) < 2:
        time.sleep(0.1)
    try:
        sc.addSparkListener(killer := NodeKiller(ray_cluster))
        assert quantities.repartition(8).reduceByKey(add).collectAsMap() == wanted
        assert killer.killed.is_set()
    finally:
        if killer.killed.is_set():
            ray_cluster.add_worker()


def test_a_job_in_the_cluster_writes_a_table_after_its_submitter_has_gone(spark, conf, ray_cluster, command, tmp_path):
    spark.sparkContext.stop()
    (tmp_path / "job.sql").write_text("CREATE TABLE flags AS SELECT DISTINCT l_returnflag FROM lineitem")
    (tmp_path / "job.conf").write_text("\n".join(f"{key}={value}" for key, value in conf.items()))
    master = "--master", f"ray://{ray_cluster.address}"
    submitted = command(*master, "--deploy-mode", "cluster", "--properties-file", "job.conf", "-f", "job.sql")
    followed = command("submit", *master, "--logs", submitted.stdout.strip(), "--wait")
    assert followed.returncode == 0, followed.stdout + followed.stderr
    assert conf["spark.hadoop.fs.s3a.secret.key"] not in followed.stdout
    assert command("--properties-file", "job.conf", "-e", "SELECT * FROM flags ORDER BY 1").stdout == "A\nN\nR\n"
