"""Faults in real processes."""

import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from operator import add
from pathlib import Path

import pytest
from core.chaos import chaos

from sqlrdd import AccumulatorParam, BarrierTaskContext, InheritableThread, TaskContext
from sqlrdd.errors import PySparkException, PythonException


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def shuffle_files(sc):
    return set(sc.cache_directory.parent.glob("shuffle-*"))


def new_shuffle_files(sc, action):
    before = shuffle_files(sc)
    action()
    return sorted(shuffle_files(sc) - before)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_a_failed_task_is_retried(sc):
    def flaky(n):
        assert TaskContext.get().attemptNumber() == 3
        return n

    assert sc.range(4).map(flaky).collect() == [0, 1, 2, 3]


def test_one_executor_stops_at_the_first_failure(new_context, first_time):
    with pytest.raises(PythonException):
        new_context(master="local[1]").range(1).map(lambda n: 1 / (not first_time())).collect()


def test_a_users_exception_comes_with_its_traceback(sc):
    class Refusal(Exception):
        def __init__(self, who, why):
            super().__init__(f"{who} {why}")

    def check_order(n):
        raise Refusal(n, "is odd")

    with pytest.raises(PythonException, match=r"(?s)in check_order.*raise Refusal.*Refusal: 0 is odd") as caught:
        sc.range(1, numSlices=1).map(check_order).keyBy(str).groupByKey().count()
    assert "sqlrdd/rdd" not in str(caught.value)


@pytest.mark.parametrize(
    "run",
    [
        lambda rdd, f: rdd.map(f).count(),
        lambda rdd, f: rdd.flatMap(f).count(),
        lambda rdd, f: rdd.filter(f).count(),
        lambda rdd, f: rdd.foreach(f),
        lambda rdd, f: rdd.reduce(f),
        lambda rdd, f: rdd.max(f),
        lambda rdd, f: rdd.mapValues(f).count(),
        lambda rdd, f: rdd.reduceByKey(f).count(),
        lambda rdd, f: rdd.partitionBy(2, f).count(),
        lambda rdd, f: rdd.mapPartitions(f).coalesce(1).count(),
        lambda rdd, f: rdd.repartitionAndSortWithinPartitions(keyfunc=f).coalesce(1).count(),
    ],
)
def test_stop_iteration_is_an_error_and_not_the_end(sc, run):
    with pytest.raises(PythonException, match="StopIteration"):
        run(sc.parallelize([(1, 1)] * 4, 2), lambda *_: next(iter([])))


def test_what_cannot_be_pickled_is_named(sc):
    settings = {"guard": threading.Lock()}
    with pytest.raises(PySparkException, match=r"`settings\['guard'\]` \(a _thread.lock\)"):
        sc.range(2).map(lambda n: settings).count()
    with pytest.raises(PySparkException, match="RESULT_NOT_SERIALIZABLE"):
        sc.range(2).map(lambda n: threading.Lock()).collect()
    other = sc.range(2)
    for misuse in (lambda n: other.count(), lambda n: sc.range(n)):
        with pytest.raises(PySparkException, match="CONTEXT_ONLY_VALID_ON_DRIVER"):
            other.map(misuse).collect()


def test_a_dead_executor_is_replaced(sc, first_time):
    def die_once(n):
        return os.kill(os.getpid(), signal.SIGKILL) if first_time() else n

    assert sc.range(6).map(die_once).cache().sum() == 15
    sc.finish_cleaning()
    assert not list(sc.cache_directory.parent.glob("draft-*"))
    eventually(lambda: len(sc.statusTracker().getExecutorInfos()) == 2)
    with pytest.raises(PySparkException, match=r"EXECUTOR_LOST.*exited with code 7"):
        sc.range(1).foreach(lambda _: os._exit(7))
    assert sc.range(6).sum() == 15


@pytest.mark.parametrize("culprit", [0, 1])
def test_a_dead_launcher_is_replaced(sc, first_time, culprit):
    def kill_launcher(n):
        if n == culprit and first_time():
            time.sleep(0.1)  # The other executor is then idle, and seems able to take over.
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(60)
        return n

    assert sc.range(2).map(kill_launcher).sum() == 1


