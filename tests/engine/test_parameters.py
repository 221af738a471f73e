"""A parameter's value comes back as it went in, whatever SQL it looks like."""

import datetime
import random
from decimal import Decimal

import pytest

from sqlrdd.errors import PySparkException

PIECES = ["'", '"', "\\", "`", "--", "/*", "*/", "?", ":p", ";", "${x}", "\n", "\\n", "%", "\\%", "é", "\0", " ", "a"]


def test_text_stays_text(new_session):
    spark, chance = new_session({}), random.Random(4)
    texts = ["".join(chance.choices(PIECES, k=chance.randrange(6))) for _ in range(300)]
    assert list(spark.sql(f"SELECT {', '.join('?' * len(texts))}", texts).collect()[0]) == texts
    assert spark.sql("SELECT :p", {"p": "IDENTIFIER('a')"}).collect()[0][0] == "IDENTIFIER('a')"


def test_values_keep_their_types(new_session):
    values = [
        None,
        True,
        -5,
        2**40,
        -0.5,
        float("inf"),
        Decimal("-0.010"),
        b"\0'",
        datetime.date(2024, 2, 29),
        [1, None],
    ]
    assert list(new_session({}).sql(f"SELECT {', '.join('?' * len(values))}", values).collect()[0]) == values


def test_a_negative_number_after_a_minus_is_no_comment(new_session):
    assert new_session({}).sql("SELECT 1 -?", [-2]).collect()[0][0] == 3


def test_identifier_takes_only_a_name(new_session):
    with pytest.raises(PySparkException, match="PARSE_SYNTAX_ERROR"):
        new_session({}).sql("SELECT * FROM IDENTIFIER(?)", ["range(1) UNION SELECT 2"])
