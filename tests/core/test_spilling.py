"""Operations by key against plain Python, with little memory and with plenty."""

import random
from collections import Counter, defaultdict
from operator import itemgetter

import pytest

from sqlrdd.rdd.partitioner import portable_hash, portable_hashes


def random_pairs(seed, count):
    """One key has a third of the values. -1 and -2 have the same hash."""
    dice = random.Random(seed)
    return [
        (dice.choice([0, dice.randint(-2, count // 4), dice.randint(-2, count)]), f"{seed}-{n}") for n in range(count)
    ]


def groups_of(pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


@pytest.mark.parametrize("memory", ["4m", "1g"])
def test_results_do_not_depend_on_memory(new_context, memory):
    sc = new_context({"sqlrdd.memory": memory})
    left, right = random_pairs(1, 20_000), [*(pair for pair in random_pairs(2, 9000) if pair[0]), (0, "x"), (0, "y")]
    lefts, rights, a, b = groups_of(left), groups_of(right), sc.parallelize(left, 3), sc.parallelize(right, 2)
    outer = [(k, (x, y)) for k in {*lefts, *rights} for x in lefts.get(k, [None]) for y in rights.get(k, [None])]
    checks = [
        (
            lambda: a.groupByKey(2).mapValues(lambda xs: (len(xs), list(xs))).collectAsMap(),
            {k: (len(xs), xs) for k, xs in lefts.items()},
        ),
        (lambda: {key: list(values) for key, values in a.groupByKey(2).cache().collect()}, lefts),
        (lambda: a.mapValues(lambda x: [x]).reduceByKey(list.__iadd__, 2).collectAsMap(), lefts),
        (lambda: a.sortByKey(numPartitions=2).collect(), sorted(left, key=itemgetter(0))),
        (lambda: a.sortByKey(False, 2, str).collect(), sorted(left, key=lambda pair: str(pair[0]), reverse=True)),
        (lambda: Counter(a.fullOuterJoin(b, 2).collect()), Counter(outer)),
        (lambda: Counter(a.subtractByKey(b, 2).collect()), Counter(pair for pair in left if pair[0] not in rights)),
        (lambda: sc.range(2).cartesian(a).values().values().countByValue(), {value: 2 for _, value in left}),
    ]
    for number, (run, expected) in enumerate(checks):
        before = sc.statusTracker().getApplicationInfo().metrics.diskBytesSpilled
        assert run() == expected, number
        assert (sc.statusTracker().getApplicationInfo().metrics.diskBytesSpilled > before) == (memory == "4m"), number


@pytest.mark.parametrize("operation", ["sortByKey", "groupByKey", "one key"])
def test_an_executor_holds_far_less_than_the_data(new_context, operation):
    def peak_megabytes(records):
        for _ in records:
            pass
        with open("/proc/self/status") as status:
            return [int(line.split()[1]) >> 10 for line in status if line.startswith("RssAnon")]

    sc = new_context({"sqlrdd.memory": "60m"}, "local[1]")
    [idle] = sc.range(1).mapPartitions(peak_megabytes).collect()
    pairs = sc.range(75_000).map(lambda n: (0 if operation == "one key" else n * n % 1009, random.randbytes(2000)))
    result = pairs.sortByKey() if operation == "sortByKey" else pairs.groupByKey().flatMapValues(iter)
    [busy] = result.mapPartitions(lambda records: peak_megabytes([next(records)])).collect()
    assert busy - idle < 60  # Of 150.


def test_ranges_are_even_although_partitions_are_not(sc):
    lopsided = sc.range(100, numSlices=5) + sc.range(100, 40_000, numSlices=1)
    sizes = lopsided.sortBy(lambda n: n * 7919 % 40_000, numPartitions=4).glom().map(len).collect()
    assert max(sizes) < 1.5 * min(sizes)
    assert sc.parallelize([], 3).sortByKey().collect() == []
    assert sc.range(1000, numSlices=3).repartition(4).glom().map(len).collect() == pytest.approx([250] * 4, abs=2)


def test_keys_hash_alike_in_bulk_and_alone():
    dice = random.Random(0)
    makers = [
        lambda: dice.randint(-(2**70), 2**70),
        lambda: str(dice.random()),
        dice.random,
        lambda: None,
        lambda: float("nan"),
    ]

    def key(shape):
        return tuple(map(key, shape)) if isinstance(shape, list) else dice.choice(makers[: shape + 1])()

    for shape in (0, 1, 4, [], [0, 1], [4, [1, 1], 2]):
        keys = [key(shape) for _ in range(50)]
        for batch in (keys, [*keys, (1, 2, 3, 4)]):
            assert list(portable_hashes(batch)) == list(map(portable_hash, batch))