@pytest.mark.parametrize(
    "damage", [lambda data: None, lambda data: data[:-1], lambda data: b"?" + data[1:], lambda data: bytes(len(data))]
)
def test_lost_or_damaged_shuffle_files_are_made_again_and_counted_once(sc, damage):
    def swallow_errors(pairs):
        try:
            yield from pairs
        except Exception:
            return

    seen = sc.accumulator(0)
    pairs = sc.range(100, numSlices=3).map(lambda n: seen.add(1) or (n % 7, n)).partitionBy(2)
    path = new_shuffle_files(sc, pairs.count)[1]
    data = damage(path.read_bytes())
    path.unlink()
    if data is not None:
        path.write_bytes(data)
    assert pairs.mapPartitions(swallow_errors).values().sum() == 4950
    assert seen.value == 100


def test_a_cache_does_not_mix_two_runs_of_an_indeterminate_stage(sc):
    dealt = sc.range(1000, numSlices=2).keyBy(lambda _: random.random()).partitionBy(2).values().cache()
    new_shuffle_files(sc, dealt.first)[0].unlink()
    assert sorted(dealt.collect()) == list(range(1000))


def test_an_action_of_several_jobs_does_not_mix_two_runs_either(sc, first_time):
    dealt = sc.range(1000, numSlices=2).keyBy(lambda _: random.random()).partitionBy(2)
    records = dealt.toLocalIterator()
    new_shuffle_files(sc, lambda: next(records))[0].unlink()
    with pytest.raises(PySparkException, match="INDETERMINATE_STAGE"):
        list(records)
    with pytest.raises(PySparkException, match="zipWithIndex counted"):
        sc.range(4).filter(lambda _: not first_time()).zipWithIndex().collect()


def test_a_hung_executor_is_replaced_but_a_slow_one_is_not(new_context, first_time):
    def hang_once(n):
        if n and first_time():
            os.kill(os.getpid(), signal.SIGSTOP)
        time.sleep(0 if n else 1.5)
        return TaskContext.get().attemptNumber()

    assert new_context({"spark.network.timeout": "1s"}).range(2).map(hang_once).collect() == [0, 1]


def test_speculation_overtakes_a_straggler_and_its_output_is_saved_once(new_context, first_time, tmp_path):
    def straggle(n):
        time.sleep(600 if n == 7 and first_time() else 0)
        return n

    sc = new_context({"spark.speculation": "true", "spark.speculation.quantile": "0.5"})
    sc.range(8, numSlices=4).map(straggle).saveAsTextFile(tmp_path / "out")
    assert sc.textFile(tmp_path / "out").collect() == list("01234567")


def test_executors_that_cannot_start_fail_the_job(new_context):
    with pytest.raises(PySparkException, match="EXECUTORS_UNAVAILABLE"):
        new_context({"spark.executorEnv.PYTHONHASHSEED": "no number"}).range(1).count()


def test_what_fails_in_the_driver_harms_no_other_job(sc, capsys):
    class Poison:
        def __reduce__(self):
            return int, ("poison",)

    class Picky(AccumulatorParam):
        def zero(self, value):
            return 0

        def addInPlace(self, value1, value2):
            assert TaskContext.get()
            return value2

    with pytest.raises(ValueError, match="poison"):
        sc.range(1).map(lambda _: Poison()).collect()
    picky = sc.accumulator(0, Picky())
    assert sc.range(4).map(picky.add).repartition(1).count() == 4
    assert "could not be updated" in capsys.readouterr().err


def test_stopping_the_context_ends_its_jobs(new_context):
    sc = new_context()
    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(sc.range(2).foreach, lambda _: time.sleep(600))
        eventually(sc.statusTracker().getActiveStageIds)
        sc.stop()
        assert "was stopped" in str(job.exception())
    with pytest.raises(PySparkException, match="CONTEXT_STOPPED"):
        sc.range(1).count()


