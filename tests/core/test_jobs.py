"""What runs, and when: jobs, stages, tasks, storage and shared values."""

import gc
import os
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from operator import add
from pathlib import Path

import pytest

from sqlrdd import AccumulatorParam, SparkContext, SparkListener, StorageLevel, TaskContext
from sqlrdd.errors import PySparkException


@contextmanager
def events_of(sc):
    events = defaultdict(list)

    class Recorder(SparkListener):
        def onEvent(self, event):
            events[type(event).__name__].append(event)

    sc.addSparkListener(recorder := Recorder())
    yield events
    sc.removeSparkListener(recorder)


def shape(sc, action):
    """The number of jobs, and of tasks in each stage that ran."""
    with events_of(sc) as events:
        action()
    assert len(events["TaskEnd"]) == sum(stage.numTasks for stage in events["StageSubmitted"])
    return len(events["JobEnd"]), [stage.numTasks for stage in events["StageSubmitted"]]


def counting(sc, rdd):
    computed = sc.accumulator(0)
    return rdd.map(lambda record: computed.add(1) or record), computed


def test_an_action_is_one_job_and_finished_shuffles_are_skipped(sc):
    sums = sc.range(100, numSlices=4).keyBy(lambda n: n % 5).reduceByKey(add, 3).map(sorted).groupByKey(2)
    assert shape(sc, sums.count) == (1, [4, 3, 2])
    assert shape(sc, sums.collect) == (1, [2])
    sums.cleanShuffleDependencies(blocking=True)
    assert shape(sc, sums.collect) == (1, [4, 3, 2])


def test_rdds_that_are_partitioned_alike_need_no_shuffle(sc):
    def by_tens(key):
        return key // 10

    left, right = (sc.range(50).keyBy(abs).partitionBy(3, by_tens) for _ in range(2))
    assert shape(sc, left.mapValues(str).join(right.filter(bool)).count) == (1, [2, 2, 3])
    assert shape(sc, left.cogroup(right).count) == (1, [3])
    assert shape(sc, left.union(right).reduceByKey(add, 3, by_tens).count) == (1, [3])
    assert shape(sc, left.map(tuple).join(right, 2).count) == (1, [3, 3, 2])
    ordered = left.sortByKey()
    assert shape(sc, lambda: ordered.lookup(7)) == (1, [3, 1])


def test_take_reads_only_what_it_needs(sc):
    numbers, computed = counting(sc, sc.range(10**12, numSlices=100))
    assert shape(sc, lambda: numbers.take(3)) == (1, [1])
    assert computed.value == 3
    assert shape(sc, sc.range(100, numSlices=100).filter(lambda n: n > 3).first) == (2, [1, 4])


def test_a_local_iterator_runs_a_job_for_each_partition_that_is_reached(sc):
    assert shape(sc, lambda: next(sc.range(9, numSlices=3).toLocalIterator())) == (1, [1])
    assert list(sc.range(9, numSlices=4).toLocalIterator(prefetchPartitions=True)) == list(range(9))


def test_the_tracker_counts_records_and_shows_the_map_side_combine(sc):
    tracker = sc.statusTracker()
    before = tracker.getApplicationInfo()
    sc.range(1000, numSlices=4).keyBy(lambda n: n % 5).reduceByKey(add, 2).collect()
    job = tracker.getJobInfo(tracker.getJobIdsForGroup()[0])
    maps, reducers = map(tracker.getStageMetrics, job.stageIds)
    assert (job.status, maps.recordsRead, maps.shuffleRecordsWritten, reducers.shuffleRecordsRead) == (
        "SUCCEEDED",
        1000,
        20,
        20,
    )
    assert tracker.getStageInfo(job.stageIds[0]).name.startswith("reduceByKey at test_jobs.py:")
    after = tracker.getApplicationInfo()
    assert (after.numJobs, after.numStages, after.numTasks) == (
        before.numJobs + 1,
        before.numStages + 2,
        before.numTasks + 6,
    )


def test_variables_are_copied_when_pyspark_copies_them(sc):
    limit = 2
    below = sc.range(10).filter(lambda n: n < limit)
    assert below.count() == 2
    limit = 3
    assert below.collect() == [0, 1, 2]
    limit = 4
    assert (below.count(), below.collect()) == (4, [0, 1, 2])
    rdd = sc.range(5)
    for unwanted in (1, 3):
        rdd = rdd.filter(lambda n: n != unwanted).cache()  # noqa: B023
    assert rdd.collect() == [0, 2, 4]


