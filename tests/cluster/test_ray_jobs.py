"""RDD jobs and queries on two nodes that share no scratch folder with the driver."""

import gc
import os
import random
import signal
import sys
import threading
import time
import zipfile
from collections import Counter
from operator import add

import numpy as np
import pytest

from sqlrdd import BarrierTaskContext, SparkContext, SparkFiles, TaskContext
from sqlrdd.errors import PySparkException
from sqlrdd.executors import ray_cluster as objects
from sqlrdd.sql import SparkSession
from sqlrdd.sql.functions import udf


@pytest.fixture
def sc(on_ray):
    yield on_ray()
    if active := SparkContext._active_spark_context:
        on_both_nodes(active, lambda: None)  # Replacements for what the test killed.


@pytest.fixture
def spark(sc, tmp_path):
    return SparkSession(sc, {"spark.sql.warehouse.dir": str(tmp_path / "warehouse")})


def on_both_nodes(sc, function):
    return sc.parallelize(range(2), 2).barrier().mapPartitions(lambda _: [function()]).collect()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_each_node_has_an_executor_and_folders_of_its_own(sc):
    driver = sc.scratch_folder

    def look():
        return os.environ["NODE"], TaskContext.get().application.disk, os.path.exists(driver), hash("text")

    nodes, folders, sees_driver, hashes = map(set, zip(*on_both_nodes(sc, look), strict=True))
    assert (sc.defaultParallelism, len(nodes), len(folders), sees_driver, len(hashes)) == (2, 2, 2, {False}, 1)


def test_shuffles_give_what_python_gives(sc):
    dice = random.Random(1)
    pairs = [(dice.choice([None, "a", 1.5, dice.randrange(500)]), dice.randrange(100)) for _ in range(20_000)]
    totals = Counter()
    for key, value in pairs:
        totals[key] += value
    rdd = sc.parallelize(pairs, 5)
    assert rdd.reduceByKey(add, 70).collectAsMap() == totals
    assert rdd.values().repartition(300).repartition(3).sortBy(int).collect() == sorted(value for _, value in pairs)
    assert rdd.filter(lambda _: False).groupByKey().count() == 0


def test_a_wide_shuffle_is_few_objects_and_the_driver_touches_none(sc, spark, monkeypatch):
    for name in ("get", "put"):
        monkeypatch.setattr(objects, name, lambda *_: pytest.fail("blocks passed through the driver"))
    shuffled = sc.range(2_000, numSlices=2).map(lambda n: (n, bytes([n % 256]) * 20_000)).partitionBy(200)
    assert shuffled.map(lambda pair: pair[1].count(pair[0] % 256)).sum() == 2_000 * 20_000
    for output in sc._driver.run(shuffled.dependencies[0].stage, {}, in_driver=False).values():
        assert len(output.reducers) >= 100
        assert 2 <= len(output.address) <= 8
    groups = "SELECT id % 7 AS k, count(*) AS n FROM range(100) GROUP BY 1"
    assert spark.sql(f"SELECT count(*), sum(n) FROM ({groups}) JOIN range(5) ON k = id").collect() == [(5, 72)]


def test_a_shuffle_larger_than_the_object_stores(sc):
    megabytes = sc.range(900, numSlices=4).map(lambda n: (n, bytes([n % 256]) * (1 << 20))).partitionBy(8)
    assert megabytes.map(lambda pair: pair[1].count(pair[0] % 256)).sum() == 900 << 20


def test_a_lineage_of_thousands_of_steps(sc):
    numbers = sc.range(3)
    for _ in range(5_000):
        numbers = numbers.map(abs)
    assert numbers.collect() == [0, 1, 2]


def test_broadcasts_and_large_closures_reach_the_nodes(sc):
    table, shared = {n: str(n) for n in range(50_000)}, sc.broadcast(list(range(50_000)))
    numbers = sc.parallelize([1, 49_999], 2)
    assert numbers.map(lambda n: (table[n], shared.value[n])).collect() == [("1", 1), ("49999", 49_999)]
    on_both_nodes(sc, lambda: shared.value.append("changed"))
    sc.range(2).count()
    assert on_both_nodes(sc, lambda: shared.value[-1]) == ["changed"] * 2, "it was loaded twice"
    shared.unpersist()
    assert on_both_nodes(sc, lambda: shared.value[-1]) == [49_999] * 2
    uses_it = numbers.map(lambda n: shared.value[n]).seal()
    shared.destroy()
    with pytest.raises(PySparkException, match="BROADCAST_DESTROYED"):
        uses_it.collect()