def test_too_large_a_result_is_refused(new_context):
    sc = new_context({"spark.driver.maxResultSize": "100k"})
    for tasks in (1, 20):
        with pytest.raises(PySparkException, match=r"spark\.driver\.maxResultSize"):
            sc.range(100_000, numSlices=tasks).collect()


def test_cancelling_a_group_spares_other_threads_jobs(sc):
    outcomes, tracker = [], sc.statusTracker()

    def doomed():
        with pytest.raises(PySparkException, match="SPARK_JOB_CANCELLED"):
            sc.range(1, numSlices=1).foreach(lambda _: time.sleep(600))
        outcomes.append(sc.getLocalProperty("spark.jobGroup.id"))

    sc.setJobGroup("doomed", "sleeps")
    thread = InheritableThread(doomed)
    thread.start()
    sc.setLocalProperty("spark.jobGroup.id", None)
    eventually(lambda: tracker.getJobIdsForGroup("doomed"))
    assert sc.range(10).count() == 10
    sc.cancelJobGroup("doomed")
    thread.join()
    assert outcomes == ["doomed"]
    assert tracker.getJobInfo(*tracker.getJobIdsForGroup("doomed")).status == "FAILED"


def test_threads_share_a_shuffle(sc):
    maps = sc.accumulator(0)
    sums = sc.range(1000, numSlices=4).map(lambda n: maps.add(1) or (n % 10, n)).reduceByKey(add)
    with ThreadPoolExecutor(8) as threads:
        found = list(threads.map(sums.lookup, range(10)))
    assert (found, maps.value) == ([[sum(range(key, 1000, 10))] for key in range(10)], 1000)


def test_barrier_tasks_meet_and_restart_together(sc, first_time):
    def meet(numbers):
        task = BarrierTaskContext.get()
        task.barrier()
        assert task.partitionId() or not first_time()
        return [(task.stageAttemptNumber(), task.allGather(str(sum(numbers))))]

    assert sc.range(4, numSlices=2).barrier().mapPartitions(meet).collect() == [(1, ["1", "5"])] * 2
    with pytest.raises(PySparkException, match="BARRIER_STAGE_IMPOSSIBLE"):
        sc.range(4, numSlices=3).barrier().mapPartitions(meet).collect()


def test_ctrl_c_cancels_the_job_and_leaves_the_context_usable(driver):
    process = driver("""
        import os, signal, time
        from sqlrdd import SparkContext
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sc = SparkContext("local[1]")
        try:
            sc.range(1).foreach(lambda _: print(os.getpid(), flush=True) or time.sleep(600))
        except KeyboardInterrupt:
            print(sc.range(10).sum(), sc.statusTracker().getActiveJobsIds())
    """)
    sleeper = int(process.stdout.readline())
    process.send_signal(signal.SIGINT)
    assert process.stdout.read() == "45 []\n"
    assert (process.wait(), is_alive(sleeper)) == (0, False)


def test_a_killed_driver_leaves_no_process_and_no_file(driver):
    process = driver("""
        import os, subprocess, time
        from sqlrdd import SparkContext
        sc = SparkContext("local[2]")
        print(sc.scratch_folder, sc.cache_directory.parent)
        def linger(_):
            print(os.getpid(), os.getppid(), subprocess.Popen(["sleep", "600"]).pid, flush=True)
            time.sleep(600)
        sc.range(9).cache().repartition(1).foreach(linger)
    """)
    folders, pids = process.stdout.readline().split(), process.stdout.readline().split()
    assert all(map(os.path.exists, folders))
    assert list(map(is_alive, pids)) == [True] * 3
    process.kill()
    eventually(lambda: not any(map(is_alive, pids)) and not any(map(os.path.exists, folders)))


def test_killing_executors_at_random_changes_no_answer(no_context, tmp_path):
    killer, answers = chaos(5, tmp_path)
    assert killer.kills.total() >= 5
    assert answers >= 6
