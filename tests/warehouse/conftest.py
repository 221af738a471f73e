import os

import pytest

from sqlrdd.errors import PySparkException


@pytest.fixture
def full():
    """Whether to run the slow, complete form of a test."""
    return bool(os.environ.get("SQLRDD_FULL"))


@pytest.fixture
def rows():
    def read(source, sql=None):
        return sorted(map(tuple, (source.sql(sql) if sql else source).collect()), key=repr)

    return read


@pytest.fixture
def fails():
    """Checks an action's error: its condition, and some words of its message."""

    def check(action, condition, *words):
        with pytest.raises(PySparkException) as raised:
            action()
        assert raised.value.getCondition().partition(".")[0] == condition, str(raised.value)
        for word in words:
            assert str(word) in str(raised.value)

    return check


@pytest.fixture
def state(rows):
    """All that a session can see: each table's columns, partitions and rows."""

    def read(spark):
        found = {}
        for (database,) in rows(spark, "SHOW DATABASES"):
            found[database] = None
            for _, table, _ in rows(spark, f"SHOW TABLES IN {database}"):
                name = f"{database}.{table}"
                columns = rows(spark, f"DESCRIBE {name}")
                partitioned = ("# Partition Information", "", "") in columns
                partitions = partitioned and rows(spark, f"SHOW PARTITIONS {name}")
                found[name] = columns, partitions, rows(spark, f"TABLE {name}")
        return found

    return read
