import json

import pytest
from core.spark_answers import DATA, PAIRS, RECORDED, answers

from sqlrdd.sql import Row


def test_answers_are_those_recorded_from_spark(spark):
    assert answers(spark, Row) == json.loads(RECORDED.read_text())


@pytest.mark.parametrize("splits", [1, 7])
def test_files_that_spark_wrote_are_read(sc, splits):
    assert sc.pickleFile(DATA / "pickles.seq", splits).collect() == PAIRS
    assert sc.sequenceFile(DATA / "plain.seq", minSplits=splits).collect() == PAIRS
    assert sc.sequenceFile(DATA / "compressed.seq", minSplits=splits).collect() == PAIRS