def test_each_task_has_its_own_copy_of_variables_and_records(sc):
    assert sc.range(8, numSlices=8).aggregate([], lambda seen, n: seen.append(n) or seen, add) == list(range(8))
    lists = sc.parallelize([[], []]).cache()
    assert [lists.map(lambda each: each.append(1) or len(each)).sum() for _ in range(2)] == [2, 2]


def test_a_class_that_comes_back_still_sees_the_drivers_variables(sc):
    class Price:
        def taxed(self):
            return rate

    rate = 1
    [price] = sc.range(1).map(lambda _: Price()).collect()
    rate = 2
    assert (type(price), price.taxed()) == (Price, 2)
    assert sc.range(1).map(lambda _: type("Fresh", (), {"__str__": lambda _: "fresh"})()).first().__str__() == "fresh"


def test_local_classes_work_as_keys(sc):
    @dataclass(frozen=True)
    class Cell:
        name: str

    counts = sc.parallelize([Cell("a"), Cell("b"), Cell("a")], 3).map(lambda cell: (cell, 1)).cache().reduceByKey(add)
    assert (counts.collectAsMap(), counts.lookup(Cell("a"))) == ({Cell("a"): 2, Cell("b"): 1}, [2])


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (lambda rdd: rdd.map(lambda n: n + 1), [5000, 5001]),
        (lambda rdd: rdd.filter(lambda n: n < 1).coalesce(1), [0]),
    ],
)
def test_a_lineage_of_5000_steps(sc, step, expected):
    rdd = sc.range(2)
    for _ in range(5000):
        rdd = step(rdd)
    assert rdd.collect() == expected
    assert b"ParallelCollectionRDD" in rdd.toDebugString()


def test_a_lineage_of_more_shuffles_than_python_can_recurse(sc):
    rdd = sc.range(2, numSlices=1)
    for _ in range(1100):
        rdd = rdd.repartition(1)
    assert rdd.collect() == [0, 1]


def test_a_loop_of_unions_does_not_double_the_partitions_for_ever(sc):
    rdd = sc.range(3)
    for _ in range(20):
        rdd = (rdd + rdd).distinct()
    assert rdd.getNumPartitions() == 256
    assert sc.range(3, numSlices=999).distinct().getNumPartitions() == 999
    assert sorted(sc.range(300, numSlices=70).map(lambda n: n % 90).distinct().collect()) == list(range(90))


@pytest.mark.parametrize("level", [StorageLevel.MEMORY_ONLY, StorageLevel.DISK_ONLY, StorageLevel.MEMORY_AND_DISK_2])
def test_a_persisted_rdd_is_computed_once_until_it_is_unpersisted(sc, level):
    numbers, computed = counting(sc, sc.range(100))
    numbers.persist(level)
    assert (numbers.first(), numbers.sum(), numbers.map(str).count(), computed.value) == (0, 4950, 100, 100)
    with pytest.raises(PySparkException, match="unpersist"):
        numbers.persist(StorageLevel.OFF_HEAP)
    assert (numbers.unpersist().count(), computed.value) == (100, 200)


def test_tasks_go_to_the_executor_that_stored_their_partition(new_context):
    sc = new_context()
    stored = sc.range(2).map(lambda _: os.getpid()).cache()
    assert sc.runJob(stored, list, [1])
    sc.runJob(stored, lambda _: time.sleep(0.01) or [])
    assert stored.map(lambda pid: pid == os.getpid()).collect() == [True, True]


@pytest.mark.parametrize(
    ("level", "recomputed"), [(StorageLevel.MEMORY_ONLY, True), (StorageLevel.MEMORY_AND_DISK, False)]
)
def test_the_least_recently_used_rdd_is_evicted(new_context, level, recomputed):
    sc = new_context({"sqlrdd.memory": "20m"})
    (old, old_runs), (new, new_runs) = (
        counting(sc, sc.range(8, numSlices=4).map(lambda _: bytes(100_000))) for _ in "ab"
    )
    for rdd in (old.persist(level), new.persist(level), new):
        rdd.count()
        sc.finish_cleaning()
        assert sum(path.stat().st_size for path in sc.cache_directory.parent.glob("rdd-*/*")) <= 1 << 20
    assert (old.count(), old_runs.value > 8, new_runs.value) == (8, recomputed, 8)
    assert sc.range(30, numSlices=1).map(lambda _: bytes(100_000)).persist(level).count() == 30


