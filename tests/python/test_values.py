"""Random values of every type go in and come back unchanged, by each way that there is."""

import datetime as dt
import enum
import random
import time
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sqlrdd.errors import PySparkTypeError, PySparkValueError
from sqlrdd.sql import Row
from sqlrdd.sql import functions as F
from sqlrdd.sql import types as T

ATOMS = {
    "boolean": lambda dice: dice.random() < 0.5,
    "tinyint": lambda dice: dice.randint(-128, 127),
    "int": lambda dice: dice.randint(-(2**31), 2**31 - 1),
    "bigint": lambda dice: dice.choice([dice.randint(-9, 9), dice.randint(-(2**63), 2**63 - 1)]),
    "float": lambda dice: dice.randint(-999, 999) / 8,
    "double": lambda dice: dice.choice([dice.gauss(0, 1e9), float("inf")]),
    "string": lambda dice: "".join(dice.choices("ab é😀'", k=dice.randint(0, 4))),
    "binary": lambda dice: dice.randbytes(dice.randint(0, 3)),
    "decimal(9,2)": lambda dice: Decimal(dice.randint(-(10**8), 10**8)).scaleb(-2),
    "decimal(38,10)": lambda dice: Decimal(f"{dice.randint(-(10**37), 10**37)}E-10"),
    "date": lambda dice: dt.date.fromordinal(dice.randint(1, dt.date.max.toordinal())),
    "timestamp": lambda dice: dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=dice.randint(-(10**16), 10**17)),
    "timestamp_ntz": lambda dice: dt.datetime(2000, 1, 1) + dt.timedelta(microseconds=dice.randint(0, 10**15)),
    "time": lambda dice: dt.time(dice.randrange(24), 5, 6, dice.randrange(10**6)),
    "interval day to second": lambda dice: dt.timedelta(microseconds=dice.randint(-(10**13), 10**13)),
}


def or_null(make):
    return lambda dice: None if dice.random() < 0.2 else make(dice)


def nested(dice, depth):
    """A type's text, and what makes its values."""
    if not depth:
        name = dice.choice(list(ATOMS))
        return name, or_null(ATOMS[name])
    (first, one), (second, other) = nested(dice, depth - 1), nested(dice, dice.randrange(depth))
    name, make = dice.choice(
        [
            (f"array<{first}>", lambda dice: [one(dice) for _ in range(dice.randint(0, 3))]),
            (f"map<string,{first}>", lambda dice: {key: one(dice) for key in "xyz"[: dice.randint(0, 3)]}),
            (f"struct<a:{first},b:{second}>", lambda dice: Row(a=one(dice), b=other(dice))),
        ]
    )
    return name, or_null(make)


def random_table(seed, count):
    dice = random.Random(seed)
    columns = [(name, or_null(make)) for name, make in ATOMS.items()] + [nested(dice, 1 + at % 2) for at in range(12)]
    schema = ", ".join(f"c{at} {name}" for at, (name, _) in enumerate(columns))
    return [(n, *(make(dice) for _, make in columns)) for n in range(count)], f"n int, {schema}"


def through_udfs(make):
    def way(spark, frame):
        is_struct = [isinstance(field.dataType, T.StructType) and make is F.pandas_udf for field in frame.schema]
        fields = zip(frame.schema, is_struct, strict=True)  # A DataFrame of pandas cannot say that a struct is NULL.
        return frame.select([f.name if skip else make(lambda v: v, f.dataType)(f.name) for f, skip in fields])

    return way


WAYS = {
    "collect": lambda spark, frame: frame,
    "rdd": lambda spark, frame: spark.createDataFrame(frame.rdd, frame.schema),
    "arrow": lambda spark, frame: spark.createDataFrame(pa.table(frame), frame.schema),
    "udf": through_udfs(F.udf),
    "pandas_udf": through_udfs(F.pandas_udf),
    "arrow_udf": through_udfs(F.arrow_udf),
    "mapInPandas": lambda spark, frame: frame.mapInPandas(lambda tables: tables, frame.schema),
    "mapInArrow": lambda spark, frame: frame.mapInArrow(lambda tables: tables, frame.schema),
    "applyInPandas": lambda spark, frame: frame.groupBy("c0").applyInPandas(lambda table: table, frame.schema),
    "applyInArrow": lambda spark, frame: frame.groupBy("c0").applyInArrow(lambda table: table, frame.schema),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("seed", "count"), [(1, 1), (2, 40), (3, 300)])
def test_values_survive(new_session, way, seed, count):
    spark, (rows, schema) = new_session({"spark.sql.session.timeZone": "+05:30"}), random_table(seed, count)
    result = sorted(WAYS[way](spark, spark.createDataFrame(rows, schema)).collect())
    for column, actual, expected in zip(
        schema.split(", "), zip(*result, strict=True), zip(*rows, strict=True), strict=True
    ):
        assert actual == expected, column


