"""RDD jobs, from the same code on both engines."""

import itertools
import random
from operator import add
from pathlib import Path

from benchmarks import data, engines
from benchmarks.harness import Part, wholly_timed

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


def inputs(options, scale):
    return data.kept(options, "texts", scale, lambda folder: write_inputs(folder, scale))[0].parent


def jobs(entrant, options, folder):
    context = engines.session(entrant, options).sparkContext
    every = word_count, sort, join, pagerank, tiny_jobs
    return {job.__name__: wholly_timed(job, context, folder, entrant.scale) for job in every}


PARTS = [Part("rdds", "RDDs", jobs, ("spark",), inputs)]
