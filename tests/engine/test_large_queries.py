"""Machine-written SQL gives the right answer, and the work to plan it grows about as its size does."""

import sys

import pytest

from sqlrdd.errors import PySparkException


def ors(n):
    return f"SELECT count(*) FROM range(5000) WHERE {' OR '.join(f'id = {2 * i}' for i in range(n))}", n


def unions(n):
    parts = " UNION ALL ".join(f"SELECT id + {i} AS x FROM range(1)" for i in range(n))
    return f"SELECT sum(x) FROM ({parts})", sum(range(n))


def rows(n):
    listed = ", ".join(f"({i}, 'r{i}', {i}.5, DATE '2024-01-01', CAST('{i}' AS BIGINT))" for i in range(n))
    return f"SELECT sum(a + e) FROM VALUES {listed} t(a, b, c, d, e)", 2 * sum(range(n))


def in_list(n):
    return f"SELECT count(*) FROM range(200000) WHERE id IN ({', '.join(repr(str(3 * i)) for i in range(n))})", n


def nested_cases(n):
    case = "".join(f"CASE WHEN id = {i} THEN {i} ELSE " for i in range(n)) + "0" + " END" * n
    return f"SELECT sum({case}) FROM range(200)", sum(range(n))


def columns(n):
    inner, outer = ", ".join(f"id + {i} AS c{i}" for i in range(n)), ", ".join(f"max(c{i})" for i in range(n)[::-1])
    return f"SELECT {outer} FROM (SELECT {inner} FROM range(2))", n


def joins(n):
    chain = " ".join(f"JOIN range({10 + i}) t{i} ON t{i}.id = t{i - 1}.id" for i in range(1, n + 1))
    return f"SELECT count(*) FROM range(10) t0 {chain}", 10


def definitions(n):
    chain = ", ".join(f"t{i} AS (SELECT x + 1 AS x FROM t{i - 1})" for i in range(1, n + 1))
    return f"WITH t0 AS (SELECT id AS x FROM range(1)), {chain} SELECT x FROM t{n}", n


def aliases(n):
    chain = ", ".join(f"a{i - 1} + a{i - 1} - a{i - 1} + 1 AS a{i}" for i in range(1, n + 1))
    return f"SELECT a{n} FROM (SELECT id AS a0, {chain} FROM range(1))", n


SIZES = {ors: 1000, unions: 500, rows: 10_000, in_list: 50_000, nested_cases: 100, columns: 2000, joins: 30}
SIZES |= {definitions: 200, aliases: 60}
each_kind = pytest.mark.parametrize("make", SIZES, ids=lambda make: make.__name__)


@each_kind
def test_answer(make, new_session):
    sql, expected = make(SIZES[make])
    assert new_session({}).sql(sql).collect()[0][0] == expected


def calls_to_plan(spark, sql):
    """Counted and not timed, so that a busy machine does not matter."""
    calls = 0

    def count(frame, event, arg):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        spark._engine.query(spark.sql(sql)._plan).optimized_text()
    finally:
        sys.setprofile(None)
    return calls


@each_kind
def test_planning_grows_about_linearly(make, new_session):
    spark, size = new_session({}), min(SIZES[make], 400)
    spark.sql(make(3)[0]).collect()
    small, large = (calls_to_plan(spark, make(n)[0]) for n in (size // 2, size - 1))
    assert large < 3 * small


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT {'(' * 5000}1{')' * 5000}",
        f"SELECT {'abs(' * 5000}1{')' * 5000}",
        f"SELECT {'- ' * 5000}id FROM range(1)",
        f"SELECT {'NOT ' * 5000}true",
        f"SELECT {' + '.join(['id'] * 10_000)} FROM range(1)",
        f"{'SELECT * FROM (' * 5000}SELECT 1{')' * 5000}",
        f"SELECT * FROM {'(' * 5000}range(1){')' * 5000}",
        " EXCEPT ".join(["SELECT 1"] * 8000),
        f"WITH t0 AS (SELECT 1),{','.join(f't{i + 1} AS (TABLE t{i} UNION TABLE t{i})' for i in range(40))} TABLE t40",
    ],
    ids=lambda sql: sql[:20],
)
def test_past_the_limits_is_refused(sql, new_session):
    with pytest.raises(PySparkException) as raised:
        new_session({}).sql(sql).collect()
    assert raised.value.getCondition() == "FAILED_TO_PARSE_TOO_COMPLEX"
