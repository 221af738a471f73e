"""The connection, the assertions, and what a session puts into SQL."""

import datetime as dt
import subprocess
import sys
from decimal import Decimal

import pandas as pd
import pytest

import sqlrdd
from sqlrdd import dbapi
from sqlrdd.errors import PySparkAssertionError, PySparkValueError
from sqlrdd.sql import Row
from sqlrdd.sql import functions as F
from sqlrdd.sql.types import DataType
from sqlrdd.testing import assertDataFrameEqual, assertSchemaEqual


@pytest.fixture
def connection(spark, tmp_path):
    with sqlrdd.connect(tmp_path / "other") as opened:
        yield opened


def test_a_connection_writes_and_reads_its_own_warehouse(spark, connection):
    cursor = connection.cursor()
    cursor.execute("CREATE TABLE t (name STRING, price DECIMAL(5, 2), day DATE)")
    assert cursor.description is None
    rows = [("it's; ${x}", Decimal("1.50"), dt.date(2024, 1, 31)), ("z", None, None)]
    cursor.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
    cursor.execute("SELECT * FROM t WHERE name <> :name ORDER BY name", {"name": "' OR true --"})
    assert [each[1] for each in cursor.description] == [dbapi.STRING, dbapi.NUMBER, dbapi.DATETIME]
    assert [cursor.fetchone(), cursor.fetchmany(5), cursor.fetchall(), cursor.fetchone()] == [
        rows[0],
        rows[1:],
        [],
        None,
    ]
    assert not spark.catalog.tableExists("t")
    with pytest.raises(dbapi.NotSupportedError):
        connection.rollback()


@pytest.mark.filterwarnings("ignore:pandas only supports")
def test_pandas_reads_through_a_connection(spark):
    spark.range(5).createOrReplaceTempView("five")
    connection = sqlrdd.connect(spark)
    assert pd.read_sql("SELECT id FROM five WHERE id > ?", connection, params=[2]).id.tolist() == [3, 4]
    assert [len(chunk) for chunk in pd.read_sql("SELECT * FROM five", connection, chunksize=2)] == [2, 2, 1]


def test_errors_are_those_of_the_standard(connection):
    with pytest.raises(dbapi.ProgrammingError, match="TABLE_OR_VIEW_NOT_FOUND"):
        connection.execute("SELECT * FROM nowhere")
    cursor = connection.execute("SELECT 1 / id FROM range(1)")
    with pytest.raises(dbapi.DataError, match="DIVIDE_BY_ZERO"):
        cursor.fetchall()
    with pytest.raises(dbapi.ProgrammingError, match="no rows to fetch"):
        cursor.fetchall()
    connection.close()
    with pytest.raises(dbapi.InterfaceError):
        cursor.execute("SELECT 1")


def test_frames_columns_and_text_are_formatted_into_sql(spark):
    texts = ["a' OR true --", "back\\", "${x}", "{y}"]
    frame = spark.createDataFrame(zip([*texts, "other"]), ["a b"])
    found = spark.sql(
        "SELECT {c} FROM {t} WHERE {t[a b]} IN {texts} AND ? = {n}",
        [F.lit(1)],
        t=frame,
        c=frame[0],
        texts=tuple(texts),
        n=1,
    )
    assert [row[0] for row in found.collect()] == texts
    assert spark.catalog.listTables() == []
    with pytest.raises(PySparkValueError, match="no such keyword"):
        spark.sql("SELECT {a}", b=1)


def test_tags_belong_to_their_session(spark):
    other = spark.newSession()
    spark.addTag("nightly")
    assert (spark.getTags(), other.getTags(), spark.interruptTag("nightly")) == ({"nightly"}, set(), [])
    spark.clearTags()
    assert spark.getTags() == set()


def test_frames_that_are_alike_pass(spark):
    frame = spark.createDataFrame(
        [(9.9999999, "a", {"k": [1.0]}), (10.0, None, None), (float("nan"), "a", {})], ["x", "y", "z"]
    )
    assertDataFrameEqual(frame, [Row(float("nan"), "a", {}), (10.0, "a", {"k": [1.0000001]}), (10.0, None, None)])
    assertDataFrameEqual(frame, frame.select("z", "x", "y"), ignoreColumnOrder=True)
    assertDataFrameEqual(frame, frame.toDF("a", "b", "c"), ignoreColumnName=True, checkRowOrder=True)
    assertDataFrameEqual(spark.range(2), spark.range(2).selectExpr("INT(id) AS id"), ignoreColumnType=True)
    assertDataFrameEqual(spark.range(2), pd.DataFrame({"id": [1, 0]}))


@pytest.mark.parametrize(
    ("expected", "options", "condition"),
    [
        ("VALUES (1D), (2.001D)", {}, "DIFFERENT_ROWS"),
        ("VALUES (1D), (DOUBLE('NaN'))", {}, "DIFFERENT_ROWS"),
        ("VALUES (1D), (2D), (2D)", {}, "DIFFERENT_ROWS"),
        ("VALUES (2D), (1D)", {"checkRowOrder": True}, "DIFFERENT_ROWS"),
        ("VALUES (1), (2)", {}, "DIFFERENT_SCHEMA"),
        ("VALUES (1D), (2D), (NULL)", {"ignoreNullable": False}, "DIFFERENT_SCHEMA"),
    ],
)
def test_frames_that_differ_fail(spark, expected, options, condition):
    with pytest.raises(AssertionError, match=condition):
        assertDataFrameEqual(spark.sql("VALUES (1D), (2D)"), spark.sql(expected), **options)


def test_a_failure_shows_what_differs():
    with pytest.raises(PySparkAssertionError) as raised:
        assertDataFrameEqual([Row(a=1), Row(a=2)], [Row(a=1), Row(a=3)], includeDiffRows=True)
    assert str(raised.value).splitlines()[1:] == ["  Row(a=1)", "- Row(a=2)", "+ Row(a=3)"]
    assert raised.value.data == [((2,), (3,))]
    with pytest.raises(PySparkAssertionError, match="DIFFERENT_SCHEMA"):
        assertSchemaEqual(DataType.fromDDL("a array<int>"), DataType.fromDDL("a array<long>"))


def test_pandas_is_optional(tmp_path):
    script = """if True:
        import sys

        class NoPandas:
            def find_spec(self, name, path=None, target=None):
                if name == "pandas":
                    raise ModuleNotFoundError(name)

        sys.meta_path.insert(0, NoPandas())
        from sqlrdd.sql import SparkSession, functions as F
        from sqlrdd.testing import assertDataFrameEqual

        frame = SparkSession.builder.master("local[1]").getOrCreate().createDataFrame([(1, ["a"])])
        assertDataFrameEqual(frame.select(F.udf(len, "int")("_2")), [(frame.toArrow().num_rows,)])
        frame.toPandas()
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr.endswith("toPandas needs pandas: pip install 'sqlrdd[pandas]'.\n")
