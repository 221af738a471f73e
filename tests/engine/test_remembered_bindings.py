"""A query that differs from an earlier one only in the literals of WHERE, ON and LIMIT is not bound again."""

import random
import re
import time

import pytest
from engine.random_queries import query_of, table_statements

from sqlrdd.builtins.registry import FUNCTIONS
from sqlrdd.engine import bindings
from sqlrdd.errors import AnalysisException, ArithmeticException, PySparkException
from sqlrdd.plan.expressions import Call
from sqlrdd.plan.fingerprint import fingerprint


@pytest.fixture
def bound(monkeypatch):
    """Has an item for each query that was not recalled."""
    calls, bind = [], bindings.bind_statement
    monkeypatch.setattr(bindings, "bind_statement", lambda *args: calls.append(args) or bind(*args))
    return calls


@pytest.fixture
def rows(spark):
    spark.sql("CREATE TABLE t USING parquet AS SELECT id, int(id % 4) AS p FROM range(100)")
    return lambda sql: sorted(map(tuple, spark.sql(sql).collect()))


def shape(engine, read, sql):
    """With the places and names that equality leaves out."""
    try:
        plan = engine.execute(read(sql))
    except PySparkException as error:
        return str(error)
    parts = fingerprint(plan, lambda node: (node.span, *node.compared) if type(node) is Call else node.compared).shape
    return parts, [(column.name, column.nullable) for column in plan.output]


def test_a_recalled_plan_is_the_one_that_the_binder_gives(spark, bound):
    engine, draw, recalled = spark._engine, random.Random(3), 0
    for statement in table_statements():
        spark.sql(statement)

    def changed(found):
        others = ["''", "'a%'", "'today'", "'2020-02-03'"] if found[0][0] == "'" else ["0", "7", "12345", "3000000000"]
        return draw.choice(others) if draw.random() < 0.15 else found[0]

    for sql in map(query_of, range(350)):
        shape(engine, engine.prepare, sql)
        other, before = re.sub(r"'[^']*'|\b\d+\b", changed, sql), len(bound)
        assert shape(engine, engine.prepare, other) == shape(engine, engine.parse, other), other
        recalled += other != sql and len(bound) == before
    assert recalled > 25


def test_no_function_leaves_a_passing_value_in_a_remembered_plan(spark, bound, monkeypatch):
    engine, now = spark._engine, time.time_ns
    examples = {sql for declared in FUNCTIONS.values() for sql in re.findall(r"^> (.*)", declared.doc, re.MULTILINE)}
    words = ["DATE 'today'", "TIMESTAMP 'now'", "TIMESTAMP '12:30'", "date('tomorrow')", "DATE '2020' IN (curdate())"]
    remembered = 0
    for sql in [*sorted(examples), *[f"SELECT {word}" for word in words], "SELECT uuid(), rand(), current_user()"]:
        monkeypatch.setattr(time, "time_ns", now)
        monkeypatch.setenv("SPARK_USER", "first")
        shape(engine, engine.prepare, sql)
        monkeypatch.setattr(time, "time_ns", lambda: now() + 10**15)
        monkeypatch.setenv("SPARK_USER", "second")
        before, again = len(bound), shape(engine, engine.prepare, sql)
        if len(bound) == before:
            assert again == shape(engine, engine.parse, sql), sql
            remembered += 1
    assert remembered > 300


def test_each_use_of_a_definition_and_each_subquery_gets_the_new_literals(rows, bound):
    sql = """WITH few AS (SELECT id FROM t WHERE id BETWEEN {} AND {} AND exists(array(1, 2), x -> x + id > {}))
        SELECT a.id, b.id FROM few a JOIN few b ON a.id + {} = b.id
        WHERE a.id IN (SELECT id FROM t WHERE p != {}) ORDER BY 1 LIMIT {}"""
    assert rows(sql.format(1, 4, 0, 1, 2, 9)) == [(1, 2), (3, 4)]
    assert rows(sql.format(10, 20, 13, 2, 1, 2)) == [(12, 14), (14, 16)]
    assert len(bound) == 1


