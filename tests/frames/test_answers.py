"""DataFrame code against the answers that were recorded from PySpark."""

import json

import pytest
from frames import cases

from sqlrdd.rdd.conf import SparkConf
from sqlrdd.rdd.context import SparkContext
from sqlrdd.sql import SparkSession

ANSWERS = json.loads(cases.ANSWERS.read_text())


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    context = SparkContext.getOrCreate(SparkConf().setMaster("local[2]"))
    settings = {
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.sql.session.timeZone": "UTC",
    }
    return cases.names_for("sqlrdd", SparkSession(context, settings))


@pytest.mark.parametrize("case", cases.CASES)
def test_as_in_spark(case, names):
    assert cases.outcome(case, names) == ANSWERS[case]
