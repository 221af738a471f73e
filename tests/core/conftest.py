import os
import subprocess
import sys
import textwrap

import pytest

from sqlrdd import SparkConf, SparkContext


def stop_any_context():
    if SparkContext._active_spark_context:
        SparkContext._active_spark_context.stop()


@pytest.fixture
def sc():
    return SparkContext.getOrCreate(SparkConf().setMaster("local[2]"))


@pytest.fixture
def no_context():
    stop_any_context()
    yield
    stop_any_context()


@pytest.fixture
def new_context(no_context):
    """Makes a context with its own settings, in place of the shared one."""
    return lambda conf=None, master="local[2]": SparkContext(master, conf=SparkConf().setAll((conf or {}).items()))


@pytest.fixture
def first_time(tmp_path):
    """A function for tasks, which is true only at its first call with a given name, in whichever process."""
    folder = str(tmp_path)

    def check(name="fault"):
        try:
            os.mkdir(f"{folder}/{name}")
        except FileExistsError:
            return False
        return True

    return check


@pytest.fixture
def driver(tmp_path):
    """Starts a script in a process of its own, whose output is read as text."""
    started = []

    def start(script):
        line = [sys.executable, "-u", "-c", textwrap.dedent(script)]
        started.append(subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