@pytest.fixture
def in_new_york(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        yield
    time.tzset()


def test_objects_are_in_the_zone_of_the_process_and_pandas_in_that_of_the_session(new_session, in_new_york):
    spark = new_session({"spark.sql.session.timeZone": "Asia/Tokyo"})
    twice = dt.datetime(2024, 11, 3, 1, 30)
    moments = [twice, twice.replace(fold=1), dt.datetime(3000, 1, 1, 0, 0, 0, 1)]
    frame = spark.createDataFrame(zip(moments), "t timestamp")
    assert [(row.t, row.t.fold) for row in frame.collect()] == [(moment, moment.fold) for moment in moments]
    tokyo = frame.limit(2).toPandas()
    assert tokyo.t.tolist() == [pd.Timestamp("2024-11-03 14:30"), pd.Timestamp("2024-11-03 15:30")]
    assert spark.createDataFrame(tokyo).collect() == frame.take(2)


def test_pandas_types_are_inferred(spark):
    columns = {"f": [1.5, None], "c": pd.Categorical(["x", None]), "mixed": ["a", 1], "s": [{"a": 1}, None], 7: [1, 2]}
    frame = spark.createDataFrame(pd.DataFrame(columns))
    assert frame.schema.simpleString() == "struct<f:double,c:string,mixed:string,s:struct<a:bigint>,7:bigint>"
    assert frame.collect() == [(1.5, "x", "a", (1,), 1), (None, None, "1", None, 2)]


def test_a_table_is_fitted_to_its_schema_but_no_value_changes(spark):
    assert spark.createDataFrame(pd.DataFrame({"x": [1.0, None]}), "n int").collect() == [(1,), (None,)]
    assert spark.createDataFrame(pa.table({"b": [1], "a": [2]}), "a int, b int").first().asDict() == {"a": 2, "b": 1}
    with pytest.raises(PySparkTypeError, match=r"`n` has 2\.7"):
        spark.createDataFrame(pd.DataFrame({"x": [1.0, 2.7]}), "n int")
    with pytest.raises(PySparkValueError, match="`n` has 300"):
        spark.createDataFrame(pa.table({"n": [300]}), "n tinyint")


def test_objects_of_related_classes(spark):
    kind = enum.Enum("Kind", {"A": "a"}, type=str)
    rows = [(kind.A, pd.NaT, np.datetime64("2020-01-01T05")), ("b", pd.Timestamp("2020-01-01"), pd.NA)]
    moments = dt.datetime(2020, 1, 1, 5), dt.datetime(2020, 1, 1)
    assert spark.createDataFrame(rows).collect() == [("a", None, moments[0]), ("b", moments[1], None)]
    assert spark.createDataFrame(pd.Series([1, 2]), "int").collect() == [(1,), (2,)]


def test_data_is_copied(spark):
    table = pd.DataFrame({"n": range(5000), "m": pd.array(range(5000), "Int32")})
    frame = spark.createDataFrame(table)
    table.iloc[0] = 99
    assert frame.first() == (0, 0)


def test_to_pandas_keeps_the_digits_of_large_integers_and_can_be_changed(spark):
    table = spark.sql("SELECT * FROM VALUES (1, 9007199254740993, 1), (NULL, NULL, 2) t(a, b, b)").toPandas()
    assert [str(dtype) for dtype in table.dtypes] == ["float64", "Int64", "int32"]
    assert table.iloc[0, 1] == 9007199254740993
    table.iloc[0, 2] = 5
    assert table.iloc[:, 2].tolist() == [5, 2]


def test_text_may_hold_any_character(spark):
    texts = [f"a\0{n}" for n in range(100)]
    assert [row.value for row in spark.createDataFrame(texts, "string").collect()] == texts


def test_an_iterator_computes_a_partition_only_when_it_is_reached(spark):
    rows = spark.range(0, 4, 1, 2).selectExpr("6 DIV (3 - id)").toLocalIterator()
    assert [next(rows), next(rows)] == [(2,), (3,)]
    with pytest.raises(Exception, match="DIVIDE_BY_ZERO"):
        next(rows)
    assert next(spark.range(10**10).toLocalIterator()) == (0,)
    assert list(spark.range(0, 50_000, 1, 3).toLocalIterator(prefetchPartitions=True)) == list(zip(range(50_000)))


def test_types_and_their_text():
    schema = T.DataType.fromDDL("`a b` ARRAY<STRUCT<x: INT NOT NULL>>, c VARCHAR(3) NOT NULL COMMENT 'it\\'s'")
    assert schema["c"] == T.StructField("c", T.VarcharType(3), False, {"comment": "it's"})
    assert T.DataType.fromDDL(schema.toDDL()) == schema == T.StructType.fromJson(schema.jsonValue())
    assert schema.toNullable()["a b"].dataType.elementType["x"].nullable
    with pytest.raises(PySparkTypeError, match="such as StringType"):
        T.StructField("a", T.StringType)
