"""Five RDD jobs on sqlrdd and on PySpark, both as local[2], from the same code.

    python benchmarks/rdd.py PYTHON_WITH_PYSPARK [--runs 3] [--scale 1.0]

Each engine has a process of its own, and they take turns. A job is run once to warm up, and then its best wall time
and its best CPU time count. CPU time is that of the driver and all its descendants, the JVM included.
"""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from operator import add
from pathlib import Path

PARTITIONS = 4
PAGERANK_ITERATIONS = 10
TINY_JOBS = 50


def word_count(context, folder, scale):
    words = context.textFile(f"{folder}/words.txt", PARTITIONS).flatMap(lambda line: line.split(" "))
    return words.map(lambda word: (word, 1)).reduceByKey(add).takeOrdered(10, lambda pair: (-pair[1], pair[0]))


def sort(context, folder, scale):
    pairs = context.range(int(2_000_000 * scale), numSlices=PARTITIONS).map(
        lambda n: (n * n % 1_000_000_007, f"row {n}")
    )
    ranked = pairs.sortByKey().zipWithIndex()
    return ranked.filter(lambda row: row[1] % 100_000 == 0).map(lambda row: row[0][0]).collect()


def join(context, folder, scale):
    customers = int(400_000 * scale)
    names = context.range(customers, numSlices=PARTITIONS).map(lambda n: (n, f"customer {n}"))
    orders = context.range(5 * customers, numSlices=PARTITIONS).map(lambda n: (n * 7919 % (customers + 999), n % 100))
    return orders.join(names, PARTITIONS).map(lambda row: row[1][0] * len(row[1][1])).sum()


def pagerank(context, folder, scale):
    def shares(page):
        targets, rank = page[1]
        share = rank / len(targets)
        return ((target, share) for target in targets)

    edges = context.textFile(f"{folder}/links.txt", PARTITIONS).map(lambda line: tuple(line.split()))
    links = edges.distinct(PARTITIONS).groupByKey(PARTITIONS).cache()
    ranks = links.mapValues(lambda _: 1.0)
    for _ in range(PAGERANK_ITERATIONS):
        received = links.join(ranks, PARTITIONS).flatMap(shares).reduceByKey(add, PARTITIONS)
        ranks = received.mapValues(lambda total: 0.15 + 0.85 * total)
    best = ranks.top(10, lambda pair: pair[1])
    links.unpersist()
    return [(page, round(rank, 6)) for page, rank in best]


def tiny_jobs(context, folder, scale):
    return [context.parallelize(range(job, job + 100), 2).map(lambda n: n * n).sum() for job in range(TINY_JOBS)]


JOBS = {job.__name__: job for job in (word_count, sort, join, pagerank, tiny_jobs)}


def write_inputs(folder, scale):
    """Words and link targets follow Zipf's law."""
    dice = random.Random(0)

    def zipf(names, count):
        return dice.choices(
            names, cum_weights=list(itertools.accumulate(1 / n for n in range(1, len(names) + 1))), k=count
        )

    words = zipf([f"word{n}" for n in range(100_000)], int(10_000_000 * scale))
    Path(folder, "words.txt").write_text("".join(f"{' '.join(words[n : n + 10])}\n" for n in range(0, len(words), 10)))
    pages = [f"page{n}" for n in range(int(50_000 * scale))]
    Path(folder, "links.txt").write_text("".join(f"{dice.choice(pages)} {to}\n" for to in zipf(pages, 10 * len(pages))))


def cpu_seconds(root):
    """Of a process and its descendants, living or reaped."""
    parents, ticks = {}, {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = stat.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        pid = int(stat.parent.name)
        parents[pid], ticks[pid] = int(fields[1]), sum(map(int, fields[11:15]))
    family = [root]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    return sum(ticks[member] for member in family) / os.sysconf("SC_CLK_TCK")


def serve(engine, folder, scale):
    """Runs the job that each line of input names, and answers with its time and result."""
    spark = __import__(engine)
    conf = spark.SparkConf().setAll([("spark.ui.enabled", "false"), ("spark.ui.showConsoleProgress", "false")])
    with spark.SparkContext("local[2]", "benchmark", conf=conf) as context:
        context.setLogLevel("ERROR")
        for line in sys.stdin:
            began = time.perf_counter()
            result = JOBS[line.strip()](context, folder, scale)
            print(json.dumps([time.perf_counter() - began, result]), flush=True)


def measure(process, job):
    before = cpu_seconds(process.pid)
    print(job, file=process.stdin, flush=True)
    wall, result = json.loads(process.stdout.readline())
    return wall, cpu_seconds(process.pid) - before, result


def compare(pythons, folder, arguments):
    def start(engine):
        command = [pythons[engine], __file__, engine, "--serve", folder, "--scale", str(arguments.scale)]
        environment = {**os.environ, "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": pythons[engine]}
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment)

    print("| Job | sqlrdd, s | PySpark, s | Ratio | sqlrdd, CPU s | PySpark, CPU s | Ratio |")
    print("|---" * 7 + "|")
    with start("sqlrdd") as ours, start("pyspark") as theirs:
        for job in arguments.only or JOBS:
            rounds = [(measure(ours, job), measure(theirs, job)) for _ in range(1 + arguments.runs)][1:]
            if any(our[2] != their[2] for our, their in rounds):
                sys.exit(f"The engines disagree on {job}: {rounds}")
            cells = []
            for clock in range(2):
                our, their = (min(each[side][clock] for each in rounds) for side in range(2))
                cells += [f"{our:.2f}", f"{their:.2f}", f"{their / max(our, 0.01):.1f}"]
            print(f"| {job} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", help="a Python that has pyspark")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--only", action="append", choices=JOBS)
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.serve:
        serve(given.peer, given.serve, given.scale)
    else:
        with tempfile.TemporaryDirectory() as inputs:
            write_inputs(inputs, given.scale)
            compare({"sqlrdd": sys.executable, "pyspark": given.peer}, inputs, given)
