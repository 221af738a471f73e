"""Real processes on one warehouse: killed while they write, and writing at once. SQLRDD_FULL=1 is the full size."""

import contextlib
import random
import subprocess
import sys
import time
from collections import Counter

import pytest

pytestmark = pytest.mark.timeout(3600)

CYCLE = [
    "CREATE TABLE t PARTITIONED BY (p) AS SELECT id AS x, id % 3 AS p FROM range(30)",
    "INSERT INTO t SELECT id, id % 5 FROM range(100, 150)",
    "INSERT OVERWRITE t SELECT x + 1, p + 1 FROM t",
    "RESTORE TABLE t",
    "ALTER TABLE t DROP PARTITION (p = 1)",
    "ALTER TABLE t RENAME TO u",
    "CREATE OR REPLACE TABLE u PARTITIONED BY (q) AS SELECT string(x) AS y, p % 2 AS q FROM u",
    "DROP TABLE u",
    "RESTORE TABLE u",
    "TRUNCATE TABLE u PARTITION (q = 0)",
    "DROP TABLE u",
]
PRELUDE = """
import sys
from sqlrdd.errors import PySparkException
from sqlrdd.sql import SparkSession
conf = {{"spark.sql.warehouse.dir": {home!r}, "spark.sql.sources.partitionOverwriteMode": "static", **{conf!r}}}
spark = SparkSession.builder.master("local[1]").config(map=conf).getOrCreate()
"""
CYCLING = """
for number in range({first}, 10**9):
    print(number, flush=True)
    spark.sql({cycle!r}[number % {length}])
"""
WRITER = """
input()
for turn in range({turns}):
    spark.sql(f"INSERT INTO log SELECT {writer}, {{turn}}, id % 4 FROM range(20)")
    while True:
        try:
            spark.sql("INSERT OVERWRITE counter SELECT n + 1, p FROM counter")
            break
        except PySparkException as error:
            assert error.getCondition() == "CONCURRENT_WRITE", error
"""
READER = """
input()
reads = seen = 0
while seen < {total}:
    counts = spark.sql("SELECT count(*) FROM log GROUP BY writer, turn").collect()
    assert all(row[0] == 20 for row in counts) and len(counts) >= seen, counts
    counter = spark.sql("SELECT n FROM counter").collect()
    assert len(counter) == 3 and len(set(counter)) == 1, counter
    reads, seen = reads + 1, len(counts)
print(reads)
"""


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as stack:

        def run(script, conf=None):
            program = PRELUDE.format(home=str(tmp_path / "warehouse"), conf=conf or {}) + script
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, **pipes))
            stack.callback(process.kill)
            return process

        yield run


def test_a_killed_writer_leaves_the_old_state_or_the_new(start, new_session, state, tmp_path, full):
    model = new_session(
        {"spark.sql.warehouse.dir": str(tmp_path / "model"), "spark.sql.sources.partitionOverwriteMode": "static"}
    )
    after = [(model.sql(sql), state(model))[1] for sql in CYCLE]
    chance, first, outcomes = random.Random(1), 0, Counter()
    for kill in range(200 if full else 2):
        on_executors = {"sqlrdd.driver.maxRows": "0"} if kill % 4 == 3 else {}
        writer = start(CYCLING.format(first=first, cycle=CYCLE, length=len(CYCLE)), on_executors)
        started = [writer.stdout.readline() for _ in range(chance.randint(2, 5))]  # The first is slowed by imports.
        time.sleep(chance.random() ** 2 * 0.05)
        assert writer.poll() is None
        writer.kill()
        last = int([*started, *writer.stdout.readlines()][-1])
        writer.stdin.close()
        writer.stdout.close()
        now, old, new = state(new_session()), after[(last - 1) % len(CYCLE)], after[last % len(CYCLE)]
        assert now in (old, new), CYCLE[last % len(CYCLE)]
        first = last + (now == new)
        outcomes["new" if now == new else "old"] += 1
    print(dict(outcomes))


def race_writers(spark, rows, start, writers, turns, readers, script=WRITER):
    """Checks that no row is lost and no reader sees a part of a commit. Returns how often each reader read."""
    spark.sql("CREATE TABLE log (writer INT, turn INT, p INT) PARTITIONED BY (p)")
    spark.sql("CREATE TABLE counter PARTITIONED BY (p) AS SELECT 0 AS n, id AS p FROM range(3)")
    total = writers * turns
    processes = [start(script.format(writer=writer, turns=turns)) for writer in range(writers)]
    processes += [start(READER.format(total=total)) for _ in range(readers)]
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [process.wait() for process in processes] == [0] * len(processes)
    assert rows(spark, "SELECT count(*), count(DISTINCT writer, turn) FROM log") == [(20 * total, total)]
    assert rows(spark, "SELECT n FROM counter") == [(total,)] * 3
    return [int(process.stdout.read()) for process in processes[writers:]]


def test_writers_lose_no_row_and_readers_see_no_part(start, spark, rows, full):
    print("reads:", race_writers(spark, rows, start, *((8, 25, 2) if full else (2, 4, 1))))


def test_the_next_save_deletes_what_a_killed_one_staged(start, spark, tmp_path):
    stuck = "lambda _: print(flush=True) or __import__('time').sleep(600)"
    saver = start(f"spark.sparkContext.parallelize([1]).map({stuck}).saveAsTextFile('never')")
    saver.stdout.readline()
    spark.sparkContext.parallelize([1]).saveAsTextFile(tmp_path / "first")
    assert len([*tmp_path.glob("_sqlrdd-staging-*")]) == 1
    saver.kill()
    saver.wait()
    spark.sparkContext.parallelize([1]).saveAsTextFile(tmp_path / "second")
    assert not [*tmp_path.glob("_sqlrdd-staging-*")]
