"""A query that differs from an earlier one only in its literals reuses that one's tree and plan."""

import random
import re
from pathlib import Path

import pytest
from engine.random_queries import outcome, query_of, table_statements
from sqltest import read_cases

from sqlrdd.errors import ArithmeticException, PySparkException
from sqlrdd.optimizer import memory
from sqlrdd.parser.statements import parse_statement
from sqlrdd.parser.templates import parse_or_recall
from sqlrdd.sql.functions import udf
from sqlrdd.syntax.base import Syntax


def with_other_literals(sql, draw, others):
    return re.sub(r"'[^']*'|\b\d+\b", lambda found: draw.choice(others) if draw.random() < 0.3 else found[0], sql)


def spelled_out(value):
    """With the spans and the types of values, which equality leaves out."""
    if isinstance(value, Syntax):
        return type(value), [spelled_out(getattr(value, name)) for name in value._names]
    return list(map(spelled_out, value)) if isinstance(value, tuple) else (type(value), value)


def parsed(parse, sql):
    try:
        return spelled_out(parse(sql))
    except PySparkException as error:
        return str(error)


def test_a_recalled_tree_is_the_one_that_the_parser_gives():
    draw, parses = random.Random(1), []
    others = ["0", "7", "1234", "007", "3000000000", "''", "'a b'", "'2020-02-03'", "'\\'", "'*/ --'"]
    cases = [case for path in sorted(Path(__file__).parents[1].glob("sql/*/*.test")) for case in read_cases(path)]

    def recalling(sql):
        return parse_or_recall(sql, lambda text: parses.append(text) or parse_statement(text))

    copies = 0
    for sql in [case.sql for case in draw.sample(cases, 1200)]:
        parsed(recalling, sql)
        other, before = with_other_literals(sql, draw, others), len(parses)
        assert parsed(recalling, other) == parsed(parse_statement, other), other
        copies += other != sql and len(parses) == before
    assert copies > 100


@pytest.fixture
def optimized(monkeypatch):
    """The plans that were not recalled."""
    plans, optimize = [], memory.optimize
    monkeypatch.setattr(memory, "optimize", lambda plan, fired: plans.append(plan) or optimize(plan, fired))
    return plans


def test_a_recalled_plan_gives_the_answer_of_an_unoptimized_one(new_session, optimized):
    spark, plain, draw = new_session(), new_session({"sqlrdd.optimizer.enabled": "false"}), random.Random(2)
    for statement in table_statements():
        spark.sql(statement)

    def nearby(found):
        return f"{found[1]}{int(found[2]) + draw.choice([0, 0, 1])}"

    recalled = 0
    for sql in map(query_of, range(200, 290)):
        outcome(spark, sql)
        other, before = re.sub(r"([=<>] (?:CAST\()?|IN \(|LIMIT )(\d+)", nearby, sql), len(optimized)
        assert outcome(spark, other) == outcome(plain, other), other
        recalled += other != sql and len(optimized) == before
    assert recalled > 10


@pytest.fixture
def rows(spark):
    spark.sql("CREATE TABLE t USING parquet PARTITIONED BY (p) AS SELECT id, int(id % 4) AS p FROM range(100)")
    return lambda sql: sorted(map(tuple, spark.sql(sql).collect()))


def test_other_constants_and_limits_need_no_optimizing(rows, optimized):
    sql = "SELECT id FROM t WHERE id IN ({}) OR id > 90 + {} ORDER BY id LIMIT {}"
    assert rows(sql.format("1, 2", 5, 3)) == [(1,), (2,), (96,)]
    assert rows(sql.format("30, 4", 6, 4)) == [(4,), (30,), (97,), (98,)]
    assert len(optimized) == 1


def test_a_filter_that_keeps_far_more_rows_is_planned_anew(rows, optimized):
    assert [rows(f"SELECT count(*) FROM t WHERE id < {end}") for end in (3, 4, 90)] == [[(3,)], [(4,)], [(90,)]]
    assert len(optimized) == 2


@pytest.mark.parametrize("test", ["= '{}'", "IN ('{}', 'c')"])
def test_a_constant_that_dropped_a_branch_is_not_replaced(rows, test):
    sql = f"SELECT sum(id) FROM (SELECT id, 'a' AS kind FROM t UNION ALL SELECT -id, 'b' FROM t) WHERE kind {test}"
    assert [rows(sql.format(kind)) for kind in "abab"] == [[(4950,)], [(-4950,)]] * 2


def test_equal_constants_may_come_to_differ(rows):
    sql = "SELECT id FROM t WHERE (id = {} AND p < 9) OR (id = {} AND p < 8)"
    assert [rows(sql.format(*ids)) for ids in [(5, 5), (5, 6), (7, 7)]] == [[(5,)], [(5,), (6,)], [(7,)]]


def test_another_partition_is_listed(rows):
    assert [rows(f"SELECT min(id) FROM t WHERE p = {p}") for p in (1, 2, 9)] == [[(1,)], [(2,)], [(None,)]]


@pytest.mark.parametrize("action", [lambda frame: frame.collect(), lambda frame: list(frame.toLocalIterator())])
def test_an_error_points_into_the_text_that_was_run(spark, rows, action):
    sql = "SELECT id FROM t WHERE id = {} AND 1 / (id - 50) < 9"
    assert rows(sql.format(7)) == [(7,)]
    with pytest.raises(ArithmeticException) as caught:
        action(spark.sql(sql.format("50L")))
    text, span = sql.format("50L"), caught.value.span
    assert (span.text, span.start) == (text, text.index("1 /"))


def test_a_remembered_plan_reads_the_table_as_it_is_now(spark):
    def rows():
        return spark.sql("SELECT count(*), sum(b.id) FROM t a JOIN t b USING (p) WHERE p < 2").collect()

    spark.sql("CREATE TABLE t USING parquet PARTITIONED BY (p) AS SELECT 5 AS id, 0 AS p")
    assert rows() == rows() == [(1, 5)]
    spark.sql("INSERT INTO t VALUES (7, 1), (9, 2)")
    assert rows() == [(2, 12)]
    spark.sql("DROP TABLE t")
    spark.sql("CREATE TABLE t USING parquet AS SELECT 1 AS id, 0 AS p")
    assert rows() == [(1, 1)]


def test_a_plan_with_the_users_code_is_not_kept(spark, rows, optimized):
    doubled = udf(lambda id: 2 * id, "long")
    for frame in (
        spark.table("t").select(doubled("id")),
        spark.table("t").mapInArrow(lambda rows: rows, "id long, p int"),
    ):
        before = len(optimized)
        assert len(frame.collect()) == len(frame.collect()) == 100
        assert len(optimized) == before + 2
