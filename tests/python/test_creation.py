"""Between Python objects, RDDs and DataFrames."""

from collections import namedtuple
from datetime import date, datetime, timedelta
from decimal import Decimal

import pandas
import pyarrow as pa
import pytest

from sqlrdd.errors import PySparkException
from sqlrdd.sql import Row

ROW = (
    1,
    0.5,
    "é",
    True,
    Decimal("1.5"),
    date(1969, 1, 2),
    datetime(2020, 1, 2, 3, 4, 5, 6),
    timedelta(1, 2),
    [1, None],
    {"k": [2]},
    Row(a=1),
)


@pytest.mark.parametrize("copies", [1, 400])
@pytest.mark.parametrize("distributed", [False, True])
def test_values_come_back_as_they_went_in(spark, copies, distributed):
    rows = [ROW, (None,) * len(ROW)] * copies
    frame = spark.createDataFrame(spark.sparkContext.parallelize(rows, 3) if distributed else rows)
    assert frame.collect() == frame.rdd.collect() == rows
    frame.createTempView("t")
    assert spark.sql(
        "SELECT count(*), sum(b._2) FROM (SELECT DISTINCT _1 FROM t) a LEFT JOIN t b USING (_1)"
    ).first() == (copies + 1, copies / 2)


def test_inferred_fields_are_matched_by_name(spark):
    point = namedtuple("point", "x y")
    assert spark.createDataFrame([point(1, 2), Row(y=4, x=3), {"y": 6}]).collect() == [(1, 2), (3, 4), (None, 6)]
    assert spark.createDataFrame([Row(y=4, x=3)], "x int, y int").collect() == [(4, 3)]
    assert spark.createDataFrame([], "x int").collect() == spark.sparkContext.emptyRDD().toDF("x int").collect() == []


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "+09:00"])
def test_pandas_and_arrow_tables(spark, zone):
    spark.conf.set("spark.sql.session.timeZone", zone)
    frame = pandas.DataFrame({"n": [1.5, None], "s": ["a", None], "t": [datetime(2020, 1, 1, 9)] * 2})
    assert spark.createDataFrame(frame).collect() == [
        (1.5, "a", datetime(2020, 1, 1)),
        (None, None, datetime(2020, 1, 1)),
    ]
    assert spark.createDataFrame(pa.table({"n": [1]}), "m tinyint").dtypes == [("m", "tinyint")]
    assert spark.createDataFrame(pa.table({"n": range(70_000)}), ["m"]).rdd.map(lambda row: row.m).sum() == sum(
        range(70_000)
    )


@pytest.mark.parametrize(
    ("rows", "schema", "message"),
    [
        ([], None, "CANNOT_INFER_EMPTY_SCHEMA"),
        ([1], None, "1 is not a row"),
        ([(None,)], ["a"], "CANNOT_DETERMINE_TYPE"),
        ([(1,), (1.5,)], None, "`_1` has values of different types: float, int"),
        ([([1.5],)], "a array<int>", r"`a.element` has 1.5, a float, which cannot be INT"),
        ([(-128,), (128,)], "a tinyint", "`a` has 128, which TINYINT cannot hold"),
        ([(Decimal("99.95"),)], "a decimal(3,1)", "cannot hold"),
        ([(None,)], "a int not null", "`a` is not nullable"),
        ([(1, 2)], "a int", "has 2 items, for 1 fields"),
    ],
)
def test_what_does_not_fit_is_refused(spark, rows, schema, message):
    with pytest.raises(PySparkException, match=message):
        spark.createDataFrame(rows, schema)


def test_a_late_row_that_does_not_fit_the_inferred_schema_is_an_error(spark):
    for late, message in ({"a": 0.5}, "cannot be BIGINT"), ({"a": 1, "b": 2}, "`b` is not in the rows"):
        with pytest.raises(PySparkException, match=message):
            spark.sparkContext.parallelize([{"a": 1}] * 200 + [late]).toDF().collect()


def test_sql_arguments_stay_values(spark):
    frame = spark.sql("SELECT ?, ?, ?, ?", ["'; DROP TABLE t --", 1, Decimal("0.050"), None])
    assert frame.first() == ("'; DROP TABLE t --", 1, Decimal("0.050"), None)
    assert [type for _, type in frame.dtypes] == ["string", "int", "decimal(3,3)", "void"]
    assert spark.sql("SELECT :day", {"day": date(2020, 1, 2)}).first() == (date(2020, 1, 2),)
