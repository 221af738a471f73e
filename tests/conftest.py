import os
import subprocess
import sys
import time

import pytest

from sqlrdd.rdd.conf import SparkConf
from sqlrdd.rdd.context import SparkContext
from sqlrdd.sql import SparkSession

os.environ["TZ"] = "UTC"
time.tzset()


@pytest.fixture
def new_session(tmp_path):
    """Makes sessions on one empty warehouse. They share the live context, so that executors start only once."""

    def make(conf=None):
        context = SparkContext.getOrCreate(SparkConf().setMaster("local[2]"))
        settings = {"spark.sql.warehouse.dir": str(tmp_path / "warehouse"), "spark.sql.session.timeZone": "UTC"}
        return SparkSession(context, settings | (conf or {}))

    return make


@pytest.fixture
def spark(new_session):
    return new_session()


@pytest.fixture
def command(tmp_path):
    """Runs `sqlrdd` in an empty folder."""

    def run(*arguments, stdin=""):
        line = [sys.executable, "-m", "sqlrdd", *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, input=stdin, capture_output=True, text=True, timeout=120)

    return run