def test_scratch_files_go_with_their_rdds(new_context):
    sc = new_context()

    def scratch_files():
        return [
            path
            for top in (sc.scratch_folder, sc.cache_directory.parent)
            for path in Path(top).rglob("*")
            if path.is_file()
        ]

    shared = sc.broadcast(1)
    rdd = sc.parallelize(list(range(50_000))).keyBy(lambda n: n % shared.value).groupByKey().cache()  # noqa: F821
    rdd.localCheckpoint()
    assert rdd.count() == 1
    assert scratch_files()
    del rdd, shared
    for _ in range(3):
        sc.range(1).count()
        gc.collect()
        sc.finish_cleaning()
    assert scratch_files() == []


@pytest.mark.parametrize("local", [False, True])
def test_a_checkpoint_cuts_the_lineage(sc, tmp_path, local):
    sc.setCheckpointDir(tmp_path)
    numbers, computed = counting(sc, sc.range(10).repartition(3))
    child = numbers.map(str)
    numbers.localCheckpoint() if local else numbers.checkpoint()
    assert not numbers.isCheckpointed()
    child.first()
    numbers.unpersist()
    runs = computed.value
    assert (numbers.isCheckpointed(), sorted(child.collect()), computed.value) == (True, list("0123456789"), runs)
    assert b"Shuffled" not in child.toDebugString()
    assert len(list(tmp_path.glob("*/rdd-*/part-*"))) == (0 if local else 3)


def test_a_broadcast_is_loaded_once_in_each_executor(sc):
    shared = sc.broadcast([])

    def loads():
        return sc.range(20, numSlices=20).filter(lambda _: shared.value.append(0) or len(shared.value) == 1).count()

    assert 1 <= loads() + loads() + loads() <= 2
    shared.unpersist()
    assert loads() >= 1
    assert shared.value == []
    shared.destroy()
    with pytest.raises(PySparkException, match="BROADCAST_DESTROYED"):
        loads()


def test_accumulators_of_any_type(sc):
    class Sets(AccumulatorParam):
        def zero(self, value):
            return set()

        def addInPlace(self, value1, value2):
            return value1 | value2

    seen = sc.accumulator({"driver"}, Sets())
    sc.setLocalProperty("colour", "red")
    sc.range(2).foreach(
        lambda _: seen.add({TaskContext.get().partitionId(), TaskContext.get().getLocalProperty("colour")})
    )
    sc.setLocalProperty("colour", None)
    assert seen.value == {"driver", "red", 0, 1}


def test_approximate_actions_answer_in_time(sc):
    assert abs(sc.range(50_000).map(str).countApproxDistinct(0.01) - 50_000) < 1500
    total = sc.range(400, numSlices=4).map(lambda n: time.sleep(600) if n == 399 else 1 + n // 100 % 2).sumApprox(1500)
    assert total.low < 600 < total.high
    assert total.confidence == 0.95


def test_pipe(sc):
    assert sc.range(100_000, numSlices=1).pipe("head -n 2").collect() == ["0", "1"]
    assert sc.range(1, numSlices=1).pipe("printenv WHO", {"WHO": "$me"}).collect() == ["$me"]
    with pytest.raises(PySparkException, match="`false` exited with code 1"):
        sc.range(1).pipe("false", checkCode=True).collect()
    with pytest.raises(PySparkException, match="ZeroDivisionError"):
        sc.range(3).map(lambda n: 1 / n).pipe("cat").collect()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda sc: SparkContext("local"), "multiple SparkContexts"),
        (lambda sc: sc.range(3).repartition(0), "`numPartitions` must be at least 1"),
        (lambda sc: sc.range(3).groupByKey().count(), r"needs \(key, value\) pairs, but got \d"),
        (lambda sc: sc.range(3).reduceByKey(add).count(), r"needs \(key, value\) pairs, but got \d"),
        (lambda sc: sc.range(3).zip(sc.range(4)).count(), "different numbers of records"),
        (lambda sc: sc.runJob(sc.range(3), list, [2]), "numbers below 2"),
        (lambda sc: sc.range(3).join([1]), "`other` must be an RDD, not a list"),
        (
            lambda sc: sc.range(3).map(lambda n: (x for x in [n])).repartition(1).count(),
            "cannot be shuffled.*generator",
        ),
        (lambda sc: sc.emptyRDD().max(), "RDD is empty"),
        (lambda sc: sc.range(3).histogram([2, 1]), "rising edges"),
        (lambda sc: sc.range(3).saveAsHadoopFile, "has no JVM"),
    ],
)
def test_misuse_is_explained(sc, misuse, message):
    with pytest.raises((PySparkException, ValueError), match=message):
        misuse(sc)
