"""A query with a word dropped, doubled or swapped is planned or gets a proper error, and never an internal one."""

import random
import re
from pathlib import Path

import pytest
from sqltest import read_cases

from sqlrdd.errors import PySparkException

FILES = sorted((Path(__file__).parent / "queries").glob("*.test"))
TRIES = 4


def damaged(sql, others, chance):
    words = re.findall(r"'[^']*'|\w+|[<>=|:-]+|\S", sql)
    at = chance.randrange(len(words))
    words[at : at + chance.choice([0, 1, 1, 2])] = chance.choice([[], [chance.choice(words)], [chance.choice(others)]])
    return " ".join(words)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_no_internal_error(path, new_session):
    spark, chance, cases, faults = new_session({}), random.Random(path.name), read_cases(path), []
    others = [word for case in cases for word in case.sql.split()]
    for case in cases:
        if case.kind == "statement":
            spark.sql(case.sql)
        for sql in [damaged(case.sql, others, chance) for _ in range(TRIES * case.sql.startswith(("SELECT", "WITH")))]:
            try:
                spark._engine.query(spark.sql(sql)._plan).optimized_text()
            except PySparkException as error:
                faults += [f"{sql}\n{error}"] * (error.getCondition() == "INTERNAL_ERROR")
    assert not faults, "\n\n".join(faults)