def test_a_literal_elsewhere_changes_the_columns(spark, rows):
    frames = [spark.sql(f"SELECT id + {n} FROM t WHERE id = {n}") for n in (1, 2)]
    assert [frame.first().asDict() for frame in frames] == [{"(id + 1)": 2}, {"(id + 2)": 4}]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("CREATE TEMP VIEW v AS SELECT 5 AS id", [(5,)]),
        ("CREATE OR REPLACE VIEW v AS SELECT id * 2 AS id FROM t", [(0,), (2,), (4,)]),
        ("ALTER VIEW inner_view AS SELECT 3L AS id", [(3,)]),
        ("USE other", [(-1,)]),
    ],
)
def test_names_mean_what_they_mean_now(spark, rows, change, expected):
    spark.sql("CREATE VIEW inner_view AS SELECT id FROM t WHERE id < 2")
    spark.sql("CREATE VIEW v AS SELECT id FROM inner_view")
    spark.sql("CREATE DATABASE other")
    spark.sql("CREATE VIEW other.v AS SELECT -1 AS id")
    assert rows("SELECT * FROM v WHERE id < 6") == [(0,), (1,)]
    spark.sql(change)
    assert rows("SELECT * FROM v WHERE id < 6") == expected


def test_a_changed_or_dropped_table_is_noticed_at_once(spark, rows):
    assert spark.sql("SELECT * FROM t").columns == ["id", "p"]
    spark.sql("ALTER TABLE t ADD COLUMN q INT")
    assert spark.sql("SELECT * FROM t").columns == ["id", "p", "q"]
    spark.sql("DROP TABLE t")
    with pytest.raises(AnalysisException, match="TABLE_OR_VIEW_NOT_FOUND"):
        spark.sql("SELECT * FROM t")


def test_settings_variables_and_functions_are_read_again(spark, rows):
    spark.sql("DECLARE n = 1")
    spark.sql("CREATE FUNCTION f(x BIGINT) RETURNS BIGINT RETURN x + 1")
    queries = "SELECT id FROM t WHERE id = n", "SELECT f(id) FROM t WHERE id = 0", "SELECT current_timezone()"
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    assert list(map(rows, queries)) == [[(1,)], [(1,)], [("UTC",)]]
    spark.sql("SET VAR n = 2")
    spark.sql("CREATE OR REPLACE FUNCTION f(x BIGINT) RETURNS BIGINT RETURN x + 2")
    assert list(map(rows, queries[:2])) == [[(2,)], [(2,)]]
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    assert rows(queries[2]) == [("Asia/Tokyo",)]


def test_the_columns_of_files_are_read_again(spark, tmp_path):
    for name in "ab":
        spark.range(1).toDF(name).write.mode("overwrite").parquet(str(tmp_path / "rows"))
        assert spark.sql(f"SELECT * FROM parquet.`{tmp_path / 'rows'}`").columns == [name]


def test_frames_of_one_form_have_columns_of_their_own(spark, rows, bound):
    a, b, c = (spark.sql(f"SELECT id, p FROM t WHERE id < {end}") for end in (3, 3, 5))
    assert len(bound) == 1
    assert sorted(map(tuple, a.join(c, a.id + 3 == c.id).select(a.id, c.id).collect())) == [(0, 3), (1, 4)]
    assert a.join(b, a.id < b.id).count() == 3
    with pytest.raises(AnalysisException):
        a.select(b.id)


def test_an_error_points_into_the_later_text(spark, rows, bound):
    sql = "SELECT (SELECT max(1 / (id - 50)) FROM t WHERE id = {}), 1 / (id - 60) FROM t WHERE id = {}"
    spark.sql(sql.format(7, 7))
    for text, find in ((sql.format(50, 7), str.index), (sql.format(100, 60), str.rindex)):
        with pytest.raises(ArithmeticException) as caught:
            spark.sql(text).select("*").collect()
        assert (caught.value.span.text, caught.value.span.start) == (text, find(text, "1 /"))
    assert len(bound) == 1
