"""The command against a cluster: its addresses, its token, its sizes and both deploy modes."""

import os
import subprocess
import sys
import textwrap
import time

import pytest

from sqlrdd import SparkContext

SUM = "SELECT sum(n) FROM (SELECT count(*) AS n FROM range(1000000) GROUP BY id % 7)"


@pytest.fixture(autouse=True)
def free_cpus():
    if SparkContext._active_spark_context:
        SparkContext._active_spark_context.stop()


@pytest.fixture
def jobs(ray_cluster, command):
    return lambda *words: command("submit", "--master", f"ray://127.0.0.1:{ray_cluster.dashboard_port}", *words)


@pytest.fixture
def program(tmp_path):
    def write(text):
        (tmp_path / "job.py").write_text(textwrap.dedent(text))
        return "job.py"

    return write


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_driver_outside_the_cluster_goes_through_rays_client_port(ray_cluster, command):
    run = command("--master", f"ray://127.0.0.1:{ray_cluster.client_port}", "--num-executors", 1, "-S", "-e", SUM)
    assert (run.stdout, run.stderr) == ("1000000\n", "")


def test_a_client_server_that_fails_to_start_is_asked_for_again(ray_cluster, command, tmp_path):
    (tmp_path / "job.py").write_text(f"""
from ray.util.client.worker import Worker
from sqlrdd import SparkContext
usual = Worker._server_init
def once(*args, **kwargs):
    Worker._server_init = usual
    raise ConnectionAbortedError("Starting Ray client server failed.")
Worker._server_init = once
sc = SparkContext("ray://127.0.0.1:{ray_cluster.client_port}")
print(sc.parallelize(range(9), 2).sum(), Worker._server_init is usual)
""")
    run = command("submit", tmp_path / "job.py")
    assert run.stdout == "36 True\n", run.stderr


@pytest.mark.parametrize(
    ("port", "mode"), [("port", "client"), ("client_port", "client"), ("dashboard_port", "cluster")]
)
def test_a_wrong_token_is_named(ray_cluster, command, monkeypatch, port, mode):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "0" * 32)
    run = command("--master", f"ray://127.0.0.1:{getattr(ray_cluster, port)}", "--deploy-mode", mode, "-e", "SELECT 1")
    assert (run.returncode, run.stderr.split()[0]) == (1, "[CLUSTER_AUTHENTICATION_FAILED]"), run.stderr


def test_no_cluster_is_started_and_none_is_waited_for(command, free_port):
    assert command("--master", "ray", "-e", "SELECT 1").stderr.startswith("[CLUSTER_NOT_NAMED]")
    run = command("--master", f"ray://127.0.0.1:{free_port()}", "-e", "SELECT 1")
    assert run.stderr.startswith("[CLUSTER_UNREACHABLE]")


def test_executors_that_no_node_can_hold_are_an_error(ray_cluster, command, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", ray_cluster.address)
    huge = "--master", "ray", "--executor-memory", "1t", "-S", "-e", SUM
    assert "Lower --executor-memory" in command(*huge).stderr
    assert (
        "started no executor in 1 s" in command(*huge, "--num-executors=1", "-c", "sqlrdd.ray.startTimeout=1s").stderr
    )


def test_sizes_are_reserved_in_the_programs_own_ray_and_freed_when_it_is_killed(ray_cluster, program, tmp_path):
    script = program(f"""
        import ray
        from sqlrdd import SparkConf, SparkContext, TaskContext
        ray.init("{ray_cluster.address}", log_to_driver=False)
        sizes = {{"spark.executor.instances": 1, "spark.executor.cores": 2, "spark.executor.memory": "1g"}}
        SparkContext("ray").stop()
        sc = SparkContext("ray", conf=SparkConf().setAll(sizes.items()))
        def look(_):
            reserved = ray.get_runtime_context().get_assigned_resources()
            return [(reserved["memory"], TaskContext.get().application.memory)]
        for memory, folder in sc.range(2).barrier().mapPartitions(look).collect():
            print(int(memory) >> 20, folder, flush=True)
        input()
    """)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, script], cwd=tmp_path, text=True, **pipes) as driver:
        sizes, folders = zip(*(driver.stdout.readline().split() for _ in range(2)), strict=True)
        assert sizes == ("512", "512")
        assert all(map(os.path.exists, folders))
        driver.kill()
    wait_for(lambda: not any(map(os.path.exists, folders)))


def test_a_supervised_job_finishes_after_its_submitter_exits(jobs, program, tmp_path):
    (tmp_path / "helper.py").write_text("def double(n): return 2 * n")
    script = program("""
        import os, signal, sys, time
        from pyspark import SparkContext
        from helper import double
        while not os.path.exists("go"):
            time.sleep(0.05)
        if not os.path.exists("died"):
            os.mkdir("died")
            os.kill(os.getpid(), signal.SIGKILL)
        sc = SparkContext()
        print("total", sc.range(100).map(double).repartition(3).sum(), sc.master, sys.argv[1:])
    """)
    flags = "--deploy-mode", "cluster", "--supervise", "--py-files", "helper.py", "-c", "my.password=hunter2"
    submitted = jobs(*flags, "--num-executors", 1, script, "a b", "$HOME")
    assert (submitted.returncode, submitted.stderr) == (0, "")
    (tmp_path / "helper.py").unlink()
    (tmp_path / "go").touch()
    followed = jobs("--logs", submitted.stdout.strip(), "--wait")
    assert (followed.returncode, followed.stderr) == (0, "SUCCEEDED\n")
    assert "attempt 2 of 10" in followed.stdout
    assert "total 9900 ray ['a b', '$HOME']" in followed.stdout
    assert "hunter2" not in followed.stdout


def test_a_job_can_be_asked_about_and_killed(jobs, program, tmp_path):
    script = program("import os, time; print('begun'); os.mkdir(f'pid-{os.getpid()}'); time.sleep(600)")
    name = jobs("--deploy-mode", "cluster", "--supervise", script).stdout.strip()
    wait_for(lambda: list(tmp_path.glob("pid-*")))
    assert jobs("--status", name).stdout == "RUNNING\n"
    assert jobs("--kill", name).stdout == "STOPPED\n"
    assert jobs("--logs", name).stdout.count("begun") == 1
    [mark] = tmp_path.glob("pid-*")
    wait_for(lambda: not os.path.exists(f"/proc/{mark.name.removeprefix('pid-')}/cwd"))
    assert jobs("--status", "nothing").stderr.startswith("[SUBMISSION_NOT_FOUND]")


def test_a_sql_script_in_the_cluster_gives_its_rows_and_its_failure(ray_cluster, command, tmp_path):
    (tmp_path / "job.sql").write_text("SELECT '${day}', '${env:NODE}';\nSELECT nothing")
    where = "--master", f"ray://{ray_cluster.address}", "--deploy-mode", "cluster", "--wait"
    run = command(*where, "-f", "job.sql", "--hivevar", "day=Monday", "--driver-cores", 1, "--driver-memory", "512m")
    assert (run.returncode, run.stderr.splitlines()[-1]) == (1, "FAILED with exit code 1")
    assert "Monday\tworker-" in run.stdout
    assert "UNRESOLVED_COLUMN" in run.stdout