def test_added_files_and_modules_reach_the_nodes(sc, ray_cluster):
    unseen = ray_cluster.scratch
    with open(f"{unseen}/rates.txt", "w") as file:
        file.write("3")
    with open(f"{unseen}/plain_module.py", "w") as file:
        file.write("VALUE = 20")
    with zipfile.ZipFile(f"{unseen}/library.zip", "w") as archive:
        archive.writestr("zipped_module.py", "VALUE = 100")
    sc.addFile(f"{unseen}/rates.txt")
    sc.addPyFile(f"{unseen}/plain_module.py")
    sc.addPyFile(f"{unseen}/library.zip")
    sc.addArchive(f"{unseen}/library.zip#unpacked")

    def total():
        import plain_module
        import zipped_module

        assert os.path.exists(SparkFiles.get("unpacked/zipped_module.py"))
        with open(SparkFiles.get("rates.txt")) as file:
            return int(file.read()) + plain_module.VALUE + zipped_module.VALUE

    assert on_both_nodes(sc, total) == [123, 123]


def test_a_persisted_rdd_is_computed_once_wherever_it_is_read(sc):
    computed = sc.accumulator(0)
    noise = sc.range(100, numSlices=4).map(lambda _: computed.add(1) or random.random()).cache()
    first = noise.collect()
    assert noise.coalesce(1).collect() == first
    assert computed.value == 100
    assert noise.unpersist().collect() != first


def test_a_local_checkpoint_cuts_the_lineage_of_tasks(sc):
    noise = sc.range(50, numSlices=3).map(lambda _: random.random())
    noise.localCheckpoint()
    first = noise.collect()
    assert noise.isCheckpointed()
    assert noise.unpersist().map(float).collect() == first


def test_barrier_tasks_meet_across_nodes(sc):
    def meet():
        task = BarrierTaskContext.get()
        return task.allGather(str(task.partitionId())), [info.address for info in task.getTaskInfos()]

    assert on_both_nodes(sc, meet) == [(["0", "1"], ["127.0.0.1"] * 2)] * 2


