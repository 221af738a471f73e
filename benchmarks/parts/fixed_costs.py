"""What sqlrdd spends before it touches data: at the prompt, in planning, on each stage, and in the metastore."""

import os
import pty
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from functools import cache, partial

from benchmarks import engines
from benchmarks.harness import Entrant, Part, wholly_timed
from benchmarks.literals import varied
from benchmarks.parts import queries

PARTITIONS = 20_000  # At scale 1.


@contextmanager
def terminal():
    """Runs the prompt. Gives a function that types some keys, and then waits for a text to be drawn."""
    ours, theirs = pty.openpty()
    environment, unread = {**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}, b""

    def exchange(keys, awaited):
        nonlocal unread
        os.write(ours, keys)
        while awaited not in unread:
            unread += os.read(ours, 65536)
        unread = unread.partition(awaited)[2]

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([sys.executable, "-m", "sqlrdd"], env=environment, **streams):
        os.close(theirs)
        yield exchange
        os.write(ours, b"quit\r")
    os.close(ours)


def prompt_appears(run):
    with terminal() as exchange, run.timed():
        exchange(b"", b")>")


def prompt_answers(run):
    """From Enter to the last line of `SELECT 1`, once the engine has loaded."""
    with terminal() as exchange:
        exchange(b"", b")>")
        for clock in (nullcontext, nullcontext, run.timed):
            exchange(b"SELECT 1;", b"SELECT")
            time.sleep(0.5)  # A person does not press Enter while the line is drawn, or while executors start.
            with clock():
                exchange(b"\r", b"1 row in")
            exchange(b"", b")>")


def jobs(entrant, options, inputs):
    tables, tpch = inputs
    execute, spark = engines.sql_runner(entrant, options, tables), engines.session(entrant, options)

    def plan_tpch(run):
        """All the queries of one statement, with new literals in each run."""
        for first, *rest in (queries.statements(varied(query.spark, run.number)) for query in tpch.values()):
            if not rest:
                with run.timed():
                    execute(f"EXPLAIN {first}")

    def shuffles(count, run):
        """A hundred rows on the executors. Two counts of shuffles differ by the cost of the stages between them."""
        sql = "SELECT id FROM range(0, 100, 1, 2)"
        for _ in range(count):
            sql = f"SELECT id + 1 AS id FROM ({sql}) GROUP BY id + 1"
        spark.conf.set("sqlrdd.driver.maxRows", 0)
        with run.timed():
            execute(sql)
        spark.conf.unset("sqlrdd.driver.maxRows")

    @cache
    def daily_table():
        days = max(int(PARTITIONS * min(entrant.scale, 1)), options.runs)
        rows = f"SELECT id AS x, date_add('1970-01-01', int(id % {days})) AS day FROM range({5 * days})"
        execute(f"CREATE TABLE daily PARTITIONED BY (day) AS {rows}")

    def one_partition(run):
        daily_table()
        with run.timed():
            found = execute(f"SELECT count(x) FROM daily WHERE day = date_add('1970-01-01', {run.number})")
        assert found[0][0].as_py() == 5

    return {
        **{job.__name__: job for job in (prompt_appears, prompt_answers, plan_tpch, one_partition)},
        "empty_stage": wholly_timed(spark.sparkContext.parallelize([], 2).collect),
        "shuffles_1": partial(shuffles, 1),
        "shuffles_11": partial(shuffles, 11),
    }


def alone(options):
    return [Entrant("sqlrdd", "sqlrdd", options.scale)]


PARTS = [Part("fixed", "Fixed costs", jobs, inputs=partial(queries.tpc, "tpch"), rivals=alone)]
