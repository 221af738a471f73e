"""Kills real executors with SIGKILL while SQL and RDD jobs run, and checks every answer against plain Python.

    python tests/core/chaos.py 100

Only a kill that ends a running task counts. Some kills also delete a shuffle file, so that lineage has work to do.
"""

import faulthandler
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from operator import add
from pathlib import Path

from sqlrdd import SparkConf, SparkContext, SparkListener
from sqlrdd.sql import SparkSession

ROWS = 60_000
HANG_SECONDS = 120


def word_count(spark, folder):
    counts = spark.sparkContext.range(ROWS, numSlices=5).map(lambda n: (f"w{n * n % 997}", 1)).reduceByKey(add)
    return dict(counts.collect()), Counter(f"w{n * n % 997}" for n in range(ROWS))


def cached_join_and_sort(spark, folder):
    left = spark.sparkContext.range(ROWS, numSlices=4).map(lambda n: (n * 7919 % ROWS, n)).cache()
    joined = left.join(left.filter(lambda pair: pair[0] % 3 == 0).mapValues(str), 3).sortByKey()
    return joined.collect(), sorted((n * 7919 % ROWS, (n, str(n))) for n in range(ROWS) if n * 7919 % 3 == 0)


def random_routing(spark, folder):
    """Every run of the first stage deals its rows differently."""
    dealt = spark.sparkContext.range(ROWS, numSlices=4).keyBy(lambda _: random.random()).partitionBy(4)
    return sorted(dealt.values().repartition(3).collect()), list(range(ROWS))


def accumulate_and_save(spark, folder):
    context, path = spark.sparkContext, Path(tempfile.mkdtemp(dir=folder), "out")
    seen = context.accumulator(0)
    context.range(ROWS, numSlices=4).map(lambda n: seen.add(1) or n).repartition(3).saveAsTextFile(path)
    lines = [line for part in path.glob("part-*") for line in part.read_text().split()]
    return (seen.value, sorted(map(int, lines))), (ROWS, list(range(ROWS)))


def sql_join(spark, folder):
    rows = spark.sql(f"""
        SELECT a.id % 10 AS digit, count(*), sum(b.id) FROM range(0, {ROWS * 10}, 1, 4) a
        JOIN range(0, {ROWS * 10}, 3, 4) b ON a.id = b.id GROUP BY digit ORDER BY digit""").collect()
    matches = [range(ROWS * 10)[digit * 21 % 30 :: 30] for digit in range(10)]
    return list(map(tuple, rows)), [(digit, len(ids), sum(ids)) for digit, ids in enumerate(matches)]


def sql_insert(spark, folder):
    spark.sql("CREATE TABLE IF NOT EXISTS chaos (id BIGINT) USING parquet")
    spark.sql(f"INSERT OVERWRITE chaos SELECT DISTINCT id % {ROWS} FROM range(0, {ROWS * 5}, 1, 4)")
    return tuple(spark.sql("SELECT count(*), sum(id) FROM chaos").first()), (ROWS, sum(range(ROWS)))


JOBS = [word_count, sql_join, cached_join_and_sort, sql_insert, random_routing, accumulate_and_save]


class Killer(SparkListener):
    def __init__(self, context, seed):
        self.context, self.random = context, random.Random(seed)
        self.job, self.kills, self.outcomes = None, Counter(), Counter()
        self.finished = threading.Event()

    def onTaskEnd(self, task):
        self.outcomes[task.status] += 1
        self.kills[self.job] += task.status == "EXECUTOR_LOST"

    def kill_until_finished(self):
        """The pauses follow the machine's speed: some tasks finish between two kills."""
        tracker = self.context.statusTracker()
        while not self.finished.is_set():
            enough = self.outcomes["SUCCESS"] + self.random.randint(3, 12)
            while self.outcomes["SUCCESS"] < enough and not self.finished.wait(0.001):
                pass
            time.sleep(self.random.random() * 0.005)
            if busy := [executor.pid for executor in tracker.getExecutorInfos() if executor.numRunningTasks]:
                with suppress(ProcessLookupError):
                    os.kill(self.random.choice(busy), signal.SIGKILL)
                files = sorted(self.context.cache_directory.parent.glob("shuffle-*"))
                if files and self.random.random() < 0.3:
                    self.random.choice(files).unlink(missing_ok=True)


def chaos(kills, folder, seed=0):
    """Runs all the jobs in rounds until there have been enough kills. Returns the killer and the number of answers."""
    conf = {
        "spark.sql.warehouse.dir": f"{folder}/warehouse",
        "spark.sql.autoBroadcastJoinThreshold": -1,
        "sqlrdd.driver.maxRows": 0,
        # At this rate of faults, the default of 4 in a row would now and then be reached, and rightly end a job.
        "spark.task.maxFailures": 20,
        "spark.stage.maxConsecutiveAttempts": 20,
    }
    with SparkSession(SparkContext("local[2]", conf=SparkConf().setAll(conf.items()))) as spark:
        killer, answers = Killer(spark.sparkContext, seed), 0
        spark.sparkContext.addSparkListener(killer)
        thread = threading.Thread(target=killer.kill_until_finished)
        thread.start()
        try:
            while killer.kills.total() < kills:
                for job in JOBS:
                    killer.job = job.__name__
                    actual, expected = job(spark, folder)
                    assert actual == expected, f"{job.__name__} gave a wrong answer"
                    answers += 1
                    if __name__ == "__main__":
                        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        finally:
            killer.finished.set()
            thread.join()
    return killer, answers


if __name__ == "__main__":
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    with tempfile.TemporaryDirectory() as scratch:
        report, right = chaos(int(sys.argv[1]), scratch, seed=int(sys.argv[2]) if sys.argv[2:] else 0)
    print(f"{report.kills.total()} tasks were killed, and all {right} answers were right.")
    print(f"Kills by job: {dict(report.kills)}\nTasks by outcome: {dict(report.outcomes)}")
