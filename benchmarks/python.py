"""The Python API on sqlrdd and on PySpark, both as local[2], from the same code.

    python benchmarks/python.py PYTHON_WITH_PYSPARK [--runs 3] [--rows 1000000]

Each engine has a process of its own, and they take turns. A job is run once to warm up, and then its best wall time
and its best CPU time count. CPU time is that of the driver and all its descendants, the JVM included. The suite of unit
tests instead starts a new process each time, and that start is part of its time. Both Pythons need pandas.
"""

import argparse
import datetime
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import cache

from rdd import cpu_seconds, measure

UNIT_TESTS = 200
COLUMNS = "id", "CAST(id AS DOUBLE) / 8 AS amount", "concat('customer ', id % 50000) AS name"
DAY = "date_add(DATE'2020-01-01', CAST(id % 1000 AS INT)) AS day"


class Jobs:
    """Each gives something small, by which the engines are checked against each other."""

    def __init__(self, engine, rows):
        sql = importlib.import_module(f"{engine}.sql")
        self.F, self.Window, self.rows = importlib.import_module(f"{engine}.sql.functions"), sql.Window, rows
        builder = sql.SparkSession.builder.master("local[2]").config("spark.sql.shuffle.partitions", "2")
        self.spark = builder.config(
            map={"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False}
        ).getOrCreate()
        self.spark.sparkContext.setLogLevel("ERROR")

    def table(self):
        return self.spark.range(0, self.rows, 1, 2).selectExpr(*COLUMNS, DAY)

    def python_udf(self):
        label = self.F.udf(lambda name, amount: f"{name.upper()}:{int(amount)}", "string")
        return self.table().select(self.F.sum(self.F.length(label("name", "amount")))).first()[0]

    def pandas_udf(self):
        score = self.F.pandas_udf(lambda name, amount: name.str.len() + amount * 2, "double")
        return self.table().select(self.F.sum(score("name", "amount"))).first()[0]

    def apply_in_pandas(self):
        def centered(group):
            return group.assign(amount=(group.amount - group.amount.min()))[["id", "amount"]]

        groups = self.table().groupBy("day").applyInPandas(centered, "id long, amount double")
        return groups.select(self.F.sum("amount")).first()[0]

    def create_from_rows(self):
        frame = self.spark.createDataFrame(python_rows(self.rows), ["id", "amount", "name", "day"])
        return str(frame.selectExpr("sum(id)", "sum(amount)", "max(name)", "max(day)").first())

    def create_from_pandas(self):
        frame = self.spark.createDataFrame(pandas_rows(self.rows))
        return str(frame.selectExpr("sum(id)", "sum(amount)", "max(name)").first())

    def collect(self):
        rows = self.table().collect()
        return len(rows), str(rows[-1])

    def to_pandas(self):
        frame = self.table().toPandas()
        return len(frame), str(frame.iloc[-1].tolist())

    def query_by_frames(self):
        F = self.F
        large = self.spark.range(0, 20 * self.rows, 1, 2).where(F.col("id") % 3 > 0)
        return large.groupBy((F.col("id") % 10).alias("k")).agg(F.sum("id")).orderBy("k").collect()

    def query_by_sql(self):
        large = f"range(0, {20 * self.rows}, 1, 2) WHERE id % 3 > 0"
        return self.spark.sql(f"SELECT id % 10 AS k, sum(id) FROM {large} GROUP BY 1 ORDER BY k").collect()

    def unit_tests(self):
        """Each makes its input and its expected result, as the tests of a job do."""
        F, create = self.F, self.spark.createDataFrame
        for n in range(UNIT_TESTS):
            sales = create([("a", n, 1.5), ("b", n + 1, None), ("a", n + 2, 4.0)], "shop string, n int, price double")
            match n % 5:
                case 0:
                    actual = sales.where(F.col("n") > n).select(F.upper("shop").alias("shop"))
                    expected = create([("B",), ("A",)], "shop string")
                case 1:
                    actual = sales.groupBy("shop").agg(F.sum("n").alias("total"))
                    expected = create([("a", 2 * n + 2), ("b", n + 1)], "shop string, total long")
                case 2:
                    actual = sales.join(create([("a", "north")], "shop string, region string"), "shop").select(
                        "n", "region"
                    )
                    expected = create([(n, "north"), (n + 2, "north")], "n int, region string")
                case 3:
                    place = F.row_number().over(self.Window.partitionBy("shop").orderBy(F.desc("n")))
                    actual = sales.select("n", place.alias("place"))
                    expected = create([(n, 2), (n + 1, 1), (n + 2, 1)], "n int, place int")
                case _:
                    actual = sales.fillna(0.0).select(F.when(F.col("price") > 2, "high").otherwise("low").alias("band"))
                    expected = create([("low",), ("low",), ("high",)], "band string")
            # Not `assertDataFrameEqual`: PySpark's fails to import beside pandas 3.1.
            assert (actual.dtypes, sorted(actual.collect())) == (expected.dtypes, sorted(expected.collect()))
        return UNIT_TESTS


JOBS = [name for name in vars(Jobs) if not name.startswith("_") and name != "table"]


@cache
def python_rows(count):
    first = datetime.date(2020, 1, 1)
    return [(n, n / 8, f"customer {n % 50000}", first + datetime.timedelta(n % 1000)) for n in range(count)]


@cache
def pandas_rows(count):
    import pandas

    return pandas.DataFrame([row[:3] for row in python_rows(count)], columns=["id", "amount", "name"])


def serve(engine, rows):
    """Runs the job that each line of input names, and answers with its time and result."""
    jobs = Jobs(engine, rows)
    for line in sys.stdin:
        began = time.perf_counter()
        result = getattr(jobs, line.strip())()
        print(json.dumps([time.perf_counter() - began, result]), flush=True)
    jobs.spark.stop()


def compare(pythons, folder, arguments):
    def start(engine):
        command = [pythons[engine], os.path.abspath(__file__), engine, "--serve", "--rows", str(arguments.rows)]
        environment = {**os.environ, "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": pythons[engine]}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(command, **pipes, text=True, env=environment, cwd=folder)

    def from_the_start(engine, job):
        began = time.perf_counter()
        with start(engine) as process:
            result = measure(process, job)[2]
            return time.perf_counter() - began, cpu_seconds(process.pid), result

    def report(job, rounds):
        if any(our[2] != their[2] for our, their in rounds):
            sys.exit(f"The engines disagree on {job}: {rounds}")
        cells = []
        for clock in range(2):
            our, their = (min(each[side][clock] for each in rounds) for side in range(2))
            cells += [f"{our:.2f}", f"{their:.2f}", f"{their / max(our, 0.01):.1f}"]
        print(f"| {job} | {' | '.join(cells)} |", flush=True)

    print("| Job | sqlrdd, s | PySpark, s | Ratio | sqlrdd, CPU s | PySpark, CPU s | Ratio |")
    print("|---" * 7 + "|")
    jobs = arguments.only or JOBS
    if warm := [job for job in jobs if job != "unit_tests"]:
        with start("sqlrdd") as ours, start("pyspark") as theirs:
            for job in warm:
                report(job, [(measure(ours, job), measure(theirs, job)) for _ in range(1 + arguments.runs)][1:])
    if "unit_tests" in jobs:
        report(
            "unit_tests", [[from_the_start(engine, "unit_tests") for engine in pythons] for _ in range(arguments.runs)]
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", help="a Python that has pyspark")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", action="append", choices=JOBS)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.serve:
        serve(given.peer, given.rows)
    else:
        with tempfile.TemporaryDirectory() as empty:
            compare({"sqlrdd": sys.executable, "pyspark": given.peer}, empty, given)
