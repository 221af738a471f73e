"""What a query costs before it touches data: start-up, planning, and each stage.

python benchmarks/fixed_costs.py TPCH_FOLDER QUERY_FOLDER
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from sqlrdd.engine.scripts import split_statements
from sqlrdd.operators.planner import Planner
from sqlrdd.sql import SparkSession

SMALL_QUERY = """SELECT name, sum(id) FROM range(1000) JOIN VALUES (0, 'even'), (1, 'odd') t(k, name) ON id % 2 = k
                 GROUP BY name"""


def median_ms(action, runs):
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times)


def start_up():
    def run(cache):
        line = [sys.executable, "-m", "sqlrdd", "-S", "-e", SMALL_QUERY]
        subprocess.run(line, env={**os.environ, "XDG_CACHE_HOME": cache}, check=True, capture_output=True)

    with tempfile.TemporaryDirectory() as cache:
        print(f"sqlrdd -e, no kernel cached: {median_ms(lambda: run(tempfile.mkdtemp(dir=cache)), 5):.0f} ms")
        print(f"sqlrdd -e, kernels cached: {median_ms(lambda: run(cache), 5):.0f} ms")


def planned(spark, sql):
    return Planner(spark._engine.query(spark.sql(sql)._plan)._optimized).operators()


def planning(spark, data, queries):
    for table in Path(data).glob("*.parquet"):
        spark.read.parquet(table).createOrReplaceTempView(table.stem)
    times = {}
    for path in sorted(Path(queries).glob("*.sql")):
        for sql in (statement.text for statement in split_statements(path.read_text())):
            if spark.sql(sql).columns:
                times[path.stem] = median_ms(partial(planned, spark, sql), 9)
    slowest = max(times, key=times.get)
    print(f"planning: median {statistics.median(times.values()):.1f} ms, most {times[slowest]:.1f} ms ({slowest})")


def stage_cost(spark):
    """From queries that differ only in how many shuffles a hundred rows go through."""

    def timed(shuffles):
        sql = "SELECT id FROM range(0, 100, 1, 2)"
        for _ in range(shuffles):
            sql = f"SELECT id + 1 AS id FROM ({sql}) GROUP BY id + 1"
        return median_ms(spark.sql(sql).toArrow, 31)

    spark.conf.set("sqlrdd.driver.maxRows", 0)
    print(f"one more shuffle stage with its GROUP BY, on the executors: {(timed(11) - timed(1)) / 10:.2f} ms")
    nothing = spark.sparkContext.parallelize([], 2)
    print(f"an empty stage of two tasks: {median_ms(nothing.collect, 501):.2f} ms")


if __name__ == "__main__":
    start_up()
    with SparkSession.builder.getOrCreate() as session:
        planning(session, *sys.argv[1:])
        stage_cost(session)
