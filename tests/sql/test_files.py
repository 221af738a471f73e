from pathlib import Path

import pytest
from sqltest import in_file_order, our_plan, our_rows, read_cases

from sqlrdd.errors import PySparkException

HERE = Path(__file__).parent
WAYS = {
    "default": {},
    "unoptimized-fused": {"sqlrdd.optimizer.enabled": "false", "sqlrdd.fusion.minRows": "0"},
    "shuffled": {"sqlrdd.driver.maxRows": "0", "spark.sql.autoBroadcastJoinThreshold": "-1"},
}


def check(spark, case):
    if case.kind == "statement":
        spark.sql(case.sql)
    elif case.kind == "query":
        assert in_file_order(case, our_rows(spark, case.sql)) == case.expected
    elif case.kind == "error":
        with pytest.raises(PySparkException) as raised:
            our_rows(spark, case.sql)
        assert raised.value.getCondition().partition(".")[0] == case.options[0]
        assert all(line in str(raised.value) for line in case.expected)
    else:
        lines, fired = our_plan(spark, case.sql)
        assert lines == case.expected
        for demand, rule in (option.split("=") for option in case.options):
            assert (rule in fired) == {"fires": True, "never": False}[demand], rule


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("path", sorted(HERE.rglob("*.test")), ids=lambda path: str(path.relative_to(HERE)))
def test_file(path, way, new_session):
    spark, failures = new_session(WAYS[way]), []
    for case in read_cases(path):
        try:
            if case.kind != "plan" or way == "default":
                check(spark, case)
        except (AssertionError, PySparkException, pytest.fail.Exception) as error:
            failures.append(f"{path}:{case.line}\n{case.sql}\n{error}")
    assert not failures, "\n\n".join(failures)
