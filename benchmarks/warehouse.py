"""Writing tables, against DuckDB and Spark; and finding one partition among 20,000.

python benchmarks/warehouse.py LINEITEM.parquet [--peers PYTHON] [--engines sqlrdd duckdb spark] [--runs 3]

PYTHON has duckdb and pyspark. Each engine has a process of its own and all the cores, and writes Snappy Parquet.
Every run reads a new copy of its input, so that nothing is served from an engine's cache.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COLUMNS = """l_orderkey BIGINT, l_partkey BIGINT, l_suppkey BIGINT, l_linenumber INT, l_quantity DECIMAL(15, 2),
    l_extendedprice DECIMAL(15, 2), l_discount DECIMAL(15, 2), l_tax DECIMAL(15, 2), l_returnflag STRING,
    l_linestatus STRING, l_shipdate DATE, l_commitdate DATE, l_receiptdate DATE, l_shipinstruct STRING,
    l_shipmode STRING, l_comment STRING"""
PARTITIONS = 20_000


def session(engine, folder):
    if engine == "spark":
        from pyspark.sql import SparkSession
    else:
        from sqlrdd.sql import SparkSession
    conf = {"spark.sql.warehouse.dir": f"{folder}/{engine}"}
    if engine == "spark":
        conf |= {"spark.ui.enabled": "false", "spark.log.level": "OFF", "spark.driver.memory": "4g"}
        conf |= {"spark.ui.showConsoleProgress": "false"}
    return SparkSession.builder.master("local[*]").config(map=conf).getOrCreate()


def jobs_of(engine, folder):
    """Each takes its input's path, and writes the folder `folder/engine/name`."""
    if engine == "duckdb":
        import duckdb

        types = dict(column.split() for column in COLUMNS.replace("15, 2", "15;2").split(","))
        columns = json.dumps(types).replace(";", ",").replace('"', "'")
        os.makedirs(f"{folder}/duckdb", exist_ok=True)
        return {
            "csv": lambda path: duckdb.sql(
                f"COPY (SELECT *, year(l_shipdate) AS year FROM read_csv('{path}', header = true, columns = {columns}))"
                f"TO '{folder}/duckdb/csv' (FORMAT parquet, PARTITION_BY (year))"
            ),
            "ctas": lambda path: duckdb.sql(
                f"COPY (FROM read_parquet('{path}')) TO '{folder}/duckdb/ctas' (FORMAT parquet, PER_THREAD_OUTPUT)"
            ),
        }
    spark = session(engine, folder)

    def create(name, clause, query):
        spark.sql(f"DROP TABLE IF EXISTS {name} PURGE")
        spark.sql(f"CREATE TABLE {name} USING parquet {clause} AS {query}")

    def from_csv(path):
        spark.sql(f"CREATE OR REPLACE TEMP VIEW source ({COLUMNS}) USING csv OPTIONS (path '{path}', header true)")
        create("csv", "PARTITIONED BY (year)", "SELECT *, year(l_shipdate) AS year FROM source")

    return {"csv": from_csv, "ctas": lambda path: create("ctas", "", f"SELECT * FROM parquet.`{path}`")}


def processor_seconds(pid):
    """Of a process and all its descendants."""
    process = Path(f"/proc/{pid}")
    ticks = sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:15]))
    children = [child for task in process.glob("task/*/children") for child in task.read_text().split()]
    return ticks / os.sysconf("SC_CLK_TCK") + sum(map(processor_seconds, children))


def measure(engine, folder, runs):
    import pyarrow.parquet as pq

    found = {}
    for name, job in jobs_of(engine, folder).items():
        source, output, times = (
            Path(folder, f"input.{'csv' if name == 'csv' else 'parquet'}"),
            Path(folder, engine, name),
            [],
        )
        for run in range(int(runs)):
            os.link(source, fresh := source.with_stem(f"{engine}-{run}"))
            shutil.rmtree(output, ignore_errors=True)
            began = time.perf_counter(), processor_seconds(os.getpid())
            job(fresh)
            times.append((time.perf_counter() - began[0], processor_seconds(os.getpid()) - began[1]))
        files = list(output.rglob("*.parquet"))
        rows, size = sum(pq.read_metadata(file).num_rows for file in files), sum(file.stat().st_size for file in files)
        found[name] = [*map(statistics.median, zip(*times, strict=True)), times[0][0], rows, len(files), size >> 20]
    print(json.dumps(found))


def one_partition(folder):
    spark, times = session("sqlrdd", folder), []
    for day in range(1000, PARTITIONS, 1000):
        began = time.perf_counter()
        [(count,)] = spark.sql(f"SELECT count(x) FROM daily WHERE day = date_add('1970-01-01', {day})").collect()
        times.append(1000 * (time.perf_counter() - began))
        assert count == 5
    print(f"One of {PARTITIONS:,} partitions: {statistics.median(times[1:]):.0f} ms, at most {max(times[1:]):.0f}")
    print(f"As a process's first query, with its imports: {times[0]:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lineitem")
    parser.add_argument("--peers", default=sys.executable)
    parser.add_argument("--engines", nargs="+", default=["sqlrdd", "duckdb", "spark"])
    parser.add_argument("--runs", default="3")
    given = parser.parse_args()
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(given.lineitem, f"{folder}/input.parquet")
        with session("sqlrdd", folder) as spark:
            query = f"SELECT /*+ COALESCE(1) */ * FROM parquet.`{folder}/input.parquet`"
            spark.sql(f"INSERT OVERWRITE DIRECTORY '{folder}/text' USING csv OPTIONS (header true) {query}")
            with open(f"{folder}/input.csv", "wb") as whole:
                for number, part in enumerate(sorted(Path(folder, "text").glob("*.csv"))):
                    with part.open("rb") as lines:
                        if number:
                            lines.readline()
                        shutil.copyfileobj(lines, whole)
            shutil.rmtree(f"{folder}/text")
            days = f"SELECT id AS x, date_add('1970-01-01', int(id % {PARTITIONS})) AS day FROM range({5 * PARTITIONS})"
            spark.sql(f"CREATE TABLE daily PARTITIONED BY (day) AS {days}")
        results = {}
        for engine in given.engines:
            line = [
                sys.executable if engine == "sqlrdd" else given.peers,
                __file__,
                "measure",
                engine,
                folder,
                given.runs,
            ]
            results[engine] = json.loads(subprocess.check_output(line, cwd=folder).splitlines()[-1])
        print("job   engine   seconds  processor  first run       rows  files   MB  sqlrdd's time over its")
        for job in ("csv", "ctas"):
            for engine, jobs in results.items():
                wall, cpu, first, rows, files, size = jobs[job]
                ratio = results[given.engines[0]][job][0] / wall
                print(f"{job:5} {engine:7} {wall:8.2f}{cpu:11.2f}{first:11.2f}{rows:11}{files:7}{size:5}{ratio:6.2f}")
        subprocess.run([sys.executable, __file__, "one_partition", folder], check=True)


if __name__ == "__main__":
    if step := {"measure": measure, "one_partition": one_partition}.get(sys.argv[1] if sys.argv[1:] else ""):
        step(*sys.argv[2:])
    else:
        main()