def test_a_tasks_error_comes_with_its_traceback(sc):
    with pytest.raises(PySparkException, match=r"(?s)test_ray_jobs\.py.*ZeroDivisionError"):
        sc.range(2).map(lambda n: 1 // n).collect()


def test_tables_functions_and_cached_frames(spark):
    spark.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id % 3 AS p FROM range(300000)")
    frame = spark.table("t").withColumn("text", udf(lambda n: str(n % 10))("id")).cache()
    assert sorted(frame.groupBy("text").count().collect()) == [(str(digit), 30_000) for digit in range(10)]
    assert frame.localCheckpoint().join(spark.createDataFrame([(1,), (7,)], "p int"), "p").count() == 100_000


def test_a_large_result_is_the_callers_to_change(sc, spark):
    frame = spark.range(0, 400_000, 1, 2).selectExpr("id", "string(id) AS text").toPandas()
    [array] = sc.parallelize([400_000], 1).map(np.arange).collect()
    frame.loc[0, "id"] = array[0] = 7
    assert (frame["id"].sum(), frame["text"].iloc[-1]) == (array.sum(), "399999")


def test_more_rows_than_the_driver_may_hold_are_streamed(spark, monkeypatch):
    monkeypatch.setattr("sqlrdd.engine.streaming.MOST_BYTES_HELD", 1_000)
    rows = spark.sql("SELECT id FROM range(200000) ORDER BY -id").toLocalIterator()
    assert [row.id for row in rows] == list(range(199_999, -1, -1))


def test_objects_are_freed_with_their_shuffle(sc, ray_cluster):
    from ray._private.internal_api import get_memory_info_reply, get_state_from_address

    def used():
        state = get_state_from_address(ray_cluster.address)
        return get_memory_info_reply(state).store_stats.object_store_bytes_primary_copy

    shuffled = sc.range(1_000, numSlices=2).map(lambda _: os.urandom(50_000)).repartition(2)
    assert shuffled.map(len).sum() == 50_000_000
    assert used() > 50_000_000
    del shuffled
    gc.collect()
    on_both_nodes(sc, gc.collect)
    wait_for(lambda: used() < 10_000_000)


def test_a_killed_executors_blocks_are_made_again(sc, tmp_path):
    counted, mark = sc.accumulator(0), str(tmp_path / "killed")
    numbers = sc.range(1_000, numSlices=4).cache()
    totals = numbers.map(lambda n: counted.add(1) or (n % 10, n)).reduceByKey(add, 4)

    def die_once(pair):
        if pair[0] == 0 and not os.path.exists(mark):
            os.mkdir(mark)
            os.kill(os.getpid(), signal.SIGKILL)
        return pair

    assert totals.map(die_once).collectAsMap() == {k: sum(range(k, 1_000, 10)) for k in range(10)}
    assert (os.path.exists(mark), counted.value, numbers.sum()) == (True, 1_000, 499_500)


def test_a_cancelled_job_frees_its_executors(sc, tmp_path):
    mark = str(tmp_path / "started")
    threading.Thread(target=lambda: wait_for(lambda: os.path.exists(mark)) or sc.cancelAllJobs()).start()
    with pytest.raises(PySparkException, match="CANCELLED"):
        sc.range(1, numSlices=1).foreach(lambda _: os.mkdir(mark) or time.sleep(600))
    assert on_both_nodes(sc, lambda: 1) == [1, 1]


def test_a_node_is_killed_in_mid_shuffle(sc, ray_cluster, tmp_path):
    victim, mark = next(iter(ray_cluster.workers)), str(tmp_path / "reducing")

    def pause_on_victim(pairs):
        if os.environ["NODE"] == victim:
            os.mkdir(mark)
            time.sleep(600)
        while not os.path.exists(mark):
            time.sleep(0.05)
        time.sleep(0.3)
        return pairs

    killer = threading.Thread(target=lambda: wait_for(lambda: os.path.exists(mark)) or ray_cluster.kill_worker(victim))
    killer.start()
    before = sc.statusTracker().getApplicationInfo().metrics.shuffleRecordsWritten
    try:
        dealt = sc.range(100_000, numSlices=8).repartition(8).mapPartitions(pause_on_victim)
        assert sorted(dealt.collect()) == list(range(100_000))
        assert sc.statusTracker().getApplicationInfo().metrics.shuffleRecordsWritten - before > 100_000
    finally:
        killer.join()
        replacement = ray_cluster.add_worker()
    assert replacement in on_both_nodes(sc, lambda: os.environ["NODE"])


def test_a_stopped_application_leaves_nothing_on_the_nodes(sc):
    folders = on_both_nodes(sc, lambda: TaskContext.get().application.memory)
    assert all(map(os.path.exists, folders))
    sc.stop()
    wait_for(lambda: not any(map(os.path.exists, folders)))
    assert not sys.modules["ray"].is_initialized()


def test_a_frozen_executor_is_replaced_and_a_sleeping_one_is_not(on_ray, tmp_path):
    sc, mark = on_ray({"spark.network.timeout": "4s"}), str(tmp_path / "frozen")

    def freeze_once_or_sleep(n):
        if n:
            time.sleep(6)
        elif not os.path.exists(mark):
            os.mkdir(mark)
            os.kill(os.getpid(), signal.SIGSTOP)
        return TaskContext.get().attemptNumber()

    assert sc.range(2, numSlices=2).map(freeze_once_or_sleep).collect() == [1, 0]


def test_a_node_runs_only_kernels_made_for_its_own_processor(on_ray, tmp_path):
    """The nodes share one folder of kernels, as they would with a shared home."""
    sc = on_ray({"spark.executorEnv.XDG_CACHE_HOME": str(tmp_path)})
    spark = SparkSession(sc, {"spark.sql.warehouse.dir": str(tmp_path / "warehouse")})

    def pass_for_a_basic_processor():
        import llvmlite.binding as llvm

        if TaskContext.get().partitionId():
            llvm.get_host_cpu_name = lambda: "generic"
            llvm.get_host_cpu_features = llvm.FeatureMap

    def kernels():
        from sqlrdd.kernels.jit import _machine

        return set(_machine()._addresses)

    on_both_nodes(sc, pass_for_a_basic_processor)
    query = "SELECT sum(id * 3) FROM range(1000000) GROUP BY id % 5 ORDER BY 1"
    assert [row[0] for row in spark.sql(query).collect()] == [3 * sum(range(k, 10**6, 5)) for k in range(5)]
    one, other = on_both_nodes(sc, kernels)
    assert one and other and not one & other
