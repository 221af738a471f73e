"""What is refused before any cluster is looked for."""

import subprocess
import sys

import pytest

from sqlrdd import SparkContext
from sqlrdd.errors import PySparkException


@pytest.mark.parametrize("master", ["yarn", "mesos://host:5050", "spark://host:7077", "k8s://https://host:443"])
def test_other_cluster_managers_point_to_ray(no_context, master):
    with pytest.raises(PySparkException, match=r"its clusters are Ray's.*--master ray://HOST:PORT"):
        SparkContext(master)


@pytest.mark.parametrize("master", ["ray://", "ray://host", "ray:host:1", "ray[2]"])
def test_a_misspelt_ray_master_is_refused(no_context, master):
    with pytest.raises(PySparkException, match="INVALID_MASTER_URL"):
        SparkContext(master)


def test_without_ray_the_extra_is_named(no_context, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(PySparkException, match="its extra `ray`"):
        SparkContext("ray")


def test_a_running_program_cannot_be_deployed(new_context):
    with pytest.raises(PySparkException, match="sqlrdd submit --deploy-mode cluster"):
        new_context({"spark.submit.deployMode": "cluster"})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--deploy-mode", "cluster", "-e", "SELECT 1"], "needs --master ray"),
        (["--deploy-mode", "cluster"], "give -f or -e"),
        (["--deploy-mode", "cluster", "-f", "missing.sql"], "missing.sql"),
        (["--supervise", "-e", "SELECT 1"], "--supervise needs --deploy-mode cluster"),
        (["submit", "--status", "job"], "needs --master ray"),
        (["submit", "--kill", "job", "script.py"], "give a script, or one of"),
    ],
)
def test_flags_that_contradict_each_other(command, words, message):
    run = command(*words)
    assert run.returncode
    assert message in run.stderr


def test_a_local_job_imports_no_ray():
    script = (
        "import sys, sqlrdd; print(sqlrdd.SparkContext('local').range(9).repartition(2).sum(), 'ray' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "36 False\n"
